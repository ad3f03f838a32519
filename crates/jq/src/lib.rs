//! The places in an object that a `jqPathExpressions` entry names.
//!
//! Anyone who can write an Application can write an expression, and it runs inside the controller.
//! So `jaq` only parses it: its evaluator can be neither metered nor stopped. Ours has no loop or
//! recursion that an expression controls, and pays from one budget for every step and every byte.
//!
//! Where jq's dialects differ, this follows gojq, which Argo CD runs. `syntax` has the limits on an
//! expression's size, `expr` and `function` the language, and `budget` the limit on one run.

mod budget;
mod eval;
mod expr;
mod function;
mod item;
mod pattern;
mod syntax;
#[cfg(test)]
mod tests;
mod value;

use std::sync::Arc;

use serde_json::Value;

use budget::Stop;

/// One step from a value to a value inside it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Segment {
    Field(String),
    Index(usize),
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("jq expression `{expression}`: {cause}")]
pub struct Error {
    /// Cut short if it is long.
    pub expression: String,
    pub cause: Cause,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    #[error("expected {expected} at character {position}")]
    Syntax { expected: String, position: usize },
    #[error("{0} is not defined")]
    Undefined(String),
    #[error("{0} is not supported")]
    Unsupported(String),
    #[error("it has more than {limit} {what}")]
    TooLarge { limit: usize, what: &'static str },
    #[error("it needs more than {} steps on this object", budget::MAX_STEPS)]
    Budget,
}

impl Error {
    fn new(text: &str, cause: Cause) -> Self {
        let expression = match text.char_indices().nth(200) {
            Some((end, _)) => format!("{}…", &text[..end]),
            None => text.to_owned(),
        };
        Self { expression, cause }
    }
}

/// A checked expression. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Query {
    text: Arc<str>,
    expr: Arc<expr::Expr>,
}

impl Query {
    pub fn parse(text: &str) -> Result<Self, Error> {
        let expr = syntax::parse(text).and_then(|term| expr::lower(&term));
        Ok(Self {
            text: text.into(),
            expr: Arc::new(expr.map_err(|cause| Error::new(text, cause))?),
        })
    }

    /// The existing places that `del(EXPRESSION)` would delete, in ascending order and none inside
    /// another, so that they can be deleted from last to first. The empty path is the whole object.
    ///
    /// As in Argo CD, an expression that fails anywhere on this object, say by iterating over
    /// null, names nothing in it, not even what it found before it failed.
    pub fn paths(&self, object: &Value) -> Result<Vec<Vec<Segment>>, Error> {
        let mut paths = match eval::paths(&self.expr, object) {
            Ok(paths) => paths,
            Err(Stop::Failed) => return Ok(Vec::new()),
            Err(Stop::Refused(cause)) => return Err(Error::new(&self.text, *cause)),
        };
        paths.sort_unstable();
        paths.dedup_by(|later, earlier| later.starts_with(earlier));
        Ok(paths)
    }
}
