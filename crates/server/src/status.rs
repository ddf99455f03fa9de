//! Why a call failed, in the terms that gRPC and REST share.

use axum::http::StatusCode;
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
    pub fn http(self) -> StatusCode {
        match self {
            Self::InvalidArgument | Self::FailedPrecondition => StatusCode::BAD_REQUEST,
            Self::Unauthenticated => StatusCode::UNAUTHORIZED,
            Self::PermissionDenied => StatusCode::FORBIDDEN,
            Self::NotFound => StatusCode::NOT_FOUND,
            Self::AlreadyExists | Self::Aborted => StatusCode::CONFLICT,
            Self::ResourceExhausted => StatusCode::TOO_MANY_REQUESTS,
            Self::Unimplemented => StatusCode::NOT_IMPLEMENTED,
            Self::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            Self::DeadlineExceeded => StatusCode::GATEWAY_TIMEOUT,
            Self::Internal => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }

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

/// Counts how often somebody else wrote between our read and our write.
pub(crate) struct Conflicts {
    what: String,
    count: usize,
}

impl Conflicts {
    /// Terraform writes ten resources at once, and those of one ConfigMap all meet.
    const MOST: usize = 30;

    pub fn over(what: impl ToString) -> Self {
        Self { what: what.to_string(), count: 0 }
    }

    /// Counts one, and fails if that is too many.
    pub fn add(&mut self) -> Result<(), Status> {
        self.count += 1;
        let given_up = || Code::Aborted.because(format!("{} keeps changing; try again", self.what));
        (self.count < Self::MOST).then_some(()).ok_or_else(given_up)
    }

    /// Whether this write met one, and is to be made again from a new read.
    pub fn met<T>(&mut self, written: &Result<T, ApiError>) -> Result<bool, Status> {
        match written {
            Err(error) if error.refusal == Refusal::Conflict => self.add().map(|()| true),
            _ => Ok(false),
        }
    }
}
