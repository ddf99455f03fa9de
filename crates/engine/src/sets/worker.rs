//! One set's task: it sleeps until something concerns it, and then plans and writes until nothing is left.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::FutureExt;
use serde_json::json;
use tiphys_appset::{Member, Origin, Plan, Receipts, Rendered, Set, Situation, Stage};
use tiphys_cluster::{Collection, Refusal};
use tiphys_object::{Digest, Fields, Name};
use tiphys_spec::{ApplicationSetStatus, names, parse};
use tokio::sync::watch;
use tracing::Instrument;

use super::fetch::{self, Fetched, Fetcher};
use super::{Document, Handle};
use crate::Engine;
use crate::config::Config;
use crate::engine::stamp;
use crate::worker::BACKOFF;

/// News of Applications is gathered for this long between turns, and for longer in a large set.
const GATHER: Duration = Duration::from_millis(100);
const GATHER_EACH: Duration = Duration::from_millis(2);
const MOST_ROUNDS: usize = 20;

/// Why a turn ended before its work was done.
pub(super) enum Interrupted {
    /// The set or the view of its Applications is out of date, or the engine is stopping.
    Outdated,
    /// The set could not be read or written.
    Failed(String),
}

/// What a set keeps between turns. All of it can be worked out again.
pub(super) struct Worker {
    pub engine: Arc<Engine>,
    pub handle: Arc<Handle>,
    /// The version of the set that the turn works from.
    pub document: Arc<Document>,
    pub set: Set,
    pub rendered: Result<Rendered, String>,
    pub members: BTreeMap<Name, Member>,
    pub receipts: Receipts,
    pub refused: BTreeMap<Name, String>,
    pub stages: BTreeMap<Name, Stage>,
    /// The status as it was last meant, and a digest of what the server made of it.
    status: (ApplicationSetStatus, Option<Digest>),
    config: watch::Receiver<Arc<Config>>,
    /// Once it has been asked for.
    namespace_uid: Option<Option<Name>>,
    fetched: Fetched,
    /// The spec that the generators last ran for.
    generated: Option<Digest>,
    /// The spec and parameters that `rendered` was made from.
    basis: Option<Digest>,
    /// When what was refused is tried again, and the pause that led there.
    retry: Option<(Instant, Duration)>,
    /// Since when this process had been allowed to write, at the last turn.
    term: Option<Instant>,
}

pub(super) async fn work(engine: Arc<Engine>, handle: Arc<Handle>) {
    let span = tracing::info_span!("set", set = %handle.instance);
    let labels = handle.labels();
    let mut worker = Worker::new(engine.clone(), handle);
    worker.handle.stale.raise();
    let reconciles = &engine.registry.sets.reconciles;
    let run = async {
        let mut rested = Instant::now();
        while worker.await_cause(rested).await {
            let began = Instant::now();
            worker.take_turn().await;
            reconciles.get_or_create(&labels).observe(began.elapsed().as_secs_f64());
            rested = Instant::now() + GATHER + GATHER_EACH * worker.members.len() as u32;
        }
    };
    run.instrument(span).await;
    reconciles.remove(&labels);
}

impl Worker {
    pub fn new(engine: Arc<Engine>, handle: Arc<Handle>) -> Self {
        let document = handle.document();
        let object = document.body.unpack();
        let status: ApplicationSetStatus = parse(&object["status"]).unwrap_or_default();
        let stages = status.application_status.iter();
        Self {
            stages: stages.filter_map(|it| Some((it.application.as_str().into(), Stage::parse(&it.status)?))).collect(),
            status: (status, None),
            set: Set::read(&object),
            rendered: Ok(Rendered::default()),
            members: BTreeMap::new(),
            receipts: Receipts::new(),
            refused: BTreeMap::new(),
            config: engine.config.subscribe(),
            fetched: Fetched::default(),
            generated: None,
            basis: None,
            retry: None,
            term: None,
            engine,
            handle,
            document,
            namespace_uid: None,
        }
    }

    /// Sleeps until there is a reason for a turn, or returns false if there will be no more.
    async fn await_cause(&mut self, rested: Instant) -> bool {
        let (handle, mut in_sight) = (self.handle.clone(), self.engine.registry.sets.in_sight.subscribe());
        while !self.is_stopping() {
            let stirred = handle.stirred.is_up().then_some(rested);
            let due = [self.fetched.due(), self.retry.map(|(at, _)| at), stirred].into_iter().flatten().min();
            let fence = self.engine.cluster.client().fence();
            let (is_open, is_followed) = (fence.is_open(), *in_sight.borrow_and_update());
            let sees = is_open && is_followed;
            if sees && (handle.stale.is_up() || self.is_outdated() || due.is_some_and(|due| due <= Instant::now())) {
                return true;
            }
            tokio::select! {
                () = handle.bell.notified() => {}
                _ = in_sight.changed() => {}
                _ = fence.opened(), if !is_open => {}
                _ = self.config.changed() => handle.stale.raise(),
                () = self.engine.stop.cancelled() => {}
                () = tokio::time::sleep_until(due.unwrap_or(rested).into()), if sees && due.is_some() => {}
            }
        }
        false
    }

