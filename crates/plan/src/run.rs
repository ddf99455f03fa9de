//! A sync in progress, as a state and a step function.

mod ending;
mod gate;
mod results;
mod wave;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::Timestamp;
use tiphys_object::{Name, ObjectKey};
use tiphys_spec::{
    ApplicationSpec, Operation, OperationPhase, OperationState, ResourceResult, ResultCode, Source, SyncOperation,
    SyncPhase, SyncResult,
};

use self::gate::{Stages, is_before, last_stage_has_hooks};
use self::results::Results;
use crate::order::{Task, tasks};
use crate::{Action, Effect, Plan, Policy, Request};

/// What a step needs to know besides the plan.
pub struct Surroundings<'a> {
    /// The application's policy.
    pub policy: &'a Policy,
    /// What the plan was asked for.
    pub request: &'a Request,
    /// When somebody last approved deletions.
    pub approved: Option<Timestamp>,
    /// Claims that stay Pending until a pod uses them.
    pub awaiting_consumer: &'a BTreeSet<ObjectKey>,
    /// How long a health that nobody confirmed is distrusted after a change.
    pub settle_time: Duration,
}

/// What the executor does next.
#[derive(Debug)]
pub enum Next {
    /// Execute the batches in order, each concurrently; [record](Run::record) every outcome; plan and step again.
    Do {
        /// The state has to be stored first.
        persist: bool,
        /// The effects.
        batches: Vec<Vec<Effect>>,
    },
    /// Store the state, and step again when the plan changes or at this time.
    Wait(Option<Timestamp>),
    /// The operation has ended.
    Done,
}

/// One operation, from its request to its end.
pub struct Run {
    /// Everything but the results.
    state: OperationState,
    sync: SyncOperation,
    results: Results,
    /// Why the operation is being ended early.
    ending: Option<String>,
    prune_waves: BTreeMap<ObjectKey, i64>,
    /// The objects that every sync deletes and creates again.
    recreates: BTreeSet<ObjectKey>,
    /// When objects were changed.
    changed: BTreeMap<ObjectKey, Timestamp>,
    /// Hooks, by UID, that were released (false) or discarded (true), with or without success.
    tidied: BTreeSet<(Name, bool)>,
    /// How often each object changed between being planned on and being deleted.
    overtaken: BTreeMap<ObjectKey, u32>,
    /// Earlier hooks that the server would not delete, with its reason.
    undeletable: BTreeMap<ObjectKey, String>,
    /// How many steps in a row had a write go unanswered, with none done since.
    setbacks: u32,
    /// When the writes that went unanswered are made again, and the last one's error.
    repeat: Option<(Timestamp, String)>,
}

impl Run {
    /// Begins `operation`. It has no revisions until it is [aimed](Self::aim).
    pub fn start(operation: Operation, now: Timestamp) -> Self {
        Self::resume(OperationState { operation, started_at: Some(whole(now)), ..OperationState::default() })
    }

    /// Goes on from a stored state.
    pub fn resume(mut state: OperationState) -> Self {
        let stored = state.sync_result.as_mut().map(|result| std::mem::take(&mut result.resources));
        Self {
            sync: state.operation.sync.clone().unwrap_or_default(),
            ending: (state.phase == OperationPhase::Terminating).then(|| "Operation terminated".to_owned()),
            results: Results::new(stored.unwrap_or_default()),
            state,
            prune_waves: BTreeMap::new(),
            recreates: BTreeSet::new(),
            changed: BTreeMap::new(),
            tidied: BTreeSet::new(),
            overtaken: BTreeMap::new(),
            undeletable: BTreeMap::new(),
            setbacks: 0,
            repeat: None,
        }
    }

    /// The state to store.
    pub fn state(&self) -> OperationState {
        let mut state = self.state.clone();
        state.sync_result.iter_mut().for_each(|result| result.resources = self.results.all().to_vec());
        state
    }

    /// The state without its results.
    pub fn outline(&self) -> &OperationState {
        &self.state
    }

    /// The objects whose results are all that keeps them from being recreated twice.
    pub fn recreates(&self) -> &BTreeSet<ObjectKey> {
        &self.recreates
    }

