//! Gathers what the decision on an automated sync needs, and holds one back for windows and dependencies.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use tiphys_object::Digest;
use tiphys_plan::{Action, Decision, Notice, Plan, Policy, Situation, Trouble, baseline, decide, is_settled};
use tiphys_spec::{Destination, Operation, WindowVerdict};

use super::Worker;
use super::load::{Loaded, at_target_revisions, revisions_of};
use super::publish::Draft;
use crate::app::{App, Track};
use crate::handle::Handle;

const BETWEEN_LOOKS: Duration = Duration::from_millis(100);
const LONGEST_WAIT_TO_PRUNE: Duration = Duration::from_secs(60);

impl Worker {
    /// The automated sync to start now, if there is one. Otherwise the draft or the alarm says why not.
    pub(super) async fn automate(
        &mut self,
        app: &App,
        draft: &mut Draft,
        plan: &Plan,
        policy: &Policy,
        head: &Loaded,
    ) -> Option<Operation> {
        let waiting_since = self.waiting_since.take();
        self.handle.interests.lock().waiting = false;
        let backoff = self.engine.parameters.self_heal;
        let floated = self.has_floated(head);
        let decision = |same_inputs| {
            let self_heal_delay = &|streak| backoff.delay(streak);
            let situation = Situation {
                spec: &app.spec,
                status: &draft.status,
                revisions: &head.revisions,
                same_inputs,
                floated,
                self_heal_delay,
            };
            decide(plan, &situation, Timestamp::now())
        };
        let mut verdict = decision(false);
        // A commit that leaves our inputs alone is no new revision to us.
        if let (Decision::Sync(_), Some((sources, revisions))) = (&verdict, baseline(&draft.status))
            && revisions != head.revisions
            && self.has_inputs_of(head, sources, revisions, app, policy).await
        {
            verdict = decision(true);
        }
        let operation = match verdict {
            Decision::Idle => return None,
            Decision::Wait(until) => {
                self.set_alarm(Some(until));
                return None;
            }
            Decision::Refuse(why) => Err(Notice::new(Trouble::SyncError, why)),
            Decision::Sync(_) if let Some(why) = self.closed_window(app, policy, false) => {
                Err(Notice::new(Trouble::SyncWindowWaiting, why))
            }
            Decision::Sync(operation) => self.check_dependencies(waiting_since).await.map(|()| *operation),
        };
        operation.map_err(|notice| draft.notices.push(notice)).ok()
    }

    /// A commit may move an object from one application to another, which has to read it before this one prunes.
    pub(super) fn is_early_to_prune(
        &mut self,
        next: Option<&Operation>,
        plan: &Plan,
        policy: &Policy,
        head: &Loaded,
    ) -> bool {
        // At first, the news of the commit may not have reached everybody.
        let is_first_look = self.pruning_since.is_none();
        let since = self.pruning_since.take().unwrap_or_else(Instant::now);
        let prunes = next.and_then(|operation| operation.sync.as_ref()).is_some_and(|sync| sync.prune)
            && plan.entries.iter().any(|entry| matches!(entry.action, Action::Prune { .. }));
        let own = self.handle.document();
        let lags = |other: &Handle| {
            let theirs = other.document();
            let is_behind = |(ours, revision): (&Track, &String)| {
                let same = theirs.tracks.iter().filter(|track| track.repository == ours.repository);
                let mut elsewhere =
                    same.filter(|track| track.reached.is_some_and(|at| at != Digest::of(revision.as_str())));
                match self.engine.fence_of(&other.name).is_foreign() {
                    // Of another replica's work, only the status tells.
                    true => elsewhere.any(|track| track.asked == ours.asked),
                    false => {
                        elsewhere.next().is_some() && (is_first_look || other.unread.is_up() || other.reading.is_up())
                    }
                }
            };
            theirs.uid != own.uid && !theirs.deleting && own.tracks.iter().zip(&head.revisions).any(is_behind)
        };
        let neighbours = || self.engine.registry.stakes(&policy.cluster.server).members();
        let waits = prunes && since.elapsed() < LONGEST_WAIT_TO_PRUNE && neighbours().iter().any(|it| lags(it));
        if waits {
            self.pruning_since = Some(since);
            self.set_alarm(Timestamp::now().checked_add(BETWEEN_LOOKS.max(since.elapsed() / 4)).ok());
        }
        waits
    }

    /// Why the project's sync windows allow no sync now, if they do not. The alarm is set for when that may change.
    pub(super) fn closed_window(&mut self, app: &App, policy: &Policy, manual: bool) -> Option<String> {
        let (server, name) = (policy.cluster.server.clone(), policy.cluster.name.clone());
        let destination = Destination { server, name, namespace: app.spec.destination.namespace.clone() };
        match policy.project.window_verdict(&self.handle.document().bare_name, &destination, manual, Timestamp::now()) {
            Ok(WindowVerdict::Open) => None,
            Ok(WindowVerdict::Closed { until }) => {
                self.set_alarm(Some(until));
                Some(format!("a sync window of project {} blocks the sync", app.spec.project_name()))
            }
            Err(error) => Some(format!("project {}: {error}", app.spec.project_name())),
        }
    }

    async fn check_dependencies(&mut self, waiting_since: Option<Instant>) -> Result<(), Notice> {
        let dependencies = self.handle.document().dependencies.clone();
        // Set first, so that a dependency which settles while we look still wakes us.
        self.handle.interests.lock().waiting = !dependencies.is_empty();
        let since = waiting_since.unwrap_or_else(Instant::now);
        let mut unsettled = Vec::new();
        for name in dependencies {
            let Some(other) = self.engine.registry.get(&name) else {
                unsettled.push(format!("{name} (which does not exist)"));
                continue;
            };
            let spec = App::read(&other.document()).spec;
            let newest = self.resolve(&spec, &at_target_revisions(&spec), Some(since)).await;
            // A repository that comes back unchanged wakes nobody.
            self.troubled |= newest.is_err();
            let other = App::read(&other.document());
            if other.operation.is_some()
                || !newest.is_ok_and(|newest| is_settled(&other.spec, &other.status, &revisions_of(&newest)))
            {
                unsettled.push(name.into());
            }
        }
        if unsettled.is_empty() {
            return Ok(());
        }
        self.waiting_since = Some(since);
        let message = format!(
            "the sync waits until these are Synced and Healthy at their newest revision: {}",
            unsettled.join(", ")
        );
        Err(Notice::new(Trouble::DependencyWaiting, message))
    }
}
