//! Why a file cannot be read, and where. No error quotes a value, which might be a Secret's.

use std::fmt;

use super::{MAX_ALIAS_BYTES, MAX_ALIAS_FACTOR, MAX_ALIAS_NODES, MAX_DEPTH};

/// Reads as `line 3, column 7: cause`; the caller adds the file's name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Error {
    /// Counted from 1.
    pub line: usize,
    /// Counted from 1.
    pub column: Option<usize>,
    pub cause: Cause,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    #[error("the text is not valid {0}")]
    Encoding(&'static str),
    #[error("invalid YAML: {0}")]
    Yaml(String),
    #[error("invalid JSON: {0}")]
    Json(String),
    #[error("maps and lists are nested more than {MAX_DEPTH} deep")]
    TooDeep,
    #[error(
        "aliases expand to more than {MAX_ALIAS_FACTOR} times what is written, {MAX_ALIAS_NODES} \
         values or {} MiB",
        MAX_ALIAS_BYTES >> 20
    )]
    TooManyAliases,
    #[error("a second document starts here, but only one is expected")]
    SecondDocument,
    #[error("expected a Kubernetes object, found {found}")]
    NotAnObject { found: &'static str },
    #[error("{field} is missing")]
    Missing { field: String },
    #[error(
        "{field} must be {expected}, not {found}{}",
        quoting_hint(expected, found)
    )]
    WrongType {
        field: String,
        expected: &'static str,
        found: &'static str,
    },
}

fn quoting_hint(expected: &str, found: &str) -> &'static str {
    match (expected, found) {
        ("a string", "a boolean" | "a number") => ": put it in quotes",
        _ => "",
    }
}

impl Error {
    pub(super) fn on_line(line: usize, cause: Cause) -> Self {
        Self {
            line,
            column: None,
            cause,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}", self.line)?;
        if let Some(column) = self.column {
            write!(f, ", column {column}")?;
        }
        write!(f, ": {}", self.cause)
    }
}
