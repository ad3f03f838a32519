//! A read-only tree of files: a commit's, or a local directory's. No path and no symbolic link
//! leads out of it. Every method may block on the disk.

mod local;

use std::{fmt, path::PathBuf, sync::Arc};

use gix_hash::ObjectId;

use crate::git::{Item, Objects};

/// Links followed for one path, as on Linux.
const MAX_LINKS: usize = 40;
/// Bytes in a path or in a link's target.
const MAX_PATH: usize = 4096;

/// Equal for equal content, in any commit of any repository.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ContentId(ObjectId);

impl ContentId {
    pub fn as_bytes(&self) -> &[u8] {
        self.0.as_slice()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    File,
    Directory,
    Symlink,
    Submodule,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    path: String,
    kind: Kind,
    executable: bool,
    /// Known without reading only in Git.
    id: Option<ObjectId>,
}

impl Entry {
    /// From the root, through no link, without `.` or `..`. The root's is empty.
    pub fn path(&self) -> &str {
        &self.path
    }

    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    pub fn kind(&self) -> Kind {
        self.kind
    }

    pub fn is_executable(&self) -> bool {
        self.executable
    }

    /// The path of `name` in this directory.
    pub fn join(&self, name: &str) -> String {
        match self.path.as_str() {
            "" => name.into(),
            path => format!("{path}/{name}"),
        }
    }

    fn child(&self, item: &Item) -> Self {
        Self {
            path: self.join(&item.name),
            kind: item.kind,
            executable: item.executable,
            id: Some(item.id),
        }
    }
}

/// A symbolic link that was followed. Both paths are as in [`Entry::path`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Link {
    pub path: String,
    pub target: String,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TreeError {
    #[error("{0}: the path leads outside the repository")]
    Outside(String),
    #[error("{0}: the symbolic link leads outside the repository")]
    LinkOutside(String),
    #[error("{0}: too many levels of symbolic links")]
    LinkLoop(String),
    #[error("{0}: Git submodules are not supported")]
    Submodule(String),
    #[error("{0}: larger than the limit of {1} bytes")]
    TooLarge(String, u64),
    #[error("a path is longer than the limit of {MAX_PATH} bytes")]
    PathTooLong,
    #[error("directory {0:?} is malformed in Git: it has an unsafe or repeated name")]
    Malformed(String),
    #[error("the local clone is damaged and will be fetched again")]
    Damaged,
    #[error("{0}: {1}")]
    Io(String, String),
}

impl TreeError {
    /// Whether the same content might read well another time.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Damaged | Self::Io(..))
    }
}

#[derive(Clone)]
pub struct Tree(Backing);

#[derive(Clone)]
enum Backing {
    Git(Arc<Objects>, ObjectId),
    Local(local::Directory),
}

impl Tree {
    pub(crate) fn git(objects: Arc<Objects>, root: ObjectId) -> Self {
        Self(Backing::Git(objects, root))
    }

    /// A directory on disk, read as it is at each call. `.git` and special files are left out.
    pub fn local(root: impl Into<PathBuf>) -> Self {
        Self(Backing::Local(local::Directory::new(root.into())))
    }

    /// The whole tree's content id, without reading. A local directory may change, and has none.
    pub fn id(&self) -> Option<ContentId> {
        self.root().id.map(ContentId)
    }

    pub fn root(&self) -> Entry {
        Entry {
            path: String::new(),
            kind: Kind::Directory,
            executable: false,
            id: match self.0 {
                Backing::Git(_, root) => Some(root),
                Backing::Local(_) => None,
            },
        }
    }

    /// The file or directory that a path from the root leads to, following links.
    pub fn find(&self, path: &str) -> Result<Option<Entry>, TreeError> {
        self.trace(path, &mut Vec::new())
    }

    /// As [`Self::find`], and notes each link on the way.
    pub fn trace(&self, path: &str, links: &mut Vec<Link>) -> Result<Option<Entry>, TreeError> {
        let mut walk = Walk {
            tree: self,
            trail: Vec::new(),
            links,
            followed: 0,
        };
        let found = walk.along(path, &|| TreeError::Outside(path.into()))?;
        Ok(found.then(|| walk.here()))
    }

