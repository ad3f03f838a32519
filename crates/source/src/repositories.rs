//! The set of known repositories: the crate's front door.

use std::{
    collections::HashMap,
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tokio::sync::{mpsc, watch};

use crate::{
    Commit, Error, PollInterval, RepoId,
    git::Program,
    poll::{Host, Poller},
    repository::{Repository, Shared},
    url::Url,
};

#[derive(Clone, Debug)]
pub struct Options {
    /// Holds one bare clone per repository. It may be deleted at any time, and is for one process.
    pub cache_dir: PathBuf,
    pub list_timeout: Duration,
    pub fetch_timeout: Duration,
    /// Certificates to trust in place of the system's.
    pub ca_file: Option<PathBuf>,
}

impl Options {
    pub fn new(cache_dir: impl Into<PathBuf>) -> Self {
        Self {
            cache_dir: cache_dir.into(),
            list_timeout: Duration::from_secs(30),
            fetch_timeout: Duration::from_secs(600),
            ca_file: None,
        }
    }
}

/// How recent an answer must be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Freshness {
    /// The last answer, even a failure. The server is asked only if it never was.
    Cached,
    /// An answer to a request that started at or after this instant.
    AsOf(Instant),
}

/// Runs of the `git` program so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    pub listings: u64,
    pub fetches: u64,
}

/// Cheap to clone. [`Self::resolve`] and [`Self::watch`] need a Tokio runtime.
#[derive(Clone)]
pub struct Repositories {
    shared: Arc<Shared>,
    known: Arc<Mutex<Known>>,
}

#[derive(Default)]
struct Known {
    repositories: HashMap<RepoId, (Arc<Repository>, std::sync::Weak<Poller>)>,
    hosts: HashMap<String, Arc<Host>>,
}

/// Keeps a repository polled while it, or any other watch of that repository, lives.
#[derive(Clone)]
#[must_use = "polling stops when the watch is dropped"]
pub struct Watch {
    id: RepoId,
    _poller: Option<Arc<Poller>>,
}

impl Watch {
    pub fn id(&self) -> &RepoId {
        &self.id
    }
}

impl std::fmt::Debug for Watch {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Watch({})", self.id)
    }
}

impl Repositories {
    pub fn new(mut options: Options) -> Self {
        if let Ok(absolute) = std::path::absolute(&options.cache_dir) {
            options.cache_dir = absolute;
        }
        let shared = Shared {
            git: Program::new(options),
            epoch: Instant::now(),
            interval: watch::Sender::default(),
            subscribers: Mutex::default(),
        };
        Self {
            shared: Arc::new(shared),
            known: Arc::default(),
        }
    }

    /// Finds the commit that a revision names, and fetches it. Callers share requests, and one who
    /// gives up cancels nothing. A whole commit id that is in the clone needs no server.
    pub async fn resolve(
        &self,
        url: &str,
        revision: &str,
        freshness: Freshness,
    ) -> Result<Commit, Error> {
        let since = match freshness {
            Freshness::Cached => None,
            Freshness::AsOf(instant) => Some(instant.min(Instant::now())),
        };
        let url = Url::parse(url)?;
        let repository = self.known.lock().repository(&url, &self.shared).0.clone();
        let result = repository.resolve(revision, since).await;
        result.map_err(|cause| url.id.error(cause))
    }

    /// What [`Self::resolve`] would answer with [`Freshness::Cached`], if that is in memory.
    /// It starts nothing.
    pub fn try_resolve(&self, url: &str, revision: &str) -> Option<Result<Commit, Error>> {
        let url = match Url::parse(url) {
            Ok(url) => url,
            Err(error) => return Some(Err(error)),
        };
        let repository = self.known.lock().repositories.get(&url.id)?.0.clone();
        repository.learn(&url);
        let result = repository.try_resolve(revision)?;
        Some(result.map_err(|cause| url.id.error(cause)))
    }

    /// Polls a repository, and retries its failures. A URL that is unusable is never polled.
    pub fn watch(&self, url: &str) -> Watch {
        let poller = Url::parse(url).ok().map(|url| {
            let mut known = self.known.lock();
            let host = known.hosts.entry(url.host.clone()).or_default().clone();
            let (repository, poller) = known.repository(&url, &self.shared);
            poller.upgrade().unwrap_or_else(|| {
                let requests = url.requests_per_listing();
                let started = Arc::new(Poller::start(repository.clone(), host, requests));
                *poller = Arc::downgrade(&started);
                started
            })
        });
        Watch {
            id: RepoId::of(url),
            _poller: poller,
        }
    }

    /// Names a repository whenever an earlier answer about it may no longer hold: its refs changed,
    /// or it started failing, stopped, or fails differently. Every receiver gets every message.
    pub fn changes(&self) -> mpsc::UnboundedReceiver<RepoId> {
        let (sender, receiver) = mpsc::unbounded_channel();
        self.shared.subscribers.lock().push(sender);
        receiver
    }

    /// Takes effect at once.
    pub fn set_poll_interval(&self, interval: PollInterval) {
        let replace = |old: &mut PollInterval| std::mem::replace(old, interval) != interval;
        self.shared.interval.send_if_modified(replace);
    }

    pub fn counters(&self) -> Counters {
        self.shared.git.counters()
    }
}

impl Known {
    fn repository(
        &mut self,
        url: &Url,
        shared: &Arc<Shared>,
    ) -> &mut (Arc<Repository>, std::sync::Weak<Poller>) {
        if !self.repositories.contains_key(&url.id) {
            self.forget_unused();
        }
        let new = || (Repository::new(url, shared.clone()), Default::default());
        let known = self.repositories.entry(url.id.clone()).or_insert_with(new);
        known.0.learn(url);
        known
    }

    fn forget_unused(&mut self) {
        self.repositories.retain(|_, (repository, _)| {
            Arc::strong_count(repository) > 1 || !repository.is_idle()
        });
        self.hosts.retain(|_, host| Arc::strong_count(host) > 1);
    }
}
