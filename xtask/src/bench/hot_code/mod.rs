//! `cargo xtask hot-code`: lists the functions that the daemons run, for the linker to put together.

mod prefixes;

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use tiphys_sandbox::{GitServer, Port, ScratchDir, Serve, Tools, plain_http, workspace_root};

use super::layout;
use super::observer::Observer;
use super::{SETTLE, create_all, fresh_cluster, operator};
use crate::server::Server;
use crate::{application, build};

const LIST: &str = "crates/tiphys/hot-code.txt";
const APPS: usize = 10;
/// Stands in for `tiphys`, which is beside it.
const WRAPPER: &str = r#"#!/bin/sh
case $1 in serve | operator)
  exec valgrind --tool=callgrind --demangle=no --callgrind-out-file="${0%/*}/calls" "${0%/*}/real" "$@"
esac
exec "${0%/*}/real" "$@"
"#;

#[derive(clap::Args)]
pub struct Options {
    /// Run this `tiphys`, a release build with its symbols, and build nothing
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<()> {
    Tools::ensure()?;
    output(Command::new("valgrind").arg("--version"))?;
    let binary = match &options.binary {
        Some(binary) => std::path::absolute(binary)?,
        None => build::with_symbols("tiphys")?,
    };
    let (functions, dir) = (functions(&binary)?, ScratchDir::new("hot-code")?);
    let mut sizes = prefixes::Sizes::new();
    for function in &functions {
        *sizes.entry(function.stem.clone()).or_default() += function.size;
    }
    let wrapper = &dir.path().join("tiphys");
    symlink(&binary, dir.path().join("real"))?;
    fs::write(wrapper, WRAPPER)?;
    fs::set_permissions(wrapper, fs::Permissions::from_mode(0o755))?;
    let mut text = String::from("# Written by `cargo xtask hot-code`, and read by build.rs.\n");
    let mut add = |title: &str| -> Result<()> {
        let used = called(&dir.path().join("calls"), &functions)?;
        let prefixes = prefixes::take(&mut sizes, &used);
        println!("{title}: {} prefixes", prefixes.len());
        text += &format!("# {title}\n{}\n", prefixes.join("\n"));
        Ok(())
    };
    let all = async {
        end(&mut operator::Instances::start(wrapper, 2).await?.operator).await?;
        add("The operator")?;
        serve(wrapper, 0).await?;
        add("Serving")?;
        serve(wrapper, APPS).await?;
        add("Syncing")
    };
    crate::until_interrupted(all)?.context("interrupted")?;
    Ok(fs::write(workspace_root().join(LIST), text)?)
}

/// With apps, it syncs them and then a commit.
async fn serve(wrapper: &Path, apps: usize) -> Result<()> {
    let cluster = fresh_cluster(wrapper, json!({}), std::iter::empty()).await?;
    let port = Port::reserve()?;
    let metrics = port.to_string();
    let mut server = Server::start_with(&cluster, wrapper, &["--metrics-listen", &metrics])?;
    server.wait_until_ready().await?;
    let repo = GitServer::start()?.repo("hot");
    for greeting in ["Hello", "Changed"].into_iter().filter(|_| apps > 0) {
        layout::write(&repo, apps, layout::kind)?;
        layout::write_app(&repo, 0, layout::kind(0), greeting)?;
        let observer = Observer::new(cluster.client(), apps).await?;
        let observer = observer.at(&repo.commit(greeting));
        if greeting == "Hello" {
            let app = |number| layout::application(number, layout::kind(number), &repo.url());
            create_all(&application::api(cluster.client()), (0..apps).map(app)).await?;
        } else {
            server.serve.webhook(&repo.url()).await?;
        }
        server.during(observer.all_done(Instant::now())).await?;
    }
    plain_http::get(&metrics, "/metrics").await?;
    end(&mut server.serve).await
}

/// Callgrind writes its file at the end.
async fn end(daemon: &mut Serve) -> Result<()> {
    tokio::time::sleep(SETTLE).await;
    let status = daemon.process.terminate()?;
    ensure!(status.success(), "{}", daemon.process.log_tail());
    Ok(())
}

/// One symbol. Functions that compiled to the same code share an address.
struct Function {
    address: u64,
    size: u64,
    symbol: String,
    stem: String,
}

fn functions(binary: &Path) -> Result<Vec<Function>> {
    let mut functions = Vec::new();
    for line in output(Command::new("nm").arg("--print-size").arg(binary))?.lines() {
        if let [address, size, "t" | "T", symbol] = Vec::from_iter(line.split(' '))[..]
            && let Some(stem) = prefixes::stem(symbol)
        {
            functions.push(Function {
                address: u64::from_str_radix(address, 16)?,
                size: u64::from_str_radix(size, 16)?,
                symbol: symbol.into(),
                stem: stem.into(),
            });
        }
    }
    ensure!(!functions.is_empty(), "{} has no symbols", binary.display());
    Ok(functions)
}

/// Callgrind names a function once, as `fn=(7) NAME` or `cfn=(7) NAME`, and adds `'2` in a recursion.
fn called(file: &Path, functions: &[Function]) -> Result<BTreeSet<String>> {
    let text = fs::read_to_string(file).context("Callgrind has written nothing")?;
    fs::remove_file(file)?;
    let symbol = |line| str::split_once(line, "fn=(")?.1.split([' ', '\'']).nth(1);
    let symbols = BTreeSet::from_iter(text.lines().filter_map(symbol));
    let named = functions.iter().filter(|it| symbols.contains(&*it.symbol));
    let addresses = BTreeSet::from_iter(named.map(|it| it.address));
    let all = functions
        .iter()
        .filter(|it| addresses.contains(&it.address));
    Ok(all.map(|it| it.stem.clone()).collect())
}

fn output(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = (command.output()).with_context(|| format!("this needs {program} on PATH"))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{program} failed: {complaint}");
    Ok(String::from_utf8(output.stdout)?)
}
