//! The gauges of ApplicationSets, worked out from memory at each scrape.

use std::collections::BTreeMap;

use serde::{Deserialize, de::IgnoredAny};
use tiphys_metrics::{Scrape, catalog::*};
use tiphys_model::appset::SetCondition;

use crate::{
    HELD, Sets,
    status::{ERROR, UP_TO_DATE},
};

/// The little of a set that gauges tell of.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Outline {
    metadata: Metadata,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    labels: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    conditions: Vec<SetCondition>,
    /// A long list is cut short, and an older CRD drops the count.
    resources: Vec<IgnoredAny>,
    resources_count: usize,
}

impl Sets {
    /// Only the process that reconciles the sets tells of them.
    pub fn report(&self, scrape: &mut Scrape) {
        if !self.controller.leads() {
            return;
        }
        for (namespace, name) in &self.mirror().names() {
            let stored = self.mirror().get(namespace, name);
            let Some(stored) = stored.filter(|_| self.is_enabled(namespace)) else {
                continue;
            };
            let Outline { metadata, status } = stored.parse().unwrap_or_default();
            let (id, conditions) = ([&**namespace, name], &status.conditions);
            let update = conditions.iter().find(|it| it.kind == UP_TO_DATE);
            let update = update.map_or("Unknown", |it| &it.reason);
            scrape.add(&SET_INFO, &[namespace, name, update], 1.0);
            let count = status.resources_count.max(status.resources.len());
            scrape.add(&SET_APPS, &id, count as f64);
            let label = |key: &str| metadata.labels.get(key).map(String::as_str);
            scrape.add_labels(
                &SET_LABELS,
                &id,
                &tiphys_metrics::options().set_labels,
                label,
            );
            if let Some(error) = conditions.iter().find(|it| it.holds(ERROR)) {
                scrape.add(&SET_ERROR, &[namespace, name, &error.reason], 1.0);
            }
            if conditions.iter().any(|it| it.holds(HELD)) {
                scrape.add(&SET_DELETION_HELD, &id, 1.0);
            }
        }
    }
}
