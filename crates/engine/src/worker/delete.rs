//! Carries a deleted Application through its finalizers.

use std::sync::Arc;

use jiff::Timestamp;
use tiphys_plan::{
    Desired, Notice, Outcome, Policy, Request, Teardown, Trouble, hook_finalizers, propagation_of, teardown,
};
use tiphys_spec::{DestinationError, HealthCode};

use super::publish::Draft;
use super::{Interrupted, Worker};
use crate::app::App;
use crate::config::Config;

/// Each round deletes a wave or meets an object that changed, so only one that never rests uses them all up.
const MOST_ROUNDS: usize = 100;

impl Worker {
    pub(super) async fn delete(&mut self, mut app: App, mut draft: Draft, since: Timestamp) -> Result<(), Interrupted> {
        let without_hooks = hook_finalizers(&draft.finalizers, &Desired::default());
        let foreign: Vec<String> =
            without_hooks.iter().filter(|name| propagation_of(name).is_none()).cloned().collect();
        if foreign == draft.finalizers {
            return Ok(());
        }
        let config = self.engine.config();
        let destination = config.cluster(&app.spec.destination);
        if let (Err(why @ (DestinationError::Unknown(_) | DestinationError::Empty)), None) = (destination, &app.flaw) {
            tracing::warn!(%why, "the application goes and its objects stay");
            draft.finalizers = foreign;
            return self.publish(&mut app, &mut draft).await;
        }
        let footing = match self.admit_deletion(&app, &config).await {
            Ok(policy) if without_hooks == draft.finalizers => Ok((Arc::default(), policy)),
            Ok(policy) => self
                .load_head(&app, &policy)
                .await
                .map(|head| (self.with_hook_names(&head, &app.spec, &policy, since), policy)),
            Err(flaw) => Err(flaw),
        };
        draft.set_health(HealthCode::Progressing);
        let stuck = match footing {
            Ok((desired, policy)) => self.tear_down(&mut app, &mut draft, &desired, &policy, since).await?,
            // It never deployed anything, so there is nothing to stay for.
            Err(_) if draft.status.resources.is_empty() && without_hooks == draft.finalizers => {
                draft.finalizers = foreign;
                None
            }
            Err(why) => Some(why),
        };
        if let Some(why) = stuck {
            draft.notices = vec![Notice::new(Trouble::DeletionError, why)];
        }
        self.publish(&mut app, &mut draft).await
    }

    /// A project that no longer permits the sources does not stand in the way.
    async fn admit_deletion(&mut self, app: &App, config: &Config) -> Result<Arc<Policy>, String> {
        let policy = self.policy(app, config)?;
        self.check_place(app, &policy)?;
        policy.user.clone().transpose()?;
        self.reach(&policy).await.map(|()| policy)
    }

    /// Goes as far as it can, and tells why it is stuck if it is.
    async fn tear_down(
        &mut self,
        app: &mut App,
        draft: &mut Draft,
        desired: &Arc<Desired>,
        policy: &Policy,
        since: Timestamp,
    ) -> Result<Option<String>, Interrupted> {
        let request = Request::deletion(policy);
        // A failure stays in view, and its pause keeps growing, while the next try runs.
        let earlier = app.status.conditions.iter().find(|condition| condition.kind == "DeletionError");
        let mut stuck = earlier.map(|condition| condition.message.clone());
        for _ in 0..MOST_ROUNDS {
            if self.is_stopping() {
                return Err(Interrupted::Stopping);
            }
            let (plan, _) = self.plan(desired, &draft.status.resources, policy, &request).await;
            let effects = match teardown(&plan, &draft.finalizers, since, app.approved_at()) {
                Teardown::Do(effects) => effects,
                Teardown::Remove(finalizer) => {
                    draft.finalizers.retain(|name| *name != finalizer);
                    stuck = None;
                    self.publish(app, draft).await?;
                    continue;
                }
                Teardown::Stuck(why, effects) if !effects.is_empty() && self.retry_due().is_some() => {
                    self.troubled = true;
                    self.schedule_retry();
                    stuck = Some(why);
                    effects
                }
                Teardown::Stuck(why, effects) => {
                    self.troubled |= !effects.is_empty();
                    return Ok(Some(why));
                }
                Teardown::Wait => {
                    self.troubled |= stuck.is_some();
                    return Ok(stuck);
                }
                Teardown::Done => return Err(Interrupted::Stopping),
            };
            let outcomes = self.execute(&effects, policy, &request.options, false).await;
            for (effect, outcome) in effects.iter().zip(outcomes) {
                if let Outcome::Failed(why) | Outcome::Unanswered(why) = outcome {
                    self.troubled = true;
                    return Ok(Some(format!("{}: {why}", effect.key)));
                }
            }
        }
        Err(Interrupted::Outdated)
    }
}
