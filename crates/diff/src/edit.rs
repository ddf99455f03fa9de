//! Carries one side of a mismatch over to the other.

use std::cmp::Reverse;

use serde_json::{Map, Value};

use crate::ownership::Ownership;
use crate::walk::{Evidence, Mismatch, Step, mismatches};
use crate::{RuleError, Rules};

/// Gives `manifest` the live side of each mismatch.
pub(crate) fn keep_live<'a>(manifest: &mut Value, found: impl DoubleEndedIterator<Item = &'a Mismatch<'a>>) {
    // Backwards, so that an edit never moves an item that is still to be edited.
    found.rev().for_each(|mismatch| set(manifest, &mismatch.path, 0, mismatch.live, mismatch.desired.is_null()));
}

/// Gives `live` the desired side of each mismatch.
pub(crate) fn take_desired<'a>(live: &mut Value, found: impl DoubleEndedIterator<Item = &'a Mismatch<'a>>) {
    let mut found: Vec<_> = found.rev().collect();
    // What moves list items comes last, from the inside out, so that every position still holds when it is used.
    found.sort_by_key(|mismatch| {
        let is_item = matches!(mismatch.path.last(), Some(Step::Item { .. }));
        let moves = mismatch.desired.is_array() || (is_item && (mismatch.desired.is_null() || mismatch.live.is_null()));
        (moves, Reverse(mismatch.path.len()), mismatch.desired.is_null())
    });
    found.iter().for_each(|mismatch| set(live, &mismatch.path, 1, mismatch.desired, mismatch.live.is_null()));
}

/// Takes what is at each of `paths` out of the live object.
pub(crate) fn remove_live(live: &mut Value, paths: &[&[Step]]) {
    paths.iter().rev().for_each(|path| set(live, path, 1, &Value::Null, false));
}

/// `first`, with the value that we once applied wherever a `second` render of the same inputs came out differently.
pub fn keep_random_values(first: &Value, second: &Value, live: &Value) -> Result<Value, RuleError> {
    let rules = Rules::default();
    let owners = Ownership::of(first, live, &rules);
    let others = mismatches(second, live, &owners, &rules)?;
    let others: std::collections::HashMap<String, &Value> =
        others.iter().map(|other| (other.place(), other.desired)).collect();
    let mut found = mismatches(first, live, &owners, &rules)?;
    found.retain(|mismatch| {
        mismatch.evidence == Evidence::Ours
            && !mismatch.live.is_null()
            && others.get(&mismatch.place()) != Some(&mismatch.desired)
    });
    let mut kept = first.clone();
    keep_live(&mut kept, found.iter());
    Ok(kept)
}

/// Puts `new` at `path`, in the desired (0) or the live (1) object. Null stands for absent.
fn set(place: &mut Value, path: &[Step], side: usize, new: &Value, inserts: bool) {
    let Some((step, rest)) = path.split_first() else { return *place = new.clone() };
    if place.is_null() {
        *place = if matches!(step, Step::Field(_)) { Value::Object(Map::new()) } else { Value::Array(Vec::new()) };
    }
    let removes = rest.is_empty() && new.is_null();
    match (step, place) {
        (Step::Field(name), Value::Object(map)) if removes => drop(map.remove(*name)),
        (Step::Field(name), Value::Object(map)) => {
            set(map.entry(*name).or_insert(Value::Null), rest, side, new, inserts)
        }
        (Step::Item { positions, .. }, Value::Array(items)) => match positions[side] {
            position if rest.is_empty() && inserts => items.insert(items.len().min(position), new.clone()),
            position if position >= items.len() => {}
            position if removes => drop(items.remove(position)),
            position => set(&mut items[position], rest, side, new, inserts),
        },
        _ => {}
    }
}
