//! Who names whom, and who is to be woken by whose change. Applications outside any order are in neither.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tiphys_model::names::DEPENDS_ON;
use tiphys_policy::ordering;
use tokio::sync::broadcast::error::RecvError;

use crate::shared::Shared;

#[derive(Default)]
pub(crate) struct Index {
    /// The ids in each application's annotation.
    named: Mutex<HashMap<String, Vec<String>>>,
    /// By id, the instance names of those that have read it.
    readers: Mutex<HashMap<String, BTreeSet<Arc<str>>>>,
}

/// One application's entries among the readers, which go with it.
pub(crate) struct Subscription {
    index: Arc<Index>,
    instance: Arc<str>,
    ids: Mutex<BTreeSet<String>>,
    nudged: Mutex<HashMap<String, Instant>>,
}

fn named_by(shared: &Shared, namespace: &str, name: &str) -> Option<Vec<String>> {
    let stored = shared.applications.get(namespace, name)?;
    // Searching costs far less than parsing, and nearly all have none.
    let app = stored.mentions(&[DEPENDS_ON]).then(|| stored.unpack())?;
    ordering::parse(app.annotation(DEPENDS_ON)?, namespace).ok()
}

fn read_all(shared: &Shared) -> HashMap<String, Vec<String>> {
    let entry = |(namespace, name): (String, String)| {
        let named = named_by(shared, &namespace, &name)?;
        Some((format!("{namespace}/{name}"), named))
    };
    (shared.applications.names().into_iter().filter_map(entry)).collect()
}

fn naming(named: &HashMap<String, Vec<String>>, id: &str) -> Vec<String> {
    let naming = named
        .iter()
        .filter(|(_, ids)| ids.iter().any(|it| it == id));
    let mut ids = Vec::from_iter(naming.map(|(dependent, _)| dependent.clone()));
    ids.sort();
    ids
}

/// For a process that may keep no index.
pub(super) fn naming_among_all(shared: &Shared, id: &str) -> Vec<String> {
    naming(&read_all(shared), id)
}

impl Index {
    /// Fills it at once. The future keeps it up until dropped.
    pub fn follow<'a>(&'a self, shared: &'a Shared) -> impl Future<Output = ()> + 'a {
        let mut changes = shared.applications.subscribe();
        *self.named.lock() = read_all(shared);
        async move {
            loop {
                match changes.recv().await {
                    Ok(id) => self.take(shared, &id),
                    Err(RecvError::Lagged(_)) => {
                        *self.named.lock() = read_all(shared);
                        let all =
                            BTreeSet::from_iter(self.readers.lock().values().flatten().cloned());
                        all.iter().for_each(|it| shared.registry.wake(it));
                    }
                    Err(RecvError::Closed) => return,
                }
            }
        }
    }

    fn take(&self, shared: &Shared, id: &str) {
        let (namespace, name) = id.split_once('/').unwrap_or_default();
        match named_by(shared, namespace, name) {
            Some(named) => self.named.lock().insert(id.into(), named),
            None => self.named.lock().remove(id),
        };
        let readers = self.readers.lock().get(id).cloned();
        (readers.iter().flatten()).for_each(|it| shared.registry.wake(it));
    }

    /// The ids of those whose annotation has this one.
    pub fn naming(&self, id: &str) -> Vec<String> {
        naming(&self.named.lock(), id)
    }

    pub fn subscription(self: &Arc<Self>, instance: &str) -> Subscription {
        Subscription {
            index: self.clone(),
            instance: instance.into(),
            ids: Mutex::default(),
            nudged: Mutex::default(),
        }
    }
}

impl Subscription {
    pub fn add(&self, id: &str) {
        if self.ids.lock().insert(id.into()) {
            let mut readers = self.index.readers.lock();
            (readers.entry(id.into()).or_default()).insert(self.instance.clone());
        }
    }

    pub fn clear(&self) {
        let ids = std::mem::take(&mut *self.ids.lock());
        let mut readers = self.index.readers.lock();
        for id in ids {
            let is_last = |all: &mut BTreeSet<_>| all.remove(&self.instance) && all.is_empty();
            if readers.get_mut(&id).is_some_and(is_last) {
                readers.remove(&id);
            }
        }
    }

    /// Whether `pause` has passed since this was last true of the id.
    pub fn is_first_since(&self, id: &str, now: Instant, pause: Duration) -> bool {
        let mut nudged = self.nudged.lock();
        nudged.retain(|_, at| now.duration_since(*at) < pause);
        !nudged.contains_key(id) && nudged.insert(id.into(), now).is_none()
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        self.clear();
    }
}
