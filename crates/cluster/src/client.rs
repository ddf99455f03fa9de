//! Requests to the API server, as bytes and untyped JSON.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::{Method, Request, header};
use kube::client::Body;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use tiphys_spec::ClusterSpec;
use tokio::sync::Semaphore;

use crate::error::root_cause;
use crate::{ApiError, Collection, ConnectError, Fence, PatchKind, Refusal};

/// Enough to keep an API server busy, and few enough to stay within its fair share for one client.
const MOST_IN_FLIGHT: usize = 16;
const REQUEST_TIME: Duration = Duration::from_secs(70);
const SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b':');

pub(crate) const JSON: &str = "application/json";
const JSON_PATCH: &str = PatchKind::Json.content_type();
const MERGE_PATCH: &str = PatchKind::Merge.content_type();

/// One finished request, for metrics.
pub struct Sent<'a> {
    /// `Get`, `List`, `Create`, `Update`, `Patch` or `Delete`.
    pub verb: &'static str,
    /// The plural resource name; empty for discovery.
    pub resource: &'a str,
    /// The namespace, if any.
    pub namespace: &'a str,
    /// The HTTP status, or 0 without an answer.
    pub code: u16,
    /// Whether it was a dry run.
    pub dry_run: bool,
}

/// Told about every finished request, on the task that made it.
pub type Meter = Arc<dyn Fn(Sent) + Send + Sync>;

/// A connection to one API server.
#[derive(Clone)]
pub struct Client {
    kube: kube::Client,
    url: Arc<str>,
    slots: Arc<Semaphore>,
    meter: Meter,
    fence: Fence,
    /// Whom requests impersonate.
    user: Option<Arc<str>>,
}

/// One request.
pub(crate) struct Call<'a> {
    pub method: Method,
    pub collection: &'a Collection,
    pub name: &'a str,
    pub query: Vec<(&'static str, String)>,
    pub accept: &'a str,
    pub body: Option<(&'static str, &'a Value)>,
}

impl<'a> Call<'a> {
    pub fn new(method: Method, collection: &'a Collection, name: &'a str) -> Self {
        Self { method, collection, name, query: Vec::new(), accept: JSON, body: None }
    }

    pub fn with(mut self, key: &'static str, value: impl ToString) -> Self {
        self.query.push((key, value.to_string()));
        self
    }

    pub fn dry_run(self, dry_run: bool) -> Self {
        if dry_run { self.with("dryRun", "All") } else { self }
    }

    pub fn sending(self, content_type: &'static str, body: &'a Value) -> Self {
        Self { body: Some((content_type, body)), ..self }
    }

    fn request(&self, user: Option<&str>) -> Result<Request<Body>, ApiError> {
        let denied = |message: String| ApiError { refusal: Refusal::Denied, message };
        let Collection { root, namespace, plural, .. } = self.collection;
        let scope = if namespace.is_empty() { "" } else { "namespaces" };
        let mut uri = root.clone();
        let segments = [scope, namespace, plural, self.name, self.collection.subresource];
        for segment in segments.into_iter().filter(|segment| !segment.is_empty()) {
            if matches!(segment, "." | "..") || segment.contains(['/', '%']) {
                return Err(denied(format!("{segment:?} is not a valid name")));
            }
            uri.push('/');
            uri.extend(utf8_percent_encode(segment, SEGMENT));
        }
        for (position, (key, value)) in self.query.iter().enumerate() {
            uri.extend([if position == 0 { "?" } else { "&" }, key, "="]);
            uri.extend(utf8_percent_encode(value, SEGMENT));
        }
        let request = Request::builder().method(&self.method).uri(uri).header(header::ACCEPT, self.accept);
        let request = user.into_iter().fold(request, |request, user| request.header("Impersonate-User", user));
        match self.body {
            Some((kind, body)) => request.header(header::CONTENT_TYPE, kind).body(json_for_yaml_readers(body).into()),
            None => request.body(Body::empty()),
        }
        .map_err(|error| denied(error.to_string()))
    }

    fn verb(&self) -> &'static str {
        match self.method {
            Method::POST => "Create",
            Method::PUT => "Update",
            Method::PATCH => "Patch",
            Method::DELETE => "Delete",
            _ if self.name.is_empty() => "List",
            _ => "Get",
        }
    }
}

/// The server reads an apply as YAML, which refuses or folds a few characters that JSON leaves bare.
fn json_for_yaml_readers(body: &Value) -> Vec<u8> {
    let is_special =
        |c: char| matches!(c, '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}');
    let json = body.to_string();
    if !json.contains(is_special) {
        return json.into_bytes();
    }
    let escape = |c: char| if is_special(c) { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() };
    json.chars().map(escape).collect::<String>().into_bytes()
}

impl Client {
    /// Connects as `KUBECONFIG`, `~/.kube/config` or the pod's service account says.
    pub async fn connect(meter: Meter) -> Result<Self, ConnectError> {
        let config = match kube::Config::from_kubeconfig(&Default::default()).await {
            Ok(config) => config,
            // A kubeconfig that was asked for and is broken must not quietly lead to another cluster.
            Err(error) if std::env::var_os("KUBECONFIG").is_some() => {
                return Err(ConnectError::NoConfig(error.to_string()));
            }
            Err(error) => kube::Config::incluster().map_err(|_| ConnectError::NoConfig(error.to_string()))?,
        };
        Self::new(config, meter)
    }

