//! Starts a tool with as little reach as the kernel can enforce.
//!
//! Planning has already refused every path that leads outside. This is the second wall.

use std::{
    io,
    path::{Path, PathBuf},
};

use tokio::process::{Child, Command};

/// Lets the child use `workspace`, and run `programs` with the system's libraries. Under Landlock
/// it can open no other file, and no TCP connection. Blocks, and needs a Tokio runtime.
#[cfg(target_os = "linux")]
pub(super) fn spawn(
    mut command: Command,
    programs: &[PathBuf],
    workspace: &Path,
) -> io::Result<Child> {
    let runtime = tokio::runtime::Handle::current();
    // Landlock binds a thread for good, and the children it starts. So this thread does nothing else.
    let start = || {
        let _runtime = runtime.enter();
        linux::restrict_thread(programs, workspace).map_err(io::Error::other)?;
        command.spawn().inspect(linux::limit_memory)
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().spawn_scoped(scope, start)?;
        thread.join().map_err(|_| io::Error::other("interrupted"))?
    })
}

#[cfg(not(target_os = "linux"))]
pub(super) fn spawn(mut command: Command, _: &[PathBuf], _: &Path) -> io::Result<Child> {
    command.spawn()
}

#[cfg(target_os = "linux")]
mod linux {
    use std::{
        path::{Path, PathBuf},
        sync::Once,
    };

    use landlock::{
        ABI, Access, AccessFs, AccessNet, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError,
        RulesetStatus, Scope, path_beneath_rules,
    };
    use rustix::process::{Pid, Resource, Rlimit, prlimit};

    /// Older kernels enforce the part of it that they know.
    const VERSION: ABI = ABI::V6;
    /// What a dynamically linked program, or a wrapper script, needs.
    const SYSTEM: &[&str] = &[
        "/bin",
        "/lib",
        "/lib64",
        "/usr/bin",
        "/usr/lib",
        "/usr/lib64",
        "/usr/local/lib",
        "/nix/store",
        "/etc/ld.so.cache",
    ];
    const MAX_MEMORY: u64 = 4 << 30;

    pub fn restrict_thread(programs: &[PathBuf], workspace: &Path) -> Result<(), RulesetError> {
        let (all, read) = (AccessFs::from_all(VERSION), AccessFs::from_read(VERSION));
        let status = Ruleset::default()
            .handle_access(all)?
            .handle_access(AccessNet::from_all(VERSION))?
            .scope(Scope::from_all(VERSION))?
            .create()?
            .add_rules(path_beneath_rules(SYSTEM, read))?
            .add_rules(path_beneath_rules(programs, read))?
            .add_rules(path_beneath_rules(
                [workspace, Path::new("/dev/null")],
                all & !AccessFs::Execute,
            ))?
            .restrict_self()?;
        if status.ruleset == RulesetStatus::NotEnforced {
            static SAID: Once = Once::new();
            SAID.call_once(|| tracing::info!("this kernel has no Landlock to confine tools with"));
        }
        Ok(())
    }

    pub fn limit_memory(child: &tokio::process::Child) {
        let limit = Rlimit {
            current: Some(MAX_MEMORY),
            maximum: Some(MAX_MEMORY),
        };
        if let Some(pid) = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
            // It fails only if the child has ended, or has a lower limit already.
            let _ = prlimit(Some(pid), Resource::Data, limit);
        }
    }

    #[cfg(test)]
    mod tests {
        use std::{
            fs,
            net::{TcpListener, TcpStream},
            time::Duration,
        };

        use landlock::{CompatLevel, Compatible};
        use tiphys_source::process::{self, Limits};

        use super::*;

        fn kernel_has(abi: ABI) -> bool {
            let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
            let ruleset = ruleset.handle_access(AccessFs::from_all(abi));
            let has = ruleset.and_then(Ruleset::create).is_ok();
            if !has {
                eprintln!("skipped: this kernel has no Landlock {abi:?}");
            }
            has
        }

        #[tokio::test]
        async fn a_child_reads_its_workspace_and_nothing_beside_it() {
            if !kernel_has(ABI::V1) {
                return;
            }
            let dir = tempfile::tempdir().unwrap();
            let workspace = dir.path().join("workspace");
            fs::create_dir(&workspace).unwrap();
            fs::write(workspace.join("own"), "own").unwrap();
            fs::write(dir.path().join("marker"), "marker").unwrap();
            let programs = [process::find(Path::new("cat")).unwrap()];
            let mut command = process::command(&programs[0]);
            command.current_dir(&workspace).args(["own", "../marker"]);
            let child = super::super::spawn(command, &programs, &workspace).unwrap();
            let limits = Limits {
                time: Duration::from_secs(60),
                output: 100,
            };
            assert_eq!(process::finish(child, limits).await.unwrap().stdout, b"own");
            assert_eq!(fs::read(dir.path().join("marker")).unwrap(), b"marker");
        }

        #[test]
        fn a_restricted_thread_cannot_connect() {
            if !kernel_has(ABI::V5) {
                return;
            }
            let dir = tempfile::tempdir().unwrap();
            let listener = TcpListener::bind("127.0.0.1:0").unwrap();
            let address = listener.local_addr().unwrap();
            let confined = std::thread::spawn(move || {
                restrict_thread(&[], dir.path()).unwrap();
                (TcpStream::connect(address).is_ok(), dir)
            });
            assert!(!confined.join().unwrap().0);
            assert!(TcpStream::connect(address).is_ok());
        }
    }
}
