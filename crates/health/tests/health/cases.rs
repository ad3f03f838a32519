//! The rules, by the cases in `cases/`.
//!
//! A line there is a comment, a kind, or an indented verdict (or `None`) with an object's fields.

use serde_json::{Value, json};
use tiphys_health::{ReadyCondition, Rules, reports_freshness};
use tiphys_manifest::{GroupKind, Object};
use tiphys_model::{Health, HealthStatus};

use crate::object;

const FILES: [&str; 2] = [
    include_str!("cases/builtin.txt"),
    include_str!("cases/custom.txt"),
];

fn cases() -> impl Iterator<Item = (&'static str, Object)> {
    let mut kind = "";
    let lines = FILES.into_iter().flat_map(str::lines);
    let lines = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.filter_map(move |line| {
        let Some(case) = line.strip_prefix("  ") else {
            kind = line;
            return None;
        };
        let (verdict, fields) = case.split_once(' ').unwrap_or((case, ""));
        Some((verdict, object(kind, fields)))
    })
}

fn assess(object: &Object) -> Option<Health> {
    let health = Rules::default().assess(object, ReadyCondition::Use);
    health.unwrap_or_else(|error| panic!("{error}"))
}

#[test]
fn each_case_gets_its_verdict_and_a_reason() {
    let mut wrong = Vec::new();
    for (expected, object) in cases() {
        let health = assess(&object);
        let verdict = health
            .as_ref()
            .map_or("None".into(), |h| h.status.to_string());
        let unexplained = |h: &Health| h.status != HealthStatus::Healthy && h.message.is_empty();
        if verdict != expected || health.iter().any(unexplained) {
            wrong.push(format!("{health:?}, not {expected}: {}", object.value()));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_status_of_an_earlier_generation_is_never_healthy() {
    let mut checked = 0;
    for (_, mut object) in cases().filter(|(verdict, _)| *verdict == "Healthy") {
        if object.at(&["status", "observedGeneration"]).is_null() {
            continue;
        }
        object.set(&["metadata", "generation"], 99);
        let status = assess(&object).map(|health| health.status);
        assert_eq!(
            status,
            Some(HealthStatus::Progressing),
            "{}",
            object.value()
        );
        checked += 1;
    }
    assert!(checked > 10);
}

#[test]
fn a_field_of_the_wrong_type_never_removes_a_rule_or_panics() {
    fn pointers(value: &Value, here: String, all: &mut Vec<String>) {
        for (key, child) in value.as_object().into_iter().flatten() {
            pointers(child, format!("{here}/{}", key.replace('/', "~1")), all);
        }
        for (index, child) in value.as_array().into_iter().flatten().enumerate() {
            pointers(child, format!("{here}/{index}"), all);
        }
        all.push(here);
    }
    let odd = json!([null, true, "x", i64::MIN, i64::MAX, 0.5, [null], {"a": []}]);
    for (_, object) in cases().filter(|(_, o)| Rules::default().assesses(&o.group_kind())) {
        let mut places = Vec::new();
        for part in ["spec", "status", "metadata"] {
            pointers(object.at(&[part]), format!("/{part}"), &mut places);
        }
        for (place, odd) in places
            .iter()
            .flat_map(|p| odd.as_array().unwrap().iter().map(move |v| (p, v)))
        {
            let mut object = object.clone();
            if let Some(value) = object.value_mut().pointer_mut(place) {
                *value = odd.clone();
                assert!(assess(&object).is_some(), "{}", object.value());
            }
        }
    }
}

#[test]
fn messages_say_what_is_wrong() {
    for (kind, fields, expected) in [
        (
            "apps/v1/Deployment",
            "spec: {replicas: 3}, status: {updatedReplicas: 1}",
            "1 of 3 Pods updated",
        ),
        (
            "v1/Pod",
            "status: {containerStatuses: [{name: web, state: {waiting: {reason: ErrImagePull}}}]}",
            "Container web is in ErrImagePull",
        ),
        (
            "keda.sh/v1/ScaledObject",
            "status: {conditions: [{type: Ready, status: 'False', message: no target}]}",
            "no target",
        ),
        (
            "keda.sh/v1/ScaledObject",
            "status: {conditions: [Ready=Unknown/Starting]}",
            "Ready is Unknown: Starting",
        ),
        (
            "argoproj.io/v1/Workflow",
            "status: {phase: Failed, message: step 2 failed}",
            "status.phase is Failed: step 2 failed",
        ),
    ] {
        assert_eq!(assess(&object(kind, fields)).unwrap().message, expected);
    }
    let long = format!("status: {{phase: Pending, message: {}}}", "€".repeat(5000));
    assert_eq!(
        assess(&object("v1/Pod", &long)).unwrap().message,
        "€".repeat(682)
    );
}

#[test]
fn ignoring_the_ready_condition_leaves_the_rules_per_kind() {
    let rules = Rules::default();
    for (group, kind, has_rule) in [
        ("keda.sh", "ScaledObject", true),
        ("example.com", "A", false),
    ] {
        let ready = object(
            &format!("{group}/v1/{kind}"),
            "status: {conditions: [Ready=True]}",
        );
        let health = rules.assess(&ready, ReadyCondition::Ignore).unwrap();
        assert_eq!(health.is_some(), has_rule);
        assert_eq!(rules.assesses(&GroupKind::new(group, kind)), has_rule);
    }
}

#[test]
fn freshness_comes_from_the_kind_or_the_generation() {
    for (kind, status, fresh) in [
        ("apps/v1/Deployment", "", true),
        ("v1/ConfigMap", "", true),
        ("batch/v1/Job", "", true),
        ("v1/Pod", "", false),
        ("autoscaling/v2/HorizontalPodAutoscaler", "", false),
        (
            "admissionregistration.k8s.io/v1/MutatingWebhookConfiguration",
            "",
            false,
        ),
        ("example.com/v1/A", "conditions: [Ready=True]", false),
        ("example.com/v1/A", "observedGeneration: 1", false),
        ("example.com/v1/A", "observedGeneration: 2", true),
        ("example.com/v1/A", "conditions: [Ready=True@2]", true),
        (
            "example.com/v1/A",
            "observedGeneration: 2, conditions: [Ready=True@1]",
            false,
        ),
    ] {
        let fields = format!("metadata: {{generation: 2}}, status: {{{status}}}");
        assert_eq!(
            reports_freshness(&object(kind, &fields)),
            fresh,
            "{kind} {status}"
        );
    }
}
