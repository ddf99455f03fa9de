//! One of several processes that share the applications through Leases.
//!
//! Each replica renews one Lease of its own, and each share has a Lease that names its holder. Only each process's own
//! clock counts: another replica waits until a Lease has stood still for its duration, and its owner stops writing
//! well before that much time has passed since its last renewal began. A share is taken only after its holder has
//! given it up, or has been retired by a write that makes its next renewal fail.

mod board;
mod mail;

use std::time::Duration;

use futures::future::join_all;
use http::Method;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tiphys_object::{Fields, Name};
use tokio::sync::{Notify, broadcast};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use self::board::{Board, DURATION, Move, holder, replica_lease, share_lease};
pub use self::mail::Heard;
use self::mail::{Inbox, Outbox};
use crate::client::{Call, JSON};
use crate::fence::{Mandate, SHARES, Share, Shares};
use crate::{ApiError, Client, Collection, Event, Fence, Refusal};

const MANDATE: Duration = Duration::from_secs(8);
const RENEWAL: Duration = Duration::from_secs(2);
const LOOK: Duration = Duration::from_millis(250);
/// How long the work in a share may go on once it is to be handed over.
const DRAINING: Duration = Duration::from_secs(4);
/// Messages that come back to back share a write.
const BETWEEN_WRITES: Duration = Duration::from_millis(50);

#[derive(Default)]
struct State {
    /// It changes if others retire this replica.
    identity: Name,
    board: Board,
    listed: bool,
    /// The shares that are closed although their Leases may still name us.
    given: Shares,
    outbox: Outbox,
}

/// One process's part in the sharing.
pub struct Replica {
    client: Client,
    leases: Collection,
    host: String,
    fence: Fence,
    state: Mutex<State>,
    changed: Notify,
    posted: Notify,
    heard: broadcast::Sender<Heard>,
}

impl Replica {
    /// A replica on `host`, which opens `client`'s fence for the shares that it holds.
    pub fn new(client: &Client, namespace: &str, host: &str) -> Self {
        let host = host.to_lowercase().chars().filter(|c| c.is_ascii_alphanumeric() || *c == '-').take(63).collect();
        Self {
            client: client.unfenced(),
            leases: Collection::new("coordination.k8s.io/v1", "leases", namespace),
            host,
            fence: client.fence().clone(),
            state: Mutex::default(),
            changed: Notify::new(),
            posted: Notify::new(),
            heard: broadcast::Sender::new(256),
        }
    }

    /// Takes part for as long as the future is kept.
    pub async fn run(&self) {
        tokio::join!(self.follow(), self.stay_alive(), self.balance());
    }

    /// Sends a message to the other replicas.
    pub fn announce(&self, message: String) {
        self.state.lock().outbox.push(message);
        self.posted.notify_one();
    }

    /// What the other replicas announce from now on.
    pub fn listen(&self) -> broadcast::Receiver<Heard> {
        self.heard.subscribe()
    }

    /// Lets the others take our shares at once. No write may be under way.
    pub async fn resign(&self) {
        self.fence.set_mandate(Mandate::None);
        let name = replica_lease(&self.identity());
        let retire = async { self.store(held(self.client.get(&self.leases, &name).await.ok()??, "")).await.ok() };
        let _ = timeout(RENEWAL, retire).await;
    }

    fn identity(&self) -> Name {
        self.state.lock().identity.clone()
    }

    async fn follow(&self) {
        let (mut inbox, mut unlisted) = (Inbox::default(), Vec::new());
        let mut sink = |event: Event| match event {
            Event::Listing => unlisted = self.state.lock().board.leases().cloned().collect(),
            Event::Present(json) | Event::Gone(json) => {
                let lease: Value = serde_json::from_str(json).unwrap_or_default();
                let (exists, name) = (matches!(event, Event::Present(_)), lease.text(&["metadata", "name"]));
                unlisted.retain(|other| other["metadata"]["name"] != name);
                self.see(&lease, exists);
                let messages = inbox.read(&lease, exists);
                if self.state.lock().listed && name != replica_lease(&self.identity()) {
                    messages.into_iter().for_each(|message| drop(self.heard.send(message)));
                }
            }
            Event::Listed(_) => {
                unlisted.drain(..).for_each(|lease| self.see(&lease, false));
                self.state.lock().listed = true;
                self.changed.notify_one();
            }
            Event::Failed(error) => tracing::warn!(%error, "cannot follow the Leases"),
            Event::Resumed => {}
        };
        self.client.follow(&self.leases, &mut sink).await;
    }

    fn see(&self, lease: &Value, exists: bool) {
        let mut state = self.state.lock();
        if state.board.see(lease, exists, Instant::now()) {
            self.reckon(&mut state);
            self.changed.notify_one();
        }
    }

    fn reckon(&self, state: &mut State) {
        let named = if state.identity.is_empty() { 0 } else { state.board.held_by(&state.identity) };
        state.given &= named;
        self.fence.set_held(named & !state.given);
    }

    async fn stay_alive(&self) {
        loop {
            let identity = Name::from(format!("{}-{:08x}", self.host, fastrand::u32(..)));
            {
                let mut state = self.state.lock();
                state.identity = identity.clone();
                self.reckon(&mut state);
            }
            tracing::info!(%identity, "joining the replicas");
            self.renew_until_retired(&identity).await;
            self.fence.set_mandate(Mandate::None);
            tracing::warn!(%identity, "the other replicas took this one for dead");
        }
    }

