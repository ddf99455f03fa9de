//! Which kinds are watched, how deeply, and whether their lists can be trusted.

mod feed;

use std::collections::{BTreeMap, BTreeSet};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures::FutureExt;
use tiphys_object::{GroupKind, Name};
use tiphys_plan::{Lens, Live};
use tiphys_spec::{ClusterSpec, Settings};
use tokio_util::task::AbortOnDropHandle;

use self::feed::Feed;
use crate::{Cluster, Discovery, Statistics, Store};

const AFTER_A_FAULT: Duration = Duration::from_secs(30);

/// How much of each object a watch brings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Depth {
    /// Enough to know that it exists and whose it is.
    Metadata,
    /// All of it.
    Whole,
    /// All of it, and how each owned object is doing is kept for trees.
    Shown,
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum State {
    Listing,
    Ready,
    Failed(String),
}

pub(crate) struct Watch {
    depth: Depth,
    state: State,
    /// The resource version of the last deletion or list, up to which an absent object is known to be gone.
    passed: u64,
    task: AbortOnDropHandle<()>,
}

/// A kind in one version, in one namespace or, with an empty one, in all.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct WatchId {
    kind: GroupKind,
    version: Name,
    namespace: Name,
}

/// The part of a cluster that one application looks at.
#[derive(Default)]
pub struct Scope {
    /// The kinds.
    pub kinds: BTreeSet<GroupKind>,
    /// The namespaces. They matter where each has its own watches.
    pub namespaces: BTreeSet<Name>,
}

impl WatchId {
    fn is_in(&self, scope: &Scope) -> bool {
        scope.kinds.contains(&self.kind) && (self.namespace.is_empty() || scope.namespaces.contains(&self.namespace))
    }

    fn covers(&self, live: &Live) -> bool {
        (&self.kind, &self.version) == (&live.key.kind, &live.version)
            && (self.namespace.is_empty() || self.namespace == live.key.namespace)
    }
}

impl Cluster {
    /// Makes sure that `kind` is watched: in `version` if that is served, or else in any version.
    pub fn watch(self: &Arc<Self>, kind: &GroupKind, version: Option<&str>, depth: Depth) {
        let discovery = self.discovery();
        let Some(served) = discovery.kinds.get(kind) else { return };
        let namespaces = self.namespaces_to_watch(kind, &discovery);
        let mut watches = self.watches.lock();
        for namespace in namespaces.into_iter().filter(|_| !self.closed.load(Ordering::SeqCst)) {
            let id =
                |version: &Name| WatchId { kind: kind.clone(), version: version.clone(), namespace: namespace.clone() };
            let depth_of = |version: &Name| watches.get(&id(version)).map(|watch| watch.depth);
            let asked = served.versions.iter().find(|known| Some(known.as_str()) == version);
            let version = asked.or_else(|| served.versions.iter().rev().max_by_key(|known| depth_of(known)));
            if let Some(id) = version.filter(|version| depth_of(version) < Some(depth)).map(id) {
                watches.extend(self.start(&id, depth).map(|watch| (id, watch)));
            }
        }
    }

    /// One empty name for the whole cluster, the namespaces of a cluster that is limited to some, or none.
    fn namespaces_to_watch(&self, kind: &GroupKind, discovery: &Discovery) -> Vec<Name> {
        let lens = self.lens.read().clone();
        let ClusterSpec { namespaces, cluster_resources, .. } = &*lens.cluster;
        match discovery.kinds.get(kind).filter(|served| served.watchable && !lens.excludes(kind)) {
            Some(served) if served.namespaced && !namespaces.is_empty() => namespaces.iter().map(Name::from).collect(),
            Some(_) if namespaces.is_empty() || *cluster_resources => vec![Name::default()],
            _ => Vec::new(),
        }
    }

    /// Ends every watch for good, so that the cluster can be dropped.
    pub fn close(&self) {
        self.closed.store(true, Ordering::SeqCst);
        self.watches.lock().clear();
        self.progress.notify_waiters();
    }

    /// Waits until no watch in `scope` is still listing.
    pub async fn listed(&self, scope: &Scope) {
        self.until(|| !self.is_listing(scope)).await;
    }

    /// Shows `look` the store once `scope` is listed, with the kinds that cannot be and the reason for each.
    pub async fn read<T>(&self, scope: &Scope, look: impl FnOnce(&Store, BTreeMap<GroupKind, String>) -> T) -> T {
        loop {
            self.listed(scope).await;
            let store = self.store();
            if !self.is_listing(scope) {
                return look(&store, self.unreadable(scope));
            }
        }
    }

    fn is_listing(&self, scope: &Scope) -> bool {
        self.watches.lock().iter().any(|(id, watch)| watch.state == State::Listing && id.is_in(scope))
    }

