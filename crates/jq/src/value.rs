//! jq's rules for JSON values: truth, order, indexing, containment and arithmetic.

use std::{cmp::Ordering, ops::Range};

use jaq_core::ops::Math;
use serde_json::{Number, Value};

use crate::{
    Cause,
    budget::{Budget, Outcome, Stop},
};

/// In the order in which they sort.
const TYPES: [&str; 6] = ["null", "boolean", "number", "string", "array", "object"];

fn rank(value: &Value) -> usize {
    match value {
        Value::Null => 0,
        Value::Bool(_) => 1,
        Value::Number(_) => 2,
        Value::String(_) => 3,
        Value::Array(_) => 4,
        Value::Object(_) => 5,
    }
}

pub(crate) fn type_of(value: &Value) -> &'static str {
    TYPES[rank(value)]
}

pub(crate) fn is_true(value: &Value) -> bool {
    !matches!(value, Value::Null | Value::Bool(false))
}

/// A whole number is kept as an integer, so that it prints without a point.
pub(crate) fn number(number: f64) -> Option<Value> {
    let whole = number as i64;
    if whole as f64 == number {
        Some(whole.into())
    } else {
        Number::from_f64(number).map(Value::Number)
    }
}

pub(crate) fn parse_number(text: &str) -> Option<Value> {
    number(text.parse().ok()?)
}

pub(crate) fn children(value: &Value) -> Outcome<impl Iterator<Item = &Value>> {
    let (elements, fields) = match value {
        Value::Array(elements) => (elements.as_slice(), None),
        Value::Object(fields) => (&[][..], Some(fields.values())),
        _ => return Err(Stop::Failed),
    };
    Ok(elements.iter().chain(fields.into_iter().flatten()))
}

pub(crate) fn child<'v>(value: &'v Value, key: &Value) -> Outcome<Option<&'v Value>> {
    match (value, key) {
        (Value::Object(fields), Value::String(name)) => Ok(fields.get(name)),
        (Value::Array(elements), _) => {
            Ok(position(key, elements.len())?.and_then(|index| elements.get(index)))
        }
        (Value::Null, Value::String(_) | Value::Number(_)) => Ok(None),
        _ => Err(Stop::Failed),
    }
}

/// A negative index counts from the end.
pub(crate) fn position(key: &Value, length: usize) -> Outcome<Option<usize>> {
    let index = key.as_f64().ok_or(Stop::Failed)?.trunc();
    Ok(if index < 0.0 {
        length.checked_sub(-index as usize)
    } else {
        Some(index as usize)
    })
}

pub(crate) fn range(from: &Value, to: &Value, length: usize) -> Outcome<Range<usize>> {
    let bound = |bound: &Value, open: usize| match bound {
        Value::Null => Ok(open),
        _ => position(bound, length).map(|index| index.unwrap_or(0).min(length)),
    };
    let start = bound(from, 0)?;
    Ok(start..bound(to, length)?.max(start))
}

pub(crate) fn compare(left: &Value, right: &Value, budget: &mut Budget) -> Outcome<Ordering> {
    // A comparison reads no more of one side than there is of the other.
    let is_empty = |value| children(value).is_ok_and(|mut children| children.next().is_none());
    if rank(left) == rank(right) && !is_empty(left) && !is_empty(right) {
        match (left, right) {
            (Value::String(left), Value::String(right)) => {
                budget.bytes(left.len().min(right.len()))?
            }
            (Value::Array(_) | Value::Object(_), _) => budget.walk(right)?,
            _ => {}
        }
    }
    Ok(order(left, right))
}

