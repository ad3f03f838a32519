//! Work follows change.

use std::sync::Arc;

use serde_json::json;
use tiphys_render::{Cache, ClusterInfo, Request};

use crate::{World, at, config_map, objects, with};

const RANDOM: &str =
    "{apiVersion: v1, kind: ConfigMap, metadata: {name: n{{ randNumeric 30 }} } }\n";

#[tokio::test]
async fn a_commit_renders_exactly_what_it_touched() {
    let world = World::new();
    let needs_lib = "dependencies: [{name: lib, version: 1.0.0, repository: 'file://../lib'}]";
    world.write_chart("chart", "chart", needs_lib);
    world.write_chart("lib", "lib", "");
    let files = [
        ("plain/a.yaml", &*config_map("a")),
        ("base/kustomization.yaml", "resources: [b.yaml]\n"),
        ("base/b.yaml", &config_map("b")),
        ("one/kustomization.yaml", "resources: [../base]\n"),
        ("two/kustomization.yaml", "resources: [../base]\n"),
        ("envs/used.yaml", "a: 1\n"),
    ];
    let apps = [
        at("plain"),
        at("one"),
        at("two"),
        with(
            "chart",
            json!({"helm": {"valueFiles": ["/envs/used.yaml"]}}),
        ),
    ];
    let rendered_by = async |files: &[(&str, &str)]| {
        let tree = world.commit(files).await;
        let mut rendered = Vec::new();
        for app in &apps {
            let before = world.renders();
            let revision = world.repo.git(&["rev-parse", "HEAD"]);
            let request = Request {
                revision,
                ..app.clone()
            };
            world.ok(&tree, &request).await;
            rendered.extend((world.renders() > before).then_some(&*app.source.path));
        }
        rendered.join(" ")
    };
    assert_eq!(rendered_by(&files).await, "plain one two chart");
    for (path, text, expected) in [
        ("README.md", "a", ""),
        ("plain/README.md", "a", ""),
        ("plain/sub/a.yaml", &*config_map("unread"), ""),
        ("base/unused.yaml", &config_map("unread"), ""),
        ("envs/unused.yaml", "a: 2", ""),
        ("plain/new.yaml", &config_map("new"), "plain"),
        ("one/kustomization.yaml", "bases: [../base]", "one"),
        ("base/b.yaml", &config_map("changed"), "one two"),
        ("envs/used.yaml", "a: 2", "chart"),
        ("lib/values.yaml", "a: 2", "chart"),
    ] {
        assert_eq!(rendered_by(&[(path, text)]).await, expected, "{path}");
    }
}

#[tokio::test]
async fn only_the_parameters_that_matter_count() {
    let world = World::new();
    world.write_chart("chart", "chart", "");
    let files = [
        ("plain/a.yaml", &*config_map("a")),
        ("overlay/kustomization.yaml", "resources: [a.yaml]\n"),
        ("overlay/a.yaml", &config_map("a")),
    ];
    let tree = world.commit(&files).await;
    let tagged = json!({"helm": {"parameters": [{"name": "a", "value": "$ARGOCD_APP_REVISION"}]}});
    let changes: [fn(&mut Request); 3] = [
        |request| request.revision = "f".repeat(40),
        |request| request.app_name = "other".into(),
        |request| {
            request.cluster = Arc::new(ClusterInfo {
                version: "v1.30.0".into(),
                ..ClusterInfo::default()
            });
        },
    ];
    for (request, expected) in [
        (at("plain"), [0, 0, 0]),
        (at("overlay"), [0, 0, 0]),
        (at("chart"), [0, 1, 1]),
        (with("chart", tagged), [1, 1, 1]),
    ] {
        world.ok(&tree, &request).await;
        for (change, expected) in changes.iter().zip(expected) {
            let (mut changed, before) = (request.clone(), world.renders());
            change(&mut changed);
            world.ok(&tree, &changed).await;
            assert_eq!(world.renders() - before, expected, "{changed:?}");
        }
    }
}

#[tokio::test]
async fn a_random_chart_runs_once_until_bypassed() {
    let world = World::new();
    world.write_chart("chart", "chart", "");
    let tree = world.commit(&[("chart/templates/r.yaml", RANDOM)]).await;
    let mut callers = tokio::task::JoinSet::new();
    for _ in 0..50 {
        let (renderer, tree) = (world.renderer.clone(), tree.clone());
        callers.spawn(async move { renderer.render(&tree, &at("chart"), Cache::Use).await });
    }
    let outcomes = callers.join_all().await;
    let (request, plans) = (at("chart"), world.renderer.counters().plans);
    let first = world.ok(&tree, &request).await;
    assert!(outcomes.iter().all(|other| *other == Ok(first.clone())));
    let counters = world.renderer.counters();
    assert_eq!((counters.renders, counters.hits), (1, 50));
    assert_eq!(counters.plans, plans, "a hit reads nothing");

    let again = world.renderer.render(&tree, &request, Cache::Bypass).await;
    assert_ne!(again.as_ref().unwrap().digest, first.digest);
    assert_eq!(world.render(&tree, &request).await, again);
}

#[tokio::test]
async fn a_result_in_use_outlives_eviction() {
    let world = World::with(|options| options.cache_bytes = 100);
    world.write_chart("chart", "chart", "");
    let tree = world.commit(&[("chart/templates/r.yaml", RANDOM)]).await;
    let held = world.ok(&tree, &at("chart")).await;
    let first = objects(&held);
    assert_eq!(world.renderer.counters().cache_bytes, 0);
    assert_eq!(objects(&*world.ok(&tree, &at("chart")).await), first);
    drop(held);
    assert_ne!(objects(&*world.ok(&tree, &at("chart")).await), first);
}

#[tokio::test]
async fn a_lasting_failure_is_cached_and_a_passing_one_is_not() {
    let world = World::new();
    world.write_chart("chart", "chart", "");
    let tree = world.commit(&[("chart/templates/a.yaml", "{{ x")]).await;
    let (request, work_dir) = (at("chart"), world.scratch.path().join("work"));
    std::fs::write(&work_dir, "a file is in the way").unwrap();
    let error = world.render(&tree, &request).await.unwrap_err();
    assert!(error.is_transient(), "{error}");
    std::fs::remove_file(&work_dir).unwrap();

    let first = world.fails(&tree, &request, &["templates/a.yaml:1"]).await;
    world.fails(&tree, &request, &[&first]).await;
    assert_eq!(world.renders(), 2);
    let again = world.renderer.render(&tree, &request, Cache::Bypass).await;
    assert_eq!(
        (again.unwrap_err().to_string(), world.renders()),
        (first, 3)
    );
    assert_eq!(std::fs::read_dir(work_dir).unwrap().count(), 0);
}
