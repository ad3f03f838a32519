//! Projects, as the controller enforces them.

use crate::support::*;

fn project(world: &World, name: &str, spec: Value) -> Value {
    let usual =
        json!({"sourceRepos": ["*"], "destinations": [{"server": "*", "namespace": world.name}]});
    json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "AppProject", "metadata": {"name": name, "namespace": world.control}, "spec": usual.with(spec)})
}

async fn change(world: &World, name: &str, spec: Value) -> Result<()> {
    let patch = json!({"spec": spec}).to_string();
    world
        .kubectl(&[
            "--namespace",
            &world.control,
            "patch",
            "appproject",
            name,
            "--type=merge",
            "--patch",
            &patch,
        ])
        .await
        .map(drop)
}

#[tokio::test]
async fn a_project_limits_sources_destinations_and_kinds() -> Result<()> {
    let world = World::new("limited").await?;
    let map = config_map("map", json!({}));
    world.push(std::slice::from_ref(&map));
    let app = world
        .app(
            automated(true, false)
                .with(json!({"project": "team", "syncPolicy": {"retry": {"limit": 0}}})),
        )
        .await?;
    assert!(is(
        &app.condition(
            &world,
            "InvalidSpecError",
            "project team which does not exist"
        )
        .await?,
        "Unknown",
        "Unknown"
    ));
    let team = project(
        &world,
        "team",
        json!({"sourceRepos": ["https://git.example.test/*"]}),
    );
    world
        .create(
            &team.clone().with(
                json!({"metadata": {"finalizers": ["resources-finalizer.argocd.argoproj.io"]}}),
            ),
        )
        .await?;
    app.condition(&world, "InvalidSpecError", "sourceRepos")
        .await?;
    change(
        &world,
        "team",
        json!({"sourceRepos": ["*"], "destinations": [{"server": "*", "namespace": "other"}]}),
    )
    .await?;
    app.condition(&world, "InvalidSpecError", "destinations")
        .await?;
    assert_eq!(
        operation(&app.sync(&world, json!({})).await?)["phase"],
        "Error"
    );
    assert_eq!(world.live(&map).await?, None);
    change(&world, "team", json!({"destinations": team["spec"]["destinations"], "namespaceResourceBlacklist": [{"group": "", "kind": "Secret"}]})).await?;
    app.until(&world, "it is Synced", |app| is(app, "Synced", "Healthy"))
        .await?;

    // One forbidden object stops the sync before anything is applied or pruned.
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "key"}});
    let astray =
        config_map("astray", json!({})).with(json!({"metadata": {"namespace": "default"}}));
    let since = Timestamp::now();
    for (object, rule) in [
        (secret, "namespaceResourceBlacklist"),
        (namespace("limited-own"), "clusterResourceWhitelist"),
        (astray, "destinations"),
    ] {
        world.push(&[config_map("allowed", json!({})), object]);
        app.condition(&world, "SyncError", rule).await?;
    }
    // Nor does an operation's own source get round the project.
    change(&world, "team", json!({"sourceRepos": [world.repo.url()]})).await?;
    let foreign = app
        .sync(
            &world,
            json!({"source": {"repoURL": "http://127.0.0.1:1/other.git", "path": "."}}),
        )
        .await?;
    assert!(
        text(&operation(&foreign)["message"]).contains("not permitted"),
        "{foreign}"
    );
    assert!(
        world
            .writes_since(since)?
            .iter()
            .all(|write| write.resource == "applications")
    );

    world
        .kubectl(&[
            "--namespace",
            &world.control,
            "delete",
            "appproject",
            "team",
            "--wait=false",
        ])
        .await?;
    app.refresh(&world, "normal").await?;
    world.get(&team).await?;
    app.patch(&world, json!({"spec": {"project": "default"}}))
        .await?;
    world.until_gone(&team).await
}

