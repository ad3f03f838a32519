//! Deleting the control namespace or the CRD, which deletes every Application at once.

use super::{
    deletion::{cascading, project, until_deleting},
    *,
};

#[tokio::test]
async fn deleting_the_control_namespace_deletes_nothing_unconfirmed_or_uncertain() -> Result<()> {
    let mut world = World::new("dissolving").await?;
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "excluded"}});
    let objects = [
        map("wanted"),
        map("doomed"),
        secret.clone(),
        map("hooked"),
        map("untracked"),
    ];
    let kept = cascading(&world, "-kept", &objects[..1], json!({})).await?;
    let doomed = cascading(&world, "-doomed", &objects[1..3], json!({})).await?;
    let hooked = cascading(
        &world,
        "-hooked",
        &[map("hooked"), hook("bye", "PreDelete")],
        json!({}),
    )
    .await?;
    let doubtful = cascading(&world, "-doubtful", &objects[4..], json!({})).await?;
    world
        .configure(
            "argocd-cm",
            json!({"resource.exclusions": "[{kinds: [Secret]}]"}),
        )
        .await?;
    doomed
        .until(&world, "the Secret is excluded", |app| {
            resource(app, "excluded").is_null()
        })
        .await?;
    world.kill()?;
    // As it looks when the way of tracking has gone with argocd-cm.
    world
        .kubectl(&[
            "annotate",
            "configmap",
            "untracked",
            "argocd.argoproj.io/tracking-id-",
        ])
        .await?;
    world
        .kubectl(&["delete", "namespace", &world.control, "--wait=false"])
        .await?;
    world
        .until_gone(&project(&world, "default", json!({})))
        .await?;
    world
        .until_gone(&map("argocd-cm").with(json!({"metadata": {"namespace": world.control}})))
        .await?;
    until_deleting(&world, &kept.0).await?;
    world.start().await?;
    for app in [&kept, &doomed, &hooked, &doubtful] {
        app.condition(
            &world,
            "DeletionHeldWarning",
            "Namespace dissolving-control is being deleted",
        )
        .await?;
    }
    assert_eq!(standing(&world, &objects).await?.len(), objects.len());

    for app in [&doomed, &hooked, &doubtful] {
        confirm(&world, app).await?;
    }
    world.until_gone(&doomed.0).await?;
    hooked
        .condition(
            &world,
            "DeletionError",
            "remove the finalizer pre-delete-finalizer.argocd.argoproj.io",
        )
        .await?;
    doubtful
        .condition(
            &world,
            "DeletionError",
            "ConfigMap dissolving/untracked. Delete them yourself",
        )
        .await?;
    assert_eq!(
        standing(&world, &objects).await?,
        ["wanted", "excluded", "hooked", "untracked"]
    );

    // Each remedy works as it is given.
    let hold = conditions(&world.get(&kept.0).await?, "DeletionHeldWarning");
    let (_, command) = hold.split_once("run: kubectl ").unwrap();
    world
        .kubectl(
            &command
                .split(' ')
                .map(|word| word.trim_matches('\''))
                .collect::<Vec<_>>(),
        )
        .await?;
    hooked
        .patch(&world, json!({"metadata": {"finalizers": [CASCADE]}}))
        .await?;
    world.kubectl(&["delete", "configmap", "untracked"]).await?;
    for app in [&kept, &hooked, &doubtful] {
        world.until_gone(&app.0).await?;
    }
    assert_eq!(standing(&world, &objects).await?, ["wanted", "excluded"]);
    Ok(())
}

#[tokio::test]
async fn the_settings_outlast_the_control_namespace_and_the_hold_can_be_turned_off() -> Result<()> {
    let world = World::new("outlasting").await?;
    world
        .configure("argocd-cm", json!({"installationID": "ours"}))
        .await?;
    world
        .create(&with_finalizer(
            project(&world, "lasting", json!({})),
            CASCADE,
        ))
        .await?;
    let held = cascading(&world, "-held", &[map("held")], json!({})).await?;
    let unguarded = cascading(
        &world,
        "-unguarded",
        &[map("unguarded")],
        json!({"project": "lasting"}),
    )
    .await?;
    unguarded
        .patch(
            &world,
            json!({}).annotated("tiphys.dev/deletion-guard", "false"),
        )
        .await?;
    world
        .kubectl(&["delete", "namespace", &world.control, "--wait=false"])
        .await?;
    world.until_gone(&unguarded.0).await?;
    world
        .until_gone(&map("argocd-cm").with(json!({"metadata": {"namespace": world.control}})))
        .await?;
    held.condition(&world, "DeletionHeldWarning", "is being deleted")
        .await?;
    let objects = [map("held"), map("unguarded")];
    assert_eq!(standing(&world, &objects).await?, ["held"]);
    confirm(&world, &held).await?;
    world.until_gone(&namespace(&world.control)).await?;
    assert_eq!(standing(&world, &objects).await?, NOTHING);
    Ok(())
}

#[tokio::test]
async fn deleting_the_application_crd_holds_cascades() -> Result<()> {
    let mut world = World::alone("undefined", Crds::Ours).await?;
    world.start().await?;
    let app = cascading(&world, "", &[map("held")], json!({})).await?;
    world
        .kubectl(&["delete", "crd", "applications.argoproj.io", "--wait=false"])
        .await?;
    app.condition(
        &world,
        "DeletionHeldWarning",
        "applications.argoproj.io is being deleted",
    )
    .await?;
    world.get(&map("held")).await?;
    confirm(&world, &app).await?;
    world.until_gone(&map("held")).await
}
