//! The actions of the stage whose turn it is.

use tiphys_model::{Consent, Phase, ResultCode};

use super::{NOT_APPLIED, Next, Prunable, Sync};
use crate::{
    Action, DeletePolicy,
    task::{Task, Work},
};

impl<'a> Sync<'a> {
    /// The next batch of a stage: its prunes, then its hooks' leftovers, then one kind at a time.
    /// `None` if the batch needed no action.
    pub(super) fn advance(&mut self, pending: &[&'a Task<'a>]) -> Option<Next> {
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
        Some(Action::apply(
            index,
            target,
            task.live,
            self.request,
            self.run_of(task),
        ))
    }
}
