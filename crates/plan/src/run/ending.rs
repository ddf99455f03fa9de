//! How an attempt ends: hooks are tidied away, and it is retried or goes into the history.

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::Timestamp;
use tiphys_object::{Name, ObjectKey};
use tiphys_spec::{ApplicationStatus, DeletePolicy, HistoryEntry, OperationPhase};

use super::{Next, Run, results, whole};
use crate::effect::hook_outcome;
use crate::order::Task;
use crate::{Deed, Effect, Live, Plan};

impl Run {
    /// Hooks that are still held though none of their phases is running.
    pub(super) fn finished_hooks<'a>(&self, tasks: &'a [Task]) -> impl Iterator<Item = &'a Arc<Live>> {
        let running: BTreeSet<ObjectKey> = self.results.running().map(|result| result.key()).collect();
        let done = tasks
            .iter()
            .filter(move |task| task.is_hook() && !running.contains(&task.entry.key) && !self.results.is_pending(task));
        done.filter_map(|task| task.entry.live.as_ref()).filter(|live| live.is_held())
    }

    /// Tidies each hook once, after the outcome that it stood for has been stored.
    pub(super) fn tidy(&self, mut effects: Vec<Effect>) -> Option<Next> {
        let mut seen = self.tidied.clone();
        effects.retain(|effect| tidying(effect).is_some_and(|tidying| seen.insert(tidying)));
        (!effects.is_empty() && !self.sync.dry_run).then(|| Next::Do { persist: true, batches: vec![effects] })
    }

    pub(super) fn abort(&mut self, plan: &Plan, tasks: &[Task], why: String, now: Timestamp) -> Next {
        let mut discards = Vec::new();
        for result in self.results.running_mut().filter(|result| result.hook_type.is_some()) {
            let hook = plan.get(&result.key()).and_then(|entry| entry.live.as_ref());
            let outcome = hook.filter(|_| result.status.is_some()).and_then(|hook| hook_outcome(hook));
            let is_standing = |hook: &&Arc<Live>| outcome.is_none() && !self.tidied.contains(&(hook.uid.clone(), true));
            match hook.filter(is_standing).and_then(|hook| Effect::discard(hook, None)) {
                // The result stays Running until the hook is gone, so that a crash cannot leave it behind.
                Some(discard) => discards.push(discard),
                None => results::settle(result, outcome.or(Some(Err("Terminated".into())))),
            }
        }
        self.tidy(discards).unwrap_or_else(|| self.conclude(tasks, OperationPhase::Failed, why, now))
    }

    /// Applies the hooks' delete policies, which follow the outcome of the whole attempt, and ends it.
    pub(super) fn conclude(&mut self, tasks: &[Task], phase: OperationPhase, message: String, now: Timestamp) -> Next {
        let succeeded = phase == OperationPhase::Succeeded;
        self.results.running_mut().filter(|_| succeeded).for_each(|result| results::settle(result, Some(Ok(()))));
        let deletes = |policy: &DeletePolicy| if succeeded { policy.on_success } else { policy.on_failure };
        let begun = tasks.iter().filter(|task| !self.results.is_pending(task));
        let cleanup = begun.filter_map(|task| Effect::clean_up(task.entry, deletes)).collect();
        self.tidy(cleanup).unwrap_or_else(|| self.finish(phase, message, now))
    }

    pub(super) fn finish(&mut self, phase: OperationPhase, mut message: String, now: Timestamp) -> Next {
        let (limit, count) = (self.state.operation.retry.limit, self.state.retry_count);
        self.state.finished_at = Some(whole(now));
        if phase != OperationPhase::Succeeded && !self.is_ending() && (limit < 0 || count < limit) {
            match self.state.operation.retry.delay(count + 1) {
                Ok(_) => {
                    self.state.retry_count += 1;
                    let due = self.retry_time().unwrap_or(now);
                    self.hold(format!("{message}. Retrying attempt #{} at {:.0}.", count + 1, due));
                    return Next::Wait(Some(due));
                }
                Err(error) => message = format!("{message} (not retried: retry.backoff: {error})"),
            }
        } else if phase != OperationPhase::Succeeded && count > 0 {
            message = format!("{message} (retried {count} times).");
        }
        (self.state.phase, self.state.message) = (phase, message);
        Next::Done
    }

    /// Puts the ended operation into `status`, with a history entry if it was a real and whole success.
    pub fn close(&self, status: &mut ApplicationStatus, history_limit: usize) {
        let state = &self.state;
        let deployed = state.phase == OperationPhase::Succeeded && !self.sync.dry_run && self.sync.resources.is_empty();
        if let Some(result) = state.sync_result.clone().filter(|_| deployed) {
            status.history.push(HistoryEntry {
                id: status.history.last().map_or(0, |last| last.id + 1),
                revision: result.revision,
                revisions: result.revisions,
                source: result.source,
                sources: result.sources,
                deploy_started_at: state.started_at,
                deployed_at: state.finished_at,
                initiated_by: state.operation.initiated_by.clone(),
            });
            status.history.drain(..status.history.len().saturating_sub(history_limit));
        }
        status.operation_state = Some(self.state());
    }
}

/// The hook that an effect tidies, and whether it deletes it.
pub(super) fn tidying(effect: &Effect) -> Option<(Name, bool)> {
    match &effect.deed {
        Deed::Release(hook) => Some((hook.uid.clone(), false)),
        Deed::Discard(hook, _) => Some((hook.uid.clone(), true)),
        _ => None,
    }
}
