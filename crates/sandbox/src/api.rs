//! A small blocking Kubernetes client over `serde_json::Value`.

use std::{fmt, sync::Arc, time::Duration};

use parking_lot::Mutex;
use reqwest::{Client, Method, RequestBuilder, Url, header};
use serde_json::Value;

use crate::{
    Error, Result,
    error::During,
    net::{Lines, Task, block_on, local_client, send},
    try_until,
};

pub(crate) const MERGE_PATCH: &str = "application/merge-patch+json";
const DISCOVERY: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";

/// A client for one API server; clones share connections.
///
/// A `kind` is a plain name such as `Deployment`, in its preferred version, or has its `apiVersion` in front, as in
/// `autoscaling/v1/HorizontalPodAutoscaler`. A `namespace` is ignored for cluster-scoped kinds.
#[derive(Clone)]
pub struct Api {
    client: Client,
    url: String,
    token: String,
    resources: Arc<Mutex<Vec<Resource>>>,
}

/// Ends a watch when it is dropped.
#[derive(Debug)]
pub struct Watch {
    _task: Task,
}

#[derive(Clone)]
struct Resource {
    api_version: String,
    kind: String,
    plural: String,
    namespaced: bool,
}

impl fmt::Debug for Api {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Api").field("url", &self.url).finish_non_exhaustive()
    }
}

impl Api {
    pub(crate) fn new(url: &str, certificate: &str, token: &str) -> Result<Self> {
        let trusted = reqwest::Certificate::from_pem(certificate.as_bytes()).during("read the certificate")?;
        let client = local_client(Some(trusted))?;
        Ok(Self { client, url: url.to_owned(), token: token.to_owned(), resources: Arc::default() })
    }

    /// Server-side apply, forcing conflicts. Gives the stored object.
    pub fn apply(&self, object: &Value, manager: &str) -> Result<Value> {
        self.apply_with(object, &[("fieldManager", manager), ("force", "true")])
    }

    /// What [`Self::apply`] would store.
    pub fn dry_run_apply(&self, object: &Value, manager: &str) -> Result<Value> {
        self.apply_with(object, &[("fieldManager", manager), ("force", "true"), ("dryRun", "All")])
    }

    /// Applies a CustomResourceDefinition and waits until its kind is served.
    pub fn install_crd(&self, crd: &Value) -> Result<()> {
        self.apply(crd, "sandbox")?;
        let spec = &crd["spec"];
        let version = items(&spec["versions"]).find(|version| version["served"] == true).unwrap_or(&Value::Null);
        let kind = format!("{}/{}/{}", text(&spec["group"]), text(&version["name"]), text(&spec["names"]["kind"]));
        try_until(&format!("{kind} to be served"), Duration::from_secs(60), || match self.list(&kind, "") {
            Err(Error::UnknownKind(_) | Error::Refused { code: 404 | 429, .. }) => Ok(None),
            listed => listed.map(|_| Some(())),
        })
    }

    /// Creates an object as an `Update` by `manager`, as `kubectl create` does.
    pub fn create(&self, object: &Value, manager: &str) -> Result<Value> {
        let path = with_query(self.collection_of(object)?, &[("fieldManager", manager)])?;
        self.call("POST", &path, "application/json", Some(object))
    }

    /// One object, or `None` if it does not exist.
    pub fn get(&self, kind: &str, namespace: &str, name: &str) -> Result<Option<Value>> {
        if_found(self.call("GET", &self.path(kind, namespace, name)?, "", None))
    }

    /// The objects of a kind in one namespace, or in all for `""`.
    pub fn list(&self, kind: &str, namespace: &str) -> Result<Vec<Value>> {
        let list = self.call("GET", &self.collection(kind, namespace)?, "", None)?;
        Ok(items(&list["items"]).cloned().collect())
    }

