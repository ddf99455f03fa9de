//! Argo CD's resources, settings and annotations as typed values, parsed once.
//!
//! Nothing here does I/O or reads a clock. An absent field, a null and an empty value read the same unless the field is
//! an `Option`, and what is written is valid under Argo CD's CRDs as well as ours. A setting or an option that is not
//! understood is reported, never dropped in silence. Credentials cannot be printed.

mod admission;
mod application;
mod appset;
mod clusters;
mod codes;
mod crds;
mod credentials;
mod directives;
mod duration;
pub mod glob;
pub mod names;
mod operation;
mod options;
mod permission;
mod project;
mod record;
mod repo_url;
mod secret;
mod selector;
mod settings;
mod source;
mod status;
mod tracking;
mod windows;

pub use admission::*;
pub use application::*;
pub use appset::*;
pub use clusters::*;
pub use codes::*;
pub use crds::*;
pub use credentials::*;
pub use directives::*;
pub use duration::*;
pub use operation::*;
pub use options::*;
pub use permission::*;
pub use project::*;
pub use record::*;
pub use repo_url::*;
pub use secret::*;
pub use selector::*;
pub use settings::*;
pub use source::*;
pub use status::*;
pub use tracking::*;
pub use windows::*;

#[cfg(test)]
mod tests;
