//! Actions through the crate's public API.

mod builtin;
mod cluster;
mod scripts;

use serde_json::{Value, json};
use tiphys_action::{Actions, Effect};
use tiphys_manifest::{Object, read};

fn object(kind: &str, rest: &str) -> Object {
    let (api_version, kind) = kind.rsplit_once('/').unwrap_or_default();
    let mut object = Object::new(read::value(rest).unwrap_or_else(|error| panic!("{error}")));
    object.set(&["apiVersion"], api_version);
    object.set(&["kind"], kind);
    object.set(&["metadata", "name"], "web");
    object.set(&["metadata", "namespace"], "shop");
    object
}

/// Each action's name, in brackets if it is disabled.
fn menu(actions: &Actions, object: &Object) -> String {
    let offers = actions
        .available(object)
        .unwrap_or_else(|error| panic!("{error}"));
    let names = offers.into_iter().map(|offer| match offer.disabled {
        true => format!("({})", offer.name),
        false => offer.name,
    });
    names.collect::<Vec<_>>().join(" ")
}

/// Runs `NAME` or `NAME PARAM=VALUE`, and gives the bodies of the writes in order, or the error.
fn run(actions: &Actions, object: &Object, command: &str) -> Value {
    let (name, param) = command.split_once(' ').unwrap_or((command, ""));
    let params = param.split_once('=').map(|(k, v)| (k.into(), v.into()));
    let now = "2030-01-02T03:04:05.678Z".parse().unwrap_or_default();
    let effects = match actions.run(object, name, &params.into_iter().collect(), now) {
        Ok(effects) => effects,
        Err(error) => return json!(error.to_string()),
    };
    let bodies = effects.into_iter().flat_map(|effect| match effect {
        Effect::Create(created) => [Some(created.into_value()), None],
        Effect::Patch {
            key,
            api_version,
            merge_patch,
            status_patch,
        } => {
            assert_eq!((key, &*api_version), (object.key(), object.api_version()));
            [status_patch, merge_patch]
        }
    });
    bodies.flatten().collect()
}
