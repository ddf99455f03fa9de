//! Where each source is read without a cluster: on this machine, or from its repository.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::rc::Rc;

use anyhow::{Result, ensure};
use tiphys_source::{Access, Mirrors, Snapshot, SourceError};
use tiphys_spec::{Source, normalize_repo_url, without_login};
use tokio::sync::OnceCell;

/// A failure that says nothing about the manifests, since the controller has what is lacking here.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unknowable(pub String);

impl Unknowable {
    /// Whether a login or a network may be all that is lacking.
    pub fn explains(error: &SourceError) -> bool {
        matches!(error, SourceError::Fetch { .. } | SourceError::Timeout { .. })
    }
}

pub struct Sources {
    pub access: Access,
    /// The repositories that `--repo` and `--revision` stand for.
    chosen: BTreeSet<String>,
    folder: Option<Snapshot>,
    revision: Option<String>,
    /// With this, `folder` stands only for one branch.
    branch: Option<Rc<Branch>>,
}

/// One branch of a clone, whose other revisions stay where they are.
pub struct Branch {
    clone: PathBuf,
    /// What a `targetRevision` may call it.
    names: Vec<String>,
    pinned: RefCell<HashMap<String, Rc<OnceCell<Option<Snapshot>>>>>,
}

impl Branch {
    pub fn new(clone: &Path, names: Vec<String>) -> Self {
        Self { clone: clone.to_owned(), names, pinned: RefCell::default() }
    }

    fn is(&self, revision: &str) -> bool {
        let name = revision.trim().trim_start_matches("refs/heads/");
        matches!(name, "" | "HEAD") || self.names.iter().any(|known| known == name)
    }

    /// Another revision, if the clone has it. What was fetched of a branch is nearer to the truth than local work.
    async fn pinned(&self, revision: &str) -> Option<Snapshot> {
        let cell = self.pinned.borrow_mut().entry(revision.to_owned()).or_default().clone();
        let find = async || match Snapshot::of_checkout(&self.clone, &format!("refs/remotes/origin/{revision}")).await {
            Err(_) => Snapshot::of_checkout(&self.clone, revision).await.ok(),
            fetched => fetched.ok(),
        };
        cell.get_or_init(find).await.clone()
    }
}

impl Sources {
    /// Among several Git repositories, `folder` stands for those that are its remotes.
    pub async fn open(data_dir: &Path, folder: Option<&Path>, revision: Option<&str>, all: &[&Source]) -> Result<Self> {
        let snapshot = match (folder, revision) {
            (Some(folder), Some(revision)) => Some(Snapshot::of_checkout(folder, revision).await?),
            (Some(folder), None) => Some(Snapshot::of_folder(folder).await?),
            (None, _) => None,
        };
        let only_git = folder.is_some() || all.iter().any(|source| is_git(source));
        let candidates = all.iter().filter(|source| !only_git || is_git(source));
        let mut chosen: BTreeSet<_> = candidates.map(|source| identity(&source.repo_url)).collect();
        if chosen.len() > 1 && (folder.is_some() || revision.is_some()) {
            let listed = chosen.iter().cloned().collect::<Vec<_>>().join(", ");
            chosen = &chosen & &folder.map(remotes).unwrap_or_default();
            ensure!(!chosen.is_empty(), "there are several repositories ({listed}); pass as --repo a clone of one");
        }
        let revision = revision.map(str::to_owned);
        Ok(Self { access: anonymous(data_dir), chosen, folder: snapshot, revision, branch: None })
    }

    /// As if `branch` of the repositories with the identities `chosen` were at `snapshot`.
    pub fn at(access: Access, chosen: BTreeSet<String>, branch: Rc<Branch>, snapshot: Snapshot) -> Self {
        Self { access, chosen, folder: Some(snapshot), revision: None, branch: Some(branch) }
    }

    /// Whether `source` is read from the folder or branch on this machine.
    pub fn follows(&self, source: &Source) -> bool {
        let is_on_branch = self.branch.as_ref().is_none_or(|branch| branch.is(&source.target_revision));
        source.chart.is_empty() && is_on_branch && self.chosen.contains(&identity(&source.repo_url))
    }

    /// Whether `text` may hold an address of the repository.
    pub fn is_named_in(&self, text: &str) -> bool {
        let text = text.to_lowercase();
        self.chosen.iter().any(|known| text.contains(known.rsplit('/').next().unwrap_or(known)))
    }

    pub async fn resolve(&self, source: &Source) -> Result<Snapshot> {
        let is_chosen = self.chosen.contains(&identity(&source.repo_url));
        if let Some(folder) = self.folder.as_ref().filter(|_| self.follows(source)) {
            return Ok(folder.clone());
        }
        if let Some(branch) = self.branch.as_ref().filter(|_| is_chosen && source.chart.is_empty())
            && let Some(pinned) = branch.pinned(source.target_revision.trim()).await
        {
            return Ok(pinned);
        }
        let revision = self.revision.as_ref().filter(|_| is_chosen).unwrap_or(&source.target_revision);
        self.access.source(source, revision, None).await.map_err(|error| match Unknowable::explains(&error) {
            true => Unknowable(error.to_string()).into(),
            false => error.into(),
        })
    }
}

/// Access to public repositories, with mirrors under `data_dir`.
pub fn anonymous(data_dir: &Path) -> Access {
    Access::anonymous(Mirrors::new(data_dir, Default::default()).into())
}

pub fn is_git(source: &Source) -> bool {
    source.chart.is_empty() && !source.repo_url.starts_with("oci://")
}

/// The host and path, which a repository's addresses over HTTPS and SSH share.
pub fn identity(url: &str) -> String {
    let url = normalize_repo_url(&without_login(url));
    let rest = url.split_once("://").map_or(&*url, |(_, rest)| rest);
    rest.split_once('@').map_or(rest, |(_, rest)| rest).replacen(':', "/", 1)
}

/// The identities of a clone's remotes.
pub fn remotes(folder: &Path) -> BTreeSet<String> {
    let output = Command::new("git").arg("-C").arg(folder).args(["remote", "--verbose"]).output();
    let listed = output.map(|output| output.stdout).unwrap_or_default();
    String::from_utf8_lossy(&listed).lines().filter_map(|line| line.split_whitespace().nth(1)).map(identity).collect()
}
