//! The same workloads under Tiphys and under Argo CD, each run on a fresh cluster.

mod scale;
mod sheet;
mod steady;
mod subject;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::ValueEnum;
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};
use tiphys_sandbox::{Cluster, GitServer, Repo, Timestamp, Tools};

use super::layout::{self, Kind};
use super::observer::{Observer, Times};
use super::{create_all, ensure_objects_exist, floor, fresh_cluster, workload};
use crate::application;
use crate::usage::Usage;
pub use scale::scale;
pub use sheet::Sheet;
use subject::{Programs, Running, Subject};

const MAX_FLOOR_RATIO: f64 = 1.5;
const TOOL_SAMPLES: usize = 100;

#[derive(clap::Args)]
#[group(id = "comparison")]
pub struct Options {
    /// Argo CD's binary, to be measured too in the parts `first-sync` and `scale`
    #[arg(long, value_name = "PATH")]
    peer: Option<PathBuf>,
    /// Measure only these in those parts. `scale` always has Tiphys, whose apps Argo CD takes over
    #[arg(long, value_enum, value_delimiter = ',')]
    subject: Vec<Subject>,
    /// Only these kinds of app in the part `first-sync`
    #[arg(long, value_enum, value_delimiter = ',')]
    workload: Vec<Kind>,
    /// How long each is watched idle there. Argo CD looks at every app within 180 s
    #[arg(long, value_name = "SECONDS", default_value = "180", value_parser = clap::value_parser!(u64).range(1..))]
    idle: u64,
}

impl Options {
    fn subjects(&self) -> Result<Vec<Subject>> {
        let is_available = |it: &Subject| *it == Subject::Tiphys || self.peer.is_some();
        ensure!(
            self.subject.iter().all(is_available),
            "to measure Argo CD, name its binary with --peer"
        );
        if let Some(peer) = &self.peer {
            ensure!(peer.is_file(), "--peer {} is no file", peer.display());
        }
        let all = chosen(&self.subject).into_iter();
        Ok(all.filter(is_available).collect())
    }

    fn programs<'a>(&'a self, tiphys: &'a Path) -> Programs<'a> {
        let peer = self.peer.as_deref();
        Programs { tiphys, peer }
    }
}

fn chosen<T: ValueEnum>(given: &[T]) -> Vec<T> {
    match given {
        [] => T::value_variants().to_vec(),
        some => some.to_vec(),
    }
}

/// One subject on one cluster.
struct Run<'a> {
    programs: Programs<'a>,
    running: Running,
    cluster: Cluster,
    repo: Repo,
    apps: usize,
}

/// What a first sync took.
struct Cost {
    times: Times,
    cpu_seconds: f64,
    peak_mib: f64,
}

pub async fn first_sync(binary: &Path, apps: usize, options: &Options) -> Result<Sheet> {
    let (subjects, programs) = (options.subjects()?, options.programs(binary));
    let mut sheet = Sheet::default();
    let floor = floor::measure(binary, apps).await?;
    for (state, time) in [("Synced", floor.synced), ("Healthy", floor.healthy)] {
        let seconds = time.as_secs_f64();
        sheet.remark(format!(
            "A bare client has all {state} after {seconds:.1} s."
        ));
    }
    for kind in chosen(&options.workload) {
        let (tool_seconds, tool_cpu) = time_tool(kind, apps).await?;
        if kind != Kind::Plain {
            sheet.remark(format!(
                "{kind:?} alone takes {tool_seconds:.1} s for them, with {tool_cpu:.1} s of CPU."
            ));
        }
        let limit = |floor: Duration| floor.as_secs_f64() * MAX_FLOOR_RATIO + tool_seconds;
        for &subject in &subjects {
            if kind == Kind::Plain {
                steady::empty(subject, programs, &mut sheet).await?;
            }
            let (mut run, cost) = Run::of_kind(subject, programs, kind, apps, 1).await?;
            let (writes, reads) = run.requests_since(Timestamp::MIN)?;
            let (mut column, times) = (sheet.column(subject, format!("{kind:?}")), cost.times);
            (column.note("all Synced", times.synced.as_secs_f64(), "s"))
                .at_most(limit(floor.synced));
            column.note("all Healthy", times.healthy.as_secs_f64(), "s");
            (column.note("CPU", cost.cpu_seconds, "s")).tenth_of_peer(tool_cpu);
            column.note("peak memory", cost.peak_mib, "MiB");
            column.note("writes to the API server", writes.len() as f64, "");
            column.note("reads from it", reads as f64, "");
            column.note("requests to Git", run.repo.requests() as f64, "");
            if kind == Kind::Plain {
                let idle = Duration::from_secs(options.idle);
                steady::all(&mut run, idle, &mut sheet).await?;
            }
        }
    }
    Ok(sheet)
}

impl<'a> Run<'a> {
    async fn of_kind(
        subject: Subject,
        programs: Programs<'a>,
        kind: Kind,
        per_namespace: usize,
        namespaces: usize,
    ) -> Result<(Self, Cost)> {
        let (repo, apps) = (
            GitServer::start()?.repo("bench"),
            per_namespace * namespaces,
        );
        layout::write(&repo, apps, |_| kind)?;
        let application = |number| {
            let mut application = layout::application(number, kind, &repo.url());
            if let further @ 1.. = number / per_namespace {
                application["spec"]["destination"]["namespace"] =
                    format!("{}-{further}", workload::NAMESPACE).into();
            }
            application
        };
        let applications = Vec::from_iter((0..apps).map(application));
        let (run, cost) = Self::sync(subject, programs, repo, applications).await?;
        ensure_objects_exist(&run.cluster, apps).await?;
        Ok((run, cost))
    }

