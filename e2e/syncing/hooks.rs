//! Hooks during a sync.

use super::*;

fn account(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name}})
}

#[tokio::test]
async fn phases_run_in_order_and_hooks_are_deleted_only_at_the_end() -> Result<()> {
    let world = World::new("phases").await?;
    let unnamed =
        hook("", "PostSync").with(json!({"metadata": {"name": null, "generateName": "smoke-"}}));
    let commit = world.push(&[
        account("runner")
            .annotated(HOOK, "PreSync")
            .annotated(POLICY, "HookSucceeded"),
        wave(
            hook("migrate", "PreSync")
                .annotated(POLICY, "HookSucceeded")
                .ending("Running"),
            1,
        ),
        deployment("web").ending("Pending"),
        hook("brief", "Sync").with(json!({"spec": {"ttlSecondsAfterFinished": 0}})),
        unnamed.annotated(POLICY, "HookFailed"),
        hook("rescue", "SyncFail"),
        map("skipped").annotated(HOOK, "Skip"),
    ]);
    let app = world.app(json!({})).await?;
    let since = Timestamp::now();
    app.request_sync(&world, json!({})).await?;
    waiting_for(&world, &app, "completion of hook batch/Job/migrate").await?;
    assert_eq!(story(&world, since)?, ["+runner", "+migrate"]);
    end_job(&world, "migrate", "Succeeded").await?;
    waiting_for(&world, &app, "healthy state of apps/Deployment/web").await?;
    world.until_gone(&job("brief")).await?;
    assert_eq!(
        story(&world, since)?,
        ["+runner", "+migrate", "+web", "+brief"]
    );
    world.tell_pods("app=web", "Ready").await?;
    let stored = app.settled(&world, &commit).await?;
    assert_succeeded(&stored);
    let started: Timestamp = text(&operation(&stored)["startedAt"]).parse()?;
    let mut end = story(&world, since)?.split_off(4);
    end[1..].sort();
    assert_eq!(
        end,
        [
            &*format!("+smoke-{}-postsync-{}", &commit[..7], started.as_second()),
            "-migrate",
            "-runner"
        ]
    );
    assert_eq!(
        [
            &result(&stored, "brief")["hookType"],
            &result(&stored, "brief")["hookPhase"]
        ],
        ["Sync", "Succeeded"]
    );
    no_hook_is_held(&world).await?;

    // A hook that has left the source is neither drift nor pruned.
    let commit = world.push(&[deployment("web").ending("Pending")]);
    let since = Timestamp::now();
    sync(&world, &app, json!({"prune": true})).await?;
    app.settled(&world, &commit).await?;
    assert_eq!(story(&world, since)?, NOTHING);
    Ok(())
}

#[tokio::test]
async fn a_failure_waits_for_running_hooks_and_then_runs_the_sync_fail_hooks() -> Result<()> {
    let world = World::new("failing").await?;
    let objects = [
        hook("bad", "PreSync")
            .ending("Failed")
            .annotated(POLICY, "HookSucceeded"),
        hook("slow", "PreSync")
            .ending("Running")
            .annotated(POLICY, "HookFailed"),
        map("main"),
        hook("after", "PostSync"),
        hook("rescue", "SyncFail").ending("Failed"),
        wave(hook("second-rescue", "SyncFail"), 1),
    ];
    let app = manual(&world, "", &objects).await?;
    let since = Timestamp::now();
    app.request_sync(&world, json!({})).await?;
    app.until(&world, "one hook has failed", |app| {
        result(app, "bad")["hookPhase"] == "Failed"
    })
    .await?;
    waiting_for(&world, &app, "completion of hook batch/Job/slow").await?;
    assert_eq!(standing(&world, &objects).await?, ["bad", "slow"]);
    end_job(&world, "slow", "Succeeded").await?;
    let stored = app.finished(&world).await?;
    assert_ended(&stored, "Failed", "Job failing/bad");
    assert_ended(&stored, "Failed", "Job failing/rescue");
    assert_eq!(story(&world, since)?[2..], ["+rescue", "-slow"]);
    assert_eq!(stored["status"]["history"], Value::Null);

    let objects = [
        map("applied"),
        hook("check", "PostSync").ending("Failed"),
        map("notice").annotated(HOOK, "SyncFail"),
    ];
    let post = manual(&world, "-post", &objects).await?;
    let stored = post.sync(&world, json!({})).await?;
    assert_ended(&stored, "Failed", "Job failing/check");
    assert!(is(&stored, "Synced", "Healthy"), "{stored}");
    assert_eq!(
        standing(&world, &objects).await?,
        ["applied", "check", "notice"]
    );

    let objects = [
        widget("absent.example.test", "w", json!({})),
        map("unneeded").annotated(HOOK, "SyncFail"),
    ];
    let invalid = manual(&world, "-invalid", &objects).await?;
    assert_ended(
        &invalid.sync(&world, json!({})).await?,
        "Failed",
        "not valid",
    );
    assert_eq!(standing(&world, &objects).await?, NOTHING);

    let removed = manual(
        &world,
        "-removed",
        &[hook("removed", "Sync").ending("Running")],
    )
    .await?;
    removed.request_sync(&world, json!({})).await?;
    waiting_for(&world, &removed, "completion of hook").await?;
    world
        .kubectl(&["delete", "job", "removed", "--wait=false"])
        .await?;
    assert_ended(
        &removed.finished(&world).await?,
        "Failed",
        "deleted before it had finished",
    );
    no_hook_is_held(&world).await
}

