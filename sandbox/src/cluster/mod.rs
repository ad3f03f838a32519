//! A real Kubernetes control plane on loopback, with a simulated node.

mod audit;
mod credentials;
mod programs;
mod relay;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::core::v1::{Node, ServiceAccount};
use kube::api::DeleteParams;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Api, Client, Config};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::background::Background;
use crate::pods::network::Network;
use crate::{Process, eventually, node, process};
use credentials::{ADMINS, Credentials};
use programs::Programs;

pub use audit::Write;
pub use relay::Relay;

const CONTROLLER_MANAGER_USER: &str = "system:kube-controller-manager";
const NODE_USER: &str = "system:node:simulated-node";

#[derive(Clone, Debug, Default)]
pub struct ClusterOptions {
    /// Record writes, for [`Cluster::writes`].
    pub audit: bool,
    /// With `audit`, record reads too, for [`Cluster::reads`].
    pub audit_reads: bool,
    /// Further flags for `kube-apiserver`.
    pub api_server_flags: Vec<String>,
}

/// etcd, kube-apiserver and kube-controller-manager, with RBAC on. They stop when this is dropped
/// or the process ends.
pub struct Cluster {
    config: Config,
    kubeconfig: PathBuf,
    credentials: Credentials,
    // Dropped in this order: clients before their servers, and the directory last.
    node: Option<Background>,
    controller_manager: Mutex<Option<Process>>,
    api_server: Mutex<Option<Process>>,
    etcd: Mutex<Process>,
    programs: Programs,
}

impl Cluster {
    /// Returns once Pods can be created in the `default` namespace.
    pub async fn start() -> Result<Self> {
        Self::start_with(ClusterOptions::default()).await
    }

    pub async fn start_with(options: ClusterOptions) -> Result<Self> {
        let mut cluster = Self::without_nodes(options, None).await?;
        let config = load(&cluster.kubeconfig_for(NODE_USER)?).await?;
        cluster.node = Some(Background::spawn("simulated-node", node::run(config))?);
        let nodes = Api::<Node>::all(cluster.client());
        let registered = || nodes.get(node::NODE_NAME);
        cluster.wait_for("the simulated node", registered).await?;
        Ok(cluster)
    }

    /// The control plane for real nodes, in their network.
    pub(crate) async fn start_in(network: Arc<Network>) -> Result<Self> {
        Self::without_nodes(ClusterOptions::default(), Some(network)).await
    }

    async fn without_nodes(options: ClusterOptions, network: Option<Arc<Network>>) -> Result<Self> {
        let programs = tokio::task::spawn_blocking(|| Programs::new(options, network)).await??;
        let url = format!("https://{}", programs.api);
        let credentials = Credentials::generate(programs.dir.path(), url)?;
        let kubeconfig = credentials.kubeconfig("admin", ADMINS)?;
        let cluster = Self {
            config: load(&kubeconfig).await?,
            kubeconfig,
            credentials,
            node: None,
            controller_manager: Mutex::default(),
            api_server: Mutex::default(),
            etcd: Mutex::new(programs.start_etcd()?),
            programs,
        };
        cluster.start_api_server().await?;
        Ok(cluster)
    }

    /// The kubeconfig of the user `admin`.
    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    /// A kubeconfig for another administrator, of any name, whose writes can be told apart.
    pub fn kubeconfig_for(&self, user: &str) -> Result<PathBuf> {
        self.credentials.kubeconfig(user, ADMINS)
    }

    /// A kubeconfig for a user who may do only what RBAC bindings grant.
    pub fn unprivileged_kubeconfig_for(&self, user: &str) -> Result<PathBuf> {
        self.credentials.kubeconfig(user, "sandbox-users")
    }

    /// The API server's.
    pub fn url(&self) -> String {
        format!("https://{}", self.programs.api)
    }

    /// The `config` of a [`cluster_secret`], with the client certificate of the administrator `user`.
    pub fn config_for(&self, user: &str) -> Result<Value> {
        let file: Value = serde_json::from_slice(&std::fs::read(self.kubeconfig_for(user)?)?)?;
        let login = &file["users"][0]["user"];
        Ok(json!({"tlsClientConfig": {
            "caData": file["clusters"][0]["cluster"]["certificate-authority-data"],
            "certData": login["client-certificate-data"],
            "keyData": login["client-key-data"],
        }}))
    }

    /// A further address of the API server.
    pub fn relay(&self) -> Result<Relay> {
        Relay::start(self.programs.api.to_string().parse()?)
    }

    /// A new client for the user `admin`, which works as long as the caller's runtime does.
    pub fn client(&self) -> Client {
        Client::try_from(self.config.clone()).expect("this configuration was checked at the start")
    }

    /// [`Self::client`] for the administrator `user`.
    pub async fn client_for(&self, user: &str) -> Result<Client> {
        Ok(load(&self.kubeconfig_for(user)?).await?.try_into()?)
    }

    /// Runs `kubectl` as `admin`. Returns its standard output, or an error with its standard error.
    pub async fn kubectl(&self, arguments: &[&str], stdin: &str) -> Result<String> {
        run(self.programs.kubectl(&self.kubeconfig), arguments, stdin).await
    }

