//! Clean-up that happens even when `Drop` does not: in a `static`, on Ctrl-C, after `kill -9`.
//!
//! A watchdog is a shell that reads a pipe which only this process can write. The kernel closes
//! the pipe however this process ends, and the shell then runs its script.

use std::ffi::OsStr;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};

fn watchdog(script: &str, argument: &OsStr) -> Result<Child> {
    Command::new("/bin/sh")
        .arg("-c")
        .arg(format!("trap '' HUP INT TERM; read -r line; {script}"))
        .arg("tiphys-watchdog")
        .arg(argument)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        // A group of its own keeps it clear of signals sent to ours.
        .process_group(0)
        .spawn()
        .context("cannot start a watchdog with /bin/sh")
}

/// A process group whose members, and their children, are killed when it is dropped or we end.
///
/// The watchdog leads the group and exists before any member, so no member is ever unguarded and
/// no recycled process id can be hit.
pub(crate) struct ProcessGroup(Child);

impl ProcessGroup {
    pub(crate) fn new() -> Result<Self> {
        watchdog("kill -s KILL 0", OsStr::new("")).map(Self)
    }

    pub(crate) fn spawn(&self, command: &mut Command) -> Result<Child> {
        command
            .process_group(i32::try_from(self.0.id())?)
            .spawn()
            .with_context(|| format!("cannot start {}", command.get_program().display()))
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        // Waiting closes the pipe first.
        let _ = self.0.wait();
    }
}

/// A private temporary directory that is removed when dropped, or when this process ends.
pub struct ScratchDir {
    path: PathBuf,
    watchdog: Child,
}

impl ScratchDir {
    /// Creates `tiphys-PURPOSE-…` in the system's temporary directory.
    pub fn new(purpose: &str) -> Result<Self> {
        use std::os::unix::fs::PermissionsExt;
        let dir = tempfile::Builder::new()
            .prefix(&format!("tiphys-{purpose}-"))
            .permissions(std::fs::Permissions::from_mode(0o700))
            .tempdir()
            .context("cannot create a temporary directory")?;
        // The second pass takes what dying processes wrote during the first.
        let watchdog = watchdog(
            r#"rm -rf -- "$1"; sleep 1; rm -rf -- "$1""#,
            dir.path().as_os_str(),
        )?;
        Ok(Self {
            path: dir.keep(),
            watchdog,
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for ScratchDir {
    fn drop(&mut self) {
        if std::fs::remove_dir_all(&self.path).is_ok() {
            let _ = self.watchdog.kill();
        }
        let _ = self.watchdog.wait();
    }
}
