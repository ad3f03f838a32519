//! Talking to a cluster: the connection, discovery, the live index and writes.
//!
//! Nothing here knows what an Application is beyond a name that a [`Lens`] finds on objects.

mod access;
mod body;
mod cluster;
mod connection;
mod contact;
mod discovery;
mod entry;
mod error;
mod follow;
mod index;
mod logs;
mod metrics;
mod mirror;
mod pace;
mod pool;
mod provider;
mod reach;
mod requests;
mod resource;
mod route;
mod send;
mod table;
mod term;
mod topics;
mod watch;

pub use access::Access;
pub use cluster::{Cluster, Wake};
pub use connection::{Connection, Patch};
pub use discovery::Catalog;
pub use entry::{Entry, Lens, Owner};
pub use error::{Cause, Error, Refusal};
pub use index::{Interest, Node};
pub use logs::LogOptions;
pub use mirror::{Mirror, News, Version};
pub use reach::Reach;
pub use requests::{Deletion, Effect, Written};
pub use resource::Resource;
pub use term::{Deadline, Term};
pub use topics::Topic;
pub use watch::Scope;
