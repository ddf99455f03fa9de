//! Which Applications go, and in what order, when they leave their set or the set is deleted.

use std::collections::BTreeSet;

use serde_json::json;
use tiphys_object::Name;
use tiphys_spec::names;

use super::{Action, Edit, OWNERS, Plan, Situation, step_of};
use crate::application::finalizers;
use crate::owners::released;
use crate::{Member, Rendered};

impl Situation<'_> {
    pub(super) fn prune(&self, plan: &mut Plan, rendered: &Rendered) {
        let is_unwanted = |name: &Name| !rendered.applications.contains_key(name);
        let doomed: BTreeSet<_> =
            self.owned().filter(|(name, member)| !member.deleting && is_unwanted(name)).map(|(name, _)| name).collect();
        let unapproved = self.guard(plan, rendered, if plan.policy.delete { doomed.len() } else { 0 });
        // What could not be made may be the new name of one that is to go.
        let reason = if !plan.policy.delete {
            return doomed.iter().for_each(|name| plan.forbid(name, "delete"));
        } else if !rendered.faults.is_empty() {
            "a set of parameters cannot be rendered"
        } else if self.refused.keys().any(|name| !is_unwanted(name) && !self.members.contains_key(name)) {
            "another Application cannot be created"
        } else if unapproved.is_some() {
            plan.unapproved = unapproved;
            "the change deletes most of the set, and waits for the annotation argocd.argoproj.io/deletion-approved"
        } else {
            return self.delete(plan, is_unwanted);
        };
        doomed.iter().for_each(|name| plan.withhold(name, "delete", reason));
    }

    /// In reverse order, a step goes once those after it are gone, and what is in no step goes first.
    fn delete(&self, plan: &mut Plan, is_unwanted: impl Fn(&Name) -> bool) {
        let steps = if self.set.deletes_in_reverse(self.controller) { self.set.steps(self.controller) } else { &[] };
        let rank = |member: &Member| step_of(steps, &member.labels).unwrap_or(usize::MAX);
        let going = || self.owned().filter(|(name, _)| is_unwanted(name));
        let last = going().map(|(_, member)| rank(member)).max();
        for (name, member) in going().filter(|(_, member)| !member.deleting) {
            if Some(rank(member)) != last {
                plan.withhold(name, "delete", "the Applications of a later step go first");
            } else {
                plan.actions.insert(name.clone(), self.spare_resources(member).map_or(Action::Delete, Action::Secure));
            }
        }
    }

    /// An Application from before `preserveResourcesOnDeletion` was set still has the finalizer, in one of its forms.
    fn spare_resources(&self, member: &Member) -> Option<Edit> {
        let applies = self.set.preserves_resources() && finalizers(&self.set.spec.template).next().is_none();
        let object = applies.then(|| member.body.unpack())?;
        let kept: Vec<_> = finalizers(&object).filter(|it| !it.starts_with(names::RESOURCES_FINALIZER)).collect();
        (kept.len() < finalizers(&object).count()).then(|| vec![("/metadata/finalizers", json!(kept))])
    }

    /// Without the finalizer, the owner references have already settled what happens.
    pub(super) fn wind_up(&self, plan: &mut Plan) {
        let (ours, others): (Vec<_>, Vec<_>) =
            self.set_finalizers().into_iter().partition(|finalizer| *finalizer == names::RESOURCES_FINALIZER);
        if ours.is_empty() {
            return;
        }
        if !plan.policy.delete || others.contains(&"orphan") {
            for (name, member) in self.owned() {
                let owners = released(&member.owners, &self.set.uid);
                plan.actions.insert(name.clone(), Action::Secure(vec![(OWNERS, owners.into())]));
            }
        } else {
            self.delete(plan, |_| true);
        }
        if self.owned().next().is_none() {
            plan.own.push(("/metadata/finalizers", json!(others)));
        }
    }
}
