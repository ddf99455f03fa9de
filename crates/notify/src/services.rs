//! The services. Each first composes what it will send, which needs no I/O, and then sends it.

mod email;
mod github;
mod slack;
mod teams;
mod webhook;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use quick_cache::sync::Cache;
use serde_json::Value;
use tiphys_object::Fields;
use tiphys_spec::Trust;
use url::Url;

use crate::catalog::{map, note_unknown, text};
use crate::failure::Result;
use crate::http::{Request, Web};
use crate::subscriptions::Receiver;
use crate::wording::Message;

const MOST_THREADS: usize = 10_000;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Webhook,
    Slack,
    Teams,
    Workflows,
    Email,
    GitHub,
}

/// Each type's name, the settings that it needs, and its others.
const KINDS: [(&str, Kind, &str, &str); 6] = [
    ("webhook", Kind::Webhook, "url", "headers basicAuth insecureSkipVerify"),
    ("slack", Kind::Slack, "token", "username icon apiURL disableUnfurl insecureSkipVerify"),
    ("teams", Kind::Teams, "recipientUrls", "insecureSkipVerify"),
    ("teams-workflows", Kind::Workflows, "recipientUrls", "rawCardPayload insecureSkipVerify"),
    ("email", Kind::Email, "host from", "port username password html tls insecure_skip_verify"),
    ("github", Kind::GitHub, "appID privateKey", "installationID enterpriseBaseURL insecureSkipVerify"),
];

/// A configured service, with its secrets filled in.
pub(crate) struct Service {
    kind: Kind,
    settings: Value,
}

/// A message that is ready to go.
pub(crate) enum Outgoing {
    Http(Request),
    Connector(Request),
    Slack(slack::Post),
    Email(lettre::Message),
    Status(github::Status),
}

/// What the services remember between deliveries. Nothing is allocated before the first.
#[derive(Default)]
pub(crate) struct Couriers(OnceLock<Memory>);

struct Memory {
    clients: Cache<[u8; 32], reqwest::Client>,
    threads: slack::Threads,
    tokens: github::Tokens,
}

impl Service {
    pub fn parse(
        kind: &str,
        mut settings: Value,
        secrets: &BTreeMap<String, String>,
        notes: &mut Vec<String>,
    ) -> Result<Self, String> {
        let Some(&(_, kind, needed, optional)) = KINDS.iter().find(|(name, ..)| *name == kind) else {
            return Err(format!("the type {kind} is not supported; use one of {}", KINDS.map(|it| it.0).join(", ")));
        };
        note_unknown(map(&settings)?, &format!("{needed} {optional}"), notes);
        fill(&mut settings, secrets, notes);
        let service = Self { kind, settings };
        for key in needed.split(' ') {
            match service.text(key) {
                value if value.is_empty() => return Err(format!("{key} is missing")),
                value if value.starts_with('$') => return Err(format!("{key} refers to a key that the Secret lacks")),
                _ => {}
            }
        }
        Ok(service)
    }

    fn text(&self, key: &str) -> String {
        text(&self.settings[key]).trim().to_owned()
    }

    fn flag(&self, key: &str) -> bool {
        self.text(key) == "true"
    }

    /// `path` below the address in a setting, or else below `usual`.
    fn below(&self, key: &str, usual: &str, path: &str) -> Result<Url> {
        let root = Some(self.text(key)).filter(|root| !root.is_empty()).unwrap_or_else(|| usual.into());
        address(key, &format!("{}/{path}", root.trim_end_matches('/')))
    }

    pub fn compose(&self, receiver: &Receiver, message: &Message<'_>) -> Result<Outgoing> {
        let recipient = &receiver.recipient;
        if recipient.is_empty() && !matches!(self.kind, Kind::Webhook | Kind::GitHub) {
            return Err("the subscription names no recipient".into());
        }
        Ok(match self.kind {
            Kind::Webhook => Outgoing::Http(webhook::compose(self, &receiver.service, message)?),
            Kind::Slack => Outgoing::Slack(slack::compose(self, recipient, message)?),
            Kind::Teams => Outgoing::Connector(teams::connector(self, recipient, message)?),
            Kind::Workflows => Outgoing::Http(teams::workflow(self, recipient, message)?),
            Kind::Email => Outgoing::Email(email::compose(self, recipient, message)?),
            Kind::GitHub => Outgoing::Status(github::compose(message)?),
        })
    }
}

impl Couriers {
    pub async fn send(&self, service: &Service, outgoing: Outgoing, trust: Arc<Trust>) -> Result<()> {
        let new = || Memory { clients: Cache::new(16), threads: Cache::new(MOST_THREADS), tokens: Cache::new(256) };
        let memory = self.0.get_or_init(new);
        let web = || Web::new(&memory.clients, trust.clone(), service.flag("insecureSkipVerify"));
        match outgoing {
            Outgoing::Http(request) => web()?.send(&request).await?.success().map(drop),
            Outgoing::Connector(request) => teams::send(&web()?, &request).await,
            Outgoing::Slack(post) => slack::send(service, &web()?, &memory.threads, post).await,
            Outgoing::Email(mail) => email::send(service, &trust, mail).await,
            Outgoing::Status(status) => github::send(service, &web()?, &memory.tokens, status).await,
        }
    }
}

/// Replaces each `$key` in the strings. One that the Secret lacks stays, since it may be part of a password.
fn fill(value: &mut Value, secrets: &BTreeMap<String, String>, notes: &mut Vec<String>) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| fill(item, secrets, notes)),
        Value::Object(fields) => fields.values_mut().for_each(|field| fill(field, secrets, notes)),
        Value::String(text) => {
            let mut parts = text.split('$');
            let mut filled = parts.next().unwrap_or_default().to_owned();
            for part in parts {
                let rest = part.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'));
                let key = &part[..part.len() - rest.len()];
                if let Some(secret) = secrets.get(key) {
                    // `echo | base64` leaves a line break at the end.
                    filled.extend([secret.trim_end_matches(['\r', '\n']), rest]);
                    continue;
                }
                if !key.is_empty() && (filled.is_empty() || filled.ends_with([' ', '/', '='])) {
                    notes.push(format!("{} has no key {key}", crate::SECRET));
                }
                filled.extend(["$", part]);
            }
            *text = filled;
        }
        _ => {}
    }
}

/// `what` names the setting, because the text may be a secret.
fn address(what: &str, text: &str) -> Result<Url> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| format!("{what} is not an address that begins with http:// or https://").into())
}

/// A map without the entries that are empty.
fn compact(mut map: Value) -> Value {
    if let Value::Object(fields) = &mut map {
        fields.retain(|_, value| !value.is_null() && *value != "" && value.as_array().is_none_or(|it| !it.is_empty()));
    }
    map
}

/// The first source of an Application's spec, or of a sync's result.
fn first_source(holder: &Value) -> &Value {
    holder.items(&["sources"]).first().unwrap_or(&holder["source"])
}
