//! Argo Rollouts.

use tiphys_manifest::Object;
use tiphys_model::{
    Health,
    HealthStatus::{Degraded, Healthy, Progressing, Suspended},
};

use crate::status::{self, condition, count, desired_replicas, integer, true_condition};

pub(super) fn assess(rollout: &Object) -> Health {
    // With `workloadRef`, the Pod template is in a Deployment that has a generation of its own.
    let workload = rollout.annotation("rollout.argoproj.io/workload-generation");
    let seen = rollout
        .at(&["status", "workloadObservedGeneration"])
        .as_str();
    if rollout.at(&["status"]).is_null()
        || status::lags(rollout)
        || workload.zip(seen).is_some_and(|(now, seen)| now != seen)
    {
        return status::unobserved();
    }
    let phase = rollout.str_at(&["status", "phase"]);
    let status = match phase {
        "" => return without_phase(rollout),
        "Healthy" => Healthy,
        "Paused" => Suspended,
        "Degraded" => Degraded,
        _ => Progressing,
    };
    match rollout.str_at(&["status", "message"]) {
        "" if status != Healthy => Health::new(status, format!("status.phase is {phase}")),
        message => Health::new(status, message),
    }
}

/// Controllers before version 1.0 write no phase.
fn without_phase(rollout: &Object) -> Health {
    let given_up = condition(rollout, "Progressing")
        .filter(|c| matches!(c.reason(), "RolloutAborted" | "ProgressDeadlineExceeded"));
    if let Some(fault) = true_condition(rollout, "InvalidSpec").or(given_up) {
        return fault.health(Degraded);
    }
    if rollout.at(&["spec", "paused"]) == true
        || !rollout.list_at(&["status", "pauseConditions"]).is_empty()
    {
        return Health::new(Suspended, "The rollout is paused");
    }
    let (wanted, updated) = (desired_replicas(rollout), count(rollout, "updatedReplicas"));
    let available = count(rollout, "availableReplicas");
    if updated < wanted || available < updated {
        let message = format!("Of {wanted} Pods, {updated} are updated and {available} available");
        return Health::new(Progressing, message);
    }
    let places: [&[&str]; 3] = [
        &["status", "blueGreen", "activeSelector"],
        &["status", "stableRS"],
        &["status", "canary", "stableRS"],
    ];
    let serving = places.into_iter().find_map(|at| rollout.at(at).as_str());
    let steps = rollout.list_at(&["spec", "strategy", "canary", "steps"]);
    let step = integer(rollout.at(&["status", "currentStepIndex"]));
    if serving != rollout.at(&["status", "currentPodHash"]).as_str()
        || step.is_some_and(|step| step < steps.len() as i64)
    {
        return Health::new(Progressing, "The new version is not fully promoted yet");
    }
    Health::new(Healthy, "")
}
