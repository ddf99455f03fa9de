//! Kubernetes events about Applications.

use std::collections::VecDeque;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use tiphys_cluster::Report;
use tiphys_object::Name;
use tiphys_spec::{ApplicationStatus, HealthCode, OperationPhase, OperationState, names};
use tokio::sync::Notify;
use tokio::time::Instant;

use crate::Engine;
use crate::app::Document;

/// Events are a courtesy: past this many the oldest are dropped.
const MOST_QUEUED: usize = 4096;
/// Past this many, as when a commit moves a whole fleet, routine news is only logged.
const MOST_IN_DETAIL: usize = 20;
const PATIENCE: Duration = Duration::from_secs(10);
const LONGEST_MESSAGE: usize = 1024;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Weight {
    Routine,
    /// The outcome of what somebody asked for.
    Awaited,
    Warning,
}

struct Event {
    /// The Application's namespace, name and UID.
    app: [Name; 3],
    reason: &'static str,
    message: String,
    weight: Weight,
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
        for (reason, message, weight) in news(before, after) {
            tracing::info!(reason, "{message:.LONGEST_MESSAGE$}");
            self.push(document, reason, &message, weight);
        }
    }

    pub fn push(&self, document: &Document, reason: &'static str, message: &str, weight: Weight) {
        let mut queue = self.queue.lock();
        if queue.len() >= MOST_IN_DETAIL && weight == Weight::Routine {
            return;
        }
        if queue.len() == MOST_QUEUED {
            queue.pop_front();
        }
        let app = [&document.namespace, &document.bare_name, &document.uid].map(Name::clone);
        let message = message[..message.floor_char_boundary(LONGEST_MESSAGE)].to_owned();
        queue.push_back(Event { app, reason, message, weight, at: (Timestamp::now(), Instant::now()) });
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
        let Event { app: [namespace, name, uid], reason, message, weight, at: (at, _) } =
            self.queue.lock().pop_front()?;
        let about = [names::API_VERSION, "Application", &namespace, &name, &uid];
        let (component, warning) = ("argocd-application-controller", weight == Weight::Warning);
        engine.client().report(Report { about, component, reason, message: &message, warning, at }).await;
        Some(())
    }
}

fn news(before: &ApplicationStatus, after: &ApplicationStatus) -> Vec<(&'static str, String, Weight)> {
    let mut news = Vec::new();
    let is_running =
        |status: &ApplicationStatus| status.operation_state.as_ref().is_some_and(|state| !state.phase.is_finished());
    match (&after.operation_state, is_running(before), is_running(after)) {
        (Some(state), false, true) => {
            let who = &state.operation.initiated_by;
            let how =
                if who.automated { "Initiated automated".to_owned() } else { format!("{} initiated", who.username) };
            news.push((
                "OperationStarted",
                format!("{} sync to '{}'", how.trim_start(), revisions(state)),
                Weight::Routine,
            ));
        }
        (Some(state), true, false) => {
            let (outcome, weight) = match state.phase {
                OperationPhase::Succeeded if state.operation.initiated_by.automated => {
                    ("succeeded".into(), Weight::Routine)
                }
                OperationPhase::Succeeded => ("succeeded".into(), Weight::Awaited),
                _ => (format!("failed: {}", state.message), Weight::Warning),
            };
            news.push(("OperationCompleted", format!("Sync operation to {} {outcome}", revisions(state)), weight));
        }
        _ => {}
    }
    // The first status is no change, and neither is coming into being.
    if before.health.last_transition_time.is_some() {
        let (from, to) = (before.sync.status, after.sync.status);
        news.extend(
            (from != to).then(|| ("ResourceUpdated", format!("Updated sync status: {from} -> {to}"), Weight::Routine)),
        );
        let (from, to) = (before.health.status, after.health.status);
        let changed = from != to && (from != HealthCode::Missing || to > HealthCode::Progressing);
        let weight = if to == HealthCode::Degraded { Weight::Warning } else { Weight::Routine };
        news.extend(changed.then(|| ("ResourceUpdated", format!("Updated health status: {from} -> {to}"), weight)));
    }
    news
}

fn revisions(state: &OperationState) -> String {
    let resolved = state.sync_result.as_ref().map(|result| result.revisions());
    resolved.or(state.operation.sync.as_ref().map(|sync| sync.revisions())).unwrap_or_default().join(", ")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_burst_keeps_failures_and_the_outcomes_that_somebody_waits_for() {
        let (events, document) = (Events::default(), Document::new(&mut json!({}), ""));
        let finish = |phase, automated| {
            let status = |phase| {
                let state = json!({"phase": phase, "operation": {"initiatedBy": {"automated": automated}}});
                tiphys_spec::parse(&json!({"operationState": state})).unwrap()
            };
            events.tell(&document, &status("Running"), &status(phase));
            events.queue.lock().len()
        };
        assert_eq!((0..100).map(|_| finish("Succeeded", true)).max(), Some(20));
        assert_eq!([finish("Failed", true), finish("Succeeded", false)], [21, 22]);
    }
}
