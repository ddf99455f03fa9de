//! Everything that one process has fetched.

use std::collections::{HashMap, HashSet};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fs, io};

use parking_lot::Mutex;
use quick_cache::sync::Cache;
use tempfile::TempDir;
use tiphys_spec::{Credentials, normalize_repo_url};
use tokio::sync::Semaphore;
use tokio::task::JoinHandle;

use crate::cache::{self, KEEP_UNUSED};
use crate::catalog::Catalog;
use crate::git::Git;
use crate::identity::Identity;
use crate::mirror::Mirror;
use crate::remote::Remote;
use crate::slot::Slot;
use crate::store::{TreeCache, tree_cache};
use crate::{Options, Snapshot, SourceError, github, process, signature};

const MAX_CONNECTIONS: usize = 32;
const SWEEP_INTERVAL: Duration = Duration::from_secs(600);

/// What all mirrors and catalogs have in common.
pub(crate) struct Shared {
    pub options: Options,
    /// The data directory.
    pub folder: PathBuf,
    pub trees: Arc<TreeCache>,
    pub connections: Semaphore,
    pub repacking: Arc<tokio::sync::Mutex<()>>,
    pub clients: Cache<Identity, reqwest::Client>,
    pub tokens: Cache<Identity, Arc<Slot<github::Grant>>>,
    pub verdicts: Cache<Identity, signature::Verdict>,
}

impl Shared {
    pub fn command(&self, program: &str) -> tokio::process::Command {
        let search_path = self.options.search_path.clone().or_else(|| std::env::var_os("PATH"));
        // To look for a program itself, `std` would fork this whole process.
        let file = search_path.as_ref().and_then(|path| process::locate(program, path));
        let mut command = process::command(file.unwrap_or_else(|| program.into()));
        command.envs(search_path.map(|path| ("PATH", path)));
        command
    }

    pub fn scratch(&self) -> io::Result<PathBuf> {
        let scratch = self.folder.join(cache::SCRATCH);
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&scratch).map(|()| scratch)
    }

    /// A folder that only this user can enter, until it is dropped.
    pub fn private_folder(&self) -> io::Result<TempDir> {
        tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o700)).tempdir_in(self.scratch()?)
    }
}

/// The local copies of remote Git repositories, charts and artifacts. An [`Access`](crate::Access) chooses the
/// credentials, and adds submodules and signatures.
pub struct Mirrors {
    pub(crate) shared: Arc<Shared>,
    /// Each mirror, with when it was last asked for.
    open: Mutex<HashMap<Identity, (Arc<Mirror>, Instant)>>,
    catalogs: Mutex<HashMap<Identity, Arc<Catalog>>>,
    swept: Mutex<Option<Instant>>,
}

impl Mirrors {
    /// Mirrors that live under `data_dir`, which is made when first needed.
    pub fn new(data_dir: impl AsRef<Path>, options: Options) -> Self {
        let shared = Shared {
            options,
            // `git` may run in another working directory.
            folder: std::path::absolute(&data_dir).unwrap_or_else(|_| data_dir.as_ref().to_owned()),
            trees: tree_cache(),
            connections: Semaphore::new(MAX_CONNECTIONS),
            repacking: Arc::default(),
            clients: Cache::new(64),
            tokens: Cache::new(1024),
            verdicts: Cache::new(4096),
        };
        Self { shared: shared.into(), open: Mutex::default(), catalogs: Mutex::default(), swept: Mutex::default() }
    }

    /// The commit that `revision` names: a branch, tag, other ref, commit id or version range. Empty means `HEAD`.
    ///
    /// With `fresh_since: None` the last known refs answer, and there is a fetch only if there has been none or the
    /// revision is unknown. With a time, the refs are from a fetch that started then or later. A failed fetch is every
    /// caller's answer until a later one succeeds, except for a full commit id that the mirror already has.
    pub async fn resolve(
        &self,
        url: &str,
        credentials: &Credentials,
        revision: &str,
        fresh_since: Option<Instant>,
    ) -> Result<Snapshot, SourceError> {
        let revision = Some(revision.trim()).filter(|revision| !revision.is_empty()).unwrap_or("HEAD");
        let outcome = self.mirror(url, credentials)?.resolve(revision, fresh_since).await;
        self.sweep_if_due();
        outcome
    }

