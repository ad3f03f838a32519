//! Objects that Argo CD, kubectl or Helm wrote first.

use super::*;

fn tracked(world: &World, object: &Value) -> Value {
    let group = text(&object["apiVersion"])
        .split_once('/')
        .map_or("", |(group, _)| group);
    let (app, kind) = (&world.name, text(&object["kind"]));
    let id = format!("{app}:{group}/{kind}:{app}/{}", name(object));
    object
        .clone()
        .annotated("argocd.argoproj.io/tracking-id", &id)
}

async fn write(world: &World, command: &str, objects: &[Value]) -> Result<()> {
    let arguments: Vec<&str> = command.split(' ').chain(["--filename=-"]).collect();
    let list = json!({"apiVersion": "v1", "kind": "List", "items": objects});
    world
        .kubectl_with(&arguments, &list.to_string())
        .await
        .map(drop)
}

/// What tells that an object is the same one, and that its Pods were left running.
async fn identities(world: &World, objects: &[Value]) -> Result<Vec<Value>> {
    let mut all = Vec::new();
    for object in objects {
        let live = world.get(object).await?;
        all.push(json!([live["metadata"]["uid"], live["spec"], live["data"]]));
    }
    Ok(all)
}

#[tokio::test]
async fn argo_cds_objects_are_synced_without_a_write_and_later_changes_take_effect() -> Result<()> {
    let world = World::new("from-argo").await?;
    let (mut changes, mut before) = (Vec::new(), Vec::new());
    for (prefix, command) in [
        (
            "client-",
            "apply --field-manager=argocd-controller --validate=false",
        ),
        ("bare-", "apply --field-manager=argocd-controller"),
        (
            "server-",
            "apply --field-manager=argocd-controller --server-side",
        ),
    ] {
        let mut some = changes::all(prefix);
        if prefix == "client-" {
            some.extend(changes::of_misfits(prefix));
        }
        let stamped: Vec<Value> = some
            .iter()
            .map(|change| tracked(&world, &change.before))
            .collect();
        write(&world, command, &stamped).await?;
        if prefix == "bare-" {
            // As objects are that predate field ownership.
            let strip = r#"patch --type=merge --patch={"metadata":{"managedFields":[{}]}}"#;
            write(&world, strip, &stamped).await?;
        }
        before.extend(some.iter().map(|change| change.before.clone()));
        changes.extend(some);
    }
    let since = Timestamp::now();
    let commit = world.push(&before);
    let app = world.app(json!({})).await?;
    assert_synced(&compared(&world, &app, &commit).await?);
    app.patch(&world, json!({"spec": automated(true, true)}))
        .await?;
    assert_eq!(
        *operation(&app.refresh(&world, "normal").await?),
        Value::Null
    );
    assert_eq!(sent(&world, since, false)?, [""; 0]);

    app.patch(&world, json!({"spec": {"syncPolicy": null}}))
        .await?;
    app.refresh(&world, "normal").await?;
    changes::make(&world, &app, &changes).await
}

#[tokio::test]
async fn adoption_restarts_nothing_and_later_changes_take_effect() -> Result<()> {
    let world = World::new("adopt").await?;
    let (mut changes, mut before) = (Vec::new(), Vec::new());
    for (prefix, command) in [
        ("argo-", "apply --field-manager=argocd-controller"),
        ("apply-", "apply"),
        ("create-", "create"),
        ("helm3-", "create --field-manager=helm"),
        ("helm4-", "apply --field-manager=helm --server-side"),
    ] {
        let some = changes::all(prefix);
        let objects: Vec<Value> = some.iter().map(|change| change.before.clone()).collect();
        write(&world, command, &objects).await?;
        before.extend(objects);
        changes.extend(some);
    }
    let original = identities(&world, &before).await?;
    let commit = world.push(&before);
    let app = world.app(json!({})).await?;
    deliver(&world, &app, &commit).await?;
    assert_eq!(identities(&world, &before).await?, original);
    changes::make(&world, &app, &changes).await
}

#[tokio::test]
async fn the_migration_options_say_whose_client_side_fields_go() -> Result<()> {
    let world = World::new("migrate").await?;
    let manager = "argocd.argoproj.io/client-side-apply-migration-manager";
    let (one, two) = (json!({"a": "1"}), json!({"a": "1", "b": "2"}));
    for (suffix, command, application, expected) in [
        ("-default", "apply", json!({}), &one),
        (
            "-off",
            "apply",
            json!({"spec": options(&["ClientSideApplyMigration=false"])}),
            &two,
        ),
        (
            "-named",
            "create --field-manager=deployer",
            json!({}).annotated(manager, "deployer"),
            &one,
        ),
        (
            "-unnamed",
            "create --field-manager=deployer",
            json!({}),
            &two,
        ),
    ] {
        let map = config_map(&format!("map{suffix}"), two.clone());
        write(&world, command, std::slice::from_ref(&map)).await?;
        let commit = world.push_to(
            &format!("app{suffix}"),
            &[config_map(name(&map), one.clone())],
        );
        let app = world
            .add(world.application(suffix, json!({})).with(application))
            .await?;
        deliver(&world, &app, &commit).await?;
        assert_eq!(world.get(&map).await?["data"], *expected, "{suffix}");
    }
    Ok(())
}

#[tokio::test]
async fn an_installers_defaults_go_with_the_struct_that_they_are_in() -> Result<()> {
    let world = World::new("defaults").await?;
    let probed = |port: u32| workload("web", json!({"livenessProbe": {"httpGet": {"port": port}}}));
    write(&world, "create --field-manager=helm", &[probed(80)]).await?;
    // Once the port has changed, Helm owns nothing in the probe but defaults.
    let commit = world.push(&[probed(81)]);
    let app = world.app(json!({})).await?;
    deliver(&world, &app, &commit).await?;
    deliver(&world, &app, &world.push(&[workload("web", json!({}))])).await?;
    assert_eq!(
        containers(&world.get(&probed(0)).await?)[0]["livenessProbe"],
        Value::Null
    );
    Ok(())
}
