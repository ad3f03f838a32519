//! What lists and streams know of one version of an Application, without reading it again.

use std::{
    collections::BTreeMap,
    sync::{Arc, LazyLock, OnceLock},
};

use serde::{Deserialize, de::IgnoredAny};
use serde_json::value::RawValue;
use tiphys_manifest::{Digest, Object, Packed};
use tiphys_model::{Destination, HealthStatus, SyncCode};

use super::fields::Fields;

/// The manifests of a local sync are never shown, since they may hold Secrets.
const LOCAL_MANIFESTS: [&str; 2] = [
    "operation.sync.manifests",
    "status.operationState.operation.sync.manifests",
];
static SLIM: LazyLock<Fields> = LazyLock::new(|| {
    Fields::without([
        "status.resources",
        "status.history",
        "status.operationState.syncResult",
        "status.reconciledAt",
    ])
});
static COUNTERS: LazyLock<Fields> =
    LazyLock::new(|| Fields::without(["metadata.resourceVersion", "metadata.generation"]));

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Form {
    Full,
    Slim,
}

/// The same for all versions of an Application.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct Id {
    pub namespace: Box<str>,
    pub name: Box<str>,
    pub uid: Box<str>,
}

pub(super) struct Row {
    pub id: Arc<Id>,
    pub version: u64,
    pub project: Box<str>,
    pub labels: Box<[(Box<str>, Box<str>)]>,
    pub sources: Box<[Source]>,
    pub destination: Destination,
    pub sync: SyncCode,
    pub health: HealthStatus,
    /// Kubernetes writes times in UTC, so they sort as text.
    pub created_at: Box<str>,
    pub synced_at: Box<str>,
    /// Shared with the mirror.
    pub packed: Packed,
    has_local_manifests: bool,
    slim_digest: OnceLock<Digest>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Source {
    #[serde(rename = "repoURL")]
    pub repo_url: Box<str>,
    pub path: Box<str>,
    pub chart: Box<str>,
}

#[derive(Deserialize)]
struct Outline<'a> {
    metadata: Metadata,
    #[serde(default)]
    spec: Spec,
    #[serde(default)]
    operation: Operation,
    #[serde(borrow)]
    status: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    namespace: Box<str>,
    name: Box<str>,
    uid: Box<str>,
    resource_version: String,
    creation_timestamp: Box<str>,
    labels: BTreeMap<Box<str>, Box<str>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    project: Box<str>,
    source: Option<Source>,
    sources: Vec<Source>,
    destination: Destination,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Operation {
    sync: Request,
}

#[derive(Default, Deserialize)]
struct Request {
    manifests: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    sync: Verdict<SyncCode>,
    health: Verdict<HealthStatus>,
    operation_state: OperationState,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Verdict<T: Default> {
    status: T,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct OperationState {
    operation: Operation,
    started_at: Box<str>,
    finished_at: Option<Box<str>>,
}

impl Row {
    pub fn new(packed: Packed) -> Result<Self, serde_json::Error> {
        let json = packed.to_json();
        let Outline {
            metadata,
            spec,
            operation,
            status,
        } = serde_json::from_slice(&json)?;
        let status = status.map(|status| serde_json::from_str::<Status>(status.get()));
        let is_unreadable = matches!(status, Some(Err(_)));
        let status = status.and_then(Result::ok).unwrap_or_default();
        let state = status.operation_state;
        Ok(Self {
            id: Arc::new(Id {
                namespace: metadata.namespace,
                name: metadata.name,
                uid: metadata.uid,
            }),
            version: metadata.resource_version.parse().unwrap_or(0),
            project: match spec.project.is_empty() {
                true => "default".into(),
                false => spec.project,
            },
            labels: metadata.labels.into_iter().collect(),
            sources: match spec.sources.is_empty() {
                true => spec.source.into_iter().collect(),
                false => spec.sources.into(),
            },
            destination: spec.destination,
            sync: status.sync.status,
            health: status.health.status,
            created_at: metadata.creation_timestamp,
            synced_at: state.finished_at.unwrap_or(state.started_at),
            has_local_manifests: is_unreadable
                || operation.sync.manifests.is_some()
                || state.operation.sync.manifests.is_some(),
            slim_digest: OnceLock::new(),
            packed,
        })
    }

    pub fn label(&self, name: &str) -> Option<&str> {
        let (_, value) = self.labels.iter().find(|(key, _)| **key == *name)?;
        Some(value)
    }

    /// As callers may see it.
    pub fn text(&self, form: Form) -> Vec<u8> {
        let mut text = self.packed.to_json();
        if self.has_local_manifests {
            text = Fields::without(LOCAL_MANIFESTS).apply(&text);
        }
        match form {
            Form::Full => text,
            Form::Slim => SLIM.apply(&text),
        }
    }

    /// Of the slim form, less the numbers that every write moves.
    pub fn slim_digest(&self) -> Digest {
        let digest = || Digest::of(&COUNTERS.apply(&self.text(Form::Slim)));
        *self.slim_digest.get_or_init(digest)
    }
}

/// As callers may see it.
pub(super) fn shown(mut app: Object) -> Object {
    app.remove(&["metadata", "managedFields"]);
    hide_local_manifests(&mut app);
    app
}

pub(crate) fn hide_local_manifests(app: &mut Object) {
    for path in LOCAL_MANIFESTS {
        app.remove(&Vec::from_iter(path.split('.')));
    }
}
