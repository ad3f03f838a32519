//! One pass over an application that is being deleted.

use std::collections::BTreeSet;

use base64::{Engine, engine::general_purpose::STANDARD};
use jiff::Timestamp;
use tiphys_cluster::{Effect, Error, Resource};
use tiphys_manifest::{Key, Object};
use tiphys_model::{
    ConditionKind::{DeletionError, DeletionHeldWarning},
    Departure, HealthStatus, ResourceStatus, SyncCode, Time,
    names::*,
};
use tiphys_policy::project::{Violation, check_application};
use tiphys_sync::{
    Action, Attempt,
    deletion::{self, Next},
};

use crate::{
    compare::how_to_confirm,
    conditions::{Conditions, some_of},
    context::{Context, IN_CLUSTER},
    document::Interrupted,
    events::Severity,
    execute::{Executor, Repeats},
    hand_added::Removal,
    observe::Observations,
    pass::{Loaded, Pass},
    report, sparing,
    targets::Targets,
};

impl Pass<'_> {
    pub async fn delete(&mut self, loaded: &Loaded, deleted_at: Time) -> Result<(), Interrupted> {
        if self.running().is_some() {
            self.drive().await?;
            self.document.save(self.context.shared).await?;
        }
        if !self
            .document
            .app
            .metadata
            .finalizers
            .iter()
            .any(|finalizer| deletion::is_ours(finalizer))
        {
            return Ok(());
        }
        let conditions = match self.remove_objects(loaded, deleted_at).await {
            Ok(Some(finalizers)) => {
                return self
                    .remove_finalizers(|finalizer| finalizers.contains(&finalizer))
                    .await;
            }
            Ok(None) => Conditions::default(),
            Err(Obstacle::Unresolvable(cause)) => {
                let message = format!("Its objects are left where they are, because {cause}");
                self.context.shared.events.emit(
                    &self.document.app,
                    "ResourceDeleted",
                    Severity::Warning,
                    &message,
                );
                return self.remove_finalizers(deletion::is_ours).await;
            }
            Err(Obstacle::Held(why)) => Conditions::of(
                DeletionHeldWarning,
                format!(
                    "{why}. {}. {}",
                    how_to_confirm(self.context),
                    how_to_leave(self.context)
                ),
            ),
            Err(Obstacle::Failed(cause)) => {
                self.outlook.retry = true;
                Conditions::of(
                    DeletionError,
                    format!("{cause}. {}", how_to_leave(self.context)),
                )
            }
        };
        let now = Time::from(Timestamp::now());
        let app = &mut self.document.app;
        app.status.conditions = conditions.replacing(&app.status.conditions, now);
        app.metadata.annotations.remove(REFRESH);
        report::set_health(app, HealthStatus::Progressing, now);
        self.document.save(self.context.shared).await
    }

    async fn remove_finalizers(
        &mut self,
        is_done: impl Fn(&str) -> bool,
    ) -> Result<(), Interrupted> {
        self.document
            .app
            .metadata
            .finalizers
            .retain(|finalizer| !is_done(finalizer));
        self.wake_at(Some(Timestamp::now()));
        self.document.save(self.context.shared).await
    }

    /// Returns the finalizers whose work is done, or `None` while it goes on.
    async fn remove_objects(
        &mut self,
        loaded: &Loaded,
        deleted_at: Time,
    ) -> Result<Option<Vec<&'static str>>, Obstacle> {
        let context = self.context;
        let confirmed = self
            .document
            .app
            .deletion_approved_at()
            .is_some_and(|at| at >= deleted_at);
        let ground = self.check_ground(confirmed).await?;
        let finalizers = self.document.app.metadata.finalizers.clone();
        let attempt = Attempt::of_deletion(&self.document.app.metadata.uid, deleted_at);
        let hooks = match (deletion::pending_hooks(&finalizers), loaded) {
            (None, _) => Targets::default(),
            (Some(pending), _) if context.project.is_err() => {
                return Err(Obstacle::Failed(format!(
                    "Its {} hooks cannot run, because its project went with the namespace {}. To go on without them, remove the finalizer {} from the Application",
                    pending.as_str(),
                    context.shared.namespace,
                    deletion::hook_finalizers(pending).first().unwrap_or(&""),
                )));
            }
            (Some(pending), Loaded::Desired(desired)) => {
                Targets::hooks(context, desired, &attempt, |each| each == pending)
            }
            (Some(_), Loaded::NotNeeded) => {
                self.wake_at(Some(Timestamp::now()));
                return Ok(None);
            }
            (Some(_), Loaded::Failed(failure)) => {
                return Err(Obstacle::Failed(failure.message.clone()));
            }
            (Some(_), Loaded::Refused(refusals)) => {
                return Err(Obstacle::Failed(refusals.summary()));
            }
        };
        let error = self.document.app.status.condition(DeletionError);
        let error_since = error.and_then(|error| error.last_transition_time);
        let listed = self.document.app.status.resources.clone();
        let listed_keys: BTreeSet<Key> = listed.iter().map(ResourceStatus::key).collect();
        let mut wanted: BTreeSet<Key> = hooks.list.iter().map(|hook| hook.key.clone()).collect();
        if ground == Ground::Dissolving {
            wanted.extend(listed_keys.iter().cloned());
        }
        // Not Namespaces: applications that go together would each spare a shared one for the other.
        self.declare(
            wanted
                .iter()
                .filter(|key| ground == Ground::Firm || !key.is_namespace())
                .cloned(),
        );
        let executor = Executor {
            context,
            targets: &hooks,
            options: context.options(),
            removal: &Removal::None,
            effect: Effect::Real,
        };
        let mut repeats = Repeats::default();
        loop {
            let observations = &mut self.memory.observations;
            observations
                .update(context, wanted.clone(), listed_keys.iter().cloned())
                .await;
            if let Some(cause) = observations.first_error() {
                return Err(Obstacle::Failed(cause));
            }
            if ground == Ground::Dissolving {
                check_listed(context, &listed, observations)?;
            }
            let may_go = |key: &&Key| {
                **key != context.key
                    && (ground == Ground::Firm || listed_keys.contains(key))
                    && (context.project.is_err() || context.forbids(key).is_none())
                    && sparing::declared_elsewhere(context, key).is_none()
            };
            let deletable: Vec<Key> = observations
                .managed()
                .map(|(key, _)| key)
                .filter(may_go)
                .cloned()
                .collect();
            let next = deletion::step(&deletion::Input {
                attempt: &attempt,
                finalizers: &finalizers,
                hooks: &hooks.list,
                live: &observations.live(),
                deletable: &deletable,
                options: context.options(),
                confirmed,
                error_since,
                now: Timestamp::now(),
            });
            let actions: Vec<Action> = match next {
                Next::Act(actions) => actions,
                Next::RemoveFinalizers(finalizers) => return Ok(Some(finalizers)),
                Next::Wait | Next::Done => return Ok(None),
                Next::Confirm(keys) => {
                    return Err(Obstacle::Held(format!(
                        "These objects have Delete=confirm: {}",
                        some_of(&keys)
                    )));
                }
                Next::HookFailed { cause, retry_at } => {
                    self.wake_at(Some(retry_at));
                    return Err(Obstacle::Failed(cause));
                }
            };
            repeats.check(&actions).map_err(Obstacle::Failed)?;
            if let Some(cause) = executor
                .run(actions, observations)
                .await
                .into_iter()
                .find_map(|(_, result)| result.err())
            {
                return Err(Obstacle::Failed(cause));
            }
        }
    }

    /// Whether anything may be deleted at all.
    async fn check_ground(&self, confirmed: bool) -> Result<Ground, Obstacle> {
        let (context, shared) = (self.context, self.context.shared);
        let namespace = Key::of_namespace(&shared.namespace);
        let crd = Key::new(
            "apiextensions.k8s.io",
            "CustomResourceDefinition",
            "",
            &format!("applications.{GROUP}"),
        );
        // Deleting either takes every Application with it, which seldom means their workloads.
        let held = |key| Obstacle::Held(format!("Nothing is deleted while {key} is being deleted"));
        let is_guarded = context.departures.has(Departure::DeletionGuard);
        let is_dissolving = shared.cluster.is_being_deleted(&namespace).await?;
        if !confirmed && is_dissolving && (is_guarded || context.project.is_err()) {
            return Err(held(namespace));
        }
        if !confirmed && is_guarded && shared.cluster.is_being_deleted(&crd).await? {
            return Err(held(crd));
        }
        if let Some(invalid) = &context.config.invalid {
            return Err(Obstacle::Failed(invalid.to_string()));
        }
        if let Err(cause) = context.check_destination() {
            return Err(if self.is_registered_cluster().await? {
                Obstacle::Failed(cause)
            } else {
                Obstacle::Unresolvable(cause)
            });
        }
        if context.config.settings.impersonation {
            return Err(Obstacle::Failed(
                context.refusals(&self.document.app).summary(),
            ));
        }
        if is_dissolving && self.document.app.metadata.namespace == shared.namespace {
            return Ok(Ground::Dissolving);
        }
        let project = context
            .project
            .as_ref()
            .map_err(|cause| Obstacle::Failed(cause.clone()))?;
        let violations =
            check_application(project, &self.document.app, &shared.namespace, &IN_CLUSTER);
        match violations
            .iter()
            .find(|violation| matches!(violation, Violation::SourceNamespace { .. }))
        {
            Some(violation) => Err(Obstacle::Failed(violation.to_string())),
            None => Ok(Ground::Firm),
        }
    }

    /// Such a cluster's objects can be deleted by Argo CD, so they are not given up as unreachable.
    async fn is_registered_cluster(&self) -> Result<bool, Error> {
        let (shared, destination) = (self.context.shared, &self.context.spec.destination);
        let secrets = Resource::namespaced("", "v1", "Secret", "secrets");
        let clusters = shared
            .cluster
            .connection()
            .list(
                &secrets,
                &shared.namespace,
                "argocd.argoproj.io/secret-type=cluster",
            )
            .await?;
        let has = |secret: &Object, field: &str, wanted: &str| {
            let value = STANDARD
                .decode(secret.str_at(&["data", field]))
                .unwrap_or_default();
            !wanted.is_empty()
                && String::from_utf8_lossy(&value).trim().trim_end_matches('/')
                    == wanted.trim_end_matches('/')
        };
        Ok(clusters.iter().any(|secret| {
            has(secret, "server", &destination.server) || has(secret, "name", &destination.name)
        }))
    }
}

