//! The kinds of operation, and stopping, retrying and resuming one.

use tiphys_sandbox::Fault;

use super::*;

fn history(app: &Value) -> Vec<&str> {
    list(&app["status"]["history"])
        .iter()
        .map(|entry| text(&entry["revision"]))
        .collect()
}

async fn terminate(world: &World, app: &App) -> Result<Value> {
    app.patch(
        world,
        json!({"status": {"operationState": {"phase": "Terminating"}}}),
    )
    .await?;
    app.finished(world).await
}

#[tokio::test]
async fn dry_selective_rollback_and_local_syncs_do_only_what_they_say() -> Result<()> {
    let world = World::new("requests").await?;
    let pre = map("pre").annotated(HOOK, "PreSync");
    let first = world.push(&[map("one"), map("two"), map("old"), pre.clone()]);
    let app = world.app(json!({})).await?;
    sync(&world, &app, json!({})).await?;
    let changed = |name| config_map(name, json!({"n": "2"}));
    let value = async |name| anyhow::Ok(world.get(&map(name)).await?["data"]["n"].clone());
    world.push(&[
        changed("one"),
        changed("two"),
        wave(map("new"), 1),
        pre.clone(),
    ]);

    let since = Timestamp::now();
    let stored = sync(&world, &app, json!({"dryRun": true, "prune": true})).await?;
    assert_eq!(result(&stored, "old")["message"], "pruned (dry run)");
    assert_eq!(
        result(&stored, "new")["message"],
        "configmap/new created (dry run)"
    );
    let mut writes = world.writes_since(since)?;
    writes.retain(|write| !write.dry_run && write.resource != "applications");
    assert_eq!(writes, []);

    let stored = sync(
        &world,
        &app,
        json!({"prune": true, "resources": [{"kind": "ConfigMap", "name": "one"}]}),
    )
    .await?;
    assert_eq!([value("one").await?, value("two").await?], ["2", "1"]);
    assert_eq!(story(&world, since)?, NOTHING);
    assert_eq!(history(&stored), [&first]);

    let source = app.0["spec"]["source"].clone();
    let stored = sync(
        &world,
        &app,
        json!({"revision": first, "source": source, "syncStrategy": {"apply": {}}}),
    )
    .await?;
    assert_eq!(value("one").await?, "1");
    assert_eq!(story(&world, since)?, NOTHING);
    assert_eq!(history(&stored), [&first, &first]);
    assert_eq!(stored["status"]["sync"]["status"], "OutOfSync");

    sync(
        &world,
        &app,
        json!({"manifests": [changed("two").to_string(), map("local").to_string()]}),
    )
    .await?;
    assert_eq!(value("two").await?, "2");
    assert_eq!(story(&world, since)?, ["+local"]);
    assert_ended(
        &app.sync(&world, json!({"prune": true, "manifests": ["kind: ["]}))
            .await?,
        "Error",
        "operation.sync.manifests[0]",
    );
    assert_ended(
        &app.sync(&world, json!({"prune": true, "revision": "no-such"}))
            .await?,
        "Error",
        "no-such",
    );

    // Options are the operation's, not the spec's.
    world.push_to("app-rival", &[map("one")]);
    let option = json!({"syncOptions": ["FailOnSharedResource=true"]});
    let rival = world
        .add(world.application("-rival", json!({"syncPolicy": option})))
        .await?;
    assert_ended(
        &rival.sync(&world, option).await?,
        "Failed",
        "Shared resource found",
    );
    sync(&world, &rival, json!({})).await?;
    assert_eq!(story(&world, since)?, ["+local"]);
    Ok(())
}

