//! `tiphys serve`.

use std::{path::PathBuf, sync::Arc};

use anyhow::Result;
use futures::{FutureExt, StreamExt, future::LocalBoxFuture, stream::FuturesUnordered};
use rustix::process::{Resource, getrlimit, setrlimit};
use tiphys_cluster::Connection;
use tiphys_controller::{Controller, Options, Part};
use tiphys_notify::Notifier;
use tiphys_server::{Purpose, RootPath, Server, Transport};
use tiphys_service::{Mode, Service};
use tiphys_source::Repositories;
use tokio_util::sync::CancellationToken;

use crate::{
    cache_dir::CacheDir,
    listen::listen,
    rendering::Rendering,
    replicas::{Replicas, Role},
    telemetry::Telemetry,
};

#[derive(clap::Args)]
pub struct Serve {
    /// Where the Applications, projects and settings are
    #[arg(long, short, env = "ARGOCD_NAMESPACE", default_value = "argocd")]
    namespace: String,
    /// Further namespaces that may hold Applications: names, globs or /regular expressions/
    #[arg(
        long,
        env = "ARGOCD_APPLICATION_NAMESPACES",
        value_delimiter = ',',
        value_name = "PATTERNS"
    )]
    application_namespaces: Vec<String>,
    /// The address for the API, webhooks, /healthz and /readyz
    #[arg(long, value_name = "ADDR", default_value = "0.0.0.0:8080")]
    listen: String,
    /// The address for /metrics, which needs no login, and for /healthz and /readyz too
    #[arg(long, value_name = "ADDR")]
    metrics_listen: Option<String>,
    /// Serve plain HTTP, as behind an Ingress that ends TLS. Logging in is still needed
    #[arg(
        long,
        env = "ARGOCD_SERVER_INSECURE",
        value_name = "BOOL",
        num_args = 0..=1,
        require_equals = true,
        default_missing_value = "true",
        value_parser = Transport::from_insecure
    )]
    insecure: Option<Transport>,
    /// The path under which the API is served, such as /argocd
    #[arg(long, env = "ARGOCD_SERVER_ROOTPATH", value_name = "PATH")]
    rootpath: Option<RootPath>,
    /// Files to serve beside the web UI, to anyone, such as a style sheet for ui.cssurl
    #[arg(
        long,
        env = "ARGOCD_SERVER_STATIC_ASSETS",
        value_name = "DIR",
        default_value = "/shared/app"
    )]
    staticassets: PathBuf,
    /// For clones, charts, tools and renders, which may be deleted between runs [default: in ~/.cache/tiphys]
    #[arg(long, env = "TIPHYS_CACHE_DIR", value_name = "DIR")]
    cache_dir: Option<PathBuf>,
    /// Downloads that no app needs are evicted to keep the cache under this many MiB
    #[arg(long, env = "TIPHYS_CACHE_SIZE", value_name = "MIB", default_value_t = 10 << 10)]
    cache_size: u64,
    /// Let file:// URLs name Git repositories on this machine, for whoever can write an Application
    #[arg(long, env = "TIPHYS_ALLOW_FILE_URLS")]
    allow_file_urls: bool,
    /// Whether Git submodules are read
    #[arg(long, env = "ARGOCD_GIT_MODULES_ENABLED", default_value = "true", value_name = "BOOL", action = clap::ArgAction::Set)]
    submodules: bool,
    /// The media types that an OCI artifact's layer may have, in place of the usual ones
    #[arg(
        long,
        env = "ARGOCD_REPO_SERVER_OCI_LAYER_MEDIA_TYPES",
        value_delimiter = ',',
        value_name = "TYPES"
    )]
    oci_layer_media_types: Vec<String>,
    /// A Secret whose admin.password is the first password of admin. It is made if it is absent [default: argocd-initial-admin-secret, with the key password]
    #[arg(long, env = "TIPHYS_ADMIN_SECRET", value_name = "NAME")]
    admin_secret: Option<String>,
    #[command(flatten)]
    loops: Loops,
    #[command(flatten)]
    replicas: Replicas,
    #[command(flatten)]
    rendering: Rendering,
    #[command(flatten)]
    telemetry: Telemetry,
}

