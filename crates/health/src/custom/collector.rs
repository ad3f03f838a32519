//! The OpenTelemetry operator, which reports a collector's Pods as text such as `1/3`.

use tiphys_manifest::Object;
use tiphys_model::{
    Health,
    HealthStatus::{Degraded, Healthy, Progressing},
};

pub(super) fn assess(collector: &Object) -> Health {
    let counts = collector.str_at(&["status", "scale", "statusReplicas"]);
    // A sidecar has no Pods of its own.
    let Some((ready, wanted)) = counts.split_once('/') else {
        return Health::new(Healthy, "");
    };
    let status = match ready {
        _ if ready == wanted => Healthy,
        "0" => Degraded,
        _ => Progressing,
    };
    Health::new(status, format!("{ready} of {wanted} Pods ready"))
}
