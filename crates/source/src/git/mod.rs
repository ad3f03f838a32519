//! Git itself: the program for the network, the bare clone it fills, and the objects in that.

mod clone;
mod message;
mod objects;
mod program;

pub(crate) use clone::BareClone;
pub use objects::Commit;
pub(crate) use objects::{Item, Objects};
pub(crate) use program::Program;
