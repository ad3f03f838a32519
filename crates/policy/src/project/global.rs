//! Global projects: rules that other projects inherit, chosen by label.

use std::{collections::BTreeMap, sync::Arc};

use serde::Deserialize;
use serde_json::Value;
use tiphys_model::{AppProject, ProjectSpec};

/// The rules that a project inherits cannot be known. They may be denials, so it cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("globalProjects in argocd-cm is not a list")]
    NotAList,
    #[error("globalProjects[{index}] in argocd-cm: {cause}")]
    Entry { index: usize, cause: String },
    #[error(
        "project '{project}' inherits from project '{global}', which does not exist: \
         create it, or remove globalProjects[{index}] from argocd-cm"
    )]
    Missing {
        project: String,
        global: String,
        index: usize,
    },
}

#[derive(Deserialize)]
#[serde(
    rename_all = "camelCase",
    expecting = "an entry with projectName and labelSelector"
)]
struct Entry {
    project_name: String,
    label_selector: Option<Selector>,
}

#[derive(Deserialize)]
#[serde(
    rename_all = "camelCase",
    expecting = "a selector with matchLabels or matchExpressions"
)]
struct Selector {
    match_labels: Option<BTreeMap<String, Value>>,
    match_expressions: Option<Vec<Requirement>>,
}

#[derive(Deserialize)]
#[serde(expecting = "an expression with key, operator and values")]
struct Requirement {
    key: String,
    operator: Operator,
    values: Option<Vec<Value>>,
}

#[derive(Deserialize)]
enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
}

/// The project with the rules of its global projects after its own, or `None` if it has none.
/// `setting` is `globalProjects` of `argocd-cm`, null if absent.
pub fn with_global_projects(
    project: &AppProject,
    setting: &Value,
    lookup: impl Fn(&str) -> Option<Arc<AppProject>>,
) -> Result<Option<AppProject>, Error> {
    if setting.is_null() {
        return Ok(None);
    }
    let mut merged = None;
    for (index, entry) in setting
        .as_array()
        .ok_or(Error::NotAList)?
        .iter()
        .enumerate()
    {
        let entry = Entry::deserialize(entry).map_err(|error| Error::Entry {
            index,
            cause: error.to_string(),
        })?;
        let selected = entry
            .label_selector
            .is_none_or(|selector| selector.selects(&project.metadata.labels));
        if !selected || entry.project_name == project.metadata.name {
            continue;
        }
        let Some(global) = lookup(&entry.project_name) else {
            return Err(Error::Missing {
                project: project.metadata.name.clone(),
                global: entry.project_name,
                index,
            });
        };
        inherit(
            &mut merged.get_or_insert_with(|| project.clone()).spec,
            &global.spec,
        );
    }
    Ok(merged)
}

impl Selector {
    fn selects(&self, labels: &BTreeMap<String, String>) -> bool {
        // In YAML, people leave `true` and `1` unquoted.
        let has = |key: &str, value: &Value| {
            labels.get(key).is_some_and(|label| match value {
                Value::String(text) => text == label,
                Value::Null => label.is_empty(),
                other => label.parse::<Value>().is_ok_and(|label| label == *other),
            })
        };
        let holds = |Requirement {
                         key,
                         operator,
                         values,
                     }: &Requirement| match operator {
            Operator::In => values.iter().flatten().any(|value| has(key, value)),
            Operator::NotIn => !values.iter().flatten().any(|value| has(key, value)),
            Operator::Exists => labels.contains_key(key),
            Operator::DoesNotExist => !labels.contains_key(key),
        };
        self.match_labels
            .iter()
            .flatten()
            .all(|(key, value)| has(key, value))
            && self.match_expressions.iter().flatten().all(holds)
    }
}

fn inherit(spec: &mut ProjectSpec, global: &ProjectSpec) {
    spec.source_repos.extend_from_slice(&global.source_repos);
    spec.destinations.extend_from_slice(&global.destinations);
    spec.destination_service_accounts
        .extend_from_slice(&global.destination_service_accounts);
    spec.sync_windows.extend_from_slice(&global.sync_windows);
    spec.cluster_resource_whitelist
        .extend_from_slice(&global.cluster_resource_whitelist);
    spec.cluster_resource_blacklist
        .extend_from_slice(&global.cluster_resource_blacklist);
    spec.namespace_resource_blacklist
        .extend_from_slice(&global.namespace_resource_blacklist);
    // An absent whitelist allows every kind, and inheriting no entries must leave it absent.
    for rule in global.namespace_resource_whitelist.iter().flatten() {
        spec.namespace_resource_whitelist
            .get_or_insert_default()
            .push(rule.clone());
    }
}