#[tokio::test]
async fn terminate_and_timeouts_delete_running_hooks_and_are_not_retried() -> Result<()> {
    let mut world = World::new("stopping").await?;
    let objects = |name: &str| {
        [
            hook(name, "PreSync").ending("Running"),
            map(&format!("{name}-main")),
            map(&format!("{name}-rescue")).annotated(HOOK, "SyncFail"),
        ]
    };
    let endless = json!({"operation": {"sync": {}, "retry": {"limit": -1}}});
    let stopped = async |world: &World, stored: Value, name: &str, why: &str| {
        assert_ended(&stored, "Failed", why);
        assert_eq!(operation(&stored)["retryCount"], Value::Null);
        assert_eq!(standing(world, &objects(name)).await?, NOTHING);
        world.until_gone(&job(name)).await
    };

    world.push_to("app-own", &objects("own"));
    let own = world
        .add(
            world
                .application("-own", json!({}))
                .annotated("tiphys.dev/sync-timeout", "2s"),
        )
        .await?;
    own.patch(&world, endless.clone()).await?;
    stopped(
        &world,
        own.finished(&world).await?,
        "own",
        "sync timeout of 2s",
    )
    .await?;

    let global = manual(&world, "-global", &objects("global")).await?;
    world.push_to("app-exempt", &objects("exempt"));
    let exempt = world
        .add(
            world
                .application("-exempt", json!({}))
                .annotated("tiphys.dev/sync-timeout", "0"),
        )
        .await?;
    for app in [&exempt, &global] {
        app.patch(&world, endless.clone()).await?;
        waiting_for(&world, app, "completion of hook").await?;
    }
    world
        .configure(
            "argocd-cmd-params-cm",
            json!({"controller.sync.timeout.seconds": "1"}),
        )
        .await?;
    stopped(
        &world,
        global.finished(&world).await?,
        "global",
        "sync timeout of 1s",
    )
    .await?;
    assert_eq!(
        operation(&exempt.refresh(&world, "normal").await?)["phase"],
        "Running"
    );

    // Neither an outage of the repository nor a restart during it ends the sync, or hinders its end.
    world.repo.set_fault(Fault::Status(503));
    world.start().await?;
    let stored = exempt.refresh(&world, "normal").await?;
    assert_eq!(
        result(&stored, "exempt")["hookPhase"],
        "Running",
        "{stored}"
    );
    assert!(operation(&stored)["finishedAt"].is_null(), "{stored}");
    stopped(
        &world,
        terminate(&world, &exempt).await?,
        "exempt",
        "Operation terminated",
    )
    .await
}

#[tokio::test]
async fn a_retry_keeps_its_revision_unless_it_is_to_refresh() -> Result<()> {
    let world = World::new("retrying").await?;
    world.stage("app-pinned", &[rejected("pinned")]);
    let bad = world.push_to("app-fresh", &[rejected("fresh")]);
    let pinned = world.add(world.application("-pinned", json!({}))).await?;
    let fresh = world.add(world.application("-fresh", json!({}))).await?;
    assert_eq!(
        operation(&pinned.sync(&world, json!({})).await?)["retryCount"],
        Value::Null
    );
    let retries = |app: &Value| operation(app)["retryCount"].as_i64().unwrap_or(0);
    for (app, refresh) in [(&pinned, false), (&fresh, true)] {
        let retry =
            json!({"limit": -1, "refresh": refresh, "backoff": {"duration": "1s", "factor": 1}});
        app.patch(&world, json!({"operation": {"sync": {}, "retry": retry}}))
            .await?;
        let stored = app
            .until(&world, "a retry is due", |app| {
                retries(app) > 0 && operation(app)["finishedAt"].is_string()
            })
            .await?;
        assert_ended(&stored, "Running", "Retrying attempt #");
    }
    world.stage("app-pinned", &[map("pinned")]);
    let good = world.push_to("app-fresh", &[map("fresh")]);
    assert_eq!(history(&fresh.settled(&world, &good).await?), [&good]);
    let before = retries(&pinned.refresh(&world, "normal").await?);
    pinned
        .until(&world, "it has tried again", |app| retries(app) > before)
        .await?;
    let stored = terminate(&world, &pinned).await?;
    assert_ended(&stored, "Failed", "Operation terminated");
    assert_eq!(operation(&stored)["syncResult"]["revision"], bad);
    assert_eq!(world.live(&map("pinned")).await?, None);
    Ok(())
}

#[tokio::test]
async fn a_killed_sync_resumes_at_its_revision_and_runs_no_hook_twice() -> Result<()> {
    let mut world = World::new("killed").await?;
    let brief = json!({"spec": {"ttlSecondsAfterFinished": 0}});
    let commit = world.push(&[
        hook("migrate", "PreSync").ending("Running").with(brief),
        deployment("web").ending("Pending"),
        wave(map("later"), 1),
        hook("check", "PostSync"),
    ]);
    let app = world.app(json!({})).await?;
    let since = Timestamp::now();
    app.request_sync(&world, json!({})).await?;
    until_recorded(&world, since, "+migrate").await?;
    world.kill()?;
    world.push(&[map("newer")]);
    end_job(&world, "migrate", "Succeeded").await?;
    world
        .until(&job("migrate"), "its TTL has passed", |live| {
            live["metadata"]["deletionTimestamp"].is_string()
        })
        .await?;
    world.start().await?;
    until_recorded(&world, since, "+web").await?;
    world.kill()?;
    world.until_gone(&job("migrate")).await?;
    world.tell_pods("app=web", "Ready").await?;
    world.start().await?;
    let stored = app.finished(&world).await?;
    assert_succeeded(&stored);
    assert_eq!(history(&stored), [&commit]);
    assert_eq!(
        story(&world, since)?,
        ["+migrate", "+web", "+later", "+check"]
    );
    no_hook_is_held(&world).await
}
