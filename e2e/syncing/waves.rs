//! The order of a sync, and what each wave waits for.

use super::*;

#[tokio::test]
async fn a_wave_waits_for_the_health_of_the_one_before_and_the_last_for_nothing() -> Result<()> {
    let world = World::new("waves").await?;
    let since = Timestamp::now();
    let weighted = map("weighted")
        .annotated(WAVE, "soon")
        .annotated("helm.sh/hook-weight", "-2");
    let later = [
        wave(deployment("last").ending("Pending"), 10),
        wave(map("later"), 2),
    ];
    let mut objects = vec![
        deployment("a-slow").ending("Pending"),
        map("z-config"),
        wave(map("early"), -1),
        weighted,
    ];
    objects.extend(later.clone());
    let app = manual(&world, "", &objects).await?;
    let bystander = manual(&world, "-bystander", &[map("bystander")]).await?;
    app.request_sync(&world, json!({})).await?;
    let stored = waiting_for(&world, &app, "healthy state of apps/Deployment/a-slow").await?;
    let warning = conditions(&stored, "ManifestWarning");
    assert!(
        warning.contains("manifests.yaml")
            && warning.contains(r#""soon", not a whole number; wave -2"#),
        "{warning}"
    );
    assert_eq!(
        conditions(
            &bystander.refresh(&world, "normal").await?,
            "ManifestWarning"
        ),
        ""
    );
    assert_eq!(
        story(&world, since)?,
        ["+weighted", "+early", "+z-config", "+a-slow"]
    );

    // What is in sync is not applied again, and is waited for all the same.
    app.patch(&world, json!({"operation": null})).await?;
    app.until(&world, "it has stopped", |app| {
        operation(app)["phase"] == "Failed"
    })
    .await?;
    let since = Timestamp::now();
    app.request_sync(&world, json!({"syncOptions": ["ApplyOutOfSyncOnly=true"]}))
        .await?;
    waiting_for(&world, &app, "healthy state of apps/Deployment/a-slow").await?;
    assert_eq!(standing(&world, &later).await?, NOTHING);
    world.tell_pods("app=a-slow", "Ready").await?;
    let stored = app.finished(&world).await?;
    assert_succeeded(&stored);
    assert!(is(&stored, "Synced", "Progressing"), "{stored}");
    assert_eq!(result(&stored, "a-slow"), &Value::Null);
    let writes = world.writes_since(since)?;
    let applied = writes
        .iter()
        .filter(|write| !write.dry_run && write.resource != "applications");
    assert_eq!(
        applied.map(|write| &*write.name).collect::<Vec<_>>(),
        ["later", "last"]
    );

    let objects = [job("broken").ending("Failed"), wave(map("unreached"), 1)];
    let degraded = manual(&world, "-degraded", &objects).await?;
    assert_ended(
        &degraded.sync(&world, json!({})).await?,
        "Failed",
        "Job waves/broken",
    );
    assert_eq!(standing(&world, &objects).await?, ["broken"]);
    world.push_to("app-degraded", &objects[..1]);
    assert!(is(
        &sync(&world, &degraded, json!({})).await?,
        "Synced",
        "Degraded"
    ));

    let objects = [
        rejected("refused"),
        deployment("beside"),
        wave(map("behind"), 1),
    ];
    let refused = manual(&world, "-refused", &objects).await?;
    assert_ended(
        &refused.sync(&world, json!({})).await?,
        "Failed",
        "not a key",
    );
    assert_eq!(standing(&world, &objects).await?, ["beside"]);
    Ok(())
}

#[tokio::test]
async fn the_pause_between_waves_is_only_for_objects_whose_status_may_be_stale() -> Result<()> {
    let world = World::new("pause").await?;
    world
        .configure(
            "argocd-cmd-params-cm",
            json!({"controller.sync.wave.delay.seconds": "3600"}),
        )
        .await?;
    let quick = manual(
        &world,
        "-quick",
        &[deployment("web"), map("first"), wave(map("second"), 1)],
    )
    .await?;
    sync(&world, &quick, json!({})).await?;

    let limits = json!({"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "limits"}, "spec": {"limits": []}});
    let unknown = manual(&world, "-unknown", &[limits, wave(map("after-limits"), 1)]).await?;
    world.push_to("app-off", &[map("before"), wave(map("after"), 1)]);
    let off = world
        .add(
            world
                .application("-off", json!({}))
                .annotated("tiphys.dev/no-wave-pause", "false"),
        )
        .await?;
    for (app, what) in [
        (&unknown, "/LimitRange/limits"),
        (&off, "/ConfigMap/before"),
    ] {
        app.request_sync(&world, json!({})).await?;
        waiting_for(&world, app, &format!("healthy state of {what}")).await?;
        app.refresh(&world, "normal").await?;
    }
    assert_eq!(
        standing(&world, &[map("after"), map("after-limits")]).await?,
        NOTHING
    );

    world
        .configure(
            "argocd-cmd-params-cm",
            json!({"controller.sync.wave.delay.seconds": "1"}),
        )
        .await?;
    world.push_to("app-short", &[map("one"), wave(map("two"), 1)]);
    let short = world
        .add(
            world
                .application("-short", json!({}))
                .annotated("tiphys.dev/no-wave-pause", "false"),
        )
        .await?;
    sync(&world, &short, json!({})).await.map(drop)
}

#[tokio::test]
async fn a_namespace_and_a_crd_come_before_their_users() -> Result<()> {
    let world = World::new("defining").await?;
    let schema = json!({"type": "object"});
    let inside = json!({"metadata": {"namespace": "defining-new"}});
    let group = "defining.example.test";
    let objects = [
        widget(group, "user", json!({})).with(inside.clone()),
        map("early").annotated(HOOK, "PreSync").with(inside),
        wave(widget_crd(group, schema.clone()), 5),
        wave(namespace("defining-new"), 5),
    ];
    let app = manual(&world, "", &objects).await?;
    let since = Timestamp::now();
    sync(&world, &app, json!({"dryRun": true})).await?;
    sync(&world, &app, json!({})).await?;
    assert_eq!(
        story(&world, since)?,
        [
            "+defining-new",
            "+early",
            "+widgets.defining.example.test",
            "+user"
        ]
    );

    // A kind that something else brings during the sync.
    let group = "late.defining.example.test";
    let objects = [
        job("installer").ending("Running"),
        wave(widget(group, "late", json!({})), 1),
    ];
    let late = manual(&world, "-late", &objects).await?;
    assert_ended(&late.sync(&world, json!({})).await?, "Failed", "not valid");
    assert_eq!(standing(&world, &objects).await?, NOTHING);
    world.push_to(
        "app-late",
        &objects
            .clone()
            .map(|object| object.annotated(OPTIONS, "SkipDryRunOnMissingResource=true")),
    );
    late.request_sync(&world, json!({})).await?;
    waiting_for(&world, &late, "healthy state of batch/Job/installer").await?;
    world.create(&widget_crd(group, schema)).await?;
    end_job(&world, "installer", "Succeeded").await?;
    assert_succeeded(&late.finished(&world).await?);
    assert_eq!(standing(&world, &objects).await?, ["installer", "late"]);
    Ok(())
}

#[tokio::test]
async fn create_namespace_makes_an_untracked_namespace_and_manages_its_metadata() -> Result<()> {
    let world = World::new("implied").await?;
    let made = namespace("implied-made");
    let spec = json!({"destination": {"namespace": "implied-made"}, "syncPolicy": {"syncOptions": ["CreateNamespace=true"]}});
    let commit = world.push(&[map("inside")]);
    let app = world.app(automated(true, true).with(spec)).await?;
    app.settled(&world, &commit).await?;
    assert_eq!(
        world.get(&made).await?["metadata"]["annotations"],
        Value::Null
    );

    let manage = |labels: Value| json!({"spec": {"syncPolicy": {"managedNamespaceMetadata": {"labels": labels}}}});
    world
        .kubectl(&["label", "namespace", "implied-made", "theirs=1"])
        .await?;
    app.patch(&world, manage(json!({"old": "1"}))).await?;
    world
        .until(&made, "it has the label", |live| {
            live["metadata"]["labels"]["old"] == "1"
        })
        .await?;
    app.settled(&world, &commit).await?;
    app.patch(&world, manage(json!({"old": null, "new": "1"})))
        .await?;
    let live = world
        .until(&made, "it has the new label", |live| {
            live["metadata"]["labels"]["new"] == "1"
        })
        .await?;
    assert_eq!(
        live["metadata"]["labels"],
        json!({"kubernetes.io/metadata.name": "implied-made", "new": "1", "theirs": "1"})
    );

    // The manifests win, and when it leaves them it is managed as before, not pruned.
    let declared = made
        .clone()
        .with(json!({"metadata": {"labels": {"declared": "1"}}}));
    app.settled(&world, &world.push(&[map("inside"), declared]))
        .await?;
    assert_eq!(
        world.get(&made).await?["metadata"]["labels"]["declared"],
        "1"
    );
    app.settled(&world, &world.push(&[map("inside")])).await?;
    assert_eq!(standing(&world, &[made]).await?, ["implied-made"]);
    Ok(())
}

#[tokio::test]
async fn the_public_examples_of_waves_and_hooks_run_in_order() -> Result<()> {
    let Some(examples) = std::env::var_os("ARGOCD_EXAMPLE_APPS") else {
        eprintln!(
            "skipped: ARGOCD_EXAMPLE_APPS does not name a checkout of argoproj/argocd-example-apps"
        );
        return Ok(());
    };
    let world = World::new("ordered").await?;
    for name in [
        "sync-waves",
        "pre-post-sync",
        "helm-hooks",
        "kustomize-guestbook",
    ] {
        world
            .repo
            .copy_dir(std::path::Path::new(&examples).join(name), name);
    }
    let commit = world.repo.commit("Add the examples");
    let generated = format!("+upgrade-sql-schema{}-presync-", &commit[..7]);
    let guestbook = "+pre-post-sync-kustomize-guestbook-ui";
    let cases = [
        (
            "sync-waves",
            vec![
                &*generated,
                "+backend",
                "+backend",
                "+maint-page-up",
                "+frontend",
                "+frontend",
                "+maint-page-down",
            ],
        ),
        (
            "helm-hooks",
            vec![
                &*generated,
                "+maint-page-up",
                "+frontend",
                "+frontend",
                "+maint-page-down",
            ],
        ),
        (
            "pre-post-sync",
            vec![
                "+pre-post-sync-before",
                guestbook,
                guestbook,
                "+pre-post-sync-after",
                "-pre-post-sync-",
                "-pre-post-sync-",
            ],
        ),
    ];
    for (name, expected) in cases {
        let destination = format!("ordered-{name}");
        world.create(&namespace(&destination)).await?;
        let spec = json!({"source": {"path": name}, "destination": {"namespace": destination}});
        let app = world
            .add(world.application(&format!("-{name}"), spec))
            .await?;
        let since = Timestamp::now();
        sync(&world, &app, json!({})).await?;
        app.settled(&world, &commit).await?;
        let story = story(&world, since)?;
        let fits = story
            .iter()
            .zip(&expected)
            .all(|(line, start)| line.starts_with(start));
        assert!(fits && story.len() == expected.len(), "{name}: {story:?}");
    }
    Ok(())
}
