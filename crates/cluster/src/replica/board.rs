//! What one replica knows of the Leases, and which of them it should write next. It does no I/O.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;
use tiphys_object::{Fields, Name};
use tokio::time::Instant;

use crate::fence::{SHARES, Share, Shares};

/// How long a replica's Lease has to stand still before another may retire it.
pub(super) const DURATION: Duration = Duration::from_secs(11);

const SHARE: &str = "tiphys-share-";
const REPLICA: &str = "tiphys-replica-";

pub(super) fn share_lease(share: Share) -> String {
    format!("{SHARE}{}", share.0)
}

pub(super) fn replica_lease(identity: &str) -> String {
    format!("{REPLICA}{identity}")
}

pub(super) fn holder(lease: &Value) -> &str {
    lease.text(&["spec", "holderIdentity"])
}

/// One write. Each is guarded by the version of the Lease that it was decided on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Move {
    /// Become the holder of a share.
    Take(Share),
    /// End the work in a share, and leave it to another.
    Give(Share),
    /// Clear the holder of this replica's Lease, which frees its shares and makes its next renewal fail.
    Retire(Name),
    /// Create the Lease of a holder that has none, so that it can run out like any other.
    StandIn(Name),
    /// Delete the Lease of a retired replica that no share names.
    Sweep(Name),
}

struct Seen {
    /// Null once it is deleted.
    lease: Value,
    order: u64,
    since: Instant,
}

#[derive(Default)]
pub(super) struct Board(BTreeMap<Name, Seen>);

impl Board {
    /// Takes note of a Lease unless a later state of it is known, and tells whether it did.
    pub fn see(&mut self, lease: &Value, exists: bool, now: Instant) -> bool {
        let name = lease.text(&["metadata", "name"]);
        let order = lease.text(&["metadata", "resourceVersion"]).parse().unwrap_or_default();
        let is_news = |known: &Seen| known.order < order || (known.order == order && !exists);
        if ![SHARE, REPLICA].iter().any(|prefix| name.starts_with(prefix)) || !self.0.get(name).is_none_or(is_news) {
            return false;
        }
        self.0.retain(|_, seen| !seen.lease.is_null() || now < seen.since + DURATION);
        self.0.insert(name.into(), Seen { lease: if exists { lease.clone() } else { Value::Null }, order, since: now });
        true
    }

    /// The Lease, or null.
    pub fn get(&self, name: &str) -> &Value {
        self.0.get(name).map_or(&Value::Null, |seen| &seen.lease)
    }

    pub fn leases(&self) -> impl Iterator<Item = &Value> {
        self.0.values().map(|seen| &seen.lease).filter(|lease| !lease.is_null())
    }

    pub fn held_by(&self, identity: &str) -> Shares {
        shares().filter(|share| self.holder_of(*share) == identity).map(Share::bit).sum()
    }

    fn holder_of(&self, share: Share) -> &str {
        holder(self.get(&share_lease(share)))
    }

    fn replicas(&self) -> impl Iterator<Item = (&str, &Seen)> {
        let existing = self.0.iter().filter(|(_, seen)| !seen.lease.is_null());
        existing.filter_map(|(name, seen)| Some((name.strip_prefix(REPLICA)?, seen)))
    }

