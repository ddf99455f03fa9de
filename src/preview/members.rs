//! What becomes of a set's Applications, found by carrying out the set's plans until it has nothing left to do.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use anyhow::Result;
use serde_json::{Value, json};
use tiphys_appset::{Action, Edit, Member, Rendered, Set, Situation};
use tiphys_object::{Fields, Name, Packed};
use tiphys_spec::names;

use crate::render::application::Application;
use crate::render::sets;
use crate::render::workshop::Workshop;

/// More than the steps of any rolling deletion.
const MOST_ROUNDS: usize = 64;
const UID: &str = "set";

/// One Application of a set, after the merge.
pub struct Fate {
    /// As it is in the end, or was just before its deletion.
    pub application: Rc<Application>,
    pub is_deleted: bool,
    /// What the set does not do to it, and why.
    pub withheld: Option<String>,
    /// The set still asks for it.
    pub is_wanted: bool,
}

/// Without `rendered`, the set itself is deleted.
pub fn fates(
    set: &Application,
    rendered: Option<&Rendered>,
    before: &[Rc<Application>],
    workshop: &Workshop,
) -> Result<Vec<Fate>> {
    let mut object = set.manifest();
    let wanted = rendered.map(|rendered| sets::manifests(&object, rendered)).unwrap_or_default();
    let wanted = BTreeMap::from_iter(wanted.into_iter().map(|it| (Name::from(it.text(&["metadata", "name"])), it)));
    object.put(&["metadata", "uid"], UID.into());
    if rendered.is_none() {
        object.put(&["metadata", "deletionTimestamp"], json!(workshop.now));
        // With it, the plan does what the garbage collector would do without.
        object.put(&["metadata", "finalizers"], json!([names::RESOURCES_FINALIZER]));
    }
    let owned = |mut manifest: Value| {
        manifest.put(&["metadata", "ownerReferences"], json!([{"uid": UID, "controller": true}]));
        manifest
    };
    let read = |manifest: &Value| Member::read(manifest, Packed::new(manifest));
    let mut manifests = BTreeMap::from_iter(before.iter().map(|it| (it.key.name.clone(), owned(it.manifest()))));
    let mut members = BTreeMap::from_iter(manifests.iter().map(|(name, manifest)| (name.clone(), read(manifest))));
    let mut withheld = HashMap::new();
    for _ in 0..MOST_ROUNDS {
        let plan = tiphys_appset::plan(&Situation {
            set: &Set::read(&object),
            controller: &workshop.sets,
            rendered: rendered.ok_or("the set is deleted"),
            members: &members,
            check: &|_, _| Ok(()),
            namespace_uid: None,
            receipts: &HashMap::new(),
            refused: &BTreeMap::new(),
            heads: &HashMap::new(),
            stages: &BTreeMap::new(),
            now: workshop.now,
        });
        let said =
            |it: tiphys_spec::Withheld| (it.application, format!("the set does not {} it: {}", it.action, it.reason));
        withheld = plan.withheld.into_iter().map(said).collect();
        if plan.actions.values().all(|action| matches!(action, Action::Sync(_))) {
            break;
        }
        carry_out(&mut object, plan.own);
        for (name, action) in plan.actions {
            let manifest = manifests.entry(name.clone()).or_default();
            match action {
                Action::Create(..) => *manifest = owned(wanted.get(&name).cloned().unwrap_or_default()),
                Action::Update(edit, _) | Action::Secure(edit) => carry_out(manifest, edit),
                Action::Sync(_) => {}
                Action::Delete => {
                    members.remove(&name);
                    continue;
                }
            }
            members.insert(name, read(manifest));
        }
    }
    let fate = |(name, mut manifest): (Name, Value)| {
        manifest.pull(&["metadata", "ownerReferences"]);
        if manifest.items(&["metadata", "finalizers"]).is_empty() {
            manifest.pull(&["metadata", "finalizers"]);
        }
        let is_deleted = !members.contains_key(&name);
        let spared = (rendered.is_none() && !is_deleted).then(|| "the set's policy forbids deleting it".to_owned());
        let (withheld, is_wanted) = (withheld.remove(&*name).or(spared), wanted.contains_key(&name));
        Ok(Fate { application: Application::new(&manifest, set.name())?.into(), is_deleted, withheld, is_wanted })
    };
    manifests.into_iter().map(fate).collect()
}

fn carry_out(object: &mut Value, edit: Edit) {
    edit.into_iter().for_each(|(pointer, value)| object.put(&Vec::from_iter(pointer.split('/').skip(1)), value));
}
