//! Values that remember where in the object they are, and the steps from one to the next.

use std::{ops::Deref, rc::Rc};

use serde_json::Value;

use crate::{
    Segment,
    budget::{Budget, Outcome, Stop},
    value,
};

#[derive(Clone)]
pub(crate) enum Item<'a> {
    /// Part of the object, with its entry in [`Places`].
    At(&'a Value, usize),
    /// A copy of some elements, from `start` on, of the array at `place`.
    Slice(Rc<Slice<'a>>),
    /// The null of a place that could exist, but does not.
    Absent,
    /// A value that has no place.
    Borrowed(&'a Value),
    Computed(Rc<Value>),
}

pub(crate) struct Slice<'a> {
    copy: Rc<Value>,
    elements: &'a [Value],
    place: usize,
    start: usize,
}

impl Deref for Item<'_> {
    type Target = Value;

    fn deref(&self) -> &Value {
        match self {
            Self::At(value, _) | Self::Borrowed(value) => value,
            Self::Slice(slice) => &slice.copy,
            Self::Absent => &Value::Null,
            Self::Computed(value) => value,
        }
    }
}

impl From<Value> for Item<'_> {
    fn from(value: Value) -> Self {
        match value {
            Value::Bool(true) => Self::Borrowed(&Value::Bool(true)),
            Value::Bool(false) => Self::Borrowed(&Value::Bool(false)),
            value => Self::Computed(Rc::new(value)),
        }
    }
}

impl<'a> Item<'a> {
    /// A variable's value. It is a path only where it is the very value that `.` is.
    pub(crate) fn seen_from(&self, input: &Self) -> Self {
        match (self, input) {
            (Self::At(value, _), Self::At(here, _)) if std::ptr::eq(*value, *here) => input.clone(),
            (Self::At(value, _), _) => Self::Borrowed(value),
            (Self::Slice(slice), _) => Self::Computed(slice.copy.clone()),
            (Self::Absent, Self::At(value, _)) if !value.is_null() => Self::Borrowed(&Value::Null),
            (other, _) => other.clone(),
        }
    }

    /// The object's own elements, with their array's place and the first one's index in it.
    fn elements(&self) -> Option<(&'a [Value], usize, usize)> {
        match self {
            Self::At(Value::Array(elements), place) => Some((elements, *place, 0)),
            Self::Slice(slice) => Some((slice.elements, slice.place, slice.start)),
            _ => None,
        }
    }

    fn nothing_inside(&self) -> Self {
        match self {
            Self::At(..) | Self::Slice(_) | Self::Absent => Self::Absent,
            Self::Borrowed(_) | Self::Computed(_) => Self::Borrowed(&Value::Null),
        }
    }
}

#[derive(Clone, Copy)]
enum Link<'a> {
    Field(&'a str),
    Index(usize),
}

/// Every place visited, as its parent's entry and the step from there. The first is the object.
pub(crate) struct Places<'a>(Vec<Option<(usize, Link<'a>)>>);

impl<'a> Places<'a> {
    pub(crate) fn of(object: &'a Value) -> (Self, Item<'a>) {
        (Self(vec![None]), Item::At(object, 0))
    }

