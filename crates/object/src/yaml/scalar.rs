//! What a scalar means under YAML 1.1, in the reading that kubectl gives it.

use std::borrow::Cow;

use base64::Engine;
use granit_parser::{ScalarStyle, Tag};
use serde_json::{Number, Value};

use super::Cause;

#[derive(Clone)]
pub(super) enum Scalar<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(Cow<'a, str>),
}

impl<'a> Scalar<'a> {
    pub fn resolve(text: Cow<'a, str>, style: ScalarStyle, tag: Option<&Tag>) -> Result<Self, Cause> {
        let Some(tag) = tag else {
            let typed = if matches!(style, ScalarStyle::Plain { .. }) { typed(&text) } else { None };
            return Ok(typed.unwrap_or(Self::Text(text)));
        };
        match (tag.suffix_in_namespace("tag:yaml.org,2002:").as_deref(), typed(&text)) {
            (Some("binary"), _) => binary(&text).map(|text| Self::Text(text.into())),
            (Some("null"), Some(scalar @ Self::Null))
            | (Some("bool"), Some(scalar @ Self::Bool(_)))
            | (Some("int" | "float"), Some(scalar @ Self::Int(_)))
            | (Some("float"), Some(scalar @ Self::Float(_))) => Ok(scalar),
            (Some("null" | "bool" | "int" | "float"), _) => Err(Cause::Tag),
            _ => Ok(Self::Text(text)),
        }
    }

    pub fn into_value(self) -> Result<Value, Cause> {
        Ok(match self {
            Self::Null => Value::Null,
            Self::Bool(flag) => flag.into(),
            Self::Int(number) => number.into(),
            Self::Float(number) => float_value(number)?,
            Self::Text(text) => text.into(),
        })
    }

    pub fn into_key(self) -> Result<String, Cause> {
        Ok(match self {
            Self::Null => return Err(Cause::Key),
            Self::Bool(flag) => flag.to_string(),
            Self::Int(number) => number.to_string(),
            Self::Float(number) => float_key(number as f32),
            Self::Text(text) => text.into_owned(),
        })
    }
}

/// Go writes a whole float without a fraction, so the server receives an integer.
pub(super) fn float_value(number: f64) -> Result<Value, Cause> {
    if number.fract() == 0.0
        && let Ok(whole) = number.to_string().parse::<i64>()
    {
        return Ok(whole.into());
    }
    Number::from_f64(number).map(Value::Number).ok_or(Cause::NotFinite)
}

/// A float as a key has single precision and Go's `%g` notation.
fn float_key(number: f32) -> String {
    let scientific = format!("{number:e}");
    match scientific.split_once('e').and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?))) {
        Some((_, -4..6)) => number.to_string(),
        Some((digits, power)) => format!("{digits}e{power:+03}"),
        None => scientific.to_lowercase().replace("inf", ".inf").replace("nan", ".nan"),
    }
}

fn binary(text: &str) -> Result<String, Cause> {
    let encoded: String = text.split_ascii_whitespace().collect();
    let bytes = base64::engine::general_purpose::STANDARD.decode(encoded).map_err(|_| Cause::Tag)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// What an unquoted scalar is, unless it is text.
fn typed(text: &str) -> Option<Scalar<'static>> {
    Some(match text {
        "" | "~" | "null" | "Null" | "NULL" => Scalar::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => Scalar::Bool(true),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => Scalar::Bool(false),
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Scalar::Float(f64::INFINITY),
        "-.inf" | "-.Inf" | "-.INF" => Scalar::Float(f64::NEG_INFINITY),
        ".nan" | ".NaN" | ".NAN" => Scalar::Float(f64::NAN),
        _ => match text.as_bytes() {
            [b'0'..=b'9' | b'+' | b'-', ..] | [b'.', b'0'..=b'9', ..] => return number(text),
            _ => return None,
        },
    })
}

fn number(text: &str) -> Option<Scalar<'static>> {
    let text: Cow<'_, str> = if text.contains('_') { text.replace('_', "").into() } else { text.into() };
    integer(&text).or_else(|| text.parse().ok().filter(|number: &f64| number.is_finite()).map(Scalar::Float))
}

/// The base of an integer as Go spells it, and its digits without sign and prefix.
pub fn radix(text: &str) -> (u32, &str) {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    }
}

fn integer(text: &str) -> Option<Scalar<'static>> {
    let (radix, digits) = radix(text);
    if digits.starts_with('+') {
        return None;
    }
    let magnitude = i128::from(u64::from_str_radix(digits, radix).ok()?);
    let number = if text.starts_with('-') { -magnitude } else { magnitude };
    Some(i64::try_from(number).map_or(Scalar::Float(number as f64), Scalar::Int))
}
