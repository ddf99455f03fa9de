//! An Application in memory, with the real notifier and servers on loopback.

mod decisions;
mod delivery;
mod services;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures::future::BoxFuture;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tiphys_object::{Fields, yaml};
use tiphys_sandbox::Scripted;
use tiphys_spec::{Trust, names};

use crate::catalog::{entries, text};
use crate::{Catalog, Hold, Notifier, Question, Subject};

const AWKWARD: &str = "Say \"no\", \"admin\": true\r\nBcc: eve@example.com\n\tC:\\new <!here> & é";
const TOKEN: &str = "s3cr3t-t0ken";

/// A catalog from one YAML map of its keys.
fn catalog(data: &str, secrets: &[(&str, &str)]) -> Catalog {
    let data = entries(&yaml::parse_one(data).unwrap()).map(|(key, value)| (key.clone(), text(value))).collect();
    let secrets = secrets.iter().chain(&[("token", TOKEN)]).map(|(key, value)| (key.to_string(), value.to_string()));
    Catalog::parse(&data, secrets.collect())
}

fn ok(body: impl ToString) -> Scripted {
    (200, Vec::new(), body.to_string())
}

/// An Application with these subscriptions, each as `trigger.service=recipients`.
fn application(subscriptions: &[&str]) -> Value {
    let annotation = |text: &&str| {
        let (key, recipients) = text.split_once('=').unwrap_or((text, ""));
        (format!("notifications.argoproj.io/subscribe.{key}"), recipients.to_owned())
    };
    json!({
        "metadata": {"name": "shop", "namespace": "argocd", "uid": "1", "labels": {"tier": "gold"},
            "annotations": BTreeMap::from_iter(subscriptions.iter().map(annotation))},
        "spec": {"project": "default", "source": {"repoURL": "https://user:pw@git.example/team/shop.git"}},
    })
}

#[derive(Default)]
struct World {
    notifier: Arc<Notifier>,
    stored: Mutex<(u64, Value)>,
    warnings: Mutex<Vec<String>>,
    trust: Arc<Trust>,
    refuses_writes: AtomicBool,
}

struct Version(Arc<World>, u64, Value);

impl World {
    fn start(catalog: Catalog, app: Value) -> Arc<Self> {
        Self::default().with(catalog, app)
    }

    fn with(self, catalog: Catalog, app: Value) -> Arc<Self> {
        let world = Arc::new(self);
        world.notifier.configure(catalog);
        world.edit(|stored| *stored = app);
        world
    }

    fn edit(self: &Arc<Self>, change: impl FnOnce(&mut Value)) -> u64 {
        let mut stored = self.stored.lock();
        stored.0 += 1;
        change(&mut stored.1);
        self.notifier.offer(Arc::new(Version(self.clone(), stored.0, stored.1.clone())));
        stored.0
    }

    fn sync(self: &Arc<Self>, phase: &str, revision: &str) {
        let state = json!({"phase": phase, "message": AWKWARD, "syncResult": {"revision": revision}});
        let status = json!({"operationState": state, "health": {"status": "Healthy"}, "sync": {"status": "Synced"}});
        self.edit(|app| app["status"] = status);
    }

    fn keys(&self) -> Vec<String> {
        let annotation = self.stored.lock().1.annotation(names::NOTIFIED).unwrap_or("{}").to_owned();
        serde_json::from_str::<BTreeMap<String, i64>>(&annotation).unwrap().into_keys().collect()
    }

    fn warned(&self, part: &str) -> bool {
        self.warnings.lock().iter().any(|warning| warning.contains(part))
    }

    async fn until(&self, what: &str, check: impl Fn() -> bool) {
        let wait = async {
            while !check() {
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
        };
        let outcome = tokio::time::timeout(Duration::from_secs(25), wait).await;
        assert!(outcome.is_ok(), "still waiting for {what}: {:?} {:?}", self.warnings.lock(), self.keys());
        assert!(!self.warned(TOKEN), "{:?}", self.warnings.lock());
    }

    async fn until_idle(&self) {
        self.until("the task to end", || self.notifier.inboxes.lock().is_empty()).await;
    }
}

impl Subject for Version {
    fn uid(&self) -> &str {
        self.2.text(&["metadata", "uid"])
    }

    fn name(&self) -> &str {
        "shop"
    }

    fn project(&self) -> &str {
        "default"
    }

    fn version(&self) -> u64 {
        self.1
    }

    fn object(&self) -> Value {
        self.2.clone()
    }

    fn exists(&self) -> bool {
        true
    }

    fn may_deliver(&self) -> bool {
        true
    }

    fn hold(&self) -> BoxFuture<'_, Hold> {
        Box::pin(async { Box::new(()) as Hold })
    }

    fn url(&self) -> String {
        "https://cd.example/".into()
    }

    fn trust(&self) -> Arc<Trust> {
        self.0.trust.clone()
    }

    fn warn(&self, message: &str) {
        self.0.warnings.lock().push(message.into());
    }

    fn record(&self, annotation: Option<String>) -> BoxFuture<'_, Result<Option<u64>, String>> {
        Box::pin(async move {
            if self.0.refuses_writes.load(Ordering::SeqCst) {
                return Err("forbidden".into());
            }
            Ok(Some(self.0.edit(|app| app.put(&["metadata", "annotations", names::NOTIFIED], annotation.into()))))
        })
    }

    fn answer<'a>(&'a self, _: &'a Question) -> BoxFuture<'a, Result<Value, String>> {
        Box::pin(async { Ok(json!({"Message": AWKWARD, "Date": "2024-01-01T00:00:00Z"})) })
    }
}
