//! Running a given `tiphys` binary against a sandbox cluster.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::plain_http::{get, post};
use crate::{Cluster, Port, Process, Timestamp, Tools, eventually, process};

/// The binary with Helm and Kustomize on its path, and nothing else from our environment: all that
/// it talks to is on loopback, where the user's proxy cannot reach.
pub fn tiphys(binary: &Path) -> Result<Command> {
    let mut command = Command::new(binary);
    command
        .env_clear()
        .env("PATH", Tools::ensure()?.search_path());
    Ok(command)
}

/// What `tiphys manifests --crds` prints.
pub fn crds(binary: &Path) -> Result<String> {
    process::output(tiphys(binary)?.args(["manifests", "--crds"]), b"")
}

impl Cluster {
    /// Returns once Applications and AppProjects are served.
    pub async fn install_crds(&self, crds: &str) -> Result<()> {
        self.kubectl(&["apply", "--server-side", "--filename=-"], crds)
            .await?;
        let list = ["get", "applications,appprojects"];
        eventually("the CRDs are served", || self.kubectl(&list, "")).await?;
        Ok(())
    }
}

/// A running `tiphys serve`, killed when dropped.
pub struct Serve {
    pub process: Process,
    pub address: Port,
    pub log_file: PathBuf,
}

impl Serve {
    /// On plain HTTP. Its cache and log go in `dir`, where a later one finds the cache again.
    pub fn start(binary: &Path, kubeconfig: &Path, arguments: &[&str], dir: &Path) -> Result<Self> {
        let arguments = [&["--insecure"], arguments].concat();
        Self::start_with_tls(binary, kubeconfig, &arguments, dir)
    }

    /// [`Self::start`] without `--insecure`. The probes and webhooks work over plain HTTP still.
    pub fn start_with_tls(
        binary: &Path,
        kubeconfig: &Path,
        arguments: &[&str],
        dir: &Path,
    ) -> Result<Self> {
        let address = Port::reserve()?;
        let log_file = dir.join(format!("tiphys-{}.log", Timestamp::now().as_millisecond()));
        let mut command = tiphys(binary)?;
        command
            .args(["serve", "--listen", &address.to_string(), "--cache-dir"])
            .arg(dir.join("cache"))
            .args(arguments)
            .env("KUBECONFIG", kubeconfig);
        Ok(Self {
            process: Process::spawn(&mut command, &log_file)?,
            address,
            log_file,
        })
    }

    /// The status code and the body.
    pub async fn get(&self, path: &str) -> Result<(u16, String)> {
        get(&self.address.to_string(), path).await
    }

    /// The status code and the body of the answer.
    pub async fn post(
        &self,
        path: &str,
        headers: &[(&str, &str)],
        body: &str,
    ) -> Result<(u16, String)> {
        post(&self.address.to_string(), path, headers, body).await
    }

    /// Sends GitHub's push event for the repository at this URL, unsigned.
    pub async fn webhook(&self, url: &str) -> Result<(u16, String)> {
        let event = serde_json::json!({"ref": "refs/heads/main", "repository": {"html_url": url}});
        self.post(
            "/api/webhook",
            &[("X-GitHub-Event", "push")],
            &event.to_string(),
        )
        .await
    }

    /// Waits for `/readyz`. The future does not borrow the server.
    pub fn ready(&self) -> impl Future<Output = Result<()>> + use<> {
        let address = self.address.to_string();
        async move {
            eventually("Tiphys is ready", || async {
                let (code, body) = get(&address, "/readyz").await?;
                ensure!(code == 200, body);
                Ok(())
            })
            .await
        }
    }
}
