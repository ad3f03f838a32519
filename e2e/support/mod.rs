//! What the end-to-end tests share.

mod app;
mod fixtures;
mod server;
mod world;

pub use anyhow::{Result, ensure};
pub use app::*;
pub use fixtures::*;
pub use serde_json::{Value, json};
pub use server::{Server, tiphys};
pub use tiphys_sandbox::{Timestamp, eventually};
pub use world::{Crds, World};
