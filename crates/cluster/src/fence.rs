//! The one switch that every write passes.

use std::sync::Arc;

use tokio::sync::{OwnedRwLockReadGuard, RwLock, RwLockWriteGuard, watch};
use tokio::time::Instant;

/// Into how many shares the applications are divided. It divides evenly among 1, 2, 3, 4, 6, 8 or 12 replicas.
pub const SHARES: usize = 24;

/// One bit for each share.
pub(crate) type Shares = u32;

/// A part of the applications that one replica writes. The first also stands for everything that is no application.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Share(pub(crate) usize);

impl Share {
    /// The share of the application with this instance name. Every release has to agree on it.
    pub fn of(instance: &str) -> Self {
        Self((xxhash_rust::xxh3::xxh3_64(instance.as_bytes()) % SHARES as u64) as usize)
    }

    pub(crate) fn bit(self) -> Shares {
        1 << self.0
    }
}

/// The right to write, as far as other replicas go.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Mandate {
    /// Others may have taken our shares.
    #[default]
    None,
    /// Nobody can take them before this time.
    Until(Instant),
    /// There are no other replicas.
    Sole,
}

#[derive(Clone, Copy, Default)]
struct State {
    mandate: Mandate,
    held: Shares,
    alone: bool,
    /// When each share was last opened.
    terms: [Option<Instant>; SHARES],
}

impl State {
    fn open(&self) -> Shares {
        match self.mandate {
            Mandate::Until(end) if self.alone && Instant::now() < end => self.held,
            Mandate::Sole if self.alone => Shares::MAX,
            _ => 0,
        }
    }
}

/// Closed until this process holds the share and no other controller is at work. Clones share their state.
#[derive(Clone, Default)]
pub struct Fence {
    state: watch::Sender<State>,
    /// Read by whoever is at work in a share, and written in order to hand it over.
    gates: Arc<[Arc<RwLock<()>>; SHARES]>,
    share: Share,
    /// If set, it is open only until it next closes.
    term: Option<Instant>,
}

/// While it is held, the share is not handed over.
pub struct Pass {
    /// When the fence was opened. Another controller may have been at work before.
    pub term: Instant,
    /// The fence, for writes that must not be made in a later term.
    pub fence: Fence,
    _gate: OwnedRwLockReadGuard<()>,
}

impl Fence {
    /// The same fence, where it stands before `share`.
    pub fn of(&self, share: Share) -> Self {
        Self { share, term: None, ..self.clone() }
    }

    /// Whether a write may begin now.
    pub fn is_open(&self) -> bool {
        self.opens(&self.state.borrow())
    }

    fn opens(&self, state: &State) -> bool {
        state.open() & self.share.bit() != 0 && self.term.is_none_or(|term| state.terms[self.share.0] == Some(term))
    }

    /// When it was last opened.
    pub fn term(&self) -> Option<Instant> {
        self.state.borrow().terms[self.share.0]
    }

    /// Whether the share is another replica's, or nobody's.
    pub fn is_foreign(&self) -> bool {
        let state = self.state.borrow();
        state.mandate != Mandate::Sole && state.held & self.share.bit() == 0
    }

    /// How many shares this process may write.
    pub fn open_shares(&self) -> usize {
        (self.state.borrow().open().count_ones() as usize).min(SHARES)
    }

    /// Waits until it is open.
    pub async fn opened(&self) {
        let _ = self.state.subscribe().wait_for(|state| self.opens(state)).await.map(drop);
    }

    /// Waits until it is open and the share is not being handed over.
    pub async fn pass(&self) -> Pass {
        loop {
            self.opened().await;
            if let Some(pass) = self.try_pass().await {
                return pass;
            }
        }
    }

    /// Waits only for a handover, and gives a pass if the fence is open then.
    pub async fn try_pass(&self) -> Option<Pass> {
        let gate = self.gates[self.share.0].clone().read_owned().await;
        let term = self.term().filter(|_| self.is_open())?;
        Some(Pass { term, fence: Self { term: Some(term), ..self.clone() }, _gate: gate })
    }

    /// Completes when a share has come or gone, counted from this call.
    pub fn moved(&self) -> impl Future<Output = ()> + use<> {
        let mut state = self.state.subscribe();
        async move { drop(state.changed().await) }
    }

    /// Says that there are no other replicas.
    pub fn set_sole(&self) {
        self.set_mandate(Mandate::Sole);
    }

    /// Says whether no other kind of controller is at work.
    pub fn set_alone(&self, alone: bool) {
        self.change(|state| state.alone = alone);
    }

    pub(crate) fn set_mandate(&self, mandate: Mandate) {
        self.change(|state| state.mandate = mandate);
    }

    pub(crate) fn set_held(&self, held: Shares) {
        self.change(|state| state.held = held);
    }

    /// Waits for every [`Pass`] to end, and gives out no more.
    pub(crate) async fn drained(&self) -> RwLockWriteGuard<'_, ()> {
        self.gates[self.share.0].write().await
    }

    pub(crate) async fn closed(&self) {
        let _ = self.state.subscribe().wait_for(|state| !self.opens(state)).await.map(drop);
    }

    /// A renewal wakes nobody: thousands of applications may be waiting here for another replica's share.
    fn change(&self, edit: impl FnOnce(&mut State)) {
        self.state.send_if_modified(|state| {
            let (before, was_open) = (*state, state.open());
            edit(state);
            let opened = state.open() & !was_open;
            (0..SHARES)
                .filter(|share| opened >> share & 1 == 1)
                .for_each(|share| state.terms[share] = Some(Instant::now()));
            let has_lapsed = state.mandate == Mandate::None && before.mandate != Mandate::None;
            state.open() != was_open || state.held != before.held || has_lapsed
        });
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_pass_is_void_once_its_share_has_been_away() {
        let (fence, share) = (Fence::default().of(Share(3)), Share(3).bit());
        fence.set_alone(true);
        fence.set_mandate(Mandate::Until(Instant::now() + Duration::from_secs(8)));
        fence.set_held(share);
        let pass = fence.pass().await;
        assert!(pass.fence.is_open() && !fence.of(Share(4)).is_open());
        fence.set_held(0);
        tokio::time::sleep(Duration::from_secs(1)).await;
        fence.set_held(share);
        assert!(fence.is_open() && !pass.fence.is_open());
        tokio::time::sleep(Duration::from_secs(7)).await;
        assert!(!fence.is_open());
    }
}
