//! Who owns which fields of a live object, once we have taken over those that are Git's to decide.

use serde_json::{Value, json};
use tiphys_object::Fields;
use tiphys_spec::names;

use crate::field_set::FieldSet;
use crate::{LAST_APPLIED, MANAGER, Rules, kinds};

const LAST_APPLIED_PATH: &[&str] = &["metadata", "annotations", LAST_APPLIED];

/// Programs through which people edit objects. `kubectl rollout` and `kubectl scale` operate and do not configure.
const HAND_TOOLS: &[&str] = &["kubectl", "k9s", "oc", "Mozilla", "node-fetch", "dashboard", "argocd-server"];
const OPERATING_TOOLS: &[&str] = &["kubectl-rollout", "kubectl-scale"];

/// What people set to operate an object, which even a strict comparison leaves alone.
const OPERATING_FIELDS: &[&[&str]] = &[
    &["spec", "template", "metadata", "annotations", "kubectl.kubernetes.io/restartedAt"],
    &["spec", "restartAt"],
    &["metadata", "annotations", "kubectl.kubernetes.io/restartedAt"],
    &["metadata", "annotations", "reconcile.fluxcd.io/requestedAt"],
    &["metadata", "annotations", "cnpg.io/reloadedAt"],
    &["metadata", "annotations", "force-sync"],
    &["metadata", "annotations", names::REFRESH],
    &["metadata", "annotations", names::DELETION_APPROVED],
    &["metadata", "annotations", names::SYNC_OPTIONS],
    &["metadata", "finalizers"],
    &["metadata", "ownerReferences"],
    &["operation"],
    &["status"],
];

/// Argo CD writes roles and bindings under its program's name first, and only then applies them.
const RBAC_RECONCILERS: &[&str] = &["argocd-application-controller", "argocd"];

struct Manager<'a> {
    entry: &'a Value,
    fields: FieldSet,
}

impl Manager<'_> {
    fn name(&self) -> &str {
        self.entry.text(&["manager"])
    }

    fn did(&self, operation: &str) -> bool {
        self.entry["operation"] == operation && self.entry.text(&["subresource"]).is_empty()
    }

    fn is_client_side(&self, rules: &Rules) -> bool {
        let name = self.name();
        let is_rbac = self.entry.text(&["apiVersion"]).starts_with("rbac.authorization.k8s.io/");
        self.did("Update")
            && (name == MANAGER
                || (is_rbac && RBAC_RECONCILERS.contains(&name))
                || name == "before-first-apply"
                || Some(name) == rules.predecessor.as_deref())
    }

    fn is_by_hand(&self) -> bool {
        let name = self.name();
        (self.did("Update") || self.did("Apply"))
            && (name.starts_with("kubectl-") || HAND_TOOLS.contains(&name))
            && !OPERATING_TOOLS.contains(&name)
    }
}

/// The owners of a live object's fields.
pub(crate) struct Ownership<'a> {
    /// What an apply removes if the manifest leaves it out, unless it is also in `theirs`.
    pub ours: FieldSet,
    pub theirs: FieldSet,
    /// Everything that anyone owns, which shows the structure of lists and maps.
    pub shape: FieldSet,
    /// What the managers in the ignore rules own.
    pub trusted: FieldSet,
    others: Vec<Manager<'a>>,
    applied: Option<&'a Value>,
    moved: bool,
    live: &'a Value,
}

impl<'a> Ownership<'a> {
    pub fn of(desired: &Value, live: &'a Value, rules: &Rules) -> Self {
        let empty = FieldSet::default;
        let (ours, theirs, shape, trusted) = (empty(), empty(), empty(), empty());
        let mut this = Self { ours, theirs, shape, trusted, others: Vec::new(), applied: None, moved: false, live };
        for entry in live.items(&["metadata", "managedFields"]) {
            let manager = Manager { entry, fields: FieldSet::parse(&entry["fieldsV1"]) };
            this.shape.add(&manager.fields);
            if rules.ignore.trusts(manager.name()) {
                this.trusted.add(&manager.fields);
            }
            if manager.name() == MANAGER && manager.did("Apply") {
                (this.ours, this.applied) = (manager.fields, Some(entry));
            } else {
                this.others.push(manager);
            }
        }
        // Argo CD applies `stringData` as it is, which leaves the keys that it became in `data` without an owner.
        if let Some(keys) =
            (live["kind"] == "Secret" && live["apiVersion"] == "v1").then(|| this.ours.take(&["stringData"])).flatten()
        {
            this.ours.add_at(&["data"], &keys);
            this.moved = true;
        }
        this.take_client_side_fields(rules);
        if rules.strict {
            this.take_hand_made_fields();
        }
        for path in kinds::claims(desired, live) {
            this.take_whole(path);
        }
        for manager in &this.others {
            this.theirs.add(&manager.fields);
        }
        this
    }

    /// Client-side apply also owns every default, so only what the last manifest declared moves to us. The defaults
    /// become nobody's, as they are after a server-side apply; otherwise they would keep a removed block alive.
    fn take_client_side_fields(&mut self, rules: &Rules) {
        if !self.others.iter().any(|manager| manager.is_client_side(rules)) {
            return;
        }
        let Some(Ok(mut last)) = self.live.annotation(LAST_APPLIED).map(serde_json::from_str::<Value>) else { return };
        kinds::tidy(&mut last);
        for manager in self.others.extract_if(.., |manager| manager.is_client_side(rules)) {
            self.ours.add(&manager.fields.within(&last));
        }
        self.take_whole(LAST_APPLIED_PATH);
        self.moved = true;
    }

    fn take_hand_made_fields(&mut self) {
        for manager in self.others.iter_mut().filter(|manager| manager.is_by_hand()) {
            let mut taken = std::mem::take(&mut manager.fields);
            for path in OPERATING_FIELDS {
                if let Some(kept) = taken.take(path) {
                    manager.fields.add_at(path, &kept);
                }
            }
            self.moved |= !taken.is_leaf();
            self.ours.add(&taken);
        }
    }

    fn take_whole(&mut self, path: &[&str]) {
        let value = self.live.at(path);
        if value.is_null() {
            return;
        }
        let before = self.ours.size();
        for taken in self.others.iter_mut().filter_map(|manager| manager.fields.take(path)) {
            self.ours.add_at(path, &taken);
            self.moved = true;
        }
        self.ours.add_at(path, &FieldSet::covering(value));
        self.moved |= self.ours.size() != before;
    }

    /// The `managedFields` that make the server agree with this view, if it does not already.
    pub fn rewritten(&self) -> Option<Value> {
        if !self.moved {
            return None;
        }
        let first = json!({"manager": MANAGER, "operation": "Apply", "apiVersion": self.live["apiVersion"], "fieldsType": "FieldsV1"});
        let others = self.others.iter().map(|manager| (manager.entry, &manager.fields));
        let entries =
            others.filter(|(_, fields)| !fields.is_leaf()).chain([(self.applied.unwrap_or(&first), &self.ours)]);
        let entry = |(entry, fields): (&Value, &FieldSet)| {
            let mut entry = entry.clone();
            entry.put(&["fieldsV1"], fields.to_json());
            entry
        };
        Some(entries.map(entry).collect())
    }
}
