//! What the operator takes while its instances do not change.

use std::path::Path;
use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::json;
use tiphys_sandbox::{
    Cluster, ClusterOptions, OPERATOR_USER, ScratchDir, Serve, Timestamp, eventually,
};
use tokio::time::sleep;

use super::{IDLE_WINDOW, SETTLE, Usage};

const INSTANCES: usize = 10;
const MAX_MIB: f64 = 30.0;

pub struct Report {
    ready_seconds: f64,
    resident_mib: f64,
    idle_cpu_seconds: f64,
    idle_writes: usize,
}

/// An operator whose instances are all Available.
pub struct Instances {
    pub operator: Serve,
    cluster: Cluster,
    ready_seconds: f64,
    _dir: ScratchDir,
}

impl Instances {
    /// Every second one has `ha.enabled`.
    pub async fn start(binary: &Path, count: usize) -> Result<Self> {
        let cluster = Cluster::start_with(ClusterOptions {
            audit: true,
            ..ClusterOptions::default()
        })
        .await?;
        cluster.install_operator(binary).await?;
        let dir = ScratchDir::new("operator")?;
        let operator = Serve::operator(binary, &cluster, &[], dir.path()).await?;
        operator.ready().await?;

        let items = (0..count).flat_map(|number| {
        let namespace = format!("team{number}");
        let spec = json!({"applicationSet": {}, "ha": {"enabled": number % 2 == 1}});
        let metadata = json!({"name": "cd", "namespace": namespace});
        [
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}),
            json!({"apiVersion": "argoproj.io/v1beta1", "kind": "ArgoCD", "metadata": metadata, "spec": spec}),
        ]
    });
        let list = json!({"apiVersion": "v1", "kind": "List", "items": Vec::from_iter(items)});
        let start = Instant::now();
        let create = ["create", "--validate=false", "--filename=-"];
        cluster.kubectl(&create, &list.to_string()).await?;
        eventually("every instance is available", || async {
            let phases = ["get", "argocds", "-A", "-ojsonpath={..status.phase}"];
            let phases = cluster.kubectl(&phases, "").await?;
            ensure!(phases.matches("Available").count() == count, phases);
            Ok(())
        })
        .await?;

        Ok(Self {
            operator,
            cluster,
            ready_seconds: start.elapsed().as_secs_f64(),
            _dir: dir,
        })
    }
}

pub async fn measure(binary: &Path) -> Result<Report> {
    eprintln!("Timing the operator");
    let mut instances = Instances::start(binary, INSTANCES).await?;
    let operator = &mut instances.operator;
    sleep(SETTLE).await;
    let (since, before) = (Timestamp::now(), Usage::of(operator.process.pid())?);
    sleep(IDLE_WINDOW).await;
    operator.process.ensure_running()?;
    let after = Usage::of(operator.process.pid())?;
    Ok(Report {
        ready_seconds: instances.ready_seconds,
        resident_mib: after.resident_mib,
        idle_cpu_seconds: after.cpu_seconds - before.cpu_seconds,
        idle_writes: instances.cluster.writes_since(OPERATOR_USER, since)?.len(),
    })
}

impl Report {
    pub fn markdown(&self) -> String {
        let Self {
            ready_seconds,
            resident_mib,
            idle_cpu_seconds,
            idle_writes,
        } = self;
        let window = IDLE_WINDOW.as_secs();
        format!(
            "| Measure | Result | Target |\n|---|---|---|\n\
             | Until {INSTANCES} instances are Available | {ready_seconds:.1} s | |\n\
             | Resident memory, idle | {resident_mib:.1} MiB | Under {MAX_MIB} MiB |\n\
             | Idle for {window} s | {idle_writes} writes, {idle_cpu_seconds:.2} s of CPU | No write |\n"
        )
    }

    pub fn missed_targets(&self) -> Vec<&'static str> {
        let all = [
            (self.resident_mib >= MAX_MIB, "the operator's memory"),
            (self.idle_writes > 0, "the operator's idle writes"),
        ];
        all.into_iter().filter(|it| it.0).map(|it| it.1).collect()
    }
}
