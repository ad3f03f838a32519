//! Prometheus metrics under Argo CD's names, and spans for traces.
//!
//! Other crates record what happens through the functions here, which do nothing until [`enable`].
//! What merely is, such as an application's health, they add to each [`Scrape`] from their own
//! memory, so that no series outlives its object.

mod app;
pub mod catalog;
mod labels;
mod process;
mod record;
mod scrape;
mod series;
mod trace;

use std::{
    sync::{
        LazyLock, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

pub use app::{App, Request};
pub use labels::{LabelKeys, normalized_repository, without_login};
pub use process::cpu_seconds;
pub use record::*;
pub use scrape::{CONTENT_TYPE, Scrape};
pub use trace::{Span, start_tracing};

pub const DEFAULT_EXPIRY: Duration = Duration::from_secs(24 * 3600);

static IS_ENABLED: AtomicBool = AtomicBool::new(false);
static OPTIONS: OnceLock<Options> = OnceLock::new();

pub struct Options {
    pub application_labels: LabelKeys,
    /// Types of condition.
    pub application_conditions: Vec<String>,
    pub cluster_labels: LabelKeys,
    pub set_labels: LabelKeys,
    /// How long a recorded series lasts after its last change, unless it is an application's.
    pub expiry: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            application_labels: LabelKeys::default(),
            application_conditions: Vec::new(),
            cluster_labels: LabelKeys::default(),
            set_labels: LabelKeys::default(),
            expiry: DEFAULT_EXPIRY,
        }
    }
}

/// Only the first call counts.
pub fn configure(options: Options) {
    let _ = OPTIONS.set(options);
}

pub fn options() -> &'static Options {
    static DEFAULT: LazyLock<Options> = LazyLock::new(Options::default);
    OPTIONS.get().unwrap_or_else(|| &DEFAULT)
}

/// Starts recording. Whoever serves `/metrics` calls it before any work begins.
pub fn enable() {
    IS_ENABLED.store(true, Ordering::Relaxed);
}

pub fn is_enabled() -> bool {
    IS_ENABLED.load(Ordering::Relaxed)
}
