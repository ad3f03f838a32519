//! Health through the crate's public API.

mod cases;
mod reference;
mod scripts;

use serde_json::{Value, json};
use tiphys_manifest::{Object, read};

/// An object of `group/version/Kind`, from YAML in which a condition may be written as
/// `Type=Status/Reason@generation`, with the last two optional.
fn object(kind: &str, fields: &str) -> Object {
    let fields = read::value(&format!("{{{fields}}}"));
    let mut value = fields.unwrap_or_else(|error| panic!("{kind}: {error}"));
    expand_conditions(&mut value);
    let (api_version, kind) = kind.rsplit_once('/').unwrap_or_default();
    let mut object = Object::new(value);
    object.set(&["apiVersion"], api_version);
    object.set(&["kind"], kind);
    object
}

fn expand_conditions(value: &mut Value) {
    match value {
        Value::Object(map) => map.values_mut().for_each(expand_conditions),
        Value::Array(items) => items.iter_mut().for_each(expand_conditions),
        Value::String(text) => {
            let Some((name, rest)) = text.split_once('=') else {
                return;
            };
            let (rest, generation) = rest.split_once('@').unwrap_or((rest, ""));
            let (status, reason) = rest.split_once('/').unwrap_or((rest, ""));
            *value = json!({
                "type": name, "status": status, "reason": reason,
                "observedGeneration": generation.parse::<i64>().ok(),
            });
        }
        _ => {}
    }
}
