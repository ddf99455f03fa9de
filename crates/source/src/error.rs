//! What can go wrong in reaching a repository and in reading it.

/// Why a revision could not be resolved. URLs in it carry no user name or password.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "the messages show what the fields are")]
pub enum SourceError {
    /// The repository's address cannot be used.
    #[error("repoURL is not valid: {cause}; write it as https://host/path, user@host:path or oci://host/path")]
    InvalidUrl { cause: String },
    /// A kind of repository or of credentials that cannot be used.
    #[error("{what} is not supported; use a password or a token over HTTP(S)")]
    Unsupported { what: String },
    /// A `file://` URL.
    #[error("file:// repositories are not allowed; serve the repository over HTTP(S)")]
    FileUrl,
    /// Credentials that no request can carry.
    #[error("the credentials for {url} hold a line break or another control character; correct their Secret")]
    InvalidCredentials { url: String },
    /// There is no `git` program.
    #[error("git is not on the PATH; install Git 2.33 or later")]
    GitMissing,
    /// The remote could not be reached, or refused.
    #[error("cannot fetch {url}: {cause}")]
    Fetch { url: String, cause: String },
    /// The remote took too long.
    #[error("cannot fetch {url}: not finished after {seconds} s")]
    Timeout { url: String, seconds: u64 },
    /// The remote has no such revision.
    #[error("{url} has no branch, tag or commit that matches {revision:?}; check targetRevision")]
    UnknownRevision { url: String, revision: String },
    /// The repository or registry has no such chart or artifact.
    #[error("{url} has no {what} that matches {revision:?}; check repoURL, chart and targetRevision")]
    UnknownVersion { url: String, what: String, revision: String },
    /// The project demands a signature that the revision does not have.
    #[error("project {project} demands signed revisions, and {revision} of {url} {cause}")]
    Signature { project: String, url: String, revision: String, cause: String },
    /// An abbreviated commit id fits several objects.
    #[error("{revision:?} is the start of several objects in {url}; give more digits in targetRevision")]
    AmbiguousRevision { url: String, revision: String },
    /// The project does not list the repository.
    #[error("the repository {url} is not permitted in project {project}; {remark}")]
    NotPermitted { url: String, project: String, remark: String },
    /// A checkout or folder on this machine cannot be read.
    #[error("cannot read {path}: {cause}")]
    Local { path: String, cause: String },
    /// The mirror cannot be written or read.
    #[error("cannot use the local mirror of {url}: {cause}; check the data directory")]
    Storage { url: String, cause: String },
}

/// Why a path of a snapshot could not be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "the messages show what the fields are")]
pub enum ReadError {
    /// The path, or a link on it, leaves the repository.
    #[error("{path} leads outside the repository")]
    Outside { path: String },
    /// Links that never end at a file.
    #[error("{path}: symbolic links form a loop")]
    LinkLoop { path: String },
    /// The path is, or passes through, a submodule that cannot be had.
    #[error("the submodule {path} cannot be read: {cause}")]
    Submodule { path: String, cause: String },
    /// A file of a folder on this machine cannot be read.
    #[error("cannot read {path}: {cause}")]
    Disk { path: String, cause: String },
    /// The file's content is kept in Git LFS, and cannot be had from there.
    #[error("{path} is stored in Git LFS: {cause}")]
    Lfs { path: String, cause: String },
    /// The file is larger than the caller allows.
    #[error("{path} is larger than the limit of {} MiB", limit >> 20)]
    TooLarge { path: String, limit: u64 },
    /// A folder that no checkout could hold, such as one with an entry named `..`.
    #[error("the folder {path:?} has an entry whose name is repeated or not allowed")]
    InvalidFolder { path: String },
    /// The mirror lacks the object or cannot decode it. The next resolve rebuilds the mirror.
    #[error("the local mirror is damaged and will be fetched again: {cause}")]
    Damaged { cause: String },
}
