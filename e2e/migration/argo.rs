//! The real Argo CD, looking at its repositories every few seconds. `ARGOCD_CLI` names its binary.

use std::path::PathBuf;

use tiphys_sandbox::ArgoCd;

use crate::support::*;

pub struct Argo(ArgoCd);

pub fn binary() -> Option<PathBuf> {
    let path = std::env::var_os("ARGOCD_CLI");
    if path.is_none() {
        eprintln!("skipped: ARGOCD_CLI does not name Argo CD's binary");
    }
    path.map(Into::into)
}

impl Argo {
    pub async fn install(binary: PathBuf, world: &World) -> Result<Self> {
        let flags = "--revision-cache-expiration 1s";
        let argo = ArgoCd::install(&binary, &world.cluster, &world.control, flags);
        Ok(Self(argo.await?))
    }

    pub fn start(&mut self, world: &World) -> Result<()> {
        let flags = "--app-resync 3 --app-resync-jitter 0";
        self.0.start_controller(&world.cluster, flags, &[])?;
        self.0.start_set_controller(&world.cluster)
    }

    pub fn stop(&mut self) {
        self.show();
        self.0.stop();
    }

    /// The harness prints this if the test fails.
    fn show(&self) {
        eprintln!("The ends of Argo CD's logs:\n{}", self.0.log_tails());
    }
}

impl Drop for Argo {
    fn drop(&mut self) {
        self.show();
    }
}