    async fn renew_until_retired(&self, identity: &str) {
        let name = replica_lease(identity);
        let (mut lease, mut deadline) = (named(&name), None);
        loop {
            let began = Instant::now();
            if deadline.is_some_and(|deadline| began >= deadline) {
                self.fence.set_mandate(Mandate::None);
            }
            let messages = json!(self.state.lock().outbox).to_string();
            lease.put(&["metadata", "annotations", mail::ANNOTATION], messages.into());
            let limit = deadline.filter(|deadline| began < *deadline).unwrap_or(began + MANDATE);
            let renewal = async {
                let error = match self.store(held(lease.clone(), identity)).await {
                    Ok(renewed) => return Some((Some(renewed), true)),
                    Err(error) => error,
                };
                tracing::warn!(%error, "cannot renew this replica's Lease");
                sleep(LOOK).await;
                Some((self.client.get(&self.leases, &name).await.ok()?, false))
            };
            match timeout_at(limit, renewal).await.ok().flatten() {
                Some((Some(renewed), true)) => {
                    (lease, deadline) = (renewed, Some(began + MANDATE));
                    self.fence.set_mandate(Mandate::Until(began + MANDATE));
                    sleep(BETWEEN_WRITES).await;
                    let _ = timeout_at(began + RENEWAL, self.posted.notified()).await;
                }
                // Only the same object counts: a stand-in for a deleted Lease comes after our shares may have gone.
                Some((Some(stored), _)) if holder(&stored) == identity && is_same(&lease, &stored) => lease = stored,
                Some((None, _)) if deadline.is_none() => sleep(RENEWAL).await,
                Some(_) => return,
                None => sleep(LOOK).await,
            }
        }
    }

    async fn balance(&self) {
        let mut told = 0;
        loop {
            let moves = {
                let state = self.state.lock();
                let mut moves =
                    if state.listed { state.board.moves(&state.identity, Instant::now()) } else { Vec::new() };
                // A share that has been closed is given, whatever has changed since.
                let begun = (0..SHARES).map(Share).filter(|share| state.given & share.bit() != 0).map(Move::Give);
                moves.extend(Vec::from_iter(begun.filter(|step| !moves.contains(step))));
                Vec::from_iter(moves.into_iter().map(|step| (subject(&state.board, &step), step)))
            };
            let outcomes = join_all(moves.into_iter().map(|(lease, step)| self.make(step, lease))).await;
            let is_race = |error: &ApiError| matches!(error.refusal, Refusal::Conflict | Refusal::NotFound);
            for error in outcomes.iter().filter_map(|outcome| outcome.as_ref().err()).take(1) {
                if !is_race(error) {
                    tracing::warn!(%error, "cannot write a Lease");
                }
                sleep(if is_race(error) { BETWEEN_WRITES } else { RENEWAL }).await;
            }
            let shares = self.fence.open_shares();
            if std::mem::replace(&mut told, shares) != shares {
                tracing::info!(shares, of = SHARES, "this replica's part of the applications changed");
            }
            let _ = timeout(LOOK, self.changed.notified()).await;
        }
    }

    async fn make(&self, step: Move, lease: Value) -> Result<(), ApiError> {
        let next = match step {
            Move::Take(_) => held(lease, &self.identity()),
            Move::StandIn(identity) => held(lease, &identity),
            Move::Retire(_) => held(lease, ""),
            Move::Give(share) => {
                self.close(share).await;
                held(lease, "")
            }
            Move::Sweep(_) => {
                let [name, uid, version] = ["name", "uid", "resourceVersion"].map(|it| lease.text(&["metadata", it]));
                self.client.delete_exactly(&self.leases, name, uid, version).await?;
                self.see(&lease, false);
                return Ok(());
            }
        };
        timeout(MANDATE, self.store(next)).await.map_or(Ok(()), |stored| stored.map(drop))
    }

    /// Returns once nothing is written in the share any more.
    async fn close(&self, share: Share) {
        let fence = self.fence.of(share);
        let drained = timeout(DRAINING, fence.drained()).await;
        {
            let mut state = self.state.lock();
            state.given |= share.bit();
            self.reckon(&mut state);
        }
        if drained.is_err() {
            // A request that was cut off may still reach the server.
            sleep(DURATION - MANDATE).await;
        }
    }

    async fn store(&self, lease: Value) -> Result<Value, ApiError> {
        let exists = lease["metadata"]["resourceVersion"].is_string();
        let (method, name) = if exists { (Method::PUT, lease.text(&["metadata", "name"])) } else { (Method::POST, "") };
        let stored = self.client.json(Call::new(method, &self.leases, name).sending(JSON, &lease)).await?;
        self.see(&stored, true);
        Ok(stored)
    }
}

/// The Lease that a move writes, as it was decided on.
fn subject(board: &Board, step: &Move) -> Value {
    let name = match step {
        Move::Take(share) | Move::Give(share) => share_lease(*share),
        Move::Retire(identity) | Move::StandIn(identity) | Move::Sweep(identity) => replica_lease(identity),
    };
    Some(board.get(&name)).filter(|lease| !lease.is_null()).cloned().unwrap_or_else(|| named(&name))
}

fn named(name: &str) -> Value {
    json!({"metadata": {"name": name}})
}

fn is_same(sent: &Value, stored: &Value) -> bool {
    sent["metadata"].get("uid").is_none_or(|uid| *uid == stored["metadata"]["uid"])
}

fn held(mut lease: Value, identity: &str) -> Value {
    let now = format!("{:.6}", jiff::Timestamp::now());
    lease["spec"] = json!({"holderIdentity": identity, "leaseDurationSeconds": DURATION.as_secs(), "renewTime": now});
    lease
}
