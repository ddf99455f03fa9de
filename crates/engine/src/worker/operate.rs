//! Drives an operation: plan, step, store, execute, until it waits or ends.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Instant;

use jiff::Timestamp;
use tiphys_cluster::Collection;
use tiphys_object::{Fields, ObjectKey, Packed};
use tiphys_plan::{Desired, Next, Notice, Plan, Policy, Request, Run, Surroundings, Trouble};
use tiphys_render::Inputs;
use tiphys_spec::{Operation, OperationPhase};

use super::admit::check_sources;
use super::load::{at_revisions, revisions_of};
use super::publish::Draft;
use super::turn::Footing;
use super::{Interrupted, Worker};
use crate::app::App;

/// An operation, with what it froze.
pub(super) struct Running {
    pub run: Run,
    /// The targets of this attempt, and what they were rendered from.
    frozen: Option<(Arc<Desired>, Option<Inputs>)>,
    /// By storage class, whether its claims wait for a pod.
    late_binding: BTreeMap<String, bool>,
    began: Instant,
}

impl Running {
    fn new(run: Run) -> Box<Self> {
        Box::new(Self { run, frozen: None, late_binding: BTreeMap::new(), began: Instant::now() })
    }

    pub fn desired(&self) -> Option<&Arc<Desired>> {
        self.frozen.as_ref().map(|(desired, _)| desired)
    }
}

impl Worker {
    /// Brings the operation in memory into line with the stored one.
    pub(super) fn take_up_operation(&mut self, app: &App) {
        let stored = app.status.operation_state.as_ref();
        self.running.take_if(|running| stored.unwrap_or(running.run.outline()).phase.is_finished());
        if self.running.is_none() {
            self.running = stored
                .filter(|stored| !stored.phase.is_finished())
                .map(|stored| Running::new(Run::resume(stored.clone())));
        }
        let Some(Running { run, .. }) = self.running.as_deref_mut().filter(|it| !it.run.outline().phase.is_finished())
        else {
            return;
        };
        let deadline = run
            .outline()
            .started_at
            .zip(self.engine.parameters.sync_timeout)
            .and_then(|(at, time)| at.checked_add(time).ok());
        if stored.is_some_and(|stored| stored.phase == OperationPhase::Terminating) || app.operation.is_none() {
            run.end("Operation terminated");
        } else if app.deleted_at().is_some() {
            run.end("Operation terminated: the application is being deleted");
        } else if ![&app.spec.destination, &Default::default()].contains(&&app.status.sync.compared_to.destination) {
            run.end("Operation terminated: the destination changed");
        } else if deadline.is_some_and(|deadline| deadline <= Timestamp::now()) {
            run.end("Operation terminated: it ran longer than controller.sync.timeout.seconds");
        } else {
            self.set_alarm(deadline);
        }
    }

    /// Begins an operation in memory, with its revisions if they can be had, so that one write stores it all.
    pub(super) async fn prepare(&mut self, operation: Operation, app: &App, footing: Option<&Footing>) -> Box<Running> {
        let mut running = Running::new(Run::start(operation, Timestamp::now()));
        if let Some(footing) = footing {
            // A failure here comes again in the first step, which reports it.
            let _ = self.aim(&mut running.run, app, &footing.policy).await;
        }
        let timeout = self.engine.parameters.sync_timeout;
        self.set_alarm(timeout.and_then(|time| Timestamp::now().checked_add(time).ok()));
        running
    }

    /// Takes the operation as far as it goes, puts its state into the draft, and tells whether it has ended.
    pub(super) async fn operate(
        &mut self,
        app: &mut App,
        draft: &mut Draft,
        footing: Result<&Footing, &Notice>,
    ) -> Result<bool, Interrupted> {
        let Some(mut running) = self.running.take() else { return Ok(false) };
        let was_finished = running.run.outline().phase.is_finished();
        let mut outcome =
            if was_finished { Ok(Next::Done) } else { self.drive(&mut running, app, draft, footing).await };
        if let (Ok(Next::Wait(_)), Some(why)) = (&outcome, self.superseded(&running, app, footing.ok())) {
            running.run.end(&why);
            outcome = self.drive(&mut running, app, draft, footing).await;
        }
        let Running { run, began, .. } = &**self.running.insert(running);
        match outcome? {
            Next::Done => {
                run.close(&mut draft.status, app.spec.history_limit());
                draft.ends_operation = app.operation.as_ref() == Some(&run.outline().operation);
                if !was_finished {
                    self.handle.counts.lock().count_sync(
                        run.outline().phase,
                        run.sync().dry_run,
                        began.elapsed().as_secs_f64(),
                    );
                }
                Ok(true)
            }
            waiting => {
                draft.show(run);
                self.set_alarm(if let Next::Wait(until) = waiting { until } else { None });
                Ok(false)
            }
        }
    }

