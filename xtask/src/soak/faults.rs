//! What breaks. Each fault strikes while changes are under way, and more are made before it ends.

use std::time::Duration;

use anyhow::Result;
use tiphys_sandbox::Fault as Git;
use tokio::time::sleep;

use super::Soak;

/// Before a fault, and again during it.
const CHANGES: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Kill,
    /// etcd is compacted meanwhile, so no watch can resume.
    ApiRestart,
    Compaction,
    GitFails,
    GitHangs,
    /// A manifest does not parse.
    BadCommit,
}

impl Fault {
    pub const LAP: [Self; 8] = [
        Self::Kill,
        Self::Kill,
        Self::Kill,
        Self::ApiRestart,
        Self::Compaction,
        Self::GitFails,
        Self::GitHangs,
        Self::BadCommit,
    ];
}

impl Soak {
    pub async fn suffer(&mut self, fault: Fault) -> Result<()> {
        self.changes(true).await?;
        match fault {
            Fault::Kill => {
                self.server.serve.process.kill()?;
                self.changes(true).await?;
                self.server.restart(&self.cluster, &self.binary)?;
                self.server.wait_until_ready().await?;
            }
            Fault::ApiRestart => {
                self.cluster.stop_api_server().await?;
                self.changes(false).await?;
                self.cluster.compact_etcd().await?;
                self.cluster.start_api_server().await?;
                self.client = self.cluster.client();
            }
            Fault::Compaction => self.cluster.compact_etcd().await?,
            Fault::GitFails => self.with_git(Git::Status(500)).await?,
            Fault::GitHangs => self.with_git(Git::Hang).await?,
            Fault::BadCommit => {
                let at = self.pick_app();
                let app = &self.model.apps[at];
                let repository = app.repository();
                self.write(app, "apiVersion: v1\nkind: ConfigMap\nmetadata: [");
                self.commit(repository).await;
                sleep(super::POLL * 2).await;
                let app = &self.model.apps[at];
                self.write(app, &app.manifests());
                self.commit(repository).await;
            }
        }
        self.server.serve.process.ensure_running()
    }

    async fn with_git(&mut self, fault: Git) -> Result<()> {
        self.repos.iter().for_each(|repo| repo.set_fault(fault));
        self.changes(true).await?;
        sleep(super::POLL).await;
        self.repos.iter().for_each(|repo| repo.set_fault(Git::None));
        Ok(())
    }

    async fn changes(&mut self, has_cluster: bool) -> Result<()> {
        for _ in 0..CHANGES {
            match has_cluster {
                true => self.change_anything().await?,
                false => self.change_git().await,
            }
            sleep(Duration::from_millis(self.random.u64(..150))).await;
        }
        Ok(())
    }
}
