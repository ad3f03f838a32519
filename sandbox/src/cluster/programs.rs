//! How etcd, the API server and the controller manager are run. File names are relative to the
//! cluster's directory.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use anyhow::Result;

use super::{ClusterOptions, audit};
use crate::pods::HOST;
use crate::pods::network::{Network, Tunnel};
use crate::{Port, Process, ScratchDir, Tools};

pub(super) struct Programs {
    tools: Tools,
    pub(super) options: ClusterOptions,
    /// With real nodes: where the programs run, and the way to the API server from loopback.
    network: Option<(Arc<Network>, Tunnel)>,
    etcd: Port,
    etcd_peer: Port,
    pub(super) api: Port,
    pub(super) dir: ScratchDir,
}

impl Programs {
    pub(super) fn new(options: ClusterOptions, network: Option<Arc<Network>>) -> Result<Self> {
        let api = Port::reserve()?;
        let with_tunnel = |network: Arc<Network>| {
            let tunnel = network.tunnel_in(api.number(), &api.to_string())?;
            anyhow::Ok((network, tunnel))
        };
        Ok(Self {
            tools: Tools::ensure()?,
            options,
            network: network.map(with_tunnel).transpose()?,
            etcd: Port::reserve()?,
            etcd_peer: Port::reserve()?,
            api,
            dir: ScratchDir::new("cluster")?,
        })
    }

    pub(super) fn start_etcd(&self) -> Result<Process> {
        let mut command = self.command("etcd");
        command.args([
            "--data-dir=etcd".into(),
            format!("--listen-client-urls=http://{}", self.etcd),
            format!("--advertise-client-urls=http://{}", self.etcd),
            format!("--listen-peer-urls=http://{}", self.etcd_peer),
            format!("--initial-advertise-peer-urls=http://{}", self.etcd_peer),
            format!("--initial-cluster=default=http://{}", self.etcd_peer),
        ]);
        if cfg!(target_arch = "aarch64") {
            command.env("ETCD_UNSUPPORTED_ARCH", "arm64");
        }
        Process::spawn(&mut command, self.dir.path().join("etcd.log"))
    }

    pub(super) fn start_api_server(&self) -> Result<Process> {
        let mut command = self.command("kube-apiserver");
        command
            .arg(format!("--etcd-servers=http://{}", self.etcd))
            .arg(format!("--secure-port={}", self.api.number()))
            .args([
                "--tls-cert-file=server.crt",
                "--tls-private-key-file=server.key",
                "--client-ca-file=ca.crt",
                "--authorization-mode=RBAC",
                "--service-account-key-file=accounts.pub",
                "--service-account-signing-key-file=accounts.key",
                "--service-account-issuer=https://kubernetes.default.svc",
                "--service-cluster-ip-range=10.96.0.0/16",
                "--allow-privileged",
            ]);
        match self.network {
            Some(_) => command
                .arg(format!("--advertise-address={HOST}"))
                .arg("--kubelet-preferred-address-types=InternalIP"),
            None => command.args([
                "--bind-address=127.0.0.1",
                "--advertise-address=127.0.0.1",
                // Endpoints may not hold a loopback address.
                "--endpoint-reconciler-type=none",
                // The controller that would lift this plugin's not-ready taint is off.
                "--disable-admission-plugins=TaintNodesByCondition",
            ]),
        };
        if self.options.audit {
            command.args(audit::configure(self.dir.path(), self.options.audit_reads)?);
        }
        command.args(&self.options.api_server_flags);
        Process::spawn(&mut command, self.dir.path().join("kube-apiserver.log"))
    }

    pub(super) fn start_controller_manager(&self, kubeconfig: &Path) -> Result<Process> {
        let mut command = self.command("kube-controller-manager");
        command.arg("--kubeconfig").arg(kubeconfig).args([
            "--leader-elect=false",
            "--secure-port=0",
            "--root-ca-file=ca.crt",
            "--service-account-private-key-file=accounts.key",
            // At the default of 20 a second, garbage collection falls minutes behind.
            "--kube-api-qps=1000",
            "--kube-api-burst=2000",
            // The default is a system directory, which it would try to create.
            "--flex-volume-plugin-dir=volume-plugins",
        ]);
        if self.network.is_none() {
            // The simulated node sends no heartbeats, and must not lose its Pods for that.
            command.arg("--controllers=*,-node-lifecycle-controller,-taint-eviction-controller");
        }
        let log = self.dir.path().join("kube-controller-manager.log");
        Process::spawn(&mut command, log)
    }

    pub(super) fn etcdctl(&self) -> Command {
        let mut command = self.command("etcdctl");
        command.arg(format!("--endpoints=http://{}", self.etcd));
        command
    }

    /// Runs in the caller's directory, so that relative file names mean what the caller expects.
    pub(super) fn kubectl(&self, kubeconfig: &Path) -> Command {
        let mut command = Command::new(self.tools.path("kubectl"));
        command
            .env_clear()
            .envs(collector_setting())
            .env("HOME", self.dir.path())
            .env("PATH", self.tools.search_path())
            .env("KUBECONFIG", kubeconfig);
        command
    }

    /// The environment is empty, since `ETCD_*` and proxy variables would redirect these programs.
    fn command(&self, program: &str) -> Command {
        let program = self.tools.path(program);
        let mut command = match &self.network {
            Some((network, _)) => network.command(program),
            None => Command::new(program),
        };
        command.env_clear().current_dir(self.dir.path());
        command.envs(collector_setting());
        command
    }
}

/// The tests raise it, to spend memory in place of CPU time. The benchmark does not.
fn collector_setting() -> Option<(&'static str, std::ffi::OsString)> {
    Some(("GOGC", std::env::var_os("GOGC")?))
}
