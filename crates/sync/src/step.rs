//! One step of a sync.

use jiff::Timestamp;
use tiphys_manifest::Key;
use tiphys_model::{
    Consent, HealthStatus, OperationState, Phase, ResultCode, SyncPhase, SyncRequest,
};

use crate::{
    Action, Attempt, DeletePolicy, LiveObjects, Outcome, Target, Write,
    results::Results,
    task::{self, Task, Work},
};

/// The message of a task that `ApplyOutOfSyncOnly=true` passed over. It is waited on like any
/// other, and left out of the final result.
const NOT_APPLIED: &str = "already in sync";

pub struct Input<'a> {
    pub attempt: &'a Attempt,
    pub targets: &'a [Target],
    pub prunable: &'a [Prunable],
    /// The targets that exist, and every object that the application tracks.
    pub live: &'a LiveObjects,
    /// Someone has confirmed this operation's `Prune=confirm` deletions.
    pub confirmed: bool,
    /// Until then, the health of what was just applied is trusted only if it is known to be
    /// current. `None` once the pause between waves is over.
    pub settling_until: Option<Timestamp>,
}

/// An object that the application tracks and its source does not have.
#[derive(Clone, Debug, PartialEq)]
pub struct Prunable {
    pub key: Key,
    /// Why it is reported as skipped rather than deleted.
    pub spared: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Next {
    /// Do these, in any order or all at once, [`record`] the results, observe, and step again.
    Act(Vec<Action>),
    /// Store the state, then step again. Asked for before anything that would destroy the only
    /// other evidence that a hook has run.
    Save,
    /// Step again when something changes, or at the time given.
    Wait(Option<Timestamp>),
    Done(Outcome),
}

/// Decides what comes next, updating `state` with what can be seen. `saved` is the stored state.
pub fn step(input: &Input, state: &mut OperationState, saved: &OperationState) -> Next {
    let Some(request) = state.operation.sync.clone() else {
        return Next::Done(Outcome::Error("the operation has no sync request".into()));
    };
    let tasks = task::plan(input, &request);
    let mut sync = Sync {
        input,
        request: &request,
        tasks: &tasks,
        results: Results::of(state),
        message: String::new(),
    };
    let next = sync.next(saved);
    let message = std::mem::take(&mut sync.message);
    if matches!(next, Next::Done(_)) {
        sync.results
            .list
            .retain(|result| result.message != NOT_APPLIED);
    }
    if !message.is_empty() {
        state.message = message;
    }
    next
}

/// Stops the attempt: running hooks are deleted, and no others start. Needs no manifests, so an
/// operation can be stopped while its repository is down.
pub fn terminate(
    attempt: &Attempt,
    live: &LiveObjects,
    state: &mut OperationState,
    why: &str,
) -> Next {
    let ours = live
        .iter()
        .filter(|(_, live)| attempt.made(live.run.as_deref()));
    let actions: Vec<Action> = ours
        .filter_map(|(key, live)| match live.hook_phase().0 {
            Phase::Running => live.removal(key),
            _ => live.held.then(|| Action::Release { key: key.clone() }),
        })
        .collect();
    if !actions.is_empty() {
        return Next::Act(actions);
    }
    let results = Results::of(state).list;
    results.retain(|result| result.message != NOT_APPLIED);
    for result in results
        .iter_mut()
        .filter(|result| result.is_hook() && result.hook_phase == Some(Phase::Running))
    {
        (result.hook_phase, result.message) = (Some(Phase::Failed), "terminated".into());
    }
    Next::Done(Outcome::Terminated(why.into()))
}

struct Sync<'a> {
    input: &'a Input<'a>,
    request: &'a SyncRequest,
    tasks: &'a [Task<'a>],
    results: Results<'a>,
    message: String,
}

