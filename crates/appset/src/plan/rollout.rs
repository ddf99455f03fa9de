//! RollingSync: a step syncs once the earlier ones are healthy at the revisions that it is about to sync.

use std::collections::{BTreeMap, HashSet};

use serde_json::{Value, json};
use tiphys_object::Name;
use tiphys_spec::{
    HealthCode, Initiator, NameValue, Operation, RollingStep, SyncCode, SyncOperation, normalize_repo_url,
};

use super::{Action, Plan, Situation};
use crate::application::normal_spec;
use crate::error::{Result, invalid};
use crate::member::Activity;
use crate::{Member, Rendered};

/// What a source follows.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Origin {
    /// The project whose credentials read it.
    pub project: Name,
    /// The repository.
    pub url: String,
    /// The chart, if it is one.
    pub chart: Name,
    /// The `targetRevision`.
    pub revision: Name,
}

/// How far an Application has come in a rolling sync.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// It has a change to sync, or may have.
    Waiting,
    /// Its sync has been asked for.
    Pending,
    /// Its sync has begun, and it is not yet both synced and healthy.
    Progressing,
    /// It is both.
    Healthy,
}

impl Stage {
    /// Reads the word in a status.
    pub fn parse(word: &str) -> Option<Self> {
        [Self::Waiting, Self::Pending, Self::Progressing, Self::Healthy]
            .into_iter()
            .find(|it| format!("{it:?}") == word)
    }
}

#[derive(Debug)]
pub(crate) struct Standing {
    pub step: Option<usize>,
    pub stage: Stage,
    pub message: &'static str,
    pub revisions: Vec<String>,
    /// It waits for nothing but its turn.
    is_ready: bool,
}

/// The first step that selects these labels.
pub(crate) fn step_of(steps: &[RollingStep], labels: &Value) -> Option<usize> {
    steps.iter().position(|step| step.match_expressions.iter().all(|requirement| requirement.matches(labels)))
}

/// How many of a step's `size` Applications may be syncing.
pub(crate) fn most_at_once(step: &RollingStep, size: usize) -> Result<usize> {
    let Some(text) = step.max_update.as_ref().map(ToString::to_string) else { return Ok(size) };
    let most = match text.trim().strip_suffix('%') {
        Some(share) => share.parse().map(|share: usize| (size.saturating_mul(share) / 100).max(share.min(1))),
        None => text.trim().parse(),
    };
    most.map_err(|_| invalid(format!("maxUpdate {text:?} is neither a count nor a percentage")))
}

