//! Deleting an Application.

use super::*;

/// A synced application whose deletion cascades.
pub async fn cascading(world: &World, suffix: &str, objects: &[Value], spec: Value) -> Result<App> {
    world.push_to(&format!("app{suffix}"), objects);
    let app = world
        .add(with_finalizer(world.application(suffix, spec), CASCADE))
        .await?;
    sync(world, &app, json!({})).await?;
    Ok(app)
}

async fn delete(world: &World, app: &App) -> Result<()> {
    app.delete(world).await?;
    world.until_gone(&app.0).await
}

pub async fn until_deleting(world: &World, object: &Value) -> Result<Value> {
    world
        .until(object, "it is being deleted", |live| {
            live["metadata"]["deletionTimestamp"].is_string()
        })
        .await
}

pub fn project(world: &World, name: &str, spec: Value) -> Value {
    let open = json!({"sourceRepos": ["*"], "destinations": [{"server": "*", "namespace": "*"}]});
    json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "AppProject", "metadata": {"name": name, "namespace": world.control}, "spec": open.with(spec)})
}

#[tokio::test]
async fn only_the_finalizer_cascades_and_it_goes_by_descending_wave() -> Result<()> {
    let world = World::new("cascade").await?;
    let bare = manual(&world, "-bare", &[map("left")]).await?;
    sync(&world, &bare, json!({})).await?;
    delete(&world, &bare).await?;

    let objects = [
        wave(map("bottom").annotated(OPTIONS, "Prune=false"), -1),
        map("middle").annotated(OPTIONS, "Delete=confirm"),
        wave(lingering(map("top")), 1),
        map("refusing").annotated(OPTIONS, "Delete=false"),
        map("kept").annotated("helm.sh/resource-policy", "keep"),
        widget_crd("cascade.example.test", json!({"type": "object"})),
    ];
    let app = cascading(&world, "", &objects, json!({})).await?;
    let since = Timestamp::now();
    app.delete(&world).await?;
    app.condition(
        &world,
        "DeletionHeldWarning",
        "Delete=confirm: ConfigMap cascade/middle",
    )
    .await?;
    assert_eq!(story(&world, since)?, NOTHING);
    confirm(&world, &app).await?;
    until_deleting(&world, &map("top")).await?;
    app.refresh(&world, "normal").await?;
    assert_eq!(story(&world, since)?, ["-top"]);
    let_go(&world, "top").await?;
    world.until_gone(&app.0).await?;
    assert_eq!(story(&world, since)?, ["-top", "-middle", "-bottom"]);
    assert_eq!(
        standing(&world, &objects).await?,
        ["refusing", "kept", "widgets.cascade.example.test"]
    );

    // Only a foreground deletion waits for what an object owns.
    for (name, waits) in [("foreground", true), ("background", false)] {
        let suffix = format!("-{name}");
        world.push_to(&format!("app{suffix}"), &[map(name)]);
        let app = world
            .add(with_finalizer(
                world.application(&suffix, json!({})),
                &format!("{CASCADE}/{name}"),
            ))
            .await?;
        sync(&world, &app, json!({})).await?;
        let uid = world.get(&map(name)).await?["metadata"]["uid"].clone();
        let owner = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": name, "uid": uid, "blockOwnerDeletion": true});
        let owned = lingering(map("owned")).with(json!({"metadata": {"ownerReferences": [owner]}}));
        world.create(&owned).await?;
        app.delete(&world).await?;
        until_deleting(&world, &owned).await?;
        if waits {
            app.refresh(&world, "normal").await?;
            world.get(&map(name)).await?;
        } else {
            world.until_gone(&app.0).await?;
        }
        let_go(&world, "owned").await?;
        world.until_gone(&app.0).await?;
    }
    assert_eq!(standing(&world, &[map("left")]).await?, ["left"]);
    Ok(())
}

