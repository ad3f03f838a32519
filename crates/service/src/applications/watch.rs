//! The stream of changes to Applications.

use std::{collections::HashMap, future::ready, sync::Arc, time::Duration};

use bytes::Bytes;
use futures::{StreamExt, stream};
use parking_lot::Mutex;
use serde_json::json;
use tiphys_api::{Code, Status};
use tiphys_manifest::{Digest, Hasher, Key};
use tiphys_model::Destination;
use tiphys_model::names::API_VERSION;
use tokio::sync::{Notify, OnceCell};

use super::{
    fields::Fields,
    find::Named,
    query::{Filter, Query},
    row::{Form, Id, Row, shown},
    table::{Event, Opening, Sight, Step},
};
use crate::{Reply, call::Call, inspection::fill_health};

/// The more streams there are, the longer each lets changes gather, so that what they cost together
/// grows slowly. Streams of one Application never wait.
const GATHER_EACH: Duration = Duration::from_millis(5);
const MAX_GATHER: Duration = Duration::from_secs(2);
/// An object's health can change while its Application does not, and `app wait --resource` waits on it.
const HEALTH_POLL: Duration = Duration::from_secs(1);
const MAX_TEXTS: usize = 1024;

/// An Application's version, in a form and with the `fields` of a stream.
type Shape = (Arc<Id>, u64, Form, Arc<str>);
type Generation = HashMap<Shape, Arc<OnceCell<Bytes>>>;

/// What streams have lately sent, so that a change is prepared once for all of them.
#[derive(Default)]
pub(super) struct Texts(Mutex<[Generation; 2]>);

impl Texts {
    fn cell(&self, shape: Shape) -> Arc<OnceCell<Bytes>> {
        let [young, old] = &mut *self.0.lock();
        if let Some(cell) = young.get(&shape).or_else(|| old.get(&shape)) {
            return cell.clone();
        }
        if young.len() >= MAX_TEXTS {
            *old = std::mem::take(young);
        }
        young.entry(shape).or_default().clone()
    }

    pub fn age(&self) {
        let [young, old] = &mut *self.0.lock();
        *old = std::mem::take(young);
    }
}

struct Watcher {
    call: Call,
    filter: Filter,
    fields: Option<Fields>,
    fields_text: Arc<str>,
    /// Of a named Application, versions before this are older than what the client has.
    floor: u64,
    number: u64,
    wake: Arc<Notify>,
    /// Only of a named Application.
    last: Option<Sent>,
}

struct Sent {
    text: Digest,
    destination: Destination,
    objects: Vec<Key>,
    versions: Digest,
}

pub(super) async fn watch(mut call: Call) -> Result<Reply, Status> {
    let mut query = Query::of(&mut call)?;
    let service = call.service.clone();
    let is_named = !query.name.is_empty();
    if is_named && query.app_namespace.is_empty() {
        query.app_namespace = service.controller.namespace().into();
    }
    let since = query.resource_version.parse().ok().filter(|it| *it > 0);
    let mut watcher = Watcher {
        fields: Fields::parse(&query.fields, "result.application"),
        fields_text: query.fields.as_str().into(),
        floor: since.filter(|_| is_named).unwrap_or(0),
        filter: Filter::new(query)?,
        number: 0,
        wake: Arc::default(),
        last: None,
        call,
    };
    let query = &watcher.filter.query;
    let opening = Opening {
        form: query.form(),
        only: is_named.then(|| format!("{}/{}", query.app_namespace, query.name).into()),
        since,
        wake: watcher.wake.clone(),
    };
    let first = {
        let mut table = service.applications.index.current(&service.controller);
        watcher.number = table.open(opening, |row| watcher.see(row));
        // At once, so that the deletion of a named Application cannot pass unseen.
        match table.step(watcher.number, |row| watcher.see(row)) {
            Step::Send(event) => Some(event),
            Step::Again | Step::Idle => None,
        }
    };
    let first = match first {
        None if watcher.floor > 0 => watcher.missed_deletion().await,
        first => first,
    };
    let next = |(mut watcher, first): (Watcher, Option<Event>)| async move {
        Some((Ok(watcher.next(first).await), (watcher, None)))
    };
    Ok(Reply::Texts(stream::unfold((watcher, first), next).boxed()))
}

impl Watcher {
    fn is_named(&self) -> bool {
        !self.filter.query.name.is_empty()
    }

    fn see(&self, row: &Row) -> Sight {
        match row.version < self.floor {
            true => Sight::FilteredOut,
            false => self.filter.see(&self.call, row),
        }
    }

    /// A client that gives a version has seen the Application, and must learn that it has gone.
    async fn missed_deletion(&self) -> Option<Event> {
        let query = &self.filter.query;
        let named = Named {
            name: &query.name,
            namespace: &query.app_namespace,
            project: "",
        };
        let refusal = self.call.application(named, "get").await.err()?;
        let id = Id {
            namespace: named.namespace.into(),
            name: named.name.into(),
            uid: Box::default(),
        };
        (refusal.code == Code::PermissionDenied).then(|| Event::Deleted(id.into(), None))
    }

