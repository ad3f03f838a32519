//! The sandbox, tested against the real programs that it runs.

mod git;
