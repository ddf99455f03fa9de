//! Which Secret holds the credentials for a repository.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde_json::Value;
use tiphys_object::Fields;

use super::{Credentials, RepositoryEntry, Trust, clean_lines};
use crate::repo_url::host;
use crate::{Source, names, normalize_repo_url, secret_text as field};

/// A registry is the same with and without `oci://`.
pub(super) fn lookup_key(url: &str) -> String {
    normalize_repo_url(url).trim_start_matches("oci://").to_owned()
}

#[derive(Clone, PartialEq, Eq)]
struct Entry {
    secret_name: String,
    /// What a chart may call the repository.
    name: String,
    written: String,
    /// Normalised. A template's ends in `/` if it was written so.
    url: String,
    project: String,
    credentials: Credentials,
}

/// The Secrets of the types `repository` and `repo-creds`, and whom to believe. `Debug` shows none of it.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Repositories {
    repositories: Vec<Entry>,
    templates: Vec<Entry>,
    trust: Arc<Trust>,
    signing_keys: Arc<str>,
}

impl fmt::Debug for Repositories {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Repositories").finish_non_exhaustive()
    }
}

impl Repositories {
    /// The ConfigMap with certificates by host name.
    pub const AUTHORITIES: &str = "argocd-tls-certs-cm";
    /// The ConfigMap with SSH host keys.
    pub const KNOWN_HOSTS: &str = "argocd-ssh-known-hosts-cm";
    /// The ConfigMap with GnuPG public keys.
    pub const SIGNING_KEYS: &str = "argocd-gpg-keys-cm";

    /// Reads Secrets as the API server returns them, and passes over those of other types. Of two for the same
    /// address and project, the first by name counts.
    pub fn parse<'a>(secrets: impl Iterator<Item = &'a Value>) -> Self {
        let mut all = Self::default();
        for secret in secrets {
            let written = field(secret, "url");
            let (list, end) = match secret.label(names::SECRET_TYPE) {
                Some(RepositoryEntry::REPOSITORY) => (&mut all.repositories, ""),
                Some(RepositoryEntry::TEMPLATE) => {
                    (&mut all.templates, if written.trim_end().ends_with('/') { "/" } else { "" })
                }
                _ => continue,
            };
            list.push(Entry {
                secret_name: secret.text(&["metadata", "name"]).into(),
                name: field(secret, "name").trim().into(),
                url: lookup_key(&written) + end,
                written: written.trim().into(),
                project: field(secret, "project").trim().into(),
                credentials: Credentials::read(secret),
            });
        }
        all.repositories.sort_by(|a, b| a.secret_name.cmp(&b.secret_name));
        all.templates.sort_by(|a, b| b.url.len().cmp(&a.url.len()).then_with(|| a.secret_name.cmp(&b.secret_name)));
        all
    }

    /// Adds the `data` of the ConfigMaps that are named above, as `data_of` gives it.
    pub fn trusting(self, data_of: impl Fn(&str) -> BTreeMap<String, String>) -> Self {
        let clean = |name| data_of(name).into_iter().map(|(key, text)| (key.to_lowercase(), clean_lines(&text)));
        let known_hosts = clean(Self::KNOWN_HOSTS).filter(|(key, _)| key == "ssh_known_hosts").map(|(_, text)| text);
        let trust = Trust { authorities: clean(Self::AUTHORITIES).collect(), known_hosts: known_hosts.collect() };
        let signing_keys: String = clean(Self::SIGNING_KEYS).map(|(_, key)| key).collect();
        Self { trust: trust.into(), signing_keys: signing_keys.into(), ..self }
    }

    /// The GnuPG public keys, one after the other.
    pub fn signing_keys(&self) -> &str {
        &self.signing_keys
    }

    /// No login, and the usual trust.
    pub fn anonymous(&self) -> Credentials {
        Credentials { trust: self.trust.clone(), ..Credentials::default() }
    }

    /// The address of the repository that `project` knows as `name`, as a chart's `@name` or `alias:name` means it.
    pub fn url_named(&self, name: &str, project: &str) -> Option<&str> {
        let named = |project| self.repositories.iter().find(|entry| entry.name == name && entry.project == project);
        named(project).or_else(|| named("")).map(|entry| entry.written.as_str())
    }

    /// The credentials with which `project` reaches `repo_url`: those of the project's own Secret for it, or else of
    /// one without a project. If that has no login, the longest `repo-creds` prefix on the same host supplies one.
    pub fn credentials_for(&self, repo_url: &str, project: &str) -> Credentials {
        let url = lookup_key(repo_url);
        let directory = format!("{url}/");
        // The Secret of an OCI registry serves all the charts below it.
        let above = |project: &str| {
            let registries = self.repositories.iter().filter(|it| it.credentials.enable_oci && it.project == project);
            registries.filter(|it| directory.starts_with(&format!("{}/", it.url))).max_by_key(|it| it.url.len())
        };
        let entry = self.find(&url, project).or_else(|| self.find(&url, ""));
        let entry = entry.or_else(|| above(project)).or_else(|| above(""));
        self.complete(entry.map(|entry| entry.credentials.clone()).unwrap_or_default(), repo_url)
    }

    /// What a Secret with `own` for `repo_url` amounts to, with its template and the usual trust.
    pub fn complete(&self, own: Credentials, repo_url: &str) -> Credentials {
        let found = match self.template_for(&own, repo_url) {
            Some(template) => own.inherit(&template.credentials),
            None => own,
        };
        Credentials { trust: self.trust.clone(), ..found }
    }

    /// Whether such a Secret takes its login from a template.
    pub fn lends_to(&self, own: &Credentials, repo_url: &str) -> bool {
        self.template_for(own, repo_url).is_some()
    }

    /// Whether such a Secret would send a template's login through a proxy that the template does not name.
    pub fn diverts(&self, own: &Credentials, repo_url: &str) -> bool {
        let directory = format!("{}/", lookup_key(repo_url));
        let below = self.templates.iter().filter(|it| own.enable_oci && it.url.starts_with(&directory));
        let mut lenders = self.template_for(own, repo_url).into_iter().chain(below);
        !own.has_login() && !own.proxy.is_empty() && lenders.any(|it| it.credentials.proxy != own.proxy)
    }

    fn template_for(&self, own: &Credentials, repo_url: &str) -> Option<&Entry> {
        let directory = format!("{}/", lookup_key(repo_url));
        let covers = |entry: &&Entry| directory.starts_with(&entry.url) && host(&entry.url) == host(&directory);
        self.templates.iter().find(covers).filter(|_| !own.has_login())
    }

    /// The credentials for an application's source, which may ask for them to be passed on.
    pub fn credentials_of(&self, source: &Source, project: &str) -> Credentials {
        let pass_credentials =
            !source.chart.is_empty() && source.helm.as_ref().is_some_and(|helm| helm.pass_credentials);
        Credentials { pass_credentials, ..self.credentials_for(&source.repo_url, project) }
    }

    /// Whether a Secret ties `repo_url` to `project`, which permits it there whatever `sourceRepos` lists.
    pub fn is_scoped_to(&self, repo_url: &str, project: &str) -> bool {
        !project.is_empty() && self.find(&lookup_key(repo_url), project).is_some()
    }

    fn find(&self, url: &str, project: &str) -> Option<&Entry> {
        self.repositories.iter().find(|entry| entry.url == url && entry.project == project)
    }
}
