//! Asks the sidecars which of them renders a source, and has that one render it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use quick_cache::sync::Cache;
use tiphys_object::yaml;
use tiphys_plugin::{Announcement, Archive, Call, PluginError, Sidecar, Verdict};
use tiphys_spec::SourceType;
use tokio::sync::{Mutex, Semaphore};

use super::{Inquiry, Subject, pack};
use crate::error::{RenderError, Result};
use crate::mask::Secrets;
use crate::{Inputs, Manifest, Request, limits, manifests};

const CALLS_AT_ONCE: usize = 8;
const REMEMBERED: usize = 30_000;
/// The applications of a repository ask one after another, so the last few archives serve them all.
const ARCHIVES: usize = 4;
const ARCHIVE_BYTES: usize = 64 << 20;

pub struct Sidecars {
    folder: PathBuf,
    time_limit: Duration,
    calls: Semaphore,
    /// By what their snapshots reach, the newest first.
    archives: Mutex<Vec<([u8; 32], Archive)>>,
    has_discovery: Cache<Sidecar, bool>,
    claims: Cache<(Sidecar, Inputs), bool>,
    /// The plugin that last rendered a source, by application and position.
    owners: Cache<(String, usize), String>,
}

impl Sidecars {
    pub fn new(folder: PathBuf, time_limit: Duration) -> Self {
        Self {
            folder,
            time_limit,
            calls: Semaphore::new(CALLS_AT_ONCE),
            archives: Mutex::default(),
            has_discovery: Cache::new(256),
            claims: Cache::new(REMEMBERED),
            owners: Cache::new(REMEMBERED),
        }
    }

    pub fn list(&self) -> Result<Vec<Sidecar>> {
        Sidecar::list(&self.folder).map_err(|error| RenderError::invalid(self.folder.display(), error))
    }

    /// The one of `sidecars` that renders the source, if any does.
    pub async fn claim(
        &self,
        sidecars: &[Sidecar],
        inquiry: &Inquiry,
        request: &Request<'_>,
    ) -> Result<Option<Sidecar>> {
        let Inquiry { position, subject, asked_for } = inquiry;
        let name = asked_for.as_deref().filter(|name| !name.is_empty());
        let source = (request.app.instance.to_owned(), *position);
        let (mut declined, mut doubt) = (Vec::new(), None);
        for sidecar in sidecars.iter().filter(|sidecar| name.is_none_or(|name| name == sidecar.name)) {
            let verdict = match self.has_discovery.get_or_insert_async(sidecar, sidecar.has_discovery()).await? {
                true => self.judge(sidecar, subject, request.bypass_cache).await?,
                false if name.is_some() => Verdict::Claims,
                false => Verdict::Declines,
            };
            match verdict {
                Verdict::Claims => {
                    self.owners.insert(source, sidecar.name.clone());
                    return Ok(Some(sidecar.clone()));
                }
                Verdict::Declines => declined.push(&sidecar.name),
                Verdict::Unsure(error) => doubt = Some(error),
            }
        }

        let refusal = match name {
            Some(name) if declined.is_empty() => RenderError::PluginMissing { name: name.to_owned() },
            _ if asked_for.is_some() => RenderError::Unclaimed { path: crate::repo::shown(&subject.path).to_owned() },
            _ if request.last_types.get(*position) != Some(&SourceType::Plugin) => return Ok(None),
            _ => {
                // The status does not say which plugin it was, so after a restart it may be one that is not up yet.
                let is_released = match self.owners.get(&source) {
                    Some(owner) => declined.contains(&&owner),
                    None => request.bypass_cache && !declined.is_empty() && doubt.is_none(),
                };
                if is_released {
                    return Ok(None);
                }
                RenderError::PluginGone
            }
        };
        match doubt {
            Some(error) => masked(Err(error), subject).await,
            None => Err(refusal),
        }
    }

