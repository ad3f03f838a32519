//! Kinds that roll out Pods. None is Healthy before its controller has seen its latest spec.

use tiphys_manifest::Object;
use tiphys_model::{
    Health,
    HealthStatus::{Degraded, Progressing, Suspended},
};

use super::healthy;
use crate::status::{
    condition, count, desired_replicas, integer, is_unseen, true_condition, unobserved,
};

/// Progressing when the count in a status field is short of `wanted`.
fn short_of(object: &Object, field: &str, wanted: i64, state: &str) -> Option<Health> {
    let have = count(object, field);
    (have < wanted).then(|| Health::new(Progressing, format!("{have} of {wanted} Pods {state}")))
}

fn updates_on_delete(object: &Object) -> bool {
    object.str_at(&["spec", "updateStrategy", "type"]) == "OnDelete"
}

pub(super) fn deployment(object: &Object) -> Health {
    if object.at(&["spec", "paused"]) == true {
        return Health::new(Suspended, "The rollout is paused");
    }
    if is_unseen(object) {
        return unobserved();
    }
    if condition(object, "Progressing").is_some_and(|c| c.reason() == "ProgressDeadlineExceeded") {
        return Health::new(Degraded, "The rollout made no progress within its deadline");
    }
    let updated = count(object, "updatedReplicas");
    let old = count(object, "replicas").saturating_sub(updated);
    let draining = || Health::new(Progressing, format!("Old Pods still to stop: {old}"));
    short_of(
        object,
        "updatedReplicas",
        desired_replicas(object),
        "updated",
    )
    .or_else(|| (old > 0).then(draining))
    .or_else(|| short_of(object, "availableReplicas", updated, "available"))
    .unwrap_or_else(healthy)
}

pub(super) fn stateful_set(object: &Object) -> Health {
    if is_unseen(object) || count(object, "observedGeneration") == 0 {
        return unobserved();
    }
    let wanted = desired_replicas(object);
    let rolling = object.at(&["spec", "updateStrategy", "rollingUpdate"]);
    let revision = |field| object.str_at(&["status", field]);
    let updating = || match integer(&rolling["partition"]) {
        _ if updates_on_delete(object) => None,
        Some(held) => short_of(
            object,
            "updatedReplicas",
            wanted.saturating_sub(held),
            "updated",
        ),
        None => (revision("currentRevision") != revision("updateRevision"))
            .then(|| Health::new(Progressing, "Some Pods are still at the earlier revision")),
    };
    short_of(object, "readyReplicas", wanted, "ready")
        .or_else(updating)
        .unwrap_or_else(healthy)
}

pub(super) fn daemon_set(object: &Object) -> Health {
    if is_unseen(object) {
        return unobserved();
    }
    if updates_on_delete(object) {
        return healthy();
    }
    let wanted = count(object, "desiredNumberScheduled");
    short_of(object, "updatedNumberScheduled", wanted, "updated")
        .or_else(|| short_of(object, "numberAvailable", wanted, "available"))
        .unwrap_or_else(healthy)
}

pub(super) fn replica_set(object: &Object) -> Health {
    if is_unseen(object) {
        return unobserved();
    }
    true_condition(object, "ReplicaFailure")
        .map(|failure| failure.health(Degraded))
        .or_else(|| {
            short_of(
                object,
                "availableReplicas",
                desired_replicas(object),
                "available",
            )
        })
        .unwrap_or_else(healthy)
}
