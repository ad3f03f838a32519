//! Keeps a Secret's values out of the messages that the server or a webhook sends back.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::Value;
use tiphys_manifest::Object;

const MASK: &str = "********";
/// A shorter value is masked only where it stands alone, or it would garble ordinary words.
const DISTINCTIVE_LENGTH: usize = 6;

/// `message` without the values of `object`, if that is a Secret: as text, encoded or quoted.
pub fn redact(message: &str, object: &Object) -> String {
    if !object.key().is_secret() {
        return message.to_owned();
    }
    let mut values = Vec::new();
    for field in ["data", "stringData"] {
        collect(object.at(&[field]), &mut values);
    }
    let decoded = |value: &String| String::from_utf8(STANDARD.decode(value).ok()?).ok();
    values.extend(values.iter().filter_map(decoded).collect::<Vec<_>>());
    let mut forms = Vec::new();
    for value in values {
        let quoted = Value::from(&*value).to_string();
        forms.extend([STANDARD.encode(&value), quoted.trim_matches('"').to_owned()]);
        forms.extend(value.lines().map(|line| line.trim().to_owned()));
    }
    forms.retain(|form| !form.is_empty());
    forms.sort_by_key(|form| std::cmp::Reverse(form.len()));
    forms
        .iter()
        .fold(message.to_owned(), |message, form| mask(&message, form))
}

fn collect(value: &Value, values: &mut Vec<String>) {
    match value {
        Value::Null => {}
        Value::String(text) => values.push(text.clone()),
        Value::Array(items) => items.iter().for_each(|item| collect(item, values)),
        Value::Object(map) => map.values().for_each(|child| collect(child, values)),
        scalar => {
            values.push(scalar.to_string());
            values.extend(scalar.as_f64().and_then(with_exponent));
        }
    }
}

/// As Go prints a large or small number: `7.25e+07`.
fn with_exponent(number: f64) -> Option<String> {
    let text = format!("{number:e}");
    let (digits, exponent) = text.split_once('e')?;
    Some(format!("{digits}e{:+03}", exponent.parse::<i32>().ok()?))
}

fn mask(message: &str, secret: &str) -> String {
    let mut masked = String::new();
    let mut rest = message;
    while let Some((before, after)) = rest.split_once(secret) {
        masked.push_str(before);
        let in_a_word =
            masked.ends_with(char::is_alphanumeric) || after.starts_with(char::is_alphanumeric);
        masked.push_str(if in_a_word && secret.len() < DISTINCTIVE_LENGTH {
            secret
        } else {
            MASK
        });
        rest = after;
    }
    masked + rest
}
