//! One task per ApplicationSet, and what wakes it.
//!
//! News of an Application leads to a new plan. Only news of the set, or of what its generators read, runs them again.

mod execute;
mod fetch;
mod git;
mod inspect;
mod outside;
mod worker;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, RwLock};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use serde_json::Value;
use tiphys_appset::{controlling_set, without_anchor};
use tiphys_cluster::{Collection, Event};
use tiphys_hosts::{Hosts, PullRequestEvent};
use tiphys_object::{Digest, Fields, GroupKind, Name, Packed};
use tiphys_spec::{PullRequestGenerator, matches_namespace, names};
use tokio::sync::{Notify, watch};

pub use self::git::read_paths;
use crate::Engine;
use crate::app::instance_of;
use crate::handle::{Flag, Remote};

const PLURAL: &str = "applicationsets";
const LOOK_AGAIN: Duration = Duration::from_secs(2);
const LONGEST_HEAD_START: Duration = Duration::from_secs(10);

type Labels = [(&'static str, String); 2];

/// One version of an ApplicationSet.
struct Document {
    order: u64,
    spec: Digest,
    /// A digest of everything that a plan reads.
    fingerprint: Digest,
    status: Digest,
    received: Instant,
    body: Packed,
}

impl Document {
    fn new(object: &Value) -> Self {
        let (metadata, spec) = (&object["metadata"], Digest::of(&object["spec"]));
        let read = ["uid", "annotations", "finalizers", "deletionTimestamp"].map(|field| &metadata[field]);
        Self {
            order: metadata.text(&["resourceVersion"]).parse().unwrap_or_default(),
            fingerprint: Digest::of(&(spec, read)),
            status: Digest::of(&object["status"]),
            received: Instant::now(),
            body: Packed::new(object),
            spec,
        }
    }
}

/// What a set's last generation depended on.
#[derive(Default)]
struct Interests {
    names: HashSet<Name>,
    remotes: Vec<Remote>,
    pull_requests: Vec<PullRequestGenerator>,
}

/// What the rest of the engine holds of one set's task.
struct Handle {
    /// The name, after `namespace_` if that is not the controller's. Applications are known in the same way.
    instance: Name,
    namespace: Name,
    name: Name,
    uid: Name,
    document: Mutex<Arc<Document>>,
    interests: Mutex<Interests>,
    /// The generators whose repository has had a pull request event.
    announced: Mutex<Vec<PullRequestGenerator>>,
    /// Something that the generators read may have changed.
    stale: Flag,
    /// One of its Applications changed.
    stirred: Flag,
    gone: Flag,
    /// Held while it creates Applications.
    creating: tokio::sync::RwLock<()>,
    bell: Notify,
}

impl Handle {
    fn new(instance: Name, object: &Value, document: Arc<Document>) -> Self {
        let [namespace, name, uid] = ["namespace", "name", "uid"].map(|field| object.text(&["metadata", field]));
        Self {
            instance,
            namespace: namespace.into(),
            name: name.into(),
            uid: uid.into(),
            document: Mutex::new(document),
            interests: Mutex::default(),
            announced: Mutex::default(),
            stale: Flag::default(),
            stirred: Flag::default(),
            gone: Flag::default(),
            creating: Default::default(),
            bell: Notify::new(),
        }
    }

    fn document(&self) -> Arc<Document> {
        self.document.lock().clone()
    }

    /// Takes a version of the set unless a newer one is known.
    fn offer(&self, document: Arc<Document>) {
        let mut held = self.document.lock();
        if document.order > held.order || document.order == 0 {
            *held = document;
            self.bell.notify_one();
        }
    }

    fn collection(&self, plural: &str) -> Collection {
        Collection::new(names::API_VERSION, plural, &self.namespace)
    }

    /// What the registry calls the set's Application `name`.
    fn qualify(&self, name: &str) -> Name {
        [self.instance.strip_suffix(&*self.name).unwrap_or_default(), name].concat().into()
    }

    fn labels(&self) -> Labels {
        [("namespace", self.namespace.to_string()), ("name", self.name.to_string())]
    }

    fn ring(&self, flag: &Flag) {
        flag.raise();
        self.bell.notify_one();
    }
}

/// All the sets, and which Applications they own.
pub(crate) struct Sets {
    handles: RwLock<HashMap<Name, Arc<Handle>>>,
    /// By an Application's namespace and name, the name of the set that controls it.
    owners: RwLock<HashMap<(Name, Name), Name>>,
    /// Applications that have outlived their set and still have its anchor.
    strays: (Mutex<BTreeSet<Name>>, Notify),
    /// Whether the Applications are all known, and followed.
    in_sight: watch::Sender<bool>,
    /// Signalled when a set appears, changes or goes.
    news: watch::Sender<()>,
    clusters: fetch::Clusters,
    hosts: Hosts,
    reconciles: Family<Labels, Histogram, fn() -> Histogram>,
}

impl Default for Sets {
    fn default() -> Self {
        Self {
            handles: RwLock::default(),
            owners: RwLock::default(),
            strays: Default::default(),
            in_sight: watch::Sender::new(false),
            news: watch::Sender::new(()),
            clusters: Default::default(),
            hosts: Hosts::new(),
            reconciles: Family::new_with_constructor(|| Histogram::new([0.01, 0.05, 0.25, 1.0, 2.5, 10.0])),
        }
    }
}

impl Sets {
    fn all(&self) -> Vec<Arc<Handle>> {
        self.handles.read().values().cloned().collect()
    }

    /// Takes news of an Application that the registry already has.
    pub fn notice(&self, application: &Value, exists: bool, home: &str) {
        let (metadata, instance) = (&application["metadata"], instance_of(application, home));
        let (name, namespace) = (metadata.text(&["name"]), metadata.text(&["namespace"]));
        let owner = controlling_set(metadata).filter(|_| exists);
        let former = match owner {
            Some(owner) => self.owners.write().insert((namespace.into(), name.into()), owner.into()),
            None => self.owners.write().remove(&(namespace.into(), name.into())),
        };
        for handle in self.handles.read().values().filter(|handle| handle.namespace == namespace) {
            if [owner, former.as_deref()].contains(&Some(&handle.name)) || handle.interests.lock().names.contains(name)
            {
                handle.ring(&handle.stirred);
            }
        }
        if exists && without_anchor(metadata).is_some() {
            self.strays.0.lock().insert(instance);
            self.strays.1.notify_one();
        }
    }

    /// Takes news of the watch on Applications itself.
    pub fn notice_watch(&self, event: &Event) {
        match event {
            Event::Listing | Event::Failed(_) => drop(self.in_sight.send_replace(false)),
            Event::Listed(_) | Event::Resumed => {
                self.in_sight.send_replace(true);
                self.all().iter().for_each(|handle| handle.ring(&handle.stirred));
            }
            Event::Present(_) | Event::Gone(_) => {}
        }
    }

    /// Lets a set finish creating before its new Applications begin, so that they share a fetch.
    pub async fn await_siblings(&self, namespace: &str, name: &str) {
        let owner = self.owners.read().get(&(namespace.into(), name.into())).cloned();
        let is_owner = |set: &Arc<Handle>| set.namespace == namespace && Some(&set.name) == owner.as_ref();
        if let Some(set) = owner.as_ref().and_then(|_| self.all().into_iter().find(is_owner)) {
            drop(tokio::time::timeout(LONGEST_HEAD_START, set.creating.read()).await);
        }
    }

    /// The repositories that generators read.
    pub fn remotes(&self) -> Vec<Remote> {
        self.all().iter().flat_map(|handle| handle.interests.lock().remotes.clone()).collect()
    }

    pub fn repository_changed(&self, normalized: &str) {
        let reads =
            |it: &&Arc<Handle>| it.interests.lock().remotes.iter().any(|remote| remote.normalized == normalized);
        self.all().iter().filter(reads).for_each(|handle| handle.ring(&handle.stale));
    }

    pub fn register_metrics(&self, registry: &mut prometheus_client::registry::Registry) {
        let (info, owned) = (Family::<Vec<_>, Gauge>::default(), Family::<Labels, Gauge>::default());
        for handle in self.all() {
            let (labels, object) = (handle.labels(), handle.document().body.unpack());
            let verdict = object.items(&["status", "conditions"]).iter().find(|it| it["type"] == "ResourcesUpToDate");
            let verdict = ("resource_update_status", verdict.map_or("Unknown", |it| it.text(&["reason"])).to_owned());
            info.get_or_create(&[&labels[..], &[verdict]].concat()).set(1);
            owned.get_or_create(&labels).set(object["status"]["resourcesCount"].as_i64().unwrap_or_default());
        }
        registry.register("appset_info", "An ApplicationSet and its state", info);
        registry.register("appset_owned_applications", "The Applications that a set owns", owned);
        registry.register("appset_reconcile", "Evaluations of sets, in seconds", self.reconciles.clone());
    }

    /// Returns the handle if it is new and needs a task.
    fn receive(&self, instance: Name, object: &Value) -> Option<Arc<Handle>> {
        let (uid, document) = (object.text(&["metadata", "uid"]), Arc::new(Document::new(object)));
        if let Some(handle) = self.handles.read().get(&instance).filter(|handle| handle.uid == uid) {
            handle.offer(document);
            return None;
        }
        self.remove(&instance);
        let handle = Arc::new(Handle::new(instance.clone(), object, document));
        self.handles.write().insert(instance, handle.clone());
        Some(handle)
    }

    fn remove(&self, name: &str) {
        self.handles.write().remove(name).iter().for_each(|handle| handle.ring(&handle.gone));
        self.news.send_replace(());
    }
}

impl Engine {
    /// Lists the pull requests again for each set that the event concerns, and returns how many there are.
    pub fn announce_pull_request(&self, event: &PullRequestEvent) -> usize {
        let tell = |handle: &&Arc<Handle>| {
            let mut concerned = handle.interests.lock().pull_requests.clone();
            concerned.retain(|generator| event.concerns(generator));
            if concerned.is_empty() {
                return false;
            }
            let mut announced = handle.announced.lock();
            concerned.retain(|generator| !announced.contains(generator));
            announced.append(&mut concerned);
            handle.ring(&handle.stale);
            true
        };
        self.registry.sets.all().iter().filter(tell).count()
    }

    /// Whether sets count in `namespace`. A set whose Applications are not followed would take them all for absent.
    pub fn has_sets_in(&self, namespace: &str) -> bool {
        let lists = [&self.parameters.sets.namespaces, &self.parameters.application_namespaces];
        namespace == self.namespace || lists.iter().all(|list| matches_namespace(list, namespace))
    }

    /// Runs a task for each set. It never returns.
    pub(crate) async fn follow_sets(self: &Arc<Self>) {
        let kind = GroupKind::new(names::GROUP, "ApplicationSet");
        let is_absent = || self.cluster.discovery().is_namespaced(&kind).is_none();
        if is_absent() {
            tracing::info!("the cluster has no CRD for ApplicationSet; going on without sets until it has");
        }
        while is_absent() {
            tokio::time::sleep(LOOK_AGAIN).await;
        }
        let (sets, elsewhere) = (&self.registry.sets, &self.parameters.sets.namespaces);
        let mut listed: Option<HashSet<Name>> = None;
        let mut sink = |event: Event| match event {
            Event::Listing => listed = Some(HashSet::new()),
            Event::Present(json) | Event::Gone(json) => {
                let object: Value = serde_json::from_str(json).unwrap_or_default();
                let instance = instance_of(&object, &self.namespace);
                if matches!(event, Event::Gone(_)) || !self.has_sets_in(object.text(&["metadata", "namespace"])) {
                    return sets.remove(&instance);
                }
                listed.iter_mut().for_each(|listed| listed.extend([instance.clone()]));
                if let Some(handle) = sets.receive(instance, &object) {
                    self.workers.spawn(worker::work(self.clone(), handle));
                }
                sets.news.send_replace(());
            }
            Event::Listed(_) => {
                let listed = listed.take().unwrap_or_default();
                sets.all().iter().filter(|it| !listed.contains(&it.instance)).for_each(|it| sets.remove(&it.instance));
            }
            Event::Failed(error) => tracing::warn!(%error, "cannot follow the ApplicationSets"),
            Event::Resumed => {}
        };
        let collection =
            Collection::new(names::API_VERSION, PLURAL, if elsewhere.is_empty() { &self.namespace } else { "" });
        tokio::join!(self.cluster.client().follow(&collection, &mut sink), self.release_strays());
    }

    /// An anchor that stays does no harm, so a failure waits for the Application's next change.
    async fn release_strays(&self) {
        let (strays, bell) = &self.registry.sets.strays;
        loop {
            let next = strays.lock().pop_first().filter(|_| !self.stop.is_cancelled());
            let Some(name) = next else {
                bell.notified().await;
                continue;
            };
            let object = self.registry.get(&name).map(|it| it.document().body.unpack()).unwrap_or_default();
            let Some(owners) = without_anchor(&object["metadata"]) else { continue };
            let [namespace, bare, version] =
                ["namespace", "name", "resourceVersion"].map(|it| object.text(&["metadata", it]));
            let (client, applications) =
                (self.cluster.client(), Collection::new(names::API_VERSION, "applications", namespace));
            client.fence().opened().await;
            if let Err(error) =
                client.edit(&applications, bare, version, &[("/metadata/ownerReferences", owners.into())]).await
            {
                tracing::debug!(application = %name, %error, "cannot remove the Namespace from the owners");
            }
        }
    }
}
