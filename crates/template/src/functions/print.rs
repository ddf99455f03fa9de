//! Go's `fmt`: values as text.

use super::quote::{quote, quote_with};
use super::{AtLeast, Call, Entry, Exactly, layout, ok, versions};
use crate::context::{Context, ITEM_COST, Text};
use crate::error::Result;
use crate::value::Value;

pub const FUNCTIONS: &[Entry] = &[
    ("toString", Exactly(1), |c| ok(c.show(c.any(0))?)),
    ("print", AtLeast(0), |c| ok(print(c, "<nil>")?)),
    ("println", AtLeast(0), |c| {
        let line = c.concat(c.values.iter().map(|value| c.show(value)), " ")?;
        ok(c.show(&line)? + "\n")
    }),
];

impl Context {
    /// `value` as `%v` writes it.
    pub fn show(&self, value: &Value) -> Result<String> {
        let mut text = self.text();
        text.value(value).map(|()| text.built)
    }
}

/// One verb of a format, with what stands between it and the `%`.
#[derive(Clone, Copy)]
pub struct Spec<'a> {
    pub flags: &'a str,
    pub width: usize,
    pub precision: Option<usize>,
    pub verb: char,
}

const PLAIN: Spec<'_> = Spec { flags: "", width: 0, precision: None, verb: 'v' };

impl Text<'_> {
    pub fn value(&mut self, value: &Value) -> Result<()> {
        self.format(value, PLAIN, 0)
    }

    pub fn format(&mut self, value: &Value, spec: Spec<'_>, depth: usize) -> Result<()> {
        let inner = self.context.visit(value, depth)?;
        if let (Value::Float(_), Some(places)) = (value, spec.precision) {
            // Exact digits are slow to find, and `%g` may write few of them.
            self.context.spend(places.saturating_mul(ITEM_COST))?;
        }
        let written = match value {
            Value::List(list) => {
                self.push("[")?;
                for (place, item) in list.items.iter().enumerate() {
                    self.push(if place == 0 { "" } else { " " })?;
                    self.format(item, spec, inner)?;
                }
                return self.push("]");
            }
            Value::Dict(dict) => {
                self.push("map[")?;
                for (place, (key, item)) in self.context.entries(dict)?.into_iter().enumerate() {
                    self.push(if place == 0 { "" } else { " " })?;
                    self.format(&key.into(), spec, inner)?;
                    self.push(":")?;
                    self.format(&item, spec, inner)?;
                }
                return self.push("]");
            }
            Value::Nil if spec.verb != 'v' && depth == 0 => return self.push(&format!("%!{}(<nil>)", spec.verb)),
            Value::Nil => Some(("", "<nil>".into())),
            Value::Bool(flag) => matches!(spec.verb, 'v' | 't').then(|| ("", flag.to_string())),
            Value::Int(number) => spec.integer(*number),
            Value::Float(number) => spec.float(*number),
            Value::Text(text) => spec.text(text),
            Value::Time(time) => spec.text(&layout::format(time, "2006-01-02 15:04:05.999999999 -0700 MST")?),
            Value::Duration(length) if spec.verb == 'd' => spec.integer(*length),
            Value::Duration(length) => spec.text(&super::dates::show_duration(*length)),
            Value::Function(function) => spec.text(function.name),
            Value::Version(original) => spec.text(&versions::canonical(original)),
        };
        let Some((sign, body)) = written else {
            self.push(&format!("%!{}({}=", spec.verb, value.type_name()))?;
            self.format(value, Spec { verb: 'v', ..spec }, depth)?;
            return self.push(")");
        };
        let gap = spec.width.saturating_sub(sign.len() + body.chars().count());
        let zeros = spec.has('0') && !(matches!(value, Value::Int(_)) && spec.precision.is_some());
        let parts = match (spec.has('-'), zeros) {
            (true, _) => [(sign, 1), (&body, 1), (" ", gap)],
            (false, true) => [(sign, 1), ("0", gap), (&body, 1)],
            (false, false) => [(" ", gap), (sign, 1), (&body, 1)],
        };
        parts.into_iter().try_for_each(|(part, count)| self.repeat(part, count))
    }
}

