//! What generators read from outside the set.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde_json::Value;
use tiphys_spec::{GitPath, PullRequestGenerator, ScmProviderGenerator};

/// Something that has to be fetched.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Need {
    /// What.
    pub query: Query,
    /// The generator's `requeueAfterSeconds`.
    pub requeue_after_seconds: Option<i64>,
}

/// A question to a repository, the cluster or a host.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Query {
    /// The clusters, for [`Answer::Clusters`].
    Clusters,
    /// The paths that a [`PathFilter`](crate::PathFilter) selects, for [`Answer::Paths`].
    Git {
        /// The repository.
        url: String,
        /// A branch, tag or commit.
        revision: String,
        /// The patterns.
        paths: Vec<GitPath>,
        /// Files with their content are meant, and not folders.
        files: bool,
    },
    /// For [`Answer::Items`] with `organization`, `repository`, `repository_id`, `url`, `branch`, `sha` and `labels`.
    Repositories(Box<ScmProviderGenerator>),
    /// For [`Answer::Items`] with `number`, `title`, `author`, `branch`, `target_branch`, `head_sha` and `labels`.
    PullRequests(Box<PullRequestGenerator>),
    /// The objects of the kind that this ConfigMap describes, for [`Answer::Decisions`].
    Decisions(String),
    /// A plugin's `output.parameters`, for [`Answer::Items`].
    Plugin {
        /// The ConfigMap with its address and token.
        config_map: String,
        /// Its input.
        parameters: BTreeMap<String, Value>,
    },
}

/// The whole answer to a [`Query`].
#[derive(Clone, Debug)]
pub enum Answer {
    /// The registered clusters, and the local one if that has no Secret.
    Clusters(Vec<Cluster>),
    /// Each path with its content, which is empty for a folder.
    Paths(BTreeMap<String, Vec<u8>>),
    /// Maps.
    Items(Vec<Value>),
    /// Objects that list clusters in their status.
    Decisions {
        /// The ConfigMap's data.
        config: BTreeMap<String, String>,
        /// The objects.
        objects: Vec<Value>,
    },
}

/// What has been fetched so far.
pub type Answers = HashMap<Need, Arc<Answer>>;

/// A cluster that Applications may name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cluster {
    /// Its name.
    pub name: String,
    /// Its address.
    pub server: String,
    /// The project that it is scoped to.
    pub project: String,
    /// The `metadata` of its Secret, or null if it has none.
    pub metadata: Value,
}
