//! Kubernetes' own kinds.

mod pod;
mod workload;

use jiff::Timestamp;
use serde_json::{Value, json};
use tiphys_manifest::Object;
use tiphys_model::{
    Health,
    HealthStatus::{Degraded, Healthy, Progressing, Suspended, Unknown},
};

use crate::status::{self, condition, conditions_in, true_condition};

pub(crate) fn find(group: &str, kind: &str) -> Option<fn(&Object) -> Health> {
    Some(match (group, kind) {
        ("apps", "Deployment") => workload::deployment,
        ("apps", "StatefulSet") => workload::stateful_set,
        ("apps", "DaemonSet") => workload::daemon_set,
        ("apps", "ReplicaSet") => workload::replica_set,
        ("", "Pod") => pod::assess,
        ("", "Service") => service,
        ("", "PersistentVolumeClaim") => claim,
        ("networking.k8s.io" | "extensions", "Ingress") => load_balancer,
        ("batch", "Job") => job,
        ("batch", "CronJob") => cron_job,
        ("autoscaling", "HorizontalPodAutoscaler") => autoscaler,
        ("policy", "PodDisruptionBudget") => disruption_budget,
        ("apiregistration.k8s.io", "APIService") => api_service,
        ("apiextensions.k8s.io", "CustomResourceDefinition") => definition,
        _ => return None,
    })
}

fn healthy() -> Health {
    Health::new(Healthy, "")
}

fn service(object: &Object) -> Health {
    match object.str_at(&["spec", "type"]) {
        "LoadBalancer" => load_balancer(object),
        _ => healthy(),
    }
}

fn load_balancer(object: &Object) -> Health {
    match object.list_at(&["status", "loadBalancer", "ingress"]) {
        [] => Health::new(Progressing, "No load balancer address yet"),
        _ => healthy(),
    }
}

fn claim(object: &Object) -> Health {
    match object.str_at(&["status", "phase"]) {
        "Bound" => healthy(),
        "Pending" => Health::new(Progressing, "Not bound to a volume yet"),
        "Lost" => Health::new(Degraded, "Its volume is gone"),
        _ => Health::new(Unknown, "The claim reports no known phase"),
    }
}

/// A resumed Job keeps a `Suspended` condition that is False, and is still running.
fn job(object: &Object) -> Health {
    [
        ("Failed", Degraded),
        ("Complete", Healthy),
        ("Suspended", Suspended),
    ]
    .into_iter()
    .find_map(|(name, status)| Some(true_condition(object, name)?.health(status)))
    .unwrap_or_else(|| Health::new(Progressing, "Not finished yet"))
}

/// Its status shows a failure only as a last start that is later than the last success.
fn cron_job(object: &Object) -> Health {
    let time = |field| object.str_at(&["status", field]).parse::<Timestamp>().ok();
    if object.at(&["spec", "suspend"]) == true {
        return Health::new(Healthy, "The schedule is suspended");
    }
    let running = !object.list_at(&["status", "active"]).is_empty();
    match time("lastScheduleTime").zip(time("lastSuccessfulTime")) {
        Some((started, succeeded)) if succeeded < started && !running => {
            Health::new(Degraded, "The latest Job did not succeed")
        }
        _ => healthy(),
    }
}

fn autoscaler(object: &Object) -> Health {
    let from_annotation;
    let holder = if object.version() == "v1" {
        let text = object.annotation("autoscaling.alpha.kubernetes.io/conditions");
        let Ok(conditions) = serde_json::from_str::<Value>(text.unwrap_or("[]")) else {
            return Health::new(Unknown, "The conditions annotation is not JSON");
        };
        from_annotation = json!({ "conditions": conditions });
        &from_annotation
    } else {
        object.at(&["status"])
    };
    let broken = conditions_in(holder).find(|condition| match condition.name() {
        "AbleToScale" => matches!(condition.reason(), "FailedGetScale" | "FailedUpdateScale"),
        "ScalingActive" => matches!(
            condition.reason(),
            "FailedGetResourceMetric"
                | "FailedGetObjectMetric"
                | "FailedGetPodsMetric"
                | "FailedGetExternalMetric"
                | "FailedComputeMetricsReplicas"
                | "InvalidSelector"
        ),
        _ => false,
    });
    let working = conditions_in(holder)
        .any(|c| c.is_true() && matches!(c.name(), "AbleToScale" | "ScalingLimited"));
    match broken {
        Some(condition) => condition.health(Degraded),
        None if working => healthy(),
        None => Health::new(Progressing, "Not scaling yet"),
    }
}

/// A budget that allows no disruption at present is doing its job.
fn disruption_budget(object: &Object) -> Health {
    if status::is_unseen(object) {
        return status::unobserved();
    }
    conditions_in(object.at(&["status"]))
        .find(|condition| condition.is_false() && condition.reason() != "InsufficientPods")
        .map_or_else(healthy, |condition| condition.health(Degraded))
}

fn api_service(object: &Object) -> Health {
    match condition(object, "Available") {
        Some(available) if available.is_true() => healthy(),
        Some(unavailable) => unavailable.health(Progressing),
        None => Health::new(Progressing, "Not checked by the API server yet"),
    }
}

fn definition(object: &Object) -> Health {
    let refused = condition(object, "NamesAccepted").filter(|names| names.is_false());
    if let Some(terminating) = true_condition(object, "Terminating") {
        terminating.health(Progressing)
    } else if let Some(fault) = refused.or(true_condition(object, "NonStructuralSchema")) {
        fault.health(Degraded)
    } else if true_condition(object, "Established").is_some() {
        healthy()
    } else {
        Health::new(Progressing, "Not served by the API server yet")
    }
}
