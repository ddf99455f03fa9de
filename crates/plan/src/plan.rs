//! The plan: for every object of an application, its state and the action that follows.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tiphys_diff::Verdict;
use tiphys_object::{GroupKind, Name, ObjectKey};
use tiphys_spec::{Gate, Propagation, SyncOptions};

use crate::{Action, Desired, Entry, Hold, Immutable, Live, Memo, Policy, Request, State, Target, Unknown, Way};

/// Deleting one of these takes data or other objects with it.
const HOLDS_DATA: &[(&str, &str)] = &[
    ("", "Namespace"),
    ("", "PersistentVolume"),
    ("", "PersistentVolumeClaim"),
    ("apiextensions.k8s.io", "CustomResourceDefinition"),
    ("argoproj.io", "Application"),
    ("argoproj.io", "ApplicationSet"),
];

pub(crate) const NO_NAMESPACE: &str = "its namespace is missing: set metadata.namespace or spec.destination.namespace";

/// What is known of the cluster, as far as one application is concerned.
#[derive(Clone, Debug, Default)]
pub struct Observed {
    /// The objects that it declares or that carry its mark.
    pub objects: BTreeMap<ObjectKey, Arc<Live>>,
    /// The objects that it has declared before, each with its version.
    pub inventory: BTreeMap<ObjectKey, Name>,
    /// Kinds whose objects may be lacking from `objects`, each with the reason.
    pub unreadable: BTreeMap<GroupKind, String>,
    /// Declared kinds and versions that the cluster does not serve.
    pub unserved: BTreeSet<(GroupKind, Name)>,
    /// Declared kinds that live in namespaces.
    pub namespaced: BTreeSet<GroupKind>,
    /// Those of `objects` that another application declares.
    pub declared_elsewhere: BTreeSet<ObjectKey>,
    /// Those namespaces among `objects` in which another application declares something.
    pub shared_namespaces: BTreeSet<Name>,
}

impl Observed {
    pub(crate) fn lacks_namespace(&self, key: &ObjectKey) -> bool {
        key.namespace.is_empty() && self.namespaced.contains(&key.kind)
    }
}

/// What is true of an application's objects and what a request does with them, sorted by key.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// One for each object.
    pub entries: Vec<Entry>,
    /// The kinds that the application defines, each with the name of its CRD.
    pub(crate) defines: BTreeMap<GroupKind, Name>,
}

impl Plan {
    /// The entry of an object.
    pub fn get(&self, key: &ObjectKey) -> Option<&Entry> {
        self.entries.binary_search_by(|entry| entry.key.cmp(key)).ok().map(|position| &self.entries[position])
    }

    /// What keeps the plan from being executed, if anything does.
    pub fn obstacle(&self) -> Option<&Unknown> {
        self.unknowns().map(|(_, unknown)| unknown).find(|unknown| !matches!(unknown, Unknown::Untried(_)))
    }

    /// What keeps the plan from being complete.
    pub fn unknowns(&self) -> impl Iterator<Item = (&Entry, &Unknown)> {
        self.entries.iter().filter_map(|entry| match &entry.state {
            State::Unknown(unknown) => Some((entry, unknown)),
            _ => None,
        })
    }
}

/// Works out the state of every object, and what `request` does with it.
pub fn plan(desired: &Desired, observed: &Observed, policy: &Policy, request: &Request, memo: &mut Memo) -> Plan {
    let mut planner = Planner { desired, observed, policy, request, memo };
    let declared = desired.targets.iter().filter(|target| !request.deleting || target.directives.is_delete_hook());
    let mut entries: Vec<Entry> = declared.map(|target| planner.declared(target)).collect();
    let taken: BTreeSet<ObjectKey> = entries.iter().map(|entry| entry.key.clone()).collect();

    entries.extend(desired.namespace.as_ref().and_then(|target| planner.namespace(target)));
    entries.extend(
        observed.objects.values().filter(|live| !taken.contains(&live.key)).filter_map(|live| planner.extra(live)),
    );
    // Without a list, an object of the inventory may well exist, and must not drop out of it.
    let unseen = observed.inventory.keys().filter(|key| !taken.contains(key));
    entries.extend(unseen.filter_map(|key| Some(Entry::new(key, planner.blindness(key)?, Action::Nothing))));

    keep_namespaces_in_use(&mut entries, observed, request);
    entries.sort_by(|a, b| a.key.cmp(&b.key));
    Plan { entries, defines: desired.defines.clone() }
}

struct Planner<'a> {
    desired: &'a Desired,
    observed: &'a Observed,
    policy: &'a Policy,
    request: &'a Request,
    memo: &'a mut Memo,
}

