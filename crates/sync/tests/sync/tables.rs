//! Annotations, the order of tasks, and the arithmetic of retries.

use jiff::Timestamp;
use serde_json::{Value, json};
use tiphys_manifest::Object;
use tiphys_model::{OperationState, Phase, SyncPhase::*, SyncRequest};
use tiphys_sync::{
    Attempt, DeletePolicy::*, HookType, Input, Next, Outcome, Target, Traits, conclude, record,
    retry_at, step,
};

use crate::model::{Cluster, Faults, Random, key_of};

const HOOK: &str = "argocd.argoproj.io/hook";
const POLICY: &str = "argocd.argoproj.io/hook-delete-policy";
const WAVE: &str = "argocd.argoproj.io/sync-wave";
const HELM: &str = "helm.sh/hook";
const WEIGHT: &str = "helm.sh/hook-weight";

fn object(kind: &str, name: &str, annotations: Value) -> Object {
    let (namespace, name) = name.split_once('/').unwrap_or(("", name));
    let api_version = match kind {
        "CustomResourceDefinition" => "apiextensions.k8s.io/v1",
        "Widget" => "example.test/v1",
        _ => "v1",
    };
    Object::new(json!({
        "apiVersion": api_version,
        "kind": kind,
        "metadata": {"name": name, "namespace": namespace, "annotations": annotations},
        "spec": {"group": "example.test", "names": {"kind": "Widget"}},
    }))
}

#[test]
fn hook_types_and_policies() {
    let [pre, post] = [PreSync, PostSync].map(HookType::Sync);
    let cases = [
        (json!({}), None),
        (json!({HELM: "crd-install"}), None),
        (
            json!({HOOK: "PostSync, PreSync,PreSync"}),
            Some((vec![pre, post], vec![BeforeCreation])),
        ),
        (
            json!({HOOK: "Skip", HELM: "pre-install"}),
            Some((vec![], vec![BeforeCreation])),
        ),
        (
            json!({HELM: "test,post-rollback"}),
            Some((vec![], vec![BeforeCreation])),
        ),
        (
            json!({HOOK: "PostSync", HELM: "pre-install"}),
            Some((vec![post], vec![BeforeCreation])),
        ),
        (
            json!({HELM: "pre-install,pre-upgrade,post-delete"}),
            Some((vec![pre, HookType::PostDelete], vec![BeforeCreation])),
        ),
        (
            json!({HOOK: "PreSync", POLICY: "HookFailed", "helm.sh/hook-delete-policy": "hook-succeeded"}),
            Some((vec![pre], vec![Failed, Succeeded])),
        ),
    ];
    for (annotations, expected) in cases {
        let traits = Traits::of(&object("Job", "a", annotations.clone()));
        assert_eq!(
            traits
                .hook()
                .map(|hook| (hook.types.clone(), hook.delete.clone())),
            expected,
            "{annotations}"
        );
    }
}

#[test]
fn waves_and_mistakes() {
    let cases = [
        (json!({}), 0, ""),
        (json!({WAVE: "-3", WEIGHT: "7"}), -3, ""),
        (json!({WAVE: "+02"}), 2, ""),
        (json!({WEIGHT: "7"}), 7, ""),
        (json!({WAVE: "1.5", WEIGHT: "7"}), 7, "wave 7 is used"),
        (json!({WAVE: "99999999999999999999"}), 0, "wave 0 is used"),
        (json!({HOOK: "presync"}), 0, "which never runs"),
        (
            json!({HOOK: "PreSync", POLICY: "HookSuceeded"}),
            0,
            "which is ignored",
        ),
    ];
    for (annotations, wave, ending) in cases {
        let object = object("Job", "a", annotations.clone());
        let mistakes = Traits::mistakes(&object).concat();
        assert_eq!(Traits::of(&object).wave, wave, "{annotations}");
        assert!(
            mistakes.ends_with(ending) && mistakes.is_empty() == ending.is_empty(),
            "{annotations}: {mistakes}"
        );
    }
}

