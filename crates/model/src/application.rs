//! The Application resource and its spec.

use std::collections::BTreeMap;

use crate::{NameValue, Operation, Retry, Source, SourceHydrator, Status, SyncOptions, Time};

records! {
    /// The part of an object's metadata that Tiphys reads.
    pub struct Metadata {
        optional {
            name: String,
            namespace: String,
            uid: String,
            resource_version: String,
            labels: BTreeMap<String, String>,
            annotations: BTreeMap<String, String>,
            finalizers: Vec<String>,
            deletion_timestamp: Option<Time>,
        }
    }

    /// Objects in a cluster that are kept equal to manifests in a repository.
    pub struct Application {
        required {
            metadata: Metadata,
            spec: Spec,
        }
        optional {
            /// A request for a sync. The controller removes it when the sync ends.
            operation: Option<Operation>,
            status: Status,
        }
    }

    /// What to deploy, where, and when.
    pub struct Spec {
        required {
            /// The AppProject whose limits apply.
            project: String,
            destination: Destination,
        }
        optional {
            source: Option<Source>,
            /// Several sources, used in place of `source`.
            sources: Vec<Source>,
            source_hydrator: Option<SourceHydrator>,
            sync_policy: SyncPolicy,
            ignore_differences: Vec<IgnoreDifferences>,
            /// Notes for people to read.
            info: Vec<NameValue>,
            /// How many syncs the history keeps: 10 if absent.
            revision_history_limit: Option<i64>,
        }
    }

    /// A cluster, by URL or by name, and a namespace in it.
    pub struct Destination {
        optional {
            server: String,
            name: String,
            /// Given to the objects that name no namespace themselves.
            namespace: String,
        }
    }

    /// When and how to sync.
    pub struct SyncPolicy {
        optional {
            automated: Option<Automated>,
            sync_options: SyncOptions,
            retry: Option<Retry>,
            managed_namespace_metadata: Option<NamespaceMetadata>,
        }
    }

    /// Sync without being asked.
    pub struct Automated {
        optional {
            /// True if absent.
            enabled: Option<bool>,
            /// Delete the objects that have left the source.
            prune: bool,
            /// Undo changes made in the cluster.
            self_heal: bool,
            /// Let pruning delete every object.
            allow_empty: bool,
        }
    }

    /// Labels and annotations for the namespace that `CreateNamespace=true` makes.
    pub struct NamespaceMetadata {
        optional {
            labels: BTreeMap<String, String>,
            annotations: BTreeMap<String, String>,
        }
    }

    /// Fields of matching objects that do not count as drift.
    pub struct IgnoreDifferences {
        required {
            kind: String,
        }
        optional {
            group: String,
            name: String,
            namespace: String,
            json_pointers: Vec<String>,
            jq_path_expressions: Vec<String>,
            managed_fields_managers: Vec<String>,
        }
    }
}

impl Metadata {
    pub fn annotation(&self, name: &str) -> Option<&str> {
        self.annotations.get(name).map(String::as_str)
    }

    pub fn has_finalizer(&self, name: &str) -> bool {
        self.finalizers.iter().any(|finalizer| finalizer == name)
    }
}

impl Application {
    /// The name that tracking writes on the application's objects.
    pub fn instance_name(&self, control_namespace: &str) -> String {
        instance_name(
            &self.metadata.namespace,
            &self.metadata.name,
            control_namespace,
        )
    }

    /// When someone last confirmed this application's held deletions.
    pub fn deletion_approved_at(&self) -> Option<Time> {
        self.metadata
            .annotation(crate::names::DELETION_APPROVED)?
            .parse()
            .ok()
    }
}

/// See [`Application::instance_name`].
pub fn instance_name(namespace: &str, name: &str, control_namespace: &str) -> String {
    if namespace == control_namespace {
        name.to_owned()
    } else {
        format!("{namespace}_{name}")
    }
}

impl Spec {
    pub fn project_name(&self) -> &str {
        if self.project.is_empty() {
            "default"
        } else {
            &self.project
        }
    }

    /// `sources` if there are any, else `source`.
    pub fn all_sources(&self) -> &[Source] {
        one_or_many(&self.source, &self.sources)
    }

    /// Status then uses the plural fields (`revisions`, `sources`), even for a list of one.
    pub fn has_source_list(&self) -> bool {
        !self.sources.is_empty()
    }

    /// The automation settings, if automation is on.
    pub fn automated(&self) -> Option<&Automated> {
        self.sync_policy
            .automated
            .as_ref()
            .filter(|automated| automated.enabled != Some(false))
    }
}

pub(crate) fn one_or_many<'a, T>(one: &'a Option<T>, many: &'a [T]) -> &'a [T] {
    if many.is_empty() {
        one.as_slice()
    } else {
        many
    }
}

pub(crate) fn one_or_many_revisions<'a>(one: &'a String, many: &'a [String]) -> &'a [String] {
    if many.is_empty() && !one.is_empty() {
        std::slice::from_ref(one)
    } else {
        many
    }
}
