//! Snapshots of what is on this machine, for rendering without a cluster.

use std::fs;
use std::path::Path;
use std::time::Duration;

use crate::disk::Disk;
use crate::process::{self, Failure, Process};
use crate::snapshot::{Files, Module};
use crate::store::{Commit, Store, tree_cache};
use crate::{ObjectId, Snapshot, SourceError, submodules};

const TIME_LIMIT: Duration = Duration::from_secs(60);

impl Snapshot {
    /// A commit of the Git repository that `checkout` is in. `revision` is anything that `git rev-parse` takes, and
    /// empty means `HEAD`. Submodules are read from their own checkouts.
    pub async fn of_checkout(checkout: &Path, revision: &str) -> Result<Self, SourceError> {
        let url = checkout.display().to_string();
        let revision = if revision.is_empty() { "HEAD" } else { revision };
        let unknown = || SourceError::UnknownRevision { url: url.clone(), revision: revision.to_owned() };
        let folders = rev_parse(checkout, &["--git-common-dir"]).await?;
        let id = rev_parse(checkout, &["--verify", "--end-of-options", &format!("{revision}^{{commit}}")]).await;
        let id = id.ok().and_then(|id| ObjectId::parse(&id)).ok_or_else(unknown)?;
        let store = Store::open(&checkout.join(folders), tree_cache()).map_err(|error| unreadable(checkout, error))?;
        let commit = store.commit(id).map_err(|error| unreadable(checkout, error))?.ok_or_else(unknown)?;
        let mut snapshot = Self::new(Files::Stored(store.into()), commit, id.to_string());

        let root = checkout.join(rev_parse(checkout, &["--show-cdup"]).await?);
        let mut modules = Vec::new();
        for (path, pin) in submodules::declared(&snapshot, "", "local://checkout/a/b/c/d/e/f/g/h") {
            let content = match pin {
                Ok((_, commit)) => Box::pin(Self::of_checkout(&root.join(&path), &commit.to_string()))
                    .await
                    .map_err(|_| format!("its checkout lacks {commit}; run git submodule update --init --recursive")),
                Err(cause) => Err(cause),
            };
            let nested = content.iter().flat_map(|inner| inner.modules.iter().flat_map(|all| all.iter()));
            modules.extend(nested.map(|inner| Module { path: format!("{path}/{}", inner.path), ..inner.clone() }));
            modules.push(Module { path, content });
        }
        snapshot.modules = Some(modules.into());
        Ok(snapshot)
    }

    /// The files under `folder` as they are on disk, without `.git`. Each is read when it is asked for, and
    /// each folder is listed once. The revision is the commit that is checked out there, or else all zeros.
    pub async fn of_folder(folder: &Path) -> Result<Self, SourceError> {
        fs::read_dir(folder).map_err(|error| unreadable(folder, error))?;
        let (disk, root) = Disk::open(folder);
        let revision = rev_parse(folder, &["--verify", "HEAD"]).await.unwrap_or_else(|_| "0".repeat(40));
        Ok(Self::new(Files::Disk(disk.into()), Commit { id: root, tree: root }, revision))
    }
}

async fn rev_parse(checkout: &Path, arguments: &[&str]) -> Result<String, SourceError> {
    let mut git = process::command("git");
    git.arg("-C").arg(checkout).arg("rev-parse").args(arguments);
    let output = async { Process::start(&mut git)?.output(TIME_LIMIT, 1 << 20).await }.await;
    let output = output.map_err(|failure: Failure| unreadable(checkout, failure))?;
    Ok(String::from_utf8_lossy(&output).trim_end_matches('\n').to_owned())
}

fn unreadable(path: &Path, cause: impl ToString) -> SourceError {
    SourceError::Local { path: path.display().to_string(), cause: cause.to_string() }
}