#[tokio::test]
async fn delete_hooks_surround_the_cascade_and_a_failed_one_runs_again() -> Result<()> {
    let mut world = World::new("farewell").await?;
    let backup = hook("backup", "PreDelete")
        .ending("Running")
        .with(json!({"spec": {"ttlSecondsAfterFinished": 0}}));
    let objects = [
        map("data"),
        backup,
        job("notify")
            .annotated("helm.sh/hook", "post-delete")
            .annotated(POLICY, "HookSucceeded"),
    ];
    let app = cascading(&world, "", &objects, json!({})).await?;
    assert_eq!(
        list(&world.get(&app.0).await?["metadata"]["finalizers"]).len(),
        5
    );
    assert_eq!(standing(&world, &objects).await?, ["data"]);
    let flaky = cascading(
        &world,
        "-flaky",
        &[map("guarded"), hook("flaky", "PreDelete").ending("Failed")],
        json!({}),
    )
    .await?;
    let since = Timestamp::now();
    flaky.delete(&world).await?;
    flaky
        .condition(
            &world,
            "DeletionError",
            "the PreDelete hook batch/Job farewell/flaky failed",
        )
        .await?;

    app.delete(&world).await?;
    until_recorded(&world, since, "+backup").await?;
    world.start().await?;
    app.refresh(&world, "normal").await?;
    assert_eq!(
        standing(&world, &[map("data"), map("guarded")]).await?,
        ["data", "guarded"]
    );
    world.push_to("app-flaky", &[map("guarded"), hook("flaky", "PreDelete")]);
    end_job(&world, "backup", "Succeeded").await?;
    world.until_gone(&app.0).await?;
    world.until_gone(&flaky.0).await?;
    let mut story = story(&world, since)?;
    story.retain(|line| !["flaky", "guarded"].contains(&&line[1..]) && line != "-backup");
    assert_eq!(story, ["+backup", "-data", "+notify", "-notify"]);
    assert_eq!(world.live(&map("guarded")).await?, None);
    no_hook_is_held(&world).await
}

#[tokio::test]
async fn deletion_ends_a_running_sync_and_respects_project_and_destination() -> Result<()> {
    let world = World::new("obstacles").await?;
    for (suffix, finalizers) in [("-stuck", json!([CASCADE])), ("-bare", json!([]))] {
        let name = &suffix[1..];
        let objects = [map(name), hook(name, "PostSync").ending("Running")];
        world.push_to(&format!("app{suffix}"), &objects);
        let app = world
            .add(
                world
                    .application(suffix, json!({}))
                    .with(json!({"metadata": {"finalizers": finalizers}})),
            )
            .await?;
        app.request_sync(&world, json!({})).await?;
        waiting_for(&world, &app, "completion of hook").await?;
        delete(&world, &app).await?;
        no_hook_is_held(&world).await?;
        assert_eq!(
            standing(&world, &objects).await?.len(),
            if name == "bare" { 2 } else { 0 }
        );
    }

    world.create(&project(&world, "team", json!({}))).await?;
    let objects = [map("forbidden"), deployment("allowed")];
    let app = cascading(&world, "-team", &objects, json!({"project": "team"})).await?;
    world
        .kubectl(&[
            "--namespace",
            &world.control,
            "delete",
            "appproject",
            "team",
        ])
        .await?;
    app.condition(&world, "InvalidSpecError", "does not exist")
        .await?;
    app.delete(&world).await?;
    app.condition(&world, "DeletionError", "project team which does not exist")
        .await?;
    assert_eq!(standing(&world, &objects).await?, ["forbidden", "allowed"]);
    world
        .create(&project(
            &world,
            "team",
            json!({"namespaceResourceBlacklist": [{"group": "", "kind": "ConfigMap"}]}),
        ))
        .await?;
    world.until_gone(&app.0).await?;
    assert_eq!(standing(&world, &objects).await?, ["forbidden"]);

    let lost = cascading(&world, "-lost", &[map("orphan")], json!({})).await?;
    lost.patch(
        &world,
        json!({"spec": {"destination": {"server": null, "name": "unknown"}}}),
    )
    .await?;
    delete(&world, &lost).await?;
    assert_eq!(standing(&world, &[map("orphan")]).await?, ["orphan"]);
    Ok(())
}

#[tokio::test]
async fn a_parent_that_manages_itself_takes_its_children_along() -> Result<()> {
    let world = World::new("family").await?;
    let child = |suffix| world.application(suffix, automated(true, true));
    let [root, pruned, second] =
        ["", "-pruned", "-second"].map(|suffix| with_finalizer(child(suffix), CASCADE));
    let leaves = ["pruned", "second", "bare"].map(map);
    for leaf in &leaves {
        world.stage(
            &format!("app-{}", text(&leaf["metadata"]["name"])),
            std::slice::from_ref(leaf),
        );
    }
    let commit = world.push(&[
        root.clone(),
        wave(second.clone(), 1),
        child("-bare"),
        pruned.clone(),
    ]);
    let app = world.add(root.clone()).await?;
    app.settled(&world, &commit).await?;
    for leaf in &leaves {
        world.until(leaf, "it exists", |_| true).await?;
    }
    app.settled(
        &world,
        &world.push(&[root, wave(second.clone(), 1), child("-bare")]),
    )
    .await?;
    assert_eq!(standing(&world, &leaves).await?, ["second", "bare"]);
    delete(&world, &app).await?;
    assert_eq!(
        standing(&world, &[pruned, second, child("-bare")]).await?,
        NOTHING
    );
    assert_eq!(standing(&world, &leaves).await?, ["bare"]);
    Ok(())
}
