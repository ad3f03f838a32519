//! The built-in actions: when each is offered, and what it writes.

use serde_json::json;
use tiphys_action::Actions;

use crate::{menu, object, run};

const ROLLOUT: &str = "argoproj.io/v1alpha1/Rollout";
const STABLE: &str = "status: {currentPodHash: a, stableRS: a}";
const ABORTED: &str = "status: {currentPodHash: b, stableRS: a, abort: true}";
const AT_A_PAUSE: &str = "
spec: {paused: true, strategy: {canary: {steps: [{setWeight: 10}, {pause: {}}]}}}
status: {currentPodHash: b, stableRS: a, currentStepIndex: 1, pauseConditions: [{reason: Step}]}";
const DONE: &str = "status: {conditions: [{type: Complete, status: 'True'}]}";

#[test]
fn offers_follow_the_state() {
    for (kind, state, expected) in [
        ("v1/ConfigMap", "", ""),
        ("apps/v1/DaemonSet", "", "restart"),
        ("apps/v1/StatefulSet", "", "restart scale"),
        ("apps/v1/Deployment", "", "pause restart (resume) scale"),
        (
            "apps/v1/Deployment",
            "spec: {paused: true}",
            "(pause) restart resume scale",
        ),
        ("batch/v1/CronJob", "", "create-job (resume) suspend"),
        (
            "batch/v1/Job",
            "spec: {suspend: true}",
            "resume (suspend) terminate",
        ),
        ("batch/v1/Job", DONE, "(resume) (suspend) (terminate)"),
        (
            ROLLOUT,
            STABLE,
            "(abort) pause (promote-full) restart (resume) (retry) (skip-current-step)",
        ),
        (
            ROLLOUT,
            AT_A_PAUSE,
            "abort (pause) promote-full restart resume (retry) skip-current-step",
        ),
        (
            ROLLOUT,
            ABORTED,
            "(abort) pause promote-full restart (resume) retry (skip-current-step)",
        ),
    ] {
        assert_eq!(menu(&Actions::default(), &object(kind, state)), expected);
    }
}

#[test]
fn each_writes_only_what_it_changes() {
    let now = "2030-01-02T03:04:05Z";
    let stamp = json!({"metadata": {"annotations": {"kubectl.kubernetes.io/restartedAt": now}}});
    let unpaused = json!({"spec": {"paused": false}});
    for (kind, state, command, expected) in [
        (
            "apps/v1/DaemonSet",
            "",
            "restart",
            json!([{"spec": {"template": stamp}}]),
        ),
        (
            "apps/v1/StatefulSet",
            "",
            "scale replicas=0",
            json!([{"spec": {"replicas": 0}}]),
        ),
        (
            "apps/v1/Deployment",
            "spec: {replicas: 2}",
            "scale replicas=2",
            json!([]),
        ),
        (
            "apps/v1/Deployment",
            "spec: {replicas: 2}",
            "pause",
            json!([{"spec": {"paused": true}}]),
        ),
        (
            "apps/v1/Deployment",
            "spec: {paused: true}",
            "resume",
            json!([{"spec": {"paused": null}}]),
        ),
        (
            "batch/v1/CronJob",
            "",
            "suspend",
            json!([{"spec": {"suspend": true}}]),
        ),
        ("batch/v1/Job", DONE, "terminate", json!([])),
        (
            ROLLOUT,
            STABLE,
            "restart",
            json!([{"spec": {"restartAt": now}}]),
        ),
        (ROLLOUT, STABLE, "promote-full", json!([])),
        (
            ROLLOUT,
            ABORTED,
            "retry",
            json!([{"status": {"abort": false}}]),
        ),
        (
            ROLLOUT,
            AT_A_PAUSE,
            "abort",
            json!([{"status": {"abort": true}}]),
        ),
        (
            ROLLOUT,
            AT_A_PAUSE,
            "promote-full",
            json!([{"status": {"promoteFull": true}}, unpaused]),
        ),
        (
            ROLLOUT,
            AT_A_PAUSE,
            "resume",
            json!([{"status": {"pauseConditions": null}}, unpaused]),
        ),
        (
            ROLLOUT,
            AT_A_PAUSE,
            "skip-current-step",
            json!([{"status": {"currentStepIndex": 2, "pauseConditions": null}}, unpaused]),
        ),
    ] {
        let written = run(&Actions::default(), &object(kind, state), command);
        assert_eq!(written, expected, "{kind} {command}");
    }
}

#[test]
fn bad_requests_are_refused() {
    let refusal = |command| {
        run(
            &Actions::default(),
            &object("apps/v1/Deployment", ""),
            command,
        )
    };
    for command in [
        "scale",
        "scale replicas=",
        "scale replicas=-1",
        "scale replicas=1.5",
        "scale replicas=2147483648",
    ] {
        let expected = "the parameter `replicas` must be a whole number from 0 to 2147483647";
        assert_eq!(refusal(command), expected);
    }
    assert_eq!(
        refusal("abort"),
        "the action `abort` is not supported for apps/Deployment"
    );
}
