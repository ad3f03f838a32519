//! Which of the objects that have left an application's source may be deleted.

use std::time::Duration;

use tiphys_manifest::{Key, Object};
use tiphys_model::{Application, Consent, Departure, SyncOptions};
use tiphys_policy::guard;
use tiphys_sync::Prunable;

use crate::{context::Context, desired::Desired, observe::Observations};

/// How long the deletion of a Namespace waits for other applications to finish rendering.
const RENDER_PATIENCE: Duration = Duration::from_secs(30);
/// Long enough for the applications that one commit wakes to begin.
const RENDER_HEAD_START: Duration = Duration::from_millis(200);

pub(crate) struct Extraneous {
    /// Every tracked object that the source lacks, hooks and what the project forbids aside.
    pub all: Vec<Prunable>,
    /// Those that a pruning sync would delete.
    pub doomed: Vec<Key>,
}

impl Extraneous {
    pub fn find(
        context: &Context,
        desired: &Desired,
        observations: &Observations,
        options: &SyncOptions,
    ) -> Self {
        let mut found = Self {
            all: Vec::new(),
            doomed: Vec::new(),
        };
        for (key, seen) in observations.managed() {
            let live = &seen.live;
            if desired.declares(key)
                || live.traits.hook().is_some()
                || context.forbids(key).is_some()
                || is_managed_namespace(context, key)
            {
                continue;
            }
            let spared = if live.traits.keep && context.departures.has(Departure::KeepStopsPruning)
            {
                Some("helm.sh/resource-policy is keep".to_owned())
            } else {
                declared_elsewhere(context, key)
                    .map(|other| format!("the application {other} declares it too"))
            };
            if spared.is_none()
                && !live.deleting
                && live.traits.options.consent("Prune", options) != Consent::Refused
            {
                found.doomed.push(key.clone());
            }
            found.all.push(Prunable {
                key: key.clone(),
                spared,
            });
        }
        found
    }

    /// Whether the deletion guard keeps automation from deleting them.
    pub fn is_held(
        &self,
        context: &Context,
        app: &Application,
        observations: &Observations,
    ) -> bool {
        let existing = observations
            .managed()
            .filter(|(_, seen)| seen.live.traits.hook().is_none() && !seen.live.deleting);
        context.departures.has(Departure::DeletionGuard)
            && guard::holds(app, &self.doomed, existing.map(|(key, _)| key))
    }

    pub fn spare_doomed(&mut self, why: &str) {
        for prunable in self
            .all
            .iter_mut()
            .filter(|prunable| self.doomed.binary_search(&prunable.key).is_ok())
        {
            prunable.spared = Some(why.to_owned());
        }
    }
}

/// A Namespace that moves from the manifests to `managedNamespaceMetadata` has not left.
fn is_managed_namespace(context: &Context, key: &Key) -> bool {
    let spec = &context.spec;
    key.is_namespace()
        && key.name == spec.destination.namespace
        && spec.sync_policy.managed_namespace_metadata.is_some()
}

/// Another application that declares this Namespace: by its last render, or by its status, which
/// still says so while its source is broken.
pub(crate) fn declared_elsewhere(context: &Context, key: &Key) -> Option<String> {
    if !key.is_namespace() || !context.departures.has(Departure::KeepSharedNamespaces) {
        return None;
    }
    let shared = context.shared;
    let rendered = shared
        .cluster
        .declared_by(key)
        .into_iter()
        .filter(|other| **other != *context.instance)
        .min();
    let lists_it = |app: &Object| {
        let is_it = |resource: &serde_json::Value| {
            resource["kind"] == "Namespace"
                && resource["group"].is_null()
                && resource["name"] == *key.name
                && resource["requiresPruning"] != true
        };
        app.key() != context.key
            && !app.is_being_deleted()
            && app.list_at(&["status", "resources"]).iter().any(is_it)
    };
    let listed = || {
        shared
            .applications
            .all()
            .iter()
            .map(|app| app.unpack())
            .find(lists_it)
            .map(|app| app.name().to_owned())
    };
    rendered.map(Into::into).or_else(listed)
}

/// One commit may move a Namespace to another application, which must have had its say.
pub(crate) async fn await_other_renders(context: &Context<'_>) {
    tokio::time::sleep(RENDER_HEAD_START).await;
    let mut rendering = context.shared.rendering.subscribe();
    let _ = tokio::time::timeout(RENDER_PATIENCE, rendering.wait_for(|count| *count == 0)).await;
}
