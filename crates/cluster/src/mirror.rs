//! A live copy of every object of one kind, for the kinds that configure Tiphys itself.

use std::sync::Arc;

use parking_lot::Mutex;
use tiphys_manifest::{Object, Packed};
use tokio::sync::{broadcast, watch};

use crate::{
    Connection, Error, Patch, Resource, Scope,
    table::{self, Origin, Put, Table},
    watch::{Detail, Event, Watch},
};

/// A subscriber that falls further behind is told that it has. The room is taken in advance.
const MAX_UNREAD: usize = 128;
const MAX_UNREAD_OF_MANY: usize = 4096;

pub struct Mirror {
    connection: Connection,
    resource: Resource,
    scope: watch::Sender<Scope>,
    table: Mutex<Table<Packed>>,
    /// `None` until there is something to say; then whether the copy is being kept up.
    state: watch::Sender<Option<Result<(), Error>>>,
    max_unread: usize,
    changes: std::sync::OnceLock<broadcast::Sender<Arc<str>>>,
    versions: std::sync::OnceLock<broadcast::Sender<Version>>,
}

/// An object as the server told of it. The copy may be newer already.
#[derive(Clone)]
pub struct Version {
    /// `NAMESPACE/NAME`.
    pub name: Arc<str>,
    pub object: Packed,
    pub news: News,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum News {
    /// Versions before it may have gone unseen, and after a restore its number may be lower.
    Listed,
    Changed,
    /// The object is as it last was.
    Gone,
}

impl Mirror {
    pub fn new(connection: Connection, resource: Resource, scope: Scope) -> Arc<Self> {
        Self::with_room(connection, resource, scope, MAX_UNREAD)
    }

    /// For a kind of which thousands may change at once.
    pub fn of_many(connection: Connection, resource: Resource, scope: Scope) -> Arc<Self> {
        Self::with_room(connection, resource, scope, MAX_UNREAD_OF_MANY)
    }

    fn with_room(
        connection: Connection,
        resource: Resource,
        scope: Scope,
        max_unread: usize,
    ) -> Arc<Self> {
        let (scope, state) = (watch::Sender::new(scope), watch::Sender::new(None));
        Arc::new(Self {
            connection,
            resource,
            scope,
            table: Mutex::default(),
            state,
            max_unread,
            changes: Default::default(),
            versions: Default::default(),
        })
    }

    /// Keeps the copy up until dropped. `on_change` gets the namespace and name of each object that
    /// anyone else has added, changed or deleted.
    pub async fn run(&self, on_change: impl Fn(&str, &str) + Sync) {
        let mut scopes = self.scope.subscribe();
        let sink = |event| {
            for name in self.take(event) {
                self.announce(&name);
                let (namespace, name) = table::split(&name);
                on_change(namespace, name);
            }
        };
        loop {
            let scope = scopes.borrow_and_update().clone();
            let Self {
                connection,
                resource,
                ..
            } = self;
            let watch = Watch {
                connection,
                resource,
                scope: &scope,
                detail: Detail::Whole,
                expects_refusal: false,
                lists: None,
                sink: &sink,
            };
            tokio::select! {
                () = watch.run() => {}
                _ = scopes.changed() => {}
            }
        }
    }

    /// `NAMESPACE/NAME` of each object that is added, changed or deleted from now on, by us too.
    pub fn subscribe(&self) -> broadcast::Receiver<Arc<str>> {
        let sender = self
            .changes
            .get_or_init(|| broadcast::Sender::new(self.max_unread));
        sender.subscribe()
    }

    /// Every version from now on, in the server's order, however short its life.
    pub fn versions(&self) -> broadcast::Receiver<Version> {
        let sender = (self.versions).get_or_init(|| broadcast::Sender::new(self.max_unread));
        sender.subscribe()
    }

    fn pass_on(&self, name: &str, object: &Packed, news: News) {
        if let Some(sender) = self.versions.get().filter(|it| it.receiver_count() > 0) {
            let (name, object) = (name.into(), object.clone());
            let _ = sender.send(Version { name, object, news });
        }
    }

    fn announce(&self, name: &table::Name) {
        if let Some(sender) = self
            .changes
            .get()
            .filter(|sender| sender.receiver_count() > 0)
        {
            let (namespace, name) = table::split(name);
            let _ = sender.send(format!("{namespace}/{name}").into());
        }
    }

