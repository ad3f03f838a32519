//! Runs the `git` program, cut off from the user's and the system's configuration.

use std::{
    env,
    path::Path,
    sync::atomic::{AtomicU64, Ordering},
    time::Duration,
};

use tokio::{process::Command, sync::Semaphore};

use super::{
    github::AppTokens,
    message::{self, Fault},
    transport::Setup,
};
use crate::{
    Counters, Options,
    process::{self, Failure, Limits, Output},
};

/// About a million refs.
pub(super) const MAX_OUTPUT: u64 = 64 << 20;

/// How many programs may be in their first second at once. This evens out a burst, yet one that
/// hangs holds nobody up for longer than that second.
const STARTING: usize = 16;

const INHERITED: &[&str] = &[
    "PATH",
    "GIT_EXEC_PATH",
    "http_proxy",
    "https_proxy",
    "all_proxy",
    "no_proxy",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "GIT_SSL_CAINFO",
    "GIT_SSL_CAPATH",
    "GIT_PROXY_SSL_CAINFO",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
];

/// Variables that Git would not read, and the ones that it reads in their place.
const RENAMED: &[(&str, &str)] = &[
    ("HTTP_PROXY", "http_proxy"),
    ("SSL_CERT_FILE", "GIT_SSL_CAINFO"),
    ("SSL_CERT_DIR", "GIT_SSL_CAPATH"),
];

const CONFIG: &[(&str, &str)] = &[
    ("credential.helper", ""),
    ("core.hooksPath", "/dev/null"),
    ("gc.auto", "0"),
    ("maintenance.auto", "false"),
    // A pack appears whole or not at all, so a commit that is present has its files too.
    ("fetch.unpackLimit", "1"),
    ("repack.writeBitmaps", "false"),
    ("pack.threads", "1"),
    // Git would send our login on to the new place, so `Link` follows redirects itself.
    ("http.followRedirects", "false"),
    // Also ends a transfer that outlives us.
    ("http.lowSpeedLimit", "1"),
    ("http.lowSpeedTime", "90"),
];

/// What all Git repositories share.
pub(super) struct Program {
    pub options: Options,
    pub tokens: AppTokens,
    pub listings: AtomicU64,
    pub fetches: AtomicU64,
    starting: Semaphore,
}

impl Program {
    pub fn new(options: Options) -> Self {
        Self {
            options,
            tokens: AppTokens::default(),
            listings: AtomicU64::new(0),
            fetches: AtomicU64::new(0),
            starting: Semaphore::new(STARTING),
        }
    }

    pub fn counters(&self) -> Counters {
        Counters {
            listings: self.listings.load(Ordering::Relaxed),
            fetches: self.fetches.load(Ordering::Relaxed),
        }
    }

    /// For work that needs no server.
    pub async fn local(&self, dir: &Path, args: &[&str]) -> Result<(), Fault> {
        let (setup, time) = (Setup::default(), self.options.fetch_timeout);
        self.git(&setup, dir, args, time).await.map(drop)
    }

    pub async fn git(
        &self,
        setup: &Setup,
        git_dir: &Path,
        args: &[&str],
        time: Duration,
    ) -> Result<Vec<u8>, Fault> {
        let mut command = self.command(setup, git_dir)?;
        self.run("git", command.args(args), setup, time).await
    }

    /// Returns the standard output of a command made by [`process::command`].
    pub async fn run(
        &self,
        name: &str,
        command: &mut Command,
        setup: &Setup,
        time: Duration,
    ) -> Result<Vec<u8>, Fault> {
        let output = self.finish(command, time).await;
        let output = output.map_err(|failure| Fault::Unfinished(format!("{name} {failure}")))?;
        match output.status.code() {
            Some(0) => Ok(output.stdout),
            Some(_) => {
                let cache_dir = self.options.cache_dir.to_string_lossy();
                Err(message::explain(&output.stderr, setup, &cache_dir))
            }
            None => Err(Fault::Unfinished(format!("{name} was killed"))),
        }
    }

    async fn finish(&self, command: &mut Command, time: Duration) -> Result<Output, Failure> {
        let permit = self.starting.acquire().await;
        let limits = Limits {
            time,
            output: MAX_OUTPUT,
        };
        let mut finish = std::pin::pin!(process::finish(command.spawn()?, limits));
        let early = tokio::time::timeout(Duration::from_secs(1), &mut finish).await;
        drop(permit);
        match early {
            Ok(output) => output,
            Err(_) => finish.await,
        }
    }

    fn command(&self, setup: &Setup, git_dir: &Path) -> Result<Command, Fault> {
        let program = process::find(Path::new("git"))
            .ok_or_else(|| Fault::Unfinished("the git program is not on PATH".into()))?;
        let mut command = process::command(&program);
        let same_name = INHERITED.iter().map(|name| (*name, *name));
        for (from, to) in RENAMED.iter().copied().chain(same_name) {
            if let Some(value) = env::var_os(from).filter(|value| !value.is_empty()) {
                command.env(to, value);
            }
        }
        if let Some(ca_file) = &self.options.ca_file {
            command.env("GIT_SSL_CAINFO", ca_file);
        }
        command.env("GIT_DIR", git_dir).envs([
            // Without a HOME, curl would look up the user's own and read its `.netrc`.
            ("HOME", "/dev/null"),
            ("LC_ALL", "C"),
            ("GIT_CONFIG_NOSYSTEM", "1"),
            ("GIT_CONFIG_GLOBAL", "/dev/null"),
            ("GIT_TERMINAL_PROMPT", "0"),
            ("GIT_ALLOW_PROTOCOL", "none"),
        ]);
        command.envs(setup.variables.iter().map(|(name, value)| (name, value)));
        // Settings in the environment are neither on a command line nor on the disk.
        let own = setup.config.iter().map(|(key, value)| (*key, &**value));
        let config = Vec::from_iter(CONFIG.iter().copied().chain(own));
        command.env("GIT_CONFIG_COUNT", config.len().to_string());
        for (at, (key, value)) in config.iter().enumerate() {
            command.env(format!("GIT_CONFIG_KEY_{at}"), key);
            command.env(format!("GIT_CONFIG_VALUE_{at}"), value);
        }
        Ok(command)
    }
}
