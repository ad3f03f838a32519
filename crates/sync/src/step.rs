//! One step of a sync: which stage is next, what must be stored first, and how it ends.

mod batch;
mod progress;

use jiff::Timestamp;
use tiphys_manifest::Key;
use tiphys_model::{OperationState, Phase, ResultCode, SyncPhase, SyncRequest};

use crate::{
    Action, Attempt, DeletePolicy, LiveObjects, Outcome, Target, prune_waves,
    results::Results,
    task::{self, Stage, Task},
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
    /// Store the state, then step again. Asked for between stages, and before anything that
    /// would destroy the only other evidence that a hook has run.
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
    prune_waves::note(input, &mut state.operation);
    if prune_waves::noted(&state.operation) != prune_waves::noted(&saved.operation) {
        return Next::Save;
    }
    let tasks = task::plan(input, &state.operation);
    let (main, on_failure) =
        tasks.split_at(tasks.partition_point(|task| task.stage.0 != SyncPhase::SyncFail));
    let mut sync = Sync {
        input,
        request: &request,
        tasks: &tasks,
        main,
        on_failure,
        last_awaited: progress::last_awaited(main),
        results: Results::of(state),
        saved,
        message: String::new(),
    };
    let next = sync.next();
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
    /// `main`, then `on_failure`.
    tasks: &'a [Task<'a>],
    main: &'a [Task<'a>],
    /// The SyncFail hooks.
    on_failure: &'a [Task<'a>],
    last_awaited: Option<Stage>,
    results: Results<'a>,
    saved: &'a OperationState,
    message: String,
}

/// The tasks of one stage that have not begun.
#[derive(Default)]
struct Turn<'a> {
    pending: Vec<&'a Task<'a>>,
    /// Its applies have begun. They all go ahead, even if one has failed.
    is_under_way: bool,
}

impl<'a> Sync<'a> {
    fn next(&mut self) -> Next {
        if let Some(refusal) = self.refuse_invalid() {
            return refusal;
        }
        // Goes round again after a batch that needed no action.
        loop {
            self.observe();
            if let Some(release) = self.release_finished_hooks() {
                return release;
            }
            let turn = self.turn();
            let stage = turn.pending.first().map(|task| task.stage);
            if !turn.is_under_way
                && let Some(wait) = self.wait_for_earlier(stage)
            {
                return wait;
            }
            let Some(stage) = stage else {
                return self.finish();
            };
            match self.advance(&turn.pending) {
                Some(Next::Act(_)) if !self.is_saved_before(stage) => return Next::Save,
                Some(next) => return next,
                None => {}
            }
        }
    }

    /// The stage to work on. It has no tasks if nothing more is to begin.
    fn turn(&self) -> Turn<'a> {
        let main = self.first_turn_of(self.main);
        if main.is_under_way || !self.results.has_main_failure() {
            return main;
        }
        let on_failure = self.first_turn_of(self.on_failure);
        let has_failed = |task| self.results.phase(task).is_some_and(Phase::is_failure);
        if self.request.dry_run
            || (!on_failure.is_under_way && self.on_failure.iter().any(has_failed))
        {
            return Turn::default();
        }
        on_failure
    }

    fn first_turn_of(&self, tasks: &'a [Task<'a>]) -> Turn<'a> {
        let is_pending = |task: &&Task| self.results.phase(task).is_none();
        let Some(first) = tasks.iter().find(is_pending) else {
            return Turn::default();
        };
        let (pending, begun): (Vec<&Task>, Vec<&Task>) = tasks
            .iter()
            .filter(|task| task.stage == first.stage)
            .partition(is_pending);
        Turn {
            pending,
            is_under_way: !first.is_prune() && begun.iter().any(|task| !task.is_prune()),
        }
    }

    /// What marks the task's object, if it is a hook, as this attempt's.
    fn run_of(&self, task: &Task) -> Option<String> {
        Some(self.input.attempt.run(task.hook_type()?))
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

    /// The finalizer keeps a hook readable, even with a TTL of zero, until its result is stored.
    fn release_finished_hooks(&self) -> Option<Next> {
        let finished = self.tasks.iter().filter(|task| {
            task.live.is_some_and(|live| {
                live.held && live.run.is_some() && live.run == self.run_of(task)
            }) && self.results.phase(task).is_some_and(Phase::is_finished)
        });
        self.once_saved(
            finished
                .map(|task| Action::Release {
                    key: task.key.clone(),
                })
                .collect(),
        )
    }

    fn once_saved(&self, actions: Vec<Action>) -> Option<Next> {
        let is_saved =
            self.saved.finished_at.is_none() && self.saved.results() == *self.results.list;
        (!actions.is_empty()).then_some(if is_saved {
            Next::Act(actions)
        } else {
            Next::Save
        })
    }

    /// So that a restart never goes back to an earlier stage, nor forgets why SyncFail hooks run.
    fn is_saved_before(&self, stage: Stage) -> bool {
        let mut earlier = self.tasks.iter().take_while(|task| task.stage < stage);
        self.request.dry_run
            || earlier
                .all(|task| task.is_implied_namespace() || self.results.is_in(self.saved, task))
    }

    /// Hooks are deleted by the result of the whole attempt, so that one may serve a later one.
    fn finish(&mut self) -> Next {
        let failed = self.results.has_main_failure();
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
        self.once_saved(spent).unwrap_or_else(|| {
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