    fn take_reply(&self, object: &Object) {
        if let Some(name) = self.store(object.clone(), Origin::Reply) {
            self.announce(&name);
        }
    }

    pub fn resource(&self) -> &Resource {
        &self.resource
    }

    fn take(&self, event: Event) -> Vec<table::Name> {
        match event {
            Event::ListBegins => self.table.lock().begin_list(),
            Event::Listed(object) => return self.store(object, Origin::List).into_iter().collect(),
            Event::Changed(object) => {
                return self.store(object, Origin::Watch).into_iter().collect();
            }
            Event::Deleted(mut object) => {
                let name = table::name(object.namespace(), object.name());
                self.table.lock().delete(&name, table::revision(&object));
                object.remove(&["metadata", "managedFields"]);
                self.pass_on(&name, &object.pack(), News::Gone);
                return vec![name];
            }
            Event::ListEnds { revision } => {
                let gone = self.table.lock().end_list(revision);
                self.state.send_replace(Some(Ok(())));
                for (name, object) in &gone {
                    self.pass_on(name, object, News::Gone);
                }
                return gone.into_iter().map(|(name, _)| name).collect();
            }
            Event::Resumed => drop(self.state.send_replace(Some(Ok(())))),
            Event::Failed(error) => {
                if self.state.send_replace(Some(Err(error.clone()))) != Some(Err(error.clone())) {
                    tracing::warn!(kind = self.resource.kind, %error, "cannot watch");
                }
            }
        }
        Vec::new()
    }

    fn store(&self, mut object: Object, origin: Origin) -> Option<table::Name> {
        object.remove(&["metadata", "managedFields"]);
        let name = table::name(object.namespace(), object.name());
        let packed = object.pack();
        let put = self.table.lock().put(
            name.clone(),
            table::revision(&object),
            packed.clone(),
            origin,
        );
        match origin {
            Origin::List => self.pass_on(&name, &packed, News::Listed),
            Origin::Watch => self.pass_on(&name, &packed, News::Changed),
            // The watch will bring it, in its place.
            Origin::Reply => {}
        }
        matches!(put, Put::Added | Put::Changed(_)).then_some(name)
    }

    pub fn set_scope(&self, scope: Scope) {
        if *self.scope.borrow() != scope {
            self.scope.send_replace(scope);
        }
    }

    /// Waits until the copy is complete.
    pub async fn ready(&self) {
        let _ = self
            .state
            .subscribe()
            .wait_for(|state| *state == Some(Ok(())))
            .await;
    }

    /// Waits until the copy is complete, or the server has forbidden it.
    pub async fn ready_or_forbidden(&self) {
        let is_settled = |state: &Option<Result<(), Error>>| match state {
            Some(Err(error)) => error.code() == Some(403),
            other => other.is_some(),
        };
        let _ = self.state.subscribe().wait_for(is_settled).await;
    }

    /// Why the copy is not being kept up, if it is not.
    pub fn failure(&self) -> Option<Error> {
        self.state.borrow().clone()?.err()
    }

    pub fn get(&self, namespace: &str, name: &str) -> Option<Packed> {
        self.table
            .lock()
            .get(&table::name(namespace, name))
            .cloned()
    }

    /// The namespace and name of each object.
    pub fn names(&self) -> Vec<(String, String)> {
        let table = self.table.lock();
        let names = table.iter().map(|(name, _)| table::split(name));
        names
            .map(|(namespace, name)| (namespace.into(), name.into()))
            .collect()
    }

    pub fn all(&self) -> Vec<Packed> {
        self.table
            .lock()
            .iter()
            .map(|(_, object)| object.clone())
            .collect()
    }

    /// Reads from the server, for when the copy may be behind.
    pub async fn fetch(&self, namespace: &str, name: &str) -> Result<Option<Object>, Error> {
        let object = self.connection.get(&self.resource, namespace, name).await?;
        object.iter().for_each(|object| self.take_reply(object));
        Ok(object)
    }

    pub async fn patch(
        &self,
        namespace: &str,
        name: &str,
        patch: &Patch,
        manager: &str,
    ) -> Result<Object, Error> {
        let object = self
            .connection
            .patch(&self.resource, namespace, name, patch, manager)
            .await?;
        self.take_reply(&object);
        Ok(object)
    }
}
