//! Finds a chart or artifact in an OCI registry.

use std::collections::BTreeMap;
use std::fs::File;
use std::time::Instant;

use tiphys_spec::Credentials;

use super::{Answer, Catalog, Question, Unpacked};
use crate::http::is_same_server;
use crate::oci::{self, Repository};
use crate::remote::invalid;
use crate::semver::{Range, Version, best_match};
use crate::{RemoteRequest, RequestType, SourceError, archive};

impl Catalog {
    pub(super) async fn ask_registry(&self, question: &Question, known: Option<&Unpacked>) -> Answer {
        let repository = self.repository(&question.chart)?;
        let version = self.choose(&repository, question).await?;
        let reference = self.reference(&version, question)?;
        if let Some(known) = known.filter(|known| question.chart.is_empty() || known.snapshot.revision() == version)
            && self.timed(RequestType::OciResolve, repository.still_names(&reference, &known.manifest)).await
        {
            return Ok(known.clone());
        }
        let manifest = self.timed(RequestType::OciResolve, repository.manifest(&reference)).await;
        let (digest, layer) = manifest.map_err(|cause| self.failed(cause))?.ok_or_else(|| self.unknown(question))?;
        let download = self.timed(RequestType::OciExtract, repository.download(&layer, archive::MAX_PACKED_BYTES));
        let is_chart = layer.is_chart() || !question.chart.is_empty();
        let revision = if question.chart.is_empty() { &digest } else { &version };
        let mut unpacked = self.unpacked(&layer.digest, is_chart, revision, download).await?;
        unpacked.manifest = digest;
        Ok(unpacked)
    }

    /// Whether the registry answers, and takes the login if there is one.
    pub async fn ping(&self) -> Result<(), SourceError> {
        self.repository_named(String::new()).ping().await.map_err(|cause| self.failed(cause))
    }

    /// The tags at the catalog's own address, with the `+` of a version restored.
    pub async fn tags(&self) -> Result<Vec<String>, SourceError> {
        self.versions(&self.repository("")?).await
    }

    pub async fn annotations(&self, chart: &str, revision: &str) -> Result<BTreeMap<String, String>, SourceError> {
        let question = &Question { chart: chart.trim().to_owned(), revision: revision.trim().to_owned() };
        let repository = self.repository(&question.chart)?;
        let reference = self.reference(&self.choose(&repository, question).await?, question)?;
        let found = self.timed(RequestType::OciResolve, repository.annotations(&reference)).await;
        found.map_err(|cause| self.failed(cause))?.ok_or_else(|| self.unknown(question))
    }

    /// A tag cannot hold the `+` of a version.
    fn reference(&self, version: &str, question: &Question) -> Result<String, SourceError> {
        let reference = Some(version.replace('+', "_")).filter(|it| oci::is_tag(it) || oci::is_digest(it));
        reference.ok_or_else(|| self.unknown(question))
    }

    async fn versions(&self, repository: &Repository<'_>) -> Result<Vec<String>, SourceError> {
        let tags = self.timed(RequestType::OciTags, repository.tags()).await.map_err(|cause| self.failed(cause))?;
        let restore =
            |tag: String| Some(tag.replace('_', "+")).filter(|it| Version::parse(it).is_some()).unwrap_or(tag);
        Ok(tags.into_iter().map(restore).collect())
    }

    /// Downloads the chart that an index places at `oci://host/path:tag`.
    pub(super) async fn download_listed(&self, address: &str, version: &str) -> Result<File, String> {
        let (name, tag) = address.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((address, version));
        let own = &self.web.credentials;
        let Credentials { trust, insecure, plain_http, proxy, no_proxy, .. } = own.clone();
        let anonymous = Credentials { trust, insecure, plain_http, proxy, no_proxy, ..Credentials::default() };
        let reach = |credentials| Self::new(name, credentials, self.web.shared.clone()).map_err(|it| it.to_string());
        let mut registry = reach(&anonymous)?;
        if own.pass_credentials || is_same_server(&self.base, &registry.base) {
            registry = reach(own)?;
        }
        let repository = registry.repository("").map_err(|error| error.to_string())?;
        let tag = Some(tag.replace('+', "_")).filter(|tag| oci::is_tag(tag)).ok_or("its index names an invalid tag")?;
        let (_, layer) =
            repository.manifest(&tag).await?.ok_or_else(|| format!("{} has no tag {tag}", registry.url))?;
        repository.download(&layer, archive::MAX_PACKED_BYTES).await
    }

    fn repository(&self, chart: &str) -> Result<Repository<'_>, SourceError> {
        let name = format!("{}{chart}", self.base.path()).trim_matches('/').to_owned();
        if !name.split('/').all(oci::is_tag) {
            return Err(invalid(format!("{name:?} is not the name of a repository in a registry")));
        }
        Ok(self.repository_named(name))
    }

    fn repository_named(&self, name: String) -> Repository<'_> {
        Repository { web: &self.web, login: &self.login, sessions: &self.sessions, registry: &self.base, name }
    }

    /// The version, tag or digest to ask for. Only a range needs the list of tags.
    async fn choose(&self, repository: &Repository<'_>, question: &Question) -> Result<String, SourceError> {
        let Question { chart, revision } = question;
        // For an artifact, as in Git, a plain `1.2` is a name.
        let is_name = question.is_exact() || (chart.is_empty() && Version::parse(revision).is_some());
        if revision.is_empty() && chart.is_empty() {
            return Ok("latest".to_owned());
        }
        if is_name || (!revision.is_empty() && Range::parse(revision).is_none()) {
            return Ok(revision.clone());
        }
        let versions = self.versions(repository).await?;
        let best = best_match(versions.iter().map(|version| (version.as_str(), ())), revision);
        best.map(|(version, ())| version.to_owned()).ok_or_else(|| self.unknown(question))
    }

    async fn timed<T>(&self, request_type: RequestType, request: impl Future<Output = T>) -> T {
        let started = Instant::now();
        let outcome = request.await;
        let request = RemoteRequest { repo: &self.url, request_type, duration: started.elapsed() };
        (self.web.shared.options.on_request)(&request);
        outcome
    }
}
