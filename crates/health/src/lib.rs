//! An object's health: the user's Lua script, built-in rules, or what its conditions suggest. And its
//! [`actions`], which share the Lua sandbox.
//!
//! Nothing here does I/O, and no evaluation leaves state behind. Only a Lua script sees the clock, through `os.time`,
//! `os.date` and its time limit. A status of any shape gives an answer, never a panic.

pub mod actions;
mod builtin;
mod conditions;
mod infer;
mod lua;
mod rule;
mod table;
#[cfg(test)]
mod tests;

use serde_json::Value;
use tiphys_object::{Fields, GroupKind};
use tiphys_spec::{HealthCode, HealthScript, names};

/// How well an object runs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Health {
    /// The verdict.
    pub status: HealthCode,
    /// Why, for people. It may be empty.
    pub message: String,
    /// The kind has no rule, and the verdict comes from conventional conditions. It does not hold up a sync wave.
    pub inferred: bool,
}

impl Health {
    fn new(status: HealthCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), inferred: false }
    }
}

/// The health of a live object, or `None` if it has none. `script` is the user's check for the object's kind.
pub fn assess(object: &Value, script: Option<&HealthScript>) -> Option<Health> {
    if is_terminating(object) {
        return Some(Health::new(HealthCode::Progressing, "Being deleted"));
    }
    if let Some(script) = script {
        return lua::assess(object, script);
    }
    let group_kind = GroupKind::of(object);
    let (group, kind) = group_kind.pair();
    builtin::assess(group, kind, object)
        .or_else(|| table::find(group, kind).map(|rule| rule::apply(rule, object)))
        .or_else(|| infer::assess(object).filter(|_| !group_kind.is_built_in()))
}

/// The hook finalizer keeps a hook until its outcome has been read, so that outcome must stay visible.
fn is_terminating(object: &Value) -> bool {
    !object.text(&["metadata", "deletionTimestamp"]).is_empty()
        && !object.items(&["metadata", "finalizers"]).iter().any(|finalizer| finalizer == names::HOOK_FINALIZER)
}
