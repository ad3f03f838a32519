//! When automation syncs, when it holds back, and the deletion guard.

use crate::support::*;

const HOOK: &str = "argocd.argoproj.io/hook";

fn maps(prefix: &str, count: usize) -> Vec<Value> {
    (0..count)
        .map(|number| config_map(&format!("{prefix}-{number:02}"), json!({})))
        .collect()
}

fn heals(app: &Value) -> i64 {
    operation(app)["operation"]["sync"]["autoHealAttemptsCount"]
        .as_i64()
        .unwrap_or(0)
}

async fn count(world: &World, prefix: &str) -> Result<usize> {
    Ok(world
        .kubectl(&["get", "configmaps", "--output=name"])
        .await?
        .matches(&format!("/{prefix}-"))
        .count())
}

#[tokio::test]
async fn without_prune_self_heal_or_allow_empty_drift_is_only_reported() -> Result<()> {
    let world = World::new("timid").await?;
    let (kept, dropped) = (
        config_map("kept", json!({"n": "1"})),
        config_map("dropped", json!({})),
    );
    let app = world.app(automated(false, false)).await?;
    let first = app
        .settled(&world, &world.push(&[kept.clone(), dropped.clone()]))
        .await?;
    world
        .kubectl(&[
            "patch",
            "configmap",
            "kept",
            "--patch",
            r#"{"data":{"n":"edited"}}"#,
        ])
        .await?;
    app.until(&world, "the edit shows", |app| {
        resource(app, "kept")["status"] == "OutOfSync"
    })
    .await?;
    assert_eq!(
        operation(&app.refresh(&world, "normal").await?),
        operation(&first)
    );

    app.patch(&world, json!({"spec": automated(false, true)}))
        .await?;
    let healed = app
        .until(&world, "it is healed", |app| {
            heals(app) == 1 && is(app, "Synced", "Healthy") && app["operation"].is_null()
        })
        .await?;
    world.push(std::slice::from_ref(&kept));
    let extraneous = app.refresh(&world, "normal").await?;
    assert_eq!(extraneous["status"]["sync"]["status"], "OutOfSync");
    assert_eq!(operation(&extraneous), operation(&healed));

    let empty = world.push(&[]);
    app.refresh(&world, "normal").await?;
    app.patch(&world, json!({"spec": automated(true, true)}))
        .await?;
    app.condition(&world, "SyncError", "wipe out all resources")
        .await?;
    world.get(&dropped).await?;
    app.patch(
        &world,
        json!({"spec": {"syncPolicy": {"automated": {"allowEmpty": true}}}}),
    )
    .await?;
    app.settled(&world, &empty).await?;
    assert_eq!(
        (world.live(&kept).await?, world.live(&dropped).await?),
        (None, None)
    );
    Ok(())
}

#[tokio::test]
async fn a_newer_commit_replaces_a_sync_that_is_retrying_or_waiting_but_not_a_running_hook()
-> Result<()> {
    let world = World::new("newer").await?;
    let endless = json!({"syncPolicy": {"retry": {"limit": -1, "backoff": {"duration": "1h", "maxDuration": "1h"}}}});
    let app = world.app(automated(true, false).with(endless)).await?;
    let bad = || deployment("web").with(json!({"spec": {"replicas": -1}}));
    let is_retrying =
        |app: &Value| text(&operation(app)["message"]).contains("Retrying attempt #1");
    world.push(&[bad()]);
    app.until(&world, "it waits to retry", is_retrying).await?;
    app.settled(&world, &world.push(&[deployment("web")]))
        .await?;

    let later = config_map("later", json!({})).annotated("argocd.argoproj.io/sync-wave", "1");
    let stuck = world.push(&[deployment("web").ending("ImagePullBackOff"), later.clone()]);
    app.until(&world, "it waits on health", |app| {
        text(&operation(app)["message"]).contains("waiting for healthy")
    })
    .await?;
    // A commit that changes nothing of this application is no reason to start again.
    world.push_to("elsewhere", &[]);
    assert_eq!(
        operation(&app.refresh(&world, "normal").await?)["syncResult"]["revision"],
        stuck
    );
    app.settled(&world, &world.push(&[deployment("web"), later]))
        .await?;

    let hook = job("migrate").annotated(HOOK, "PreSync");
    let never = config_map("never", json!({}));
    let running = world.push(&[
        deployment("web"),
        never.clone(),
        hook.clone().ending("Running"),
    ]);
    app.until(&world, "the hook runs", |app| {
        result(app, "migrate")["hookPhase"] == "Running"
    })
    .await?;
    let fixed = world.push(&[
        deployment("web").with(json!({"spec": {"replicas": 2}})),
        hook.clone(),
    ]);
    assert_eq!(
        operation(&app.refresh(&world, "normal").await?)["syncResult"]["revision"],
        running
    );
    let since = Timestamp::now();
    world.tell_pods("job-name=migrate", "Succeeded").await?;
    app.settled(&world, &fixed).await?;
    assert!(
        world
            .writes_since(since)?
            .iter()
            .all(|write| write.name != never["metadata"]["name"])
    );

    app.patch(
        &world,
        json!({}).annotated("tiphys.dev/newer-commit-wins", "false"),
    )
    .await?;
    let broken = world.push(&[bad()]);
    app.until(&world, "it waits to retry", is_retrying).await?;
    world.push(&[deployment("web")]);
    assert_eq!(
        operation(&app.refresh(&world, "normal").await?)["syncResult"]["revision"],
        broken
    );
    Ok(())
}

