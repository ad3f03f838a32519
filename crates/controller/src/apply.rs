//! Writing one object so that it ends up as its manifest says, wherever `kubectl apply` would.

use std::time::Duration;

use serde_json::json;
use tiphys_cluster::{Cluster, Deletion, Effect, Error, Patch, Written};
use tiphys_diff::{Comparison, Conformed, redact};
use tiphys_manifest::{Object, Path};
use tiphys_model::{Propagation, SyncOptions};
use tiphys_sync::Write;

use crate::{conditions::abridged, context::Context, hand_added::Removal, verdict};

/// For an object that others keep changing, or that has several leftover defaults.
const MAX_TRIES: usize = 6;
const MAX_MESSAGE: usize = 2048;
/// How long a forced replacement waits for the old object to go.
const DELETE_PATIENCE: Duration = Duration::from_secs(60);
const REPLACE_HINT: &str = "To delete and create the object instead, annotate it with \
    argocd.argoproj.io/sync-options: Force=true,Replace=true";

pub(crate) struct Submitted {
    pub written: Written,
    /// Where the manifest does not fit the cluster's schema.
    pub misfits: Vec<String>,
}

/// A server-side apply, or where that cannot take the manifest, the nearest thing that can.
pub(crate) async fn submit(
    cluster: &Cluster,
    object: &Object,
    effect: Effect,
) -> Result<Submitted, Error> {
    let refusal = match cluster.apply(object, effect).await {
        Ok(written) => {
            return Ok(Submitted {
                written,
                misfits: Vec::new(),
            });
        }
        // How the server reports a body that does not fit the schema.
        Err(error) if matches!(error.code(), Some(400 | 500)) => error,
        Err(error) => return Err(error),
    };
    let conformed = cluster
        .with_openapi(object, |openapi| Conformed::new(object, openapi))
        .await;
    let conformed = conformed
        .ok()
        .filter(|conformed| !conformed.warnings.is_empty())
        .ok_or(refusal)?;
    let applicable = conformed.applicable();
    let written = if conformed.has_repeats() {
        let merged = cluster.apply(&applicable, Effect::DryRun).await?.object;
        if merged.resource_version().is_empty() {
            cluster
                .create(&conformed.restore_repeats(applicable), effect)
                .await?
        } else {
            cluster
                .replace(&conformed.restore_repeats(merged), effect)
                .await?
        }
    } else {
        cluster.apply(&applicable, effect).await?
    };
    Ok(Submitted {
        written,
        misfits: conformed.warnings,
    })
}

/// The server judged the content, rather than failing to answer. A value of the wrong type gets
/// status 500 like a webhook that is down, and only the text tells them apart.
pub(crate) fn is_rejection(error: &Error) -> bool {
    matches!(error.code(), Some(400 | 403 | 413 | 422))
        || error
            .to_string()
            .starts_with("failed to create typed patch object")
}

pub(crate) struct Job<'a> {
    pub context: &'a Context<'a>,
    pub desired: &'a Object,
    pub options: &'a SyncOptions,
    pub removal: &'a Removal,
    pub write: Write,
    pub force: bool,
    pub effect: Effect,
}

pub(crate) struct Applied {
    pub message: String,
    /// The object as the server now has it, if the manifest went in whole.
    pub object: Option<Object>,
}

enum Fault {
    Server(Error),
    Other(String),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Server(error)
    }
}

