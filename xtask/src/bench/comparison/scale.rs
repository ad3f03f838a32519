//! How a first sync grows with the apps, and with the objects of one app.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use tiphys_sandbox::Timestamp;
use tokio::time::sleep;

use super::subject::{Running, Subject};
use super::{Cost, Options, Run, Sheet, steady};
use crate::application;
use crate::bench::layout::Kind;

const FACTOR: usize = 10;
const MAX_GROWTH: f64 = 11.0;
/// With ten times as many, an Application's status is still within etcd's limit.
const OBJECTS_IN_ONE_APP: usize = 300;
/// A list of all the Applications costs the API server seconds.
const LOOK_EVERY: Duration = Duration::from_secs(30);
/// How long Argo CD may compare no further app.
const PATIENCE: Duration = Duration::from_secs(600);

pub async fn scale(binary: &Path, apps: usize, options: &Options) -> Result<Sheet> {
    let (programs, mut sheet) = (options.programs(binary), Sheet::default());
    let (tiphys, subjects) = (Subject::Tiphys, options.subjects()?);
    let mut before = None;
    for count in [OBJECTS_IN_ONE_APP, OBJECTS_IN_ONE_APP * FACTOR] {
        let (mut run, cost) = Run::of_one_app(tiphys, programs, count).await?;
        let topic = format!("{count} objects in one app");
        note(&mut run, topic, &cost, before.take(), &mut sheet).await?;
        before = Some(cost);
    }
    let (mut run, few) = Run::of_kind(tiphys, programs, Kind::Plain, apps, 1).await?;
    note(&mut run, topic(apps), &few, None, &mut sheet).await?;
    drop(run);
    // The controller manager's work grows faster than the apps of one namespace do.
    let (mut run, many) = Run::of_kind(tiphys, programs, Kind::Plain, apps, FACTOR).await?;
    note(&mut run, topic(apps * FACTOR), &many, Some(few), &mut sheet).await?;
    for peer in subjects.into_iter().filter(|it| *it != tiphys) {
        take_over(&mut run, peer, &mut sheet).await?;
    }
    Ok(sheet)
}

fn topic(apps: usize) -> String {
    format!("{apps} apps")
}

async fn note(
    run: &mut Run<'_>,
    topic: String,
    cost: &Cost,
    tenth: Option<Cost>,
    sheet: &mut Sheet,
) -> Result<()> {
    let figures = |cost: &Cost| [cost.times.synced.as_secs_f64(), cost.peak_mib];
    let mut column = sheet.column(Subject::Tiphys, topic);
    let measures = [("all Synced", "s"), ("peak memory", "MiB")];
    for (at, (measure, unit)) in measures.into_iter().enumerate() {
        let mut cell = column.note(measure, figures(cost)[at], unit);
        if let Some(tenth) = &tenth {
            cell.at_most(figures(tenth)[at] * MAX_GROWTH);
        }
    }
    column.note("CPU", cost.cpu_seconds, "s");
    let resident = run.running.memory_at_rest().await?;
    steady::limit_memory(column.note("memory at rest", resident, "MiB"), run.apps);
    Ok(())
}

/// Argo CD's memory with apps that are synced already, which spares it hours on a small machine.
async fn take_over(run: &mut Run<'_>, peer: Subject, sheet: &mut Sheet) -> Result<()> {
    run.running.kill()?;
    let (since, start) = (Timestamp::now(), Instant::now());
    run.running = Running::start(peer, run.programs, &run.cluster).await?;
    let (mut compared, mut progress) = (0, Instant::now());
    while compared < run.apps {
        ensure!(
            progress.elapsed() < PATIENCE,
            "{} is stuck with {compared} of {} apps compared",
            peer.title(),
            run.apps
        );
        let look = async {
            sleep(LOOK_EVERY).await;
            // A busy API server cuts off a list after a minute.
            let listed = application::list(run.cluster.client()).await;
            let listed = listed.inspect_err(|error| eprintln!("cannot list the apps: {error}"));
            Ok(listed.unwrap_or_default())
        };
        let apps = run.running.during(look).await?;
        let now = (apps.iter().filter(|app| app.is_confirmed_since(since))).count();
        if now > compared {
            (compared, progress) = (now, Instant::now());
            eprintln!("{} has compared {compared} apps", peer.title());
        }
    }
    let mut column = sheet.column(peer, topic(run.apps));
    column.note("taken over after", start.elapsed().as_secs_f64(), "s");
    let resident = run.running.memory_at_rest().await?;
    column.note("memory at rest", resident, "MiB");
    Ok(())
}
