//! The AppProject resource.

use std::collections::BTreeMap;

use crate::{Destination, Metadata};

records! {
    /// Limits on what a group of applications may deploy, where and when.
    pub struct AppProject {
        required {
            metadata: Metadata,
            spec: ProjectSpec,
        }
        optional {
            status: ProjectStatus,
        }
    }

    pub struct ProjectSpec {
        optional {
            description: String,
            /// Globs of the repositories allowed. A leading `!` denies.
            source_repos: Vec<String>,
            /// Globs of the clusters and namespaces allowed. A leading `!` denies.
            destinations: Vec<Destination>,
            /// Further namespaces whose Applications may use this project.
            source_namespaces: Vec<String>,
            /// The cluster-scoped kinds allowed: none if absent.
            cluster_resource_whitelist: Vec<ClusterResourceRule>,
            cluster_resource_blacklist: Vec<ClusterResourceRule>,
            /// The namespaced kinds allowed: all if absent.
            namespace_resource_whitelist: Option<Vec<KindRule>>,
            namespace_resource_blacklist: Vec<KindRule>,
            sync_windows: Vec<SyncWindow>,
            orphaned_resources: Option<OrphanedResources>,
            roles: Vec<Role>,
            signature_keys: Vec<SignatureKey>,
            source_integrity: Option<SourceIntegrity>,
            permit_only_project_scoped_clusters: bool,
            destination_service_accounts: Vec<DestinationServiceAccount>,
        }
    }

    pub struct KindRule {
        required {
            group: String,
            kind: String,
        }
    }

    pub struct ClusterResourceRule {
        required {
            group: String,
            kind: String,
        }
        optional {
            /// A glob. Empty matches any name.
            name: String,
        }
    }

    /// A recurring time in which syncs are allowed or denied.
    pub struct SyncWindow {
        optional {
            /// `allow` or `deny`.
            kind: String,
            /// When it opens, in cron format.
            schedule: String,
            duration: String,
            /// UTC if empty.
            time_zone: String,
            applications: Vec<String>,
            namespaces: Vec<String>,
            clusters: Vec<String>,
            /// An application must match all the lists given, not just one.
            and_operator: bool,
            /// People may sync even when this window stops automation.
            manual_sync: bool,
            /// A sync that began while allowed may go on.
            sync_overrun: bool,
            description: String,
        }
    }

    /// Look for objects in the destination namespace that belong to no application.
    pub struct OrphanedResources {
        optional {
            warn: Option<bool>,
            ignore: Vec<OrphanRule>,
        }
    }

    pub struct OrphanRule {
        optional {
            group: String,
            kind: String,
            name: String,
        }
    }

    pub struct Role {
        required {
            name: String,
        }
        optional {
            description: String,
            policies: Vec<String>,
            groups: Vec<String>,
            jwt_tokens: Vec<JwtToken>,
        }
    }

    pub struct JwtToken {
        required {
            iat: i64,
        }
        optional {
            exp: i64,
            id: String,
        }
    }

    pub struct SignatureKey {
        required {
            #[serde(rename = "keyID")]
            key_id: String,
        }
    }

    pub struct SourceIntegrity {
        required {
            git: GitIntegrity,
        }
    }

    pub struct GitIntegrity {
        required {
            policies: Vec<GitPolicy>,
        }
    }

    pub struct GitPolicy {
        required {
            repos: Vec<GitPolicyRepo>,
            gpg: GpgPolicy,
        }
    }

    pub struct GitPolicyRepo {
        required {
            url: String,
        }
    }

    pub struct GpgPolicy {
        required {
            mode: String,
            keys: Vec<String>,
        }
    }

    pub struct DestinationServiceAccount {
        required {
            server: String,
            default_service_account: String,
        }
        optional {
            namespace: String,
        }
    }

    pub struct ProjectStatus {
        optional {
            jwt_tokens_by_role: BTreeMap<String, JwtTokens>,
        }
    }

    pub struct JwtTokens {
        optional {
            items: Vec<JwtToken>,
        }
    }
}
