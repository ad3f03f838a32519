//! Starting the controller: settings and projects first, then the live index, then applications.

use std::{sync::Arc, time::Duration};

use futures::{FutureExt, StreamExt};
use parking_lot::{Mutex, RwLock};
use tiphys_cluster::{Cluster, Connection, Mirror, Resource, Scope};
use tiphys_model::{
    instance_name,
    names::{GROUP, IN_CLUSTER_SERVER, VERSION},
    settings::{CONFIG_MAP, PARAMS_CONFIG_MAP},
};
use tiphys_policy::project::namespace_enabled;
use tiphys_render::Renderer;
use tiphys_shard::{Leases, Shard, Shards};
use tiphys_source::{RepoId, Repositories};
use tiphys_store::Store;
use tokio::time::timeout;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    Part,
    actor::Actor,
    config::Config,
    declared::Unshared,
    events::Events,
    fleet::{self, Fleet},
    gate::Gate,
    own::Own,
    projects::Projects,
    registry::Registry,
    rival::Rivals,
    secrets::Secrets,
    sets::Arrivals,
    settings,
    shared::Shared,
    triage,
};

/// Applications start without a kind that takes longer than this to list, and read its objects singly.
const LIST_PATIENCE: Duration = Duration::from_secs(15);
const RETRY_PAUSE: Duration = Duration::from_secs(2);
/// How long a cluster stays connected after its last application, or the last question about it.
const LINGER: Duration = Duration::from_secs(10);
/// Where the applications' tasks are in another process.
const LINGER_FOR_QUESTIONS: Duration = Duration::from_secs(300);

pub struct Options {
    /// Where the settings, the projects and most Applications are.
    pub namespace: String,
    /// In place of `application.namespaces` in `argocd-cmd-params-cm`, if not empty.
    pub application_namespaces: Vec<String>,
    pub connection: Connection,
    pub repositories: Repositories,
    pub renderer: Renderer,
}

pub struct Controller {
    pub(crate) shared: Arc<Shared>,
    pub(crate) application_namespaces: Vec<String>,
    /// `argocd-cm` and `argocd-cmd-params-cm`.
    pub(crate) config_maps: [Arc<Mirror>; 2],
    pub(crate) known: settings::Known,
    /// What start-up is waiting for. `None` once applications are being reconciled.
    starting: Mutex<Option<String>>,
    /// Why it takes no share of the applications.
    pub(crate) objection: Mutex<Option<String>>,
    pub(crate) part: Mutex<Part>,
    pub(crate) actors: TaskTracker,
    pub(crate) arrivals: Arrivals,
}

impl Controller {
    pub fn new(options: Options) -> Self {
        let Options {
            namespace,
            application_namespaces,
            connection,
            repositories,
            renderer,
        } = options;
        let scope = |name: &str| Scope {
            namespace: namespace.clone(),
            name: name.into(),
            ..Scope::default()
        };
        let config_map = |name| {
            Mirror::new(
                connection.clone(),
                Resource::namespaced("", "v1", "ConfigMap", "configmaps"),
                scope(name),
            )
        };
        let config = Config::default();
        let registry = Arc::new(Registry::default());
        let wake = fleet::waker(&registry, IN_CLUSTER_SERVER);
        let cluster = Cluster::new(connection.clone(), config.lens(IN_CLUSTER_SERVER), wake);
        Self {
            config_maps: [CONFIG_MAP, PARAMS_CONFIG_MAP].map(config_map),
            shared: Arc::new(Shared {
                applications: Mirror::of_many(
                    connection.clone(),
                    Resource::namespaced(GROUP, VERSION, "Application", "applications"),
                    scope(""),
                ),
                projects: Projects::new(&connection, &namespace),
                secrets: Secrets::new(&connection, &namespace),
                fleet: Fleet::new(cluster.clone(), &namespace, registry.clone()),
                namespace,
                cluster,
                repositories,
                plugins: Mutex::new(renderer.plugins_generation()),
                renderer,
                registry,
                ordering: Arc::default(),
                rivals: Rivals::default(),
                gate: Gate::default(),
                events: Events::default(),
                own: Own::default(),
                shards: Shards::default(),
                store: Store::default(),
                unshared: Unshared::default(),
                config: RwLock::new(Arc::new(config)),
            }),
            application_namespaces,
            known: settings::Known::default(),
            starting: Mutex::new(Some("starting".into())),
            objection: Mutex::default(),
            part: Mutex::new(Part::Onlooker),
            actors: TaskTracker::new(),
            arrivals: Arrivals::default(),
        }
    }

