//! Deleting what has left the source.

use super::*;

#[tokio::test]
async fn prunes_go_in_reverse_each_in_its_mirrored_wave() -> Result<()> {
    let world = World::new("reverse").await?;
    let old = [
        map("base"),
        wave(map("middle"), 1),
        wave(lingering(map("top")), 2),
        wave(map("last"), 2).annotated(OPTIONS, "PruneLast=true"),
    ];
    let app = manual(&world, "", &old).await?;
    sync(&world, &app, json!({})).await?;
    world.push(&[deployment("web").ending("Pending"), wave(map("new"), 2)]);
    let since = Timestamp::now();
    app.request_sync(&world, json!({"prune": true})).await?;
    waiting_for(&world, &app, "deletion of /ConfigMap/top").await?;
    let_go(&world, "top").await?;
    waiting_for(&world, &app, "healthy state of apps/Deployment/web").await?;
    assert_eq!(story(&world, since)?, ["-top", "+web"]);
    world.tell_pods("app=web", "Ready").await?;
    assert_succeeded(&app.finished(&world).await?);
    assert_eq!(
        story(&world, since)?,
        ["-top", "+web", "-middle", "-base", "+new", "-last"]
    );

    // PruneLast for the whole application, and the Pods outlive an orphaning prune.
    world.push(&[wave(map("new"), 2), wave(map("newer"), 3)]);
    let since = Timestamp::now();
    sync(
        &world,
        &app,
        json!({"prune": true, "syncOptions": ["PruneLast=true", "PrunePropagationPolicy=orphan"]}),
    )
    .await?;
    assert_eq!(story(&world, since)?, ["+newer", "-web"]);
    world.until_gone(&deployment("web")).await?;
    let sets = world
        .kubectl(&["get", "replicasets", "--output=json"])
        .await?;
    assert!(
        sets.contains("web-") && !sets.contains("ownerReferences"),
        "{sets}"
    );
    Ok(())
}

#[tokio::test]
async fn options_and_annotations_decide_what_is_pruned() -> Result<()> {
    let world = World::new("sparing").await?;
    let ignored =
        |name| map(name).annotated("argocd.argoproj.io/compare-options", "IgnoreExtraneous");
    let old = [
        map("plain"),
        map("refusing").annotated(OPTIONS, "Prune=false"),
        map("willing").annotated(OPTIONS, "Prune=true"),
        map("undeletable").annotated(OPTIONS, "Delete=false"),
        map("kept").annotated("helm.sh/resource-policy", "keep"),
        ignored("ignored"),
    ];
    let app = manual(&world, "", &old).await?;
    sync(&world, &app, json!({})).await?;
    world.push(&old[..5]);
    let stored = sync(&world, &app, json!({})).await?;
    assert_eq!(stored["status"]["sync"]["status"], "Synced");
    assert_eq!(
        result(&stored, "ignored")["message"],
        "ignored (requires pruning)"
    );

    world.push(&[map("stays")]);
    sync(
        &world,
        &app,
        json!({"prune": true, "syncOptions": ["Prune=false"]}),
    )
    .await?;
    assert_eq!(
        standing(&world, &old).await?,
        ["plain", "refusing", "undeletable", "kept", "ignored"]
    );
    let stored = sync(&world, &app, json!({"prune": true})).await?;
    assert_eq!(standing(&world, &old).await?, ["refusing", "kept"]);
    assert_eq!(stored["status"]["sync"]["status"], "OutOfSync");
    assert_eq!(result(&stored, "kept")["status"], "PruneSkipped");
    app.patch(
        &world,
        json!({}).annotated("tiphys.dev/keep-stops-pruning", "false"),
    )
    .await?;
    sync(&world, &app, json!({"prune": true})).await?;
    assert_eq!(standing(&world, &old).await?, ["refusing"]);

    let old = [
        map("precious").annotated(OPTIONS, "Prune=confirm"),
        map("beside"),
    ];
    let careful = manual(&world, "-careful", &old).await?;
    sync(&world, &careful, json!({})).await?;
    careful
        .patch(
            &world,
            json!({}).annotated(
                "argocd.argoproj.io/deletion-approved",
                "2020-01-01T00:00:00Z",
            ),
        )
        .await?;
    world.push_to("app-careful", &[map("successor")]);
    let since = Timestamp::now();
    careful.request_sync(&world, json!({"prune": true})).await?;
    let stored = waiting_for(
        &world,
        &careful,
        "pruning confirmation of /ConfigMap/precious",
    )
    .await?;
    assert_eq!(
        resource(&stored, "precious")["requiresDeletionConfirmation"],
        true
    );
    assert_eq!(story(&world, since)?, NOTHING);
    confirm(&world, &careful).await?;
    assert_succeeded(&careful.finished(&world).await?);
    assert_eq!(standing(&world, &old).await?, NOTHING);
    Ok(())
}

