//! Documents to objects: flattens lists, and checks the fields that identify an object.

use serde_json::Value;

use super::Cause;
use crate::Object;

/// Map keys and list indexes from a document's root.
pub(super) type Steps = Vec<String>;

pub(super) struct Fault {
    pub(super) at: Steps,
    pub(super) cause: Cause,
}

/// Each object in a document, with its place there.
pub(super) fn flatten(value: Value) -> Result<Vec<(Steps, Object)>, Fault> {
    let mut objects = Vec::new();
    collect(value, Vec::new(), &mut objects)?;
    Ok(objects)
}

fn collect(value: Value, at: Steps, objects: &mut Vec<(Steps, Object)>) -> Result<(), Fault> {
    if !value.is_object() {
        let found = type_name(&value);
        let cause = Cause::NotAnObject { found };
        return Err(Fault { at, cause });
    }
    let mut object = Object::new(value);
    let check = Check {
        object: &object,
        at: &at,
    };
    check.required("kind")?;
    let named_list = object.kind().ends_with("List");
    match object.value().get("items") {
        Some(Value::Array(_)) => {}
        Some(Value::Null) if named_list => return Ok(()),
        Some(_) if named_list => return Err(check.wrong_type(&["items"], "a list")),
        // Probably misspelt, and taking it for an empty list would prune its items.
        None if object.kind() == "List" => return Err(check.missing("items")),
        _ => {
            check.required("apiVersion")?;
            check.metadata()?;
            objects.push((at, object));
            return Ok(());
        }
    }
    let Some(Value::Array(items)) = object.remove(&["items"]) else {
        return Ok(());
    };
    let kind = object.kind().strip_suffix("List").unwrap_or(object.kind());
    for (index, mut item) in items.into_iter().enumerate() {
        // The API server leaves the type out of the items of a typed list.
        let unset = |field| item[field].as_str().is_none_or(str::is_empty);
        if item.is_object() && unset("kind") && unset("apiVersion") {
            item["kind"] = kind.into();
            item["apiVersion"] = object.api_version().into();
        }
        let place = [&at[..], &["items".into(), index.to_string()]].concat();
        collect(item, place, objects)?;
    }
    Ok(())
}

struct Check<'a> {
    object: &'a Object,
    at: &'a [String],
}

impl Check<'_> {
    fn required(&self, field: &str) -> Result<(), Fault> {
        self.string(&[field])?;
        if self.object.str_at(&[field]).is_empty() {
            return Err(self.missing(field));
        }
        Ok(())
    }

    fn metadata(&self) -> Result<(), Fault> {
        self.map(&["metadata"])?;
        for field in ["name", "generateName", "namespace"] {
            self.string(&["metadata", field])?;
        }
        for field in ["labels", "annotations"] {
            let path = ["metadata", field];
            self.map(&path)?;
            for (key, _) in self.object.at(&path).as_object().into_iter().flatten() {
                self.string(&["metadata", field, key])?;
            }
        }
        Ok(())
    }

    fn string(&self, path: &[&str]) -> Result<(), Fault> {
        match self.object.at(path) {
            Value::Null | Value::String(_) => Ok(()),
            _ => Err(self.wrong_type(path, "a string")),
        }
    }

    fn map(&self, path: &[&str]) -> Result<(), Fault> {
        match self.object.at(path) {
            Value::Null | Value::Object(_) => Ok(()),
            _ => Err(self.wrong_type(path, "a map")),
        }
    }

    fn missing(&self, field: &str) -> Fault {
        self.fault(&[field], |field| Cause::Missing { field })
    }

    fn wrong_type(&self, path: &[&str], expected: &'static str) -> Fault {
        let found = type_name(self.object.at(path));
        self.fault(path, |field| Cause::WrongType {
            field,
            expected,
            found,
        })
    }

    fn fault(&self, path: &[&str], cause: impl FnOnce(String) -> Cause) -> Fault {
        let lists = self.at.as_chunks().0.iter();
        let mut field: String = lists.map(|[key, at]| format!("{key}[{at}].")).collect();
        field.push_str(&path.join("."));
        let mut at = self.at.to_vec();
        at.extend(path.iter().map(|step| step.to_string()));
        let cause = cause(field);
        Fault { at, cause }
    }
}

fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "a list",
        Value::Object(_) => "a map",
    }
}
