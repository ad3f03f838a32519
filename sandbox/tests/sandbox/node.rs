//! The simulated node, as Kubernetes's own controllers see it.

use anyhow::Result;
use serde_json::{Value, json};
use tiphys_sandbox::{Cluster, OUTCOME_ANNOTATION};

use crate::{kubectl, prints, shared_cluster};

async fn create_workload(
    cluster: &Cluster,
    kind: &str,
    name: &str,
    outcome: Option<&str>,
) -> Result<String> {
    let annotations = outcome.map_or(Value::Null, |value| json!({OUTCOME_ANNOTATION: value}));
    let mut object = json!({
        "apiVersion": "apps/v1",
        "kind": kind,
        "metadata": {"name": name},
        "spec": {"template": {
            "metadata": {"labels": {"app": name}, "annotations": annotations},
            "spec": {
                "initContainers": [
                    {"name": "setup", "image": "setup"},
                    {"name": "sidecar", "image": "sidecar", "restartPolicy": "Always"},
                ],
                "containers": [{"name": "app", "image": "app:1"}],
            },
        }},
    });
    if kind == "Job" {
        object["apiVersion"] = "batch/v1".into();
        object["spec"]["backoffLimit"] = 0.into();
        object["spec"]["template"]["spec"]["restartPolicy"] = "Never".into();
    } else {
        object["spec"]["selector"] = json!({"matchLabels": {"app": name}});
    }
    let manifest = object.to_string();
    cluster.kubectl(&["create", "-f", "-"], &manifest).await
}

#[tokio::test]
async fn workloads_roll_out_update_and_go() -> Result<()> {
    let cluster = shared_cluster().await?;
    for kind in ["Deployment", "StatefulSet", "DaemonSet"] {
        let name = kind.to_lowercase();
        create_workload(cluster, kind, &name, None).await?;
        let rolled_out = format!("rollout status {kind}/{name} --timeout=120s");
        kubectl(cluster, &rolled_out).await?;
        kubectl(cluster, &format!("set image {kind}/{name} app=app:2")).await?;
        kubectl(cluster, &rolled_out).await?;
        let pods = format!("get pods -l app={name} -o jsonpath={{..containerStatuses[*].image}}");
        prints(cluster, &pods, "app:2").await?;
        kubectl(cluster, &format!("delete {kind}/{name}")).await?;
        prints(cluster, &format!("get pods -l app={name} -o name"), "").await?;
    }
    Ok(())
}

#[tokio::test]
async fn jobs_complete_unless_told_to_fail() -> Result<()> {
    let cluster = shared_cluster().await?;
    for (name, outcome, condition) in [
        ("good", None, "Complete"),
        ("bad", Some("Failed"), "Failed"),
    ] {
        create_workload(cluster, "Job", name, outcome).await?;
        let wait = format!("wait job/{name} --for=condition={condition} --timeout=120s");
        kubectl(cluster, &wait).await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_failing_deployment_crash_loops_in_one_pod() -> Result<()> {
    let cluster = shared_cluster().await?;
    create_workload(cluster, "Deployment", "failing", Some("Failed")).await?;
    let reasons = "get pods -l app=failing -o jsonpath={..waiting.reason}";
    prints(cluster, reasons, "CrashLoopBackOff").await
}

#[tokio::test]
async fn a_pod_follows_its_annotation() -> Result<()> {
    let cluster = shared_cluster().await?;
    kubectl(cluster, "run moody --image=app").await?;
    let show = "get pod moody -o jsonpath={.status.phase},\
        {.status.conditions[?(@.type=='Ready')].status},{.status..state..reason}";
    prints(cluster, show, "Running,True,").await?;
    for (outcome, expected) in [
        ("Running", "Running,False,"),
        ("CrashLoopBackOff", "Running,False,CrashLoopBackOff"),
        ("Pending", "Pending,False,ContainerCreating"),
        ("ImagePullBackOff", "Pending,False,ImagePullBackOff"),
        ("misspelt", "Pending,False,CreateContainerConfigError"),
        ("Ready", "Running,True,"),
        ("Failed", "Failed,False,Error"),
    ] {
        let annotate = format!("annotate --overwrite pod moody {OUTCOME_ANNOTATION}={outcome}");
        kubectl(cluster, &annotate).await?;
        prints(cluster, show, expected).await?;
    }
    Ok(())
}