    pub fn moves(&self, me: &str, now: Instant) -> Vec<Move> {
        let is_over = |seen: &Seen| now >= seen.since + DURATION;
        let (active, retired): (Vec<_>, Vec<_>) =
            self.replicas().partition(|(_, seen)| !holder(&seen.lease).is_empty());
        let (silent, alive): (Vec<_>, Vec<_>) =
            active.into_iter().partition(|(name, seen)| *name != me && is_over(seen));
        let Some(rank) = alive.iter().position(|(name, _)| *name == me) else { return Vec::new() };
        let mut moves: Vec<Move> = silent.iter().map(|(name, _)| Move::Retire((*name).into())).collect();
        let idle = retired.iter().filter(|(name, _)| self.held_by(name) == 0);
        moves.extend(idle.map(|(name, _)| Move::Sweep((*name).into())));
        for name in shares().map(|share| self.holder_of(share)).filter(|name| !name.is_empty()) {
            let stand_in = Move::StandIn(name.into());
            if self.get(&replica_lease(name)).is_null() && !moves.contains(&stand_in) {
                moves.push(stand_in);
            }
        }

        let quota = SHARES / alive.len() + usize::from(rank < SHARES % alive.len());
        let mine: Vec<Share> = shares().filter(|share| self.holder_of(*share) == me).collect();
        // The first share only ever moves with its replica, so that nothing but applications is handed over.
        moves.extend(mine.iter().skip(quota).filter(|share| share.0 > 0).copied().map(Move::Give));
        let is_free = |share: &Share| match self.0.get(&*share_lease(*share)) {
            // A Lease that somebody deleted may still have a holder at work.
            Some(seen) if seen.lease.is_null() => is_over(seen),
            _ => {
                matches!(self.holder_of(*share), holder if holder.is_empty() || retired.iter().any(|it| it.0 == holder))
            }
        };
        let mut free: Vec<Share> = shares().filter(is_free).collect();
        // Each starts at another place, so that they do not all reach for the same.
        let start = free.len() * rank / alive.len();
        free.rotate_left(start);
        moves.extend(free.into_iter().take(quota.saturating_sub(mine.len())).map(Move::Take));
        moves
    }
}

fn shares() -> impl Iterator<Item = Share> {
    (0..SHARES).map(Share)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// One board that every replica reads, where each move succeeds.
    struct World(Board, Instant, u64);

    impl World {
        fn write(&mut self, name: &str, holder: Option<&str>) {
            self.2 += 1;
            let metadata = json!({"name": name, "resourceVersion": self.2.to_string()});
            self.0.see(&json!({"metadata": metadata, "spec": {"holderIdentity": holder}}), holder.is_some(), self.1);
        }

        fn second(&mut self, alive: &[String]) {
            self.1 += Duration::from_secs(1);
            alive.iter().for_each(|name| self.write(&replica_lease(name), Some(name)));
            for me in [alive; 4].concat() {
                for step in self.0.moves(&me, self.1) {
                    match step {
                        Move::Take(share) => self.write(&share_lease(share), Some(&me)),
                        Move::Give(share) => self.write(&share_lease(share), Some("")),
                        Move::Retire(name) => self.write(&replica_lease(&name), Some("")),
                        Move::StandIn(name) => self.write(&replica_lease(&name), Some(&name)),
                        Move::Sweep(name) => self.write(&replica_lease(&name), None),
                    }
                }
            }
        }
    }

    #[test]
    fn shares_end_up_even_and_none_is_taken_from_a_replica_that_may_be_writing() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut world, mut alive) = (World(Board::default(), Instant::now(), 0), vec!["first".to_owned()]);
        for round in 0..12 {
            alive.extend((0..random.usize(..3)).map(|number| format!("{}-{round}-{number}", random.alphabetic())));
            world.second(&alive);
            if alive.len() > 1 {
                let dead = alive.swap_remove(random.usize(..alive.len()));
                let held = world.0.held_by(&dead);
                if random.bool() {
                    world.write(&replica_lease(&dead), None);
                }
                (1..DURATION.as_secs()).for_each(|_| world.second(&alive));
                assert_eq!(world.0.held_by(&dead), held);
                (0..2).for_each(|_| world.second(&alive));
            }
            let counts: Vec<u32> = alive.iter().map(|name| world.0.held_by(name).count_ones()).collect();
            assert_eq!(counts.iter().sum::<u32>() as usize, SHARES);
            assert!(counts.iter().max().unwrap() - counts.iter().min().unwrap() <= 1, "{counts:?}");
            assert_eq!(world.0.leases().count(), SHARES + alive.len());
        }
    }
}
