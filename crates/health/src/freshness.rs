//! Whether an object's status can be believed straight after a write.

use tiphys_manifest::Object;

use crate::status;

/// Whether the next wave can go by this object's health with no pause for its controller to react.
///
/// That holds for a kind whose rule sees through stale status, for a kind that no controller acts
/// on, and for any object whose `observedGeneration` has caught up. Webhook configurations, quotas
/// and the like have no status but take a moment to come into force, so for them it does not.
pub fn reports_freshness(object: &Object) -> bool {
    let (group, kind) = (object.group(), object.kind());
    let by_kind = match group {
        "" => matches!(
            kind,
            "ConfigMap"
                | "Secret"
                | "Namespace"
                | "ServiceAccount"
                | "Service"
                | "PersistentVolumeClaim"
        ),
        "batch" | "rbac.authorization.k8s.io" => true,
        "apiextensions.k8s.io" => status::generation(object) <= 1,
        _ => is_workload(group, kind),
    };
    by_kind || has_caught_up(object) || is_new_pod(object)
}

pub(crate) fn is_workload(group: &str, kind: &str) -> bool {
    group == "apps"
        && matches!(
            kind,
            "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet"
        )
}

/// With one spec in its life, it has no earlier one for its status to describe.
fn is_new_pod(object: &Object) -> bool {
    object.api_version() == "v1" && object.kind() == "Pod" && status::generation(object) == 1
}

fn has_caught_up(object: &Object) -> bool {
    let holder = object.at(&["status"]);
    let conditions = status::conditions_in(holder).map(|condition| condition.0);
    let oldest = conditions
        .chain([holder])
        .filter_map(status::observed)
        .min();
    oldest == Some(status::generation(object))
}
