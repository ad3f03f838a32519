//! One cluster: its catalog and live index, and the questions asked of them.

use std::{
    collections::{HashMap, HashSet},
    ops::Deref,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use jiff::Timestamp;
use parking_lot::{Mutex, RwLock};
use tiphys_manifest::{GroupKind, Key, Object};
use tokio::sync::{Notify, Semaphore, watch};

use crate::{
    Catalog, Connection, Entry, Error, Interest, Lens, Node, Reach, Topic,
    body::Body,
    index::{Concerned, Index, State},
    table::{self, Origin},
    watch::Detail,
};

/// Many namespaces make thousands of watches, which must not all shake hands at once.
const LISTS_AT_ONCE: usize = 64;

/// Who should look again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wake<'a> {
    Application(&'a str),
    /// The kinds that are served or watched, or their schemas, have changed.
    Everyone,
}

pub struct Cluster {
    pub(crate) connection: Connection,
    known: Arc<Known>,
}

/// What is known of a cluster, whoever acts on it.
pub struct Known {
    pub(crate) reach: Reach,
    pub(crate) catalog: watch::Sender<Arc<Catalog>>,
    pub(crate) lens: watch::Sender<Arc<dyn Lens>>,
    pub(crate) index: RwLock<Index>,
    /// The kinds that applications manage, which are watched whole.
    pub(crate) managed_kinds: watch::Sender<HashSet<GroupKind>>,
    /// Signalled when a kind's state changes.
    pub(crate) progress: watch::Sender<()>,
    pub(crate) rediscover: Notify,
    pub(crate) schema_epoch: AtomicU64,
    pub(crate) discovery_failure: Mutex<Option<Error>>,
    pub(crate) listed_at: Mutex<Option<Timestamp>>,
    /// How many changes the watches have told of.
    pub(crate) events: Mutex<HashMap<GroupKind, u64>>,
    pub(crate) lists: Semaphore,
    /// One OpenAPI document in memory at a time.
    pub(crate) openapi_turn: tokio::sync::Mutex<()>,
    pub(crate) wake: Box<dyn Fn(Wake) + Send + Sync>,
}

impl Deref for Cluster {
    type Target = Known;

    fn deref(&self) -> &Known {
        &self.known
    }
}

impl Cluster {
    /// Knows nothing until [`Self::follow`] runs.
    pub fn new(
        connection: Connection,
        lens: Arc<dyn Lens>,
        wake: impl Fn(Wake) + Send + Sync + 'static,
    ) -> Arc<Self> {
        Self::within(Reach::default(), connection, lens, wake)
    }

    /// [`Self::new`] for a part of a cluster.
    pub fn within(
        reach: Reach,
        connection: Connection,
        lens: Arc<dyn Lens>,
        wake: impl Fn(Wake) + Send + Sync + 'static,
    ) -> Arc<Self> {
        let known = Arc::new(Known {
            reach,
            catalog: watch::Sender::default(),
            lens: watch::Sender::new(lens),
            index: RwLock::default(),
            managed_kinds: watch::Sender::default(),
            progress: watch::Sender::default(),
            rediscover: Notify::new(),
            schema_epoch: AtomicU64::new(0),
            discovery_failure: Mutex::default(),
            listed_at: Mutex::default(),
            events: Mutex::default(),
            lists: Semaphore::new(LISTS_AT_ONCE),
            openapi_turn: tokio::sync::Mutex::default(),
            wake: Box::new(wake),
        });
        Arc::new(Self { connection, known })
    }

    /// The same catalog and index, with requests going another way.
    pub fn through(&self, connection: Connection) -> Arc<Self> {
        let known = self.known.clone();
        Arc::new(Self { connection, known })
    }

    pub fn reach(&self) -> &Reach {
        &self.reach
    }

    pub fn connection(&self) -> &Connection {
        &self.connection
    }

    /// The same allocation for as long as nothing in it changes.
    pub fn catalog(&self) -> Arc<Catalog> {
        self.catalog.borrow().clone()
    }

    /// Changes when a CRD has, and with it perhaps the fields that its kind accepts.
    pub fn schema_epoch(&self) -> u64 {
        self.schema_epoch.load(Ordering::Relaxed)
    }

    pub fn discovery_failure(&self) -> Option<Error> {
        self.discovery_failure.lock().clone()
    }

    /// Reads every object again through the new lens.
    pub fn set_lens(&self, lens: Arc<dyn Lens>) {
        let mut index = self.index.write();
        index
            .kinds
            .values_mut()
            .flat_map(|parts| parts.values_mut())
            .for_each(|part| part.state = State::Listing);
        self.lens.send_replace(lens);
    }

    /// Discovers the kinds and lists every object again.
    pub fn relist(&self) {
        let lens = self.lens.borrow().clone();
        self.set_lens(lens);
    }

    /// How many kinds the index has, and how many objects.
    pub fn size(&self) -> (usize, usize) {
        let index = self.index.read();
        let objects = index.parts().map(|part| part.table.iter().count());
        (index.kinds.len(), objects.sum())
    }

    /// When a kind was last listed.
    pub fn listed_at(&self) -> Option<Timestamp> {
        *self.listed_at.lock()
    }

    /// Whether the index lacks only what the server forbids or does not serve. A server that is busy
    /// or failing may yet list a kind.
    pub fn is_complete(&self) -> bool {
        let is_settled = |state: &State| match state {
            State::Failed(error) => matches!(error.code(), Some(403..=405)),
            other => *other == State::Current,
        };
        !self.catalog.borrow().version.is_empty()
            && (self.index.read().parts()).all(|part| is_settled(&part.state))
    }

    /// Waits until discovery has succeeded once.
    pub async fn discovered(&self) {
        let _ = self
            .progress
            .subscribe()
            .wait_for(|()| !self.catalog.borrow().version.is_empty())
            .await;
    }

    /// Waits until every kind has been listed, or has failed to be, and discovery has had the time
    /// to catch up with the CRDs.
    pub async fn listed(&self) {
        self.discovered().await;
        let is_listed = |(): &()| {
            let is_listing = self
                .index
                .read()
                .parts()
                .any(|part| part.state == State::Listing);
            !is_listing && (self.schema_epoch() > 0 || self.serves_every_crd())
        };
        let _ = self.progress.subscribe().wait_for(is_listed).await;
    }

    pub fn set_interest(&self, app: &str, interest: Interest) {
        interest.keys.iter().for_each(|key| self.manage(key));
        self.index.write().set_interest(app, interest);
    }

    /// CRDs are large and seldom change, so the few that are declared are read one by one.
    fn manage(&self, key: &Key) {
        let kind = key.group_kind();
        if !key.is_crd() && !self.managed_kinds.borrow().contains(&kind) {
            self.managed_kinds
                .send_if_modified(|kinds| kinds.insert(kind));
        }
    }

    /// The objects whose tracking names the application, and that no other object owns.
    pub fn managed_by(&self, app: &str) -> Vec<Key> {
        self.index.read().managed_by(app).cloned().collect()
    }

    /// The applications whose [`Interest`] has this key.
    pub fn declared_by(&self, key: &Key) -> Vec<Box<str>> {
        self.index.read().declared_by(key)
    }

    /// `roots` and all that they own, down to Pods.
    pub fn tree<'a>(&self, roots: impl Iterator<Item = &'a Key>) -> Vec<Node> {
        self.index.read().tree(roots)
    }

    /// One object's entry from memory alone, however far behind its kind's watch is.
    pub fn peek(&self, key: &Key) -> Option<Arc<Entry>> {
        self.index.read().get(key).cloned()
    }

    /// Signalled when an object under the topic comes, changes or goes. Signals merge.
    pub fn subscribe(&self, topic: Topic) -> watch::Receiver<()> {
        self.index.write().topics.subscribe(topic)
    }

    /// The objects in a namespace that no other object owns.
    pub fn roots_in(&self, namespace: &str) -> Vec<(Key, Arc<Entry>)> {
        self.index.read().roots_in(namespace)
    }

    /// Whether the object's kind exists, but changes to it go unreported.
    pub fn is_unwatched(&self, key: &Key) -> bool {
        let kind = key.group_kind();
        let is_current = self.index.read().is_current(&kind, &key.namespace);
        !is_current && self.catalog.borrow().resource(&kind, "").is_ok()
    }

    /// One object's entry, reflecting every write of ours. Only a kind whose watch is current is
    /// answered from memory: for any other, absence from the index would prove nothing.
    pub async fn observe(&self, key: &Key) -> Result<Option<Arc<Entry>>, Error> {
        {
            let index = self.index.read();
            if index.is_current(&key.group_kind(), &key.namespace) {
                return Ok(index.get(key).cloned());
            }
        }
        let lens = self.lens.borrow().clone();
        let object = self.get(key, "").await?;
        Ok(object.map(|object| {
            Arc::new(Entry {
                body: Some(Body::of(&object)),
                ..Entry::summary(&object, &*lens)
            })
        }))
    }

    /// The whole object at `version`, or at any if that is empty. It is read from the server
    /// unless the entry has it, and may then be newer than the entry.
    pub async fn object(
        &self,
        key: &Key,
        entry: &Entry,
        version: &str,
    ) -> Result<Option<Object>, Error> {
        match entry.object() {
            Some(object) if version.is_empty() || object.version() == version => Ok(Some(object)),
            _ => self.get(key, version).await,
        }
    }

    pub(crate) fn store(&self, object: &Object, detail: Detail, origin: Origin) {
        let key = object.key();
        let lens = self.lens.borrow().clone();
        let mut entry = match detail {
            Detail::Metadata => Entry::outline(object, &*lens),
            Detail::Whole => Entry::summary(object, &*lens),
        };
        if entry.managed_by().is_some() {
            self.manage(&key);
        }
        if detail == Detail::Whole
            && (entry.managed_by().is_some() || self.index.read().is_declared(&key))
        {
            entry.body = Some(Body::of(object));
        }
        let concerned =
            self.index
                .write()
                .put(&key, table::revision(object), Arc::new(entry), origin);
        self.tell(concerned);
    }

    pub(crate) fn tell(&self, concerned: Concerned) {
        concerned
            .iter()
            .for_each(|app| (self.wake)(Wake::Application(app)));
    }
}
