//! The simulated node. It stands in for the scheduler and the kubelet: it binds Pods, reports a
//! status for them, serves their logs and finishes their deletion. It runs no container.

mod logs;
mod status;

use std::collections::HashMap;
use std::net::Ipv4Addr;
use std::time::Duration;

use anyhow::{Result, bail};
use futures::{StreamExt, TryStreamExt};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Node, Pod};
use kube::api::{
    DeleteParams, ListParams, Patch, PatchParams, PostParams, Preconditions, WatchEvent,
    WatchParams,
};
use kube::{Api, Client, Config, ResourceExt};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::time::{Instant, sleep, timeout_at};

pub use logs::{LOG_ANNOTATION, PREVIOUS_LOG_ANNOTATION};

/// The name of the one Node.
pub const NODE_NAME: &str = "simulated-node";

/// The Pod annotation that chooses what becomes of it: `Ready`, `Running`, `Pending`, `Succeeded`,
/// `Failed`, `CrashLoopBackOff` or `ImagePullBackOff`.
pub const OUTCOME_ANNOTATION: &str = "sandbox.tiphys.dev/outcome";

const RETRY: Duration = Duration::from_millis(250);

pub(crate) async fn run(config: Config) -> Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let mut node = SimulatedNode {
        client: config.try_into()?,
        port: listener.local_addr()?.port(),
        addresses: HashMap::new(),
    };
    tokio::spawn(logs::serve(listener, node.client.clone()));
    loop {
        // Errors are to be expected, since tests stop the API server. Listing again mends them all.
        let _ = node.follow_pods().await;
        sleep(RETRY).await;
    }
}

struct SimulatedNode {
    client: Client,
    /// On loopback, where the logs are served.
    port: u16,
    /// By Pod UID. Nothing listens on them, but Endpoints need them to be distinct.
    addresses: HashMap<String, Ipv4Addr>,
}

impl SimulatedNode {
    /// Returns when it is time to list again. A Pod that cannot be written does not hold up others.
    async fn follow_pods(&mut self) -> Result<()> {
        self.register().await?;
        let pods = Api::<Pod>::all(self.client.clone());
        let list = pods.list(&ListParams::default()).await?;
        let version = list.metadata.resource_version.unwrap_or_default();
        let watch = pods.watch(&WatchParams::default(), &version).await?;
        let listed = (list.items.into_iter()).map(|pod| Ok(WatchEvent::Added(pod)));
        let mut events = futures::stream::iter(listed).chain(watch).boxed();
        let mut deadline = Instant::now() + Duration::from_secs(300);
        while let Some(event) = timeout_at(deadline, events.try_next()).await?? {
            match event {
                WatchEvent::Added(pod) | WatchEvent::Modified(pod) => {
                    match self.advance(&pod).await {
                        Ok(()) => {}
                        // A newer event for this Pod is on its way.
                        Err(kube::Error::Api(status)) if matches!(status.code, 404 | 409) => {}
                        Err(_) => deadline = deadline.min(Instant::now() + RETRY),
                    }
                }
                WatchEvent::Error(status) => bail!("{status}"),
                WatchEvent::Deleted(_) | WatchEvent::Bookmark(_) => {}
            }
        }
        Ok(())
    }

    async fn register(&self) -> Result<()> {
        let nodes = Api::<Node>::all(self.client.clone());
        if nodes.get_opt(NODE_NAME).await?.is_some() {
            return Ok(());
        }
        let capacity = json!({"cpu": "1000", "memory": "1Ti", "pods": "100000"});
        let node = serde_json::from_value(json!({
            "metadata": {"name": NODE_NAME, "labels": {
                "kubernetes.io/hostname": NODE_NAME,
                "kubernetes.io/os": "linux",
            }},
            "status": {
                "addresses": [{"type": "InternalIP", "address": Ipv4Addr::LOCALHOST}],
                "daemonEndpoints": {"kubeletEndpoint": {"Port": self.port}},
                "capacity": capacity,
                "allocatable": capacity,
                "conditions": [{
                    "type": "Ready",
                    "status": "True",
                    "reason": "Simulated",
                    "message": "This node is simulated and runs no containers",
                    "lastTransitionTime": Timestamp::now(),
                }],
            },
        }))?;
        nodes.create(&PostParams::default(), &node).await?;
        Ok(())
    }

    /// Makes at most one write; the event that it causes brings the next.
    async fn advance(&mut self, pod: &Pod) -> kube::Result<()> {
        let Some(spec) = &pod.spec else { return Ok(()) };
        let (name, uid) = (pod.name_any(), pod.uid().unwrap_or_default());
        let api = Api::<Pod>::namespaced(self.client.clone(), &pod.namespace().unwrap_or_default());
        let deleted = pod.metadata.deletion_timestamp.is_some();
        let gated = spec.scheduling_gates.iter().flatten().next().is_some();
        match spec.node_name.as_deref() {
            Some(NODE_NAME) => {}
            None if !deleted && !gated => {
                let binding = json!({
                    "apiVersion": "v1",
                    "kind": "Binding",
                    "metadata": {"name": name, "uid": uid},
                    "target": {"kind": "Node", "name": NODE_NAME},
                });
                let params = PostParams::default();
                let _: Value =
                    (api.create_subresource("binding", &name, &params, &binding)).await?;
                return Ok(());
            }
            _ => return Ok(()),
        }

        if let Some(status) = status::next(pod, self.address(&uid), Timestamp::now()) {
            let version = pod.resource_version();
            let patch = json!({"metadata": {"resourceVersion": version}, "status": status});
            let params = PatchParams {
                field_manager: Some("kubelet".into()),
                ..PatchParams::default()
            };
            (api.patch_status(&name, &params, &Patch::Merge(patch))).await?;
        } else if awaits_removal(pod) {
            let params = DeleteParams::default()
                .grace_period(0)
                .preconditions(Preconditions {
                    uid: Some(uid),
                    resource_version: None,
                });
            api.delete(&name, &params).await?;
        }
        Ok(())
    }

    fn address(&mut self, uid: &str) -> Ipv4Addr {
        let count = u32::try_from(self.addresses.len()).unwrap_or_default();
        let next = Ipv4Addr::from_bits(Ipv4Addr::new(10, 244, 0, 2).to_bits() + count);
        *self.addresses.entry(uid.to_owned()).or_insert(next)
    }
}

/// The API server removes a Pod in two writes, of which the first ends its grace period. If the
/// server dies between them, the Pod stays until the kubelet asks again.
fn awaits_removal(pod: &Pod) -> bool {
    let is_up_to_finalizers =
        pod.metadata.deletion_grace_period_seconds == Some(0) && !pod.finalizers().is_empty();
    pod.metadata.deletion_timestamp.is_some() && !is_up_to_finalizers
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_deletion_that_was_cut_short_is_asked_for_again() {
        let held = ["example.test/hold"];
        for (grace, finalizers, expected) in [
            (None, &[][..], false),
            (Some(30), &[], true),
            (Some(30), &held, true),
            (Some(0), &held, false),
            (Some(0), &[], true),
        ] {
            let metadata = json!({
                "deletionTimestamp": grace.map(|_| Timestamp::UNIX_EPOCH),
                "deletionGracePeriodSeconds": grace,
                "finalizers": finalizers,
            });
            let pod = serde_json::from_value(json!({"metadata": metadata})).unwrap();
            assert_eq!(awaits_removal(&pod), expected, "{metadata}");
        }
    }
}
