//! A local control plane and Git server for tests, the demo and benchmarks.
//!
//! Nothing here depends on the caller's async runtime, and no process or directory outlives the
//! process that made it, so one sandbox can sit in a `static` and serve many tests.

mod argocd;
mod background;
mod cargo;
pub mod charts;
mod cluster;
pub mod dist;
pub mod forge;
mod git;
mod haproxy;
mod node;
mod operator;
mod pki;
pub mod plain_http;
mod pods;
mod port;
mod process;
mod provider;
pub mod receivers;
mod redis;
pub mod releases;
mod serve;
mod tools;
mod wait;
mod watchdog;
mod webhook;

pub use argocd::ArgoCd;
pub use cargo::{cargo, workspace_root};
pub use cluster::{Cluster, ClusterOptions, Relay, Write, cluster_secret};
pub use git::{Fault, GitServer, Repo, SshKey, SshServer};
pub use haproxy::HaProxy;
pub use jiff::Timestamp;
pub use node::{LOG_ANNOTATION, NODE_NAME, OUTCOME_ANNOTATION, PREVIOUS_LOG_ANNOTATION};
pub use operator::OPERATOR_USER;
pub use pods::{BUSYBOX, Forward, Hosts, PodCluster};
pub use port::Port;
pub use process::Process;
pub use provider::Provider;
pub use redis::Redis;
pub use serve::{Serve, crds, tiphys};
pub use tools::Tools;
pub use wait::{eventually, eventually_within};
pub use watchdog::ScratchDir;
pub use webhook::Webhook;
