//! Builds the workspace's programs, wherever Cargo is set to put them.

use std::path::PathBuf;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tiphys_sandbox::cargo;

#[derive(Clone, Copy)]
pub enum Profile {
    Dev,
    Release,
}

/// Builds the program of the same name as `package` and returns its path.
pub fn program(package: &str, profile: Profile) -> Result<PathBuf> {
    let profile = match profile {
        Profile::Dev => "dev",
        Profile::Release => "release",
    };
    built(
        package,
        &["build", "--package", package, "--profile", profile],
    )
}

/// Release builds of several, which share their dependencies.
pub fn optimised<const N: usize>(packages: [&str; N]) -> Result<[PathBuf; N]> {
    let mut arguments = vec!["build", "--release"];
    arguments.extend(packages.iter().flat_map(|package| ["--package", package]));
    let mut programs = packages.map(PathBuf::from);
    for (program, package) in programs.iter_mut().zip(packages) {
        *program = built(package, &arguments)?;
    }
    Ok(programs)
}

/// A release build that is not stripped.
pub fn with_symbols(package: &str) -> Result<PathBuf> {
    let arguments = ["rustc", "--release", "--package", package, "--bin", package];
    built(package, &[&arguments[..], &["--", "-Cstrip=none"]].concat())
}

/// [`program`] with the features that the tests give its dependencies, so that none is built twice.
pub fn tested_program(package: &str) -> Result<PathBuf> {
    built(package, &["test", "--workspace", "--test=e2e", "--no-run"])
}

fn built(package: &str, arguments: &[&str]) -> Result<PathBuf> {
    let output = cargo()
        .args([arguments[0], "--message-format=json-render-diagnostics"])
        .args(&arguments[1..])
        .stderr(Stdio::inherit())
        .output()
        .context("cannot start cargo")?;
    ensure!(output.status.success(), "{package} did not build");
    String::from_utf8_lossy(&output.stdout)
        .lines()
        .filter_map(|line| serde_json::from_str::<Value>(line).ok())
        .filter(|message| message["target"]["name"] == package)
        .find_map(|message| message["executable"].as_str().map(PathBuf::from))
        .with_context(|| format!("cargo built no program named {package}"))
}