    async fn drive(
        &mut self,
        running: &mut Running,
        app: &mut App,
        draft: &mut Draft,
        footing: Result<&Footing, &Notice>,
    ) -> Result<Next, Interrupted> {
        let between_attempts = running.run.outline().finished_at.is_some();
        if let Some(due) = running.run.await_retry(Timestamp::now()) {
            return Ok(Next::Wait(Some(due)));
        }
        running.frozen.take_if(|_| between_attempts && running.run.outline().sync_result.is_none());
        let (desired, policy) = match footing {
            Err(Notice { trouble: Trouble::ComparisonError, message })
                if running.run.has_begun() && !running.run.is_ending() =>
            {
                running.run.hold(format!("waiting: {message}"));
                return Ok(Next::Wait(None));
            }
            Err(Notice { trouble, message }) => {
                return Ok(running.run.give_up(format!("{trouble:?}: {message}"), Timestamp::now()));
            }
            Ok(footing) => match self.freeze(running, app, footing).await {
                Ok(desired) => (desired, &footing.policy),
                // Hooks may be running, and Git may be back in a moment.
                Err(error) if running.run.has_begun() && !running.run.is_ending() => {
                    running.run.hold(format!("waiting: {error}"));
                    self.troubled = true;
                    return Ok(Next::Wait(None));
                }
                Err(error) => return Ok(running.run.give_up(format!("ComparisonError: {error}"), Timestamp::now())),
            },
        };
        if let Some(Err(why)) = &policy.user {
            return Ok(running.run.give_up(why.clone(), Timestamp::now()));
        }
        let manual = !running.run.outline().operation.initiated_by.automated;
        if let Some(why) = self.closed_window(app, policy, manual).filter(|_| !running.run.is_ending()) {
            running.run.hold(format!("waiting: {why}"));
            return Ok(Next::Wait(None));
        }
        let request = Request::sync(running.run.sync(), policy);
        loop {
            let (plan, _) = self.plan(&desired, &draft.status.resources, policy, &request).await;
            let discovery = self.cluster.discovery();
            if desired.is_outdated(&policy.lens(), |kind| discovery.is_namespaced(kind)) {
                running.frozen = None;
                return Err(Interrupted::Outdated);
            }
            let awaiting_consumer = &self.awaiting_consumer(&plan, &mut running.late_binding).await;
            let settle_time = self.engine.parameters.wave_delay;
            let around =
                Surroundings { policy, request: &request, approved: app.approved_at(), awaiting_consumer, settle_time };
            let (persist, batches) = match running.run.step(&plan, &around, Timestamp::now()) {
                Next::Do { persist, batches } => (persist, batches),
                rest => return Ok(rest),
            };
            if persist {
                draft.show(&running.run);
                self.publish(app, draft).await?;
            }
            for batch in batches {
                if self.is_stopping() {
                    return Err(Interrupted::Stopping);
                }
                let outcomes = self.execute(&batch, policy, &request.options, running.run.sync().dry_run).await;
                batch
                    .iter()
                    .zip(outcomes)
                    .for_each(|(effect, outcome)| running.run.record(effect, outcome, Timestamp::now()));
                if running.run.is_set_back() {
                    break;
                }
            }
            // Somebody may want it terminated.
            if self.seen != Some(self.handle.document().fingerprint) {
                return Err(Interrupted::Outdated);
            }
        }
    }

    pub(super) async fn aim(&self, run: &mut Run, app: &App, policy: &Policy) -> Result<(), String> {
        if run.outline().sync_result.is_some() {
            return Ok(());
        }
        let asked = run.asked_sources(&app.spec);
        let sources: Vec<_> = asked.iter().map(|(source, _)| (*source).clone()).collect();
        check_sources(&sources, app.spec.project_name(), &self.engine.config(), policy)?;
        let is_commit = |revision: &str| revision.len() == 40 && revision.bytes().all(|byte| byte.is_ascii_hexdigit());
        let since = asked.iter().any(|(_, revision)| !is_commit(revision)).then(Instant::now);
        let revisions = revisions_of(&self.resolve(&app.spec, &asked, since).await?);
        run.aim(&app.spec, revisions);
        Ok(())
    }

