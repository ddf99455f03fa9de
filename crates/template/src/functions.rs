//! The table of functions, and how one is called.

mod casing;
mod dates;
mod dicts;
mod encoding;
pub mod helpers;
mod layout;
mod lists;
mod logic;
mod numbers;
mod paths;
mod patterns;
mod print;
mod printf;
mod quote;
mod random;
mod strings;
mod versions;
mod yaml;

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::LazyLock;

pub use Arity::{AtLeast, Exactly};
pub use dates::{duration, parse_time};
pub use logic::same;
pub use patterns::Pattern;

use crate::Cause;
use crate::context::{Context, ITEM_COST};
use crate::error::{Result, refuse};
use crate::limits::text_fits;
use crate::value::{Dict, Value};

#[derive(Clone, Copy, Debug)]
pub enum Arity {
    Exactly(usize),
    AtLeast(usize),
}

/// The names of a function, separated by spaces, its number of arguments, and its body.
pub type Entry = (&'static str, Arity, fn(&Call<'_>) -> Result<Value>);

const AREAS: [&[Entry]; 15] = [
    casing::FUNCTIONS,
    dates::FUNCTIONS,
    dicts::FUNCTIONS,
    encoding::FUNCTIONS,
    lists::FUNCTIONS,
    logic::FUNCTIONS,
    numbers::FUNCTIONS,
    paths::FUNCTIONS,
    patterns::FUNCTIONS,
    print::FUNCTIONS,
    printf::FUNCTIONS,
    quote::FUNCTIONS,
    random::FUNCTIONS,
    strings::FUNCTIONS,
    versions::FUNCTIONS,
];

/// The functions that are left out, and why.
pub const UNSUPPORTED: [(&str, &str); 3] = [
    (
        "genPrivateKey genCA genCAWithKey genSelfSignedCert genSelfSignedCertWithKey genSignedCert \
         genSignedCertWithKey bcrypt htpasswd encryptAES",
        "its result would change on every render; make the value once and keep it in a Secret",
    ),
    ("buildCustomCert decryptAES derivePassword", "it would put a secret into an Application; keep it in a Secret"),
    ("env expandenv getHostByName", "a template cannot read the controller's environment or network"),
];

/// Every function that a template can call.
pub fn all() -> impl Iterator<Item = Function> {
    AREAS.into_iter().flat_map(Function::among)
}

#[derive(Clone, Copy, Debug)]
pub struct Function {
    pub name: &'static str,
    entry: &'static Entry,
}

impl Function {
    pub fn among(entries: &'static [Entry]) -> impl Iterator<Item = Self> {
        entries.iter().flat_map(|entry| entry.0.split(' ').map(move |name| Self { name, entry }))
    }

    pub fn find(name: &str) -> Result<Self> {
        static BY_NAME: LazyLock<HashMap<&str, Function>> =
            LazyLock::new(|| all().map(|function| (function.name, function)).collect());
        BY_NAME.get(name).copied().ok_or_else(|| {
            let left_out = UNSUPPORTED.iter().find_map(|(names, reason)| {
                Some(Cause::Unsupported { name: names.split(' ').find(|known| *known == name)?, reason })
            });
            left_out.unwrap_or_else(|| Cause::UnknownFunction(name.into()))
        })
    }

    /// Whether `argument` is the result, so that later arguments are not evaluated.
    pub fn is_decided_by(&self, argument: &Value) -> bool {
        matches!((self.name, argument.is_true()), ("and", false) | ("or", true))
    }

    /// Strings that go in and come out are paid for here. A body that can build more than a few times its input
    /// builds it through the [`Context`].
    pub fn call(&self, context: &Context, values: &[Value]) -> Result<Value> {
        let run = || {
            match self.entry.1 {
                Exactly(count) if values.len() != count => refuse!("takes {count} argument(s), found {}", values.len()),
                AtLeast(count) if values.len() < count => {
                    refuse!("takes {count} or more arguments, found {}", values.len())
                }
                _ => context.spend(values.iter().map(Value::text_size).sum())?,
            }
            let result = (self.entry.2)(&Call { context, name: self.name, values })?;
            text_fits(result.text_size())?;
            context.spend(result.text_size()).map(|()| result)
        };
        run().map_err(|cause| match cause {
            Cause::Value(problem) => Cause::Function { name: self.name, problem },
            other => other,
        })
    }
}