    fn is_stopping(&self) -> bool {
        self.handle.gone.is_up() || self.engine.stop.is_cancelled()
    }

    /// Whether what the turn works from no longer holds, so that it must not write.
    pub fn is_outdated(&self) -> bool {
        self.is_stopping()
            || self.handle.document().fingerprint != self.document.fingerprint
            || !*self.engine.registry.sets.in_sight.borrow()
            || !self.engine.cluster.client().fence().is_open()
            || self.present_term() != self.term
    }

    fn present_term(&self) -> Option<Instant> {
        self.engine.cluster.client().fence().term().map(Into::into)
    }

    async fn take_turn(&mut self) {
        let ran_out = self.retry.take_if(|(at, _)| *at <= Instant::now()).map(|(_, pause)| pause);
        if ran_out.is_some() {
            self.refused.clear();
        }
        let failed = match AssertUnwindSafe(Box::pin(self.turn())).catch_unwind().await {
            Ok(Ok(())) => false,
            Ok(Err(Interrupted::Outdated)) => {
                self.handle.stirred.raise();
                false
            }
            Ok(Err(Interrupted::Failed(error))) => {
                tracing::warn!(error, "cannot write the ApplicationSet");
                true
            }
            Err(_) => {
                (self.rendered, self.basis) = (Err("a fault in Tiphys ended this evaluation".into()), None);
                (self.generated, self.fetched) = (None, Fetched::default());
                true
            }
        };
        let pause = BACKOFF.after(ran_out);
        self.retry =
            (failed || !self.refused.is_empty()).then(|| self.retry.unwrap_or((Instant::now() + pause, pause)));
    }

    async fn turn(&mut self) -> Result<(), Interrupted> {
        let refresh = self.prepare().await?;
        for _ in 0..MOST_ROUNDS {
            if self.round().await? {
                return if refresh { self.end_refresh().await } else { Ok(()) };
            }
        }
        Err(Interrupted::Outdated)
    }

    /// Runs the generators if that is due, and returns whether a refresh was asked for.
    pub async fn prepare(&mut self) -> Result<bool, Interrupted> {
        self.adopt(self.handle.document());
        self.handle.stirred.take();
        let refresh = self.set.annotation(names::APPLICATION_SET_REFRESH).is_some();
        // What was fetched while another replica ran the sets may be older than what that one has acted on.
        let term = self.present_term();
        if std::mem::replace(&mut self.term, term) != term {
            (self.generated, self.fetched) = (None, Fetched::default());
        }
        let is_new = self.generated != Some(self.document.spec);
        let is_due = self.handle.stale.take() || self.fetched.due().is_some_and(|due| due <= Instant::now());
        if self.namespace_uid.is_none() && !self.set.effective_policy(&self.engine.parameters.sets).delete {
            self.namespace_uid = Some(self.read_namespace_uid().await?);
        }
        if self.set.is_deleting() {
            self.fetched = Fetched::default();
        } else if is_new || refresh || is_due {
            // Whoever edits a set has usually just pushed.
            self.generate(Some(self.document.received).max(term).filter(|_| is_new || refresh)).await;
        }
        Ok(refresh)
    }

    async fn read_namespace_uid(&self) -> Result<Option<Name>, Interrupted> {
        match self.engine.cluster.client().get(&Collection::new("v1", "namespaces", ""), &self.handle.namespace).await {
            Ok(namespace) => Ok(namespace.map(|it| it.text(&["metadata", "uid"]).into())),
            Err(error) if error.refusal == Refusal::Unavailable => Err(Interrupted::Failed(error.message)),
            Err(error) => {
                tracing::warn!(%error, "only a finalizer protects the Applications from the deletion of the set");
                Ok(None)
            }
        }
    }

    /// Works from this version of the set from now on.
    pub fn adopt(&mut self, document: Arc<Document>) {
        if document.fingerprint != self.document.fingerprint {
            self.set = Set::read(&document.body.unpack());
        }
        self.document = document;
    }