#[tokio::test]
async fn self_heal_retries_a_failed_apply_but_not_a_failed_hook() -> Result<()> {
    let world = World::new("recovers").await?;
    world
        .configure(
            "argocd-cmd-params-cm",
            json!({"controller.self.heal.backoff.cap.seconds": "1"}),
        )
        .await?;
    let map = |name| config_map(name, json!({}));
    world.stage("app-strict", &[map("strict")]);
    world.stage(
        "app-hook",
        &[
            map("hooked"),
            job("migrate").annotated(HOOK, "PreSync").ending("Failed"),
        ],
    );
    let commit = world.push(&[map("map")]);
    let spec = automated(true, true)
        .with(json!({"syncPolicy": {"retry": {"limit": 1, "backoff": {"duration": "1s"}}}}));
    let elsewhere = spec
        .clone()
        .with(json!({"destination": {"namespace": "recovers-late"}}));
    let hooked = world.add(world.application("-hook", spec)).await?;
    let strict = world
        .add(
            world
                .application("-strict", elsewhere.clone())
                .annotated("tiphys.dev/compatibility", "strict"),
        )
        .await?;
    let gave_up = [
        hooked
            .condition(&world, "SyncError", "retried 1 times")
            .await?,
        strict
            .condition(&world, "SyncError", "retried 1 times")
            .await?,
    ];

    let app = world.app(elsewhere).await?;
    app.until(&world, "it has tried again twice", |app| heals(app) >= 2)
        .await?;
    world.create(&namespace("recovers-late")).await?;
    assert_eq!(
        list(&app.settled(&world, &commit).await?["status"]["history"]).len(),
        1
    );
    for (app, before) in [hooked, strict].iter().zip(&gave_up) {
        assert_eq!(
            operation(&app.refresh(&world, "normal").await?),
            operation(before)
        );
    }
    Ok(())
}

#[tokio::test]
async fn back_off_grows_in_a_fight_and_a_commit_resets_it() -> Result<()> {
    let world = World::new("fight").await?;
    let params = json!({"controller.self.heal.backoff.timeout.seconds": "1", "controller.self.heal.backoff.factor": "3600", "controller.self.heal.backoff.cap.seconds": "3600"});
    world.configure("argocd-cmd-params-cm", params).await?;
    let app = world.app(automated(true, true)).await?;
    app.settled(&world, &world.push(&[config_map("map", json!({"n": "1"}))]))
        .await?;
    let edit = || {
        world.kubectl(&[
            "patch",
            "configmap",
            "map",
            "--patch",
            r#"{"data":{"n":"theirs"}}"#,
        ])
    };
    for round in 1..=2 {
        edit().await?;
        app.until(&world, "it is healed", |app| {
            heals(app) == round && app["operation"].is_null()
        })
        .await?;
    }
    edit().await?;
    app.until(&world, "the edit shows", |app| {
        is(app, "OutOfSync", "Healthy")
    })
    .await?;
    assert_eq!(heals(&app.refresh(&world, "normal").await?), 2);
    assert_eq!(
        heals(
            &app.settled(&world, &world.push(&[config_map("map", json!({"n": "2"}))]))
                .await?
        ),
        0
    );
    edit().await?;
    app.until(&world, "it is healed at once", |app| heals(app) == 1)
        .await
        .map(drop)
}

#[tokio::test]
async fn a_manual_sync_ahead_of_the_poll_is_never_followed_by_the_older_commit() -> Result<()> {
    let world = World::new("ahead").await?;
    world
        .configure("argocd-cm", json!({"timeout.reconciliation": "0"}))
        .await?;
    let version = |n: &str| [config_map("map", json!({"n": n}))];
    let first = world.push(&version("1"));
    let app = world.app(automated(true, true)).await?;
    app.settled(&world, &first).await?;
    let second = world.push(&version("2"));
    app.sync(&world, json!({"revision": second})).await?;
    let history = app.settled(&world, &second).await?["status"]["history"].take();
    assert_eq!(
        list(&history)
            .iter()
            .map(|entry| text(&entry["revision"]))
            .collect::<Vec<_>>(),
        [&first, &second]
    );
    Ok(())
}

