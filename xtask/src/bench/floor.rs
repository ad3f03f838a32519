//! The floor: a client that makes the writes of a first sync and does nothing else. It reads no
//! Git, compares nothing, records no Events and does not wait for health.

use std::path::Path;
use std::time::Instant;

use anyhow::{Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use kube::api::{
    ApiResource, DynamicObject, GroupVersionKind, ListParams, Patch, PatchParams, TypeMeta,
};
use kube::core::Request;
use kube::{Client, Resource};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;
use tiphys_sandbox::{GitServer, Timestamp, eventually};

use super::observer::{Observer, Times};
use super::{CONCURRENCY, ensure_objects_exist, plain_cluster, workload};
use crate::application;

pub async fn measure(binary: &Path, apps: usize) -> Result<Times> {
    let cluster = plain_cluster(binary, &GitServer::start()?.repo("unread"), apps).await?;
    let observer = Observer::new(cluster.client(), apps).await?;
    let client = cluster.client_for("bare-client").await?;
    let start = Instant::now();
    let ((), Times { synced, .. }) =
        tokio::try_join!(sync_all(&client, apps), observer.all_done(start))?;
    // Its own claim of health is made without looking.
    let healthy = await_health(&client, apps).await?.duration_since(start);
    ensure_objects_exist(&cluster, apps).await?;
    Ok(Times { synced, healthy })
}

async fn sync_all(client: &Client, apps: usize) -> Result<()> {
    stream::iter(workload::names(apps))
        .map(Ok)
        .try_for_each_concurrent(CONCURRENCY, |name| async move { sync(client, &name).await })
        .await
}

/// The moment by which the Deployment controller had seen every Deployment, before which no
/// truthful status can say Healthy. The last one made is polled first, as that costs little.
async fn await_health(client: &Client, apps: usize) -> Result<Instant> {
    let kind = ["apps", "v1", "Deployment"];
    let api = application::objects(client.clone(), workload::NAMESPACE, kind);
    let is_seen = |deployment: &DynamicObject| deployment.data["status"]["observedGeneration"] == 1;
    let last = workload::names(apps).last().unwrap_or_default();
    eventually("every Deployment is observed", || async {
        ensure!(is_seen(&api.get(&last).await?), "{last} is not");
        let asked = Instant::now();
        ensure!(
            api.list(&ListParams::default()).await?.iter().all(is_seen),
            "some are not"
        );
        Ok(asked)
    })
    .await
}

async fn sync(client: &Client, name: &str) -> Result<()> {
    let applications = Request::new(application::api(client.clone()).resource_url());
    let record = async |patch| {
        let request = applications.patch(name, &PatchParams::default(), &Patch::Merge(patch))?;
        anyhow::Ok(client.request::<IgnoredAny>(request).await?)
    };
    let operation = json!({"sync": {"prune": true}, "initiatedBy": {"automated": true}});
    record(
        json!({"operation": operation, "status": {"operationState": {
            "operation": operation, "phase": "Running", "startedAt": now(),
        }}}),
    )
    .await?;

    for object in workload::objects(name) {
        let kind = GroupVersionKind::try_from(TypeMeta::deserialize(&object)?)?;
        let url = DynamicObject::url_path(&ApiResource::from_gvk(&kind), Some(workload::NAMESPACE));
        let params = PatchParams::apply("argocd-controller").force();
        let request = Request::new(url).patch(name, &params, &Patch::Apply(object))?;
        client.request::<IgnoredAny>(request).await?;
    }

    record(json!({"operation": null, "status": {
        "sync": {"status": "Synced"},
        "health": {"status": "Healthy"},
        "operationState": {"phase": "Succeeded", "finishedAt": now()},
    }}))
    .await?;
    Ok(())
}

fn now() -> String {
    format!("{:.0}", Timestamp::now())
}
