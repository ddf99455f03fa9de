//! The `git` commands that keep a mirror current.

use std::collections::HashMap;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fs, io};

use tempfile::TempDir;
use tokio::process::Command;

use crate::login::Login;
use crate::mirrors::Shared;
use crate::process::{Failure, Process};
use crate::refs::Refs;
use crate::remote::{Place, Remote};
use crate::web::Web;
use crate::{ObjectId, RemoteRequest, RequestType, SourceError, github, store};

const TIME_LIMIT: Duration = Duration::from_secs(300);
const OUTPUT_LIMIT: u64 = 16 << 20;
const MAX_PACKS: usize = 32;

/// Where a mirror keeps the remote's `HEAD`, and refs that are neither branches nor tags.
const OTHER: &str = "refs/other/";

/// With `unpackLimit`, objects arrive a whole pack at once, so a reader never sees a commit without its files.
const CONFIG: &str = "[core]
bare = true
fsync = none
[fetch]
unpackLimit = 1
[gc]
auto = 0
[maintenance]
auto = false
[repack]
writeBitmaps = false
[pack]
threads = 1
windowMemory = 64m
";

/// Makes `mirror` a bare repository, keeping the objects and refs that it has.
pub(crate) fn init(mirror: &Path) -> io::Result<()> {
    fs::DirBuilder::new().recursive(true).mode(0o700).create(mirror)?;
    fs::create_dir_all(mirror.join("objects/pack"))?;
    fs::create_dir_all(mirror.join("refs"))?;
    fs::write(mirror.join("HEAD"), "ref: refs/heads/main\n")?;
    fs::write(mirror.join("config"), CONFIG)
}

/// Whether what [`init`] made is still there. No `git` command makes it again.
pub(crate) fn is_initialised(mirror: &Path) -> bool {
    mirror.join("config").exists()
}

/// The commands for one remote.
pub(crate) struct Git {
    pub remote: Remote,
    pub shared: Arc<Shared>,
}

impl Git {
    /// Fetches every branch and tag, `HEAD` and the refs in `others`, in one command.
    pub async fn fetch(&self, mirror: &Path, others: &[String]) -> Result<Refs, SourceError> {
        let others: Vec<String> = others.iter().cloned().chain(["HEAD".to_owned()]).collect();
        // As a pattern, a ref that the remote lacks is pruned; as a plain name, it would fail the whole fetch.
        let patterns = others.iter().map(|name| format!("+{name}*:{OTHER}{name}*"));
        let always = ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"].map(String::from);
        self.request(mirror, RequestType::Fetch, always.into_iter().chain(patterns).collect()).await?;

        let mirror = mirror.to_owned();
        let local = tokio::task::spawn_blocking(move || store::read_refs(&mirror)).await;
        let local = local.map_err(|error| self.remote.storage(error))?.map_err(|error| self.remote.storage(error))?;
        let current = local.into_iter().filter_map(|(name, id)| match name.strip_prefix(OTHER) {
            Some(other) => others.iter().any(|name| name == other).then(|| (other.to_owned(), id)),
            None => Some((name, id)),
        });
        Ok(Refs::new(HashMap::from_iter(current)))
    }

    /// Fetches a commit that no branch or tag leads to.
    pub async fn fetch_commit(&self, mirror: &Path, id: ObjectId) -> Result<(), SourceError> {
        self.request(mirror, RequestType::Fetch, vec![id.to_string()]).await.map(drop)
    }

    /// Whether the remote answers, asked in a way that needs nothing from the mirror.
    pub async fn is_reachable(&self) -> bool {
        self.list_remote(Some("HEAD")).await.is_ok()
    }

    /// A line for each branch that ends in `only`, or without that for every branch and tag.
    pub async fn list_remote(&self, only: Option<&str>) -> Result<Vec<u8>, SourceError> {
        self.request(Path::new("/dev/null"), RequestType::LsRemote, Vec::from_iter(only.map(String::from))).await
    }

    async fn request(
        &self,
        mirror: &Path,
        request_type: RequestType,
        refs: Vec<String>,
    ) -> Result<Vec<u8>, SourceError> {
        let mut command = self.shared.command("git");
        command.env("GIT_DIR", mirror);
        if request_type == RequestType::Fetch {
            command.args(["fetch", "--quiet", "--prune", "--no-tags", "--no-write-fetch-head"]);
            let depth = self.remote.credentials.depth;
            command.args((depth > 0).then(|| format!("--depth={depth}")));
        } else {
            command.args(["ls-remote", "--refs", "--heads"]).args(refs.is_empty().then_some("--tags"));
        }
        command.arg("--").arg(&self.remote.url).args(refs);

        let _slot = self.shared.connections.acquire().await;
        let started = Instant::now();
        let outcome = self.run_logged_in(command).await;
        let request = RemoteRequest { repo: &self.remote.url, request_type, duration: started.elapsed() };
        (self.shared.options.on_request)(&request);
        outcome
    }

    /// Asks an SSH server where its LFS objects are, and gives the JSON that it answers.
    pub async fn authenticate_lfs(&self) -> Result<Vec<u8>, SourceError> {
        let Place::Ssh { destination, port, path } = &self.remote.place else { return Ok(Vec::new()) };
        let mut command = self.shared.command("sh");
        command.args(["-c", r#"exec $GIT_SSH_COMMAND "$@""#, "ssh"]).args(port.map(|port| format!("-p{port}")));
        let quoted = path.replace('\'', r"'\''");
        command.arg("--").arg(destination).arg(format!("git-lfs-authenticate '{quoted}' download"));
        self.run_logged_in(command).await
    }

    async fn run_logged_in(&self, mut command: Command) -> Result<Vec<u8>, SourceError> {
        let login = self.login().await?;
        let private = self.remote.needs_files().then(|| self.shared.private_folder()).transpose();
        let private = private.map_err(|error| self.remote.storage(error))?;
        self.remote.configure(&mut command, &login, private.as_ref().map(TempDir::path))?;
        run(command).await.map_err(|failure| self.remote.explain(failure, &login))
    }

    /// The login for HTTP, which for a GitHub App takes a request of its own.
    pub async fn login(&self) -> Result<Login, SourceError> {
        match (&self.remote.credentials.github_app, &self.remote.place) {
            (Some(app), Place::Http(url)) if self.remote.credentials.password.is_none() => {
                let token = Box::pin(github::token(&self.web(), app, url)).await;
                token.map(Login::token).map_err(|cause| self.remote.failed(cause))
            }
            _ => Ok(self.remote.login.clone()),
        }
    }

    pub fn web(&self) -> Web {
        Web { credentials: self.remote.credentials.clone(), shared: self.shared.clone() }
    }

    /// Merges small packs once there are many. It drops no object, and is safe beside a fetch.
    pub fn tidy(&self, mirror: &Path) {
        let files = fs::read_dir(mirror.join("objects/pack")).into_iter().flatten().flatten();
        if files.filter(|file| file.path().extension().is_some_and(|end| end == "pack")).count() <= MAX_PACKS {
            return;
        }
        let Ok(only_one) = self.shared.repacking.clone().try_lock_owned() else { return };
        let mut command = self.shared.command("git");
        command.env("GIT_DIR", mirror).args(["repack", "-d", "-n", "--quiet", "--geometric=2"]);
        tokio::spawn(async move {
            if let Err(error) = run(command).await {
                tracing::warn!(%error, "cannot repack a Git mirror");
            }
            drop(only_one);
        });
    }
}

async fn run(mut command: Command) -> Result<Vec<u8>, Failure> {
    Process::start(&mut command)?.output(TIME_LIMIT, OUTPUT_LIMIT).await
}
