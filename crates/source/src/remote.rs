//! A Git repository's address and login, as `git` is told them.

use std::fmt::Display;
use std::io::{ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use secrecy::ExposeSecret;
use tiphys_spec::{Credentials, Repositories, normalize_repo_url};
use tokio::process::Command;
use url::Url;

use crate::SourceError;
use crate::identity::{Identity, digest_of};
use crate::login::Login;
use crate::process::Failure;

/// Git asks this only for the host that it is configured for, even after a redirect.
const HELPER: &str = r#"!f() { [ "$1" != get ] || printf 'username=%s\npassword=%s\n' "$LOGIN" "$PASSWORD"; }; f"#;

/// Its files are named from the working directory, since `ssh` expands `%`, `~` and spaces in paths.
const SSH: &str = "ssh -F /dev/null -i key -o IdentitiesOnly=yes -o IdentityAgent=none -o BatchMode=yes \
    -o UserKnownHostsFile=known_hosts -o GlobalKnownHostsFile=/dev/null -o UpdateHostKeys=no -o CheckHostIP=no \
    -o ConnectTimeout=60 -o ServerAliveInterval=20 -o LogLevel=ERROR";

pub(crate) struct Remote {
    /// Without an HTTP login.
    pub url: String,
    pub normalized: String,
    /// It leaves out whom we trust, so that a new authority or host key keeps the mirrors.
    pub identity: Identity,
    pub place: Place,
    pub login: Login,
    pub credentials: Credentials,
}

pub(crate) enum Place {
    Http(Url),
    Ssh { destination: String, port: Option<u16>, path: String },
}

impl Remote {
    pub fn new(written: &str, credentials: &Credentials) -> Result<Self, SourceError> {
        let written = written.trim();
        let mut place = Place::parse(written)?;
        let (login, url) = match &mut place {
            Place::Http(url) => (Login::take(url, credentials)?, url.as_str()),
            Place::Ssh { .. } => (Login::Anonymous, written),
        };
        let (url, normalized) = (url.trim_end_matches('/').to_owned(), normalize_repo_url(written));
        let own = Credentials { trust: Default::default(), ..credentials.clone() };
        let identity = digest_of(&(&url, &normalized, login.parts(), own));
        Ok(Self { url, normalized, identity, place, login, credentials: credentials.clone() })
    }

    /// Whether it is that repository to a webhook or a poll. Only a server knows whether it really is.
    pub fn is(&self, normalized: &str, credentials: &Credentials) -> bool {
        self.normalized == normalized && self.credentials == *credentials
    }

    /// Whether [`Self::configure`] has files to write.
    pub fn needs_files(&self) -> bool {
        matches!(self.place, Place::Ssh { .. }) || self.authority().is_some() || self.credentials.client_key.is_some()
    }

    fn authority(&self) -> Option<&String> {
        let Place::Http(url) = &self.place else { return None };
        self.credentials.trust.authorities.get(url.host_str()?)
    }

    /// Tells `git` how to reach the remote. Keys go into `private`, which the caller removes.
    pub fn configure(&self, git: &mut Command, login: &Login, private: Option<&Path>) -> Result<(), SourceError> {
        let folder = || private.ok_or_else(|| self.storage("there is no folder for keys"));
        let write = |name: &str, content: &str| {
            let path = folder()?.join(name);
            let file = std::fs::File::options().write(true).create_new(true).mode(0o600).open(&path);
            file.and_then(|mut file| file.write_all(content.as_bytes())).map(|()| path).map_err(|it| self.storage(it))
        };
        let Credentials { insecure, trust, proxy, .. } = &self.credentials;
        match &self.place {
            Place::Ssh { .. } => {
                let key = self.credentials.ssh_key.as_ref();
                write(
                    "key",
                    key.ok_or_else(|| self.failed("no repository Secret has an sshPrivateKey for it"))?.expose_secret(),
                )?;
                write("known_hosts", if *insecure { "" } else { &trust.known_hosts })?;
                if !proxy.is_empty() {
                    return Err(SourceError::Unsupported { what: "a proxy for SSH".to_owned() });
                }
                let ssh = format!("{SSH} -o StrictHostKeyChecking={}", if *insecure { "no" } else { "yes" });
                git.envs([("GIT_ALLOW_PROTOCOL", "ssh"), ("GIT_SSH_VARIANT", "ssh"), ("GIT_SSH_COMMAND", &ssh)]);
                git.current_dir(folder()?);
            }
            Place::Http(url) => {
                if let Some(authority) = self.authority() {
                    git.env("GIT_SSL_CAINFO", write("authority", authority)?);
                }
                if let Some(key) = &self.credentials.client_key {
                    git.env("GIT_SSL_CERT", write("certificate", &self.credentials.client_certificate)?);
                    git.env("GIT_SSL_KEY", write("key", key.expose_secret())?);
                }
                git.envs(insecure.then_some(("GIT_SSL_NO_VERIFY", "1")));
                self.configure_http(git, &url.origin().ascii_serialization(), login);
            }
        }
        Ok(())
    }

    fn configure_http(&self, git: &mut Command, origin: &str, login: &Login) {
        let Credentials { proxy, no_proxy, force_basic_auth, .. } = &self.credentials;
        // Not in the mirror's configuration, which `ls-remote` does not read.
        git.envs([("GIT_HTTP_LOW_SPEED_LIMIT", "1"), ("GIT_HTTP_LOW_SPEED_TIME", "60")]);
        let mut config = Vec::new();
        if matches!(login, Login::Password(..)) && !force_basic_auth {
            git.envs(["LOGIN", "PASSWORD"].into_iter().zip(login.parts()));
            config.push((format!("credential.{origin}.helper"), HELPER.to_owned()));
        } else if let Some(header) = login.header() {
            config.push((format!("http.{origin}.extraHeader"), format!("Authorization: {}", header.expose_secret())));
            // Git would take the header along to wherever it is redirected.
            config.push(("http.followRedirects".to_owned(), "false".to_owned()));
        }
        if !proxy.is_empty() {
            config.push(("http.proxy".to_owned(), proxy.clone()));
            git.envs([("no_proxy", no_proxy), ("NO_PROXY", no_proxy)]);
        }
        git.env("GIT_CONFIG_COUNT", config.len().to_string());
        for (index, (key, value)) in config.iter().enumerate() {
            git.env(format!("GIT_CONFIG_KEY_{index}"), key).env(format!("GIT_CONFIG_VALUE_{index}"), value);
        }
    }

    /// The error for a failed `git`. A server's words can be in it, so whatever is secret is masked.
    pub fn explain(&self, failure: Failure, login: &Login) -> SourceError {
        match failure {
            Failure::Io(error) if error.kind() == ErrorKind::NotFound => SourceError::GitMissing,
            Failure::Timeout(limit) => SourceError::Timeout { url: self.url.clone(), seconds: limit.as_secs() },
            other => {
                let ([user, password], header) = (login.parts(), login.header().unwrap_or_default());
                let proxy = &self.credentials.proxy;
                let secrets = [header.expose_secret(), if password.is_empty() { user } else { password }, proxy];
                let secrets = secrets.into_iter().filter(|secret| !secret.is_empty());
                let cause = secrets.fold(other.to_string(), |cause, secret| cause.replace(secret, "++++++++"));
                let mut lines: Vec<_> = cause.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
                let hint = format!("host keys come from {}", Repositories::KNOWN_HOSTS);
                lines.extend(matches!(self.place, Place::Ssh { .. }).then_some(&*hint));
                self.failed(lines.join("; ").replace("fatal: ", ""))
            }
        }
    }

    pub fn failed(&self, cause: impl Display) -> SourceError {
        SourceError::Fetch { url: self.url.clone(), cause: cause.to_string() }
    }

    pub fn storage(&self, cause: impl Display) -> SourceError {
        SourceError::Storage { url: self.url.clone(), cause: cause.to_string() }
    }
}

impl Place {
    fn parse(written: &str) -> Result<Self, SourceError> {
        if let Some((destination, path)) = written.split_once(':').filter(|(front, _)| front.contains('@')) {
            return Self::ssh(destination.to_owned(), None, path);
        }
        let url = parse_url(written)?;
        match url.scheme() {
            "http" | "https" => Ok(Self::Http(url)),
            // It would reach any repository on this machine.
            "file" => Err(SourceError::FileUrl),
            "ssh" if url.password().is_some() => Err(invalid("SSH takes a key, not a password")),
            "ssh" => {
                let destination = format!("{}@{}", url.username(), url.host_str().unwrap_or_default());
                Self::ssh(destination.trim_start_matches('@').to_owned(), url.port(), url.path())
            }
            _ => Err(invalid("its scheme is not http, https, ssh or oci")),
        }
    }

    fn ssh(destination: String, port: Option<u16>, path: &str) -> Result<Self, SourceError> {
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "._-+[]:".contains(letter);
        let is_name = |name: &str| !name.is_empty() && !name.starts_with('-') && name.chars().all(is_plain);
        if !destination.split('@').all(is_name) || path.starts_with(['-', ':']) || path.contains(char::is_control) {
            return Err(invalid("its user, host or path is not one that SSH takes"));
        }
        Ok(Self::Ssh { destination, port, path: path.to_owned() })
    }
}

pub(crate) fn parse_url(written: &str) -> Result<Url, SourceError> {
    let url = Url::parse(written).map_err(invalid)?;
    if url.query().or(url.fragment()).is_some() { Err(invalid("it has a query or a fragment")) } else { Ok(url) }
}

pub(crate) fn invalid(cause: impl Display) -> SourceError {
    SourceError::InvalidUrl { cause: cause.to_string() }
}

/// The variables that give another program's `git` the user name and password of the repository at `url`, for that host
/// alone. There are none if it is not reached over HTTP(S) with a password.
pub fn git_login_variables(url: &str, credentials: &Credentials) -> Vec<(String, String)> {
    let url = Url::parse(url.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let Some((url, password)) = url.zip(credentials.password.as_ref()) else { return Vec::new() };
    let key = format!("credential.{}.helper", url.origin().ascii_serialization());
    let helper = HELPER.replace("$LOGIN", "$GIT_USERNAME").replace("$PASSWORD", "$GIT_PASSWORD");
    let variables = [
        ("GIT_CONFIG_COUNT", "1"),
        ("GIT_CONFIG_KEY_0", &key),
        ("GIT_CONFIG_VALUE_0", &helper),
        ("GIT_USERNAME", &credentials.username),
        ("GIT_PASSWORD", password.expose_secret()),
    ];
    variables.map(|(name, value)| (name.to_owned(), value.to_owned())).into()
}
