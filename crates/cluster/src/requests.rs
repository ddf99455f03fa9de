//! What people do to single objects through the API.

use std::pin::Pin;

use bytes::{Bytes, BytesMut};
use futures::{Stream, StreamExt, stream};
use http::Method;
use http_body_util::BodyExt;
use serde_json::{Value, json};

use crate::client::{Call, JSON, in_time};
use crate::{ApiError, Client, Collection};

/// Argo CD's name for these writes, which ignore rules name and a strict comparison counts as made by hand.
const MANAGER: &str = "argocd-server";
const LONGEST_LINE: usize = 64 << 10;

/// How a patch is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PatchKind {
    /// A list of operations.
    Json,
    /// A JSON merge patch.
    Merge,
    /// A merge patch that merges lists by their keys. Only built-in kinds take it.
    Strategic,
}

impl PatchKind {
    /// Every kind.
    pub const ALL: [Self; 3] = [Self::Json, Self::Merge, Self::Strategic];

    /// Its media type.
    pub const fn content_type(self) -> &'static str {
        match self {
            Self::Json => "application/json-patch+json",
            Self::Merge => "application/merge-patch+json",
            Self::Strategic => "application/strategic-merge-patch+json",
        }
    }
}

impl Client {
    /// Patches an object for a person, and returns it as it was stored.
    pub async fn patch_by_hand(
        &self,
        collection: &Collection,
        name: &str,
        kind: PatchKind,
        patch: &Value,
    ) -> Result<Value, ApiError> {
        let call = Call::new(Method::PATCH, collection, name).with("fieldManager", MANAGER);
        self.json(call.sending(kind.content_type(), patch)).await
    }

    /// Creates an object for a person, or only tries to, and returns it as it was stored.
    pub async fn create_by_hand(
        &self,
        collection: &Collection,
        object: &Value,
        dry_run: bool,
    ) -> Result<Value, ApiError> {
        let call = Call::new(Method::POST, collection, "").with("fieldManager", MANAGER).dry_run(dry_run);
        self.json(call.sending(JSON, object)).await
    }

    /// Deletes the object if it has this UID. `options` is a map with the other fields of `DeleteOptions`.
    pub async fn delete_by_hand(
        &self,
        collection: &Collection,
        name: &str,
        uid: &str,
        mut options: Value,
    ) -> Result<(), ApiError> {
        options["preconditions"] = json!({"uid": uid});
        self.send(Call::new(Method::DELETE, collection, name).sending(JSON, &options)).await.map(drop)
    }

    /// The lines of a pod's log, read only as fast as they are taken. A very long line comes in pieces.
    pub async fn logs(
        &self,
        namespace: &str,
        pod: &str,
        query: Vec<(&'static str, String)>,
    ) -> Result<impl Stream<Item = Result<String, ApiError>> + use<>, ApiError> {
        let mut pods = Collection::new("v1", "pods", namespace);
        pods.subresource = "log";
        let call = Call { query, accept: "application/json, */*", ..Call::new(Method::GET, &pods, pod) };
        let chunks = in_time(self.open(&call, &mut 0)).await?.into_data_stream();
        Ok(lines(Box::pin(chunks.map(|chunk| chunk.map_err(|error| ApiError::transport(&error))))))
    }
}

fn lines<E>(chunks: Pin<Box<impl Stream<Item = Result<Bytes, E>>>>) -> impl Stream<Item = Result<String, E>> {
    stream::try_unfold((chunks.fuse(), BytesMut::new()), |(mut chunks, mut held)| async move {
        let end = loop {
            if let Some(end) = end_of_line(&held) {
                break end;
            }
            match chunks.next().await {
                Some(chunk) => held.extend_from_slice(&chunk?),
                None if held.is_empty() => return Ok(None),
                None => break held.len(),
            }
        };
        let line = String::from_utf8_lossy(&held.split_to(end)).trim_end_matches(['\n', '\r']).to_owned();
        Ok(Some((line, (chunks, held))))
    })
}

/// Where the first line ends, or where it is cut between two characters.
fn end_of_line(held: &[u8]) -> Option<usize> {
    let newline = held.iter().take(LONGEST_LINE + 1).position(|byte| *byte == b'\n');
    let starts_character = |at: &usize| held[*at] & 0xc0 != 0x80;
    let cut = || (LONGEST_LINE - 3..=LONGEST_LINE).rfind(starts_character).unwrap_or(LONGEST_LINE);
    newline.map(|at| at + 1).or_else(|| (held.len() > LONGEST_LINE).then(cut))
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn first_lines(chunks: impl Iterator<Item = &'static str>) -> Vec<String> {
        let chunks = stream::iter(chunks.map(|chunk| Ok::<_, ()>(Bytes::from(chunk))));
        lines(Box::pin(chunks)).take(5).map(Result::unwrap).collect().await
    }

    #[tokio::test]
    async fn lines_do_not_depend_on_how_they_arrive() {
        assert_eq!(first_lines(["a", "b\r\n\nc\nd", "e"].into_iter()).await, ["ab", "", "c", "de"]);
    }

    #[tokio::test]
    async fn an_endless_line_comes_in_whole_characters() {
        let pieces = first_lines(std::iter::repeat("€".repeat(9000).leak() as &str)).await;
        assert_eq!(pieces, vec!["€".repeat(LONGEST_LINE / 3); 5]);
    }
}
