//! The results in an operation's status, found and updated by task.

use std::collections::HashMap;

use tiphys_manifest::Key;
use tiphys_model::{OperationState, Phase, ResourceResult, ResultCode, SyncPhase};

use crate::{
    Action, Input,
    task::{self, Task, Work},
};

/// How many causes an operation's message lists. Each object's result has its own.
const MAX_CAUSES: usize = 5;

pub(crate) struct Results<'a> {
    pub list: &'a mut Vec<ResourceResult>,
    positions: HashMap<(Key, Option<SyncPhase>), usize>,
}

impl<'a> Results<'a> {
    pub fn of(state: &'a mut OperationState) -> Self {
        let list = &mut state.sync_result.get_or_insert_default().resources;
        let positions = list
            .iter()
            .enumerate()
            .map(|(at, result)| ((result.key(), result.sync_phase), at))
            .collect();
        Self { list, positions }
    }

    fn position(&self, task: &Task) -> Option<usize> {
        self.positions
            .get(&(task.key.clone(), Some(task.stage.0)))
            .copied()
    }

    pub fn get(&self, task: &Task) -> Option<&ResourceResult> {
        self.list.get(self.position(task)?)
    }

    /// `None` until the task has begun.
    pub fn phase(&self, task: &Task) -> Option<Phase> {
        self.get(task)?.hook_phase
    }

    /// Whether the task's result is the same in that state of this attempt.
    pub fn is_in(&self, state: &OperationState, task: &Task) -> bool {
        self.position(task).is_none_or(|at| {
            state.finished_at.is_none() && state.results().get(at) == self.list.get(at)
        })
    }

    /// Whether the sync has failed, which it stays even if the object to blame has gone since.
    pub fn has_main_failure(&self) -> bool {
        self.list.iter().any(|result| {
            result.sync_phase != Some(SyncPhase::SyncFail)
                && result.hook_phase.is_some_and(Phase::is_failure)
        })
    }

    pub fn set(&mut self, task: &Task, code: ResultCode, phase: Phase, message: &str) {
        let position = self.position(task).unwrap_or_else(|| {
            self.positions
                .insert((task.key.clone(), Some(task.stage.0)), self.list.len());
            self.list.push(task.blank_result());
            self.list.len() - 1
        });
        if let Some(result) = self.list.get_mut(position) {
            (result.status, result.hook_phase) = (Some(code), Some(phase));
            if !message.is_empty() {
                result.message = message.to_owned();
            }
        }
    }

    pub fn causes(&self, summary: &str) -> String {
        let failures = self
            .list
            .iter()
            .filter(|result| result.hook_phase.is_some_and(Phase::is_failure));
        let mut causes: Vec<String> = failures
            .map(|result| format!("{}: {}", result.key(), result.message))
            .collect();
        if causes.len() > MAX_CAUSES {
            let more = causes.drain(MAX_CAUSES..).count();
            causes.push(format!("and {more} more"));
        }
        format!("{summary}: {}", causes.join("; "))
    }
}

/// Notes how actions went: a message for the object, or the cause of failure. An error is a failure
/// to tidy up a hook, which ends the attempt.
pub fn record(
    input: &Input,
    state: &mut OperationState,
    done: Vec<(Action, Result<String, String>)>,
) -> Result<(), String> {
    let request = state.operation.sync.clone().unwrap_or_default();
    let tasks = task::plan(input, &state.operation);
    let by_key: HashMap<(&Key, Option<usize>), &Task> = tasks
        .iter()
        .map(|task| match task.work {
            Work::Apply(index, _) => ((task.key, Some(index)), task),
            Work::Prune(_) => ((task.key, None), task),
        })
        .collect();
    let mut results = Results::of(state);
    let mut tidied = Ok(());
    for (action, outcome) in &done {
        let (task, code, phase) = match action {
            Action::Apply { target, .. } => {
                // The implied namespace is no target once it exists, so nothing would end its task.
                let is_implied = input
                    .targets
                    .get(*target)
                    .is_some_and(|each| each.is_implied_namespace);
                let phase = if request.dry_run || is_implied {
                    Phase::Succeeded
                } else {
                    Phase::Running
                };
                (
                    input
                        .targets
                        .get(*target)
                        .and_then(|each| by_key.get(&(&each.key, Some(*target)))),
                    ResultCode::Synced,
                    phase,
                )
            }
            Action::Prune { key, .. } => (
                by_key.get(&(key, None)),
                ResultCode::Pruned,
                Phase::Succeeded,
            ),
            Action::Delete { key, .. } | Action::Release { key } => {
                if let Err(cause) = outcome {
                    tidied = Err(format!("cannot remove the hook {key}: {cause}"));
                }
                continue;
            }
        };
        match (task, outcome) {
            (Some(task), Ok(message)) => results.set(task, code, phase, message),
            (Some(task), Err(cause)) => {
                results.set(task, ResultCode::SyncFailed, Phase::Failed, cause)
            }
            (None, _) => {}
        }
    }
    tidied
}