    async fn judge(&self, sidecar: &Sidecar, subject: &Arc<Subject>, afresh: bool) -> Result<Verdict> {
        let key = (sidecar.clone(), subject.key);
        if let Some(claims) = self.claims.get(&key).filter(|_| !afresh) {
            return Ok(if claims { Verdict::Claims } else { Verdict::Declines });
        }
        let _slot = self.calls.acquire().await;
        let archive = self.archive(subject).await?;
        let verdict = masked(sidecar.judge(self.call(&archive, subject)).await, subject).await?;
        if !matches!(verdict, Verdict::Unsure(_)) {
            self.claims.insert(key, verdict == Verdict::Claims);
        }
        Ok(verdict)
    }

    pub async fn generate(&self, sidecar: &Sidecar, subject: &Arc<Subject>) -> Result<Vec<Manifest>> {
        let _slot = self.calls.acquire().await;
        let archive = self.archive(subject).await?;
        let gets_login = !subject.git_login.is_empty() && sidecar.wants_git_login().await?;
        let variables = &[&subject.variables[..], if gets_login { &subject.git_login } else { &[] }].concat();
        let documents =
            masked(sidecar.generate(Call { variables, ..self.call(&archive, subject) }).await, subject).await?;
        let origin = format!("the plugin {}", sidecar.name);
        let read = move || {
            let values = documents.iter().map(|json| yaml::parse_one(json)).collect::<Result<Vec<_>, _>>();
            let values = values.map_err(|error| RenderError::invalid(manifests::output_of(&origin), error.cause))?;
            manifests::from_values(&origin, values.iter().filter(|value| !value.is_null()))
        };
        tokio::task::spawn_blocking(read).await.map_err(|_| RenderError::Interrupted)?
    }

    pub async fn announce(&self, sidecar: &Sidecar, subject: &Arc<Subject>) -> Result<Vec<Announcement>> {
        let _slot = self.calls.acquire().await;
        let archive = self.archive(subject).await?;
        masked(sidecar.announce(self.call(&archive, subject)).await, subject).await
    }

    fn call<'a>(&self, archive: &'a Archive, subject: &'a Subject) -> Call<'a> {
        Call { archive, path: &subject.path, variables: &subject.variables, time_limit: self.time_limit }
    }

    async fn archive(&self, subject: &Subject) -> Result<Archive> {
        let (snapshot, reach) = (subject.snapshot.clone(), subject.snapshot.reach());
        let mut archives = self.archives.lock().await;
        if let Some((_, archive)) = archives.iter().find(|(packed, _)| *packed == reach) {
            return Ok(archive.clone());
        }
        let archive = tokio::task::spawn_blocking(move || pack::pack(&snapshot));
        let archive = archive.await.map_err(|_| RenderError::Interrupted)??;
        archives.truncate(ARCHIVES - 1);
        while archives.iter().map(|(_, archive)| archive.bytes().len()).sum::<usize>() > ARCHIVE_BYTES {
            archives.pop();
        }
        archives.insert(0, (reach, archive.clone()));
        Ok(archive)
    }
}

/// What a plugin reads is not known, so the secrets that are masked are those in its variables and its folder.
async fn masked<T>(outcome: Result<T, PluginError>, subject: &Arc<Subject>) -> Result<T> {
    let Err(PluginError::Failed { plugin, message }) = outcome else { return Ok(outcome?) };
    let subject = subject.clone();
    let mask = move || {
        let mut secrets = Secrets::default();
        secrets.add_named(
            subject.variables.iter().chain(&subject.git_login).map(|(name, value)| (name.as_str(), value.as_str())),
        );
        let whole = secrets.add_folder(&subject.snapshot, &subject.path);
        whole.map(|()| secrets.mask(limits::end_of(&message)))
    };
    let message = tokio::task::spawn_blocking(mask).await.map_err(|_| RenderError::Interrupted)?;
    let message = message.unwrap_or_else(|error| format!("its words cannot be checked for secrets, since {error}"));
    Err(PluginError::Failed { plugin, message }.into())
}
