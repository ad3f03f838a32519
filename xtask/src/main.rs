//! Project tasks: the demo, tests, benchmarks and releases.

mod application;
mod bench;
mod build;
mod demo;
mod dist;
mod server;
mod soak;
mod test;
mod usage;

use std::ffi::OsString;

use anyhow::Result;
use clap::Parser;
use tokio::signal::unix::{SignalKind, signal};

/// Tasks for working on Tiphys. Each first installs the programs that are missing.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Run Tiphys on a local cluster with the example apps
    Demo(demo::Options),
    /// Run every test; with further arguments, which go to `cargo test`, only those of Rust
    #[command(disable_help_flag = true)]
    Test {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Run the web UI's tests; further arguments go to Playwright
    TestUi {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Measure time, CPU, memory and requests with many apps, beside a bare client and Argo CD
    Bench(bench::Options),
    /// Change many apps at random while things break, and check that nothing is lost or leaks
    Soak(soak::Options),
    /// List again the functions that a release build keeps together. Needs Valgrind
    HotCode(bench::hot_code::Options),
    /// Pack a release: a tarball, a container image, the chart and their checksums
    Dist(dist::Options),
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Demo(options) => demo::run(&options),
        // Taken raw, because the parser drops a leading `--`.
        Task::Test { .. } => test::run(&std::env::args_os().skip(2).collect::<Vec<_>>()),
        Task::TestUi { arguments } => test::ui(&arguments),
        Task::Bench(options) => bench::run(&options),
        Task::Soak(options) => soak::run(&options),
        Task::HotCode(options) => bench::hot_code::run(&options),
        Task::Dist(options) => dist::run(&options),
    }
}

/// Runs `task` to its end, or drops it on Ctrl-C or SIGTERM, which stops all that it started.
fn until_interrupted<T>(task: impl Future<Output = Result<T>>) -> Result<Option<T>> {
    tokio::runtime::Runtime::new()?.block_on(async {
        let mut interrupt = signal(SignalKind::interrupt())?;
        let mut terminate = signal(SignalKind::terminate())?;
        tokio::select! {
            biased;
            _ = interrupt.recv() => Ok(None),
            _ = terminate.recv() => Ok(None),
            result = task => result.map(Some),
        }
    })
}