    /// Whether all that it holds has been read. Settings that are invalid do not change that.
    pub fn has_started(&self) -> bool {
        self.starting.lock().is_none()
    }

    /// Whether applications are being reconciled, or else why not.
    pub fn readiness(&self) -> Result<(), String> {
        let shared = &self.shared;
        let ours = [&shared.applications, &shared.projects.mirror]
            .into_iter()
            .find_map(|mirror| mirror.failure());
        if ours.as_ref().is_some_and(|error| error.is_not_found()) {
            return Err(
                "the CRDs are not installed: run `tiphys manifests --crds | kubectl apply -f -`"
                    .into(),
            );
        }
        let failure = ours.or_else(|| self.config_maps.iter().find_map(|mirror| mirror.failure()));
        match (
            failure,
            self.starting.lock().clone(),
            &shared.config().invalid,
        ) {
            (Some(error), ..) => Err(error.to_string()),
            (_, Some(stage), _) => Err(shared
                .cluster
                .discovery_failure()
                .map_or(stage, |error| error.to_string())),
            (_, _, Some(invalid)) => Err(invalid.to_string()),
            _ if *self.part.lock() == Part::Onlooker => Ok(()),
            _ => self.absence().map_or(Ok(()), Err),
        }
    }

    /// The largest webhook in bytes and the providers' secrets, or why those are not known yet.
    pub fn webhook_rules(&self) -> Result<(usize, tiphys_webhook::Secrets), String> {
        let (config, secrets) = (self.shared.config(), &self.shared.secrets);
        if let Some(stage) = self.starting.lock().clone() {
            return Err(stage);
        }
        let lookup = |name: &str, key: &str| secrets.lent(name, key);
        let secrets = tiphys_webhook::Secrets::from_data(&secrets.main()?, lookup);
        Ok((config.settings.max_webhook_size, secrets))
    }

    /// Runs until `stop`. No work needs finishing first: an operation resumes from its status.
    pub async fn run(&self, stop: &CancellationToken) {
        self.run_as(Part::Worker(Leases::Optional), stop).await;
    }

    pub async fn run_as(&self, part: Part, stop: &CancellationToken) {
        *self.part.lock() = part;
        let shared = &self.shared;
        let [config_map, params] = &self.config_maps;
        let settings_changed = tokio::sync::Notify::new();
        let on_settings = |_: &str, _: &str| settings_changed.notify_one();
        let on_project = |_: &str, name: &str| {
            shared.projects.reload(name);
            shared.registry.wake_all();
        };
        let reconcile = async {
            futures::join!(config_map.ready(), params.ready(), shared.fleet.ready());
            self.recall_settings().await;
            self.load_settings();
            let reload = async {
                loop {
                    settings_changed.notified().await;
                    if self.load_settings() && self.starting.lock().is_none() {
                        self.wake_stored(stop);
                    }
                }
            };
            let on_application = |namespace: &str, name: &str| self.wake(namespace, name, stop);
            futures::join!(
                reload,
                self.remember_settings(),
                shared.cluster.clone().follow(),
                shared.applications.run(on_application),
                self.start(part, stop)
            );
        };
        let all = async {
            futures::join!(
                config_map.run(on_settings),
                params.run(on_settings),
                shared.projects.mirror.run(on_project),
                shared.secrets.run(|| shared.registry.wake_all()),
                shared.fleet.run(|| match self.owns_all() {
                    true => LINGER,
                    false => LINGER_FOR_QUESTIONS,
                }),
                reconcile
            )
        };
        stop.run_until_cancelled(all).await;
        self.actors.close();
        self.actors.wait().await;
    }

