//! How a repository is logged in to and recognised.

mod entry;
mod repositories;

use std::collections::BTreeMap;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

pub use self::entry::RepositoryEntry;
pub use self::repositories::Repositories;
use crate::secret_text as field;
use crate::settings::parse_flag;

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
