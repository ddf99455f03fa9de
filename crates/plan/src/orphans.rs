//! Objects in a destination namespace that belong to no application.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::live::without_ordinal;
use crate::{Desired, Live, Policy};

/// The orphans among all the objects of one namespace. `exists` tells whether an application does.
pub fn orphans<'a>(
    objects: &[&'a Arc<Live>],
    desired: &Desired,
    policy: &Policy,
    exists: impl Fn(&str) -> bool,
) -> Vec<&'a Arc<Live>> {
    let sets: BTreeSet<&str> =
        objects.iter().filter(|live| live.key.kind.kind == "StatefulSet").map(|live| live.key.name.as_str()).collect();
    let outlived_its_set = |live: &Live| {
        let stem = without_ordinal(&live.key.name)
            .filter(|_| live.key.kind.kind == "PersistentVolumeClaim" && live.owners.is_empty());
        stem.is_some_and(|stem| !stem.match_indices('-').any(|(at, _)| sets.contains(&stem[at + 1..])))
    };
    let is_orphan = |live: &&Arc<Live>| {
        (!live.derived || outlived_its_set(live))
            && !live.claim.as_ref().is_some_and(|claim| exists(&claim.instance))
            && desired.get(&live.key).is_none()
            && is_reported(live, policy)
    };
    objects.iter().copied().filter(is_orphan).collect()
}

/// Whether the project would report this object if it belonged to nobody.
pub(crate) fn is_reported(live: &Live, policy: &Policy) -> bool {
    live.owners.is_empty() && !policy.project.is_orphan_exempt(&live.key) && policy.permit(&live.key).is_ok()
}
