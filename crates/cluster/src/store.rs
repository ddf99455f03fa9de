//! What is known of a cluster's objects, with the indexes that applications look through.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use tiphys_object::{Digest, GroupKind, Name, ObjectKey};
use tiphys_plan::Live;

/// Owners can form a cycle.
const DEEPEST_TREE: usize = 8;

type Slot = (GroupKind, Name);

/// The live objects of the watched kinds. An object is held once for each version that its kind is watched in.
#[derive(Default)]
pub struct Store {
    by_namespace: HashMap<Name, BTreeMap<Slot, Vec<Arc<Live>>>>,
    by_uid: HashMap<Digest, Arc<Live>>,
    claimed: HashMap<Name, BTreeSet<ObjectKey>>,
    children: BTreeSet<(Digest, Digest)>,
}

fn slot(key: &ObjectKey) -> Slot {
    (key.kind.clone(), key.name.clone())
}

/// The copy to believe among one object's versions.
fn newest(versions: &[Arc<Live>]) -> Option<&Arc<Live>> {
    versions.iter().max_by_key(|live| (live.order, live.detail.is_some()))
}

impl Store {
    fn versions(&self, key: &ObjectKey) -> &[Arc<Live>] {
        self.by_namespace.get(&key.namespace).and_then(|objects| objects.get(&slot(key))).map_or(&[], Vec::as_slice)
    }

    /// The object in whichever version is newest.
    pub fn get(&self, key: &ObjectKey) -> Option<&Arc<Live>> {
        newest(self.versions(key))
    }

    /// The object as read in `version`.
    pub fn get_in(&self, key: &ObjectKey, version: &str) -> Option<&Arc<Live>> {
        self.versions(key).iter().find(|live| live.version == version)
    }

    /// The objects whose tracking mark names `instance`.
    pub fn claimed_by(&self, instance: &str) -> impl Iterator<Item = &Arc<Live>> {
        self.claimed.get(instance).into_iter().flatten().filter_map(|key| self.get(key))
    }

    /// The objects in `namespace`.
    pub fn within(&self, namespace: &str) -> impl Iterator<Item = &Arc<Live>> {
        self.by_namespace.get(namespace).into_iter().flat_map(BTreeMap::values).filter_map(|versions| newest(versions))
    }

    /// Everything that `roots` own, directly or not.
    pub fn descendants<'a>(&'a self, roots: impl Iterator<Item = &'a Live>) -> Vec<&'a Arc<Live>> {
        self.reach(roots.collect(), |live| {
            let owner = live.identity();
            let children = self.children.range((owner, Digest::default())..).take_while(|(of, _)| *of == owner);
            children.map(|(_, child)| *child).collect()
        })
    }

    /// Everything that owns `live`, directly or not.
    pub fn ancestors<'a>(&'a self, live: &'a Live) -> Vec<&'a Arc<Live>> {
        self.reach(vec![live], |live| live.owners.to_vec())
    }

    fn reach<'a>(&'a self, mut level: Vec<&'a Live>, next: impl Fn(&Live) -> Vec<Digest>) -> Vec<&'a Arc<Live>> {
        let mut seen = BTreeSet::new();
        let mut found = Vec::new();
        for _ in 0..DEEPEST_TREE {
            let reached = level.iter().flat_map(|live| next(live)).filter(|uid| seen.insert(*uid));
            let reached: Vec<_> = reached.filter_map(|uid| self.by_uid.get(&uid)).collect();
            level = reached.iter().copied().map(Arc::as_ref).collect();
            found.extend(reached);
        }
        found
    }

    pub(crate) fn len(&self) -> usize {
        self.by_uid.len()
    }

    pub(crate) fn of_kind(&self, kind: &GroupKind, version: &str) -> Vec<Arc<Live>> {
        let slots = self.by_namespace.values().flat_map(|objects| {
            objects.range((kind.clone(), Name::default())..).take_while(|((other, _), _)| other == kind)
        });
        slots.flat_map(|(_, versions)| versions).filter(|live| live.version == version).cloned().collect()
    }

    /// Stores `live`, or with `None` removes the object, in one version.
    pub(crate) fn set(&mut self, key: &ObjectKey, version: &str, live: Option<Arc<Live>>) {
        if let Some(old) = self.get(key).cloned() {
            self.unindex(&old);
        }
        let objects = self.by_namespace.entry(key.namespace.clone()).or_default();
        let versions = objects.entry(slot(key)).or_insert_with(|| Vec::with_capacity(1));
        versions.retain(|held| held.version != version);
        versions.extend(live);
        match newest(versions).cloned() {
            Some(current) => self.index(current),
            None if objects.len() == 1 => drop(self.by_namespace.remove(&key.namespace)),
            None => drop(objects.remove(&slot(key))),
        }
    }

    fn index(&mut self, live: Arc<Live>) {
        if let Some(claim) = &live.claim {
            self.claimed.entry(claim.instance.clone()).or_default().insert(live.key.clone());
        }
        self.children.extend(live.owners.iter().map(|owner| (*owner, live.identity())));
        self.by_uid.insert(live.identity(), live);
    }

    fn unindex(&mut self, live: &Live) {
        if let Some(claim) = &live.claim
            && let Some(keys) = self.claimed.get_mut(&claim.instance)
            && keys.remove(&live.key)
            && keys.is_empty()
        {
            self.claimed.remove(&claim.instance);
        }
        for owner in &live.owners {
            self.children.remove(&(*owner, live.identity()));
        }
        self.by_uid.remove(&live.identity());
    }
}
