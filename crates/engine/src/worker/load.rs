//! From sources to targets: resolve, render and prepare, each only when its inputs changed.

use std::sync::Arc;
use std::time::Instant;

use jiff::Timestamp;
use tiphys_cluster::Discovery;
use tiphys_object::{Digest, Fields, GroupKind, Packed};
use tiphys_plan::{Context, Desired, Policy};
use tiphys_render::{AppIdentity, Capabilities, Follower, Inputs, Rendered, Request};
use tiphys_source::{Access, Route, Snapshot};
use tiphys_spec::{ApplicationSpec, Settings, Source, names, normalize_repo_url};

use super::Worker;
use crate::app::{App, Document};
use crate::browse::capabilities;
use crate::config::Config;
use crate::handle::{Handle, Remote};

/// Sources at known revisions, rendered and prepared.
#[derive(Clone)]
pub(crate) struct Loaded {
    pub revisions: Vec<String>,
    pub rendered: Arc<Rendered>,
    pub desired: Arc<Desired>,
    /// A digest of the sources' own folders, which most commits to a repository leave alone.
    folders: Digest,
    pub(super) basis: Basis,
}

/// Why sources give no objects.
pub(super) struct Failure {
    message: String,
    /// The revisions, if they were resolved and it was the render that failed.
    revisions: Vec<String>,
    basis: Basis,
}

/// Everything besides the revisions that a render and its preparation depend on.
#[derive(Clone)]
pub(super) struct Basis {
    sources: Digest,
    placement: Digest,
    settings: Arc<Settings>,
    discovery: Arc<Discovery>,
}

impl PartialEq for Basis {
    fn eq(&self, other: &Self) -> bool {
        (self.sources, self.placement) == (other.sources, other.placement)
            && Arc::ptr_eq(&self.settings, &other.settings)
            && Arc::ptr_eq(&self.discovery, &other.discovery)
    }
}

/// What tells, later, whether a floating input has changed a render.
pub(super) struct Mooring {
    inputs: Inputs,
    floats: Inputs,
}

/// Has an application's floating inputs polled.
impl Follower for Handle {
    fn follow(&self, Route { url, credentials }: &Route) -> Option<Instant> {
        let (url, credentials) = (url.clone(), credentials.clone());
        let remote = Remote { normalized: normalize_repo_url(&url), url, credentials, scoped: false };
        let mut interests = self.interests.lock();
        if !interests.followed.contains(&remote) {
            interests.followed.push(remote);
        }
        interests.followed_since
    }
}

impl Loaded {
    pub(super) fn mooring(&self) -> Mooring {
        Mooring { inputs: self.rendered.inputs, floats: self.rendered.floats }
    }

    pub fn is_of(&self, sources: &[Source]) -> bool {
        self.basis.sources == Digest::of(sources)
    }
}

pub(super) type Resolved<'a> = Vec<(&'a Source, Snapshot)>;

pub(super) fn revisions_of(resolved: &Resolved) -> Vec<String> {
    resolved.iter().map(|(_, snapshot)| snapshot.revision().to_owned()).collect()
}

fn folders_of(resolved: &Resolved) -> Digest {
    let id =
        |(source, snapshot): &(&Source, Snapshot)| snapshot.find(&source.path).ok().flatten().map(|found| found.id);
    Digest::of(&Vec::from_iter(resolved.iter().map(id)))
}

pub(super) fn at_target_revisions(spec: &ApplicationSpec) -> Vec<(&Source, &str)> {
    spec.sources().iter().map(|source| (source, source.target_revision.as_str())).collect()
}

pub(super) fn at_revisions<'a>(sources: &'a [Source], revisions: &'a [String]) -> Vec<(&'a Source, &'a str)> {
    sources.iter().zip(revisions.iter().map(String::as_str)).collect()
}

