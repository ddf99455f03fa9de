//! One application's task: it looks at each version in turn, has what is due delivered, and records that.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::Value;
use tiphys_object::Fields;
use tiphys_spec::names;
use tokio::sync::Notify;
use tokio::task::{Id, JoinSet};
use tokio::time::{Instant, sleep_until};

use crate::delivery::{Delivery, answered};
use crate::failure::{Failure, Result};
use crate::ledger::Ledger;
use crate::subscriptions::{Receiver, Subscriptions};
use crate::triggers::{Condition, Verdict, recent_sync, while_syncing};
use crate::{Catalog, Hold, Notifier, Subject};

/// Of versions, and of one receiver's messages.
const MOST_WAITING: usize = 100;
/// Between looks at a condition that reads the clock or could not be judged.
const BETWEEN_LOOKS: Duration = Duration::from_secs(30);
/// Until what was given up on is sent anew, if its condition still holds.
const AFTER_FAILURE: Duration = Duration::from_secs(600);
/// A write that prevents no repeat waits, so that it stays out of a short sync's way and joins the next.
const BEFORE_TIDYING: Duration = Duration::from_secs(1);
const AFTER_REFUSED_WRITE: Duration = Duration::from_secs(5);
/// The task outlasts its work, since versions from before its own write may still be on their way.
const LINGER: Duration = Duration::from_secs(2);
const LINGER_FOR_ECHO: Duration = Duration::from_secs(600);
const AT_SHUTDOWN: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(crate) struct Inbox {
    versions: Mutex<VecDeque<Arc<dyn Subject>>>,
    bell: Notify,
}

impl Inbox {
    pub fn push(&self, subject: Arc<dyn Subject>) {
        let mut versions = self.versions.lock();
        versions.truncate(MOST_WAITING - 1);
        versions.push_back(subject);
        self.bell.notify_one();
    }

    fn pop(&self) -> Option<Arc<dyn Subject>> {
        self.versions.lock().pop_front()
    }
}

pub(crate) struct Follower {
    notifier: Arc<Notifier>,
    inbox: Arc<Inbox>,
    latest: Arc<dyn Subject>,
    /// The configuration of the last look.
    catalog: Arc<Catalog>,
    ledger: Ledger,
    /// The version that the last write made. The annotation of an earlier one is out of date.
    written: u64,
    /// Each receiver's messages, in order. The first is under way.
    lanes: BTreeMap<Receiver, VecDeque<Delivery>>,
    under_way: JoinSet<Option<Hold>>,
    receivers: HashMap<Id, Receiver>,
    look_at: Option<Instant>,
    forgive_at: Option<Instant>,
    save_at: Option<Instant>,
    /// When a write was last refused.
    refused_at: Option<Instant>,
}

/// Even after a panic, the next version must find no inbox that nobody reads.
impl Drop for Follower {
    fn drop(&mut self) {
        let mut inboxes = self.notifier.inboxes.lock();
        if inboxes.get(self.latest.uid()).is_some_and(|inbox| Arc::ptr_eq(inbox, &self.inbox)) {
            inboxes.remove(self.latest.uid());
        }
    }
}

impl Follower {
    pub async fn run(notifier: Arc<Notifier>, inbox: Arc<Inbox>, latest: Arc<dyn Subject>) {
        let (ledger, lanes, under_way, receivers) = Default::default();
        let (catalog, stop) = (notifier.catalog(), notifier.stop.clone());
        let [look_at, forgive_at, save_at, refused_at] = [None; 4];
        #[rustfmt::skip]
        let mut follower = Self {
            notifier, inbox, latest, catalog, ledger, written: 0, lanes, under_way, receivers,
            look_at, forgive_at, save_at, refused_at,
        };
        let deadline = async {
            stop.cancelled().await;
            tokio::time::sleep(AT_SHUTDOWN).await;
        };
        tokio::select! {
            () = follower.follow() => {}
            () = deadline => {}
        }
        if follower.ledger.is_unsaved() && follower.latest.may_deliver() {
            follower.save().await;
        }
    }