#[tokio::test]
async fn each_sync_and_each_retry_gets_a_new_named_hook() -> Result<()> {
    let world = World::new("again").await?;
    let named = hook("named", "PreSync").ending("Running");
    let app = manual(&world, "", &[named.clone(), map("main")]).await?;
    let mut uids = Vec::new();
    for _ in 0..2 {
        app.request_sync(&world, json!({})).await?;
        waiting_for(&world, &app, "completion of hook").await?;
        uids.push(world.get(&named).await?["metadata"]["uid"].clone());
        end_job(&world, "named", "Succeeded").await?;
        assert_succeeded(&app.finished(&world).await?);
    }
    assert_ne!(uids[0], uids[1]);

    let retried = manual(
        &world,
        "-retried",
        &[hook("beside", "Sync"), rejected("refused")],
    )
    .await?;
    let since = Timestamp::now();
    let retry = json!({"limit": 2, "backoff": {"duration": "1s", "factor": 1}});
    retried
        .patch(&world, json!({"operation": {"sync": {}, "retry": retry}}))
        .await?;
    let stored = retried.finished(&world).await?;
    assert_ended(&stored, "Failed", "not a key");
    assert_ended(&stored, "Failed", "(retried 2 times)");
    assert_eq!(result(&stored, "beside")["hookPhase"], "Succeeded");
    assert_eq!(
        story(&world, since)?,
        ["+beside", "-beside", "+beside", "-beside", "+beside"]
    );
    no_hook_is_held(&world).await
}

#[tokio::test]
async fn helm_hooks_run_by_weight_on_every_sync() -> Result<()> {
    let world = World::new("helm-hooked").await?;
    let helm = |name, types| map(name).annotated("helm.sh/hook", types);
    world.repo.write(
        "app/Chart.yaml",
        "apiVersion: v2\nname: hooked\nversion: 1.0.0\n",
    );
    world.push_to(
        "app/templates",
        &[
            helm("a-heavy", "pre-install").annotated("helm.sh/hook-weight", "10"),
            helm("b-light", "pre-upgrade,pre-install").annotated("helm.sh/hook-weight", "-5"),
            map("plain"),
            helm("test", "test"),
            helm("undo", "pre-rollback"),
            wave(
                helm("overridden", "pre-install").annotated(HOOK, "PostSync"),
                1,
            ),
            helm("post", "post-upgrade").annotated("helm.sh/hook-delete-policy", "hook-succeeded"),
            map("twice")
                .annotated(HOOK, "PreSync,PostSync")
                .annotated(WAVE, "20"),
        ],
    );
    let app = world.app(json!({})).await?;
    let since = Timestamp::now();
    assert!(is(
        &sync(&world, &app, json!({})).await?,
        "Synced",
        "Healthy"
    ));
    assert_eq!(
        story(&world, since)?,
        [
            "+b-light",
            "+a-heavy",
            "+twice",
            "+plain",
            "+post",
            "+overridden",
            "-twice",
            "+twice",
            "-post"
        ]
    );
    let since = Timestamp::now();
    sync(&world, &app, json!({})).await?;
    assert_eq!(
        story(&world, since)?[..4],
        ["-b-light", "+b-light", "-a-heavy", "+a-heavy"]
    );
    Ok(())
}