    fn new(mut config: kube::Config, meter: Meter) -> Result<Self, ConnectError> {
        let agent = concat!("tiphys/", env!("CARGO_PKG_VERSION"));
        config.headers.push((header::USER_AGENT, header::HeaderValue::from_static(agent)));
        let url = config.cluster_url.to_string().trim_end_matches('/').into();
        let kube = kube::Client::try_from(config).map_err(|error| ConnectError::BadConfig(root_cause(&error)))?;
        Ok(Self {
            kube,
            url,
            slots: Arc::new(Semaphore::new(MOST_IN_FLIGHT)),
            meter,
            fence: Fence::default(),
            user: None,
        })
    }

    /// A connection to a cluster that a Secret describes, behind the same fence.
    pub async fn connect_to(&self, cluster: &ClusterSpec) -> Result<Self, String> {
        if cluster.uses_own_login() {
            return Ok(self.clone());
        }
        let kube = crate::credentials::kube_client(&cluster.server, &cluster.config).await?;
        Ok(Self {
            kube,
            url: cluster.server.as_str().into(),
            slots: Arc::new(Semaphore::new(MOST_IN_FLIGHT)),
            ..self.clone()
        })
    }

    /// The same connection, impersonating `user` if there is one.
    pub fn acting_as(&self, user: Option<&str>) -> Self {
        Self { user: user.map(Arc::from), ..self.clone() }
    }

    /// The same connection, whose writes have to pass `fence`.
    pub fn behind(&self, fence: &Fence) -> Self {
        Self { fence: fence.clone(), ..self.clone() }
    }

    /// What every write has to pass. It starts closed.
    pub fn fence(&self) -> &Fence {
        &self.fence
    }

    /// For the Leases and for what users ask, which must not queue behind other requests either.
    pub(crate) fn unfenced(&self) -> Self {
        let fence = Fence::default();
        fence.set_sole();
        fence.set_alone(true);
        Self { fence, slots: Arc::new(Semaphore::new(MOST_IN_FLIGHT)), ..self.clone() }
    }

    /// The server's address.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The object, or nothing if it does not exist.
    pub async fn get(&self, collection: &Collection, name: &str) -> Result<Option<Value>, ApiError> {
        match self.json(Call::new(Method::GET, collection, name)).await {
            Err(error) if error.refusal == Refusal::NotFound => Ok(None),
            other => other.map(Some),
        }
    }

    /// Creates `object`.
    pub async fn create(&self, collection: &Collection, object: &Value) -> Result<(), ApiError> {
        self.send(Call::new(Method::POST, collection, "").sending(JSON, object)).await.map(drop)
    }

    /// Applies a JSON merge patch, or a JSON patch if it is a list, and returns the stored object.
    pub async fn patch(&self, collection: &Collection, name: &str, patch: &Value) -> Result<Value, ApiError> {
        let form = if patch.is_array() { JSON_PATCH } else { MERGE_PATCH };
        self.json(Call::new(Method::PATCH, collection, name).sending(form, patch)).await
    }

    pub(crate) async fn json(&self, call: Call<'_>) -> Result<Value, ApiError> {
        serde_json::from_slice(&self.send(call).await?).map_err(|error| unreadable(&error))
    }

    pub(crate) async fn send(&self, call: Call<'_>) -> Result<Bytes, ApiError> {
        let _slot = self.slots.acquire().await;
        let mut code = 0;
        let exchange =
            async { self.open(&call, &mut code).await?.collect_bytes().await.map_err(|e| ApiError::transport(&e)) };
        let dry_run = call.query.iter().any(|(key, _)| *key == "dryRun");
        let outcome = tokio::select! {
            biased;
            () = self.fence.closed(), if call.method != Method::GET && !dry_run => {
                return Err(ApiError::unavailable("this process may not write: the work is another replica's, or Argo CD is running".into()));
            }
            outcome = in_time(exchange) => outcome,
        };
        let Collection { plural, namespace, .. } = call.collection;
        (self.meter)(Sent { verb: call.verb(), resource: plural, namespace, code, dry_run });
        outcome
    }

    /// Sends the request and returns the body of a successful answer, unread.
    pub(crate) async fn open(&self, call: &Call<'_>, code: &mut u16) -> Result<Body, ApiError> {
        let response =
            self.kube.send(call.request(self.user.as_deref())?).await.map_err(|error| ApiError::transport(&error))?;
        *code = response.status().as_u16();
        if response.status().is_success() {
            return Ok(response.into_body());
        }
        let body = response.into_body().collect_bytes().await.unwrap_or_default();
        Err(ApiError::from_status(*code, &serde_json::from_slice(&body).unwrap_or_default()))
    }
}

pub(crate) async fn in_time<T>(work: impl Future<Output = Result<T, ApiError>>) -> Result<T, ApiError> {
    let late = |_| ApiError::unavailable(format!("the API server did not answer within {REQUEST_TIME:?}"));
    tokio::time::timeout(REQUEST_TIME, work).await.map_err(late)?
}

/// The parser's own message could quote a Secret.
pub(crate) fn unreadable(error: &serde_json::Error) -> ApiError {
    ApiError::unavailable(format!("the API server's answer cannot be read at column {}", error.column()))
}
