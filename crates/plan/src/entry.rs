//! One line of a plan: what is true of an object, and what will be done about it.

use std::fmt;
use std::sync::Arc;

use tiphys_diff::Changes;
use tiphys_object::ObjectKey;
use tiphys_spec::{Directives, Propagation};

use crate::{Live, Policy, Target};

/// One object in a plan.
#[derive(Clone, Debug)]
pub struct Entry {
    /// Which object.
    pub key: ObjectKey,
    /// What is true.
    pub state: State,
    /// What will be done.
    pub action: Action,
    /// Its manifest, if it is declared.
    pub target: Option<Arc<Target>>,
    /// The object, if it exists.
    pub live: Option<Arc<Live>>,
    /// It is the destination namespace, which the application creates and does not own.
    pub auxiliary: bool,
    /// As an extra object it does not make the application OutOfSync.
    pub ignore_extraneous: bool,
}

/// How an object relates to Git.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum State {
    /// It is as declared, but for these fields, which the server does not store.
    InSync(Changes),
    /// It is declared and does not exist.
    Missing,
    /// It exists and differs.
    Differs(Changes),
    /// It is tracked and no longer declared.
    Extra,
    /// A hook, or a manifest that asks to be skipped. It has no sync status.
    Hook,
    /// It cannot be told.
    Unknown(Unknown),
}

/// Why an object's state cannot be told.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum Unknown {
    /// Its content has to be read first.
    #[error("an object keeps changing while it is read")]
    NeedsContent,
    /// The server has to be asked what an apply would do.
    #[error("an object keeps changing while it is compared")]
    NeedsDryRun,
    /// The dry run got no answer, as when an admission webhook is down. A sync applies the object, which does no harm
    /// and may be what mends the webhook.
    #[error("{0}")]
    Untried(String),
    /// Something is wrong, as the message says.
    #[error("{0}")]
    Because(String),
}

/// What a sync or deletion does with an object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// It is no part of the request.
    Nothing,
    /// It needs no write, and its wave waits for its health.
    Await,
    /// It is written.
    Apply(Way),
    /// It is created in its phases.
    RunHook(Way),
    /// It is deleted.
    Prune {
        /// Only after somebody approves.
        confirm: bool,
    },
    /// It is extra, and stays.
    Hold(Hold),
    /// The sync fails on it before doing anything.
    Refuse(String),
}

/// Why an extra object stays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hold {
    /// The sync was started without pruning.
    NotAsked,
    /// `Prune=false`.
    PruneDisabled,
    /// `Delete=false` or Helm's `keep` policy, when the application is deleted.
    DeleteDisabled,
    /// It is a CRD, and every object of its kind would go with it.
    Definition,
    /// Another application declares it.
    DeclaredElsewhere,
    /// It is a namespace that holds objects which are to stay.
    InUse,
    /// The project does not let the application touch it.
    NotPermitted,
}

impl Hold {
    /// Why the object stays, for people.
    pub fn cause(self) -> &'static str {
        match self {
            Self::NotAsked => "this sync does not prune",
            Self::PruneDisabled => "Prune=false",
            Self::DeleteDisabled => "it has Delete=false or Helm's keep policy",
            Self::Definition => "it is a CRD",
            Self::DeclaredElsewhere => "another application declares it",
            Self::InUse => "it holds objects that are to stay",
            Self::NotPermitted => "the project does not permit it",
        }
    }
}

impl fmt::Display for Hold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The CLI matches on the first two.
        f.write_str(match self {
            Self::NotAsked => "requires pruning",
            Self::PruneDisabled => "no prune",
            Self::DeleteDisabled => "no delete",
            _ => self.cause(),
        })
    }
}

/// How a manifest is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Way {
    /// The whole object is replaced, and not merged.
    pub replace: bool,
    /// An existing object is deleted first.
    pub always_recreate: bool,
    /// What happens when the server refuses to change a field.
    pub immutable: Immutable,
    /// How the old object is deleted in a recreation.
    pub propagation: Propagation,
    /// Unknown fields are errors.
    pub validate: bool,
}

/// What happens when a valid manifest changes an immutable field.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Immutable {
    /// The sync fails, and names the option that would recreate the object.
    #[default]
    Fail,
    /// The object is deleted and created again.
    Recreate,
    /// The sync fails whatever the options say, because the object holds data.
    Protect,
}

impl Entry {
    pub(crate) fn new(key: &ObjectKey, state: State, action: Action) -> Self {
        Self { key: key.clone(), state, action, target: None, live: None, auxiliary: false, ignore_extraneous: false }
    }

    /// The annotations in force: the manifest's, or else the live object's.
    pub fn directives(&self) -> Option<&Directives> {
        self.target.as_ref().map(|target| &target.directives).or_else(|| self.live.as_ref()?.directives())
    }

    /// The object, if the application's users may see it. Declaring an object is not enough for that.
    pub fn visible(&self, policy: &Policy) -> Option<&Arc<Live>> {
        self.live.as_ref().filter(|_| policy.permit(&self.key).is_ok())
    }

    /// Its sync wave.
    pub fn wave(&self) -> i32 {
        self.directives().map_or(0, |directives| directives.wave)
    }

    /// The API version that it is declared in, or else was read in.
    pub fn version(&self) -> &str {
        let declared = self.target.as_ref().map(|target| target.version.as_str());
        declared.or(self.live.as_ref().map(|live| live.version.as_str())).unwrap_or_default()
    }

    /// Whether it makes the application OutOfSync: it is not as declared, and a sync would do something about that.
    pub fn is_drift(&self) -> bool {
        match self.state {
            State::Missing => !self.auxiliary,
            State::Differs(_) => true,
            State::Extra => matches!(self.action, Action::Prune { .. }) && !self.ignore_extraneous,
            _ => false,
        }
    }

    /// Whether it is on its way out already.
    pub fn is_going(&self) -> bool {
        self.live.as_ref().is_some_and(|live| live.deleting)
    }
}
