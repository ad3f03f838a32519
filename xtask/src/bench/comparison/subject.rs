//! What is measured: how each is started, and what its processes use together.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tiphys_sandbox::{ArgoCd, Cluster, Port, plain_http};
use tokio::time::{sleep, timeout};

use crate::server::{self, Server};
use crate::usage::{Total, Usage};

const SAMPLE_EVERY: Duration = Duration::from_millis(200);
/// It is at rest once it has used less than a twentieth of a core for this long.
const QUIET: Duration = Duration::from_secs(3);
/// One that is busy for longer is measured as it is.
const QUIET_PATIENCE: Duration = Duration::from_secs(120);
/// For an allocator to give back what has been freed.
const REST: Duration = Duration::from_secs(15);

const TUNED_FLAGS: &str =
    "--status-processors 50 --operation-processors 25 --kubectl-parallelism-limit 50";
const TUNED_VARIABLES: [(&str, &str); 1] = [("ARGOCD_K8S_CLIENT_QPS", "500")];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Subject {
    Tiphys,
    /// Argo CD on its defaults
    Defaults,
    /// Argo CD with more workers, ten times the QPS, and `manifest-generate-paths`
    Tuned,
}

#[derive(Clone, Copy)]
pub struct Programs<'a> {
    pub tiphys: &'a Path,
    pub peer: Option<&'a Path>,
}

impl Subject {
    pub fn title(self) -> &'static str {
        match self {
            Self::Tiphys => "Tiphys",
            Self::Defaults => "Argo CD",
            Self::Tuned => "Argo CD, tuned",
        }
    }

    /// As the cluster knows it.
    pub fn users(self) -> &'static [&'static str] {
        match self {
            Self::Tiphys => &[server::USER],
            _ => &[ArgoCd::CONTROLLER, ArgoCd::API_SERVER],
        }
    }

    pub fn adapt(self, mut application: Value) -> Value {
        if self == Self::Tuned {
            let name = application["metadata"]["name"].as_str().unwrap_or_default();
            let paths = format!(".;/apps/{name};/bases");
            application["metadata"]["annotations"] =
                json!({"argocd.argoproj.io/manifest-generate-paths": paths});
        }
        application
    }
}

enum Processes {
    /// With the port of its metrics.
    Tiphys(Server, Port),
    Peer(ArgoCd),
}

pub struct Running {
    pub subject: Subject,
    processes: Processes,
    sampled_peak_mib: f64,
}

impl Running {
    pub async fn start(
        subject: Subject,
        programs: Programs<'_>,
        cluster: &Cluster,
    ) -> Result<Self> {
        let processes = if subject == Subject::Tiphys {
            let metrics = Port::reserve()?;
            let arguments = ["--metrics-listen", &metrics.to_string()];
            let server = Server::start_with(cluster, programs.tiphys, &arguments)?;
            Processes::Tiphys(server, metrics)
        } else {
            let binary = programs.peer.context("there is no --peer")?;
            let mut argo = ArgoCd::install(binary, cluster, server::NAMESPACE, "").await?;
            let (flags, variables) = match subject {
                Subject::Tuned => (TUNED_FLAGS, &TUNED_VARIABLES[..]),
                _ => ("", &[][..]),
            };
            argo.start_api_server(cluster, variables)?;
            argo.start_controller(cluster, flags, variables)?;
            Processes::Peer(argo)
        };
        Ok(Self {
            subject,
            processes,
            sampled_peak_mib: 0.0,
        })
    }

    pub fn kill(&mut self) -> Result<()> {
        match &mut self.processes {
            Processes::Tiphys(server, _) => _ = server.serve.process.kill()?,
            Processes::Peer(argo) => argo.stop(),
        }
        Ok(())
    }

    fn pids(&self) -> Result<Vec<u32>> {
        match &self.processes {
            Processes::Tiphys(server, _) => Ok(vec![server.serve.process.pid()]),
            Processes::Peer(argo) => argo.pids(),
        }
    }

    /// Now. An error if one of its programs has ended.
    pub fn total(&mut self) -> Result<Total> {
        match &mut self.processes {
            Processes::Tiphys(server, _) => server.serve.process.ensure_running()?,
            Processes::Peer(argo) => argo.ensure_running()?,
        }
        let total = Total::of(&self.pids()?)?;
        self.sampled_peak_mib = self.sampled_peak_mib.max(total.resident_mib);
        Ok(total)
    }

    /// The highest sample, or the kernel's own mark for one process if that is higher.
    pub fn peak_mib(&self) -> Result<f64> {
        let higher = |peak: f64, pid| Ok(peak.max(Usage::of(pid)?.peak_mib));
        (self.pids()?.into_iter()).try_fold(self.sampled_peak_mib, higher)
    }

    /// Awaits `task`, and samples the memory meanwhile.
    pub async fn during<T>(&mut self, task: impl Future<Output = Result<T>>) -> Result<T> {
        let mut task = std::pin::pin!(task);
        loop {
            match timeout(SAMPLE_EVERY, &mut task).await {
                Ok(result) => return result.inspect_err(|_| eprintln!("{}", self.log_tails())),
                Err(_) => _ = self.total()?,
            }
        }
    }

    fn log_tails(&self) -> String {
        match &self.processes {
            Processes::Tiphys(server, _) => server.serve.process.log_tail(),
            Processes::Peer(argo) => argo.log_tails(),
        }
    }

    pub async fn until_quiet(&mut self) -> Result<()> {
        let (start, mut before) = (Instant::now(), self.total()?.cpu_seconds);
        while start.elapsed() < QUIET_PATIENCE {
            sleep(QUIET).await;
            let now = self.total()?.cpu_seconds;
            if now - std::mem::replace(&mut before, now) < QUIET.as_secs_f64() / 20.0 {
                break;
            }
        }
        Ok(())
    }

    pub async fn memory_at_rest(&mut self) -> Result<f64> {
        self.until_quiet().await?;
        sleep(REST).await;
        Ok(self.total()?.resident_mib)
    }

    /// Sends GitHub's event for a push.
    pub async fn webhook(&self, event: &Value) -> Result<()> {
        let address = match &self.processes {
            Processes::Tiphys(server, _) => server.serve.address.to_string(),
            Processes::Peer(argo) => argo.address.to_string(),
        };
        let (headers, body) = ([("X-GitHub-Event", "push")], event.to_string());
        let (status, reply) = plain_http::post(&address, "/api/webhook", &headers, &body).await?;
        ensure!(status == 200, "the webhook got {status}: {reply}");
        Ok(())
    }

    /// How many times it has compared an app, by its metrics.
    pub async fn reconciles(&self) -> Result<f64> {
        let address = match &self.processes {
            Processes::Tiphys(_, metrics) => metrics.to_string(),
            Processes::Peer(argo) => argo.metrics.to_string(),
        };
        let (_, text) = plain_http::get(&address, "/metrics").await?;
        let counts = (text.lines()).filter(|line| line.starts_with("argocd_app_reconcile_count"));
        (counts.map(|line| Ok(line.rsplit(' ').next().unwrap_or_default().parse::<f64>()?))).sum()
    }
}
