//! The settings through which objects are read.

use std::sync::Arc;

use tiphys_object::GroupKind;
use tiphys_spec::{ClusterSpec, Settings};

/// The settings through which one cluster's objects are read.
#[derive(Clone)]
pub struct Lens {
    /// The current settings.
    pub settings: Arc<Settings>,
    /// The cluster.
    pub cluster: Arc<ClusterSpec>,
}

impl Lens {
    /// The lens for the cluster that the controller runs in.
    pub fn in_cluster(settings: Arc<Settings>) -> Self {
        Self { settings, cluster: ClusterSpec::local() }
    }

    /// Whether the kind is neither watched nor applied.
    pub fn excludes(&self, kind: &GroupKind) -> bool {
        self.settings.is_excluded(kind, &self.cluster.server)
    }

    /// Whether every object reads the same through `other`.
    pub fn reads_like(&self, other: &Self) -> bool {
        self.settings.tracking == other.settings.tracking
            && self.settings.health_scripts == other.settings.health_scripts
    }
}
