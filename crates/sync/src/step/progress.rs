//! How far the tasks that have begun have come, and which of them the sync waits for.

use tiphys_manifest::Key;
use tiphys_model::{HealthStatus, Phase, ResultCode};

use super::{Next, Sync};
use crate::task::{Stage, Task};

/// The last stage in which the health of plain objects matters: one that something follows, or
/// one that ends a staged sync beside a hook.
pub(super) fn last_awaited(main: &[Task]) -> Option<Stage> {
    let last = main.last()?.stage;
    let (earlier, ending) = main.split_at(main.partition_point(|task| task.stage < last));
    let before = earlier.last().filter(|task| !task.is_implied_namespace())?;
    let has_hook = ending.iter().any(|task| task.hook_type().is_some());
    Some(if has_hook { last } else { before.stage })
}

impl Sync<'_> {
    fn is_awaited(&self, task: &Task) -> bool {
        task.hook_type().is_some() || Some(task.stage) <= self.last_awaited
    }

    /// Brings the results of running tasks up to date.
    pub(super) fn observe(&mut self) {
        for task in self.tasks.iter().filter(|task| !task.is_prune()) {
            let run = self.run_of(task);
            let live = task.live.filter(|live| run.is_none() || live.run == run);
            if run.is_some() && live.is_some() && self.results.phase(task).is_none() {
                // Created just before a restart.
                self.results
                    .set(task, ResultCode::Synced, Phase::Running, "created");
            }
            if self.results.phase(task) != Some(Phase::Running) || !self.is_awaited(task) {
                continue;
            }
            let (phase, message) = match live {
                None => (Phase::Error, "deleted while the sync was waiting for it"),
                Some(live) if !live.health_is_current && self.input.settling_until.is_some() => {
                    continue;
                }
                Some(live) if run.is_some() => live.hook_phase(),
                Some(live) => match &live.health {
                    Ok(None) => (Phase::Succeeded, ""),
                    Ok(Some(health)) => match health.status {
                        HealthStatus::Healthy => (Phase::Succeeded, ""),
                        HealthStatus::Degraded => (Phase::Failed, &*health.message),
                        _ => continue,
                    },
                    Err(_) => continue,
                },
            };
            self.results.set(task, ResultCode::Synced, phase, message);
        }
    }

    /// Waits for what must end before the stage `next`, or before the sync does. After a failure
    /// that is only the hooks.
    pub(super) fn wait_for_earlier(&mut self, next: Option<Stage>) -> Option<Next> {
        let goes_on = !self.results.has_main_failure() && !self.request.dry_run;
        let blocks = |task: &&Task| match self.results.get(task) {
            Some(result) if result.hook_phase == Some(Phase::Running) => {
                task.hook_type().is_some() || (goes_on && self.is_awaited(task))
            }
            Some(result) if result.status == Some(ResultCode::Pruned) => {
                goes_on && task.live.is_some_and(|live| live.deleting) && Some(task.stage) < next
            }
            _ => false,
        };
        let blocking: Vec<&Task> = self.tasks.iter().filter(blocks).collect();
        let what = match blocking.first()? {
            task if task.is_prune() => "deletion of",
            task if task.hook_type().is_some() => "completion of hook",
            _ => "healthy state of",
        };
        Some(self.wait(what, &blocking))
    }

    pub(super) fn wait(&mut self, what: &str, tasks: &[&Task]) -> Next {
        if let [first, others @ ..] = tasks {
            let Key {
                group, kind, name, ..
            } = first.key;
            self.message = format!("waiting for {what} {group}/{kind}/{name}");
            if !others.is_empty() {
                self.message += &format!(" and {} more", others.len());
            }
        }
        Next::Wait(self.input.settling_until)
    }
}
