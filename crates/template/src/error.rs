//! What can go wrong, and where.

use crate::{Limit, Question};

/// A message can quote a name or a value, and ends up in a status.
const MAX_QUOTED: usize = 500;

/// Why a template or an expression could not be read or rendered.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}, column {column}: {cause}")]
pub struct TemplateError {
    /// The line in the template, from 1.
    pub line: usize,
    /// The column in characters, from 1.
    pub column: usize,
    /// What is wrong there.
    pub cause: Cause,
}

/// What is wrong with a template.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    /// The text is not a template.
    #[error("{0}")]
    Syntax(String),
    /// No function has this name.
    #[error("there is no function {0:?}; to read a parameter of that name, write .{0}")]
    UnknownFunction(String),
    /// Sprig has this function, and Tiphys leaves it out.
    #[error("the function {name} is not supported: {reason}")]
    Unsupported {
        /// The function.
        name: &'static str,
        /// Why it is left out.
        reason: &'static str,
    },
    /// A key is absent, and the option `missingkey=error` is set.
    #[error("there is no key {0:?}; for a key that may be absent, use dig or hasKey")]
    MissingKey(String),
    /// An expression needs something that the data does not have, or not yet.
    #[error("cannot read {0}: the value is absent; test it with != nil, or use ?. and ??")]
    Absent(String),
    /// The run can go on once the scope holds the answer.
    #[error("the application's repository cannot be read here")]
    Asks(Question),
    /// A value cannot be used as the template asks.
    #[error("{0}")]
    Value(String),
    /// A function refused its arguments, or the template called `fail`.
    #[error("{name}: {problem}")]
    Function {
        /// The function.
        name: &'static str,
        /// What it says.
        problem: String,
    },
    /// The template went past a limit.
    #[error(transparent)]
    Limit(#[from] Limit),
}

/// An entry of `goTemplateOptions` that Go does not have.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("goTemplateOptions: {0:?} is not an option; use missingkey=error, missingkey=zero or missingkey=default")]
pub struct UnknownOption(pub String);

/// A cause at a byte offset in the template.
#[derive(Debug)]
pub(crate) struct Fault(pub usize, pub Cause);

impl Fault {
    pub fn syntax(at: usize, problem: impl Into<String>) -> Self {
        Self(at, Cause::Syntax(problem.into()))
    }

    pub fn locate(mut self, source: &str) -> TemplateError {
        if let Cause::Syntax(text)
        | Cause::UnknownFunction(text)
        | Cause::MissingKey(text)
        | Cause::Absent(text)
        | Cause::Value(text)
        | Cause::Function { problem: text, .. } = &mut self.1
        {
            *text = text[..text.floor_char_boundary(MAX_QUOTED)].into();
        }
        let before = source.get(..self.0).unwrap_or(source);
        let last_line = before.rsplit('\n').next().unwrap_or_default();
        TemplateError { line: before.matches('\n').count() + 1, column: last_line.chars().count() + 1, cause: self.1 }
    }
}

pub(crate) type Result<T, E = Cause> = std::result::Result<T, E>;

/// Fails with a [`Cause::Value`].
macro_rules! refuse {
    ($($message:tt)*) => {
        return Err($crate::Cause::Value(format!($($message)*)))
    };
}
pub(crate) use refuse;

/// Another library's complaint about a value.
pub(crate) fn invalid(problem: impl ToString) -> Cause {
    Cause::Value(problem.to_string())
}

/// Gives a failure its place.
pub(crate) trait At<T> {
    fn at(self, offset: usize) -> Result<T, Fault>;
}

impl<T, E: Into<Cause>> At<T> for Result<T, E> {
    fn at(self, offset: usize) -> Result<T, Fault> {
        self.map_err(|cause| Fault(offset, cause.into()))
    }
}
