//! Which objects belong to an application, and so may be pruned.

use crate::support::*;

const TRACKING_ID: &str = "argocd.argoproj.io/tracking-id";

#[tokio::test]
async fn only_objects_whose_tracking_names_themselves_are_pruned() -> Result<()> {
    let world = World::new("tracked").await?;
    let map = |name: &str| config_map(name, json!({}));
    let id = |name: &str| format!("tracked:/ConfigMap:tracked/{name}");
    world.create(&map("adopted")).await?;
    let owner = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "adopted", "uid": world.get(&map("adopted")).await?["metadata"]["uid"]});
    let bystanders = [
        map("untracked"),
        map("copied").annotated(TRACKING_ID, &id("adopted")),
        map("owned")
            .annotated(TRACKING_ID, &id("owned"))
            .with(json!({"metadata": {"ownerReferences": [owner]}})),
        map("foreign")
            .annotated(TRACKING_ID, &id("foreign"))
            .annotated("argocd.argoproj.io/installation-id", "other"),
    ];
    for object in bystanders
        .iter()
        .chain([&map("stray").annotated(TRACKING_ID, &id("stray"))])
    {
        world.create(object).await?;
    }
    let crd = widget_crd("tracked.example.test", json!({"type": "object"}));
    let first = world.push(&[map("adopted"), crd.clone()]);
    let app = world.app(automated(true, true)).await?;
    app.settled(&world, &first).await?;
    world.until_gone(&map("stray")).await?;
    assert_eq!(
        world.get(&map("adopted")).await?["metadata"]["annotations"][TRACKING_ID],
        id("adopted")
    );

    let synced = app.settled(&world, &world.push(&[map("adopted")])).await?;
    assert_eq!(list(&synced["status"]["resources"]).len(), 1);
    for object in bystanders.iter().chain([&crd]) {
        assert!(world.get(object).await?["metadata"]["deletionTimestamp"].is_null());
    }
    Ok(())
}

#[tokio::test]
async fn the_tracking_method_changes_live_and_inherited_labels_track_nothing() -> Result<()> {
    let world = World::new("labelled").await?;
    let settings = json!({"application.resourceTrackingMethod": "label", "application.instanceLabelKey": "example.test/app"});
    world.configure("argocd-cm", settings).await?;
    let spec = json!({"selector": {"app": "web"}, "ports": [{"port": 80}]});
    let service =
        json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}, "spec": spec});
    let first = world.push(&[service.clone(), config_map("old", json!({}))]);
    let app = world.app(automated(true, true)).await?;
    app.settled(&world, &first).await?;
    let live = world.get(&service).await?;
    assert_eq!(
        (
            &live["metadata"]["labels"],
            &live["metadata"]["annotations"]
        ),
        (&json!({"example.test/app": "labelled"}), &Value::Null)
    );

    let endpoints = || {
        world.kubectl(&[
            "get",
            "endpoints",
            "web",
            "--output=jsonpath={.metadata.uid} {.metadata.labels}",
        ])
    };
    let before = eventually("the Endpoints exist", endpoints).await?;
    assert!(before.contains("example.test/app"), "{before}");
    let second = world.push(std::slice::from_ref(&service));
    assert_eq!(
        list(&app.settled(&world, &second).await?["status"]["resources"]).len(),
        1
    );
    assert_eq!(endpoints().await?, before);

    world
        .configure(
            "argocd-cm",
            json!({"application.resourceTrackingMethod": "annotation+label"}),
        )
        .await?;
    let both = world
        .until(&service, "it has both marks", |live| {
            live["metadata"]["annotations"][TRACKING_ID].is_string()
        })
        .await?;
    assert_eq!(
        (&both["metadata"]["labels"], &both["metadata"]["uid"]),
        (&live["metadata"]["labels"], &live["metadata"]["uid"])
    );
    app.settled(&world, &second).await?;
    Ok(())
}

#[tokio::test]
async fn an_object_of_another_application_is_reported_and_taken_over_by_a_sync() -> Result<()> {
    let world = World::new("contested").await?;
    let map = config_map("shared", json!({}));
    world.stage("app-rival", std::slice::from_ref(&map));
    world.push(std::slice::from_ref(&map));
    let (app, rival) = (
        world.app(json!({})).await?,
        world.add(world.application("-rival", json!({}))).await?,
    );
    app.sync(&world, json!({})).await?;
    rival
        .condition(
            &world,
            "SharedResourceWarning",
            "part of applications contested-rival and contested",
        )
        .await?;
    assert_eq!(
        conditions(
            &rival.sync(&world, json!({})).await?,
            "SharedResourceWarning"
        ),
        ""
    );
    app.condition(
        &world,
        "SharedResourceWarning",
        "contested and contested-rival",
    )
    .await?;
    Ok(())
}
