//! Strings. Lengths and places are in bytes, as in Go; a character that is cut in two becomes U+FFFD.

use super::quote::quote;
use super::{AtLeast, Call, Entry, Exactly, ok};
use crate::error::{Result, refuse};
use crate::names::{SLUG_LENGTH, normalize, slug};
use crate::value::Value;

pub const FUNCTIONS: &[Entry] = &[
    ("hello", Exactly(0), |_| ok("Hello!")),
    ("normalize", Exactly(1), |c| ok(normalize(c.str(0)?))),
    ("slugify", AtLeast(1), |c| {
        let last = c.values.len() - 1;
        let length = if last > 0 { c.count(0)? } else { SLUG_LENGTH };
        ok(slug(&normalize(c.str(last)?), length, last < 2 || c.bool(1)?))
    }),
    ("trim", Exactly(1), |c| ok(c.str(0)?.trim())),
    ("trimAll trimall", Exactly(2), |c| {
        let unwanted: std::collections::BTreeSet<_> = c.str(0)?.chars().collect();
        ok(c.str(1)?.trim_matches(|letter| unwanted.contains(&letter)))
    }),
    ("trimPrefix", Exactly(2), |c| ok(c.str(1)?.strip_prefix(c.str(0)?).unwrap_or(c.str(1)?))),
    ("trimSuffix", Exactly(2), |c| ok(c.str(1)?.strip_suffix(c.str(0)?).unwrap_or(c.str(1)?))),
    ("contains", Exactly(2), |c| ok(c.str(1)?.contains(c.str(0)?))),
    ("hasPrefix", Exactly(2), |c| ok(c.str(1)?.starts_with(c.str(0)?))),
    ("hasSuffix", Exactly(2), |c| ok(c.str(1)?.ends_with(c.str(0)?))),
    ("nospace", Exactly(1), |c| ok(c.str(0)?.replace(char::is_whitespace, ""))),
    ("initials", Exactly(1), |c| {
        ok(c.str(0)?.split_whitespace().flat_map(|word| word.chars().next()).collect::<String>())
    }),
    ("plural", Exactly(3), |c| ok(c.str(usize::from(c.int(2)? != 1))?)),
    ("repeat", Exactly(2), |c| ok(repeat(c, c.str(1)?)?)),
    ("replace", Exactly(3), |c| c.concat(c.str(2)?.split(c.str(0)?).map(Ok), c.str(1)?)),
    ("indent", Exactly(2), |c| indent(c, "")),
    ("nindent", Exactly(2), |c| indent(c, "\n")),
    ("cat", AtLeast(0), |c| words(c, |word| word)),
    ("quote", AtLeast(0), |c| words(c, |word| quote(&word))),
    ("squote", AtLeast(0), |c| words(c, |word| format!("'{word}'"))),
    ("trunc", Exactly(2), |c| {
        let (count, text, length) = (c.int(0)?, c.str(1)?, c.str(1)?.len() as i64);
        ok(if count < 0 { cut(text, (length + count).max(0), length) } else { cut(text, 0, count.min(length)) }?)
    }),
    ("substr", Exactly(3), |c| {
        let (end, length) = (c.int(1)?, c.str(2)?.len() as i64);
        ok(cut(c.str(2)?, c.int(0)?.max(0), if end < 0 { length } else { end.min(length) })?)
    }),
    ("abbrev", Exactly(2), |c| ok(abbreviate(c.str(1)?, 0, c.int(0)?)?)),
    ("abbrevboth", Exactly(3), |c| ok(abbreviate(c.str(2)?, c.int(0)?, c.int(1)?)?)),
    ("wrap", Exactly(2), |c| wrap(c, "\n", c.str(1)?, false)),
    ("wrapWith", Exactly(3), |c| wrap(c, c.str(1)?, c.str(2)?, true)),
    ("splitList", Exactly(2), |c| c.list(split(c.str(1)?, c.str(0)?, usize::MAX))),
    ("split", Exactly(2), |c| numbered(c, split(c.str(1)?, c.str(0)?, usize::MAX))),
    ("splitn", Exactly(3), |c| numbered(c, split(c.str(2)?, c.str(0)?, c.int(1)? as usize))),
];

fn repeat(call: &Call<'_>, part: &str) -> Result<String> {
    let mut text = call.text();
    text.repeat(part, call.count(0)?).map(|()| text.built)
}

fn indent(call: &Call<'_>, before: &str) -> Result<Value> {
    let margin = repeat(call, " ")?;
    let lines = call.str(1)?.split('\n').enumerate();
    call.concat(lines.flat_map(|(place, line)| [if place == 0 { before } else { "\n" }, &margin, line]).map(Ok), "")
}

fn words(call: &Call<'_>, dress: fn(String) -> String) -> Result<Value> {
    call.concat(call.values.iter().filter(|value| !value.is_nil()).map(|value| call.show(value).map(dress)), " ")
}

fn cut(text: &str, start: i64, end: i64) -> Result<String> {
    match text.as_bytes().get(start as usize..end as usize) {
        Some(bytes) => Ok(String::from_utf8_lossy(bytes).into()),
        None => refuse!("there are no bytes {start} to {end} among {}", text.len()),
    }
}

/// At most `width` bytes around `offset`, with dots for what is left out.
fn abbreviate(text: &str, offset: i64, width: i64) -> Result<String> {
    let length = text.len() as i64;
    if width < 4 || offset > 0 && width < 7 || length <= width {
        return Ok(text.into());
    }
    let offset = offset.min(length - (width - 3));
    Ok(if offset <= 4 {
        cut(text, 0, width - 3)? + "..."
    } else if offset + width - 3 < length {
        format!("...{}...", cut(text, offset, offset + width - 6)?)
    } else {
        format!("...{}", cut(text, offset, length)?)
    })
}

fn wrap(call: &Call<'_>, newline: &str, text: &str, cuts_words: bool) -> Result<Value> {
    let (width, mut rest) = (call.int(0)?.max(1) as usize, text.as_bytes());
    let is_space = |byte: &u8| *byte == b' ';
    let mut lines = Vec::new();
    while rest.len() > width {
        if is_space(&rest[0]) {
            rest = &rest[1..];
            continue;
        }
        let (end, next) = match rest[..=width].iter().rposition(is_space) {
            Some(space) => (space, space + 1),
            None if cuts_words => (width, width),
            None => match rest.iter().position(is_space) {
                Some(space) => (space, space + 1),
                None => break,
            },
        };
        lines.push(&rest[..end]);
        rest = &rest[next..];
    }
    let lines = lines.into_iter().chain([rest]).map(|line| Ok(String::from_utf8_lossy(line)));
    call.concat(lines, if newline.is_empty() { "\n" } else { newline })
}

fn split<'a>(text: &'a str, separator: &'a str, most: usize) -> impl Iterator<Item = &'a str> {
    // Between characters, Rust also finds an empty part at each end, and Go does not.
    let extra = usize::from(separator.is_empty());
    text.splitn(most.saturating_add(extra), separator).skip(extra).filter(move |part| extra == 0 || !part.is_empty())
}

fn numbered<'a>(call: &Call<'_>, parts: impl Iterator<Item = &'a str>) -> Result<Value> {
    call.dict_of(true, parts.enumerate().map(|(place, part)| Ok((format!("_{place}"), part.into()))))
}
