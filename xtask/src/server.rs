//! Sets a sandbox cluster up for Tiphys, and runs `tiphys serve` against it.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};
use tiphys_sandbox::{Cluster, ScratchDir, Serve};

pub const NAMESPACE: &str = "argocd";

/// The name under which the cluster knows Tiphys.
pub const USER: &str = "tiphys";

/// Creates the CRDs, the namespace, and `argocd-cm` with `settings`.
pub async fn prepare(cluster: &Cluster, binary: &Path, settings: Value) -> Result<()> {
    cluster.install_crds(&tiphys_sandbox::crds(binary)?).await?;
    let create = ["create", "namespace", NAMESPACE];
    cluster.kubectl(&create, "").await?;
    let config_map = json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {
            "name": "argocd-cm",
            "namespace": NAMESPACE,
            "labels": {"app.kubernetes.io/part-of": "argocd"},
        },
        "data": settings,
    });
    let apply = ["apply", "--server-side", "--filename=-"];
    cluster.kubectl(&apply, &config_map.to_string()).await?;
    Ok(())
}

pub async fn admin_password(cluster: &Cluster) -> Result<String> {
    let output = "--output=go-template={{.data.password | base64decode}}";
    let get = [
        "-n",
        NAMESPACE,
        "get",
        "secret/argocd-initial-admin-secret",
        output,
    ];
    cluster.kubectl(&get, "").await
}

/// A running `tiphys serve`, killed when dropped.
pub struct Server {
    pub serve: Serve,
    /// With its log, and its cache in `cache`.
    pub dir: ScratchDir,
}

impl Server {
    pub fn start(cluster: &Cluster, binary: &Path) -> Result<Self> {
        Self::start_with(cluster, binary, &[])
    }

    pub fn start_with(cluster: &Cluster, binary: &Path, arguments: &[&str]) -> Result<Self> {
        let dir = ScratchDir::new("serve")?;
        let serve = serve(cluster, binary, arguments, &dir)?;
        Ok(Self { serve, dir })
    }

    /// Kills it, and starts another on the same cache with no further arguments.
    pub fn restart(&mut self, cluster: &Cluster, binary: &Path) -> Result<()> {
        self.serve.process.kill()?;
        self.serve = serve(cluster, binary, &[], &self.dir)?;
        Ok(())
    }

    /// Awaits `task`, but fails as soon as Tiphys ends. Either failure shows the end of its log.
    pub async fn during<T>(&mut self, task: impl Future<Output = Result<T>>) -> Result<T> {
        let mut task = std::pin::pin!(task);
        loop {
            match tokio::time::timeout(Duration::from_millis(250), &mut task).await {
                Ok(Ok(value)) => return self.serve.process.ensure_running().map(|()| value),
                Ok(Err(error)) => {
                    eprintln!(
                        "The end of Tiphys's log:\n{}\n",
                        self.serve.process.log_tail()
                    );
                    return Err(error);
                }
                Err(_) => self.serve.process.ensure_running()?,
            }
        }
    }

    pub async fn wait_until_ready(&mut self) -> Result<()> {
        self.during(self.serve.ready()).await
    }
}

fn serve(cluster: &Cluster, binary: &Path, arguments: &[&str], dir: &ScratchDir) -> Result<Serve> {
    let arguments = [&["--namespace", NAMESPACE], arguments].concat();
    let kubeconfig = cluster.kubeconfig_for(USER)?;
    Serve::start(binary, &kubeconfig, &arguments, dir.path())
}
