//! What each further cluster costs. Every cluster is the same second API server, under the URL of a
//! loopback relay of its own. Tiphys shares nothing between URLs, so each has its own connections,
//! catalog and index.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tiphys_sandbox::{Cluster, GitServer, Relay, cluster_secret, eventually};
use tokio::time::sleep;

use super::{Usage, fresh_cluster, workload};
use crate::server::{self, Server};

/// For the connections that only listing needed to close, and the allocator to hand memory back.
const SETTLE: Duration = Duration::from_secs(100);
const IDLE_WINDOW: Duration = Duration::from_secs(30);
/// Two cores cannot serve the first lists of many more within the time limit of a probe.
const AT_ONCE: usize = 5;

struct Sample {
    resident_mib: f64,
    /// While idle.
    core_share: f64,
    connections: usize,
}

/// Returns the report, in Markdown.
pub async fn measure(binary: &Path, further: usize) -> Result<String> {
    let repo = GitServer::start()?.repo("clusters");
    let names = Vec::from_iter(workload::names(further + 1));
    for name in &names {
        let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}});
        repo.write(format!("{name}/map.json"), map.to_string());
    }
    repo.commit("Add the apps");
    let home = fresh_cluster(binary, json!({}), std::iter::empty()).await?;
    let far = Cluster::start().await?;
    (far.kubectl(&["create", "namespace", workload::NAMESPACE], "")).await?;
    let config = far.config_for(server::USER)?;
    let mut server = Server::start(&home, binary)?;
    server.wait_until_ready().await?;
    let pid = server.serve.process.pid();

    let (mut relays, mut samples) = (Vec::new(), Vec::new());
    // The first cluster and its app pay for what all share, such as code that is read from disk.
    for stage in [&names[..1], &names[1..]] {
        eprintln!("Adding {} of {} clusters", stage.len(), names.len());
        for batch in stage.chunks(AT_ONCE) {
            let mut items = Vec::new();
            for name in batch {
                let relay = far.relay()?;
                let mut app = workload::application(name, &repo.url());
                app["spec"]["destination"]["server"] = relay.url("https").into();
                items.extend([cluster_secret(name, &relay.url("https"), &config), app]);
                relays.push(relay);
            }
            let list = json!({"apiVersion": "v1", "kind": "List", "items": items});
            let create = ["-n", server::NAMESPACE, "create", "--filename=-"];
            home.kubectl(&create, &list.to_string()).await?;
            let synced = eventually("the apps are synced", || all_synced(&home, relays.len()));
            server.during(synced).await?;
        }
        samples.push(server.during(sample(pid, &relays)).await?);
        all_synced(&home, relays.len()).await?;
    }
    let [one, all] = &samples[..] else {
        anyhow::bail!("a stage is missing")
    };
    let row = |what: &str, digits: usize, of: fn(&Sample) -> f64| {
        let (one, all) = (of(one), of(all));
        let each = (all - one) / further as f64;
        format!("| {what} | {one:.digits$} | {all:.digits$} | {each:.digits$} |\n")
    };
    Ok([
        format!(
            "Each cluster has one app of one ConfigMap, and is the same new API server behind a loopback relay of its own. On {}.\n\n",
            super::usage::hardware()?
        ),
        format!(
            "| | 1 cluster | {} clusters | Each further cluster |\n|---|---|---|---|\n",
            names.len()
        ),
        row("Resident memory, MiB", 1, |it| it.resident_mib),
        row("Idle CPU, % of a core", 2, |it| it.core_share * 100.0),
        row("Connections", 0, |it| it.connections as f64),
    ]
    .concat())
}

async fn sample(pid: u32, relays: &[Relay]) -> Result<Sample> {
    sleep(SETTLE).await;
    let before = Usage::of(pid)?;
    sleep(IDLE_WINDOW).await;
    let after = Usage::of(pid)?;
    Ok(Sample {
        resident_mib: after.resident_mib,
        core_share: (after.cpu_seconds - before.cpu_seconds) / IDLE_WINDOW.as_secs_f64(),
        connections: relays.iter().map(Relay::open_connections).sum(),
    })
}

async fn all_synced(home: &Cluster, apps: usize) -> Result<()> {
    let get = ["-n", server::NAMESPACE, "get", "applications", "-o=json"];
    let list: Value = serde_json::from_str(&home.kubectl(&get, "").await?)?;
    let items = list["items"].as_array().into_iter().flatten();
    let synced = items.filter(|app| app["status"]["sync"]["status"] == "Synced");
    let synced = synced.count();
    ensure!(synced == apps, "{synced} of {apps} apps are Synced");
    Ok(())
}
