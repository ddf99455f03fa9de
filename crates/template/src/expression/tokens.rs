//! Cuts an expression into tokens.

use crate::error::Fault;
use crate::literal;

/// Each before any that it starts with.
const SIGNS: &str = "?. ?? .. ** == != <= >= && || + - * / % ^ < > ! ? : . , ; = | ( ) [ ] { }";

#[derive(Clone, Debug, PartialEq)]
pub enum Token<'a> {
    Int(i64),
    Float(f64),
    Text(String),
    /// A name or a keyword. The variables of a predicate begin with `#`.
    Word(&'a str),
    Sign(&'static str),
    End,
}

/// The tokens with their offsets, the last first.
pub fn tokens(source: &str) -> Result<Vec<(usize, Token<'_>)>, Fault> {
    let (mut tokens, mut rest) = (Vec::new(), source.trim_start());
    while !rest.is_empty() {
        let at = source.len() - rest.len();
        let length = if rest.starts_with("//") {
            rest.find('\n').unwrap_or(rest.len())
        } else if let Some(comment) = rest.strip_prefix("/*") {
            comment.find("*/").ok_or_else(|| Fault::syntax(at, "this comment is never closed"))? + 4
        } else {
            let (token, length) = token(rest).map_err(|problem| Fault::syntax(at, problem))?;
            tokens.push((at, token));
            length
        };
        rest = rest[length..].trim_start();
    }
    tokens.push((source.trim_end().len(), Token::End));
    tokens.reverse();
    Ok(tokens)
}

fn token(text: &str) -> Result<(Token<'_>, usize), &'static str> {
    let in_word = |c: char| c.is_alphanumeric() || matches!(c, '_' | '$' | '#');
    if text.starts_with(['"', '\'', '`']) {
        return literal::quoted(text).map(|(content, length)| (Token::Text(content), length));
    }
    if text.starts_with(|c: char| c.is_ascii_digit()) {
        return number(text).ok_or("this is not a 64-bit number; write a duration as duration(\"5m\")");
    }
    match text.find(|c| !in_word(c)).unwrap_or(text.len()) {
        0 if text.starts_with(['‘', '’', '“', '”']) => Err("this is a typographic quote; write ' or \""),
        0 => {
            let sign = SIGNS.split(' ').find(|sign| text.starts_with(sign)).ok_or("this character has no meaning")?;
            Ok((Token::Sign(sign), sign.len()))
        }
        length => Ok((Token::Word(&text[..length]), length)),
    }
}

fn number(text: &str) -> Option<(Token<'_>, usize)> {
    // The dots of a range such as `1..3` are no part of the number.
    let run = &text[..text.floor_char_boundary(64)];
    match literal::number(run.split("..").next()?)? {
        (crate::syntax::Term::Int(number), length) => Some((Token::Int(number), length)),
        (crate::syntax::Term::Float(number), length) => Some((Token::Float(number), length)),
        _ => None,
    }
}
