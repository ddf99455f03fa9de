//! Reading one part of a stored Application, without parsing the rest.

use serde::Deserialize;
use serde_json::Value;
use tiphys_engine::Stored;
use tiphys_spec::{ApplicationSpec, ApplicationStatus};

use super::access::unplannable;
use crate::status::Status;

/// Fields of [`Stored::summary`], for what has to look at every application.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Summary {
    pub labels: Value,
    /// That of the first source, without a login.
    #[serde(rename = "repoURL")]
    pub repo_url: String,
    pub sources: usize,
    pub server: String,
    /// The destination's `name`.
    pub cluster: String,
}

impl Summary {
    pub fn of(stored: &Stored) -> Self {
        serde_json::from_str(stored.summary()).unwrap_or_default()
    }
}

pub(crate) fn spec_of(stored: &Stored) -> Result<ApplicationSpec, Status> {
    stored.spec().map_err(unplannable)
}

pub(crate) fn status_of(stored: &Stored) -> ApplicationStatus {
    tiphys_spec::parse(&stored.object()["status"]).unwrap_or_default()
}
