//! Follows a kustomization to every file that its build will read, and refuses what lies outside
//! the repository.

use std::collections::HashSet;

use serde_json::Value;
use tiphys_manifest::read;
use tiphys_source::{Entry, Kind};

use super::{BuildOptions, FILE_NAMES};
use crate::{
    Error,
    inputs::{Inputs, Need},
    path, settings,
};

/// Each names a file or another kustomization's directory.
const PARTS: &[&str] = &["resources", "bases", "components"];
/// Each is a plugin's configuration: inline, a file, or a kustomization that builds some.
const PLUGINS: &[&str] = &["generators", "transformers", "validators"];
const FILES: &[&str] = &[
    "crds",
    "configurations",
    "openapi.path",
    "patches.path",
    "patchesJson6902.path",
    "patchesStrategicMerge",
    "replacements.path",
    "configMapGenerator.files",
    "configMapGenerator.envs",
    "configMapGenerator.env",
    "secretGenerator.files",
    "secretGenerator.envs",
    "secretGenerator.env",
    "helmCharts.valuesFile",
    "helmCharts.additionalValuesFiles",
];
/// The files that a built-in plugin's configuration can name.
const PLUGIN_FILES: &[&str] = &[
    "path",
    "paths",
    "files",
    "envs",
    "env",
    "replacements.path",
    "targetFilePath",
];
const UNSUPPORTED: &[&str] = &["helmChartInflationGenerator", "helmGlobals.configHome"];

/// Whether Kustomize would go to the network for this.
pub(super) fn is_remote(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    let host = text.split('/').next().unwrap_or_default();
    let is_scp_style = host
        .split_once('@')
        .is_some_and(|(user, host)| user == "git" || !user.is_empty() && host.contains(':'));
    text.contains("://")
        || is_scp_style
        || ["git::", "github.com/", "github.com:", "http:", "https:"]
            .iter()
            .any(|start| text.starts_with(start))
}

/// The directory's one kustomization file.
pub(super) fn kustomization(inputs: &mut Inputs, dir: &Entry) -> Result<Entry, Error> {
    let mut files = Vec::new();
    for name in FILE_NAMES {
        files.extend(inputs.find_file(&dir.join(name))?);
    }
    let fault = |text| Err(Error::invalid(text).at(path::shown(dir.path())));
    match (files.pop(), files.is_empty()) {
        (Some(file), true) => Ok(file),
        (Some(_), false) => fault("the directory has more than one kustomization file"),
        (None, _) => fault("the directory has no kustomization.yaml"),
    }
}

pub(super) struct Walk<'a> {
    inputs: &'a mut Inputs,
    options: &'a BuildOptions,
    pending: Vec<Visit>,
    /// A cycle ends here, and Kustomize reports it.
    visited: HashSet<(String, Option<String>)>,
    has_charts: bool,
}

struct Visit {
    dir: Entry,
    /// If its resources are plugin configurations: the kustomization that will use them.
    configures: Option<Entry>,
}

impl<'a> Walk<'a> {
    pub fn new(inputs: &'a mut Inputs, options: &'a BuildOptions) -> Self {
        Self {
            inputs,
            options,
            pending: Vec::new(),
            visited: HashSet::new(),
            has_charts: false,
        }
    }

    /// Starts from `documents`, which stand for `file`. Returns whether the build needs Helm.
    pub fn run(mut self, dir: &Entry, file: &Entry, documents: &[Value]) -> Result<bool, Error> {
        let top = Visit {
            dir: dir.clone(),
            configures: None,
        };
        self.visit(&top, file, documents)?;
        while let Some(visit) = self.pending.pop() {
            let user = visit.configures.as_ref().map(|dir| dir.path().into());
            if self.visited.insert((visit.dir.path().into(), user)) {
                let file = kustomization(self.inputs, &visit.dir)?;
                let documents = settings::documents(&self.inputs.tree, &file)?;
                self.visit(&visit, &file, &documents)?;
            }
        }
        Ok(self.has_charts)
    }

    fn visit(&mut self, visit: &Visit, file: &Entry, documents: &[Value]) -> Result<(), Error> {
        self.inputs.add(&visit.dir);
        self.inputs.add(file);
        let follow = |document| self.follow(visit, document);
        let followed = documents.iter().try_for_each(follow);
        followed.map_err(|error| error.at(file.path()))
    }

