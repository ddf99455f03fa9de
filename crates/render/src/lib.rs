//! Renders a snapshot and parameters to objects, with a content-keyed cache.
//!
//! Each source is first planned into a job: the files and arguments of its render, and nothing else. The job's hash is
//! the cache key, and Helm, Kustomize or Jsonnet runs on a copy of just those files. Invariants:
//!
//! - A render gives all of a source's objects or an error. What cannot be read is never passed over, since a missing
//!   object gets pruned.
//! - A render reads only its own snapshots, and no value from a spec becomes a flag.
//! - Rendered objects stay in memory, and the secrets among a tool's inputs are masked in its errors.

mod confine;
mod details;
mod directory;
mod error;
mod helm;
mod job;
mod jsonnet;
mod kustomize;
mod limits;
mod manifests;
mod mask;
mod opaque;
mod options;
mod outside;
mod plan;
mod plugin;
mod renderer;
mod repo;
mod request;
mod results;
mod run;
mod scratch;
mod survey;
#[cfg(test)]
mod tests;
mod tool;
mod variables;
mod vault;

pub use details::{ChartValues, Details};
pub use error::{Flaw, RenderError};
pub use jsonnet::evaluate_jsonnet;
pub use options::{EVALUATE_JSONNET, Options};
pub use renderer::Renderer;
pub use request::{AppIdentity, Capabilities, Follower, Inputs, Manifest, Rendered, Request};
pub use survey::Survey;
