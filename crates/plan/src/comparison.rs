//! Both sides of an entry, for clients that show a diff of whole objects.

use serde_json::{Value, json};
use tiphys_diff::LAST_APPLIED;
use tiphys_object::{Fields, mask};

use crate::{Action, Entry, Memo, Policy, State};

/// One object's states, with a Secret's values masked. Null stands for absent.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Comparison {
    /// The manifest.
    pub target: Value,
    /// The object.
    pub live: Value,
    /// The object, spelt so that it differs from `after` only in what a sync changes.
    pub before: Value,
    /// The object after a sync.
    pub after: Value,
    /// A sync would create, change or prune it.
    pub modified: bool,
}

impl Comparison {
    /// The states of `entry`, which comes from a [preview](crate::Request::preview).
    pub fn of(entry: &Entry, policy: &Policy, memo: &Memo) -> Self {
        let mut target = entry.target.as_ref().map(|target| target.body.unpack()).unwrap_or_default();
        let mut live = entry.visible(policy).map(|live| live.body()).unwrap_or_default();
        let is_pruned = matches!(entry.action, Action::Prune { .. });
        let (mut before, mut after, mut declared_before) = match memo.explain(entry, policy, &policy.options) {
            Some(told) if matches!(entry.state, State::InSync(_)) => (told.after.clone(), told.after, Value::Null),
            Some(told) => (told.before, told.after, told.declared_before.unwrap_or_default()),
            None if entry.target.is_none() && !is_pruned => (live.clone(), live.clone(), Value::Null),
            None => (live.clone(), target.clone(), Value::Null),
        };
        mask(
            &mut [&mut live, &mut before, &mut declared_before, &mut target, &mut after],
            &policy.settings.sensitive_annotations,
        );
        for state in [&mut before, &mut after].into_iter().filter(|state| !state.is_null()) {
            state.pull(&["metadata", "managedFields"]);
            state.pull(&["metadata", "annotations", LAST_APPLIED]);
            // The stock CLI compares for itself, and learns of a removed field from this annotation alone.
            if !declared_before.is_null() {
                state.put(&["metadata", "annotations", LAST_APPLIED], json!(declared_before.to_string()));
            }
        }
        let modified = is_pruned || matches!(entry.state, State::Missing | State::Differs(_));
        Self { target, live, before, after, modified }
    }
}
