//! Globs on names and addresses: `*`, `**`, `?`, `[a-z]`, `[!a-z]`, `{a,b}` and `\`.
//!
//! Patterns arrive with every project and are matched against every object, so nothing is compiled. Matching follows
//! all positions in the text at once, which takes pattern × text steps at worst. A malformed pattern matches nothing.

use std::iter::Peekable;
use std::str::Chars;

use tiphys_object::GroupKind;

const SPECIAL: [char; 5] = ['*', '?', '[', '{', '\\'];
const MAX_NESTING: usize = 16;

/// Whether `text` matches `pattern`, in which `*` crosses `/`.
pub fn matches(pattern: &str, text: &str) -> bool {
    matches_with(pattern, text, None)
}

/// Whether every bracket and brace of `pattern` is closed.
pub fn is_well_formed(pattern: &str) -> bool {
    Matcher { pattern: pattern.chars().peekable(), text: Vec::new(), separator: None }.sequence(vec![true], 0).is_some()
}

/// The same, but only `**` crosses `/`, or a `*` that is the whole pattern.
pub(crate) fn matches_path(pattern: &str, text: &str) -> bool {
    matches_with(pattern, text, Some('/'))
}

/// Whether `text` matches one of `patterns`.
pub(crate) fn matches_any(patterns: &[String], text: &str) -> bool {
    patterns.iter().any(|pattern| matches(pattern, text))
}

/// Whether `found` matches a glob on the group and one on the kind.
pub(crate) fn matches_kind(group: &str, kind: &str, found: &GroupKind) -> bool {
    matches(kind, &found.kind) && matches(group, &found.group)
}

fn matches_with(pattern: &str, text: &str, separator: Option<char>) -> bool {
    let Some(special) = pattern.find(SPECIAL) else { return pattern == text };
    let (literal, rest) = pattern.split_at(special);
    let Some(text) = text.strip_prefix(literal) else { return false };
    if rest == "*" {
        return literal.is_empty() || separator.is_none_or(|separator| !text.contains(separator));
    }
    let mut matcher = Matcher { pattern: rest.chars().peekable(), text: text.chars().collect(), separator };
    let mut start = vec![false; matcher.text.len() + 1];
    start[0] = true;
    matcher.sequence(start, 0).is_some_and(|reached| reached.last() == Some(&true))
}

/// For each position in the text, whether the pattern read so far can end there.
type Reached = Vec<bool>;

struct Matcher<'a> {
    pattern: Peekable<Chars<'a>>,
    text: Vec<char>,
    separator: Option<char>,
}

impl Matcher<'_> {
    /// Reads to the end of the pattern or, inside braces, of one alternative.
    fn sequence(&mut self, mut reached: Reached, depth: usize) -> Option<Reached> {
        let separator = self.separator;
        while let Some(token) = self.pattern.next_if(|token| depth == 0 || !matches!(token, ',' | '}')) {
            match token {
                '*' => {
                    let crosses = self.pattern.next_if_eq(&'*').is_some();
                    for (at, letter) in self.text.iter().enumerate() {
                        reached[at + 1] |= reached[at] && (crosses || Some(*letter) != separator);
                    }
                }
                '?' => self.step(&mut reached, |letter| Some(letter) != separator),
                '[' => {
                    let negated = self.pattern.next_if(|token| matches!(token, '!' | '^')).is_some();
                    let ranges = self.class()?;
                    self.step(&mut reached, |letter| ranges.iter().any(|range| range.contains(&letter)) != negated);
                }
                '{' if depth == MAX_NESTING => return None,
                '{' => reached = self.alternatives(&reached, depth + 1)?,
                _ => {
                    let literal = if token == '\\' { self.pattern.next()? } else { token };
                    self.step(&mut reached, |letter| letter == literal);
                }
            }
        }
        Some(reached)
    }

    fn step(&self, reached: &mut Reached, accepts: impl Fn(char) -> bool) {
        for (at, letter) in self.text.iter().enumerate().rev() {
            reached[at + 1] = reached[at] && accepts(*letter);
        }
        reached[0] = false;
    }

    fn class(&mut self) -> Option<Vec<std::ops::RangeInclusive<char>>> {
        let mut ranges = Vec::new();
        loop {
            let low = self.pattern.next()?;
            if low == ']' {
                return Some(ranges);
            }
            let is_range = self.pattern.clone().take(2).enumerate().all(|(at, token)| match at {
                0 => token == '-',
                _ => token != ']',
            });
            ranges.push(low..=if is_range { self.pattern.nth(1)? } else { low });
        }
    }

    fn alternatives(&mut self, start: &Reached, depth: usize) -> Option<Reached> {
        let mut any = vec![false; start.len()];
        loop {
            let reached = self.sequence(start.clone(), depth)?;
            any.iter_mut().zip(reached).for_each(|(any, one)| *any |= one);
            if self.pattern.next()? == '}' {
                return Some(any);
            }
        }
    }
}
