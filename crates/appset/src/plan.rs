//! What a set does to its Applications, and what it withholds.

mod approval;
mod deletion;
mod rollout;
mod update;

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;
use serde_json::{Value, json};
use tiphys_object::{Digest, Fields, Name};
use tiphys_spec::{Destination, SetParameters, SetPolicy, Withheld, names};

pub use self::rollout::{Origin, Stage};
pub(crate) use self::rollout::{Standing, most_at_once, step_of};
use crate::owners::owned;
use crate::{Desired, Member, Rendered, Set};

const OWNERS: &str = "/metadata/ownerReferences";

/// By Application, the digest of what was asked for and the [`Member::digest`] that the server made of it.
pub type Receipts = HashMap<Name, (Digest, Digest)>;

/// Everything that a plan is made from.
pub struct Situation<'a> {
    /// The set.
    pub set: &'a Set,
    /// The controller's settings.
    pub controller: &'a SetParameters,
    /// What the set asks for, or why that is not known.
    pub rendered: Result<&'a Rendered, &'a str>,
    /// The Applications that it owns or names.
    pub members: &'a BTreeMap<Name, Member>,
    /// Why an Application cannot have this project or destination.
    pub check: &'a dyn Fn(&str, &Destination) -> Result<(), String>,
    /// The UID of the set's Namespace, if that may be read.
    pub namespace_uid: Option<&'a str>,
    /// Writes that need not be repeated, although admission changed them.
    pub receipts: &'a Receipts,
    /// Writes that the server has just refused, with its words.
    pub refused: &'a BTreeMap<Name, String>,
    /// The newest revisions that are known.
    pub heads: &'a HashMap<Origin, String>,
    /// Where each Application last stood in the rolling sync.
    pub stages: &'a BTreeMap<Name, Stage>,
    /// The time.
    pub now: Timestamp,
}

/// New values for fields of an object, each under its JSON pointer.
pub type Edit = Vec<(&'static str, Value)>;

/// One write. All but a create hold only for the [`Member::version`] that was planned on.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// Create it from its manifest, with these owners. The digest is for a receipt.
    Create(Vec<Value>, Digest),
    /// Bring it in line with the template. The digest is for a receipt.
    Update(Edit, Digest),
    /// Change only what decides its fate, or that of its objects, in a deletion.
    Secure(Edit),
    /// Start its sync.
    Sync(Edit),
    /// Delete it. This waits until a plan has no other kind of action.
    Delete,
}

impl Action {
    /// Whether it deletes or changes owners. Adopting an Application that a dying set has just orphaned would doom it.
    pub fn decides_fate(&self) -> bool {
        match self {
            Self::Update(edit, _) | Self::Secure(edit) => edit.iter().any(|(field, _)| *field == OWNERS),
            other => *other == Self::Delete,
        }
    }

    fn verb(&self) -> &'static str {
        match self {
            Self::Create(..) => "create",
            Self::Delete => "delete",
            Self::Update(..) | Self::Secure(_) | Self::Sync(_) => "update",
        }
    }
}

/// The writes of one set, and its reasons for leaving others out.
#[derive(Debug)]
pub struct Plan {
    /// The effective policy.
    pub policy: SetPolicy,
    /// The change to the set itself, which comes before any action.
    pub own: Edit,
    /// At most one for each Application.
    pub actions: BTreeMap<Name, Action>,
    /// What is not done, and why.
    pub withheld: Vec<Withheld>,
    /// Where each Application stands in the rolling sync.
    pub(crate) rollout: BTreeMap<Name, Standing>,
    /// Why single Applications cannot be as the set asks.
    pub(crate) problems: Vec<String>,
    /// Why deletions wait for approval.
    pub(crate) unapproved: Option<String>,
}

impl Plan {
    /// Where each Application stands in the rolling sync, before the actions.
    pub fn stages(&self) -> BTreeMap<Name, Stage> {
        self.rollout.iter().map(|(name, standing)| (name.clone(), standing.stage)).collect()
    }

    fn withhold(&mut self, name: &str, action: &str, reason: impl ToString) {
        self.withheld.push(Withheld { application: name.into(), action: action.into(), reason: reason.to_string() });
    }

    fn fault(&mut self, name: &str, action: &str, reason: &str) {
        self.problems.push(format!("{name}: {reason}"));
        self.withhold(name, action, reason);
    }

