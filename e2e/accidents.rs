//! Commits and settings that must not cost anybody their data.

use crate::support::*;

async fn assert_untouched(world: &World, objects: &[&Value]) -> Result<()> {
    for object in objects {
        assert!(world.get(object).await?["metadata"]["deletionTimestamp"].is_null());
    }
    Ok(())
}

#[tokio::test]
async fn protection_added_by_hand_is_not_healed_away() -> Result<()> {
    let world = World::new("shielded").await?;
    let map = |name| config_map(name, json!({}));
    let app = world.app(automated(true, true)).await?;
    app.settled(
        &world,
        &world.push(&[map("stays"), map("data"), map("kept")]),
    )
    .await?;
    world
        .kubectl(&[
            "annotate",
            "configmap",
            "kept",
            "helm.sh/resource-policy=keep",
        ])
        .await?;
    world
        .kubectl(&[
            "annotate",
            "configmap",
            "data",
            "argocd.argoproj.io/sync-options=Prune=false",
            "note=mine",
        ])
        .await?;
    world
        .until(&map("data"), "the note is healed away", |live| {
            live["metadata"]["annotations"]["note"].is_null()
        })
        .await?;
    app.finished(&world).await?;
    world.push(&[map("stays")]);
    app.refresh(&world, "normal").await?;
    let synced = app.sync(&world, json!({"prune": true})).await?;
    assert_eq!(
        [
            &result(&synced, "data")["status"],
            &result(&synced, "kept")["status"]
        ],
        ["PruneSkipped"; 2]
    );
    assert_untouched(&world, &[&map("data"), &map("kept")]).await
}

#[tokio::test]
async fn what_holds_other_things_is_not_pruned_from_under_them() -> Result<()> {
    let world = World::new("holder").await?;
    world
        .configure(
            "argocd-cm",
            json!({"application.resourceTrackingMethod": "label"}),
        )
        .await?;
    // As charts label their CRDs.
    let crd = widget_crd("holder.example.test", json!({"type": "object"}))
        .with(json!({"metadata": {"labels": {"app.kubernetes.io/instance": "holder"}}}));
    let (home, data) = (namespace("holder"), config_map("data", json!({})));
    let itself = world.application("", automated(true, true));
    let first = world.push(&[crd.clone(), home.clone(), data.clone(), itself.clone()]);
    let app = world.add(itself.clone()).await?;
    app.settled(&world, &first).await?;

    world.push(std::slice::from_ref(&data));
    app.refresh(&world, "normal").await?;
    app.finished(&world).await?;
    let synced = app.sync(&world, json!({"prune": true})).await?;
    let results = list(&operation(&synced)["syncResult"]["resources"]);
    let skipped: Vec<_> = results
        .iter()
        .filter(|each| each["status"] == "PruneSkipped")
        .map(|each| &each["kind"])
        .collect();
    assert_eq!(skipped, ["Namespace", "Application"]);
    assert_untouched(&world, &[&crd, &home, &data, &itself]).await
}

#[tokio::test]
async fn a_cluster_scoped_kind_that_appears_in_mid_sync_is_neither_pruned_nor_smuggled_in()
-> Result<()> {
    let world = World::new("late-kind").await?;
    let group = "late-kind.example.test";
    let project =
        json!({"sourceRepos": ["*"], "destinations": [{"server": "*", "namespace": "*"}]});
    world.create(&json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "AppProject", "metadata": {"name": "team", "namespace": world.control}, "spec": project})).await?;
    world.stage(
        "app-team",
        &[
            config_map("team", json!({})),
            widget(group, "smuggled", json!({})),
        ],
    );
    let commit = world.push(&[
        config_map("map", json!({})),
        widget(group, "allowed", json!({})),
    ]);
    let policy = json!({"syncPolicy": {"syncOptions": ["SkipDryRunOnMissingResource=true"], "retry": {"limit": -1, "backoff": {"duration": "1s", "factor": 1}}}});
    let spec = automated(true, false).with(policy);
    let app = world.app(spec.clone()).await?;
    let team = world
        .add(world.application("-team", spec.with(json!({"project": "team"}))))
        .await?;
    // Each has applied its ConfigMap, and now waits for the kind.
    for name in ["map", "team"] {
        world
            .until(&config_map(name, json!({})), "it is applied", |_| true)
            .await?;
    }
    world
        .create(
            &widget_crd(group, json!({"type": "object"}))
                .with(json!({"spec": {"scope": "Cluster"}})),
        )
        .await?;
    app.settled(&world, &commit).await?;
    team.condition(&world, "SyncError", "clusterResourceWhitelist")
        .await?;
    let mut writes = world.writes_since(Timestamp::UNIX_EPOCH)?;
    writes.retain(|write| write.resource == "widgets");
    assert!(
        writes
            .iter()
            .all(|write| write.name == "allowed" && write.verb != "delete"),
        "{writes:?}"
    );
    Ok(())
}

#[tokio::test]
async fn turning_automation_off_stops_a_waiting_sync_from_pruning() -> Result<()> {
    let world = World::new("brakes").await?;
    let old = config_map("old", json!({}));
    let app = world.app(automated(true, false)).await?;
    app.settled(&world, &world.push(&[old.clone(), deployment("web")]))
        .await?;
    world.push(&[
        deployment("web"),
        job("migrate")
            .annotated("argocd.argoproj.io/hook", "PreSync")
            .ending("Running"),
    ]);
    app.until(&world, "the hook runs", |app| {
        result(app, "migrate")["hookPhase"] == "Running"
    })
    .await?;
    app.patch(&world, json!({"spec": {"syncPolicy": null}}))
        .await?;
    // A sync asked for meanwhile is refused aloud.
    app.request_sync(&world, json!({"resources": [{"group": "apps", "kind": "Deployment", "name": "web"}], "prune": false})).await?;
    eventually("there is an Event", || async {
        let events = world
            .kubectl(&[
                "--namespace",
                &world.control,
                "get",
                "events",
                "--field-selector=reason=OperationRefused",
            ])
            .await?;
        ensure!(events.contains("is dropped"), events);
        Ok(())
    })
    .await?;
    world.tell_pods("job-name=migrate", "Succeeded").await?;
    let done = app.finished(&world).await?;
    assert_eq!(
        result(&done, "old")["message"],
        "ignored (automated pruning has been turned off)"
    );
    assert_untouched(&world, &[&old]).await
}

#[tokio::test]
async fn an_object_that_needs_its_predecessors_port_is_still_applied_after_the_prune() -> Result<()>
{
    let world = World::new("handover").await?;
    let spec = json!({"type": "NodePort", "ports": [{"port": 80, "nodePort": 30011}]});
    let service = |name| json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": spec});
    let policy =
        json!({"syncPolicy": {"retry": {"limit": -1, "backoff": {"duration": "1s", "factor": 1}}}});
    let app = world.app(automated(true, false).with(policy)).await?;
    app.settled(&world, &world.push(&[service("old")])).await?;
    app.settled(&world, &world.push(&[service("new")])).await?;
    assert_eq!(world.live(&service("old")).await?, None);
    Ok(())
}
