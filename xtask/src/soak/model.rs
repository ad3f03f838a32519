//! What Git declares, which is also what the cluster must come to hold.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::server;

pub const NAMESPACE: &str = "soak";
/// A commit has every app of its repository write its status.
pub const REPOSITORIES: usize = 7;
/// Every object has it, with the value that Git last gave.
pub const MARK: &str = "example.test/mark";

/// ConfigMaps, and in each ten apps two hooks, and two Deployments that the rest waits for.
pub struct App {
    pub number: usize,
    /// Rises with every change.
    pub release: u32,
    /// Each has the release that added it in its name, so no name ever returns.
    pub maps: BTreeMap<String, u32>,
}

impl App {
    pub fn new(number: usize) -> Self {
        Self {
            number,
            release: 1,
            maps: BTreeMap::from([(format!("app-{number}-1"), 1)]),
        }
    }

    pub fn name(&self) -> String {
        format!("app-{}", self.number)
    }

    pub fn repository(&self) -> usize {
        self.number % REPOSITORIES
    }

    pub fn has_hook(&self) -> bool {
        self.number.is_multiple_of(5)
    }

    /// Whether each run of its hook leaves a Pod behind. Otherwise one that succeeds is deleted.
    pub fn keeps_hooks(&self) -> bool {
        self.number.is_multiple_of(10)
    }

    /// How the names of this release's hook begin.
    pub fn hook_prefix(&self) -> String {
        format!("{}-r{}-", self.name(), self.release)
    }

    /// The mark of each object other than the hook, by its resource and name.
    pub fn marks(&self) -> BTreeMap<String, u32> {
        let maps = (self.maps.iter()).map(|(name, mark)| (format!("configmaps/{name}"), *mark));
        let mut marks = BTreeMap::from_iter(maps);
        marks.insert(format!("configmaps/{}", self.name()), self.release);
        if self.number % 10 < 2 {
            marks.insert(format!("deployments/{}", self.name()), self.release);
        }
        marks
    }

    /// As one YAML stream.
    pub fn manifests(&self) -> String {
        let containers = json!([{"name": "main", "image": "example.test/soak"}]);
        let object = |(id, mark): (String, u32)| {
            let (resource, name) = id.split_once('/').unwrap_or_default();
            let (mark, labels) = (mark.to_string(), json!({"app": name}));
            let mut metadata = json!({"name": name, "annotations": {MARK: mark}});
            if resource == "configmaps" {
                return json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"mark": mark}});
            }
            let pod = json!({"metadata": {"labels": labels, "annotations": {MARK: mark}}, "spec": {"containers": containers}});
            let spec = json!({"revisionHistoryLimit": 0, "selector": {"matchLabels": labels}, "template": pod});
            metadata["annotations"]["argocd.argoproj.io/sync-wave"] = "-1".into();
            json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec})
        };
        let metadata = match self.keeps_hooks() {
            true => {
                json!({"generateName": self.hook_prefix(), "annotations": {"argocd.argoproj.io/hook": "PreSync"}})
            }
            false => json!({"name": self.hook_prefix() + "hook", "annotations": {
                "argocd.argoproj.io/hook": "PostSync",
                "argocd.argoproj.io/hook-delete-policy": "HookSucceeded,BeforeHookCreation",
            }}),
        };
        let spec = json!({"restartPolicy": "Never", "containers": containers});
        let hook = json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec});
        let objects = self.marks().into_iter().map(object);
        let all = objects.chain(self.has_hook().then_some(hook));
        all.map(|object| format!("---\n{object}\n")).collect()
    }

    pub fn application(&self, repo_url: &str) -> Value {
        let finalizers = ["resources-finalizer.argocd.argoproj.io"];
        json!({
            "apiVersion": "argoproj.io/v1alpha1",
            "kind": "Application",
            "metadata": {"name": self.name(), "namespace": server::NAMESPACE, "finalizers": finalizers},
            "spec": {
                "project": "default",
                "source": {"repoURL": repo_url, "targetRevision": "main", "path": self.name()},
                "destination": {"server": "https://kubernetes.default.svc", "namespace": NAMESPACE},
                "syncPolicy": {"automated": {"prune": true, "selfHeal": true}},
            },
        })
    }
}

/// All that has been done, as far as the checks need it. Objects go by their resource and name.
#[derive(Default)]
pub struct Model {
    pub apps: Vec<App>,
    pub apps_ever: usize,
    /// When each object left Git, or its Application was deleted.
    pub released: BTreeMap<String, tiphys_sandbox::Timestamp>,
    /// Deleted by hand since the last check.
    pub destroyed: BTreeSet<String>,
}
