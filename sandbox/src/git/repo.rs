//! One served repository, and the work tree through which tests change it.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use base64::{Engine, engine::general_purpose::STANDARD};

use super::{Fault, GitServer, Traffic, git};
use crate::Tools;
use crate::process::output;

/// A repository on a [`GitServer`] or in Gitea. Edits go to a work tree; [`Repo::commit`] publishes
/// them.
///
/// This is a fixture, so its methods panic on failure. On a [`GitServer`] they bypass HTTP: they
/// work during a [`Fault`] and do not count as requests. Only there is traffic watched or changed.
#[derive(Clone)]
pub struct Repo {
    _server: Arc<dyn Send + Sync>,
    name: String,
    url: String,
    work_dir: PathBuf,
    traffic: Option<Arc<Traffic>>,
}

impl Repo {
    pub(super) fn open(server: &GitServer, name: &str) -> Self {
        let mut repos = server.0.served.repos.lock();
        let existing = repos.get(name).cloned();
        let repo = Self {
            _server: server.0.clone(),
            url: format!("{}/{name}.git", server.url()),
            name: name.to_owned(),
            work_dir: server.0.dir.path().join("work").join(name),
            traffic: Some(existing.clone().unwrap_or_default()),
        };
        if existing.is_none() {
            let bare = server.0.served.root.join(format!("{name}.git"));
            let bare = bare.to_string_lossy();
            checked(&repo.work_dir, fs::create_dir_all(&repo.work_dir));
            repo.git(&["init", "--initial-branch=main", "--bare", &bare]);
            repo.git(&["-C", &bare, "config", "gc.auto", "0"]);
            repo.init(&bare);
            repos.insert(name.to_owned(), repo.traffic().clone());
        }
        repo
    }

    /// An empty repository on another server, which takes pushes at `origin`.
    pub(crate) fn hosted(
        server: Arc<dyn Send + Sync>,
        url: String,
        origin: &str,
        work_dir: PathBuf,
    ) -> Self {
        checked(&work_dir, fs::create_dir_all(&work_dir));
        let repo = Self {
            _server: server,
            name: url.clone(),
            url,
            work_dir,
            traffic: None,
        };
        repo.init(origin);
        repo
    }

    fn init(&self, origin: &str) {
        self.git(&["init", "--initial-branch=main"]);
        self.git(&["config", "gc.auto", "0"]);
        self.git(&["remote", "add", "origin", origin]);
    }

    fn traffic(&self) -> &Arc<Traffic> {
        (self.traffic.as_ref()).expect("only a GitServer's traffic is ours")
    }

    /// Such as `http://127.0.0.1:41234/NAME.git`.
    pub fn url(&self) -> String {
        self.url.clone()
    }

    /// Where a [`GitServer`] keeps it.
    pub fn bare_dir(&self) -> PathBuf {
        self.git(&["remote", "get-url", "origin"]).into()
    }

    /// Adds a submodule at `path`, or moves the one there to another commit. Nothing is cloned.
    pub fn submodule(&self, path: &str, url: &str, commit: &str) {
        for (key, value) in [("path", path), ("url", url)] {
            let key = format!("submodule.{path}.{key}");
            self.git(&["config", "--file", ".gitmodules", &key, value]);
        }
        let (dir, entry) = (self.work_dir.join(path), format!("160000,{commit},{path}"));
        checked(&dir, fs::create_dir_all(&dir));
        self.git(&["update-index", "--add", "--cacheinfo", &entry]);
    }

    /// From now on, files that match the pattern go to Git LFS, which only Gitea serves.
    pub fn track_in_lfs(&self, pattern: &str) {
        let bin = Tools::package("git-lfs", "3.7.1").unwrap_or_else(|error| panic!("{error:#}"));
        let program = format!("'{}'", bin.join("git-lfs").display());
        self.git(&[
            "config",
            "filter.lfs.process",
            &format!("{program} filter-process"),
        ]);
        self.git(&["config", "filter.lfs.required", "true"]);
        self.git(&["config", "lfs.locksverify", "false"]);
        // The program's own hooks would look for it on `PATH`, so `commit` uploads in their place.
        self.git(&[
            "config",
            "alias.upload-large",
            &format!("!{program} push origin HEAD"),
        ]);
        let file = self.work_dir.join(".gitattributes");
        let before = fs::read_to_string(&file).unwrap_or_default();
        checked(
            &file,
            fs::write(&file, format!("{before}{pattern} filter=lfs -text\n")),
        );
    }

    /// The work tree, an ordinary clone whose `origin` is the served repository.
    pub fn work_dir(&self) -> &Path {
        &self.work_dir
    }

    /// Writes a file, with any missing directories.
    pub fn write(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) {
        let path = self.vacate(path.as_ref());
        checked(&path, fs::write(&path, contents));
    }

    /// Makes `path` a symbolic link to `target`.
    pub fn symlink(&self, path: impl AsRef<Path>, target: impl AsRef<Path>) {
        let path = self.vacate(path.as_ref());
        checked(&path, std::os::unix::fs::symlink(target, &path));
    }

