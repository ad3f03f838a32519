//! Fitting a manifest to a schema.

use proptest::prelude::*;
use serde_json::{Value, json};
use tiphys_diff::Conformed;
use tiphys_manifest::Object;

fn widget(spec: Value) -> Object {
    Object::new(json!({"apiVersion": "example.test/v1", "kind": "Widget", "spec": spec}))
}

fn conform(object: &Object) -> Conformed {
    let spec = json!({"properties": {
        "size": {},
        "maybe": {"nullable": true},
        "labels": {"additionalProperties": {"type": "string"}},
        "free": {"properties": {}, "x-kubernetes-preserve-unknown-fields": true},
        "env": {
            "x-kubernetes-list-type": "map",
            "x-kubernetes-list-map-keys": ["name"],
            "items": {"properties": {"name": {}, "value": {}}},
        },
    }});
    let root = json!({
        "x-kubernetes-group-version-kind": [{"group": "example.test", "version": "v1", "kind": "Widget"}],
        "properties": {"apiVersion": {}, "kind": {}, "spec": {"allOf": [{"$ref": "#/components/schemas/Spec"}]}},
    });
    Conformed::new(
        object,
        &json!({"components": {"schemas": {"Widget": root, "Spec": spec}}}),
    )
}

#[test]
fn only_what_the_server_would_drop_is_dropped() {
    let free = json!({"any": 1, "unset": null});
    let given = widget(
        json!({"size": null, "sise": 1, "maybe": null, "labels": {"a": "1", "b": null}, "free": free}),
    );
    let conformed = conform(&given);
    let expected = json!({"maybe": null, "labels": {"a": "1"}, "free": free});
    assert_eq!(*conformed.applicable().at(&["spec"]), expected);
    assert_eq!(conformed.warnings, ["unknown field spec.sise"]);
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn repeats_leave_for_the_apply_and_return_in_order(pairs in prop::collection::vec(("[a-d]", 0..9), 0..7)) {
        let env: Value = pairs.iter().map(|(name, value)| json!({"name": name, "value": value})).collect();
        let given = widget(json!({"env": env}));
        let conformed = conform(&given);
        let applicable = conformed.applicable();
        prop_assert!(conform(&applicable).is_same_as(&applicable));
        prop_assert_eq!(conformed.has_repeats(), applicable != given);
        let restored = conformed.restore_repeats(applicable);
        prop_assert_eq!(restored.at(&["spec", "env"]), &env);
    }
}
