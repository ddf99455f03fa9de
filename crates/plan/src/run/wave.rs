//! One wave of a sync: prunes, then the removal of old hooks, then applies, kind by kind.

use jiff::{SignedDuration, Timestamp};
use tiphys_spec::{OperationPhase, ResultCode};

use super::ending::tidying;
use super::results::settle;
use super::{Next, Run, Surroundings};
use crate::order::Task;
use crate::plan::holds_data;
use crate::{Action, Deed, Effect, Entry, Outcome};

/// An object that changes this often between being planned on and being deleted is given up on.
const MOST_OVERTAKINGS: u32 = 20;
/// A failed attempt runs its hooks again, which a hiccup of the server is not worth. A dead webhook still has to fail it.
const MOST_SETBACKS: u32 = 8;
const AFTER_A_SETBACK: SignedDuration = SignedDuration::from_millis(500);

impl Run {
    /// Starts the next part of a wave.
    pub(super) fn begin(&mut self, wave: &[Task], around: &Surroundings) -> Next {
        self.prune(wave, around).or_else(|| self.clear_old_hooks(wave)).unwrap_or_else(|| self.apply(wave))
    }

    fn prune(&mut self, wave: &[Task], around: &Surroundings) -> Option<Next> {
        let approved = self.sync.dry_run || (around.approved.is_some() && around.approved >= self.state.started_at);
        let unconfirmed = |task: &&Task| task.entry.action == Action::Prune { confirm: true } && !task.entry.is_going();
        if let Some(task) = wave.iter().find(unconfirmed).filter(|_| !approved) {
            self.hold(format!("waiting for pruning confirmation of {}", task.entry.key));
            return Some(Next::Wait(None));
        }
        let propagation = around.request.options.propagation.unwrap_or_default();
        let mut effects = Vec::new();
        for task in wave {
            match (&task.entry.action, &task.entry.live) {
                (Action::Hold(hold), _) => {
                    self.results.set(
                        task,
                        Some(ResultCode::PruneSkipped),
                        OperationPhase::Succeeded,
                        &format!("ignored ({hold})"),
                    );
                }
                (Action::Prune { .. }, _) if self.sync.dry_run => {
                    self.results.set(task, Some(ResultCode::Pruned), OperationPhase::Succeeded, "pruned (dry run)");
                }
                (Action::Prune { .. }, Some(live)) if live.deleting => {
                    self.results.set(task, Some(ResultCode::Pruned), OperationPhase::Running, "pruned");
                }
                (Action::Prune { .. }, Some(live)) => {
                    effects.push(self.promise(task, Deed::Prune(live.clone(), propagation)))
                }
                _ => {}
            }
        }
        (!effects.is_empty()).then(|| Next::Do { persist: false, batches: vec![effects] })
    }

    /// A hook is promised only once its predecessor is gone, so that after a crash any live hook is the promised one.
    fn clear_old_hooks(&mut self, wave: &[Task]) -> Option<Next> {
        let is_old = |task: &&Task| self.results.get(task).is_none() && replaces_hook(task.entry) && !self.sync.dry_run;
        let old: Vec<_> =
            wave.iter().filter(is_old).filter_map(|task| Some((task, task.entry.live.as_ref()?))).collect();
        let (first, _) = old.first()?;
        if let Some((task, why)) = old.iter().find_map(|(task, _)| Some((task, self.undeletable.get(&task.entry.key)?)))
        {
            let why = format!("the previous hook cannot be deleted: {why}");
            self.results.set(task, Some(ResultCode::SyncFailed), OperationPhase::Failed, &why);
            return Some(Next::Do { persist: false, batches: Vec::new() });
        }
        let standing = old.iter().filter(|(_, hook)| !hook.deleting || hook.is_held());
        let effects: Vec<Effect> =
            standing.filter_map(|(task, hook)| Effect::discard(hook, Some(task.phase()))).collect();
        self.hold(format!("waiting for deletion of hook {}", first.entry.key));
        Some(if effects.is_empty() { Next::Wait(None) } else { Next::Do { persist: false, batches: vec![effects] } })
    }

