//! Resolves a source reference to an immutable snapshot.
//!
//! [`Mirrors`] keeps a bare mirror of each Git repository, and the charts and OCI artifacts in use, apart for each set
//! of credentials. The `git` program fetches; trees are read in place, with no checkout. An [`Access`] is one
//! project's way in. Invariants:
//!
//! - A fetched [`Snapshot`] never changes, and no path or link read through any leads out of it.
//! - Callers that ask at the same time share one fetch.
//! - Credentials go only to their repository's host, and never into an argument or an error. A private key is in a
//!   file only while `git` runs.
//! - Everything on disk is a bounded cache: what is damaged or gone is fetched again.

mod access;
mod archive;
mod browse;
mod cache;
mod catalog;
mod disk;
mod error;
mod git;
mod github;
mod http;
mod identity;
mod index;
mod keyring;
mod lfs;
mod local;
mod login;
mod mirror;
mod mirrors;
mod oci;
mod options;
pub mod process;
mod refs;
mod remote;
mod signature;
mod slot;
mod snapshot;
mod store;
mod submodules;
#[cfg(test)]
mod tests;
mod tls;
mod upload;
mod web;

pub use access::{Access, Route, is_oci};
pub use browse::{CommitInfo, RefNames};
pub use error::{ReadError, SourceError};
pub use github::installation_token;
pub use http::{USUAL_PAUSE, asked_pause, causes, client_builder, is_same_server};
pub use identity::digest_of;
pub use keyring::{GpgError, Keyring, PublicKey};
pub use mirrors::Mirrors;
pub use options::{Options, RemoteRequest, RequestType};
pub use remote::git_login_variables;
pub use snapshot::{Found, Link, Snapshot};
pub use store::{Entry, Kind, ObjectId, Tree};
pub use tiphys_object::semver;
