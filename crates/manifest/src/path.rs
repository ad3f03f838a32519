//! Places inside an object, with list items named as `managedFields` names them.

use std::fmt;

use serde_json::{Map, Value};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Step {
    Field(String),
    /// The list item with these key fields, given as a JSON object.
    Key(String),
    /// The list item equal to this JSON value.
    Value(String),
    Index(usize),
}

impl Step {
    pub fn field(name: &str) -> Self {
        Self::Field(name.to_owned())
    }

    /// Which items of `list` this step names: more than one if a key is repeated.
    ///
    /// A manifest may leave out a key field that has a default, such as a port's `protocol`, so
    /// items that lack some of the fields match when none has them all.
    pub fn positions(&self, list: &[Value]) -> Vec<usize> {
        let find = |test: &dyn Fn(&Value) -> bool| -> Vec<usize> {
            list.iter()
                .enumerate()
                .filter(|(_, item)| test(item))
                .map(|(index, _)| index)
                .collect()
        };
        match self {
            Self::Field(_) => Vec::new(),
            Self::Index(index) => (*index < list.len())
                .then_some(*index)
                .into_iter()
                .collect(),
            Self::Value(json) => {
                let wanted: Value = serde_json::from_str(json).unwrap_or_default();
                find(&|item| *item == wanted)
            }
            Self::Key(json) => {
                let key: Map<String, Value> = serde_json::from_str(json).unwrap_or_default();
                let has = |item: &Value, name: &str, value: &Value| match &item[name] {
                    Value::Null => value == if name == "protocol" { "TCP" } else { "" },
                    given => given == value,
                };
                let exact = find(&|item| key.iter().all(|(name, value)| has(item, name, value)));
                if !exact.is_empty() {
                    return exact;
                }
                let lacks = |item: &Value, name: &str| name != "protocol" && item[name].is_null();
                find(&|item| {
                    key.iter().any(|(name, value)| item[name] == *value)
                        && key
                            .iter()
                            .all(|(name, value)| has(item, name, value) || lacks(item, name))
                })
            }
        }
    }

    pub fn position(&self, list: &[Value]) -> Option<usize> {
        self.positions(list).first().copied()
    }

    /// What this step leads to. A field that is `null` counts as absent.
    pub fn get<'a>(&self, value: &'a Value) -> Option<&'a Value> {
        match self {
            Self::Field(name) => value.get(name).filter(|found| !found.is_null()),
            _ => value.get(self.position(value.as_array()?)?),
        }
    }

    pub fn get_mut<'a>(&self, value: &'a mut Value) -> Option<&'a mut Value> {
        match self {
            Self::Field(name) => value.get_mut(name),
            _ => {
                let index = self.position(value.as_array()?)?;
                value.get_mut(index)
            }
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Path(pub Vec<Step>);

impl Path {
    pub fn of_fields(names: &[&str]) -> Self {
        Self(names.iter().copied().map(Step::field).collect())
    }

    pub fn child(&self, step: Step) -> Self {
        let mut child = self.clone();
        child.0.push(step);
        child
    }

    pub fn starts_with(&self, other: &Self) -> bool {
        self.0.starts_with(&other.0)
    }

    /// Whether this path is, or is under, a chain of map keys.
    pub fn is_under(&self, names: &[&str]) -> bool {
        self.0.len() >= names.len()
            && self
                .0
                .iter()
                .zip(names)
                .all(|(step, name)| matches!(step, Step::Field(field) if field == name))
    }

    pub fn get<'a>(&self, value: &'a Value) -> Option<&'a Value> {
        self.0.iter().try_fold(value, |value, step| step.get(value))
    }

    pub fn get_mut<'a>(&self, value: &'a mut Value) -> Option<&'a mut Value> {
        self.0
            .iter()
            .try_fold(value, |value, step| step.get_mut(value))
    }

    /// Removes what the path leads to, and returns it.
    pub fn remove(&self, value: &mut Value) -> Option<Value> {
        let (last, parents) = self.0.split_last()?;
        match (
            last,
            parents
                .iter()
                .try_fold(value, |value, step| step.get_mut(value))?,
        ) {
            (Step::Field(name), Value::Object(map)) => map.remove(name),
            (_, Value::Array(list)) => last.position(list).map(|index| list.remove(index)),
            _ => None,
        }
    }
}

/// As `spec.containers[name=web].env[0]`, with awkward keys quoted: `labels["a.b/c"]`.
impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, step) in self.0.iter().enumerate() {
            match step {
                Step::Field(name) if name.contains(['.', '[', ' ']) => write!(f, "[{name:?}]")?,
                Step::Field(name) if position == 0 => f.write_str(name)?,
                Step::Field(name) => write!(f, ".{name}")?,
                Step::Index(index) => write!(f, "[{index}]")?,
                Step::Value(json) => write!(f, "[{json}]")?,
                Step::Key(json) => {
                    let key: Map<String, Value> = serde_json::from_str(json).unwrap_or_default();
                    let pair = |(name, value): (&String, &Value)| match value.as_str() {
                        Some(text) => format!("{name}={text}"),
                        None => format!("{name}={value}"),
                    };
                    write!(
                        f,
                        "[{}]",
                        key.iter().map(pair).collect::<Vec<_>>().join(",")
                    )?;
                }
            }
        }
        Ok(())
    }
}
