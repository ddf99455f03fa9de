//! What all applications' notifications share.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::{Arc, Weak};

use futures::future::BoxFuture;
use parking_lot::{Mutex, RwLock};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::registry::Registry;
use serde_json::Value;
use tiphys_object::{Digest, Name, Packed};
use tiphys_spec::Trust;
use tiphys_template::Question;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::follower::{Follower, Inbox};
use crate::services::Couriers;
use crate::{Catalog, subscribes};

/// Past this many, what has been reported may be reported again.
const MOST_REPORTS: usize = 50_000;

type Counts = Family<[(&'static str, String); 3], Counter>;

/// Keeps an application with this process for a moment, or until it is dropped.
pub type Hold = Box<dyn Send + Sync>;

/// One version of an Application, and the ways to reach what surrounds it.
pub trait Subject: Send + Sync {
    /// The Application's UID.
    fn uid(&self) -> &str;
    /// Its name in the log.
    fn name(&self) -> &str;
    /// Its project's name.
    fn project(&self) -> &str;
    /// The resource version.
    fn version(&self) -> u64;
    /// The object in this version.
    fn object(&self) -> Value;
    /// Whether the Application still exists.
    fn exists(&self) -> bool;
    /// Whether this process is now the one that tells of it.
    fn may_deliver(&self) -> bool;
    /// Asks that no other process take over between a delivery and its record.
    fn hold(&self) -> BoxFuture<'_, Hold>;
    /// The address of the UI, or nothing.
    fn url(&self) -> String;
    /// The authorities that are believed.
    fn trust(&self) -> Arc<Trust>;
    /// Shows a problem on the Application.
    fn warn(&self, message: &str);
    /// Sets or removes the annotation. It returns the new resource version, or nothing if the Application is gone.
    fn record(&self, annotation: Option<String>) -> BoxFuture<'_, Result<Option<u64>, String>>;
    /// Looks something up in its repository.
    fn answer<'a>(&'a self, question: &'a Question) -> BoxFuture<'a, Result<Value, String>>;
}

#[derive(Default)]
struct Projects {
    all: BTreeMap<Name, Packed>,
    subscribed: BTreeSet<Name>,
}

/// Follows the applications that have subscriptions. One has a task and memory only while it has something to do.
#[derive(Default)]
pub struct Notifier {
    catalog: RwLock<Arc<Catalog>>,
    projects: RwLock<Projects>,
    /// By UID.
    pub(crate) inboxes: Mutex<HashMap<Name, Arc<Inbox>>>,
    turns: Mutex<HashMap<String, Weak<Semaphore>>>,
    reported: Mutex<HashSet<Digest>>,
    pub(crate) couriers: Couriers,
    pub(crate) deliveries: Counts,
    pub(crate) evaluations: Family<[(&'static str, String); 2], Counter>,
    pub(crate) stop: CancellationToken,
    tasks: TaskTracker,
}

impl Notifier {
    /// Its tasks join `tasks`, and wind up once `stop` is cancelled.
    pub fn new(tasks: TaskTracker, stop: CancellationToken) -> Arc<Self> {
        Arc::new(Self { tasks, stop, ..Self::default() })
    }

    /// The configuration in force.
    pub fn catalog(&self) -> Arc<Catalog> {
        self.catalog.read().clone()
    }

    /// Takes another configuration. Applications are judged by it when they are next offered.
    pub fn configure(&self, catalog: Catalog) {
        let before = std::mem::replace(&mut *self.catalog.write(), catalog.into());
        self.reported.lock().clear();
        for problem in self.catalog().problems().iter().filter(|problem| !before.problems().contains(problem)) {
            tracing::warn!(problem, "{} has a problem", crate::CONFIG_MAP);
        }
    }

    /// Takes the projects, and tells whether one that has subscriptions has changed.
    pub fn set_projects(&self, all: &BTreeMap<Name, Packed>) -> bool {
        let mut projects = self.projects.write();
        let changed = all.iter().filter(|(name, packed)| projects.all.get(*name) != Some(packed));
        let changed = Vec::from_iter(changed.map(|(name, packed)| (name.clone(), subscribes(&packed.unpack()))));
        projects.subscribed.retain(|name| all.contains_key(name) && changed.iter().all(|(other, _)| other != name));
        projects.subscribed.extend(changed.iter().filter(|(_, subscribes)| *subscribes).map(|(name, _)| name.clone()));
        projects.all = all.clone();
        changed.iter().any(|(_, subscribes)| *subscribes)
    }

    /// Whether to offer an application whose own annotations subscribe to nothing. Unknown labels may match.
    pub fn may_want(&self, uid: &str, project: &str, labels: Option<&Value>) -> bool {
        self.catalog.read().global.iter().any(|global| labels.is_none_or(|labels| global.selector.matches(labels)))
            || self.projects.read().subscribed.contains(project)
            || self.inboxes.lock().contains_key(uid)
    }

    /// Has a version looked at, after those that were offered before it. It never waits.
    pub fn offer(self: &Arc<Self>, subject: Arc<dyn Subject>) {
        let mut inboxes = self.inboxes.lock();
        let inbox = inboxes.entry(subject.uid().into()).or_insert_with(|| {
            let inbox = Arc::<Inbox>::default();
            self.tasks.spawn(Box::pin(Follower::run(self.clone(), inbox.clone(), subject.clone())));
            inbox
        });
        inbox.push(subject);
    }

    /// Adds its metrics, whose names lack the prefix `argocd`.
    pub fn register_metrics(&self, registry: &mut Registry) {
        registry.register("notifications_deliveries", "Attempts to deliver a notification", self.deliveries.clone());
        registry.register("notifications_trigger_eval", "Evaluations of conditions", self.evaluations.clone());
    }

    /// What triggers and templates read of this version.
    pub(crate) fn variables(&self, catalog: &Catalog, subject: &dyn Subject) -> Value {
        let mut project = self.projects.read().all.get(subject.project()).map(Packed::unpack).unwrap_or_default();
        if let Some(Value::Object(metadata)) = project.get_mut("metadata") {
            metadata.retain(|_, field| !field.is_null());
        }
        catalog.variables(subject.object(), project, &subject.url())
    }

    /// The semaphore of this name, which lasts as long as somebody holds it.
    pub(crate) fn turns(&self, name: String, most: usize) -> Arc<Semaphore> {
        let mut all = self.turns.lock();
        all.get(&name).and_then(Weak::upgrade).unwrap_or_else(|| {
            let turns = Arc::new(Semaphore::new(most));
            all.retain(|_, other| other.strong_count() > 0);
            all.insert(name, Arc::downgrade(&turns));
            turns
        })
    }

    /// Logs a problem once, and shows it once on each Application that has it.
    pub(crate) fn report(&self, catalog: &Catalog, subject: &dyn Subject, problem: &str) {
        let problem = catalog.redact(problem);
        let mut reported = self.reported.lock();
        if reported.len() > MOST_REPORTS {
            reported.clear();
        }
        if reported.insert(Digest::of(&problem)) {
            tracing::warn!(application = subject.name(), problem, "a notification is not sent");
        }
        if reported.insert(Digest::of(&(subject.uid(), &problem))) {
            subject.warn(&problem);
        }
    }
}
