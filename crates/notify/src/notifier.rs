//! What the applications' tasks have in common, and which applications get one.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use parking_lot::Mutex;
use tiphys_cluster::{Mirror, News, Term, Version};
use tiphys_controller::{Controller, Notice};
use tiphys_manifest::Packed;
use tiphys_policy::project::namespace_enabled;
use tokio::{
    sync::{Semaphore, watch},
    task::JoinSet,
};

use crate::{
    Config,
    actor::Actor,
    lanes::Lanes,
    mailbox::{Mail, Mailbox},
    recent::Recent,
    settings::Configs,
    subscription::{DOMAIN, Route},
    version::Outline,
};

/// Writes at a time, so that a burst of messages leaves the API server to the syncs.
const MAX_WRITES: usize = 4;

pub struct Notifier {
    pub(crate) controller: Arc<Controller>,
    /// `None` until they have been read.
    pub(crate) configs: watch::Sender<Option<Arc<Configs>>>,
    pub(crate) lanes: Lanes,
    pub(crate) recent: Recent,
    pub(crate) writes: Semaphore,
    /// By `NAMESPACE/NAME`.
    tasks: Mutex<HashMap<Arc<str>, Arc<Mailbox>>>,
}

impl Notifier {
    pub fn new(controller: Arc<Controller>) -> Arc<Self> {
        Arc::new(Self {
            controller,
            configs: watch::Sender::new(None),
            lanes: Lanes::default(),
            recent: Recent::default(),
            writes: Semaphore::new(MAX_WRITES),
            tasks: Mutex::default(),
        })
    }

    /// Keeps up the configuration, and sends while this process leads. Runs until dropped.
    pub async fn run(self: &Arc<Self>) {
        let lead = self.controller.lead(|| self.lead());
        futures::join!(self.follow_settings(), self.keep_recent(), lead);
    }

    async fn lead(self: &Arc<Self>) {
        let mirrors = self.controller.mirrors();
        // Before the wait for the settings, in which a first sync may begin and end.
        let (mut versions, first) = (
            mirrors.applications.versions(),
            present(mirrors.applications),
        );
        let (_leading, mut earlier) = self.recent.lead();
        let (mut projects, mut configs) = (mirrors.projects.versions(), self.configs.subscribe());
        let mut rivals = self.controller.add_on_rivals();
        let _ = configs.wait_for(Option::is_some).await;
        self.tasks.lock().clear();
        let mut sorter = Sorter {
            notifier: self,
            tasks: JoinSet::new(),
            projects: BTreeSet::new(),
            has_defaults: false,
        };
        sorter.survey();
        for version in first {
            let earlier = earlier.remove(&version.name).unwrap_or_default();
            sorter.post_after(earlier, version);
        }
        drop(earlier);
        loop {
            tokio::select! {
                biased;
                Some(ended) = sorter.tasks.join_next() => {
                    if ended.is_err() {
                        tracing::error!("notifying panicked; this is a bug in Tiphys");
                        self.tasks.lock().retain(|_, mailbox| Arc::strong_count(mailbox) > 1);
                    }
                }
                _ = configs.changed() => sorter.review(),
                _ = rivals.changed() => sorter.review(),
                project = projects.recv() => match project {
                    Ok(project) if project.object.mentions(&[DOMAIN]) || sorter.projects.contains(&project.name) => {
                        sorter.review();
                    }
                    // A trigger may read the project.
                    Ok(_) => self.tasks.lock().values().for_each(|mailbox| mailbox.invalidate()),
                    Err(_) => sorter.review(),
                },
                version = versions.recv() => match version {
                    Ok(version) => sorter.post(version),
                    Err(_) => {
                        tracing::warn!("notifications have fallen behind, and may miss short states");
                        versions = versions.resubscribe();
                        sorter.catch_up();
                    }
                },
            }
        }
    }

    /// Ends the task unless it has mail, which is asked under the lock so that none is missed.
    pub(crate) fn retire(&self, name: &str, mailbox: &Mailbox) -> bool {
        let mut tasks = self.tasks.lock();
        mailbox.is_empty().then(|| tasks.remove(name)).is_some()
    }