    async fn next(&mut self, mut event: Option<Event>) -> Bytes {
        loop {
            let event = match event.take() {
                Some(event) => event,
                None => self.event().await,
            };
            let (kind, app) = match event {
                Event::Added(row) => ("ADDED", self.text(&row).await),
                Event::Modified(row) => {
                    let before = self.last.as_ref().map(|last| last.text);
                    let text = self.text(&row).await;
                    if before.is_some() && before == self.last.as_ref().map(|last| last.text) {
                        continue;
                    }
                    ("MODIFIED", text)
                }
                Event::Deleted(id, row) => {
                    self.last = None;
                    let text = match &row {
                        Some(row) => row.text(self.filter.query.form()),
                        None => self.outline(&id),
                    };
                    ("DELETED", self.trimmed(text))
                }
            };
            let head = format!(r#"{{"type":"{kind}","application":"#);
            return [head.as_bytes(), &app, b"}"].concat().into();
        }
    }

    async fn event(&mut self) -> Event {
        let service = self.call.service.clone();
        let index = &service.applications.index;
        loop {
            tokio::task::coop::consume_budget().await;
            let step = index.table().step(self.number, |row| self.see(row));
            match step {
                Step::Send(event) => return event,
                Step::Again => tokio::task::yield_now().await,
                Step::Idle if self.is_named() => self.wait_for_one().await,
                Step::Idle => {
                    self.wake.notified().await;
                    let streams = index.table().wide_streams();
                    let streams = u32::try_from(streams).unwrap_or(u32::MAX);
                    tokio::time::sleep(GATHER_EACH.saturating_mul(streams).min(MAX_GATHER)).await;
                }
            }
        }
    }

    async fn wait_for_one(&self) {
        let (service, woken) = (&self.call.service, self.wake.notified());
        let Some(last) = self.last.as_ref().filter(|last| !last.objects.is_empty()) else {
            return woken.await;
        };
        if tokio::time::timeout(HEALTH_POLL, woken).await.is_err()
            && self.versions_of(&last.destination, &last.objects) != last.versions
        {
            service.applications.index.table().repeat(self.number);
        }
    }

    async fn text(&mut self, row: &Row) -> Bytes {
        let (service, form) = (&self.call.service, self.filter.query.form());
        if !self.is_named() {
            let shape = (row.id.clone(), row.version, form, self.fields_text.clone());
            let cell = service.applications.texts.cell(shape);
            return cell.get_or_init(|| ready(self.prepare(row))).await.clone();
        }
        let objects = match form {
            Form::Full => objects_of(row),
            Form::Slim => Vec::new(),
        };
        let versions = self.versions_of(&row.destination, &objects);
        let text = self.prepare(row);
        self.last = Some(Sent {
            text: Digest::of(&text),
            destination: row.destination.clone(),
            objects,
            versions,
        });
        text
    }

    /// Changes when one of these objects does. It is much cheaper than their health.
    fn versions_of(&self, to: &Destination, keys: &[Key]) -> Digest {
        let (cluster, mut hasher) = (
            self.call.service.controller.cluster_of(to),
            Hasher::default(),
        );
        for entry in keys.iter().map(|key| cluster.as_ref()?.peek(key)) {
            let version = entry.as_ref().map_or("", |entry| &entry.resource_version);
            hasher.digest(Digest::of(version.as_bytes()));
        }
        hasher.finish()
    }

    fn prepare(&self, row: &Row) -> Bytes {
        if self.filter.query.form() == Form::Slim {
            return self.trimmed(row.text(Form::Slim));
        }
        let mut app = shown(row.packed.unpack());
        fill_health(&self.call.service.controller, &mut app);
        self.trimmed(app.to_json())
    }

    fn trimmed(&self, text: Vec<u8>) -> Bytes {
        match &self.fields {
            Some(fields) => fields.apply(&text).into(),
            None => text.into(),
        }
    }

    /// No more than the client has been told before.
    fn outline(&self, id: &Id) -> Vec<u8> {
        let mut metadata = json!({"name": id.name, "namespace": id.namespace, "uid": id.uid});
        if self.floor > 0 {
            metadata["resourceVersion"] = self.floor.to_string().into();
        }
        let app = json!({
            "apiVersion": API_VERSION,
            "kind": "Application",
            "metadata": metadata,
            "spec": {"project": "", "destination": {}},
        });
        app.to_string().into_bytes()
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        let index = &self.call.service.applications.index;
        index.table().close(self.number);
    }
}

fn objects_of(row: &Row) -> Vec<Key> {
    let key = |resource: &serde_json::Value| {
        let text = |field: &str| resource[field].as_str().unwrap_or_default();
        Key::new(text("group"), text("kind"), text("namespace"), text("name"))
    };
    let app = row.packed.unpack();
    Vec::from_iter(app.list_at(&["status", "resources"]).iter().map(key))
}
