//! A plan as an Application's status shows it.

use std::collections::BTreeSet;

use tiphys_diff::Changes;
use tiphys_spec::{Gate, HealthCode, HealthStatus, ResourceStatus, SyncCode};

use crate::plan::NO_NAMESPACE;
use crate::{Action, Entry, Observed, Plan, Policy, State, Unknown};

/// The type of a condition. Its name is the one in the status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trouble {
    /// The manifests or the live objects cannot be had.
    ComparisonError,
    /// The deletion cannot go on.
    DeletionError,
    /// An automated sync waits for other applications.
    DependencyWaiting,
    /// The server does not store a declared field.
    DroppedFieldWarning,
    /// A declared object's kind is excluded.
    ExcludedResourceWarning,
    /// An option or annotation is not understood.
    InvalidOptionWarning,
    /// The Application cannot be acted on.
    InvalidSpecError,
    /// The destination namespace holds objects of no application.
    OrphanedResourceWarning,
    /// An object is declared more than once.
    RepeatedResourceWarning,
    /// An object is no longer declared, and no sync will delete it.
    RetainedResourceWarning,
    /// A declared object belongs to another application.
    SharedResourceWarning,
    /// Automated sync has given up or refuses to start.
    SyncError,
    /// An automated sync waits for a sync window.
    SyncWindowWaiting,
    /// A fault in Tiphys itself.
    UnknownError,
}

/// A condition, without its time.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Notice {
    /// Its type.
    pub trouble: Trouble,
    /// What is the matter, and where.
    pub message: String,
}

impl Notice {
    /// A condition of this type.
    pub fn new(trouble: Trouble, message: impl Into<String>) -> Self {
        Self { trouble, message: message.into() }
    }
}

/// The parts of a status that follow from a plan.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report {
    /// Whether a sync would change anything.
    pub sync: SyncCode,
    /// The worst health among the objects.
    pub health: HealthCode,
    /// One line for each object.
    pub resources: Vec<ResourceStatus>,
    /// Conditions.
    pub notices: Vec<Notice>,
}

impl Plan {
    /// Describes a [preview](crate::Request::preview). With `with_health`, each resource carries its own.
    pub fn report(&self, observed: &Observed, policy: &Policy, with_health: bool) -> Report {
        let unknown: BTreeSet<&Unknown> = self.unknowns().map(|(_, unknown)| unknown).collect();
        let sync = match self.entries.iter().any(Entry::is_drift) {
            true if self.obstacle().is_none() => SyncCode::OutOfSync,
            _ if !unknown.is_empty() => SyncCode::Unknown,
            _ => SyncCode::Synced,
        };
        let errors = unknown.into_iter().map(|unknown| Notice::new(Trouble::ComparisonError, unknown.to_string()));
        // The list is the inventory, and what was never seen or applied must be able to leave it with its manifest.
        let is_listed = |entry: &&Entry| match entry.state {
            State::Hook => entry.live.is_some(),
            State::Unknown(_) => entry.live.is_some() || observed.inventory.contains_key(&entry.key),
            _ => true,
        };
        let listed = self.entries.iter().filter(|entry| !entry.auxiliary).filter(is_listed);
        Report {
            sync,
            health: self.health(),
            resources: listed.map(|entry| resource(entry, observed, policy, with_health)).collect(),
            notices: errors
                .chain(self.shared(policy))
                .chain(self.entries.iter().filter_map(|entry| remark(entry, observed, policy)))
                .collect(),
        }
    }

    /// A warning for each declared object that another application tracks.
    pub(crate) fn shared(&self, policy: &Policy) -> impl Iterator<Item = Notice> {
        self.entries.iter().filter(|entry| entry.target.as_ref().is_some_and(|target| target.is_resource())).filter_map(
            |entry| {
                let other = entry.live.as_ref()?.instance().filter(|other| *other != policy.instance)?;
                let message = format!("{} is part of applications {} and {other}", entry.key, policy.instance);
                Some(Notice::new(Trouble::SharedResourceWarning, message))
            },
        )
    }

    /// The worst health among the objects. Absent ones do not count, unless all are absent.
    pub fn health(&self) -> HealthCode {
        let is_resource =
            |entry: &&Entry| entry.directives().is_none_or(|it| it.hook.is_none() && !it.skip) && !entry.auxiliary;
        let resources = || self.entries.iter().filter(is_resource);
        if resources().next().is_some() && resources().all(|entry| entry.state == State::Missing) {
            return HealthCode::Missing;
        }
        let health = |entry: &Entry| match (&entry.state, &entry.live) {
            (State::Unknown(_), None) => Some(HealthCode::Unknown),
            (_, Some(live)) if !live.directives()?.ignore_health => Some(live.health()?.status),
            _ => None,
        };
        resources().filter_map(health).max().unwrap_or(HealthCode::Healthy)
    }
}

fn resource(entry: &Entry, observed: &Observed, policy: &Policy, with_health: bool) -> ResourceStatus {
    let options = entry.directives().map(|directives| directives.sync_options.or(&policy.options));
    let Entry { key, state, action, .. } = entry;
    let remembered = observed.inventory.get(key).filter(|_| entry.version().is_empty());
    let missing =
        || (*state == State::Missing).then(|| HealthStatus { status: HealthCode::Missing, ..Default::default() });
    ResourceStatus {
        group: key.kind.group.to_string(),
        version: remembered.map_or(entry.version(), |version| version).to_owned(),
        kind: key.kind.kind.to_string(),
        namespace: key.namespace.to_string(),
        name: key.name.to_string(),
        status: match state {
            State::InSync(_) => Some(SyncCode::Synced),
            State::Missing | State::Differs(_) | State::Extra => Some(SyncCode::OutOfSync),
            State::Unknown(_) => Some(SyncCode::Unknown),
            State::Hook => None,
        },
        health: with_health
            .then(|| entry.live.as_ref().and_then(|live| live.health_status()).or_else(missing))
            .flatten(),
        hook: entry.directives().is_some_and(|directives| directives.hook.is_some()),
        sync_wave: entry.wave().into(),
        requires_pruning: matches!(action, Action::Prune { .. }),
        requires_deletion_confirmation: options.is_some_and(|it| [it.prune, it.delete].contains(&Some(Gate::Confirm))),
        extraneous: *state == State::Extra,
        pruning_disabled: matches!(action, Action::Hold(_)),
        ignore_extraneous: entry.ignore_extraneous,
    }
}

fn remark(entry: &Entry, observed: &Observed, policy: &Policy) -> Option<Notice> {
    let key = &entry.key;
    let validates = || entry.directives().is_none_or(|it| it.sync_options.or(&policy.options).validate != Some(false));
    let (trouble, message) = match (&entry.state, &entry.action) {
        _ if observed.lacks_namespace(key) => (Trouble::InvalidSpecError, format!("{key}: {NO_NAMESPACE}")),
        (State::InSync(Changes(dropped)), _) if !dropped.is_empty() && validates() => {
            (Trouble::DroppedFieldWarning, format!("{key}: the server does not store {}", dropped.join(", ")))
        }
        // That is how a user says that a kept object needs no reminder.
        _ if entry.ignore_extraneous => return None,
        (_, Action::Hold(hold)) => {
            (Trouble::RetainedResourceWarning, format!("{key} is not in Git and is kept: {}", hold.cause()))
        }
        _ => return None,
    };
    Some(Notice::new(trouble, message))
}
