//! One line of policy.

use regex::{Regex, RegexBuilder};
use tiphys_spec::glob;

const LARGEST_REGEX: usize = 1 << 20;

/// How the resource, action and object of a rule are read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Mode {
    #[default]
    Glob,
    Regex,
}

pub(crate) enum Pattern {
    Any,
    /// `*/*`, which most rules on applications have.
    AnyInAnyProject,
    Glob(String),
    Regex(Regex),
}

pub(crate) struct Rule {
    pub resource: Pattern,
    action: Pattern,
    object: Pattern,
    pub allows: bool,
}

pub(crate) enum Line {
    Blank,
    Rule { subject: String, rule: Rule },
    Link { member: String, role: String },
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Fault {
    #[error("a line is `p, subject, resource, action, object, allow` (or deny) or `g, member, role`, with commas")]
    Form,
    #[error("a `{0}` line has {1} fields, not {2}. Put a field that holds a comma in double quotes")]
    Count(char, usize, usize),
    #[error("a field is empty")]
    Empty,
    #[error("a field holds a control character")]
    Control,
    #[error("a quotation mark is out of place. Put straight double quotes around the whole field")]
    Quote,
    #[error("{0:?} is neither allow nor deny")]
    Effect(String),
    #[error("{0:?} is not a glob")]
    Glob(String),
    #[error("{0:?} is not a regular expression, or too large a one, and policy.matchMode is regex")]
    Regex(String),
}

impl Pattern {
    fn new(text: &str, mode: Mode) -> Result<Self, Fault> {
        match (text, mode) {
            ("*", _) => Ok(Self::Any),
            ("*/*", _) => Ok(Self::AnyInAnyProject),
            (_, Mode::Glob) if glob::is_well_formed(text) => Ok(Self::Glob(text.into())),
            (_, Mode::Glob) => Err(Fault::Glob(text.into())),
            (_, Mode::Regex) => {
                let regex = RegexBuilder::new(text).size_limit(LARGEST_REGEX).build();
                regex.map(Self::Regex).map_err(|_| Fault::Regex(text.into()))
            }
        }
    }

    pub fn matches(&self, text: &str) -> bool {
        match self {
            Self::Any => true,
            Self::AnyInAnyProject => text.contains('/'),
            Self::Glob(pattern) => glob::matches(pattern, text),
            Self::Regex(regex) => regex.is_match(text),
        }
    }
}

impl Rule {
    pub fn new([resource, action, object]: [&str; 3], allows: bool, mode: Mode) -> Result<Self, Fault> {
        let pattern = |text| Pattern::new(text, mode);
        Ok(Self { resource: pattern(resource)?, action: pattern(action)?, object: pattern(object)?, allows })
    }

    pub fn covers(&self, resource: &str, action: &str, object: &str) -> bool {
        self.resource.matches(resource) && self.action.matches(action) && self.object.matches(object)
    }
}

impl Line {
    pub fn parse(text: &str, mode: Mode) -> Result<Self, Fault> {
        if tidy(text).starts_with('#') {
            return Ok(Self::Blank);
        }
        let fields = fields(text)?;
        let fields: Vec<&str> = fields.iter().map(String::as_str).collect();
        match fields[..] {
            [] => Ok(Self::Blank),
            ["p" | "g", ..] if fields.contains(&"") => Err(Fault::Empty),
            ["p" | "g", ..] if fields.iter().any(|field| field.contains(char::is_control)) => Err(Fault::Control),
            ["g", member, role] => Ok(Self::Link { member: member.into(), role: role.into() }),
            ["p", subject, resource, action, object, effect] => {
                let allows = match effect.to_ascii_lowercase().as_str() {
                    "allow" => true,
                    "deny" => false,
                    _ => return Err(Fault::Effect(effect.into())),
                };
                Ok(Self::Rule { subject: subject.into(), rule: Rule::new([resource, action, object], allows, mode)? })
            }
            ["g", ..] => Err(Fault::Count('g', 3, fields.len())),
            ["p", ..] => Err(Fault::Count('p', 6, fields.len())),
            _ => Err(Fault::Form),
        }
    }

    /// Whether a line that cannot be read could only ever have been one rule that allows.
    pub fn only_allows(text: &str) -> bool {
        let text = tidy(text).to_ascii_lowercase();
        text.starts_with('p')
            && text.split_once("allow").is_some_and(|(before, after)| after.is_empty() && !before.contains("deny"))
    }
}

fn tidy(text: &str) -> &str {
    text.trim_matches(|letter: char| letter.is_whitespace() || matches!(letter, '\u{feff}' | '\u{200b}'))
}

/// The fields of a line, without the empty ones and the comment at its end.
pub(crate) fn fields(line: &str) -> Result<Vec<String>, Fault> {
    let (mut fields, mut rest) = (Vec::new(), Some(line));
    while let Some(text) = rest {
        let (quoted, text) = match tidy(text).strip_prefix('"') {
            Some(inside) => unquote(inside).map(|(field, after)| (Some(field), after))?,
            None => (None, text),
        };
        let plain;
        (plain, rest) = match text.split_once(',') {
            Some((plain, after)) => (tidy(plain), Some(after)),
            None => (tidy(without_comment(text, quoted.is_none() && fields.len() < 3)), None),
        };
        if plain.contains(['"', '“', '”']) || (quoted.is_some() && !plain.is_empty()) {
            return Err(Fault::Quote);
        }
        fields.push(quoted.unwrap_or_else(|| plain.into()));
    }
    fields.truncate(fields.iter().rposition(|field| !field.is_empty()).map_or(0, |last| last + 1));
    Ok(fields)
}

/// A comment begins with a `#` after a space. A role's own name may begin with one.
fn without_comment(text: &str, may_be_name: bool) -> &str {
    let text = if may_be_name { tidy(text) } else { text };
    let start = text.match_indices('#').find(|(at, _)| text[..*at].ends_with(char::is_whitespace));
    start.map_or(text, |(at, _)| &text[..at])
}

/// Reads to the closing quote, and returns what follows it too.
fn unquote(mut text: &str) -> Result<(String, &str), Fault> {
    let mut field = String::new();
    loop {
        let (part, after) = text.split_once('"').ok_or(Fault::Quote)?;
        field.push_str(part);
        let Some(more) = after.strip_prefix('"') else { return Ok((field, after)) };
        field.push('"');
        text = more;
    }
}
