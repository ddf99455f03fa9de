//! What the executor is told to do, and what it reports back.

use std::sync::Arc;

use tiphys_object::ObjectKey;
use tiphys_spec::{DeletePolicy, HealthCode, Propagation, SyncPhase};

use crate::plan::holds_data;
use crate::{Action, Entry, Live, Target, Way};

/// One write to the cluster.
#[derive(Clone, Debug)]
pub struct Effect {
    /// The object.
    pub key: ObjectKey,
    /// The phase whose result it decides. Tidying up after hooks decides none.
    pub phase: Option<SyncPhase>,
    /// The write.
    pub deed: Deed,
}

/// A kind of write.
#[derive(Clone, Debug)]
pub enum Deed {
    /// Apply a manifest over the object that was planned on.
    Apply(Arc<Target>, Option<Arc<Live>>, Way),
    /// Delete an object, if it is still as it was planned on.
    Prune(Arc<Live>, Propagation),
    /// Remove the hook finalizer.
    Release(Arc<Live>),
    /// Release a hook and delete it.
    Discard(Arc<Live>, Propagation),
}

/// What came of an effect.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// It is done.
    Done,
    /// It is done, and the old object was deleted first.
    Recreated,
    /// The object changed after it was planned on, and was left alone.
    Overtaken,
    /// The server was unwell or could not be reached, so it may or may not be done.
    Unanswered(String),
    /// The server refused.
    Failed(String),
}

impl Effect {
    /// The removal of the hook finalizer from `hook`.
    pub fn release(hook: &Arc<Live>) -> Self {
        Self { key: hook.key.clone(), phase: None, deed: Deed::Release(hook.clone()) }
    }

    /// The deletion of `hook`, unless it holds data.
    pub(crate) fn discard(hook: &Arc<Live>, phase: Option<SyncPhase>) -> Option<Self> {
        // The pods of a hook that still runs must be gone before its successor starts.
        let running = hook.health().is_some_and(|health| health.status == HealthCode::Progressing);
        let propagation = if running { Propagation::Foreground } else { Propagation::Background };
        let deed = Deed::Discard(hook.clone(), propagation);
        (!holds_data(&hook.key)).then(|| Self { key: hook.key.clone(), phase, deed })
    }

    /// What is left to do with the hook of `entry` once it has run, where `deletes` reads its delete policy.
    pub(crate) fn clean_up(entry: &Entry, deletes: impl Fn(&DeletePolicy) -> bool) -> Option<Self> {
        let policy = &entry.target.as_ref()?.directives.hook.as_ref()?.delete;
        let hook = entry.live.as_ref().filter(|_| !matches!(entry.action, Action::Refuse(_)))?;
        let discard = Self::discard(hook, None).filter(|_| deletes(policy) && !hook.deleting);
        discard.or_else(|| hook.is_held().then(|| Self::release(hook)))
    }
}

impl crate::Plan {
    /// Releases the hooks that are still held although no sync or deletion is under way.
    pub fn releases(&self, instance: &str) -> Vec<Effect> {
        let lives = self.entries.iter().filter_map(|entry| entry.live.as_ref());
        lives.filter(|live| live.is_held() && live.instance() == Some(instance)).map(Effect::release).collect()
    }
}

/// How a live hook stands: `None` while it runs, and otherwise its success or the reason for its failure.
pub(crate) fn hook_outcome(hook: &Live) -> Option<Result<(), String>> {
    let health = hook.health().filter(|health| !health.inferred);
    match health.map(|health| (health.status, &health.message)) {
        None | Some((HealthCode::Healthy, _)) => Some(Ok(())),
        Some((status @ (HealthCode::Degraded | HealthCode::Unknown), message)) => {
            Some(Err(if message.is_empty() { format!("its health is {status}") } else { message.clone() }))
        }
        _ if hook.deleting => Some(Err("it was deleted before it finished".into())),
        _ => None,
    }
}