    async fn of_one_app(
        subject: Subject,
        programs: Programs<'a>,
        objects: usize,
    ) -> Result<(Self, Cost)> {
        let (repo, triples) = (GitServer::start()?.repo("bench"), objects / 3);
        layout::write(&repo, triples, |_| Kind::Plain)?;
        let mut application = workload::application("apps", &repo.url());
        application["spec"]["source"]["directory"] = json!({"recurse": true});
        let (run, cost) = Self::sync(subject, programs, repo, vec![application]).await?;
        ensure_objects_exist(&run.cluster, triples).await?;
        Ok((run, cost))
    }

    /// Commits, creates the Applications, and times the subject from its start.
    async fn sync(
        subject: Subject,
        programs: Programs<'a>,
        repo: Repo,
        applications: Vec<Value>,
    ) -> Result<(Self, Cost)> {
        repo.commit("Add the apps");
        let (cluster, apps) = (empty_cluster(programs).await?, applications.len());
        let namespaces = (applications.iter())
            .filter_map(|it| it["spec"]["destination"]["namespace"].as_str())
            .filter(|name| *name != workload::NAMESPACE);
        for name in BTreeSet::from_iter(namespaces) {
            cluster.kubectl(&["create", "namespace", name], "").await?;
        }
        let applications = applications.into_iter().map(|it| subject.adapt(it));
        create_all(&application::api(cluster.client()), applications).await?;
        let observer = Observer::new(cluster.client(), apps).await?;
        let start = Instant::now();
        let mut running = Running::start(subject, programs, &cluster).await?;
        let times = running.during(observer.all_done(start)).await?;
        let cost = Cost {
            times,
            cpu_seconds: running.total()?.cpu_seconds,
            peak_mib: running.peak_mib()?,
        };
        let run = Self {
            programs,
            running,
            cluster,
            repo,
            apps,
        };
        Ok((run, cost))
    }

    /// The subject's writes, dry runs included, and how many reads it made.
    fn requests_since(&self, since: Timestamp) -> Result<(Vec<tiphys_sandbox::Write>, usize)> {
        let (mut writes, mut reads) = (Vec::new(), 0);
        for user in self.running.subject.users() {
            writes.extend(self.cluster.writes_since(user, since)?);
            reads += (self.cluster.reads(user)?.iter().filter(|at| **at >= since)).count();
        }
        Ok((writes, reads))
    }
}

/// With those of the settings in Argo CD's install manifests that bear on these apps.
async fn empty_cluster(programs: Programs<'_>) -> Result<Cluster> {
    let groups = ["", "discovery.k8s.io", "coordination.k8s.io"];
    let excluded = json!([{"apiGroups": groups, "kinds": ["Endpoints", "EndpointSlice", "Lease"]}]);
    let settings = json!({
        "resource.exclusions": excluded.to_string(),
        "resource.customizations.ignoreResourceUpdates.all": "jsonPointers: [/status]",
    });
    let cluster = fresh_cluster(programs.tiphys, settings, std::iter::empty()).await?;
    let project = json!({
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "AppProject",
        "metadata": {"name": "default", "namespace": crate::server::NAMESPACE},
        "spec": {"sourceRepos": ["*"], "destinations": [{"server": "*", "namespace": "*"}]},
    });
    (cluster.kubectl(&["create", "--filename=-"], &project.to_string())).await?;
    Ok(cluster)
}

/// The seconds and the CPU seconds that the tool alone needs for so many apps, on every core.
async fn time_tool(kind: Kind, apps: usize) -> Result<(f64, f64)> {
    let line = match kind {
        Kind::Plain => return Ok((0.0, 0.0)),
        Kind::Kustomize => "kustomize build apps/app-0",
        Kind::Helm => "helm template app-0 chart --values apps/app-0/values.yaml",
    };
    let (repo, tools) = (GitServer::start()?.repo("tool"), Tools::ensure()?);
    layout::write(&repo, 1, |_| kind)?;
    let words = Vec::from_iter(line.split(' '));
    let render = |_| {
        let mut command = Command::new(tools.path(words[0]));
        (command.args(&words[1..]).env_clear()).current_dir(repo.work_dir());
        async move {
            let output = tokio::task::spawn_blocking(move || command.output()).await??;
            ensure!(output.status.success(), "{line} failed: {output:?}");
            Ok(())
        }
    };
    let cpu = || Usage::of(std::process::id()).map(|usage| usage.cpu_seconds);
    let cores = std::thread::available_parallelism()?.get();
    let (start, before) = (Instant::now(), cpu()?);
    let samples = stream::iter(0..TOOL_SAMPLES).map(Ok);
    samples.try_for_each_concurrent(cores, render).await?;
    let share = apps as f64 / TOOL_SAMPLES as f64;
    Ok((
        start.elapsed().as_secs_f64() * share,
        (cpu()? - before) * share,
    ))
}
