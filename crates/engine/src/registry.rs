//! The applications that exist, who waits for whom, and each cluster's stakes.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, RwLock};
use serde_json::Value;
use tiphys_object::{Fields, Name};
use tiphys_spec::ResourceStatus;

use crate::app::{Document, instance_of, status_of};
use crate::config::Config;
use crate::handle::Handle;
use crate::news::{News, UpdateKind};
use crate::sets::Sets;
use crate::stakes::{Stake, Stakes};

/// A client that deletes an application and then waits for it to go may come too late to see that.
const MOST_DELETED: usize = 256;
const REMEMBERED: Duration = Duration::from_secs(30);

#[derive(Default)]
struct Index {
    apps: HashMap<Name, Arc<Handle>>,
    /// By an application's name, whether it exists or not, those that depend on it.
    dependents: HashMap<Name, BTreeSet<Name>>,
    /// The latest to go, each with the time.
    deleted: VecDeque<(Instant, Arc<Document>)>,
}

#[derive(Default)]
pub(crate) struct Registry {
    pub sets: Sets,
    pub news: News,
    index: RwLock<Index>,
    /// By the cluster's address.
    stakes: Mutex<HashMap<String, Arc<Stakes>>>,
}

impl Registry {
    pub fn stakes(&self, server: &str) -> Arc<Stakes> {
        self.stakes.lock().entry(server.to_owned()).or_default().clone()
    }

    pub fn get(&self, name: &str) -> Option<Arc<Handle>> {
        self.index.read().apps.get(name).cloned()
    }

    pub fn all(&self) -> Vec<Arc<Handle>> {
        self.index.read().apps.values().cloned().collect()
    }

    pub fn wake_where(&self, cause: &'static str, concerned: impl Fn(&Handle) -> bool) {
        self.all().iter().filter(|handle| concerned(handle)).for_each(|handle| handle.wake(cause));
    }

    /// The document of `object`. Our own writes come twice, as a reply and from the watch, and are read once.
    pub fn read(&self, object: &mut Value, home: &str) -> Arc<Document> {
        object.pull(&["metadata", "managedFields"]);
        let (uid, version) = (object.text(&["metadata", "uid"]), object.text(&["metadata", "resourceVersion"]));
        let known = self.get(&instance_of(object, home)).map(|handle| handle.document());
        let same = known.filter(|known| known.uid == uid && version.parse() == Ok(known.order));
        same.unwrap_or_else(|| Document::new(object, home))
    }

    /// Takes a version of an Application, and returns its handle if that is new and needs a task.
    pub fn receive(&self, document: Arc<Document>, object: &Value, config: &Config) -> Option<Arc<Handle>> {
        if let Some(handle) = self.get(&document.name) {
            if handle.document().uid == document.uid {
                self.renew(&handle, document, object, config);
                return None;
            }
            self.remove(&document.name);
        }
        let handle = Arc::new(Handle::new(document));
        self.index.write().apps.insert(handle.name.clone(), handle.clone());
        presume_stakes(self, &handle, object, config);
        self.tell_dependents(&handle, &[]);
        self.news.tell(UpdateKind::Added, &handle, None);
        Some(handle)
    }

    /// Takes a version that the application's own task has not written.
    pub fn renew(&self, handle: &Arc<Handle>, document: Arc<Document>, object: &Value, config: &Config) {
        // The stakes first: whoever sees the new revision takes them for known.
        if !handle.planned.is_up() && document.order >= handle.document().order {
            presume_stakes(self, handle, object, config);
        }
        self.update(handle, document);
    }

    pub fn update(&self, handle: &Arc<Handle>, document: Arc<Document>) {
        let fingerprint = document.fingerprint;
        let Some(before) = handle.offer(document) else { return };
        if before.fingerprint != fingerprint && !handle.gone.is_up() {
            self.tell_dependents(handle, &before.dependencies);
        }
        self.news.tell(UpdateKind::Modified, handle, Some(before));
    }

    pub fn remove(&self, name: &str) {
        let handle = {
            let mut index = self.index.write();
            let Some(handle) = index.apps.remove(name) else { return };
            index.deleted.truncate(MOST_DELETED - 1);
            index.deleted.push_front((Instant::now(), handle.document()));
            handle
        };
        handle.gone.raise();
        handle.staked.lock().leave(&handle);
        handle.bell.notify_one();
        self.tell_dependents(&handle, &handle.document().dependencies);
        self.news.tell(UpdateKind::Deleted, &handle, None);
        handle.touch();
    }

    pub fn lately_deleted(&self, name: &str) -> Option<Arc<Document>> {
        let index = self.index.read();
        let mut recent = index.deleted.iter().take_while(|(at, _)| at.elapsed() < REMEMBERED);
        recent.find(|(_, document)| document.name == name).map(|(_, document)| document.clone())
    }

    pub fn has_dependents(&self, name: &str) -> bool {
        self.index.read().dependents.contains_key(name)
    }

    /// Wakes those that wait for the application, which depended on `before` until now.
    fn tell_dependents(&self, handle: &Handle, before: &[Name]) {
        let mut index = self.index.write();
        let document = handle.document();
        let now = if handle.gone.is_up() { &[][..] } else { &document.dependencies };
        for name in before.iter().filter(|name| !now.contains(name)) {
            if index.dependents.get_mut(name).is_some_and(|others| others.remove(&handle.name) && others.is_empty()) {
                index.dependents.remove(name);
            }
        }
        now.iter().for_each(|name| _ = index.dependents.entry(name.clone()).or_default().insert(handle.name.clone()));
        // A cycle that has come or gone passes through those that depend on it, directly or not.
        let is_rewired = before != now;
        let (mut seen, mut pending) = (BTreeSet::new(), vec![&handle.name]);
        while let Some(name) = pending.pop() {
            let names = index.dependents.get(name).into_iter().flatten().filter(|name| seen.insert(*name));
            for dependent in names.filter_map(|name| index.apps.get(name)) {
                if is_rewired || dependent.interests.lock().waiting {
                    dependent.wake("an application that it depends on changed");
                }
                pending.extend(is_rewired.then_some(&dependent.name));
            }
        }
    }
}

/// Until an application has been planned, what its status lists stands for what it declares.
pub(crate) fn presume_stakes(registry: &Registry, handle: &Arc<Handle>, object: &Value, config: &Config) {
    let destination = tiphys_spec::parse(&object["spec"]["destination"]).unwrap_or_default();
    let Ok(cluster) = config.cluster(&destination) else { return };
    let stake = |resource: &ResourceStatus| match resource.extraneous || resource.requires_pruning || resource.hook {
        true => (resource.key(), Stake::Follows(None)),
        false => (resource.key(), Stake::Declares(None)),
    };
    let mut staked = handle.staked.lock();
    if !handle.planned.is_up() {
        staked.move_to(
            handle,
            registry.stakes(&cluster.server),
            status_of(object).resources.iter().map(stake).collect(),
        );
    }
}
