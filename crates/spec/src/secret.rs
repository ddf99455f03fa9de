//! A Secret that describes a repository, a template or a cluster, as something to edit.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value, json};
use tiphys_object::Fields;

use crate::names;

/// The annotation with which Argo CD marks the Secrets that it made.
pub(crate) const MANAGED_BY: &str = "managed-by";

type Texts = BTreeMap<String, String>;

/// One key of a Secret, without the line end that `echo` or an editor adds.
pub fn secret_text(secret: &Value, key: &str) -> String {
    let bytes = BASE64_STANDARD.decode(secret.text(&["data", key])).unwrap_or_default();
    without_line_end(&String::from_utf8_lossy(&bytes)).into()
}

fn without_line_end(text: &str) -> &str {
    text.trim_end_matches(['\r', '\n'])
}

pub(crate) fn texts(map: &Value) -> Texts {
    let entries = map.as_object().into_iter().flatten();
    entries.filter_map(|(key, value)| Some((key.clone(), value.as_str()?.to_owned()))).collect()
}

/// A stored login was to be kept, and sent somewhere new.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("the stored credentials are not sent to another {0}; give them again with this change")]
pub struct Diverted(pub &'static str);

/// A Secret's content. It cannot be printed, and whatever is not edited stays as it is.
#[derive(Clone, PartialEq, Eq)]
pub struct SecretRecord {
    /// The Secret's name.
    pub name: String,
    pub(crate) labels: Texts,
    pub(crate) annotations: Texts,
    /// In base64.
    data: Texts,
}

impl SecretRecord {
    /// Reads a Secret as the API server returns it.
    pub fn read(secret: &Value) -> Self {
        let metadata = &secret["metadata"];
        Self {
            name: metadata.text(&["name"]).into(),
            labels: texts(&metadata["labels"]),
            annotations: texts(&metadata["annotations"]),
            data: texts(&secret["data"]),
        }
    }

    /// An empty one under Argo CD's name for it, which ends in the FNV-1a hash of `identity`.
    pub(crate) fn new(secret_type: &str, prefix: &str, identity: &str) -> Self {
        let hash =
            identity.bytes().fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
        Self {
            name: format!("{prefix}-{hash}"),
            labels: [(names::SECRET_TYPE.into(), secret_type.into())].into(),
            annotations: [(MANAGED_BY.into(), "argocd.argoproj.io".into())].into(),
            data: Texts::new(),
        }
    }

    /// The whole Secret.
    pub fn object(&self) -> Value {
        json!({"apiVersion": "v1", "kind": "Secret", "type": "Opaque", "data": self.data,
            "metadata": {"name": self.name, "labels": self.labels, "annotations": self.annotations}})
    }

    /// The merge patch that makes this of `before`.
    pub fn patch_from(&self, before: &Self) -> Value {
        let (labels, annotations) =
            (changes(&before.labels, &self.labels), changes(&before.annotations, &self.annotations));
        json!({"metadata": {"labels": labels, "annotations": annotations}, "data": changes(&before.data, &self.data)})
    }

    /// The keys in which the two differ, and `labels` and `annotations` if those do.
    pub fn differences(&self, other: &Self) -> Vec<String> {
        let parts = [("labels", self.labels != other.labels), ("annotations", self.annotations != other.annotations)];
        let parts = parts.into_iter().filter(|(_, differs)| *differs).map(|(part, _)| part.to_owned());
        changes(&self.data, &other.data).into_iter().map(|(key, _)| key).chain(parts).collect()
    }

    /// Whether the two are of one type, address and project.
    pub fn describes_the_same(&self, other: &Self) -> bool {
        self.labels.get(names::SECRET_TYPE) == other.labels.get(names::SECRET_TYPE)
            && ["url", "server", "project"].iter().all(|key| self.word(key) == other.word(key))
    }

    /// A key's text, without space around it.
    pub fn word(&self, key: &str) -> String {
        self.text(key).trim().into()
    }

    fn text(&self, key: &str) -> String {
        secret_text(&json!({"data": {key: self.data.get(key)}}), key)
    }

    /// An empty text removes the key.
    pub(crate) fn set(&mut self, key: &str, text: &str) {
        match text {
            _ if self.text(key) == without_line_end(text) => {}
            "" => drop(self.data.remove(key)),
            _ => drop(self.data.insert(key.into(), BASE64_STANDARD.encode(text))),
        }
    }
}

fn changes(before: &Texts, after: &Texts) -> Map<String, Value> {
    let differing = before.keys().chain(after.keys()).filter(|key| before.get(*key) != after.get(*key));
    differing.map(|key| (key.clone(), json!(after.get(key)))).collect()
}
