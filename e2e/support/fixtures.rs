//! Small manifests, and ways to vary them.

use serde_json::{Value, json};

pub fn config_map(name: &str, data: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data})
}

pub fn namespace(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
}

/// One replica of a container named `main`. The simulated node pulls no image.
pub fn deployment(name: &str) -> Value {
    json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name},
        "spec": {
            "replicas": 1,
            "selector": {"matchLabels": {"app": name}},
            "template": {
                "metadata": {"labels": {"app": name}},
                "spec": {"containers": [{"name": "main", "image": "example.test/web:1"}]},
            },
        },
    })
}

/// A Job that is not retried.
pub fn job(name: &str) -> Value {
    let pod = json!({"restartPolicy": "Never", "containers": [{"name": "main", "image": "example.test/task:1"}]});
    json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": {"backoffLimit": 0, "template": {"spec": pod}}})
}

/// A namespaced kind `Widget` in `group`, at `v1`, with this schema for its `spec`.
pub fn widget_crd(group: &str, spec: Value) -> Value {
    let open = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let schema = json!({"type": "object", "properties": {"spec": spec, "status": open}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("widgets.{group}")},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": "Widget", "plural": "widgets"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}],
        },
    })
}

pub fn widget(group: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": format!("{group}/v1"), "kind": "Widget", "metadata": {"name": name}, "spec": spec})
}

/// A `spec` for [`super::World::app`], with automation on.
pub fn automated(prune: bool, self_heal: bool) -> Value {
    json!({"syncPolicy": {"automated": {"prune": prune, "selfHeal": self_heal}}})
}

pub trait Vary {
    /// Merges maps and replaces all else. A `null` is kept.
    fn with(self, changes: Value) -> Value;
    fn annotated(self, name: &str, value: &str) -> Value;
    /// What the simulated node makes of a workload's Pods.
    fn ending(self, outcome: &str) -> Value;
}

impl Vary for Value {
    fn with(mut self, changes: Value) -> Value {
        match (self.as_object_mut(), changes) {
            (Some(fields), Value::Object(changes)) => {
                for (name, change) in changes {
                    let old = fields.remove(&name).unwrap_or_default();
                    fields.insert(name, old.with(change));
                }
                self
            }
            (_, change) => change,
        }
    }

    fn annotated(self, name: &str, value: &str) -> Value {
        self.with(json!({"metadata": {"annotations": {name: value}}}))
    }

    fn ending(self, outcome: &str) -> Value {
        let template = json!({}).annotated(tiphys_sandbox::OUTCOME_ANNOTATION, outcome);
        self.with(json!({"spec": {"template": template}}))
    }
}