impl Planner<'_> {
    fn declared(&mut self, target: &Arc<Target>) -> Entry {
        let live = self.observed.objects.get(&target.key);
        let (state, masked) = self.state(target, live.map(Arc::as_ref));
        let is_hook = target.directives.hook.is_some();
        let options = target.directives.sync_options.or(&self.request.options);
        let way = self.way(target, live.map(Arc::as_ref), &options);
        let selected = if is_hook { self.request.hooks } else { self.request.selects(&target.key) };
        let action = match &state {
            _ if target.directives.skip || !selected => Action::Nothing,
            _ if let Err(refusal) = self.check(target, &options) => Action::Refuse(refusal),
            State::Unknown(unknown) if !matches!(unknown, Unknown::Untried(_)) => Action::Nothing,
            _ if is_hook => Action::RunHook(way),
            State::InSync(_) if options.apply_out_of_sync_only == Some(true) => Action::Nothing,
            State::InSync(_) if way.always_recreate => Action::Apply(way),
            State::InSync(_) if !masked || options.respect_ignore_differences == Some(true) => Action::Await,
            _ => Action::Apply(way),
        };
        Entry { target: Some(target.clone()), live: live.cloned(), ..Entry::new(&target.key, state, action) }
    }

    /// The state, and whether ignored fields differ.
    fn state(&mut self, target: &Target, live: Option<&Live>) -> (State, bool) {
        let key = &target.key;
        let state = match live {
            _ if target.directives.skip => State::Hook,
            _ if let Some(blind) = self.blindness(key) => blind,
            Some(live) if live.detail.is_none() => self.memo.needing(key, Unknown::NeedsContent),
            _ if !target.is_resource() => State::Hook,
            None => State::Missing,
            Some(live) => match self.memo.compare(target, live, self.policy) {
                Ok(Verdict::Same { masked, dropped }) => return (State::InSync(dropped), masked),
                Ok(Verdict::Differs(changes)) => State::Differs(changes),
                Ok(Verdict::Unsure) => self.memo.needing(key, Unknown::NeedsDryRun),
                Err(error) => State::Unknown(Unknown::Because(format!("ignoreDifferences for {}: {error}", key.kind))),
            },
        };
        (state, false)
    }

    fn blindness(&self, key: &ObjectKey) -> Option<State> {
        if let Err(why) = self.policy.cluster.check_scope(key) {
            return Some(State::Unknown(Unknown::Because(why)));
        }
        let reason = self.observed.unreadable.get(&key.kind)?;
        Some(State::Unknown(Unknown::Because(format!("cannot read the objects of kind {}: {reason}", key.kind))))
    }

    fn check(&self, target: &Target, options: &SyncOptions) -> Result<(), String> {
        let Target { key, version, .. } = target;
        let may_come = self.desired.defines.contains_key(&key.kind) || options.skip_dry_run_on_missing == Some(true);
        if self.observed.unserved.contains(&(key.kind.clone(), version.clone())) && !may_come {
            return Err(format!(
                "the cluster does not serve {} in version {version}. Install its CRD or, if that arrives during the sync, \
                 set the sync option SkipDryRunOnMissingResource=true",
                key.kind
            ));
        }
        if key.name.is_empty() && target.directives.hook.is_none() {
            return Err("only a hook can do with a generateName: set metadata.name".into());
        }
        if self.observed.lacks_namespace(key) {
            return Err(NO_NAMESPACE.into());
        }
        self.policy.permit(key)
    }

    fn way(&self, target: &Target, live: Option<&Live>, options: &SyncOptions) -> Way {
        let kind = target.key.kind.pair();
        let on_live = live.and_then(Live::directives).map(|directives| &directives.sync_options);
        let replace = options.replace.or(on_live.and_then(|options| options.replace)) == Some(true);
        let force = self.request.force || options.force == Some(true);
        // A binding holds nothing, and a new one is the only way to change its role.
        let is_binding = matches!(kind, ("rbac.authorization.k8s.io", "RoleBinding" | "ClusterRoleBinding"));
        let immutable = match options.recreate_on_immutable_change.unwrap_or(force || is_binding) {
            _ if holds_data(&target.key) => Immutable::Protect,
            true => Immutable::Recreate,
            false => Immutable::Fail,
        };
        Way {
            // Replacing these whole would drop what the server and other controllers keep in them.
            replace: replace && immutable != Immutable::Protect,
            always_recreate: replace && force && immutable == Immutable::Recreate,
            immutable,
            propagation: if kind == ("apps", "StatefulSet") { Propagation::Orphan } else { Propagation::Background },
            // Argo CD's client-side apply lets unknown fields pass, and manifests rely on it.
            validate: options.server_side_apply == Some(true) && options.validate != Some(false),
        }
    }

    fn namespace(&mut self, target: &Arc<Target>) -> Option<Entry> {
        let live = self.observed.objects.get(&target.key);
        let leave_alone = live.is_some_and(|live| !self.policy.manages_namespace || live.instance().is_some());
        let is_out_of_reach = self.policy.cluster.check_scope(&target.key).is_err();
        if self.request.options.create_namespace != Some(true)
            || self.request.deleting
            || leave_alone
            || is_out_of_reach
        {
            return None;
        }
        let (state, _) = self.state(target, live.map(Arc::as_ref));
        let action = match (&state, self.policy.permit(&target.key)) {
            (State::InSync(_) | State::Unknown(_), _) => Action::Nothing,
            (_, Err(refusal)) => Action::Refuse(refusal),
            _ => Action::Apply(Way { immutable: Immutable::Protect, ..Way::default() }),
        };
        Some(Entry {
            target: Some(target.clone()),
            live: live.cloned(),
            auxiliary: true,
            ..Entry::new(&target.key, state, action)
        })
    }

    fn extra(&self, live: &Arc<Live>) -> Option<Entry> {
        let key = &live.key;
        let was_declared = self.observed.inventory.contains_key(key) || self.desired.get(key).is_some();
        if live.instance() != Some(&self.policy.instance) || (live.derived && !was_declared) {
            return None;
        }
        let entry = |state, action| Entry { live: Some(live.clone()), ..Entry::new(key, state, action) };
        if self.observed.unreadable.contains_key(&key.kind) {
            return None;
        }
        let Some(directives) = live.directives() else {
            return Some(entry(self.memo.needing(key, Unknown::NeedsContent), Action::Nothing));
        };
        let for_deletion = directives.is_delete_hook();
        if directives.skip || (directives.hook.is_some() && (!self.request.deleting || for_deletion)) {
            return Some(entry(State::Hook, Action::Nothing));
        }
        let options = directives.sync_options.or(&self.request.options);
        let gate = if self.request.deleting { options.delete } else { options.prune };
        let spared = directives.helm_keep || gate == Some(Gate::Never);
        let action = match gate {
            _ if !self.request.selects(key) => Action::Nothing,
            _ if self.request.deleting && spared => Action::Hold(Hold::DeleteDisabled),
            Some(Gate::Never) => Action::Hold(Hold::PruneDisabled),
            // We mark none, but a chart may write the tracking label itself.
            _ if key.kind.kind == "CustomResourceDefinition" => Action::Hold(Hold::Definition),
            _ if self.observed.declared_elsewhere.contains(key) => Action::Hold(Hold::DeclaredElsewhere),
            _ if self.policy.permit(key).is_err() => Action::Hold(Hold::NotPermitted),
            _ if !self.request.prune => Action::Hold(Hold::NotAsked),
            gate => Action::Prune { confirm: gate == Some(Gate::Confirm) },
        };
        let ignore_extraneous = directives.compare_options.ignore_extraneous;
        Some(Entry { ignore_extraneous, ..entry(State::Extra, action) })
    }
}

