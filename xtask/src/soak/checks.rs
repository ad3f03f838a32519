//! What must hold once the faults have ended.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use kube::api::{DynamicObject, ListParams};
use serde_json::json;
use tiphys_sandbox::{Timestamp, Write, eventually_within};

use super::Soak;
use super::model::{MARK, NAMESPACE};
use crate::usage::{self, Usage};
use crate::{application, server};

/// Longer than self-heal's longest pause.
const PATIENCE: Duration = Duration::from_secs(360);

/// What Tiphys holds at rest.
#[derive(Clone, Copy, Debug, Default)]
pub struct Holdings {
    pub memory_mib: f64,
    pub open_files: usize,
    pub disk_mib: f64,
    /// Of the repositories on their server.
    pub history_mib: f64,
}

impl Soak {
    async fn list(&self, kind: [&str; 3]) -> Result<Vec<DynamicObject>> {
        let api = application::objects(self.client.clone(), NAMESPACE, kind);
        Ok(api.list(&ListParams::default()).await?.items)
    }

    /// Waits until the cluster equals Git, and then checks how it got there.
    pub async fn check(&mut self) -> Result<()> {
        let heads = self.repos.iter().map(|it| it.git(&["rev-parse", "HEAD"]));
        let heads = Vec::from_iter(heads);
        let uids = eventually_within(PATIENCE, "the cluster equals Git", || async {
            tokio::time::sleep(Duration::from_millis(500)).await;
            self.ensure_apps_at_rest(&heads).await?;
            self.ensure_objects_equal().await
        })
        .await?;
        for (id, uid) in &uids {
            let is_same = self.uids.get(id).is_none_or(|before| before == uid);
            ensure!(
                is_same || self.model.destroyed.contains(id),
                "{id} was replaced"
            );
        }
        self.uids = uids;
        self.model.destroyed.clear();

        let writes = self.cluster.writes(server::USER)?;
        ensure_only_released_were_deleted(&writes, &self.model.released)?;
        let pods = self.list(["", "v1", "Pod"]).await?.into_iter();
        let pods = BTreeSet::from_iter(pods.filter_map(|pod| pod.metadata.name));
        ensure_no_hook_ran_twice(&writes, &pods)?;
        for app in self.model.apps.iter().filter(|app| app.keeps_hooks()) {
            let prefix = app.hook_prefix();
            let has_run = pods.iter().any(|name| name.starts_with(&prefix));
            ensure!(has_run, "the hook {prefix} never ran");
        }
        Ok(())
    }

    async fn ensure_apps_at_rest(&self, heads: &[String]) -> Result<()> {
        let apps = self.model.apps.iter();
        let mut wanted = BTreeMap::from_iter(apps.map(|it| (it.name(), &heads[it.repository()])));
        for app in application::list(self.client.clone()).await? {
            let Some(head) = wanted.remove(&app.metadata.name) else {
                bail!("a deletion has not ended: {}", app.summary());
            };
            ensure!(
                head == app.revision() && app.is_at_rest(),
                "at {}, {}",
                app.revision(),
                app.summary()
            );
        }
        ensure!(wanted.is_empty(), "Applications are gone: {wanted:?}");
        Ok(())
    }

    /// Returns each object's UID.
    async fn ensure_objects_equal(&self) -> Result<BTreeMap<String, Option<String>>> {
        let mut wanted = BTreeMap::from_iter(self.model.apps.iter().flat_map(|app| app.marks()));
        let mut uids = BTreeMap::new();
        for (resource, kind) in [
            ("configmaps", ["", "v1", "ConfigMap"]),
            ("deployments", ["apps", "v1", "Deployment"]),
        ] {
            for DynamicObject { metadata, data, .. } in self.list(kind).await? {
                let id = format!("{resource}/{}", metadata.name.unwrap_or_default());
                let Some(mark) = wanted.remove(&id).map(|mark| mark.to_string()) else {
                    ensure!(id.ends_with("/kube-root-ca.crt"), "{id} is not in Git");
                    continue;
                };
                let is_equal = metadata.annotations.unwrap_or_default().get(MARK) == Some(&mark)
                    && (data["data"].is_null() == (resource != "configmaps"))
                    && (data["data"].is_null() || data["data"] == json!({"mark": mark}));
                ensure!(is_equal, "{id} should have the mark {mark}: {data}");
                uids.insert(id, metadata.uid);
            }
        }
        ensure!(wanted.is_empty(), "objects are missing: {wanted:?}");
        Ok(uids)
    }

