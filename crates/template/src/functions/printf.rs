//! Reads the format of `printf`, and gives each verb its argument.

use super::print::Spec;
use super::{AtLeast, Call, Entry, ok};
use crate::error::{Result, refuse};
use crate::limits::text_fits;
use crate::value::Value;

pub const FUNCTIONS: &[Entry] = &[("printf", AtLeast(1), printf)];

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