    fn unreadable(&self, scope: &Scope) -> BTreeMap<GroupKind, String> {
        let discovery = self.discovery();
        let unwatched = |kind: &GroupKind| match discovery.kinds.contains_key(kind) {
            true => Some("it cannot be watched".to_owned()),
            false => {
                discovery.stale.contains(&kind.group).then(|| "the server of its API group does not answer".to_owned())
            }
        };
        let mut reasons: BTreeMap<&GroupKind, Option<String>> = BTreeMap::new();
        let watches = self.watches.lock();
        for (id, watch) in watches.iter().filter(|(id, _)| id.is_in(scope)) {
            let reason = match &watch.state {
                State::Ready => None,
                State::Listing => Some("it is being listed".to_owned()),
                State::Failed(message) => Some(message.clone()),
            };
            let known = reasons.entry(&id.kind).or_default();
            *known = known.take().max(reason);
        }
        scope
            .kinds
            .iter()
            .filter_map(|kind| Some((kind.clone(), reasons.remove(kind).unwrap_or_else(|| unwatched(kind))?)))
            .collect()
    }

    /// Changes how objects are read. If they read otherwise, every kind is listed again before it is trusted.
    pub fn set_settings(self: &Arc<Self>, settings: Arc<Settings>) {
        let lens = Lens { settings, cluster: self.lens.read().cluster.clone() };
        let same = self.lens.read().reads_like(&lens);
        *self.lens.write() = Arc::new(lens);
        self.drop_unusable_watches();
        self.relist(|_| !same);
    }

    pub(crate) fn relist(self: &Arc<Self>, concerned: impl Fn(&GroupKind) -> bool) {
        for (id, watch) in self.watches.lock().iter_mut().filter(|(id, _)| concerned(&id.kind)) {
            if let Some(fresh) = self.start(id, watch.depth) {
                *watch = fresh;
            }
        }
    }

    /// Looks once through the kinds that nobody watches, and watches those that hold an object with a tracking mark.
    pub async fn find_tracked_kinds(self: &Arc<Self>) {
        let discovery = self.discovery();
        for (kind, served) in &discovery.kinds {
            let (lens, version) = (self.lens.read().clone(), &served.versions[0]);
            for namespace in self.namespaces_to_watch(kind, &discovery) {
                let watched = self.watches.lock().keys().any(|id| id.kind == *kind);
                let Some(collection) = discovery.collection(kind, version, &namespace).filter(|_| !watched) else {
                    break;
                };
                let mut tracked = false;
                let mut look = |json: &str| {
                    tracked |= Live::skim(kind, version, json, &lens).is_some_and(|live| live.is_tracked_root())
                };
                if let Err(error) = self.client.pages(&collection.metadata_only(true), &mut look).await {
                    tracing::debug!(%kind, %error, "cannot look for tracked objects");
                }
                if tracked {
                    self.watch(kind, None, Depth::Whole);
                }
            }
        }
        self.searched.store(true, Ordering::SeqCst);
        self.progress.notify_waiters();
    }

    /// Waits until [`Self::find_tracked_kinds`] has ended and what it found is in the store.
    pub async fn searched(&self) {
        let is_listing = || self.watches.lock().values().any(|watch| watch.state == State::Listing);
        self.until(|| self.searched.load(Ordering::SeqCst) && !is_listing()).await;
    }

    /// Figures for metrics.
    pub fn statistics(&self) -> Statistics {
        let objects = self.store().len();
        let watches = self.watches.lock();
        let connected = watches.is_empty() || watches.values().any(|watch| !matches!(watch.state, State::Failed(_)));
        Statistics { kinds: watches.len(), objects, connected, age: self.started.elapsed() }
    }

    pub(crate) fn watch_has_passed(&self, live: &Live) -> bool {
        self.watches.lock().iter().any(|(id, watch)| watch.passed > live.order && id.covers(live))
    }

    pub(crate) fn drop_unusable_watches(&self) {
        let (discovery, lens) = (self.discovery(), self.lens.read().clone());
        let unusable =
            |id: &WatchId, _: &mut Watch| !discovery.serves(&id.kind, &id.version) || lens.excludes(&id.kind);
        let dropped: Vec<_> = self.watches.lock().extract_if(unusable).map(|(id, _)| id).collect();
        for id in dropped {
            let held = self.store().of_kind(&id.kind, &id.version);
            held.iter().for_each(|live| self.evict(live));
        }
        self.progress.notify_waiters();
    }

    fn start(self: &Arc<Self>, id: &WatchId, depth: Depth) -> Option<Watch> {
        let collection = self.discovery().collection(&id.kind, &id.version, &id.namespace)?;
        let collection = collection.metadata_only(depth == Depth::Metadata);
        let mut feed = Feed { cluster: self.clone(), id: id.clone(), depth, listed: None };
        let client = self.client.clone();
        let task = tokio::spawn(async move {
            // A fault must not leave a store that looks current and no longer is.
            while AssertUnwindSafe(client.follow(&collection, &mut |event| feed.take(event)))
                .catch_unwind()
                .await
                .is_err()
            {
                feed.enter(State::Failed("a fault in Tiphys ended its watch; the log has the place".into()));
                tokio::time::sleep(AFTER_A_FAULT).await;
            }
        });
        Some(Watch { depth, state: State::Listing, passed: 0, task: AbortOnDropHandle::new(task) })
    }
}