#[tokio::test]
async fn a_changed_hook_is_shown_as_pending_and_synced_on_request() -> Result<()> {
    let world = World::new("pending").await?;
    let with_hook = |n: &str| {
        [
            config_map("map", json!({})),
            config_map("hook", json!({"n": n})).annotated(HOOK, "PostSync"),
        ]
    };
    let app = world.app(automated(true, true)).await?;
    app.settled(&world, &world.push(&with_hook("1"))).await?;
    let unrelated = app
        .settled(&world, &world.push_to("elsewhere", &[]))
        .await?;
    assert_eq!(unrelated["status"]["conditions"], Value::Null);

    let commit = world.push(&with_hook("2"));
    let pending = app.settled(&world, &commit).await?;
    assert_ne!(conditions(&pending, "PendingHookWarning"), "");
    assert_eq!(operation(&pending), operation(&unrelated));
    world
        .configure("argocd-cm", json!({"tiphys.sync-on-hook-change": "true"}))
        .await?;
    let synced = app
        .until(&world, "it has synced", |app| {
            app["status"]["history"][1]["revision"] == commit
        })
        .await?;
    assert_eq!(synced["status"]["conditions"], Value::Null);
    assert_eq!(world.get(&with_hook("")[1]).await?["data"]["n"], "2");
    Ok(())
}

#[tokio::test]
async fn the_guard_applies_the_rest_and_holds_mass_deletion_until_it_is_confirmed() -> Result<()> {
    let mut world = World::new("guard").await?;
    let app = world.app(automated(true, true)).await?;
    app.settled(&world, &world.push(&maps("old", 12))).await?;
    assert!(
        world
            .cli(&["app", "confirm-deletion", "guard"])
            .await
            .unwrap_err()
            .to_string()
            .contains("no deletion")
    );
    // A confirmation from before is for something else.
    app.patch(
        &world,
        json!({}).annotated(
            "argocd.argoproj.io/deletion-approved",
            "2020-01-01T00:00:00Z",
        ),
    )
    .await?;

    // Renaming everything leaves the old objects as only half of what exists.
    let renamed = world.push(&maps("new", 12));
    let held = app
        .until(&world, "the rest is applied", |app| {
            app["status"]["history"][1]["revision"] == renamed
        })
        .await?;
    assert!(
        conditions(&held, "DeletionHeldWarning").contains("12 objects"),
        "{held}"
    );
    assert_eq!(
        resource(&held, "old-00")["requiresDeletionConfirmation"],
        true
    );

    // The hold outlasts a restart and a broken source, and does not stop self-heal.
    world.start().await?;
    world
        .repo
        .write("app/manifests.yaml", "apiVersion: v1\nkind: [\nmetadata:\n");
    world.repo.commit("Break it");
    app.condition(&world, "ComparisonError", "manifests.yaml")
        .await?;
    let mended = world.push(&maps("new", 12));
    world.kubectl(&["delete", "configmap", "new-00"]).await?;
    app.until(&world, "it is healed", |app| {
        app["status"]["history"][2]["revision"] == mended
    })
    .await?;
    assert_eq!(
        (count(&world, "old").await?, count(&world, "new").await?),
        (12, 12)
    );

    world.cli(&["app", "confirm-deletion", "guard"]).await?;
    assert_eq!(
        app.settled(&world, &mended).await?["status"]["conditions"],
        Value::Null
    );
    assert_eq!(count(&world, "old").await?, 0);

    // That confirmation is spent, and a revert lifts a hold.
    world.push(&maps("new", 1));
    app.condition(&world, "DeletionHeldWarning", "11 objects")
        .await?;
    assert_eq!(
        app.settled(&world, &world.push(&maps("new", 12))).await?["status"]["conditions"],
        Value::Null
    );
    assert_eq!(count(&world, "new").await?, 12);

    app.patch(
        &world,
        json!({}).annotated("tiphys.dev/deletion-guard", "false"),
    )
    .await?;
    app.settled(&world, &world.push(&maps("new", 1))).await?;
    assert_eq!(count(&world, "new").await?, 1);
    Ok(())
}

#[tokio::test]
async fn the_guard_holds_a_parents_applications_and_a_manual_sync_is_not_held() -> Result<()> {
    let world = World::new("fleet").await?;
    let children: Vec<Value> = (0..5)
        .map(|number| world.application(&format!("-{number}"), json!({})))
        .collect();
    let parent = world.app(automated(true, true)).await?;
    parent
        .settled(
            &world,
            &world.push(&[&children[..], &maps("map", 8)].concat()),
        )
        .await?;
    let commit = world.push(&[&children[..1], &maps("map", 8)].concat());
    let held = parent
        .condition(&world, "DeletionHeldWarning", "4 objects")
        .await?;
    assert_eq!(held["status"]["summary"]["isAppOfApps"], true);
    parent.refresh(&world, "normal").await?;
    assert!(world.get(&children[4]).await?["metadata"]["deletionTimestamp"].is_null());
    parent.sync(&world, json!({"prune": true})).await?;
    parent.settled(&world, &commit).await?;
    assert_eq!(world.live(&children[4]).await?, None);
    Ok(())
}
