//! Go's `fmt`: values as text, and `printf`.

use std::sync::LazyLock;

use regex::Regex;

use super::{AtLeast, Call, Entry, Exactly, layout, ok, versions};
use crate::context::{Context, ITEM_COST, Text};
use crate::error::{Result, refuse};
use crate::limits::text_fits;
use crate::literal::ESCAPES;
use crate::value::Value;

pub const FUNCTIONS: &[Entry] = &[
    ("toString", Exactly(1), |c| ok(c.show(c.any(0))?)),
    ("print", AtLeast(0), |c| ok(print(c, "<nil>")?)),
    ("println", AtLeast(0), |c| {
        let line = c.concat(c.values.iter().map(|value| c.show(value)), " ")?;
        ok(c.show(&line)? + "\n")
    }),
    ("printf", AtLeast(1), printf),
    ("html", AtLeast(0), |c| escape(c, html)),
    ("js", AtLeast(0), |c| escape(c, js)),
    ("urlquery", AtLeast(0), |c| ok(super::paths::encode(&print(c, "<no value>")?, " ").replace(' ', "+"))),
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
struct Spec<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    verb: char,
}

const PLAIN: Spec<'_> = Spec { flags: "", width: 0, precision: None, verb: 'v' };

impl Text<'_> {
    pub fn value(&mut self, value: &Value) -> Result<()> {
        self.format(value, PLAIN, 0)
    }

    fn format(&mut self, value: &Value, spec: Spec<'_>, depth: usize) -> Result<()> {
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

fn is_printable(c: char) -> bool {
    static VISIBLE: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"[^\pC\pZ]").ok());
    if c.is_ascii() { !c.is_control() } else { VISIBLE.iter().any(|set| set.is_match(c.encode_utf8(&mut [0; 4]))) }
}

/// `%q`.
pub fn quote(text: &str) -> String {
    quote_with(text, '"')
}

fn quote_with(text: &str, mark: char) -> String {
    let mut quoted = String::from(mark);
    for c in text.chars() {
        match ESCAPES.iter().find(|(_, meaning)| *meaning == c) {
            Some((letter, _)) => quoted.extend(['\\', *letter]),
            None if c == mark => quoted.extend(['\\', c]),
            None if is_printable(c) => quoted.push(c),
            None if c.is_ascii() => quoted += &format!("\\x{:02x}", c as u32),
            None if c.len_utf16() == 1 => quoted += &format!("\\u{:04x}", c as u32),
            None => quoted += &format!("\\U{:08x}", c as u32),
        }
    }
    quoted.push(mark);
    quoted
}

/// A space goes between two values of which neither is a string.
fn print(call: &Call<'_>, nil: &str) -> Result<String> {
    let (mut text, mut after_string) = (call.text(), true);
    for value in call.values {
        let is_string = matches!(value, Value::Text(_));
        text.push(if after_string || is_string { "" } else { " " })?;
        if value.is_nil() { text.push(nil) } else { text.value(value) }?;
        after_string = is_string;
    }
    Ok(text.built)
}

fn escape(call: &Call<'_>, replacement: fn(char) -> String) -> Result<Value> {
    call.concat(print(call, "<no value>")?.chars().map(|c| Ok(replacement(c))), "")
}

fn html(c: char) -> String {
    match c {
        '"' | '\'' => format!("&#{};", c as u32),
        '&' => "&amp;".into(),
        '<' => "&lt;".into(),
        '>' => "&gt;".into(),
        '\0' => char::REPLACEMENT_CHARACTER.into(),
        _ => c.into(),
    }
}

fn js(c: char) -> String {
    match c {
        '\\' | '\'' | '"' => format!("\\{c}"),
        _ if "<>&=".contains(c) || !is_printable(c) => format!("\\u{:04X}", c as u32),
        _ => c.into(),
    }
}

/// Rust's formatting takes no more than 65,535 places, and a float has no digits past this many.
const MAX_PRECISION: usize = 1100;

/// The part of a format that is left, and the next argument.
struct Format<'a> {
    rest: &'a str,
    arguments: &'a [Value],
    next: usize,
    reordered: bool,
}

impl<'a> Format<'a> {
    fn span(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        let (span, rest) = self.rest.split_at(self.rest.find(|c| !belongs(c)).unwrap_or(self.rest.len()));
        self.rest = rest;
        span
    }

    fn eat(&mut self, c: char) -> bool {
        self.rest.strip_prefix(c).map(|rest| self.rest = rest).is_some()
    }

    fn digits(&mut self) -> usize {
        let digits = self.span(|c| c.is_ascii_digit());
        digits.bytes().fold(0, |sum, digit| sum.saturating_mul(10).saturating_add(usize::from(digit - b'0')))
    }

    fn argument(&mut self) -> Option<&'a Value> {
        self.arguments.get(self.next).inspect(|_| self.next += 1)
    }

    /// Reads `[n]`, which chooses the next argument.
    fn index(&mut self) -> Result<()> {
        if self.eat('[') {
            (self.next, self.reordered) = (self.digits().wrapping_sub(1), true);
            if !self.eat(']') || self.next >= self.arguments.len() {
                refuse!("an index in the format must be from [1] to [{}]", self.arguments.len());
            }
        }
        Ok(())
    }

    fn number(&mut self) -> Result<i64> {
        self.index()?;
        if !self.eat('*') {
            return Ok(self.digits().try_into().unwrap_or(i64::MAX));
        }
        let Some(Value::Int(number)) = self.argument() else { refuse!("a * in the format needs an integer") };
        Ok(*number)
    }
}

fn printf(call: &Call<'_>) -> Result<Value> {
    let mut format = Format { rest: call.str(0)?, arguments: &call.values[1..], next: 0, reordered: false };
    let mut text = call.text();
    loop {
        text.push(format.span(|c| c != '%'))?;
        if !format.eat('%') {
            break;
        }
        let given = format.span(|c| "+-# 0".contains(c));
        let width = format.number()?;
        let flags: String = "+-# 0".chars().filter(|flag| given.contains(*flag) || *flag == '-' && width < 0).collect();
        let width = width.unsigned_abs() as usize;
        text_fits(width)?;
        let precision = if format.eat('.') { usize::try_from(format.number()?).ok() } else { None };
        format.index()?;
        let Some(verb) = format.rest.chars().next().filter(|verb| format.eat(*verb)) else {
            text.push("%!(NOVERB)")?;
            break;
        };
        let spec = Spec { flags: &flags, width, precision, verb };
        if verb == '%' {
            text.push("%")?;
            continue;
        }
        match format.argument() {
            None => text.push(&format!("%!{verb}(MISSING)"))?,
            Some(value) if !matches!(value, Value::Text(_)) && precision > Some(MAX_PRECISION) => {
                refuse!("a precision may be at most {MAX_PRECISION}")
            }
            Some(value) if verb == 'T' => text.format(&value.type_name().into(), Spec { verb: 's', ..spec }, 0)?,
            Some(value) => text.format(value, spec, 0)?,
        }
    }
    if !format.reordered && format.next < format.arguments.len() {
        for (place, extra) in format.arguments[format.next..].iter().enumerate() {
            text.push(if place == 0 { "%!(EXTRA " } else { ", " })?;
            text.push(&if extra.is_nil() { String::new() } else { format!("{}=", extra.type_name()) })?;
            text.value(extra)?;
        }
        text.push(")")?;
    }
    ok(text.built)
}
