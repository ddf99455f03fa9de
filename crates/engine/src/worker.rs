//! One application's task: it sleeps until something concerns it, and then takes a turn.

mod admit;
mod assess;
mod automate;
mod delete;
mod execute;
mod inspect;
mod load;
mod observe;
mod operate;
mod publish;
mod read;
mod steady;
mod tenure;
mod turn;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::FutureExt;
use jiff::Timestamp;
use tiphys_cluster::{Backoff, Cluster, Fence};
use tiphys_object::{Digest, Name};
use tiphys_plan::{Effect, Memo, Notice, Trouble};
use tracing::Instrument;

pub(crate) use self::inspect::Inspection;
pub(crate) use self::load::Loaded;
use self::load::{Failure, Mooring};
use self::observe::Staked;
use self::operate::Running;
use self::publish::{Draft, Postponed};
pub use self::read::{Manifests, Reading, Subject, View};
use self::steady::Steadied;
use crate::Engine;
use crate::app::App;
use crate::handle::Handle;
use crate::metrics::CURRENT;
use crate::pace::Seat;

/// For an application or a set whose turn went wrong.
pub(crate) const BACKOFF: Backoff = Backoff { first: Duration::from_secs(1), longest: Duration::from_secs(120) };

/// How long an application whose folders a commit left alone lets others go first.
const STANDING_BACK: Duration = Duration::from_millis(250);

/// Why a turn ended before its work was done.
#[derive(Debug)]
enum Interrupted {
    /// What it worked from is out of date. The next turn follows at once.
    Outdated,
    /// The Application could not be written. The next turn follows after a pause.
    Unwritten(String),
    /// The engine is stopping, or the Application is gone.
    Stopping,
}

/// What an application keeps between turns. All of it can be worked out again.
struct Worker {
    engine: Arc<Engine>,
    handle: Arc<Handle>,
    /// The destination, once a turn has reached it.
    cluster: Arc<Cluster>,
    /// What its writes pass. It is that of the last turn, and closed for good if the share has been away since.
    fence: Fence,
    /// Since when this process had been allowed to write, at the last turn.
    term: Option<Instant>,
    /// The fingerprint of the Application as the last turn left it.
    seen: Option<Digest>,
    /// A status that we sent, and the status that the server made of it.
    written: Option<(Digest, Digest)>,
    /// The newest revision of the spec's sources, rendered.
    head: Option<Box<Result<Loaded, Failure>>>,
    /// The head when the last whole sync began, or else the first that this process rendered.
    mooring: Option<Mooring>,
    running: Option<Box<Running>>,
    staked: Staked,
    steadied: Steadied,
    /// The namespace whose orphans it reports.
    orphans_in: Option<Name>,
    /// Since when its next sync waits for other applications.
    waiting_since: Option<Instant>,
    /// Since when a prune waits for other applications to read the commit.
    pruning_since: Option<Instant>,
    /// When the next turn is due even if nothing changes.
    alarm: Option<Timestamp>,
    /// When what went wrong is tried again, and the pause that led there.
    retry: Option<(Timestamp, Duration)>,
    /// The last turn did not get as far as its sources.
    lapsed: bool,
    /// Something went wrong in this turn that may go right by itself.
    troubled: bool,
    postponed: Option<Box<Postponed>>,
}

pub(crate) async fn work(engine: Arc<Engine>, handle: Arc<Handle>) {
    let span = tracing::info_span!("application", application = %handle.name);
    let (namespace, name) = (handle.document().namespace.clone(), handle.document().bare_name.clone());
    engine.registry.sets.await_siblings(&namespace, &name).await;
    let mut worker = Worker::new(engine, handle.clone());
    CURRENT.scope(handle, worker.run()).instrument(span).await;
}

impl Worker {
    fn new(engine: Arc<Engine>, handle: Arc<Handle>) -> Self {
        Self {
            cluster: engine.cluster.clone(),
            fence: engine.fence_of(&handle.name),
            engine,
            handle,
            term: None,
            seen: None,
            written: None,
            head: None,
            mooring: None,
            running: None,
            staked: Staked::default(),
            steadied: Steadied::default(),
            orphans_in: None,
            waiting_since: None,
            pruning_since: None,
            alarm: None,
            retry: None,
            lapsed: false,
            troubled: false,
            postponed: None,
        }
    }

    async fn run(&mut self) {
        // Boxed, so that a sleeping application does not carry the state of a turn.
        while self.await_cause().await && Box::pin(self.await_fence()).await {
            let seat = Box::pin(self.await_seat()).await;
            let Some(pass) = Box::pin(self.enter()).await else { continue };
            Box::pin(self.take_turn(seat)).await;
            drop(pass);
            if self.postponed.is_some() {
                let outcome = Box::pin(self.catch_up()).await;
                self.conclude(outcome);
            }
        }
        if self.handle.gone.is_up() {
            Box::pin(self.let_hooks_go()).await;
        }
    }

