//! Which objects that belong to no Application are not worth a warning.

use tiphys_manifest::Key;
use tiphys_model::{AppProject, OrphanRule, glob_matches};

use crate::project::check_namespaced_kind;

/// Whether this object is never reported as orphaned: it is cluster-scoped, Kubernetes made it, no
/// Application of the project could manage its kind, or the project says to ignore it.
pub fn is_ignored(project: &AppProject, key: &Key) -> bool {
    // An empty kind or name is any, but an empty group is the core group.
    let covers = |rule: &OrphanRule| {
        glob_matches(&rule.group, &key.group)
            && (rule.kind.is_empty() || glob_matches(&rule.kind, &key.kind))
            && (rule.name.is_empty() || glob_matches(&rule.name, &key.name))
    };
    key.namespace.is_empty()
        || is_made_by_kubernetes(key)
        || check_namespaced_kind(&project.spec, key).is_err()
        || project
            .spec
            .orphaned_resources
            .iter()
            .flat_map(|orphans| &orphans.ignore)
            .any(covers)
}

fn is_made_by_kubernetes(key: &Key) -> bool {
    key.group.is_empty()
        && matches!(
            (key.kind.as_str(), key.namespace.as_str(), key.name.as_str()),
            ("Service", "default", "kubernetes")
                | ("ServiceAccount", _, "default")
                | ("ConfigMap", _, "kube-root-ca.crt")
        )
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_is_ignored() {
        let project = serde_json::from_value(json!({"metadata": {}, "spec": {
            "namespaceResourceBlacklist": [{"group": "", "kind": "ResourceQuota"}],
            "orphanedResources": {"ignore": [{"name": "keep-*"}, {"group": "*.io", "kind": "Cert*"}]},
        }}))
        .unwrap();
        for (group, kind, namespace, name, ignored) in [
            ("", "Service", "default", "kubernetes", true),
            ("", "Service", "shop", "kubernetes", false),
            ("", "ServiceAccount", "shop", "default", true),
            ("example.com", "ServiceAccount", "shop", "default", false),
            ("", "ConfigMap", "shop", "kube-root-ca.crt", true),
            ("", "ConfigMap", "shop", "settings", false),
            ("", "Node", "", "one", true),
            ("", "ResourceQuota", "shop", "quota", true),
            ("", "Secret", "shop", "keep-me", true),
            ("apps", "Deployment", "shop", "keep-me", false),
            ("cert-manager.io", "Certificate", "shop", "web", true),
            ("cert-manager.io", "Issuer", "shop", "web", false),
        ] {
            let key = Key::new(group, kind, namespace, name);
            assert_eq!(is_ignored(&project, &key), ignored, "{key}");
        }
    }
}
