//! What one project may fetch, and with which credentials.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tiphys_spec::{Credentials, ProjectSpec, Repositories, Source, without_login};

use crate::signature::Check;
use crate::snapshot::Module;
use crate::{CommitInfo, Mirrors, Snapshot, SourceError, submodules};

/// Nobody polls a pinned dependency, so its failure stands only this long.
const RETRY_AFTER: Duration = Duration::from_secs(10);

/// The repositories as one project sees them. It is cheap to clone.
#[derive(Clone)]
pub struct Access {
    /// Where everything is fetched and cached.
    pub mirrors: Arc<Mirrors>,
    /// The credentials, authorities and keys of all projects.
    pub repositories: Arc<Repositories>,
    /// The project's name.
    pub project_name: Arc<str>,
    /// What the project permits and demands.
    pub project: Arc<ProjectSpec>,
}

/// How a project reaches a repository that a source refers to.
#[derive(Clone)]
pub struct Route {
    /// Its address, which may hold a login.
    pub url: String,
    /// What it is asked with.
    pub credentials: Credentials,
}

impl Access {
    /// Access to any repository, with no credentials.
    pub fn anonymous(mirrors: Arc<Mirrors>) -> Self {
        let (project_name, project) = ("default".into(), ProjectSpec::allow_all().into());
        Self { mirrors, repositories: Arc::default(), project_name, project }
    }

    /// Whether the project's `sourceRepos`, or a Secret of its own, admits the repository.
    pub fn permits(&self, url: &str) -> bool {
        self.project.permits_source(url) || self.repositories.is_scoped_to(url, &self.project_name)
    }

    /// What the project reaches `url` with. There is a login only for a repository that it permits.
    pub fn credentials(&self, url: &str) -> Credentials {
        match self.permits(url) {
            true => self.repositories.credentials_for(url, &self.project_name),
            false => self.repositories.anonymous(),
        }
    }

    /// An application's own source. Unlike [`Self::resolve`], it must be permitted, and signed if the project says so.
    pub async fn source(
        &self,
        source: &Source,
        revision: &str,
        since: Option<Instant>,
    ) -> Result<Snapshot, SourceError> {
        let (url, chart, credentials) = self.admit(source)?;
        let snapshot = self.fetch(url, &credentials, chart, revision, since).await?;
        self.verify(&snapshot, url, chart, revision).await?;
        Ok(self.with_submodules(snapshot, url, since).await)
    }

    /// A commit of a source in Git. An unsigned one is described too.
    pub async fn commit_info(&self, source: &Source, revision: &str) -> Result<CommitInfo, SourceError> {
        let (url, chart, credentials) = self.admit(source)?;
        let snapshot = self.fetch(url, &credentials, chart, revision, None).await?;
        let is_demanded = !self.project.signature_keys.is_empty();
        let signature = is_demanded.then_some(self.verify(&snapshot, url, chart, revision).await);
        let describe = move || snapshot.store().map(|store| store.describe(snapshot.commit())).transpose();
        let storage = |cause: String| SourceError::Storage { url: without_login(url), cause };
        let info = tokio::task::spawn_blocking(describe).await.map_err(|error| storage(error.to_string()))?;
        Ok(CommitInfo { signature, ..info.map_err(|error| storage(error.to_string()))?.unwrap_or_default() })
    }

    /// The annotations in the manifest of a source in a registry.
    pub async fn annotations(&self, source: &Source, revision: &str) -> Result<BTreeMap<String, String>, SourceError> {
        let (url, chart, credentials) = self.admit(source)?;
        self.mirrors.passing_catalog(url, &credentials)?.annotations(chart, revision).await
    }

