//! The expr language, in which triggers and the conditions of links are written.

mod builtins;
mod eval;
mod operators;
mod parse;
#[cfg(test)]
mod tests;
mod tokens;

use crate::context::Context;
use crate::error::{At, Result};
use crate::value::Value;
use crate::{Scope, TemplateError};

/// A parsed expression, which any number of threads may evaluate. It has the limits of a template.
#[derive(Debug)]
pub struct Expression {
    source: Box<str>,
    root: parse::Node,
    reads_clock: bool,
}

impl Expression {
    /// Reads an expression. A function that does not exist is an error already here.
    pub fn parse(text: &str) -> Result<Self, TemplateError> {
        let (root, reads_clock) = parse::parse(text).map_err(|fault| fault.locate(text))?;
        Ok(Self { source: text.into(), root, reads_clock })
    }

    /// Whether it is true of the variables in `scope`, which may be plain JSON. Any result but a boolean is an error.
    pub fn holds<'a>(&self, scope: impl Into<Scope<'a>>) -> Result<bool, TemplateError> {
        self.run(scope.into(), |_, value| operators::truth(value))
    }

    /// Its value as Go's `%v` writes it.
    pub fn show<'a>(&self, scope: impl Into<Scope<'a>>) -> Result<String, TemplateError> {
        self.run(scope.into(), Context::show)
    }

    /// Whether its value may change with nothing but the time.
    pub fn reads_clock(&self) -> bool {
        self.reads_clock
    }

    fn run<T>(&self, scope: Scope<'_>, read: fn(&Context, &Value) -> Result<T>) -> Result<T, TemplateError> {
        let context = Context::of(&scope);
        let outcome = eval::run(&self.root, scope.data, &context).and_then(|value| read(&context, &value).at(0));
        outcome.map_err(|fault| fault.locate(&self.source))
    }
}
