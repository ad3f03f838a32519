//! Manifests that `kubectl apply` accepts and server-side apply refuses, fitted to the cluster's
//! own schema: those with fields that the schema lacks, a `null` that it forbids, or a repeated
//! list key.

use serde_json::{Map, Value, json};
use tiphys_manifest::{Object, Path, Step};
use tiphys_model::names::LAST_APPLIED;

/// All of an object's annotations together may hold 256 KiB.
const MAX_LAST_APPLIED: usize = 200 * 1024;

pub struct Conformed {
    /// Without the unknown fields and forbidden nulls, which the server would drop anyway.
    whole: Object,
    /// Each list that repeats a key, with the keys of its items in order.
    repeats: Vec<(Path, Vec<Step>)>,
    /// One for each unknown field and repeated key.
    pub warnings: Vec<String>,
}

impl Conformed {
    /// `openapi` is the OpenAPI v3 document of the object's group and version.
    pub fn new(object: &Object, openapi: &Value) -> Self {
        let identity =
            json!({"group": object.group(), "version": object.version(), "kind": object.kind()});
        let describes = |schema: &&Value| {
            schema["x-kubernetes-group-version-kind"]
                .as_array()
                .is_some_and(|kinds| kinds.contains(&identity))
        };
        let mut whole = object.clone();
        let mut walk = Walk {
            openapi,
            repeats: Vec::new(),
            warnings: Vec::new(),
        };
        if let Some(schema) = openapi["components"]["schemas"]
            .as_object()
            .and_then(|all| all.values().find(describes))
        {
            walk.value(whole.value_mut(), schema, &Path::default());
        }
        Self {
            whole,
            repeats: walk.repeats,
            warnings: walk.warnings,
        }
    }

    /// Repeated keys can only be written by a create or an update. Dropping one would not do: an
    /// `env` entry may refer to its namesake, and two ports may differ only in name.
    pub fn has_repeats(&self) -> bool {
        !self.repeats.is_empty()
    }

    /// The manifest as server-side apply accepts it, with one item for each key.
    pub fn applicable(&self) -> Object {
        let mut object = self.whole.clone();
        for (path, keys) in &self.repeats {
            if let Some(Value::Array(list)) = path.get_mut(object.value_mut()) {
                let mut is_last = keys
                    .iter()
                    .enumerate()
                    .map(|(at, key)| keys.iter().rposition(|k| k == key) == Some(at));
                list.retain(|_| is_last.next().unwrap_or(true));
            }
        }
        object
    }

    /// Puts the repeated items back into the dry-run result of [`Self::applicable`]. Like a
    /// client-side apply, it records the manifest, by which later removals are known.
    pub fn restore_repeats(&self, mut merged: Object) -> Object {
        for (path, keys) in &self.repeats {
            let declared = path.get(self.whole.value()).and_then(Value::as_array);
            let (Some(declared), Some(Value::Array(list))) =
                (declared, path.get_mut(merged.value_mut()))
            else {
                continue;
            };
            let mut restored = Vec::new();
            for (item, key) in declared.iter().zip(keys) {
                let merged = key.position(list).map(|index| list.remove(index));
                let is_repeated = keys.iter().filter(|other| *other == key).count() > 1;
                restored.push(
                    merged
                        .filter(|_| !is_repeated)
                        .unwrap_or_else(|| item.clone()),
                );
            }
            list.splice(..0, restored);
        }
        let record = self.whole.value().to_string();
        if record.len() < MAX_LAST_APPLIED && !merged.key().is_secret() {
            merged.set(&["metadata", "annotations", LAST_APPLIED], record);
        }
        merged
    }

    /// Whether the manifest that this was made from needed no change.
    pub fn is_same_as(&self, object: &Object) -> bool {
        self.warnings.is_empty() && self.whole == *object
    }
}

struct Walk<'a> {
    openapi: &'a Value,
    repeats: Vec<(Path, Vec<Step>)>,
    warnings: Vec<String>,
}

impl<'a> Walk<'a> {
    fn resolve(&self, schema: &'a Value) -> &'a Value {
        let reference = schema["$ref"]
            .as_str()
            .or(schema["allOf"][0]["$ref"].as_str());
        reference
            .and_then(|to| self.openapi.pointer(to.strip_prefix('#')?))
            .unwrap_or(schema)
    }

    fn value(&mut self, value: &mut Value, schema: &'a Value, path: &Path) {
        match value {
            Value::Object(fields) => self.map(fields, self.resolve(schema), path),
            Value::Array(items) => self.list(items, self.resolve(schema), path),
            _ => {}
        }
    }

    fn map(&mut self, fields: &mut Map<String, Value>, schema: &'a Value, path: &Path) {
        let is_closed = schema["properties"].is_object()
            && schema["additionalProperties"].is_null()
            && schema["x-kubernetes-preserve-unknown-fields"] != true;
        fields.retain(|name, value| {
            let path = path.child(Step::field(name));
            let of_any_key = Some(&schema["additionalProperties"]).filter(|of| of.is_object());
            match schema["properties"].get(name).or(of_any_key) {
                Some(known) if value.is_null() => return known["nullable"] == true,
                Some(known) => self.value(value, known, &path),
                None if is_closed => {
                    self.warnings.push(format!("unknown field {path}"));
                    return false;
                }
                None => {}
            }
            true
        });
    }

    fn list(&mut self, items: &mut [Value], schema: &'a Value, path: &Path) {
        // A create reads a null item as an empty one.
        if self.resolve(&schema["items"])["properties"].is_object()
            && schema["items"]["nullable"] != true
        {
            items
                .iter_mut()
                .filter(|item| item.is_null())
                .for_each(|item| *item = json!({}));
        }
        let keys: Vec<Step> = items
            .iter()
            .enumerate()
            .map(|(index, item)| self.key(item, index, schema))
            .collect();
        for (item, key) in items.iter_mut().zip(&keys) {
            self.value(item, &schema["items"], &path.child(key.clone()));
        }
        let mut sorted: Vec<&Step> = keys.iter().collect();
        sorted.sort();
        let before = self.warnings.len();
        for same in sorted.chunk_by(|a, b| a == b) {
            if let [key, _, ..] = same {
                self.warnings.push(format!(
                    "{} appears {} times",
                    path.child((*key).clone()),
                    same.len()
                ));
            }
        }
        if self.warnings.len() > before {
            self.repeats.push((path.clone(), keys));
        }
    }

    fn key(&self, item: &Value, index: usize, schema: &'a Value) -> Step {
        let merges = schema["x-kubernetes-patch-strategy"]
            .as_str()
            .is_some_and(|how| how.contains("merge"));
        let names = match schema["x-kubernetes-list-type"].as_str() {
            Some("map") => schema["x-kubernetes-list-map-keys"]
                .as_array()
                .map_or(&[][..], Vec::as_slice),
            None if merges && item.is_object() => {
                std::slice::from_ref(&schema["x-kubernetes-patch-merge-key"])
            }
            Some("set") => return Step::Value(item.to_string()),
            None if merges => return Step::Value(item.to_string()),
            _ => return Step::Index(index),
        };
        let properties = &self.resolve(&schema["items"])["properties"];
        let field = |name: &str| {
            let value = [&item[name], &properties[name]["default"]]
                .into_iter()
                .find(|value| !value.is_null())?;
            Some((name.to_owned(), value.clone()))
        };
        let key: Map<String, Value> = names
            .iter()
            .filter_map(|name| field(name.as_str()?))
            .collect();
        if key.is_empty() {
            Step::Index(index)
        } else {
            Step::Key(Value::Object(key).to_string())
        }
    }
}