    /// A permitted source's address, chart and credentials.
    fn admit<'a>(&self, source: &'a Source) -> Result<(&'a str, &'a str, Credentials), SourceError> {
        let url = source.repo_url.trim();
        if !self.permits(url) {
            return Err(self.not_permitted(url, "add it to the project's sourceRepos"));
        }
        // An `oci://` address that already ends in the chart's name is the artifact itself.
        let is_named = is_oci(url) && url.trim_end_matches('/').rsplit('/').next() == Some(&source.chart);
        let chart = if is_named { "" } else { &source.chart };
        Ok((url, chart, self.repositories.credentials_of(source, &self.project_name)))
    }

    async fn verify(&self, snapshot: &Snapshot, url: &str, chart: &str, revision: &str) -> Result<(), SourceError> {
        let (shared, keys) = (&*self.mirrors.shared, self.repositories.signing_keys());
        let outcome = match &*self.project.signature_keys {
            [] => Ok(()),
            _ if is_archive(url, chart) => Err("is not in Git, so it has no signature to check".to_owned()),
            allowed => Box::pin(Check { shared, keys, allowed }.verify(snapshot, revision)).await,
        };
        outcome.map_err(|cause| SourceError::Signature {
            project: self.project_name.to_string(),
            url: without_login(url),
            revision: snapshot.tag.map_or_else(|| snapshot.revision().to_owned(), |_| format!("the tag {revision}")),
            cause,
        })
    }

    /// Something that a source refers to, such as a chart's dependency or a remote base.
    ///
    /// | `url` | `chart` | `revision` | The snapshot holds |
    /// |---|---|---|---|
    /// | Git, over HTTP(S) or SSH | Empty | As for [`Mirrors::resolve`] | The commit, with its submodules |
    /// | `http(s)://` | A name | A version or range | That chart of a Helm repository, at the root |
    /// | `oci://host/path` or `host/path` | A name | A version or range | The chart `host/path/name`, at the root |
    /// | `oci://host/path` | Empty | A tag, digest or range | The artifact's files |
    ///
    /// With `fresh_since: None` what was last seen answers; with a time, the remote was asked then or later.
    /// A repository that the project does not permit is asked without credentials, so it must be public.
    pub async fn resolve(
        &self,
        url: &str,
        chart: &str,
        revision: &str,
        fresh_since: Option<Instant>,
    ) -> Result<Snapshot, SourceError> {
        self.resolve_by(&self.route(url, chart), chart, revision, fresh_since).await
    }

    /// How [`Self::resolve`] reaches `url`.
    pub fn route(&self, url: &str, chart: &str) -> Route {
        // Projects list a registry of charts as applications name it, without the scheme.
        let url = url.strip_prefix("oci://").filter(|bare| !chart.is_empty() && self.permits(bare)).unwrap_or(url);
        Route { url: url.to_owned(), credentials: self.credentials(url) }
    }

    /// Like [`Self::resolve`], by a route that is already known.
    pub async fn resolve_by(
        &self,
        route: &Route,
        chart: &str,
        revision: &str,
        fresh_since: Option<Instant>,
    ) -> Result<Snapshot, SourceError> {
        let snapshot = self.dependency(route, chart, revision, fresh_since).await?;
        Ok(self.with_submodules(snapshot, &route.url, fresh_since).await)
    }

    async fn dependency(
        &self,
        Route { url, credentials }: &Route,
        chart: &str,
        revision: &str,
        since: Option<Instant>,
    ) -> Result<Snapshot, SourceError> {
        let recently = Instant::now().checked_sub(RETRY_AFTER);
        let mut outcome = self.fetch(url, credentials, chart, revision, since).await;
        if outcome.is_err() && since < recently {
            outcome = self.fetch(url, credentials, chart, revision, recently).await;
        }
        outcome.map_err(|error| match error {
            SourceError::Fetch { cause, .. } if !self.permits(url) => {
                self.not_permitted(url, &format!("without credentials it cannot be fetched: {cause}"))
            }
            other => other,
        })
    }

    async fn fetch(
        &self,
        url: &str,
        credentials: &Credentials,
        chart: &str,
        revision: &str,
        since: Option<Instant>,
    ) -> Result<Snapshot, SourceError> {
        match is_archive(url, chart) {
            true => Box::pin(self.mirrors.resolve_archive(url, credentials, chart, revision, since)).await,
            false => Box::pin(self.mirrors.resolve(url, credentials, revision, since)).await,
        }
    }

    /// A submodule that cannot be had is an error only for the renders that read it.
    async fn with_submodules(&self, mut snapshot: Snapshot, url: &str, since: Option<Instant>) -> Snapshot {
        let mut modules = Vec::new();
        let mut wanted = submodules::declared(&snapshot, "", url);
        if !self.mirrors.shared.options.submodules {
            wanted.clear();
        }
        while let Some((path, pin)) = wanted.pop() {
            if modules.len() == submodules::MAX_COUNT {
                modules.push(Module { path: "/".to_owned(), content: Err(submodules::too_many()) });
                break;
            }
            let content = match pin {
                Err(cause) => Err(cause),
                Ok((url, _)) if is_oci(&url) => Err("its url is not that of a Git repository".to_owned()),
                Ok((url, commit)) => match self.dependency(&self.route(&url, ""), "", &commit.to_string(), since).await
                {
                    Ok(inner) => {
                        wanted.extend(submodules::declared(&inner, &path, &url));
                        Ok(inner)
                    }
                    Err(error) => Err(error.to_string()),
                },
            };
            modules.push(Module { path, content });
        }
        snapshot.modules = Some(modules.into());
        snapshot
    }

    fn not_permitted(&self, url: &str, remark: &str) -> SourceError {
        let (project, remark) = (self.project_name.to_string(), remark.to_owned());
        SourceError::NotPermitted { url: without_login(url), project, remark }
    }
}

/// Whether the address names a registry by its scheme.
pub fn is_oci(url: &str) -> bool {
    url.trim().get(..6).is_some_and(|scheme| scheme.eq_ignore_ascii_case("oci://"))
}

fn is_archive(url: &str, chart: &str) -> bool {
    is_oci(url) || !chart.is_empty()
}
