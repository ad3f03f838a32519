//! Pods. One that runs to an end is Progressing until it has: as a hook it may yet recover from a
//! failed image pull, and would then run after its sync had been given up.

use serde_json::Value;
use tiphys_manifest::Object;
use tiphys_model::{
    Health,
    HealthStatus::{Degraded, Healthy, Progressing, Unknown},
};

use crate::status::{self, text, true_condition};

pub(super) fn assess(pod: &Object) -> Health {
    let serves = matches!(pod.str_at(&["spec", "restartPolicy"]), "Always" | "");
    let containers = pod.list_at(&["status", "containerStatuses"]);
    let stuck: Vec<_> = containers.iter().filter_map(stuck).collect();
    if serves && !stuck.is_empty() {
        return Health::new(Degraded, stuck.join("; "));
    }
    let message = pod.str_at(&["status", "message"]);
    let said_or = |status, ours: &str| match message {
        "" => Health::new(status, ours),
        said => Health::new(status, said),
    };
    match pod.str_at(&["status", "phase"]) {
        "Pending" => said_or(Progressing, "Not started yet"),
        "Succeeded" => said_or(Healthy, ""),
        "Failed" => {
            let init = pod.list_at(&["status", "initContainerStatuses"]);
            let why = init
                .iter()
                .chain(containers)
                .find_map(|c| failure(c, "state"));
            said_or(Degraded, why.as_deref().unwrap_or("The Pod failed"))
        }
        "Running" if !serves => said_or(Progressing, "Not finished yet"),
        "Running" if status::lags(pod) => status::unobserved(),
        "Running" if true_condition(pod, "Ready").is_some() => said_or(Healthy, ""),
        "Running" => match containers
            .iter()
            .find(|c| c["lastState"]["terminated"].is_object())
        {
            Some(restarted) => {
                let why = failure(restarted, "lastState");
                said_or(
                    Degraded,
                    why.as_deref().unwrap_or("Not ready after a restart"),
                )
            }
            None => said_or(Progressing, "Not ready yet"),
        },
        _ => said_or(Unknown, "The Pod reports no known phase"),
    }
}

/// Why a container cannot start, such as `ErrImagePull` or `CrashLoopBackOff`.
fn stuck(container: &Value) -> Option<String> {
    let waiting = &container["state"]["waiting"];
    let (name, reason) = (text(&container["name"]), text(&waiting["reason"]));
    let failing =
        reason.starts_with("Err") || reason.ends_with("Error") || reason.ends_with("BackOff");
    failing.then(|| match text(&waiting["message"]) {
        "" => format!("Container {name} is in {reason}"),
        message => format!("Container {name} is in {reason}: {message}"),
    })
}

fn failure(container: &Value, state: &str) -> Option<String> {
    let ended = &container[state]["terminated"];
    let code = ended["exitCode"].as_i64().filter(|code| *code != 0)?;
    let summary = format!(
        "Container {} exited with code {code}",
        text(&container["name"])
    );
    Some(match (text(&ended["message"]), text(&ended["reason"])) {
        ("", "" | "Error") => summary,
        ("", detail) | (detail, _) => format!("{summary}: {detail}"),
    })
}
