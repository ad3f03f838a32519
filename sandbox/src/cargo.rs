//! Running Cargo from a program that Cargo started.

use std::env;
use std::path::Path;
use std::process::Command;

/// The checkout that this was compiled from.
pub fn workspace_root() -> &'static Path {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    package.parent().unwrap_or(package)
}

/// `cargo`, without the variables that describe our own package. Some build scripts watch those,
/// and would be rerun at every switch between this Cargo and the user's.
pub fn cargo() -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            command.env_remove(&name);
        }
    }
    command
}
