use std::time::Duration;

use proptest::{prelude::*, test_runner::RngSeed};
use tiphys_manifest::GroupKind;
use tiphys_model::{
    Departure, Departures, parse_duration,
    settings::{Data, IgnoreStatus, Invalid, Settings},
};

fn parse(config: &[(&str, &str)]) -> Result<Settings, Invalid> {
    Settings::parse(
        &config
            .iter()
            .map(|(key, value)| (key.to_string(), value.to_string()))
            .collect(),
        &Data::new(),
    )
}

#[test]
fn every_fault_names_its_key() {
    let config = [
        ("application.resourceTrackingMethod", "labels"),
        ("resource.exclusions", "- kinds: [a\n"),
        ("resource.inclusions", "- kinds: Secret"),
        ("timeout.reconciliation", "soon"),
        ("tiphys.deletion-guard", "no"),
    ];
    let message = parse(&config).unwrap_err().to_string();
    for (key, _) in config {
        assert!(message.contains(key), "{key} is not in: {message}");
    }
}

#[test]
fn blank_values_and_windows_line_ends_read_like_clean_ones() {
    let clean = [
        ("resource.exclusions", "- kinds:\n  - Secret\n"),
        ("timeout.reconciliation", "60s"),
    ];
    let saved = [
        (
            "resource.exclusions",
            "\u{feff}- kinds:\r\n  - Secret\r\n  clusters:\r\n",
        ),
        ("timeout.reconciliation", "60s\r\n"),
        ("resource.inclusions", "# none\r\n"),
        ("application.resourceTrackingMethod", " "),
    ];
    assert_eq!(parse(&saved), parse(&clean));
    assert_eq!(
        parse(&clean).unwrap().poll_period,
        Some(Duration::from_secs(60))
    );
}

#[test]
fn exclusions_beat_inclusions_and_inclusions_count_per_cluster() {
    let filter = parse(&[
        (
            "resource.inclusions",
            "- {apiGroups: ['*.example.test', ''], clusters: ['https://a*']}",
        ),
        (
            "resource.exclusions",
            "- {apiGroups: [''], kinds: [Secret]}",
        ),
    ])
    .unwrap()
    .filter;
    let cases = [
        ("", "ConfigMap", "https://a", false),
        ("x.example.test", "Widget", "https://a", false),
        ("", "Secret", "https://a", true),
        ("apps", "Deployment", "https://a", true),
        ("apps", "Deployment", "https://b", false),
        ("", "Event", "https://b", true),
    ];
    for (group, kind, server, excluded) in cases {
        assert_eq!(
            filter.excludes(&GroupKind::new(group, kind), server),
            excluded,
            "{kind} on {server}"
        );
    }
}

#[test]
fn single_keys_override_the_customization_map_and_a_fault_stays_with_its_kind() {
    let settings = parse(&[
        (
            "resource.customizations",
            "apps/Deployment:\n  health.lua: old\n  actions: kept",
        ),
        ("resource.customizations.health.apps_Deployment", "new"),
        (
            "resource.customizations.ignoreDifferences.all",
            "jsonPointers: [/a]",
        ),
        (
            "resource.customizations.ignoreDifferences.Service",
            "jsonPointers: {",
        ),
        ("resource.compareoptions", "ignoreResourceStatusField: off"),
    ])
    .unwrap();
    let of = |group, kind| {
        settings
            .customizations
            .iter()
            .filter(move |each| each.applies_to(&GroupKind::new(group, kind)))
    };
    let deployment: Vec<_> = of("apps", "Deployment")
        .map(|each| (&*each.health_lua, &*each.actions, each.ignored.is_ok()))
        .collect();
    assert_eq!(deployment, [("", "", true), ("new", "kept", true)]);
    assert_eq!(
        of("", "Service")
            .map(|each| each.ignored.is_ok())
            .collect::<Vec<_>>(),
        [true, false]
    );
    assert_eq!(
        settings.compare.ignore_resource_status_field,
        IgnoreStatus::None
    );
}

#[test]
fn a_single_switch_beats_strict_and_an_application_beats_the_settings() {
    let global = parse(&[
        ("tiphys.compatibility", "strict"),
        ("tiphys.deletion-guard", "true"),
    ])
    .unwrap()
    .departures;
    assert_eq!(global, Departures::NONE.with(Departure::DeletionGuard));
    let annotations = |key: &str| (key == "tiphys.dev/compatibility").then_some("default");
    assert_eq!(
        global.layered("tiphys.dev/", annotations, &mut Vec::new()),
        Departures::default()
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn durations_add_up(hours in 0..999_u64, minutes in 0..99_u64, milliseconds in 0..9999_u64) {
        let expected = Duration::from_millis((hours * 60 + minutes) * 60_000 + milliseconds);
        prop_assert_eq!(parse_duration(&format!("{hours}h{minutes}m{milliseconds}ms")), Ok(expected));
    }

    #[test]
    fn a_duration_that_is_not_understood_is_quoted(text in "[0-9.hmsµé -]{0,8}") {
        if let Err(error) = parse_duration(&text) {
            let quoted = format!("{text:?}");
            prop_assert!(error.to_string().starts_with(&quoted));
        }
    }
}