    /// One name in a directory. A link or a submodule is returned as such.
    pub fn entry(&self, dir: &Entry, name: &str) -> Result<Option<Entry>, TreeError> {
        if dir.kind != Kind::Directory || matches!(name, "" | "." | "..") {
            return Ok(None);
        }
        match &self.0 {
            Backing::Git(objects, _) => {
                let items = objects.directory(git_id(dir)?, &dir.path)?;
                let at = items.binary_search_by(|item| (*item.name).cmp(name)).ok();
                Ok(at.and_then(|at| items.get(at)).map(|item| dir.child(item)))
            }
            Backing::Local(root) => root.entry(dir, name),
        }
    }

    /// A directory's entries by name. Links and submodules are returned as such.
    pub fn list(&self, dir: &Entry) -> Result<Vec<Entry>, TreeError> {
        if dir.kind != Kind::Directory {
            return Err(TreeError::Io(dir.path.clone(), "not a directory".into()));
        }
        if dir.path.len() > MAX_PATH {
            return Err(TreeError::PathTooLong);
        }
        match &self.0 {
            Backing::Git(objects, _) => {
                let items = objects.directory(git_id(dir)?, &dir.path)?;
                Ok(items.iter().map(|item| dir.child(item)).collect())
            }
            Backing::Local(root) => root.list(dir),
        }
    }

    /// A file's bytes, or a link's target. One of over `limit` bytes is refused unread.
    pub fn read(&self, file: &Entry, limit: u64) -> Result<Vec<u8>, TreeError> {
        match (file.kind, &self.0) {
            (Kind::Submodule, _) => Err(TreeError::Submodule(file.path.clone())),
            (Kind::Directory, _) => Err(TreeError::Io(file.path.clone(), "not a file".into())),
            (_, Backing::Git(objects, _)) => objects.read(git_id(file)?, &file.path, limit),
            (_, Backing::Local(root)) => root.read(file, limit),
        }
    }

    /// Free in Git. In a local directory it reads everything under the entry.
    pub fn content_id(&self, entry: &Entry) -> Result<ContentId, TreeError> {
        match &self.0 {
            Backing::Git(..) => git_id(entry).map(ContentId),
            Backing::Local(root) => root.content_id(entry).map(ContentId),
        }
    }
}

impl fmt::Debug for Tree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Backing::Git(_, root) => write!(f, "Tree({root})"),
            Backing::Local(root) => write!(f, "Tree({root:?})"),
        }
    }
}

fn git_id(entry: &Entry) -> Result<ObjectId, TreeError> {
    let foreign = || TreeError::Io(entry.path.clone(), "an entry of another tree".into());
    entry.id.ok_or_else(foreign)
}

/// Resolves a path one name at a time, as a kernel does.
struct Walk<'a> {
    tree: &'a Tree,
    /// The entries from below the root down to where the walk stands.
    trail: Vec<Entry>,
    links: &'a mut Vec<Link>,
    followed: usize,
}

impl Walk<'_> {
    fn here(&self) -> Entry {
        let last = self.trail.last().cloned();
        last.unwrap_or_else(|| self.tree.root())
    }

    /// Returns whether the path exists.
    fn along(&mut self, path: &str, outside: &dyn Fn() -> TreeError) -> Result<bool, TreeError> {
        if path.len() > MAX_PATH {
            return Err(TreeError::PathTooLong);
        }
        if path.starts_with('/') {
            return Err(outside());
        }
        for name in path.split('/').filter(|name| !matches!(*name, "" | ".")) {
            if name == ".." {
                self.trail.pop().ok_or_else(outside)?;
                continue;
            }
            let Some(entry) = self.tree.entry(&self.here(), name)? else {
                return Ok(false);
            };
            match entry.kind {
                Kind::File | Kind::Directory => self.trail.push(entry),
                Kind::Submodule => return Err(TreeError::Submodule(entry.path)),
                Kind::Symlink if self.follow(&entry)? => {}
                Kind::Symlink => return Ok(false),
            }
        }
        Ok(true)
    }

    fn follow(&mut self, link: &Entry) -> Result<bool, TreeError> {
        self.followed += 1;
        if self.followed > MAX_LINKS {
            return Err(TreeError::LinkLoop(link.path.clone()));
        }
        let target = self.tree.read(link, MAX_PATH as u64)?;
        let outside = || TreeError::LinkOutside(link.path.clone());
        let found = self.along(&String::from_utf8_lossy(&target), &outside)?;
        if found {
            self.links.push(Link {
                path: link.path.clone(),
                target: self.here().path,
            });
        }
        Ok(found)
    }
}
