//! The keys of the two ConfigMaps that say who may log in.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;

use super::reader::{IfBad, Problem, Reader};
use crate::options::comma_list;

const SESSION: Duration = Duration::from_secs(24 * 60 * 60);

/// What `argocd-cm` says about logins. It may hold a client's secret.
#[derive(Clone)]
pub struct LoginSettings {
    /// The local accounts, `admin` included.
    pub accounts: BTreeMap<String, AccountSettings>,
    /// Whether a caller without a token has the default role.
    pub anonymous: bool,
    /// How long a login with a password lasts. Zero means for ever.
    pub session_duration: Duration,
    /// The regular expression that a new password must match.
    pub password_pattern: String,
    /// The address that users reach the server at, without a final slash, or empty.
    pub url: String,
    /// Its other addresses.
    pub additional_urls: Vec<String>,
    /// `oidc.config`, or null.
    pub oidc: Value,
    /// Does not verify the identity provider's certificate.
    pub oidc_insecure: bool,
    /// `dex.config`, or null.
    pub dex: Value,
    /// The keys that are not obeyed.
    pub problems: Vec<Problem>,
}

/// What a local account may be used for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AccountSettings {
    /// Whether it may be used at all.
    pub enabled: bool,
    /// Whether it may log in with a password.
    pub login: bool,
    /// Whether it may have API tokens.
    pub api_key: bool,
}

impl LoginSettings {
    /// Reads the ConfigMap's `data`. A switch that cannot be read counts as its stricter position.
    pub fn parse(data: &BTreeMap<String, String>) -> Self {
        Self::read(&mut Reader::new(data))
    }

    pub(super) fn read(reader: &mut Reader) -> Self {
        let address = |text: &str| text.trim().trim_end_matches('/').to_owned();
        let others = reader.yaml("additionalUrls", IfBad::UseDefault);
        let others = reader.check("additionalUrls", IfBad::UseDefault, crate::parse::<Vec<String>>(&others));
        Self {
            accounts: read_accounts(reader),
            anonymous: reader.flag("users.anonymous.enabled", IfBad::UseDefault).unwrap_or(false),
            session_duration: reader.duration("users.session.duration").unwrap_or(SESSION),
            password_pattern: reader.text("passwordPattern").unwrap_or("^.{8,32}$").into(),
            url: address(reader.text("url").unwrap_or_default()),
            additional_urls: others.iter().flatten().map(|url| address(url)).collect(),
            oidc: reader.yaml("oidc.config", IfBad::UseDefault),
            oidc_insecure: reader.flag("oidc.tls.insecure.skip.verify", IfBad::UseDefault).unwrap_or(false),
            dex: reader.yaml("dex.config", IfBad::UseDefault),
            problems: std::mem::take(&mut reader.problems),
        }
    }
}

fn read_accounts(reader: &mut Reader) -> BTreeMap<String, AccountSettings> {
    let is_enabled =
        |reader: &mut Reader, key| reader.text(key).is_none() || reader.flag(key, IfBad::UseDefault) == Some(true);
    let new = |enabled, login| AccountSettings { enabled, login, api_key: false };
    let mut accounts = BTreeMap::from([("admin".to_owned(), new(is_enabled(reader, "admin.enabled"), true))]);
    for (key, rest) in reader.under("accounts.") {
        let name = rest.strip_suffix(".enabled").unwrap_or(rest);
        if name.is_empty() || name.contains('.') {
            reader.text(key);
            reader.report(
                key,
                IfBad::UseDefault,
                "an account's name has no dot, and its password goes in argocd-secret",
            );
            continue;
        }
        let account = accounts.entry(name.into()).or_insert(new(true, false));
        if name != rest {
            account.enabled &= is_enabled(reader, key);
            continue;
        }
        for capability in comma_list(reader.text(key).unwrap_or_default()) {
            match capability {
                "login" => account.login = true,
                "apiKey" => account.api_key = true,
                other => reader.report(key, IfBad::UseDefault, format!("{other:?} is neither login nor apiKey")),
            }
        }
    }
    accounts
}

/// What `argocd-cmd-params-cm` says about logins.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoginParameters {
    /// Lets anybody do anything, without a token.
    pub disabled: bool,
    /// The address of Argo CD's Dex, with its scheme.
    pub dex_server: String,
    /// Whether Dex's certificate is verified.
    pub dex_strict_tls: bool,
}

impl LoginParameters {
    pub(super) fn read(reader: &mut Reader) -> Self {
        let server = reader.text("server.dex.server").unwrap_or("argocd-dex-server:5556").trim_end_matches('/');
        let mut is_on = |key| reader.flag(key, IfBad::UseDefault).unwrap_or(false);
        let scheme = if is_on("server.dex.server.plaintext") { "http" } else { "https" };
        Self {
            disabled: is_on("server.disable.auth"),
            dex_server: if server.contains("://") { server.into() } else { format!("{scheme}://{server}") },
            dex_strict_tls: is_on("server.dex.server.strict.tls"),
        }
    }
}
