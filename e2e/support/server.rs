//! Running the binary under test.

use std::{path::Path, process::Command};

use anyhow::{Context, Result, ensure};
use tiphys_sandbox::{Port, Process, Tools, eventually};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

/// The binary, with Helm and Kustomize on its path and nothing else from our environment.
pub fn tiphys() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tiphys"));
    command
        .env_clear()
        .env("PATH", Tools::ensure().unwrap().search_path());
    command
}

pub struct Server {
    pub process: Process,
    port: Port,
}

impl Server {
    pub fn start(kubeconfig: &Path, namespace: &str, dir: &Path) -> Result<Self> {
        let port = Port::reserve()?;
        let mut command = tiphys();
        command
            .args([
                "serve",
                "--insecure",
                "--log-level=debug",
                "--namespace",
                namespace,
            ])
            .args(["--listen", &port.to_string(), "--cache-dir"])
            .arg(dir.join("cache"))
            .env("KUBECONFIG", kubeconfig);
        let log = dir.join(format!(
            "{}.log",
            tiphys_sandbox::Timestamp::now().as_nanosecond()
        ));
        Ok(Self {
            process: Process::spawn(&mut command, log)?,
            port,
        })
    }

    /// The status code and the body.
    pub async fn get(&self, path: &str) -> Result<(u16, String)> {
        let mut stream = TcpStream::connect(self.port.to_string()).await?;
        stream
            .write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes())
            .await?;
        let mut answer = String::new();
        stream.read_to_string(&mut answer).await?;
        let (head, body) = answer.split_once("\r\n\r\n").context("no answer")?;
        Ok((
            head.split(' ').nth(1).context("no status")?.parse()?,
            body.into(),
        ))
    }

    pub async fn ready(&self) -> Result<()> {
        eventually("Tiphys is ready", || async {
            let (code, body) = self.get("/readyz").await?;
            ensure!(code == 200, body);
            Ok(())
        })
        .await
    }
}

/// The test harness shows this only for a test that failed.
impl Drop for Server {
    fn drop(&mut self) {
        eprintln!("The end of Tiphys's log:\n{}", self.process.log_tail());
    }
}
