//! Why a call failed, in the terms that gRPC and REST share.

use tiphys_cluster::{ApiError, Refusal};

/// A gRPC status code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Code {
    InvalidArgument = 3,
    DeadlineExceeded = 4,
    NotFound = 5,
    AlreadyExists = 6,
    PermissionDenied = 7,
    ResourceExhausted = 8,
    FailedPrecondition = 9,
    Aborted = 10,
    Unimplemented = 12,
    Internal = 13,
    Unavailable = 14,
    Unauthenticated = 16,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub(crate) struct Status {
    pub code: Code,
    pub message: String,
}

impl Code {
    pub fn because(self, message: impl ToString) -> Status {
        Status { code: self, message: message.to_string() }
    }
}

impl Status {
    /// The answer both for what is forbidden and for what is missing, so that neither tells anything.
    pub fn denied() -> Self {
        Code::PermissionDenied.because("permission denied")
    }

    pub fn invalid(message: impl ToString) -> Self {
        Code::InvalidArgument.because(message)
    }
}

impl From<ApiError> for Status {
    fn from(error: ApiError) -> Self {
        let code = match error.refusal {
            Refusal::NotFound => Code::NotFound,
            Refusal::Conflict => Code::Aborted,
            Refusal::Invalid | Refusal::Malformed => Code::InvalidArgument,
            Refusal::Expired | Refusal::Unavailable => Code::Unavailable,
            Refusal::Denied => Code::FailedPrecondition,
        };
        code.because(error.message)
    }
}