fn order(left: &Value, right: &Value) -> Ordering {
    let by_children = || {
        let pairs = children(left)
            .into_iter()
            .flatten()
            .zip(children(right).into_iter().flatten());
        pairs
            .map(|(left, right)| order(left, right))
            .find(|order| order.is_ne())
            .unwrap_or(Ordering::Equal)
    };
    match (left, right) {
        (Value::Bool(left), Value::Bool(right)) => left.cmp(right),
        (Value::Number(left), Value::Number(right)) => left
            .as_f64()
            .partial_cmp(&right.as_f64())
            .unwrap_or(Ordering::Equal),
        (Value::String(left), Value::String(right)) => left.cmp(right),
        (Value::Array(left), Value::Array(right)) => {
            by_children().then(left.len().cmp(&right.len()))
        }
        (Value::Object(left), Value::Object(right)) => {
            left.keys().cmp(right.keys()).then_with(by_children)
        }
        _ => rank(left).cmp(&rank(right)),
    }
}

/// The caller has walked `part`, which bounds the recursion.
pub(crate) fn contains(whole: &Value, part: &Value, budget: &mut Budget) -> Outcome<bool> {
    budget.steps(1)?;
    match (whole, part) {
        (Value::String(whole), Value::String(part)) => {
            budget.bytes(whole.len()).map(|()| whole.contains(part))
        }
        (Value::Array(whole), Value::Array(parts)) => {
            'parts: for part in parts {
                for element in whole {
                    if contains(element, part, budget)? {
                        continue 'parts;
                    }
                }
                return Ok(false);
            }
            Ok(true)
        }
        (Value::Object(whole), Value::Object(parts)) => {
            for (name, part) in parts {
                budget.bytes(name.len())?;
                if !whole
                    .get(name)
                    .map_or(Ok(false), |field| contains(field, part, budget))?
                {
                    return Ok(false);
                }
            }
            Ok(true)
        }
        _ => Ok(order(whole, part).is_eq()),
    }
}

pub(crate) fn can_contain(whole: &Value, part: &Value) -> bool {
    rank(whole) == rank(part) && (!whole.is_boolean() || whole == part)
}

pub(crate) fn split(text: &str, separator: &str, budget: &mut Budget) -> Outcome<Value> {
    budget.bytes(text.len() + separator.len())?;
    let mut keep = |piece: &str| budget.steps(1).map(|()| Value::from(piece));
    match separator {
        "" => text.split_inclusive(|_| true).map(&mut keep).collect(),
        _ => text.split(separator).map(&mut keep).collect(),
    }
}

pub(crate) fn calculate(
    math: Math,
    left: Value,
    right: Value,
    budget: &mut Budget,
) -> Outcome<Value> {
    if let (Some(left), Some(right)) = (left.as_f64(), right.as_f64()) {
        let result = match math {
            Math::Rem => left.trunc() % right.trunc(),
            _ => math.run(left, right),
        };
        return number(result).ok_or(Stop::Failed);
    }
    Ok(match (math, left, right) {
        (Math::Add, Value::Null, other) | (Math::Add, other, Value::Null) => other,
        (Math::Add, Value::String(left), Value::String(right)) => Value::String(left + &right),
        (Math::Add, Value::Array(mut left), Value::Array(right)) => {
            left.extend(right);
            Value::Array(left)
        }
        (Math::Add, Value::Object(mut left), Value::Object(right)) => {
            left.extend(right);
            Value::Object(left)
        }
        (Math::Sub, Value::Array(mut left), Value::Array(right)) => {
            for unwanted in &right {
                left.iter().try_for_each(|_| budget.walk(unwanted))?;
                left.retain(|element| order(element, unwanted).is_ne());
            }
            Value::Array(left)
        }
        (Math::Div, Value::String(text), Value::String(_)) if text.is_empty() => {
            Value::Array(Vec::new())
        }
        (Math::Div, Value::String(text), Value::String(separator)) => {
            split(&text, &separator, budget)?
        }
        (Math::Mul, Value::String(_), Value::Number(_))
        | (Math::Mul, Value::Number(_), Value::String(_))
        | (Math::Mul, Value::Object(_), Value::Object(_)) => {
            return Err(Cause::Unsupported("multiplying a string or an object".into()).into());
        }
        _ => return Err(Stop::Failed),
    })
}
