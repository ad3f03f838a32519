//! Watched repositories announce their changes, and recover unaided.

use std::time::Duration;

use tiphys_sandbox::Fault;
use tiphys_source::{PollInterval, Remote, RepoId};
use tokio::sync::mpsc::UnboundedReceiver;

use crate::{PATIENCE, World, commit, until};

const OFTEN: PollInterval = PollInterval::Every {
    period: Duration::from_millis(20),
    jitter: Duration::ZERO,
};

pub async fn next(changes: &mut UnboundedReceiver<RepoId>) -> RepoId {
    let change = tokio::time::timeout(PATIENCE, changes.recv()).await;
    change.ok().flatten().expect("a change")
}

#[tokio::test]
async fn a_commit_is_announced_once_and_silence_is_not() {
    let world = World::new();
    let repositories = &world.repositories;
    repositories.set_poll_interval(PollInterval::Never);
    let mut changes = repositories.changes();
    let watch = repositories.watch(&Remote::git(&world.repo.url(), ""));
    world.cached("main").await.unwrap();
    let second = commit(&world.repo, "second");

    repositories.set_poll_interval(OFTEN);
    assert_eq!(next(&mut changes).await, *watch.id());
    assert_eq!(world.cached("main").await.unwrap().revision(), second);
    let listings = repositories.counters().listings;
    until(|| repositories.counters().listings >= listings + 3).await;
    assert!(changes.is_empty());
}

#[tokio::test]
async fn polling_ends_with_the_last_watch() {
    let world = World::new();
    let (repositories, repo) = (&world.repositories, &world.repo);
    repositories.set_poll_interval(OFTEN);
    let clock = world.server.repo("clock");
    let _clock_watch = repositories.watch(&Remote::git(&clock.url(), ""));
    let mut watches = vec![
        repositories.watch(&Remote::git(&repo.url(), "")),
        repositories.watch(&Remote::git(&repo.url(), "")),
    ];
    watches.pop();
    until(|| repo.requests() >= 3).await;
    watches.pop();
    // A fresh answer comes after any poll that was under way.
    world.fresh("main").await.unwrap();
    let (requests, ticks) = (repo.requests(), clock.requests());
    until(|| clock.requests() >= ticks + 5).await;
    assert_eq!(repo.requests(), requests);
}

#[tokio::test]
async fn a_failing_repository_recovers_with_polling_off() {
    let world = World::new();
    world.repositories.set_poll_interval(PollInterval::Never);
    let mut changes = world.repositories.changes();
    let watch = world
        .repositories
        .watch(&Remote::git(&world.repo.url(), ""));
    world.repo.set_fault(Fault::Status(503));
    world.cached("main").await.unwrap_err();
    assert_eq!(next(&mut changes).await, *watch.id());

    world.repo.set_fault(Fault::None);
    assert_eq!(next(&mut changes).await, *watch.id());
    assert_eq!(world.cached("main").await.unwrap().revision(), world.first);
}

#[tokio::test]
async fn a_failed_fetch_is_retried_with_polling_off() {
    let world = World::new();
    world.repositories.set_poll_interval(PollInterval::Never);
    let mut changes = world.repositories.changes();
    let _watch = world
        .repositories
        .watch(&Remote::git(&world.repo.url(), ""));
    // This lists the refs and fetches nothing.
    world.cached("missing").await.unwrap_err();
    world.repo.set_fault(Fault::Status(503));
    let error = world.cached("main").await.unwrap_err().to_string();
    assert!(
        error.contains("cannot fetch") && error.contains("503"),
        "{error}"
    );
    world.repo.set_fault(Fault::None);

    let known = || {
        world
            .repositories
            .try_resolve(&Remote::git(&world.repo.url(), "main"))
    };
    while known().is_some_and(|result| result.is_err()) {
        next(&mut changes).await;
    }
    assert_eq!(world.cached("main").await.unwrap().revision(), world.first);
}

#[tokio::test]
async fn later_listings_run_no_git_unless_they_must() {
    let world = World::new();
    let (repositories, repo) = (&world.repositories, &world.repo);
    repo.annotated_tag("v1");
    repo.branch("ünï/code");
    let mut changes = repositories.changes();
    let list = async || {
        let before = repo.requests();
        let found = world.fresh("v1").await.unwrap();
        assert_eq!(found.revision(), world.first);
        let is_ours = repo.last_agent().starts_with("git/tiphys");
        (repo.requests() - before, is_ours)
    };
    assert_eq!(list().await, (3, false));
    assert_eq!(list().await, (1, true));
    assert!(changes.try_recv().is_err(), "it saw other refs than Git");

    repo.set_fault(Fault::Status(503));
    world.fresh("v1").await.unwrap_err();
    repo.set_fault(Fault::None);
    assert_eq!(list().await, (1, false));
    assert_eq!(list().await, (1, true));

    let moved = world.server.repo("moved");
    repo.git(&["push", "--mirror", &moved.url()]);
    repo.move_to(&moved.url());
    assert_eq!(list().await, (2, false));
    assert_eq!(list().await, (1, false));
    assert_eq!(list().await, (1, false));
}
