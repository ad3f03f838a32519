//! The stored Applications that concern a set.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    sync::OnceLock,
    time::{Duration, Instant},
};

use serde::Deserialize;
use serde_json::value::RawValue;
use tiphys_cluster::Mirror;
use tiphys_manifest::{Digest, Object, Packed};
use tiphys_model::{HealthReport, HealthStatus, SyncCode, names::GROUP};

use crate::progress::Facts;

/// How long the reply to our own write stands in for an object that the watch does not show.
pub(crate) const WATCH_PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Name {
    pub namespace: String,
    pub name: String,
}

impl Name {
    /// From `NAMESPACE/NAME`.
    pub fn parse(text: &str) -> Self {
        let (namespace, name) = text.split_once('/').unwrap_or(("", text));
        Self {
            namespace: namespace.into(),
            name: name.into(),
        }
    }
}

/// The owner reference that is marked as the controller.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Owner {
    api_version: String,
    pub kind: String,
    pub name: String,
    controller: bool,
}

impl Owner {
    fn set(&self) -> Option<&str> {
        let is_ours = self.api_version.split('/').next() == Some(GROUP);
        (is_ours && self.kind == "ApplicationSet").then_some(&self.name)
    }
}

/// Only what every pass needs, since an Application's status may be long.
#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct View<'a> {
    metadata: MetadataView<'a>,
    spec: Option<&'a RawValue>,
    status: StatusView,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
struct MetadataView<'a> {
    uid: String,
    resource_version: String,
    deletion_timestamp: Option<String>,
    labels: Option<&'a RawValue>,
    annotations: Option<&'a RawValue>,
    finalizers: Option<&'a RawValue>,
    owner_references: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StatusView {
    sync: SyncView,
    health: HealthReport,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SyncView {
    status: Option<SyncCode>,
}

pub(crate) struct Child {
    pub stored: Packed,
    pub uid: String,
    pub version: u64,
    pub owner: Option<Owner>,
    pub is_deleting: bool,
    pub sync: Option<SyncCode>,
    pub health: Option<HealthStatus>,
    /// Of all that a set writes.
    shape: Digest,
    /// The wanted Application that this was last found to be equal to.
    pub settled_with: Option<Digest>,
    written_at: Option<Instant>,
    facts: OnceLock<Option<Facts>>,
}

impl Child {
    pub fn new(stored: Packed) -> Self {
        let json = stored.to_json();
        let view: View = serde_json::from_slice(&json).unwrap_or_default();
        let metadata = view.metadata;
        let owners = metadata.owner_references;
        let all = owners.and_then(|all| serde_json::from_str::<Vec<Owner>>(all.get()).ok());
        Self {
            owner: all.into_iter().flatten().find(|owner| owner.controller),
            uid: metadata.uid,
            version: metadata.resource_version.parse().unwrap_or(0),
            is_deleting: metadata.deletion_timestamp.is_some(),
            sync: view.status.sync.status,
            health: view.status.health.status,
            shape: Digest::of_json(&[
                view.spec,
                metadata.labels,
                metadata.annotations,
                metadata.finalizers,
                owners,
            ]),
            settled_with: None,
            written_at: None,
            facts: OnceLock::new(),
            stored,
        }
    }

    pub fn belongs_to(&self, set: &str) -> bool {
        self.owner.as_ref().and_then(Owner::set) == Some(set)
    }

    /// `None` if it cannot be read.
    pub fn facts(&self) -> Option<&Facts> {
        self.facts.get_or_init(|| Facts::of(&self.stored)).as_ref()
    }
}

/// A set's own Applications, and any others with a name that it wants. Our writes show at once.
#[derive(Default)]
pub(crate) struct Children {
    pub by_name: BTreeMap<String, Child>,
    /// The UIDs of those that we have deleted.
    deleted: HashSet<String>,
}

impl Children {
    /// `names` are those that may have come to concern the set.
    pub fn refresh(&mut self, mirror: &Mirror, set: &Name, names: &BTreeSet<&str>) {
        let mut before = std::mem::take(&mut self.by_name);
        let others = before.keys().filter(|name| !names.contains(name.as_str()));
        let all = Vec::from_iter(
            names
                .iter()
                .map(|name| name.to_string())
                .chain(others.cloned()),
        );
        for name in all {
            let child = newest(before.remove(&name), mirror.get(&set.namespace, &name));
            if let Some(mut child) = child
                && (child.belongs_to(&set.name) || names.contains(name.as_str()))
            {
                child.is_deleting |= self.deleted.contains(&child.uid);
                self.by_name.insert(name, child);
            }
        }
        let deleting = self.by_name.values().filter(|child| child.is_deleting);
        self.deleted = deleting.map(|child| child.uid.clone()).collect();
    }

    pub fn take_reply(&mut self, mut object: Object, settled_with: Option<Digest>) {
        object.remove(&["metadata", "managedFields"]);
        let child = Child {
            settled_with,
            written_at: Some(Instant::now()),
            ..Child::new(object.pack())
        };
        self.by_name.insert(object.name().into(), child);
    }

    pub fn take_deletion(&mut self, name: &str) {
        if let Some(child) = self.by_name.get_mut(name) {
            child.is_deleting = true;
            self.deleted.insert(child.uid.clone());
        }
    }

    pub fn awaits_watch(&self) -> bool {
        self.by_name.values().any(|it| it.written_at.is_some())
    }

    pub fn owned_by<'a>(&'a self, set: &'a str) -> impl Iterator<Item = (&'a str, &'a Child)> {
        let all = self.by_name.iter().map(|(name, it)| (name.as_str(), it));
        all.filter(move |(_, child)| child.belongs_to(set))
    }
}