#[tokio::test]
async fn a_namespace_that_another_application_declares_is_not_deleted() -> Result<()> {
    let world = World::new("moving").await?;
    let [moved, shared, exposed] =
        ["moving-moved", "moving-shared", "moving-exposed"].map(namespace);
    world.stage("app-to", &[map("to")]);
    let commit = world.push_to("app-from", &[map("from"), moved.clone()]);
    let from = world
        .add(world.application("-from", automated(true, true)))
        .await?;
    let to = world
        .add(world.application("-to", automated(true, true)))
        .await?;
    from.settled(&world, &commit).await?;
    to.settled(&world, &commit).await?;
    world.stage("app-from", &[map("from")]);
    let commit = world.push_to("app-to", &[map("to"), moved.clone()]);
    to.settled(&world, &commit).await?;
    from.settled(&world, &commit).await?;

    let other = manual(&world, "-other", &[shared.clone(), exposed.clone()]).await?;
    other.refresh(&world, "normal").await?;
    for (suffix, object, keeps) in [
        ("-shared", &shared, "true"),
        ("-exposed", &exposed, "false"),
    ] {
        let dir = format!("app{suffix}");
        world.push_to(&dir, std::slice::from_ref(object));
        let manifest = world
            .application(suffix, json!({}))
            .annotated("tiphys.dev/keep-shared-namespaces", keeps);
        let owner = world.add(with_finalizer(manifest, CASCADE)).await?;
        sync(&world, &owner, json!({})).await?;
        world.push_to(&dir, &[]);
        let stored = sync(&world, &owner, json!({"prune": true})).await?;
        if keeps == "true" {
            assert_eq!(
                result(&stored, "moving-shared")["message"],
                "ignored (the application moving-other declares it too)"
            );
            owner.delete(&world).await?;
            world.until_gone(&owner.0).await?;
        }
    }
    assert_eq!(
        standing(&world, &[moved, shared, exposed]).await?,
        ["moving-moved", "moving-shared"]
    );
    assert!(!story(&world, Timestamp::UNIX_EPOCH)?.contains(&"-moving-moved".into()));
    Ok(())
}

#[tokio::test]
async fn only_a_foreground_prune_waits_for_dependents() -> Result<()> {
    let world = World::new("dependents").await?;
    let app = manual(
        &world,
        "",
        &[map("foreground"), map("background"), map("stays")],
    )
    .await?;
    sync(&world, &app, json!({})).await?;
    world.push(&[map("stays")]);
    for policy in ["foreground", "background"] {
        let uid = world.get(&map(policy)).await?["metadata"]["uid"].take();
        let owner = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": policy, "uid": uid, "blockOwnerDeletion": true});
        let metadata = json!({"ownerReferences": [owner], "finalizers": ["example.test/hold"]});
        let dependent = map(&format!("of-{policy}")).with(json!({"metadata": metadata}));
        world.create(&dependent).await?;
        let request = json!({
            "prune": true,
            "resources": [{"kind": "ConfigMap", "name": policy}],
            "syncOptions": [format!("PrunePropagationPolicy={policy}")],
        });
        sync(&world, &app, request).await?;
        world
            .until(&dependent, "the dependent is going", |live| {
                live["metadata"]["deletionTimestamp"].is_string()
            })
            .await?;
        assert_eq!(
            world.live(&map(policy)).await?.is_some(),
            policy == "foreground"
        );
    }
    Ok(())
}
