//! Who a caller is, and what they may do.
//!
//! Nothing here does I/O, reads a clock or draws a random number. Invariants:
//! - What no rule allows is denied, and a line of policy that cannot be read never adds to anybody's rights.
//! - A [`Bearer`] comes only from a token whose signature has been verified.
//! - Accounts and tokens are stored as Argo CD stores them, so that either program accepts the other's.

mod accounts;
mod attempts;
mod bearer;
pub mod cookies;
mod jwt;
mod line;
mod oidc;
mod policy;
mod project;
mod revoked;
mod rights;
mod validate;

pub use accounts::{ADMIN, Account, Accounts, SecretData, hash_password};
pub use attempts::Attempts;
pub use bearer::{Bearer, Grant, Kind, Refused};
pub use jwt::{Key, ProviderKeys};
pub use oidc::Oidc;
pub use policy::{ACTIONS, PROJECT_RESOURCES, Policy, ProjectPolicies, RESOURCES};
pub use project::Project;
pub use revoked::Revoked;
pub use rights::Rights;
pub use validate::Invalid;

/// A setting that is not obeyed. It never stops the server.
fn problem(key: String, message: impl Into<String>) -> tiphys_spec::Problem {
    tiphys_spec::Problem { key, message: message.into(), blocking: false }
}

#[cfg(test)]
mod tests;
