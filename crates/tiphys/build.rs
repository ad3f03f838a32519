//! Has the linker put the functions in `hot-code.txt` together, in a release build for Linux.
//!
//! Linux maps a program in blocks of 64 KiB, so a few MiB of scattered functions would make most of
//! it resident. A list that is out of date costs only memory.

use std::{env, error::Error, fs, path::Path};

const LIST: &str = "hot-code.txt";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={LIST}");
    let variable = |name| env::var(name).unwrap_or_default();
    // LLD and GNU ld read such a script. One that the builder has chosen, such as mold, may not.
    let flags = variable("CARGO_ENCODED_RUSTFLAGS");
    let has_usual_linker = variable("RUSTC_LINKER").is_empty()
        && !["fuse-ld", "ld-path", "linker"]
            .iter()
            .any(|word| flags.contains(word));
    if variable("PROFILE") != "release"
        || variable("CARGO_CFG_TARGET_OS") != "linux"
        || !has_usual_linker
    {
        return Ok(());
    }
    let list = fs::read_to_string(LIST)?;
    let prefixes = (list.lines()).filter(|line| line.starts_with('_'));
    let rules = prefixes.map(|it| format!("*(.text.{it}* .text.unlikely.{it}*)\n"));
    let rules = String::from_iter(rules);
    let script = Path::new(&env::var("OUT_DIR")?).join("hot-code.ld");
    let text = format!("SECTIONS {{ .text.hot : {{\n{rules}}} }} INSERT BEFORE .text;\n");
    fs::write(&script, text)?;
    println!("cargo::rustc-link-arg-bins=-T{}", script.display());
    Ok(())
}
