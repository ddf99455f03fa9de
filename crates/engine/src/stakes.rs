//! Which application cares about which object of one cluster, so that an update wakes only those that it concerns.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use parking_lot::RwLock;
use tiphys_cluster::{Change, Cluster, Observer};
use tiphys_object::{GroupKind, Name, ObjectKey};
use tiphys_plan::{Live, Target, child_matters, managed_matters, orphan_matters};

use crate::handle::Handle;
use crate::metrics::Metrics;
use crate::registry::Registry;

/// Why an application looks at an object.
#[derive(Clone)]
pub(crate) enum Stake {
    /// It declares the object. The manifest is not known before its first render.
    Declares(Option<Arc<Target>>),
    /// It once did, or runs it as a hook, or needs it as its namespace.
    Follows(Option<Arc<Target>>),
}

/// Namespace first, so that everything in one namespace stands together.
type Place = (Name, ObjectKey);

fn place(key: &ObjectKey) -> Place {
    (key.namespace.clone(), key.clone())
}

#[derive(Default)]
struct Index {
    /// The applications that deploy here, each with the objects that it has a stake in.
    members: HashMap<Name, (Arc<Handle>, Vec<ObjectKey>)>,
    stakes: BTreeMap<Place, Vec<(Arc<Handle>, Stake)>>,
    /// By namespace, the applications that report its orphans.
    orphan_reporters: HashMap<Name, Vec<Arc<Handle>>>,
}

/// The applications' stakes in one cluster.
#[derive(Default)]
pub(crate) struct Stakes {
    index: RwLock<Index>,
}

/// The cluster in which an application has its stakes.
#[derive(Default)]
pub(crate) struct Membership(Option<Arc<Stakes>>);

impl Membership {
    pub fn move_to(&mut self, handle: &Arc<Handle>, cluster: Arc<Stakes>, stakes: BTreeMap<ObjectKey, Stake>) {
        if !self.0.as_ref().is_some_and(|before| Arc::ptr_eq(before, &cluster)) {
            self.leave(handle);
        }
        self.0.insert(cluster).set(handle, Some(stakes));
    }

    pub fn leave(&mut self, handle: &Arc<Handle>) {
        self.0.take().iter().for_each(|cluster| cluster.set(handle, None));
    }
}

impl Stakes {
    /// Replaces the objects that an application looks at. With `None` it leaves the cluster.
    fn set(&self, handle: &Arc<Handle>, stakes: Option<BTreeMap<ObjectKey, Stake>>) {
        if stakes.is_none() {
            self.report_orphans(handle, None);
        }
        let mut index = self.index.write();
        // A successor of the same name may be here already.
        let is_current = |(member, _): &(Arc<Handle>, _)| Arc::ptr_eq(member, handle);
        let before = if index.members.get(&handle.name).is_some_and(is_current) {
            index.members.remove(&handle.name)
        } else {
            None
        };
        let stakes = stakes.filter(|_| !handle.gone.is_up());
        index.members.extend(
            stakes.iter().map(|stakes| (handle.name.clone(), (handle.clone(), stakes.keys().cloned().collect()))),
        );
        let stakes = stakes.unwrap_or_default();
        let mut declared = BTreeSet::new();
        for key in before.map(|(_, keys)| keys).unwrap_or_default() {
            let Some(holders) = index.stakes.get_mut(&place(&key)) else { continue };
            let own: Vec<_> = holders.extract_if(.., |(other, _)| Arc::ptr_eq(other, handle)).collect();
            if holders.is_empty() {
                index.stakes.remove(&place(&key));
            }
            if handle.gone.is_up() {
                index.orphan_reporters.get(&key.namespace).into_iter().flatten().for_each(|other| other.stir(None));
            }
            declared.extend(own.iter().any(|(_, stake)| stake.declares()).then_some(key));
        }
        let declares = stakes.iter().filter(|(_, stake)| stake.declares()).map(|(key, _)| key.clone()).collect();
        index.stir_around(declared.symmetric_difference(&declares), handle);
        for (key, stake) in stakes {
            index.stakes.entry(place(&key)).or_insert_with(|| Vec::with_capacity(1)).push((handle.clone(), stake));
        }
    }

    /// The applications that deploy here.
    pub fn members(&self) -> Vec<Arc<Handle>> {
        self.index.read().members.values().map(|(handle, _)| handle.clone()).collect()
    }

    pub fn report_orphans(&self, handle: &Arc<Handle>, namespace: Option<&str>) {
        let mut index = self.index.write();
        index.orphan_reporters.retain(|_, reporters| {
            reporters.retain(|other| !Arc::ptr_eq(other, handle));
            !reporters.is_empty()
        });
        if let Some(namespace) = namespace.filter(|_| !handle.gone.is_up()) {
            index.orphan_reporters.entry(namespace.into()).or_default().push(handle.clone());
        }
    }

    /// Whether an application other than `handle`, and not being deleted, declares the object.
    pub fn is_declared_elsewhere(&self, key: &ObjectKey, handle: &Arc<Handle>) -> bool {
        self.index.read().stakes.get(&place(key)).is_some_and(|holders| declares(holders, handle))
    }

