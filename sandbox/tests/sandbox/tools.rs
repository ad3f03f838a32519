//! Finding and installing programs. Each case runs in a child with a `PATH` and cache of its own,
//! and a script in place of the conda client, so that nothing is downloaded.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use anyhow::{Result, ensure};
use tiphys_sandbox::{ScratchDir, Tools};

use crate::{child_test, is_child};

const CLIENT: &str = r#"
PATH=/usr/bin:/bin
echo "$@" >> "$XDG_CACHE_HOME/calls"
while [ "$1" != --prefix ]; do shift; done
mkdir "$2" "$2/bin" && touch "$2/bin/helm" || exit 1
[ -z "$INTERRUPT" ] || kill -s KILL $PPID
"#;

struct Machine(ScratchDir);

impl Machine {
    /// Has every real program on its `PATH`, except for a Helm that prints `helm_version`.
    fn new(helm_version: &str) -> Result<Self> {
        let (dir, tools) = (ScratchDir::new("test")?, Tools::ensure()?);
        let programs = "etcd etcdctl kube-apiserver kube-controller-manager kubectl kustomize";
        for program in programs.split(' ') {
            symlink(tools.path(program), dir.path().join(program))?;
        }
        let helm = format!("echo {helm_version}");
        for (name, script) in [("helm", helm.as_str()), ("mamba", CLIENT)] {
            // Written by a child: were it open here while another thread forks, it could not be run.
            let write = r#"printf '#!/bin/sh\n%s\n' "$1" > "$0" && chmod +x "$0""#;
            let mut shell = Command::new("sh");
            shell.args(["-c", write, name, script]);
            ensure!(shell.current_dir(dir.path()).status()?.success());
        }
        Ok(Self(dir))
    }

    fn start(&self, variables: &[(&str, &str)]) -> Result<Child> {
        Ok(child_test("tools::finder")?
            .env("PATH", self.0.path())
            .env("XDG_CACHE_HOME", self.0.path())
            .envs(variables.iter().copied())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()?)
    }

    fn installs(&self) -> Vec<String> {
        let calls = fs::read_to_string(self.0.path().join("calls")).unwrap_or_default();
        calls.lines().map(String::from).collect()
    }

    fn prefix(&self) -> PathBuf {
        self.0.path().join("tiphys/tools/kubernetes-helm-4.2.0")
    }
}

fn helm_found_by(child: Child) -> Result<PathBuf> {
    let output = child.wait_with_output()?;
    let printed = String::from_utf8(output.stderr)?;
    ensure!(output.status.success(), "{printed}");
    Ok(printed.lines().last().unwrap_or_default().into())
}

#[test]
#[ignore = "run as a child of the other tests in this file"]
fn finder() -> Result<()> {
    if is_child() {
        let tools = Tools::ensure()?;
        let first = std::env::split_paths(&tools.search_path()).next().unwrap();
        assert_eq!(first.join("helm"), tools.path("helm"));
        eprintln!("{}", tools.path("helm").display());
    }
    Ok(())
}

#[test]
fn suitable_programs_on_path_are_used() -> Result<()> {
    let machine = Machine::new("v4.0.1+g12500dd")?;
    let helm = helm_found_by(machine.start(&[])?)?;
    assert_eq!(helm, machine.0.path().join("helm"));
    assert!(machine.installs().is_empty());
    Ok(())
}

#[test]
fn an_old_program_is_replaced_once_however_many_ask() -> Result<()> {
    let machine = Machine::new("v3.19.0+g3d8990f")?;
    let children: Vec<_> = (0..3).map(|_| machine.start(&[])).collect();
    for child in children {
        assert_eq!(helm_found_by(child?)?, machine.prefix().join("bin/helm"));
    }
    let expected = format!(
        "create --yes --override-channels --channel conda-forge --prefix {} kubernetes-helm==4.2.0",
        machine.prefix().display()
    );
    assert_eq!(machine.installs(), [expected]);
    Ok(())
}

#[test]
fn an_interrupted_install_is_done_again() -> Result<()> {
    let machine = Machine::new("v3.19.0+g3d8990f")?;
    assert!(helm_found_by(machine.start(&[("INTERRUPT", "1")])?).is_err());
    assert!(machine.prefix().join("bin/helm").exists());
    helm_found_by(machine.start(&[])?)?;
    assert_eq!(machine.installs().len(), 2);
    Ok(())
}
