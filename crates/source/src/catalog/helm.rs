//! Finds a chart through a Helm repository's index.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use reqwest::{Method, StatusCode};

use super::{Answer, Catalog, Question};
use crate::http::is_same_server;
use crate::index::{self, Index};
use crate::semver::{Version, best_match};
use crate::web::Call;
use crate::{SourceError, archive};

/// An index, and what tells whether it has changed.
#[derive(Clone)]
pub(super) struct Listing {
    index: Arc<Index>,
    etag: Option<String>,
    /// For servers that send no ETag, it at least saves the parsing.
    sha256: String,
}

impl Catalog {
    pub(super) async fn ask_index(&self, question: &Question, since: Option<Instant>) -> Answer {
        let asked = Instant::now();
        let Question { chart, revision } = question;
        let find = |listing: &Listing| {
            let (version, release) = best_match(listing.index.releases(chart), revision)?;
            Some((version.to_owned(), release.url()?.to_owned(), release.digest.clone().unwrap_or_default()))
        };
        let listing = self.index.get(since, self.fetch_index()).await;
        let found = match listing.as_ref().ok().and_then(find) {
            Some(found) => Some(found),
            None => {
                find(&self.index.get(since.or(Some(asked)), self.fetch_index()).await.map_err(|it| self.failed(it))?)
            }
        };
        let (version, address, digest) = found.ok_or_else(|| self.unknown(question))?;
        let url =
            self.base.join(&address).map_err(|_| self.failed(format!("the address of {version} is not valid")))?;
        let download = async {
            if url.scheme() == "oci" {
                return self.download_listed(url.as_str(), &version).await;
            }
            let may_log_in = is_same_server(&self.base, &url) || self.web.credentials.pass_credentials;
            let login = self.login.header().filter(|_| may_log_in);
            let call =
                Call::new(Method::GET, url.clone()).with("accept", "application/gzip,application/octet-stream,*/*");
            let reply = self.web.send(call.authorized(login.as_ref())).await?;
            if !may_log_in && reply.status() == StatusCode::UNAUTHORIZED {
                return Err(format!(
                    "{chart} is on another server, which gets the login only with helm.passCredentials"
                ));
            }
            Ok(self.web.save(reply, archive::MAX_PACKED_BYTES).await?.0)
        };
        // `1.2.3` also finds `v1.2.3`, and is then reported as it was written.
        let is_as_written = question.is_exact() && Version::parse(&version) == Version::parse(revision);
        let content = format!("{chart} {version} {digest}");
        self.unpacked(&content, true, if is_as_written { revision } else { &version }, download).await
    }

    /// The versions of every chart.
    pub async fn charts(&self) -> Result<BTreeMap<String, Vec<String>>, SourceError> {
        let Listing { index, .. } = self.fetch_index().await.map_err(|cause| self.failed(cause))?;
        let versions = |chart: &str| index.releases(chart).map(|(version, _)| version.to_owned()).collect();
        Ok(index.charts().map(|chart| (chart.clone(), versions(chart))).collect())
    }

    async fn fetch_index(&self) -> Result<Listing, String> {
        let known = self.index.peek(None).and_then(Result::ok);
        let url = self.base.join("index.yaml").map_err(|error| error.to_string())?;
        let mut call = Call::new(Method::GET, url).authorized(self.login.header().as_ref());
        if let Some(etag) = known.as_ref().and_then(|known| known.etag.as_ref()) {
            call = call.with("if-none-match", etag);
        }
        let reply = self.web.send(call).await?;
        if let Some(known) = known.as_ref().filter(|_| reply.status() == StatusCode::NOT_MODIFIED) {
            return Ok(known.clone());
        }
        let etag = reply.headers().get("etag").and_then(|etag| etag.to_str().ok()).map(String::from);
        let saved = self.web.save(reply, index::MAX_BYTES).await;
        let (file, sha256) = saved.map_err(|cause| format!("index.yaml: {cause}"))?;
        let index = match known.filter(|known| known.sha256 == sha256) {
            Some(known) => known.index,
            None => tokio::task::spawn_blocking(|| Index::read(file)).await.map_err(|error| error.to_string())??.into(),
        };
        Ok(Listing { index, etag, sha256 })
    }
}
