//! Which kinds Tiphys looks at: `resource.inclusions` and `resource.exclusions`.

use serde::Deserialize;
use tiphys_manifest::GroupKind;

use crate::glob_matches;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ResourceFilter {
    pub inclusions: Vec<Rule>,
    pub exclusions: Vec<Rule>,
}

/// An empty list matches everything.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Rule {
    api_groups: Vec<String>,
    kinds: Vec<String>,
    clusters: Vec<String>,
}

impl Rule {
    fn is_for(&self, server: &str) -> bool {
        self.clusters.is_empty() || self.clusters.iter().any(|glob| glob_matches(glob, server))
    }

    fn matches(&self, kind: &GroupKind, server: &str) -> bool {
        self.is_for(server)
            && (self.api_groups.is_empty()
                || self
                    .api_groups
                    .iter()
                    .any(|glob| glob_matches(glob, &kind.group)))
            && (self.kinds.is_empty()
                || self
                    .kinds
                    .iter()
                    .any(|name| name == "*" || *name == kind.kind))
    }
}

impl ResourceFilter {
    /// An excluded kind is not watched, compared, applied or pruned.
    pub fn excludes(&self, kind: &GroupKind, server: &str) -> bool {
        let always = matches!(kind.group.as_str(), "events.k8s.io" | "metrics.k8s.io")
            || kind.is("", "Event")
            || kind.is("coordination.k8s.io", "Lease");
        let matches = |rules: &[Rule]| rules.iter().any(|rule| rule.matches(kind, server));
        always
            || matches(&self.exclusions)
            || (!matches(&self.inclusions)
                && self.inclusions.iter().any(|rule| rule.is_for(server)))
    }
}
