//! The order of work: how many turns run at once, and how writes that change nothing in a cluster give way.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tiphys_object::Digest;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit, watch};
use tokio::time::{Instant, sleep, sleep_until, timeout_at};

/// Long enough for a commit's real work to show itself.
const HEAD_START: Duration = Duration::from_millis(40);
const LANES: usize = 2;
const BETWEEN_MINOR_WRITES: Duration = Duration::from_millis(10);
/// A turn holds its Application parsed, so thousands at once would take more memory than everything else.
const SEATS: usize = 32;
const SEATS_IN_ALL: usize = 128;
/// A turn that takes longer than these is waiting for something. It makes room for other routes, and then in its own.
const LONGEST_IN_ALL: Duration = Duration::from_secs(2);
const LONGEST_IN_ROUTE: Duration = Duration::from_secs(20);

pub(crate) struct Pace {
    busy: watch::Sender<usize>,
    lanes: Semaphore,
    last_reserved: Mutex<Instant>,
    /// For what is not urgent, and for what is.
    halls: [Arc<Semaphore>; 2],
    queues: Mutex<HashMap<(Digest, bool), Weak<Semaphore>>>,
}

/// Room for one turn.
pub(crate) struct Seat {
    in_route: Option<OwnedSemaphorePermit>,
    in_all: Option<OwnedSemaphorePermit>,
}

impl Seat {
    /// Keeps the seat while the future is kept, though not for ever.
    pub async fn outstay(self) -> Infallible {
        sleep(LONGEST_IN_ALL).await;
        drop(self.in_all);
        sleep(LONGEST_IN_ROUTE).await;
        drop(self.in_route);
        std::future::pending().await
    }
}

/// Real work, for as long as it is held.
pub(crate) struct Busy<'a>(&'a watch::Sender<usize>);

impl Default for Pace {
    fn default() -> Self {
        Self {
            busy: watch::Sender::new(0),
            lanes: Semaphore::new(LANES),
            last_reserved: Instant::now().into(),
            halls: [(); 2].map(|()| Semaphore::new(SEATS_IN_ALL).into()),
            queues: Mutex::default(),
        }
    }
}

impl Pace {
    pub fn busy(&self) -> Busy<'_> {
        self.busy.send_if_modified(|count| {
            *count += 1;
            false
        });
        Busy(&self.busy)
    }

    /// Waits for room to take a turn. Each route has its own, so that a dead host holds up only those who need it,
    /// and what is `urgent` does not queue behind a whole fleet.
    pub async fn seat(&self, route: Digest, urgent: bool) -> Seat {
        let queue = {
            let mut queues = self.queues.lock();
            if queues.len() == queues.capacity() {
                queues.retain(|_, queue| queue.strong_count() > 0);
            }
            let known = queues.entry((route, urgent)).or_default();
            let queue = known.upgrade().unwrap_or_else(|| Arc::new(Semaphore::new(SEATS)));
            *known = Arc::downgrade(&queue);
            queue
        };
        let in_route = queue.acquire_owned().await.ok();
        Seat { in_route, in_all: self.halls[usize::from(urgent)].clone().acquire_owned().await.ok() }
    }

    /// The time for one more write that only advances a revision.
    pub fn reserve(&self) -> Instant {
        let mut last = self.last_reserved.lock();
        *last = Instant::now().max(*last + BETWEEN_MINOR_WRITES);
        *last
    }

    /// Lets real work go first, though not for longer than `patience`.
    pub async fn stand_back(&self, patience: Duration) {
        let since = Instant::now();
        sleep(HEAD_START).await;
        self.rest(since + patience).await;
    }

    async fn rest(&self, at_most_until: Instant) {
        let _ = timeout_at(at_most_until, self.busy.subscribe().wait_for(|count| *count == 0)).await.map(drop);
    }

    /// Waits for a free lane and a moment without real work, but for the latter only until `patience` after `since`.
    pub async fn lull(&self, since: Instant, patience: Duration) -> Option<SemaphorePermit<'_>> {
        sleep_until(since + HEAD_START).await;
        let lane = self.lanes.acquire().await.ok();
        self.rest(since + patience).await;
        lane
    }
}

impl Drop for Busy<'_> {
    fn drop(&mut self) {
        self.0.send_if_modified(|count| {
            *count -= 1;
            *count == 0
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_lull_waits_for_real_work_but_not_for_ever() {
        let pace = Pace::default();
        let (start, busy) = (Instant::now(), pace.busy());
        drop(pace.lull(start, Duration::from_secs(2)).await);
        assert_eq!(start.elapsed(), Duration::from_secs(2));

        let finish = async {
            sleep(Duration::from_secs(1)).await;
            drop(busy);
        };
        tokio::join!(finish, async { drop(pace.lull(Instant::now(), Duration::from_secs(60)).await) });
        assert_eq!(start.elapsed(), Duration::from_secs(3));
    }

    #[tokio::test(start_paused = true)]
    async fn a_full_route_holds_up_neither_another_nor_what_is_urgent() {
        let (pace, [dead, other]) = (Pace::default(), ["dead", "other"].map(Digest::of));
        let _taken = futures::future::join_all((0..SEATS).map(|_| pace.seat(dead, false))).await;
        let is_free = async |route, urgent| tokio::time::timeout(HEAD_START, pace.seat(route, urgent)).await.is_ok();
        assert_eq!(
            [is_free(dead, false).await, is_free(dead, true).await, is_free(other, false).await],
            [false, true, true]
        );
    }
}
