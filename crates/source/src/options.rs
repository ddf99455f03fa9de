//! How fetching is set up, and what it reports.

use std::ffi::OsString;
use std::time::Duration;

/// How [`Mirrors`](crate::Mirrors) behaves, and whom it tells. The callbacks must not block.
pub struct Options {
    /// Whether submodules are fetched, as by default. If not, they are empty folders.
    pub submodules: bool,
    /// How many bytes of mirrors, charts and artifacts are kept. The default is 10 GiB.
    pub cache_bytes: u64,
    /// Where `git`, `ssh` and `gpg` are looked for, if not on this process's `PATH`.
    pub search_path: Option<OsString>,
    /// Called with the normalised URL whenever a revision may mean something else than before.
    pub on_change: Box<dyn Fn(&str) + Send + Sync>,
    /// Called after each request to a Git server or registry, successful or not.
    pub on_request: Box<dyn Fn(&RemoteRequest<'_>) + Send + Sync>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            submodules: true,
            cache_bytes: 10 << 30,
            search_path: None,
            on_change: Box::new(|_| {}),
            on_request: Box::new(|_| {}),
        }
    }
}

/// One finished request to a remote.
#[derive(Clone, Copy, Debug)]
pub struct RemoteRequest<'a> {
    /// The repository's URL, without user name or password.
    pub repo: &'a str,
    /// What was asked.
    pub request_type: RequestType,
    /// How long it took.
    pub duration: Duration,
}

/// What a remote is asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RequestType {
    /// A Git server, for its refs and any new objects.
    Fetch,
    /// A Git server, for its refs only.
    LsRemote,
    /// A registry, for its tags.
    OciTags,
    /// A registry, for what a tag or digest names.
    OciResolve,
    /// A registry, for an artifact's files.
    OciExtract,
}

impl RequestType {
    /// The value of the `request_type` label in metrics.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Fetch => "fetch",
            Self::LsRemote => "ls-remote",
            Self::OciTags => "get-tags",
            Self::OciResolve => "resolve-revision",
            Self::OciExtract => "extract",
        }
    }

    /// Whether it goes to a Git server rather than a registry.
    pub fn is_git(self) -> bool {
        matches!(self, Self::Fetch | Self::LsRemote)
    }
}
