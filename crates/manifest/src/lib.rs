//! Kubernetes objects as data: reading and writing them, their keys, field paths and ownership sets.

mod digest;
mod key;
mod object;
pub mod read;
pub mod write;

pub use digest::{Digest, Hasher};
pub use key::{GroupKind, Key};
pub use object::{Object, Packed};
