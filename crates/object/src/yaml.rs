//! YAML and JSON as kubectl reads them: YAML 1.1 scalars, merge keys, and the later of two equal keys wins.
//!
//! An error never quotes the text, which may hold secrets. Depth and the growth through aliases are limited.

mod json;
mod load;
mod repair;
mod scalar;
mod split;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use serde_json::Value;

pub use self::scalar::radix;

/// How deep maps and lists may nest. It is below serde_json's limit, so a document can be stored and read back.
pub const MAX_DEPTH: usize = 100;

/// One document of a file.
#[derive(Clone, PartialEq)]
pub struct Document {
    /// The line of the file where its content begins, from 1.
    pub line: usize,
    /// Its content, never null.
    pub value: Value,
}

impl std::fmt::Debug for Document {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Document").field("line", &self.line).finish_non_exhaustive()
    }
}

/// Where a text cannot be read, and why.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}, column {column}: {cause}")]
pub struct YamlError {
    /// The line of the file, from 1.
    pub line: usize,
    /// The column, from 1.
    pub column: usize,
    /// What is wrong there.
    pub cause: Cause,
}

/// Why a text cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    /// The bytes are not text.
    #[error("the text is not valid {0}; save the file as UTF-8")]
    Encoding(&'static str),
    /// The grammar is broken, in the parser's words.
    #[error("{0}")]
    Syntax(String),
    /// Text that was copied from a web page or a chat.
    #[error("a no-break space follows the colon; type a plain space instead")]
    NoBreakSpace,
    /// A key that JSON cannot hold. An unrendered `{{ template }}` reads as one.
    #[error("a key cannot be null, a list or a map; put quotes around text such as {{{{ ... }}}}")]
    Key,
    /// A merge key with nothing to merge.
    #[error("the merge key << takes a map or a list of maps")]
    Merge,
    /// A number that JSON cannot hold.
    #[error("infinity and NaN cannot be sent to Kubernetes; put quotes around the value")]
    NotFinite,
    /// A value such as `!!int abc`.
    #[error("the value does not fit its tag")]
    Tag,
    /// An alias within the value that it names.
    #[error("an anchor contains an alias of itself")]
    AliasCycle,
    /// Aliases make the file far larger than its text.
    #[error("aliases expand to too much data")]
    AliasLimit,
    /// Nesting beyond [`MAX_DEPTH`].
    #[error("maps and lists are nested more than {MAX_DEPTH} levels deep")]
    Depth,
    /// More than [`parse_one`] takes.
    #[error("a second document begins here, where only one is expected")]
    SecondDocument,
}

impl YamlError {
    /// An error at the place that follows `before`, a text that begins on line `first_line`.
    fn after(before: &str, first_line: usize, cause: Cause) -> Self {
        let last_line = before.rsplit('\n').next().unwrap_or_default();
        Self { line: first_line + before.matches('\n').count(), column: last_line.chars().count() + 1, cause }
    }
}

/// The text in `bytes`: UTF-8, or UTF-16 with a byte-order mark.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, YamlError> {
    let (text, encoding, malformed) = encoding_rs::UTF_8.decode(bytes);
    if malformed {
        let before = text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default();
        return Err(YamlError::after(before, 1, Cause::Encoding(encoding.name())));
    }
    Ok(text)
}

/// The documents of a YAML or JSON file, without the empty ones. Nothing follows an error.
pub fn documents(text: &str) -> impl Iterator<Item = Result<Document, YamlError>> {
    let mut budget = load::Budget::for_text(text);
    let mut failed = false;
    split::parts(text)
        .map_while(move |part| {
            if failed {
                return None;
            }
            let mut found = Vec::new();
            let error = read(part, &mut budget, &mut found).err();
            failed = error.is_some();
            Some(found.into_iter().filter(|document| !document.value.is_null()).map(Ok).chain(error.map(Err)))
        })
        .flatten()
}

/// The only document in `text`, or null if there is none.
pub fn parse_one(text: &str) -> Result<Value, YamlError> {
    let mut documents = documents(text);
    let first = documents.next().transpose()?;
    match documents.next().transpose()? {
        Some(second) => Err(YamlError { line: second.line, column: 1, cause: Cause::SecondDocument }),
        None => Ok(first.map_or(Value::Null, |document| document.value)),
    }
}

fn read(part: split::Part<'_>, budget: &mut load::Budget, found: &mut Vec<Document>) -> Result<(), YamlError> {
    if !part.text.trim_start().starts_with(['{', '[']) {
        return load::read(part, budget, found);
    }
    let Err(json_error) = json::read(part, found) else { return Ok(()) };
    // YAML's flow style begins with a bracket too. If a whole JSON value came first, the text was meant as JSON.
    let mut as_yaml = Vec::new();
    match load::read(part, budget, &mut as_yaml) {
        Err(_) if !found.is_empty() => Err(json_error),
        outcome => {
            *found = as_yaml;
            outcome
        }
    }
}
