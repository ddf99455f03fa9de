//! Text in Go's quotes, and escaped for HTML, JavaScript or a query.

use std::sync::LazyLock;

use regex::Regex;

use super::print::print;
use super::{AtLeast, Call, Entry, ok};
use crate::error::Result;
use crate::literal::ESCAPES;
use crate::value::Value;

pub const FUNCTIONS: &[Entry] = &[
    ("html", AtLeast(0), |c| escape(c, html)),
    ("js", AtLeast(0), |c| escape(c, js)),
    ("urlquery", AtLeast(0), |c| ok(super::paths::encode(&print(c, "<no value>")?, " ").replace(' ', "+"))),
];

fn is_printable(c: char) -> bool {
    static VISIBLE: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"[^\pC\pZ]").ok());
    if c.is_ascii() { !c.is_control() } else { VISIBLE.iter().any(|set| set.is_match(c.encode_utf8(&mut [0; 4]))) }
}

/// `%q`.
pub fn quote(text: &str) -> String {
    quote_with(text, '"')
}

pub fn quote_with(text: &str, mark: char) -> String {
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
