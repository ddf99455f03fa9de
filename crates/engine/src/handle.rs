//! What the rest of the engine holds of one application's task.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use jiff::Timestamp;
use parking_lot::Mutex;
use tiphys_object::{GroupKind, Name, ObjectKey};
use tiphys_plan::{Memo, Policy, Waking};
use tiphys_spec::Credentials;
use tokio::sync::Notify;

use crate::app::Document;
use crate::config::Config;
use crate::metrics::AppCounts;
use crate::stakes::Membership;
use crate::worker::Loaded;

/// A repository that an application reads.
#[derive(Clone, PartialEq)]
pub(crate) struct Remote {
    pub url: String,
    pub normalized: String,
    pub credentials: Credentials,
    /// A repository Secret admits it to the project.
    pub scoped: bool,
}

/// What an application's last turn depended on.
#[derive(Default)]
pub(crate) struct Interests {
    pub policy: Option<Arc<Policy>>,
    pub remotes: Vec<Remote>,
    /// The repositories of its floating inputs.
    pub followed: Vec<Remote>,
    /// What is known of them must be from this time or later.
    pub followed_since: Option<Instant>,
    pub kinds: Vec<GroupKind>,
    /// Its next sync waits for other applications.
    pub waiting: bool,
}

impl Interests {
    /// Makes room for the floating inputs that a render is about to name.
    pub fn follow_anew(&mut self, since: Option<Instant>) {
        self.followed.clear();
        self.followed_since = self.followed_since.max(since);
    }
}

/// A flag that one side raises and the other takes down.
#[derive(Default)]
pub(crate) struct Flag(AtomicBool);

impl Flag {
    pub fn raise(&self) {
        self.0.store(true, Ordering::SeqCst);
    }

    pub fn take(&self) -> bool {
        self.0.swap(false, Ordering::SeqCst)
    }

    pub fn is_up(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }
}

pub(crate) struct Handle {
    /// The instance name.
    pub name: Name,
    document: Mutex<Arc<Document>>,
    pub interests: Mutex<Interests>,
    pub counts: Mutex<AppCounts>,
    pub staked: Mutex<Membership>,
    /// Its stakes come from a plan, and no longer from its status.
    pub planned: Flag,
    /// A repository of its has changed, and no turn has begun since.
    pub unread: Flag,
    /// The turn that began with `unread` has not staked what it declares yet.
    pub reading: Flag,
    /// The configuration, a repository or the cluster's kinds changed.
    pub stale: Flag,
    /// A followed repository or a plugin's sidecar changed, so the same revisions may render otherwise.
    pub adrift: Flag,
    /// An object changed since the last look at the store.
    pub stirred: Flag,
    /// The Application no longer exists.
    pub gone: Flag,
    pub bell: Notify,
    /// What last gave it a reason for a turn, and when.
    woken: Mutex<Option<(Cause, Timestamp)>>,
    /// Its comparisons, which those who ask about it start from.
    pub memo: Mutex<Memo>,
    /// What its last turn made of its sources.
    pub head: Mutex<Option<Result<Loaded, String>>>,
    /// Signalled when anything in its tree changes.
    pub touched: Arc<Notify>,
}

#[derive(Clone)]
enum Cause {
    Told(&'static str),
    Object(Box<ObjectKey>),
}

impl Handle {
    pub fn new(document: Arc<Document>) -> Self {
        Self {
            name: document.name.clone(),
            document: Mutex::new(document),
            interests: Mutex::default(),
            counts: Mutex::default(),
            staked: Mutex::default(),
            planned: Flag::default(),
            unread: Flag(true.into()),
            reading: Flag::default(),
            stale: Flag::default(),
            adrift: Flag::default(),
            stirred: Flag::default(),
            gone: Flag::default(),
            bell: Notify::new(),
            woken: Mutex::default(),
            memo: Mutex::default(),
            head: Mutex::default(),
            touched: Arc::default(),
        }
    }

    pub fn document(&self) -> Arc<Document> {
        self.document.lock().clone()
    }

    /// Takes a version of the Application unless a newer one is known, and returns the one that it replaces.
    pub fn offer(&self, document: Arc<Document>) -> Option<Arc<Document>> {
        let mut held = self.document.lock();
        if document.uid != held.uid || (document.order <= held.order && document.order > 0) {
            return None;
        }
        self.bell.notify_one();
        Some(std::mem::replace(&mut held, document))
    }

    pub fn note(&self, cause: &'static str) {
        *self.woken.lock() = Some((Cause::Told(cause), Timestamp::now()));
    }

    pub fn last_waking(&self) -> Option<Waking> {
        let (cause, at) = self.woken.lock().clone()?;
        let cause = match cause {
            Cause::Told(text) => text.to_owned(),
            Cause::Object(key) => format!("{key} changed"),
        };
        Some(Waking { cause, at })
    }

    pub fn begin_reading(&self) {
        if self.unread.is_up() {
            self.reading.raise();
            self.unread.take();
        }
    }

    pub fn touch(&self) {
        self.touched.notify_waiters();
    }

    pub fn wake(&self, cause: &'static str) {
        self.note(cause);
        self.stale.raise();
        self.bell.notify_one();
    }

    pub fn set_adrift(&self) {
        self.adrift.raise();
        self.wake("a remote base, a chart's dependency or a plugin changed");
    }

    /// Takes note that the repository with this normalised address has changed.
    pub fn hear_of(&self, url: &str) {
        let has = |remotes: &[Remote]| remotes.iter().any(|remote| remote.normalized == url);
        let interests = self.interests.lock();
        if has(&interests.followed) {
            self.unread.raise();
            self.set_adrift();
        } else if has(&interests.remotes) {
            self.unread.raise();
            self.wake("its repository changed");
        }
    }

    /// Takes note that `object` has changed or, without one, what other applications declare.
    pub fn stir(&self, object: Option<&ObjectKey>) {
        let cause = object.map_or(Cause::Told("another application changed"), |key| Cause::Object(key.clone().into()));
        *self.woken.lock() = Some((cause, Timestamp::now()));
        self.stirred.raise();
        self.bell.notify_one();
    }

    pub fn policy(&self) -> Option<Arc<Policy>> {
        self.interests.lock().policy.clone()
    }

    /// Whether the repository Secrets now say something else than its last turn read. Without a policy, they may.
    pub fn has_other_credentials(&self, config: &Config) -> bool {
        let project = self.document().project.clone();
        let interests = self.interests.lock();
        interests.policy.is_none()
            || interests.remotes.iter().any(|remote| {
                let scoped = config.repositories.is_scoped_to(&remote.url, &project);
                let mut credentials = config.repositories.credentials_for(&remote.url, &project);
                credentials.pass_credentials = remote.credentials.pass_credentials;
                remote.credentials != credentials || remote.scoped != scoped
            })
    }
}
