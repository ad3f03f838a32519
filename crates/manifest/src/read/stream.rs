//! Cuts text into documents as kubectl does: JSON values one after another, or YAML split at
//! `---` lines before any of it is parsed.

use std::borrow::Cow;

use serde_json::Value;

use super::{
    Cause, Document, Error, MAX_DEPTH,
    encoding::line_breaks,
    mend::{self, Spent},
    scalar::json_number,
    tree::Tree,
};

/// A document with its own text, in which the lines of its fields can be looked up.
pub(super) struct Piece<'a> {
    pub(super) document: Document,
    pub(super) source: Source<'a>,
}

#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    text: &'a str,
    first_line: usize,
}

impl<'a> Source<'a> {
    pub(super) fn tree(self) -> Option<Tree<'a>> {
        mend::parse(self.text, self.first_line, &mut Spent::default()).ok()?
    }

    /// Takes the first `length` bytes off the front.
    fn take(&mut self, length: usize) -> Self {
        let (text, rest) = self.text.split_at(length);
        let first_line = self.first_line;
        self.text = rest;
        self.first_line += line_breaks(text.as_bytes());
        Self { text, first_line }
    }

    fn take_while(&mut self, skip: impl Fn(char) -> bool) {
        self.take(self.text.len() - self.text.trim_start_matches(skip).len());
    }
}

/// kubectl ends the last line of a file, which shows in a block scalar that stands there.
pub(super) fn with_final_break(mut text: Cow<'_, str>) -> Cow<'_, str> {
    if !text.ends_with('\n') {
        text.to_mut().push('\n');
    }
    text
}

/// Every document that is not empty.
pub(super) fn pieces(text: &str) -> Result<Vec<Piece<'_>>, Error> {
    let mut rest = Source {
        text,
        first_line: 1,
    };
    let mut pieces = Vec::new();
    if !text.trim_start().starts_with('{') {
        yaml(rest, &mut pieces)?;
    } else if let Err(not_json) = json(&mut rest, &mut pieces) {
        // Until a second value has been read, this may be YAML that opens with a flow map.
        let read = pieces.len();
        if read > 1 || not_json.cause == Cause::TooDeep {
            return Err(not_json);
        }
        rest.take_while(|c| c != '\n' && c.is_whitespace());
        yaml(rest, &mut pieces).map_err(|not_yaml| match not_yaml.cause {
            Cause::Yaml(_) if looks_like_json(rest.text) && pieces.len() == read => not_json,
            _ => not_yaml,
        })?;
    }
    pieces.retain(|piece| !piece.document.value.is_null());
    Ok(pieces)
}

fn looks_like_json(text: &str) -> bool {
    let inside = text.trim_start().strip_prefix('{');
    inside.is_some_and(|inside| inside.trim_start().starts_with('"'))
}

/// Reads JSON values off the front of `rest` until one fails.
fn json<'a>(rest: &mut Source<'a>, pieces: &mut Vec<Piece<'a>>) -> Result<(), Error> {
    loop {
        let mut values = serde_json::Deserializer::from_str(rest.text).into_iter::<Value>();
        let Some(next) = values.next() else {
            return Ok(());
        };
        let mut value = next.map_err(|error| json_error(&error, rest.first_line))?;
        let mut source = rest.take(values.byte_offset());
        source.take_while(char::is_whitespace);
        let line = source.first_line;
        settle(&mut value, MAX_DEPTH).map_err(|cause| Error::on_line(line, cause))?;
        let document = Document { value, line };
        pieces.push(Piece { document, source });
    }
}

/// Gives numbers the form they have when read from YAML, and enforces the depth limit.
fn settle(value: &mut Value, levels: usize) -> Result<(), Cause> {
    let below = || levels.checked_sub(1).ok_or(Cause::TooDeep);
    match value {
        Value::Number(number) if !number.is_i64() => {
            if let Some(settled) = number.as_f64().and_then(json_number) {
                *number = settled;
            }
            Ok(())
        }
        Value::Array(items) => {
            let below = below()?;
            items.iter_mut().try_for_each(|item| settle(item, below))
        }
        Value::Object(map) => {
            let below = below()?;
            map.values_mut().try_for_each(|item| settle(item, below))
        }
        _ => Ok(()),
    }
}

fn json_error(error: &serde_json::Error, first_line: usize) -> Error {
    // Syntax errors, the only kind that a `Value` can give, quote nothing.
    let message = error.to_string();
    let cause = match message.split(" at line ").next().unwrap_or_default() {
        "recursion limit exceeded" => Cause::TooDeep,
        why => Cause::Json(why.into()),
    };
    Error {
        line: first_line + error.line().saturating_sub(1),
        column: Some(error.column().max(1)),
        cause,
    }
}

fn yaml<'a>(mut rest: Source<'a>, pieces: &mut Vec<Piece<'a>>) -> Result<(), Error> {
    let mut spent = Spent::default();
    while !rest.text.is_empty() {
        let length = if rest.text.starts_with("---") {
            0
        } else {
            let separator = rest.text.find("\n---");
            separator.map_or(rest.text.len(), |at| at + 1)
        };
        let source = rest.take(length);
        if let Some(tree) = mend::parse(source.text, source.first_line, &mut spent)? {
            let document = Document {
                value: tree.to_value()?,
                line: tree.line_of(&[""; 0]).0,
            };
            pieces.push(Piece { document, source });
        }
        let separator = rest.take(rest.text.find('\n').map_or(rest.text.len(), |at| at + 1));
        let after = separator.text.get(3..).unwrap_or_default().trim();
        if !after.is_empty() && !after.starts_with('#') {
            let why = "only a comment may follow `---` on its line";
            return Err(Error::on_line(
                separator.first_line,
                Cause::Yaml(why.into()),
            ));
        }
    }
    Ok(())
}
