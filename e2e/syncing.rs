//! Operations and deletion: what is written and deleted, and in which order.

mod deletion;
mod hooks;
mod operations;
mod pruning;
mod uninstalling;
mod waves;

use crate::support::*;

const HOOK: &str = "argocd.argoproj.io/hook";
const POLICY: &str = "argocd.argoproj.io/hook-delete-policy";
const WAVE: &str = "argocd.argoproj.io/sync-wave";
const OPTIONS: &str = "argocd.argoproj.io/sync-options";
const HOOK_FINALIZER: &str = "argocd.argoproj.io/hook-finalizer";
const CASCADE: &str = "resources-finalizer.argocd.argoproj.io";

fn map(name: &str) -> Value {
    config_map(name, json!({"n": "1"}))
}

fn wave(object: Value, number: i64) -> Value {
    object.annotated(WAVE, &number.to_string())
}

fn hook(name: &str, types: &str) -> Value {
    job(name).annotated(HOOK, types)
}

/// The server refuses its key.
fn rejected(name: &str) -> Value {
    config_map(name, json!({"not a key": ""}))
}

fn with_finalizer(object: Value, finalizer: &str) -> Value {
    object.with(json!({"metadata": {"finalizers": [finalizer]}}))
}

/// Once deleted, it stays until [`let_go`].
fn lingering(object: Value) -> Value {
    with_finalizer(object, "example.test/linger")
}

async fn let_go(world: &World, config_map: &str) -> Result<()> {
    let patch = r#"{"metadata":{"finalizers":null}}"#;
    world
        .kubectl(&[
            "patch",
            "configmap",
            config_map,
            "--type=merge",
            "--patch",
            patch,
        ])
        .await
        .map(drop)
}

/// Commits the objects, and creates an application of them that has no automation.
async fn manual(world: &World, suffix: &str, objects: &[Value]) -> Result<App> {
    world.push_to(&format!("app{suffix}"), objects);
    world.add(world.application(suffix, json!({}))).await
}

async fn end_job(world: &World, name: &str, outcome: &str) -> Result<()> {
    world.tell_pods(&format!("job-name={name}"), outcome).await
}

fn message(app: &Value) -> &str {
    text(&operation(app)["message"])
}

async fn waiting_for(world: &World, app: &App, what: &str) -> Result<Value> {
    let wanted = format!("waiting for {what}");
    app.until(world, &wanted, |app| {
        operation(app)["phase"] == "Running" && message(app).contains(&wanted)
    })
    .await
}

#[track_caller]
fn assert_ended(app: &Value, phase: &str, part: &str) {
    assert!(
        operation(app)["phase"] == phase && message(app).contains(part),
        "{}",
        operation(app)
    );
}

#[track_caller]
fn assert_succeeded(app: &Value) {
    assert_ended(app, "Succeeded", "successfully synced");
}

/// A request that must succeed.
async fn sync(world: &World, app: &App, request: Value) -> Result<Value> {
    let stored = app.sync(world, request).await?;
    ensure!(
        operation(&stored)["phase"] == "Succeeded",
        "{}",
        operation(&stored)
    );
    Ok(stored)
}

/// What Tiphys has created, as `+name`, and deleted, as `-name`, by the API server's record.
fn story(world: &World, since: Timestamp) -> Result<Vec<String>> {
    let writes = world
        .writes_since(since)?
        .into_iter()
        .filter(|write| !write.dry_run && write.resource != "appprojects");
    Ok(writes
        .filter_map(|write| match (&*write.verb, write.code) {
            (_, 201) => Some(format!("+{}", write.name)),
            ("delete", 200 | 202) => Some(format!("-{}", write.name)),
            _ => None,
        })
        .collect())
}

/// A write whose sender is killed before the answer may take effect and yet be recorded as failed.
async fn until_recorded(world: &World, since: Timestamp, line: &str) -> Result<()> {
    eventually(line, || async {
        let story = story(world, since)?;
        ensure!(story.iter().any(|each| each == line), "{story:?}");
        Ok(())
    })
    .await
}

/// The names of those that exist and are not being deleted.
async fn standing(world: &World, objects: &[Value]) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for object in objects {
        let live = world
            .live(object)
            .await?
            .filter(|live| live["metadata"]["deletionTimestamp"].is_null());
        names.extend(live.map(|live| text(&live["metadata"]["name"]).to_owned()));
    }
    Ok(names)
}

async fn no_hook_is_held(world: &World) -> Result<()> {
    eventually("no hook has the finalizer", || async {
        let all = world
            .kubectl(&[
                "get",
                "jobs,configmaps,serviceaccounts",
                "--output=jsonpath={..finalizers}",
            ])
            .await?;
        ensure!(!all.contains(HOOK_FINALIZER), "{all}");
        Ok(())
    })
    .await
}

async fn confirm(world: &World, app: &App) -> Result<()> {
    world
        .cli(&["app", "confirm-deletion", app.name()])
        .await
        .map(drop)
}

const NOTHING: [&str; 0] = [];