impl Worker {
    /// The spec's sources at their newest known revisions.
    pub(super) async fn load_head(&mut self, app: &App, policy: &Policy) -> Result<Loaded, String> {
        let (spec, config) = (&app.spec, self.engine.config());
        let remotes: Vec<Remote> = spec.sources().iter().map(|source| remote(source, spec, &config)).collect();
        self.handle.interests.lock().remotes.clone_from(&remotes);
        let basis = self.basis(spec.sources(), spec, policy);
        let before = self.head.take().map(|head| *head);
        let known =
            before.as_ref().map(|head| head.as_ref().map_or_else(|failure| &failure.basis, |loaded| &loaded.basis));
        let retry = self.retry_due().filter(|_| matches!(before, Some(Err(_))));

        // Whoever creates or repoints an Application has usually just pushed.
        let is_new = known.is_none_or(|known| known.sources != basis.sources);
        if is_new && app.refresh().is_none() {
            for remote in &remotes {
                self.engine.repositories.await_slot(remote, app.received).await;
            }
        }
        let asked = (is_new || app.refresh().is_some()).then_some(app.received);
        let since = asked.or(retry.and_then(|pause| Instant::now().checked_sub(pause / 2)));
        let hard = app.refresh() == Some("hard");
        let head = match self.resolve(spec, &at_target_revisions(spec), since).await {
            Err(message) => Err(Failure { message, revisions: Vec::new(), basis }),
            Ok(resolved) => {
                let revisions = revisions_of(&resolved);
                let stands = !self.handle.adrift.take() && since.is_none();
                match before {
                    Some(Ok(loaded)) if stands && loaded.revisions == revisions && loaded.basis == basis => Ok(loaded),
                    Some(Err(failure)) if stands && failure.revisions == revisions && failure.basis == basis => {
                        Err(failure)
                    }
                    before => {
                        self.handle.interests.lock().follow_anew(since);
                        let loaded =
                            self.load(&resolved, app, policy, before.and_then(Result::ok).as_ref(), hard).await;
                        loaded.map_err(|message| Failure { message, revisions, basis })
                    }
                }
            }
        };
        self.troubled |= head.is_err();
        self.mooring = self.mooring.take().or_else(|| head.as_ref().ok().map(Loaded::mooring));
        let head = self.head.insert(Box::new(head));
        head.as_ref().as_ref().cloned().map_err(|failure| failure.message.clone())
    }

    /// Whether the newest commit has left the sources' own folders as they were, so that it is likely to be another's.
    pub(super) async fn seems_untouched(&self, document: &Document) -> bool {
        let Some(Ok(head)) = self.head.as_deref().filter(|_| self.running.is_none()) else { return false };
        let spec = &document.spec().unwrap_or_default();
        let resolved = self.resolve(spec, &at_target_revisions(spec), None).await;
        resolved
            .is_ok_and(|resolved| revisions_of(&resolved) != head.revisions && folders_of(&resolved) == head.folders)
    }

    /// Whether a floating input has changed the head since the last whole sync. What changed before a restart is drift.
    pub(super) fn has_floated(&self, head: &Loaded) -> bool {
        let Rendered { inputs, floats, .. } = &*head.rendered;
        self.mooring.as_ref().is_some_and(|then| then.floats != *floats && then.inputs != *inputs)
    }

    /// The revisions at which the head failed to render, if that is how it failed.
    pub(super) fn failed_revisions(&self) -> &[String] {
        self.head.as_deref().and_then(|head| head.as_ref().err()).map_or(&[], |failure| &failure.revisions)
    }

    pub(super) async fn resolve<'a>(
        &self,
        spec: &ApplicationSpec,
        asked: &[(&'a Source, &str)],
        since: Option<Instant>,
    ) -> Result<Resolved<'a>, String> {
        let access = self.access(spec)?;
        let mut resolved = Vec::new();
        for (source, revision) in asked {
            let snapshot = access.source(source, revision, since).await;
            resolved.push((*source, snapshot.map_err(|error| error.to_string())?));
        }
        Ok(resolved)
    }

    /// Renders and prepares. What `before` made from the same inputs is kept, random values and all.
    pub(super) async fn load(
        &self,
        resolved: &Resolved<'_>,
        app: &App,
        policy: &Policy,
        before: Option<&Loaded>,
        hard: bool,
    ) -> Result<Loaded, String> {
        let spec = &app.spec;
        let sources: Vec<Source> = resolved.iter().map(|(source, _)| (*source).clone()).collect();
        let basis = self.basis(&sources, spec, policy);
        let cluster = capabilities(&basis.discovery);
        let access = self.access(spec)?;
        let request = self.request(resolved, app, policy, &cluster, &access, hard);
        let (revisions, folders) = (revisions_of(resolved), folders_of(resolved));
        let inputs = if before.is_some() && !hard { self.engine.renderer.inputs(&request).await.ok() } else { None };
        let rendered = match before.filter(|before| Some(before.rendered.inputs) == inputs) {
            Some(before) if before.basis == basis => return Ok(Loaded { revisions, folders, ..before.clone() }),
            Some(before) => before.rendered.clone(),
            None => self.engine.renderer.render(&request).await.map_err(|error| error.to_string())?,
        };
        let manifests = || rendered.objects.iter().map(|manifest| &manifest.body);
        let mut desired = self.desired(manifests(), spec, policy, None);
        // A kind that was installed a moment ago is no reason to fail a sync.
        let is_unknown = |(kind, version): &(&GroupKind, &str)| {
            !basis.discovery.serves(kind, version) && !desired.defines.contains_key(kind)
        };
        if desired.kinds().iter().any(is_unknown) && self.cluster.rediscover().await.is_ok() {
            desired = self.desired(manifests(), spec, policy, None);
        }
        Ok(Loaded { revisions, rendered, desired, folders, basis })
    }

