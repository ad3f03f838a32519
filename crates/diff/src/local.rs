//! The local fast path: the desired values that are not, to the letter, live.

use serde_json::Value;
use tiphys_manifest::{FieldSet, Path, Step};

/// Where `desired` may differ from `live`. `shape` is the union of the ownership sets: what it has
/// as a leaf is replaced whole by an apply, so there the two must be equal.
pub(crate) fn suspects(desired: &Value, live: &Value, shape: &FieldSet) -> Vec<Path> {
    let mut walk = Walk::default();
    walk.value(desired, live, Some(shape));
    walk.found
}

pub(crate) fn merges_by_item(shape: &FieldSet) -> bool {
    shape
        .children
        .keys()
        .any(|step| matches!(step, Step::Key(_) | Step::Value(_)))
}

#[derive(Default)]
struct Walk {
    path: Path,
    found: Vec<Path>,
}

impl Walk {
    fn value(&mut self, desired: &Value, live: &Value, shape: Option<&FieldSet>) {
        match (desired, live, shape) {
            (Value::Object(fields), Value::Object(_), _)
                if !shape.is_some_and(FieldSet::is_leaf)
                    && (shape.is_some() || desired != live) =>
            {
                for (name, desired) in fields {
                    self.step(Step::field(name), desired, &live[name], shape);
                }
            }
            (Value::Array(desired), Value::Array(live), Some(shape)) if merges_by_item(shape) => {
                match pair_up(desired, live, shape) {
                    Some(pairs) => {
                        for (desired, (step, live)) in desired.iter().zip(pairs) {
                            self.step(step.clone(), desired, live, Some(shape));
                        }
                    }
                    // Only the dry run can word the warning about a repeated key.
                    None if desired == live && !repeats_a_key(desired, shape) => {}
                    None => self.found.push(self.path.clone()),
                }
            }
            _ if desired == live => {}
            _ => self.found.push(self.path.clone()),
        }
    }

    fn step(&mut self, step: Step, desired: &Value, live: &Value, parent: Option<&FieldSet>) {
        let shape = parent.and_then(|parent| parent.children.get(&step));
        self.path.0.push(step);
        self.value(desired, live, shape);
        self.path.0.pop();
    }
}

fn repeats_a_key(list: &[Value], shape: &FieldSet) -> bool {
    shape
        .children
        .keys()
        .any(|step| step.positions(list).len() > 1)
}

/// The one live item for each desired one, if all are there and in the same order.
fn pair_up<'a>(
    desired: &[Value],
    live: &'a [Value],
    shape: &'a FieldSet,
) -> Option<Vec<(&'a Step, &'a Value)>> {
    let mut pairs = vec![None; desired.len()];
    for step in shape.children.keys() {
        if let ([wanted], [found]) = (&*step.positions(desired), &*step.positions(live)) {
            *pairs.get_mut(*wanted)? = Some((step, *found));
        }
    }
    let pairs: Vec<(&Step, usize)> = pairs.into_iter().collect::<Option<_>>()?;
    if !pairs.is_sorted_by_key(|(_, index)| *index) {
        return None;
    }
    pairs
        .into_iter()
        .map(|(step, index)| Some((step, live.get(index)?)))
        .collect()
}
