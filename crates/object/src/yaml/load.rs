//! From the parser's events to values.

use std::{borrow::Cow, collections::HashMap};

use granit_parser::{ErrorKind, Event, Marker, Parser, ScalarStyle, ScanError, StrInput};
use serde_json::{Map, Value};

use super::{Cause, Document, MAX_DEPTH, YamlError, repair::repaired, scalar::Scalar, split::Part};

/// What a colon and a space become in text that was copied from a web page.
const PASTED: &str = ":\u{a0}";

/// The bytes of memory that a whole file may still spend on copies for anchors and aliases.
pub(super) struct Budget(usize);

impl Budget {
    /// Parsed YAML is some 16 times the size of its text, so a large file may repeat itself about once.
    pub fn for_text(text: &str) -> Self {
        Self(text.len().saturating_mul(16).saturating_add(32 << 20))
    }

    /// Copies `value` to a place that is `depth` levels down.
    fn copy(&mut self, value: &Value, depth: usize) -> Result<Value, Cause> {
        self.charge(value, depth).map(|()| value.clone())
    }

    fn charge(&mut self, value: &Value, depth: usize) -> Result<(), Cause> {
        /// Even a map with one entry allocates a whole tree node.
        const MAP_BYTES: usize = 600;
        let own = match value {
            Value::Array(_) | Value::Object(_) if depth == MAX_DEPTH => return Err(Cause::Depth),
            Value::Array(items) => items.iter().try_for_each(|item| self.charge(item, depth + 1)).map(|()| 0)?,
            Value::Object(map) => {
                map.values().try_for_each(|item| self.charge(item, depth + 1))?;
                MAP_BYTES + map.keys().map(String::len).sum::<usize>()
            }
            Value::String(text) => text.len(),
            _ => 0,
        };
        self.0 = self.0.checked_sub(own + size_of::<Value>()).ok_or(Cause::AliasLimit)?;
        Ok(())
    }
}

/// Adds the documents in `part` to `found`, up to the first error.
pub(super) fn read(part: Part<'_>, budget: &mut Budget, found: &mut Vec<Document>) -> Result<(), YamlError> {
    let outcome = read_repairing(part, budget, found);
    let Err(YamlError { line, cause: Cause::Syntax(_) | Cause::NoBreakSpace, .. }) = outcome else { return outcome };
    let end = part.text.split_inclusive('\n').take(line + 1 - part.line).map(str::len).sum();
    let Some(colon) = part.text[..end].rfind(PASTED).or_else(|| part.text.find(PASTED)) else { return outcome };
    let plain = Part { text: &part.text.replace(PASTED, ": "), ..part };
    if read_repairing(plain, budget, &mut Vec::new()).is_err() {
        return outcome;
    }
    Err(YamlError::after(&part.text[..=colon], part.line, Cause::NoBreakSpace))
}

fn read_repairing(part: Part<'_>, budget: &mut Budget, found: &mut Vec<Document>) -> Result<(), YamlError> {
    /// Each repair parses the part again.
    const MAX_REPAIRS: usize = 64;
    let mut text = Cow::Borrowed(part.text);
    let (known, mut repairs) = (found.len(), 0);
    loop {
        let mut loader = Loader::new(&text, budget);
        let Err(cause) = loader.documents(part.line, found) else { return Ok(()) };
        let error = YamlError { line: loader.line(part.line), column: loader.place.col() + 1, cause };
        let repair = loader.syntax_error.take().filter(|_| repairs < MAX_REPAIRS);
        drop(loader);
        text = repair.and_then(|error| repaired(&text, &error)).ok_or(error)?.into();
        repairs += 1;
        found.truncate(known);
    }
}

struct Loader<'a, 'b> {
    parser: Parser<'a, StrInput<'a>>,
    /// Where the latest event or error is.
    place: Marker,
    syntax_error: Option<ScanError>,
    anchors: HashMap<usize, Value>,
    budget: &'b mut Budget,
}

impl<'a, 'b> Loader<'a, 'b> {
    fn new(text: &'a str, budget: &'b mut Budget) -> Self {
        let parser = Parser::new_from_str_with_options(text, granit_parser::options! { emit_comments: false });
        Self { parser, place: Marker::new(0, 1, 0), syntax_error: None, anchors: HashMap::new(), budget }
    }

    /// The line of the file, where the text began on `first_line`.
    fn line(&self, first_line: usize) -> usize {
        first_line + self.place.line().saturating_sub(1)
    }

