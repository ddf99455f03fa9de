//! Lists a collection and then watches it, for as long as the caller keeps the future.

use std::time::Duration;

use http::Method;
use http_body_util::BodyExt;
use serde::Deserialize;
use serde_json::value::RawValue;
use tiphys_object::Name;

use crate::client::{Call, JSON, in_time, unreadable};
use crate::{ApiError, Backoff, Client, Refusal};

const PAGE: usize = 500;
const BACKOFF: Backoff = Backoff { first: Duration::from_millis(100), longest: Duration::from_secs(10) };
/// A watch that lasted this long was no failure, however it ended.
const SHORTEST_WATCH: Duration = Duration::from_secs(1);
const METADATA_LIST: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";
const METADATA: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";

/// The objects of one kind, in one namespace or in all.
#[derive(Clone, Debug, Default)]
pub struct Collection {
    pub(crate) root: String,
    pub(crate) namespace: Name,
    pub(crate) plural: Name,
    selector: Option<(&'static str, String)>,
    metadata_only: bool,
    pub(crate) subresource: &'static str,
}

impl Collection {
    /// The collection `plural` of `api_version`. An empty namespace means all, or a cluster-scoped kind.
    pub fn new(api_version: &str, plural: &str, namespace: &str) -> Self {
        let root = format!("/{}/{api_version}", if api_version.contains('/') { "apis" } else { "api" });
        Self { root, plural: plural.into(), namespace: namespace.into(), ..Self::default() }
    }

    pub(crate) fn at(root: &str) -> Self {
        Self { root: root.to_owned(), ..Self::default() }
    }

    /// The status subresource of each object.
    pub fn status(self) -> Self {
        Self { subresource: "status", ..self }
    }

    /// Only the object with this name.
    pub fn named(self, name: &str) -> Self {
        self.matching(&format!("metadata.name={name}"))
    }

    /// Only objects that match a field selector.
    pub fn matching(self, selector: &str) -> Self {
        Self { selector: Some(("fieldSelector", selector.to_owned())), ..self }
    }

    /// Only objects that match a label selector.
    pub fn labelled(self, selector: &str) -> Self {
        Self { selector: Some(("labelSelector", selector.to_owned())), ..self }
    }

    pub(crate) fn metadata_only(self, metadata_only: bool) -> Self {
        Self { metadata_only, ..self }
    }

    fn call(&self, metadata: &'static str) -> Call<'_> {
        let accept = if self.metadata_only { metadata } else { JSON };
        Call { accept, query: self.selector.iter().cloned().collect(), ..Call::new(Method::GET, self, "") }
    }
}

/// What following a collection reports. Objects are JSON text; those of a list may lack `kind` and `apiVersion`.
#[derive(Debug)]
pub enum Event<'a> {
    /// A list begins. What it does not bring again is gone.
    Listing,
    /// An object exists in this state.
    Present(&'a str),
    /// An object was deleted.
    Gone(&'a str),
    /// The list is complete as of this resource version.
    Listed(u64),
    /// The collection cannot be followed for now.
    Failed(&'a ApiError),
    /// After a failure the watch goes on where it was.
    Resumed,
}

#[derive(Deserialize)]
struct Page<'a> {
    metadata: Position,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
struct Position {
    resource_version: String,
    r#continue: String,
}

#[derive(Deserialize)]
struct Notice<'a> {
    r#type: &'a str,
    #[serde(borrow)]
    object: &'a RawValue,
}

#[derive(Deserialize)]
struct Versioned {
    metadata: Position,
}

impl Client {
    /// Reports the collection's objects and every change to them. It retries without end.
    pub async fn follow(&self, collection: &Collection, sink: &mut (dyn FnMut(Event) + Send)) {
        let mut position = String::new();
        let mut pause = None;
        let mut failed = false;
        loop {
            let began = tokio::time::Instant::now();
            let outcome = if position.is_empty() {
                sink(Event::Listing);
                self.pages(collection, &mut |json| sink(Event::Present(json))).await.map(|version| {
                    sink(Event::Listed(version.parse().unwrap_or_default()));
                    (position, failed) = (version, false);
                })
            } else {
                let watched = self.watch(collection, &mut position, std::mem::take(&mut failed), sink).await;
                if began.elapsed() > SHORTEST_WATCH {
                    pause = None;
                } else if watched.is_ok() {
                    // A server or proxy that ends every watch at once must not be hammered.
                    BACKOFF.wait(&mut pause).await;
                }
                watched
            };
            let Err(error) = outcome else { continue };
            // Only an unreachable or busy server can be expected to know our position later.
            if error.refusal != Refusal::Unavailable {
                position.clear();
            }
            if error.refusal != Refusal::Expired {
                sink(Event::Failed(&error));
                failed = true;
            }
            BACKOFF.wait(&mut pause).await;
        }
    }

    /// Lists the collection page by page, and returns the resource version of the list.
    pub async fn pages(
        &self,
        collection: &Collection,
        each: &mut (dyn FnMut(&str) + Send),
    ) -> Result<String, ApiError> {
        let mut next = String::new();
        loop {
            let call = collection.call(METADATA_LIST).with("limit", PAGE);
            let bytes = self.send(if next.is_empty() { call } else { call.with("continue", next) }).await?;
            let page: Page = serde_json::from_slice(&bytes).map_err(|error| unreadable(&error))?;
            page.items.iter().flatten().for_each(|item| each(item.get()));
            next = page.metadata.r#continue;
            if next.is_empty() {
                return Ok(if page.metadata.resource_version.is_empty() {
                    "0".into()
                } else {
                    page.metadata.resource_version
                });
            }
        }
    }

    async fn watch(
        &self,
        collection: &Collection,
        position: &mut String,
        resuming: bool,
        sink: &mut (dyn FnMut(Event) + Send),
    ) -> Result<(), ApiError> {
        let seconds = fastrand::u64(300..600);
        let call = collection.call(METADATA).with("watch", true).with("allowWatchBookmarks", true);
        let call = call.with("resourceVersion", &position).with("timeoutSeconds", seconds);
        let mut body = in_time(self.open(&call, &mut 0)).await?;
        if resuming {
            sink(Event::Resumed);
        }
        let mut line = Vec::new();
        // Bookmarks come about once a minute, so a longer silence may be a dead connection.
        while let Ok(Some(Ok(frame))) = tokio::time::timeout(Duration::from_secs(150), body.frame()).await {
            for piece in frame.data_ref().into_iter().flat_map(|data| data.split_inclusive(|byte| *byte == b'\n')) {
                line.extend_from_slice(piece);
                if piece.ends_with(b"\n") {
                    *position = deliver(&std::mem::take(&mut line), sink)?;
                }
            }
        }
        Ok(())
    }
}

/// Reports one line of a watch, and returns its resource version.
fn deliver(line: &[u8], sink: &mut dyn FnMut(Event)) -> Result<String, ApiError> {
    let notice: Notice = serde_json::from_slice(line).map_err(|error| unreadable(&error))?;
    let json = notice.object.get();
    match notice.r#type {
        "ERROR" => {
            let error = ApiError::from_status(500, &serde_json::from_str(json).unwrap_or_default());
            return Err(ApiError { refusal: Refusal::Expired, ..error });
        }
        "DELETED" => sink(Event::Gone(json)),
        "BOOKMARK" => {}
        _ => sink(Event::Present(json)),
    }
    let versioned: Versioned = serde_json::from_str(json).map_err(|error| unreadable(&error))?;
    Ok(versioned.metadata.resource_version)
}
