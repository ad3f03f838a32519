//! Our CustomResourceDefinitions, derived from the types so that the two cannot disagree.

use schemars::{JsonSchema, generate::SchemaSettings};
use serde_json::{Value, json};
use tiphys_manifest::Object;

use crate::{
    AppProject, Application,
    appset::ApplicationSet,
    images::{self, ImageUpdater},
    names::{GROUP, VERSION},
};

/// Every CRD that Tiphys needs.
pub fn all() -> Vec<Object> {
    // The server drops a priority of 0, so one that was written out would conflict in a later apply.
    let column = |name, path| json!({"name": name, "type": "string", "jsonPath": path});
    let wide =
        |name, path| json!({"name": name, "type": "string", "jsonPath": path, "priority": 10});
    let columns = vec![
        column("Sync Status", ".status.sync.status"),
        column("Health Status", ".status.health.status"),
        wide("Revision", ".status.sync.revision"),
        wide("Project", ".spec.project"),
    ];
    vec![
        // These two have no status subresource: one write clears `operation` and records its result.
        definition::<Application>(
            "Application",
            &["app", "apps"],
            json!({"additionalPrinterColumns": columns}),
        ),
        definition::<AppProject>("AppProject", &["appproj", "appprojs"], json!({})),
        definition::<ApplicationSet>(
            "ApplicationSet",
            &["appset", "appsets"],
            json!({"subresources": {"status": {}}}),
        ),
        image_updater(),
    ]
}

fn image_updater() -> Object {
    let column = |name: &str, of_type: &str, field: &str| json!({"name": name, "type": of_type, "jsonPath": format!(".status.{field}")});
    let columns = [
        column("Apps", "integer", "applicationsMatched"),
        column("Images", "integer", "imagesManaged"),
        column("Last Updated", "date", "lastUpdatedAt"),
        column(
            "Ready",
            "string",
            r#"conditions[?(@.type=="Ready")].status"#,
        ),
    ];
    let version = json!({"subresources": {"status": {}}, "additionalPrinterColumns": columns});
    let mut crd = definition::<ImageUpdater>("ImageUpdater", &[], version);
    let name = format!("imageupdaters.{}", images::GROUP);
    crd.set(&["metadata", "labels", "app.kubernetes.io/name"], &*name);
    crd.set(&["metadata", "name"], name);
    crd.set(&["spec", "group"], images::GROUP);
    crd.remove(&["spec", "names", "shortNames"]);
    crd
}

/// `version` has what is particular to the kind.
fn definition<T: JsonSchema>(kind: &str, short_names: &[&str], mut version: Value) -> Object {
    let singular = kind.to_lowercase();
    let name = format!("{singular}s.{GROUP}");
    version["name"] = VERSION.into();
    version["served"] = true.into();
    version["storage"] = true.into();
    version["schema"] = json!({"openAPIV3Schema": schema::<T>()});
    Object::new(json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {
            "name": name,
            "labels": {"app.kubernetes.io/name": name, "app.kubernetes.io/part-of": "argocd"},
        },
        "spec": {
            "group": GROUP,
            "scope": "Namespaced",
            "names": {
                "kind": kind,
                "listKind": format!("{kind}List"),
                "singular": singular,
                "plural": format!("{singular}s"),
                "shortNames": short_names,
            },
            "versions": [version],
        },
    }))
}

fn schema<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    let mut root = settings
        .into_generator()
        .into_root_schema_for::<T>()
        .to_value();
    make_structural(&mut root);
    root["properties"]["apiVersion"] = json!({"type": "string"});
    root["properties"]["kind"] = json!({"type": "string"});
    root["properties"]["metadata"] = json!({"type": "object"});
    root
}

/// Reduces JSON Schema to what Kubernetes accepts. An optional field is absent, never null.
fn make_structural(schema: &mut Value) {
    let Some(map) = schema.as_object_mut() else {
        return;
    };
    if let Some(Value::Array(choices)) = map.remove("anyOf")
        && let Some(Value::Object(present)) = choices.into_iter().next()
    {
        for (key, value) in present {
            map.entry(key).or_insert(value);
        }
    }
    map.retain(|key, _| !matches!(key.as_str(), "$schema" | "title" | "default"));
    for (key, value) in map {
        match (key.as_str(), &mut *value) {
            ("type", Value::Array(types)) => *value = types.first().cloned().unwrap_or_default(),
            ("properties", Value::Object(fields)) => fields.values_mut().for_each(make_structural),
            ("items" | "additionalProperties", _) => make_structural(value),
            _ => {}
        }
    }
}
