//! The values that a template works with.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use crate::error::{Result, refuse};
use crate::functions::Function;
use crate::literal;

/// Cheap to clone. Dicts are shared and mutable, as in Go.
#[derive(Clone, Default)]
pub enum Value {
    #[default]
    Nil,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(Rc<str>),
    List(Rc<List>),
    Dict(Rc<Dict>),
    Time(Rc<jiff::ZonedDateTime>),
    /// A valid semantic version, as it was written.
    Version(Rc<str>),
    /// In nanoseconds.
    Duration(i64),
    Function(Function),
}

pub struct List {
    pub items: Vec<Value>,
    /// How many lists deep it is. Bounding this keeps the drop of a list from overflowing the stack.
    pub depth: usize,
}

pub struct Dict {
    pub entries: RefCell<BTreeMap<Rc<str>, Value>>,
    /// Stands for Go's `map[string]string`, in which an absent key has the empty string.
    pub of_strings: bool,
}

impl Dict {
    pub fn get(&self, key: &str) -> Option<Value> {
        self.entries.borrow().get(key).cloned()
    }

    pub fn zero(&self) -> Value {
        if self.of_strings { "".into() } else { Value::Nil }
    }
}

impl Value {
    pub fn is_nil(&self) -> bool {
        matches!(self, Self::Nil)
    }

    pub fn is_true(&self) -> bool {
        match self {
            Self::Nil => false,
            Self::Bool(flag) => *flag,
            Self::Int(number) | Self::Duration(number) => *number != 0,
            Self::Float(number) => *number != 0.0,
            Self::Text(text) => !text.is_empty(),
            Self::List(list) => !list.items.is_empty(),
            Self::Dict(dict) => !dict.entries.borrow().is_empty(),
            Self::Time(_) | Self::Version(_) | Self::Function(_) => true,
        }
    }

    /// Go's name for the type.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Nil => "<nil>",
            Self::Bool(_) => "bool",
            Self::Int(_) => "int",
            Self::Float(_) => "float64",
            Self::Text(_) => "string",
            Self::List(_) => "[]interface {}",
            Self::Dict(dict) if dict.of_strings => "map[string]string",
            Self::Dict(_) => "map[string]interface {}",
            Self::Time(_) => "time.Time",
            Self::Version(_) => "*semver.Version",
            Self::Duration(_) => "time.Duration",
            Self::Function(_) => "func",
        }
    }

    /// Go's name for the kind of type.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Nil => "invalid",
            Self::List(_) => "slice",
            Self::Dict(_) => "map",
            Self::Time(_) => "struct",
            Self::Version(_) => "ptr",
            Self::Duration(_) => "int64",
            _ => self.type_name(),
        }
    }

    /// The type, for a message.
    pub fn described(&self) -> &'static str {
        match self {
            Self::Nil => "no value",
            Self::Bool(_) => "a boolean",
            Self::Int(_) => "an integer",
            Self::Float(_) => "a float64 (as is every number in the data; int converts it)",
            Self::Text(_) => "a string",
            Self::List(_) => "a list",
            Self::Dict(_) => "a dict",
            Self::Time(_) => "a time",
            Self::Version(_) => "a version",
            Self::Duration(_) => "a duration",
            Self::Function(_) => "a function",
        }
    }

    /// Sprig's conversion, in which whatever is not a number is zero.
    pub fn to_int(&self) -> i64 {
        match self {
            Self::Bool(flag) => i64::from(*flag),
            Self::Int(number) | Self::Duration(number) => *number,
            Self::Float(number) => *number as i64,
            Self::Text(text) => {
                let whole =
                    text.split_once('.').filter(|(_, zeros)| !zeros.is_empty() && zeros.bytes().all(|b| b == b'0'));
                literal::integer(whole.map_or(text, |(whole, _)| whole)).unwrap_or(0)
            }
            _ => 0,
        }
    }

    pub fn to_float(&self) -> f64 {
        match self {
            Self::Float(number) => *number,
            Self::Text(text) => text.parse().unwrap_or(0.0),
            _ => self.to_int() as f64,
        }
    }

    /// The bytes that a function may have to read, short of looking inside a list or dict.
    pub fn text_size(&self) -> usize {
        match self {
            Self::Text(text) | Self::Version(text) => text.len(),
            _ => 0,
        }
    }

    pub fn length(&self) -> Result<usize> {
        Ok(match self {
            Self::Text(text) => text.len(),
            Self::List(list) => list.items.len(),
            Self::Dict(dict) => dict.entries.borrow().len(),
            other => refuse!("expected a string, list or dict, found {}", other.described()),
        })
    }
}

macro_rules! conversions {
    ($($from:ty => $variant:ident),*) => {$(
        impl From<$from> for Value {
            fn from(value: $from) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}
conversions!(bool => Bool, i64 => Int, f64 => Float, &str => Text, String => Text, Rc<str> => Text, jiff::ZonedDateTime => Time);

impl From<&Value> for Value {
    fn from(value: &Value) -> Self {
        value.clone()
    }
}