/// Every object in the status must still be recognisable: with `argocd-cm` the way of tracking
/// may have been lost, and an object of unknown status may be one that the project forbade.
fn check_listed(
    context: &Context,
    listed: &[ResourceStatus],
    observations: &Observations,
) -> Result<(), Obstacle> {
    let is_doubtful = |resource: &&ResourceStatus| {
        let key = resource.key();
        let seen = observations.seen.get(&key).filter(|_| !key.is_crd());
        seen.is_some_and(|seen| seen.owner.is_none() || resource.status == Some(SyncCode::Unknown))
    };
    let doubtful: Vec<Key> = listed
        .iter()
        .filter(is_doubtful)
        .map(ResourceStatus::key)
        .collect();
    if doubtful.is_empty() {
        return Ok(());
    }
    Err(Obstacle::Failed(format!(
        "The settings went with the namespace {}, so it is not certain that these are the application's to delete: {}. Delete them yourself, and the rest will follow",
        context.shared.namespace,
        some_of(&doubtful),
    )))
}

fn how_to_leave(context: &Context) -> String {
    let Key {
        namespace, name, ..
    } = &context.key;
    format!(
        r#"To remove only the Application, run: kubectl patch application {name} --namespace {namespace} --type merge --patch '{{"metadata":{{"finalizers":null}}}}'"#
    )
}

/// What says which objects may be deleted.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Ground {
    /// The project and the settings.
    Firm,
    /// Those are going with the control namespace, and cannot be created again. Only the objects
    /// in the application's status, which was written under them, may be deleted.
    Dissolving,
}

enum Obstacle {
    /// The destination is no cluster that is known.
    Unresolvable(String),
    Held(String),
    Failed(String),
}

impl From<Error> for Obstacle {
    fn from(error: Error) -> Self {
        Self::Failed(error.to_string())
    }
}