    fn visit(&mut self, value: &'a Value, parent: usize, link: Link<'a>) -> Item<'a> {
        self.0.push(Some((parent, link)));
        Item::At(value, self.0.len() - 1)
    }

    pub(crate) fn each(
        &mut self,
        item: &Item<'a>,
        budget: &mut Budget,
        out: &mut Vec<Item<'a>>,
    ) -> Outcome {
        budget.steps(value::children(item)?.size_hint().0)?;
        if let Some((elements, place, start)) = item.elements() {
            out.extend(
                (start..)
                    .zip(elements)
                    .map(|(index, value)| self.visit(value, place, Link::Index(index))),
            );
            return Ok(());
        }
        match item {
            Item::At(Value::Object(fields), place) => {
                out.extend(
                    fields
                        .iter()
                        .map(|(name, value)| self.visit(value, *place, Link::Field(name))),
                );
            }
            Item::Borrowed(value) => out.extend(value::children(value)?.map(Item::Borrowed)),
            _ => {
                for child in value::children(item)? {
                    out.push(budget.copy(child)?.into());
                }
            }
        }
        Ok(())
    }

    pub(crate) fn index(
        &mut self,
        item: &Item<'a>,
        key: &Value,
        budget: &mut Budget,
    ) -> Outcome<Item<'a>> {
        budget.bytes(key.as_str().map_or(0, str::len))?;
        // Argo CD's jq, unlike the original, indexes a string by character.
        if let (Value::String(text), Value::Number(_)) = (&**item, key) {
            budget.bytes(text.len())?;
            let found =
                value::position(key, text.chars().count())?.and_then(|at| text.chars().nth(at));
            return Ok(Value::from(found.map(String::from)).into());
        }
        let found = match (item, key) {
            (Item::At(Value::Object(fields), place), Value::String(name)) => fields
                .get_key_value(name)
                .map(|(name, value)| self.visit(value, *place, Link::Field(name))),
            (Item::Borrowed(value), _) => value::child(value, key)?.map(Item::Borrowed),
            _ => match item.elements() {
                Some((elements, place, start)) => {
                    value::position(key, elements.len())?.and_then(|index| {
                        Some(self.visit(elements.get(index)?, place, Link::Index(start + index)))
                    })
                }
                None => value::child(item, key)?
                    .map(|child| budget.copy(child))
                    .transpose()?
                    .map(Item::from),
            },
        };
        Ok(found.unwrap_or_else(|| item.nothing_inside()))
    }

    pub(crate) fn slice(
        item: &Item<'a>,
        from: &Value,
        to: &Value,
        budget: &mut Budget,
    ) -> Outcome<Item<'a>> {
        match &**item {
            Value::Null => Ok(item.nothing_inside()),
            Value::String(text) => {
                budget.bytes(text.len())?;
                let range = value::range(from, to, text.chars().count())?;
                Ok(
                    Value::String(text.chars().skip(range.start).take(range.len()).collect())
                        .into(),
                )
            }
            Value::Array(all) => {
                let range = value::range(from, to, all.len())?;
                let copies = all
                    .get(range.clone())
                    .into_iter()
                    .flatten()
                    .map(|element| budget.copy(element));
                let copy = Value::Array(copies.collect::<Outcome<_>>()?);
                let Some((elements, place, start)) = item.elements() else {
                    return Ok(copy.into());
                };
                let (start, elements) =
                    (start + range.start, elements.get(range).unwrap_or_default());
                Ok(Item::Slice(Rc::new(Slice {
                    copy: Rc::new(copy),
                    elements,
                    place,
                    start,
                })))
            }
            _ => Err(Stop::Failed),
        }
    }

    /// Adds the paths that deleting `item` would delete.
    pub(crate) fn trace(
        &self,
        item: &Item<'a>,
        budget: &mut Budget,
        paths: &mut Vec<Vec<Segment>>,
    ) -> Outcome {
        match item {
            Item::At(_, place) => paths.push(self.path(*place, budget)?),
            Item::Slice(slice) => {
                for index in slice.start..slice.start + slice.elements.len() {
                    let mut path = self.path(slice.place, budget)?;
                    path.push(Segment::Index(index));
                    paths.push(path);
                }
            }
            Item::Absent => {}
            Item::Borrowed(_) | Item::Computed(_) => return Err(Stop::Failed),
        }
        Ok(())
    }

    fn path(&self, mut place: usize, budget: &mut Budget) -> Outcome<Vec<Segment>> {
        let mut path = Vec::new();
        while let Some(Some((parent, link))) = self.0.get(place) {
            budget.steps(1)?;
            path.push(match *link {
                Link::Field(name) => budget
                    .bytes(name.len())
                    .map(|()| Segment::Field(name.to_owned()))?,
                Link::Index(index) => Segment::Index(index),
            });
            place = *parent;
        }
        path.reverse();
        Ok(path)
    }
}
