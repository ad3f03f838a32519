//! Which of the objects that have left an application's source may be deleted.

use std::time::{Duration, Instant};

use tiphys_manifest::{Key, Object};
use tiphys_model::{
    Application, Consent, Departure, Destination, Operation, Source, SyncCode, SyncOptions,
    names::{ROLLOUT_INITIATOR, SKIP_RECONCILE},
};
use tiphys_policy::guard;
use tiphys_source::Freshness;
use tiphys_sync::Prunable;

use crate::{context::Context, desired::Desired, fleet::asks_to_be_skipped, observe::Observations};

/// How long the deletion of a Namespace waits for other applications to finish rendering.
const RENDER_PATIENCE: Duration = Duration::from_secs(30);
/// Long enough for the applications that one commit wakes to begin.
const RENDER_HEAD_START: Duration = Duration::from_millis(200);
const STATUS_POLL: Duration = Duration::from_secs(1);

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
                // Tracking never marks one, but a chart may give it the tracking label.
                || key.is_crd()
                || live.traits.hook().is_some()
                || context.forbids(key).is_some()
                || is_managed_namespace(context, key)
            {
                continue;
            }
            let is_on = |departure| context.departures.has(departure);
            let spared = if live.traits.keep && is_on(Departure::KeepStopsPruning) {
                Some("helm.sh/resource-policy is keep".to_owned())
            } else if context.is_itself(&live.uid) && is_on(Departure::DeletionGuard) {
                Some("it is this application itself".to_owned())
            } else if key.is_namespace()
                && is_on(Departure::KeepSharedNamespaces)
                && is_in_use(&key.name, desired)
            {
                Some("the source still puts objects in it".to_owned())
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

    fn spare_doomed(&mut self, why: &str) {
        for prunable in self
            .all
            .iter_mut()
            .filter(|prunable| self.doomed.binary_search(&prunable.key).is_ok())
        {
            prunable.spared = Some(why.to_owned());
        }
    }
}

/// What an operation may prune. Automation is checked again here, since a retry or a later wave may
/// meet another revision, policy or cluster than the one it was decided on.
pub(crate) fn for_operation(
    context: &Context,
    app: &Application,
    desired: &Desired,
    observations: &Observations,
    operation: &Operation,
) -> Vec<Prunable> {
    let options = operation
        .sync
        .as_ref()
        .map_or(context.options(), |request| &request.sync_options);
    let mut extraneous = Extraneous::find(context, desired, observations, options);
    // A set turns automation off, and then syncs in its place.
    let automated = match operation.initiated_by.username == ROLLOUT_INITIATOR {
        true => context.spec.sync_policy.automated.as_ref(),
        false => context.spec.automated(),
    };
    let why = match automated.filter(|automated| automated.prune) {
        _ if !operation.initiated_by.automated => None,
        None => Some("automated pruning has been turned off"),
        // The guard could not count them.
        Some(_) if !observations.errors.is_empty() => Some("some objects cannot be read"),
        Some(automated) if !automated.allow_empty && desired.resources().next().is_none() => {
            Some("it would leave the application empty")
        }
        Some(_)
            if !guard::is_confirmed(operation)
                && extraneous.is_held(context, app, observations) =>
        {
            Some("held by the deletion guard")
        }
        Some(_) => None,
    };
    why.into_iter().for_each(|why| extraneous.spare_doomed(why));
    extraneous.all
}

/// By the application's own objects, or by those of a child that may have yet to be created.
fn is_in_use(namespace: &str, desired: &Desired) -> bool {
    let deploys_there =
        |child: Object| child.str_at(&["spec", "destination", "namespace"]) == namespace;
    desired.resources().any(|item| {
        item.key.namespace == namespace
            || (item.key.is_application() && deploys_there(item.manifest.object.unpack()))
    })
}

/// A Namespace that moves from the manifests to `managedNamespaceMetadata` has not left.
fn is_managed_namespace(context: &Context, key: &Key) -> bool {
    let spec = &context.spec;
    key.is_namespace()
        && key.name == spec.destination.namespace
        && spec.sync_policy.managed_namespace_metadata.is_some()
}

/// Another application that declares this Namespace of this cluster: by its last render, or by its status, which
/// still says so while its source is broken.
pub(crate) fn declared_elsewhere(context: &Context, key: &Key) -> Option<String> {
    if !key.is_namespace() || !context.departures.has(Departure::KeepSharedNamespaces) {
        return None;
    }
    let shared = context.shared;
    let rendered = context
        .cluster()
        .declared_by(key)
        .into_iter()
        .filter(|other| **other != *context.instance)
        .min();
    let is_here = |app: &Object| {
        let to = serde_json::from_value(app.at(&["spec", "destination"]).clone());
        let to: Destination = to.unwrap_or_default();
        match shared.fleet.resolve(&to, &context.config) {
            Ok(found) => found.server == context.place.server(),
            // A name that means no one cluster now may have meant this one.
            Err(_) => !to.name.is_empty(),
        }
    };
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
            && is_here(app)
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

/// One commit may move a Namespace to another application, which must have had its say. Returns
/// whether all have.
pub(crate) async fn await_other_renders(context: &Context<'_>) -> bool {
    tokio::time::sleep(RENDER_HEAD_START).await;
    let mut rendering = context.place.link.rendering.subscribe();
    let all = async {
        let _ = rendering.wait_for(|count| *count == 0).await;
        if !context.shared.shards.standing().has_all() {
            await_other_replicas(context).await;
        }
    };
    tokio::time::timeout(RENDER_PATIENCE, all).await.is_ok()
}

/// Until each application of theirs that follows one of our sources is compared at its latest revision.
async fn await_other_replicas(context: &Context<'_>) {
    let shared = context.shared;
    loop {
        let mut latest = Vec::new();
        for (source, remote) in context.spec.all_sources().iter().zip(context.remotes()) {
            let now = Freshness::AsOf(Instant::now());
            if let Ok(snapshot) = shared.repositories.resolve(&remote, now).await {
                latest.push((source, snapshot.revision().to_owned()));
            }
        }
        let is_behind = |app: &Application| {
            let to = shared.fleet.resolve(&app.spec.destination, &context.config);
            let is_there = to.is_ok_and(|to| to.server == context.place.server() && !to.is_skipped);
            is_there && is_compared_before(app, &latest)
        };
        let names = shared.applications.names().into_iter();
        let theirs = names.filter(|(namespace, name)| !shared.owns(namespace, name));
        let mut theirs = (theirs.filter_map(|(namespace, name)| shared.stored(&namespace, &name)))
            .filter_map(|app| app.parse().ok());
        if !theirs.any(|app| is_behind(&app)) {
            return;
        }
        tokio::time::sleep(STATUS_POLL).await;
    }
}

/// One that cannot be compared, or is not to be, will have no say.
fn is_compared_before(app: &Application, latest: &[(&Source, String)]) -> bool {
    let sync = app.status.sync.as_ref();
    if app.metadata.deletion_timestamp.is_some()
        || asks_to_be_skipped(app.metadata.annotation(SKIP_RECONCILE))
        || sync.is_some_and(|sync| sync.status == SyncCode::Unknown)
    {
        return false;
    }
    let has = |revision: &String| {
        sync.is_some_and(|sync| sync.revision == *revision || sync.revisions.contains(revision))
    };
    let follows = |ours: &Source| {
        app.spec.all_sources().iter().any(|it| {
            (&it.repo_url, &it.chart, &it.target_revision)
                == (&ours.repo_url, &ours.chart, &ours.target_revision)
        })
    };
    (latest.iter()).any(|(source, revision)| follows(source) && !has(revision))
}
