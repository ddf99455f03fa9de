//! Keeps a status within what etcd stores, which is 1.5 MiB for a whole object unless it is told otherwise.

use std::collections::BTreeSet;

use serde::Serialize;
use tiphys_object::ObjectKey;
use tiphys_spec::{ApplicationStatus, OperationPhase, ResourceResult, ResourceStatus, SyncResource};

/// What is left once the spec, the annotations and the operation have their share.
const FOR_STATUS: usize = 1300 << 10;
/// What is left of that once the history, the conditions and the results that must stay have theirs.
const FOR_INVENTORY: usize = 1150 << 10;
/// A self-heal's objects stand in the operation, and again in the status.
const FOR_SELECTION: usize = 100 << 10;
/// No shorter list is worth measuring.
const FEW: usize = 200;
/// Of thousands of failures, the first say enough.
const FEW_FAILURES: usize = 10;
const NOTE: &str = " (some results are left out, as the Application would be too large to store)";

fn size(value: &impl Serialize) -> usize {
    serde_json::to_vec(value).map_or(0, |json| json.len())
}

/// Refuses an inventory that cannot be stored. It is never cut short, since what it lacks might not be pruned.
pub fn check_room(inventory: &[ResourceStatus]) -> Result<(), String> {
    match (inventory.len() >= FEW).then(|| size(&inventory)) {
        None | Some(..=FOR_INVENTORY) => Ok(()),
        Some(needed) => Err(format!(
            "listing its {} objects in the status would take {} KiB, and there is room for {} KiB: split the \
             application or, if many are to be pruned, sync it by hand",
            inventory.len(),
            needed >> 10,
            FOR_INVENTORY >> 10
        )),
    }
}

/// As many of `objects` as an operation can name. The next self-heal takes the rest.
pub(crate) fn fitting(objects: impl Iterator<Item = SyncResource>) -> Vec<SyncResource> {
    let mut used = 0;
    Vec::from_iter(objects.take_while(|object| {
        used += size(object) + 1;
        used <= FOR_SELECTION
    }))
}

/// Leaves out as many of a sync's results as it takes. Those of hooks, of objects that every sync `recreates` and of
/// the first failures stay; a sync that is resumed works the others out again from its plan.
pub fn make_room(status: &mut ApplicationStatus, recreates: &BTreeSet<ObjectKey>) {
    let results = status.operation_state.as_ref().and_then(|state| state.sync_result.as_ref());
    if results.is_none_or(|results| results.resources.len() < FEW) {
        return;
    }
    let mut excess = size(status).saturating_sub(FOR_STATUS);
    let Some(state) = status.operation_state.as_mut().filter(|_| excess > 0) else { return };
    if !state.message.ends_with(NOTE) {
        state.message += NOTE;
        excess += NOTE.len();
    }
    let Some(results) = &mut state.sync_result else { return };
    let has_failed =
        |it: &ResourceResult| matches!(it.hook_phase, Some(OperationPhase::Failed | OperationPhase::Error));
    let mut failures = 0;
    results.resources.retain(|result| {
        failures += usize::from(has_failed(result));
        let runs_once = result.hook_type.is_some() || recreates.contains(&result.key());
        let stays = excess == 0 || runs_once || (has_failed(result) && failures <= FEW_FAILURES);
        if !stays {
            excess = excess.saturating_sub(size(result) + 1);
        }
        stays
    });
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn results_give_way_but_not_those_of_what_runs_once_or_of_the_first_failures() {
        let result = |n: usize| {
            let (hook, phase) =
                (if n == 3 { "PreSync" } else { "" }, if n.is_multiple_of(2) { "Failed" } else { "Succeeded" });
            json!({"name": n.to_string(), "message": "m".repeat(200), "hookType": hook, "hookPhase": phase})
        };
        let recreates = BTreeSet::from([ObjectKey::new("", "", "", "5")]);
        let results = Value::from_iter((0..9000).map(result));
        let mut status: ApplicationStatus =
            tiphys_spec::parse(&json!({"operationState": {"syncResult": {"resources": results}}})).unwrap();
        make_room(&mut status, &recreates);
        assert!((FOR_STATUS - 400..=FOR_STATUS).contains(&size(&status)), "{}", size(&status));
        let state = status.operation_state.clone().unwrap();
        let names = Vec::from_iter(state.sync_result.unwrap().resources.into_iter().map(|result| result.name));
        assert_eq!(names[..12], ["0", "2", "3", "4", "5", "6", "8", "10", "12", "14", "16", "18"]);
        assert_eq!(state.message, NOTE);

        let before = status.clone();
        make_room(&mut status, &recreates);
        assert!(status == before);
    }

    #[test]
    fn an_inventory_that_cannot_be_stored_is_refused() {
        let entry = ResourceStatus { name: "n".repeat(1000), ..ResourceStatus::default() };
        assert_eq!(check_room(&vec![entry.clone(); 1100]), Ok(()));
        let refusal = check_room(&vec![entry; 1200]).unwrap_err();
        assert!(refusal.starts_with("listing its 1200 objects in the status would take 1185 KiB"), "{refusal}");
    }
}
