//! Pushes and pull requests, as Git hosts announce them.

mod proof;
mod senders;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use futures::StreamExt;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tiphys_cluster::Heard;
use tiphys_engine::Engine;
use tiphys_hosts::{PullRequestEvent, texts};
use tokio::sync::{Semaphore, SemaphorePermit};
use url::Url;

use self::senders::{Place, SENDERS, Sender};

const MOST_BYTES: usize = 50 << 20;
const MOST_FIELD_BYTES: usize = 1 << 20;
/// A smaller body takes no room, so that large ones cannot shut out the usual ones.
const SHARE_BYTES: usize = 256 << 10;
/// Anybody can send a body, and its proof can be checked only at its end. So all of them share this much memory.
static ROOM: Semaphore = Semaphore::const_new(2 * MOST_BYTES / SHARE_BYTES);

type Refused = (StatusCode, String);

#[derive(Debug, Serialize, Deserialize)]
enum Event {
    Push(Pushed),
    PullRequest(PullRequestEvent),
    Other,
}

/// A repository whose branches or tags have changed.
#[derive(Debug, Serialize, Deserialize)]
struct Pushed {
    identities: Vec<String>,
    /// They count only without an address, which older Bitbucket Servers do not send.
    names: Vec<String>,
}

impl Pushed {
    fn is(&self, url: &str) -> bool {
        identity(url).is_some_and(|used| match self.identities.is_empty() {
            true => self.names.iter().any(|name| used.ends_with(&format!("/{}", name.to_lowercase()))),
            false => self.identities.contains(&used),
        })
    }
}

pub(crate) async fn receive(State(engine): State<Arc<Engine>>, headers: HeaderMap, body: Body) -> Result<(), Refused> {
    let refused = |why: String| {
        tracing::warn!(why, "a webhook was refused");
        (StatusCode::BAD_REQUEST, why + "\n")
    };
    sender(&headers).map_err(refused)?;
    // Until `argocd-secret` has been read, it would seem to ask for no proof.
    engine.informed().await;
    let (body, _room) = gather(body, &ROOM).await?;
    let event = read(&headers, &body, &|key| engine.secret(key)).map_err(refused)?;
    if !matches!(event, Event::Other) {
        engine.tell_replicas(json!(event).to_string());
    }
    act(&engine, &event);
    Ok(())
}

/// Acts on the webhooks that reached other replicas. It never returns.
pub(crate) async fn follow_replicas(engine: &Arc<Engine>) {
    let Some(mut messages) = engine.hear_replicas() else { return std::future::pending().await };
    loop {
        match messages.recv().await {
            Ok(Heard::Message(text)) if let Ok(event) = serde_json::from_str(&text) => act(engine, &event),
            _ => {
                let fetched = engine.announce_push(|_| true);
                tracing::info!(fetched, "another replica had more webhooks than it could pass on");
            }
        }
    }
}

fn act(engine: &Arc<Engine>, event: &Event) {
    match event {
        Event::Push(pushed) => {
            let fetched = engine.announce_push(|url| pushed.is(url));
            let repository = pushed.identities.first().or(pushed.names.first());
            tracing::info!(repository, fetched, "a push was announced");
        }
        Event::PullRequest(event) => {
            let sets = engine.announce_pull_request(event);
            tracing::info!(repository = event.names.first(), sets, "a pull request was announced");
        }
        Event::Other => {}
    }
}

/// The body, and its share of `room`, which is taken as it arrives.
async fn gather(body: Body, room: &Semaphore) -> Result<(Vec<u8>, Vec<SemaphorePermit<'_>>), Refused> {
    let (mut chunks, mut whole, mut shares) = (body.into_data_stream(), Vec::new(), Vec::new());
    while let Some(chunk) = chunks.next().await {
        whole.extend_from_slice(&chunk.map_err(|_| (StatusCode::BAD_REQUEST, "the body is cut short\n".into()))?);
        if whole.len() > MOST_BYTES {
            return Err((StatusCode::PAYLOAD_TOO_LARGE, format!("the limit is {} MiB\n", MOST_BYTES >> 20)));
        }
        while shares.len() < whole.len() / SHARE_BYTES {
            let full = |_| (StatusCode::TOO_MANY_REQUESTS, "too many large webhooks are arriving\n".into());
            shares.push(room.try_acquire().map_err(full)?);
        }
    }
    Ok((whole, shares))
}