/// The names in each batch of a sync into an empty cluster.
fn batches(objects: &[Object]) -> String {
    let target = |object: &Object| {
        let traits = Traits::of(object);
        Target {
            key: object.key(),
            hook_type: traits.hook().map(|hook| hook.types[0]),
            traits,
            ..Target::default()
        }
    };
    let targets: Vec<Target> = objects.iter().map(target).collect();
    let (mut cluster, mut state, mut batches) =
        (Cluster::default(), OperationState::default(), Vec::new());
    state.operation.sync = Some(SyncRequest::default());
    let attempt = Attempt::of_sync("uid", &state);
    for _ in 0..100 {
        let (live, saved) = (cluster.live(), state.clone());
        let input = Input {
            attempt: &attempt,
            targets: &targets,
            prunable: &[],
            live: &live,
            confirmed: false,
            settling_until: None,
        };
        if let Next::Act(actions) = step(&input, &mut state, &saved) {
            let applies = actions
                .iter()
                .filter(|action| matches!(action, tiphys_sync::Action::Apply { .. }));
            batches.push(
                applies
                    .map(|action| &*key_of(action, &targets).name)
                    .collect::<Vec<_>>()
                    .join(" "),
            );
            let done = actions
                .into_iter()
                .map(|action| (action.clone(), cluster.perform(&action, &targets).unwrap()));
            record(&input, &mut state, done.collect()).unwrap();
        }
        cluster.tick(Faults::None, &mut Random(0));
    }
    batches.retain(|batch| !batch.is_empty());
    batches.join(", ")
}

#[test]
fn order_is_phase_wave_kind_and_name_with_definitions_first() {
    let plain = |kind, name| object(kind, name, json!({}));
    let cases = [
        (
            vec![
                plain("Widget", "w"),
                plain("Deployment", "d"),
                plain("Secret", "b"),
                plain("Secret", "a"),
            ],
            "a b, d, w",
        ),
        (
            vec![
                object("Secret", "ten", json!({WAVE: "10"})),
                object("Job", "two", json!({WAVE: "2"})),
            ],
            "two, ten",
        ),
        (
            vec![
                object("Secret", "post", json!({HOOK: "PostSync", WAVE: "-9"})),
                plain("Secret", "main"),
                object("Job", "pre", json!({HOOK: "PreSync", WAVE: "9"})),
            ],
            "pre, main, post",
        ),
        (
            vec![
                object("Namespace", "used", json!({WAVE: "3"})),
                object("Namespace", "unused", json!({WAVE: "3"})),
                object("CustomResourceDefinition", "crd", json!({WAVE: "3"})),
                object("Job", "used/pre", json!({HOOK: "PreSync"})),
                plain("Widget", "used/w"),
            ],
            "used, pre, crd, w, unused",
        ),
    ];
    for (objects, expected) in cases {
        assert_eq!(batches(&objects), expected);
    }
}

#[test]
fn retries() {
    let cases = [
        (json!({}), 0, None),
        (json!({"limit": 5}), 0, Some(5)),
        (json!({"limit": 5}), 4, Some(80)),
        (json!({"limit": 5}), 5, None),
        (json!({"limit": -1}), 1_000_000, Some(180)),
        (
            json!({"limit": 9, "backoff": {"duration": "2", "factor": 3}}),
            2,
            Some(18),
        ),
        (
            json!({"limit": 9, "backoff": {"duration": "1m", "maxDuration": "90s"}}),
            1,
            Some(90),
        ),
        (
            json!({"limit": 9, "backoff": {"duration": "10ms", "factor": -4}}),
            3,
            Some(1),
        ),
        (
            json!({"limit": 9, "backoff": {"duration": "soon"}}),
            0,
            None,
        ),
    ];
    for (retry, retry_count, pause) in cases {
        let mut state = OperationState {
            retry_count,
            ..OperationState::default()
        };
        state.operation.retry = serde_json::from_value(retry.clone()).unwrap();
        let mut terminated = state.clone();
        conclude(
            &mut state,
            Outcome::Failed("cause".into()),
            Timestamp::UNIX_EPOCH,
        );
        assert_eq!(retry_at(&state).map(Timestamp::as_second), pause, "{retry}");
        assert_eq!(state.phase.is_finished(), pause.is_none(), "{retry}");
        conclude(
            &mut terminated,
            Outcome::Terminated(String::new()),
            Timestamp::UNIX_EPOCH,
        );
        assert_eq!(terminated.phase, Phase::Failed);
    }
}
