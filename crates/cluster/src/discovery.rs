//! Which kinds a cluster serves.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use tiphys_manifest::GroupKind;

use crate::{
    Connection, Error, Resource,
    connection::{JSON, Request},
};

/// Aggregated discovery: everything in two requests, and a group that is down delays nothing.
const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
    application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Catalog {
    /// As `v1.34.3`.
    pub version: String,
    /// The preferred version comes first.
    kinds: BTreeMap<GroupKind, Vec<Resource>>,
    /// Registered, but not answering: what they hold is unknown, which is not the same as absent.
    down: BTreeSet<String>,
}

impl Catalog {
    pub async fn fetch(connection: &Connection) -> Result<Self, Error> {
        let get = async |url: &str, accept| {
            connection
                .send(&Request::get(url.into(), accept))
                .await?
                .object()
        };
        let (version, core, groups) = futures::try_join!(
            get("/version", JSON),
            get("/api", AGGREGATED),
            get("/apis", AGGREGATED)
        )?;
        let mut catalog = Self {
            version: version.str_at(&["gitVersion"]).into(),
            ..Self::default()
        };
        for list in [core, groups] {
            if list.kind() != "APIGroupDiscoveryList" {
                return Err(Error::Config(format!(
                    "Kubernetes {} is not supported: it lacks aggregated discovery, which came in 1.27",
                    catalog.version
                )));
            }
            list.list_at(&["items"])
                .iter()
                .for_each(|group| catalog.add_group(group));
        }
        Ok(catalog)
    }

    fn add_group(&mut self, group: &Value) {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let name = text(&group["metadata"]["name"]);
        for version in group["versions"].as_array().into_iter().flatten() {
            if version["freshness"] == "Stale" {
                self.down.insert(name.clone());
            }
            for listed in version["resources"].as_array().into_iter().flatten() {
                let allows = |verb: &str| {
                    listed["verbs"]
                        .as_array()
                        .is_some_and(|verbs| verbs.iter().any(|v| v == verb))
                };
                let resource = Resource {
                    group: name.clone(),
                    version: text(&version["version"]),
                    kind: text(&listed["responseKind"]["kind"]),
                    plural: text(&listed["resource"]),
                    namespaced: listed["scope"] == "Namespaced",
                    watchable: allows("list") && allows("watch"),
                };
                // One that has only subresources has no kind.
                if !resource.kind.is_empty() {
                    self.kinds
                        .entry(GroupKind::new(&name, &resource.kind))
                        .or_default()
                        .push(resource);
                }
            }
        }
    }

    /// Keeps the kinds of `before` that are missing only for the moment: those of a group that is
    /// down, and those whose CRD still exists, which a server that is starting has yet to list.
    /// A chart that saw them go would render without some objects, and those would be pruned.
    pub(crate) fn keep_from(&mut self, before: &Self, has_crd: impl Fn(&Resource) -> bool) {
        for (kind, versions) in &before.kinds {
            if !self.kinds.contains_key(kind)
                && (self.down.contains(&kind.group) || versions.iter().any(&has_crd))
            {
                self.kinds.insert(kind.clone(), versions.clone());
            }
        }
    }

    /// The kind at `version`, or at the preferred version if that is empty.
    pub fn resource(&self, kind: &GroupKind, version: &str) -> Result<&Resource, Error> {
        let mut served = self.kinds.get(kind).into_iter().flatten();
        served
            .find(|resource| version.is_empty() || resource.version == version)
            .ok_or_else(|| match version {
                _ if self.down.contains(&kind.group) => Error::GroupDown(kind.group.clone()),
                "" => Error::UnknownKind(kind.to_string()),
                _ => Error::UnknownKind(format!("{kind} at version {version}")),
            })
    }

    pub(crate) fn preferred(&self) -> impl Iterator<Item = (&GroupKind, &Resource)> {
        self.kinds
            .iter()
            .filter_map(|(kind, versions)| Some((kind, versions.first()?)))
    }

    /// As Helm's `Capabilities.APIVersions` lists them: `apps/v1` and `apps/v1/Deployment`.
    pub fn api_versions(&self) -> Vec<String> {
        let both = |resource: &Resource| {
            [
                resource.api_version(),
                format!("{}/{}", resource.api_version(), resource.kind),
            ]
        };
        self.kinds
            .values()
            .flatten()
            .flat_map(both)
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_kind_goes_only_when_it_is_known_to_be_gone() {
        let resources = json!([{"resource": "widgets", "responseKind": {"kind": "Widget"}}]);
        let mut before = Catalog::default();
        for group in ["down", "starting", "removed"] {
            before.add_group(&json!({"metadata": {"name": group}, "versions": [{"version": "v1", "resources": resources}]}));
        }
        let mut after = Catalog::default();
        after.add_group(&json!({"metadata": {"name": "down"}, "versions": [{"version": "v1", "freshness": "Stale"}]}));
        assert_eq!(
            after.resource(&GroupKind::new("down", "Widget"), ""),
            Err(Error::GroupDown("down".into()))
        );
        after.keep_from(&before, |resource| resource.group == "starting");
        assert_eq!(
            after.api_versions(),
            [
                "down/v1",
                "down/v1/Widget",
                "starting/v1",
                "starting/v1/Widget"
            ]
        );
    }
}
