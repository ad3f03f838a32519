//! The commands that people type, other than `serve`.

mod actions;
mod app;
mod offline;

use anyhow::Result;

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
}

impl Command {
    /// Returns what to print.
    pub async fn run(self) -> Result<String> {
        match self {
            Self::Render(render) => render.run().await,
            Self::Health(health) => health.run(),
            Self::Manifests(manifests) => manifests.run(),
            Self::App(app) => app.run().await,
        }
    }
}
