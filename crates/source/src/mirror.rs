//! One repository as seen with one set of credentials: when to fetch, and what is known in between.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fs, io};

use parking_lot::Mutex;

use crate::git::{self, Git};
use crate::lfs::Lfs;
use crate::refs::{Refs, is_abbreviated_id, other_ref};
use crate::snapshot::Files;
use crate::store::{Ambiguous, Store};
use crate::{ObjectId, ReadError, Snapshot, SourceError, cache};

const MAX_OTHER_REFS: usize = 1024;

/// If the remote itself holds what cannot be read, fetching it again does not help.
const REBUILD_PAUSE: Duration = Duration::from_secs(300);

pub(crate) struct Mirror {
    pub git: Git,
    pub folder: PathBuf,
    /// Held by whoever writes to the folder.
    pub turn: Arc<tokio::sync::Mutex<()>>,
    state: Mutex<State>,
}

struct State {
    store: Arc<Store>,
    /// When the last finished fetch started, and what it found.
    last: Option<(Instant, Result<Arc<Refs>, SourceError>)>,
    /// When the last fetch that found a change started.
    changed: Option<Instant>,
    rebuilt: Option<Instant>,
    /// Refs that are neither branches nor tags, and when they were first asked for. Only these are fetched.
    others: VecDeque<(String, Instant)>,
}

impl State {
    fn is_fresh(&self, since: Option<Instant>) -> bool {
        self.last.as_ref().is_some_and(|(started, _)| Some(*started) >= since)
    }
}

impl Mirror {
    pub fn open(git: Git, folder: PathBuf, turn: Arc<tokio::sync::Mutex<()>>) -> Result<Self, SourceError> {
        let open = || git::init(&folder).and_then(|()| Store::open(&folder, git.shared.trees.clone()));
        let store = open().or_else(|_| fs::remove_dir_all(&folder).and_then(|()| open()));
        let store = Arc::new(store.map_err(|error| git.remote.storage(error))?);
        let state = State { store, last: None, changed: None, rebuilt: None, others: VecDeque::new() };
        Ok(Self { git, folder, turn, state: Mutex::new(state) })
    }

    pub async fn resolve(self: &Arc<Self>, revision: &str, since: Option<Instant>) -> Result<Snapshot, SourceError> {
        let asked = Instant::now();
        let outcome = self.resolve_once(revision, since, asked).await;
        if outcome.is_ok() && !self.store().is_damaged() || !self.needs_rebuild() {
            return outcome;
        }
        self.freshen(Some(Instant::now())).await;
        self.resolve_once(revision, None, asked).await
    }

    async fn resolve_once(
        self: &Arc<Self>,
        revision: &str,
        since: Option<Instant>,
        asked: Instant,
    ) -> Result<Snapshot, SourceError> {
        if let Some(id) = ObjectId::parse(revision) {
            return self.resolve_id(id, since, asked).await;
        }
        let other = other_ref(revision);
        let listed = other.as_ref().filter(|name| *name == revision).map(|name| self.want(name));
        self.freshen(since.max(listed)).await;
        if let Some(snapshot) = self.named(revision)? {
            return Ok(snapshot);
        }
        self.freshen(since.or(Some(asked)).max(other.map(|name| self.want(&name)))).await;
        self.named(revision)?.ok_or_else(|| self.unknown(revision))
    }

    async fn resolve_id(
        self: &Arc<Self>,
        id: ObjectId,
        since: Option<Instant>,
        asked: Instant,
    ) -> Result<Snapshot, SourceError> {
        let absent = || self.store().has(id).map(|present| !present).map_err(|error| self.unreadable(error));
        if absent()? {
            self.freshen(since).await;
            self.refs()?;
        }
        if absent()? {
            self.freshen(since.or(Some(asked))).await;
            self.refs()?;
        }
        if absent()? {
            let _turn = self.turn.lock().await;
            if absent()? && Box::pin(self.git.fetch_commit(&self.folder, id)).await.is_err() {
                return Err(self.unknown(&id.to_string()));
            }
        }
        self.snapshot(id)?.ok_or_else(|| self.unknown(&id.to_string()))
    }

    /// Looks among the known refs, and then among the known commits.
    fn named(self: &Arc<Self>, revision: &str) -> Result<Option<Snapshot>, SourceError> {
        if let Some(id) = self.refs()?.find(revision) {
            return self.snapshot(id);
        }
        if !is_abbreviated_id(revision) {
            return Ok(None);
        }
        match self.store().complete(revision).map_err(|error| self.unreadable(error))? {
            Some(Ok(id)) => self.snapshot(id),
            Some(Err(Ambiguous)) => {
                Err(SourceError::AmbiguousRevision { url: self.git.remote.url.clone(), revision: revision.to_owned() })
            }
            None => Ok(None),
        }
    }

    fn snapshot(self: &Arc<Self>, id: ObjectId) -> Result<Option<Snapshot>, SourceError> {
        let store = self.store();
        let commit = store.commit(id).map_err(|error| self.unreadable(error))?;
        let Some(commit) = commit else { return Ok(None) };
        let mut snapshot = Snapshot::new(Files::Stored(store), commit, commit.id.to_string());
        snapshot.tag = Some(id).filter(|id| *id != commit.id);
        let lfs = || Lfs { mirror: self.clone(), runtime: tokio::runtime::Handle::current() };
        snapshot.lfs = self.git.remote.credentials.enable_lfs.then(lfs);
        Ok(Some(snapshot))
    }