/// What the controller does besides syncing Applications.
#[derive(clap::Args)]
struct Loops {
    /// Whether ApplicationSets are reconciled
    #[arg(long, env = "TIPHYS_APPLICATION_SETS", default_value = "true", value_name = "BOOL", action = clap::ArgAction::Set)]
    application_sets: bool,
    /// Whether notifications are sent
    #[arg(long, env = "TIPHYS_NOTIFICATIONS", default_value = "true", value_name = "BOOL", action = clap::ArgAction::Set)]
    notifications: bool,
    /// Whether images are updated
    #[arg(long, env = "TIPHYS_IMAGE_UPDATES", default_value = "true", value_name = "BOOL", action = clap::ArgAction::Set)]
    image_updates: bool,
}

impl Serve {
    pub async fn run(self) -> Result<()> {
        let _telemetry = self.telemetry.start()?;
        allow_many_sockets();
        let stop = crate::stop::on_signal()?;
        let cache = CacheDir::claim(self.cache_dir.as_deref())?;
        let Some(part) = self.replicas.part() else {
            let probes = match &self.metrics_listen {
                Some(address) => Some(listen(address).await?),
                None => None,
            };
            return self.rendering.serve(&cache.path, probes, &stop).await;
        };
        self.replicas.check_renderer(self.rendering.is_remote())?;
        let store = self.replicas.store()?;
        let patterns = self
            .application_namespaces
            .iter()
            .map(|pattern| pattern.trim().to_owned());
        let mut sources = tiphys_source::Options::new(cache.path.join("source"));
        if self
            .oci_layer_media_types
            .iter()
            .any(|each| !each.is_empty())
        {
            sources.oci_layer_types = self.oci_layer_media_types;
        }
        let connection = Connection::infer().await?;
        let renderer = (self.rendering).renderer(&cache.path, &connection, &self.namespace)?;
        let controller = Arc::new(Controller::new(Options {
            namespace: self.namespace,
            application_namespaces: patterns.filter(|pattern| !pattern.is_empty()).collect(),
            connection,
            repositories: Repositories::new(tiphys_source::Options {
                cache_bytes: self.cache_size.saturating_mul(1 << 20),
                submodules: self.submodules,
                file_urls: self.allow_file_urls,
                ..sources
            }),
            renderer,
        }));
        let service = Service::new(controller.clone(), Mode::Server);
        if let Some(name) = self.admin_secret.filter(|name| !name.is_empty()) {
            service.use_admin_secret(name);
        }
        let options = tiphys_server::Options {
            transport: self.insecure,
            root_path: self.rootpath,
            static_assets: Some(self.staticassets),
        };
        let server = Server::new(service.clone(), options, stop.clone());
        let purpose = match self.replicas.has(Role::Api) {
            true => Purpose::Api,
            false => Purpose::Probes,
        };
        server.listen(listen(&self.listen).await?, purpose);
        if let Some(address) = &self.metrics_listen {
            server.listen(listen(address).await?, Purpose::Metrics);
        }
        let use_store = async {
            if let Some(address) = &store {
                controller.use_store(address).await;
            }
        };
        let loops = self.loops;
        if !loops.image_updates {
            service.images.switch_off();
        }
        let notify = async {
            if part != Part::Onlooker {
                Notifier::new(controller.clone()).run().await;
            }
        };
        let (sets, images) = (service.sets.reconcile(), service.images.reconcile());
        // Unlike `join!`, this polls only the loop that was woken.
        let all = FuturesUnordered::from_iter([
            controller.run_as(part, &stop).boxed_local(),
            until(&stop, use_store.boxed_local()),
            until(&stop, service.run().boxed_local()),
            server.run().boxed_local(),
        ]);
        for (is_on, flag, work) in [
            (
                loops.application_sets,
                "--application-sets",
                sets.boxed_local(),
            ),
            (loops.notifications, "--notifications", notify.boxed_local()),
            (loops.image_updates, "--image-updates", images.boxed_local()),
        ] {
            match is_on {
                true => all.push(until(&stop, work)),
                false => tracing::info!("{flag} is false, so that loop does not run"),
            }
        }
        all.count().await;
        Ok(())
    }
}

fn until<'a>(stop: &'a CancellationToken, work: LocalBoxFuture<'a, ()>) -> LocalBoxFuture<'a, ()> {
    stop.run_until_cancelled(work).map(drop).boxed_local()
}

/// Each watch of each cluster is a connection, and the usual soft limit is 1,024.
fn allow_many_sockets() {
    const ENOUGH: u64 = 1 << 18;
    let mut limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.map_or(ENOUGH, |hard| hard.min(ENOUGH));
    if limit.current.is_some_and(|soft| soft < wanted) {
        limit.current = Some(wanted);
        if let Err(error) = setrlimit(Resource::Nofile, limit) {
            tracing::warn!(%error, "cannot raise the limit on open files");
        }
    }
}
