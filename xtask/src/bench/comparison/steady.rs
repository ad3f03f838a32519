//! What follows a first sync of plain apps: idling, a commit, a hand edit, a restart and noise.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use kube::api::{Patch, PatchParams};
use serde_json::json;
use tiphys_sandbox::{Timestamp, eventually};
use tokio::time::sleep;

use super::sheet::{Cell, Sheet};
use super::subject::{Programs, Running, Subject};
use super::{Run, empty_cluster};
use crate::application;
use crate::bench::layout::{self, Kind};
use crate::bench::observer::MapWatch;
use crate::bench::{CONCURRENCY, create_all, workload};

const COMMITS: usize = 3;
const EDITS: usize = 9;
const UNRELATED_PER_APP: usize = 20;

/// The targets are for these numbers of apps.
pub fn limit_memory(mut cell: Cell, apps: usize) {
    let limits = [(0, 30.0), (1000, 100.0), (10_000, 450.0)];
    if let Some((_, limit)) = limits.into_iter().find(|(count, _)| *count == apps) {
        cell.at_most(limit).tenth_of_peer(0.0);
    }
}

pub async fn empty(subject: Subject, programs: Programs<'_>, sheet: &mut Sheet) -> Result<()> {
    let cluster = empty_cluster(programs).await?;
    let mut running = Running::start(subject, programs, &cluster).await?;
    let resident = running.memory_at_rest().await?;
    let mut column = sheet.column(subject, "No apps");
    limit_memory(column.note("memory", resident, "MiB"), 0);
    Ok(())
}

pub async fn all(run: &mut Run<'_>, window: Duration, sheet: &mut Sheet) -> Result<()> {
    idle(run, window, sheet).await?;
    edits(run, sheet).await?;
    commits(run, sheet).await?;
    // Argo CD compares every app from time to time, which would drown both of these.
    if run.running.subject == Subject::Tiphys {
        restart(run, sheet).await?;
        noise(run, sheet).await?;
    }
    Ok(())
}

async fn idle(run: &mut Run<'_>, window: Duration, sheet: &mut Sheet) -> Result<()> {
    run.running.until_quiet().await?;
    let (since, before) = (Timestamp::now(), run.running.total()?);
    let (git_before, mut samples) = (run.repo.requests(), Vec::new());
    for _ in 0..window.as_secs() {
        sleep(Duration::from_secs(1)).await;
        samples.push(run.running.total()?.resident_mib);
    }
    let cpu_seconds = run.running.total()?.cpu_seconds - before.cpu_seconds;
    let share = cpu_seconds / Timestamp::now().duration_since(since).as_secs_f64();
    let (writes, reads) = run.requests_since(since)?;
    let topic = format!("Idle for {} s", window.as_secs());
    let mut column = sheet.column(run.running.subject, topic);
    limit_memory(column.note("memory", median(samples), "MiB"), run.apps);
    column.note("CPU", share * 100.0, "%").at_most(0.2);
    column.note("writes", writes.len() as f64, "").at_most(0.0);
    column.note("reads", reads as f64, "");
    column.note(
        "requests to Git",
        (run.repo.requests() - git_before) as f64,
        "",
    );
    Ok(())
}

async fn edits(run: &mut Run<'_>, sheet: &mut Sheet) -> Result<()> {
    let (client, mut millis) = (run.cluster.client(), Vec::new());
    let params = PatchParams::apply("kubectl-edit");
    for number in spread(EDITS, run.apps) {
        let (name, watch) = (layout::name(number), MapWatch::new(client.clone()).await?);
        let (start, edit) = (Instant::now(), json!({"data": {"greeting": "Edited"}}));
        (workload::config_maps(client.clone()).patch(&name, &params, &Patch::Merge(edit))).await?;
        let healed = watch.until(BTreeSet::from([name]), "greeting", "Hello");
        run.running.during(healed).await?;
        millis.push(start.elapsed().as_secs_f64() * 1000.0);
        sleep(Duration::from_millis(500)).await;
    }
    let mut column = sheet.column(run.running.subject, "A hand edit");
    column.note("healed", median(millis), "ms").at_most(100.0);
    Ok(())
}

