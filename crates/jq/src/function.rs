//! The functions that compute a value from their input and their arguments' values.

use jaq_core::ops::{Cmp, Math};
use serde_json::{Map, Value, json};

use crate::{
    budget::{Budget, Outcome, Stop},
    pattern::Patterns,
    value::{self, calculate, children, compare, type_of},
};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Function {
    Add,
    Compare(Cmp),
    Contains,
    Downcase,
    EndsWith,
    Error,
    FromEntries,
    Has,
    In,
    Index,
    Inside,
    Interpolate,
    IsOfType(&'static [&'static str]),
    Join,
    Keys,
    Length,
    Match,
    Math(Math),
    Object,
    Split,
    StartsWith,
    Test,
    ToEntries,
    ToNumber,
    ToString,
    TrimEnd,
    TrimStart,
    Type,
    Upcase,
}

impl Function {
    pub(crate) fn named(name: &str, arity: usize) -> Option<Self> {
        Some(match (name, arity) {
            ("add", 0) => Self::Add,
            ("ascii_downcase", 0) => Self::Downcase,
            ("ascii_upcase", 0) => Self::Upcase,
            ("contains", 1) => Self::Contains,
            ("endswith", 1) => Self::EndsWith,
            ("error", 0 | 1) => Self::Error,
            ("from_entries", 0) => Self::FromEntries,
            ("has", 1) => Self::Has,
            ("in", 1) => Self::In,
            ("index", 1) => Self::Index,
            ("inside", 1) => Self::Inside,
            ("join", 1) => Self::Join,
            ("keys", 0) => Self::Keys,
            ("length", 0) => Self::Length,
            ("ltrimstr", 1) => Self::TrimStart,
            ("match", 1 | 2) => Self::Match,
            ("rtrimstr", 1) => Self::TrimEnd,
            ("split", 1) => Self::Split,
            ("startswith", 1) => Self::StartsWith,
            ("test", 1 | 2) => Self::Test,
            ("to_entries", 0) => Self::ToEntries,
            ("tonumber", 0) => Self::ToNumber,
            ("tostring", 0) => Self::ToString,
            ("type", 0) => Self::Type,
            _ => return None,
        })
    }

    /// Only `match` can have no output.
    pub(crate) fn apply(
        self,
        input: &Value,
        arguments: &[&Value],
        budget: &mut Budget,
        patterns: &mut Patterns,
    ) -> Outcome<Option<Value>> {
        Ok(Some(match (self, input, arguments) {
            (Self::Compare(test), _, [left, right]) => test
                .run(&compare(left, right, budget)?, &std::cmp::Ordering::Equal)
                .into(),
            (Self::Math(math), _, [left, right]) => {
                calculate(math, budget.copy(left)?, budget.copy(right)?, budget)?
            }
            (Self::Add, ..) => children(input)?.try_fold(Value::Null, |sum, term| {
                calculate(Math::Add, sum, budget.copy(term)?, budget)
            })?,
            (Self::Type, ..) => type_of(input).into(),
            (Self::IsOfType(types), ..) => types.contains(&type_of(input)).into(),
            (Self::Length, ..) => length(input, budget)?,
            (Self::Has, _, [key]) => has(input, key, budget)?.into(),
            (Self::In, _, [whole]) => has(whole, input, budget)?.into(),
            (Self::Contains, _, [part]) => contains(input, part, budget)?.into(),
            (Self::Inside, _, [whole]) => contains(whole, input, budget)?.into(),
            (Self::Index, _, [part]) => index(input, part, budget)?.into(),
            (Self::Keys, ..) => keys(input, budget)?.into(),
            (Self::ToEntries, ..) => to_entries(input, budget)?,
            (Self::FromEntries, ..) => from_entries(input, budget)?,
            (Self::Object, ..) => object(
                arguments
                    .as_chunks()
                    .0
                    .iter()
                    .map(|[name, value]| (*name, *value)),
                budget,
            )?,
            (Self::ToString, ..) => text(input, budget)?.into(),
            (Self::Interpolate, ..) => arguments
                .iter()
                .map(|piece| text(piece, budget))
                .collect::<Outcome<String>>()?
                .into(),
            (Self::Join, _, [Value::String(separator)]) => join(input, separator, budget)?.into(),
            (Self::ToNumber, Value::Number(_), _) => input.clone(),
            (Self::Test, Value::String(text), _) => patterns.test(text, arguments, budget)?.into(),
            (Self::Match, Value::String(text), _) => return patterns.find(text, arguments, budget),
            (_, Value::String(text), _) => self.apply_to_text(text, arguments, budget)?,
            _ => return Err(Stop::Failed),
        }))
    }

