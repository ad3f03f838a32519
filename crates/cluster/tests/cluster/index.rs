//! The live index against a real control plane.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use serde_json::json;
use tiphys_cluster::{Cluster, Connection, Deletion, Effect, Interest, Lens, Wake};
use tiphys_manifest::{GroupKind, Key, Object};
use tiphys_model::{Health, HealthStatus, Propagation};
use tiphys_sandbox::eventually;

/// Tracks by the label `owner`, and notes the kinds of which it is shown whole objects.
#[derive(Default)]
struct ByLabel {
    seen_whole: Mutex<Vec<String>>,
}

impl Lens for ByLabel {
    fn excludes(&self, kind: &GroupKind) -> bool {
        kind.kind == "Event"
    }

    fn assesses(&self, kind: &GroupKind) -> bool {
        kind.kind == "Pod"
    }

    fn application<'a>(&self, object: &'a Object) -> Option<&'a str> {
        if !object.at(&["data"]).is_null() {
            self.seen_whole.lock().push(object.kind().into());
        }
        object.label("owner")
    }

    fn health(&self, object: &Object) -> Option<Health> {
        (object.str_at(&["status", "phase"]) == "Running")
            .then(|| Health::new(HealthStatus::Healthy, ""))
    }
}

#[tokio::test]
async fn the_index_follows_owners_and_keeps_only_what_is_needed() -> Result<()> {
    let sandbox = tiphys_sandbox::Cluster::start().await?;
    // More than fit on the first page of a list.
    let secret = |n| json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": format!("s{n}")}, "stringData": {"a": "b"}});
    let secrets = json!({"apiVersion": "v1", "kind": "List", "items": (0..60).map(secret).collect::<Vec<_>>()});
    sandbox
        .kubectl(&["create", "--filename=-"], &secrets.to_string())
        .await?;

    let config = super::config(sandbox.kubeconfig()).await?;
    let (lens, woken) = (
        Arc::new(ByLabel::default()),
        Arc::new(Mutex::new(Vec::new())),
    );
    let log = woken.clone();
    let cluster = Cluster::new(Connection::new(config)?, lens.clone(), move |wake| {
        if let Wake::Application(app) = wake {
            log.lock().push(app.to_owned());
        }
    });
    tokio::spawn(cluster.clone().follow());
    cluster.listed().await;
    assert_eq!(
        cluster
            .roots_in("default")
            .iter()
            .filter(|(key, _)| key.is_secret())
            .count(),
        60
    );
    assert_eq!(*lens.seen_whole.lock(), [""; 0]);

    // Our own write shows at once, and then all that it leads to.
    let pod = json!({"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"name": "main", "image": "example.test/web:1"}]}});
    let web = Object::new(json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": "web", "namespace": "default", "labels": {"owner": "shop"}},
        "spec": {"replicas": 2, "selector": {"matchLabels": {"app": "web"}}, "template": pod},
    }));
    let created = cluster.apply(&web, Effect::Real).await?.object;
    assert_eq!(cluster.managed_by("shop"), [web.key()]);
    let tree = eventually("the tree reaches running Pods", || async {
        let tree = cluster.tree([web.key()].iter());
        ensure!(
            tree.iter()
                .filter(|node| node.entry.health.is_some())
                .count()
                == 2,
            "{tree:?}"
        );
        Ok(tree)
    })
    .await?;
    let kinds: Vec<_> = tree
        .iter()
        .map(|node| {
            (
                &*node.key.kind,
                node.parent.as_ref().map(|parent| &*parent.kind),
            )
        })
        .collect();
    assert_eq!(
        kinds,
        [
            ("Deployment", None),
            ("ReplicaSet", Some("Deployment")),
            ("Pod", Some("ReplicaSet")),
            ("Pod", Some("ReplicaSet"))
        ]
    );
    assert_eq!(*tree[3].entry.images, ["example.test/web:1".into()]);

    // A declared object wakes its application though nothing tracks it; its neighbours do not.
    let declared = Key::new("", "Secret", "default", "s7");
    cluster.set_interest(
        "vault",
        Interest {
            keys: vec![declared.clone()],
            namespace: None,
        },
    );
    eventually("Secrets are read whole", || async {
        (lens.seen_whole.lock().len() >= 60)
            .then_some(())
            .context("not yet")
    })
    .await?;
    for name in ["s6", "s7"] {
        sandbox
            .kubectl(&["annotate", "secret", name, "touched=yes"], "")
            .await?;
    }
    let wakes = || woken.lock().iter().filter(|app| *app == "vault").count();
    eventually("the change is seen", || async {
        (wakes() > 0).then_some(()).context("not yet")
    })
    .await?;
    let entry = cluster.observe(&declared).await?.context("it exists")?;
    assert_eq!(
        cluster
            .object(&declared, &entry, "")
            .await?
            .context("it exists")?
            .annotation("touched"),
        Some("yes")
    );
    assert_eq!(wakes(), 1);

    // A kind's schema can be had as soon as the kind is served.
    for group in ["a.example.test", "b.example.test", "c.example.test"] {
        let version = json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}});
        let crd = json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("widgets.{group}")},
            "spec": {"group": group, "scope": "Cluster", "names": {"kind": "Widget", "plural": "widgets"}, "versions": [version]},
        });
        cluster.apply(&Object::new(crd), Effect::Real).await?;
        let widget = Object::new(json!({"apiVersion": format!("{group}/v1"), "kind": "Widget"}));
        cluster
            .await_kind(
                &widget.group_kind(),
                "v1",
                std::time::Duration::from_secs(60),
            )
            .await;
        assert!(
            cluster
                .with_openapi(&widget, |openapi| openapi.to_string().contains("Widget"))
                .await?
        );
    }

    // A delete hits only the object that was observed, as it was observed.
    let deletion = |uid, resource_version| Deletion {
        uid,
        resource_version,
        propagation: Propagation::Background,
    };
    cluster
        .delete(&web.key(), deletion("another", None))
        .await?;
    let stale = cluster
        .delete(
            &web.key(),
            deletion(created.uid(), Some(created.resource_version())),
        )
        .await;
    assert!(stale.is_err_and(|error| error.is_conflict()));
    assert!(
        cluster
            .observe(&web.key())
            .await?
            .is_some_and(|entry| !entry.deleting)
    );
    cluster
        .delete(&web.key(), deletion(created.uid(), None))
        .await?;
    assert!(
        cluster
            .observe(&web.key())
            .await?
            .is_none_or(|entry| entry.deleting)
    );
    eventually("it is forgotten", || async {
        cluster
            .managed_by("shop")
            .is_empty()
            .then_some(())
            .context("not yet")
    })
    .await?;

    // A kind whose list fails may hold anything.
    let is_complete = |wanted: bool| {
        let is_so = cluster.is_complete() == wanted;
        async move { is_so.then_some(()).context("not yet") }
    };
    let schema = json!({"openAPIV3Schema": {"type": "object"}});
    let version =
        |name, storage| json!({"name": name, "served": true, "storage": storage, "schema": schema});
    let mut crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": "widgets.example.test"},
        "spec": {"group": "example.test", "scope": "Cluster", "names": {"kind": "Widget", "plural": "widgets"}, "versions": [version("v1", true)]},
    });
    let apply = async |object: &serde_json::Value| {
        (sandbox.kubectl(&["apply", "--filename=-"], &object.to_string())).await
    };
    apply(&crd).await?;
    let widget =
        json!({"apiVersion": "example.test/v1", "kind": "Widget", "metadata": {"name": "a"}});
    eventually("the kind is served", || apply(&widget)).await?;
    eventually("every kind is listed", || is_complete(true)).await?;
    let url = format!("https://{}/", tiphys_sandbox::Port::reserve()?);
    let webhook = json!({"conversionReviewVersions": ["v1"], "clientConfig": {"url": url}});
    crd["spec"]["versions"] = json!([version("v1", true), version("v2", false)]);
    crd["spec"]["conversion"] = json!({"strategy": "Webhook", "webhook": webhook});
    apply(&crd).await?;
    eventually("its list has failed", || async {
        cluster.relist();
        cluster.listed().await;
        is_complete(false).await
    })
    .await
}
