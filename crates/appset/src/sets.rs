//! What the sets' tasks have in common, and what wakes them.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::{Duration, Instant},
};

use futures::StreamExt;
use parking_lot::Mutex;
use tiphys_cluster::{Mirror, Resource, Scope, Term};
use tiphys_controller::{Controller, Section};
use tiphys_forge::{Forges, concerns};
use tiphys_manifest::Object;
use tiphys_model::{
    appset::ApplicationSet,
    names::{GROUP, VERSION},
    settings::{CONFIG_MAP, PARAMS_CONFIG_MAP},
};
use tiphys_policy::project::namespace_enabled;
use tiphys_source::{Freshness, RepoId};
use tiphys_webhook::PullRequestEvent;
use tokio::{sync::watch, task::JoinSet};

use crate::{
    actor::{Actor, Mailbox},
    children::{Name, Owners},
    clusters::{Directory, SECRET_TYPE},
    generate::{Inputs, Purpose, Run},
    settings::{Reach, Settings},
};

const POLL: Duration = Duration::from_millis(20);
const PULL_REQUEST: &str = "pull-request";

/// The ApplicationSets of one installation.
pub struct Sets {
    pub(crate) controller: Arc<Controller>,
    sets: Arc<Mirror>,
    pub(crate) secrets: Arc<Mirror>,
    /// `None` until the controller has started. The last valid ones stay in force.
    settings: watch::Sender<Option<Result<Arc<Settings>, String>>>,
    /// With the value of `cluster.inClusterEnabled`, and whether reading the Secrets had failed.
    directory: Mutex<Option<((bool, bool), Directory)>>,
    forges: Mutex<Option<(Reach, Arc<Forges>)>>,
    tasks: Mutex<HashMap<Name, Arc<Mailbox>>>,
    pub(crate) owners: Mutex<Owners>,
}

impl Sets {
    pub fn new(controller: Arc<Controller>) -> Arc<Self> {
        let mirror = |resource, labels| {
            let scope = Scope {
                namespace: controller.namespace().into(),
                labels,
                ..Scope::default()
            };
            Mirror::new(controller.connection().clone(), resource, scope)
        };
        let sets = Resource::namespaced(GROUP, VERSION, "ApplicationSet", "applicationsets");
        let secrets = Resource::namespaced("", "v1", "Secret", "secrets");
        Arc::new(Self {
            sets: mirror(sets, String::new()),
            secrets: mirror(secrets, format!("{SECRET_TYPE}=cluster")),
            controller,
            settings: watch::Sender::new(None),
            directory: Mutex::default(),
            forges: Mutex::default(),
            tasks: Mutex::default(),
            owners: Mutex::default(),
        })
    }

    /// Only read it. It may include sets in namespaces that are not enabled.
    pub fn mirror(&self) -> &Mirror {
        &self.sets
    }

    /// Waits until the sets have been listed, or says why they cannot be.
    pub async fn ready(&self) -> Result<(), String> {
        while tokio::time::timeout(POLL, self.sets.ready()).await.is_err() {
            match self.sets.failure() {
                None => {}
                Some(error) if error.is_not_found() => {
                    return Err("the ApplicationSet CRD is not installed: run `tiphys manifests --crds | kubectl apply -f -`".into());
                }
                Some(error) => return Err(format!("cannot read the ApplicationSets: {error}")),
            }
        }
        Ok(())
    }

    /// Whether sets may live in this namespace.
    pub fn is_enabled(&self, namespace: &str) -> bool {
        let settings = self.settings().ok();
        let patterns = settings.as_ref().map_or(&[][..], |it| &it.namespaces);
        namespace_enabled(namespace, self.controller.namespace(), patterns)
    }

    /// The Applications that a set comes to now. Nothing is written.
    pub async fn preview(&self, set: &ApplicationSet) -> Result<Vec<Object>, String> {
        self.secrets.ready_or_forbidden().await;
        let (settings, inputs) = (self.settings()?, Mutex::default());
        let how = (Purpose::Preview, Freshness::AsOf(Instant::now()));
        let run = Run::new(self, &settings, set, how, &inputs).map_err(|it| it.message)?;
        let wanted = run.applications().await.map_err(|it| it.message)?;
        match crate::plan::naming_mistakes(&wanted).into_values().next() {
            Some(mistake) => Err(mistake),
            None => Ok(wanted.iter().map(|each| each.object.unpack()).collect()),
        }
    }