#[tokio::test]
async fn sync_windows_hold_syncs_until_they_allow_them() -> Result<()> {
    let world = World::new("windows").await?;
    let window = |more| {
        json!({"kind": "deny", "schedule": "* * * * *", "duration": "1h", "timeZone": "Asia/Tokyo", "applications": ["windows"]}).with(more)
    };
    let bad = json!({"kind": "allow", "schedule": "61 * * * *", "duration": "1h", "applications": ["windows-bad"]});
    world
        .create(&project(
            &world,
            "team",
            json!({"syncWindows": [window(json!({})), bad]}),
        ))
        .await?;
    world.stage("app-bad", &[config_map("bad", json!({}))]);
    let first = world.push(&[config_map("map", json!({"n": "1"}))]);
    let spec = automated(true, true).with(json!({"project": "team"}));
    let (app, bad) = (
        world.app(spec.clone()).await?,
        world.add(world.application("-bad", spec)).await?,
    );
    assert!(
        operation(
            &bad.condition(&world, "InvalidSpecError", "schedule")
                .await?
        )
        .is_null()
    );
    let held = app.refresh(&world, "normal").await?;
    assert!(
        is(&held, "OutOfSync", "Missing")
            && operation(&held).is_null()
            && held["status"]["conditions"].is_null(),
        "{held}"
    );

    app.request_sync(&world, json!({})).await?;
    let blocked = app
        .until(&world, "it is blocked", |app| {
            text(&operation(app)["message"]).contains("sync window")
        })
        .await?;
    assert_eq!(operation(&blocked)["phase"], "Running");
    change(
        &world,
        "team",
        json!({"syncWindows": [window(json!({"manualSync": true}))]}),
    )
    .await?;
    app.settled(&world, &first).await?;

    let second = world.push(&[config_map("map", json!({"n": "2"}))]);
    assert_eq!(
        operation(&app.refresh(&world, "normal").await?)["syncResult"]["revision"],
        first
    );
    change(&world, "team", json!({"syncWindows": null})).await?;
    app.settled(&world, &second).await.map(drop)
}

#[tokio::test]
async fn orphans_are_reported_as_they_come_and_go() -> Result<()> {
    let world = World::new("orphans").await?;
    let settings = json!({"warn": true, "ignore": [{"kind": "ConfigMap", "name": "scratch-*"}]});
    world
        .create(&project(
            &world,
            "team",
            json!({"orphanedResources": settings}),
        ))
        .await?;
    let service = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}, "spec": {"selector": {"app": "web"}, "ports": [{"port": 80}]}});
    let app = world
        .app(automated(true, true).with(json!({"project": "team"})))
        .await?;
    app.settled(&world, &world.push(&[deployment("web"), service]))
        .await?;
    for name in ["scratch-1", "forgotten"] {
        world.create(&config_map(name, json!({}))).await?;
    }
    app.condition(
        &world,
        "OrphanedResourceWarning",
        "1 orphaned resources: ConfigMap orphans/forgotten",
    )
    .await?;
    world.kubectl(&["delete", "configmap", "forgotten"]).await?;
    app.until(&world, "the warning is gone", |app| {
        app["status"]["conditions"].is_null()
    })
    .await
    .map(drop)
}

#[tokio::test]
async fn an_application_in_another_namespace_needs_the_setting_and_the_project() -> Result<()> {
    let world = World::new("tenant").await?;
    let map = config_map("map", json!({}));
    let commit = world.push(std::slice::from_ref(&map));
    let app = world
        .add(
            world
                .application("", automated(true, true))
                .with(json!({"metadata": {"namespace": "tenant"}})),
        )
        .await?;
    world
        .configure(
            "argocd-cmd-params-cm",
            json!({"application.namespaces": "tenant-other"}),
        )
        .await?;
    world
        .add(world.application("-witness", json!({})))
        .await?
        .refresh(&world, "normal")
        .await?;
    assert_eq!(world.get(&app.0).await?["status"], Value::Null);

    world
        .configure(
            "argocd-cmd-params-cm",
            json!({"application.namespaces": "tenant-other, tena?t"}),
        )
        .await?;
    app.condition(&world, "InvalidSpecError", "sourceNamespaces")
        .await?;
    change(&world, "default", json!({"sourceNamespaces": ["tenant"]})).await?;
    app.settled(&world, &commit).await?;
    assert_eq!(
        world.get(&map).await?["metadata"]["annotations"]["argocd.argoproj.io/tracking-id"],
        "tenant_tenant:/ConfigMap:tenant/map"
    );
    Ok(())
}
