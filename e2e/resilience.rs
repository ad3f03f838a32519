//! Crashes, restarts, and clusters that are not as they should be.

use crate::support::*;

#[tokio::test]
async fn a_sync_killed_halfway_converges_after_a_restart() -> Result<()> {
    let mut world = World::new("halfway").await?;
    let maps = |names: std::ops::Range<u32>, n: &str| {
        names
            .map(|name| config_map(&format!("map-{name:02}"), json!({"n": n})))
            .collect::<Vec<_>>()
    };
    let app = world.app(automated(true, false)).await?;
    app.settled(&world, &world.push(&maps(0..20, "1"))).await?;

    // A Pod that does not start keeps the sync between its waves.
    let gate = deployment("gate")
        .ending("Pending")
        .annotated("argocd.argoproj.io/sync-wave", "-1");
    let commit = world.push(&[maps(5..60, "2"), vec![gate]].concat());
    app.until(&world, "the sync waits", |app| {
        text(&operation(app)["message"]).contains("waiting for healthy")
    })
    .await?;
    world.kill()?;
    world.tell_pods("app=gate", "Ready").await?;
    // Killed again as soon as the second wave is seen to be under way.
    world.spawn()?;
    world
        .until(&maps(5..6, "")[0], "the second wave has begun", |live| {
            live["data"]["n"] == "2"
        })
        .await?;
    world.start().await?;

    let settled = app.settled(&world, &commit).await?;
    assert_eq!(list(&settled["status"]["history"]).len(), 2);
    let live = world
        .kubectl(&[
            "get",
            "configmaps",
            r#"--output=jsonpath={range .items[?(@.data.n)]}{.metadata.name}={.data.n} {end}"#,
        ])
        .await?;
    assert_eq!(
        live,
        (5..60)
            .map(|name| format!("map-{name:02}=2 "))
            .collect::<String>()
    );
    Ok(())
}

#[tokio::test]
async fn the_controller_outlasts_missing_crds_a_dead_api_group_and_a_server_restart() -> Result<()>
{
    let mut world = World::alone("weather", Crds::None).await?;
    let server = world.spawn()?;
    eventually("it says what is missing", || async {
        let (code, body) = server.get("/readyz").await?;
        ensure!(
            code == 503 && body.contains("tiphys manifests --crds"),
            body
        );
        Ok(())
    })
    .await?;
    assert_eq!(server.get("/healthz").await?.0, 200);
    let spec = json!({"group": "dead.example.test", "version": "v1", "service": {"namespace": "default", "name": "absent"},
        "groupPriorityMinimum": 100, "versionPriority": 100, "insecureSkipTLSVerify": true});
    world.create(&json!({"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": {"name": "v1.dead.example.test"}, "spec": spec})).await?;
    world
        .kubectl_with(
            &["create", "--filename=-"],
            &world.cli(&["manifests", "--crds"]).await?,
        )
        .await?;
    world.server.as_ref().unwrap().ready().await?;

    // A kind that appears later is followed like any other.
    let group = "weather.example.test";
    let gadget = widget(group, "gadget", json!({"size": 1}));
    let map = config_map("map", json!({"n": "1"}));
    world.stage(
        "app-dead",
        &[widget("dead.example.test", "lost", json!({}))],
    );
    let commit = world.push(&[gadget.clone(), map.clone()]);
    let retry =
        json!({"syncPolicy": {"retry": {"limit": -1, "backoff": {"duration": "1s", "factor": 1}}}});
    let app = world.app(automated(true, true).with(retry)).await?;
    let dead = world.add(world.application("-dead", json!({}))).await?;
    app.condition(&world, "SyncError", "is its CRD installed")
        .await?;
    world
        .create(&widget_crd(
            group,
            json!({"type": "object", "properties": {"size": {"type": "integer"}}}),
        ))
        .await?;
    app.settled(&world, &commit).await?;
    dead.condition(
        &world,
        "ComparisonError",
        "dead.example.test is not answering",
    )
    .await?;

    // The restart expires every watch, and the changes are made before any is back.
    let tiphys = world.server.as_ref().unwrap().process.pid().to_string();
    let signal = |name| {
        std::process::Command::new("sh")
            .args(["-c", &format!("kill -{name} {tiphys}")])
            .status()
    };
    signal("STOP")?;
    world.kubectl(&["delete", "configmap", "map"]).await?;
    world
        .kubectl(&[
            "patch",
            "widget",
            "gadget",
            "--type=merge",
            "--patch",
            r#"{"spec":{"size":2}}"#,
        ])
        .await?;
    world.cluster.compact_etcd().await?;
    world.cluster.restart_api_server().await?;
    signal("CONT")?;
    world
        .until(&gadget, "the edit is undone", |live| {
            live["spec"]["size"] == 1
        })
        .await?;
    app.settled(&world, &commit).await?;
    world.kubectl(&["delete", "configmap", "map"]).await?;
    world.until(&map, "it is back", |_| true).await?;

    world.cluster.stop_api_server().await?;
    let server = world.server.as_ref().unwrap();
    eventually("it is not ready", || async {
        (server.get("/readyz").await?.0 == 503)
            .then_some(())
            .ok_or(anyhow::anyhow!("ready"))
    })
    .await?;
    let commit = world.push(&[gadget.with(json!({"spec": {"size": 3}})), map]);
    world.cluster.start_api_server().await?;
    app.settled(&world, &commit).await?;

    assert_eq!(
        world.server.as_mut().unwrap().process.terminate()?.code(),
        Some(0)
    );
    let lines: Vec<Value> = world
        .log()
        .lines()
        .map(serde_json::from_str)
        .collect::<Result<_, _>>()?;
    assert!(lines.iter().any(|line| line["app"] == "weather"
        && line["reason"] == "OperationCompleted"
        && line["level"] == "INFO"));
    assert_eq!(lines.last().unwrap()["message"], "stopping");
    Ok(())
}
