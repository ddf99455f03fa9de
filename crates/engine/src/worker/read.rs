//! Answers questions about an application with the code of a turn, from what its last turn left, and writes nothing.

mod foresee;
mod tree;

use std::sync::Arc;
use std::time::Instant;

use tiphys_cluster::Cluster;
use tiphys_object::Packed;
use tiphys_plan::{Case, Comparison, Desired, Entry, Plan, Policy, Request, Run, Why};
use tiphys_spec::{Operation, Source, SourceType, SyncOperation};

use super::Worker;
use super::admit::check_sources;
use super::load::{Loaded, at_revisions, at_target_revisions};
use super::publish::Draft;
use crate::app::App;
use crate::handle::Handle;
use crate::{Engine, Stored};

/// An application that is admitted and whose cluster is reached.
pub struct View {
    /// It has a handle of its own, which is gone from the start: such a worker stakes nothing and publishes nothing.
    worker: Worker,
    app: App,
    policy: Arc<Policy>,
    /// What the application's own task last made of its sources.
    known: Option<Result<Loaded, String>>,
}

/// What manifests are wanted of.
pub enum Subject<'a> {
    /// What the status describes.
    Current,
    /// What this sync would apply.
    Sync(&'a SyncOperation),
    /// The same, rendered anew.
    Afresh(&'a SyncOperation),
    /// The source, with the files of this archive in place of its repository.
    Archive(Vec<u8>),
}

/// An application's targets.
#[derive(Clone, Default)]
pub struct Manifests {
    /// The objects.
    pub desired: Arc<Desired>,
    /// The revision of each source.
    pub revisions: Vec<String>,
    /// The tool of each source.
    pub source_types: Vec<SourceType>,
}

/// One entry of a preview, with both of its sides.
pub struct Reading {
    /// The entry.
    pub entry: Entry,
    /// Its states.
    pub comparison: Comparison,
}

impl From<Loaded> for Manifests {
    fn from(Loaded { desired, revisions, rendered, .. }: Loaded) -> Self {
        Self { desired, revisions, source_types: rendered.source_types.clone() }
    }
}

impl Engine {
    fn reader(self: &Arc<Self>, stored: &Stored) -> (Worker, App) {
        let handle = Handle::new(stored.0.clone());
        handle.gone.raise();
        if let Some(own) = self.registry.get(stored.instance()).filter(|own| own.document().uid == stored.uid()) {
            // The policy first: a memo that is newer than it is only reconsidered once more.
            handle.interests.lock().policy = own.policy();
            handle.memo.lock().clone_from(&own.memo.lock());
            handle.head.lock().clone_from(&own.head.lock());
        }
        handle.memo.lock().retry_dry_runs();
        (Worker::new(self.clone(), Arc::new(handle)), App::of(stored.object(), Instant::now()))
    }

    /// Why the controller would refuse the application, if it would. With `sources`, they must render too.
    pub async fn validate(self: &Arc<Self>, draft: &Stored, sources: bool) -> Result<(), String> {
        let (mut worker, app) = self.reader(draft);
        let policy = worker.admit(&app)?;
        if sources {
            worker.reach(&policy).await?;
            let resolved = worker.resolve(&app.spec, &at_target_revisions(&app.spec), Some(app.received)).await?;
            worker.load(&resolved, &app, &policy, None, false).await?;
        }
        Ok(())
    }

    /// A look at the application, or what keeps it from being looked at.
    pub async fn view(self: &Arc<Self>, stored: &Stored) -> Result<View, String> {
        let (mut worker, app) = self.reader(stored);
        let policy = worker.policy(&app, &self.config())?;
        worker.check_place(&app, &policy)?;
        worker.reach(&policy).await?;
        let known = worker.handle.head.lock().take();
        Ok(View { worker, app, policy, known })
    }

    /// Whether `skip-reconcile` is set on the application or its cluster.
    pub fn is_paused(self: &Arc<Self>, stored: &Stored) -> bool {
        let (worker, app) = self.reader(stored);
        worker.is_paused(&app)
    }

    /// Why the application is as it is.
    pub async fn why(self: &Arc<Self>, stored: &Stored) -> Why {
        let (worker, app) = self.reader(stored);
        let mut view = self.view(stored).await.ok();
        let (mut tree, mut plan, mut heal_due) = Default::default();
        if let Some(view) = &mut view {
            tree = view.tree().await;
            (plan, heal_due) = view.outlook().await.map_or((None, None), |(plan, due)| (Some(plan), due));
        }
        let memo = view.as_ref().map(|view| view.worker.handle.memo.lock());
        let planned = || Some((plan.as_ref()?, &*view.as_ref()?.policy, memo.as_deref()?));
        let paused = worker.is_paused(&app);
        let case = Case { spec: &app.spec, status: &app.status, planned: planned(), tree: &tree, heal_due, paused };
        let woken = self.registry.get(stored.instance()).and_then(|handle| handle.last_waking());
        Why { name: stored.name().into(), namespace: stored.namespace().into(), woken, ..case.why() }
    }
}

impl View {
    /// The cluster that it deploys to.
    pub fn cluster(&self) -> &Arc<Cluster> {
        &self.worker.cluster
    }

    /// Its standing rules.
    pub fn policy(&self) -> &Arc<Policy> {
        &self.policy
    }

    /// The targets of `subject`.
    pub async fn manifests(&mut self, subject: Subject<'_>) -> Result<Manifests, String> {
        let (Self { worker, app, policy, .. }, afresh) = (&*self, matches!(subject, Subject::Afresh(_)));
        match subject {
            Subject::Current => self.head().await.map(Manifests::from),
            Subject::Sync(sync) | Subject::Afresh(sync) if !sync.manifests.is_empty() => {
                Ok(self.prepared(&super::operate::local_manifests(&sync.manifests)?))
            }
            Subject::Sync(sync) | Subject::Afresh(sync) => {
                let (sources, revisions) = self.resolve(sync).await?;
                let resolved = worker.resolve(&app.spec, &at_revisions(&sources, &revisions), None).await?;
                let before = self.known.as_ref().and_then(|known| known.as_ref().ok());
                worker.load(&resolved, app, policy, before, afresh).await.map(Manifests::from)
            }
            Subject::Archive(archive) => {
                let [source] = app.spec.sources() else {
                    return Err("local files can stand for one source only".into());
                };
                let uploaded = worker.engine.repositories.mirrors.uploaded(archive).await;
                let (snapshot, _folder) = uploaded.map_err(|error| format!("the archive cannot be read: {error}"))?;
                worker.load(&vec![(source, snapshot)], app, policy, None, false).await.map(Manifests::from)
            }
        }
    }

    /// Manifests from elsewhere, as targets of this application.
    pub fn prepared(&self, manifests: &[Packed]) -> Manifests {
        let desired = self.worker.desired(manifests.iter(), &self.app.spec, &self.policy, None);
        Manifests { desired, ..Manifests::default() }
    }

    /// The sources that a sync would take, and the revisions that it would find them at now.
    pub async fn resolve(&self, sync: &SyncOperation) -> Result<(Vec<Source>, Vec<String>), String> {
        let mut run = Run::start(Operation { sync: Some(sync.clone()), ..Operation::default() }, Default::default());
        self.worker.aim(&mut run, &self.app, &self.policy).await?;
        let result = run.outline().sync_result.clone().unwrap_or_default();
        Ok((result.sources().to_vec(), result.revisions().to_vec()))
    }

    /// The entries of a preview of `manifests` that `is_wanted` picks. Each is unpacked only when it is taken.
    pub async fn compare(
        &mut self,
        manifests: &Manifests,
        is_wanted: impl Fn(&Entry) -> bool,
    ) -> impl Iterator<Item = Reading> {
        let mut entries = self.plan(&manifests.desired, &Request::preview(&self.policy)).await.entries;
        entries.retain(is_wanted);
        self.complete(&entries).await;
        let (policy, memo) = (&self.policy, &self.worker.handle.memo);
        entries.into_iter().map(|entry| Reading { comparison: Comparison::of(&entry, policy, &memo.lock()), entry })
    }

    async fn plan(&mut self, desired: &Arc<Desired>, request: &Request) -> Plan {
        self.worker.plan(desired, &self.app.status.resources, &self.policy, request).await.0
    }

    /// The preview, and when a self-heal that backs off is due.
    async fn outlook(&mut self) -> Option<(Plan, Option<jiff::Timestamp>)> {
        let head = self.head().await.ok()?;
        let plan = self.plan(&head.desired, &Request::preview(&self.policy)).await;
        self.complete(&plan.entries).await;
        let is_explained = self.app.status.conditions.iter().any(|condition| condition.kind.ends_with("Waiting"));
        if self.app.operation.is_none() && !is_explained {
            self.worker.automate(&self.app, &mut Draft::of(&self.app), &plan, &self.policy, &head).await;
        }
        Some((plan, self.worker.alarm))
    }

    /// The sources as the status describes them. Where another replica works on them, they are rendered here too.
    async fn head(&mut self) -> Result<Loaded, String> {
        let Self { worker, app, policy, known } = self;
        let sources = app.spec.sources();
        check_sources(sources, app.spec.project_name(), &worker.engine.config(), policy)?;
        let compared = &app.status.sync;
        let was_compared = compared.compared_to.source.iter().chain(&compared.compared_to.sources).eq(sources);
        let is_about_spec = was_compared && compared.compared_to.destination == app.spec.destination;
        match &*known {
            Some(Ok(head)) if head.basis == worker.basis(sources, &app.spec, policy) => return Ok(head.clone()),
            Some(Err(error)) if is_about_spec => return Err(error.clone()),
            _ => {}
        }
        let resolved =
            match was_compared && compared.revisions().iter().filter(|it| !it.is_empty()).count() == sources.len() {
                true => worker.resolve(&app.spec, &at_revisions(sources, compared.revisions()), None).await?,
                false => worker.resolve(&app.spec, &at_target_revisions(&app.spec), Some(app.received)).await?,
            };
        let head = worker.load(&resolved, app, policy, None, false).await?;
        known.insert(worker.steady(app, policy, head).await).clone()
    }
}
