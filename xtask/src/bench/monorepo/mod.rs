//! What one commit costs among many apps in one repository, and how soon after its webhook it is live.

mod report;

use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::json;
use tiphys_sandbox::{Cluster, GitServer, Repo, Timestamp};

use super::layout::{self, Kind};
use super::observer::MapWatch;
use super::{Observer, SETTLE, Usage, ensure_objects_exist, fresh_cluster};
use crate::server::{self, Server};
pub use report::Report;
use report::Round;

/// Commits for each kind of app, to apps that are spread evenly.
const ROUNDS: usize = 5;

struct Bench {
    cluster: Cluster,
    server: Server,
    repo: Repo,
    apps: usize,
}

pub async fn measure(binary: &Path, apps: usize) -> Result<Report> {
    ensure!(apps >= 10, "the monorepo needs at least 10 apps");
    let repo = GitServer::start()?.repo("monorepo");
    layout::write(&repo, apps, layout::kind)?;
    repo.commit("Add the apps");
    eprintln!("Syncing a repository of mixed apps");
    let applications =
        (0..apps).map(|number| layout::application(number, layout::kind(number), &repo.url()));
    // With no polling, only the webhook can have told of a commit.
    let settings = json!({"timeout.reconciliation": "0"});
    let cluster = fresh_cluster(binary, settings, applications).await?;
    let observer = Observer::new(cluster.client(), apps).await?;
    let mut server = Server::start(&cluster, binary)?;
    server.during(observer.all_done(Instant::now())).await?;
    ensure_objects_exist(&cluster, apps).await?;
    tokio::time::sleep(SETTLE).await;

    eprintln!("Timing commits");
    let mut bench = Bench {
        cluster,
        server,
        repo,
        apps,
    };
    let of_kind = |kind| Vec::from_iter((0..apps).filter(|number| layout::kind(*number) == kind));
    let mut one_app = Vec::new();
    for kind in [Kind::Plain, Kind::Kustomize, Kind::Helm] {
        let (numbers, mut rounds) = (of_kind(kind), Vec::new());
        for round in 0..ROUNDS {
            let number = numbers[round * (numbers.len() - 1) / (ROUNDS - 1)];
            let mark = format!("Round {round}");
            layout::write_app(&bench.repo, number, kind, &mark)?;
            rounds.push(bench.round(&[number], "greeting", &mark).await?);
        }
        one_app.push((kind, rounds));
    }
    let mut users = of_kind(Kind::Kustomize);
    users.retain(|number| layout::base_of(*number) == 0);
    layout::write_base(&bench.repo, 0, "Changed")?;
    let base = bench.round(&users, "base", "Changed").await?;
    Ok(Report {
        apps,
        one_app,
        base,
        usage: Usage::of(bench.server.serve.process.pid())?,
    })
}

impl Bench {
    /// Commits what is written, which puts `mark` under `key` in the ConfigMaps of these apps.
    async fn round(&mut self, changed: &[usize], key: &str, mark: &str) -> Result<Round> {
        let changed = BTreeSet::from_iter(changed.iter().copied().map(layout::name));
        let commit = self.repo.commit(mark);
        let observer = Observer::new(self.cluster.client(), self.apps).await?;
        let maps = MapWatch::new(self.cluster.client()).await?;
        let log_before = self.server.serve.process.log().len();
        let cpu_before = Usage::of(self.server.serve.process.pid())?.cpu_seconds;

        let (start, since) = (Instant::now(), Timestamp::now());
        let (status, body) = self.server.serve.webhook(&self.repo.url()).await?;
        ensure!(status == 200, "the webhook got {status}: {body}");
        maps.until(changed.clone(), key, mark).await?;
        let (applied, applied_at) = (start.elapsed(), Timestamp::now());
        let all = self
            .server
            .during(observer.at(&commit).all_done(start))
            .await?;
        tokio::time::sleep(Duration::from_secs(1)).await;

        let log = self.server.serve.process.log().split_off(log_before);
        let rendered = |line: &str| {
            let entry: serde_json::Value = serde_json::from_str(line).ok()?;
            (entry["message"] == "rendering").then(|| entry["app"].as_str().map(String::from))?
        };
        let mut renders = Vec::from_iter(log.lines().filter_map(rendered));
        renders.sort();
        let writes = self.cluster.writes_since(server::USER, since)?;
        let earlier = writes.iter().filter(|write| {
            write.resource == "applications"
                && write.received < applied_at
                && !changed.contains(&write.name)
        });
        Ok(Round {
            changed: changed.len(),
            renders: renders.len(),
            rendered_only_those: renders.iter().eq(&changed),
            applied,
            overtaken_by: earlier.count(),
            all_reported: all.synced,
            cpu_seconds: Usage::of(self.server.serve.process.pid())?.cpu_seconds - cpu_before,
        })
    }
}