    /// The targets of the attempt, which stay as they are whatever Git does meanwhile.
    async fn freeze(
        &self,
        running: &mut Running,
        app: &App,
        Footing { policy, head }: &Footing,
    ) -> Result<Arc<Desired>, String> {
        if let Some(desired) = running.desired() {
            return Ok(desired.clone());
        }
        self.aim(&mut running.run, app, policy).await?;
        let state = running.run.outline();
        let (sources, revisions) =
            state.sync_result.as_ref().map(|result| (result.sources(), result.revisions())).unwrap_or_default();
        let start = state.started_at.unwrap_or_default();
        let frozen = if running.run.sync().manifests.is_empty() {
            let head = head.as_ref().ok();
            let loaded = match head.filter(|head| head.revisions == revisions && head.is_of(sources)) {
                Some(head) => head.clone(),
                None => {
                    check_sources(sources, app.spec.project_name(), &self.engine.config(), policy)?;
                    let resolved = self.resolve(&app.spec, &at_revisions(sources, revisions), None).await?;
                    self.load(&resolved, app, policy, head, false).await?
                }
            };
            (self.with_hook_names(&loaded, &app.spec, policy, start), Some(loaded.rendered.inputs))
        } else {
            super::admit::check_local_manifests(policy)?;
            let manifests = local_manifests(&running.run.sync().manifests)?;
            (self.desired(manifests.iter(), &app.spec, policy, Some(("", start))), None)
        };
        Ok(running.frozen.insert(frozen).0.clone())
    }

    /// The pending claims whose storage class binds only when a pod uses them.
    async fn awaiting_consumer(&self, plan: &Plan, known: &mut BTreeMap<String, bool>) -> BTreeSet<ObjectKey> {
        let classes = Collection::new("storage.k8s.io/v1", "storageclasses", "");
        let claims = plan.entries.iter().filter(|entry| entry.key.kind.pair() == ("", "PersistentVolumeClaim"));
        let mut waiting = BTreeSet::new();
        for claim in claims.filter_map(|entry| entry.live.as_ref()).filter(|claim| !claim.deleting) {
            let body = claim.body();
            let name = body.text(&["spec", "storageClassName"]);
            if body.text(&["status", "phase"]) != "Pending" || name.is_empty() {
                continue;
            }
            if !known.contains_key(name)
                && let Ok(Some(class)) = self.cluster.client().get(&classes, name).await
            {
                known.insert(name.to_owned(), class["volumeBindingMode"] == "WaitForFirstConsumer");
            }
            waiting.extend((known.get(name) == Some(&true)).then(|| claim.key.clone()));
        }
        waiting
    }

    /// Why an automated sync that is only waiting should make room for the next, if it should.
    fn superseded(&self, running: &Running, app: &App, footing: Option<&Footing>) -> Option<String> {
        let head = footing?.head.as_ref().ok()?;
        let run = &running.run;
        let result = run.outline().sync_result.as_ref()?;
        let moved = head.revisions != result.revisions() || !head.is_of(result.sources()) || self.has_floated(head);
        let differs = running.frozen.as_ref().is_none_or(|(_, inputs)| *inputs != Some(head.rendered.inputs));
        let may_be_cured = run.outline().finished_at.is_some() && run.sync().sync_options != app.spec.sync_options();
        (run.gives_way() && !run.is_ending() && app.spec.automated().is_some() && ((moved && differs) || may_be_cured))
            .then(|| format!("Operation superseded by a sync to {}", head.revisions.join(", ")))
    }
}

pub(super) fn local_manifests(texts: &[String]) -> Result<Vec<Packed>, String> {
    let read = |(position, text): (usize, &String)| {
        let failed = |cause: String| format!("operation.sync.manifests[{position}]: {cause}");
        let manifest = tiphys_object::yaml::parse_one(text).map_err(|error| failed(error.to_string()))?;
        let lacking = ["apiVersion", "kind"].into_iter().find(|field| manifest.text(&[field]).is_empty());
        lacking.map_or_else(|| Ok(Packed::new(&manifest)), |field| Err(failed(format!("it has no {field}"))))
    };
    texts.iter().enumerate().map(read).collect()
}