impl Situation<'_> {
    pub(super) fn roll(&self, plan: &mut Plan, rendered: &Rendered) {
        let steps = self.set.steps(self.controller);
        if steps.is_empty() {
            return;
        }
        // One that fails to render is still in its step.
        let unrendered = self.owned().filter(|(_, member)| !member.deleting && !rendered.faults.is_empty());
        let places = unrendered.map(|(name, member)| (name, step_of(steps, &member.labels)));
        let places: BTreeMap<_, _> =
            places.chain(rendered.applications.iter().map(|(name, it)| (name, it.step))).collect();
        for (name, step) in places {
            let is_settled = !matches!(plan.actions.get(name), Some(Action::Update(..)));
            let member = self.members.get(name).filter(|it| it.belongs_to(self.set) && !it.deleting && is_settled);
            plan.rollout.insert(name.clone(), self.standing(name, member, step));
        }

        let followed =
            |origin: &Origin| (normalize_repo_url(&origin.url), origin.chart.clone(), origin.revision.clone());
        let mut reached: BTreeMap<_, HashSet<&str>> = BTreeMap::new();
        for (position, step) in steps.iter().enumerate() {
            let within = || plan.rollout.iter().filter(|(_, standing)| standing.step == Some(position));
            let busy = within().filter(|(_, it)| matches!(it.stage, Stage::Pending | Stage::Progressing)).count();
            let room = most_at_once(step, within().count()).unwrap_or_default().saturating_sub(busy);
            // Projects with different credentials fetch apart, so an earlier step may not have seen the commit yet.
            let keeps_order = |member: &Member| {
                member.compared.iter().all(|(origin, revision)| {
                    reached.get(&followed(origin)).is_none_or(|seen| seen.iter().all(|seen| seen == revision))
                })
            };
            let ready = within().filter(|(_, it)| it.is_ready).filter_map(|(name, _)| self.members.get_key_value(name));
            for (name, member) in ready.filter(|(_, member)| keeps_order(member)).take(room) {
                plan.actions
                    .entry(name.clone())
                    .or_insert_with(|| Action::Sync(vec![("/operation", operation(member))]));
            }
            if within().any(|(_, standing)| standing.stage != Stage::Healthy) {
                return;
            }
            for (origin, revision) in
                within().filter_map(|(name, _)| self.members.get(name)).flat_map(|it| &it.compared)
            {
                reached.entry(followed(origin)).or_default().insert(revision);
            }
        }
    }

    fn standing(&self, name: &Name, member: Option<&Member>, step: Option<usize>) -> Standing {
        let revisions = member.iter().flat_map(|it| &it.compared).map(|(_, revision)| revision.clone()).collect();
        let at = |stage, message| Standing { step, stage, message, revisions, is_ready: false };
        let Some(member) = member else { return at(Stage::Waiting, "it does not match the template yet") };
        let is_behind = member.compared.is_empty()
            || member.compared.iter().any(|(origin, seen)| self.heads.get(origin).is_some_and(|head| head != seen));
        // Drift earns one more sync. A sync that leaves it out of sync does not.
        let was_synced = matches!(self.stages.get(name), Some(Stage::Pending | Stage::Progressing));
        match (member.operation, member.sync) {
            (Activity::Asked, _) => at(Stage::Pending, "its sync is about to begin"),
            (Activity::Running, _) => at(Stage::Progressing, "it is syncing"),
            (_, sync) if is_behind || sync == SyncCode::Unknown => at(Stage::Waiting, "it has not been compared yet"),
            (Activity::Failed, _) => at(Stage::Progressing, "its sync failed; push a fix, or sync it by hand"),
            (_, SyncCode::Synced) if member.health == HealthCode::Healthy => {
                at(Stage::Healthy, "it is synced and healthy")
            }
            (_, SyncCode::Synced) => at(Stage::Progressing, "it is synced, and not healthy yet"),
            (Activity::Succeeded, _) if was_synced => at(Stage::Progressing, "its sync left it out of sync"),
            _ if step.is_none() => at(Stage::Waiting, "no step selects it, so it is synced only by hand"),
            _ => Standing { is_ready: true, ..at(Stage::Waiting, "it waits for its turn") },
        }
    }
}

/// The revisions are named, so that a commit that arrives meanwhile cannot pass the earlier steps.
fn operation(member: &Member) -> Value {
    let spec = normal_spec(&member.body.unpack()["spec"]).unwrap_or_default();
    let revisions: Vec<_> = member.compared.iter().map(|(_, revision)| revision.clone()).collect();
    let (revision, revisions) =
        if spec.has_multiple_sources() { (String::new(), revisions) } else { (revisions.concat(), Vec::new()) };
    let (retry, policy) = (spec.automated_retry(), spec.sync_policy.unwrap_or_default());
    let prune = policy.automated.is_some_and(|automated| automated.prune);
    json!(Operation {
        sync: Some(SyncOperation {
            revision,
            revisions,
            prune,
            sync_options: policy.sync_options,
            ..Default::default()
        }),
        initiated_by: Initiator { username: "applicationset-controller".into(), automated: true },
        info: vec![NameValue { name: "Reason".into(), value: "Its step of the RollingSync has begun".into() }],
        retry,
    })
}
