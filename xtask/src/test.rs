//! `cargo xtask test`: the Rust tests, a short soak, and the tests of the web UI.

use std::ffi::OsString;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use tiphys_sandbox::{Tools, cargo, workspace_root};

use crate::{build, demo, soak};

pub fn run(arguments: &[OsString]) -> Result<()> {
    let tools = Tools::ensure()?;
    let names_a_package = (arguments.iter())
        .map(|argument| argument.to_string_lossy())
        .take_while(|argument| argument != "--")
        .any(|argument| argument.starts_with("-p") || argument.starts_with("--package"));
    succeed(
        cargo()
            .arg("test")
            .args((!names_a_package).then_some("--workspace"))
            .args(arguments)
            .env("GOGC", "300")
            .env("PATH", tools.search_path()),
    )?;
    let selects_nothing =
        |argument: &OsString| argument == "--locked" || argument == "--no-fail-fast";
    if !arguments.iter().all(selects_nothing) {
        return Ok(());
    }
    soak::run(&soak::Options::short(build::tested_program("tiphys")?))?;
    ui(&[])
}

/// `arguments` go to Playwright.
pub fn ui(arguments: &[OsString]) -> Result<()> {
    let dir = workspace_root().join("ui");
    let npm = |arguments: &[&str]| succeed(Command::new("npm").args(arguments).current_dir(&dir));
    npm(&[
        "install",
        "--no-save",
        "--ignore-scripts",
        "--no-audit",
        "--no-fund",
    ])?;
    npm(&["test"])?;
    let playwright = [
        "npm".into(),
        "--prefix".into(),
        dir.into(),
        "run".into(),
        "e2e".into(),
        "--".into(),
    ];
    demo::run(&demo::Options {
        binary: Some(build::tested_program("tiphys")?),
        sso: true,
        command: [&playwright, arguments].concat(),
        ..demo::Options::default()
    })
}

fn succeed(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let status = command
        .status()
        .with_context(|| format!("cannot start {program}"))?;
    ensure!(status.success(), "{program} failed");
    Ok(())
}
