//! Runs a user's Lua script on JSON values: no files, processes or loading of code, and a budget
//! that the script cannot catch its way out of. Each run has a fresh interpreter.

mod budget;
mod convert;
mod pattern;
mod sandbox;

use std::{
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use serde_json::Value;

use crate::budget::Limits;

/// For this long after a script has run out of budget it gets a short one, so that an endless
/// loop is not run in full for each of a thousand objects. Ordinary runs fit in the short one.
const PROBATION: Duration = Duration::from_secs(30);

#[derive(Debug)]
pub struct Script {
    source: String,
    libraries: Libraries,
    overran: Mutex<Option<Instant>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Libraries {
    /// The base functions, `table`, and the clock part of `os`.
    Basic,
    /// Also `string` and `math`.
    Open,
}

/// What a script is given.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    /// The global `obj`.
    pub object: &'a Value,
    /// The global `actionParams`.
    pub params: &'a [(&'a str, &'a str)],
    /// What `os.time()` gives: seconds since 1970.
    pub now: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("{}{message}", line.map(|line| format!("line {line}: ")).unwrap_or_default())]
    Failed {
        line: Option<usize>,
        message: String,
    },
    /// Names no line: where a loop is stopped varies, and a status must not change with it.
    #[error("the script ran too long and was stopped")]
    TooLong,
    #[error("the script used too much memory and was stopped")]
    TooMuchMemory,
    #[error("the script returned {0}")]
    BadResult(String),
}

impl Script {
    pub fn new(source: impl Into<String>, libraries: Libraries) -> Self {
        Self {
            source: source.into(),
            libraries,
            overran: Mutex::default(),
        }
    }

    /// The last value that the script returns. What it took from `obj` and left alone comes back
    /// exactly: empty lists and maps, nulls, and integers too large for Lua's numbers.
    pub fn run(&self, input: Input<'_>) -> Result<Value, Error> {
        let overran = || self.overran.lock().unwrap_or_else(PoisonError::into_inner);
        let on_probation = overran().is_some_and(|at| at.elapsed() < PROBATION);
        let limits = if on_probation {
            Limits::SHORT
        } else {
            Limits::FULL
        };
        let result = sandbox::run(&self.source, self.libraries, input, limits);
        if !on_probation && matches!(result, Err(Error::TooLong | Error::TooMuchMemory)) {
            *overran() = Some(Instant::now());
        }
        result
    }
}
