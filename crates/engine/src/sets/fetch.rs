//! Brings the generators what they ask for, and asks a host again only when that is due.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use futures::StreamExt;
use futures::future::BoxFuture;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tiphys_appset::{Answer, Answers, Cluster, Need, Origin, Parameters, PathFilter, Progress, Query, Set};
use tiphys_cluster::{Backoff, Collection};
use tiphys_hosts::{HostError, Secrets, Stored};
use tiphys_object::Fields;
use tiphys_source::Access;
use tiphys_spec::{ProjectSpec, Source, matches_namespace, names, normalize_repo_url, without_login};

use super::{Handle, read_paths};
use crate::Engine;
use crate::config::{Config, text_map};
use crate::engine::stamp;
use crate::handle::Remote;

const MOST_AT_ONCE: usize = 4;
const OFTEN: Duration = Duration::from_secs(180);
const SELDOM: Duration = Duration::from_secs(1800);
const CONFINED: &str = "which a preview does only for those who may create sets in every project";
const BACKOFF: Backoff = Backoff { first: Duration::from_secs(1), longest: OFTEN };

/// The clusters of the latest configuration, worked out once for all sets.
#[derive(Default)]
pub(super) struct Clusters(Mutex<Option<(Weak<Config>, Arc<Answer>)>>);

impl Clusters {
    pub fn of(&self, config: &Arc<Config>) -> Arc<Answer> {
        let mut known = self.0.lock();
        known.take_if(|(source, _)| source.as_ptr() != Arc::as_ptr(config));
        let work_out = || {
            let mut clusters = config.clusters();
            let (name, server) = (names::IN_CLUSTER_NAME.into(), names::IN_CLUSTER_SERVER.into());
            if !clusters.iter().any(|cluster| cluster.server == server) {
                clusters.push(Cluster { name, server, ..Cluster::default() });
            }
            clusters.retain(|it| config.settings.in_cluster_enabled || it.server != names::IN_CLUSTER_SERVER);
            (Arc::downgrade(config), Arc::new(Answer::Clusters(clusters)))
        };
        known.get_or_insert_with(work_out).1.clone()
    }
}

#[derive(Clone)]
struct Failure {
    message: String,
    retry_after: Option<Duration>,
}

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Self { message, retry_after: None }
    }
}

impl From<HostError> for Failure {
    fn from(error: HostError) -> Self {
        Self { message: error.to_string(), retry_after: error.retry_after() }
    }
}

/// When a need was last fetched for, and what came of it.
#[derive(Clone)]
struct Memory {
    /// Absent for what can be read again without a request.
    outcome: Option<Result<Arc<Answer>, Failure>>,
    due: Option<Instant>,
    /// The pause after the latest of the failures in a row.
    pause: Option<Duration>,
}

/// What one set has fetched.
#[derive(Default)]
pub(super) struct Fetched(HashMap<Need, Memory>);

/// One run of a set's generators.
pub(super) struct Fetcher<'a> {
    pub engine: &'a Engine,
    pub handle: &'a Handle,
    pub set: &'a Set,
    pub config: &'a Arc<Config>,
    /// Nothing from before this time will do.
    pub since: Option<Instant>,
    /// It runs for somebody who may see only what belongs to the set's project.
    pub confined: bool,
}

impl Fetched {
    /// When the generators have to run again even if nothing is heard.
    pub fn due(&self) -> Option<Instant> {
        self.0.values().filter_map(|memory| memory.due).min()
    }
}

