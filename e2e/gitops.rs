//! The loop itself: commits, edits, pruning, manual syncs and what status says of them.

use crate::support::*;

#[tokio::test]
async fn a_commit_is_applied_an_edit_undone_and_a_removed_file_pruned() -> Result<()> {
    let world = World::new("loop").await?;
    let (settings, web) = (
        config_map("settings", json!({"colour": "red"})),
        deployment("web"),
    );
    let first = world.push(&[settings.clone(), web.clone()]);
    let app = world.app(automated(true, true)).await?;
    app.settled(&world, &first).await?;
    let tracking =
        &world.get(&web).await?["metadata"]["annotations"]["argocd.argoproj.io/tracking-id"];
    assert_eq!(tracking, "loop:apps/Deployment:loop/web");

    let second = world.push(&[
        config_map("settings", json!({"colour": "blue"})),
        web.clone(),
    ]);
    app.settled(&world, &second).await?;
    assert_eq!(world.get(&settings).await?["data"]["colour"], "blue");

    world
        .kubectl(&[
            "patch",
            "configmap",
            "settings",
            "--patch",
            r#"{"data":{"colour":"green"}}"#,
        ])
        .await?;
    world
        .until(&settings, "the edit is undone", |live| {
            live["data"]["colour"] == "blue"
        })
        .await?;
    let healed = app.settled(&world, &second).await?;
    assert_eq!(
        operation(&healed)["operation"]["sync"]["resources"],
        json!([{"kind": "ConfigMap", "namespace": "loop", "name": "settings"}])
    );

    let third = world.push(std::slice::from_ref(&web));
    let pruned = app.settled(&world, &third).await?;
    assert_eq!(world.live(&settings).await?, None);
    assert_eq!(result(&pruned, "settings")["status"], "Pruned");
    // A self-heal writes no history.
    let history: Vec<_> = list(&pruned["status"]["history"])
        .iter()
        .map(|entry| (entry["id"].clone(), text(&entry["revision"])))
        .collect();
    assert_eq!(
        history,
        [
            (json!(0), &*first),
            (json!(1), &*second),
            (json!(2), &*third)
        ]
    );
    Ok(())
}

#[tokio::test]
async fn status_has_argo_cds_shape_and_is_written_only_when_it_changes() -> Result<()> {
    let mut world = World::new("status").await?;
    let commit = world.push(&[deployment("web")]);
    // Fields that Tiphys has no use for, or that are false or null, must survive its writes.
    let spec = json!({"info": [{"name": "team", "value": "a"}], "syncPolicy": {"automated": {"prune": false}}});
    let app = world.app(spec).await?;
    app.settled(&world, &commit).await?;
    let stored = app
        .until(&world, "the images show", |app| {
            app["status"]["summary"]["images"] == json!(["example.test/web:1"])
        })
        .await?;
    assert_eq!(stored["spec"], app.0["spec"]);
    let status = &stored["status"];
    let source = &app.0["spec"]["source"];
    assert_eq!(
        status["sync"]["comparedTo"],
        json!({"source": source, "destination": app.0["spec"]["destination"]})
    );
    assert_eq!(
        status["resources"],
        json!([{"group": "apps", "version": "v1", "kind": "Deployment", "namespace": "status", "name": "web", "status": "Synced"}])
    );
    assert_eq!(
        [
            &status["sourceType"],
            &status["controllerNamespace"],
            &status["resourceHealthSource"]
        ],
        ["Directory", "status-control", "appTree"]
    );
    assert_eq!(operation(&stored)["phase"], "Succeeded");
    assert_eq!(operation(&stored)["syncResult"]["source"], *source);
    assert_eq!(
        status["history"][0]["initiatedBy"],
        json!({"automated": true})
    );
    eventually("the Events tell of the sync", || async {
        let events = world
            .kubectl(&[
                "--namespace",
                &world.control,
                "get",
                "events",
                "--output=jsonpath={.items[*].reason}",
            ])
            .await?;
        ensure!(
            ["OperationStarted", "OperationCompleted", "ResourceUpdated"]
                .iter()
                .all(|reason| events.contains(reason)),
            events
        );
        Ok(())
    })
    .await?;

    // Neither polls nor a restart write anything. A second app shows that passes have run.
    let since = Timestamp::now();
    world.start().await?;
    let polls = world.repo.requests();
    let witness = world.add(world.application("-witness", json!({}))).await?;
    witness
        .condition(&world, "ComparisonError", "app-witness")
        .await?;
    eventually("three more polls", || async {
        (world.repo.requests() >= polls + 6)
            .then_some(())
            .ok_or(anyhow::anyhow!("not yet"))
    })
    .await?;
    let writes = world.writes_since(since)?;
    assert!(
        writes.iter().all(|write| write.name == witness.name()),
        "{writes:?}"
    );
    assert_eq!(writes.len(), 1);
    Ok(())
}

