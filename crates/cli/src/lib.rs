//! The commands that people type, other than `serve`.

mod actions;
mod app;
mod offline;

use anyhow::{Result, bail};

const NOT_SUPPORTED: [&str; 16] = [
    "account",
    "admin",
    "appset",
    "bootstrap",
    "cert",
    "cluster",
    "context",
    "gpg",
    "logout",
    "migrate",
    "operator",
    "plan",
    "proj",
    "relogin",
    "repo",
    "repocreds",
];

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print what a directory, chart or kustomization renders to. Needs no cluster
    Render(offline::Render),
    /// Print an object's health status, then its message. Needs no cluster
    Health(offline::Health),
    /// Print the manifests that install Tiphys
    Manifests(offline::Manifests),
    /// Act on an Application, through the cluster in KUBECONFIG
    App(app::App),
    /// Argo CD's commands that need its API server, or more of ours than there is
    #[command(hide = true, aliases = NOT_SUPPORTED)]
    Login {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        _arguments: Vec<String>,
    },
}

impl Command {
    /// Returns what to print.
    pub async fn run(self) -> Result<String> {
        match self {
            Self::Render(render) => render.run().await,
            Self::Health(health) => health.run(),
            Self::Manifests(manifests) => manifests.run(),
            Self::App(app) => app.run().await,
            Self::Login { .. } => {
                bail!("this command is not supported; `tiphys help` lists those that are")
            }
        }
    }
}
