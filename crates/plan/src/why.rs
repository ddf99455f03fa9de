//! Why an application is out of sync, unhealthy or not syncing.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tiphys_diff::FieldChange;
use tiphys_spec::{ApplicationSpec, ApplicationStatus, Condition, HealthCode, OperationPhase, SyncCode};

use crate::glance::STATUS_REASON;
use crate::outline::discreet;
use crate::{Action, Entry, Live, Memo, Plan, Policy, Reference, State, Tree};

const MOST_OF_A_TOPIC: usize = 5;
const MOST_FIELDS: usize = 3;
const LONGEST_VALUE: usize = 60;

/// An application's state, with its causes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Why {
    /// The Application's name.
    pub name: String,
    /// The Application's namespace.
    pub namespace: String,
    /// Whether it is as Git declares.
    pub sync: SyncCode,
    /// Its health.
    pub health: HealthCode,
    /// Nothing is wrong. The reasons are then only notes.
    pub well: bool,
    /// The gravest first.
    pub reasons: Vec<Reason>,
    /// What last caused an evaluation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub woken: Option<Waking>,
}

/// One cause.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reason {
    /// What it is the cause of.
    pub topic: Topic,
    /// A whole sentence, which names the object.
    pub message: String,
    /// The object that it is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub object: Option<Reference>,
}

/// What a [`Reason`] explains.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Topic {
    /// It cannot be compared, or its last sync failed.
    Error,
    /// An object is not healthy.
    Health,
    /// An object is not as Git declares.
    Drift,
    /// No sync is starting, or one is held up.
    Waiting,
    /// Worth knowing, and no fault.
    Note,
}

/// A cause of an evaluation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Waking {
    /// What happened.
    pub cause: String,
    /// When.
    pub at: Timestamp,
}

/// What is known of an application whose state is to be explained.
pub struct Case<'a> {
    /// Its spec.
    pub spec: &'a ApplicationSpec,
    /// Its status.
    pub status: &'a ApplicationStatus,
    /// Its preview with what that was made from, if it can be planned.
    pub planned: Option<(&'a Plan, &'a Policy, &'a Memo)>,
    /// Its objects and what they own.
    pub tree: &'a Tree,
    /// When the next self-heal is due, if one is waited for.
    pub heal_due: Option<Timestamp>,
    /// `skip-reconcile` is set on it or on its cluster.
    pub paused: bool,
}

impl Reason {
    fn new(topic: Topic, message: impl Into<String>) -> Self {
        Self { topic, message: message.into(), object: None }
    }
}