    /// Likewise for any object in `namespace`.
    pub fn is_used_elsewhere(&self, namespace: &str, handle: &Arc<Handle>) -> bool {
        let index = self.index.read();
        let from = index.stakes.range((namespace.into(), ObjectKey::default())..);
        from.take_while(|((within, _), _)| *within == namespace).any(|(_, holders)| declares(holders, handle))
    }
}

fn declares(holders: &[(Arc<Handle>, Stake)], besides: &Arc<Handle>) -> bool {
    holders.iter().any(|(other, stake)| stake.declares() && other.name != besides.name && !other.document().deleting)
}

impl Stake {
    fn declares(&self) -> bool {
        matches!(self, Self::Declares(_))
    }

    fn target(&self) -> Option<Arc<Target>> {
        let (Self::Declares(target) | Self::Follows(target)) = self;
        target.clone()
    }
}

impl Index {
    /// Whether others may prune an object, or its namespace, depends on who declares it.
    fn stir_around<'k>(&self, keys: impl Iterator<Item = &'k ObjectKey>, besides: &Arc<Handle>) {
        let places: BTreeSet<Place> =
            keys.flat_map(|key| [place(key), place(&ObjectKey::new("", "Namespace", "", &key.namespace))]).collect();
        let holders = places.iter().filter_map(|place| self.stakes.get(place)).flatten();
        let pruners =
            holders.filter(|(other, stake)| matches!(stake, Stake::Follows(None)) && !Arc::ptr_eq(other, besides));
        pruners.for_each(|(other, _)| other.stir(None));
    }

    /// The applications that declare, follow or track the object, each with its manifest.
    fn holders(&self, live: &Live) -> Vec<(Arc<Handle>, Option<Arc<Target>>)> {
        let staked = self.stakes.get(&place(&live.key)).into_iter().flatten();
        let mut holders: Vec<_> = staked.map(|(handle, stake)| (handle.clone(), stake.target())).collect();
        let tracker =
            live.instance().filter(|_| !live.derived).and_then(|instance| Some(&self.members.get(instance)?.0));
        if let Some(tracker) = tracker.filter(|tracker| !holders.iter().any(|(other, _)| Arc::ptr_eq(other, tracker))) {
            holders.push((tracker.clone(), None));
        }
        holders
    }
}

/// Passes one cluster's news on to the applications there.
pub(crate) struct Relay {
    server: String,
    stakes: Arc<Stakes>,
    registry: Arc<Registry>,
    metrics: Arc<Metrics>,
}

impl Relay {
    pub fn new(server: &str, registry: &Arc<Registry>, metrics: &Arc<Metrics>) -> Arc<Self> {
        let (stakes, registry, metrics) = (registry.stakes(server), registry.clone(), metrics.clone());
        Arc::new(Self { server: server.to_owned(), stakes, registry, metrics })
    }
}

impl Observer for Relay {
    fn wants(&self, key: &ObjectKey) -> bool {
        self.stakes.index.read().stakes.contains_key(&place(key))
    }

    fn changed(&self, cluster: &Cluster, Change { old, new, json }: Change) {
        let Some(live) = new.or(old) else { return };
        let stir_if = |handle: &Handle, matters: &dyn Fn(&tiphys_plan::Policy) -> bool| {
            handle.touch();
            if !handle.stirred.is_up() && handle.policy().is_some_and(|policy| matters(&policy)) {
                handle.stir(Some(&live.key));
            }
        };
        let former = old.filter(|old| (&old.claim, old.derived) != (&live.claim, live.derived));
        let holders: Vec<_> =
            former.into_iter().chain([live]).flat_map(|live| self.stakes.index.read().holders(live)).collect();
        for (handle, target) in &holders {
            stir_if(handle, &|policy| managed_matters(old, new, target.as_deref(), policy));
        }

        // Of a tree, the status shows the images. An owner counts too, since its pods may have been seen first.
        for live in [old, new].into_iter().flatten().filter(|live| !live.owners.is_empty()) {
            let (shows, roots): (bool, Vec<_>) = {
                let store = cluster.store();
                let roots = store.ancestors(live).into_iter().flat_map(|root| self.stakes.index.read().holders(root));
                (!live.images.is_empty() || !store.descendants(std::iter::once(live)).is_empty(), roots.collect())
            };
            for (handle, _) in &roots {
                stir_if(handle, &|policy| shows && child_matters(old, new, json, policy));
            }
        }

        let reporters = self.stakes.index.read().orphan_reporters.get(&live.key.namespace).cloned().unwrap_or_default();
        for handle in &reporters {
            stir_if(handle, &|policy| orphan_matters(old, new, policy, |name| self.registry.get(name).is_some()));
        }
    }

    fn kinds_changed(&self, kind: Option<&GroupKind>) {
        let members = self.stakes.members();
        let is_concerned = |handle: &&Arc<Handle>| kind.is_none_or(|kind| handle.interests.lock().kinds.contains(kind));
        members.iter().filter(is_concerned).for_each(|handle| handle.wake("the kinds of its cluster changed"));
    }

    fn heard(&self, kind: &GroupKind) {
        self.metrics.count_event(&self.server, kind);
    }
}
