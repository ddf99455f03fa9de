//! Whether an automated sync starts.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use tiphys_spec::{
    ApplicationSpec, ApplicationStatus, Initiator, Operation, OperationPhase, OperationState, Source, SyncOperation,
    SyncOptions, SyncResource,
};

use crate::order::tasks;
use crate::room::fitting;
use crate::{Action, Entry, Plan, State};

/// What [`decide`] needs besides the plan.
pub struct Situation<'a> {
    /// The Application's spec.
    pub spec: &'a ApplicationSpec,
    /// Its status, with no operation running.
    pub status: &'a ApplicationStatus,
    /// The revisions that were planned.
    pub revisions: &'a [String],
    /// Whether they render from the same inputs as the [`baseline`]'s.
    pub same_inputs: bool,
    /// Whether an input that no revision pins, such as a remote base's branch, is known to have changed since.
    pub floated: bool,
    /// The pause before a self-heal, by the number of self-heals in a row before it.
    pub self_heal_delay: &'a dyn Fn(i64) -> Duration,
}

/// What automated sync does next.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Decision {
    /// Nothing.
    Idle,
    /// A self-heal is due at this time.
    Wait(Timestamp),
    /// There is work, and this is why it is not done.
    Refuse(String),
    /// This operation starts.
    Sync(Box<Operation>),
}

/// Whether it is neither a dry run nor somebody's pick of objects, which say nothing about the whole.
pub fn is_whole(operation: &Operation) -> bool {
    let is_automated = operation.initiated_by.automated;
    operation.sync.as_ref().is_some_and(|sync| !sync.dry_run && (sync.resources.is_empty() || is_automated))
}

/// The last operation, if it was a whole sync.
fn last_attempt(status: &ApplicationStatus) -> Option<(&OperationState, &SyncOperation)> {
    let state = status.operation_state.as_ref().filter(|state| state.sync_result.is_some())?;
    let sync = state.operation.sync.as_ref()?;
    is_whole(&state.operation).then_some((state, sync))
}

/// The sources and revisions of the last whole sync that was attempted.
pub fn baseline(status: &ApplicationStatus) -> Option<(&[Source], &[String])> {
    let attempted = last_attempt(status).and_then(|(state, _)| state.sync_result.as_ref());
    let deployed = || status.history.last().map(|entry| (entry.sources(), entry.revisions()));
    attempted.map(|result| (result.sources(), result.revisions())).or_else(deployed)
}

/// Decides on a [preview](crate::Request::preview). A sync starts only if it has something to execute.
pub fn decide(plan: &Plan, situation: &Situation, now: Timestamp) -> Decision {
    let Situation { spec, status, revisions, .. } = *situation;
    let Some(automated) = spec.automated() else { return Decision::Idle };
    let is_work = |entry: &&Entry| match entry.state {
        State::Missing | State::Differs(_) => true,
        State::Extra => automated.prune && matches!(entry.action, Action::Prune { .. }) && !entry.is_going(),
        _ => false,
    };
    let work = || plan.entries.iter().filter(is_work);
    if plan.obstacle().is_some() || !work().any(Entry::is_drift) {
        return Decision::Idle;
    }
    let declares =
        plan.entries.iter().any(|entry| !entry.auxiliary && entry.target.as_ref().is_some_and(|it| it.is_resource()));
    if !declares && !automated.allow_empty && work().any(|entry| entry.state == State::Extra) {
        return Decision::Refuse(format!(
            "{} declares no objects, so a sync would prune them all: set automated.allowEmpty if that is meant",
            revisions.join(", ")
        ));
    }

    let policy = spec.sync_policy.as_ref();
    let mut sync = SyncOperation {
        prune: automated.prune,
        sync_options: spec.sync_options().to_vec(),
        ..SyncOperation::default()
    };
    if spec.has_multiple_sources() {
        (sync.sources, sync.revisions) = (spec.sources.clone(), revisions.to_vec());
    } else {
        (sync.source, sync.revision) = (spec.source.clone(), revisions.concat());
    }
    let last = last_attempt(status);
    let same_metadata = last.and_then(|(state, _)| state.sync_result.as_ref()).is_none_or(|result| {
        result.managed_namespace_metadata.as_ref()
            == policy.and_then(|policy| policy.managed_namespace_metadata.as_ref())
    });
    let tried =
        baseline(status).filter(|(sources, _)| *sources == spec.sources() && same_metadata && !situation.floated);
    let same_revisions = tried.is_some_and(|(_, tried)| tried == revisions);
    let failed = last.filter(|(state, _)| state.phase != OperationPhase::Succeeded);
    // A new commit, or an option that may be the cure, earns another try.
    if let Some((state, asked)) = failed
        && same_revisions
        && (asked.sync_options == sync.sync_options || !state.operation.initiated_by.automated)
    {
        return Decision::Refuse(format!("the sync to {} failed: {}", revisions.join(", "), state.message));
    }
    if failed.is_none() && (same_revisions || (tried.is_some() && situation.same_inputs)) {
        if !automated.self_heal {
            return Decision::Idle;
        }
        let streak = last.map_or(0, |(_, asked)| asked.auto_heal_attempts_count);
        let finished = last.and_then(|(state, _)| state.finished_at).filter(|_| streak > 0);
        let due = finished.and_then(|at| at.checked_add((situation.self_heal_delay)(streak)).ok());
        if let Some(due) = due.filter(|due| *due > now) {
            return Decision::Wait(due);
        }
        sync.auto_heal_attempts_count = streak.saturating_add(1);
        let in_order = tasks(plan, &SyncOptions::default(), &mut BTreeMap::new());
        sync.resources = fitting(in_order.iter().map(|task| task.entry).filter(is_work).map(selection));
        // An empty selection would mean everything, with hooks.
        if sync.resources.is_empty() {
            return Decision::Idle;
        }
    }
    Decision::Sync(Box::new(Operation {
        sync: Some(sync),
        initiated_by: Initiator { automated: true, ..Initiator::default() },
        retry: spec.automated_retry(),
        info: Vec::new(),
    }))
}

fn selection(Entry { key, .. }: &Entry) -> SyncResource {
    SyncResource {
        group: key.kind.group.to_string(),
        kind: key.kind.kind.to_string(),
        namespace: key.namespace.to_string(),
        name: key.name.to_string(),
    }
}
