//! The control plane: identities, the audit log, restarts and compaction.

use anyhow::{Result, ensure};
use jiff::Timestamp;
use tiphys_sandbox::{Cluster, ClusterOptions, eventually};

use crate::{kubectl, prints, shared_cluster};

#[tokio::test]
async fn the_audit_log_lists_one_users_writes() -> Result<()> {
    let cluster = shared_cluster().await?;
    let kubeconfig = cluster.kubeconfig_for("audited")?;
    let as_user = async |line: &str| {
        let flag = format!("--kubeconfig={}", kubeconfig.display());
        let arguments: Vec<_> = line.split(' ').chain([flag.as_str()]).collect();
        cluster.kubectl(&arguments, "").await
    };
    as_user("create configmap audited").await?;
    let since = Timestamp::now();
    as_user("get configmap audited").await?;
    as_user("auth can-i get pods").await?;
    kubectl(cluster, "label configmap audited by=admin").await?;
    as_user("label configmap audited a=b --dry-run=server").await?;
    as_user("delete configmap audited").await?;

    let writes = eventually("the delete is recorded", || async {
        let writes = cluster.writes("audited")?;
        ensure!(writes.iter().any(|write| write.verb == "delete"));
        Ok(writes)
    })
    .await?;
    let seen: Vec<_> = (writes.iter())
        .map(|w| {
            let object = format!("{}/{}/{}", w.resource, w.namespace, w.name);
            format!("{} {object} {} {}", w.verb, w.dry_run, w.code)
        })
        .collect();
    let expected = [
        "create configmaps/default/audited false 201",
        "patch configmaps/default/audited true 200",
        "delete configmaps/default/audited false 200",
    ];
    assert_eq!(seen, expected);
    assert_eq!(cluster.writes_since("audited", since)?, writes[1..]);
    Ok(())
}

#[tokio::test]
async fn rbac_holds_back_an_unprivileged_user() -> Result<()> {
    let cluster = shared_cluster().await?;
    let kubeconfig = cluster.unprivileged_kubeconfig_for("visitor")?;
    let flag = format!("--kubeconfig={}", kubeconfig.display());
    let error = (cluster.kubectl(&["get", "secrets", &flag], "").await).unwrap_err();
    assert!(error.to_string().contains(r#"User "visitor" cannot list"#));
    Ok(())
}

#[tokio::test]
async fn a_restart_keeps_the_data_the_controllers_and_the_node() -> Result<()> {
    let cluster = &Cluster::start().await?;
    assert!(cluster.writes("admin").is_err(), "auditing is opt-in");
    let create = "create configmap kept -o jsonpath={.metadata.resourceVersion}";
    let version = kubectl(cluster, create).await?;

    cluster.stop_api_server().await?;
    assert!(cluster.client().apiserver_version().await.is_err());
    cluster.compact_etcd().await?;
    cluster.compact_etcd().await?;
    cluster.start_api_server().await?;

    kubectl(cluster, "get configmap kept").await?;
    let old = format!("/api/v1/configmaps?resourceVersionMatch=Exact&resourceVersion={version}");
    let error = (kubectl(cluster, &format!("get --raw {old}")).await).unwrap_err();
    assert!(error.to_string().contains("too old"), "{error}");
    kubectl(cluster, "create deployment after --image=app").await?;
    let ready = "get deployment after -o jsonpath={.status.readyReplicas}";
    prints(cluster, ready, "1").await
}

#[tokio::test]
async fn a_program_that_cannot_start_is_reported_with_its_log() {
    let options = ClusterOptions {
        api_server_flags: vec!["--no-such-flag".into()],
        ..ClusterOptions::default()
    };
    let error = Cluster::start_with(options)
        .await
        .err()
        .unwrap()
        .to_string();
    assert!(error.starts_with("kube-apiserver ended"), "{error}");
    assert!(error.contains("unknown flag: --no-such-flag"), "{error}");
}
