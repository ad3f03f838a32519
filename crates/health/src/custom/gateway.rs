//! The Gateway API, whose conditions are kept per listener, parent or ancestor.

use serde_json::Value;
use tiphys_manifest::Object;
use tiphys_model::{
    Health,
    HealthStatus::{Degraded, Healthy, Progressing},
};

use crate::status::{conditions_in, unobserved};

pub(super) const GROUP: &str = "gateway.networking.k8s.io";

pub(super) fn gateway(object: &Object) -> Health {
    let listeners = object.list_at(&["status", "listeners"]).iter();
    let listeners = listeners.map(|listener| report(object, listener, None));
    let own = report(object, object.at(&["status"]), Some("Programmed"));
    worst(listeners.chain([own]))
}

/// The entry of a parent that has left the spec can stay for ever, so only current entries count.
/// A parent whose controller is not installed never gets one.
pub(super) fn route(object: &Object) -> Health {
    let parents = object.list_at(&["status", "parents"]).iter();
    let current = parents.filter(|parent| is_current(object, parent));
    worst(current.map(|parent| report(object, parent, Some("Accepted"))))
}

pub(super) fn policy(object: &Object) -> Health {
    let ancestors = object.list_at(&["status", "ancestors"]).iter();
    worst(ancestors.map(|ancestor| report(object, ancestor, Some("Accepted"))))
}

fn worst(reports: impl Iterator<Item = Health>) -> Health {
    let worst = reports.max_by_key(|health| health.status);
    worst.unwrap_or_else(unobserved)
}

fn is_current(object: &Object, holder: &Value) -> bool {
    !conditions_in(holder).any(|condition| condition.lags(object))
}

/// One list of conditions, which is Healthy only once `required` is among them.
fn report(object: &Object, holder: &Value, required: Option<&str>) -> Health {
    if !is_current(object, holder) {
        return unobserved();
    }
    let faults = conditions_in(holder).filter_map(|condition| {
        let status = match (condition.name(), condition.status(), condition.reason()) {
            ("Accepted" | "ResolvedRefs" | "Programmed", "True", _) => return None,
            ("Accepted" | "ResolvedRefs", "False", reason) if reason != "Pending" => Degraded,
            ("Programmed", "False", "Invalid") | ("Conflicted", "True", _) => Degraded,
            ("Accepted" | "ResolvedRefs" | "Programmed", ..) => Progressing,
            _ => return None,
        };
        Some(condition.health(status))
    });
    let reported = required.is_none_or(|name| conditions_in(holder).any(|c| c.name() == name));
    match faults.max_by_key(|health| health.status) {
        Some(fault) => fault,
        None if reported => Health::new(Healthy, ""),
        None => unobserved(),
    }
}
