//! The rule for a custom resource of an unknown kind that has a `Ready` condition.

use tiphys_manifest::Object;
use tiphys_model::{
    Health,
    HealthStatus::{Degraded, Healthy, Progressing, Suspended},
};

use crate::status::{self, Condition, condition, true_condition};

pub(crate) fn assess(object: &Object) -> Option<Health> {
    // A CRD's group must have a dot. This leaves out Nodes, which have the condition too.
    if !object.group().contains('.') {
        return None;
    }
    let ready = condition(object, "Ready")?;
    // Crossplane's composites, which are in their authors' groups, stay Ready when an update fails.
    let unsynced = condition(object, "Synced").filter(|c| c.is_false() && tells_of_failure(*c));
    let (deciding, status) = if let Some(stalled) = true_condition(object, "Stalled") {
        (stalled, Degraded)
    } else if let Some(unsynced) = unsynced {
        (unsynced, Degraded)
    } else if ready.is_true() {
        true_condition(object, "Reconciling").map_or((ready, Healthy), |busy| (busy, Progressing))
    } else if has_any(ready.reason(), &["paused", "suspended"]) {
        (ready, Suspended)
    } else if ready.is_false() && tells_of_failure(ready) {
        (ready, Degraded)
    } else {
        (ready, Progressing)
    };
    Some(match deciding.lags(object) {
        true => status::unobserved(),
        false => deciding.health(status),
    })
}

/// Many controllers say False while they are still at work. Degraded fails a sync, so it takes
/// more than that.
fn tells_of_failure(ready: Condition) -> bool {
    let reasons = [
        "fail",
        "error",
        "invalid",
        "denied",
        "forbidden",
        "unauthorized",
        "rejected",
        "degraded",
        "exceeded",
        "timeout",
        "backoff",
    ];
    ready.0["severity"] == "Error"
        || ready.reason().starts_with("Err")
        || has_any(ready.reason(), &reasons)
        || has_any(ready.message(), &["failed", "error"])
}

fn has_any(text: &str, words: &[&str]) -> bool {
    let text = text.to_ascii_lowercase();
    words.iter().any(|word| text.contains(word))
}