impl<'a> Sync<'a> {
    fn next(&mut self, saved: &OperationState) -> Next {
        if let Some(refusal) = self.refuse_invalid() {
            return refusal;
        }
        self.observe();
        if let Some(release) = self.release_finished_hooks(saved) {
            return release;
        }
        let (main, on_failure) = self.tasks.split_at(
            self.tasks
                .partition_point(|task| task.stage.0 != SyncPhase::SyncFail),
        );
        // Some tasks need no action, and when a whole stage is like that the next can begin at once.
        loop {
            let tasks = if self.has_failure(main) && !self.is_mid_stage(main) {
                on_failure
            } else {
                main
            };
            if self.request.dry_run && self.has_failure(main) && !self.is_mid_stage(main) {
                break;
            }
            if let Some(wait) = self.wait_for_earlier(tasks, main) {
                return wait;
            }
            if self.has_failure(tasks) && !self.is_mid_stage(tasks) {
                break;
            }
            let Some(first) = tasks.iter().find(|task| self.results.phase(task).is_none()) else {
                break;
            };
            let stage: Vec<&Task> = tasks
                .iter()
                .filter(|task| task.stage == first.stage && self.results.phase(task).is_none())
                .collect();
            match self.advance(&stage) {
                Some(next) => return next,
                None => self.observe(),
            }
        }
        self.finish(main, saved)
    }

    fn refuse_invalid(&mut self) -> Option<Next> {
        let tasks = self.tasks;
        let mut any = false;
        for task in tasks {
            if let Some(cause) = task.target().and_then(|target| target.invalid.as_ref())
                && self.results.phase(task).is_none()
            {
                self.results
                    .set(task, ResultCode::SyncFailed, Phase::Failed, cause);
                any = true;
            }
        }
        any.then(|| {
            Next::Done(Outcome::Failed(
                self.results
                    .causes("one or more synchronization tasks are not valid"),
            ))
        })
    }

