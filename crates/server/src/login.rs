//! Who calls, and what they may do.

use std::sync::Arc;

use axum::Router;
use axum::http::{HeaderMap, HeaderValue};
use tiphys_engine::Engine;

use crate::api::Api;
use crate::status::{Code, Status};

pub(crate) struct Login {}

#[derive(Clone, Default)]
pub(crate) struct Caller {}

/// One caller's rights under one reading of the policy.
pub(crate) struct Rights {}

impl Login {
    pub fn new(_engine: Arc<Engine>) -> Self {
        Self {}
    }

    /// Follows the policy and the accounts. It never returns.
    pub async fn run(&self) {
        std::future::pending().await
    }

    /// The caller that a request's token names.
    pub async fn authenticate(&self, _headers: &HeaderMap) -> Result<Caller, Status> {
        Err(Code::Unauthenticated.because("no session information"))
    }

    /// Fails once the caller's token has expired or been revoked.
    pub fn recheck(&self, _caller: &Caller) -> Result<(), Status> {
        Ok(())
    }

    /// Resolves when what a caller may do has changed since this was called.
    pub fn changed(&self) -> impl Future<Output = ()> + Send + use<> {
        std::future::pending()
    }

    /// The `Set-Cookie` values that give a browser `token`, or take its token away.
    pub fn cookies(&self, _token: Option<&str>) -> Vec<HeaderValue> {
        Vec::new()
    }

    /// `/auth/*` and `/api/dex/*`.
    pub fn routes() -> Router<Arc<Api>> {
        Router::new()
    }

    pub fn rights(&self, _caller: &Caller) -> Rights {
        Rights {}
    }
}

impl Caller {
    /// The name that operations and events are attributed to.
    pub fn name(&self) -> &str {
        ""
    }
}

impl Rights {
    pub fn allows(&self, _resource: &str, _action: &str, _object: &str) -> bool {
        false
    }
}
