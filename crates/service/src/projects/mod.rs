//! Projects, their roles and their windows.

mod change;
mod tokens;
mod validate;

use std::{cell::RefCell, sync::Arc};

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use tiphys_api::{Code, Status};
use tiphys_cluster::Resource;
use tiphys_manifest::{Object, Packed};
use tiphys_model::{AppProject, Application, Metadata, Spec};
use tiphys_policy::{project::with_global_projects, rbac::Resource::Projects, window};

use crate::{
    call::Call,
    clusters,
    endpoint::{Endpoint, endpoint},
    repositories,
    store::refused,
};

pub(crate) const ENDPOINTS: &[Endpoint] = &[
    endpoint!("project.ProjectService/List", list),
    endpoint!("project.ProjectService/Get", get),
    endpoint!("project.ProjectService/GetDetailedProject", detailed),
    endpoint!("project.ProjectService/GetGlobalProjects", globals),
    endpoint!("project.ProjectService/GetSyncWindowsState", windows),
    endpoint!("project.ProjectService/ListEvents", events),
    endpoint!("project.ProjectService/Create", change::create),
    endpoint!("project.ProjectService/Update", change::update),
    endpoint!("project.ProjectService/Delete", change::delete),
    endpoint!("project.ProjectService/CreateToken", tokens::create),
    endpoint!("project.ProjectService/DeleteToken", tokens::delete),
];

/// In a request, null means absent.
pub(crate) fn without_nulls(value: Value) -> Value {
    match value {
        Value::Object(fields) => (fields.into_iter())
            .filter(|(_, value)| !value.is_null())
            .map(|(key, value)| match &*key {
                // In Helm's values, null removes a default.
                "valuesObject" => (key, value),
                _ => (key, without_nulls(value)),
            })
            .collect(),
        Value::Array(items) => (items.into_iter())
            .filter(|item| !item.is_null())
            .map(without_nulls)
            .collect(),
        other => other,
    }
}

/// Skips what makes an Application large, for a look at every one.
pub(crate) fn without_status(app: &Packed) -> Option<Application> {
    #[derive(Deserialize)]
    struct Head {
        metadata: Metadata,
        spec: Spec,
    }
    let Head { metadata, spec } = app.parse().ok()?;
    Some(Application {
        metadata,
        spec,
        ..Application::default()
    })
}

fn parse(object: &Object) -> Result<AppProject, Status> {
    let name = object.name();
    let malformed = |error| Code::InvalidArgument.with(format!("project {name:?}: {error}"));
    AppProject::deserialize(object.value()).map_err(malformed)
}

fn not_found(name: &str) -> Status {
    Code::NotFound.with(format!("appprojects.argoproj.io {name:?} not found"))
}

fn shown(mut object: Object) -> Value {
    object.remove(&["metadata", "managedFields"]);
    tokens::normalize(&mut object);
    object.into_value()
}

/// The project that the request names. Rights go by name, so only who has them learns of its absence.
async fn named(call: &Call) -> Result<Object, Status> {
    let (controller, name) = (&call.service.controller, call.text("name"));
    let _permit = call.require(Projects, "get", name)?;
    let (mirror, namespace) = (controller.mirrors().projects, controller.namespace());
    match mirror.get(namespace, name) {
        Some(packed) => Ok(packed.unpack()),
        None => (call.fetch(mirror, namespace, name).await?).ok_or_else(|| not_found(name)),
    }
}

async fn list(call: Call) -> Result<Value, Status> {
    let mirror = call.service.controller.mirrors().projects;
    let mut names = mirror.names();
    names.retain(|(_, name)| call.can(Projects, "get", name));
    names.sort();
    let items = (names.iter()).filter_map(|(namespace, name)| mirror.get(namespace, name));
    let items = Vec::from_iter(items.map(|packed| shown(packed.unpack())));
    Ok(json!({"metadata": {}, "items": items}))
}

async fn get(call: Call) -> Result<Value, Status> {
    named(&call).await.map(shown)
}

async fn detailed(call: Call) -> Result<Value, Status> {
    let project = named(&call).await?;
    let keyring = call.service.controller.keyring();
    Ok(json!({
        "globalProjects": inherited(&call, &project)?,
        "repositories": repositories::of_project(&keyring, project.name()),
        "clusters": clusters::of_project(&call, project.name()),
        "project": shown(project),
    }))
}

async fn globals(call: Call) -> Result<Value, Status> {
    let project = named(&call).await?;
    Ok(json!({"items": inherited(&call, &project)?}))
}

/// The global projects that select this one. Roles are not inherited, so they need the right to see them.
fn inherited(call: &Call, project: &Object) -> Result<Vec<Value>, Status> {
    let (controller, found) = (&call.service.controller, RefCell::new(Vec::new()));
    let note = |name: &str| {
        let global = (controller.mirrors().projects).get(controller.namespace(), name);
        found.borrow_mut().extend(global.map(|packed| {
            let mut global = packed.unpack();
            if !call.can(Projects, "get", name) {
                global.set(&["metadata"], json!({"name": name}));
                global.remove(&["spec", "roles"]);
            }
            shown(global)
        }));
        Some(Arc::default())
    };
    // With a malformed setting the project must still be readable. Its apps report the mistake.
    let _ = with_global_projects(
        &parse(project)?,
        &controller.settings().global_projects,
        note,
    );
    Ok(found.into_inner())
}

/// The windows that are open now.
async fn windows(call: Call) -> Result<Value, Status> {
    let (project, mut open) = (parse(&named(&call).await?)?, Vec::new());
    for (index, each) in project.spec.sync_windows.iter().enumerate() {
        let unreadable = |(field, cause)| {
            Code::FailedPrecondition.with(format!("spec.syncWindows[{index}].{field}: {cause}"))
        };
        window::check(each).map_err(unreadable)?;
        if window::is_open(each, Timestamp::now()) {
            open.push(each);
        }
    }
    Ok(json!({"windows": open}))
}

async fn events(call: Call) -> Result<Value, Status> {
    let project = named(&call).await?;
    let connection = call.service.controller.connection();
    let kind = Resource::namespaced("", "v1", "Event", "events");
    let fields = format!("involvedObject.uid={}", project.uid());
    let events = connection.list_by_fields(&kind, project.namespace(), &fields);
    let mut events = events.await.map_err(refused)?;
    for event in &mut events {
        event.remove(&["metadata", "managedFields"]);
    }
    Ok(json!({"metadata": {}, "items": events}))
}
