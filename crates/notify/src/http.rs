//! Requests to a service. Nothing follows a redirect to another server, and no failure quotes an address.

use std::sync::Arc;

use quick_cache::sync::Cache;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, LOCATION};
use reqwest::{Client, Method, StatusCode};
use serde_json::Value;
use tiphys_source::{asked_pause, causes, client_builder, digest_of, is_same_server};
use tiphys_spec::{Credentials, Trust};
use url::Url;

use crate::failure::{Failure, Result};

const MOST_REDIRECTS: usize = 5;
/// The rest of a reply is not read.
const MOST_BYTES: usize = 1 << 20;

pub(crate) struct Request {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: String,
}

impl Request {
    pub fn post(url: Url, body: &Value) -> Self {
        let headers =
            HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json; charset=utf-8"))]);
        Self { method: Method::POST, url, headers, body: body.to_string() }
    }

    pub fn with(mut self, name: &str, value: &str) -> Result<Self> {
        let unfit = || format!("the header {name} has a line break or another character that HTTP forbids");
        let mut value = HeaderValue::from_str(value.trim()).map_err(|_| unfit())?;
        value.set_sensitive(true);
        self.headers.insert(HeaderName::try_from(name.trim()).map_err(|_| unfit())?, value);
        Ok(self)
    }
}

pub(crate) struct Reply {
    pub status: StatusCode,
    headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Reply {
    pub fn success(self) -> Result<Self> {
        let pause = asked_pause(&self.headers);
        let problem = format!("it answered {}", self.status);
        match self.status.as_u16() {
            200..300 => Ok(self),
            408 | 429 | 500.. => Err(Failure::Passing(problem, pause)),
            // GitHub answers a rate limit with 403.
            403 if pause.is_some() => Err(Failure::Passing(problem, pause)),
            401 | 403 => Err(format!("{problem}; check the login and what it may do").into()),
            _ => Err(problem.into()),
        }
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }
}

pub(crate) struct Web(Client);

impl Web {
    pub fn new(clients: &Cache<[u8; 32], Client>, trust: Arc<Trust>, insecure: bool) -> Result<Self> {
        let tls = Credentials { trust, insecure, ..Credentials::default() };
        let build = || client_builder(&tls)?.build().map_err(|error| error.to_string());
        Ok(Self(clients.get_or_insert_with(&digest_of(&tls), build)?))
    }

    pub async fn send(&self, request: &Request) -> Result<Reply> {
        #[cfg(test)]
        assert_eq!(request.url.host_str(), Some("127.0.0.1"), "tests stay on loopback");
        let mut url = request.url.clone();
        for _ in 0..=MOST_REDIRECTS {
            let call = self.0.request(request.method.clone(), url.clone()).headers(request.headers.clone());
            let mut reply = call.body(request.body.clone()).send().await.map_err(unreachable)?;
            let (status, headers) = (reply.status(), std::mem::take(reply.headers_mut()));
            let Some(location) = headers.get(LOCATION).filter(|_| status.is_redirection()) else {
                let mut body = Vec::new();
                // The status has been given, so a reply that breaks off must not cause a second delivery.
                while let (Ok(Some(chunk)), true) = (reply.chunk().await, body.len() < MOST_BYTES) {
                    body.extend_from_slice(&chunk);
                }
                return Ok(Reply { status, headers, body });
            };
            let next = location.to_str().ok().and_then(|to| url.join(to).ok()).filter(|to| is_same_server(&url, to));
            url = next.ok_or("it redirects to another server, which is not followed; configure that address")?;
            if status == StatusCode::SEE_OTHER {
                // It was taken, and the address only shows the result.
                return Ok(Reply { status: StatusCode::OK, headers, body: Vec::new() });
            }
        }
        Err(format!("it redirects more than {MOST_REDIRECTS} times").into())
    }
}

fn unreachable(error: reqwest::Error) -> Failure {
    Failure::Passing(format!("it cannot be reached: {}", causes(error).pop().unwrap_or_default()), None)
}
