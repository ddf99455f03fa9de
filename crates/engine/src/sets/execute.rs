//! Carries out a set's plan. Every write but a create names the version that it was worked out from.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use serde_json::Value;
use tiphys_appset::{Action, Member, Stage};
use tiphys_cluster::{ApiError, Refusal};
use tiphys_object::{Fields, Name, Packed};

use super::worker::{Interrupted, Worker};
use super::{Document, PLURAL};

const MOST_AT_ONCE: usize = 64;
/// How long the watch may take to show a write. A plan that comes earlier can only meet conflicts.
const WATCH_LAG: Duration = Duration::from_secs(5);

impl Worker {
    /// Changes the set itself.
    pub(super) async fn write(&mut self, edit: &[(&'static str, Value)]) -> Result<(), Interrupted> {
        if self.is_outdated() {
            return Err(Interrupted::Outdated);
        }
        let (client, sets) = (self.engine.cluster.client(), self.handle.collection(PLURAL));
        let sets = if matches!(edit, [("/status", _)]) { sets.status() } else { sets };
        match client.edit(&sets, &self.handle.name, &self.document.order.to_string(), edit).await {
            Ok(stored) => {
                let document = Arc::new(Document::new(&stored));
                self.handle.offer(document.clone());
                self.adopt(document);
                Ok(())
            }
            Err(error) if matches!(error.refusal, Refusal::Conflict | Refusal::NotFound) => {
                self.confirm().await.and(Err(Interrupted::Outdated))
            }
            Err(error) => Err(Interrupted::Failed(error.message)),
        }
    }

    /// Asks the server whether the set is still what the turn works from.
    async fn confirm(&self) -> Result<(), Interrupted> {
        let stored = self.engine.cluster.client().get(&self.handle.collection(PLURAL), &self.handle.name).await;
        match stored.map_err(|error| Interrupted::Failed(error.message))? {
            Some(stored) if stored["metadata"]["uid"] == *self.handle.uid => {
                self.handle.offer(Document::new(&stored).into())
            }
            _ => self.handle.gone.raise(),
        }
        if self.is_outdated() { Err(Interrupted::Outdated) } else { Ok(()) }
    }

    pub(super) async fn execute(&mut self, mut actions: BTreeMap<Name, Action>) -> Result<(), Interrupted> {
        if actions.values().any(|action| *action != Action::Delete) {
            actions.retain(|_, action| *action != Action::Delete);
        }
        if actions.values().any(Action::decides_fate) {
            self.confirm().await?;
        }
        let engine = self.engine.clone();
        let _busy = engine.pace.busy();
        let creates = actions.values().any(|action| matches!(action, Action::Create(..)));
        let creating = if creates { Some(self.handle.creating.write().await) } else { None };
        let writes: Vec<_> = actions.iter().map(|(name, action)| self.perform(name, action)).collect();
        let outcomes: Vec<_> = futures::stream::iter(writes).buffered(MOST_AT_ONCE).collect().await;
        drop(creating);
        let mut awaited = Vec::new();
        for ((name, action), outcome) in actions.into_iter().zip(outcomes) {
            let planned = self.members.get(&name).map(|member| member.version.clone());
            match outcome {
                None => continue,
                Some(Ok(stored)) => {
                    match (action, &stored) {
                        (Action::Create(_, asked) | Action::Update(_, asked), Some(stored))
                            if asked != stored.digest =>
                        {
                            self.receipts.insert(name.clone(), (asked, stored.digest));
                        }
                        (Action::Sync(_), _) => drop(self.stages.insert(name.clone(), Stage::Pending)),
                        _ => {}
                    }
                    if stored.is_some_and(|stored| Some(stored.version) == planned) {
                        self.refused.insert(name, "an admission rule undoes the change".into());
                        continue;
                    }
                }
                Some(Err(error)) if error.refusal == Refusal::Conflict => {}
                Some(Err(error)) if error.refusal == Refusal::NotFound && planned.is_some() => {}
                Some(Err(error)) => {
                    self.refused.insert(name, error.message);
                    continue;
                }
            }
            awaited.push((name, planned));
        }
        self.catch_up(awaited).await;
        if self.is_outdated() || self.handle.stale.is_up() { Err(Interrupted::Outdated) } else { Ok(()) }
    }

    /// The Application as it was stored, unless it was deleted. Nothing if the write is no longer wanted.
    async fn perform(&self, name: &Name, action: &Action) -> Option<Result<Option<Member>, ApiError>> {
        let (client, applications) = (self.engine.cluster.client(), self.handle.collection("applications"));
        let member = self.members.get(name);
        let (done, outcome) = match action {
            _ if self.is_outdated() => return None,
            // A commit that has arrived since the generators ran may have brought it back.
            Action::Delete if self.handle.stale.is_up() => return None,
            Action::Create(owners, _) => {
                let mut manifest = self.rendered.as_ref().ok()?.applications.get(name)?.manifest();
                manifest.put(&["metadata", "ownerReferences"], owners.clone().into());
                ("created", client.create_and_read(&applications, &manifest).await.map(Some))
            }
            Action::Update(edit, _) | Action::Secure(edit) | Action::Sync(edit) => {
                let done = if matches!(action, Action::Sync(_)) { "asked to sync" } else { "updated" };
                (done, client.edit(&applications, name, &member?.version, edit).await.map(Some))
            }
            Action::Delete => (
                "deleted",
                client.delete_exactly(&applications, name, &member?.uid, &member?.version).await.map(|()| None),
            ),
        };
        outcome.iter().for_each(|_| tracing::info!(application = %name, "{done}"));
        Some(outcome.map(|stored| stored.map(|stored| Member::read(&stored, Packed::from_json("")))))
    }

    /// Waits until each Application is known in another version than the one that was planned on.
    async fn catch_up(&self, awaited: Vec<(Name, Option<Name>)>) {
        let seen = async {
            for (name, planned) in awaited {
                let known = || self.engine.registry.get(&self.handle.qualify(&name)).map(|it| it.document().order);
                while known() == planned.as_ref().and_then(|version| version.parse().ok()) && !self.is_outdated() {
                    self.handle.bell.notified().await;
                }
            }
        };
        let _ = tokio::time::timeout(WATCH_LAG, seen).await;
    }
}
