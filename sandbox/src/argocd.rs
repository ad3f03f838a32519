//! The real Argo CD as local processes, from one binary that is all its programs.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::json;

use crate::{Cluster, Port, Process, Redis, ScratchDir, Tools, eventually};

/// Each program is the cluster's user of the same name. They end when this is dropped.
pub struct ArgoCd {
    binary: PathBuf,
    namespace: String,
    /// The repository server, and then those that were started.
    programs: Vec<Process>,
    redis: Redis,
    repo_server: Port,
    /// The API server's.
    pub address: Port,
    /// The application controller serves it on every address, and has no flag for another.
    pub metrics: Port,
    other_metrics: [Port; 2],
    dir: ScratchDir,
}

impl ArgoCd {
    pub const CONTROLLER: &str = "argocd-application-controller";
    pub const API_SERVER: &str = "argocd-server";

    /// Starts Redis, and the repository server with these further flags. `argocd-cm` must exist.
    pub async fn install(
        binary: &Path,
        cluster: &Cluster,
        namespace: &str,
        flags: &str,
    ) -> Result<Self> {
        let object = |kind, name| {
            let labels = json!({"app.kubernetes.io/part-of": "argocd"});
            let metadata = json!({"name": name, "namespace": namespace, "labels": labels});
            json!({"apiVersion": "v1", "kind": kind, "metadata": metadata})
        };
        let mut secret = object("Secret", "argocd-secret");
        secret["stringData"] = json!({"server.secretkey": "0123456789abcdef0123456789abcdef"});
        let items = [secret, object("ConfigMap", "argocd-cm")];
        let list = json!({"apiVersion": "v1", "kind": "List", "items": items});
        let apply = ["apply", "--server-side", "--field-manager=argo", "-f=-"];
        cluster.kubectl(&apply, &list.to_string()).await?;
        let mut argo = Self {
            binary: binary.into(),
            namespace: namespace.into(),
            programs: Vec::new(),
            redis: Redis::new(None)?,
            repo_server: Port::reserve()?,
            address: Port::reserve()?,
            metrics: Port::reserve()?,
            other_metrics: [Port::reserve()?, Port::reserve()?],
            dir: ScratchDir::new("argo")?,
        };
        // Its image has a script of this name, which prints nothing for a commit with no signature.
        let script = argo.dir.path().join("git-verify-wrapper.sh");
        fs::write(&script, "#!/bin/sh\n")?;
        fs::set_permissions(script, fs::Permissions::from_mode(0o755))?;
        let flags = format!(
            "--address 127.0.0.1 --port {} --metrics-address 127.0.0.1 --metrics-port {} \
             --disable-tls --client-ca-path= --redis {} {flags}",
            argo.repo_server.number(),
            argo.other_metrics[0].number(),
            argo.redis.address()
        );
        argo.spawn(cluster, "argocd-repo-server", &flags, &[])?;
        eventually("the repository server listens", || async {
            let logs = argo.log_tails();
            ensure!(logs.contains("is listening"), logs);
            Ok(())
        })
        .await?;
        Ok(argo)
    }

    fn spawn(
        &mut self,
        cluster: &Cluster,
        program: &str,
        flags: &str,
        variables: &[(&str, &str)],
    ) -> Result<()> {
        let (mut command, dir) = (Command::new(&self.binary), self.dir.path());
        let mut search_path = Tools::ensure()?.search_path();
        search_path.push(format!(":{}", dir.display()));
        command
            .args(flags.split_whitespace())
            .env_clear()
            .env("ARGOCD_BINARY_NAME", program)
            .env("PATH", search_path)
            .env("KUBECONFIG", cluster.kubeconfig_for(program)?)
            .envs([("HOME", dir), ("TMPDIR", dir)])
            .env("ARGOCD_ASK_PASS_SOCK", dir.join("askpass"))
            .env("ARGOCD_FAKE_IN_CLUSTER", "true")
            .env("ARGOCD_GPG_ENABLED", "false")
            .envs(variables.iter().copied());
        let process = Process::spawn(&mut command, dir.join(format!("{program}.log")))?;
        self.programs.push(process);
        Ok(())
    }

    fn client_flags(&self) -> String {
        format!(
            "--namespace {} --repo-server-plaintext --repo-server {} --redis {}",
            self.namespace,
            self.repo_server,
            self.redis.address()
        )
    }

    pub fn start_controller(
        &mut self,
        cluster: &Cluster,
        flags: &str,
        variables: &[(&str, &str)],
    ) -> Result<()> {
        let (common, port) = (self.client_flags(), self.metrics.number());
        let flags = format!("{common} --metrics-port {port} {flags}");
        self.spawn(cluster, Self::CONTROLLER, &flags, variables)
    }

    pub fn start_set_controller(&mut self, cluster: &Cluster) -> Result<()> {
        let flags = format!(
            "--namespace {} --repo-server-plaintext --argocd-repo-server {} --metrics-addr 0 \
             --probe-addr 0 --webhook-addr 127.0.0.1:0",
            self.namespace, self.repo_server
        );
        self.spawn(cluster, "argocd-applicationset-controller", &flags, &[])
    }

    /// On plain HTTP. Its metrics follow `--address`.
    pub fn start_api_server(
        &mut self,
        cluster: &Cluster,
        variables: &[(&str, &str)],
    ) -> Result<()> {
        let flags = format!(
            "{} --insecure --address 127.0.0.1 --port {} --metrics-port {} --dex-server 127.0.0.1:1",
            self.client_flags(),
            self.address.number(),
            self.other_metrics[1].number()
        );
        self.spawn(cluster, Self::API_SERVER, &flags, variables)
    }

    /// All but Redis and the repository server.
    pub fn stop(&mut self) {
        self.programs.truncate(1);
    }

    /// Redis's too.
    pub fn pids(&self) -> Result<Vec<u32>> {
        let programs = self.programs.iter().map(Process::pid);
        Ok(programs.chain([self.redis.pid()?]).collect())
    }

    pub fn ensure_running(&mut self) -> Result<()> {
        (self.programs.iter_mut()).try_for_each(Process::ensure_running)
    }

    pub fn log_tails(&self) -> String {
        Vec::from_iter(self.programs.iter().map(Process::log_tail)).join("\n\n")
    }
}
