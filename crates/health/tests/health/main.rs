//! Health through the crate's public API.

mod reference;
