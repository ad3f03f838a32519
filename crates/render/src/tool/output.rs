//! What a tool prints, in the repository's terms: objects with their origins, or a complaint.

use std::sync::Arc;

use serde::Serialize;
use tiphys_manifest::read;

use crate::{Error, Manifest, Origin, inputs::Inputs, rendered::MAX_OUTPUT};

const MAX_MESSAGE_CHARS: usize = 2000;

/// How the tool's names for files become the repository's.
#[derive(Serialize)]
pub(crate) struct Names {
    /// The `Chart.yaml` or the kustomization.
    pub main: String,
    /// The start of a path as the tool prints it, and what to show in its place.
    pub prefixes: Vec<(String, String)>,
}

impl Names {
    pub(super) fn manifests(&self, printed: &[u8]) -> Result<Vec<Manifest>, Error> {
        let sources = self.sources(printed);
        let main: Arc<str> = self.main.as_str().into();
        let file_at = |line: usize| {
            let after = sources.partition_point(|(start, _)| *start <= line);
            let source = after.checked_sub(1).and_then(|at| sources.get(at));
            source.map_or(&main, |(_, file)| file).clone()
        };
        let objects = read::objects(printed).map_err(|error| {
            Error::invalid(format!("in what it renders to, {}", error.cause))
                .at(file_at(error.line))
        })?;
        let manifest = |located: read::Located| Manifest {
            object: located.object.pack(),
            origin: Origin {
                file: file_at(located.line),
                line: None,
            },
        };
        Ok(objects.into_iter().map(manifest).collect())
    }

    /// Helm opens each document with the name of its template.
    fn sources(&self, printed: &[u8]) -> Vec<(usize, Arc<str>)> {
        let text = String::from_utf8_lossy(printed);
        let pairs = text.lines().zip(text.lines().skip(1)).zip(1..);
        let source = |((before, line), number): ((&str, &str), usize)| {
            let name = line
                .strip_prefix("# Source: ")
                .filter(|_| before == "---")?;
            Some((number, self.rename(name).into()))
        };
        pairs.filter_map(source).collect()
    }

    fn rename(&self, text: &str) -> String {
        let mut renamed = String::new();
        let mut rest = text;
        while let Some(next) = rest.chars().next() {
            let is_in_path = renamed.ends_with(|c: char| c.is_alphanumeric() || "/._-".contains(c));
            let mut prefixes = self.prefixes.iter().filter(|_| !is_in_path);
            let taken = match prefixes.find(|(from, _)| rest.starts_with(from)) {
                Some((from, to)) => {
                    renamed.push_str(to);
                    from.len()
                }
                None => {
                    renamed.push(next);
                    next.len_utf8()
                }
            };
            rest = rest.split_at(taken).1;
        }
        renamed
    }

    /// One line, without log entries, usage text or a stack trace.
    pub(super) fn message(&self, stderr: &str) -> String {
        if stderr.contains("fatal error: ") && stderr.contains("out of memory") {
            return "it ran out of memory".into();
        }
        let is_start = |line: &&str| line.starts_with("Error: ") || line.starts_with("panic: ");
        let start = stderr.lines().position(|line| is_start(&line)).unwrap_or(0);
        let ends = ["Usage:", "Use --debug flag", "goroutine ", "[signal "];
        let lines = stderr.lines().skip(start);
        let lines = lines.take_while(|line| !ends.iter().any(|end| line.starts_with(end)));
        let text = Vec::from_iter(lines.flat_map(str::split_whitespace)).join(" ");
        let text = self.rename(text.strip_prefix("Error: ").unwrap_or(&text));
        // Kustomize nests its errors, with the cause last.
        let length = text.chars().count();
        if length <= MAX_MESSAGE_CHARS {
            return text;
        }
        let half = MAX_MESSAGE_CHARS / 2;
        let head = text.chars().take(half).chain(" … ".chars());
        head.chain(text.chars().skip(length - half)).collect()
    }
}

/// Kustomize names a malformed file without its directory, and counts lines from the start of the
/// document. This finds the file among the inputs, and the line in the file.
pub(super) fn malformed_input(error: &Error, inputs: &Inputs) -> Option<Error> {
    let message = error.to_string();
    let (_, named) = message.split_once("MalformedYAMLError")?;
    let (_, named) = named.split_once("in File: ")?;
    let name = named.split([' ', '\'']).next()?.rsplit('/').next()?;
    let files = inputs.files.values().map(|(file, _)| file);
    files.filter(|file| file.name() == name).find_map(|file| {
        let bytes = inputs.tree.read(file, MAX_OUTPUT as u64).ok()?;
        Some(Error::invalid(read::documents(&bytes).err()?).at(file.path()))
    })
}
