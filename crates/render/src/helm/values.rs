//! Finds the value files that a source names, in the order that Helm must read them.

use std::collections::HashSet;

use globset::GlobBuilder;
use tiphys_model::Helm;
use tiphys_source::{Entry, Kind, TreeError};

use crate::{Error, Request, inputs::Inputs, path, variables};

/// The path from the repository's root. As in Argo CD, a leading `/` means that root.
pub(super) fn locate(dir: &Entry, written: &str, request: &Request) -> Result<String, Error> {
    let variable = written
        .strip_prefix('$')
        .map(|rest| rest.trim_start_matches('{'));
    if variable.is_some_and(|name| !name.starts_with("ARGOCD_") && !name.starts_with('$')) {
        return Err(Error::not_supported("files from other sources ($ref)").at(written));
    }
    let text = variables::expand(written, request);
    if text.contains("://") {
        return Err(Error::not_supported("files at URLs").at(path::redacted(&text)));
    }
    let base = if text.starts_with('/') {
        ""
    } else {
        dir.path()
    };
    Ok(path::join(base, text.trim_start_matches('/'))?)
}

/// Each file once. One that is named outright keeps its place even if a glob matched it earlier.
pub(super) fn files(
    inputs: &mut Inputs,
    dir: &Entry,
    helm: &Helm,
    request: &Request,
) -> Result<Vec<Entry>, Error> {
    let mut found = Vec::new();
    let mut named = HashSet::new();
    for written in &helm.value_files {
        let wanted = locate(dir, written, request)?;
        let is_glob = written.contains(['*', '?', '[']);
        let (files, lack) = if is_glob {
            (matches(inputs, &wanted)?, "the pattern matches no file")
        } else {
            let file = inputs.find_file(&wanted)?;
            named.extend(file.iter().map(|file| file.path().to_owned()));
            (Vec::from_iter(file), "the file does not exist")
        };
        if files.is_empty() && !helm.ignore_missing_value_files {
            return Err(Error::invalid(lack).at(path::shown(&wanted)));
        }
        found.extend(files.into_iter().map(|file| (file, is_glob)));
    }
    let mut taken = HashSet::new();
    found.retain(|(file, is_glob)| {
        !(*is_glob && named.contains(file.path())) && taken.insert(file.path().to_owned())
    });
    Ok(found.into_iter().map(|(file, _)| file).collect())
}

/// By name, with a directory's own files before those of the directories in it.
fn matches(inputs: &mut Inputs, pattern: &str) -> Result<Vec<Entry>, Error> {
    let glob = GlobBuilder::new(pattern).literal_separator(true).build();
    let glob = glob.map_err(Error::invalid)?.compile_matcher();
    let is_plain = |name: &&str| !name.contains(['*', '?', '[', '{', '\\']);
    let start = Vec::from_iter(pattern.split('/').take_while(is_plain)).join("/");
    let may_enter = |path: &str| {
        pattern.contains("**") || path.matches('/').count() < pattern.matches('/').count()
    };
    let mut files = Vec::new();
    let top = inputs.find(&start)?.filter(|e| e.kind() == Kind::Directory);
    // Each directory goes with the path that the pattern sees, which differs behind a link.
    let mut pending = Vec::from_iter(top.map(|dir| (start, dir)));
    while let Some((seen_as, dir)) = pending.pop() {
        let mut below = Vec::new();
        for entry in inputs.list(&dir)? {
            let seen_as = path::join(&seen_as, entry.name())?;
            let is_match = glob.is_match(&seen_as);
            let entry = match entry.kind() {
                Kind::Symlink if is_match || may_enter(&seen_as) => inputs.find(&seen_as)?,
                _ => Some(entry),
            };
            let Some(entry) = entry else { continue };
            match entry.kind() {
                Kind::File if is_match => files.push(entry),
                Kind::Directory if may_enter(&seen_as) => below.push((seen_as, entry)),
                Kind::Submodule if may_enter(&seen_as) => {
                    return Err(TreeError::Submodule(entry.path().into()).into());
                }
                _ => {}
            }
        }
        pending.extend(below.into_iter().rev());
    }
    Ok(files)
}
