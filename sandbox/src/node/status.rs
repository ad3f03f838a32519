//! The status that a kubelet would report for a Pod, given the outcome asked of it. Pure.

use std::net::Ipv4Addr;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Container, Pod};
use kube::ResourceExt;
use serde_json::{Value, json};

use super::OUTCOME_ANNOTATION;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Outcome {
    Ready,
    Running,
    Pending,
    Succeeded,
    Failed,
    CrashLoopBackOff,
    ImagePullBackOff,
    /// The annotation names none of the above.
    Unknown,
}

impl Outcome {
    fn of(pod: &Pod) -> Self {
        let policy = (pod.spec.as_ref()).and_then(|spec| spec.restart_policy.as_deref());
        let runs_once = matches!(policy, Some("Never" | "OnFailure"));
        let asked = match pod
            .annotations()
            .get(OUTCOME_ANNOTATION)
            .map(String::as_str)
        {
            None if runs_once => Self::Succeeded,
            None | Some("Ready") => Self::Ready,
            Some("Running") => Self::Running,
            Some("Pending") => Self::Pending,
            Some("Succeeded") => Self::Succeeded,
            Some("Failed") => Self::Failed,
            Some("CrashLoopBackOff") => Self::CrashLoopBackOff,
            Some("ImagePullBackOff") => Self::ImagePullBackOff,
            Some(_) => Self::Unknown,
        };
        let deleted = pod.metadata.deletion_timestamp.is_some();
        let controlled =
            (pod.owner_references().iter()).any(|owner| owner.controller == Some(true));
        match asked {
            // A server ends cleanly on SIGTERM; unfinished work does not.
            Self::Ready if deleted && !runs_once => Self::Succeeded,
            _ if deleted => Self::Failed,
            // A kubelet restarts such containers. If the Pod ended, its owner would make new ones
            // without pause.
            Self::Succeeded | Self::Failed if controlled && !runs_once => Self::CrashLoopBackOff,
            asked => asked,
        }
    }

    fn phase(self) -> &'static str {
        match self {
            Self::Ready | Self::Running | Self::CrashLoopBackOff => "Running",
            Self::Pending | Self::ImagePullBackOff | Self::Unknown => "Pending",
            Self::Succeeded => "Succeeded",
            Self::Failed => "Failed",
        }
    }
}

/// A merge patch for the Pod's status, or `None` when it is as it should be.
pub(super) fn next(pod: &Pod, address: Ipv4Addr, now: Timestamp) -> Option<Value> {
    let spec = pod.spec.as_ref()?;
    let current = json!(pod.status);
    if matches!(current["phase"].as_str(), Some("Succeeded" | "Failed")) {
        return None;
    }
    let outcome = Outcome::of(pod);
    let now = json!(now);
    let containers: Vec<_> = (spec.containers.iter())
        .map(|container| container_status(pod, container, outcome, &now))
        .collect();
    let init_containers: Vec<_> = (spec.init_containers.iter().flatten())
        .map(|container| {
            let is_sidecar = container.restart_policy.as_deref() == Some("Always");
            let runs = is_sidecar && !matches!(outcome, Outcome::Succeeded | Outcome::Failed);
            let outcome = if runs {
                Outcome::Ready
            } else {
                Outcome::Succeeded
            };
            let mut status = container_status(pod, container, outcome, &now);
            status["ready"] = true.into();
            status
        })
        .collect();
    let status = json!({
        "phase": outcome.phase(),
        "observedGeneration": pod.metadata.generation,
        "podIP": address,
        "podIPs": [{"ip": address}],
        "startTime": current.get("startTime").unwrap_or(&now),
        "conditions": conditions(&current, outcome, &now),
        "containerStatuses": containers,
        "initContainerStatuses": init_containers,
    });
    (essence(&status) != essence(&current)).then_some(status)
}

/// What tells one outcome, or one revision of the Pod, from another; no times.
fn essence(status: &Value) -> [&Value; 4] {
    let first = &status["containerStatuses"][0];
    [
        &status["phase"],
        &status["observedGeneration"],
        &first["ready"],
        &first["state"]["waiting"],
    ]
}

fn container_status(pod: &Pod, container: &Container, outcome: Outcome, now: &Value) -> Value {
    let (name, image) = (&container.name, container.image.as_deref().unwrap_or(""));
    let waiting =
        |reason, message: String| json!({"waiting": {"reason": reason, "message": message}});
    let ended = |code: u8, reason: &str| json!({"terminated": {"exitCode": code, "reason": reason, "startedAt": now, "finishedAt": now}});
    let state = match outcome {
        Outcome::Ready | Outcome::Running => json!({"running": {"startedAt": now}}),
        Outcome::Succeeded => ended(0, "Completed"),
        Outcome::Failed => ended(1, "Error"),
        Outcome::Pending => json!({"waiting": {"reason": "ContainerCreating"}}),
        Outcome::CrashLoopBackOff => waiting(
            "CrashLoopBackOff",
            format!(
                "back-off 40s restarting failed container={name} pod={}",
                pod.name_any()
            ),
        ),
        Outcome::ImagePullBackOff => waiting(
            "ImagePullBackOff",
            format!("Back-off pulling image {image:?}"),
        ),
        Outcome::Unknown => waiting(
            "CreateContainerConfigError",
            format!(
                "{OUTCOME_ANNOTATION} must be Ready, Running, Pending, Succeeded, Failed, \
                 CrashLoopBackOff or ImagePullBackOff"
            ),
        ),
    };
    let crashing = outcome == Outcome::CrashLoopBackOff;
    json!({
        "name": name,
        "image": image,
        "imageID": "",
        "ready": outcome == Outcome::Ready,
        "started": matches!(outcome, Outcome::Ready | Outcome::Running),
        "restartCount": if crashing { 3 } else { 0 },
        "state": state,
        "lastState": if crashing { ended(1, "Error") } else { json!({}) },
    })
}

/// The kubelet's conditions, after those that others have set.
fn conditions(current: &Value, outcome: Outcome, now: &Value) -> Vec<Value> {
    let unready = match outcome {
        Outcome::Ready => None,
        Outcome::Succeeded => Some("PodCompleted"),
        Outcome::Failed => Some("PodFailed"),
        _ => Some("ContainersNotReady"),
    };
    let mut conditions = current["conditions"]
        .as_array()
        .cloned()
        .unwrap_or_default();
    for (kind, reason) in [
        ("PodScheduled", None),
        ("Initialized", None),
        ("ContainersReady", unready),
        ("Ready", unready),
    ] {
        let status = if reason.is_none() { "True" } else { "False" };
        let since = (conditions.iter())
            .find(|old| old["type"] == kind && old["status"] == status)
            .map_or(now, |old| &old["lastTransitionTime"]);
        let condition =
            json!({"type": kind, "status": status, "reason": reason, "lastTransitionTime": since});
        conditions.retain(|old| old["type"] != kind);
        conditions.push(condition);
    }
    conditions
}
