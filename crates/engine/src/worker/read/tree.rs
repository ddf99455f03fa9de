//! An application's tree. The kinds in it are followed more closely from the first time that somebody asks.

use std::collections::BTreeSet;
use std::sync::Arc;

use tiphys_cluster::{Depth, Scope};
use tiphys_object::GroupKind;
use tiphys_plan::{Desired, Live, Plan, Reference, Request, State, Tree};

use super::View;
use crate::worker::assess::{PATIENCE, kinds_below};

impl View {
    /// What the application has in its cluster, as far as its project permits it.
    pub async fn tree(&mut self) -> Tree {
        // While Git gives nothing, what was deployed is still there.
        let desired = self.head().await.map(|head| head.desired).unwrap_or_default();
        let plan = self.plan(&desired, &Request::preview(&self.policy)).await;
        let mut kinds = self.worker.watch_surroundings(&self.app, &self.policy, &desired);
        let roots = || plan.entries.iter().map(|entry| &entry.key);
        // An operator may make objects of any kind.
        if roots().any(|key| !key.kind.is_built_in() && key.kind.group != tiphys_spec::names::GROUP) {
            kinds.extend(self.cluster().discovery().namespaced_kinds().cloned());
        }
        kinds.extend(roots().flat_map(|key| kinds_below(&key.kind)).map(|(group, kind)| GroupKind::new(group, kind)));
        let namespaces = roots().map(|key| key.namespace.clone()).chain(self.worker.orphans_in.clone()).collect();
        let mut scope = Scope { kinds, namespaces };
        self.follow(&scope, Depth::Metadata).await;

        let tree = self.gather(&plan, &desired);
        let is_unseen =
            |live: &&Arc<Live>| live.glance.is_none() && !live.owners.is_empty() && has_health(&live.key.kind);
        scope.kinds = tree.nodes.iter().filter(is_unseen).map(|live| live.key.kind.clone()).collect();
        if scope.kinds.is_empty() {
            return tree;
        }
        self.follow(&scope, Depth::Shown).await;
        self.gather(&plan, &desired)
    }

    async fn follow(&self, scope: &Scope, depth: Depth) {
        scope.kinds.iter().for_each(|kind| self.cluster().watch(kind, None, depth));
        let _ = tokio::time::timeout(PATIENCE, self.cluster().listed(scope)).await;
    }

    fn gather(&self, plan: &Plan, desired: &Desired) -> Tree {
        let store = self.cluster().store();
        let entries = || plan.entries.iter().filter(|entry| !entry.auxiliary);
        let mut seen = BTreeSet::new();
        let mut with_descendants = |roots: Vec<&Arc<Live>>| {
            let below = store.descendants(roots.iter().map(|root| root.as_ref()));
            let permitted = roots.iter().chain(&below).filter(|live| self.policy.permit(&live.key).is_ok());
            permitted.filter(|live| seen.insert(live.identity())).map(|live| Arc::clone(live)).collect()
        };
        let nodes = with_descendants(entries().filter_map(|entry| entry.visible(&self.policy)).collect());
        let orphans = self.worker.orphans_in.iter();
        let orphans = orphans.flat_map(|namespace| self.worker.orphans_among(&store, namespace, desired, &self.policy));
        let missing = entries().filter(|entry| entry.state == State::Missing);
        Tree {
            nodes,
            orphans: with_descendants(orphans.collect()),
            missing: missing.map(|entry| Reference::new(&entry.key, entry.version())).collect(),
        }
    }
}

/// Whether the content of an owned object can say anything about how it is doing.
fn has_health(kind: &GroupKind) -> bool {
    !matches!(
        kind.kind.as_str(),
        "Secret" | "ConfigMap" | "ControllerRevision" | "EndpointSlice" | "ServiceAccount" | "Role" | "RoleBinding"
    )
}
