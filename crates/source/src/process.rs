//! Running another program within limits: no inherited environment, a deadline, bounded output,
//! and no child left behind.

use std::{
    env, io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::{ExitStatus, Stdio},
    time::Duration,
};

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::{
    io::{AsyncRead, AsyncReadExt},
    process::{Child, Command},
};

/// Standard error past this many bytes is dropped.
const MAX_STDERR: u64 = 64 << 10;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub time: Duration,
    /// Bytes of standard output.
    pub output: u64,
}

pub struct Output {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("did not finish within {0:?}")]
    Timeout(Duration),
    #[error("printed more than the limit of {0} bytes")]
    TooMuchOutput(u64),
    #[error("could not be run: {0}")]
    Io(#[from] io::Error),
}

/// Finds a program as a shell would: a bare name on `PATH`, anything else as a path.
pub fn find(program: &Path) -> Option<PathBuf> {
    let runnable = |path: PathBuf| {
        let metadata = path.metadata().ok()?;
        (metadata.is_file() && metadata.permissions().mode() & 0o111 != 0)
            .then(|| std::path::absolute(path).ok())?
    };
    if program.components().count() > 1 {
        return runnable(program.into());
    }
    env::split_paths(&env::var_os("PATH")?).find_map(|dir| runnable(dir.join(program)))
}

/// A command with an empty environment and a process group of its own, for [`finish`].
pub fn command(program: &Path) -> Command {
    let mut command = Command::new(program);
    command
        .env_clear()
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .process_group(0)
        .kill_on_drop(true);
    command
}

/// Waits for a child made from [`command`]. When a limit is passed or the future is dropped, the
/// child and its descendants are killed.
pub async fn finish(child: Child, limits: Limits) -> Result<Output, Failure> {
    let mut group = Group(child);
    let (stdout, stderr) = (group.0.stdout.take(), group.0.stderr.take());
    let run = async {
        let (stdout, stderr) =
            tokio::try_join!(read_stdout(stdout, limits.output), read_stderr(stderr))?;
        Ok(Output {
            status: group.0.wait().await?,
            stdout,
            stderr,
        })
    };
    let result = tokio::time::timeout(limits.time, run).await;
    result.unwrap_or(Err(Failure::Timeout(limits.time)))
}

async fn read_stdout(pipe: Option<impl AsyncRead + Unpin>, limit: u64) -> Result<Vec<u8>, Failure> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        let mut pipe = pipe.take(limit.saturating_add(1));
        pipe.read_to_end(&mut bytes).await?;
    }
    if bytes.len() as u64 > limit {
        return Err(Failure::TooMuchOutput(limit));
    }
    Ok(bytes)
}

async fn read_stderr(pipe: Option<impl AsyncRead + Unpin>) -> Result<String, Failure> {
    let mut bytes = Vec::new();
    if let Some(mut pipe) = pipe {
        (&mut pipe).take(MAX_STDERR).read_to_end(&mut bytes).await?;
        tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await?;
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

struct Group(Child);

impl Drop for Group {
    fn drop(&mut self) {
        // A child has an id only until it is reaped, so this never signals a reused one.
        let leader = self
            .0
            .id()
            .and_then(|id| Pid::from_raw(id.try_into().ok()?));
        if let Some(leader) = leader {
            let _ = kill_process_group(leader, Signal::KILL);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str) -> Child {
        let mut command = command(Path::new("/bin/sh"));
        command.args(["-c", script]).spawn().unwrap()
    }

    #[tokio::test]
    async fn a_timeout_kills_grandchildren_too() {
        let mut child = shell("sleep 600 & echo started; wait");
        let mut pipe = child.stdout.take().unwrap();
        pipe.read_exact(&mut [0; 8]).await.unwrap();
        let limits = Limits {
            time: Duration::from_millis(10),
            output: 100,
        };
        let result = finish(child, limits).await;
        assert!(matches!(result, Err(Failure::Timeout(_))));
        // The pipe ends only once `sleep`, which holds it open, is gone.
        let mut rest = Vec::new();
        let end = tokio::time::timeout(Duration::from_secs(60), pipe.read_to_end(&mut rest));
        assert_eq!(end.await.unwrap().unwrap(), 0);
    }

    #[tokio::test]
    async fn output_is_bounded() {
        let limits = Limits {
            time: Duration::from_secs(60),
            output: 4,
        };
        let output = finish(shell("printf 1234"), limits).await.unwrap();
        assert_eq!(output.stdout, b"1234");
        let result = finish(shell("while :; do echo more; done"), limits).await;
        assert!(matches!(result, Err(Failure::TooMuchOutput(4))));
    }
}