#[tokio::test]
async fn a_manual_app_changes_nothing_until_asked() -> Result<()> {
    let world = World::new("manual").await?;
    world
        .configure("argocd-cm", json!({"timeout.reconciliation": "0"}))
        .await?;
    let (kept, dropped) = (
        config_map("kept", json!({"n": "1"})),
        config_map("dropped", json!({})),
    );
    world.push(&[kept.clone(), dropped.clone()]);
    let destination = json!({"namespace": "manual-made"});
    let app = world
        .app(json!({"destination": destination, "revisionHistoryLimit": 2}))
        .await?;
    app.until(&world, "it is Missing", |app| {
        is(app, "OutOfSync", "Missing")
    })
    .await?;
    let there = |object: &Value| object.clone().with(json!({"metadata": destination}));

    let failed = app.sync(&world, json!({})).await?;
    assert_eq!(operation(&failed)["phase"], "Failed");
    assert!(
        text(&result(&failed, "kept")["message"]).contains(r#"namespaces "manual-made" not found"#),
        "{failed}"
    );
    assert!(is(
        &app.sync(&world, json!({"syncOptions": ["CreateNamespace=true"]}))
            .await?,
        "Synced",
        "Healthy"
    ));

    // With polling off, a commit is seen only on a refresh or a sync.
    let commit = world.push(&[config_map("kept", json!({"n": "2"}))]);
    let refreshed = app.refresh(&world, "normal").await?;
    assert_eq!(refreshed["status"]["sync"]["revision"], commit);
    assert_eq!(resource(&refreshed, "dropped")["requiresPruning"], true);
    assert_eq!(world.get(&there(&kept)).await?["data"]["n"], "1");

    let skipped = app.sync(&world, json!({})).await?;
    assert_eq!(
        [
            &result(&skipped, "dropped")["status"],
            &skipped["status"]["sync"]["status"]
        ],
        ["PruneSkipped", "OutOfSync"]
    );
    assert_eq!(world.get(&there(&kept)).await?["data"]["n"], "2");
    app.sync(&world, json!({"prune": true})).await?;
    world.until_gone(&there(&dropped)).await?;
    let history = app.settled(&world, &commit).await?["status"]["history"].take();
    assert_eq!(
        list(&history)
            .iter()
            .map(|entry| &entry["id"])
            .collect::<Vec<_>>(),
        [1, 2]
    );
    assert_eq!(history[1]["initiatedBy"]["username"], "admin");
    Ok(())
}

#[tokio::test]
async fn health_follows_the_pods() -> Result<()> {
    let world = World::new("pods").await?;
    world
        .configure(
            "argocd-cmd-params-cm",
            json!({"controller.resource.health.persist": "true"}),
        )
        .await?;
    let crashing = deployment("web").ending("CrashLoopBackOff");
    world.push(std::slice::from_ref(&crashing));
    let app = world.app(automated(false, false)).await?;
    app.until(&world, "it is Progressing", |app| {
        is(app, "Synced", "Progressing")
    })
    .await?;
    world.push(&[crashing.with(json!({"spec": {"progressDeadlineSeconds": 1}}))]);
    let degraded = app
        .until(&world, "it is Degraded", |app| {
            is(app, "Synced", "Degraded")
        })
        .await?;
    assert_eq!(resource(&degraded, "web")["health"]["status"], "Degraded");
    app.settled(&world, &world.push(&[deployment("web")]))
        .await?;
    Ok(())
}

#[tokio::test]
async fn charts_kustomizations_and_every_kind_of_revision_sync() -> Result<()> {
    let world = World::new("sources").await?;
    world.repo.write(
        "app-helm/Chart.yaml",
        "{apiVersion: v2, name: chart, version: 1.0.0}",
    );
    let template = "{apiVersion: v1, kind: ConfigMap, metadata: {name: chart}, data: {
        given: '{{ .Values.given }}', kube: '{{ .Capabilities.KubeVersion.Minor }}', random: '{{ randAlpha 20 }}',
        apps: '{{ .Capabilities.APIVersions.Has \"argoproj.io/v1alpha1/Application\" }}'}}";
    world
        .repo
        .write("app-helm/templates/map.yaml", format!("---\n{template}"));
    world.repo.write(
        "app-kustomize/kustomization.yaml",
        "{namePrefix: k-, resources: [manifests.yaml]}",
    );
    world.stage("app-kustomize", &[config_map("map", json!({}))]);
    let first = world.push_to("app-pinned", &[config_map("pinned", json!({"n": "1"}))]);
    world.repo.annotated_tag("v1");
    world.repo.branch("next");
    let second = world.push_to("app-pinned", &[config_map("pinned", json!({"n": "2"}))]);

    let with_source = |suffix, source: Value| {
        world.application(
            suffix,
            automated(true, true).with(json!({"source": source})),
        )
    };
    let helm = world
        .add(with_source(
            "-helm",
            json!({"helm": {"valuesObject": {"given": "yes"}}}),
        ))
        .await?;
    let kustomize = world.add(with_source("-kustomize", json!({}))).await?;
    let pinned = world.add(with_source("-pinned", json!({}))).await?;
    assert_eq!(
        helm.settled(&world, &first).await?["status"]["sourceType"],
        "Helm"
    );
    assert_eq!(
        kustomize.settled(&world, &first).await?["status"]["sourceType"],
        "Kustomize"
    );
    world.get(&config_map("k-map", json!({}))).await?;
    for (revision, commit, n) in [
        ("next", &second, "2"),
        ("v1", &first, "1"),
        (&*second, &second, "2"),
        ("HEAD", &first, "1"),
    ] {
        pinned
            .patch(
                &world,
                json!({"spec": {"source": {"targetRevision": revision}}}),
            )
            .await?;
        pinned.settled(&world, commit).await?;
        assert_eq!(
            world.get(&config_map("pinned", json!({}))).await?["data"]["n"],
            n,
            "{revision}"
        );
    }

    // Only a hard refresh renders again what has not changed.
    let chart = config_map("chart", json!({}));
    helm.refresh(&world, "normal").await?;
    helm.settled(&world, &first).await?;
    let data = world.get(&chart).await?["data"].take();
    assert_eq!(
        [&data["given"], &data["kube"], &data["apps"]],
        ["yes", "34", "true"]
    );
    helm.refresh(&world, "hard").await?;
    world
        .until(&chart, "the chart is rendered again", |live| {
            live["data"]["random"] != data["random"]
        })
        .await?;
    Ok(())
}