    async fn generate(&mut self, since: Option<Instant>) {
        let config = self.config.borrow_and_update().clone();
        let (engine, handle) = (&self.engine, &self.handle);
        let fetcher = Fetcher { engine, handle, set: &self.set, config: &config, since, confined: false };
        let parameters = tokio::select! {
            parameters = fetcher.parameters(&mut self.fetched) => parameters,
            () = self.engine.stop.cancelled() => return,
        };
        self.generated = Some(self.document.spec);
        let basis = Some(Digest::of(&(self.document.spec, &parameters)));
        if self.basis == basis && since.is_none() {
            return;
        }
        let (set, controller) = (self.set.clone(), self.engine.parameters.sets.clone());
        let render =
            move || tiphys_appset::render(&set, &parameters?, &controller, stamp()).map_err(|it| it.to_string());
        self.rendered = tokio::task::spawn_blocking(render).await.unwrap_or_else(|error| Err(error.to_string()));
        self.basis = basis;
        self.receipts.clear();
        self.refused.clear();
        self.handle.interests.lock().names =
            self.rendered.iter().flat_map(|it| it.applications.keys().cloned()).collect();
    }

    /// Brings `members` up to date with the Applications that the set owns or names.
    fn gather(&mut self) {
        let registry = &self.engine.registry;
        let mut names = self.handle.interests.lock().names.clone();
        let owners = registry.sets.owners.read();
        let owned = owners
            .iter()
            .filter(|((within, _), owner)| (within, *owner) == (&self.handle.namespace, &self.handle.name));
        names.extend(owned.map(|((_, name), _)| name.clone()));
        drop(owners);
        let mut before = std::mem::take(&mut self.members);
        let member = |name: Name| {
            let document = registry.get(&self.handle.qualify(&name))?.document();
            let known = before.remove(&name).filter(|known| known.version.parse() == Ok(document.order));
            Some((name, known.unwrap_or_else(|| Member::read(&document.body.unpack(), document.body.clone()))))
        };
        self.members = names.into_iter().filter_map(member).collect();
    }

    /// The plan, with the status that follows from it if that is needed.
    pub async fn plan(&mut self, needs_status: fn(&Plan) -> bool) -> (Plan, Option<ApplicationSetStatus>) {
        self.handle.stirred.take();
        self.gather();
        let (engine, config) = (self.engine.clone(), self.engine.config());
        let mut heads = HashMap::new();
        if self.set.is_rolling(&engine.parameters.sets, &self.members) {
            let origins: HashSet<Origin> = self.members.values().flat_map(Member::origins).cloned().collect();
            for origin in origins {
                heads.extend(fetch::head(&engine, &config, &origin).await.map(|head| (origin, head)));
            }
        }
        let situation = Situation {
            set: &self.set,
            controller: &engine.parameters.sets,
            rendered: self.rendered.as_ref().map_err(String::as_str),
            members: &self.members,
            check: &|project, destination| {
                config.project(project)?;
                config.cluster(destination).map(drop).map_err(|error| error.to_string())
            },
            namespace_uid: self.namespace_uid.as_ref().and_then(Option::as_deref),
            receipts: &self.receipts,
            refused: &self.refused,
            heads: &heads,
            stages: &self.stages,
            now: stamp(),
        };
        let plan = tiphys_appset::plan(&situation);
        let status = needs_status(&plan).then(|| tiphys_appset::status(&situation, &plan, &self.status.0));
        (plan, status)
    }

    /// Plans once. Returns true if there was nothing left to do but store the status.
    async fn round(&mut self) -> Result<bool, Interrupted> {
        let (plan, status) = self.plan(|plan| plan.own.is_empty() && plan.actions.is_empty()).await;
        if self.rendered.is_ok() {
            self.stages = plan.stages();
        }
        match status {
            Some(_) if self.set.is_deleting() => return Ok(true),
            Some(status) => return self.publish(status).await.map(|()| true),
            None if plan.own.is_empty() => self.execute(plan.actions).await?,
            None => self.write(&plan.own).await?,
        }
        Ok(false)
    }

    async fn publish(&mut self, status: ApplicationSetStatus) -> Result<(), Interrupted> {
        // Argo CD's CRD drops our extra fields, and sending them again would change nothing.
        if self.status.0 == status && self.status.1 == Some(self.document.status) {
            return Ok(());
        }
        let value = json!(status);
        if Digest::of(&value) != self.document.status {
            self.write(&[("/status", value)]).await?;
        }
        let is_trouble = |kind: &str| ["ErrorOccurred", "DeletionWithheld", "PolicyRestricted"].contains(&kind);
        let news = status.conditions.iter().filter(|it| !self.status.0.conditions.contains(it));
        for condition in news.filter(|it| it.status == "True" && is_trouble(&it.kind)) {
            tracing::warn!(condition = condition.kind, "{}", condition.message);
        }
        self.status = (status, Some(self.document.status));
        Ok(())
    }

    async fn end_refresh(&mut self) -> Result<(), Interrupted> {
        let mut annotations = self.set.metadata["annotations"].as_object().cloned().unwrap_or_default();
        annotations.remove(names::APPLICATION_SET_REFRESH);
        self.write(&[("/metadata/annotations", annotations.into())]).await
    }
}
