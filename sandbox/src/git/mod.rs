//! A smart-HTTP Git server on loopback, and repositories to fill it with.

mod http;
mod repo;
mod ssh;
pub(crate) mod tls;

use std::collections::{BTreeSet, HashMap};
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use anyhow::Result;
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::ScratchDir;
use crate::background::Background;
use crate::pki::Authority;

pub use repo::Repo;
pub(crate) use ssh::until_ready;
pub use ssh::{SshKey, SshServer};

/// How the server misbehaves for one repository.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fault {
    #[default]
    None,
    /// Every request gets this HTTP status.
    Status(u16),
    /// Requests get no answer until the fault is changed.
    Hang,
    /// Every request gets status 429, and is told to wait this many seconds.
    RateLimit(u32),
}

/// `git http-backend` behind HTTP or HTTPS, open to fetches and pushes without a login unless
/// [`Repo::require`] says otherwise.
/// It runs on its own thread until it and all its [`Repo`]s are dropped.
#[derive(Clone)]
pub struct GitServer(Arc<Running>);

struct Running {
    url: String,
    ca_file: Option<PathBuf>,
    served: Arc<Served>,
    _thread: Background,
    dir: ScratchDir,
}

/// What request handlers share with the handles.
struct Served {
    root: PathBuf,
    repos: Mutex<HashMap<String, Arc<Traffic>>>,
}

#[derive(Default)]
struct Traffic {
    requests: AtomicU64,
    fault: watch::Sender<Fault>,
    /// The `Authorization` header that requests must have.
    required: Mutex<Option<String>>,
    /// Each that a request had.
    authorizations: Mutex<BTreeSet<String>>,
    /// The `User-Agent` of the last request.
    agent: Mutex<String>,
    moved_to: Mutex<Option<String>>,
}

impl GitServer {
    /// Serves plain HTTP.
    pub fn start() -> Result<Self> {
        Self::serve(None, None)
    }

    /// Serves HTTPS, with a certificate signed by the new authority in [`Self::ca_file`].
    pub fn start_https() -> Result<Self> {
        Self::serve(Some(Authority::generate()?), None)
    }

    /// As [`Self::start_https`], but only for the client whose certificate and key it returns, in
    /// PEM form.
    pub fn start_mutual_tls() -> Result<(Self, String, String)> {
        let clients = Authority::generate()?;
        let client = clients.client("tiphys", "readers")?;
        let server = Self::serve(Some(Authority::generate()?), Some(&clients))?;
        Ok((server, client.certificate.pem(), client.key.serialize_pem()))
    }

    fn serve(authority: Option<Authority>, clients: Option<&Authority>) -> Result<Self> {
        let dir = ScratchDir::new("git")?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let (scheme, ca_file, acceptor) = match authority {
            None => ("http", None, None),
            Some(authority) => {
                let ca_file = dir.path().join("ca.pem");
                std::fs::write(&ca_file, authority.certificate.pem())?;
                (
                    "https",
                    Some(ca_file),
                    Some(tls::accepting(&authority.server()?, clients)?),
                )
            }
        };
        let url = format!("{scheme}://{}", listener.local_addr()?);
        let served = Arc::new(Served {
            root: dir.path().join("served"),
            repos: Mutex::default(),
        });
        let router = http::router(served.clone());
        let thread = Background::spawn("git-server", async move {
            let listener = tokio::net::TcpListener::from_std(listener)?;
            match acceptor {
                None => axum::serve(listener, router).await?,
                Some(acceptor) => {
                    axum::serve(tls::Listener::new(listener, acceptor), router).await?;
                }
            }
            Ok(())
        })?;
        Ok(Self(Arc::new(Running {
            url,
            ca_file,
            served,
            _thread: thread,
            dir,
        })))
    }

    /// Such as `http://127.0.0.1:41234`.
    pub fn url(&self) -> String {
        self.0.url.clone()
    }

    /// The PEM certificate that clients must trust.
    ///
    /// # Panics
    /// If the server speaks plain HTTP.
    pub fn ca_file(&self) -> &Path {
        (self.0.ca_file.as_deref()).expect("only GitServer::start_https makes a certificate")
    }

    /// The repository of this name, created empty and on branch `main` if it is new.
    pub fn repo(&self, name: &str) -> Repo {
        Repo::open(self, name)
    }
}

/// `git`, deaf to the user's and the system's configuration and to a repository we run inside.
fn git() -> Command {
    let mut command = Command::new("git");
    command
        .env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .env("GIT_ATTR_NOSYSTEM", "1")
        .env("GIT_CONFIG_GLOBAL", "/dev/null");
    for role in ["AUTHOR", "COMMITTER"] {
        command
            .env(format!("GIT_{role}_NAME"), "Tiphys sandbox")
            .env(format!("GIT_{role}_EMAIL"), "sandbox@tiphys.invalid");
    }
    command
}
