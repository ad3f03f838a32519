//! The gauges of the clusters in use.

use std::collections::BTreeSet;

use jiff::Timestamp;
use tiphys_metrics::{Scrape, catalog::*, without_login};
use tiphys_model::{Destination, names::IN_CLUSTER_SERVER};

use crate::{Controller, Registration};

impl Controller {
    /// `servers` are those of this process's applications. The leader adds the control plane.
    pub(super) fn report_clusters(&self, scrape: &mut Scrape, mut servers: BTreeSet<String>) {
        if self.leads() {
            servers.insert(IN_CLUSTER_SERVER.into());
        }
        let mut shown = BTreeSet::new();
        for server in servers {
            let label = without_login(&server);
            let destination = Destination {
                server,
                ..Destination::default()
            };
            if let Ok(cluster) = self.resolve_destination(&destination)
                && shown.insert(label.clone())
            {
                self.report_cluster(scrape, &cluster, &label);
            }
        }
    }

    fn report_cluster(&self, scrape: &mut Scrape, cluster: &Registration, server: &str) {
        let state = self.cluster_state(&cluster.server);
        let version = state.version.split(['-', '+']).next().unwrap_or_default();
        // A cluster that was given no name may have its URL for one.
        let name = match cluster.name == cluster.server {
            true => server,
            false => &cluster.name,
        };
        scrape.add(&CLUSTER_INFO, &[server, version, name], 1.0);
        let secret = self
            .cluster_secrets()
            .get(self.namespace(), &cluster.secret);
        if let Some(secret) = secret.map(|secret| secret.unpack()) {
            let keys = &tiphys_metrics::options().cluster_labels;
            let label = |key: &str| Some(secret.str_at(&["metadata", "labels", key]));
            scrape.add_labels(&CLUSTER_LABELS, &[server, name], keys, label);
        }
        if let Some(contact) = state.contact {
            // Nothing probes the control plane, but the watch of the Applications soon fails.
            let failure = self.shared.applications.failure();
            let is_lost = cluster.is_own() && failure.is_some_and(|it| it.code().is_none());
            let is_connected = contact.is_ok() && !is_lost;
            scrape.add(&CLUSTER_CONNECTED, &[server, version], is_connected.into());
        }
        let Some(index) = state.cluster else { return };
        let (kinds, objects) = index.size();
        let age =
            (index.listed_at()).map_or(-1, |at| Timestamp::now().duration_since(at).as_secs());
        scrape.add(&CLUSTER_KINDS, &[server], kinds as f64);
        scrape.add(&CLUSTER_OBJECTS, &[server], objects as f64);
        scrape.add(&CLUSTER_AGE, &[server], age as f64);
        let limit = index.connection().request_limit();
        scrape.add(&CLUSTER_REQUEST_LIMIT, &[server], limit as f64);
        index.report_events(scrape, server);
    }
}
