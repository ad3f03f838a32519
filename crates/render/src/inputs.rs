//! The files that one render needs. They make its cache key, and are all that a tool gets to see.

use std::collections::{BTreeMap, BTreeSet};

use tiphys_manifest::Hasher;
use tiphys_source::{Entry, Kind, Tree};

use crate::{Error, path};

/// Entries looked at for one render. A small repository can unfold into billions.
const MAX_ENTRIES: usize = 200_000;
const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/";

/// Reads a file that a render depends on.
pub(crate) fn read(tree: &Tree, file: &Entry, limit: u64) -> Result<Vec<u8>, Error> {
    let bytes = tree.read(file, limit)?;
    if bytes.starts_with(LFS_POINTER) {
        return Err(Error::not_supported("files in Git LFS").at(file.path()));
    }
    Ok(bytes)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Need {
    /// A tool might ask for it. If it cannot be had it is left out, and the tool will complain.
    Possible,
    Certain,
}

pub(crate) struct Inputs {
    pub tree: Tree,
    pub files: BTreeMap<String, (Entry, Need)>,
    pub directories: BTreeSet<String>,
    /// From each link that was followed to where it ends.
    pub links: BTreeMap<String, String>,
    /// Possible needs that cannot be had, and why.
    pub left_out: BTreeMap<String, Error>,
    whole: BTreeSet<(String, Need)>,
    seen: usize,
}

impl Inputs {
    pub fn new(tree: Tree) -> Self {
        Self {
            tree,
            files: BTreeMap::new(),
            directories: BTreeSet::new(),
            links: BTreeMap::new(),
            left_out: BTreeMap::new(),
            whole: BTreeSet::new(),
            seen: 0,
        }
    }

    /// Looks a path up, and keeps the links that lead there.
    pub fn find(&mut self, path: &str) -> Result<Option<Entry>, Error> {
        self.count(1, path)?;
        let mut links = Vec::new();
        let entry = self.tree.trace(path, &mut links)?;
        if entry.is_some() {
            let pairs = links.into_iter().map(|link| (link.path, link.target));
            self.links.extend(pairs);
        }
        Ok(entry)
    }

    pub fn find_file(&mut self, path: &str) -> Result<Option<Entry>, Error> {
        Ok(self.find(path)?.filter(|entry| entry.kind() == Kind::File))
    }

    pub fn list(&mut self, dir: &Entry) -> Result<Vec<Entry>, Error> {
        let entries = self.tree.list(dir)?;
        self.count(entries.len(), dir.path())?;
        Ok(entries)
    }

    fn count(&mut self, entries: usize, place: &str) -> Result<(), Error> {
        self.seen += entries;
        if self.seen > MAX_ENTRIES {
            let text = format!("the source has more than the limit of {MAX_ENTRIES} files");
            return Err(Error::invalid(text).at(path::shown(place)));
        }
        Ok(())
    }

    /// Adds a file, or a directory without what it holds.
    pub fn add(&mut self, entry: &Entry) {
        self.add_as(entry, Need::Certain);
    }

    fn add_as(&mut self, entry: &Entry, need: Need) {
        if entry.kind() == Kind::Directory {
            self.directories.insert(entry.path().into());
        } else {
            let known = self.files.entry(entry.path().into());
            let (_, known) = known.or_insert_with(|| (entry.clone(), need));
            *known = need.max(*known);
        }
    }

    /// Adds a directory with everything in it, and whatever its links lead to.
    pub fn add_all(&mut self, dir: &Entry, need: Need) -> Result<(), Error> {
        let mut pending = vec![dir.clone()];
        while let Some(entry) = pending.pop() {
            match entry.kind() {
                Kind::File => self.add_as(&entry, need),
                Kind::Directory => {
                    if self.whole.insert((entry.path().into(), need)) {
                        self.add_as(&entry, need);
                        pending.extend(self.list(&entry)?);
                    }
                }
                Kind::Symlink | Kind::Submodule => match self.follow(&entry) {
                    Ok(target) => pending.push(target),
                    Err(error) if need == Need::Certain || error.is_transient() => {
                        return Err(error);
                    }
                    Err(error) => drop(self.left_out.insert(entry.path().into(), error)),
                },
            }
        }
        Ok(())
    }

    pub fn follow(&mut self, link: &Entry) -> Result<Entry, Error> {
        let dangling = || Error::invalid("the symbolic link leads nowhere").at(link.path());
        self.find(link.path())?.ok_or_else(dangling)
    }

    pub fn hash(&self, hasher: &mut Hasher) -> Result<(), Error> {
        for (path, (file, need)) in &self.files {
            let id = self.tree.content_id(file)?;
            hasher.bytes(path.as_bytes()).bytes(id.as_bytes());
            hasher.bytes(&[*need as u8]);
        }
        let left_out = Vec::from_iter(self.left_out.values().map(Error::to_string));
        hasher.json(&(&self.directories, &self.links, left_out));
        Ok(())
    }

    pub fn paths(&self) -> Vec<String> {
        let paths: BTreeSet<_> = self.files.keys().chain(self.links.keys()).collect();
        paths.into_iter().cloned().collect()
    }
}