    fn forbid(&mut self, name: &str, action: &str) {
        self.withhold(name, action, format!("the policy {} forbids it", self.policy));
    }
}

/// Decides everything that the set does next.
pub fn plan(situation: &Situation) -> Plan {
    let Situation { set, controller, refused, .. } = *situation;
    let mut plan = Plan {
        policy: set.effective_policy(controller),
        own: Vec::new(),
        actions: BTreeMap::new(),
        withheld: Vec::new(),
        rollout: BTreeMap::new(),
        problems: Vec::new(),
        unapproved: None,
    };
    if set.is_deleting() {
        situation.wind_up(&mut plan);
    } else {
        situation.secure(&mut plan);
        if let Ok(rendered) = situation.rendered {
            rendered
                .applications
                .iter()
                .for_each(|(name, desired)| situation.converge(&mut plan, rendered, name, desired));
            situation.roll(&mut plan, rendered);
            situation.prune(&mut plan, rendered);
        }
    }
    for (name, why) in refused {
        plan.actions.remove(name).iter().for_each(|action| plan.fault(name, action.verb(), why));
    }
    if controller.dry_run {
        for (name, action) in std::mem::take(&mut plan.actions) {
            plan.withhold(&name, action.verb(), "applicationsetcontroller.dryrun is set");
        }
    }
    plan.withheld.sort_by(|a, b| a.application.cmp(&b.application));
    plan
}

impl Situation<'_> {
    pub(crate) fn owned(&self) -> impl Iterator<Item = (&Name, &Member)> {
        self.members.iter().filter(|(_, member)| member.belongs_to(self.set))
    }

    fn set_finalizers(&self) -> Vec<&str> {
        self.set.metadata.items(&["finalizers"]).iter().filter_map(Value::as_str).collect()
    }

    fn owners(&self, plan: &Plan, present: &[Value]) -> Vec<Value> {
        owned(present, self.set, !plan.policy.delete, self.namespace_uid)
    }

    /// Prepares for the deletion of the set. This goes on while its generators fail.
    fn secure(&self, plan: &mut Plan) {
        let mut finalizers = self.set_finalizers();
        let must_be_there = match plan.policy.delete {
            true => self.set.deletes_in_reverse(self.controller),
            false => self.namespace_uid.is_none(),
        };
        if must_be_there && !finalizers.contains(&names::RESOURCES_FINALIZER) {
            finalizers.push(names::RESOURCES_FINALIZER);
            plan.own.push(("/metadata/finalizers", json!(finalizers)));
        }
        for (name, member) in self.owned().filter(|(_, member)| !member.deleting) {
            let owners = self.owners(plan, &member.owners);
            if owners != member.owners {
                plan.actions.insert(name.clone(), Action::Secure(vec![(OWNERS, owners.into())]));
            }
        }
    }

    fn converge(&self, plan: &mut Plan, rendered: &Rendered, name: &Name, desired: &Desired) {
        let member = self.members.get(name);
        if let Some(owner) = member.filter(|member| !member.belongs_to(self.set)).and_then(Member::controller) {
            let reason = format!("it belongs to the {} {}", owner.text(&["kind"]), owner.text(&["name"]));
            return plan.fault(name, "create", &reason);
        }
        if let Err(reason) = (self.check)(&desired.project, &desired.destination) {
            return plan.fault(name, if member.is_some() { "update" } else { "create" }, &reason);
        }
        let Some(member) = member else {
            plan.actions.insert(name.clone(), Action::Create(self.owners(plan, &[]), desired.digest));
            return;
        };
        if member.deleting {
            return;
        }
        let owners = self.owners(plan, &member.owners);
        let adoption = Vec::from_iter((owners != member.owners).then(|| (OWNERS, owners.into())));
        match self.update(rendered, name, desired, member) {
            Ok(edit) if edit.is_empty() => {}
            Ok(edit) if plan.policy.update => {
                plan.actions.insert(name.clone(), Action::Update([edit, adoption].concat(), desired.digest));
                return;
            }
            Ok(_) => plan.forbid(name, "update"),
            Err(error) => plan.fault(name, "update", &error.to_string()),
        }
        if !adoption.is_empty() {
            plan.actions.insert(name.clone(), Action::Secure(adoption));
        }
    }
}
