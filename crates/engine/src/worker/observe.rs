//! Brings the planner what it reads of the cluster, and whatever more it asks for.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::StreamExt;
use tiphys_cluster::{Apply, Depth, Refusal, Scope, Store};
use tiphys_object::{Digest, Name, ObjectKey};
use tiphys_plan::{Desired, Entry, Observed, Plan, Policy, Request, Target, Unknown, Way};
use tiphys_spec::ResourceStatus;

use super::Worker;
use super::execute::MOST_AT_ONCE;
use crate::stakes::Stake;

/// Reading an object can call for a dry run, and either can meet a newer version.
const MOST_ROUNDS: usize = 4;

/// What the registry was last told: the targets in use, and a digest of the rest.
#[derive(Default)]
pub(super) struct Staked(Vec<Arc<Desired>>, Digest);

impl Worker {
    /// Plans `request`. `resources` is the inventory, as the status lists it.
    pub(super) async fn plan(
        &mut self,
        desired: &Arc<Desired>,
        resources: &[ResourceStatus],
        policy: &Policy,
        request: &Request,
    ) -> (Plan, Observed) {
        let lens = policy.lens();
        let is_watched = |resource: &&ResourceStatus| {
            let key = resource.key();
            !lens.excludes(&key.kind) && lens.cluster.check_scope(&key).is_ok()
        };
        let inventory: BTreeMap<ObjectKey, Name> = resources
            .iter()
            .filter(is_watched)
            .map(|resource| (resource.key(), resource.version.as_str().into()))
            .collect();
        let namespace = desired.namespace.as_ref().filter(|_| request.options.create_namespace == Some(true));
        self.stake(desired, namespace, &inventory, policy);
        let mut round = 0;
        loop {
            let scope = self.watch(desired, namespace, &inventory, policy);
            let look = |store: &Store, unreadable| {
                // An operation that waits has not seen what stirred us since its last step, and needs another turn.
                if self.running.as_ref().is_none_or(|running| running.run.outline().phase.is_finished()) {
                    self.handle.stirred.take();
                }
                Observed {
                    unreadable,
                    inventory: inventory.clone(),
                    ..self.observed(store, desired, namespace, policy)
                }
            };
            let observed = self.cluster.read(&scope, look).await;
            let plan = tiphys_plan::plan(desired, &observed, policy, request, &mut self.handle.memo.lock());
            let needs: Vec<_> = plan
                .unknowns()
                .filter(|(_, unknown)| matches!(unknown, Unknown::NeedsContent | Unknown::NeedsDryRun))
                .collect();
            round += 1;
            if needs.is_empty() || round == MOST_ROUNDS {
                self.troubled |= plan.unknowns().next().is_some();
                return (plan, observed);
            }
            self.ask(&needs, policy).await;
        }
    }

    /// Tells the registry what to wake us for, before we look.
    fn stake(
        &mut self,
        desired: &Arc<Desired>,
        namespace: Option<&Arc<Target>>,
        inventory: &BTreeMap<ObjectKey, Name>,
        policy: &Policy,
    ) {
        if self.handle.gone.is_up() {
            return;
        }
        let head = self.head.as_deref().and_then(|head| head.as_ref().ok()).map(|head| &head.desired);
        let frozen = self.running.as_ref().and_then(|running| running.desired());
        // Without a render, what was declared last is the best that other applications can go by.
        let in_use: Vec<Arc<Desired>> = [Some(desired), frozen, head].into_iter().flatten().cloned().collect();
        let rest = Digest::of(&(inventory, namespace.is_some()));
        let Staked(known, known_rest) = &self.staked;
        let is_known = |one: &Arc<Desired>, among: &[Arc<Desired>]| among.iter().any(|other| Arc::ptr_eq(one, other));
        if rest == *known_rest
            && in_use.iter().all(|one| is_known(one, known))
            && known.iter().all(|one| is_known(one, &in_use))
        {
            return;
        }
        let remembered = if head.is_some() { Stake::Follows(None) } else { Stake::Declares(None) };
        let mut stakes: BTreeMap<ObjectKey, Stake> =
            inventory.keys().map(|key| (key.clone(), remembered.clone())).collect();
        stakes.extend(namespace.map(|target| (target.key.clone(), Stake::Follows(Some(target.clone())))));
        for target in in_use.iter().flat_map(|desired| &desired.targets) {
            let stake = if target.is_resource() { Stake::Declares } else { Stake::Follows };
            stakes.insert(target.key.clone(), stake(Some(target.clone())));
        }
        self.handle.memo.lock().retain(|key| stakes.contains_key(key));
        self.handle.planned.raise();
        self.handle.staked.lock().move_to(&self.handle, self.engine.registry.stakes(&policy.cluster.server), stakes);
        self.staked = Staked(in_use, rest);
    }

