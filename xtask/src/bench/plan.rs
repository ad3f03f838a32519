//! How long `tiphys plan` takes over a change to one app among many.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tiphys_sandbox::{GitServer, Repo, Tools};

use super::layout::{self, Kind};
use super::workload;

const ROUNDS: usize = 5;
const TARGET: Duration = Duration::from_secs(2);
/// The changed app, and the root that declares them all.
const RENDERED: u64 = 2;

pub struct Report {
    apps: usize,
    /// For each kind of app, the times in order.
    times: Vec<(Kind, Vec<Duration>)>,
}

pub fn measure(binary: &Path, apps: usize) -> Result<Report> {
    ensure!(apps >= 10, "the plan needs at least 10 apps");
    let binary = binary.canonicalize()?;
    let repo = GitServer::start()?.repo("plan");
    repo.git(&["remote", "add", "served", &repo.url()]);
    layout::write(&repo, apps, layout::kind)?;
    for number in 0..apps {
        let app = layout::application(number, layout::kind(number), &repo.url());
        let app = serde_saphyr::to_string(&app)?;
        repo.write(format!("applications/{}.yaml", layout::name(number)), app);
    }
    let mut root = workload::application("root", &repo.url());
    root["spec"]["source"]["path"] = "applications".into();
    repo.write("root.yaml", serde_saphyr::to_string(&root)?);
    repo.commit("Add the apps");
    // As a fresh clone has its objects.
    repo.git(&["repack", "-a", "-d", "-q"]);
    eprintln!("Timing plans");
    let mut times = Vec::new();
    for kind in [Kind::Plain, Kind::Kustomize, Kind::Helm] {
        let of_kind = Vec::from_iter((0..apps).filter(|number| layout::kind(*number) == kind));
        let spread = of_kind.iter().step_by((of_kind.len() / ROUNDS).max(1));
        let each = spread
            .take(ROUNDS)
            .map(|number| time(&binary, &repo, *number, apps));
        let mut each = each.collect::<Result<Vec<_>>>()?;
        each.sort();
        times.push((kind, each));
    }
    Ok(Report { apps, times })
}

fn time(binary: &Path, repo: &Repo, number: usize, apps: usize) -> Result<Duration> {
    layout::write_app(repo, number, layout::kind(number), "Changed")?;
    repo.commit("Change one app");
    let mut command = Command::new(binary);
    command.args([
        "plan",
        "--base",
        "HEAD^",
        "--head",
        "HEAD",
        "-o",
        "json",
        "root.yaml",
    ]);
    command
        .current_dir(repo.work_dir())
        .env("PATH", Tools::ensure()?.search_path());
    let start = Instant::now();
    let output = command.output()?;
    let elapsed = start.elapsed();
    let plan: Value = serde_json::from_slice(&output.stdout)
        .with_context(|| String::from_utf8_lossy(&output.stderr).into_owned())?;
    let (changed, name) = (&plan["applications"], layout::name(number));
    let diff = changed[0]["objects"][0]["diff"]
        .as_str()
        .unwrap_or_default();
    ensure!(
        plan["verdict"] == "changed"
            && (plan["examined"] == apps + 1 && plan["rendered"] == RENDERED)
            && (changed[0]["name"] == name && changed[1].is_null())
            && diff.contains("+  greeting: Changed"),
        "the plan of a change to {name} is wrong: {plan}"
    );
    Ok(elapsed)
}

impl Report {
    pub fn markdown(&self) -> String {
        let mut text = format!(
            "A plan among {} apps\n\n| The change is to | Median | Worst |\n|---|---|---|\n",
            self.apps
        );
        for (kind, times) in &self.times {
            let [median, worst] = [median(times), times.last().copied().unwrap_or_default()]
                .map(|time| time.as_secs_f64());
            text += &format!("| One app: {kind:?} | {median:.2} s | {worst:.2} s |\n");
        }
        text + &format!("| Target | Under {} s | |\n", TARGET.as_secs())
    }

    pub fn missed_target(&self) -> Option<&'static str> {
        let is_slow = self.times.iter().any(|(_, times)| median(times) >= TARGET);
        is_slow.then_some("the time of a plan")
    }
}

fn median(sorted: &[Duration]) -> Duration {
    sorted.get(sorted.len() / 2).copied().unwrap_or_default()
}