async fn commits(run: &mut Run<'_>, sheet: &mut Sheet) -> Result<()> {
    let (mut millis, mut cpu) = (Vec::new(), Vec::new());
    run.running.until_quiet().await?;
    for number in spread(COMMITS, run.apps) {
        let (name, before) = (layout::name(number), run.repo.git(&["rev-parse", "HEAD"]));
        layout::write_app(&run.repo, number, Kind::Plain, "Changed")?;
        let watch = MapWatch::new(run.cluster.client()).await?;
        let event = json!({
            "ref": "refs/heads/main",
            "before": before,
            "after": run.repo.commit("Change one app"),
            "commits": [{"modified": [format!("apps/{name}/configmaps.yaml")]}],
            "repository": {"html_url": run.repo.url(), "default_branch": "main"},
        });
        let (used, start) = (run.running.total()?.cpu_seconds, Instant::now());
        run.running.webhook(&event).await?;
        let applied = watch.until(BTreeSet::from([name]), "greeting", "Changed");
        run.running.during(applied).await?;
        millis.push(start.elapsed().as_secs_f64() * 1000.0);
        run.running.until_quiet().await?;
        cpu.push(run.running.total()?.cpu_seconds - used);
    }
    let mut column = sheet.column(run.running.subject, "A commit to one app");
    column.note("applied", median(millis), "ms").at_most(300.0);
    column.note("CPU", median(cpu), "s");
    Ok(())
}

/// With an empty cache. An unchanged status is not written, so the metrics tell when it is confirmed.
async fn restart(run: &mut Run<'_>, sheet: &mut Sheet) -> Result<()> {
    run.running.kill()?;
    // For the noise. A kind that came later would have every app compared again.
    let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let version = json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}});
    let names = json!({"kind": "Widget", "plural": "widgets"});
    let crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "widgets.example.test"},
        "spec": {"group": "example.test", "scope": "Namespaced", "names": names, "versions": [version]},
    });
    (run.cluster
        .kubectl(&["create", "--filename=-"], &crd.to_string()))
    .await?;
    eventually("the kind is served", || {
        run.cluster.kubectl(&["get", "widgets"], "")
    })
    .await?;

    let (since, start) = (Timestamp::now(), Instant::now());
    run.running = Running::start(Subject::Tiphys, run.programs, &run.cluster).await?;
    let (mut count, mut confirmed) = (0.0, Duration::ZERO);
    while count < run.apps as f64 || start.elapsed() < confirmed + Duration::from_secs(10) {
        ensure!(
            start.elapsed().as_secs() < 600,
            "the apps never come to rest"
        );
        sleep(Duration::from_millis(200)).await;
        let now = run.running.reconciles().await.unwrap_or(count);
        if now > count {
            (count, confirmed) = (now, start.elapsed());
        }
    }
    let (writes, _) = run.requests_since(since)?;
    let (dry, real): (Vec<_>, Vec<_>) = writes.iter().partition(|write| write.dry_run);
    let managed = real.iter().filter(|it| it.namespace == workload::NAMESPACE);
    let mut column = sheet.column(Subject::Tiphys, "A restart");
    (column.note("all confirmed", confirmed.as_secs_f64(), "s")).at_most(5.0);
    (column.note("writes to apps' objects", managed.count() as f64, "")).at_most(0.0);
    (column.note("dry runs", dry.len() as f64, "")).at_most(run.apps as f64 / 100.0);
    Ok(())
}

/// Objects of no app, in the apps' namespace, each of which then has its status changed.
async fn noise(run: &mut Run<'_>, sheet: &mut Sheet) -> Result<()> {
    let (count, kind) = (
        run.apps * UNRELATED_PER_APP,
        ["example.test", "v1", "Widget"],
    );
    let api = &application::objects(run.cluster.client(), workload::NAMESPACE, kind);
    let reconciles = run.running.reconciles().await?;
    let before = run.running.memory_at_rest().await?;
    let names = || (0..count).map(|number| format!("widget-{number}"));
    let status = |ready| json!({"conditions": [{"type": "Ready", "status": ready}]});
    let widget = |name| json!({"apiVersion": "example.test/v1", "kind": "Widget", "metadata": {"name": name}, "spec": {"text": "x".repeat(500)}, "status": status("False")});
    create_all(api, names().map(widget)).await?;
    let change = &Patch::Merge(json!({"status": status("True")}));
    let changes = stream::iter(names()).map(Ok);
    changes
        .try_for_each_concurrent(CONCURRENCY, |name| async move {
            (api.patch(&name, &PatchParams::default(), change).await).map(drop)
        })
        .await?;
    let bytes = (run.running.memory_at_rest().await? - before) * 1024.0 * 1024.0;
    let reconciles = run.running.reconciles().await? - reconciles;
    let mut column = sheet.column(Subject::Tiphys, format!("{count} unrelated objects"));
    (column.note("memory for each", bytes / count as f64, "B")).at_most(1024.0);
    column.note("reconciles", reconciles, "").at_most(0.0);
    Ok(())
}

/// That many apps, evenly apart.
fn spread(count: usize, apps: usize) -> BTreeSet<usize> {
    (0..count)
        .map(|at| (2 * at + 1) * apps / (2 * count))
        .collect()
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
