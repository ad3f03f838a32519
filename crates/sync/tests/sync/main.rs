//! The step functions against a model of a cluster with faults, and tables of their smaller rules.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod deleting;
mod model;
mod syncing;
mod tables;
