//! The gauges of Applications.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::Timestamp;
use serde::{Deserialize, de::IgnoredAny};
use tiphys_manifest::Packed;
use tiphys_metrics::{Scrape, catalog::*, normalized_repository, truth, without_login};
use tiphys_model::{
    Automated, ConditionKind, Destination, HealthStatus, Phase, SyncCode, Time, instance_name,
};

use crate::{Controller, context::Context, document::Document, fleet::asks_to_be_skipped, summary};

/// In the message of a sync that has come to an object with `Prune=confirm`.
const AWAITS_CONFIRMATION: &str = "waiting for pruning confirmation";

/// The little of an Application that gauges tell of. Passing over the rest of its text is many
/// times faster than reading it.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Outline {
    metadata: Metadata,
    spec: Spec,
    operation: Option<IgnoredAny>,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    labels: BTreeMap<String, String>,
    annotations: Annotations,
    deletion_timestamp: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
struct Annotations {
    #[serde(rename = "argocd.argoproj.io/skip-reconcile")]
    skip_reconcile: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    project: String,
    destination: Destination,
    source: Source,
    sources: Vec<Source>,
    sync_policy: SyncPolicy,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Source {
    #[serde(rename = "repoURL")]
    repo_url: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SyncPolicy {
    automated: Option<Automated>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    sync: Revised,
    health: Health,
    conditions: Vec<Condition>,
    operation_state: Option<OperationState>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Health {
    status: HealthStatus,
}

/// A comparison, or a sync's result, which has no status.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Revised {
    status: SyncCode,
    revision: String,
    revisions: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Condition {
    r#type: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct OperationState {
    phase: Phase,
    message: String,
    started_at: Option<Time>,
    operation: Operation,
    sync_result: Revised,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Operation {
    sync: SyncRequest,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct SyncRequest {
    dry_run: bool,
}

/// By server, namespace and project: how many objects are unclaimed, and of those how many each
/// application declares.
type Orphans = HashMap<[String; 3], (usize, HashMap<Box<str>, usize>)>;

impl Controller {
    /// Returns the servers that they deploy to.
    pub(super) fn report_applications(&self, scrape: &mut Scrape) -> BTreeSet<String> {
        let (shared, config) = (&self.shared, self.shared.config());
        let (mut servers, mut orphans) = (BTreeSet::new(), Orphans::new());
        for (namespace, name) in &shared.applications.names() {
            let stored = shared.stored(namespace, name);
            let Some(stored) = stored.filter(|_| self.owns(namespace, name)) else {
                continue;
            };
            // One that cannot be read is still there, with all unknown.
            let app: Outline = stored.parse().unwrap_or_default();
            let project = Some(&*app.spec.project).filter(|name| !name.is_empty());
            let project = project.unwrap_or("default");
            let cluster = shared.fleet.resolve(&app.spec.destination, &config);
            // As in Argo CD: the status of one that is left alone says nothing about the present.
            if asks_to_be_skipped(app.metadata.annotations.skip_reconcile.as_deref())
                || cluster.as_ref().is_ok_and(|cluster| cluster.is_skipped)
            {
                continue;
            }
            let server = cluster.as_ref().map_or("", |cluster| &cluster.server);
            let id = [&**namespace, name, project];
            app.report_state(scrape, id, &without_login(server));
            app.report_troubles(scrape, id);

            let place = [server, &app.spec.destination.namespace, project];
            let instance = instance_name(namespace, name, &shared.namespace);
            let count = self.count_orphans(&stored, &instance, place, &mut orphans);
            scrape.add(&APP_ORPHANS, &id, count as f64);
            if !servers.contains(server) {
                servers.insert(server.to_owned());
            }
        }
        servers
    }

    /// Also where the project wants no warning of them, and the passes therefore never look.
    fn count_orphans(
        &self,
        stored: &Packed,
        instance: &str,
        place @ [_, namespace, project]: [&str; 3],
        known: &mut Orphans,
    ) -> usize {
        let project = self.shared.projects.get(project).ok();
        let Some(project) = project.filter(|it| it.spec.orphaned_resources.is_some()) else {
            return 0;
        };
        let find = || {
            let document = Document::new(stored.unpack()).ok();
            let Some(document) = document.filter(|_| !namespace.is_empty()) else {
                return Default::default();
            };
            let context = Context::new(&self.shared, &document.app);
            let keys = summary::unclaimed(&context, &project, namespace);
            let mut declared = HashMap::new();
            for app in keys
                .iter()
                .flat_map(|key| context.cluster().declared_by(key))
            {
                *declared.entry(app).or_default() += 1;
            }
            (keys.len(), declared)
        };
        let (all, declared) = known.entry(place.map(Into::into)).or_insert_with(find);
        all.saturating_sub(declared.get(instance).copied().unwrap_or(0))
    }
}

impl Outline {
    fn report_state(&self, scrape: &mut Scrape, id: [&str; 3], server: &str) {
        let Self {
            metadata,
            spec,
            status,
            ..
        } = self;
        let ([namespace, name, project], options) = (id, tiphys_metrics::options());
        let automated = spec.sync_policy.automated.as_ref();
        let source = spec.sources.first().unwrap_or(&spec.source);
        let operation = match (&metadata.deletion_timestamp, &self.operation) {
            (Some(_), _) => "delete",
            (None, Some(_)) => "sync",
            (None, None) => "",
        };
        let labels = [
            namespace,
            name,
            project,
            truth(automated.is_some_and(|it| it.enabled != Some(false))),
            &normalized_repository(&source.repo_url),
            server,
            &spec.destination.namespace,
            status.sync.status.as_str(),
            status.health.status.as_str(),
            operation,
        ];
        scrape.add(&APP_INFO, &labels, 1.0);
        let label = |key: &str| metadata.labels.get(key).map(String::as_str);
        scrape.add_labels(&APP_LABELS, &id, &options.application_labels, label);
    }

    fn report_troubles(&self, scrape: &mut Scrape, id @ [namespace, name, project]: [&str; 3]) {
        let mut counts = BTreeMap::<&str, u32>::new();
        for condition in &self.status.conditions {
            *counts.entry(&condition.r#type).or_default() += 1;
        }
        let state = self.status.operation_state.as_ref();
        let running = state.filter(|state| !state.phase.is_finished());
        if counts.contains_key(ConditionKind::DeletionHeldWarning.as_str())
            || running.is_some_and(|state| state.message.starts_with(AWAITS_CONFIRMATION))
        {
            scrape.add(&APP_DELETION_HELD, &id, 1.0);
        }
        let chosen = &tiphys_metrics::options().application_conditions;
        for (kind, count) in counts {
            let labels = [namespace, name, project, kind];
            if chosen.iter().any(|each| each == kind) {
                scrape.add(&APP_CONDITION, &labels, count.into());
            }
            match kind.parse() {
                _ if kind.ends_with("Error") => scrape.add(&APP_ERROR, &labels, 1.0),
                Ok(ConditionKind::HandAddedFieldWarning) => scrape.add(&APP_HAND_ADDED, &id, 1.0),
                _ => {}
            }
        }
        match state {
            Some(state) if !state.phase.is_finished() => {
                let now = Timestamp::now();
                let age = now.duration_since(state.started_at.map_or(now, Time::timestamp));
                scrape.add(&APP_SYNC_RUNNING, &id, age.as_secs().max(0) as f64);
            }
            Some(state) if state.is_standing_failure(&self.status.sync) => {
                scrape.add(&APP_SYNC_FAILED, &id, 1.0);
            }
            _ => {}
        }
    }
}

impl OperationState {
    /// A revert may leave nothing to sync, and so no later operation to take this one's place.
    fn is_standing_failure(&self, now: &Revised) -> bool {
        let then = &self.sync_result;
        let is_mended = now.status == SyncCode::Synced
            && (&now.revision, &now.revisions) != (&then.revision, &then.revisions);
        self.phase.is_failure() && !self.operation.sync.dry_run && !is_mended
    }
}
