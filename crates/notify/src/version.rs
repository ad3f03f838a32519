//! An application's version as triggers and templates see it.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use tiphys_manifest::{Object, Packed};
use tiphys_model::{Time, settings::Data};

/// The little of an application or a project that decides who subscribes.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Outline {
    pub metadata: Metadata,
    pub spec: Spec,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Metadata {
    pub uid: String,
    pub resource_version: String,
    pub labels: Data,
    pub annotations: Data,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Spec {
    project: String,
}

impl Outline {
    pub fn of(object: &Packed) -> Self {
        object.parse().unwrap_or_default()
    }

    pub fn version(&self) -> u64 {
        self.metadata.resource_version.parse().unwrap_or(0)
    }

    pub fn project(&self) -> &str {
        match &*self.spec.project {
            "" => "default",
            name => name,
        }
    }
}

/// One without finalizers goes at once, and never has the field that triggers look for.
pub fn deleted(app: &Packed, now: Timestamp) -> Packed {
    let mut app = app.unpack();
    if !app.is_being_deleted() {
        app.set(&["metadata", "deletionTimestamp"], json!(Time::from(now)));
    }
    app.pack()
}

/// A quick sync is stored as Running only once, when it begins. Argo CD would store it again with
/// its revision, which the usual `oncePer` and GitHub's statuses need, so that is filled in.
pub fn completed(mut app: Object) -> Object {
    const RESULT: &[&str] = &["status", "operationState", "syncResult"];
    if app.str_at(&["status", "operationState", "phase"]) != "Running" {
        return app;
    }
    let (request, compared) = (
        app.at(&["status", "operationState", "operation", "sync"]),
        app.at(&["status", "sync"]),
    );
    let spec = app.at(&["spec"]);
    let revision = |asked: &Value, source: &Value, known: &Value| {
        let is_tracked =
            asked.as_str().is_none_or(str::is_empty) || *asked == source["targetRevision"];
        Some(if is_tracked { known } else { asked }.clone()).filter(Value::is_string)
    };
    let result = match spec["sources"].as_array().filter(|all| !all.is_empty()) {
        Some(sources) => (sources.iter().enumerate())
            .map(|(at, it)| revision(&request["revisions"][at], it, &compared["revisions"][at]))
            .collect::<Option<Vec<_>>>()
            .map(|revisions| json!({"revisions": revisions, "sources": sources})),
        None => revision(&request["revision"], &spec["source"], &compared["revision"])
            .map(|revision| json!({"revision": revision, "source": spec["source"]})),
    };
    if let Some(result) = result.filter(|_| app.at(RESULT).is_null()) {
        app.set(RESULT, result);
    }
    // Nor is a new application's first comparison stored before its first sync.
    if app.at(&["status", "sync"]).is_null() {
        app.set(&["status", "sync", "status"], "OutOfSync");
        for field in ["revision", "revisions"] {
            let value = app.at(RESULT)[field].clone();
            if !value.is_null() {
                app.set(&["status", "sync", field], value);
            }
        }
    }
    app
}
