//! YAML as Go writes it. The text often becomes a field of an Application, so its quotes and line breaks matter.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value as Json;

use super::print::general;
use crate::context::{Context, DICT_COST, Text};
use crate::error::Result;
use crate::literal::ESCAPES;

/// A line that is longer than this breaks at its next space.
const WIDTH: usize = 80;
/// A key with more bytes, or with several lines, follows a `?`.
const LONGEST_SIMPLE_KEY: usize = 128;

pub fn write(context: &Context, json: &Json) -> Result<String> {
    let mut writer = Writer { text: context.text(), column: 0 };
    writer.node(json, 0)?;
    let mut yaml = writer.text.built;
    if yaml.ends_with('\n') {
        yaml.pop();
    }
    Ok(yaml)
}

struct Writer<'a> {
    text: Text<'a>,
    column: usize,
}

impl Writer<'_> {
    fn put(&mut self, part: &str) -> Result<()> {
        self.column += part.chars().count();
        self.text.push(part)
    }

    fn newline(&mut self) -> Result<()> {
        self.column = 0;
        self.text.push("\n")
    }

    /// Moves to column `indent`, on the next line if this one is already past it.
    fn indent(&mut self, indent: usize) -> Result<()> {
        if self.column > indent {
            self.newline()?;
        }
        self.put(&" ".repeat(indent - self.column))
    }

    fn node(&mut self, json: &Json, indent: usize) -> Result<()> {
        match json {
            Json::Array(items) if !items.is_empty() => items.iter().try_for_each(|item| {
                self.indent(indent)?;
                self.put("- ")?;
                self.node(item, indent + 2)
            }),
            Json::Object(fields) if !fields.is_empty() => {
                let mut fields: Vec<_> = fields.iter().collect();
                fields.sort_by_cached_key(|(key, _)| natural(key));
                fields.into_iter().try_for_each(|(key, value)| self.field(key, value, indent))
            }
            Json::String(text) => self.string(text, Some(indent.max(2))),
            Json::Number(number) if number.is_f64() => self.put(&general(number.as_f64().unwrap_or_default(), None)),
            other => self.put(&other.to_string()),
        }
    }

    fn field(&mut self, key: &str, value: &Json, indent: usize) -> Result<()> {
        self.indent(indent)?;
        if key.len() > LONGEST_SIMPLE_KEY || key.contains('\n') {
            self.put("? ")?;
            self.string(key, Some(indent + 2))?;
            self.indent(indent)?;
            self.put(": ")?;
            return self.node(value, indent + 2);
        }
        // Go leaves this key bare, so that it reads back as a merge.
        if key == "<<" { self.folded(key, "\"", None) } else { self.string(key, None) }?;
        self.put(":")?;
        match value {
            Json::Array(items) if !items.is_empty() => return self.node(value, indent),
            Json::Object(fields) if !fields.is_empty() => self.newline()?,
            _ => self.put(" ")?,
        }
        self.node(value, indent + 2)
    }

    /// A simple key has no `indent`, and stays on one line.
    fn string(&mut self, text: &str, indent: Option<usize>) -> Result<()> {
        self.text.context.spend(DICT_COST / 4)?;
        let special = text.chars().any(|c| c != '\n' && needs_escape(c));
        let lines = text.contains('\n');
        match indent {
            Some(indent) if lines && !special && !text.ends_with(' ') && !text.contains(" \n") => {
                self.block(text, indent)
            }
            _ if special || lines || reads_as_other_type(text) => self.folded(text, "\"", indent),
            _ if looks_like_syntax(text) => self.folded(text, "'", indent),
            _ => self.folded(text, "", indent),
        }
    }

    fn block(&mut self, text: &str, indent: usize) -> Result<()> {
        self.put(if text.starts_with([' ', '\n']) { "|2" } else { "|" })?;
        self.put(match text.strip_suffix('\n') {
            None => "-",
            Some(rest) if rest.is_empty() || rest.ends_with('\n') => "+",
            Some(_) => "",
        })?;
        for line in text.split('\n') {
            self.newline()?;
            if !line.is_empty() {
                self.indent(indent)?;
                self.put(line)?;
            }
        }
        Ok(())
    }

    fn folded(&mut self, text: &str, quote: &str, indent: Option<usize>) -> Result<()> {
        let double = quote == "\"";
        self.put(quote)?;
        for (at, c) in text.char_indices() {
            let (before, after) = (&text[..at], &text[at + c.len_utf8()..]);
            let inside = !before.is_empty() && !after.is_empty() && !before.ends_with(' ');
            match (c, indent) {
                (' ', Some(indent)) if self.column > WIDTH && inside && (double || !after.starts_with(' ')) => {
                    self.newline()?;
                    self.indent(indent)?;
                    self.put(if after.starts_with(' ') { "\\" } else { "" })?;
                }
                ('\'', _) if quote == "'" => self.put("''")?,
                _ if double && (needs_escape(c) || c == '"' || c == '\\') => self.put(&escaped(c))?,
                _ => self.put(c.encode_utf8(&mut [0; 4]))?,
            }
        }
        self.put(quote)
    }
}

fn needs_escape(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}'..)
}

fn escaped(c: char) -> String {
    match ESCAPES.iter().chain(&[('0', '\0'), ('e', '\x1b'), ('"', '"')]).find(|(_, meaning)| *meaning == c) {
        Some((letter, _)) => format!("\\{letter}"),
        None if c <= '\u{ff}' => format!("\\x{:02X}", c as u32),
        None if c <= '\u{ffff}' => format!("\\u{:04X}", c as u32),
        None => format!("\\U{:08X}", c as u32),
    }
}

fn reads_as_other_type(text: &str) -> bool {
    static TIME: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let date = r"\d{4}-\d\d?-\d\d?([Tt]\d\d?:\d\d?:\d\d?(\.\d+)?(Z|[-+]\d\d:\d\d)| \d\d?:\d\d?:\d\d?(\.\d+)?)?";
        Regex::new(&format!(r"(?-u)^({date}|[-+]?\d[\d_]*(:[0-5]?\d)+(\.[\d_]*)?)$")).ok()
    });
    let one_word = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-._~".contains(&byte));
    text.is_empty()
        || text.contains(|c: char| c.is_ascii_digit()) && TIME.iter().any(|time| time.is_match(text))
        || one_word
            && !looks_like_syntax(text)
            && !tiphys_object::yaml::parse_one(text).is_ok_and(|read| read.is_string())
}

fn looks_like_syntax(text: &str) -> bool {
    text.starts_with(|c| " #,[]{}&*!|>'\"%@`".contains(c))
        || ["---", "...", "- ", "? "].iter().any(|start| text.starts_with(start))
        || matches!(text, "-" | "?")
        || text.ends_with([' ', ':'])
        || text.contains(": ")
        || text.contains(" #")
}

/// Orders keys with numbers by their value, after other signs and before letters.
fn natural(key: &str) -> Vec<(u8, u64)> {
    let mut parts = Vec::new();
    for c in key.chars() {
        match (c.to_digit(10), parts.last_mut()) {
            (Some(digit), Some((1, number))) => *number = u64::saturating_mul(*number, 10).saturating_add(digit.into()),
            (Some(digit), _) => parts.push((1, digit.into())),
            (None, _) => parts.push((if c.is_alphabetic() { 2 } else { 0 }, c.into())),
        }
    }
    parts
}