    async fn follow(&mut self) {
        let (inbox, stop) = (self.inbox.clone(), self.notifier.stop.clone());
        let mut hold: Option<Hold> = None;
        loop {
            while let Some(subject) = inbox.pop() {
                if subject.version() >= self.latest.version() {
                    self.latest = subject;
                    Box::pin(self.look()).await;
                }
            }
            let now = Instant::now();
            if self.forgive_at.take_if(|at| *at <= now).is_some() {
                self.ledger.forgive();
                self.look_at = Some(now);
            }
            if self.look_at.take_if(|at| *at <= now).is_some() && self.latest.exists() {
                Box::pin(self.look()).await;
            }
            if !self.latest.may_deliver() {
                return;
            }
            self.save_when_due().await;
            drop(hold.take());
            if stop.is_cancelled() && self.lanes.is_empty() {
                return;
            }

            let timers = [self.look_at, self.forgive_at].into_iter().flatten().filter(|_| self.latest.exists());
            let due = timers.chain(self.save_at).min();
            let awaits_echo = self.latest.version() < self.written && self.latest.exists();
            let idle = Instant::now() + if awaits_echo { LINGER_FOR_ECHO } else { LINGER };
            tokio::select! {
                () = inbox.bell.notified() => {}
                () = stop.cancelled(), if !stop.is_cancelled() => {}
                Some(ended) = self.under_way.join_next_with_id() => {
                    let (task, outcome) = ended.unwrap_or_else(|panic| (panic.id(), None));
                    self.settle(task, outcome.is_some());
                    hold = outcome;
                }
                () = sleep_until(due.unwrap_or(idle)), if due.is_some() || self.lanes.is_empty() => {
                    if due.is_none() && self.retire() {
                        return;
                    }
                }
            }
        }
    }

    /// Under the lock that an offer takes, so that no version is left unread.
    fn retire(&self) -> bool {
        let mut inboxes = self.notifier.inboxes.lock();
        self.inbox.versions.lock().is_empty() && inboxes.remove(self.latest.uid()).is_some()
    }

    async fn look(&mut self) {
        let (subject, catalog) = (self.latest.clone(), self.notifier.catalog());
        if !Arc::ptr_eq(&std::mem::replace(&mut self.catalog, catalog.clone()), &catalog) {
            self.ledger.forgive();
        }
        let variables = self.notifier.variables(&catalog, &*subject);
        let annotation = variables["app"].annotation(names::NOTIFIED).unwrap_or_default();
        self.ledger.begin((subject.version() >= self.written).then_some(annotation));
        self.look_at = None;
        let subscriptions = Subscriptions::of(&catalog, &variables["app"], &variables["appProject"]);
        subscriptions.problems.iter().for_each(|problem| self.notifier.report(&catalog, &*subject, problem));
        for (trigger, receivers) in &subscriptions.by_trigger {
            for condition in catalog.trigger(trigger).into_iter().flatten() {
                let outcome = self.apply(trigger, condition, &mut receivers.iter(), &variables).await;
                if condition.reads_clock() || outcome.is_err() {
                    self.look_at = Some(Instant::now() + BETWEEN_LOOKS);
                }
                if let Some(problem) = outcome.unwrap_or_else(|failure| Some(failure.to_string())) {
                    self.notifier.report(&catalog, &*subject, &format!("the trigger {trigger}: {problem}"));
                }
            }
        }
    }

