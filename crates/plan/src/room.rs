//! Keeps a status within what etcd stores, which is 1.5 MiB for a whole object unless it is told otherwise.

use serde::Serialize;
use tiphys_spec::{ApplicationStatus, OperationPhase, ResourceResult};

use crate::Desired;

/// What is left once the spec and the annotations have their share.
const FOR_STATUS: usize = 1300 << 10;
/// What is left of that once the history, the conditions and the results that must stay have theirs.
const FOR_INVENTORY: usize = 1200 << 10;
/// An entry of `status.resources` without its group, version, kind, namespace and name.
const BARE_ENTRY: usize = r#"{"group":"","version":"","kind":"","namespace":"","name":"","status":"OutOfSync"},"#.len();
/// No status with fewer results is worth measuring.
const FEW_RESULTS: usize = 200;
/// Of thousands of failures, the first say enough.
const FEW_FAILURES: usize = 10;
const NOTE: &str = " (some results are left out, as the Application would be too large to store)";

fn size(value: &impl Serialize) -> usize {
    serde_json::to_vec(value).map_or(0, |json| json.len())
}

/// Refuses what a status could not list: an object that is missing from the inventory might never be pruned.
pub fn check_room(desired: &Desired) -> Result<(), String> {
    let needed = desired.targets.iter().map(|target| {
        let (key, kind) = (&target.key, &target.key.kind);
        BARE_ENTRY + kind.group.len() + target.version.len() + kind.kind.len() + key.namespace.len() + key.name.len()
    });
    match needed.sum::<usize>() {
        ..=FOR_INVENTORY => Ok(()),
        needed => Err(format!(
            "listing its {} objects in the status would take {} KiB, and there is room for {} KiB: split the application",
            desired.targets.len(),
            needed >> 10,
            FOR_INVENTORY >> 10
        )),
    }
}

/// Leaves out as many of a sync's results as it takes. Those of hooks and the first failures stay; a sync that is
/// resumed works the others out again from its plan.
pub fn make_room(status: &mut ApplicationStatus) {
    let results = status.operation_state.as_ref().and_then(|state| state.sync_result.as_ref());
    if results.is_none_or(|results| results.resources.len() < FEW_RESULTS) {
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
        let stays = excess == 0 || result.hook_type.is_some() || (has_failed(result) && failures <= FEW_FAILURES);
        if !stays {
            excess = excess.saturating_sub(size(result) + 1);
        }
        stays
    });
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use serde_json::{Value, json};
    use tiphys_object::Packed;

    use super::*;
    use crate::{Context, Lens};

    #[test]
    fn results_give_way_but_not_those_of_hooks_or_the_first_failures() {
        let result = |n: usize| {
            let (hook, phase) =
                (if n == 3 { "PreSync" } else { "" }, if n.is_multiple_of(2) { "Failed" } else { "Succeeded" });
            json!({"name": n.to_string(), "message": "m".repeat(200), "hookType": hook, "hookPhase": phase})
        };
        let results = Value::from_iter((0..9000).map(result));
        let mut status: ApplicationStatus =
            tiphys_spec::parse(&json!({"operationState": {"syncResult": {"resources": results}}})).unwrap();
        make_room(&mut status);
        assert!((FOR_STATUS - 400..=FOR_STATUS).contains(&size(&status)), "{}", size(&status));
        let state = status.operation_state.clone().unwrap();
        let names = Vec::from_iter(state.sync_result.unwrap().resources.into_iter().map(|result| result.name));
        assert_eq!(names[..11], ["0", "2", "3", "4", "6", "8", "10", "12", "14", "16", "18"]);
        assert_eq!(state.message, NOTE);

        let before = status.clone();
        make_room(&mut status);
        assert!(status == before);
    }

    #[test]
    fn an_inventory_that_cannot_be_stored_is_refused() {
        let check = |count: usize| {
            let manifest =
                |n| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": format!("{n:0200}")}});
            let manifests = Vec::from_iter((0..count).map(|n| Packed::new(&manifest(n))));
            let context = Context {
                instance: "app",
                namespace: "ns",
                namespace_metadata: None,
                lens: &Lens::in_cluster(Arc::default()),
                is_namespaced: &|_| Some(true),
                occasion: None,
            };
            check_room(&Desired::new(manifests.iter(), &context))
        };
        assert_eq!(check(4100), Ok(()));
        assert!(check(4200).unwrap_err().starts_with("listing its 4200 objects in the status would take 1209 KiB"));
    }
}