impl Job<'_> {
    /// `live` is the object as last seen, at the manifest's version. No message has a Secret's values.
    pub async fn run(&self, live: Option<Object>) -> Result<Applied, String> {
        let tell = |text: &str| {
            let text = redact(text, self.desired);
            abridged(
                &live.iter().fold(text, |text, live| redact(&text, live)),
                MAX_MESSAGE,
            )
        };
        match self.write(live.clone()).await {
            Ok((verb, Submitted { written, misfits })) => {
                let (group, kind) = (self.desired.group(), self.desired.kind().to_lowercase());
                let dot = if group.is_empty() { "" } else { "." };
                let mut message = format!("{kind}{dot}{group}/{} {verb}", self.desired.name());
                if self.effect == Effect::DryRun {
                    message += " (dry run)";
                }
                misfits
                    .iter()
                    .chain(&written.warnings)
                    .for_each(|warning| message += &format!(". Warning: {warning}"));
                let is_exact = misfits.is_empty() && self.effect == Effect::Real;
                Ok(Applied {
                    message: tell(&message),
                    object: is_exact.then_some(written.object),
                })
            }
            Err(Fault::Server(error)) if live.is_some() && is_about_immutability(&error) => {
                Err(format!("{}. {REPLACE_HINT}", tell(&error.to_string())))
            }
            Err(Fault::Server(error)) => Err(tell(&error.to_string())),
            Err(Fault::Other(cause)) => Err(cause),
        }
    }

    fn cluster(&self) -> &Cluster {
        &self.context.shared.cluster
    }

    async fn write(&self, live: Option<Object>) -> Result<(&'static str, Submitted), Fault> {
        let Some(live) = live else {
            return Ok((
                "created",
                submit(self.cluster(), self.desired, self.effect).await?,
            ));
        };
        if self.write == Write::Replace && self.force {
            return Ok(("replaced", self.recreate(&live).await?));
        }
        match self.update(live.clone()).await {
            Err(Fault::Server(error)) if self.force && error.is_invalid() => {
                Ok(("replaced", self.recreate(&live).await?))
            }
            Ok(submitted) if self.write == Write::Replace => Ok(("replaced", submitted)),
            Ok(submitted) => {
                let is_same = self.effect == Effect::Real
                    && submitted.written.object.resource_version() == live.resource_version();
                Ok((if is_same { "unchanged" } else { "configured" }, submitted))
            }
            Err(fault) => Err(fault),
        }
    }

    async fn update(&self, mut live: Object) -> Result<Submitted, Fault> {
        let ignore = verdict::ignore(self.context, self.desired).map_err(Fault::Other)?;
        let mut leftovers: Vec<Path> = Vec::new();
        let mut tries = 1;
        loop {
            let comparison =
                verdict::comparison(self.context, self.desired, live, &ignore, self.options)
                    .map_err(Fault::Other)?;
            let error = match self.update_once(&comparison, &leftovers).await {
                Err(Fault::Server(error)) if tries < MAX_TRIES => error,
                done => return done,
            };
            let forbidden = error
                .causes()
                .iter()
                .filter(|cause| cause.reason == "FieldValueForbidden");
            let found: Vec<Path> = forbidden
                .filter_map(|cause| comparison.leftover_default(&cause.field))
                .collect();
            if !found.is_empty() && self.effect == Effect::DryRun {
                // The real apply removes them first, which a dry run cannot.
                let written = Written {
                    object: comparison.live().clone(),
                    warnings: Vec::new(),
                };
                return Ok(Submitted {
                    written,
                    misfits: Vec::new(),
                });
            }
            if !error.is_conflict() && found.iter().all(|path| leftovers.contains(path)) {
                return Err(error.into());
            }
            leftovers.extend(found);
            tries += 1;
            match self
                .cluster()
                .get(&self.desired.key(), self.desired.version())
                .await?
            {
                Some(current) => live = current,
                None => return Ok(submit(self.cluster(), self.desired, self.effect).await?),
            }
        }
    }

    async fn update_once(
        &self,
        comparison: &Comparison<'_>,
        leftovers: &[Path],
    ) -> Result<Submitted, Fault> {
        let (cluster, key) = (self.cluster(), self.desired.key());
        let mut version = comparison.live().resource_version().to_owned();
        let respects = self.options.has("RespectIgnoreDifferences=true")
            && comparison.desired() != self.desired;
        let mut object = if respects {
            comparison.desired()
        } else {
            self.desired
        }
        .clone();
        if respects
            && self
                .context
                .config
                .settings
                .tracking
                .owner(self.desired)
                .is_some()
        {
            let context = self.context;
            context.config.settings.tracking.stamp(
                &mut object,
                &context.instance,
                &context.spec.destination.namespace,
            );
        }
        if self.write == Write::Replace {
            let mut whole = object.clone();
            whole.set(&["metadata", "resourceVersion"], version);
            let written = cluster.replace(&whole, self.effect).await?;
            if self.effect == Effect::DryRun {
                return Ok(Submitted {
                    written,
                    misfits: Vec::new(),
                });
            }
            // An apply follows only to record which fields are ours, so that later removals show.
            let merge = Job {
                write: Write::Merge,
                ..*self
            };
            return Box::pin(merge.update(written.object)).await;
        }
        let hand_added = comparison
            .hand_added()
            .into_iter()
            .filter(|field| self.removal.permits(&key, field));
        let remove: Vec<Path> = hand_added
            .map(|field| field.path)
            .chain(leftovers.iter().cloned())
            .collect();
        if let Some(managers) = comparison
            .handover(&object, &remove)
            .filter(|_| self.effect == Effect::Real)
        {
            let patch = Patch::Json(json!([
                {"op": "replace", "path": "/metadata/resourceVersion", "value": version},
                {"op": "add", "path": "/metadata/managedFields", "value": managers},
            ]));
            version = cluster
                .patch(&key, object.version(), &patch)
                .await?
                .resource_version()
                .into();
        }
        if respects {
            // The ignored values that it carries must still be the live ones.
            object.set(&["metadata", "resourceVersion"], version);
        }
        Ok(submit(cluster, &object, self.effect).await?)
    }

    async fn recreate(&self, live: &Object) -> Result<Submitted, Fault> {
        let (cluster, key) = (self.cluster(), self.desired.key());
        // Validation comes before the check that the name is free. A Service's ports and addresses
        // are refused for being the old one's, which says nothing of the manifest.
        match cluster.create(self.desired, Effect::DryRun).await {
            Err(error)
                if error.code() == Some(400) || (error.is_invalid() && !key.is("", "Service")) =>
            {
                return Err(error.into());
            }
            Err(error) if !matches!(error.code(), Some(403 | 409 | 422)) => {
                return Err(error.into());
            }
            _ if self.effect == Effect::DryRun => {
                return Ok(Submitted {
                    written: Written {
                        object: live.clone(),
                        warnings: Vec::new(),
                    },
                    misfits: Vec::new(),
                });
            }
            _ => {}
        }
        cluster
            .delete(
                &key,
                Deletion {
                    uid: live.uid(),
                    resource_version: None,
                    propagation: Propagation::Background,
                },
            )
            .await?;
        let deadline = tokio::time::Instant::now() + DELETE_PATIENCE;
        while cluster
            .get(&key, "")
            .await?
            .is_some_and(|current| current.uid() == live.uid())
        {
            if tokio::time::Instant::now() > deadline {
                return Err(Fault::Other(
                    "deleted in order to be replaced, but a finalizer still holds it".into(),
                ));
            }
            tokio::time::sleep(Duration::from_millis(250)).await;
        }
        Ok(submit(cluster, self.desired, Effect::Real).await?)
    }
}

/// Only decides whether to add a hint: the server has no reason code for this.
fn is_about_immutability(error: &Error) -> bool {
    let phrases = [
        "immutable",
        "may not change",
        "cannot change",
        "are forbidden",
    ];
    error.is_invalid()
        && error
            .causes()
            .iter()
            .any(|cause| phrases.iter().any(|phrase| cause.message.contains(phrase)))
}
