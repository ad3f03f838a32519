//! Bytes to text, for files as editors really save them.

use std::borrow::Cow;

use super::{Cause, Error};

/// Decodes UTF-8, or UTF-16 with a byte order mark. Drops the mark and turns CRLF into LF.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Error> {
    let text = match bytes {
        [0xFF, 0xFE, rest @ ..] => Cow::Owned(utf16(rest, u16::from_le_bytes)?),
        [0xFE, 0xFF, rest @ ..] => Cow::Owned(utf16(rest, u16::from_be_bytes)?),
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => Cow::Borrowed(utf8(rest)?),
    };
    Ok(if text.contains("\r\n") {
        Cow::Owned(text.replace("\r\n", "\n"))
    } else {
        text
    })
}

fn utf8(bytes: &[u8]) -> Result<&str, Error> {
    str::from_utf8(bytes).map_err(|error| invalid(&bytes[..error.valid_up_to()], "UTF-8"))
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, Error> {
    let (pairs, odd) = bytes.as_chunks::<2>();
    let mut text = String::with_capacity(pairs.len());
    for decoded in char::decode_utf16(pairs.iter().copied().map(unit)) {
        text.push(decoded.map_err(|_| invalid(text.as_bytes(), "UTF-16"))?);
    }
    if !odd.is_empty() {
        return Err(invalid(text.as_bytes(), "UTF-16"));
    }
    Ok(text)
}

fn invalid(before: &[u8], encoding: &'static str) -> Error {
    Error::on_line(1 + line_breaks(before), Cause::Encoding(encoding))
}

pub(super) fn line_breaks(bytes: &[u8]) -> usize {
    bytes.iter().filter(|byte| **byte == b'\n').count()
}