    fn apply_to_text(
        self,
        text: &str,
        arguments: &[&Value],
        budget: &mut Budget,
    ) -> Outcome<Value> {
        budget.bytes(text.len())?;
        Ok(match (self, arguments) {
            (Self::Downcase, _) => text.to_ascii_lowercase().into(),
            (Self::Upcase, _) => text.to_ascii_uppercase().into(),
            (Self::ToNumber, _) => value::parse_number(text).ok_or(Stop::Failed)?,
            (Self::StartsWith, [Value::String(start)]) => text.starts_with(start).into(),
            (Self::EndsWith, [Value::String(end)]) => text.ends_with(end).into(),
            (Self::TrimStart, [Value::String(start)]) => {
                text.strip_prefix(start).unwrap_or(text).into()
            }
            (Self::TrimEnd, [Value::String(end)]) => text.strip_suffix(end).unwrap_or(text).into(),
            (Self::Split, [Value::String(separator)]) => value::split(text, separator, budget)?,
            _ => return Err(Stop::Failed),
        })
    }
}

fn length(value: &Value, budget: &mut Budget) -> Outcome<Value> {
    match value {
        Value::Null => Ok(0.into()),
        Value::Bool(_) => Err(Stop::Failed),
        Value::Number(number) => number
            .as_f64()
            .and_then(|number| value::number(number.abs()))
            .ok_or(Stop::Failed),
        Value::String(text) => budget
            .bytes(text.len())
            .map(|()| text.chars().count().into()),
        Value::Array(elements) => Ok(elements.len().into()),
        Value::Object(fields) => Ok(fields.len().into()),
    }
}

fn has(whole: &Value, key: &Value, budget: &mut Budget) -> Outcome<bool> {
    budget.bytes(key.as_str().map_or(0, str::len))?;
    Ok(!whole.is_null()
        && value::child(whole, key)?.is_some()
        && key.as_f64().is_none_or(|index| index >= 0.0))
}

fn contains(whole: &Value, part: &Value, budget: &mut Budget) -> Outcome<bool> {
    if !value::can_contain(whole, part) {
        return Err(Stop::Failed);
    }
    budget.walk(part)?;
    value::contains(whole, part, budget)
}

fn index(whole: &Value, part: &Value, budget: &mut Budget) -> Outcome<Option<usize>> {
    match (whole, part) {
        (Value::Null, _) => Ok(None),
        (Value::String(text), Value::String(part)) => {
            budget.bytes(text.len() + part.len())?;
            Ok(text
                .split_once(part)
                .filter(|_| !part.is_empty())
                .map(|(before, _)| before.chars().count()))
        }
        (Value::Array(elements), _) => {
            let run = part
                .as_array()
                .map_or(std::slice::from_ref(part), Vec::as_slice);
            if run.is_empty() {
                return Ok(None);
            }
            'starts: for (start, window) in elements.windows(run.len()).enumerate() {
                for (element, wanted) in window.iter().zip(run) {
                    budget.steps(1)?;
                    if compare(element, wanted, budget)?.is_ne() {
                        continue 'starts;
                    }
                }
                return Ok(Some(start));
            }
            Ok(None)
        }
        _ => Err(Stop::Failed),
    }
}

fn keys(value: &Value, budget: &mut Budget) -> Outcome<Vec<Value>> {
    budget.steps(children(value)?.size_hint().0)?;
    match value {
        Value::Object(fields) => fields
            .keys()
            .map(|name| budget.bytes(name.len()).map(|()| name.as_str().into()))
            .collect(),
        _ => Ok((0..children(value)?.count()).map(Value::from).collect()),
    }
}

fn to_entries(value: &Value, budget: &mut Budget) -> Outcome<Value> {
    let names = [json!("key"), json!("value")];
    let entries = keys(value, budget)?.into_iter().zip(children(value)?);
    entries
        .map(|(key, value)| object(names.iter().zip([&key, value]), budget))
        .collect()
}

fn from_entries(entries: &Value, budget: &mut Budget) -> Outcome<Value> {
    fn first<'v>(entry: &'v Value, names: &[&str]) -> &'v Value {
        names
            .iter()
            .find_map(|name| entry.get(name).filter(|value| !value.is_null()))
            .unwrap_or(&Value::Null)
    }
    let pair = |entry| {
        (
            first(entry, &["key", "Key", "name", "Name"]),
            first(entry, &["value", "Value"]),
        )
    };
    object(children(entries)?.map(pair), budget)
}

fn object<'v>(
    pairs: impl Iterator<Item = (&'v Value, &'v Value)>,
    budget: &mut Budget,
) -> Outcome<Value> {
    budget.walk(&Value::Object(Map::new()))?;
    let mut fields = Map::new();
    for (name, value) in pairs {
        let Value::String(name) = budget.copy(name)? else {
            return Err(Stop::Failed);
        };
        fields.insert(name, budget.copy(value)?);
    }
    Ok(Value::Object(fields))
}

fn text(value: &Value, budget: &mut Budget) -> Outcome<String> {
    budget.walk(value)?;
    let text = value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned);
    budget.bytes(text.len())?;
    Ok(text)
}

fn join(pieces: &Value, separator: &str, budget: &mut Budget) -> Outcome<String> {
    let mut texts = Vec::new();
    for piece in children(pieces)? {
        budget.steps(1)?;
        budget.bytes(separator.len())?;
        texts.push(match piece {
            Value::Null => String::new(),
            Value::Array(_) | Value::Object(_) => return Err(Stop::Failed),
            _ => text(piece, budget)?,
        });
    }
    Ok(texts.join(separator))
}