    fn documents(&mut self, first_line: usize, found: &mut Vec<Document>) -> Result<(), Cause> {
        loop {
            match self.next()? {
                Event::StreamEnd { .. } => return Ok(()),
                Event::StreamStart { .. } | Event::DocumentStart { .. } | Event::DocumentEnd { .. } => {}
                // With no plain space after any colon, a whole document reads as one text.
                Event::Scalar { value, style: ScalarStyle::Plain { .. }, .. } if value.contains(PASTED) => {
                    return Err(Cause::NoBreakSpace);
                }
                event => found.push(Document { line: self.line(first_line), value: self.value(event, 0)? }),
            }
        }
    }

    fn next(&mut self) -> Result<Event<'a>, Cause> {
        match self.parser.next_event() {
            Some(Ok((event, span))) => {
                self.place = span.start;
                Ok(event)
            }
            Some(Err(error)) => {
                self.place = *error.marker();
                Err(syntax_cause(self.syntax_error.insert(error)))
            }
            None => Err(Cause::Syntax("the text ends early".into())),
        }
    }

    fn value(&mut self, event: Event<'a>, depth: usize) -> Result<Value, Cause> {
        let anchor = event.anchor_id();
        let value = match event {
            Event::Scalar { value, style, tag, .. } => Scalar::resolve(value, style, tag.as_deref())?.into_value()?,
            Event::SequenceStart { .. } | Event::MappingStart { .. } if depth == MAX_DEPTH => return Err(Cause::Depth),
            Event::SequenceStart { .. } => self.list(depth + 1)?,
            Event::MappingStart { .. } => self.map(depth + 1)?,
            // The parser refuses unknown names, so an anchor without a value is one that is still open.
            Event::Alias { anchor_id, .. } => {
                return self.budget.copy(self.anchors.get(&anchor_id).ok_or(Cause::AliasCycle)?, depth);
            }
            _ => return Err(Cause::Syntax("a value is expected".into())),
        };
        if let Some(anchor) = anchor {
            self.anchors.insert(anchor, self.budget.copy(&value, depth)?);
        }
        Ok(value)
    }

    fn list(&mut self, depth: usize) -> Result<Value, Cause> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                Event::SequenceEnd { .. } => return Ok(items.into()),
                event => items.push(self.value(event, depth)?),
            }
        }
    }

    fn map(&mut self, depth: usize) -> Result<Value, Cause> {
        let mut map = Map::new();
        loop {
            let key = match self.next()? {
                Event::MappingEnd { .. } => return Ok(map.into()),
                event if is_merge_key(&event) => None,
                event => Some(self.key(event, depth)?),
            };
            let event = self.next()?;
            match (key, self.value(event, depth)?) {
                (Some(key), value) => drop(map.insert(key, value)),
                // A merge overwrites the keys before it, and within one merge the first map wins.
                (None, Value::Array(sources)) => {
                    sources.into_iter().rev().try_for_each(|from| merge(&mut map, from))?
                }
                (None, source) => merge(&mut map, source)?,
            }
        }
    }

    fn key(&mut self, event: Event<'a>, depth: usize) -> Result<String, Cause> {
        let anchor = event.anchor_id();
        match event {
            Event::Scalar { value, style, tag, .. } => {
                let scalar = Scalar::resolve(value, style, tag.as_deref())?;
                if let Some(anchor) = anchor {
                    self.anchors.insert(anchor, scalar.clone().into_value()?);
                }
                scalar.into_key()
            }
            Event::Alias { .. } => match self.value(event, depth)? {
                Value::String(text) => Ok(text),
                scalar @ (Value::Bool(_) | Value::Number(_)) => Ok(scalar.to_string()),
                _ => Err(Cause::Key),
            },
            _ => Err(Cause::Key),
        }
    }
}

fn is_merge_key(event: &Event<'_>) -> bool {
    matches!(event.scalar(), Some(("<<", ScalarStyle::Plain { .. })))
        && event.tag().is_none_or(|tag| tag.suffix() == "merge")
}

fn merge(map: &mut Map<String, Value>, source: Value) -> Result<(), Cause> {
    let Value::Object(source) = source else { return Err(Cause::Merge) };
    map.extend(source);
    Ok(())
}

fn syntax_cause(error: &ScanError) -> Cause {
    Cause::Syntax(match error.kind() {
        ErrorKind::RecursionLimitExceeded => return Cause::Depth,
        ErrorKind::UnexpectedCharacter { character: '\0' } => "a NUL character; save the file as UTF-8".into(),
        // The parser's own words would quote the character.
        ErrorKind::UnexpectedCharacter { .. } => {
            "this character is not allowed here; put quotes around the value, or escape it".into()
        }
        kind => kind.to_string(),
    })
}