    /// Starts the watches that the application needs, and returns what they cover.
    fn watch(
        &self,
        desired: &Desired,
        namespace: Option<&Arc<Target>>,
        inventory: &BTreeMap<ObjectKey, Name>,
        policy: &Policy,
    ) -> Scope {
        let cluster = &self.cluster;
        let mut kinds = BTreeSet::new();
        for (kind, version) in desired.kinds().into_iter().chain(namespace.map(|target| (&target.key.kind, "v1"))) {
            cluster.watch(kind, Some(version), Depth::Whole);
            kinds.insert(kind.clone());
        }
        let claimed: Vec<ObjectKey> = cluster
            .store()
            .claimed_by(&policy.instance)
            .filter(|live| live.is_tracked_root())
            .map(|live| live.key.clone())
            .collect();
        for kind in inventory.keys().chain(&claimed).map(|key| &key.kind) {
            if kinds.insert(kind.clone()) {
                cluster.watch(kind, None, Depth::Whole);
            }
        }
        self.handle.interests.lock().kinds = kinds.iter().cloned().collect();
        let declared = desired.targets.iter().map(|target| &target.key);
        Scope {
            kinds,
            namespaces: declared.chain(inventory.keys()).chain(&claimed).map(|key| key.namespace.clone()).collect(),
        }
    }

    fn observed(&self, store: &Store, desired: &Desired, namespace: Option<&Arc<Target>>, policy: &Policy) -> Observed {
        let (discovery, stakes) = (self.cluster.discovery(), self.engine.registry.stakes(&policy.cluster.server));
        let document = self.handle.document();
        let mut observed = Observed::default();
        for live in store.claimed_by(&policy.instance) {
            let key = &live.key;
            // An application that declares itself must outlive its own cascade.
            let is_self =
                key.kind.kind == "Application" && key.name == document.bare_name && key.namespace == document.namespace;
            if is_self || stakes.is_declared_elsewhere(key, &self.handle) {
                observed.declared_elsewhere.insert(key.clone());
            }
            if key.kind.pair() == ("", "Namespace") && stakes.is_used_elsewhere(&key.name, &self.handle) {
                observed.shared_namespaces.insert(key.name.clone());
            }
            observed.objects.insert(key.clone(), live.clone());
        }
        for Target { key, version, .. } in desired.targets.iter().chain(namespace).map(Arc::as_ref) {
            let served = discovery.serves(&key.kind, version);
            match if served { store.get_in(key, version) } else { store.get(key) } {
                Some(live) => observed.objects.insert(key.clone(), live.clone()),
                None => observed.objects.remove(key),
            };
            if !served {
                observed.unserved.insert((key.kind.clone(), version.clone()));
            }
            if key.namespace.is_empty() && discovery.is_namespaced(&key.kind) == Some(true) {
                observed.namespaced.insert(key.kind.clone());
            }
        }
        observed
    }

    /// Reads the objects and makes the dry runs that a plan lacks.
    pub(super) async fn ask(&mut self, needs: &[(&Entry, &Unknown)], policy: &Policy) {
        let cluster = &self.cluster;
        let questions = Vec::from_iter(needs.iter().map(|(entry, need)| {
            Box::pin(async move {
                let Some(live) = &entry.live else { return Ok(None) };
                let (Unknown::NeedsDryRun, Some(target)) = (need, &entry.target) else {
                    return cluster.reload(&live.key, &live.version).await.map(|_| None).map_err(|error| error.message);
                };
                let rules = policy.rules(target, &policy.options).map_err(|error| error.to_string())?;
                let way = Way { validate: false, ..Way::default() };
                let reply = match cluster
                    .apply(cluster.client(), Apply { target, live: Some(live), rules: &rules, way, dry_run: true })
                    .await
                {
                    Err(error) if matches!(error.refusal, Refusal::Unavailable | Refusal::Conflict) => {
                        return Err(error.message);
                    }
                    answer => answer.ok().and_then(|applied| applied.object),
                };
                Ok(Some((target, live, reply, rules)))
            })
        }));
        let mut answers = futures::stream::iter(questions).buffered(MOST_AT_ONCE);
        for (entry, _) in needs {
            let Some(answer) = answers.next().await else { break };
            match answer {
                Ok(Some((target, live, reply, rules))) => {
                    self.handle.memo.lock().tried(target, live, reply.as_ref(), &rules)
                }
                Ok(None) => {}
                Err(error) => self.handle.memo.lock().unanswered(&entry.key, error),
            }
        }
    }
}
