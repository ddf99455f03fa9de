//! Compares a desired object with a live one, and shapes the write that would make them agree.
//!
//! The question is always "would a server-side apply change anything?". The structure of lists and maps comes from the
//! live object's `managedFields`, which is the server's own statement of its schema, so no schema is fetched.
//!
//! Invariants:
//! - [`Verdict::Same`] is never a guess. What defaulting or admission could explain is [`Verdict::Unsure`] until a
//!   [`Receipt`] records the server's answer.
//! - After an apply is recorded, the reply compares as the same, whatever the server made of the request.
//! - Results hold paths and digests, never values, so they are safe to log. Only an [`Explanation`] has values.

mod edit;
mod explain;
mod field_set;
mod ignore;
mod jq;
mod kinds;
mod merge;
mod ownership;
mod scalar;
mod verdict;
mod walk;
mod write;

pub use edit::keep_random_values;
pub use explain::{Explanation, FieldChange, explain};
pub use ignore::{Ignore, RuleError};
pub use kinds::{normalize, strip_nulls};
pub use merge::merge;
pub use tiphys_spec::names::LAST_APPLIED;
pub use verdict::{Changes, Receipt, Verdict, compare, footprint};
pub use write::{Write, prepare, record_last_applied};

/// The field manager of every write to a managed object. It is Argo CD's, so that either can follow the other.
pub const MANAGER: &str = "argocd-controller";

/// How one object is compared and written.
#[derive(Clone, Debug, Default)]
pub struct Rules {
    /// Differences that do not count.
    pub ignore: Ignore,
    /// A write keeps the live value of ignored fields.
    pub respect_ignored: bool,
    /// `status` counts like any other field.
    pub compare_status: bool,
    /// The `rules` of an aggregated role do not count.
    pub ignore_aggregated_rules: bool,
    /// A label that was once the tracking mark. Finding it left over is no drift.
    pub former_label: Option<String>,
    /// Fields of a custom resource that hold one of Kubernetes's own types: the dotted path, and the type's name.
    pub known_types: Vec<(String, String)>,
    /// Fields that people added by hand are drift.
    pub strict: bool,
    /// A client-side manager besides Argo CD whose last-applied fields are taken over.
    pub predecessor: Option<String>,
    /// When the server is asked.
    pub dry_run: DryRun,
}

/// When a comparison needs the server's answer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DryRun {
    /// Only when a difference may come from defaulting or admission.
    #[default]
    WhenUnsure,
    /// For every difference.
    ForDifferences,
    /// For every manifest, and what admission would change counts as a difference.
    WithMutations,
}
