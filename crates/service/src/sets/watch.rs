//! The stream of changes to sets. It holds no queue, only the names of those it has yet to look at.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};

use futures::{StreamExt, stream};
use serde_json::{Value, json};
use tiphys_api::Status;
use tiphys_manifest::{Object, Packed};
use tiphys_model::names::API_VERSION;
use tokio::{
    sync::broadcast::{Receiver, error::TryRecvError},
    time::{Instant, timeout_at},
};

use super::{
    find,
    read::{Filter, may_see, version},
};
use crate::{Reply, call::Call};

/// How soon a set comes or goes when the caller's rights change.
const REVIEW: Duration = Duration::from_secs(2);

/// `NAMESPACE/NAME`.
type Key = Arc<str>;

struct Watcher {
    call: Call,
    filter: Filter,
    only: Option<Key>,
    /// Of a named set, versions before this are older than what the client has.
    floor: u64,
    changes: Receiver<Key>,
    unread: BTreeSet<Key>,
    /// The RBAC name of each set that the filter keeps, whether or not the caller may see it.
    matching: HashMap<Key, String>,
    /// What the client has, with its UID.
    sent: HashMap<Key, (String, Packed)>,
    review_at: Instant,
}

pub(super) async fn watch(call: Call) -> Result<Reply, Status> {
    let given = (call.text("appSetNamespace"), call.text("name"));
    let (namespace, name) = given.1.split_once('/').unwrap_or(given);
    let only = match name {
        "" => None,
        _ => Some(format!("{}/{name}", find::home(&call, namespace)?).into()),
    };
    let since = call.text("resourceVersion").parse().ok();
    let filter = Filter::new(&call, namespace)?;
    let changes = find::mirror(&call).await?.subscribe();
    let mut watcher = Watcher {
        floor: since.filter(|_| only.is_some()).unwrap_or(0),
        only,
        filter,
        changes,
        unread: BTreeSet::new(),
        matching: HashMap::new(),
        sent: HashMap::new(),
        review_at: Instant::now() + REVIEW,
        call,
    };
    watcher.mark_all();
    let first = watcher.missed_deletion().await.map(Ok);
    let next = |mut watcher: Watcher| async move { Some((Ok(watcher.next().await), watcher)) };
    let events = stream::iter(first).chain(stream::unfold(watcher, next));
    Ok(Reply::Stream(events.boxed()))
}

fn event(kind: &str, set: Object) -> Value {
    Value::from_iter([("type", kind.into()), ("applicationSet", set.into_value())])
}

impl Watcher {
    /// A client that gives a version has seen the set, and must learn that it has gone.
    async fn missed_deletion(&self) -> Option<Value> {
        let key = self.only.as_ref().filter(|_| self.floor > 0)?;
        let ((namespace, name), call) = (key.split_once('/')?, &self.call);
        let set = call
            .fetch(call.service.sets.mirror(), namespace, name)
            .await;
        let is_seen = |set| may_see(call, namespace, &find::rbac_name(call, &set));
        let metadata = json!({"name": name, "namespace": namespace});
        let outline =
            json!({"apiVersion": API_VERSION, "kind": "ApplicationSet", "metadata": metadata});
        (!set.ok()?.is_some_and(is_seen)).then(|| event("DELETED", Object::new(outline)))
    }

    async fn next(&mut self) -> Value {
        loop {
            tokio::task::coop::consume_budget().await;
            loop {
                match self.changes.try_recv() {
                    Ok(key) => self.mark(key),
                    Err(TryRecvError::Lagged(_)) => self.mark_all(),
                    Err(_) => break,
                }
            }
            if Instant::now() >= self.review_at {
                self.review();
            }
            if let Some(key) = self.unread.pop_first() {
                match self.look(key) {
                    Some(event) => return event,
                    None => continue,
                }
            }
            match timeout_at(self.review_at, self.changes.recv()).await {
                Ok(Ok(key)) => self.mark(key),
                Ok(Err(_)) => self.mark_all(),
                Err(_) => {}
            }
        }
    }

    fn mark(&mut self, key: Key) {
        if self.only.as_ref().is_none_or(|only| *only == key) {
            self.unread.insert(key);
        }
    }

    fn mark_all(&mut self) {
        self.unread.extend(self.matching.keys().cloned());
        for (namespace, name) in self.call.service.sets.mirror().names() {
            self.mark(format!("{namespace}/{name}").into());
        }
    }

    fn review(&mut self) {
        for (key, rbac_name) in &self.matching {
            let (namespace, _) = key.split_once('/').unwrap_or_default();
            if may_see(&self.call, namespace, rbac_name) != self.sent.contains_key(key) {
                self.unread.insert(key.clone());
            }
        }
        self.review_at = Instant::now() + REVIEW;
    }

    /// What the client must be told about this set. One that it may no longer see is deleted.
    fn look(&mut self, key: Key) -> Option<Value> {
        let (namespace, name) = key.split_once('/')?;
        let now = self.call.service.sets.mirror().get(namespace, name);
        let now = now.map(|packed| (packed.unpack(), packed));
        self.matching.remove(&key);
        let visible = now.filter(|(set, _)| {
            if version(set) < self.floor || !self.filter.matches(set) {
                return false;
            }
            let rbac_name = find::rbac_name(&self.call, set);
            let is_visible = may_see(&self.call, namespace, &rbac_name);
            self.matching.insert(key.clone(), rbac_name);
            is_visible
        });
        let before = self.sent.remove(&key);
        let Some((set, packed)) = visible else {
            return before.map(|(_, last)| event("DELETED", last.unpack()));
        };
        let kind = match before {
            None => Some("ADDED"),
            Some((uid, last)) if uid != set.uid() => {
                self.unread.insert(key);
                return Some(event("DELETED", last.unpack()));
            }
            Some((_, last)) => (last != packed).then_some("MODIFIED"),
        };
        self.sent.insert(key, (set.uid().into(), packed));
        kind.map(|kind| event(kind, set))
    }
}