    fn store(&self) -> Arc<Store> {
        self.state.lock().store.clone()
    }

    fn refs(&self) -> Result<Arc<Refs>, SourceError> {
        self.state.lock().last.as_ref().map_or_else(|| Ok(Arc::default()), |(_, refs)| refs.clone())
    }

    /// Notes that the folder has been removed. That is no sign of a fault, so the rebuild need not wait.
    pub fn lose(&self) {
        let mut state = self.state.lock();
        state.store.damage("it did not fit in the cache");
        state.rebuilt = None;
    }

    /// After a failed fetch it waits, like everything else, for a caller that asks for a fresh one.
    fn needs_rebuild(&self) -> bool {
        let state = self.state.lock();
        state.store.is_damaged() && self.may_rebuild(&state) && !matches!(state.last, Some((_, Err(_))))
    }

    /// A folder that was wiped says nothing about the remote.
    fn may_rebuild(&self, state: &State) -> bool {
        state.rebuilt.is_none_or(|at| at.elapsed() > REBUILD_PAUSE) || !git::is_initialised(&self.folder)
    }

    fn unknown(&self, revision: &str) -> SourceError {
        SourceError::UnknownRevision { url: self.git.remote.url.clone(), revision: revision.to_owned() }
    }

    fn unreadable(&self, error: ReadError) -> SourceError {
        self.git.remote.storage(error)
    }

    /// Adds a ref to those that are fetched, and gives the time from which fetches include it.
    fn want(&self, name: &str) -> Instant {
        let others = &mut self.state.lock().others;
        if let Some((_, since)) = others.iter().find(|(known, _)| known == name) {
            return *since;
        }
        if others.len() == MAX_OTHER_REFS {
            others.pop_front();
        }
        let now = Instant::now();
        others.push_back((name.to_owned(), now));
        now
    }

    /// Whether a fetch that started at or after `since` found a change.
    pub fn changed_since(&self, since: Instant) -> bool {
        self.state.lock().changed >= Some(since)
    }

    /// Returns once a fetch that started at or after `since` has ended; with `None`, any fetch.
    pub async fn freshen(self: &Arc<Self>, since: Option<Instant>) {
        if self.state.lock().is_fresh(since) {
            return;
        }
        let turn = self.turn.clone().lock_owned().await;
        if self.state.lock().is_fresh(since) {
            return;
        }
        let mirror = self.clone();
        // A task of its own, so that the others still get their fetch if this caller gives up.
        let _ = tokio::spawn(async move {
            mirror.update().await;
            drop(turn);
        })
        .await;
    }

    async fn update(&self) {
        let (started, others, store) = {
            let state = self.state.lock();
            (Instant::now(), state.others.iter().map(|(name, _)| name.clone()).collect::<Vec<_>>(), state.store.clone())
        };
        let found = self.fetch_or_rebuild(&others).await.map(Arc::new);
        let is_news = {
            let mut state = self.state.lock();
            let before = state.last.replace((started, found.clone()));
            let same = before.as_ref().is_some_and(|(_, old)| *old == found) && Arc::ptr_eq(&store, &state.store);
            if !same {
                state.changed = Some(started);
            }
            !same && before.is_some()
        };
        if is_news {
            (self.git.shared.options.on_change)(&self.git.remote.normalized);
        }
        cache::touch(&self.folder);
        self.git.tidy(&self.folder);
    }

    async fn fetch_or_rebuild(&self, others: &[String]) -> Result<Refs, SourceError> {
        let may_rebuild = self.may_rebuild(&self.state.lock());
        if !(may_rebuild && self.store().is_damaged()) {
            match self.git.fetch(&self.folder, others).await {
                Err(SourceError::Fetch { .. } | SourceError::Storage { .. })
                    if may_rebuild && self.git.is_reachable().await => {}
                outcome => return outcome,
            }
            // The remote answers: either it has just recovered, or the fault is in the mirror.
            if let Ok(refs) = self.git.fetch(&self.folder, others).await {
                return Ok(refs);
            }
        }
        self.rebuild(others).await
    }

    /// Fetches everything into a new folder, which takes the old one's place only on success.
    async fn rebuild(&self, others: &[String]) -> Result<Refs, SourceError> {
        tracing::warn!(repo = self.git.remote.url, "rebuilding a Git mirror that cannot be read or updated");
        let storage = |error: io::Error| self.git.remote.storage(error);
        let fresh = self.folder.with_extension("new");
        let _ = tokio::fs::remove_dir_all(&fresh).await;
        git::init(&fresh).map_err(storage)?;
        let refs = self.git.fetch(&fresh, others).await?;
        let _ = tokio::fs::remove_dir_all(&self.folder).await;
        fs::rename(&fresh, &self.folder).map_err(storage)?;
        let store = Store::open(&self.folder, self.git.shared.trees.clone()).map_err(storage)?;
        let mut state = self.state.lock();
        state.store = Arc::new(store);
        state.rebuilt = Some(Instant::now());
        Ok(refs)
    }
}
