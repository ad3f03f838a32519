//! `ignoreDifferences`, and the settings that bear on a comparison.

use super::*;

fn rule(name: &str, how: Value) -> Value {
    json!({"group": "apps", "kind": "Deployment", "name": name}).with(how)
}

#[tokio::test]
async fn ignored_fields_are_no_drift_and_are_overwritten_unless_respected() -> Result<()> {
    let world = World::new("ignored").await?;
    let rules = json!({"ignoreDifferences": [
        rule("pointer", json!({"jsonPointers": ["/spec/template/spec/containers/0/image"]})),
        rule("jq", json!({"jqPathExpressions": [r#".spec.template.spec.containers[] | select(.name == "main") | .image, .env"#]})),
        rule("manager", json!({"managedFieldsManagers": ["kubectl-set"]})),
    ]});
    let names = ["jq", "manager", "other", "pointer"];
    let manifests = |dir: &str| names.map(|name| workload(name, json!({"workingDir": dir})));
    let commit = world.push(&manifests("/a"));
    let mut app = world.app(rules).await?;
    deliver(&world, &app, &commit).await?;
    run(&world, "set env deployment/jq deployment/manager EXTRA=1").await?;
    run(&world, "set image deployment/jq deployment/manager deployment/pointer deployment/other main=example.test/web:9").await?;
    until_drifted(&world, &app, &["other"]).await?;

    // The image is required, so a comparison without it would be refused.
    let commit = world.push(&manifests("/b"));
    assert_eq!(drifted(&compared(&world, &app, &commit).await?), names);
    for (given, tag) in [(&["RespectIgnoreDifferences=true"][..], 9), (&[], 1)] {
        app.0["spec"]["syncPolicy"] = options(given)["syncPolicy"].take();
        deliver(&world, &app, &commit).await?;
        for name in names {
            let live = world.get(&deployment(name)).await?;
            let tag = if name == "other" { 1 } else { tag };
            assert_eq!(
                containers(&live)[0]["image"],
                format!("example.test/web:{tag}"),
                "{name} {given:?}"
            );
            assert_eq!(containers(&live)[0]["workingDir"], "/b");
            assert_eq!(
                containers(&live)[0]["env"].is_array(),
                ["jq", "manager"].contains(&name)
            );
        }
    }
    Ok(())
}

#[tokio::test]
async fn settings_reload_and_a_bad_rule_troubles_only_its_application() -> Result<()> {
    let world = World::new("rules").await?;
    let aggregated = json!({
        "aggregationRule": {"clusterRoleSelectors": [{"matchLabels": {"rules": "part"}}]},
        "rules": [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}],
    });
    let part = json!({
        "metadata": {"labels": {"rules": "part"}},
        "rules": [{"apiGroups": [""], "resources": ["pods"], "verbs": ["list"]}],
    });
    let commit = world.push(&[
        object(
            "rbac.authorization.k8s.io/v1",
            "ClusterRole",
            "rules-part",
            part,
        ),
        workload("web", json!({})).with(json!({"status": {"replicas": 9}})),
        object(
            "rbac.authorization.k8s.io/v1",
            "ClusterRole",
            "rules-all",
            aggregated,
        ),
    ]);
    let app = world.app(json!({})).await?;
    attempt(&world, &app, &commit).await?;
    run(&world, "set image deployment/web main=example.test/web:9").await?;
    until_drifted(&world, &app, &["rules-all", "web"]).await?;

    let key = "resource.customizations.ignoreDifferences.apps_Deployment";
    let image = "jqPathExpressions: ['.spec.template.spec.containers[].image']";
    world.configure("argocd-cm", json!({key: image})).await?;
    until_drifted(&world, &app, &["rules-all"]).await?;
    world
        .configure(
            "argocd-cm",
            json!({"resource.compareoptions": "ignoreAggregatedRoles: true"}),
        )
        .await?;
    until_drifted(&world, &app, &[]).await?;

    for (suffix, how, cause) in [
        (
            "-jq",
            json!({"jqPathExpressions": [".spec["]}),
            "jq expression `.spec[`",
        ),
        (
            "-pointer",
            json!({"jsonPointers": ["spec/replicas"]}),
            r#""spec/replicas" does not start with /"#,
        ),
    ] {
        world.push_to(
            &format!("app{suffix}"),
            &[config_map(&format!("map{suffix}"), json!({}))],
        );
        let bad = world
            .add(world.application(suffix, json!({"ignoreDifferences": [rule("", how)]})))
            .await?;
        let seen = bad.condition(&world, "ComparisonError", cause).await?;
        assert_eq!(seen["status"]["sync"]["status"], "Unknown");
    }
    assert_synced(&app.refresh(&world, "normal").await?);
    world
        .configure("argocd-cm", json!({key: "jqPathExpressions: ['.spec[']"}))
        .await?;
    app.condition(&world, "ComparisonError", "argocd-cm, for apps/Deployment")
        .await?;
    world.configure("argocd-cm", json!({key: null})).await?;
    let seen = app
        .until(&world, "it is OutOfSync", |app| {
            app["status"]["sync"]["status"] == "OutOfSync"
        })
        .await?;
    assert_eq!(drifted(&seen), ["web"]);
    Ok(())
}