    async fn await_seat(&self) -> Seat {
        let (pace, document) = (&self.engine.pace, self.handle.document());
        let is_urgent = || {
            let document = self.handle.document();
            document.is_asked
                || self.seen.is_some_and(|seen| self.handle.stirred.is_up() || seen != document.fingerprint)
        };
        let in_line = async {
            let seat = pace.seat(document.route, false).await;
            if self.head.is_none() || !Box::pin(self.seems_untouched(&document)).await {
                return seat;
            }
            drop(seat);
            pace.stand_back(STANDING_BACK).await;
            pace.seat(document.route, false).await
        };
        let urged = async {
            while !is_urgent() && !self.is_stopping() {
                self.handle.bell.notified().await;
            }
        };
        tokio::select! {
            biased;
            () = urged => pace.seat(document.route, true).await,
            seat = in_line => seat,
        }
    }

    async fn take_turn(&mut self, seat: Seat) {
        if self.is_stopping() {
            return;
        }
        let began = Instant::now();
        (self.alarm, self.troubled) = (None, false);
        self.handle.begin_reading();
        let was_woken = self.handle.stale.take() | self.handle.stirred.take();
        let document = self.handle.document();
        match self.seen.replace(document.fingerprint) {
            None => self.handle.note("it was first seen"),
            Some(seen) if seen != document.fingerprint => self.handle.note("the Application changed"),
            _ if !was_woken => self.handle.note("a time that it waited for came"),
            _ => {}
        }
        let outcome = tokio::select! {
            outcome = AssertUnwindSafe(Box::pin(self.turn(App::read(&document)))).catch_unwind() => outcome,
            never = seat.outstay() => match never {},
        };
        match outcome {
            Ok(outcome) => self.conclude(outcome),
            Err(_) => Box::pin(self.recover()).await,
        }
        self.schedule_retry();
        self.handle.reading.take();
        self.handle.touch();
        let server = self.handle.policy().map(|policy| policy.cluster.server.clone()).unwrap_or_default();
        self.engine.metrics.count_reconcile(&document.namespace, &server, began.elapsed());
    }

    fn conclude(&mut self, outcome: Result<(), Interrupted>) {
        match outcome {
            Ok(()) | Err(Interrupted::Stopping) => {}
            Err(Interrupted::Outdated) => self.handle.stale.raise(),
            Err(Interrupted::Unwritten(error)) => {
                tracing::warn!(error, "cannot write the Application");
                self.troubled = true;
                self.schedule_retry();
            }
        }
    }

    /// Sleeps until there is a reason for a turn, or returns false if there will be no more.
    async fn await_cause(&self) -> bool {
        let Handle { stale, stirred, bell, .. } = &*self.handle;
        let due = [self.alarm, self.retry.map(|(at, _)| at)].into_iter().flatten().min();
        while !self.is_stopping() {
            let left = due.map(|due| Duration::try_from(due.duration_since(Timestamp::now())).unwrap_or_default());
            if stale.is_up()
                || stirred.is_up()
                || left == Some(Duration::ZERO)
                || self.seen != Some(self.handle.document().fingerprint)
            {
                return true;
            }
            tokio::select! {
                () = bell.notified() => {}
                () = self.engine.stop.cancelled() => {}
                () = tokio::time::sleep(left.unwrap_or_default()), if left.is_some() => {}
            }
        }
        false
    }

    fn is_stopping(&self) -> bool {
        self.handle.gone.is_up() || self.engine.stop.is_cancelled()
    }

    fn set_alarm(&mut self, at: Option<Timestamp>) {
        self.alarm = [self.alarm, at].into_iter().flatten().min();
    }

    /// The pause that has just run out, if this turn is a retry.
    fn retry_due(&self) -> Option<Duration> {
        self.retry.filter(|(at, _)| *at <= Timestamp::now()).map(|(_, pause)| pause)
    }

    fn schedule_retry(&mut self) {
        let after = |pause: Duration| Timestamp::now().checked_add(pause).ok().map(|at| (at, pause));
        self.retry = match (self.retry, self.retry_due()) {
            _ if !self.troubled => None,
            (Some(pending), None) => Some(pending),
            (_, ran_out) => after(BACKOFF.after(ran_out)),
        };
    }

    /// After a panic nothing in memory is trusted, and the Application says what happened.
    async fn recover(&mut self) {
        (self.head, self.running, self.staked, self.troubled) = (None, None, Staked::default(), true);
        (*self.handle.memo.lock(), *self.handle.head.lock()) = (Memo::default(), None);
        let mut app = App::read(&self.handle.document());
        let mut draft = Draft::of(&app);
        draft.mark_unknown();
        draft
            .notices
            .push(Notice::new(Trouble::UnknownError, "a fault in Tiphys ended this evaluation; its log has the place"));
        if let Err(error) = self.publish(&mut app, &mut draft).await {
            tracing::warn!(?error, "cannot report a fault");
        }
    }

    /// A hook that stays held after its Application is gone could never be deleted.
    async fn let_hooks_go(&mut self) {
        let held: Vec<Effect> = {
            let store = self.cluster.store();
            store.claimed_by(&self.handle.name).filter(|live| live.is_held()).map(Effect::release).collect()
        };
        if let Some(policy) = self.handle.policy().filter(|_| self.engine.registry.get(&self.handle.name).is_none()) {
            self.execute(&held, &policy, &policy.options, false).await;
        }
    }
}
