use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::json;
use tiphys_manifest::Object;
use tiphys_model::{Tracking, TrackingMethod, names::TRACKING_ID};

fn object(api_version: &str, kind: &str, namespace: &str, name: &str) -> Object {
    Object::new(
        json!({"apiVersion": api_version, "kind": kind, "metadata": {"namespace": namespace, "name": name}}),
    )
}

fn by(method: TrackingMethod) -> Tracking {
    Tracking {
        method,
        ..Tracking::default()
    }
}

#[test]
fn a_cluster_scoped_object_is_stamped_with_the_destination_namespace() {
    let mut role = object(
        "rbac.authorization.k8s.io/v1",
        "ClusterRole",
        "",
        "system:reader",
    );
    Tracking::default().stamp(&mut role, "team_shop", "prod");
    assert_eq!(
        role.annotation(TRACKING_ID),
        Some("team_shop:rbac.authorization.k8s.io/ClusterRole:prod/system:reader")
    );
    assert_eq!(Tracking::default().owner(&role), Some("team_shop"));
}

#[test]
fn a_crd_is_never_stamped() {
    let crd = object(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        "",
        "a.example.test",
    );
    let mut stamped = crd.clone();
    by(TrackingMethod::AnnotationAndLabel).stamp(&mut stamped, "shop", "prod");
    assert_eq!(stamped, crd);
}

#[test]
fn installation_ids_must_match_both_ways() {
    let with_id = |id: &str| Tracking {
        installation_id: id.into(),
        ..Tracking::default()
    };
    for (written, read) in [("", ""), ("a", "a"), ("a", ""), ("", "a"), ("a", "b")] {
        let mut map = object("v1", "ConfigMap", "prod", "x");
        with_id(written).stamp(&mut map, "shop", "prod");
        assert_eq!(
            with_id(read).owner(&map).is_some(),
            written == read,
            "{written:?} {read:?}"
        );
    }
}

#[test]
fn the_informative_label_is_cut_to_a_valid_value() {
    let (tracking, app) = (
        by(TrackingMethod::AnnotationAndLabel),
        format!("{}-b", "a".repeat(62)),
    );
    let mut map = object("v1", "ConfigMap", "prod", "x");
    tracking.stamp(&mut map, &app, "prod");
    assert_eq!(
        map.label("app.kubernetes.io/instance"),
        Some(&*"a".repeat(62))
    );
    assert_eq!(tracking.owner(&map), Some(&*app));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_copied_annotation_names_only_its_own_object(
        [from, to] in proptest::array::uniform2(("(v1|a/v1)", "[AB]", "[ab]", "[a:]{1,2}")),
    ) {
        let mut original = object(&from.0, &from.1, &from.2, &from.3);
        Tracking::default().stamp(&mut original, "shop", "prod");
        let mut copy = object(&to.0, &to.1, &to.2, &to.3);
        copy.set(&["metadata", "annotations", TRACKING_ID], original.annotation(TRACKING_ID));
        prop_assert_eq!(Tracking::default().owner(&original), Some("shop"));
        prop_assert_eq!(Tracking::default().owner(&copy).is_some(), from == to);
    }
}
