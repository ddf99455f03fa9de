//! Requests to one server with one login.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use reqwest::header::{ACCEPT, ETAG, HeaderMap, HeaderValue, IF_NONE_MATCH, LINK, LOCATION};
use reqwest::{Client, Response, StatusCode};
use serde_json::Value;
use tiphys_source::{USUAL_PAUSE, asked_pause, causes, client_builder, digest_of, is_same_server};
use tiphys_spec::Credentials;
use tokio::sync::Semaphore;
use url::Url;

use crate::address::shown;
use crate::{Digest, HostError, Hosts, Result};

pub(crate) const MOST_AT_ONCE: usize = 8;
const MOST_REDIRECTS: usize = 5;
const MOST_BYTES: usize = 32 << 20;
const LONGEST_PAUSE: Duration = Duration::from_secs(3600);

/// What all the sets that use one login on one server share, as they share its rate limit.
pub(crate) struct Account {
    turns: Semaphore,
    paused_until: Mutex<Instant>,
}

/// A reply that its ETag can bring back, compressed.
pub(crate) struct Kept {
    headers: HeaderMap,
    body: Vec<u8>,
}

#[derive(Clone)]
pub(crate) struct BySize;

impl quick_cache::Weighter<Digest, Arc<Kept>> for BySize {
    fn weight(&self, _: &Digest, kept: &Arc<Kept>) -> u64 {
        kept.body.len() as u64 + 1024
    }
}

/// A header's name and value.
pub(crate) type Login = (&'static str, HeaderValue);

pub(crate) fn login(header: &'static str, text: &str) -> Result<Login> {
    let unfit = |_| HostError::invalid("the token", "has a line break or another control character in it");
    let mut value = HeaderValue::from_str(text).map_err(unfit)?;
    value.set_sensitive(true);
    Ok((header, value))
}

pub(crate) fn bearer(token: &str) -> Result<Login> {
    login("authorization", &format!("Bearer {token}"))
}

pub(crate) struct Reply {
    pub headers: HeaderMap,
    pub json: Value,
}

pub(crate) fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok().map(str::trim).filter(|text| !text.is_empty())
}

#[derive(Clone)]
pub(crate) struct Api<'a> {
    hosts: &'a Hosts,
    client: Client,
    pub root: Url,
    pub login: Option<Login>,
    /// For each request.
    pub time_limit: Duration,
    /// Replies with fewer items than this, or with a next page, are kept and revalidated. A full last page can gain a
    /// next one and keep its ETag.
    pub keeps_below: Option<usize>,
}

impl<'a> Api<'a> {
    /// `tls` says which certificates are believed.
    pub fn new(hosts: &'a Hosts, root: Url, tls: &Credentials) -> Result<Self> {
        #[cfg(test)]
        assert_eq!(root.host_str(), Some("127.0.0.1"), "tests stay on loopback");
        let client = hosts
            .clients
            .get_or_insert_with(&digest_of(tls), || client_builder(tls)?.build().map_err(|error| error.to_string()));
        let client = client.map_err(|cause| HostError::Unreachable { address: shown(&root), cause })?;
        Ok(Self { hosts, client, root, login: None, time_limit: Duration::from_secs(60), keeps_below: None })
    }

    /// A reply that must be there. With a body, the request is a POST.
    pub async fn ask(&self, url: &Url, body: Option<&Value>) -> Result<Reply> {
        self.exchange(url, body).await?.ok_or_else(|| HostError::status(url, StatusCode::NOT_FOUND))
    }

    /// `None` if the API itself says that there is no such thing, which a proxy's error page does not.
    pub async fn find(&self, url: &Url) -> Result<Option<Reply>> {
        self.exchange(url, None).await
    }

