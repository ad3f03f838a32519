//! Actions on Argo Rollouts, whose controller takes most of its orders through `status`.

use tiphys_manifest::Object;

use super::{Action, PAUSE, PAUSED, always};

const PAUSES: &[&str] = &["status", "pauseConditions"];
const ABORTED: &[&str] = &["status", "abort"];
const STEP: &[&str] = &["status", "currentStepIndex"];

pub(super) const ALL: &[Action] = &[
    PAUSE,
    Action::edit("restart", "redo", always, |rollout, request| {
        rollout.set(&["spec", "restartAt"], request.time());
    }),
    Action::edit("resume", "play", is_paused, |rollout, _| unpause(rollout)),
    Action::edit("promote-full", "forward", is_updating, |rollout, _| {
        rollout.set(&["status", "promoteFull"], true);
        lift_own_pause(rollout);
    }),
    Action::edit(
        "skip-current-step",
        "step-forward",
        |rollout| is_updating(rollout) && next_step(rollout).is_some(),
        |rollout, _| {
            rollout.set(STEP, next_step(rollout));
            unpause(rollout);
        },
    ),
    Action::edit(
        "abort",
        "stop",
        |rollout| is_updating(rollout) && rollout.at(ABORTED) != true,
        |rollout, _| rollout.set(ABORTED, true),
    ),
    Action::edit(
        "retry",
        "redo",
        |rollout| rollout.at(ABORTED) == true,
        |rollout, _| rollout.set(ABORTED, false),
    ),
];

fn is_paused(rollout: &Object) -> bool {
    rollout.at(PAUSED) == true || !rollout.list_at(PAUSES).is_empty()
}

/// Whether the newest version is not yet the stable one. An order given at any other time would
/// lie in wait for the next update.
fn is_updating(rollout: &Object) -> bool {
    rollout.at(&["status", "currentPodHash"]) != rollout.at(&["status", "stableRS"])
}

fn next_step(rollout: &Object) -> Option<u64> {
    let steps = rollout.list_at(&["spec", "strategy", "canary", "steps"]);
    let current = rollout.at(STEP).as_u64()?;
    (current < steps.len() as u64).then(|| current + 1)
}

fn unpause(rollout: &mut Object) {
    rollout.remove(PAUSES);
    lift_own_pause(rollout);
}

/// The pause that a person asked for, rather than one of the rollout's steps.
fn lift_own_pause(rollout: &mut Object) {
    if rollout.at(PAUSED) == true {
        rollout.set(PAUSED, false);
    }
}