    /// Kills the API server, which breaks every connection, and the controller manager with it.
    pub async fn stop_api_server(&self) -> Result<()> {
        for program in [&self.controller_manager, &self.api_server] {
            if let Some(mut process) = program.lock().take() {
                process.kill()?;
            }
        }
        Ok(())
    }

    /// Starts the API server on its old port and data. The controller manager starts afresh too:
    /// one left running would back off for up to a minute before it saw the API server again.
    pub async fn start_api_server(&self) -> Result<()> {
        {
            let mut slot = self.api_server.lock();
            ensure!(slot.is_none(), "the API server is already running");
            *slot = Some(self.programs.start_api_server()?);
        }
        let client = self.client();
        self.wait_for("the API server", || async {
            let request = http::Request::get("/readyz").body(Vec::new())?;
            anyhow::Ok(client.request_text(request).await?)
        })
        .await?;

        // The controller manager shows that it is at work by making this account again.
        let accounts = Api::<ServiceAccount>::namespaced(client.clone(), "kube-public");
        if accounts.get_opt("default").await?.is_some() {
            accounts.delete("default", &DeleteParams::default()).await?;
        }
        let kubeconfig = self.kubeconfig_for(CONTROLLER_MANAGER_USER)?;
        let process = self.programs.start_controller_manager(&kubeconfig)?;
        *self.controller_manager.lock() = Some(process);
        for namespace in ["kube-public", "default"] {
            let accounts = Api::<ServiceAccount>::namespaced(client.clone(), namespace);
            self.wait_for("the controller manager", || accounts.get("default"))
                .await?;
        }
        Ok(())
    }

    pub async fn restart_api_server(&self) -> Result<()> {
        self.stop_api_server().await?;
        self.start_api_server().await
    }

    /// Discards etcd's history, so that older resource versions get `410 Gone`. The API server's
    /// watch cache keeps a history of its own until it restarts.
    pub async fn compact_etcd(&self) -> Result<()> {
        // A write gives a revision that has not been compacted yet.
        let put = ["put", "/sandbox/compacted", "now", "--write-out=json"];
        let answer: Value = serde_json::from_str(&run(self.programs.etcdctl(), &put, "").await?)?;
        let revision = answer["header"]["revision"].as_u64();
        let revision = revision.context("etcd named no revision")?.to_string();
        let compact = ["compaction", "--physical", &revision];
        run(self.programs.etcdctl(), &compact, "").await?;
        Ok(())
    }

    /// Every write that `user` has sent, oldest first. Needs [`ClusterOptions::audit`].
    /// The API server records a write as it answers, so the newest may show a moment late.
    pub fn writes(&self, user: &str) -> Result<Vec<Write>> {
        ensure!(
            self.programs.options.audit,
            "this cluster was started without ClusterOptions::audit"
        );
        audit::writes(self.programs.dir.path(), user)
    }

    /// Those [`Self::writes`] that arrived at or after `since`.
    pub fn writes_since(&self, user: &str, since: jiff::Timestamp) -> Result<Vec<Write>> {
        let mut writes = self.writes(user)?;
        writes.retain(|write| write.received >= since);
        Ok(writes)
    }

    /// When each get, list and watch of `user` arrived. Needs [`ClusterOptions::audit_reads`].
    pub fn reads(&self, user: &str) -> Result<Vec<jiff::Timestamp>> {
        ensure!(
            self.programs.options.audit_reads,
            "this cluster was started without ClusterOptions::audit_reads"
        );
        audit::reads(self.programs.dir.path(), user)
    }

    /// Like [`eventually`], but fails at once, with the log, if one of the programs ends.
    async fn wait_for<T, E, F>(&self, what: &str, check: impl Fn() -> F) -> Result<()>
    where
        F: Future<Output = Result<T, E>>,
        anyhow::Error: From<E>,
    {
        eventually(&format!("starting {what}"), || async {
            if let Err(ended) = self.ensure_running() {
                return Ok(Err(ended));
            }
            check().await?;
            Ok(Ok(()))
        })
        .await?
    }

    fn ensure_running(&self) -> Result<()> {
        self.etcd.lock().ensure_running()?;
        for program in [&self.api_server, &self.controller_manager] {
            if let Some(process) = program.lock().as_mut() {
                process.ensure_running()?;
            }
        }
        Ok(())
    }
}

/// The Secret that registers a cluster with Tiphys. It has no namespace yet.
pub fn cluster_secret(name: &str, server: &str, config: &Value) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": name, "labels": {"argocd.argoproj.io/secret-type": "cluster"}},
        "stringData": {"name": name, "server": server, "config": config.to_string(), "namespaces": ""},
    })
}

async fn load(kubeconfig: &Path) -> Result<Config> {
    let file = Kubeconfig::read_from(kubeconfig)?;
    let mut config = Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await?;
    // `HTTPS_PROXY` is not meant for loopback.
    config.proxy_url = None;
    Client::try_from(config.clone())?;
    Ok(config)
}

async fn run(mut command: Command, arguments: &[&str], stdin: &str) -> Result<String> {
    command.args(arguments);
    let stdin = stdin.to_owned();
    tokio::task::spawn_blocking(move || process::output(&mut command, stdin.as_bytes())).await?
}
