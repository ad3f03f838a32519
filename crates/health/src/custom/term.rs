//! One test of an object, as written in `rules/`.
//!
//! | Written | Holds when |
//! |---|---|
//! | `Ready=False` | A condition has that type and status |
//! | `Ready=False/Creating` | It also has that reason |
//! | `.status.phase=Failed` | A field has that value; `*` is any value but an empty one |
//! | `.status.a=.status.b`, `.status.a<.spec.b` | Two fields compare so; an absent number is 0 |
//! | `not TERM` | The term does not hold |
//!
//! Types, statuses, reasons and values ignore case, and may have `*` wildcards and `|` between
//! alternatives. In a path, `*` is any item or entry, and `[key]` at the end is a key with dots.

use serde_json::Value;
use tiphys_manifest::Object;
use tiphys_model::glob_matches;

use crate::status::{Condition, integer};

pub(super) enum Term {
    Not(Box<Term>),
    Condition {
        name: Words,
        status: Words,
        reason: Words,
    },
    Field(Path, Words),
    Equal(Path, Path),
    Less(Path, Path),
}

/// What made a term hold, to word the message and to check its generation by.
pub(super) enum Evidence<'a> {
    Condition(Condition<'a>),
    Fact(String),
    Absence,
}

impl Term {
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        if let Some(inner) = text.strip_prefix("not ") {
            return Ok(Self::Not(Box::new(Self::parse(inner)?)));
        }
        if let Some((left, right)) = text.split_once('<') {
            return Ok(Self::Less(Path::parse(left)?, Path::parse(right)?));
        }
        let (left, right) = text.split_once('=').ok_or(format!("no `=` in `{text}`"))?;
        Ok(match (left.starts_with('.'), right.starts_with('.')) {
            (true, true) => Self::Equal(Path::parse(left)?, Path::parse(right)?),
            (true, false) => Self::Field(Path::parse(left)?, Words::parse(right)),
            (false, _) => {
                let (status, reason) = right.split_once('/').unwrap_or((right, "*"));
                Self::Condition {
                    name: Words::parse(left),
                    status: Words::parse(status),
                    reason: Words::parse(reason),
                }
            }
        })
    }

    pub(super) fn holds<'a>(
        &self,
        object: &'a Object,
        conditions: &[Condition<'a>],
    ) -> Option<Evidence<'a>> {
        match self {
            Self::Not(term) => {
                (term.holds(object, conditions).is_none()).then_some(Evidence::Absence)
            }
            Self::Condition {
                name,
                status,
                reason,
            } => conditions
                .iter()
                .find(|c| name.has(c.name()) && status.has(c.status()) && reason.has(c.reason()))
                .map(|condition| Evidence::Condition(*condition)),
            Self::Field(path, words) => {
                let mut texts = path.values(object).into_iter().filter_map(shown);
                let text = texts.find(|text| words.has(text))?;
                Some(Evidence::Fact(format!("{} is {text}", path.text)))
            }
            Self::Equal(left, right) => {
                let values = left.values(object);
                (!values.is_empty() && values == right.values(object)).then_some(Evidence::Absence)
            }
            Self::Less(left, right) => {
                let (less, more) = (left.sum(object), right.sum(object));
                let fact = || format!("{} is {less}, and {} is {more}", left.text, right.text);
                (less < more).then(|| Evidence::Fact(fact()))
            }
        }
    }
}

fn shown(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => (!text.is_empty()).then(|| text.clone()),
        Value::Bool(_) | Value::Number(_) => Some(value.to_string()),
        _ => None,
    }
}

pub(super) struct Words(Vec<String>);

impl Words {
    fn parse(text: &str) -> Self {
        Self(text.split('|').map(str::to_ascii_lowercase).collect())
    }

    fn has(&self, text: &str) -> bool {
        let text = text.to_ascii_lowercase();
        self.0.iter().any(|word| glob_matches(word, &text))
    }
}

pub(super) struct Path {
    text: String,
    steps: Vec<String>,
}

impl Path {
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let text = text
            .strip_prefix('.')
            .ok_or(format!("`{text}` is not a path"))?;
        let (dotted, key) = match text.strip_suffix(']').and_then(|text| text.split_once('[')) {
            Some((dotted, key)) => (dotted, Some(key)),
            None => (text, None),
        };
        Ok(Self {
            text: text.into(),
            steps: dotted.split('.').chain(key).map(String::from).collect(),
        })
    }

    pub(super) fn values<'a>(&self, object: &'a Object) -> Vec<&'a Value> {
        self.steps
            .iter()
            .fold(vec![object.value()], |values, step| {
                let children = |value: &'a Value| match (step.as_str(), value) {
                    ("*", Value::Array(items)) => items.iter().collect(),
                    ("*", Value::Object(map)) => map.values().collect(),
                    (key, _) => Vec::from_iter(value.get(key)),
                };
                values.into_iter().flat_map(children).collect()
            })
    }

    fn sum(&self, object: &Object) -> i64 {
        let numbers = self.values(object).into_iter().filter_map(integer);
        numbers.fold(0, i64::saturating_add)
    }
}
