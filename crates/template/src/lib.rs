//! Go's `text/template` with the Sprig functions, and the expr language, which shares their values and limits.
//!
//! Nothing here does I/O, and a render depends only on the template, the data and the [`Options`]: the time and the
//! seed of the random functions come in. No template can go past a [`Limit`] or change the caller's data.

mod context;
mod error;
mod escape;
mod eval;
mod expression;
mod functions;
mod limits;
mod literal;
mod names;
mod parse;
mod scope;
mod syntax;
#[cfg(test)]
mod tests;
mod value;

pub use error::{Cause, TemplateError, UnknownOption};
pub use escape::Format;
pub use expression::Expression;
pub use functions::helpers::repository_name;
pub use limits::Limit;
pub use names::{branch_slug, normalize};
pub use scope::{Answers, Question, Scope};

/// A parsed template, which any number of threads may render.
#[derive(Debug)]
pub struct Template {
    source: Box<str>,
    program: syntax::Program,
}

impl Template {
    /// Reads a template. A function that does not exist or is not supported is an error already here.
    pub fn parse(text: &str) -> Result<Self, TemplateError> {
        let program = parse::parse(text).map_err(|fault| fault.locate(text))?;
        Ok(Self { source: text.into(), program })
    }

    /// Renders with `data` as the dot. Every number in `data` is a `float64`, as in Go's reading of JSON.
    pub fn render(&self, data: &serde_json::Value, options: &Options) -> Result<String, TemplateError> {
        self.run(data, &context::Context::new(*options), Format::Text)
    }

    /// Renders as a notification does: the dot also has the packages of the scope, and values stay text in `format`.
    pub fn render_as(&self, format: Format, scope: &Scope<'_>) -> Result<String, TemplateError> {
        self.run(scope.data, &context::Context::of(scope), format)
    }

    fn run(
        &self,
        data: &serde_json::Value,
        context: &context::Context,
        format: Format,
    ) -> Result<String, TemplateError> {
        eval::run(&self.program, data, context, format).map_err(|fault| fault.locate(&self.source))
    }
}

/// What reading an absent key gives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum MissingKey {
    /// Nothing, which prints as `<no value>`. So does any field of it.
    #[default]
    Invalid,
    /// Nil, which also prints as `<no value>`. Reading a field of it is an error.
    Zero,
    /// An error.
    Error,
}

/// Everything but the data that a render depends on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// What reading an absent key gives.
    pub missing_key: MissingKey,
    /// What `now` returns.
    pub now: jiff::Timestamp,
    /// Decides what the random functions return.
    pub seed: u64,
}

impl Options {
    /// Reads an ApplicationSet's `goTemplateOptions`. The last entry wins.
    pub fn parse(go_template_options: &[String], now: jiff::Timestamp, seed: u64) -> Result<Self, UnknownOption> {
        let missing_key = go_template_options.iter().try_fold(MissingKey::default(), |_, option| match &**option {
            "missingkey=default" | "missingkey=invalid" => Ok(MissingKey::Invalid),
            "missingkey=zero" => Ok(MissingKey::Zero),
            "missingkey=error" => Ok(MissingKey::Error),
            _ => Err(UnknownOption(option.clone())),
        })?;
        Ok(Self { missing_key, now, seed })
    }
}