    /// What was asked for.
    pub fn sync(&self) -> &SyncOperation {
        &self.sync
    }

    /// The sources to sync: the operation's own or the spec's, each with the revision that was asked for.
    pub fn asked_sources<'a>(&'a self, spec: &'a ApplicationSpec) -> Vec<(&'a Source, &'a str)> {
        let Operation { retry, initiated_by, .. } = &self.state.operation;
        let own = self.sync.sources();
        // With `retry.refresh` a retry takes the spec as it is by then, unless somebody chose other sources.
        let follows = retry.refresh && self.state.retry_count > 0 && (own.is_empty() || initiated_by.automated);
        let sources = if follows || own.is_empty() { spec.sources() } else { own };
        // `revision` does not say which of several sources it is meant for.
        let revisions = if sources.len() > 1 { &self.sync.revisions } else { self.sync.revisions() };
        let asked = revisions.iter().map(String::as_str).filter(|_| !follows).chain(std::iter::repeat(""));
        let revision = |(source, asked): (&'a Source, &'a str)| {
            (source, if asked.is_empty() { &source.target_revision } else { asked })
        };
        sources.iter().zip(asked).map(revision).collect()
    }

    /// Fixes the sources and revisions, which then hold for the whole attempt.
    pub fn aim(&mut self, spec: &ApplicationSpec, revisions: Vec<String>) {
        let sources: Vec<Source> = self.asked_sources(spec).into_iter().map(|(source, _)| source.clone()).collect();
        let metadata = spec.sync_policy.as_ref().and_then(|policy| policy.managed_namespace_metadata.clone());
        let result = SyncResult { managed_namespace_metadata: metadata, ..SyncResult::default() };
        let many = sources.len() > 1
            || !self.sync.sources.is_empty()
            || (self.sync.source.is_none() && spec.has_multiple_sources());
        self.state.sync_result = Some(match many {
            true => SyncResult { sources, revisions, ..result },
            false => SyncResult { source: sources.into_iter().next(), revision: revisions.concat(), ..result },
        });
    }

    /// Ends the operation early, as Failed with this message. Running hooks are deleted.
    pub fn end(&mut self, why: &str) {
        self.ending.get_or_insert_with(|| why.to_owned());
        self.state.phase = OperationPhase::Terminating;
    }

    /// Whether the operation is being ended early.
    pub fn is_ending(&self) -> bool {
        self.ending.is_some()
    }

    /// Whether a newer commit may end it: it is automated, and no hook is running.
    pub fn gives_way(&self) -> bool {
        self.state.operation.initiated_by.automated && !self.results.running().any(|result| result.hook_type.is_some())
    }

    /// The time of the next attempt, while one is awaited. Once that has come, the attempt starts afresh.
    pub fn await_retry(&mut self, now: Timestamp) -> Option<Timestamp> {
        let due = self.retry_time().filter(|_| !self.is_ending())?;
        if due > now {
            return Some(due);
        }
        self.state.finished_at = None;
        self.state.sync_result.take_if(|_| self.state.operation.retry.refresh);
        *self = Self::resume(self.state.clone());
        None
    }

    fn retry_time(&self) -> Option<Timestamp> {
        self.state.finished_at?.checked_add(self.state.operation.retry.delay(self.state.retry_count).ok()?).ok()
    }

    /// Says what the operation waits for, when that is not in the plan.
    pub fn hold(&mut self, why: String) {
        self.state.message = why;
    }

    /// Whether a write went unanswered. The batches after it may need it, and are left to a later step.
    pub fn is_set_back(&self) -> bool {
        self.repeat.is_some()
    }

    /// Whether the attempt has done or begun anything.
    pub fn has_begun(&self) -> bool {
        !self.results.all().is_empty()
    }

    /// Ends the attempt because it cannot be planned.
    pub fn give_up(&mut self, why: String, now: Timestamp) -> Next {
        match self.ending.clone() {
            Some(ending) => self.finish(OperationPhase::Failed, ending, now),
            None => self.finish(OperationPhase::Error, why, now),
        }
    }

    /// Works out what comes next from the present plan.
    pub fn step(&mut self, plan: &Plan, around: &Surroundings, now: Timestamp) -> Next {
        self.repeat.take_if(|(due, _)| *due <= now);
        if let Some((due, why)) = self.repeat.clone() {
            self.hold(format!("waiting to write again: {why}"));
            return Next::Wait(Some(due));
        }
        self.results.follow_scopes(plan);
        let tasks = tasks(plan, &around.request.options, &mut self.prune_waves);
        let recreated = plan.entries.iter().filter(|it| matches!(it.action, Action::Apply(way) if way.always_recreate));
        self.recreates.extend(recreated.map(|entry| entry.key.clone()));
        if let Some(why) = self.ending.clone() {
            return self.abort(plan, &tasks, why, now);
        }
        if let Some(unknown) = plan.obstacle() {
            if !self.has_begun() {
                return self.give_up(format!("ComparisonError: {unknown}"), now);
            }
            self.hold(format!("waiting: {unknown}"));
            return Next::Wait(None);
        }
        if let Some(refusal) = self.refusal(plan, &tasks, around) {
            return self.conclude(&tasks, OperationPhase::Failed, refusal, now);
        }
        // A last wave without hooks is not awaited, so its health cannot fail the sync either.
        let is_ahead = |task: &Task| task.phase() != SyncPhase::SyncFail && self.results.is_pending(task);
        let gated = tasks.iter().any(is_ahead) || last_stage_has_hooks(&tasks);
        let stages: Stages = tasks.iter().map(|task| ((task.entry.key.clone(), task.phase()), task.stage)).collect();
        let ahead = tasks.iter().find(|task| is_ahead(task)).map(|task| task.stage);
        let settles = self.observe(plan, around, now, |result| {
            result.hook_type.is_some() || (gated && is_before(result, &stages, ahead))
        });
        if let Some(next) = self.tidy(self.finished_hooks(&tasks).map(Effect::release).collect()) {
            return next;
        }

        let failure = self.results.failure();
        let is_due = |task: &&Task| (task.phase() == SyncPhase::SyncFail) == failure.is_some();
        let pending: Vec<Task> =
            tasks.iter().filter(is_due).filter(|task| self.results.is_pending(task)).copied().collect();
        let stage = pending.first().map(|task| task.stage);
        let holds_up = |result: &ResourceResult| {
            (result.hook_type.is_some() || (gated && failure.is_none())) && is_before(result, &stages, stage)
        };
        if let Some(awaited) = self.awaited(holds_up) {
            self.hold(awaited);
            return Next::Wait(settles);
        }
        match (stage, failure) {
            (Some(stage), _) => {
                let wave: Vec<Task> =
                    pending.into_iter().filter(|task| task.stage == stage || self.sync.dry_run).collect();
                self.begin(&wave, around)
            }
            (None, Some(failure)) => self.conclude(&tasks, OperationPhase::Failed, failure, now),
            (None, None) => {
                self.conclude(&tasks, OperationPhase::Succeeded, "successfully synced (all tasks run)".into(), now)
            }
        }
    }

    /// Fails every task that may not be done, so that the sync stops before its next write.
    fn refusal(&mut self, plan: &Plan, tasks: &[Task], around: &Surroundings) -> Option<String> {
        if self.state.operation.sync.is_none() {
            return Some("the operation asks for nothing: set operation.sync".into());
        }
        if around.request.options.fail_on_shared_resource == Some(true)
            && let Some(shared) = plan.shared(around.policy).next()
        {
            return Some(format!("Shared resource found: {}", shared.message));
        }
        let mut reasons = BTreeSet::new();
        for task in tasks {
            if let Action::Refuse(reason) = &task.entry.action {
                self.results.set(task, Some(ResultCode::SyncFailed), OperationPhase::Failed, reason);
                reasons.insert(format!("{}: {reason}", task.entry.key));
            }
        }
        (!reasons.is_empty())
            .then(|| format!("one or more synchronization tasks are not valid: {}", results::digest(reasons)))
    }
}

/// Stored times have whole seconds.
pub fn whole(time: Timestamp) -> Timestamp {
    Timestamp::from_second(time.as_second()).unwrap_or(time)
}
