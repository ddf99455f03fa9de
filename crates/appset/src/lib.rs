//! From an ApplicationSet to a plan of creates, updates, deletes and withheld actions.
//!
//! [`parameters`] runs the generators on what has been fetched, and names what it still needs. [`render`] makes the
//! Applications, [`plan`] compares them with those that exist, and [`status`] reads the plan. Nothing here does I/O.
//!
//! Invariants:
//! - No plan holds an action that the effective policy forbids, or a write to another controller's Application.
//! - Only a complete answer from every generator, rendered without a fault, leads to a deletion.
//! - A parameter's value stays a value: it is never read as a template, nor as YAML unless the template says so.
//! - Once a plan is carried out, planning again gives nothing to do.

mod application;
mod error;
mod generate;
mod inputs;
mod member;
mod merge;
mod owners;
mod path_filter;
mod plan;
mod render;
mod row;
mod set;
mod shield;
mod status;
#[cfg(test)]
mod tests;
mod text;

pub use error::Error;
pub use generate::{Parameters, Progress, parameters};
pub use inputs::{Answer, Answers, Cluster, Need, Query};
pub use member::Member;
pub use owners::{controlling_set, without_anchor};
pub use path_filter::PathFilter;
pub use plan::{Action, Edit, Origin, Plan, Receipts, Situation, Stage, plan};
pub use render::{Desired, Rendered, render};
pub use set::Set;
pub use status::status;
