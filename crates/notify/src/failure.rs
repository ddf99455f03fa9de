//! Why a notification was not delivered.

use std::time::Duration;

use tiphys_template::Question;

/// Its text holds no address, which may be a secret, and it is redacted before anybody sees it.
#[derive(Debug, PartialEq, thiserror::Error)]
pub(crate) enum Failure {
    /// It may work in a moment, or after the pause that the receiver asked for.
    #[error("{0}")]
    Passing(String, Option<Duration>),
    /// It will not work until somebody changes something.
    #[error("{0}")]
    Lasting(String),
    /// A template can go on once this is answered.
    #[error("it asks too many questions of the repository")]
    Asks(Question),
}

impl From<String> for Failure {
    fn from(problem: String) -> Self {
        Self::Lasting(problem)
    }
}

impl From<&str> for Failure {
    fn from(problem: &str) -> Self {
        Self::Lasting(problem.into())
    }
}

impl Failure {
    pub fn new(problem: String, passes: bool) -> Self {
        if passes { Self::Passing(problem, None) } else { Self::Lasting(problem) }
    }
}

pub(crate) type Result<T, E = Failure> = std::result::Result<T, E>;
