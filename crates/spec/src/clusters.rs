//! The clusters that applications deploy to, as their Secrets describe them.

mod entry;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock};

use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use tiphys_object::{Digest, Fields, ObjectKey};

pub use self::entry::ClusterEntry;
use crate::options::comma_list;
use crate::{Destination, names, secret_text};

/// One cluster.
#[derive(Clone, Debug, Default)]
pub struct ClusterSpec {
    /// What destinations call it.
    pub name: String,
    /// Its address, without a final slash.
    pub server: String,
    /// The only namespaces that may be read and written, or none for all.
    pub namespaces: Vec<String>,
    /// Whether cluster-scoped objects may be, although `namespaces` is set.
    pub cluster_resources: bool,
    /// The project that may use it without saying so.
    pub project: String,
    /// Its applications are left alone.
    pub skip_reconcile: bool,
    /// How to log in, as JSON.
    pub config: SecretString,
    /// The annotation whose change asks for a new connection.
    refreshed: String,
}

impl PartialEq for ClusterSpec {
    fn eq(&self, other: &Self) -> bool {
        let digest = |it: &Self| {
            let scope = (&it.namespaces, it.cluster_resources, &it.project, it.skip_reconcile);
            Digest::of(&(&it.name, &it.server, scope, it.config.expose_secret(), &it.refreshed))
        };
        digest(self) == digest(other)
    }
}

impl ClusterSpec {
    fn read(secret: &Value) -> Self {
        let text = |key: &str| secret_text(secret, key).trim().to_owned();
        let mut namespaces: Vec<String> = comma_list(&text("namespaces")).map(String::from).collect();
        namespaces.sort();
        namespaces.dedup();
        Self {
            name: text("name"),
            server: text("server").trim_end_matches('/').into(),
            namespaces,
            cluster_resources: text("clusterResources") == "true",
            project: text("project"),
            skip_reconcile: secret.annotation(names::SKIP_RECONCILE) == Some("true"),
            config: text("config").into(),
            refreshed: secret.annotation(names::REFRESH).unwrap_or_default().into(),
        }
    }

    /// Whether the two connect in the same way.
    pub fn has_login_of(&self, other: &Self) -> bool {
        self.server == other.server && self.config.expose_secret() == other.config.expose_secret()
    }

    /// The controller's own cluster, where no Secret describes it.
    pub fn local() -> Arc<Self> {
        static LOCAL: LazyLock<Arc<ClusterSpec>> = LazyLock::new(|| {
            let (name, server) = (names::IN_CLUSTER_NAME.into(), names::IN_CLUSTER_SERVER.into());
            Arc::new(ClusterSpec { name, server, ..ClusterSpec::default() })
        });
        LOCAL.clone()
    }

    /// Whether it is reached as the controller itself, with no login of its own.
    pub fn uses_own_login(&self) -> bool {
        let config: Value = serde_json::from_str(self.config.expose_secret()).unwrap_or_default();
        self.server == names::IN_CLUSTER_SERVER
            && ["bearerToken", "username"].iter().all(|key| config.text(&[key]).is_empty())
    }

    /// Why the object is out of reach, if it is.
    pub fn check_scope(&self, key: &ObjectKey) -> Result<(), String> {
        match key.namespace.as_str() {
            _ if self.namespaces.is_empty() => Ok(()),
            "" if self.cluster_resources => Ok(()),
            "" => {
                Err(format!("{key} is cluster-scoped, and the Secret of cluster {} lacks clusterResources", self.name))
            }
            namespace if self.namespaces.iter().any(|listed| listed == namespace) => Ok(()),
            namespace => {
                Err(format!("namespace {namespace} is not among the namespaces in the Secret of cluster {}", self.name))
            }
        }
    }
}

/// Why a destination names no cluster that can be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DestinationError {
    /// Neither a server nor a name.
    #[error("there is no destination: set spec.destination.server or name")]
    Empty,
    /// No Secret has that server or name.
    #[error("no cluster is registered as {0}")]
    Unknown(String),
    /// Both a server and a name.
    #[error("spec.destination has both a server and a name: keep one")]
    Both,
    /// Several Secrets have that name.
    #[error("several clusters are named {0}: give the destination's server instead")]
    Ambiguous(String),
    /// The settings forbid the local cluster.
    #[error("the destination is the controller's own cluster, and cluster.inClusterEnabled is false")]
    LocalDisabled,
}

/// Every cluster that has a Secret.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Clusters {
    by_server: BTreeMap<String, Arc<ClusterSpec>>,
    servers_by_name: BTreeMap<String, BTreeSet<String>>,
}

impl Clusters {
    /// Reads the Secrets that are labelled as clusters.
    pub fn parse<'a>(secrets: impl Iterator<Item = &'a Value>) -> Self {
        let mut all = Self::default();
        for secret in secrets.filter(|secret| secret.label(names::SECRET_TYPE) == Some(ClusterEntry::CLUSTER)) {
            let cluster = ClusterSpec::read(secret);
            all.servers_by_name.entry(cluster.name.clone()).or_default().insert(cluster.server.clone());
            all.by_server.entry(cluster.server.clone()).or_insert_with(|| cluster.into());
        }
        all
    }

    /// The cluster that `destination` names. Of several Secrets for one address, the first counts.
    pub fn resolve(
        &self,
        destination: &Destination,
        local_enabled: bool,
    ) -> Result<Arc<ClusterSpec>, DestinationError> {
        let local = ClusterSpec::local();
        let at = |server: &str| self.by_server.get(server).or((server == local.server).then_some(&local)).cloned();
        let found = match (destination.server.trim_end_matches('/'), destination.name.as_str()) {
            ("", "") => return Err(DestinationError::Empty),
            (server, "") => at(server).ok_or_else(|| DestinationError::Unknown(server.into()))?,
            ("", name) => {
                let mut servers = self.servers_by_name.get(name).into_iter().flatten();
                let server = servers.next().or((name == local.name).then_some(&local.server));
                if servers.next().is_some() {
                    return Err(DestinationError::Ambiguous(name.into()));
                }
                server.and_then(|server| at(server)).ok_or_else(|| DestinationError::Unknown(name.into()))?
            }
            _ => return Err(DestinationError::Both),
        };
        if found.server == local.server && !local_enabled { Err(DestinationError::LocalDisabled) } else { Ok(found) }
    }
}
