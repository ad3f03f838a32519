//! What the server, webhooks and controllers do to an object is no drift.

use tiphys_sandbox::Webhook;

use super::*;

#[tokio::test]
async fn defaults_spellings_and_controllers_cause_no_drift_and_no_further_dry_run() -> Result<()> {
    let mut world = World::new("quiet").await?;
    let group = "quiet.example.test";
    let rule = json!({"type": "object", "properties": {"host": {"type": "string"}, "weight": {"type": "integer", "default": 1}}});
    let schema =
        json!({"type": "object", "properties": {"rules": {"type": "array", "items": rule}}});
    let resources = json!({"resources": {"limits": {"cpu": "2000m", "memory": "3072Mi"}, "requests": {"cpu": 0.5}}, "env": [{"name": "EMPTY", "value": ""}], "args": [], "tty": false, "ports": null});
    let unscaled = |name: &str| {
        let mut unscaled = workload(name, resources.clone());
        unscaled["spec"].as_object_mut().unwrap().remove("replicas");
        unscaled
    };
    let metric = |name: &str| json!({"type": "Resource", "resource": {"name": name, "target": {"type": "Utilization", "averageUtilization": 80}}});
    let role =
        |name: &str, rest: Value| object("rbac.authorization.k8s.io/v1", "ClusterRole", name, rest);
    let aggregate = role(
        "quiet-all",
        json!({"rules": [], "aggregationRule": {"clusterRoleSelectors": [{"matchLabels": {"quiet": "part"}}]}}),
    );
    let exported = json!({
        "metadata": {"resourceVersion": "7", "uid": "0", "generation": 4, "creationTimestamp": null, "annotations": null},
        "spec": {"template": {"metadata": {"creationTimestamp": null, "annotations": null}}},
        "status": {"replicas": 9},
    });
    let claim = json!({"metadata": {"name": "data"}, "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1024Mi"}}}});
    let commit = world.push(&[
        unscaled("auto"),
        unscaled("manual"),
        autoscaler("v2", "auto", json!({"metrics": [metric("cpu"), metric("memory")]})),
        autoscaler("v1", "old", json!({"targetCPUUtilizationPercentage": 70})),
        workload("exported", json!({})).with(exported),
        workload("set", json!({})).with(json!({"kind": "StatefulSet", "spec": {"volumeClaimTemplates": [claim]}})),
        object("v1", "Service", "service", json!({"spec": {"clusterIP": "", "ports": [{"name": "a", "port": 53}, {"name": "b", "port": 54, "protocol": "UDP", "nodePort": null}]}})),
        secret("secret", json!({"a": "1", "empty": ""})),
        config_map("empty", json!({})),
        aggregate.clone(),
        role("quiet-part", json!({"metadata": {"labels": {"quiet": "part"}}, "rules": [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]})),
        widget_crd(group, schema).with(json!({"spec": {"preserveUnknownFields": false}, "status": {"storedVersions": []}})),
        config_map("nulls", json!({"a": null})).with(json!({"metadata": {"labels": {"a": null}}})),
        widget(group, "widget", json!({"rules": [{"host": "a"}]})),
    ]);
    let app = world.app(automated(true, true)).await?;
    let synced = app
        .until(&world, "it has synced", |app| {
            operation(app)["phase"] == "Succeeded"
        })
        .await?;
    assert_synced(&synced);
    world
        .until(&aggregate, "the rules are filled in", |live| {
            !list(&live["rules"]).is_empty()
        })
        .await?;
    let reorder = json!({"spec": {"metrics": [metric("memory"), metric("cpu")]}});
    run(
        &world,
        &format!("patch hpa auto-hpa --type=merge --field-manager=operator -p {reorder}"),
    )
    .await?;
    assert_synced_after_restart(&mut world, &app).await?;

    let since = Timestamp::now();
    run(&world, "scale deployment manual --replicas=2").await?;
    run(&world, "rollout restart deployment manual").await?;
    run(
        &world,
        "annotate deployment manual --field-manager=operator seen=yes",
    )
    .await?;
    run(
        &world,
        r#"patch secret secret --field-manager=operator -p {"stringData":{"token":"t"}}"#,
    )
    .await?;
    world
        .cli(&[
            "app",
            "actions",
            "run",
            "quiet",
            "restart",
            "--kind",
            "Deployment",
            "--resource-name",
            "auto",
        ])
        .await?;
    for name in ["auto", "manual"] {
        let rolled = |live: &Value| {
            live["status"]["updatedReplicas"] == 2
                && live["status"]["observedGeneration"] == live["metadata"]["generation"]
        };
        world
            .until(&deployment(name), "it has two new Pods", rolled)
            .await?;
    }
    assert_synced(&app.refresh(&world, "normal").await?);
    assert_eq!(sent(&world, since, true)?, [""; 0]);
    assert_eq!(sent(&world, since, false)?, [""; 0]);
    assert_synced_after_restart(&mut world, &app).await?;
    deliver(&world, &app, &commit).await?;
    let manual = world.get(&deployment("manual")).await?;
    assert_eq!(manual["spec"]["replicas"], 2);
    assert!(
        manual["spec"]["template"]["metadata"]["annotations"]["kubectl.kubernetes.io/restartedAt"]
            .is_string()
    );
    assert_eq!(
        world.get(&secret("secret", json!({}))).await?["data"]["token"],
        "dA=="
    );
    Ok(())
}

