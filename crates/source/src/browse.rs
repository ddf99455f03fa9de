//! What people ask of a repository, apart from its files. Only a commit's description needs a mirror.

use std::collections::BTreeMap;

use jiff::Timestamp;
use tiphys_spec::Credentials;

use crate::catalog::Catalog;
use crate::git::Git;
use crate::remote::Remote;
use crate::{Mirrors, SourceError};

/// A Git repository's branches and tags, sorted.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct RefNames {
    /// Without `refs/heads/`.
    pub branches: Vec<String>,
    /// Without `refs/tags/`.
    pub tags: Vec<String>,
}

/// What a commit says about itself.
#[derive(Debug, Default)]
pub struct CommitInfo {
    /// As `Name <address>`.
    pub author: String,
    /// When it was authored.
    pub date: Option<Timestamp>,
    /// Its whole message.
    pub message: String,
    /// The tags that name it, sorted.
    pub tags: Vec<String>,
    /// Where the project demands signatures, whether it accepts this one, or why not.
    pub signature: Option<Result<(), SourceError>>,
}

impl Mirrors {
    /// Asks a Git server whether it has the repository and takes the login.
    pub async fn check_git(&self, url: &str, credentials: &Credentials) -> Result<(), SourceError> {
        self.git(url, credentials)?.list_remote(Some("HEAD")).await.map(drop)
    }

    /// Asks the same of a Helm repository or a registry.
    pub async fn check_catalog(&self, url: &str, credentials: &Credentials) -> Result<(), SourceError> {
        let catalog = self.passing_catalog(url, credentials)?;
        if catalog.is_registry { catalog.ping().await } else { catalog.charts().await.map(drop) }
    }

    /// The branches and tags that a Git server has now.
    pub async fn ref_names(&self, url: &str, credentials: &Credentials) -> Result<RefNames, SourceError> {
        let listing = self.git(url, credentials)?.list_remote(None).await?;
        let listing = String::from_utf8_lossy(&listing);
        let below = |prefix| {
            let names = listing.lines().filter_map(|line| line.split_once('\t')?.1.strip_prefix(prefix));
            let mut names: Vec<_> = names.map(String::from).collect();
            names.sort();
            names
        };
        Ok(RefNames { branches: below("refs/heads/"), tags: below("refs/tags/") })
    }

    /// The versions of each chart in a Helm repository, in its index's order. A registry does not list its charts.
    pub async fn charts(
        &self,
        url: &str,
        credentials: &Credentials,
    ) -> Result<BTreeMap<String, Vec<String>>, SourceError> {
        let catalog = self.passing_catalog(url, credentials)?;
        if catalog.is_registry { Ok(BTreeMap::new()) } else { catalog.charts().await }
    }

    /// The tags of a repository in a registry.
    pub async fn oci_tags(&self, url: &str, credentials: &Credentials) -> Result<Vec<String>, SourceError> {
        self.passing_catalog(url, credentials)?.tags().await
    }

    fn git(&self, url: &str, credentials: &Credentials) -> Result<Git, SourceError> {
        let remote = Remote::new(url, credentials)?;
        Ok(Git { remote, shared: self.shared.clone() })
    }

    /// One that is not kept, so that it is never polled.
    pub(crate) fn passing_catalog(&self, url: &str, credentials: &Credentials) -> Result<Catalog, SourceError> {
        Catalog::new(url, credentials, self.shared.clone())
    }
}