fn newest(known: Option<Child>, stored: Option<Packed>) -> Option<Child> {
    match (known, stored) {
        (Some(known), Some(stored)) if known.stored == stored => Some(Child {
            written_at: None,
            ..known
        }),
        (Some(known), Some(stored)) => {
            let mut child = Child::new(stored);
            if known.written_at.is_some() && child.version < known.version {
                return Some(known);
            }
            child.settled_with = known.settled_with.filter(|_| child.shape == known.shape);
            Some(child)
        }
        (known, None) => known.filter(|it| {
            it.written_at
                .is_some_and(|at| at.elapsed() < WATCH_PATIENCE)
        }),
        (None, stored) => stored.map(Child::new),
    }
}

/// Which set each Application belongs to.
#[derive(Default)]
pub(crate) struct Owners {
    of_app: HashMap<Name, Name>,
    of_set: HashMap<Name, BTreeSet<String>>,
}

impl Owners {
    pub fn rebuild(&mut self, mirror: &Mirror) {
        *self = Self::default();
        for (namespace, name) in mirror.names() {
            self.update(mirror, Name { namespace, name });
        }
    }

    /// Returns the Application's set before and after.
    pub fn update(&mut self, mirror: &Mirror, app: Name) -> [Option<Name>; 2] {
        let may_have_one = |stored: &Packed| stored.mentions(&["\"ApplicationSet\""]);
        let stored = mirror.get(&app.namespace, &app.name).filter(may_have_one);
        let owner = stored.and_then(|stored| Child::new(stored).owner);
        let after = owner.as_ref().and_then(Owner::set).map(|name| Name {
            namespace: app.namespace.clone(),
            name: name.into(),
        });
        let before = self.of_app.remove(&app);
        if let Some(set) = &before
            && let Some(names) = self.of_set.get_mut(set)
            && names.remove(&app.name)
            && names.is_empty()
        {
            self.of_set.remove(set);
        }
        if let Some(set) = &after {
            (self.of_set.entry(set.clone()).or_default()).insert(app.name.clone());
            self.of_app.insert(app, set.clone());
        }
        [before, after]
    }

    pub fn children_of(&self, set: &Name) -> BTreeSet<String> {
        self.of_set.get(set).cloned().unwrap_or_default()
    }
}
