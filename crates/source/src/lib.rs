//! Revisions and immutable trees from Git.
//!
//! [`Repositories`] turns a URL and a revision into a [`Commit`], and polls the repositories that
//! someone watches. A [`Tree`] reads a commit's files, or a local directory's. This crate knows
//! nothing of Applications or of what the files mean.

mod error;
mod git;
mod poll;
pub mod process;
mod refs;
mod repositories;
mod repository;
mod schedule;
mod tree;
mod url;

pub use error::{Cause, Error};
pub use git::Commit;
pub use repositories::{Counters, Freshness, Options, Repositories, Watch};
pub use schedule::PollInterval;
pub use tree::{ContentId, Entry, Kind, Link, Tree, TreeError};
pub use url::RepoId;
