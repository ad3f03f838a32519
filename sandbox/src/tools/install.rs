//! Installs one pinned conda-forge package into a prefix of its own in the cache.

use std::ffi::OsStr;
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::{Package, which};
use crate::{cargo, workspace_root};

/// Written last, so that an interrupted install is done again.
const COMPLETE: &str = ".complete";

/// Returns the directory that holds the package's programs.
pub(super) fn ensure(package: &Package, cache: &Path, search_path: &OsStr) -> Result<PathBuf> {
    let (name, pinned) = (package.name, package.pinned);
    let prefix = cache.join(format!("tools/{name}-{pinned}"));
    let bin = prefix.join("bin");
    let has_programs = || (package.programs.iter()).all(|(name, _)| bin.join(name).is_file());
    let complete = || prefix.join(COMPLETE).exists() && has_programs();
    if complete() {
        return Ok(bin);
    }
    let lock = lock(&cache.join("tools"))
        .with_context(|| format!("cannot write to the cache {}", cache.display()))?;
    if complete() {
        return Ok(bin);
    }
    if prefix.exists() {
        fs::remove_dir_all(&prefix)
            .with_context(|| format!("cannot remove the unfinished {}", prefix.display()))?;
    }

    progress(&format!(
        "Installing {name} {pinned} from conda-forge into {}",
        prefix.display()
    ));
    let mut command = installer(cache, &prefix, search_path);
    let program = command.get_program().display().to_string();
    let status = command
        .arg(format!("{name}=={pinned}"))
        // The installer shares the lock, so it stays held if we are killed and the installer is not.
        .stdin(lock.try_clone()?)
        .stdout(io::stderr())
        .status()
        .with_context(|| format!("cannot start {program}"))?;
    ensure!(
        status.success() && has_programs(),
        "{program} did not install {name} {pinned} ({status}); try again, or put that version on PATH"
    );
    fs::write(prefix.join(COMPLETE), "")?;
    Ok(bin)
}

fn lock(directory: &Path) -> io::Result<File> {
    fs::create_dir_all(directory)?;
    let file = File::options()
        .read(true)
        .append(true)
        .create(true)
        .open(directory.join("lock"))?;
    match file.try_lock() {
        Ok(()) => {}
        Err(TryLockError::WouldBlock) => {
            progress("Waiting for another process to finish installing");
            file.lock()?;
        }
        Err(TryLockError::Error(error)) => return Err(error),
    }
    Ok(file)
}

/// The command that creates `prefix`, lacking only the package.
fn installer(cache: &Path, prefix: &Path, search_path: &OsStr) -> Command {
    let client = ["micromamba", "mamba", "conda"]
        .iter()
        .find_map(|client| which(client, search_path));
    if let Some(client) = client {
        let mut command = Command::new(client);
        command
            .args(["create", "--yes", "--override-channels"])
            .args(["--channel", "conda-forge", "--prefix"])
            .arg(prefix);
        return command;
    }
    progress("No conda client found: using xtask/installer, which is compiled on first use");
    let mut command = cargo();
    command
        .args(["run", "--locked", "--manifest-path"])
        .arg(workspace_root().join("xtask/installer/Cargo.toml"))
        .arg("--")
        .arg(cache.join("downloads"))
        .arg(prefix);
    command
}

/// Unlike `eprintln!`, this is not captured by the test harness, where an install would look hung.
fn progress(message: &str) {
    let _ = writeln!(io::stderr(), "{message}");
}
