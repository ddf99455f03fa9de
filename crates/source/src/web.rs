//! HTTP on behalf of one repository. Errors name neither an address, which may be signed, nor a reply's text.

use std::fs::File;
use std::io::{Seek, Write};
use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{ACCEPT, AUTHORIZATION, HeaderMap, HeaderName, HeaderValue, LOCATION};
use reqwest::{Client, Method, NoProxy, Proxy, Response, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use tiphys_spec::Credentials;
use url::Url;

use crate::http::{causes, client_builder, is_same_server};
use crate::identity::digest_of;
use crate::mirrors::Shared;

const TIME_LIMIT: Duration = Duration::from_secs(300);
const SILENCE_LIMIT: Duration = Duration::from_secs(60);
const MAX_REDIRECTS: usize = 10;
const MAX_JSON_BYTES: u64 = 16 << 20;

pub(crate) struct Web {
    pub credentials: Credentials,
    pub shared: Arc<Shared>,
}

/// One request.
#[derive(Clone)]
pub(crate) struct Call {
    pub method: Method,
    pub url: Url,
    /// But for `Accept`, they go only to the origin of `url`.
    pub headers: HeaderMap,
    pub body: Option<String>,
}

impl Call {
    pub fn new(method: Method, url: Url) -> Self {
        Self { method, url, headers: HeaderMap::new(), body: None }
    }

    /// Adds a header, unless no request could carry it.
    pub fn with(mut self, name: &str, value: &str) -> Self {
        if let (Ok(name), Ok(mut value)) = (name.parse::<HeaderName>(), HeaderValue::from_str(value)) {
            value.set_sensitive(true);
            self.headers.insert(name, value);
        }
        self
    }

    pub fn authorized(self, header: Option<&SecretString>) -> Self {
        header.into_iter().fold(self, |call, header| call.with(AUTHORIZATION.as_str(), header.expose_secret()))
    }
}

impl Web {
    /// The reply after any redirects, whatever its status.
    pub async fn send(&self, mut call: Call) -> Result<Response, String> {
        let client = self.client()?;
        for _ in 0..MAX_REDIRECTS {
            let mut request = client.request(call.method.clone(), call.url.clone()).headers(call.headers.clone());
            if let Some(body) = &call.body {
                request = request.body(body.clone());
            }
            let reply = request.send().await.map_err(explain)?;
            let location = reply.headers().get(LOCATION).filter(|_| reply.status().is_redirection());
            let Some(next) = location.and_then(|to| call.url.join(to.to_str().ok()?).ok()) else { return Ok(reply) };
            if !is_same_server(&call.url, &next) {
                call.headers = call.headers.remove(ACCEPT).map(|value| (ACCEPT, value)).into_iter().collect();
            }
            call.url = next;
        }
        Err(format!("more than {MAX_REDIRECTS} redirects"))
    }

    pub async fn json<T: DeserializeOwned>(&self, call: Call) -> Result<T, String> {
        parse(&body(self.send(call).await?).await?)
    }

    /// Saves a successful reply in a file without a name, and gives that with its SHA-256.
    pub async fn save(&self, reply: Response, limit: u64) -> Result<(File, String), String> {
        let stored = |error| format!("cannot write to the data directory: {error}");
        let mut file = self.shared.scratch().and_then(tempfile::tempfile_in).map_err(stored)?;
        let mut digest = Sha256::new();
        drain(reply, limit, |chunk| {
            digest.update(chunk);
            file.write_all(chunk).map_err(stored)
        })
        .await?;
        file.rewind().map_err(stored)?;
        Ok((file, hex::encode(digest.finalize())))
    }

    /// Repositories that are reached in the same way share connections.
    fn client(&self) -> Result<Client, String> {
        let Credentials { insecure, trust, client_certificate, client_key, proxy, no_proxy, .. } = &self.credentials;
        let key = digest_of(&(insecure, trust, client_certificate, client_key, proxy, no_proxy));
        self.shared.clients.get_or_insert_with(&key, || {
            let mut builder = client_builder(&self.credentials)?;
            if !proxy.is_empty() {
                let proxy = Proxy::all(proxy).map_err(|_| "the proxy in its Secret is not a URL")?;
                builder = builder.proxy(proxy.no_proxy(NoProxy::from_string(no_proxy)));
            }
            let builder = builder.timeout(TIME_LIMIT).connect_timeout(SILENCE_LIMIT).read_timeout(SILENCE_LIMIT);
            builder.build().map_err(explain)
        })
    }
}

/// The content of a small, successful reply.
pub(crate) async fn body(reply: Response) -> Result<Vec<u8>, String> {
    let mut all = Vec::new();
    drain(reply, MAX_JSON_BYTES, |chunk| all.write_all(chunk).map_err(|error| error.to_string())).await?;
    Ok(all)
}

pub(crate) fn parse<T: DeserializeOwned>(json: &[u8]) -> Result<T, String> {
    serde_json::from_slice(json).map_err(|_| "the server's reply is not the JSON that was expected".to_owned())
}

async fn drain(
    mut reply: Response,
    limit: u64,
    mut take: impl FnMut(&[u8]) -> Result<(), String>,
) -> Result<(), String> {
    match reply.status() {
        status if status.is_success() => {}
        status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) => {
            return Err(format!("the server answered {status}; check the repository's Secret"));
        }
        status => return Err(format!("the server answered {status}")),
    }
    let too_large = || format!("the download is larger than the limit of {} MiB", limit >> 20);
    if reply.content_length() > Some(limit) {
        return Err(too_large());
    }
    let mut left = limit;
    while let Some(chunk) = reply.chunk().await.map_err(explain)? {
        left = left.checked_sub(chunk.len() as u64).ok_or_else(too_large)?;
        take(&chunk)?;
    }
    Ok(())
}

fn explain(error: reqwest::Error) -> String {
    causes(error).join(": ")
}
