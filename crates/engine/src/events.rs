//! Kubernetes events about Applications.

use std::collections::VecDeque;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::json;
use tiphys_cluster::Collection;
use tiphys_object::Name;
use tiphys_spec::{ApplicationStatus, HealthCode, OperationPhase, OperationState, names};
use tokio::sync::Notify;
use tokio::time::Instant;

use crate::Engine;
use crate::app::Document;

/// Events are a courtesy: past this many the oldest are dropped.
const MOST_QUEUED: usize = 4096;
/// Past this many, as when a commit moves a whole fleet, an application gets an event only for outcomes and warnings.
const MOST_IN_DETAIL: usize = 20;
const PATIENCE: Duration = Duration::from_secs(10);
const LONGEST_MESSAGE: usize = 1024;
const COMPLETED: &str = "OperationCompleted";

struct Event {
    /// The Application's namespace, name and UID.
    app: [Name; 3],
    reason: &'static str,
    message: String,
    warning: bool,
    at: (Timestamp, Instant),
}

#[derive(Default)]
pub(crate) struct Events {
    queue: Mutex<VecDeque<Event>>,
    queued: Notify,
}

impl Events {
    /// Logs and queues what a write of the status made known.
    pub fn tell(&self, document: &Document, before: &ApplicationStatus, after: &ApplicationStatus) {
        for (reason, message, warning) in news(before, after) {
            tracing::info!(reason, "{message:.LONGEST_MESSAGE$}");
            self.push(document, reason, &message, warning);
        }
    }

    pub fn push(&self, document: &Document, reason: &'static str, message: &str, warning: bool) {
        let mut queue = self.queue.lock();
        if queue.len() >= MOST_IN_DETAIL && reason != COMPLETED && !warning {
            return;
        }
        if queue.len() == MOST_QUEUED {
            queue.pop_front();
        }
        let app = [&document.namespace, &document.bare_name, &document.uid].map(Name::clone);
        let message = message[..message.floor_char_boundary(LONGEST_MESSAGE)].to_owned();
        queue.push_back(Event { app, reason, message, warning, at: (Timestamp::now(), Instant::now()) });
        self.queued.notify_one();
    }

    /// Sends events in the lulls between real work. It never returns.
    pub async fn send(&self, engine: &Engine) {
        loop {
            let oldest = self.queue.lock().front().map(|event| event.at.1);
            let Some(since) = oldest else {
                self.queued.notified().await;
                continue;
            };
            drop(engine.pace.lull(since, PATIENCE).await);
            self.send_one(engine).await;
        }
    }

    pub async fn flush(&self, engine: &Engine) {
        while self.send_one(engine).await.is_some() {}
    }

    async fn send_one(&self, engine: &Engine) -> Option<()> {
        let Event { app: [namespace, name, uid], reason, message, warning, at: (at, _) } =
            self.queue.lock().pop_front()?;
        let time = format!("{at:.0}");
        let event = json!({
            "metadata": {"name": format!("{}.{:x}", &name[..name.floor_char_boundary(230)], at.as_nanosecond())},
            "involvedObject":
                {"apiVersion": names::API_VERSION, "kind": "Application", "namespace": namespace, "name": name, "uid": uid},
            "source": {"component": "argocd-application-controller"},
            "type": if warning { "Warning" } else { "Normal" },
            "reason": reason, "message": message, "count": 1, "firstTimestamp": time, "lastTimestamp": time,
        });
        if let Err(error) = engine.client().create(&Collection::new("v1", "events", &namespace), &event).await {
            tracing::warn!(application = %name, %error, "cannot record an event");
        }
        Some(())
    }
}

fn news(before: &ApplicationStatus, after: &ApplicationStatus) -> Vec<(&'static str, String, bool)> {
    let mut news = Vec::new();
    let is_running =
        |status: &ApplicationStatus| status.operation_state.as_ref().is_some_and(|state| !state.phase.is_finished());
    match (&after.operation_state, is_running(before), is_running(after)) {
        (Some(state), false, true) => {
            let who = &state.operation.initiated_by;
            let how =
                if who.automated { "Initiated automated".to_owned() } else { format!("{} initiated", who.username) };
            news.push(("OperationStarted", format!("{} sync to '{}'", how.trim_start(), revisions(state)), false));
        }
        (Some(state), true, false) => {
            let failed = state.phase != OperationPhase::Succeeded;
            let outcome = if failed { format!("failed: {}", state.message) } else { "succeeded".to_owned() };
            news.push((COMPLETED, format!("Sync operation to {} {outcome}", revisions(state)), failed));
        }
        _ => {}
    }
    // The first status is no change, and neither is coming into being.
    if before.health.last_transition_time.is_some() {
        let (from, to) = (before.sync.status, after.sync.status);
        news.extend((from != to).then(|| ("ResourceUpdated", format!("Updated sync status: {from} -> {to}"), false)));
        let (from, to) = (before.health.status, after.health.status);
        let changed = from != to && (from != HealthCode::Missing || to > HealthCode::Progressing);
        let message = || format!("Updated health status: {from} -> {to}");
        news.extend(changed.then(|| ("ResourceUpdated", message(), to == HealthCode::Degraded)));
    }
    news
}

fn revisions(state: &OperationState) -> String {
    let resolved = state.sync_result.as_ref().map(|result| result.revisions());
    resolved.or(state.operation.sync.as_ref().map(|sync| sync.revisions())).unwrap_or_default().join(", ")
}