    /// Whether the set is sure to undo any change to this Application's source.
    pub fn restores(&self, namespace: &str, set: &str, app: &str) -> bool {
        let stored = self.sets.get(namespace, set);
        let set = stored.and_then(|it| it.parse().ok());
        let (Some(ApplicationSet { spec, .. }), Ok(settings)) = (set, self.settings()) else {
            return false;
        };
        let mut ignored = spec.ignore_application_differences.iter();
        self.is_enabled(namespace)
            && !settings.is_dry_run
            && settings.policy_of(&spec).is_ok_and(|it| it.updates)
            && !ignored.any(|it| it.name.is_empty() || it.name == app)
    }

    /// Has the sets generated again that list the pull requests of the event's repository.
    /// Returns whether this process has any.
    pub fn hint(&self, event: &PullRequestEvent) -> bool {
        self.controller.store().tell(PULL_REQUEST, event);
        self.hint_here(event)
    }

    fn hint_here(&self, event: &PullRequestEvent) -> bool {
        self.invalidate(|inputs| inputs.pull_requests.iter().any(|it| concerns(event, it)))
    }

    /// Keeps up the settings, the sets and the clusters, and writes nothing. Runs until dropped.
    pub async fn follow(&self) {
        while !self.controller.has_started() {
            tokio::time::sleep(POLL).await;
        }
        let mirrors = self.controller.mirrors();
        let (mut config, mut params) = (mirrors.config.subscribe(), mirrors.params.subscribe());
        self.load_settings();
        let reload = async {
            loop {
                tokio::select! {
                    _ = config.recv() => {}
                    _ = params.recv() => {}
                }
                self.load_settings();
            }
        };
        let on_secret = |_: &str, _: &str| {
            let before = self.directory.lock().take().map(|(_, directory)| directory);
            if before.is_some_and(|before| before != self.directory()) {
                self.invalidate(|inputs| inputs.has_clusters);
                self.wake_all();
            }
        };
        futures::join!(
            reload,
            self.sets.run(|_, _| {}),
            self.secrets.run(on_secret)
        );
    }

    /// Looks after the sets while this process leads, beside [`Self::follow`]. Runs until dropped.
    pub async fn reconcile(self: &Arc<Self>) {
        let events = self.controller.store().listen(PULL_REQUEST);
        let take_hints = events.for_each(async |event| {
            self.hint_here(&event);
        });
        futures::join!(take_hints, self.controller.lead(|| self.lead()));
    }