    /// Brings the results of running tasks up to date.
    fn observe(&mut self) {
        for task in self.tasks.iter().filter(|task| !task.is_prune()) {
            let run = task
                .hook_type()
                .map(|hook_type| self.input.attempt.run(hook_type));
            let live = task.live.filter(|live| run.is_none() || live.run == run);
            if run.is_some() && live.is_some() && self.results.phase(task).is_none() {
                // Created just before a restart.
                self.results
                    .set(task, ResultCode::Synced, Phase::Running, "created");
            }
            if self.results.phase(task) != Some(Phase::Running)
                || (run.is_none() && !self.is_awaited(task))
            {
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
                    Ok(Some(health)) if health.status == HealthStatus::Healthy => {
                        (Phase::Succeeded, "")
                    }
                    Ok(Some(health)) if health.status == HealthStatus::Degraded => {
                        (Phase::Failed, &*health.message)
                    }
                    _ => continue,
                },
            };
            self.results.set(task, ResultCode::Synced, phase, message);
        }
    }

    /// A plain object's health matters if something comes after it, or it ends a staged sync
    /// beside a hook.
    fn is_awaited(&self, task: &Task) -> bool {
        let main = || {
            self.tasks
                .iter()
                .filter(|task| task.stage.0 != SyncPhase::SyncFail)
        };
        let Some(last) = main().next_back().map(|last| last.stage) else {
            return false;
        };
        let is_staged = || main().any(|other| other.stage != last && other.stage.1 != i64::MIN);
        let ends_with_hook = || {
            main()
                .rev()
                .take_while(|other| other.stage == last)
                .any(|other| other.hook_type().is_some())
        };
        task.stage < last || (ends_with_hook() && is_staged())
    }

    /// The finalizer keeps a hook readable, even with a TTL of zero, until its result is stored.
    fn release_finished_hooks(&self, saved: &OperationState) -> Option<Next> {
        let finished = self.tasks.iter().filter(|task| {
            let run = task
                .hook_type()
                .map(|hook_type| self.input.attempt.run(hook_type));
            task.live
                .is_some_and(|live| live.held && run.is_some() && live.run == run)
                && self.results.phase(task).is_some_and(Phase::is_finished)
        });
        self.once_saved(
            finished
                .map(|task| Action::Release {
                    key: task.key.clone(),
                })
                .collect(),
            saved,
        )
    }

    fn once_saved(&self, actions: Vec<Action>, saved: &OperationState) -> Option<Next> {
        let is_saved = saved.finished_at.is_none() && saved.results() == *self.results.list;
        (!actions.is_empty()).then_some(if is_saved {
            Next::Act(actions)
        } else {
            Next::Save
        })
    }

    fn has_failure(&self, tasks: &[Task]) -> bool {
        tasks
            .iter()
            .any(|task| self.results.phase(task).is_some_and(Phase::is_failure))
    }

    /// Whether a stage's applies have begun and not ended. One that fails does not stop the rest.
    fn is_mid_stage(&self, tasks: &[Task]) -> bool {
        let Some(first) = tasks.iter().find(|task| self.results.phase(task).is_none()) else {
            return false;
        };
        let has_begun = |task: &Task| {
            task.stage == first.stage && !task.is_prune() && self.results.phase(task).is_some()
        };
        let failed_elsewhere = |task: &Task| {
            task.stage != first.stage && self.results.phase(task).is_some_and(Phase::is_failure)
        };
        !first.is_prune() && tasks.iter().any(has_begun) && !tasks.iter().any(failed_elsewhere)
    }

    fn wait_for_earlier(&mut self, tasks: &[Task], main: &[Task]) -> Option<Next> {
        if self.is_mid_stage(tasks) {
            return None;
        }
        let next_stage = tasks
            .iter()
            .find(|task| self.results.phase(task).is_none())
            .map(|task| task.stage);
        let failing = self.has_failure(main);
        let blocks = |task: &&Task| match self.results.get(task) {
            Some(result) if result.hook_phase == Some(Phase::Running) => {
                task.hook_type().is_some() || (!failing && self.is_awaited(task))
            }
            Some(result) if result.status == Some(ResultCode::Pruned) => {
                !failing
                    && task.live.is_some_and(|live| live.deleting)
                    && next_stage.is_some_and(|next| task.stage < next)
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

    fn wait(&mut self, what: &str, tasks: &[&Task]) -> Next {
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

    /// The next batch of a stage: its prunes, then its hooks' leftovers, then one kind at a time.
    /// `None` if the batch needed no action.
    fn advance(&mut self, pending: &[&'a Task<'a>]) -> Option<Next> {
        let prunes: Vec<&Task> = pending
            .iter()
            .copied()
            .filter(|task| task.is_prune())
            .collect();
        if !prunes.is_empty() {
            return self.prune(&prunes);
        }
        let is_in_the_way = |task: &&Task| {
            let replaces = task
                .target()
                .is_some_and(|target| target.traits.is_deleted(DeletePolicy::BeforeCreation));
            task.hook_type().is_some()
                && !self.request.dry_run
                && task.live.is_some_and(|live| replaces || live.deleting)
        };
        let leftovers: Vec<&Task> = pending.iter().copied().filter(is_in_the_way).collect();
        if !leftovers.is_empty() {
            let removals: Vec<Action> = leftovers
                .iter()
                .filter_map(|task| task.live?.removal(task.key))
                .collect();
            return Some(if removals.is_empty() {
                self.wait("deletion of hook", &leftovers)
            } else {
                Next::Act(removals)
            });
        }
        let kind = &pending.first()?.key.kind;
        let actions: Vec<Action> = pending
            .iter()
            .take_while(|task| task.key.kind == *kind)
            .filter_map(|task| self.apply(task))
            .collect();
        (!actions.is_empty()).then_some(Next::Act(actions))
    }

    fn prune(&mut self, prunes: &[&'a Task<'a>]) -> Option<Next> {
        let options = &self.request.sync_options;
        let consent = |task: &Task| {
            task.live
                .map(|live| live.traits.options.consent("Prune", options))
        };
        let skipped = |task: &Task| match task.work {
            _ if !self.request.prune => Some("ignored (requires pruning)".to_owned()),
            _ if consent(task) == Some(Consent::Refused) => Some("ignored (no prune)".to_owned()),
            Work::Prune(Prunable {
                spared: Some(why), ..
            }) => Some(format!("ignored ({why})")),
            _ => None,
        };
        let unconfirmed: Vec<&Task> = (prunes.iter().copied())
            .filter(|task| {
                skipped(task).is_none() && consent(task) == Some(Consent::AfterConfirmation)
            })
            .collect();
        if !unconfirmed.is_empty() && !self.input.confirmed && !self.request.dry_run {
            return Some(self.wait("pruning confirmation of", &unconfirmed));
        }
        let mut actions = Vec::new();
        for (task, skipped) in prunes
            .iter()
            .map(|task| (task, skipped(task)))
            .collect::<Vec<_>>()
        {
            match skipped {
                Some(why) => {
                    self.results
                        .set(task, ResultCode::PruneSkipped, Phase::Succeeded, &why)
                }
                None if self.request.dry_run => self.results.set(
                    task,
                    ResultCode::Pruned,
                    Phase::Succeeded,
                    "pruned (dry run)",
                ),
                None if task.live.is_some_and(|live| live.deleting) => {
                    self.results
                        .set(task, ResultCode::Pruned, Phase::Succeeded, "pruned")
                }
                None => actions.push(Action::Prune {
                    key: task.key.clone(),
                    propagation: options.prune_propagation(),
                }),
            }
        }
        (!actions.is_empty()).then_some(Next::Act(actions))
    }

    fn apply(&mut self, task: &Task) -> Option<Action> {
        let Work::Apply(index, target) = task.work else {
            return None;
        };
        let options = &self.request.sync_options;
        if self.request.dry_run && target.hook_type.is_some() {
            self.results.set(
                task,
                ResultCode::Synced,
                Phase::Succeeded,
                "would run (dry run)",
            );
            return None;
        }
        if target.in_sync && options.has("ApplyOutOfSyncOnly=true") {
            let phase = if self.request.dry_run {
                Phase::Succeeded
            } else {
                Phase::Running
            };
            self.results
                .set(task, ResultCode::Synced, phase, NOT_APPLIED);
            return None;
        }
        // The live object's annotation counts too, so that it can be set by hand for one sync.
        let asks = |option| {
            target.traits.options.has(option)
                || task
                    .live
                    .is_some_and(|live| live.traits.options.has(option))
        };
        let replace =
            !target.is_implied_namespace && (options.has("Replace=true") || asks("Replace=true"));
        // Deleting either would take everything in it, or of it, along.
        let is_container = target.key.is_namespace() || target.key.is_crd();
        Some(Action::Apply {
            target: index,
            write: if replace {
                Write::Replace
            } else {
                Write::Merge
            },
            force: !is_container && (self.request.is_forced() || asks("Force=true")),
            run: target
                .hook_type
                .map(|hook_type| self.input.attempt.run(hook_type)),
        })
    }

    /// Hooks are deleted by the result of the whole attempt, so that one may serve a later one.
    fn finish(&mut self, main: &[Task], saved: &OperationState) -> Next {
        let failed = self.has_failure(main);
        let policy = if failed {
            DeletePolicy::Failed
        } else {
            DeletePolicy::Succeeded
        };
        let spent: Vec<Action> = (self.input.live.iter())
            .filter(|(_, live)| {
                self.input.attempt.made(live.run.as_deref()) && live.traits.is_deleted(policy)
            })
            .filter_map(|(key, live)| live.removal(key))
            .collect();
        self.once_saved(spent, saved).unwrap_or_else(|| {
            let rejected = self
                .results
                .list
                .iter()
                .any(|result| result.status == Some(ResultCode::SyncFailed));
            Next::Done(match (failed, rejected) {
                (false, _) => Outcome::Succeeded("successfully synced (all tasks run)".into()),
                (true, true) => {
                    Outcome::Failed(self.results.causes("one or more objects failed to apply"))
                }
                (true, false) => Outcome::Failed(
                    self.results
                        .causes("one or more synchronization tasks completed unsuccessfully"),
                ),
            })
        })
    }
}
