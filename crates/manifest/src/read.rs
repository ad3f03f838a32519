//! Reads YAML and JSON as kubectl does.
//!
//! kubectl's YAML is version 1.1 with Go's numbers: `off` is a boolean, `0644` is 420, and the
//! later of two equal keys wins. The size of the input is the caller's to limit.

mod encoding;
mod error;
mod mend;
mod objects;
pub(crate) mod scalar;
mod stream;
mod tree;

use std::{cell::LazyCell, fmt};

use serde_json::Value;

pub use self::{
    encoding::decode,
    error::{Cause, Error},
};
use crate::Object;

/// Levels of maps and lists in one document. It leaves room under the 128 of `serde_json` for the
/// levels that `managedFields` and API lists add.
pub const MAX_DEPTH: usize = 100;
/// Keys and values that a document's aliases may stand for, for each one written so far. kubectl
/// allows 99.
pub const MAX_ALIAS_FACTOR: usize = 100;
/// Keys and values that the aliases of one file may stand for, in all.
pub const MAX_ALIAS_NODES: usize = 1_500_000;
/// Text that the aliases of one file may stand for, in all.
pub const MAX_ALIAS_BYTES: usize = 64 << 20;

#[derive(Clone, PartialEq)]
pub struct Document {
    /// Never `null`.
    pub value: Value,
    /// Where its content starts, counted from 1.
    pub line: usize,
}

/// Leaves out the value, which may be a Secret.
impl fmt::Debug for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Document(line {})", self.line)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Located {
    pub object: Object,
    pub line: usize,
}

/// The documents of a file, less the empty ones.
pub fn documents(bytes: &[u8]) -> Result<Vec<Document>, Error> {
    let text = stream::with_final_break(decode(bytes)?);
    let pieces = stream::pieces(&text)?;
    Ok(pieces.into_iter().map(|piece| piece.document).collect())
}

/// The objects of a file, with lists flattened. Every document must be an object or a list of them.
pub fn objects(bytes: &[u8]) -> Result<Vec<Located>, Error> {
    let text = stream::with_final_break(decode(bytes)?);
    let mut all = Vec::new();
    for stream::Piece { document, source } in stream::pieces(&text)? {
        let tree = LazyCell::new(|| source.tree());
        all.extend(locate(document, |steps| {
            Some(tree.as_ref()?.line_of(steps).0)
        })?);
    }
    Ok(all)
}

/// The objects of one document. They, and any error, carry the document's line: [`objects`] and
/// [`objects_in`] have the text, and so give the line of the item or field.
pub fn objects_of(document: Document) -> Result<Vec<Located>, Error> {
    locate(document, |_| None)
}

/// Like [`objects_of`] for a document that came from `bytes`, with the exact line in an error.
pub fn objects_in(bytes: &[u8], document: Document) -> Result<Vec<Located>, Error> {
    let line = document.line;
    let objects = objects::flatten(document.value).map_err(|fault| {
        let exact = find(bytes, line, &fault.at).map(|(line, _)| line);
        Error::on_line(exact.unwrap_or(line), fault.cause)
    })?;
    let located = |(_, object)| Located { object, line };
    Ok(objects.into_iter().map(located).collect())
}

fn locate(
    document: Document,
    line_of: impl Fn(&[String]) -> Option<usize>,
) -> Result<Vec<Located>, Error> {
    let line_of = |steps: &[String]| match steps {
        [] => document.line,
        _ => line_of(steps).unwrap_or(document.line),
    };
    let objects = objects::flatten(document.value)
        .map_err(|fault| Error::on_line(line_of(&fault.at), fault.cause))?;
    let located = objects.into_iter().map(|(steps, object)| Located {
        object,
        line: line_of(&steps),
    });
    Ok(located.collect())
}

/// The one document of a setting or a values file; `null` when there is none.
pub fn value(text: &str) -> Result<Value, Error> {
    let text = decode(text.as_bytes())?;
    let mut documents = stream::pieces(&text)?.into_iter().map(|p| p.document);
    match (documents.next(), documents.next()) {
        (_, Some(second)) => Err(Error::on_line(second.line, Cause::SecondDocument)),
        (first, None) => Ok(first.map_or(Value::Null, |document| document.value)),
    }
}

/// The line of a field in the document that starts on `document_line`. A list item's step is its
/// index. This reads the file again, so keep it for reporting errors.
pub fn line_of(bytes: &[u8], document_line: usize, path: &[&str]) -> Option<usize> {
    find(bytes, document_line, path).and_then(|(line, whole)| whole.then_some(line))
}

fn find(bytes: &[u8], document_line: usize, path: &[impl AsRef<str>]) -> Option<(usize, bool)> {
    let text = stream::with_final_break(decode(bytes).ok()?);
    let mut pieces = stream::pieces(&text).ok()?.into_iter();
    let piece = pieces.find(|piece| piece.document.line == document_line)?;
    Some(piece.source.tree()?.line_of(path))
}
