//! What the index keeps of one object.

use tiphys_manifest::{GroupKind, Object};
use tiphys_model::{Health, Time};

use crate::body::Body;

/// How the index reads objects, and which kinds it looks at.
pub trait Lens: Send + Sync {
    fn excludes(&self, kind: &GroupKind) -> bool;
    /// Whether the kind has a health, for which metadata is not enough.
    fn assesses(&self, kind: &GroupKind) -> bool;
    /// The application that the object's own tracking names.
    fn application<'a>(&self, object: &'a Object) -> Option<&'a str>;
    /// Asked of objects that others own. It must be quick: the kind's watch waits for it.
    fn health(&self, object: &Object) -> Option<Health>;
    /// What a tree shows of an object that others own, in a form of the lens's choosing.
    fn details(&self, _: &Object) -> Option<Box<str>> {
        None
    }
    /// Whether it is as intended that some kinds may not be listed.
    fn expects_refusals(&self) -> bool {
        false
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub uid: Box<str>,
    pub resource_version: Box<str>,
    pub application: Option<Box<str>>,
    pub owners: Box<[Owner]>,
    pub created: Time,
    pub deleting: bool,
    /// From [`Lens::details`].
    pub details: Option<Box<str>>,
    /// Only of an object that has an owner.
    pub health: Option<Health>,
    /// Only of a Pod.
    pub images: Box<[Box<str>]>,
    /// The whole object, kept only while an application tracks or declares it.
    pub(crate) body: Option<Body>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Owner {
    pub kind: GroupKind,
    pub name: Box<str>,
    pub uid: Box<str>,
}

impl Entry {
    /// From metadata alone.
    pub(crate) fn outline(object: &Object, lens: &dyn Lens) -> Self {
        let owner = |reference: &serde_json::Value| {
            let text = |field: &str| reference[field].as_str().unwrap_or_default();
            let group = text("apiVersion")
                .rsplit_once('/')
                .map_or("", |(group, _)| group);
            Owner {
                kind: GroupKind::new(group, text("kind")),
                name: text("name").into(),
                uid: text("uid").into(),
            }
        };
        let owners = object.list_at(&["metadata", "ownerReferences"]);
        let created = object.str_at(&["metadata", "creationTimestamp"]);
        Self {
            uid: object.uid().into(),
            resource_version: object.resource_version().into(),
            application: lens.application(object).map(Into::into),
            owners: owners.iter().map(owner).collect(),
            created: created.parse().unwrap_or_default(),
            details: owners.first().and_then(|_| lens.details(object)),
            deleting: object.is_being_deleted(),
            health: None,
            images: Box::default(),
            body: None,
        }
    }

    /// From the whole object, which is not kept.
    pub(crate) fn summary(object: &Object, lens: &dyn Lens) -> Self {
        let mut entry = Self::outline(object, lens);
        if !entry.owners.is_empty() {
            entry.health = lens.health(object);
        }
        if object.group().is_empty() && object.kind() == "Pod" {
            let containers = ["initContainers", "containers"]
                .into_iter()
                .flat_map(|list| object.list_at(&["spec", list]));
            entry.images = containers
                .filter_map(|container| container["image"].as_str())
                .map(Into::into)
                .collect();
        }
        entry
    }

    /// The whole object, if it is kept.
    pub fn object(&self) -> Option<Object> {
        self.body.as_ref()?.object()
    }

    /// The application that may prune it. What has an owner is its owner's to delete.
    pub fn managed_by(&self) -> Option<&str> {
        self.application
            .as_deref()
            .filter(|_| self.owners.is_empty())
    }
}
