//! Lists the files of `deploy/chart`, to be built into the crate.

use std::{env, error::Error, fs, path::Path};

/// Relative to this crate, where Cargo runs the script.
const CHART: &str = "../../deploy/chart";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={CHART}");
    let mut rows = Vec::new();
    for dir in ["", "definitions/", "files/", "templates/"] {
        for entry in fs::read_dir(Path::new(CHART).join(dir))? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            if entry.file_type()?.is_file() && !name.starts_with('.') {
                // No absolute path, since several checkouts may share one target directory.
                let (name, path) = (format!("{dir}{name}"), format!("/{CHART}/{dir}{name}"));
                let path = format!("concat!(env!(\"CARGO_MANIFEST_DIR\"), {path:?})");
                rows.push(format!("({name:?}, include_str!({path})),\n"));
            }
        }
    }
    rows.sort();
    let list = Path::new(&env::var("OUT_DIR")?).join("files.rs");
    Ok(fs::write(list, format!("&[\n{}]", rows.concat()))?)
}
