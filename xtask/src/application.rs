//! Applications as an outside observer reads them.

use anyhow::Result;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, ListParams};
use kube::core::Request;
use kube::{Api, Client};
use serde::Deserialize;
use serde::de::IgnoredAny;
use tiphys_sandbox::Timestamp;

use crate::server::NAMESPACE;

pub fn api(client: Client) -> Api<DynamicObject> {
    objects(
        client,
        NAMESPACE,
        ["argoproj.io", "v1alpha1", "Application"],
    )
}

/// Of any group, version and kind.
pub fn objects(
    client: Client,
    namespace: &str,
    [group, version, kind]: [&str; 3],
) -> Api<DynamicObject> {
    let kind = GroupVersionKind::gvk(group, version, kind);
    Api::namespaced_with(client, namespace, &ApiResource::from_gvk(&kind))
}

pub async fn list(client: Client) -> Result<Vec<Progress>> {
    #[derive(Deserialize)]
    struct List {
        items: Vec<Progress>,
    }
    let request = Request::new(api(client.clone()).resource_url()).list(&ListParams::default())?;
    Ok(client.request::<List>(request).await?.items)
}

/// Only the fields that tell how far an Application has come, so that watching many is cheap.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Progress {
    pub metadata: Metadata,
    operation: Option<IgnoredAny>,
    status: Status,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    pub name: String,
    pub resource_version: String,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    sync: State,
    health: State,
    operation_state: State,
    conditions: Vec<State>,
    reconciled_at: String,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct State {
    status: String,
    revision: String,
    phase: String,
    message: String,
}

impl Progress {
    /// By an operation that has succeeded and been cleared.
    pub fn is_synced(&self) -> bool {
        self.status.sync.status == "Synced"
            && self.status.operation_state.phase == "Succeeded"
            && self.operation.is_none()
    }

    pub fn revision(&self) -> &str {
        &self.status.sync.revision
    }

    /// Its sync status and its health.
    pub fn state(&self) -> (&str, &str) {
        (&self.status.sync.status, &self.status.health.status)
    }

    pub fn is_done(&self) -> bool {
        self.is_synced() && self.status.health.status == "Healthy"
    }

    /// Whatever became of its last operation.
    pub fn is_at_rest(&self) -> bool {
        self.state() == ("Synced", "Healthy")
            && self.operation.is_none()
            && self.status.conditions.is_empty()
    }

    /// Whether a controller has compared it since then, and found it Synced and Healthy.
    pub fn is_confirmed_since(&self, since: Timestamp) -> bool {
        let at = self.status.reconciled_at.parse::<Timestamp>();
        self.state() == ("Synced", "Healthy") && at.is_ok_and(|at| at > since)
    }

    /// One line that says why an Application is not done.
    pub fn summary(&self) -> String {
        let Status {
            sync,
            health,
            operation_state: operation,
            conditions,
            ..
        } = &self.status;
        let conditions: Vec<_> = conditions.iter().map(|state| &state.message).collect();
        format!(
            "{}: sync {:?}, health {:?}, operation {:?} {:?}, conditions {conditions:?}",
            self.metadata.name, sync.status, health.status, operation.phase, operation.message
        )
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn done_needs_every_part() {
        let done = json!({"operation": null, "status": {
            "sync": {"status": "Synced"},
            "health": {"status": "Healthy"},
            "operationState": {"phase": "Succeeded"},
        }});
        assert!(Progress::deserialize(&done).unwrap().is_done());
        for (pointer, value) in [
            ("/operation", json!({"sync": {}})),
            ("/status", json!({})),
            ("/status/sync/status", json!("OutOfSync")),
            ("/status/health/status", json!("Progressing")),
            ("/status/operationState/phase", json!("Running")),
        ] {
            let mut app = done.clone();
            *app.pointer_mut(pointer).unwrap() = value;
            assert!(!Progress::deserialize(&app).unwrap().is_done(), "{pointer}");
        }
    }
}
