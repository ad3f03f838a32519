//! The `tiphys` binary against a real control plane and Git server.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod support;

mod gitops;
