//! Fills in text in either template mode.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use jiff::Timestamp;
use serde_json::{Map, Value};
use tiphys_object::{Digest, Name, yaml};
use tiphys_template::{Options, Template};

use crate::Set;
use crate::error::{Error, Result, Within, invalid};
use crate::shield::{self, Shield};

/// No object that Kubernetes stores is larger.
pub(crate) const MOST_BYTES: usize = 3 << 20;

/// Parses each of a set's templates once.
pub(crate) struct Filler {
    /// Absent in the legacy mode.
    go: Option<Options>,
    uid: Name,
    parsed: RefCell<HashMap<String, Rc<Template>>>,
}

/// One set of parameters, ready to be filled in.
pub(crate) struct Scope<'a> {
    filler: &'a Filler,
    parameters: &'a Value,
    digest: Digest,
    has_marks: bool,
}

/// What a scope needs to know of the whole of its parameters.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Imprint {
    pub digest: Digest,
    pub has_marks: bool,
}

impl Imprint {
    pub fn of(value: &Value) -> Self {
        fn has_marks(value: &Value) -> bool {
            match value {
                Value::Object(map) => map.iter().any(|(key, inner)| key.contains(shield::MARKS) || has_marks(inner)),
                Value::Array(items) => items.iter().any(has_marks),
                _ => value.as_str().is_some_and(|text| text.contains(shield::MARKS)),
            }
        }
        Self { digest: Digest::of(value), has_marks: has_marks(value) }
    }
}

impl Filler {
    pub fn new(set: &Set, now: Timestamp) -> Result<Self> {
        let go = set.spec.go_template.then(|| Options::parse(&set.spec.go_template_options, now, 0)).transpose()?;
        Ok(Self { go, uid: set.uid.clone(), parsed: RefCell::default() })
    }

    pub fn is_go(&self) -> bool {
        self.go.is_some()
    }

    pub fn with<'a>(&'a self, parameters: &'a Value) -> Scope<'a> {
        self.with_known(parameters, Imprint::of(parameters))
    }

    pub fn with_known<'a>(&'a self, parameters: &'a Value, Imprint { digest, has_marks }: Imprint) -> Scope<'a> {
        Scope { filler: self, parameters, digest: Digest::of(&(&self.uid, digest)), has_marks }
    }

    fn parse(&self, text: &str) -> Result<Rc<Template>> {
        if let Some(known) = self.parsed.borrow().get(text) {
            return Ok(known.clone());
        }
        let template = Rc::new(Template::parse(text)?);
        self.parsed.borrow_mut().insert(text.to_owned(), template.clone());
        Ok(template)
    }
}

impl Scope<'_> {
    pub fn text(&self, text: &str) -> Result<String> {
        match self.filler.go {
            _ if !text.contains("{{") => Ok(text.to_owned()),
            Some(options) => {
                // The same parameters give the same random values, so that rendering again changes nothing.
                let seed = u64::from_str_radix(&Digest::of(&(self.digest, text)).to_string()[..16], 16);
                let options = Options { seed: seed.unwrap_or_default(), ..options };
                Ok(self.filler.parse(text)?.render(self.parameters, &options)?)
            }
            None => self.replace_tags(text, ["", ""]),
        }
    }

    /// Fills in each string and each key by itself.
    pub fn value(&self, value: &Value) -> Result<Value> {
        map_texts(value, &|text| self.text(text))
    }

    /// Fills in a YAML document, in which what is filled in cannot change the structure.
    pub fn document(&self, text: &str) -> Result<Value> {
        let marked = match self.filler.go {
            // The unmarked text has the same fault, at the place where its author can find it.
            Some(_) => {
                self.text(&shield::mark_actions(text)).map_err(|error| self.text(text).err().unwrap_or(error))?
            }
            None => self.replace_tags(text, [shield::OPEN, shield::CLOSE])?,
        };
        if self.has_marks {
            return Err(invalid("a parameter holds U+FDD0 or U+FDD1, which are not characters"));
        }
        let shield = Shield::new(&marked, self.digest);
        map_texts(&yaml::parse_one(&shield.text)?, &|text| Ok(shield.restore(text)))
    }

    /// A tag that names no parameter stays.
    fn replace_tags(&self, mut text: &str, [open, close]: [&str; 2]) -> Result<String> {
        let mut filled = String::new();
        while let Some((before, (tag, after))) =
            text.split_once("{{").and_then(|(before, rest)| Some((before, rest.split_once("}}")?)))
        {
            match self.parameters[tag.trim()].as_str() {
                Some(value) => filled.extend([before, open, value, close]),
                None => filled.extend([before, "{{", tag, "}}"]),
            }
            if filled.len() > MOST_BYTES {
                return Err(Error::TooMany { most: MOST_BYTES, what: "bytes in one text" });
            }
            text = after;
        }
        Ok(filled + text)
    }
}

fn map_texts(value: &Value, change: &dyn Fn(&str) -> Result<String>) -> Result<Value> {
    Ok(match value {
        Value::String(text) => change(text)?.into(),
        Value::Array(items) => {
            let item = |(at, item)| map_texts(item, change).map_err(|error| error.within(&format!("[{at}]")));
            items.iter().enumerate().map(item).collect::<Result<_>>()?
        }
        Value::Object(map) => {
            let mut changed = Map::new();
            for (key, inner) in map {
                if changed.insert(change(key).within(key)?, map_texts(inner, change).within(key)?).is_some() {
                    return Err(invalid("another key of the map comes out the same").within(key));
                }
            }
            changed.into()
        }
        other => other.clone(),
    })
}