    pub fn holdings(&self) -> Result<Holdings> {
        let pid = self.server.serve.process.pid();
        Ok(Holdings {
            memory_mib: Usage::of(pid)?.resident_mib,
            open_files: usage::open_files(pid)?,
            disk_mib: size_mib(&self.server.dir.path().join("cache")),
            history_mib: self.repos.iter().map(|it| size_mib(&it.bare_dir())).sum(),
        })
    }
}

impl Holdings {
    /// There is room for the allocator's slack, a pool of idle connections, and the new commits.
    pub fn ensure_flat_since(&self, then: &Self) -> Result<()> {
        let history = self.history_mib - then.history_mib;
        for (what, is_flat) in [
            ("memory", self.memory_mib <= then.memory_mib * 1.2 + 16.0),
            ("open files", self.open_files <= then.open_files + 64),
            (
                "disk",
                self.disk_mib <= then.disk_mib + 4.0 * history + 0.25,
            ),
        ] {
            ensure!(is_flat, "{what} grew, from {then:?} to {self:?}");
        }
        Ok(())
    }
}

fn ensure_only_released_were_deleted(
    writes: &[Write],
    released: &BTreeMap<String, Timestamp>,
) -> Result<()> {
    for write in writes {
        let id = format!("{}/{}", write.resource, write.name);
        let is_its_own = matches!(&*write.resource, "pods" | "leases");
        let is_deletion = write.verb.starts_with("delete") && !is_its_own;
        if is_deletion && released.get(&id).is_none_or(|at| write.received < *at) {
            bail!("{id} was deleted at {}, while Git had it", write.received);
        }
    }
    Ok(())
}

/// By the audit log, and by the Pods that are left, since a killed API server loses its last entries.
fn ensure_no_hook_ran_twice(writes: &[Write], pods: &BTreeSet<String>) -> Result<()> {
    let is_run = |it: &&Write| it.resource == "pods" && it.code == 201 && !it.dry_run;
    let mut runs = Vec::from_iter(writes.iter().filter(is_run).map(|write| &write.name));
    runs.extend(Vec::from_iter(
        pods.iter().filter(|name| !runs.contains(name)),
    ));
    let mut seen = BTreeSet::new();
    for name in runs {
        // A hook's is `app-N-rRELEASE-…`.
        if let [_, app, release, ..] = Vec::from_iter(name.split('-'))[..]
            && release
                .strip_prefix('r')
                .is_some_and(|it| it.parse::<u32>().is_ok())
        {
            ensure!(seen.insert((app, release)), "the hook {name} ran twice");
        }
    }
    Ok(())
}

/// Files may come and go meanwhile.
fn size_mib(path: &Path) -> f64 {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flatten().map(|it| size_mib(&it.path())).sum(),
        Err(_) => path.metadata().map_or(0, |it| it.len()) as f64 / 1024.0 / 1024.0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn write(verb: &str, id: &str, code: u64, second: i64) -> Write {
        let (resource, name) = id.split_once('/').unwrap();
        Write {
            verb: verb.into(),
            resource: resource.into(),
            name: name.into(),
            code,
            received: Timestamp::from_second(second).unwrap(),
            ..Write::default()
        }
    }

    #[test]
    fn a_deletion_must_follow_its_commit() {
        let released = [("configmaps/a".into(), Timestamp::from_second(5).unwrap())].into();
        for (id, second, is_right) in [
            ("configmaps/a", 6, true),
            ("configmaps/a", 4, false),
            ("deployments/a", 6, false),
        ] {
            let writes = [write("delete", id, 200, second)];
            let outcome = ensure_only_released_were_deleted(&writes, &released);
            assert_eq!(outcome.is_ok(), is_right, "{id} at {second}");
        }
    }

    #[test]
    fn a_second_run_shows_in_the_log_or_in_the_pods() {
        let run = |name: &str| write("patch", &format!("pods/{name}"), 201, 0);
        let check = |runs: &[&str], pods: &[&str]| {
            let runs = Vec::from_iter(runs.iter().map(|name| run(name)));
            ensure_no_hook_ran_twice(&runs, &pods.iter().map(|it| it.to_string()).collect()).is_ok()
        };
        let workers = ["app-1-r5x-a", "app-1-r5x-b", "app-5-r1-a"];
        assert!(check(
            &["app-5-r1-a", "app-5-r2-a", "app-15-r1-a"],
            &workers
        ));
        assert!(!check(&["app-5-r1-a", "app-5-r1-a"], &[]));
        assert!(!check(&["app-5-r1-a"], &["app-5-r1-b"]));
    }
}
