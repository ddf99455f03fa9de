//! Keeps a chart's random values from rotating when the same inputs are rendered again.

use std::collections::BTreeMap;
use std::sync::Arc;

use tiphys_object::{GroupKind, ObjectKey};

use crate::{Desired, Live, Observed, Target};

impl Desired {
    /// These targets, with what is live wherever `second`, another render of the same inputs, disagrees with them.
    ///
    /// The caller has made sure that the live objects were last synced from these inputs.
    pub fn keeping_random_values(&self, second: &Self, observed: &Observed, instance: &str) -> Self {
        let is_ours = |live: &&Arc<Live>| live.instance() == Some(instance) && live.detail.is_some();
        // An object with a random name is matched, by kind and likeness, with one that no render names any more.
        let twins = second.targets.iter().filter(|it| it.is_resource() && self.get(&it.key).is_none());
        let mut twins: BTreeMap<_, _> = twins.map(|it| (place(&it.key), it)).collect();
        let is_unnamed = |live: &&Arc<Live>| {
            self.get(&live.key).is_none()
                && observed.inventory.contains_key(&live.key)
                && live.directives().is_some_and(|directives| directives.hook.is_none())
        };
        let unnamed = observed.objects.values().filter(is_ours).filter(is_unnamed);
        let mut unnamed: BTreeMap<_, _> = unnamed.map(|it| (place(&it.key), it)).collect();
        let kept = self.targets.iter().filter(|target| target.is_resource()).map(|target| {
            let mut keep = || {
                let (twin, live) = match second.get(&target.key) {
                    Some(twin) => (twin, observed.objects.get(&target.key).filter(is_ours)?),
                    None => (take_nearest(&mut twins, &target.key)?, take_nearest(&mut unnamed, &target.key)?),
                };
                tiphys_diff::keep_random_values(&target.body.unpack(), &twin.body.unpack(), &live.body()).ok()
            };
            keep().map_or_else(|| target.clone(), |kept| Arc::new(Target::new(&kept, target.directives.clone())))
        });
        self.with_targets(self.targets.iter().filter(|target| !target.is_resource()).cloned().chain(kept).collect())
    }

    /// These hooks, with the other targets of `resources`.
    pub fn with_resources_of(&self, resources: &Self) -> Self {
        let hooks = self.targets.iter().filter(|target| !target.is_resource());
        self.with_targets(
            hooks.chain(resources.targets.iter().filter(|target| target.is_resource())).cloned().collect(),
        )
    }

    fn with_targets(&self, mut targets: Vec<Arc<Target>>) -> Self {
        targets.sort_by(|a, b| a.key.cmp(&b.key));
        Self {
            targets,
            namespace: self.namespace.clone(),
            defines: self.defines.clone(),
            notices: self.notices.clone(),
        }
    }
}

/// A key in an order that puts names of one length side by side, so that the most alike is a neighbour.
type Place<'a> = ((&'a GroupKind, &'a str, usize), &'a str);

fn place(ObjectKey { kind, namespace, name }: &ObjectKey) -> Place<'_> {
    ((kind, namespace, name.len()), name)
}

/// Takes the candidate of the same kind and namespace whose name starts most like `wanted`'s.
fn take_nearest<'a, T>(candidates: &mut BTreeMap<Place<'a>, T>, wanted: &'a ObjectKey) -> Option<T> {
    let wanted = place(wanted);
    let neighbours = [candidates.range(..wanted).next_back(), candidates.range(wanted..).next()];
    let alike = neighbours.into_iter().flatten().map(|(place, _)| *place).filter(|(shape, _)| *shape == wanted.0);
    let nearest =
        alike.max_by_key(|(_, name)| name.bytes().zip(wanted.1.bytes()).take_while(|(a, b)| a == b).count())?;
    candidates.remove(&nearest)
}