    async fn lead(self: &Arc<Self>) {
        /// The tasks end with this call, and their repositories need no more polling.
        struct Forget<'a>(&'a Sets);
        impl Drop for Forget<'_> {
            fn drop(&mut self) {
                self.0.tasks.lock().clear();
            }
        }
        let _forget = Forget(self);
        futures::join!(self.sets.ready(), self.secrets.ready_or_forbidden());
        let (controller, mut tasks) = (&self.controller, JoinSet::new());
        let mirrors = controller.mirrors();
        let (mut sets, mut apps) = (self.sets.subscribe(), mirrors.applications.subscribe());
        let (mut projects, mut logins) = (
            mirrors.projects.subscribe(),
            mirrors.repositories.subscribe(),
        );
        let (mut settings, mut commits) = (
            self.settings.subscribe(),
            controller.repositories().changes(),
        );
        self.owners.lock().rebuild(mirrors.applications);
        self.start_all(&mut tasks);
        loop {
            tokio::select! {
                set = sets.recv() => match set {
                    Ok(name) => self.start(Name::parse(&name), &mut tasks),
                    Err(_) => self.start_all(&mut tasks),
                },
                app = apps.recv() => match app {
                    Ok(name) => {
                        let owners = self.owners.lock().update(mirrors.applications, Name::parse(&name));
                        owners.iter().flatten().for_each(|set| self.wake(set));
                    }
                    Err(_) => {
                        self.owners.lock().rebuild(mirrors.applications);
                        self.wake_all();
                    }
                },
                Some(id) = commits.recv() => {
                    self.invalidate(|inputs| inputs.repositories.iter().any(|it| *it.id() == id));
                    self.wake_rollouts(&id);
                }
                _ = logins.recv() => {
                    controller.reload_keyring();
                    self.invalidate(|inputs| inputs.has_services || !inputs.repositories.is_empty());
                }
                _ = projects.recv() => self.wake_all(),
                _ = settings.changed() => self.start_all(&mut tasks),
                Some(_) = tasks.join_next() => {}
            }
        }
    }

    fn start_all(self: &Arc<Self>, tasks: &mut JoinSet<()>) {
        for (namespace, name) in self.sets.names() {
            self.start(Name { namespace, name }, tasks);
        }
        self.wake_all();
    }

    /// Wakes the set's task, starting one if need be.
    fn start(self: &Arc<Self>, name: Name, tasks: &mut JoinSet<()>) {
        let mut mailboxes = self.tasks.lock();
        if let Some(mailbox) = mailboxes.get(&name) {
            return mailbox.wake.notify_one();
        }
        let mailbox = mailboxes.entry(name.clone()).or_default().clone();
        let (run, term) = (
            Actor::new(self.clone(), mailbox, name).run(),
            Term::current(),
        );
        tasks.spawn(async move {
            if let Some(term) = term {
                term.run(run).await;
            }
        });
    }

    /// Ends the task if `is_gone`, which is asked under the lock so that no new set is missed.
    pub(crate) fn retire_if(&self, name: &Name, is_gone: impl FnOnce() -> bool) -> bool {
        let mut tasks = self.tasks.lock();
        is_gone().then(|| tasks.remove(name)).is_some()
    }

    fn wake(&self, name: &Name) {
        if let Some(mailbox) = self.tasks.lock().get(name) {
            mailbox.wake.notify_one();
        }
    }

    fn wake_all(&self) {
        (self.tasks.lock().values()).for_each(|mailbox| mailbox.wake.notify_one());
    }

    fn wake_rollouts(&self, repository: &RepoId) {
        let tasks = self.tasks.lock();
        let concerned = tasks.values().filter(|it| it.followed.has(repository));
        concerned.for_each(|mailbox| mailbox.wake.notify_one());
    }

    fn invalidate(&self, is_concerned: impl Fn(&Inputs) -> bool) -> bool {
        let tasks = self.tasks.lock();
        let concerned = tasks.values().filter(|it| is_concerned(&it.inputs.lock()));
        concerned.inspect(|mailbox| mailbox.invalidate()).count() > 0
    }

    fn load_settings(&self) {
        let (given, namespace) = (
            self.controller.written_settings(),
            self.controller.namespace(),
        );
        let parsed = (self.controller).settle(Section::ApplicationSets, given, |maps| {
            let variable = |name: &str| std::env::var(name).ok();
            Settings::parse(maps.get(CONFIG_MAP), maps.get(PARAMS_CONFIG_MAP), variable)
        });
        let parsed = parsed.map(|parsed| match self.settings() {
            Ok(before) if parsed == *before => before,
            _ => Arc::new(parsed),
        });
        let is_alone = parsed.as_ref().map_or(true, |it| it.namespaces.is_empty());
        self.sets.set_scope(Scope {
            namespace: if is_alone { namespace } else { "" }.into(),
            ..Scope::default()
        });
        self.settings.send_replace(Some(parsed));
    }

    pub(crate) fn mailbox(&self, name: &Name) -> Arc<Mailbox> {
        self.tasks.lock().get(name).cloned().unwrap_or_default()
    }

    pub(crate) fn settings(&self) -> Result<Arc<Settings>, String> {
        let settings = self.settings.borrow().clone();
        settings.unwrap_or_else(|| Err("the settings have not been read yet".into()))
    }

    pub(crate) fn directory(&self) -> Directory {
        let has_in_cluster = self.settings().map_or(true, |it| it.has_in_cluster);
        let state = (has_in_cluster, self.secrets.failure().is_some());
        let mut known = self.directory.lock();
        known.take_if(|(then, _)| *then != state);
        let read = || (state, Directory::read(&self.secrets, has_in_cluster));
        known.get_or_insert_with(read).1.clone()
    }

    pub(crate) fn forges(&self) -> Arc<Forges> {
        let reach = self
            .settings()
            .map(|it| it.reach.clone())
            .unwrap_or_default();
        let mut known = self.forges.lock();
        known.take_if(|(then, _)| *then != reach);
        let new = || {
            let options = tiphys_forge::Options {
                ca_file: reach.ca_file.clone(),
                proxy: reach.proxy.clone(),
                no_proxy: reach.no_proxy.clone(),
                ..Default::default()
            };
            (reach, Arc::new(Forges::new(options)))
        };
        known.get_or_insert_with(new).1.clone()
    }

    /// The Applications that name this set as their owner, as of a moment ago.
    pub(crate) fn children_of(&self, set: &Name) -> BTreeSet<String> {
        self.owners.lock().children_of(set)
    }
}
