//! The Secret of a repository or a credential template, as the API shows and edits it.

use serde_json::{Value, json};

use super::Credentials;
use super::repositories::lookup_key;
use crate::settings::parse_flag;
use crate::{Diverted, SecretRecord, without_login};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Text,
    Flag,
    Number,
    /// An address that the login is sent to.
    Route,
    /// What a login goes with.
    Identity,
    /// One of the ways of logging in. It is never shown.
    Login,
    /// A half of the client certificate. It is never shown.
    Certificate,
}

/// The keys besides `url` and `project`, which are the API's fields too. A template has none of the last five.
const KEYS: [(&str, Form); 23] = [
    ("username", Form::Identity),
    ("githubAppID", Form::Identity),
    ("githubAppInstallationID", Form::Identity),
    ("password", Form::Login),
    ("bearerToken", Form::Login),
    ("sshPrivateKey", Form::Login),
    ("githubAppPrivateKey", Form::Login),
    ("gcpServiceAccountKey", Form::Login),
    ("tlsClientCertData", Form::Certificate),
    ("tlsClientCertKey", Form::Certificate),
    ("proxy", Form::Route),
    ("githubAppEnterpriseBaseUrl", Form::Route),
    ("noProxy", Form::Text),
    ("type", Form::Text),
    ("enableOCI", Form::Flag),
    ("insecureOCIForceHttp", Form::Flag),
    ("forceHttpBasicAuth", Form::Flag),
    ("useAzureWorkloadIdentity", Form::Flag),
    ("name", Form::Text),
    ("insecure", Form::Flag),
    ("insecureIgnoreHostKey", Form::Flag),
    ("enableLfs", Form::Flag),
    ("depth", Form::Number),
];

/// A Secret of the type `repository` or `repo-creds`.
#[derive(Clone, PartialEq, Eq)]
pub struct RepositoryEntry(pub SecretRecord);

impl RepositoryEntry {
    /// The type of a repository's Secret.
    pub const REPOSITORY: &str = "repository";
    /// The type of a template's.
    pub const TEMPLATE: &str = "repo-creds";

    /// A repository with nothing but its address and project.
    pub fn repository(url: &str, project: &str) -> Self {
        let mut record = SecretRecord::new(Self::REPOSITORY, "repo", &format!("{url}{project}"));
        record.set("url", url);
        record.set("project", project);
        Self(record)
    }

    /// A template with nothing but its prefix.
    pub fn template(url: &str) -> Self {
        let mut record = SecretRecord::new(Self::TEMPLATE, "creds", url);
        record.set("url", url);
        Self(record)
    }

    /// Its address, which may hold a login.
    pub fn url(&self) -> String {
        self.0.word("url")
    }

    /// The project that it belongs to, or nothing.
    pub fn project(&self) -> String {
        self.0.word("project")
    }

    /// Gives it to another project, or to none.
    pub fn set_project(&mut self, project: &str) {
        self.0.set("project", project);
    }

    /// Whether it is the Secret for `url`, in any spelling. A template that ends in `/` covers less than one that does
    /// not.
    pub fn is_for(&self, url: &str) -> bool {
        self.is_spelling_of(&self.url(), url)
    }

    /// Whether `url` is its address without the login.
    pub fn is_shown_as(&self, url: &str) -> bool {
        self.is_spelling_of(&without_login(&self.url()), url)
    }

    fn is_spelling_of(&self, own: &str, url: &str) -> bool {
        lookup_key(own) == lookup_key(url) && (!self.is_template() || own.ends_with('/') == url.ends_with('/'))
    }

    /// What it says by itself.
    pub fn credentials(&self) -> Credentials {
        Credentials::read(&self.0.object())
    }

    fn is_template(&self) -> bool {
        self.0.labels.get(crate::names::SECRET_TYPE).is_some_and(|it| it == Self::TEMPLATE)
    }

