//! The benchmark's apps: what Git holds for each, and its Application.

use anyhow::Result;
use kube::api::DynamicObject;
use kube::{Api, Client};
use serde_json::{Value, json};
use tiphys_sandbox::Repo;

use crate::{application, server};

/// Where every app's objects go.
pub const NAMESPACE: &str = "bench";

/// The plural names of what [`objects`] returns, in order.
pub const RESOURCES: [&str; 3] = ["configmaps", "services", "deployments"];

pub fn names(apps: usize) -> impl Iterator<Item = String> {
    (0..apps).map(|number| format!("app-{number}"))
}

pub fn config_maps(client: Client) -> Api<DynamicObject> {
    application::objects(client, NAMESPACE, ["", "v1", "ConfigMap"])
}

pub fn objects(name: &str) -> [Value; 3] {
    let labels = json!({"app": name});
    let metadata = json!({"name": name, "labels": labels});
    [
        json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": metadata,
            "data": {"greeting": format!("Hello from {name}")},
        }),
        json!({
            "apiVersion": "v1",
            "kind": "Service",
            "metadata": metadata,
            "spec": {"clusterIP": "None", "selector": labels, "ports": [{"port": 80}]},
        }),
        json!({
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": metadata,
            "spec": {
                "replicas": 0,
                "selector": {"matchLabels": labels},
                "template": {
                    "metadata": {"labels": labels},
                    "spec": {"containers": [{"name": "app", "image": "busybox:1.37"}]},
                },
            },
        }),
    ]
}

/// Each app is a directory of its name.
pub fn commit(repo: &Repo, apps: usize) -> Result<()> {
    for name in names(apps) {
        for (resource, object) in RESOURCES.iter().zip(objects(&name)) {
            repo.write(
                format!("{name}/{resource}.yaml"),
                serde_saphyr::to_string(&object)?,
            );
        }
    }
    repo.commit("Add the apps");
    Ok(())
}

pub fn application(name: &str, repo_url: &str) -> Value {
    json!({
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Application",
        "metadata": {"name": name, "namespace": server::NAMESPACE},
        "spec": {
            "project": "default",
            "source": {"repoURL": repo_url, "targetRevision": "main", "path": name},
            "destination": {"server": "https://kubernetes.default.svc", "namespace": NAMESPACE},
            "syncPolicy": {"automated": {"prune": true, "selfHeal": true}},
        },
    })
}
