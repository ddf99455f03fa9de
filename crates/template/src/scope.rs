//! What an expression or a notification's template can read.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value as Json;

use crate::Options;

/// The variables, and what the functions of `time`, `strings`, `sync` and `repo` know. Whole numbers are integers.
#[derive(Clone)]
pub struct Scope<'a> {
    /// A map of the variables.
    pub data: &'a Json,
    /// The time, and the seed of the random functions.
    pub options: Options,
    /// What has been looked up so far.
    pub answers: Answers,
}

/// The variables alone, at the start of 1970.
impl<'a> From<&'a Json> for Scope<'a> {
    fn from(data: &'a Json) -> Self {
        Self { data, options: Options::default(), answers: Answers::default() }
    }
}

/// Something in the application's repository. Without its answer, a run ends with [`crate::Cause::Asks`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Question {
    /// A commit's `Author`, `Date`, `Message` and `Tags`.
    Commit(String),
    /// The source's `Type` and its tool's settings.
    Details,
}

/// The questions that have been answered.
pub type Answers = Arc<BTreeMap<Question, Json>>;
