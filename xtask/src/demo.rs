//! `cargo xtask demo`: Tiphys, the example apps and a local cluster to try them on.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use kube::api::ListParams;
use serde_json::json;
use tiphys_sandbox::{Cluster, GitServer, Repo, Tools, eventually, workspace_root};

use crate::application::{self, Progress};
use crate::build::{self, Profile};
use crate::server::{self, NAMESPACE, Server};

/// What the example Applications hold in place of a real repository.
const PLACEHOLDER_URL: &str = "https://git.example.com/examples.git";

#[derive(clap::Args)]
pub struct Options {
    /// Stop once the apps are Synced and Healthy
    #[arg(long)]
    exit: bool,
    /// Run this `tiphys` instead of building one
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<()> {
    let tools = Tools::ensure()?;
    let binary = match &options.binary {
        Some(binary) => binary.clone(),
        None => build::program("tiphys", Profile::Dev)?,
    };
    if crate::until_interrupted(demo(options, &tools, &binary))?.is_none() {
        eprintln!("\nStopped. The cluster and the repository are gone.");
    }
    Ok(())
}

async fn demo(options: &Options, tools: &Tools, binary: &Path) -> Result<()> {
    eprintln!("Starting a Kubernetes control plane and a Git server");
    let cluster = Cluster::start().await?;
    server::prepare(&cluster, binary, json!({"timeout.reconciliation": "3s"})).await?;
    let repo = GitServer::start()?.repo("examples");
    repo.copy_dir(workspace_root().join("examples"), "");
    repo.commit("Add the examples");
    // So that the suggested commits work whatever the user's own Git configuration.
    repo.git(&["config", "user.name", "Tiphys sandbox"]);
    repo.git(&["config", "user.email", "sandbox@tiphys.invalid"]);
    repo.git(&["config", "commit.gpgSign", "false"]);

    eprintln!("Starting Tiphys");
    let mut server = Server::start(&cluster, binary)?;
    server.wait_until_ready().await?;
    for file in fs::read_dir(repo.work_dir().join("applications"))? {
        let manifest = fs::read_to_string(file?.path())?.replace(PLACEHOLDER_URL, &repo.url());
        let create = ["create", "--filename=-"];
        cluster.kubectl(&create, &manifest).await?;
    }

    eprintln!("Waiting for the example apps");
    server.during(all_done(&cluster)).await?;
    let list = ["get", "applications", "--namespace", NAMESPACE];
    println!("\n{}", cluster.kubectl(&list, "").await?);
    if options.exit {
        return Ok(());
    }
    println!("{}", suggestions(tools, &cluster, &repo, &server)?);
    server.during(std::future::pending()).await
}

async fn all_done(cluster: &Cluster) -> Result<()> {
    let api = application::api(cluster.client());
    eventually("every app is Synced and Healthy", || async {
        for app in api.list(&ListParams::default()).await? {
            let progress: Progress = serde_json::from_value(serde_json::to_value(app)?)?;
            ensure!(progress.is_done(), "{}", progress.summary());
        }
        Ok(())
    })
    .await
}

fn suggestions(tools: &Tools, cluster: &Cluster, repo: &Repo, server: &Server) -> Result<String> {
    let kubectl = tools.path("kubectl");
    let bin = quote(kubectl.parent().context("kubectl is in no directory")?);
    let (kubeconfig, work_dir) = (quote(cluster.kubeconfig()), quote(repo.work_dir()));
    let url = repo.url();
    let (address, log) = (&server.serve.address, quote(&server.serve.log_file));
    Ok(format!(
        r#"The control plane is real. Its node is simulated, so Pods turn Ready but run nothing.
Tiphys answers /healthz and /readyz at http://{address}. Paste these into another terminal.

First, reach the cluster and the repository:

    export KUBECONFIG={kubeconfig} PATH={bin}:"$PATH"
    cd {work_dir}

A commit changes the cluster:

    sed -i.bak 's/replicas: 2/replicas: 3/' helm/values.yaml
    git commit -am 'Run three greeters' && git push
    kubectl -n helm wait deployment/helm-greeter --for=jsonpath='{{.status.readyReplicas}}'=3

A manual edit is undone:

    kubectl -n plain set image deployment/web web=busybox:by-hand
    kubectl -n plain wait deployment/web --for=jsonpath='{{..containers[0].image}}'=busybox:1.37

A removed file is pruned:

    git rm plain/service.yaml && git commit -m 'Remove the Service' && git push
    kubectl -n plain wait service/web --for=delete

See what Tiphys did:

    kubectl -n {NAMESPACE} describe application plain
    tail {log}

For an Application of your own, the repository is {url}.
Ctrl-C here stops everything and removes it."#
    ))
}

/// One word for a POSIX shell.
fn quote(path: &Path) -> String {
    let text = path.to_string_lossy();
    let plain = |c: char| c.is_ascii_alphanumeric() || "/._-".contains(c);
    if text.chars().all(plain) {
        return text.into_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_reads_a_quoted_path_back() {
        for path in ["/tmp/plain-1.2", "/my files/it's $HOME; \"é\" \\ *"] {
            let script = format!("printf %s {}", quote(Path::new(path)));
            let mut shell = std::process::Command::new("sh");
            let output = shell.args(["-c", &script]).output().unwrap();
            assert_eq!(output.stdout, path.as_bytes());
        }
    }
}