    /// Removes a file, a link or a whole directory.
    pub fn remove(&self, path: impl AsRef<Path>) {
        let path = self.work_dir.join(path);
        if checked(&path, path.symlink_metadata()).is_dir() {
            checked(&path, fs::remove_dir_all(&path));
        } else {
            checked(&path, fs::remove_file(&path));
        }
    }

    /// Copies what the directory `from` holds, except `.git`, into `to` in the work tree.
    pub fn copy_dir(&self, from: impl AsRef<Path>, to: impl AsRef<Path>) {
        let from = from.as_ref();
        for entry in checked(from, fs::read_dir(from)) {
            let entry = checked(from, entry);
            let (source, target) = (entry.path(), to.as_ref().join(entry.file_name()));
            if entry.file_name() == ".git" {
                continue;
            } else if source.is_symlink() {
                self.symlink(target, checked(&source, source.read_link()));
            } else if source.is_dir() {
                self.copy_dir(&source, target.as_path());
            } else {
                checked(&source, fs::copy(&source, self.vacate(&target)));
            }
        }
    }

    /// Commits the whole work tree to the current branch, even if nothing changed, and returns
    /// the commit's id. The server has it on return.
    pub fn commit(&self, message: &str) -> String {
        self.git(&["add", "--all", "--force"]);
        self.git(&["commit", "--allow-empty", "--message", message]);
        if self.work_dir.join(".git/lfs").exists() {
            self.git(&["upload-large"]);
        }
        self.git(&["push", "--no-verify", "--set-upstream", "origin", "HEAD"]);
        self.git(&["rev-parse", "HEAD"])
    }

    /// Switches to a branch. A new one starts at the current commit and is published at once.
    /// The server's `HEAD` stays on `main`.
    pub fn branch(&self, name: &str) {
        if !self.git(&["branch", "--list", name]).is_empty() {
            self.git(&["switch", name]);
            return;
        }
        self.git(&["switch", "--create", name]);
        let has_commits = !self.git(&["branch", "--list", name]).is_empty();
        if has_commits {
            self.git(&["push", "origin", "HEAD"]);
        }
    }

    /// Creates or moves a lightweight tag at the current commit, and publishes it.
    pub fn tag(&self, name: &str) {
        self.git(&["tag", "--force", name]);
        self.git(&["push", "--force", "origin", &format!("refs/tags/{name}")]);
    }

    /// Creates or moves an annotated tag at the current commit, and publishes it.
    pub fn annotated_tag(&self, name: &str) {
        self.git(&["tag", "--force", "--message", name, name]);
        self.git(&["push", "--force", "origin", &format!("refs/tags/{name}")]);
    }

    /// Moves the current branch to `commit`, on the server too, as a force push does.
    pub fn force_reset(&self, commit: &str) {
        self.git(&["reset", "--hard", commit]);
        self.git(&["push", "--force", "origin", "HEAD"]);
    }

    /// Runs any Git command in the work tree and returns its trimmed output.
    pub fn git(&self, arguments: &[&str]) -> String {
        match output(git().current_dir(&self.work_dir).args(arguments), b"") {
            Ok(printed) => printed.trim().to_owned(),
            Err(error) => panic!("in repository {}: {error:#}", self.name),
        }
    }

    /// How many HTTP requests have arrived for this repository, faulted ones included.
    /// Under protocol version 2, `git ls-remote` makes two and a clone makes three.
    pub fn requests(&self) -> u64 {
        self.traffic().requests.load(Ordering::SeqCst)
    }

    pub fn set_fault(&self, fault: Fault) {
        self.traffic().fault.send_replace(fault);
    }

    /// Answers 401 to every request without exactly this `Authorization` header.
    pub fn require(&self, authorization: &str) {
        *self.traffic().required.lock() = Some(authorization.into());
    }

    pub fn require_password(&self, user: &str, password: &str) {
        self.require(&format!(
            "Basic {}",
            STANDARD.encode(format!("{user}:{password}"))
        ));
    }

    /// The distinct `Authorization` headers that have arrived.
    pub fn authorizations(&self) -> Vec<String> {
        Vec::from_iter(self.traffic().authorizations.lock().iter().cloned())
    }

    /// The `User-Agent` of the last request.
    pub fn last_agent(&self) -> String {
        self.traffic().agent.lock().clone()
    }

    /// Redirects clients to another repository.
    pub fn move_to(&self, url: &str) {
        *self.traffic().moved_to.lock() = Some(url.into());
    }

    /// Readies `path` for a new file, so that writing never follows a link that was there.
    fn vacate(&self, path: &Path) -> PathBuf {
        let full = self.work_dir.join(path);
        if full.is_symlink() || full.is_file() {
            checked(&full, fs::remove_file(&full));
        }
        if let Some(parent) = full.parent() {
            checked(parent, fs::create_dir_all(parent));
        }
        full
    }
}

fn checked<T>(path: &Path, result: io::Result<T>) -> T {
    result.unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}
