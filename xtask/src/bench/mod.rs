//! `cargo xtask bench`: Tiphys beside a bare client and Argo CD, and what each further part of it costs.

mod api;
mod clusters;
mod comparison;
mod failover;
mod floor;
pub mod hot_code;
mod layout;
mod monorepo;
mod observer;
mod operator;
mod plan;
mod sets;
mod workload;

use std::num::NonZeroUsize;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use kube::Api;
use kube::api::{DynamicObject, PostParams};
use serde_json::{Value, json};
use tiphys_sandbox::{Cluster, ClusterOptions, Repo, Tools};

use crate::application;
use crate::build;
use crate::server;
use crate::usage::{self, Usage};
use observer::Observer;

const CONCURRENCY: usize = 16;
/// For the last Events of the first sync to land before the idle window opens.
const SETTLE: Duration = Duration::from_secs(5);
const IDLE_WINDOW: Duration = Duration::from_secs(40);

#[derive(clap::Args)]
pub struct Options {
    /// How many Applications, of three objects each
    #[arg(long, value_name = "N", default_value = "1000")]
    apps: NonZeroUsize,
    /// How many clusters are added after the first, in the part `clusters`
    #[arg(long, value_name = "N", default_value = "50")]
    clusters: NonZeroUsize,
    /// Measure this `tiphys`, and build nothing
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,
    /// Run just this part
    #[arg(long, value_enum)]
    only: Option<Part>,
    #[command(flatten)]
    comparison: comparison::Options,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Part {
    FirstSync,
    Scale,
    Monorepo,
    Plan,
    Sets,
    Api,
    Clusters,
    Failover,
    Operator,
}

pub fn run(options: &Options) -> Result<()> {
    let hardware = usage::hardware()?;
    Tools::ensure()?;
    let Some(binary) = &options.binary else {
        // This program is the bare client. Unoptimised, it would raise the floor and flatter Tiphys.
        let [binary, xtask] = build::optimised(["tiphys", "xtask"])?;
        let error = Command::new(xtask)
            .args(std::env::args_os().skip(1))
            .arg("--binary")
            .arg(binary)
            .exec();
        return Err(error).context("cannot start the optimised xtask");
    };
    let (apps, mut missed) = (options.apps.get(), Vec::new());
    let runs = |part| options.only.is_none_or(|only| only == part);
    println!("{apps} apps on {hardware}.\n");
    if runs(Part::FirstSync) {
        let sheet = comparison::first_sync(binary, apps, &options.comparison);
        let sheet = crate::until_interrupted(sheet)?.context("interrupted")?;
        println!("{}", sheet.markdown());
        if cfg!(debug_assertions) {
            println!("The bare client was an unoptimised build, so the floor is too high.\n");
        }
        missed.extend(sheet.missed_target());
    }
    if runs(Part::Scale) {
        let sheet = comparison::scale(binary, apps, &options.comparison);
        let sheet = crate::until_interrupted(sheet)?.context("interrupted")?;
        println!("{}", sheet.markdown());
        missed.extend(sheet.missed_target());
    }
    if runs(Part::Monorepo) {
        let report = crate::until_interrupted(monorepo::measure(binary, apps))?;
        let report = report.context("interrupted")?;
        print!("{}", report.markdown());
        missed.extend(report.missed_targets());
    }
    if runs(Part::Plan) {
        let report = plan::measure(binary, apps)?;
        print!("\n{}", report.markdown());
        missed.extend(report.missed_target());
    }
    if runs(Part::Sets) {
        let report = crate::until_interrupted(sets::measure(binary, apps))?;
        let report = report.context("interrupted")?;
        print!("\n{}", report.markdown());
        missed.extend(report.missed_targets());
    }
    if runs(Part::Api) {
        let report = crate::until_interrupted(api::measure(binary, apps))?;
        let report = report.context("interrupted")?;
        print!("\n{}", report.markdown());
        missed.extend(report.missed_targets());
    }
    if runs(Part::Clusters) {
        let report = crate::until_interrupted(clusters::measure(binary, options.clusters.get()))?;
        print!("\n{}", report.context("interrupted")?);
    }
    if runs(Part::Failover) {
        let report = crate::until_interrupted(failover::measure(binary, apps))?;
        let report = report.context("interrupted")?;
        print!("\n{}", report.markdown());
        missed.extend(report.missed_targets());
    }
    if runs(Part::Operator) {
        let report = crate::until_interrupted(operator::measure(binary))?;
        let report = report.context("interrupted")?;
        print!("\n{}", report.markdown());
        missed.extend(report.missed_targets());
    }
    ensure!(missed.is_empty(), "missed: {}", missed.join(", "));
    Ok(())
}

/// With default settings.
async fn plain_cluster(binary: &Path, repo: &Repo, apps: usize) -> Result<Cluster> {
    let application = |name: String| workload::application(&name, &repo.url());
    fresh_cluster(binary, json!({}), workload::names(apps).map(application)).await
}

/// A cluster with every Application created, none of them synced.
async fn fresh_cluster(
    binary: &Path,
    settings: Value,
    applications: impl Iterator<Item = Value>,
) -> Result<Cluster> {
    let cluster = Cluster::start_with(ClusterOptions {
        audit: true,
        audit_reads: true,
        ..ClusterOptions::default()
    })
    .await?;
    server::prepare(&cluster, binary, settings).await?;
    let create = ["create", "namespace", workload::NAMESPACE];
    cluster.kubectl(&create, "").await?;
    create_all(&application::api(cluster.client()), applications).await?;
    Ok(cluster)
}

pub async fn create_all(
    api: &Api<DynamicObject>,
    objects: impl Iterator<Item = Value>,
) -> Result<()> {
    stream::iter(objects)
        .map(anyhow::Ok)
        .try_for_each_concurrent(CONCURRENCY, |object| async move {
            let object = serde_json::from_value(object)?;
            api.create(&PostParams::default(), &object).await?;
            Ok(())
        })
        .await
}

/// A status is only a claim.
async fn ensure_objects_exist(cluster: &Cluster, apps: usize) -> Result<()> {
    for resource in workload::RESOURCES {
        let list = ["get", resource, "--all-namespaces", "-l=app", "-o=name"];
        let found = cluster.kubectl(&list, "").await?.lines().count();
        ensure!(found == apps, "{found} {resource} exist for {apps} apps");
    }
    Ok(())
}
