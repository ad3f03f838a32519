//! A requested sync, and the record of its progress.

use tiphys_manifest::Key;

use crate::{
    NameValue, NamespaceMetadata, Source, SyncOptions, Time,
    application::{one_or_many, one_or_many_revisions},
};

words! {
    /// How far an operation, or one task of it, has come.
    pub enum Phase {
        Running,
        Terminating,
        Succeeded,
        Failed,
        #[default]
        Error,
    }

    /// What a sync did to one object.
    pub enum ResultCode {
        Synced,
        #[default]
        SyncFailed,
        Pruned,
        PruneSkipped,
    }

    /// The parts of a sync, in the order in which they run.
    pub enum SyncPhase {
        PreSync,
        #[default]
        Sync,
        PostSync,
        SyncFail,
    }
}

impl Phase {
    pub fn is_finished(self) -> bool {
        !matches!(self, Self::Running | Self::Terminating)
    }

    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::Error)
    }
}

records! {
    pub struct Operation {
        optional {
            sync: Option<SyncRequest>,
            initiated_by: Initiator,
            /// Notes for people to read.
            info: Vec<NameValue>,
            retry: Retry,
        }
    }

    pub struct Initiator {
        optional {
            username: String,
            automated: bool,
        }
    }

    /// How a failed sync is tried again.
    pub struct Retry {
        optional {
            /// The number of retries. Negative means no end.
            limit: i64,
            backoff: Option<Backoff>,
            /// Retry with the latest revision, not the one that failed.
            refresh: bool,
        }
    }

    pub struct Backoff {
        optional {
            /// The first pause: 5s if absent. A bare number is seconds.
            duration: String,
            /// What each pause is multiplied by: 2 if absent.
            factor: Option<i64>,
            /// The longest pause: 3m if absent.
            max_duration: String,
        }
    }

    pub struct SyncRequest {
        optional {
            /// The spec's target revision if empty.
            revision: String,
            revisions: Vec<String>,
            /// Used in place of the spec's source, as a rollback does.
            source: Option<Source>,
            sources: Vec<Source>,
            /// Used in place of any source.
            manifests: Vec<String>,
            /// Sync only these objects.
            resources: Vec<ResourceSelection>,
            prune: bool,
            dry_run: bool,
            sync_options: SyncOptions,
            sync_strategy: Option<SyncStrategy>,
            /// How many self-heals in a row led to this one.
            auto_heal_attempts_count: i64,
        }
    }

    pub struct ResourceSelection {
        required {
            kind: String,
            name: String,
        }
        optional {
            group: String,
            namespace: String,
        }
    }

    /// `apply` runs no hooks; `hook`, the default, does.
    pub struct SyncStrategy {
        optional {
            apply: Option<Strategy>,
            hook: Option<Strategy>,
        }
    }

    pub struct Strategy {
        optional {
            /// Delete and create an object that cannot be updated.
            force: bool,
        }
    }

    /// The running or the last operation.
    pub struct OperationState {
        required {
            operation: Operation,
            phase: Phase,
            started_at: Time,
        }
        optional {
            message: String,
            /// Also set, while the phase is Running, between a failure and its retry.
            finished_at: Option<Time>,
            retry_count: i64,
            sync_result: Option<SyncResult>,
        }
    }

    pub struct SyncResult {
        required {
            revision: String,
        }
        optional {
            revisions: Vec<String>,
            source: Option<Source>,
            sources: Vec<Source>,
            resources: Vec<ResourceResult>,
            managed_namespace_metadata: Option<NamespaceMetadata>,
        }
    }

    pub struct ResourceResult {
        required {
            group: String,
            version: String,
            kind: String,
            namespace: String,
            name: String,
        }
        optional {
            status: Option<ResultCode>,
            message: String,
            /// Empty unless the object is a hook.
            hook_type: String,
            /// The task's progress, whether it is a hook or not.
            hook_phase: Option<Phase>,
            sync_phase: Option<SyncPhase>,
            images: Vec<String>,
        }
    }
}

impl SyncRequest {
    pub fn all_sources(&self) -> &[Source] {
        one_or_many(&self.source, &self.sources)
    }

    pub fn all_revisions(&self) -> &[String] {
        one_or_many_revisions(&self.revision, &self.revisions)
    }

    pub fn is_partial(&self) -> bool {
        !self.resources.is_empty()
    }

    pub fn selects(&self, key: &Key) -> bool {
        !self.is_partial()
            || self
                .resources
                .iter()
                .any(|selection| selection.matches(key))
    }

    pub fn runs_hooks(&self) -> bool {
        !self.is_partial()
            && self
                .sync_strategy
                .as_ref()
                .is_none_or(|s| s.apply.is_none())
    }

    pub fn is_forced(&self) -> bool {
        let strategy = self.sync_strategy.as_ref();
        strategy
            .and_then(|s| s.apply.as_ref().or(s.hook.as_ref()))
            .is_some_and(|s| s.force)
    }
}

impl ResourceSelection {
    pub fn of(key: &Key) -> Self {
        let Key {
            group,
            kind,
            namespace,
            name,
        } = key.clone();
        Self {
            group,
            kind,
            namespace,
            name,
        }
    }

    /// An empty namespace matches any.
    pub fn matches(&self, key: &Key) -> bool {
        self.name == key.name
            && key.is(&self.group, &self.kind)
            && (self.namespace.is_empty() || self.namespace == key.namespace)
    }
}

impl SyncResult {
    pub fn all_sources(&self) -> &[Source] {
        one_or_many(&self.source, &self.sources)
    }

    pub fn all_revisions(&self) -> &[String] {
        one_or_many_revisions(&self.revision, &self.revisions)
    }
}

impl ResourceResult {
    pub fn key(&self) -> Key {
        Key::new(&self.group, &self.kind, &self.namespace, &self.name)
    }

    pub fn is_hook(&self) -> bool {
        !self.hook_type.is_empty()
    }
}

impl OperationState {
    pub fn results(&self) -> &[ResourceResult] {
        self.sync_result
            .as_ref()
            .map_or(&[], |result| &result.resources)
    }

    pub fn is_waiting_to_retry(&self) -> bool {
        self.phase == Phase::Running && self.finished_at.is_some()
    }
}
