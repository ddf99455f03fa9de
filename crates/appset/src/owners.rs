//! Who owns an Application.
//!
//! The garbage collector spares an object while one of its owners exists. So the Applications of a set that may not
//! delete them have their Namespace as a second owner, the anchor, which holds with no controller running.

use serde_json::{Value, json};
use tiphys_object::Fields;
use tiphys_spec::names;

use crate::Set;

/// The name of the set that controls the Application with this `metadata`.
pub fn controlling_set(metadata: &Value) -> Option<&str> {
    let is_set = |owner: &&Value| owner["controller"] == true && owner["kind"] == "ApplicationSet";
    metadata.items(&["ownerReferences"]).iter().find(is_set)?["name"].as_str()
}

fn is_anchor(owner: &Value) -> bool {
    owner["kind"] == "Namespace" && owner["controller"] == false
}

/// The owners that an Application should have instead, if its set is gone and the anchor is still there.
pub fn without_anchor(metadata: &Value) -> Option<Vec<Value>> {
    let owners = metadata.items(&["ownerReferences"]);
    let is_left = controlling_set(metadata).is_none() && owners.iter().any(is_anchor);
    is_left.then(|| released(owners, ""))
}

/// `owners` without the anchor and the set with this UID.
pub(crate) fn released(owners: &[Value], uid: &str) -> Vec<Value> {
    owners.iter().filter(|owner| owner["uid"] != uid && !is_anchor(owner)).cloned().collect()
}

/// `owners` with the set, and with an anchor exactly if `anchored`. A new anchor needs the Namespace's UID.
pub(crate) fn owned(owners: &[Value], set: &Set, anchored: bool, namespace_uid: Option<&str>) -> Vec<Value> {
    let stays = |owner: &&Value| {
        if is_anchor(owner) { anchored } else { owner["uid"] != *set.uid || owner["controller"] == true }
    };
    let mut owners: Vec<_> = owners.iter().filter(stays).cloned().collect();
    if !owners.iter().any(|owner| owner["uid"] == *set.uid) {
        let (name, uid) = (&set.name, &set.uid);
        owners.push(json!({"apiVersion": names::API_VERSION, "kind": "ApplicationSet", "name": name, "uid": uid,
            "controller": true, "blockOwnerDeletion": true}));
    }
    if let Some(uid) = namespace_uid.filter(|uid| anchored && !owners.iter().any(|owner| owner["uid"] == *uid)) {
        let name = &set.metadata["namespace"];
        owners.push(json!({"apiVersion": "v1", "kind": "Namespace", "name": name, "uid": uid, "controller": false}));
    }
    owners
}