    /// What sources at some revisions render from, if that can be told.
    pub(super) async fn inputs_at(&self, asked: &[(&Source, &str)], app: &App, policy: &Policy) -> Option<Inputs> {
        let access = self.access(&app.spec).ok()?;
        let resolved = self.resolve(&app.spec, asked, None).await.ok()?;
        let cluster = capabilities(&self.cluster.discovery());
        self.engine.renderer.inputs(&self.request(&resolved, app, policy, &cluster, &access, false)).await.ok()
    }

    pub(super) fn desired<'a>(
        &self,
        manifests: impl Iterator<Item = &'a Packed>,
        spec: &ApplicationSpec,
        policy: &Policy,
        occasion: Option<(&str, Timestamp)>,
    ) -> Arc<Desired> {
        let discovery = self.cluster.discovery();
        let context = Context {
            instance: &policy.instance,
            namespace: &spec.destination.namespace,
            namespace_metadata: spec.sync_policy.as_ref().and_then(|policy| policy.managed_namespace_metadata.as_ref()),
            lens: &policy.lens(),
            is_namespaced: &|kind| discovery.is_namespaced(kind),
            occasion,
        };
        Arc::new(Desired::new(manifests, &context))
    }

    /// `loaded`'s targets, with names for the hooks that have none.
    pub(super) fn with_hook_names(
        &self,
        loaded: &Loaded,
        spec: &ApplicationSpec,
        policy: &Policy,
        start: Timestamp,
    ) -> Arc<Desired> {
        if !loaded.desired.has_nameless_hooks() {
            return loaded.desired.clone();
        }
        let revision = loaded.revisions.first().map_or("", String::as_str);
        let named = self.desired(
            loaded.rendered.objects.iter().map(|manifest| &manifest.body),
            spec,
            policy,
            Some((revision, start)),
        );
        Arc::new(named.with_resources_of(&loaded.desired))
    }

    fn request<'a>(
        &'a self,
        resolved: &'a Resolved<'a>,
        app: &'a App,
        policy: &'a Policy,
        cluster: &'a Capabilities,
        access: &'a Access,
        bypass_cache: bool,
    ) -> Request<'a> {
        let App { spec, status, .. } = app;
        let generate_paths = app.annotations()[names::MANIFEST_GENERATE_PATHS].as_str().unwrap_or_default();
        let last_types =
            if status.source_types.is_empty() { status.source_type.as_slice() } else { &status.source_types };
        let destination_namespace = &spec.destination.namespace;
        let app = AppIdentity {
            name: app.raw.text(&["metadata", "name"]),
            instance: &policy.instance,
            project: spec.project_name(),
            destination_namespace,
        };
        let tools = &policy.settings.tools;
        let follower: Option<&dyn Follower> = Some(&*self.handle);
        Request { sources: resolved, app, cluster, tools, access, follower, generate_paths, last_types, bypass_cache }
    }

    fn access(&self, spec: &ApplicationSpec) -> Result<Access, String> {
        self.engine.access(spec.project_name())
    }

    pub(super) fn basis(&self, sources: &[Source], spec: &ApplicationSpec, policy: &Policy) -> Basis {
        let metadata = spec.sync_policy.as_ref().and_then(|policy| policy.managed_namespace_metadata.as_ref());
        Basis {
            sources: Digest::of(sources),
            placement: Digest::of(&(&spec.destination, spec.project_name(), metadata)),
            settings: policy.settings.clone(),
            discovery: self.cluster.discovery(),
        }
    }
}

fn remote(source: &Source, spec: &ApplicationSpec, config: &Config) -> Remote {
    let (url, project) = (&source.repo_url, spec.project_name());
    Remote {
        url: url.clone(),
        normalized: normalize_repo_url(url),
        credentials: config.repositories.credentials_of(source, project),
        scoped: config.repositories.is_scoped_to(url, project),
    }
}
