//! What the Applications' tasks have in common, and what the API asks of it.

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, Instant},
};

use futures::StreamExt;
use jiff::Timestamp;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::json;
use tiphys_appset::Sets;
use tiphys_cluster::Patch;
use tiphys_controller::{AddOn, Controller, secret_data_of};
use tiphys_credentials::Secret;
use tiphys_model::{Application, Metadata, settings::Data};
use tiphys_policy::project::namespace_enabled;
use tiphys_registry::{Name, Registries};
use tiphys_writeback::Writer;
use tokio::sync::{Notify, watch};

use crate::{
    board::{Board, Key},
    commits::Commits,
    config::{Assignment, SECRET, Settings},
    follow::Known,
    secrets::Secrets,
};

/// On an Application: has the leader check its images now, and is then removed.
pub(crate) const CHECK: &str = "tiphys.dev/check-images";
/// The field manager of what is written to Applications, as the Image Updater's is.
pub(crate) const MANAGER: &str = "argocd-image-updater";
const PUSHED: &str = "image-pushed";
const ASKED: &str = "image-check";
/// Webhooks need no login, so many of them must not mean many requests to Kubernetes.
const SECRET_AGE: Duration = Duration::from_secs(2);

/// The image updates of one installation.
pub struct Images {
    pub(crate) controller: Arc<Controller>,
    pub(crate) sets: Arc<Sets>,
    pub(crate) known: watch::Sender<Known>,
    pub(crate) registries: Registries,
    pub(crate) writer: Writer,
    pub(crate) secrets: Secrets,
    pub(crate) commits: Commits,
    /// Empty unless this process leads.
    pub(crate) board: Mutex<Board>,
    /// Signalled when some ImageUpdater's status may be out of date.
    pub(crate) statuses_due: Notify,
    switched_off: std::sync::OnceLock<()>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Named {
    metadata: Metadata,
}

impl Images {
    pub fn new(controller: Arc<Controller>, sets: Arc<Sets>) -> Arc<Self> {
        Arc::new(Self {
            writer: Writer::new(controller.repositories().clone()),
            controller,
            sets,
            known: watch::Sender::default(),
            registries: Registries::new(Default::default()),
            secrets: Secrets::default(),
            commits: Commits::default(),
            board: Mutex::default(),
            statuses_due: Notify::new(),
            switched_off: Default::default(),
        })
    }

    /// For an install in which [`Self::reconcile`] does not run, so that nobody waits for an update.
    pub fn switch_off(&self) {
        self.switched_off.get_or_init(|| ());
    }

    /// Updates images while this process leads, beside [`Self::follow`]. Runs until dropped.
    pub async fn reconcile(self: &Arc<Self>) {
        let store = self.controller.store();
        let pushes = store.listen(PUSHED).for_each(async |names: Vec<String>| {
            self.pushed_here(&names);
        });
        let requests = store.listen(ASKED).for_each(async |app: Key| {
            self.board.lock().request(&app);
        });
        futures::join!(pushes, requests, self.controller.lead(|| self.lead()));
    }

    /// Whether anything asks for updates of this Application's images.
    pub fn is_configured(&self, namespace: &str, name: &str) -> bool {
        let stored = self.controller.mirrors().applications.get(namespace, name);
        let app = stored.and_then(|it| it.parse::<Named>().ok());
        let known = self.known.borrow().clone();
        app.is_some_and(|app| self.assignment(&known, &app.metadata).is_some())
    }

    /// Has the leader check the Application's images and write what is due, even what was undone
    /// before. It does not wait for that.
    pub async fn update_now(&self, namespace: &str, name: &str) -> Result<(), String> {
        let (_, settings) = self.when_known().await?;
        if !self.is_configured(namespace, name) {
            return Err("no ImageUpdater or annotation asks for updates of its images".into());
        }
        if let Some(why) = settings
            .mistake
            .clone()
            .or_else(|| self.objection(namespace))
        {
            return Err(why);
        }
        if settings.is_dry_run {
            return Err("dry-run is on in argocd-image-updater-config".into());
        }
        let app = (namespace.to_owned(), name.to_owned());
        if self.board.lock().request(&app) {
            return Ok(());
        }
        // An ApplicationSet may remove the annotation before the leader has seen it.
        self.controller.store().tell(ASKED, &app);
        let patch = Patch::Merge(json!({"metadata": {"annotations": {CHECK: Timestamp::now()}}}));
        let resource = self.controller.mirrors().applications.resource();
        let connection = self.controller.connection();
        let patched = connection
            .patch(resource, namespace, name, &patch, MANAGER)
            .await;
        patched.map(drop).map_err(|error| error.to_string())
    }

    /// Has the leader look up these images again, which are named without tags. Returns how many
    /// Applications that concerns in this process.
    pub fn pushed(&self, names: &[String]) -> usize {
        self.controller.store().tell(PUSHED, &names);
        self.pushed_here(names)
    }

    fn pushed_here(&self, names: &[String]) -> usize {
        let config = self.registries.config();
        let names = names.iter().filter_map(|name| Name::parse(name).ok());
        let pushed = Vec::from_iter(names.map(|name| config.identity(&name)));
        self.board.lock().recheck(|image| {
            Name::with_constraint(image).is_ok_and(|(it, _)| pushed.contains(&config.identity(&it)))
        })
    }

    /// The data of `argocd-image-updater-config`.
    pub fn config(&self) -> Data {
        (self.settings().map(|it| it.data.clone())).unwrap_or_default()
    }

    /// The data of `argocd-image-updater-secret`, which is empty if there is none.
    pub async fn secret(&self) -> Result<BTreeMap<String, Secret>, String> {
        let (namespace, now) = (self.settings_namespace(), Instant::now());
        let since = now.checked_sub(SECRET_AGE).unwrap_or(now);
        let secret = (self.secrets).get(self.controller.connection(), (&namespace, SECRET), since);
        Ok(secret
            .await?
            .map(|it| secret_data_of(&it))
            .unwrap_or_default())
    }

    pub(crate) fn settings(&self) -> Option<Arc<Settings>> {
        self.known.borrow().settings.clone()
    }

    pub(crate) fn serves(&self, settings: &Settings, namespace: &str) -> bool {
        let patterns = &self.controller.settings().application_namespaces;
        settings.watches(namespace)
            && namespace_enabled(namespace, self.controller.namespace(), patterns)
    }

    pub(crate) fn assignment(&self, known: &Known, app: &Metadata) -> Option<Assignment> {
        let settings = known.settings.as_ref()?;
        let updaters = known.updaters.iter().flat_map(|all| all.iter());
        let assignment =
            Assignment::of(app, updaters.map(|it| &**it), settings.annotations_suffice);
        assignment
            .filter(|_| app.deletion_timestamp.is_none() && self.serves(settings, &app.namespace))
    }

    /// Why nothing at all may be written in this namespace.
    pub(crate) fn objection(&self, namespace: &str) -> Option<String> {
        if self.switched_off.get().is_some() {
            return Some("image updates are switched off in this install".into());
        }
        let is_ceded = self.controller.cedes(namespace);
        let ceded = || format!("another controller has the Applications in {namespace}");
        (self.controller.add_on_rival(AddOn::ImageUpdater, namespace)).or(is_ceded.then(ceded))
    }

    pub(crate) fn application(&self, (namespace, name): &Key) -> Result<Application, String> {
        let stored = self.controller.mirrors().applications.get(namespace, name);
        let stored = stored.ok_or("the Application does not exist")?;
        stored
            .parse()
            .map_err(|error| format!("the Application cannot be read: {error}"))
    }
}