/// Changes a declared field, adds to an atomic list and to an empty map, puts a sidecar first, and
/// adds a value that is new each time.
fn mesh(workload: &mut Value) -> Result<(), String> {
    workload["metadata"]["annotations"]["example.test/admitted"] =
        Timestamp::now().to_string().into();
    let pod = &mut workload["spec"]["template"]["spec"];
    pod["tolerations"] = json!([pod["tolerations"][0], {"key": "mesh"}]);
    let containers = pod["containers"].as_array_mut().ok_or("no containers")?;
    for container in containers.iter_mut() {
        container["image"] = text(&container["image"])
            .replace("example.test/", "mirror.test/")
            .into();
        container["resources"]["limits"]["cpu"] = "1".into();
    }
    if containers
        .iter()
        .all(|container| container["name"] != "proxy")
    {
        containers.insert(0, json!({"name": "proxy", "image": "mirror.test/proxy:1", "resources": {"limits": {"cpu": "1"}}}));
    }
    Ok(())
}

#[tokio::test]
async fn a_mutating_webhook_causes_no_drift_and_hides_none() -> Result<()> {
    let mut world = World::new("mutated").await?;
    let webhook = Webhook::start(mesh)?;
    world
        .create(&webhook.configuration("mutated", &["deployments"]))
        .await?;
    let web = |image: &str| {
        in_pod(
            workload("web", json!({"image": image, "resources": {}})),
            json!({"tolerations": [{"key": "own"}]}),
        )
    };
    eventually("the webhook is called", || async {
        let arguments = [
            "create",
            "--dry-run=server",
            "--output=json",
            "--filename=-",
        ];
        let answer = world
            .kubectl_with(&arguments, &web("a").to_string())
            .await?;
        ensure!(answer.contains("proxy"), "not yet");
        Ok(())
    })
    .await?;
    let commit = world.push(&[web("example.test/web:1")]);
    let compare_options = "argocd.argoproj.io/compare-options";
    let app = world
        .add(
            world
                .application("", json!({}))
                .annotated(compare_options, "ServerSideDiff=true"),
        )
        .await?;
    deliver(&world, &app, &commit).await?;
    assert_eq!(
        containers(&world.get(&web("")).await?)[1]["image"],
        "mirror.test/web:1"
    );
    assert_synced_after_restart(&mut world, &app).await?;

    run(&world, "set image deployment/web main=example.test/web:9").await?;
    until_drifted(&world, &app, &["web"]).await?;
    deliver(&world, &app, &commit).await?;
    let commit = world.push(&[web("example.test/web:2")]);
    assert_eq!(drifted(&compared(&world, &app, &commit).await?), ["web"]);
    deliver(&world, &app, &commit).await?;

    app.patch(
        &world,
        json!({}).annotated(
            compare_options,
            "ServerSideDiff=true,IncludeMutationWebhook=true",
        ),
    )
    .await?;
    assert_eq!(drifted(&app.refresh(&world, "normal").await?), ["web"]);
    Ok(())
}
