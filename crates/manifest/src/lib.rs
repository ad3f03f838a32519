//! Kubernetes objects as data: reading and writing them, their keys, field paths and ownership sets.

mod digest;
mod fields;
mod key;
mod nulls;
mod object;
mod packed;
mod path;
pub mod read;
pub mod write;

pub use digest::{Digest, Hasher};
pub use fields::{FieldSet, Manager};
pub use key::{GroupKind, Key};
pub use nulls::drop_nulls;
pub use object::Object;
pub use packed::Packed;
pub use path::{Path, Step};
