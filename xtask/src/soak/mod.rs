//! `cargo xtask soak`: random changes to many apps while Tiphys, the API server and Git fail.

mod changes;
mod checks;
mod faults;
mod model;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::json;
use tiphys_sandbox::{Cluster, ClusterOptions, GitServer, Repo, Tools};

use crate::build::{self, Profile};
use crate::server::{self, Server};
use crate::{application, bench};
use faults::Fault;
use model::{App, Model, NAMESPACE, REPOSITORIES};

const POLL: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Options {
    /// Chooses the changes and the faults, though not how they meet Tiphys's own steps
    #[arg(long, default_value = "1")]
    seed: u64,
    /// How many Applications there are at first
    #[arg(long, value_name = "N", default_value = "300", value_parser = clap::value_parser!(u16).range(10..))]
    apps: u16,
    /// How often each fault strikes. Tiphys is killed in the first half of them only, so that leaks show
    #[arg(long, value_name = "N", default_value = "20", value_parser = clap::value_parser!(u16).range(2..))]
    laps: u16,
    /// Run this `tiphys`, and build nothing
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,
}

impl Options {
    /// As the tests run it.
    pub fn short(binary: PathBuf) -> Self {
        Self {
            seed: 1,
            apps: 40,
            laps: 2,
            binary: Some(binary),
        }
    }
}

struct Soak {
    random: fastrand::Rng,
    model: Model,
    /// Of each object at the last check.
    uids: BTreeMap<String, Option<String>>,
    binary: PathBuf,
    server: Server,
    client: kube::Client,
    cluster: Cluster,
    repos: Vec<Repo>,
}

pub fn run(options: &Options) -> Result<()> {
    Tools::ensure()?;
    let binary = match &options.binary {
        Some(binary) => binary.clone(),
        None => build::program("tiphys", Profile::Release)?,
    };
    let soak = async {
        let mut soak = Soak::start(options, binary).await?;
        match soak.laps(options.laps).await {
            Ok(()) => Ok(()),
            Err(error) => Err(soak.with_evidence(error).await),
        }
    };
    crate::until_interrupted(soak)?.context("interrupted")
}

impl Soak {
    async fn start(options: &Options, binary: PathBuf) -> Result<Self> {
        let cluster = Cluster::start_with(ClusterOptions {
            audit: true,
            ..ClusterOptions::default()
        })
        .await?;
        let settings = json!({"timeout.reconciliation": format!("{}s", POLL.as_secs())});
        server::prepare(&cluster, &binary, settings).await?;
        (cluster.kubectl(&["create", "namespace", NAMESPACE], "")).await?;
        let (git, apps) = (GitServer::start()?, usize::from(options.apps));
        let soak = Self {
            random: fastrand::Rng::with_seed(options.seed),
            model: Model {
                apps: (0..apps).map(App::new).collect(),
                apps_ever: apps,
                ..Model::default()
            },
            uids: BTreeMap::new(),
            server: Server::start(&cluster, &binary)?,
            binary,
            client: cluster.client(),
            cluster,
            repos: ((0..REPOSITORIES).map(|it| git.repo(&format!("soak-{it}")))).collect(),
        };
        let all = || soak.model.apps.iter();
        all().for_each(|app| soak.write(app, &app.manifests()));
        for repo in &soak.repos {
            repo.commit("Add the apps");
        }
        let applications = all().map(|app| app.application(&soak.repo(app).url()));
        bench::create_all(&application::api(soak.client.clone()), applications).await?;
        Ok(soak)
    }

    async fn laps(&mut self, laps: u16) -> Result<()> {
        self.check().await.context("the first sync")?;
        println!("| Lap | Apps | Equal to Git after | Memory | Open files | Disk |");
        println!("|---|---|---|---|---|---|");
        let mut after_kills = checks::Holdings::default();
        for lap in 1..=laps {
            let has_kills = lap <= laps / 2;
            let mut faults = Vec::from(Fault::LAP);
            faults.retain(|fault| has_kills || *fault != Fault::Kill);
            self.random.shuffle(&mut faults);
            let place = || format!("lap {lap}, with the faults {faults:?}");
            for fault in &faults {
                self.suffer(*fault).await.with_context(place)?;
            }
            let start = Instant::now();
            self.check().await.with_context(place)?;
            let held = self.holdings()?;
            println!(
                "| {lap} | {} | {:.1} s | {:.0} MiB | {} | {:.2} MiB |",
                self.model.apps.len(),
                start.elapsed().as_secs_f64(),
                held.memory_mib,
                held.open_files,
                held.disk_mib
            );
            match has_kills {
                true => after_kills = held,
                false => held.ensure_flat_since(&after_kills).with_context(place)?,
            }
        }
        Ok(())
    }

    /// Keeps the logs of every Tiphys of this run and the cluster's objects, and adds where they are.
    async fn with_evidence(&self, error: anyhow::Error) -> anyhow::Error {
        let files = std::fs::read_dir(self.server.dir.path()).into_iter();
        let mut files = Vec::from_iter(files.flatten().flatten().map(|entry| entry.path()));
        files.sort();
        let logs = files.iter().flat_map(std::fs::read).flatten();
        let kinds = "applications,configmaps,deployments,replicasets,pods";
        let listing = ["get", kinds, "--all-namespaces", "--output=json"];
        let objects = self.cluster.kubectl(&listing, "").await;
        let objects = objects.unwrap_or_else(|error| format!("{error:#}"));
        let kept = std::env::temp_dir().join(format!("tiphys-soak-{}", std::process::id()));
        let written = std::fs::create_dir_all(&kept)
            .and_then(|()| std::fs::write(kept.join("tiphys.log"), Vec::from_iter(logs)))
            .and_then(|()| std::fs::write(kept.join("objects.json"), objects));
        match written {
            Ok(()) => error.context(format!("the soak failed; see {}", kept.display())),
            Err(_) => error,
        }
    }
}
