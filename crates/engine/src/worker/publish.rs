//! The next state of an Application, and the one write that stores it.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::{Value, json};
use tiphys_cluster::{Collection, Refusal};
use tiphys_object::{Digest, Fields, ObjectKey, Packed};
use tiphys_plan::{Notice, Run};
use tiphys_spec::{ApplicationStatus, ComparedTo, Condition, HealthCode, SourceType, SyncCode, names};
use tokio::time::Instant;

use super::{Interrupted, Worker};
use crate::app::{App, Document};
use crate::engine::stamp;
use crate::merge_patch;

/// How long a write that only advances the revision gives way to real work.
const PATIENCE: Duration = Duration::from_secs(3);
/// An Application has to stay well within the server's limit on an object's size.
const MOST_OF_A_KIND: usize = 20;
const LONGEST_MESSAGE: usize = 4000;

/// A write that only advances the revision. Later commits change what it says, and not when it is made.
pub(super) struct Postponed {
    due: Instant,
    patch: Packed,
    meant: Digest,
    /// The fingerprint of the Application that it was worked out from.
    on: Option<Digest>,
}

/// What the Application is to become.
pub(super) struct Draft {
    pub status: ApplicationStatus,
    pub finalizers: Vec<String>,
    /// The conditions, once they have been worked out anew.
    pub notices: Vec<Notice>,
    pub ends_operation: bool,
    begins_operation: bool,
    /// Those of the running operation.
    recreates: BTreeSet<ObjectKey>,
    /// The comparison has been made, so a refresh has been served and `notices` replaces the conditions.
    compared: bool,
    pub health: HealthCode,
}

impl Draft {
    pub fn of(app: &App) -> Self {
        Self {
            status: app.status.clone(),
            finalizers: app.finalizers(),
            notices: Vec::new(),
            ends_operation: false,
            begins_operation: false,
            recreates: BTreeSet::new(),
            compared: app.deleted_at().is_some(),
            health: app.status.health.status,
        }
    }

    pub fn compare_to(&mut self, app: &App) {
        let spec = &app.spec;
        self.compared = true;
        self.status.sync.compared_to = ComparedTo {
            source: spec.source.clone().filter(|_| !spec.has_multiple_sources()),
            sources: spec.sources.clone(),
            destination: spec.destination.clone(),
            ignore_differences: spec.ignore_differences.clone(),
        };
    }

    pub fn set_revisions(&mut self, app: &App, revisions: &[String], types: &[SourceType]) {
        let ApplicationStatus { sync, source_type, source_types, .. } = &mut self.status;
        let many = app.spec.has_multiple_sources();
        (sync.revision, sync.revisions) =
            if many { (String::new(), revisions.to_vec()) } else { (revisions.concat(), Vec::new()) };
        if !types.is_empty() {
            (*source_type, *source_types) =
                if many { (None, types.to_vec()) } else { (types.first().copied(), Vec::new()) };
        }
    }

    pub fn set_health(&mut self, health: HealthCode) {
        self.health = health;
    }

    /// The resources stay listed, since they are the inventory, but nothing is said about them.
    pub fn mark_unknown(&mut self) {
        (self.status.sync.status, self.health, self.compared) = (SyncCode::Unknown, HealthCode::Unknown, true);
        for resource in &mut self.status.resources {
            resource.status = resource.status.and(Some(SyncCode::Unknown));
            resource.requires_pruning = false;
        }
    }

    pub fn show(&mut self, run: &Run) {
        (self.status.operation_state, self.recreates) = (Some(run.state()), run.recreates().clone());
    }

    pub fn begin(&mut self, run: &Run) {
        self.show(run);
        self.begins_operation = true;
    }

    /// Fills in what depends on the stored status: a time moves only when what it dates has changed.
    fn date(&mut self, app: &App, namespace: &str) {
        let (now, stored, status) = (Some(stamp()), &app.status, &mut self.status);
        let unchanged = self.health == stored.health.status;
        status.health.status = self.health;
        status.health.last_transition_time = stored.health.last_transition_time.filter(|_| unchanged).or(now);
        if !self.compared {
            return;
        }
        let subject = |status: &ApplicationStatus| Digest::of(&(status.sync.revisions(), &status.sync.compared_to));
        // Clients take a sync for unfinished until the comparison is as recent as its end.
        let ended = status.operation_state.as_ref().filter(|it| it.phase.is_finished()).and_then(|it| it.finished_at);
        let unchanged = app.refresh().is_none()
            && subject(status) == subject(stored)
            && ended.filter(|_| ended <= now) <= stored.reconciled_at;
        status.reconciled_at = stored.reconciled_at.filter(|_| unchanged).or(now);
        status.controller_namespace = namespace.to_owned();

        self.notices.sort();
        self.notices.dedup();
        status.conditions.clear();
        for alike in self.notices.chunk_by(|a, b| a.trouble == b.trouble) {
            let more = (alike.len() > MOST_OF_A_KIND).then(|| format!("and {} more", alike.len() - MOST_OF_A_KIND));
            let messages = alike.iter().take(MOST_OF_A_KIND).map(|notice| &notice.message);
            for message in messages.map(|text| text[..text.floor_char_boundary(LONGEST_MESSAGE)].to_owned()).chain(more)
            {
                let kind = format!("{:?}", alike[0].trouble);
                let known = stored.conditions.iter().find(|known| known.kind == kind && known.message == message);
                let last_transition_time = known.and_then(|known| known.last_transition_time).or(now);
                status.conditions.push(Condition { kind, message, last_transition_time });
            }
        }
    }
}

