//! The directory for clones and renders, which one process must have to itself.

use std::{
    env,
    fs::{DirBuilder, File, TryLockError},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};

/// How many processes of one user may run without naming a directory.
const SLOTS: usize = 64;

pub struct CacheDir {
    pub path: PathBuf,
    /// Released by the kernel however the process ends.
    _lock: File,
}

impl CacheDir {
    /// `given`, or else the first free one in the user's cache, so that a restart finds its clones.
    pub fn claim(given: Option<&Path>) -> Result<Self> {
        if let Some(path) = given {
            return Self::try_claim(path)?
                .with_context(|| format!("another Tiphys is using {}", path.display()));
        }
        let xdg = env::var_os("XDG_CACHE_HOME")
            .filter(|path| !path.is_empty())
            .map(PathBuf::from);
        let root = xdg
            .or_else(|| Some(env::home_dir()?.join(".cache")))
            .context("there is no home directory: pass --cache-dir")?;
        for slot in 0..SLOTS {
            if let Some(claimed) = Self::try_claim(&root.join(format!("tiphys/serve/{slot}")))? {
                return Ok(claimed);
            }
        }
        bail!("{SLOTS} cache directories are in use: pass --cache-dir");
    }

    fn try_claim(path: &Path) -> Result<Option<Self>> {
        let lock = DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(path)
            .and_then(|()| File::create(path.join("lock")));
        let lock = lock.with_context(|| {
            format!(
                "cannot write to {}; --cache-dir names another place",
                path.display()
            )
        })?;
        match lock.try_lock() {
            Ok(()) => Ok(Some(Self {
                path: path.into(),
                _lock: lock,
            })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => {
                Err(error).with_context(|| format!("cannot lock {}", path.display()))
            }
        }
    }
}