impl Fetcher<'_> {
    pub async fn parameters(&self, fetched: &mut Fetched) -> Result<Parameters, String> {
        let mut before = std::mem::take(&mut fetched.0);
        let announced = std::mem::take(&mut *self.handle.announced.lock());
        before.retain(|need, _| {
            self.since.is_none() && !matches!(&need.query, Query::PullRequests(it) if announced.contains(it))
        });
        let mut answers = Answers::new();
        let outcome = loop {
            let needs = match tiphys_appset::parameters(self.set, &answers, stamp()) {
                Ok(Progress::Needs(needs)) => needs,
                Ok(Progress::Done(parameters)) => break Ok(parameters),
                Err(error) => break Err(error.to_string()),
            };
            // Before the fetch, so that a change during it is heard.
            self.declare(fetched.0.keys().chain(&needs).chain(before.keys()));
            let fetches: Vec<_> = needs.iter().map(|need| self.fetch(need, before.get(need))).collect();
            let results: Vec<_> = futures::stream::iter(fetches).buffered(MOST_AT_ONCE).collect().await;
            let mut failures = Vec::new();
            for (need, (outcome, memory)) in needs.into_iter().zip(results) {
                fetched.0.insert(need.clone(), memory);
                match outcome {
                    Ok(answer) => drop(answers.insert(need, answer)),
                    Err(failure) => failures.push(failure.message),
                }
            }
            if let Some(first) = failures.into_iter().min() {
                break Err(first);
            }
        };
        self.declare(fetched.0.keys());
        outcome
    }

    fn declare<'n>(&self, needs: impl Iterator<Item = &'n Need>) {
        let (mut remotes, mut pull_requests) = (BTreeMap::new(), Vec::new());
        for need in needs {
            match &need.query {
                Query::Git { url, .. } => drop(remotes.entry(url).or_insert_with(|| self.remote(url))),
                Query::PullRequests(generator) => pull_requests.push((**generator).clone()),
                _ => {}
            }
        }
        let mut interests = self.handle.interests.lock();
        (interests.remotes, interests.pull_requests) = (remotes.into_values().collect(), pull_requests);
    }

    async fn fetch(&self, need: &Need, known: Option<&Memory>) -> (Result<Arc<Answer>, Failure>, Memory) {
        let began = Instant::now();
        let standing = known.filter(|known| known.due.is_none_or(|due| due > began));
        if let Some((memory, outcome)) = standing.and_then(|it| Some((it, it.outcome.clone()?))) {
            return (outcome, memory.clone());
        }
        let is_polled = !self.config.settings.reconciliation.is_zero();
        let (is_local, usual) = match need.query {
            Query::Clusters => (true, None),
            Query::Git { .. } => (true, (!is_polled).then_some(OFTEN)),
            Query::Decisions(_) => (false, Some(OFTEN)),
            _ => (false, Some(SELDOM)),
        };
        let asked = need.requeue_after_seconds.map(|seconds| Duration::from_secs(seconds.try_into().unwrap_or(0)));
        let every = asked.or(usual).filter(|every| !every.is_zero());
        // Sets that are due at about the same time share a fetch.
        let overdue = known.filter(|_| standing.is_none()).and_then(|known| known.pause.or(every));
        let outcome = self.ask(&need.query, self.since.or(overdue.and_then(|wait| began.checked_sub(wait / 2)))).await;
        let pause = outcome.as_ref().err().map(|failure| {
            let grown = BACKOFF.after(known.and_then(|known| known.pause));
            grown.max(failure.retry_after.unwrap_or_default())
        });
        let memory = match standing.filter(|known| known.pause.is_some() == pause.is_some()) {
            Some(known) => known.clone(),
            None => Memory {
                outcome: (!is_local).then(|| outcome.clone()),
                due: pause.or(every).and_then(|wait| Instant::now().checked_add(wait)),
                pause,
            },
        };
        (outcome, memory)
    }

    async fn ask(&self, query: &Query, since: Option<Instant>) -> Result<Arc<Answer>, Failure> {
        let sets = &self.engine.registry.sets;
        Ok(Arc::new(match query {
            Query::Clusters if self.confined => self.own_clusters(&sets.clusters.of(self.config))?,
            Query::Clusters => return Ok(sets.clusters.of(self.config)),
            Query::Plugin { .. } | Query::Decisions(_) if self.confined => {
                return Err(format!("this generator reads the controller's own objects, {CONFINED}").into());
            }
            Query::Git { url, revision, paths, files } => {
                let new_globbing = self.engine.parameters.sets.new_file_globbing;
                let filter = PathFilter::new(paths, *files, new_globbing).map_err(|error| error.to_string())?;
                let snapshot = self.access().source(&source_at(url), revision, since).await;
                let paths = read_paths(snapshot.map_err(|error| error.to_string())?, filter).await;
                paths.map_err(|error| format!("{}: {error}", without_login(url)))?
            }
            Query::Repositories(generator) => {
                self.check_host(&json!(generator))?;
                let item = |it: tiphys_hosts::Repository| {
                    json!({"organization": it.organization, "repository": it.name, "repository_id": it.id,
                        "url": it.url, "branch": it.branch, "sha": it.sha, "labels": it.labels})
                };
                Answer::Items(sets.hosts.repositories(generator, self).await?.into_iter().map(item).collect())
            }
            Query::PullRequests(generator) => {
                self.check_host(&json!(generator))?;
                let item = |it: tiphys_hosts::PullRequest| {
                    json!({"number": it.number, "title": it.title, "author": it.author, "branch": it.branch,
                        "target_branch": it.target_branch, "head_sha": it.head_sha, "labels": it.labels})
                };
                Answer::Items(sets.hosts.pull_requests(generator, self).await?.into_iter().map(item).collect())
            }
            Query::Plugin { config_map, parameters } => {
                let config = self.config_map(config_map).await?;
                Answer::Items(sets.hosts.plugin(&config, &self.set.name, parameters, self).await?)
            }
            Query::Decisions(config_map) => self.decisions(config_map).await?,
        }))
    }

    fn is_at_home(&self) -> bool {
        self.handle.namespace == self.engine.namespace
    }

    /// The project whose credentials the set may use, or the empty name.
    fn project(&self) -> &str {
        let admits = |it: Arc<ProjectSpec>| matches_namespace(&it.source_namespaces, &self.handle.namespace);
        self.set
            .project()
            .filter(|name| self.is_at_home() || self.config.project(name).is_ok_and(admits))
            .unwrap_or_default()
    }

    /// As in Argo CD, the project's `sourceRepos` do not bind a generator; its credentials and signing keys do.
    fn access(&self) -> Access {
        let name = self.project();
        let project = self.config.project(name).unwrap_or_default();
        if self.confined {
            return access(self.engine, self.config, name, project);
        }
        let signature_keys = project.signature_keys.clone();
        access(self.engine, self.config, name, ProjectSpec { signature_keys, ..ProjectSpec::allow_all() }.into())
    }

    /// The clusters that the project deploys to.
    fn own_clusters(&self, all: &Answer) -> Result<Answer, String> {
        let (name, project) = (self.project(), self.config.project(self.project())?);
        let is_own = |it: &&Cluster| {
            let mut entries = project.destinations.iter();
            it.project == name || entries.any(|to| project.permits_destination(&it.server, &it.name, &to.namespace))
        };
        let Answer::Clusters(all) = all else { return Ok(Answer::Clusters(Vec::new())) };
        Ok(Answer::Clusters(all.iter().filter(is_own).cloned().collect()))
    }

    fn remote(&self, url: &str) -> Remote {
        let credentials = self.config.repositories.credentials_of(&source_at(url), self.project());
        Remote { url: url.to_owned(), normalized: normalize_repo_url(url), credentials, scoped: false }
    }

    fn check_host(&self, generator: &Value) -> Result<(), String> {
        let settings = &self.engine.parameters.sets;
        if !settings.scm_providers {
            return Err("applicationsetcontroller.enable.scm.providers is false".into());
        }
        let allowed = &settings.allowed_scm_providers;
        let is_allowed = |api: &str| allowed.iter().any(|it| it.trim_end_matches('/') == api.trim_end_matches('/'));
        let mut named = generator.as_object().into_iter().flatten().filter_map(|(_, host)| host["api"].as_str());
        // A set from elsewhere could otherwise send the controller's credentials to a server of its own.
        let is_free = allowed.is_empty() && self.is_at_home() && !self.confined;
        match named.find(|api| !is_free && !is_allowed(api)) {
            Some(api) => {
                Err(format!("{} is not in applicationsetcontroller.allowed.scm.providers", without_login(api)))
            }
            None => Ok(()),
        }
    }

    async fn get(&self, plural: &str, namespace: &str, name: &str) -> Result<Option<Value>, String> {
        // An empty name would list them all.
        let Some(name) = Some(name.trim()).filter(|name| !name.is_empty()) else { return Ok(None) };
        self.engine
            .cluster
            .client()
            .get(&Collection::new("v1", plural, namespace), name)
            .await
            .map_err(|error| error.message)
    }

    async fn config_map(&self, name: &str) -> Result<BTreeMap<String, String>, String> {
        let stored = self
            .get("configmaps", &self.engine.namespace, name)
            .await
            .map_err(|error| format!("ConfigMap {name}: {error}"))?;
        Ok(text_map(&stored.ok_or_else(|| format!("the ConfigMap {name} does not exist"))?["data"]))
    }

    async fn decisions(&self, config_map: &str) -> Result<Answer, String> {
        let config = self.config_map(config_map).await?;
        let is_plain = |text: &&str| {
            text.split('/').all(|part| part.starts_with(|first: char| first.is_ascii_alphanumeric()))
                && text.chars().all(|letter| letter.is_ascii_alphanumeric() || "./-".contains(letter))
        };
        let setting = |key: &str| {
            let value = config.get(key).map(|text| text.trim()).filter(is_plain);
            value.ok_or_else(|| format!("the ConfigMap {config_map} needs a valid {key}"))
        };
        let (api_version, plural) = (setting("apiVersion")?, setting("kind")?);
        let listed =
            self.engine.cluster.client().list(&Collection::new(api_version, plural, &self.engine.namespace)).await;
        let hint = "kind must be the resource's plural name";
        let objects = listed.map_err(|error| format!("cannot list {plural} of {api_version} ({hint}): {error}"))?;
        Ok(Answer::Decisions { config, objects })
    }
}