/// Deleting a namespace deletes everything in it, including what the plan shows as staying or as needing approval.
fn keep_namespaces_in_use(entries: &mut [Entry], observed: &Observed, request: &Request) {
    let stays = |entry: &&Entry| match (&entry.state, &entry.action) {
        (State::Extra, action) => !matches!(action, Action::Prune { .. }),
        (State::Hook, _) => {
            let is_declared = |target: &Arc<Target>| !target.directives.skip || entry.live.is_some();
            !request.deleting && entry.target.as_ref().is_some_and(is_declared)
        }
        _ => !request.deleting || entry.target.is_none(),
    };
    let needs_approval = |entry: &&Entry| entry.action == Action::Prune { confirm: true } && !entry.is_going();
    let place = |entry: &Entry| entry.key.namespace.clone();
    let in_use: BTreeSet<Name> = entries.iter().filter(stays).map(place).collect();
    let guarded: BTreeSet<Name> = entries.iter().filter(needs_approval).map(place).collect();
    for Entry { key, action, .. } in entries.iter_mut().filter(|entry| entry.key.kind.pair() == ("", "Namespace")) {
        let Action::Prune { confirm } = action else { continue };
        *confirm |= guarded.contains(&key.name);
        if in_use.contains(&key.name) || observed.shared_namespaces.contains(&key.name) {
            *action = Action::Hold(Hold::InUse);
        }
    }
}

pub(crate) fn holds_data(key: &ObjectKey) -> bool {
    HOLDS_DATA.contains(&key.kind.pair())
}
