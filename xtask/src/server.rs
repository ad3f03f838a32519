//! Sets a sandbox cluster up for Tiphys, and runs `tiphys serve` against it.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tiphys_sandbox::{Cluster, Port, Process, ScratchDir, Tools, eventually};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

pub const NAMESPACE: &str = "argocd";

/// The name under which the cluster knows Tiphys.
pub const USER: &str = "tiphys";

/// Creates the CRDs, the namespace, and `argocd-cm` with `settings`.
pub async fn prepare(cluster: &Cluster, binary: &Path, settings: Value) -> Result<()> {
    let printed = Command::new(binary)
        .args(["manifests", "--crds"])
        .stderr(Stdio::inherit())
        .output()
        .with_context(|| format!("cannot start {}", binary.display()))?;
    ensure!(printed.status.success(), "`tiphys manifests --crds` failed");
    let apply = ["apply", "--server-side", "--filename=-"];
    let crds = String::from_utf8(printed.stdout)?;
    cluster.kubectl(&apply, &crds).await?;
    let wait = ["wait", "crd", "--all", "--for=condition=Established"];
    eventually("the CRDs are served", || cluster.kubectl(&wait, "")).await?;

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
    cluster.kubectl(&apply, &config_map.to_string()).await?;
    Ok(())
}

/// A running `tiphys serve`, killed when dropped.
pub struct Server {
    pub process: Process,
    pub address: Port,
    pub log_file: PathBuf,
    _dir: ScratchDir,
}

impl Server {
    pub fn start(cluster: &Cluster, binary: &Path) -> Result<Self> {
        let (address, dir) = (Port::reserve()?, ScratchDir::new("serve")?);
        let log_file = dir.path().join("tiphys.log");
        let mut command = Command::new(binary);
        command
            .args(["serve", "--insecure", "--namespace", NAMESPACE])
            .args(["--listen", &address.to_string(), "--cache-dir"])
            .arg(dir.path().join("cache"))
            .env("KUBECONFIG", cluster.kubeconfig_for(USER)?)
            .env("PATH", Tools::ensure()?.search_path());
        // Everything it talks to is on loopback, where the user's proxy cannot reach.
        for proxy in ["http_proxy", "https_proxy", "all_proxy"] {
            command.env_remove(proxy).env_remove(proxy.to_uppercase());
        }
        Ok(Self {
            process: Process::spawn(&mut command, &log_file)?,
            address,
            log_file,
            _dir: dir,
        })
    }

    /// Awaits `task`, but fails as soon as Tiphys ends. Either failure shows the end of its log.
    pub async fn during<T>(&mut self, task: impl Future<Output = Result<T>>) -> Result<T> {
        let mut task = std::pin::pin!(task);
        loop {
            match tokio::time::timeout(Duration::from_millis(250), &mut task).await {
                Ok(Ok(value)) => return self.process.ensure_running().map(|()| value),
                Ok(Err(error)) => {
                    eprintln!("The end of Tiphys's log:\n{}\n", self.process.log_tail());
                    return Err(error);
                }
                Err(_) => self.process.ensure_running()?,
            }
        }
    }

    pub async fn wait_until_ready(&mut self) -> Result<()> {
        let address = self.address.to_string();
        self.during(eventually("Tiphys is ready", || async {
            let mut stream = TcpStream::connect(&address).await?;
            stream.write_all(b"GET /readyz HTTP/1.0\r\n\r\n").await?;
            let mut answer = String::new();
            stream.read_to_string(&mut answer).await?;
            ensure!(answer.split(' ').nth(1) == Some("200"), "/readyz: {answer}");
            Ok(())
        }))
        .await
    }
}