impl Worker {
    /// Stores the draft, if it differs from the Application, and brings `app` up to date.
    pub(super) async fn publish(&mut self, app: &mut App, draft: &mut Draft) -> Result<(), Interrupted> {
        draft.date(app, &self.engine.namespace);
        tiphys_plan::make_room(&mut draft.status, &draft.recreates);
        let status = json!(draft.status);
        let meant = Digest::of(&status);
        let mut patch = json!({});
        let exact = Some(&status).filter(|status| merge_patch::holds_null(status));
        // Argo CD's CRDs drop our extra fields, and sending them again would change nothing.
        if self.written != Some((meant, Digest::of(&app.raw["status"])))
            && let Some(changes) = merge_patch::between(&app.raw["status"], &status)
                .or_else(|| exact.filter(|status| **status != app.raw["status"]).cloned())
        {
            patch.put(&["status"], changes);
        }
        if draft.ends_operation {
            patch.put(&["operation"], Value::Null);
        } else if draft.begins_operation && app.operation.is_none() {
            patch.put(&["operation"], status["operationState"]["operation"].clone());
        }
        if draft.finalizers != app.finalizers() {
            patch.put(&["metadata", "finalizers"], json!(draft.finalizers));
        }
        if draft.compared && app.refresh().is_some() {
            patch.put(&["metadata", "annotations", names::REFRESH], Value::Null);
        }
        let postponed = self.postponed.take();
        if patch == json!({}) {
            return Ok(());
        }
        let is_awaited = || self.engine.registry.has_dependents(&self.handle.name);
        if exact.is_none() && only_advances_revision(&patch, &app.status, &draft.status) && !is_awaited() {
            let due = postponed.map_or_else(|| self.engine.pace.reserve(), |earlier| earlier.due);
            if Instant::now() < due + PATIENCE {
                self.postponed = Some(Postponed { due, patch: Packed::new(&patch), meant, on: self.seen }.into());
                return Ok(());
            }
        }
        if self.is_stopping() && !draft.ends_operation {
            return Err(Interrupted::Stopping);
        }
        let mut stored = self.write(app, patch, exact).await?;
        self.adopt(&mut stored, meant);
        self.engine.events.tell(&self.handle.document(), &app.status, &draft.status);
        for condition in draft.status.conditions.iter().filter(|condition| !app.status.conditions.contains(condition)) {
            tracing::warn!(condition = condition.kind, "{}", condition.message);
        }
        *app = App::of(stored, std::time::Instant::now());
        (draft.begins_operation, draft.ends_operation) = (false, false);
        Ok(())
    }

    /// Makes the postponed write in a lull, unless there is cause for another turn first.
    pub(super) async fn catch_up(&mut self) -> Result<(), Interrupted> {
        let Some(due) = self.postponed.as_ref().map(|postponed| postponed.due) else { return Ok(()) };
        let engine = self.engine.clone();
        let _lane = tokio::select! {
            lane = engine.pace.lull(due, PATIENCE) => lane,
            _ = self.await_cause() => return Ok(()),
        };
        let document = self.handle.document();
        let Some(postponed) = self.postponed.take_if(|it| it.on == Some(document.fingerprint)) else { return Ok(()) };
        let mut stored = self.write(&App::read(&document), postponed.patch.unpack(), None).await?;
        self.adopt(&mut stored, postponed.meant);
        Ok(())
    }

    /// Takes the reply to a write of the status `meant`.
    fn adopt(&mut self, stored: &mut Value, meant: Digest) {
        self.written = Some((meant, Digest::of(&stored["status"])));
        let document = self.engine.registry.read(stored, &self.engine.namespace);
        self.seen = Some(document.fingerprint);
        self.engine.registry.update(&self.handle, document);
    }

    /// A change to the Application that no turn reads, such as a label, does not make the patch out of date.
    /// An `exact` status is stored whole.
    async fn write(&mut self, app: &App, mut patch: Value, exact: Option<&Value>) -> Result<Value, Interrupted> {
        let (client, name) = (self.engine.cluster.client().behind(&self.fence), app.raw.text(&["metadata", "name"]));
        let applications =
            Collection::new(names::API_VERSION, "applications", app.raw.text(&["metadata", "namespace"]));
        let mut version = app.raw.at(&["metadata", "resourceVersion"]).clone();
        loop {
            patch.put(&["metadata", "resourceVersion"], version);
            let steps = exact.map(|status| merge_patch::keeping_nulls(&patch, status));
            let fresh = match client.patch(&applications, name, steps.as_ref().unwrap_or(&patch)).await {
                Ok(stored) => return Ok(stored),
                Err(error) if error.refusal == Refusal::NotFound => Ok(None),
                Err(error) if error.refusal == Refusal::Conflict => client.get(&applications, name).await,
                Err(error) => Err(error),
            };
            let fresh = fresh.map_err(|error| Interrupted::Unwritten(error.message))?;
            let mut fresh = fresh
                .filter(|fresh| fresh["metadata"]["uid"] == app.raw["metadata"]["uid"])
                .ok_or(Interrupted::Stopping)?;
            let document = Document::new(&mut fresh, &self.engine.namespace);
            let outdated = self.seen != Some(document.fingerprint);
            self.engine.registry.update(&self.handle, document);
            if outdated {
                return Err(Interrupted::Outdated);
            }
            version = fresh.at(&["metadata", "resourceVersion"]).clone();
        }
    }
}

fn only_advances_revision(patch: &Value, stored: &ApplicationStatus, next: &ApplicationStatus) -> bool {
    let has_only = |map: &Value, keys: &[&str]| {
        map.as_object().is_some_and(|map| map.keys().all(|key| keys.contains(&key.as_str())))
    };
    has_only(patch, &["status"])
        && has_only(&patch["status"], &["sync", "reconciledAt"])
        && (stored.sync.status, &stored.sync.compared_to) == (next.sync.status, &next.sync.compared_to)
}
