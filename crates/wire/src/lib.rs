//! The API's methods and messages, and their encodings.
//!
//! One table, in `table/`, drives protobuf, REST and the OpenAPI document. Everywhere else a message is JSON.
//!
//! Invariants:
//! - No input causes a panic, and no error repeats a value of the input.
//! - What is decoded from protobuf is what a person would write in YAML: a zero stays only where it has a meaning.

mod check;
mod decode;
mod encode;
mod limits;
mod openapi;
mod rest;
mod table;
#[cfg(test)]
mod tests;

pub use openapi::openapi;
pub use rest::{Found, NoRoute, route};
pub use table::{Message, Method, Route, method, methods};

/// Why a request cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{} {problem}", if place.is_empty() { "the request" } else { place })]
pub struct Malformed {
    /// The field, such as `spec.sources[1].path`, or nothing for the whole request.
    pub place: String,
    /// What is wrong with it.
    pub problem: String,
}

impl Malformed {
    fn new(problem: impl ToString) -> Self {
        Self { place: String::new(), problem: problem.to_string() }
    }

    fn within(mut self, outer: &str) -> Self {
        let dot = if self.place.is_empty() || self.place.starts_with('[') { "" } else { "." };
        self.place = format!("{outer}{dot}{}", self.place);
        self
    }
}
