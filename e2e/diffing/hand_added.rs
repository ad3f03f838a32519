//! Fields that a person adds to a live object are drift.

use super::*;

const WARNING: &str = "HandAddedFieldWarning";

#[tokio::test]
async fn each_tools_additions_are_named_and_go_in_one_rollout() -> Result<()> {
    let world = World::new("by-hand").await?;
    let sidecar = in_pod(
        json!({}),
        json!({"containers": [{"name": "debug", "image": "example.test/shell:1"}]}),
    );
    let (patch, edit) = (
        format!("patch -p {sidecar}"),
        format!("patch -p {sidecar} --field-manager=kubectl-edit"),
    );
    let edits = [
        (
            "annotate",
            "annotate % a.b/c=d",
            r#"metadata.annotations["a.b/c"] was added by kubectl-annotate"#,
        ),
        (
            "apply",
            "",
            "containers[name=main].workingDir was added by kubectl-client-side-apply",
        ),
        (
            "default",
            r#"patch % -p {"spec":{"revisionHistoryLimit":3}}"#,
            "spec.revisionHistoryLimit was added by kubectl-patch",
        ),
        (
            "edit",
            &format!("{edit} %"),
            "containers[name=debug] was added by kubectl-edit",
        ),
        (
            "env",
            "set env % DEBUG=1",
            "containers[name=main].env[name=DEBUG] was added by kubectl-set",
        ),
        (
            "label",
            "label % team=a",
            "metadata.labels.team was added by kubectl-label",
        ),
        (
            "patch",
            &format!("{patch} %"),
            "containers[name=debug] was added by kubectl-patch",
        ),
        (
            "resources",
            "set resources % --limits=cpu=1",
            "resources.limits.cpu was added by kubectl-set",
        ),
    ];
    let names = edits.map(|(name, ..)| name);
    let manifests = names.map(|name| workload(name, json!({"resources": {}})));
    let probe = in_pod(
        json!({}),
        json!({"containers": [{"name": "main", "livenessProbe": {"httpGet": {"port": 80}}}]}),
    );
    let commit = world.push(&manifests);
    let app = world.app(automated(true, false)).await?;
    app.settled(&world, &commit).await?;
    let original = world.get(&manifests[0]).await?;

    for self_heal in [false, true] {
        for (name, command, _) in edits.iter().filter(|(_, command, _)| !command.is_empty()) {
            run(&world, &command.replace('%', &format!("deployment/{name}"))).await?;
        }
        let applied = workload("apply", json!({"workingDir": "/tmp"})).to_string();
        world
            .kubectl_with(&["apply", "--filename=-"], &applied)
            .await?;
        let warnings = conditions(&until_drifted(&world, &app, &names).await?, WARNING);
        for (_, _, warning) in edits {
            assert!(
                warnings.contains(&format!("{warning} at 20")),
                "{warning} is not in {warnings}"
            );
        }
        run(&world, &format!("patch deployment env -p {probe}")).await?;
        app.condition(&world, WARNING, "livenessProbe.httpGet.port")
            .await?;
        let edited = world.get(&deployment("env")).await?["metadata"]["generation"].as_u64();
        if self_heal {
            app.patch(&world, json!({"spec": automated(true, true)}))
                .await?;
        } else {
            deliver(&world, &app, &commit).await?;
        }
        assert_eq!(
            conditions(&until_drifted(&world, &app, &[]).await?, WARNING),
            ""
        );
        let healed = world.get(&deployment("env")).await?["metadata"]["generation"].as_u64();
        assert_eq!(healed, edited.map(|generation| generation + 1));
        for manifest in &manifests {
            let live = world.get(manifest).await?;
            assert_eq!(
                containers(&live),
                containers(&original),
                "{}",
                name(manifest)
            );
            assert_eq!(live["spec"]["revisionHistoryLimit"], 10);
            assert_eq!(live["metadata"]["labels"], Value::Null);
            assert_eq!(live["metadata"]["annotations"]["a.b/c"], Value::Null);
        }
    }
    Ok(())
}

