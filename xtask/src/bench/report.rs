//! The benchmark's figures, held against the targets.

use std::collections::BTreeMap;
use std::time::Duration;

use tiphys_sandbox::Write;

use super::usage::Usage;
use super::{CONCURRENCY, IDLE_WINDOW};

const MAX_RATIO: f64 = 2.0;
const MAX_RESIDENT_MIB: f64 = 150.0;

/// What Tiphys did in one part of its run, and what it had used by the end of that part.
#[derive(Default)]
pub struct Phase {
    pub writes: Vec<Write>,
    pub git_requests: u64,
    pub usage: Usage,
}

/// From the start of a run.
#[derive(Clone, Copy, Default)]
pub struct Times {
    pub synced: Duration,
    pub healthy: Duration,
}

#[derive(Default)]
pub struct Report {
    pub apps: usize,
    pub hardware: String,
    pub floor: Times,
    pub first_sync: Times,
    pub busy: Phase,
    pub idle: Phase,
}

impl Report {
    fn ratio(&self) -> f64 {
        self.first_sync.synced.div_duration_f64(self.floor.synced)
    }

    fn healthy_ratio(&self) -> f64 {
        self.first_sync.healthy.div_duration_f64(self.floor.healthy)
    }

    pub fn missed_targets(&self) -> Vec<&'static str> {
        [
            ("first sync", self.ratio() <= MAX_RATIO),
            ("health", self.healthy_ratio() <= MAX_RATIO),
            ("memory", self.idle.usage.peak_mib <= MAX_RESIDENT_MIB),
            ("idle writes", self.idle.writes.is_empty()),
        ]
        .into_iter()
        .filter_map(|(target, met)| (!met).then_some(target))
        .collect()
    }

    pub fn markdown(&self) -> String {
        let Self { busy, idle, .. } = self;
        format!(
            "{apps} apps ({objects} objects) on {hardware}.

| Measure | Result | Target |
|---|---|---|
| Bare client: {floor_writes} writes, {CONCURRENCY} at a time | {floor:.1} s | |
| Tiphys: all Synced | {first_sync:.1} s, {ratio:.2}x the bare client | at most {MAX_RATIO}x |
| Bare client: until Kubernetes has seen every Deployment | {floor_healthy:.1} s | |
| Tiphys: all Healthy | {healthy:.1} s, {healthy_ratio:.2}x the bare client | at most {MAX_RATIO}x |
| First sync: writes | {busy_writes} | |
| First sync: CPU time | {busy_cpu:.1} s | |
| First sync: Git requests | {busy_git} | |
| Resident memory: peak (VmHWM) | {peak:.0} MiB | at most {MAX_RESIDENT_MIB} MiB |
| Resident memory: idle (VmRSS) | {resident:.0} MiB | |
| Idle for {IDLE_WINDOW:?}: writes | {idle_writes} | 0 |
| Idle for {IDLE_WINDOW:?}: CPU time | {idle_cpu:.2} s | |
| Idle for {IDLE_WINDOW:?}: Git requests | {idle_git} | |",
            apps = self.apps,
            objects = self.apps * 3,
            hardware = self.hardware,
            floor_writes = self.apps * 5,
            floor = self.floor.synced.as_secs_f64(),
            first_sync = self.first_sync.synced.as_secs_f64(),
            floor_healthy = self.floor.healthy.as_secs_f64(),
            healthy = self.first_sync.healthy.as_secs_f64(),
            healthy_ratio = self.healthy_ratio(),
            ratio = self.ratio(),
            busy_writes = tally(&busy.writes),
            busy_cpu = busy.usage.cpu_seconds,
            busy_git = busy.git_requests,
            peak = idle.usage.peak_mib,
            resident = idle.usage.resident_mib,
            idle_writes = tally(&idle.writes),
            idle_cpu = idle.usage.cpu_seconds - busy.usage.cpu_seconds,
            idle_git = idle.git_requests,
        )
    }
}

/// Such as `3 (2 applications, 1 dry runs)`.
fn tally(writes: &[Write]) -> String {
    let mut counts = BTreeMap::<&str, usize>::new();
    for write in writes {
        let kind = if write.dry_run {
            "dry runs"
        } else {
            &write.resource
        };
        *counts.entry(kind).or_default() += 1;
    }
    let parts: Vec<_> = (counts.iter())
        .map(|(kind, count)| format!("{count} {kind}"))
        .collect();
    match writes.len() {
        0 => "0".into(),
        total => format!("{total} ({})", parts.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_target_is_missed_just_past_its_limit() {
        let times = |synced, healthy| Times {
            synced: Duration::from_secs(synced),
            healthy: Duration::from_secs(healthy),
        };
        let mut report = Report {
            floor: times(10, 15),
            first_sync: times(20, 30),
            ..Report::default()
        };
        report.idle.usage.peak_mib = 150.0;
        assert!(report.missed_targets().is_empty());
        report.first_sync.synced += Duration::from_millis(1);
        report.first_sync.healthy += Duration::from_millis(1);
        report.idle.usage.peak_mib += 0.1;
        report.idle.writes.push(Write::default());
        assert_eq!(
            report.missed_targets(),
            ["first sync", "health", "memory", "idle writes"]
        );
    }
}