    /// Gives `hear` every watch event of a kind in all namespaces, in order. If some were lost, it hears an `ERROR`.
    pub fn watch(&self, kind: &str, mut hear: impl FnMut(&Value) + Send + 'static) -> Result<Watch> {
        let (api, path) = (self.clone(), self.collection(kind, "")?);
        let mut position = text(&self.call("GET", &path, "", None)?["metadata"]["resourceVersion"]).to_owned();
        let task = Task::spawn(async move {
            loop {
                let path = format!("{path}?watch=true&allowWatchBookmarks=true&resourceVersion={position}");
                if let Ok(reply) = api.request(Method::GET, &path).send().await.and_then(|it| it.error_for_status()) {
                    let mut lines = Lines::new(reply);
                    while let Ok(Some(line)) = lines.next().await {
                        let event: Value = serde_json::from_slice(&line).unwrap_or_default();
                        hear(&event);
                        let Some(version) = event["object"]["metadata"]["resourceVersion"].as_str() else { return };
                        position = version.to_owned();
                    }
                }
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        });
        Ok(Watch { _task: task })
    }

    /// Sends a JSON merge patch.
    pub fn patch(&self, kind: &str, namespace: &str, name: &str, patch: &Value, manager: &str) -> Result<Value> {
        let path = with_query(self.path(kind, namespace, name)?, &[("fieldManager", manager)])?;
        self.call("PATCH", &path, MERGE_PATCH, Some(patch))
    }

    /// Sends a JSON merge patch, `{"status": ...}`, to the status subresource.
    pub fn patch_status(&self, kind: &str, namespace: &str, name: &str, patch: &Value, manager: &str) -> Result<Value> {
        self.patch(kind, namespace, &format!("{name}/status"), patch, manager)
    }

    /// Asks for an object's deletion, without waiting for it. Says whether it existed.
    pub fn delete(&self, kind: &str, namespace: &str, name: &str) -> Result<bool> {
        let path = with_query(self.path(kind, namespace, name)?, &[("propagationPolicy", "Background")])?;
        Ok(if_found(self.call("DELETE", &path, "", None))?.is_some())
    }

    /// Any request. A reply that is not JSON comes back as a string.
    pub fn call(&self, method: &str, path: &str, content_type: &str, body: Option<&Value>) -> Result<Value> {
        let method = Method::from_bytes(method.as_bytes()).during(format!("use the method {method:?}"))?;
        let mut request = self.request(method, path);
        if let Some(body) = body {
            request = request.header(header::CONTENT_TYPE, content_type).json(body);
        }
        reply_to(request)
    }

    /// The path of an object, for [`Self::call`].
    pub fn path(&self, kind: &str, namespace: &str, name: &str) -> Result<String> {
        Ok(format!("{}/{name}", self.collection(kind, namespace)?))
    }

    /// The same client for another server of the same cluster.
    pub(crate) fn at(&self, url: &str) -> Self {
        Self { url: url.to_owned(), ..self.clone() }
    }

    /// Its connections, without its credentials.
    pub(crate) fn client(&self) -> Client {
        self.client.clone()
    }

    pub(crate) fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}{path}", self.url)).bearer_auth(&self.token)
    }

    fn apply_with(&self, object: &Value, query: &[(&str, &str)]) -> Result<Value> {
        let path = format!("{}/{}", self.collection_of(object)?, text(&object["metadata"]["name"]));
        self.call("PATCH", &with_query(path, query)?, "application/apply-patch+yaml", Some(object))
    }

    fn collection_of(&self, object: &Value) -> Result<String> {
        let kind = format!("{}/{}", text(&object["apiVersion"]), text(&object["kind"]));
        self.collection(&kind, object["metadata"]["namespace"].as_str().unwrap_or("default"))
    }

    fn collection(&self, kind: &str, namespace: &str) -> Result<String> {
        let Resource { api_version, plural, namespaced, .. } = self.resource(kind)?;
        let root = if api_version.contains('/') { "apis" } else { "api" };
        let scope =
            if namespaced && !namespace.is_empty() { format!("namespaces/{namespace}/") } else { String::new() };
        Ok(format!("/{root}/{api_version}/{scope}{plural}"))
    }

    fn resource(&self, name: &str) -> Result<Resource> {
        let (version, kind) = name.rsplit_once('/').map_or((None, name), |(version, kind)| (Some(version), kind));
        let matches = |known: &&Resource| known.kind == kind && version.is_none_or(|it| it == known.api_version);
        let mut resources = self.resources.lock();
        if resources.iter().find(matches).is_none() {
            *resources = self.discover()?;
        }
        resources.iter().find(matches).cloned().ok_or_else(|| Error::UnknownKind(name.to_owned()))
    }

    /// The core group comes first, and in each group the preferred version.
    fn discover(&self) -> Result<Vec<Resource>> {
        let mut resources = Vec::new();
        for root in ["/api", "/apis"] {
            let groups = reply_to(self.request(Method::GET, root).header(header::ACCEPT, DISCOVERY))?;
            for group in items(&groups["items"]) {
                let prefix = group["metadata"]["name"].as_str().map(|name| format!("{name}/")).unwrap_or_default();
                for version in items(&group["versions"]) {
                    resources.extend(items(&version["resources"]).map(|resource| Resource {
                        api_version: format!("{prefix}{}", text(&version["version"])),
                        kind: text(&resource["responseKind"]["kind"]).to_owned(),
                        plural: text(&resource["resource"]).to_owned(),
                        namespaced: resource["scope"] == "Namespaced",
                    }));
                }
            }
        }
        Ok(resources)
    }
}

fn reply_to(request: RequestBuilder) -> Result<Value> {
    let body = block_on(send(request))?;
    Ok(serde_json::from_str(&body).unwrap_or(Value::String(body)))
}

fn with_query(path: String, query: &[(&str, &str)]) -> Result<String> {
    let encoded = Url::parse_with_params("query:", query).during("encode a query")?;
    Ok(format!("{path}?{}", encoded.query().unwrap_or_default()))
}

fn if_found(reply: Result<Value>) -> Result<Option<Value>> {
    match reply {
        Err(Error::Refused { code: 404, .. }) => Ok(None),
        reply => reply.map(Some),
    }
}

/// The string, or `""` if the value is none.
pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The elements, or nothing if the value is no array.
pub(crate) fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
