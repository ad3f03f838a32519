//! One pass over an application that is being deleted.

use std::collections::BTreeSet;

use base64::{Engine, engine::general_purpose::STANDARD};
use jiff::Timestamp;
use tiphys_cluster::{Effect, Error, Resource};
use tiphys_manifest::{Key, Object};
use tiphys_model::{
    ConditionKind::{DeletionError, DeletionHeldWarning},
    Departure, HealthStatus, ResourceStatus, Time,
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
    context::IN_CLUSTER,
    document::Interrupted,
    events::Severity,
    execute::{Executor, Repeats},
    hand_added::Removal,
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
                format!("{why}. {}", how_to_confirm(self.context)),
            ),
            Err(Obstacle::Failed(cause)) => {
                self.outlook.retry = true;
                Conditions::of(DeletionError, cause)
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
        self.check_ground(confirmed).await?;
        let finalizers = self.document.app.metadata.finalizers.clone();
        let attempt = Attempt::of_deletion(&self.document.app.metadata.uid, deleted_at);
        let hooks = match (deletion::pending_hooks(&finalizers), loaded) {
            (None, _) => Targets::default(),
            (Some(pending), Loaded::Desired(desired)) => {
                Targets::hooks(context, desired, &attempt, |each| each == pending)
            }
            (Some(_), Loaded::Failed(failure)) => {
                return Err(Obstacle::Failed(failure.message.clone()));
            }
            (Some(_), Loaded::Refused(refusals)) => {
                return Err(Obstacle::Failed(refusals.summary()));
            }
        };
        let hook_keys: BTreeSet<Key> = hooks.list.iter().map(|hook| hook.key.clone()).collect();
        self.declare(hook_keys.iter().cloned());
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
                .update(
                    context,
                    hook_keys.clone(),
                    self.document
                        .app
                        .status
                        .resources
                        .iter()
                        .map(ResourceStatus::key),
                )
                .await;
            if let Some(cause) = observations.first_error() {
                return Err(Obstacle::Failed(cause));
            }
            let may_go = |key: &&Key| {
                **key != context.key
                    && context.forbids(key).is_none()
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
    async fn check_ground(&self, confirmed: bool) -> Result<(), Obstacle> {
        let (context, shared) = (self.context, self.context.shared);
        if context.departures.has(Departure::DeletionGuard) && !confirmed {
            // Deleting either takes every Application with it, which seldom means their workloads.
            let crd = Key::new(
                "apiextensions.k8s.io",
                "CustomResourceDefinition",
                "",
                &format!("applications.{GROUP}"),
            );
            for key in [Key::of_namespace(&shared.namespace), crd] {
                if shared.cluster.is_being_deleted(&key).await? {
                    return Err(Obstacle::Held(format!(
                        "Nothing is deleted while {key} is being deleted"
                    )));
                }
            }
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
            None => Ok(()),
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
