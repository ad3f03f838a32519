//! Tells by a watch when Applications are done or a change is live, in the same way for every run.

use std::collections::{BTreeSet, HashMap};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use kube::Client;
use kube::api::{DynamicObject, ListParams, WatchEvent, WatchParams};
use kube::core::Request;

use super::workload;
use crate::application::{self, Progress};

/// How long no Application may change before the run counts as stuck.
const PATIENCE: Duration = Duration::from_secs(300);

/// From the start of a run.
#[derive(Clone, Copy)]
pub struct Times {
    pub synced: Duration,
    pub healthy: Duration,
}

pub struct Observer {
    client: Client,
    version: String,
    apps: usize,
    /// If given, only Applications at this revision count.
    revision: Option<String>,
    synced: usize,
    done: usize,
    latest: HashMap<String, Progress>,
}

impl Observer {
    /// Sees every change from now on, so call it before any Application is worked on.
    pub async fn new(client: Client, apps: usize) -> Result<Self> {
        let api = application::api(client.clone());
        let list = api.list(&ListParams::default().limit(1)).await?;
        Ok(Self {
            client,
            version: (list.metadata.resource_version).context("the list has no version")?,
            apps,
            revision: None,
            synced: 0,
            done: 0,
            latest: HashMap::new(),
        })
    }

    pub fn at(self, revision: &str) -> Self {
        Self {
            revision: Some(revision.into()),
            ..self
        }
    }

    /// How long after `start` all were Synced, and all were Healthy too.
    pub async fn all_done(mut self, start: Instant) -> Result<Times> {
        let mut all_synced = None;
        let client = self.client.clone();
        let applications = Request::new(application::api(client.clone()).resource_url());
        // The API server ends a watch that is old or slow; the next resumes where that left off.
        loop {
            let params = WatchParams::default().disable_bookmarks();
            let request = applications.watch(&params, &self.version)?;
            let mut events = std::pin::pin!(client.request_events::<Progress>(request).await?);
            while let Some(event) = tokio::time::timeout(PATIENCE, events.try_next())
                .await
                .with_context(|| self.stuck())??
            {
                match event {
                    WatchEvent::Added(app) | WatchEvent::Modified(app) => self.record(app),
                    WatchEvent::Deleted(app) => bail!("{} was deleted", app.metadata.name),
                    WatchEvent::Error(status) => bail!("watching Applications: {status}"),
                    WatchEvent::Bookmark(_) => {}
                }
                if self.synced == self.apps {
                    let synced = *all_synced.get_or_insert_with(|| start.elapsed());
                    if self.done == self.apps {
                        return Ok(Times {
                            synced,
                            healthy: start.elapsed(),
                        });
                    }
                }
            }
        }
    }

    fn record(&mut self, app: Progress) {
        self.version.clone_from(&app.metadata.resource_version);
        if (self.revision.as_deref()).is_some_and(|revision| revision != app.revision()) {
            return;
        }
        self.done += usize::from(app.is_done());
        self.synced += usize::from(app.is_synced());
        let before = self.latest.insert(app.metadata.name.clone(), app);
        self.synced -= usize::from(before.as_ref().is_some_and(Progress::is_synced));
        self.done -= usize::from(before.is_some_and(|app| app.is_done()));
    }

    fn stuck(&self) -> String {
        let example = self.latest.values().find(|app| !app.is_done());
        format!(
            "stuck with {} of {} apps done; {}",
            self.done,
            self.apps,
            example.map_or("the rest are untouched".into(), Progress::summary)
        )
    }
}

/// Sees every change to the apps' ConfigMaps from now on.
pub struct MapWatch(BoxStream<'static, kube::Result<WatchEvent<DynamicObject>>>);

impl MapWatch {
    pub async fn new(client: Client) -> Result<Self> {
        let api = workload::config_maps(client);
        let list = api.list(&ListParams::default().limit(1)).await?;
        let version = (list.metadata.resource_version).context("the list has no version")?;
        let events = api.watch(&WatchParams::default(), &version).await?;
        Ok(Self(events.boxed()))
    }

    /// Until each of these has been written with `value` under `key`.
    pub async fn until(
        mut self,
        mut names: BTreeSet<String>,
        key: &str,
        value: &str,
    ) -> Result<()> {
        while !names.is_empty() {
            let event = tokio::time::timeout(PATIENCE, self.0.try_next()).await;
            let event = event.context("the change was not applied")??;
            if let WatchEvent::Modified(object) = event.context("the watch ended")?
                && object.data["data"][key] == value
            {
                names.remove(&object.metadata.name.unwrap_or_default());
            }
        }
        Ok(())
    }
}