#[tokio::test]
async fn several_sources_on_one_branch_share_a_commit_and_the_last_manifest_wins() -> Result<()> {
    let world = World::new("several").await?;
    world.stage(
        "one",
        &[
            config_map("both", json!({"from": "one"})),
            config_map("single", json!({})),
        ],
    );
    let commit = world.push_to("two", &[config_map("both", json!({"from": "two"}))]);
    let source =
        |path| json!({"repoURL": world.repo.url(), "path": path, "targetRevision": "main"});
    let app = world
        .app(
            automated(true, true)
                .with(json!({"source": null, "sources": [source("one"), source("two")]})),
        )
        .await?;
    let synced = app
        .until(&world, "it is Synced", |app| {
            is(app, "Synced", "Healthy") && app["operation"].is_null()
        })
        .await?;
    assert_eq!(
        synced["status"]["sync"]["revisions"],
        json!([commit, commit])
    );
    assert_eq!(
        synced["status"]["history"][0]["revisions"],
        json!([commit, commit])
    );
    assert!(
        conditions(&synced, "RepeatedResourceWarning").contains("two/manifests.yaml:1 is used"),
        "{synced}"
    );
    assert_eq!(
        world.get(&config_map("both", json!({}))).await?["data"]["from"],
        "two"
    );
    Ok(())
}
