//! The Git server, as the `git` program sees it.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use tiphys_sandbox::{Fault, GitServer, ScratchDir, eventually};

fn command(dir: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new("git");
    command
        .env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .current_dir(dir)
        .args([
            "-c",
            "user.name=Test",
            "-c",
            "user.email=test@tiphys.invalid",
        ])
        .args(arguments);
    command
}

fn git(dir: &Path, arguments: &[&str]) -> Result<String> {
    let output = command(dir, arguments).output()?;
    let stderr = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{stderr}");
    Ok(String::from_utf8(output.stdout)?.trim().to_owned())
}

#[test]
fn a_clone_holds_what_was_committed() -> Result<()> {
    let (server, scratch) = (GitServer::start()?, ScratchDir::new("test")?);
    let (source, repo) = (server.repo("source"), server.repo("team/app"));
    source.write("deep/a.yaml", "a: 1\r\n");
    source.symlink("link", "deep/a.yaml");
    source.write("gone/b.yaml", "b: 1");
    repo.copy_dir(source.work_dir(), "copy");
    repo.commit("Copy");
    repo.remove("copy/gone");
    let commit = repo.commit("Remove");

    git(scratch.path(), &["clone", &repo.url(), "."])?;
    let head = git(scratch.path(), &["log", "-1", "--format=%H %an"])?;
    assert_eq!(head, format!("{commit} Tiphys sandbox"));
    let files = git(scratch.path(), &["ls-files"])?;
    assert_eq!(files, "copy/deep/a.yaml\ncopy/link");
    let link = scratch.path().join("copy/link");
    assert!(link.is_symlink());
    assert_eq!(fs::read(link)?, b"a: 1\r\n");
    assert_eq!((repo.requests(), source.requests()), (3, 0));
    Ok(())
}

#[test]
fn branches_tags_and_force_pushes_are_published() -> Result<()> {
    let repo = GitServer::start()?.repo("app");
    let first = repo.commit("First");
    repo.tag("light");
    repo.branch("next");
    let second = repo.commit("Second");
    repo.annotated_tag("heavy");
    repo.branch("main");
    repo.commit("Regretted");
    repo.force_reset(&first);

    let tag = repo.git(&["rev-parse", "heavy"]);
    assert_eq!(
        git(repo.work_dir(), &["ls-remote", &repo.url()])?,
        format!(
            "{first}\tHEAD\n{first}\trefs/heads/main\n{second}\trefs/heads/next\n\
             {tag}\trefs/tags/heavy\n{second}\trefs/tags/heavy^{{}}\n{first}\trefs/tags/light"
        )
    );
    Ok(())
}

#[test]
fn speaks_version_2_with_gzip_and_takes_pushes() -> Result<()> {
    let (repo, scratch) = (GitServer::start()?.repo("app"), ScratchDir::new("test")?);
    // Git compresses a request once it passes a kilobyte: here, one line for each tag.
    repo.commit("First");
    for number in 0..30 {
        repo.git(&["tag", "--message=Tag", &format!("v{number}")]);
    }
    repo.git(&["push", "--tags", "origin"]);
    let clone = command(scratch.path(), &["clone", &repo.url(), "."])
        .envs([("GIT_TRACE_CURL", "1"), ("GIT_TRACE_PACKET", "1")])
        .output()?;
    let trace = String::from_utf8_lossy(&clone.stderr);
    assert!(clone.status.success(), "{trace}");
    assert!(trace.contains("< version 2"), "{trace}");
    assert!(trace.contains("Content-Encoding: gzip"), "{trace}");

    git(scratch.path(), &["commit", "--allow-empty", "-m", "Pushed"])?;
    git(scratch.path(), &["push"])?;
    repo.git(&["pull", "--ff-only"]);
    assert_eq!(repo.git(&["log", "-1", "--format=%s"]), "Pushed");
    Ok(())
}

#[test]
fn https_needs_the_generated_authority() -> Result<()> {
    let server = GitServer::start_https()?;
    let repo = server.repo("app");
    let commit = repo.commit("First");
    let refused = git(repo.work_dir(), &["ls-remote", &repo.url()]).unwrap_err();
    assert!(refused.to_string().contains("certificate"), "{refused}");
    let trust = format!("http.sslCAInfo={}", server.ca_file().display());
    let listed = git(repo.work_dir(), &["-c", &trust, "ls-remote", &repo.url()])?;
    assert!(listed.starts_with(&commit));
    Ok(())
}

#[tokio::test]
async fn a_fault_hits_one_repository_until_it_is_lifted() -> Result<()> {
    let server = GitServer::start()?;
    let (broken, sound) = (server.repo("broken"), server.repo("sound"));
    let list = |url: &str| git(sound.work_dir(), &["ls-remote", url]);
    let missing = list(&format!("{}/missing.git", server.url())).unwrap_err();
    assert!(missing.to_string().contains("not found"), "{missing}");

    broken.set_fault(Fault::Status(503));
    let error = list(&broken.url()).unwrap_err();
    assert!(error.to_string().contains("error: 503"), "{error}");

    broken.set_fault(Fault::Hang);
    let before = broken.requests();
    let mut hung = command(sound.work_dir(), &["ls-remote", &broken.url()]).spawn()?;
    eventually("the request arrives", || async {
        ensure!(broken.requests() > before);
        Ok(())
    })
    .await?;
    list(&sound.url())?;
    assert_eq!(hung.try_wait()?, None);
    broken.set_fault(Fault::None);
    assert!(hung.wait()?.success());
    Ok(())
}