impl Case<'_> {
    /// The explanation. The name and the last waking are left to the caller.
    pub fn why(&self) -> Why {
        let ApplicationStatus { sync, health, conditions, .. } = self.status;
        let mut all: Vec<Reason> = conditions.iter().map(condition).collect();
        all.extend(self.operation());
        all.extend(self.ailments());
        all.extend(self.planned.iter().flat_map(|(plan, policy, memo)| {
            plan.entries.iter().filter(|entry| entry.is_drift()).map(|entry| drift(entry, policy, memo))
        }));
        all.extend(self.standstill(&all).map(|message| Reason::new(Topic::Waiting, message)));
        all.sort_by_key(|reason| reason.topic);
        let mut reasons = Vec::new();
        for alike in all.chunk_by(|a, b| a.topic == b.topic) {
            reasons.extend(alike.iter().take(MOST_OF_A_TOPIC).cloned());
            let more = alike.len().checked_sub(MOST_OF_A_TOPIC).filter(|more| *more > 0);
            reasons.extend(more.map(|more| Reason::new(alike[0].topic, format!("and {more} more"))));
        }
        let well = (sync.status, health.status) == (SyncCode::Synced, HealthCode::Healthy)
            && reasons.iter().all(|reason| reason.topic == Topic::Note);
        Why { sync: sync.status, health: health.status, well, reasons, ..Why::default() }
    }

    fn operation(&self) -> Option<Reason> {
        let state = self.status.operation_state.as_ref()?;
        let message = &state.message;
        match (state.phase, state.finished_at) {
            (OperationPhase::Succeeded, _) => None,
            (phase, _) if phase.is_finished() => {
                // Once Git and the cluster agree, a failure is only history.
                let topic = if self.status.sync.status == SyncCode::Synced { Topic::Note } else { Topic::Error };
                let is_told = self.status.conditions.iter().any(|condition| condition.kind == "SyncError");
                (!is_told).then(|| Reason::new(topic, format!("the last sync failed: {message}")))
            }
            (_, Some(failed)) => {
                let pause = state.operation.retry.delay(state.retry_count).unwrap_or_default();
                let due = failed.checked_add(pause).unwrap_or(failed);
                Some(Reason::new(Topic::Waiting, format!("the sync backs off until {due}: {message}")))
            }
            _ => Some(Reason::new(Topic::Waiting, format!("a sync is running: {message}").trim_end_matches(": "))),
        }
    }

    /// Each unhealthy object of the application's own, with the worst of what it owns.
    fn ailments(&self) -> Vec<Reason> {
        let Some((plan, ..)) = self.planned else { return Vec::new() };
        let is_ill = |live: &&Live| live.health().is_some_and(|health| health.status != HealthCode::Healthy);
        let counts = |live: &&Live| live.directives().is_some_and(|it| it.hook.is_none() && !it.ignore_health);
        let nodes = || self.tree.nodes.iter().map(AsRef::as_ref);
        let mut roots: Vec<&Live> =
            nodes().filter(|live| plan.get(&live.key).is_some()).filter(is_ill).filter(counts).collect();
        roots.sort_by_key(|live| std::cmp::Reverse(live.health().map(|health| health.status)));
        let explain = |(position, root): (usize, &Live)| {
            // A tree lists owners before what they own. Only the first few are ever shown.
            let mut family = BTreeSet::from([root.identity()]);
            let searched = (position < MOST_OF_A_TOPIC).then(nodes).into_iter().flatten();
            let below = searched
                .filter(|live| live.owners.iter().any(|it| family.contains(it)) && family.insert(live.identity()));
            let worst =
                below.filter(is_ill).max_by_key(|it| (it.key.kind.kind == "Pod", it.health().map(|it| it.status)));
            let culprit = worst.unwrap_or(root);
            Reason {
                topic: Topic::Health,
                message: [Some(root), worst].into_iter().flatten().map(symptom).collect::<Vec<_>>().join("; "),
                object: Some(Reference::new(&culprit.key, &culprit.version)),
            }
        };
        roots.into_iter().enumerate().map(explain).collect()
    }

    /// Why nothing is done about a drift, unless another reason says so.
    fn standstill(&self, told: &[Reason]) -> Option<String> {
        if self.paused {
            return Some("it is paused by the annotation argocd.argoproj.io/skip-reconcile".into());
        }
        let (plan, ..) = self.planned?;
        let drifts = || plan.entries.iter().filter(|entry| entry.is_drift());
        if drifts().next().is_none() || told.iter().any(|it| matches!(it.topic, Topic::Error | Topic::Waiting)) {
            return None;
        }
        Some(match (self.spec.automated(), self.heal_due) {
            (None, _) => "automated sync is off, so it waits for a sync by hand".into(),
            (_, Some(due)) => format!("it keeps drifting, so self-heal backs off until {due}"),
            (Some(automated), _) if !automated.prune && drifts().all(|entry| entry.state == State::Extra) => {
                "automated.prune is off, so it waits for a sync by hand that prunes".into()
            }
            (Some(automated), _) if !automated.self_heal => {
                "automated.selfHeal is off, so it waits for a new commit or a sync by hand".into()
            }
            _ => "an automated sync is about to start".into(),
        })
    }
}

fn condition(Condition { kind, message, .. }: &Condition) -> Reason {
    let topics = [("Error", Topic::Error), ("Waiting", Topic::Waiting)];
    Reason::new(
        topics.into_iter().find(|(end, _)| kind.ends_with(end)).map_or(Topic::Note, |(_, topic)| topic),
        message,
    )
}

fn symptom(live: &Live) -> String {
    let health = live.health_status().unwrap_or_default();
    let reason = live.glance.as_ref().and_then(|glance| glance.fact(STATUS_REASON)).unwrap_or_default();
    let parts = [&format!("{} is {}", live.key, health.status), reason, &health.message];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ")
}

fn drift(entry: &Entry, policy: &Policy, memo: &Memo) -> Reason {
    let key = &entry.key;
    let message = match (&entry.state, &entry.action) {
        (_, Action::Refuse(why)) => format!("{key} cannot be synced: {why}"),
        (State::Differs(places), _) => {
            let changes = memo.explain(entry, policy, &policy.options).unwrap_or_default().changes;
            let mut fields: Vec<String> = changes.into_iter().map(|it| field(&discreet(key, it))).collect();
            if fields.is_empty() {
                fields.clone_from(&places.0);
            }
            let more = fields.split_off(fields.len().min(MOST_FIELDS)).len();
            fields.extend((more > 0).then(|| format!("and {more} more")));
            format!("{key} differs: {}", fields.join("; "))
        }
        (State::Extra, _) => format!("{key} is no longer in Git, and is due for pruning"),
        _ => format!("{key} is in Git and does not exist"),
    };
    Reason { topic: Topic::Drift, message, object: Some(Reference::new(key, entry.version())) }
}

fn field(FieldChange { path, before, after, manager }: &FieldChange) -> String {
    let short = |value: &Value| match value.to_string() {
        _ if value.is_null() => "absent".to_owned(),
        text if text.len() > LONGEST_VALUE => format!("{}…", &text[..text.floor_char_boundary(LONGEST_VALUE)]),
        text => text,
    };
    let by = if manager.is_empty() { String::new() } else { format!(" (set by {manager})") };
    format!("{path} is {}{by} and in Git {}", short(before), short(after))
}
