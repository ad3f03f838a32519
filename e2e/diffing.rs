//! Comparing and applying: no false drift, no missed drift, and whatever kubectl can apply.

mod applying;
mod changes;
mod false_drift;
mod hand_added;
mod ignoring;
mod refusals;
mod takeover;

use crate::support::*;

const SYNC_OPTIONS: &str = "argocd.argoproj.io/sync-options";

/// A Deployment that runs no Pod, with `container` merged into its only container.
fn workload(name: &str, container: Value) -> Value {
    let container = json!({"name": "main", "image": "example.test/web:1"}).with(container);
    in_pod(deployment(name), json!({"containers": [container]}))
        .with(json!({"spec": {"replicas": 0}}))
}

fn in_pod(workload: Value, spec: Value) -> Value {
    workload.with(json!({"spec": {"template": {"spec": spec}}}))
}

fn containers(workload: &Value) -> &Value {
    &workload["spec"]["template"]["spec"]["containers"]
}

fn env(pairs: &[(&str, &str)]) -> Value {
    let entry = |(name, value): &(&str, &str)| json!({"name": name, "value": value});
    pairs.iter().map(entry).collect()
}

fn object(api_version: &str, kind: &str, name: &str, rest: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}}).with(rest)
}

fn secret(name: &str, strings: Value) -> Value {
    object("v1", "Secret", name, json!({"stringData": strings}))
}

fn autoscaler(version: &str, name: &str, spec: Value) -> Value {
    let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": name});
    let spec = json!({"scaleTargetRef": target, "minReplicas": 2, "maxReplicas": 3}).with(spec);
    object(
        &format!("autoscaling/{version}"),
        "HorizontalPodAutoscaler",
        &format!("{name}-hpa"),
        json!({"spec": spec}),
    )
}

fn name(object: &Value) -> &str {
    text(&object["metadata"]["name"])
}

fn options(options: &[&str]) -> Value {
    json!({"syncPolicy": {"syncOptions": options}})
}

/// The names of the resources that are not Synced.
fn drifted(app: &Value) -> Vec<&str> {
    let resources = list(&app["status"]["resources"]).iter();
    let mut names: Vec<&str> = resources
        .filter(|each| each["status"] != "Synced")
        .map(|each| text(&each["name"]))
        .collect();
    names.sort_unstable();
    names
}

#[track_caller]
fn assert_synced(app: &Value) {
    let status = &app["status"];
    assert!(
        status["sync"]["status"] == "Synced",
        "{:?} differ; conditions: {}",
        drifted(app),
        status["conditions"]
    );
}

/// Runs kubectl with arguments that have no space in them.
async fn run(world: &World, command: &str) -> Result<String> {
    world.kubectl(&command.split(' ').collect::<Vec<_>>()).await
}

async fn compared(world: &World, app: &App, commit: &str) -> Result<Value> {
    let is_compared =
        |app: &Value| app["status"]["sync"]["revision"] == commit && app["operation"].is_null();
    app.until(world, "the commit is compared", is_compared)
        .await
}

async fn until_drifted(world: &World, app: &App, names: &[&str]) -> Result<Value> {
    let check = |app: &Value| drifted(app) == names && app["operation"].is_null();
    app.until(world, &format!("just {names:?} differ"), check)
        .await
}

/// A manual sync with the application's own options, whatever its result.
async fn attempt(world: &World, app: &App, commit: &str) -> Result<Value> {
    let options = &app.0["spec"]["syncPolicy"]["syncOptions"];
    app.sync(world, json!({"revision": commit, "syncOptions": options}))
        .await?;
    compared(world, app, commit).await
}

/// A manual sync that must succeed and leave nothing different.
async fn deliver(world: &World, app: &App, commit: &str) -> Result<Value> {
    let done = attempt(world, app, commit).await?;
    let operation = operation(&done);
    let failures: Vec<&Value> = list(&operation["syncResult"]["resources"])
        .iter()
        .filter(|result| result["status"] != "Synced")
        .collect();
    ensure!(
        operation["phase"] == "Succeeded",
        "{}: {}",
        operation["message"],
        json!(failures)
    );
    ensure!(
        drifted(&done).is_empty(),
        "{:?} differ after a sync: {}",
        drifted(&done),
        done["status"]["conditions"]
    );
    Ok(done)
}

/// What Tiphys has sent about objects in the destination namespace, dry runs or the rest.
fn sent(world: &World, since: Timestamp, dry_run: bool) -> Result<Vec<String>> {
    let writes = world.writes_since(since)?.into_iter();
    Ok(writes
        .filter(|write| write.namespace == world.name && write.dry_run == dry_run)
        .map(|write| write.name)
        .collect())
}

/// A new process remembers no verdict, so it must reach the same ones by itself.
async fn assert_synced_after_restart(world: &mut World, app: &App) -> Result<()> {
    let since = Timestamp::now();
    world.start().await?;
    assert_synced(&app.refresh(world, "normal").await?);
    assert_eq!(sent(world, since, false)?, [""; 0]);
    Ok(())
}
