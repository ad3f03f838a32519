//! Git repositories: the program for the network, the bare clone it fills, and the objects in that.

mod checkout;
mod clone;
mod description;
mod direct;
mod github;
mod hidden;
mod hint;
mod known;
mod lfs;
mod link;
mod message;
mod modules;
mod objects;
mod program;
mod push;
mod refs;
mod repository;
mod socks;
mod state;
mod transport;
mod url;

pub(crate) use checkout::Checkout;
pub use description::CommitDescription;
pub use github::{AppRefusal, AppToken, AppTokens};
pub use hint::place as place_of;
pub(crate) use known::GitRepositories;
pub(crate) use lfs::Pointer;
pub(crate) use modules::Module;
pub(crate) use objects::{Commit, Item, Objects};
pub use push::{Branch, FilePath, NewCommit, Onto, PushError, Signing};
pub(crate) use repository::Repository;
