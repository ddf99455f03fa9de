//! What a render is given, and what it gives back.

use std::fmt;
use std::hash::Hash;
use std::sync::Arc;
use std::time::Instant;

use tiphys_object::Packed;
use tiphys_source::{Access, Route, Snapshot};
use tiphys_spec::{Source, SourceType, ToolSettings};

/// Everything that a render may depend on.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// The application's sources in order, each with the commit that it resolved to.
    pub sources: &'a [(&'a Source, Snapshot)],
    /// The application.
    pub app: AppIdentity<'a>,
    /// Its destination.
    pub cluster: &'a Capabilities,
    /// The settings for Helm and Kustomize.
    pub tools: &'a ToolSettings,
    /// What chart dependencies and remote bases are fetched through.
    pub access: &'a Access,
    /// Who keeps an eye on those that may change with no new revision.
    pub follower: Option<&'a dyn Follower>,
    /// The application's annotation `manifest-generate-paths`, or nothing.
    pub generate_paths: &'a str,
    /// How the application's status says that each source was last rendered.
    pub last_types: &'a [SourceType],
    /// Renders afresh, and replaces what was cached.
    pub bypass_cache: bool,
}

/// Whoever polls the repositories of floating inputs: a remote base's branch or tag, or a dependency's range.
pub trait Follower: Sync {
    /// Is told of a repository before it is read, and says since when its answer must be.
    fn follow(&self, route: &Route) -> Option<Instant>;
}

/// What a render may know of the application.
#[derive(Clone, Copy, Debug, Hash)]
pub struct AppIdentity<'a> {
    /// Its bare name, which is the default name of a Helm release.
    pub name: &'a str,
    /// Its name among all applications: `namespace_name` outside the controller's namespace.
    pub instance: &'a str,
    /// Its project.
    pub project: &'a str,
    /// The namespace of its destination.
    pub destination_namespace: &'a str,
}

/// What a chart may know of the cluster.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Capabilities {
    /// The version of Kubernetes. A leading `v` and a vendor's suffix are dropped.
    pub kube_version: String,
    /// Every `group/version` and `group/version/Kind` that is served, in any order.
    pub api_versions: Arc<[String]>,
}

/// The objects that an application's sources declare.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rendered {
    /// In the order of the sources, with lists flattened and duplicates kept.
    pub objects: Vec<Manifest>,
    /// How each source was rendered.
    pub source_types: Vec<SourceType>,
    /// What they were rendered from.
    pub inputs: Inputs,
    /// Whether the same inputs may give other objects: a plugin ran, or a chart makes up values.
    pub may_vary: bool,
    /// What its floating inputs named, and which plugins claimed its sources. These change with no new revision.
    pub floats: Inputs,
    /// The results of several sources, held so that a change to one does not render the others again.
    pub(crate) parts: Vec<Arc<Rendered>>,
}

/// One object as declared. It has an `apiVersion`, a `kind`, and a name or a `generateName`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Manifest {
    /// The object.
    pub body: Packed,
    /// `file:line` in a plain directory, the template in a chart, the kustomization, the program or the plugin.
    pub origin: Arc<str>,
}

/// A key that is equal for two renders when their real inputs are. It may differ between builds.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Inputs([u8; 32]);

impl Inputs {
    /// Cryptographic, so that one tenant cannot craft inputs that fetch or replace another's render.
    pub(crate) fn of(value: &(impl Hash + ?Sized)) -> Self {
        Self(tiphys_source::digest_of(value))
    }
}

impl fmt::Debug for Inputs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}
