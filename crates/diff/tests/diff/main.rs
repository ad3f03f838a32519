//! The diff's decisions, on objects with the ownership that the API server would record.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod comparing;
mod conforming;
mod redacting;

use proptest::test_runner::{Config, RngSeed};

fn seeded() -> Config {
    Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}
