//! What a YAML scalar means to kubectl: YAML 1.1's words, and numbers in Go's syntax.

use std::borrow::Cow;

use base64::{
    Engine, alphabet,
    engine::{GeneralPurpose, GeneralPurposeConfig},
};
use serde_json::{Number, Value};

#[derive(Debug, PartialEq)]
pub(crate) enum Scalar<'a> {
    Null,
    Bool(bool),
    Int(i128),
    Float(f64),
    Text(Cow<'a, str>),
}

impl<'a> Scalar<'a> {
    /// The meaning of text with no quotes and no tag.
    pub(crate) fn plain(text: Cow<'a, str>) -> Self {
        match &*text {
            "" | "~" | "null" | "Null" | "NULL" => Self::Null,
            "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => {
                Self::Bool(true)
            }
            "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off"
            | "OFF" => Self::Bool(false),
            ".nan" | ".NaN" | ".NAN" => Self::Float(f64::NAN),
            ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Self::Float(f64::INFINITY),
            "-.inf" | "-.Inf" | "-.INF" => Self::Float(f64::NEG_INFINITY),
            other => number(other).unwrap_or(Self::Text(text)),
        }
    }

    /// The meaning of text under one of YAML's own tags, such as `int` for `!!int`.
    pub(super) fn tagged(tag: &str, text: Cow<'a, str>) -> Result<Self, String> {
        let scalar = match tag {
            "binary" => binary(&text).map(|text| Self::Text(text.into())),
            "timestamp" => starts_with_date(&text).then_some(Self::Text(text)),
            "null" | "bool" | "int" | "float" => match (tag, Self::plain(text)) {
                ("float", Self::Int(int)) => {
                    i64::try_from(int).ok().map(|int| Self::Float(int as f64))
                }
                ("null", scalar @ Self::Null)
                | ("bool", scalar @ Self::Bool(_))
                | ("int", scalar @ Self::Int(_))
                | ("float", scalar @ Self::Float(_)) => Some(scalar),
                _ => None,
            },
            _ => Some(Self::Text(text)),
        };
        scalar.ok_or_else(|| format!("the value does not fit its tag !!{tag}"))
    }

    pub(super) fn map_text(self, rewrite: impl Fn(&str) -> String) -> Scalar<'static> {
        match self {
            Self::Null => Scalar::Null,
            Self::Bool(truth) => Scalar::Bool(truth),
            Self::Int(int) => Scalar::Int(int),
            Self::Float(float) => Scalar::Float(float),
            Self::Text(text) => Scalar::Text(rewrite(&text).into()),
        }
    }

    pub(super) fn to_value(&self) -> Result<Value, &'static str> {
        Ok(match self {
            Self::Null => Value::Null,
            Self::Bool(truth) => Value::Bool(*truth),
            Self::Int(int) => i64::try_from(*int).map_or(Value::from(*int as f64), Value::from),
            Self::Float(float) => json_number(*float)
                .ok_or("infinity and NaN cannot be sent to Kubernetes")?
                .into(),
            Self::Text(text) => Value::String(text.to_string()),
        })
    }

    pub(super) fn to_key(&self) -> Result<String, &'static str> {
        Ok(match self {
            Self::Null => return Err("a key is empty or null"),
            Self::Bool(truth) => truth.to_string(),
            Self::Int(int) => i64::try_from(*int)
                .map_err(|_| "a key is too large a number: put it in quotes")?
                .to_string(),
            Self::Float(float) => float_key(*float as f32),
            Self::Text(text) => text.to_string(),
        })
    }
}

/// Go writes a whole float without a point, so Kubernetes takes `1e3` as the integer 1000.
pub(super) fn json_number(float: f64) -> Option<Number> {
    if float.fract() == 0.0
        && let Ok(int) = float.to_string().parse::<i64>()
    {
        return Some(int.into());
    }
    Number::from_f64(float)
}

fn number(text: &str) -> Option<Scalar<'static>> {
    match text.bytes().next()? {
        b'0'..=b'9' | b'+' | b'-' => {}
        b'.' if underscores_are_between_digits(text) => {}
        _ => return None,
    }
    let text = text.replace('_', "");
    integer(&text)
        .map(Scalar::Int)
        .or_else(|| float(&text).map(Scalar::Float))
}

fn underscores_are_between_digits(text: &str) -> bool {
    let digit = |c: char| c.is_ascii_digit();
    text.match_indices('_')
        .all(|(at, _)| text[..at].ends_with(digit) && text[at + 1..].starts_with(digit))
}

fn integer(text: &str) -> Option<i128> {
    // kubectl takes a sign after the binary prefix too.
    let (sign, unsigned) = split_sign(text);
    let (sign, radix, digits) = match unsigned.as_bytes() {
        [b'0', b'b', b'+' | b'-', ..] if sign.is_empty() => (&unsigned[2..3], 2, &unsigned[3..]),
        [b'0', b'b' | b'B', ..] => (sign, 2, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (sign, 8, &unsigned[2..]),
        [b'0', b'x' | b'X', ..] => (sign, 16, &unsigned[2..]),
        [b'0', ..] => (sign, 8, unsigned),
        _ => (sign, 10, unsigned),
    };
    if digits.starts_with('+') {
        return None;
    }
    let size = i128::from(u64::from_str_radix(digits, radix).ok()?);
    let int = if sign == "-" { -size } else { size };
    (sign.is_empty() || i64::try_from(int).is_ok()).then_some(int)
}

fn split_sign(text: &str) -> (&str, &str) {
    text.split_at(usize::from(text.starts_with(['+', '-'])))
}

fn float(text: &str) -> Option<f64> {
    // Rust's syntax is YAML's, but for the words `inf` and `nan`, which are not finite.
    text.parse().ok().filter(|float: &f64| float.is_finite())
}

/// A float used as a key is cut to 32 bits and written like Go's `%g`.
fn float_key(float: f32) -> String {
    if float.is_nan() {
        return ".nan".into();
    }
    if float.is_infinite() {
        return if float < 0.0 { "-.inf" } else { ".inf" }.into();
    }
    let scientific = format!("{float:e}");
    let (digits, exponent) = scientific.split_once('e').unwrap_or_default();
    match exponent.parse::<i32>().unwrap_or_default() {
        -4..6 => float.to_string(),
        exponent => format!("{digits}e{exponent:+03}"),
    }
}

fn binary(text: &str) -> Option<String> {
    const BASE64: GeneralPurpose = GeneralPurpose::new(
        &alphabet::STANDARD,
        GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
    );
    let bytes = BASE64.decode(text.replace(['\r', '\n'], "")).ok()?;
    // Go replaces each bad byte, where `from_utf8_lossy` replaces each run of them.
    let mut decoded = String::new();
    for chunk in bytes.utf8_chunks() {
        decoded.push_str(chunk.valid());
        decoded.extend(chunk.invalid().iter().map(|_| char::REPLACEMENT_CHARACTER));
    }
    Some(decoded)
}

fn starts_with_date(text: &str) -> bool {
    let date = text.split(['T', 't', ' ']).next().unwrap_or_default();
    let parts: Vec<_> = date.split('-').map(|part| part.parse::<u16>()).collect();
    matches!(parts[..], [Ok(_), Ok(1..=12), Ok(1..=31)])
}
