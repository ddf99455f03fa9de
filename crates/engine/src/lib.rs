//! One task per application: gather, plan, execute, publish.
//!
//! The engine decides nothing about objects; it brings `tiphys-plan` what that asks for and carries out what it says.
//! Invariants:
//! - An application is evaluated only when something that it reads has changed, or at a time that it asked for.
//! - Every write to an Application names the version that it was worked out from.
//! - A fault in one application's turn, even a panic, ends that turn and no other.

mod app;
mod authority;
mod browse;
mod check;
mod config;
mod connections;
mod engine;
mod events;
mod handle;
mod inputs;
mod merge_patch;
mod metrics;
mod news;
mod notifications;
mod pace;
mod projects;
mod registry;
mod repositories;
mod sets;
mod sites;
mod stakes;
mod stored;
mod summary;
mod worker;

pub use browse::Draft;
pub use check::{CheckError, Checked, Finding, Weight};
pub use config::{Config, Objects, text_map};
pub use connections::{Attempt, ClusterState, Repository};
pub use engine::{Engine, Options, StartError};
pub use merge_patch::between as merge_patch_between;
pub use news::{Subscription, Update, UpdateKind};
pub use sets::read_paths;
pub use stored::Stored;
pub use worker::{Manifests, Reading, Subject, View};