fn sender(headers: &HeaderMap) -> Result<&'static Sender, String> {
    let unknown = || format!("a webhook needs one of the headers {}", SENDERS.map(|sender| sender.mark).join(", "));
    SENDERS.iter().find(|sender| headers.contains_key(sender.mark)).ok_or_else(unknown)
}

fn read(headers: &HeaderMap, body: &[u8], secrets: proof::Secrets) -> Result<Event, String> {
    let sender = sender(headers)?;
    sender.proof.check(headers, body, secrets)?;

    let is_form = header(headers, "Content-Type").is_some_and(|it| it.starts_with("application/x-www-form-urlencoded"));
    let payload = is_form.then(|| url::form_urlencoded::parse(body).find(|(name, _)| name == "payload")).flatten();
    let json = payload.map_or_else(|| String::from_utf8_lossy(body), |(_, payload)| payload);
    let event = match sender.event {
        Place::Header(name) => header(headers, name).unwrap_or_default().into_owned(),
        Place::Field(key) => field(&json, &[key])?.as_str().unwrap_or_default().to_owned(),
    };
    let is_pull = sender.pulls.contains(&event.as_str());
    if !is_pull && !sender.pushes.contains(&event.as_str()) {
        return Ok(Event::Other);
    }

    let repository = field(&json, sender.repository[usize::from(is_pull)])?;
    let name = |parts: &&[&str]| parts.iter().map(|part| texts(&repository, part).pop()).collect::<Option<Vec<_>>>();
    let names: Vec<_> = sender.names.iter().filter_map(name).map(|parts| parts.join("/")).collect();
    let urls = sender.urls.iter().flat_map(|path| texts(&repository, path));
    let identities: Vec<_> = urls.filter_map(|url| identity(&url)).collect();
    match is_pull {
        _ if names.is_empty() && (is_pull || identities.is_empty()) => Err(format!("this {event} names no repository")),
        true => Ok(Event::PullRequest(PullRequestEvent { host: sender.host, names })),
        false => Ok(Event::Push(Pushed { identities, names })),
    }
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<Cow<'a, str>> {
    headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()))
}

/// The value below `keys`, or null. The rest, which may be thousands of commits, is only skipped over.
fn field(mut json: &str, keys: &[&str]) -> Result<Value, String> {
    let broken = |error: serde_json::Error| format!("the body is not an event in JSON, from line {}", error.line());
    for key in keys {
        let fields: HashMap<String, &RawValue> = serde_json::from_str(json).map_err(broken)?;
        let Some(inner) = fields.get(*key) else { return Ok(Value::Null) };
        json = inner.get();
    }
    match json.len() > MOST_FIELD_BYTES {
        true => Err(format!("{} is larger than the limit of {} MiB", keys.join("."), MOST_FIELD_BYTES >> 20)),
        false => serde_json::from_str(json).map_err(broken),
    }
}

/// The host and path, without what differs between the ways to reach a repository.
fn identity(url: &str) -> Option<String> {
    let url = url.trim().to_lowercase();
    let url =
        Url::parse(&if url.contains("://") { url } else { format!("ssh://{}", url.replacen(':', "/", 1)) }).ok()?;
    let mut path: Vec<_> = url.path().split('/').filter(|part| !matches!(*part, "" | "_git")).collect();
    let host = match (url.host_str()?, &path[..]) {
        ("ssh.dev.azure.com" | "vs-ssh.visualstudio.com", ["v3", ..]) => {
            path.remove(0);
            "dev.azure.com"
        }
        (host, _) if let Some(organization) = host.strip_suffix(".visualstudio.com") => {
            path.retain(|part| *part != "defaultcollection");
            path.insert(0, organization);
            "dev.azure.com"
        }
        (host, _) => host.trim_start_matches("ssh.").trim_start_matches("altssh."),
    };
    Some(format!("{host}/{}", path.join("/").trim_end_matches(".git")))
}