    fn keys(&self) -> &'static [(&'static str, Form)] {
        &KEYS[..KEYS.len() - if self.is_template() { 5 } else { 0 }]
    }

    fn is_on(&self, key: &str) -> bool {
        parse_flag(&self.0.word(key)) == Some(true)
    }

    /// A user's name in the address is a token unless there is another login, as for `https://org@dev.azure.com`.
    fn shown_url(&self) -> String {
        let url = self.url();
        let has_login = KEYS.iter().any(|(key, form)| *form == Form::Login && !self.0.word(key).is_empty());
        let user = url.split_once("://").and_then(|(_, rest)| rest.rsplit_once('@'));
        if has_login && user.is_some_and(|(user, _)| !user.contains(':')) { url } else { without_login(&url) }
    }

    /// The fields that hold no credential.
    pub fn shown(&self) -> Value {
        let url = self.shown_url();
        let mut shown = if self.is_template() { json!({"url": url}) } else { json!({"repo": url}) };
        // By itself, a user's name is a token.
        let shows_user = self.is_template() && !self.0.word("password").is_empty();
        for &(key, form) in self.keys().iter().chain(&[("project", Form::Text)]) {
            let word = self.0.word(key);
            shown[key] = match form {
                _ if word.is_empty() => continue,
                Form::Text => word.into(),
                Form::Route => without_login(&word).into(),
                Form::Flag if self.is_on(key) => true.into(),
                Form::Identity if key == "username" && shows_user => word.into(),
                Form::Identity | Form::Number if key != "username" => match word.parse::<i64>() {
                    Ok(number) if number != 0 => number.into(),
                    _ => continue,
                },
                _ => continue,
            };
        }
        shown
    }

    /// Whether `request` has a password, token or key.
    pub fn gives_login(request: &Value) -> bool {
        gives(request, Form::Login) || gives(request, Form::Certificate)
    }

    /// Takes every field from `request`, whose names may be in any case.
    ///
    /// With `keeps`, what [`Self::shown`] leaves out stays unless the request replaces it.
    pub fn edit(&mut self, request: &Value, keeps: bool) -> Result<(), Diverted> {
        let is_replaced = |group| gives(request, group);
        let hid_login = self.url() != self.shown_url();
        let (mut diverted, mut has_kept) = (None, keeps && hid_login);
        for &(key, form) in self.keys() {
            let (stored, given) = (self.0.word(key), given(request, key));
            let is_hidden = match form {
                Form::Login | Form::Certificate => !is_replaced(form),
                Form::Identity => given.is_empty(),
                Form::Route => given == without_login(&stored),
                Form::Text | Form::Flag | Form::Number => false,
            };
            let is_same = match form {
                Form::Flag => self.is_on(key) == (given == "true"),
                Form::Number => stored == "0" && given.is_empty(),
                _ => key == "type" && stored == "git" && given.is_empty(),
            };
            if keeps && is_hidden {
                let is_secret = matches!(form, Form::Login | Form::Certificate);
                has_kept |= !stored.is_empty() && (is_secret || (key == "username" && !is_replaced(Form::Login)));
            } else if !is_same {
                diverted = diverted.or((form == Form::Route && !given.is_empty() && given != stored).then_some(key));
                self.0.set(key, &given);
            }
        }
        // A new login takes the place of a token in the address, and must not bring that to light.
        let knows_url = ["repo", "url"].iter().any(|field| self.is_for(&given(request, field)));
        if hid_login && !knows_url && self.url() == self.shown_url() {
            self.0.set("url", &without_login(&self.url()));
        }
        diverted.filter(|_| has_kept).map_or(Ok(()), |key| Err(Diverted(key)))
    }

    /// The keys in which the two differ, where no type means Git.
    pub fn differences(&self, other: &Self) -> Vec<String> {
        let is_git = |entry: &Self| matches!(&*entry.0.word("type"), "" | "git");
        let mut keys = self.0.differences(&other.0);
        keys.retain(|key| key != "type" || !(is_git(self) && is_git(other)));
        keys
    }
}

/// A field as its key's text.
fn given(request: &Value, key: &str) -> String {
    let mut fields = request.as_object().into_iter().flatten();
    match fields.find(|(name, _)| name.eq_ignore_ascii_case(key)).map(|(_, value)| value) {
        Some(Value::String(text)) => text.clone(),
        Some(value) if *value == true || value.as_i64().is_some_and(|it| it != 0) => value.to_string(),
        _ => String::new(),
    }
}

fn gives(request: &Value, group: Form) -> bool {
    KEYS.iter().any(|(key, form)| *form == group && !given(request, key).is_empty())
}
