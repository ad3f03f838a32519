//! The built-in actions on a real control plane, judged by the health that follows.

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tiphys_action::{Actions, Effect};
use tiphys_health::{ReadyCondition, Rules};
use tiphys_manifest::Object;
use tiphys_sandbox::{Cluster, OUTCOME_ANNOTATION, Timestamp, eventually};

async fn get(cluster: &Cluster, target: &str) -> Result<Object> {
    let text = cluster.kubectl(&["get", target, "-o=json"], "").await?;
    Ok(serde_json::from_str(&text)?)
}

async fn create(cluster: &Cluster, object: &Value) -> Result<String> {
    let arguments = ["create", "-f=-", "-o=name"];
    let name = cluster.kubectl(&arguments, &object.to_string()).await?;
    Ok(name.trim().into())
}

/// Returns the name of what the action created, if anything.
async fn act(cluster: &Cluster, target: &str, action: &str) -> Result<String> {
    let object = get(cluster, target).await?;
    let params = [("replicas".into(), "2".into())].into();
    let effects = Actions::default().run(&object, action, &params, Timestamp::now())?;
    ensure!(!effects.is_empty(), "{action} did nothing");
    for effect in effects {
        let patches = match effect {
            Effect::Create(object) => return create(cluster, object.value()).await,
            Effect::Patch {
                merge_patch,
                status_patch,
                ..
            } => [(status_patch, "status"), (merge_patch, "")],
        };
        for (patch, part) in patches {
            let Some(patch) = patch else { continue };
            let (patch, part) = (format!("-p={patch}"), format!("--subresource={part}"));
            let arguments = ["patch", target, "--type=merge", &patch, &part];
            cluster.kubectl(&arguments, "").await?;
        }
    }
    Ok(String::new())
}

async fn becomes(cluster: &Cluster, target: &str, status: &str) -> Result<Object> {
    eventually(&format!("{target} is {status}"), || async {
        let object = get(cluster, target).await?;
        let health = Rules::default().assess(&object, ReadyCondition::Use)?;
        let reached = health.iter().any(|now| now.status.to_string() == status);
        ensure!(reached, "it is {health:?}");
        Ok(object)
    })
    .await
}

async fn workload(cluster: &Cluster, kind: &str) -> Result<()> {
    let labels = json!({"app": kind});
    let manifest = json!({
        "apiVersion": "apps/v1", "kind": kind, "metadata": {"name": kind.to_lowercase()},
        "spec": {"selector": {"matchLabels": labels}, "template": {
            "metadata": {"labels": labels},
            "spec": {"containers": [{"name": "main", "image": "none"}]},
        }},
    });
    let target = &create(cluster, &manifest).await?;
    let selector = format!("-l=app={kind}");
    let uids = ["get", "pods", &selector, "-o=jsonpath={..metadata.uid}"];
    becomes(cluster, target, "Healthy").await?;
    let first = cluster.kubectl(&uids, "").await?;
    act(cluster, target, "restart").await?;
    becomes(cluster, target, "Healthy").await?;
    // No waiting here: Healthy must already mean that the new Pod is there.
    let pods = cluster.kubectl(&uids, "").await?;
    ensure!(
        pods.split(' ').any(|uid| uid != first),
        "{kind} kept its Pod"
    );
    if kind != "DaemonSet" {
        act(cluster, target, "scale").await?;
        let scaled = becomes(cluster, target, "Healthy").await?;
        assert_eq!(scaled.at(&["status", "readyReplicas"]), 2);
    }
    if kind == "Deployment" {
        act(cluster, target, "pause").await?;
        becomes(cluster, target, "Suspended").await?;
        act(cluster, target, "resume").await?;
        becomes(cluster, target, "Healthy").await?;
    }
    Ok(())
}

async fn jobs(cluster: &Cluster) -> Result<()> {
    let manifest = json!({
        "apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "n".repeat(52)},
        "spec": {"schedule": "0 0 29 2 *", "jobTemplate": {
            "metadata": {"labels": {"team": "shop"}},
            "spec": {"template": {
                "metadata": {"annotations": {OUTCOME_ANNOTATION: "Running"}},
                "spec": {"restartPolicy": "Never", "containers": [{"name": "main", "image": "none"}]},
            }},
        }},
    });
    let cron_job = &create(cluster, &manifest).await?;
    let job = &act(cluster, cron_job, "create-job").await?;
    let created = becomes(cluster, job, "Progressing").await?;
    assert_eq!(created.label("team"), Some("shop"));
    let owner = &created.at(&["metadata", "ownerReferences"])[0];
    assert_eq!(owner["uid"], get(cluster, cron_job).await?.uid());
    for (action, status) in [
        ("suspend", "Suspended"),
        ("resume", "Progressing"),
        ("terminate", "Degraded"),
    ] {
        act(cluster, job, action).await?;
        becomes(cluster, job, status).await?;
    }
    assert!(get(cluster, job).await?.at(&["status", "active"]).is_null());

    let mut waiting = manifest["spec"]["jobTemplate"].clone();
    waiting["apiVersion"] = "batch/v1".into();
    waiting["kind"] = "Job".into();
    waiting["metadata"]["name"] = "never-started".into();
    waiting["spec"]["suspend"] = true.into();
    let job = &create(cluster, &waiting).await?;
    becomes(cluster, job, "Suspended").await?;
    act(cluster, job, "terminate").await?;
    becomes(cluster, job, "Degraded").await?;
    let its_pods = ["get", "pods", "-l=job-name=never-started", "-o=name"];
    assert_eq!(cluster.kubectl(&its_pods, "").await?.trim(), "");
    Ok(())
}

#[tokio::test]
async fn controllers_carry_out_the_built_in_actions() -> Result<()> {
    let cluster = Cluster::start().await?;
    tokio::try_join!(
        workload(&cluster, "Deployment"),
        workload(&cluster, "StatefulSet"),
        workload(&cluster, "DaemonSet"),
        jobs(&cluster),
    )?;
    Ok(())
}
