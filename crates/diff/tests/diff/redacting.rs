//! A Secret's values in the server's messages.

use base64::{Engine, engine::general_purpose::STANDARD};
use proptest::prelude::*;
use serde_json::{Value, json};
use tiphys_diff::{normalize, redact};
use tiphys_manifest::Object;

fn secret(value: Value) -> Object {
    Object::new(json!({"apiVersion": "v1", "kind": "Secret", "stringData": {"key": value}}))
}

#[test]
fn numbers_and_lines_are_masked_and_ordinary_words_are_not() {
    for (value, message, expected) in [
        (json!(73914682), "Value:7.3914682e+07}", "Value:********}"),
        (json!("one line\n  another"), "at another", "at ********"),
        (json!("a"), "invalid value a", "invalid value ********"),
    ] {
        assert_eq!(redact(message, &secret(value)), expected);
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn no_form_of_a_value_survives(value in r#"[A-Z0-9]{3}[A-Z0-9"\\é ]{0,20}[A-Z0-9]{3}"#, folded: bool) {
        let mut secret = secret(json!(value));
        if folded {
            normalize(&mut secret);
        }
        let message = format!("got {value}, {value:?}, x{}", STANDARD.encode(&value));
        prop_assert_eq!(redact(&message, &secret), r#"got ********, "********", x********"#);
    }
}
