//! A private directory for one render: the inputs as the repository has them, and an empty home.

use std::{
    collections::BTreeMap,
    fs, io,
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
    time::Duration,
};

use tempfile::TempDir;
use tiphys_source::Entry;

use super::{Content, Names};
use crate::{
    Error,
    inputs::{self, Inputs, Need},
};

const PREFIX: &str = "tiphys-render-";
/// For all the inputs of one render.
const MAX_BYTES: u64 = 1 << 30;
/// A workspace this old belongs to a process that was killed.
const ABANDONED: Duration = Duration::from_secs(3600);

/// The path, from the repository's root, for a file that the repository does not have.
pub(crate) fn given(name: &str) -> String {
    format!("../given/{name}")
}

/// Removed when dropped.
pub(super) struct Workspace {
    dir: TempDir,
    left_out: BTreeMap<String, Error>,
}

impl Workspace {
    /// Blocks on the disk.
    pub fn create(
        work_dir: &Path,
        inputs: &Inputs,
        files: &[(String, Content)],
    ) -> Result<Self, Error> {
        let mut workspace = Self {
            dir: empty_workspace(work_dir).map_err(disk_fault)?,
            left_out: inputs.left_out.clone(),
        };
        let root = workspace.repository();
        let mut room = MAX_BYTES;
        let mut read = |file: &Entry| {
            let bytes = inputs::read(&inputs.tree, file, MAX_BYTES)?;
            room = room.checked_sub(bytes.len() as u64).ok_or_else(|| {
                Error::invalid("the source's files pass the limit of 1 GiB here").at(file.path())
            })?;
            Ok::<_, Error>(bytes)
        };
        for dir in &inputs.directories {
            fs::create_dir_all(root.join(dir)).map_err(disk_fault)?;
        }
        for (path, (file, need)) in &inputs.files {
            match read(file) {
                Ok(bytes) => write(&root.join(path), &bytes).map_err(|e| disk_fault(e).at(path))?,
                Err(error) if *need == Need::Certain || error.is_transient() => return Err(error),
                Err(error) => drop(workspace.left_out.insert(path.clone(), error)),
            }
        }
        for (path, content) in files {
            let bytes = match content {
                Content::Text(text) => text.clone().into_bytes(),
                Content::Input(input) => match inputs.files.get(input) {
                    Some((file, _)) => read(file)?,
                    None => return Err(Error::transient("missing from the plan").at(input)),
                },
            };
            write(&root.join(path), &bytes).map_err(disk_fault)?;
        }
        // Links come last, so that nothing is written through one. Each goes straight to its end.
        for (path, target) in &inputs.links {
            let target = format!("./{}{target}", "../".repeat(path.matches('/').count()));
            let link = root.join(path);
            let made = create_parent(&link).and_then(|()| symlink(target, &link));
            made.map_err(|error| disk_fault(error).at(path))?;
        }
        Ok(workspace)
    }

    pub fn root(&self) -> &Path {
        self.dir.path()
    }

    pub fn repository(&self) -> PathBuf {
        self.root().join("repository")
    }

    /// Nothing is on this `PATH`, so Kustomize finds no `git` to fetch with.
    pub fn environment(&self) -> [(&'static str, PathBuf); 3] {
        ["HOME", "TMPDIR", "PATH"].map(|name| (name, self.root().join("home")))
    }

    /// A tool's complaint, in the repository's terms.
    pub fn explain(&self, stderr: &str, names: &Names) -> Error {
        let repository = self.repository().to_string_lossy().into_owned();
        let text = stderr
            .replace(&format!("{repository}/"), "")
            .replace(&repository, ".")
            .replace(&*self.root().to_string_lossy(), "<workspace>");
        let text = names.message(&text);
        let mut left_out = self.left_out.iter();
        if let Some((_, why)) = left_out.find(|(path, _)| text.contains(*path)) {
            return why.clone();
        }
        let passing = ["no space left on device", "disk quota exceeded"];
        if passing.iter().any(|fault| text.contains(fault)) {
            return Error::transient(text);
        }
        Error::invalid(text)
    }
}

fn empty_workspace(work_dir: &Path) -> io::Result<TempDir> {
    fs::create_dir_all(work_dir)?;
    // Tools print real paths, which must be recognised to be removed.
    let work_dir = work_dir.canonicalize()?;
    for entry in fs::read_dir(&work_dir)?.flatten() {
        let age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
        if entry.file_name().to_string_lossy().starts_with(PREFIX) && age() > Some(ABANDONED) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
    let dir = tempfile::Builder::new()
        .prefix(PREFIX)
        .permissions(fs::Permissions::from_mode(0o700))
        .tempdir_in(work_dir)?;
    for name in ["repository", "given", "home"] {
        fs::create_dir(dir.path().join(name))?;
    }
    Ok(dir)
}

fn create_parent(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}

fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    create_parent(path)?;
    fs::write(path, bytes)
}

/// Gives only the kind of fault: the full text may name a temporary path.
fn disk_fault(error: io::Error) -> Error {
    Error::transient(format!(
        "cannot write to the work directory: {}",
        error.kind()
    ))
}