#[tokio::test]
async fn automation_spares_older_additions_and_keys_of_secrets() -> Result<()> {
    let world = World::new("spared").await?;
    let (web, keys) = (
        workload("web", json!({})),
        secret("keys", json!({"a": "1"})),
    );
    world.create(&web).await?;
    run(&world, "set env deployment/web OLD=1").await?;
    world.push(&[web.clone(), keys.clone()]);
    let app = world.app(automated(true, true)).await?;
    app.until(&world, "it has synced", |app| {
        operation(app)["phase"] == "Succeeded"
    })
    .await?;

    run(&world, r#"patch secret keys -p {"stringData":{"b":"2"}}"#).await?;
    app.condition(&world, WARNING, "data.b was added by kubectl-patch")
        .await?;
    run(&world, "set env deployment/web NEW=1").await?;
    let old = env(&[("OLD", "1")]);
    world
        .until(&web, "only the new variable goes", |live| {
            containers(live)[0]["env"] == old
        })
        .await?;
    let healed = app.finished(&world).await?;
    let later = app.refresh(&world, "normal").await?;
    assert_eq!(operation(&later), operation(&healed));
    assert_eq!(drifted(&later), ["keys", "web"]);
    assert_eq!(
        conditions(&later, WARNING)
            .matches("only a manual sync removes it")
            .count(),
        2
    );

    let changed = [
        workload("web", json!({"image": "example.test/web:2"})),
        secret("keys", json!({"a": "3"})),
    ];
    let next = world.push(&changed);
    app.until(&world, "the commit is synced", |app| {
        operation(app)["syncResult"]["revision"] == *next && app["operation"].is_null()
    })
    .await?;
    assert_eq!(containers(&world.get(&web).await?)[0]["env"], old);
    assert_eq!(
        world.get(&keys).await?["data"],
        json!({"a": "Mw==", "b": "Mg=="})
    );

    deliver(&world, &app, &next).await?;
    assert_eq!(containers(&world.get(&web).await?)[0]["env"], Value::Null);
    assert_eq!(world.get(&keys).await?["data"], json!({"a": "Mw=="}));
    Ok(())
}

#[tokio::test]
async fn the_tools_can_be_chosen_and_the_departure_turned_off() -> Result<()> {
    let world = World::new("tools").await?;
    let map = config_map("map", json!({"a": "1"}));
    let commit = world.push(std::slice::from_ref(&map));
    let app = world.app(json!({})).await?;
    deliver(&world, &app, &commit).await?;
    run(&world, "label configmap map --field-manager=console mine=1").await?;
    run(&world, "label configmap map usual=1").await?;
    let seen = app.condition(&world, WARNING, "labels.usual").await?;
    assert!(!conditions(&seen, WARNING).contains("labels.mine"));
    world
        .configure(
            "argocd-cm",
            json!({"tiphys.hand-edit-managers": "console, k9s"}),
        )
        .await?;
    let seen = app
        .condition(&world, WARNING, "labels.mine was added by console")
        .await?;
    assert!(!conditions(&seen, WARNING).contains("labels.usual"));

    // This cannot be removed, and the attempt must not make it ours.
    run(
        &world,
        r#"patch configmap map --field-manager=console -p {"immutable":true}"#,
    )
    .await?;
    app.condition(&world, WARNING, "immutable was added")
        .await?;
    let failed = attempt(&world, &app, &commit).await?;
    assert_eq!(operation(&failed)["phase"], "Failed");

    let switch = |value: Value| json!({"metadata": {"annotations": {"tiphys.dev/hand-added-fields": value}}});
    app.patch(&world, switch("false".into())).await?;
    until_drifted(&world, &app, &[]).await?;
    app.patch(&world, switch(Value::Null)).await?;
    until_drifted(&world, &app, &["map"]).await?;
    world
        .configure("argocd-cm", json!({"tiphys.hand-added-fields": "false"}))
        .await?;
    until_drifted(&world, &app, &[]).await?;
    deliver(&world, &app, &commit).await?;
    assert_eq!(
        world.get(&map).await?["metadata"]["labels"],
        json!({"mine": "1", "usual": "1"})
    );
    Ok(())
}