    /// A chart, or with an empty `chart` an OCI artifact. An exact version or digest is never polled for, and once it
    /// is on disk a remote that fails does not matter.
    pub(crate) async fn resolve_archive(
        &self,
        url: &str,
        credentials: &Credentials,
        chart: &str,
        revision: &str,
        fresh_since: Option<Instant>,
    ) -> Result<Snapshot, SourceError> {
        let catalog = Catalog::new(url, credentials, self.shared.clone())?;
        let catalog = self.catalogs.lock().entry(catalog.identity).or_insert_with(|| catalog.into()).clone();
        let outcome = catalog.resolve(chart, revision, fresh_since).await;
        self.sweep_if_due();
        outcome
    }

    /// Makes sure that `url` was asked at or after `since`, under every spelling that is in use with these
    /// credentials. True if that changed what a revision means or the error, as the first fetch from Git always does.
    pub async fn refresh(&self, url: &str, credentials: &Credentials, since: Instant) -> bool {
        let normalized = normalize_repo_url(url);
        let mirrors: Vec<_> = {
            let mut open = self.open.lock();
            let same = open.values_mut().filter(|(mirror, _)| mirror.git.remote.is(&normalized, credentials));
            let mark = |(mirror, used): &mut (Arc<Mirror>, Instant)| {
                *used = Instant::now();
                mirror.clone()
            };
            same.map(mark).collect()
        };
        let same = |it: &&Arc<Catalog>| it.normalized == normalized && it.web.credentials == *credentials;
        let catalogs: Vec<_> = self.catalogs.lock().values().filter(same).cloned().collect();
        if mirrors.is_empty() && catalogs.is_empty() {
            // It has been swept away, and whoever needs it has to ask again.
            (self.shared.options.on_change)(&normalized);
        }
        let mut changed = false;
        for mirror in mirrors {
            mirror.freshen(Some(since)).await;
            changed |= mirror.changed_since(since);
        }
        for catalog in catalogs {
            changed |= catalog.refresh(since).await;
        }
        self.sweep_if_due();
        changed
    }

    fn mirror(&self, url: &str, credentials: &Credentials) -> Result<Arc<Mirror>, SourceError> {
        let remote = Remote::new(url, credentials)?;
        let (identity, mut open) = (remote.identity, self.open.lock());
        let mut turn = Arc::default();
        if let Some((mirror, used)) = open.get_mut(&identity) {
            if mirror.git.remote.credentials.trust == credentials.trust {
                *used = Instant::now();
                return Ok(mirror.clone());
            }
            // The objects stay, and the refs are fetched again from a server that is judged anew.
            turn = mirror.turn.clone();
        }
        let folder = self.shared.folder.join(cache::MIRRORS).join(hex::encode(identity));
        let mirror = Arc::new(Mirror::open(Git { remote, shared: self.shared.clone() }, folder, turn)?);
        open.insert(identity, (mirror.clone(), Instant::now()));
        Ok(mirror)
    }

    fn sweep_if_due(&self) {
        let mut swept = self.swept.lock();
        if swept.is_none_or(|at| at.elapsed() > SWEEP_INTERVAL) {
            *swept = Some(Instant::now());
            drop(self.sweep());
        }
    }

    /// Forgets what is no longer asked for, and brings the disk within its bound.
    pub(crate) fn sweep(&self) -> JoinHandle<()> {
        self.catalogs.lock().retain(|_, catalog| Arc::strong_count(catalog) > 1 || catalog.is_in_use());
        let mut open = self.open.lock();
        open.retain(|_, (_, used)| used.elapsed() < KEEP_UNUSED);
        let mirrors: Vec<_> = open.values().map(|(mirror, _)| mirror.clone()).collect();
        let shared = self.shared.clone();
        tokio::task::spawn_blocking(move || {
            let keep: HashSet<_> = mirrors.iter().map(|mirror| mirror.folder.clone()).collect();
            let removed = cache::trim(&shared.folder, &keep, shared.options.cache_bytes);
            for mirror in mirrors.iter().filter(|mirror| removed.contains(&mirror.folder)) {
                mirror.lose();
            }
        })
    }
}
