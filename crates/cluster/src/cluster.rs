//! A cluster's shared state, and the one door through which objects enter its store.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use http::Method;
use parking_lot::{Mutex, RwLock, RwLockReadGuard};
use tiphys_object::{GroupKind, ObjectKey};
use tiphys_plan::{Lens, Live};
use tokio::sync::Notify;
use tokio::time::Instant;

use crate::client::Call;
use crate::watches::{Watch, WatchId};
use crate::{ApiError, Client, Collection, Depth, Discovery, Refusal, Store};

/// An object that appeared, changed or went.
pub struct Change<'a> {
    /// What the store held.
    pub old: Option<&'a Live>,
    /// What it holds now.
    pub new: Option<&'a Live>,
    /// The text that `new` was read from.
    pub json: &'a str,
}

/// Hears what happens in a cluster. No lock of the cluster is held during a call.
pub trait Observer: Send + Sync {
    /// Whether an application declares the object, so that its content must be kept.
    fn wants(&self, key: &ObjectKey) -> bool;
    /// The store changed.
    fn changed(&self, cluster: &Cluster, change: Change);
    /// A kind became readable or unreadable; without a kind, the set of kinds changed.
    fn kinds_changed(&self, kind: Option<&GroupKind>);
    /// A watch delivered an event.
    fn heard(&self, kind: &GroupKind);
}

/// Figures about a cluster's store.
#[derive(Default)]
pub struct Statistics {
    /// Watched kinds.
    pub kinds: usize,
    /// Objects held.
    pub objects: usize,
    /// Whether the last contact succeeded for any kind.
    pub connected: bool,
    /// The time since the store began.
    pub age: Duration,
}

/// One cluster, shared by every application that deploys to it.
pub struct Cluster {
    pub(crate) client: Client,
    users_client: Client,
    pub(crate) observer: Arc<dyn Observer>,
    pub(crate) lens: RwLock<Arc<Lens>>,
    pub(crate) store: RwLock<Store>,
    pub(crate) watches: Mutex<HashMap<WatchId, Watch>>,
    pub(crate) discovery: RwLock<Arc<Discovery>>,
    /// When the latest reading of discovery began.
    pub(crate) discovered: tokio::sync::Mutex<Instant>,
    /// Signalled when a watch changes state or an object goes.
    pub(crate) progress: Notify,
    pub(crate) schema_changed: Mutex<Option<Instant>>,
    pub(crate) started: Instant,
    pub(crate) closed: AtomicBool,
    pub(crate) searched: AtomicBool,
}

impl Cluster {
    /// Discovers the cluster's kinds. It watches none until asked to.
    pub async fn open(client: Client, lens: Lens, observer: Arc<dyn Observer>) -> Result<Arc<Self>, ApiError> {
        let discovery = RwLock::new(Arc::new(Discovery::fetch(&client).await?));
        Ok(Arc::new(Self {
            users_client: client.unfenced(),
            client,
            observer,
            discovery,
            lens: RwLock::new(Arc::new(lens)),
            store: RwLock::default(),
            watches: Mutex::default(),
            discovered: Instant::now().into(),
            progress: Notify::new(),
            schema_changed: Mutex::default(),
            started: Instant::now(),
            closed: AtomicBool::new(false),
            searched: AtomicBool::new(false),
        }))
    }

    /// The connection.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// The connection for what users ask through the API, which passes no fence.
    pub fn users_client(&self) -> &Client {
        &self.users_client
    }

    /// The kinds served now. The pointer changes only when they do.
    pub fn discovery(&self) -> Arc<Discovery> {
        self.discovery.read().clone()
    }

    /// The live objects. Hold it briefly: watches wait for it.
    pub fn store(&self) -> RwLockReadGuard<'_, Store> {
        self.store.read()
    }

    /// Reads one object whole, for one that was listed before any application wanted it or has just changed.
    pub async fn reload(&self, key: &ObjectKey, version: &str) -> Result<Option<Arc<Live>>, ApiError> {
        let held = self.store().get_in(key, version).cloned();
        let collection = self.collection(key, version)?;
        match self.client.send(Call::new(Method::GET, &collection, &key.name)).await {
            Ok(json) => Ok(self.admit(&key.kind, version, &String::from_utf8_lossy(&json), Source::Reply)),
            Err(error) if error.refusal == Refusal::NotFound => {
                held.iter().for_each(|live| self.evict(live));
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    /// Where an object is served.
    pub fn collection(&self, key: &ObjectKey, version: &str) -> Result<Collection, ApiError> {
        self.discovery().collection(&key.kind, version, &key.namespace).ok_or_else(|| ApiError {
            refusal: Refusal::NotFound,
            message: format!("the cluster does not serve {} in version {version}: install its CRD first", key.kind),
        })
    }

    /// Puts an object into the store unless that holds a newer state, and returns the object as read.
    pub(crate) fn admit(&self, kind: &GroupKind, version: &str, json: &str, source: Source) -> Option<Arc<Live>> {
        let lens = self.lens.read().clone();
        let mut live = Live::skim(kind, version, json, &lens)?;
        let held = self.store().get_in(&live.key, version).cloned();
        let whole = match source {
            Source::Reply => true,
            Source::Watch(depth) | Source::List(depth) => {
                depth >= Depth::Whole && (live.is_tracked_root() || self.observer.wants(&live.key))
            }
        };
        // A list or a reply is read even at a known version: the lens or the kind's schema may have changed.
        let is_event = matches!(source, Source::Watch(_));
        let order = live.order;
        let is_known = |held: &Live| held.order > order || (is_event && held.order == order && order > 0);
        if held.as_deref().is_some_and(is_known) {
            return held;
        }
        if whole {
            live.read_whole(json, &lens, held.as_deref().filter(|_| !matches!(source, Source::List(_))));
        }
        if matches!(source, Source::Watch(Depth::Shown) | Source::List(Depth::Shown))
            || held.as_ref().is_some_and(|held| held.glance.is_some())
        {
            live.read_glance(json, &lens);
        }
        let live = Arc::new(live);
        let old = {
            let mut store = self.store.write();
            let old = store.get_in(&live.key, version).cloned();
            let outrun = source == Source::Reply && old.is_none() && self.watch_has_passed(&live);
            if outrun || old.as_deref().is_some_and(is_known) {
                return Some(live);
            }
            store.set(&live.key, version, Some(live.clone()));
            old
        };
        if live.deleting {
            self.progress.notify_waiters();
        }
        self.observer.changed(self, Change { old: old.as_deref(), new: Some(&live), json });
        Some(live)
    }

    /// Removes an object, unless the store holds a newer state or a successor.
    pub(crate) fn evict(&self, gone: &Live) {
        let old = {
            let mut store = self.store.write();
            let old = store.get_in(&gone.key, &gone.version).cloned();
            let Some(old) = old.filter(|old| old.uid == gone.uid || old.order <= gone.order) else { return };
            store.set(&gone.key, &gone.version, None);
            old
        };
        self.progress.notify_waiters();
        self.observer.changed(self, Change { old: Some(&old), new: None, json: "" });
    }

    /// Waits until `done` holds, checking whenever something progressed.
    pub(crate) async fn until(&self, done: impl Fn() -> bool) {
        loop {
            let progressed = self.progress.notified();
            if done() {
                return;
            }
            progressed.await;
        }
    }
}

/// Where an object's text came from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Source {
    List(Depth),
    Watch(Depth),
    Reply,
}
