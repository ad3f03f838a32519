//! Writes YAML that kubectl, and [`crate::read`], read back as the same value.

use std::fmt::Write as _;

use serde_json::Value;

use crate::read::scalar::Scalar;

/// YAML allows 1,024 characters before the colon of a key that has no `?` in front.
const LONGEST_SIMPLE_KEY: usize = 1000;

/// One document in kubectl's layout, with sorted keys, a final line break and no `---`.
pub fn yaml(value: &Value) -> String {
    let mut out = String::new();
    node(&mut out, value, 0);
    out
}

/// Writes from the cursor to the end of a line. Further lines start at column `indent`.
fn node(out: &mut String, value: &Value, indent: usize) {
    match value {
        Value::Object(map) if !map.is_empty() => {
            for (index, (key, value)) in map.iter().enumerate() {
                pad(out, if index == 0 { 0 } else { indent });
                entry(out, key, value, indent);
            }
        }
        Value::Array(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                pad(out, if index == 0 { 0 } else { indent });
                out.push_str("- ");
                node(out, item, indent + 2);
            }
        }
        Value::String(text) if indent > 0 && fits_block(text) => block(out, text, indent),
        Value::String(text) => {
            inline(out, text);
            out.push('\n');
        }
        other => {
            let _ = writeln!(out, "{other}");
        }
    }
}

fn entry(out: &mut String, key: &str, value: &Value, indent: usize) {
    let start = out.len();
    inline(out, key);
    if out.len() - start > LONGEST_SIMPLE_KEY {
        out.insert_str(start, "? ");
        out.push('\n');
        pad(out, indent);
    }
    out.push(':');
    let own_line = match value {
        Value::Object(map) if !map.is_empty() => Some(indent + 2),
        Value::Array(items) if !items.is_empty() => Some(indent),
        _ => None,
    };
    match own_line {
        Some(indent) => {
            out.push('\n');
            pad(out, indent);
        }
        None => out.push(' '),
    }
    node(out, value, own_line.unwrap_or(indent + 2));
}

fn pad(out: &mut String, width: usize) {
    out.extend(std::iter::repeat_n(' ', width));
}

/// Whether a character stands for itself in every YAML version. Version 1.1 breaks lines at U+2028
/// and U+2029.
fn is_printable(c: char) -> bool {
    !c.is_control()
        && !matches!(
            c,
            '\u{2028}' | '\u{2029}' | '\u{FEFF}' | '\u{FFFE}' | '\u{FFFF}'
        )
}

fn fits_block(text: &str) -> bool {
    // The first line sets the block's indentation, so it cannot start with any of its own.
    text.contains('\n')
        && !text.starts_with(['\n', ' ', '\t'])
        && text
            .chars()
            .all(|c| is_printable(c) || c == '\n' || c == '\t')
        && !text.lines().any(|line| line.ends_with([' ', '\t']))
}

fn block(out: &mut String, text: &str, indent: usize) {
    out.push_str(match text.len() - text.trim_end_matches('\n').len() {
        0 => "|-\n",
        1 => "|\n",
        _ => "|+\n",
    });
    for line in text.lines() {
        pad(out, if line.is_empty() { 0 } else { indent });
        out.push_str(line);
        out.push('\n');
    }
}

fn inline(out: &mut String, text: &str) {
    if fits_plain(text) {
        return out.push_str(text);
    }
    out.push('"');
    for c in text.chars() {
        match c {
            '"' => out.push_str("\\\""),
            '\\' => out.push_str("\\\\"),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            c if is_printable(c) => out.push(c),
            c => {
                let _ = write!(out, "\\u{:04X}", u32::from(c));
            }
        }
    }
    out.push('"');
}

fn fits_plain(text: &str) -> bool {
    let is_flag = text.starts_with('-') && !text.starts_with("---") && !text.starts_with("- ");
    let opens_safely = text.starts_with(|c: char| c.is_alphanumeric() || "/_$(".contains(c))
        || (text.starts_with('.') && !text.starts_with("..."))
        || (is_flag && text.len() > 1);
    opens_safely
        && text.chars().all(is_printable)
        && !text.ends_with(|c: char| c == ':' || c.is_whitespace())
        && !text.contains(": ")
        && !text.contains(" #")
        && matches!(Scalar::plain(text.into()), Scalar::Text(_))
        && !is_date_or_time(text)
}

/// Strings to kubectl, but timestamps and base-60 numbers to other YAML 1.1 readers.
fn is_date_or_time(text: &str) -> bool {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
    match text.len() - rest.len() {
        0 => false,
        digits => {
            rest.starts_with(':')
                || (digits == 4 && rest.starts_with('-') && rest.matches('-').count() > 1)
        }
    }
}
