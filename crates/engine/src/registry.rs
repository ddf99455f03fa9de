//! The applications that exist, who waits for whom, and each cluster's stakes.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use serde_json::Value;
use tiphys_object::Name;
use tiphys_spec::ResourceStatus;

use crate::app::{Document, status_of};
use crate::config::Config;
use crate::handle::Handle;
use crate::news::{News, UpdateKind};
use crate::sets::Sets;
use crate::stakes::{Stake, Stakes};

#[derive(Default)]
struct Index {
    apps: HashMap<Name, Arc<Handle>>,
    /// The applications that have dependencies.
    dependents: HashMap<Name, Arc<Handle>>,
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

    /// Takes a version of an Application, and returns its handle if that is new and needs a task.
    pub fn receive(&self, document: Document, object: &Value, config: &Config) -> Option<Arc<Handle>> {
        if let Some(handle) = self.get(&document.name) {
            if handle.document().uid == document.uid {
                self.update(&handle, document);
                if !handle.planned.is_up() {
                    presume_stakes(self, &handle, object, config);
                }
                return None;
            }
            self.remove(&document.name);
        }
        let handle = Arc::new(Handle::new(document));
        self.index.write().apps.insert(handle.name.clone(), handle.clone());
        presume_stakes(self, &handle, object, config);
        self.tell_dependents(&handle, true);
        self.news.tell(UpdateKind::Added, &handle, None);
        Some(handle)
    }

    pub fn update(&self, handle: &Arc<Handle>, document: Document) {
        let (fingerprint, dependencies) = (document.fingerprint, document.dependencies.clone());
        let Some(before) = handle.offer(document) else { return };
        if before.fingerprint != fingerprint {
            self.tell_dependents(handle, before.dependencies != dependencies);
        }
        self.news.tell(UpdateKind::Modified, handle, Some(before));
    }

    pub fn remove(&self, name: &str) {
        let Some(handle) = self.get(name) else { return };
        handle.gone.raise();
        handle.staked.lock().leave(&handle);
        handle.bell.notify_one();
        self.tell_dependents(&handle, true);
        self.index.write().apps.remove(name);
        self.news.tell(UpdateKind::Deleted, &handle, None);
        handle.touch();
        self.stakes.lock().values().for_each(|stakes| stakes.recount_orphans());
    }

    /// With `rewired`, the graph of dependencies may have changed, and with it any application's cycle.
    fn tell_dependents(&self, handle: &Arc<Handle>, rewired: bool) {
        let has_dependencies = !handle.document().dependencies.is_empty();
        let mut index = self.index.write();
        let was_listed = index.dependents.remove(&handle.name).is_some();
        for dependent in index.dependents.values() {
            let waits = dependent.interests.lock().waiting && dependent.document().dependencies.contains(&handle.name);
            if waits || (rewired && (was_listed || has_dependencies)) {
                dependent.wake("an application that it depends on changed");
            }
        }
        if has_dependencies && !handle.gone.is_up() {
            index.dependents.insert(handle.name.clone(), handle.clone());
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
