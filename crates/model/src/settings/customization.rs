//! Per-kind settings: `resource.customizations`, as one YAML map or as a key for each part.

use std::collections::BTreeMap;

use serde::Deserialize;
use tiphys_manifest::GroupKind;

use super::{Data, yaml};
use crate::glob_matches;

const PREFIX: &str = "resource.customizations.";

#[derive(Clone, Debug, PartialEq)]
pub struct Customization {
    /// `group/Kind`, or `Kind` in the core group. Either part may be a glob.
    pub pattern: String,
    pub health_lua: String,
    pub open_libs: bool,
    pub actions: String,
    /// An error names the setting.
    pub ignored: Result<IgnoredFields, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct IgnoredFields {
    pub json_pointers: Vec<String>,
    pub jq_path_expressions: Vec<String>,
    pub managed_fields_managers: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Parts {
    #[serde(rename = "health.lua")]
    health: String,
    #[serde(rename = "health.lua.useOpenLibs")]
    open_libs: bool,
    actions: String,
    #[serde(rename = "ignoreDifferences")]
    ignore_differences: String,
}

impl Customization {
    pub fn applies_to(&self, kind: &GroupKind) -> bool {
        let (group, name) = self.pattern.split_once('/').unwrap_or(("", &self.pattern));
        glob_matches(group, &kind.group) && glob_matches(name, &kind.kind)
    }
}

/// Single keys override the same part in the YAML map.
pub(super) fn read(config: &Data, mut kinds: BTreeMap<String, Parts>) -> Vec<Customization> {
    for (key, text) in config {
        let Some((part, kind)) = key
            .strip_prefix(PREFIX)
            .and_then(|rest| rest.split_once('.'))
        else {
            continue;
        };
        let pattern = if kind == "all" {
            "*/*".into()
        } else {
            kind.replacen('_', "/", 1)
        };
        let parts = kinds.entry(pattern).or_default();
        match part {
            "health" => parts.health = text.clone(),
            "useOpenLibs" => parts.open_libs = text.trim().eq_ignore_ascii_case("true"),
            "actions" => parts.actions = text.clone(),
            "ignoreDifferences" => parts.ignore_differences = text.clone(),
            _ => {}
        }
    }
    let customization = |(pattern, parts): (String, Parts)| Customization {
        ignored: yaml(&parts.ignore_differences)
            .map_err(|cause| format!("{PREFIX}ignoreDifferences for {pattern}: {cause}")),
        pattern,
        health_lua: parts.health,
        open_libs: parts.open_libs,
        actions: parts.actions,
    };
    kinds.into_iter().map(customization).collect()
}
