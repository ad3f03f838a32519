//! Backing off from an API server that refuses requests, and from one that does not answer.

use anyhow::{Result, ensure};
use futures::future::{join_all, try_join_all};
use serde_json::json;
use tiphys_cluster::{Connection, Resource};
use tiphys_manifest::Object;
use tiphys_sandbox::eventually;

#[tokio::test]
async fn an_overloaded_server_gets_fewer_requests_and_none_is_lost() -> Result<()> {
    let sandbox = tiphys_sandbox::Cluster::start().await?;
    let object = |kind, spec| json!({"apiVersion": "flowcontrol.apiserver.k8s.io/v1", "kind": kind, "metadata": {"name": "narrow"}, "spec": spec});
    let limited = json!({"nominalConcurrencyShares": 1, "borrowingLimitPercent": 0, "limitResponse": {"type": "Reject"}});
    let all = json!({"verbs": ["*"], "apiGroups": ["*"], "resources": ["*"], "namespaces": ["*"]});
    let rule =
        json!({"subjects": [{"kind": "User", "user": {"name": "hasty"}}], "resourceRules": [all]});
    let items = [
        object(
            "PriorityLevelConfiguration",
            json!({"type": "Limited", "limited": limited}),
        ),
        object(
            "FlowSchema",
            json!({"priorityLevelConfiguration": {"name": "narrow"}, "rules": [rule]}),
        ),
    ];
    let list = json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string();
    sandbox.kubectl(&["create", "--filename=-"], &list).await?;
    let grant = "create clusterrolebinding hasty --clusterrole=cluster-admin --user=hasty";
    (sandbox.kubectl(&Vec::from_iter(grant.split(' ')), "")).await?;
    let mut config = super::config(&sandbox.unprivileged_kubeconfig_for("hasty")?).await?;
    let connection = Connection::new(config.clone())?;
    let maps = Resource::namespaced("", "v1", "ConfigMap", "configmaps");
    eventually("the limit is in force", || async {
        let state = ["get", "flowschema/narrow", "-ojsonpath={.status}"];
        ensure!(sandbox.kubectl(&state, "").await?.contains("Found"));
        Ok(connection.list(&maps, "default", "").await?)
    })
    .await?;

    let metadata =
        json!({"generateName": "burst-", "namespace": "default", "labels": {"in": "burst"}});
    let map = Object::new(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}));
    try_join_all((0..200).map(|_| connection.create(&maps, &map, "test"))).await?;
    assert!(connection.request_limit() < 64);
    assert_eq!(connection.list(&maps, "default", "in").await?.len(), 200);

    let relay = sandbox.relay()?;
    relay.set_black_hole(true);
    config.cluster_url = relay.url("https").parse()?;
    let connection = Connection::new(config)?;
    let slowed = eventually("the limit has fallen", || async {
        ensure!(connection.request_limit() < 64);
        Ok(relay.accepted_connections())
    });
    tokio::select! {
        _ = join_all((0..500).map(|_| connection.get(&maps, "default", "any"))) => panic!("answered"),
        // A few are probes.
        opened = slowed => assert!((64..80).contains(&opened?)),
    }
    Ok(())
}
