//! Gets past slips that kubectl forgives and the YAML 1.2 parser does not, by respelling the place
//! that the parser complains of and parsing again. Lines keep their numbers.

use granit_parser::ErrorKind;

use super::{
    Error,
    tree::{Size, Stop, Tree},
};

/// Text that may be parsed again in one file. Past it, a slip is reported like any other error.
const MAX_REPARSED_BYTES: usize = 16 << 20;

/// A private-use character that stands in for a dash while the parser looks.
const DASH: &str = "\u{10FFFD}";

/// What one file has used of its limits.
#[derive(Default)]
pub(super) struct Spent {
    aliased: Size,
    reparsed: usize,
}

pub(super) fn parse<'a>(
    text: &'a str,
    first_line: usize,
    spent: &mut Spent,
) -> Result<Option<Tree<'a>>, Error> {
    let before = spent.aliased;
    let mut stop = match Tree::parse(text, first_line, &mut spent.aliased) {
        Ok(tree) => return Ok(tree),
        Err(stop) if text.contains(DASH) => return Err(stop.error),
        Err(stop) => stop,
    };
    let mut text = text.to_owned();
    while spent.reparsed < MAX_REPARSED_BYTES && respell(&mut text, &stop).is_some() {
        spent.reparsed += text.len();
        spent.aliased = before;
        match Tree::parse(&text, first_line, &mut spent.aliased) {
            Ok(tree) => return Ok(tree.map(|tree| tree.map_text(|text| text.replace(DASH, "-")))),
            Err(next) => stop = next,
        }
    }
    Err(stop.error)
}

fn respell(text: &mut String, stop: &Stop) -> Option<()> {
    let (kind, at) = stop.syntax.as_ref()?;
    let (before, after) = text.split_at_checked(*at)?;
    let line = before.rfind('\n').map_or(0, |end| end + 1);
    match **kind {
        // `key: "value"# comment`
        ErrorKind::CommentNotSeparated if after.starts_with('#') => text.insert(*at, ' '),
        // `[kubectl, apply, -f, -]`
        ErrorKind::PlainScalarStartsWithDashFlowIndicator if after.starts_with('-') => {
            text.replace_range(*at..at + 1, DASH);
        }
        // A `|` straight under its key, which Helm's `toYaml | nindent` can give.
        ErrorKind::SimpleKeyExpected
            if after.starts_with(['|', '>']) && before.trim_end().ends_with(':') =>
        {
            text.insert(*at, ' ');
        }
        // JSON indented with tabs, as a value.
        ErrorKind::TabInBlockIndentation if stop.in_flow && before[line..].contains('\t') => {
            let spaces = before[line..].replace('\t', " ");
            text.replace_range(line..*at, &spaces);
        }
        _ => return None,
    }
    Some(())
}
