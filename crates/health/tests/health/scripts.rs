//! Users' Lua checks.

use tiphys_health::{CustomCheck, ReadyCondition, Rules};
use tiphys_manifest::GroupKind;

use crate::object;

fn check(pattern: &str, lua: &str) -> CustomCheck {
    CustomCheck {
        pattern: pattern.into(),
        lua: lua.into(),
        open_libs: false,
    }
}

fn shown(rules: &Rules, kind: &str, fields: &str) -> String {
    match rules.assess(&object(kind, fields), ReadyCondition::Use) {
        Ok(Some(health)) => format!("{} {}", health.status, health.message),
        Ok(None) => "None".into(),
        Err(error) => error.to_string(),
    }
}

fn run(lua: &str) -> String {
    let rules = Rules::new(&[check("example.com/A", lua)]);
    shown(
        &rules,
        "example.com/v1/A",
        "status: {conditions: [Ready=True/Fine]}",
    )
}

#[test]
fn results_become_health() {
    for (lua, expected) in [
        (
            "for _, c in ipairs(obj.status.conditions) do
               return {status = 'Suspended', message = c.reason}
             end",
            "Suspended Fine",
        ),
        ("return {Status = 'Degraded', Message = 7}", "Degraded 7"),
        ("return {}", "None"),
        ("", "Healthy Ready is True: Fine"),
        ("return", "None"),
    ] {
        assert_eq!(run(lua), expected);
    }
    assert!(run("return {status = 'healthy'}").starts_with("Unknown The Lua check gave"));
}

#[test]
fn errors_name_the_setting_and_the_line() {
    for (lua, cause) in [
        ("\nif then", "line 2: unexpected symbol near 'then'"),
        (
            "while true do end",
            "the script ran too long and was stopped",
        ),
        (
            "return 'Healthy'",
            "the script returned something other than a table with a status",
        ),
        (
            "return string.len('')",
            "line 1: attempt to index global 'string' (a nil value); \
             the string and math libraries need useOpenLibs",
        ),
    ] {
        let setting = "resource.customizations.health.example.com_A in argocd-cm";
        assert_eq!(run(lua), format!("{setting}: {cause}"));
    }
}

#[test]
fn open_libraries_are_per_check() {
    let lua = "return {status = 'Healthy', message = obj.kind:lower()}";
    let open = CustomCheck {
        open_libs: true,
        ..check("ConfigMap", lua)
    };
    let rules = Rules::new(&[open, check("Secret", lua)]);
    assert_eq!(shown(&rules, "v1/ConfigMap", ""), "Healthy configmap");
    assert!(shown(&rules, "v1/Secret", "").ends_with("need useOpenLibs"));
}

#[test]
fn the_most_specific_pattern_wins_and_beats_built_in_rules() {
    let patterns = [
        "*/*",
        "*.example.com/*",
        "*.example.com/Long*",
        "a.example.com/LongA",
    ];
    let lua = |pattern| format!("return {{status = 'Missing', message = '{pattern}'}}");
    let rules = Rules::new(&patterns.map(|pattern| check(pattern, &lua(pattern))));
    let kinds = [
        "apps/v1/Deployment",
        "a.b.example.com/v1/B",
        "a.example.com/v1/LongB",
        "a.example.com/v1/LongA",
    ];
    for (kind, pattern) in kinds.into_iter().zip(patterns) {
        assert_eq!(shown(&rules, kind, ""), format!("Missing {pattern}"));
    }
    assert!(rules.assesses(&GroupKind::new("other.org", "A")));
    assert!(!rules.assesses(&GroupKind::new("", "ConfigMap")));
}

#[test]
fn no_script_can_pass_a_deleted_object_or_an_unseen_workload() {
    let rules = Rules::new(&[check("apps/Deployment", "return {status = 'Healthy'}")]);
    for (fields, expected) in [
        (
            "metadata: {generation: 2}, status: {observedGeneration: 2}",
            "Healthy",
        ),
        (
            "metadata: {generation: 2}, status: {observedGeneration: 1}",
            "Progressing",
        ),
        ("metadata: {generation: 1}", "Progressing"),
        ("metadata: {deletionTimestamp: now}", "Progressing"),
    ] {
        assert!(
            shown(&rules, "apps/v1/Deployment", fields).starts_with(expected),
            "{fields}"
        );
    }
}