/// A sign and the rest, or `None` if the verb does not suit the value.
type Written = Option<(&'static str, String)>;

impl Spec<'_> {
    fn has(self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    fn sign(self, negative: bool) -> &'static str {
        match () {
            () if negative => "-",
            () if self.has('+') && self.verb != 'v' => "+",
            () if self.has(' ') => " ",
            () => "",
        }
    }

    fn integer(self, number: i64) -> Written {
        let size = number.unsigned_abs();
        let letter = u32::try_from(number).ok().and_then(char::from_u32).unwrap_or(char::REPLACEMENT_CHARACTER);
        let (prefix, digits) = match self.verb {
            'v' | 'd' => ("", size.to_string()),
            'b' => ("0b", format!("{size:b}")),
            'o' => ("0", format!("{size:o}")),
            'x' => ("0x", format!("{size:x}")),
            'X' => ("0X", format!("{size:X}")),
            'c' => return Some(("", letter.into())),
            'q' => return Some(("", quote_with(&letter.to_string(), '\''))),
            'U' => return Some(("", format!("U+{number:04X}"))),
            _ => return None,
        };
        let zeros = "0".repeat(self.precision.unwrap_or(0).saturating_sub(digits.len()));
        Some((self.sign(number < 0), [if self.has('#') { prefix } else { "" }, &zeros, &digits].concat()))
    }

    fn float(self, number: f64) -> Written {
        let (size, places) = (number.abs(), self.precision.unwrap_or(6));
        let digits = match self.verb {
            'v' | 'f' | 'F' | 'e' | 'E' | 'g' | 'G' if !number.is_finite() => {
                return Some((
                    "",
                    if number.is_nan() {
                        "NaN"
                    } else if number < 0.0 {
                        "-Inf"
                    } else {
                        "+Inf"
                    }
                    .into(),
                ));
            }
            'f' | 'F' => format!("{size:.places$}"),
            'e' | 'E' => exponent(&format!("{size:.places$e}")).0,
            'v' | 'g' | 'G' => general(size, self.precision),
            _ => return None,
        };
        Some((self.sign(number.is_sign_negative()), self.cased(digits)))
    }

    fn text(self, text: &str) -> Written {
        let end = self.precision.and_then(|count| text.char_indices().nth(count)).map_or(text.len(), |(end, _)| end);
        let text = &text[..end];
        let written = match self.verb {
            'v' if self.has('#') => quote(text),
            'v' | 's' => text.into(),
            'q' => quote(text),
            'x' | 'X' => self.cased(hex::encode(text)),
            _ => return None,
        };
        Some(("", written))
    }

    fn cased(self, digits: String) -> String {
        if self.verb.is_ascii_uppercase() { digits.to_ascii_uppercase() } else { digits }
    }
}

/// Rust's `1.5e3` as Go's `1.5e+03`, and the power.
fn exponent(scientific: &str) -> (String, i32) {
    let (digits, power) = scientific.split_once('e').unwrap_or((scientific, "0"));
    let power = power.parse().unwrap_or(0);
    (format!("{digits}e{power:+03}"), power)
}

/// `%g`, by which a million is `1e+06`.
pub fn general(number: f64, precision: Option<usize>) -> String {
    let significant = precision.map(|count| count.max(1));
    let number = significant.and_then(|count| format!("{number:.*e}", count - 1).parse().ok()).unwrap_or(number);
    let (scientific, power) = exponent(&format!("{number:e}"));
    if (-4..significant.unwrap_or(6) as i32).contains(&power) { number.to_string() } else { scientific }
}

/// A space goes between two values of which neither is a string.
pub fn print(call: &Call<'_>, nil: &str) -> Result<String> {
    let (mut text, mut after_string) = (call.text(), true);
    for value in call.values {
        let is_string = matches!(value, Value::Text(_));
        text.push(if after_string || is_string { "" } else { " " })?;
        if value.is_nil() { text.push(nil) } else { text.value(value) }?;
        after_string = is_string;
    }
    Ok(text.built)
}
