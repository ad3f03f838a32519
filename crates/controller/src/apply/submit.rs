//! Getting one manifest past server-side apply, and reading the server's refusals.

use tiphys_cluster::{Cause, Cluster, Effect, Error, Written};
use tiphys_diff::Conformed;
use tiphys_manifest::Object;

use super::MAX_TRIES;

pub(crate) struct Submitted {
    pub written: Written,
    /// Where the manifest does not fit the cluster's schema.
    pub misfits: Vec<String>,
}

impl From<Written> for Submitted {
    fn from(written: Written) -> Self {
        Self {
            written,
            misfits: Vec::new(),
        }
    }
}

impl Submitted {
    /// For a dry run of several steps, of which the server can judge only the first.
    pub(super) fn untried(live: &Object) -> Self {
        Written {
            object: live.clone(),
            warnings: Vec::new(),
        }
        .into()
    }
}

/// A server-side apply, or where that cannot take the manifest, the nearest thing that can.
pub(crate) async fn submit(
    cluster: &Cluster,
    object: &Object,
    effect: Effect,
) -> Result<Submitted, Error> {
    let refusal = match cluster.apply(object, effect).await {
        Ok(written) => return Ok(written.into()),
        // How the server reports a body that does not fit the schema.
        Err(error) if matches!(error.code(), Some(400 | 500)) => error,
        Err(error) if error.causes().iter().any(is_about_null) => error,
        Err(error) => return Err(error),
    };
    let conformed = cluster
        .with_openapi(object, |openapi| Conformed::new(object, openapi))
        .await;
    let conformed = conformed
        .ok()
        .filter(|conformed| !conformed.is_same_as(object))
        .ok_or(refusal)?;
    let written = if conformed.has_repeats() {
        write_repeats(cluster, &conformed, effect).await?
    } else {
        cluster.apply(&conformed.applicable(), effect).await?
    };
    Ok(Submitted {
        written,
        misfits: conformed.warnings,
    })
}

/// The server merges in a dry run, and the result is written with the repeated items put back.
async fn write_repeats(
    cluster: &Cluster,
    conformed: &Conformed,
    effect: Effect,
) -> Result<Written, Error> {
    let applicable = conformed.applicable();
    let mut tries = 1;
    loop {
        let merged = cluster.apply(&applicable, Effect::DryRun).await?.object;
        if merged.resource_version().is_empty() {
            return cluster
                .create(&conformed.restore_repeats(applicable), effect)
                .await;
        }
        match cluster
            .replace(&conformed.restore_repeats(merged), effect)
            .await
        {
            // A mere status update in between is enough.
            Err(error) if error.is_conflict() && tries < MAX_TRIES => tries += 1,
            done => return done,
        }
    }
}

/// The server judged the content, rather than failing to answer. A value of the wrong type gets
/// status 500 like a webhook that is down, and only the text tells them apart.
pub(crate) fn is_rejection(error: &Error) -> bool {
    matches!(error.code(), Some(400 | 403 | 413 | 422))
        || error
            .to_string()
            .starts_with("failed to create typed patch object")
}

/// The server has no reason code for this.
pub(super) fn is_about_immutability(cause: &Cause) -> bool {
    let phrases = [
        "immutable",
        "may not change",
        "cannot change",
        "are forbidden",
    ];
    phrases.iter().any(|phrase| cause.message.contains(phrase))
}

pub(super) fn is_about_null(cause: &Cause) -> bool {
    cause.reason == "FieldValueTypeInvalid" && cause.message.contains("\"null\"")
}

/// Whether removing the field could answer the complaint.
pub(super) fn is_out_of_place(cause: &Cause) -> bool {
    matches!(&*cause.reason, "FieldValueForbidden" | "FieldValueInvalid")
        && !is_about_immutability(cause)
}

/// Asks whether the object could be created once its namesake is gone. Admission and validation
/// come before the check that the name is free.
pub(super) async fn check_creation(cluster: &Cluster, object: &Object) -> Result<(), Error> {
    let mut object = object.clone();
    if object.key().is("", "Service") {
        // The old one still has these, and they are allocated before anything is validated.
        if object.str_at(&["spec", "clusterIP"]) != "None" {
            object.remove(&["spec", "clusterIP"]);
            object.remove(&["spec", "clusterIPs"]);
        }
        object.remove(&["spec", "healthCheckNodePort"]);
        let ports = object.value_mut().pointer_mut("/spec/ports");
        for port in ports
            .and_then(|ports| ports.as_array_mut())
            .into_iter()
            .flatten()
        {
            port.as_object_mut().map(|port| port.remove("nodePort"));
        }
    }
    match cluster.create(&object, Effect::DryRun).await {
        // The old one also counts against a quota.
        Err(error) if !error.is_conflict() && !error.to_string().contains("exceeded quota") => {
            Err(error)
        }
        _ => Ok(()),
    }
}