    fn apply(&mut self, wave: &[Task]) -> Next {
        let mut effects = Vec::new();
        let mut persist = false;
        for task in wave {
            let Entry { action, target: Some(target), live, .. } = task.entry else { continue };
            let progress = if self.sync.dry_run { OperationPhase::Succeeded } else { OperationPhase::Running };
            match action {
                Action::Await => {
                    self.results.set(task, Some(ResultCode::Synced), progress, &self.told(task.entry, "unchanged"))
                }
                Action::RunHook(_) if self.sync.dry_run || (live.is_some() && replaces_hook(task.entry)) => {
                    self.results.set(task, Some(ResultCode::Synced), progress, &self.told(task.entry, "created"));
                }
                Action::Apply(way) | Action::RunHook(way) => {
                    persist |= task.is_hook() || way.always_recreate;
                    effects.push(self.promise(task, Deed::Apply(target.clone(), live.clone(), *way)));
                }
                _ => {}
            }
        }
        let batches = effects.chunk_by(|a, b| a.key.kind == b.key.kind).map(<[Effect]>::to_vec).collect();
        Next::Do { persist, batches }
    }

    fn promise(&mut self, task: &Task, deed: Deed) -> Effect {
        self.results.set(task, None, OperationPhase::Running, "");
        Effect { key: task.entry.key.clone(), phase: Some(task.phase()), deed }
    }

    fn told(&self, entry: &Entry, what: &str) -> String {
        told(&entry.key, what, self.sync.dry_run)
    }

    /// Takes note of what came of an effect.
    pub fn record(&mut self, effect: &Effect, outcome: Outcome, now: Timestamp) {
        let outcome = match outcome {
            // The task stays promised, as after a crash, and the next plan shows what became of it.
            Outcome::Unanswered(why) if self.is_set_back() || self.setbacks < MOST_SETBACKS => {
                self.setbacks += u32::from(!self.is_set_back());
                self.repeat = Some((now.checked_add(AFTER_A_SETBACK).unwrap_or(now), why));
                return;
            }
            Outcome::Unanswered(why) | Outcome::Failed(why) => Outcome::Failed(why),
            answered => {
                self.setbacks = 0;
                answered
            }
        };
        self.tidied.extend(tidying(effect));
        let Some(phase) = effect.phase else { return };
        let outcome = match outcome {
            Outcome::Overtaken => {
                let count = self.overtaken.entry(effect.key.clone()).or_default();
                *count += 1;
                if *count <= MOST_OVERTAKINGS {
                    return;
                }
                Outcome::Failed("it keeps changing while it is being deleted".into())
            }
            outcome => outcome,
        };
        if let (Deed::Discard(..), Outcome::Failed(why)) = (&effect.deed, &outcome) {
            self.undeletable.insert(effect.key.clone(), why.clone());
        }
        let Some(result) = self.results.get_mut(&effect.key, phase) else { return };
        match (&effect.deed, outcome) {
            (_, Outcome::Failed(why)) => {
                result.status = Some(ResultCode::SyncFailed);
                settle(result, Some(Err(why)));
            }
            (Deed::Apply(_, before, _), outcome) => {
                let what = match before {
                    _ if outcome == Outcome::Recreated => "recreated",
                    Some(_) => "configured",
                    None => "created",
                };
                (result.status, result.message) =
                    (Some(ResultCode::Synced), told(&effect.key, what, self.sync.dry_run));
                settle(result, self.sync.dry_run.then_some(Ok(())));
                self.changed.insert(effect.key.clone(), now);
            }
            _ => (result.status, result.message) = (Some(ResultCode::Pruned), "pruned".into()),
        }
    }
}

/// Whether the entry is a hook whose earlier incarnation is deleted first.
fn replaces_hook(entry: &Entry) -> bool {
    let hook = entry.target.as_ref().and_then(|target| target.directives.hook.as_ref());
    hook.is_some_and(|hook| hook.delete.before_creation || entry.is_going()) && !holds_data(&entry.key)
}

/// In the form that kubectl uses.
fn told(key: &tiphys_object::ObjectKey, what: &str, dry_run: bool) -> String {
    let kind = format!("{}.{}", key.kind.kind.to_lowercase(), key.kind.group);
    format!("{}/{} {what}{}", kind.trim_end_matches('.'), key.name, if dry_run { " (dry run)" } else { "" })
}
