//! Which Secret holds the credentials for a repository.

mod entry;

use std::collections::BTreeMap;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use tiphys_object::Fields;

pub use self::entry::RepositoryEntry;
use crate::repo_url::host;
use crate::settings::parse_flag;
use crate::{Source, names, normalize_repo_url, secret_text as field};

/// Ways of logging in that are not acted on.
const UNSUPPORTED_LOGINS: [&str; 2] = ["gcpServiceAccountKey", "useAzureWorkloadIdentity"];

/// A password, token or key. It can be compared, and not printed.
#[derive(Clone, Debug)]
pub struct Hidden(SecretString);

impl<T: Into<SecretString>> From<T> for Hidden {
    fn from(text: T) -> Self {
        Self(text.into())
    }
}

impl ExposeSecret<str> for Hidden {
    fn expose_secret(&self) -> &str {
        self.0.expose_secret()
    }
}

impl PartialEq for Hidden {
    fn eq(&self, other: &Self) -> bool {
        self.expose_secret() == other.expose_secret()
    }
}

impl Eq for Hidden {}

impl Hash for Hidden {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.expose_secret().hash(state);
    }
}

/// How to reach one repository. `Debug` shows none of it.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Credentials {
    /// The user's name, which some hosts use for a token.
    pub username: String,
    /// The password or access token.
    pub password: Option<Hidden>,
    /// A token for `Authorization: Bearer`.
    pub bearer_token: Option<Hidden>,
    /// The private key for SSH.
    pub ssh_key: Option<Hidden>,
    /// The certificate for TLS, in PEM, or empty.
    pub client_certificate: String,
    /// Its private key.
    pub client_key: Option<Hidden>,
    /// The GitHub App to log in as.
    pub github_app: Option<GitHubApp>,
    /// Does not verify the server's certificate or host key.
    pub insecure: bool,
    /// The proxy's address, or empty. It may hold a password.
    pub proxy: String,
    /// The hosts that are reached without the proxy, separated by commas.
    pub no_proxy: String,
    /// Sends the password without waiting to be asked.
    pub force_basic_auth: bool,
    /// Sends the login along to a chart that the index places on another host.
    pub pass_credentials: bool,
    /// The charts are in an OCI registry.
    pub enable_oci: bool,
    /// The registry speaks HTTP without TLS.
    pub plain_http: bool,
    /// Files in Git LFS are fetched.
    pub enable_lfs: bool,
    /// How many commits of each ref are fetched; zero means all.
    pub depth: u32,
    /// Whom to believe. It is the same for every repository.
    pub trust: Arc<Trust>,
    /// The keys that the Secret sets and that are not acted on.
    pub unsupported: Vec<&'static str>,
}

/// The identity of a GitHub App.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct GitHubApp {
    /// The app's id or client id.
    pub id: String,
    /// The installation's id, or empty if it is to be looked up.
    pub installation: String,
    /// The app's private key, in PEM.
    pub key: Hidden,
    /// The API of a GitHub Enterprise server, or empty.
    pub api_url: String,
}

/// How servers are recognised.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Trust {
    /// By host name in lower case, the certificates that replace the system's, in PEM.
    pub authorities: BTreeMap<String, String>,
    /// SSH host keys, as in a `known_hosts` file.
    pub known_hosts: String,
}

impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Credentials").finish_non_exhaustive()
    }
}

impl Credentials {
    /// What one Secret of the type `repository` or `repo-creds` says by itself.
    pub fn read(secret: &Value) -> Self {
        let hidden = |text: String| (!text.is_empty()).then(|| Hidden::from(text));
        let word = |key| field(secret, key).trim().to_owned();
        let block = |key| clean_lines(&field(secret, key));
        let is_on = |key| parse_flag(&word(key)) == Some(true);
        let is_set = |key: &&'static str| !word(key).is_empty() && parse_flag(&word(key)) != Some(false);
        let github_app = hidden(block("githubAppPrivateKey")).map(|key| GitHubApp {
            id: word("githubAppID"),
            installation: word("githubAppInstallationID"),
            key,
            api_url: word("githubAppEnterpriseBaseUrl"),
        });
        Self {
            username: field(secret, "username"),
            password: hidden(field(secret, "password")),
            bearer_token: hidden(field(secret, "bearerToken")),
            ssh_key: hidden(block("sshPrivateKey")),
            client_certificate: block("tlsClientCertData"),
            client_key: hidden(block("tlsClientCertKey")),
            github_app,
            insecure: is_on("insecure") || is_on("insecureIgnoreHostKey"),
            proxy: word("proxy"),
            no_proxy: word("noProxy"),
            force_basic_auth: is_on("forceHttpBasicAuth"),
            pass_credentials: false,
            enable_oci: is_on("enableOCI"),
            plain_http: is_on("insecureOCIForceHttp"),
            enable_lfs: is_on("enableLfs"),
            depth: word("depth").parse().unwrap_or(0),
            trust: Arc::default(),
            unsupported: UNSUPPORTED_LOGINS.into_iter().filter(is_set).collect(),
        }
    }

    fn has_login(&self) -> bool {
        !self.username.is_empty()
            || [&self.password, &self.bearer_token, &self.ssh_key, &self.client_key].iter().any(|it| it.is_some())
            || self.github_app.is_some()
            || !self.unsupported.is_empty()
    }

    /// Takes the login from `template`, and whatever else this repository does not set itself.
    fn inherit(self, template: &Self) -> Self {
        let mut all = template.clone();
        (all.insecure, all.enable_lfs, all.depth) = (self.insecure, self.enable_lfs, self.depth);
        all.force_basic_auth |= self.force_basic_auth;
        all.enable_oci |= self.enable_oci;
        all.plain_http |= self.plain_http;
        for (own, inherited) in [(self.proxy, &mut all.proxy), (self.no_proxy, &mut all.no_proxy)] {
            if !own.is_empty() {
                *inherited = own;
            }
        }
        all
    }
}

/// A pasted key as its programs insist on it: no byte-order mark, indentation or CR, and a final line break.
pub fn clean_lines(text: &str) -> String {
    text.trim_start_matches('\u{feff}').trim().lines().flat_map(|line| [line.trim(), "\n"]).collect()
}

/// A registry is the same with and without `oci://`.
fn lookup_key(url: &str) -> String {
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
