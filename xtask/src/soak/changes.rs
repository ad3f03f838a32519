//! What people do: commits, edits and deletions, chosen by the seed alone.

use anyhow::Result;
use kube::api::{DeleteParams, Patch, PatchParams, PostParams};
use serde_json::json;
use tiphys_sandbox::{Repo, Timestamp};

use super::Soak;
use super::model::{App, NAMESPACE};
use crate::application;

impl Soak {
    pub fn repo(&self, app: &App) -> &Repo {
        &self.repos[app.repository()]
    }

    pub fn write(&self, app: &App, text: &str) {
        self.repo(app).write(app.name() + "/all.yaml", text);
    }

    /// Half of all commits are left for polling to find.
    pub async fn commit(&mut self, repository: usize) {
        let repo = &self.repos[repository];
        repo.commit("Change an app");
        if self.random.bool() {
            // Tiphys may be dead.
            let _ = self.server.serve.webhook(&repo.url()).await;
        }
    }

    pub async fn change_anything(&mut self) -> Result<()> {
        match self.random.usize(..20) {
            0..12 => self.change_git().await,
            12..17 => self.change_by_hand().await?,
            17 | 18 => self.add_app().await?,
            _ => self.delete_app().await?,
        }
        Ok(())
    }

    /// Half of the time one of the first ten, so that changes to an app overtake each other.
    pub fn pick_app(&mut self) -> usize {
        let count = self.model.apps.len();
        let among = if self.random.bool() {
            count.min(10)
        } else {
            count
        };
        self.random.usize(..among)
    }

    /// Adds, changes or removes one ConfigMap.
    pub async fn change_git(&mut self) {
        let at = self.pick_app();
        let app = &mut self.model.apps[at];
        app.release += 1;
        match (
            self.random.choice(app.maps.keys()).cloned(),
            self.random.usize(..3),
        ) {
            (Some(name), 0) => {
                app.maps.remove(&name);
                let id = format!("configmaps/{name}");
                self.model.released.insert(id, Timestamp::now());
            }
            (Some(name), 1) => _ = app.maps.insert(name, app.release),
            _ => {
                _ = app
                    .maps
                    .insert(format!("{}-{}", app.name(), app.release), 0)
            }
        }
        let app = &self.model.apps[at];
        self.write(app, &app.manifests());
        self.commit(app.repository()).await;
    }

    /// Changes a value, adds a key, or deletes a ConfigMap.
    async fn change_by_hand(&mut self) -> Result<()> {
        let app = &self.model.apps[self.random.usize(..self.model.apps.len())];
        // Drift at a new commit makes for a full sync, which rightly runs a hook again.
        let Some(name) = self
            .random
            .choice(app.maps.keys())
            .filter(|_| !app.has_hook())
        else {
            return Ok(());
        };
        let maps = application::objects(self.client.clone(), NAMESPACE, ["", "v1", "ConfigMap"]);
        let outcome = match self
            .random
            .choice([Some("mark"), Some("added"), None])
            .flatten()
        {
            Some(key) => {
                let patch = Patch::Merge(json!({"data": {key: "by hand"}}));
                let params = PatchParams::apply("kubectl-edit");
                maps.patch(name, &params, &patch).await.map(drop)
            }
            None => {
                self.model.destroyed.insert(format!("configmaps/{name}"));
                maps.delete(name, &DeleteParams::default()).await.map(drop)
            }
        };
        match outcome {
            // It has yet to be synced.
            Err(kube::Error::Api(status)) if status.code == 404 => Ok(()),
            other => Ok(other?),
        }
    }

    async fn add_app(&mut self) -> Result<()> {
        let app = App::new(self.model.apps_ever);
        self.model.apps_ever += 1;
        self.write(&app, &app.manifests());
        self.commit(app.repository()).await;
        let application = serde_json::from_value(app.application(&self.repo(&app).url()))?;
        self.model.apps.push(app);
        let api = application::api(self.client.clone());
        api.create(&PostParams::default(), &application).await?;
        Ok(())
    }

    async fn delete_app(&mut self) -> Result<()> {
        // The first ten stay, for their hooks and Deployments.
        let Some(at) = self.random.choice(10..self.model.apps.len()) else {
            return Ok(());
        };
        let app = self.model.apps.remove(at);
        let ids = app.marks().into_keys();
        (self.model.released).extend(ids.map(|id| (id, Timestamp::now())));
        let api = application::api(self.client.clone());
        api.delete(&app.name(), &DeleteParams::default()).await?;
        self.repo(&app).remove(app.name());
        self.commit(app.repository()).await;
        Ok(())
    }
}