impl Secrets for Fetcher<'_> {
    fn authorities_file(&self) -> &str {
        &self.engine.parameters.sets.scm_authorities_file
    }

    fn read<'a>(&'a self, place: Stored, name: &'a str) -> BoxFuture<'a, Result<Option<Value>, String>> {
        Box::pin(async move {
            let plural = if place == Stored::ConfigMap { "configmaps" } else { "secrets" };
            let namespace =
                if place == Stored::ControllerSecret { &*self.engine.namespace } else { &self.handle.namespace };
            let found = self.get(plural, namespace, name).await?;
            let project = BASE64_STANDARD.encode(self.project());
            let is_own = |secret: &Value| !project.is_empty() && secret["data"]["project"] == project;
            if self.confined && !found.as_ref().is_some_and(is_own) {
                return Err(format!("it would have to look beyond the Secrets of the project, {CONFINED}"));
            }
            let is_strict = place == Stored::Secret && self.engine.parameters.sets.strict_token_refs;
            match &found {
                Some(secret) if is_strict && secret.label(names::SECRET_TYPE) != Some("scm-creds") => {
                    Err(format!("strict mode needs the label {}: scm-creds", names::SECRET_TYPE))
                }
                _ => Ok(found),
            }
        })
    }
}

fn source_at(url: &str) -> Source {
    Source { repo_url: url.to_owned(), ..Source::default() }
}

fn access(engine: &Engine, config: &Config, name: &str, project: Arc<ProjectSpec>) -> Access {
    let (mirrors, repositories) = (engine.repositories.mirrors.clone(), config.repositories.clone());
    Access { mirrors, repositories, project_name: name.into(), project }
}

/// The revision that an Application with this source will next be compared to. Its own task has done the fetching.
pub(super) async fn head(engine: &Engine, config: &Config, origin: &Origin) -> Option<String> {
    let access = access(engine, config, &origin.project, config.project(&origin.project).ok()?);
    let source = Source { chart: origin.chart.to_string(), ..source_at(&origin.url) };
    Some(access.source(&source, &origin.revision, None).await.ok()?.revision().to_owned())
}