    /// In place of [`Self::run`], for a command that only serves itself the API: it reads the
    /// settings, projects, credentials and Applications, and writes nothing. The live index is left
    /// for the caller to follow, since most commands do not need it. Runs until dropped.
    pub async fn observe(&self) {
        let shared = &self.shared;
        shared.fleet.distrust_programs();
        let [config_map, params] = &self.config_maps;
        let start = async {
            futures::join!(
                config_map.ready(),
                params.ready_or_forbidden(),
                shared.fleet.ready()
            );
            self.recall_settings().await;
            self.load_settings();
            let loaded = async {
                futures::join!(
                    shared.projects.mirror.ready(),
                    shared.applications.ready(),
                    shared.secrets.ready()
                );
                *self.starting.lock() = None;
            };
            futures::join!(shared.applications.run(|_, _| {}), loaded);
        };
        let on_project = |_: &str, name: &str| shared.projects.reload(name);
        futures::join!(
            config_map.run(|_, _| {}),
            params.run(|_, _| {}),
            shared.projects.mirror.run(on_project),
            shared.secrets.run(|| {}),
            shared.fleet.run(|| LINGER_FOR_QUESTIONS),
            start
        );
    }

    async fn start(&self, part: Part, stop: &CancellationToken) {
        let shared = &self.shared;
        let connection = shared.cluster.connection();
        futures::join!(shared.projects.mirror.ready(), shared.applications.ready());
        *self.starting.lock() = Some("reading the credentials".into());
        shared.secrets.ready().await;
        while let Err(error) = shared.projects.create_default(connection).await {
            // In a namespace that is being deleted it never will work, and there is work to do.
            if error.code() == Some(403) {
                tracing::warn!(%error, "cannot create the default project");
                break;
            }
            let stage = Some(format!("cannot create the default project: {error}"));
            if std::mem::replace(&mut *self.starting.lock(), stage.clone()) != stage {
                tracing::warn!(%error, "cannot create the default project");
            }
            tokio::time::sleep(RETRY_PAUSE).await;
        }
        *self.starting.lock() = Some("listing the cluster's objects".into());
        shared.cluster.discovered().await;
        let _ = timeout(LIST_PATIENCE, shared.cluster.listed()).await;
        let mut changes = shared.repositories.changes();
        let follow_order = shared.ordering.follow(shared);
        *self.starting.lock() = None;
        tracing::info!(
            namespace = shared.namespace,
            kubernetes = shared.cluster.catalog().version,
            "ready"
        );
        let on_change = |repository: RepoId| {
            self.hint_peers(&repository.to_string());
            triage::wake_users_of(shared, repository)
        };
        let follow_repositories = futures::stream::poll_fn(|task| changes.poll_recv(task))
            .for_each_concurrent(None, on_change);
        let follow_plugins = async {
            loop {
                let seen = *shared.plugins.lock();
                let generation = shared.renderer.plugins_changed(seen).await;
                *shared.plugins.lock() = generation;
                shared.registry.wake_all();
            }
        };
        let take_part = async {
            if let Part::Worker(leases) = part {
                self.take_part(leases, stop).await;
            }
        };
        let finalize_projects = || {
            shared.projects.review.notify_one();
            shared.projects.finalize(&shared.applications)
        };
        futures::join!(
            take_part,
            follow_order,
            follow_plugins,
            self.follow_own(),
            self.lead(|| shared.fleet.label()),
            follow_repositories,
            shared.events.send(connection),
            self.lead(finalize_projects)
        );
    }

    pub(crate) fn wake_stored(&self, stop: &CancellationToken) {
        for (namespace, name) in self.shared.applications.names() {
            self.wake(&namespace, &name, stop);
        }
    }

    /// Wakes the application's task, starting one if need be.
    fn wake(&self, namespace: &str, name: &str, stop: &CancellationToken) {
        let shared = &self.shared;
        shared.projects.review.notify_one();
        let instance = instance_name(namespace, name, &shared.namespace);
        let patterns = &shared.config().settings.application_namespaces;
        let hold = shared.shards.hold(Shard::of(namespace, name));
        let Some(hold) = hold.filter(|_| namespace_enabled(namespace, &shared.namespace, patterns))
        else {
            return shared.registry.wake(&instance);
        };
        if let Some(mailbox) = shared.registry.wake_or_add(&instance) {
            let actor = Actor {
                shared: shared.clone(),
                mailbox,
                namespace: namespace.into(),
                name: name.into(),
                instance,
            };
            // Boxed, since each future around another would hold a copy of it.
            let (arrived, run) = (Box::pin(self.arrivals.ended()), Box::pin(actor.run(hold)));
            let run = arrived.then(|()| run);
            self.actors
                .spawn(stop.clone().run_until_cancelled_owned(run));
        }
    }
}
