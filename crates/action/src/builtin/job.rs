//! Actions on CronJobs and Jobs.

use serde_json::json;
use tiphys_manifest::Object;

use super::{Action, Does, always};
use crate::Request;

const SUSPENDED: &[&str] = &["spec", "suspend"];
const CONDITIONS: &[&str] = &["status", "conditions"];

/// A Job's name becomes a label's value on its Pods.
const MAX_NAME_LENGTH: usize = 63;

pub(super) const CRON_JOB: &[Action] = &[CREATE_JOB, SUSPEND, RESUME];
pub(super) const JOB: &[Action] = &[SUSPEND, RESUME, TERMINATE];

const SUSPEND: Action = Action::edit(
    "suspend",
    "pause",
    |object| object.at(SUSPENDED) != true && is_undecided(object),
    |object, _| object.set(SUSPENDED, true),
);

const RESUME: Action = Action::edit(
    "resume",
    "play",
    |object| object.at(SUSPENDED) == true && is_undecided(object),
    |object, _| object.set(SUSPENDED, false),
);

/// On `FailureTarget`, the Job controller stops the Pods and then marks the Job as failed.
const TERMINATE: Action = Action::edit("terminate", "stop", is_undecided, |job, request| {
    let mut conditions = job.list_at(CONDITIONS).to_vec();
    conditions.push(json!({
        "type": "FailureTarget",
        "status": "True",
        "reason": "ManuallyTerminated",
        "message": "Stopped by the terminate action",
        "lastProbeTime": request.time(),
        "lastTransitionTime": request.time(),
    }));
    job.set(CONDITIONS, conditions);
    // A Job cannot end without a start time, which it gets only while it is not suspended. The
    // condition is written first, so no Pod starts.
    if job.at(SUSPENDED) == true {
        job.set(SUSPENDED, false);
    }
});

const CREATE_JOB: Action = Action {
    name: "create-job",
    icon: "plus",
    params: &[],
    applies: always,
    does: Does::Create(job_from),
};

fn is_undecided(job: &Object) -> bool {
    let endings = ["Complete", "Failed", "FailureTarget", "SuccessCriteriaMet"];
    !job.list_at(CONDITIONS).iter().any(|condition| {
        condition["status"] == "True" && endings.iter().any(|name| condition["type"] == *name)
    })
}

fn job_from(cron_job: &Object, request: &Request) -> Object {
    let template = cron_job.at(&["spec", "jobTemplate"]);
    // The CronJob controller's own suffix counts minutes, so the two never collide.
    let suffix = format!("-{}", request.now.as_second());
    let stem = cron_job.name().chars().take(MAX_NAME_LENGTH - suffix.len());
    let mut job = Object::new(json!({
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {
            "name": stem.chain(suffix.chars()).collect::<String>(),
            "namespace": cron_job.namespace(),
            "ownerReferences": [{
                "apiVersion": cron_job.api_version(),
                "kind": cron_job.kind(),
                "name": cron_job.name(),
                "uid": cron_job.uid(),
                "controller": true,
            }],
        },
        "spec": template["spec"],
    }));
    for field in ["labels", "annotations"] {
        if let Some(entries) = template["metadata"][field].as_object() {
            job.set(&["metadata", field], entries.clone());
        }
    }
    let origin = "cronjob.kubernetes.io/instantiate";
    job.set(&["metadata", "annotations", origin], "manual");
    job
}
