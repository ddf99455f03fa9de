//! The Applications as the API reads them: from memory, on a replica that writes them or not.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tiphys_cluster::{Depth, Scope};
use tiphys_object::{Fields, ObjectKey};
use tiphys_spec::{ApplicationSpec, HealthCode, matches_namespace};

use crate::app::{Document, instance};
use crate::{Engine, Subscription};

/// How long a reply waits for a watch to bring what it is to show.
const WATCH_LAG: Duration = Duration::from_secs(2);

/// One version of an Application.
#[derive(Clone)]
pub struct Stored(pub(crate) Arc<Document>);

impl Stored {
    /// Its namespace.
    pub fn namespace(&self) -> &str {
        &self.0.namespace
    }

    /// Its name.
    pub fn name(&self) -> &str {
        self.0.bare_name.as_str()
    }

    /// Its name in tracking marks.
    pub fn instance(&self) -> &str {
        &self.0.name
    }

    /// Its project's name.
    pub fn project(&self) -> &str {
        &self.0.project
    }

    /// Its UID.
    pub fn uid(&self) -> &str {
        &self.0.uid
    }

    /// Its resource version.
    pub fn version(&self) -> u64 {
        self.0.order
    }

    /// The object, without `managedFields`.
    pub fn object(&self) -> Value {
        self.0.body.unpack()
    }

    /// Its spec, or what is wrong with that.
    pub fn spec(&self) -> Result<ApplicationSpec, String> {
        self.0.spec()
    }

    /// The object, as JSON text.
    pub fn json(&self) -> Vec<u8> {
        self.0.body.json()
    }

    /// Its line in a list, as JSON text.
    pub fn summary(&self) -> &str {
        &self.0.summary
    }
}

impl Engine {
    /// Whether Applications in this namespace are ours.
    pub fn serves_namespace(&self, namespace: &str) -> bool {
        namespace == self.namespace || matches_namespace(&self.parameters.application_namespaces, namespace)
    }

    /// Every Application, in no order.
    pub fn applications(&self) -> Vec<Stored> {
        self.registry.all().iter().map(|handle| Stored(handle.document())).collect()
    }

    /// One Application.
    pub fn application(&self, namespace: &str, name: &str) -> Option<Stored> {
        let stored = Stored(self.registry.get(&instance(namespace, name, &self.namespace))?.document());
        // `team_web` in our namespace would otherwise name `web` in `team`.
        (stored.namespace() == namespace).then_some(stored)
    }

    /// The last version of an Application that went within the last half minute.
    pub fn lately_deleted(&self, namespace: &str, name: &str) -> Option<Stored> {
        let document = self.registry.lately_deleted(&instance(namespace, name, &self.namespace));
        document.map(Stored).filter(|stored| stored.namespace() == namespace)
    }

    /// Every change to an Application from now on.
    pub fn subscribe(&self) -> Subscription {
        self.registry.news.subscribe()
    }

    /// An Application that need not exist yet, as the engine would read it.
    pub fn draft(&self, mut object: Value) -> Stored {
        Stored(Document::new(&mut object, &self.namespace))
    }

    /// Takes a version that was just read or written, so that no later reply from here shows an older one.
    pub async fn learn(&self, mut object: Value) -> Stored {
        let mut news = self.subscribe();
        let stored = Stored(Document::new(&mut object, &self.namespace));
        let known = || self.registry.get(stored.instance()).filter(|handle| handle.document().uid == stored.uid());
        let arrival = async { while known().is_none() && news.next().await.is_some() {} };
        let _ = tokio::time::timeout(WATCH_LAG, arrival).await;
        if let Some(handle) = known().filter(|handle| handle.document().order < stored.version()) {
            self.registry.renew(&handle, stored.0.clone(), &object, &self.config());
        }
        stored
    }

    /// Completes at the next change to the application's tree, counted from this call.
    pub fn touched(&self, stored: &Stored) -> Option<impl Future<Output = ()> + use<>> {
        Some(self.registry.get(stored.instance())?.touched.clone().notified_owned())
    }

    /// The object, with the health of each of its resources, which is not stored.
    pub async fn with_health(self: &Arc<Self>, stored: &Stored) -> Value {
        let mut object = stored.object();
        let destination = tiphys_spec::parse(object.at(&["spec", "destination"])).unwrap_or_default();
        let Ok(spec) = self.config().cluster(&destination) else { return object };
        let Some(resources) = object.pointer_mut("/status/resources").and_then(Value::as_array_mut) else {
            return object;
        };
        let key = |it: &Value| {
            ObjectKey::new(it.text(&["group"]), it.text(&["kind"]), it.text(&["namespace"]), it.text(&["name"]))
        };
        let (kinds, namespaces) = resources.iter().map(key).map(|key| (key.kind, key.namespace)).unzip();
        let scope = Scope { kinds, namespaces };
        let fill = async {
            let Ok(cluster) = self.connect(&spec).await else { return };
            scope.kinds.iter().for_each(|kind| cluster.watch(kind, None, Depth::Whole));
            let look = |store: &tiphys_cluster::Store, _| {
                for resource in resources {
                    let health = match store.get(&key(resource)) {
                        Some(live) => live.health_status().map(|health| json!(health)),
                        None => (resource["status"] == "OutOfSync").then(|| json!({"status": HealthCode::Missing})),
                    };
                    health.into_iter().for_each(|health| resource["health"] = health);
                }
            };
            cluster.read(&scope, look).await;
        };
        let _ = tokio::time::timeout(WATCH_LAG, fill).await;
        object
    }
}