/// Calls a method. In its table, the receiver is the last argument.
pub fn call_method(context: &Context, receiver: &Value, name: &str, arguments: &[Value]) -> Result<Value> {
    let methods = match receiver {
        Value::Time(_) => dates::METHODS,
        Value::Duration(_) => dates::DURATION_METHODS,
        Value::Version(_) => versions::METHODS,
        Value::Dict(dict) if dict.get("FileParameters").is_some() => helpers::HELM_METHODS,
        _ => refuse!("{} has no method {name}", receiver.described()),
    };
    let Some(entry) = methods.iter().find(|entry| entry.0 == name) else {
        let known: Vec<_> = methods.iter().map(|entry| entry.0).collect();
        refuse!("the method {name} is not supported; {} has {}", receiver.described(), known.join(", "))
    };
    Function { name: entry.0, entry }.call(context, &[arguments, std::slice::from_ref(receiver)].concat())
}

/// One call of a function. Its arity has been checked, so the arguments that it requires are there.
pub struct Call<'a> {
    context: &'a Context,
    pub name: &'static str,
    pub values: &'a [Value],
}

impl Deref for Call<'_> {
    type Target = Context;

    fn deref(&self) -> &Context {
        self.context
    }
}

impl<'a> Call<'a> {
    pub fn any(&self, place: usize) -> &'a Value {
        &self.values[place]
    }

    pub fn mismatch<T>(&self, place: usize, wanted: &str) -> Result<T> {
        refuse!("argument {} must be {wanted}, found {}", place + 1, self.any(place).described())
    }

    pub fn str(&self, place: usize) -> Result<&'a str> {
        if let Value::Text(text) = self.any(place) { Ok(text) } else { self.mismatch(place, "a string") }
    }

    fn int(&self, place: usize) -> Result<i64> {
        if let Value::Int(number) = self.any(place) { Ok(*number) } else { self.mismatch(place, "an integer") }
    }

    fn count(&self, place: usize) -> Result<usize> {
        usize::try_from(self.int(place)?).or_else(|_| refuse!("argument {} must not be negative", place + 1))
    }

    fn bool(&self, place: usize) -> Result<bool> {
        if let Value::Bool(flag) = self.any(place) { Ok(*flag) } else { self.mismatch(place, "a boolean") }
    }

    /// A list of which only a few items are read.
    fn peek(&self, place: usize) -> Result<&'a [Value]> {
        if let Value::List(list) = self.any(place) { Ok(&list.items) } else { self.mismatch(place, "a list") }
    }

    pub fn items(&self, place: usize) -> Result<&'a [Value]> {
        let items = self.peek(place)?;
        self.spend(items.len() * ITEM_COST / 4).map(|()| items)
    }

    /// A dict, or `None` for nil, which Go passes as an empty map.
    fn map(&self, place: usize) -> Result<Option<&'a Dict>> {
        match self.any(place) {
            Value::Dict(dict) => Ok(Some(dict)),
            Value::Nil => Ok(None),
            _ => self.mismatch(place, "a dict"),
        }
    }

    /// Sprig's plain functions hide some failures behind a `fallback`, which their `must` twins report.
    fn or_unless_must(&self, result: Result<Value>, fallback: impl Into<Value>) -> Result<Value> {
        match result {
            Err(Cause::Value(_)) if !self.name.starts_with("must") => ok(fallback),
            other => other,
        }
    }
}

pub fn ok(value: impl Into<Value>) -> Result<Value> {
    Ok(value.into())
}
