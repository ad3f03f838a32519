//! What one run may spend, and the two ways in which it can stop.

use serde_json::Value;

use crate::Cause;

pub(crate) const MAX_STEPS: usize = 1_000_000;
/// Time and memory share one currency: a step costs as much as reading or keeping this many bytes.
const BYTES_PER_STEP: usize = 64;
/// Even the smallest map allocates a whole B-tree node.
const STEPS_PER_OBJECT: usize = 10;
const MAX_VALUE_DEPTH: usize = 128;

pub(crate) enum Stop {
    /// An error in jq's own sense, which `?` and `try` catch.
    Failed,
    /// Nothing catches this one.
    Refused(Box<Cause>),
}

impl From<Cause> for Stop {
    fn from(cause: Cause) -> Self {
        Self::Refused(Box::new(cause))
    }
}

pub(crate) type Outcome<T = ()> = Result<T, Stop>;

pub(crate) struct Budget {
    steps: usize,
}

impl Budget {
    pub(crate) fn new() -> Self {
        Self { steps: MAX_STEPS }
    }

    pub(crate) fn steps(&mut self, steps: usize) -> Outcome {
        self.steps = self.steps.checked_sub(steps).ok_or(Cause::Budget)?;
        Ok(())
    }

    pub(crate) fn bytes(&mut self, bytes: usize) -> Outcome {
        self.steps(bytes / BYTES_PER_STEP)
    }

    pub(crate) fn copy(&mut self, value: &Value) -> Outcome<Value> {
        self.walk(value)?;
        Ok(value.clone())
    }

    /// Pays for one pass over a value, and proves that recursion over it fits the stack.
    pub(crate) fn walk(&mut self, value: &Value) -> Outcome {
        self.walk_at(value, 0)
    }

    fn walk_at(&mut self, value: &Value, depth: usize) -> Outcome {
        if depth > MAX_VALUE_DEPTH {
            return Err(Cause::TooLarge {
                limit: MAX_VALUE_DEPTH,
                what: "levels in one value",
            }
            .into());
        }
        self.steps(1)?;
        match value {
            Value::String(text) => self.bytes(text.len())?,
            Value::Array(items) => {
                for item in items {
                    self.walk_at(item, depth + 1)?;
                }
            }
            Value::Object(fields) => {
                self.steps(STEPS_PER_OBJECT + fields.len())?;
                for (name, field) in fields {
                    self.bytes(name.len())?;
                    self.walk_at(field, depth + 1)?;
                }
            }
            _ => {}
        }
        Ok(())
    }
}