    async fn exchange(&self, url: &Url, body: Option<&Value>) -> Result<Option<Reply>> {
        let new = || Ok(Arc::new(Account { turns: Semaphore::new(MOST_AT_ONCE), paused_until: Instant::now().into() }));
        let account = self.hosts.accounts.get_or_insert_with(&digest_of(&(&self.root, &self.login)), new)?;
        let _turn = account.turns.acquire().await;
        let limited = |wait| HostError::RateLimited { address: self.root.origin().ascii_serialization(), wait };
        if let Some(wait) = account.paused_until.lock().checked_duration_since(Instant::now()) {
            return Err(limited(wait));
        }

        let key = digest_of(&(url, &self.login));
        let kept = self.keeps_below.and_then(|_| self.hosts.replies.get(&key));
        let mut reply = self.send(url, body, kept.as_ref().and_then(|kept| kept.headers.get(ETAG))).await?;
        let (status, headers) = (reply.status(), std::mem::take(reply.headers_mut()));
        if let Some(wait) = pause(status, &headers) {
            *account.paused_until.lock() = Instant::now() + wait;
            return Err(limited(wait));
        }
        let (headers, bytes) = match (status.as_u16(), kept) {
            (304, Some(kept)) => {
                (kept.headers.clone(), lz4_flex::block::decompress_size_prepended(&kept.body).unwrap_or_default())
            }
            (200 | 201 | 404, _) => (headers, read(url, reply).await?),
            _ => return Err(HostError::status(url, status)),
        };
        let json = serde_json::from_slice::<Value>(&bytes);
        if status == StatusCode::NOT_FOUND {
            return if json.is_ok_and(|json| json.is_object()) {
                Ok(None)
            } else {
                Err(HostError::status(url, status))
            };
        }
        let json = json.map_err(|error| match error.is_eof() {
            true => HostError::reply(url, "ends early"),
            false => HostError::reply(url, "is not JSON; check the address, and that no login page stands before it"),
        })?;
        let is_settled = |full| json.as_array().map_or(0, Vec::len) < full || next_link(&headers).is_some();
        if status == StatusCode::OK && headers.contains_key(ETAG) && self.keeps_below.is_some_and(is_settled) {
            // Copies, because the originals hold on to the connection's buffer.
            let needed = headers.iter().filter(|(name, _)| [ETAG, LINK].contains(name));
            let headers = needed.filter_map(|(name, value)| Some((name.clone(), value.as_bytes().try_into().ok()?)));
            let mut body = lz4_flex::block::compress_prepend_size(&bytes);
            body.shrink_to_fit();
            self.hosts.replies.insert(key, Arc::new(Kept { headers: headers.collect(), body }));
        }
        Ok(Some(Reply { headers, json }))
    }

    /// Follows redirects on this server. Another server would get no login, and so could list too little.
    async fn send(&self, first: &Url, body: Option<&Value>, etag: Option<&HeaderValue>) -> Result<Response> {
        let mut url = first.clone();
        for _ in 0..=MOST_REDIRECTS {
            let mut request = match body {
                Some(body) => self.client.post(url.clone()).json(body),
                None => self.client.get(url.clone()),
            };
            if let Some((name, value)) = &self.login {
                request = request.header(*name, value);
            }
            if let Some(etag) = etag {
                request = request.header(IF_NONE_MATCH, etag);
            }
            let request = request.header(ACCEPT, "application/json").timeout(self.time_limit);
            let reply = request.send().await.map_err(|error| unreachable(first, error))?;
            let location = header(reply.headers(), LOCATION.as_str()).filter(|_| reply.status().is_redirection());
            let Some(location) = location else { return Ok(reply) };
            let elsewhere = || HostError::reply(first, "redirects to another server; check the address and the token");
            url = url.join(location).ok().filter(|to| is_same_server(&url, to)).ok_or_else(elsewhere)?;
        }
        Err(HostError::reply(first, format!("redirects more than {MOST_REDIRECTS} times")))
    }
}

/// The address that `Link` marks as the next page.
pub(crate) fn next_link(headers: &HeaderMap) -> Option<String> {
    let lines: String = headers.get_all(LINK).iter().map(|line| String::from_utf8_lossy(line.as_bytes())).collect();
    let mut links = lines.split('<').filter_map(|link| link.split_once('>'));
    let is_next = |attributes: &str| attributes.split(|c: char| !c.is_alphabetic()).any(|word| word == "next");
    links.find(|(_, attributes)| is_next(attributes)).map(|(address, _)| address.to_owned())
}

/// How long to wait, if this is a rate limit. GitHub answers one with 403 as well.
fn pause(status: StatusCode, headers: &HeaderMap) -> Option<Duration> {
    let pause = match status {
        StatusCode::TOO_MANY_REQUESTS => asked_pause(headers).unwrap_or(USUAL_PAUSE),
        StatusCode::FORBIDDEN => asked_pause(headers)?,
        _ => return None,
    };
    Some(pause.min(LONGEST_PAUSE))
}

async fn read(url: &Url, mut reply: Response) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    while let Some(chunk) = reply.chunk().await.map_err(|error| unreachable(url, error))? {
        if bytes.len() + chunk.len() > MOST_BYTES {
            return Err(HostError::reply(url, format!("is larger than the limit of {} MiB", MOST_BYTES >> 20)));
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}

fn unreachable(url: &Url, error: reqwest::Error) -> HostError {
    HostError::Unreachable { address: shown(url), cause: causes(error).pop().unwrap_or_default() }
}
