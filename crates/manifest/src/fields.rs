//! Ownership sets: which fields each manager in `metadata.managedFields` owns.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use crate::{Object, Path, Step};

/// A set of paths, as a tree. Its JSON form is Kubernetes' `FieldsV1`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FieldSet {
    /// Whether the path to this node is itself in the set. Always true of a leaf.
    pub member: bool,
    pub children: BTreeMap<Step, FieldSet>,
}

impl FieldSet {
    pub fn from_json(fields: &Value) -> Self {
        let mut set = Self::default();
        for (key, child) in fields.as_object().into_iter().flatten() {
            let step = match key.split_once(':') {
                Some(("f", name)) => Step::field(name),
                Some(("k", json)) => Step::Key(json.to_owned()),
                Some(("v", json)) => Step::Value(json.to_owned()),
                Some(("i", index)) => Step::Index(index.parse().unwrap_or_default()),
                _ => {
                    set.member |= key == ".";
                    continue;
                }
            };
            let mut child = Self::from_json(child);
            child.member |= child.children.is_empty();
            set.children.insert(step, child);
        }
        set
    }

    pub fn to_json(&self) -> Value {
        let mut map = Map::new();
        if self.member && !self.children.is_empty() {
            map.insert(".".into(), json!({}));
        }
        for (step, child) in &self.children {
            let key = match step {
                Step::Field(name) => format!("f:{name}"),
                Step::Key(json) => format!("k:{json}"),
                Step::Value(json) => format!("v:{json}"),
                Step::Index(index) => format!("i:{index}"),
            };
            map.insert(key, child.to_json());
        }
        Value::Object(map)
    }

    pub fn is_empty(&self) -> bool {
        !self.member && self.children.is_empty()
    }

    /// Owned as a whole: a scalar, an atomic list or map, or an empty one.
    pub fn is_leaf(&self) -> bool {
        self.member && self.children.is_empty()
    }

    /// The part of the set at and under `path`.
    pub fn at(&self, path: &Path) -> Option<&Self> {
        path.0
            .iter()
            .try_fold(self, |set, step| set.children.get(step))
    }

    /// Whether `path` is in the set, holds something that is, or lies inside a leaf.
    pub fn touches(&self, path: &Path) -> bool {
        let mut set = self;
        for step in &path.0 {
            match set.children.get(step) {
                Some(child) => set = child,
                None => return set.is_leaf(),
            }
        }
        !set.is_empty()
    }

    pub fn insert(&mut self, path: &Path) {
        self.merge_at(
            path,
            &Self {
                member: true,
                children: BTreeMap::new(),
            },
        );
    }

    pub fn merge(&mut self, other: &Self) {
        self.member |= other.member;
        for (step, child) in &other.children {
            self.children.entry(step.clone()).or_default().merge(child);
        }
    }

    pub fn merge_at(&mut self, path: &Path, other: &Self) {
        let node = path.0.iter().fold(self, |set, step| {
            set.children.entry(step.clone()).or_default()
        });
        node.merge(other);
    }

    /// Removes and returns the part at and under `path`.
    pub fn take(&mut self, path: &[Step]) -> Option<Self> {
        let (first, rest) = path.split_first()?;
        if rest.is_empty() {
            return self.children.remove(first);
        }
        let child = self.children.get_mut(first)?;
        let taken = child.take(rest)?;
        // A container left with nothing would read as one that is owned whole.
        if child.children.is_empty() {
            self.children.remove(first);
        }
        Some(taken)
    }

    pub fn leaves(&self) -> Vec<Path> {
        fn collect(set: &FieldSet, path: &mut Path, leaves: &mut Vec<Path>) {
            if set.is_leaf() {
                leaves.push(path.clone());
            }
            for (step, child) in &set.children {
                path.0.push(step.clone());
                collect(child, path, leaves);
                path.0.pop();
            }
        }
        let mut leaves = Vec::new();
        collect(self, &mut Path::default(), &mut leaves);
        leaves
    }
}

/// One entry of `metadata.managedFields`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Manager {
    pub name: String,
    /// Written by server-side apply, not by an update or a patch.
    pub applied: bool,
    pub api_version: String,
    pub subresource: String,
    /// When it last changed any of its fields.
    pub time: String,
    pub fields: FieldSet,
}

impl Manager {
    pub fn all_of(object: &Object) -> Vec<Self> {
        let read = |entry: &Value| {
            let text = |key: &str| entry[key].as_str().unwrap_or_default().to_owned();
            Self {
                name: text("manager"),
                applied: entry["operation"] == "Apply",
                api_version: text("apiVersion"),
                subresource: text("subresource"),
                time: text("time"),
                fields: FieldSet::from_json(&entry["fieldsV1"]),
            }
        };
        object
            .list_at(&["metadata", "managedFields"])
            .iter()
            .map(read)
            .collect()
    }

    pub fn to_json(&self) -> Value {
        let mut entry = json!({
            "manager": self.name,
            "operation": if self.applied { "Apply" } else { "Update" },
            "apiVersion": self.api_version,
            "fieldsType": "FieldsV1",
            "fieldsV1": self.fields.to_json(),
        });
        for (key, text) in [("subresource", &self.subresource), ("time", &self.time)] {
            if !text.is_empty() {
                entry[key] = text.as_str().into();
            }
        }
        entry
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample() -> Value {
        json!({"f:spec": {
            "f:selector": {},
            "f:ports": {".": {}, r#"k:{"port":53,"protocol":"UDP"}"#: {".": {}, "f:name": {}}},
        }})
    }

    #[test]
    fn fields_v1_round_trips() {
        assert_eq!(FieldSet::from_json(&sample()).to_json(), sample());
    }

    #[test]
    fn a_leaf_covers_what_is_inside_it() {
        let set = FieldSet::from_json(&sample());
        assert!(set.touches(&Path::of_fields(&["spec", "selector", "app"])));
        assert!(set.touches(&Path::of_fields(&["spec"])));
        assert!(!set.touches(&Path::of_fields(&["spec", "type"])));
    }

    #[test]
    fn taking_the_last_child_takes_its_container() {
        let mut set = FieldSet::from_json(&sample());
        let leaf = set
            .leaves()
            .into_iter()
            .find(|leaf| leaf.0.len() == 4)
            .unwrap();
        assert_eq!(leaf.to_string(), "spec.ports[port=53,protocol=UDP].name");
        assert!(set.take(&leaf.0).is_some());
        assert_eq!(set.to_json(), json!({"f:spec": {"f:selector": {}}}));
    }

    #[test]
    fn an_omitted_protocol_is_tcp() {
        let ports = [json!({"port": 53}), json!({"port": 54, "protocol": "UDP"})];
        let position = |key: &str| Step::Key(key.into()).position(&ports);
        assert_eq!(position(r#"{"port":53,"protocol":"TCP"}"#), Some(0));
        assert_eq!(position(r#"{"port":53,"protocol":"UDP"}"#), None);
        assert_eq!(position(r#"{"port":54,"protocol":"UDP"}"#), Some(1));
    }
}
