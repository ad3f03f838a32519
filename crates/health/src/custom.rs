//! Custom resources. Most kinds have a table in `rules/`; those that need more have code.

mod collector;
mod gateway;
pub(crate) mod ready;
mod rollout;
mod table;
mod term;

use std::sync::LazyLock;

use tiphys_manifest::Object;
use tiphys_model::Health;

use self::table::{Table, Tables};

const FILES: [&str; 7] = [
    include_str!("../rules/clusters.yaml"),
    include_str!("../rules/data.yaml"),
    include_str!("../rules/delivery.yaml"),
    include_str!("../rules/network.yaml"),
    include_str!("../rules/observability.yaml"),
    include_str!("../rules/security.yaml"),
    include_str!("../rules/workloads.yaml"),
];

/// The files are compiled in, and a test below parses them.
static TABLES: LazyLock<Tables> = LazyLock::new(|| Tables::parse(&FILES).unwrap_or_default());

pub(crate) enum Rule {
    Code(fn(&Object) -> Health),
    Table(&'static Table),
}

pub(crate) fn find(group: &str, kind: &str) -> Option<Rule> {
    Some(Rule::Code(match (group, kind) {
        ("argoproj.io", "Rollout") => rollout::assess,
        ("opentelemetry.io", "OpenTelemetryCollector") => collector::assess,
        (gateway::GROUP, "Gateway") => gateway::gateway,
        (gateway::GROUP, "HTTPRoute" | "GRPCRoute" | "TLSRoute" | "TCPRoute" | "UDPRoute") => {
            gateway::route
        }
        (gateway::GROUP, "BackendTLSPolicy") => gateway::policy,
        _ => return TABLES.find(group, kind).map(Rule::Table),
    }))
}

impl Rule {
    pub(crate) fn assess(&self, object: &Object) -> Health {
        match self {
            Self::Code(assess) => assess(object),
            Self::Table(table) => table.assess(object),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_table_parses() {
        assert_eq!(Tables::parse(&FILES).err(), None);
    }
}
