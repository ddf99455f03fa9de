//! Carries out effects. There is nothing left to decide here.

use futures::StreamExt;
use tiphys_cluster::{ApiError, Apply, Client, Cluster, Refusal, Removal};
use tiphys_diff::Receipt;
use tiphys_object::{Fields, Name};
use tiphys_plan::{Deed, Effect, Outcome, Policy};
use tiphys_spec::SyncOptions;

use super::Worker;

/// Each effect in flight holds its objects parsed.
pub(super) const MOST_AT_ONCE: usize = 16;

impl Worker {
    /// Executes `effects` concurrently, and returns their outcomes in the same order.
    pub(super) async fn execute(
        &mut self,
        effects: &[Effect],
        policy: &Policy,
        options: &SyncOptions,
        dry_run: bool,
    ) -> Vec<Outcome> {
        let user = match policy.user.clone().transpose() {
            Ok(user) => user,
            Err(why) => return vec![Outcome::Failed(why); effects.len()],
        };
        let (cluster, client) = (&self.cluster, &self.cluster.client().behind(&self.fence).acting_as(user.as_deref()));
        let pending: Vec<_> =
            effects.iter().map(|effect| Box::pin(perform(cluster, client, effect, policy, options, dry_run))).collect();
        let results: Vec<_> = futures::stream::iter(pending).buffered(MOST_AT_ONCE).collect().await;
        let mut outcomes = Vec::new();
        for (effect, result) in effects.iter().zip(results) {
            let (outcome, receipt) = result.unwrap_or_else(|ApiError { refusal, message }| {
                tracing::warn!(object = %effect.key, error = message, "a write failed");
                (if refusal == Refusal::Unavailable { Outcome::Unanswered } else { Outcome::Failed }(message), None)
            });
            if let Some((uid, receipt)) = receipt {
                self.handle.memo.lock().applied(&effect.key, &uid, receipt);
            }
            outcomes.push(outcome);
        }
        outcomes
    }
}

async fn perform(
    cluster: &std::sync::Arc<Cluster>,
    client: &Client,
    effect: &Effect,
    policy: &Policy,
    options: &SyncOptions,
    dry_run: bool,
) -> Result<(Outcome, Option<(Name, Receipt)>), ApiError> {
    let outcome = match &effect.deed {
        Deed::Apply(target, live, way) => {
            let rules = match policy.rules(target, options) {
                Ok(rules) => rules,
                Err(error) => return Ok((Outcome::Failed(error.to_string()), None)),
            };
            let applied = match cluster
                .apply(client, Apply { target, live: live.as_deref(), rules: &rules, way: *way, dry_run })
                .await
            {
                // In a dry run, the namespace or definition that comes earlier in the sync is not there.
                Err(error) if dry_run && error.refusal == Refusal::NotFound => return Ok((Outcome::Done, None)),
                applied => applied?,
            };
            let uid = applied.object.filter(|_| !dry_run).map(|object| object.text(&["metadata", "uid"]).into());
            return Ok((
                if applied.recreated { Outcome::Recreated } else { Outcome::Done },
                uid.zip(Some(applied.receipt)),
            ));
        }
        Deed::Prune(live, propagation) => {
            cluster.delete(client, live, *propagation).await.map(|removal| match removal {
                Removal::Done => {
                    tracing::info!(object = %effect.key, "deleted");
                    Outcome::Done
                }
                Removal::Changed => Outcome::Overtaken,
            })
        }
        Deed::Release(hook) => cluster.release(client, hook).await.map(|()| Outcome::Done),
        Deed::Discard(hook, propagation) => cluster.discard(client, hook, *propagation).await.map(|()| Outcome::Done),
    };
    outcome.map(|outcome| (outcome, None))
}