    pub(crate) fn is_enabled(&self, namespace: &str) -> bool {
        let patterns = &self.controller.settings().application_namespaces;
        namespace_enabled(namespace, self.controller.namespace(), patterns)
    }

    pub(crate) fn configs(&self) -> Arc<Configs> {
        self.configs.borrow().clone().unwrap_or_default()
    }

    pub(crate) fn config_of(&self, route: &Route) -> Arc<Config> {
        let configs = self.configs();
        match &route.tenant {
            Some(namespace) => configs.tenants.get(namespace).cloned().unwrap_or_default(),
            None => configs.main.clone(),
        }
    }

    pub(crate) fn project(&self, app: &Outline) -> Option<Packed> {
        let controller = &self.controller;
        (controller.mirrors().projects).get(controller.namespace(), app.project())
    }
}

fn present(mirror: &Mirror) -> Vec<Version> {
    let version = |(namespace, name): (String, String)| {
        Some(Version {
            object: mirror.get(&namespace, &name)?,
            name: format!("{namespace}/{name}").into(),
            news: News::Changed,
        })
    };
    mirror.names().into_iter().filter_map(version).collect()
}

/// Hands versions to tasks. They end with it.
struct Sorter<'a> {
    notifier: &'a Arc<Notifier>,
    tasks: JoinSet<()>,
    /// Those that may subscribe, by `NAMESPACE/NAME`.
    projects: BTreeSet<Arc<str>>,
    has_defaults: bool,
}

impl Sorter<'_> {
    fn survey(&mut self) {
        let configs = self.notifier.configs();
        let mut all = configs.tenants.values().chain([&configs.main]);
        self.has_defaults = all.any(|it| !it.defaults.subscriptions.is_empty());
        let projects = present(self.notifier.controller.mirrors().projects).into_iter();
        let projects = projects.filter(|it| it.object.mentions(&[DOMAIN]));
        self.projects = projects.map(|it| it.name).collect();
    }

    /// Something has changed that decides who subscribes, or what they get.
    fn review(&mut self) {
        self.survey();
        let notifier = self.notifier;
        (notifier.tasks.lock().values()).for_each(|mailbox| mailbox.invalidate());
        for version in present(notifier.controller.mirrors().applications) {
            if !notifier.tasks.lock().contains_key(&version.name) {
                self.post(version);
            }
        }
    }

    /// Versions have gone unseen, and so may deletions.
    fn catch_up(&mut self) {
        let all = present(self.notifier.controller.mirrors().applications);
        let names = BTreeSet::from_iter(all.iter().map(|it| it.name.clone()));
        all.into_iter().for_each(|version| self.post(version));
        let tasks = self.notifier.tasks.lock();
        let orphans = tasks.iter().filter(|(name, _)| !names.contains(*name));
        orphans.for_each(|(_, mailbox)| mailbox.post(Mail::Vanished));
    }

    fn may_be_of_interest(&self, app: &Packed) -> bool {
        let is_in_project = || {
            let control = self.notifier.controller.namespace();
            let name = format!("{control}/{}", Outline::of(app).project());
            self.projects.contains(&*name)
        };
        self.has_defaults
            || app.mentions(&[
                "notifications.argoproj.io/subscri",
                Notice::Notification.as_str(),
            ])
            || (!self.projects.is_empty() && is_in_project())
    }

    fn post(&mut self, version: Version) {
        self.post_after(Vec::new(), version);
    }

    /// `earlier` are versions that an earlier leader may have missed.
    fn post_after(&mut self, earlier: Vec<Packed>, version: Version) {
        let mut mailboxes = self.notifier.tasks.lock();
        if let Some(mailbox) = mailboxes.get(&version.name) {
            return mailbox.post(Mail::Version(version));
        }
        if !self.may_be_of_interest(&version.object) {
            return;
        }
        let name = version.name.clone();
        let mailbox = mailboxes.entry(name.clone()).or_default().clone();
        if !earlier.is_empty() {
            let present = version.object.clone();
            mailbox.post(Mail::Earlier { earlier, present });
        }
        mailbox.post(Mail::Version(version));
        let (run, term) = (
            Actor::new(self.notifier.clone(), mailbox, name).run(),
            Term::current(),
        );
        self.tasks.spawn(async move {
            if let Some(term) = term {
                term.run(run).await;
            }
        });
    }
}
