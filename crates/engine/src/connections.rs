//! Whether repositories and clusters can be reached, as the API reports it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use tiphys_cluster::{Client, Statistics};
use tiphys_source::digest_of;
use tiphys_spec::{ClusterSpec, Credentials};
use tokio::sync::{Semaphore, watch};
use tokio::time::{Instant, timeout, timeout_at};

use crate::Engine;
use crate::engine::stamp;

const CHECK_TIME: Duration = Duration::from_secs(20);
/// Half of the connections that fetches use, so that hosts that hang leave those some.
const CHECKS_AT_ONCE: usize = 16;
const SUCCESS_STANDS: Duration = Duration::from_secs(600);
const FAILURE_STANDS: Duration = Duration::from_secs(30);
const FORGOTTEN_AFTER: Duration = Duration::from_secs(24 * 3600);

/// A repository, and how it is asked.
#[derive(Clone, Hash)]
pub struct Repository {
    /// Its address, which may hold a login.
    pub url: String,
    /// Whether it is neither a Helm repository nor a registry.
    pub is_git: bool,
    /// What it is asked with.
    pub credentials: Credentials,
}

/// One attempt to reach something.
#[derive(Clone, Debug)]
pub struct Attempt {
    /// When it ended.
    pub at: Timestamp,
    /// Why it failed, if it did.
    pub outcome: Result<(), String>,
}

/// What is known of a cluster.
#[derive(Default)]
pub struct ClusterState {
    /// Nothing, if nobody has needed it yet.
    pub attempt: Option<Attempt>,
    /// As `v1.34.3`, or empty.
    pub version: String,
    /// Every `group/version` and `group/version/Kind`.
    pub api_versions: Arc<[String]>,
    /// What is held of it, if it is watched.
    pub statistics: Option<Statistics>,
}

struct Check {
    began: Instant,
    /// Until the check ends and drops the sender, it holds the one before.
    attempt: watch::Receiver<Option<Attempt>>,
}

impl Check {
    fn stands(&self, afresh: bool) -> bool {
        let has_succeeded = self.attempt.borrow().as_ref().is_some_and(|it| it.outcome.is_ok());
        let lifetime = if has_succeeded { SUCCESS_STANDS } else { FAILURE_STANDS };
        self.attempt.has_changed().is_ok() || (!afresh && self.began.elapsed() < lifetime)
    }
}

/// A cluster, when it answered, and its version.
type Answered = (Arc<ClusterSpec>, Timestamp, String);

pub(crate) struct Connections {
    /// By a digest that includes the credentials, so that a changed Secret is checked anew.
    repositories: Mutex<HashMap<[u8; 32], Check>>,
    slots: Semaphore,
    /// By address, the clusters that answered when they were last added or changed.
    clusters: Mutex<HashMap<String, Answered>>,
}

impl Default for Connections {
    fn default() -> Self {
        Self { repositories: Mutex::default(), slots: Semaphore::new(CHECKS_AT_ONCE), clusters: Mutex::default() }
    }
}

impl Engine {
    /// Asks the repository now, and remembers nothing.
    pub async fn check_repository(&self, repository: &Repository) -> Result<(), String> {
        let (Repository { url, is_git, credentials }, mirrors) = (repository, &self.repositories.mirrors);
        let check = async {
            match is_git {
                true => mirrors.check_git(url, credentials).await,
                false => mirrors.check_catalog(url, credentials).await,
            }
        };
        in_time(async { Box::pin(check).await.map_err(|error| error.to_string()) }).await
    }

    /// The latest check of a repository, with another begun if that is old or `afresh` is set.
    ///
    /// It waits for a first check, or one that was asked for, until that is `patience` old. So a host that hangs
    /// delays only the first who ask.
    pub async fn repository_state(
        self: &Arc<Self>,
        repository: Repository,
        afresh: bool,
        patience: Duration,
    ) -> Option<Attempt> {
        let key = digest_of(&repository);
        let (began, mut attempt) = {
            let mut checks = self.connections.repositories.lock();
            if !checks.get(&key).is_some_and(|check| check.stands(afresh)) {
                let before = checks.get(&key).filter(|_| !afresh).and_then(|check| check.attempt.borrow().clone());
                let (sender, attempt) = watch::channel(before);
                let engine = self.clone();
                tokio::spawn(async move {
                    let _slot = engine.connections.slots.acquire().await;
                    let outcome = engine.check_repository(&repository).await;
                    sender.send_replace(Some(Attempt { at: stamp(), outcome }));
                });
                checks.retain(|_, check| check.began.elapsed() < FORGOTTEN_AFTER);
                checks.insert(key, Check { began: Instant::now(), attempt });
            }
            (checks[&key].began, checks[&key].attempt.clone())
        };
        if afresh || attempt.borrow().is_none() {
            let _ = timeout_at(began + patience, attempt.changed()).await;
        }
        attempt.borrow().clone()
    }

    /// Connects as `spec` says, and asks for the version. The connection is for what users ask.
    pub async fn check_cluster(&self, spec: &Arc<ClusterSpec>) -> Result<(Client, String), String> {
        in_time(async {
            let client = self.client().connect_to(spec).await?;
            let version = client.version().await.map_err(|error| error.message)?;
            Ok((client, version))
        })
        .await
    }

    /// Remembers that a cluster that has now been stored answered with `version`.
    pub fn note_cluster(&self, spec: Arc<ClusterSpec>, version: String) {
        let (config, mut clusters) = (self.config(), self.connections.clusters.lock());
        clusters.retain(|_, (known, ..)| config.still_has(known));
        clusters.insert(spec.server.clone(), (spec, stamp(), version));
    }

    /// What is known of a cluster, without asking it.
    pub fn cluster_state(&self, spec: &ClusterSpec) -> ClusterState {
        let now = |outcome| Some(Attempt { at: stamp(), outcome });
        let (cluster, is_watched) = match self.sites.outcome(spec) {
            Some(Ok(cluster)) => (cluster, true),
            Some(Err(cause)) => return ClusterState { attempt: now(Err(cause)), ..ClusterState::default() },
            None if spec.uses_own_login() => (self.cluster.clone(), false),
            None => {
                let noted = self.connections.clusters.lock().get(&spec.server).cloned();
                let Some((_, at, version)) = noted.filter(|(known, ..)| known.has_login_of(spec)) else {
                    return ClusterState::default();
                };
                return ClusterState { attempt: Some(Attempt { at, outcome: Ok(()) }), version, ..Default::default() };
            }
        };
        let (discovery, statistics) = (cluster.discovery(), cluster.statistics());
        let lost = || "none of the kinds in use can be read from it".to_owned();
        ClusterState {
            attempt: now(statistics.connected.then_some(()).ok_or_else(lost)),
            version: format!("v{}", discovery.version),
            api_versions: discovery.api_versions.clone(),
            statistics: is_watched.then_some(statistics),
        }
    }
}

async fn in_time<T>(work: impl Future<Output = Result<T, String>>) -> Result<T, String> {
    timeout(CHECK_TIME, work).await.map_err(|_| format!("it did not answer within {CHECK_TIME:?}"))?
}
