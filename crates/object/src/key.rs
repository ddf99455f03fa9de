//! What identifies an object, whichever version it is read in.

use std::fmt;

use serde_json::Value;

use crate::{Fields, Name};

/// A kind and its API group, which is empty for the core group.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GroupKind {
    /// The API group, such as `apps`.
    pub group: Name,
    /// The kind, such as `Deployment`.
    pub kind: Name,
}

impl GroupKind {
    /// The kind `kind` of `group`.
    pub fn new(group: &str, kind: &str) -> Self {
        Self { group: group.into(), kind: kind.into() }
    }

    /// The kind that `object` declares.
    pub fn of(object: &Value) -> Self {
        Self::new(split_api_version(object.text(&["apiVersion"])).0, object.text(&["kind"]))
    }

    /// The group and the kind, for matching.
    pub fn pair(&self) -> (&str, &str) {
        (&self.group, &self.kind)
    }

    /// Whether it is the kind whose values are never shown.
    pub fn is_secret(&self) -> bool {
        self.pair() == ("", "Secret")
    }

    /// The `apiVersion` of the kind in `version`.
    pub fn api_version(&self, version: &str) -> String {
        if self.group.is_empty() { version.to_owned() } else { format!("{}/{version}", self.group) }
    }

    /// Whether Kubernetes itself defines the kind, so that the server reads it into fixed types.
    pub fn is_built_in(&self) -> bool {
        let group = self.group.as_str();
        let custom = ["gateway.networking", "snapshot.storage", "autoscaling", "policy.networking", "app"];
        !group.contains('.') || group.strip_suffix(".k8s.io").is_some_and(|area| !custom.contains(&area))
    }
}

impl fmt::Display for GroupKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.group.as_str() {
            "" => write!(f, "{}", self.kind),
            group => write!(f, "{group}/{}", self.kind),
        }
    }
}

/// One object in one cluster. Keys sort by group, kind, namespace and name.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectKey {
    /// Its group and kind.
    pub kind: GroupKind,
    /// Empty for a cluster-scoped object.
    pub namespace: Name,
    /// Its name.
    pub name: Name,
}

impl ObjectKey {
    /// The key with these parts.
    pub fn new(group: &str, kind: &str, namespace: &str, name: &str) -> Self {
        Self { kind: GroupKind::new(group, kind), namespace: namespace.into(), name: name.into() }
    }

    /// The key that `object` declares.
    pub fn of(object: &Value) -> Self {
        Self {
            kind: GroupKind::of(object),
            namespace: object.text(&["metadata", "namespace"]).into(),
            name: object.text(&["metadata", "name"]).into(),
        }
    }
}

impl fmt::Display for ObjectKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace.as_str() {
            "" => write!(f, "{} {}", self.kind, self.name),
            namespace => write!(f, "{} {namespace}/{}", self.kind, self.name),
        }
    }
}

/// Splits `apps/v1` into its group and version. The core group's `v1` has an empty group.
pub fn split_api_version(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}