    fn follow(&mut self, visit: &Visit, document: &Value) -> Result<(), Error> {
        let dir = &visit.dir;
        for field in UNSUPPORTED {
            if settings::select(document, field)
                .iter()
                .any(|v| !v.is_null())
            {
                return Err(Error::not_supported(format!("kustomizations with {field}")));
            }
        }
        each(document, PARTS, |_, text| {
            self.part(dir, text, visit.configures.as_ref())
        })?;
        each(document, PLUGINS, |_, text| {
            if !is_inline(text) {
                return self.part(dir, text, Some(dir));
            }
            let configurations = read::documents(text.as_bytes()).map_err(Error::invalid)?;
            let mut configurations = configurations.iter();
            configurations.try_for_each(|inline| self.plugin(dir, &inline.value))
        })?;
        each(document, FILES, |field, text| self.file(dir, field, text))?;
        for chart in settings::select(document, "helmCharts") {
            let charted = self.chart(dir, document, chart);
            charted.map_err(|error| error.at("helmCharts"))?;
        }
        Ok(())
    }

    fn need(&mut self, dir: &Entry, text: &str) -> Result<Entry, Error> {
        if is_remote(text) {
            return Err(Error::not_supported("remote bases and files").at(path::redacted(text)));
        }
        let wanted = path::join(dir.path(), text)?;
        let entry = self.inputs.find(&wanted)?;
        let entry = entry.ok_or_else(|| Error::invalid(format!("{wanted} does not exist")))?;
        self.inputs.add(&entry);
        Ok(entry)
    }

    fn part(&mut self, dir: &Entry, text: &str, configures: Option<&Entry>) -> Result<(), Error> {
        let entry = self.need(dir, text)?;
        match (entry.kind(), configures) {
            (Kind::Directory, _) => {
                if let Some(user) = configures {
                    self.add_reach_of(user)?;
                }
                self.pending.push(Visit {
                    dir: entry,
                    configures: configures.cloned(),
                });
            }
            (_, Some(user)) => {
                for configuration in settings::documents(&self.inputs.tree, &entry)? {
                    let followed = self.plugin(user, &configuration);
                    followed.map_err(|error| error.at(entry.path()))?;
                }
            }
            (_, None) => {}
        }
        Ok(())
    }

    /// Configurations that a kustomization builds may name any file within their user's reach.
    fn add_reach_of(&mut self, user: &Entry) -> Result<(), Error> {
        let root = self.inputs.tree.root();
        let reach = if self.options.unrestricted {
            &root
        } else {
            user
        };
        self.inputs.add_all(reach, Need::Possible)
    }

    fn plugin(&mut self, user: &Entry, configuration: &Value) -> Result<(), Error> {
        let kind = settings::text(configuration, "kind");
        if kind.ends_with("List") {
            let mut items = settings::select(configuration, "items").into_iter();
            return items.try_for_each(|item| self.plugin(user, item));
        }
        if configuration["apiVersion"] != "builtin" || kind == "HelmChartInflationGenerator" {
            return Err(Error::not_supported(format!("plugins such as {kind:?}")));
        }
        each(configuration, PLUGIN_FILES, |field, text| {
            self.file(user, field, text)
        })
    }

    fn file(&mut self, dir: &Entry, field: &str, text: &str) -> Result<(), Error> {
        let text = match text.split_once('=') {
            _ if matches!(field, "patchesStrategicMerge" | "paths") && is_inline(text) => {
                return Ok(());
            }
            // A generator's file may be given a key: `KEY=PATH`.
            Some((_, path)) if field.ends_with("files") => path,
            _ => text,
        };
        self.need(dir, text).map(drop)
    }

    fn chart(&mut self, dir: &Entry, document: &Value, chart: &Value) -> Result<(), Error> {
        if !chart.is_object() {
            return Ok(());
        }
        if !self.options.helm {
            let text = "charts need --enable-helm in kustomize.buildOptions of argocd-cm";
            return Err(Error::invalid(text));
        }
        self.has_charts = true;
        let [name, version, repo] = ["name", "version", "repo"].map(|f| settings::text(chart, f));
        let mut home = settings::text(document, "helmGlobals.chartHome");
        if home.is_empty() {
            home = "charts".into();
        }
        if !version.is_empty() && !repo.is_empty() {
            home = format!("{home}/{name}-{version}");
        }
        let wanted = path::join(dir.path(), &format!("{home}/{name}"))?;
        match self.inputs.find(&wanted)? {
            Some(chart) => self.inputs.add_all(&chart, Need::Certain),
            None if repo.is_empty() => Err(Error::invalid(format!("{wanted} does not exist"))),
            None => Err(Error::not_supported("charts from Helm repositories").at(name)),
        }
    }
}

fn each(
    document: &Value,
    fields: &[&str],
    mut follow: impl FnMut(&str, &str) -> Result<(), Error>,
) -> Result<(), Error> {
    for field in fields {
        for text in settings::texts(document, field) {
            follow(field, &text).map_err(|error| error.at(field))?;
        }
    }
    Ok(())
}

/// Where a field takes YAML or a path, Kustomize tries it as YAML first.
fn is_inline(text: &str) -> bool {
    let documents = read::documents(text.as_bytes());
    documents.is_ok_and(|all| all.iter().all(|one| one.value["kind"].is_string()))
}