    /// Judges a condition and acts on that. It returns what is wrong with its expressions.
    async fn apply(
        &mut self,
        trigger: &str,
        condition: &Condition,
        receivers: &mut (dyn Iterator<Item = &Receiver> + Send),
        variables: &Value,
    ) -> Result<Option<String>> {
        let (subject, now) = (self.latest.clone(), Timestamp::now());
        let Verdict { holds, once_per, problem } = judge(&*subject, condition, variables).await?;
        let labels = [("name", trigger.to_owned()), ("triggered", holds.to_string())];
        self.notifier.evaluations.get_or_create(&labels).inc();
        let began = recent_sync(&variables["app"], now).unwrap_or_default();
        for receiver in receivers {
            let key = condition.key(trigger, &once_per, receiver);
            if !holds {
                self.ledger.lower(&key);
                continue;
            }
            // A whole sync may have passed unseen, as during a restart, and the condition been false meanwhile.
            if once_per.is_empty()
                && self.ledger.was_sent_before(&key, began)
                && !judge(&*subject, condition, &while_syncing(variables)).await?.holds
            {
                self.ledger.lower(&key);
            }
            let Some(ticket) = self.ledger.raise(&key, now.as_second().max(began)) else { continue };
            let (subject, templates, receiver) = (subject.clone(), condition.send.clone(), receiver.clone());
            let since = Instant::now();
            self.enqueue(Delivery { subject, trigger: trigger.into(), templates, receiver, key, ticket, since });
        }
        Ok(problem)
    }

    fn enqueue(&mut self, delivery: Delivery) {
        let lane = self.lanes.entry(delivery.receiver.clone()).or_default();
        lane.push_back(delivery.clone());
        if lane.len() == 1 {
            self.start(delivery);
        } else if lane.len() > MOST_WAITING
            && let Some(dropped) = lane.remove(1)
        {
            dropped.report(&self.notifier, &self.catalog, &format!("it was dropped, with {MOST_WAITING} more waiting"));
            self.ledger.settle(&dropped.key, dropped.ticket, false);
        }
    }

    fn start(&mut self, delivery: Delivery) {
        let receiver = delivery.receiver.clone();
        self.receivers.insert(self.under_way.spawn(delivery.run(self.notifier.clone())).id(), receiver);
    }

    fn settle(&mut self, task: Id, delivered: bool) {
        let Some(receiver) = self.receivers.remove(&task) else { return };
        let mut lane = self.lanes.remove(&receiver).unwrap_or_default();
        if let Some(ended) = lane.pop_front() {
            self.ledger.settle(&ended.key, ended.ticket, delivered);
        }
        if self.ledger.has_failures() {
            self.forgive_at.get_or_insert(Instant::now() + AFTER_FAILURE);
        }
        if let Some(next) = lane.front() {
            self.start(next.clone());
            self.lanes.insert(receiver, lane);
        }
    }

    async fn save_when_due(&mut self) {
        let now = Instant::now();
        let wanted = if self.ledger.would_repeat() { now } else { self.save_at.unwrap_or(now + BEFORE_TIDYING) };
        let due = self.refused_at.map_or(wanted, |at| wanted.max(at + AFTER_REFUSED_WRITE));
        self.save_at = self.ledger.is_unsaved().then_some(due);
        if self.save_at.is_some_and(|at| at <= now) {
            self.save().await;
            self.save_at = self.ledger.is_unsaved().then(|| Instant::now() + AFTER_REFUSED_WRITE);
        }
    }

    async fn save(&mut self) {
        let subject = self.latest.clone();
        match if subject.exists() { subject.record(self.ledger.annotation()).await } else { Ok(None) } {
            Ok(version) => {
                self.written = version.unwrap_or(u64::MAX);
                self.ledger.mark_saved();
            }
            Err(why) => {
                self.refused_at = Some(Instant::now());
                self.notifier.report(&self.catalog, &*subject, &format!("cannot record what was sent: {why}"));
            }
        }
    }
}

async fn judge(subject: &dyn Subject, condition: &Condition, variables: &Value) -> Result<Verdict> {
    answered(subject, variables, |scope| condition.judge(scope).map_err(Failure::Asks)).await
}
