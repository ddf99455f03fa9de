//! The faults, and how often each comes.

use std::time::{Duration, Instant};

use fastrand::Rng;
use tiphys_sandbox::{Ending, Mishap};

use super::rig::Rig;

#[derive(Debug)]
pub enum Fault {
    /// SIGKILL once it has made this many more writes, and a new start.
    KillTiphys(usize),
    KillApiServer,
    KillGitServer,
    /// The requests that meet it, each as the number of those that pass before it.
    Requests(Mishap, Vec<usize>),
    EndWatches(Ending),
    StallWatches(&'static str),
    FillDisk,
    /// The data directory, or one folder in it.
    Wipe(&'static str),
}

type Maker = fn(&mut Rng) -> Fault;

/// With weights that favour the quick ones.
const KINDS: [(usize, Maker); 15] = [
    (14, |random| Fault::KillTiphys(random.usize(..12))),
    (1, |_| Fault::KillApiServer),
    (5, |_| Fault::KillGitServer),
    (5, |random| requests(random, Mishap::Throttled)),
    (6, |random| requests(random, Mishap::InternalError)),
    (4, |random| requests(random, Mishap::StorageError)),
    (6, |random| requests(random, Mishap::TimedOut { took_effect: false })),
    (10, |random| requests(random, Mishap::TimedOut { took_effect: true })),
    (6, |random| requests(random, Mishap::Dropped { took_effect: false })),
    (10, |random| requests(random, Mishap::Dropped { took_effect: true })),
    (7, |_| Fault::EndWatches(Ending::Cut)),
    (7, |_| Fault::EndWatches(Ending::Expired)),
    (10, |random| Fault::StallWatches(random.choice(["applications", "configmaps", "pods", "deployments"]).unwrap())),
    (4, |_| Fault::FillDisk),
    (5, |random| Fault::Wipe(random.choice(["data", "data", "data/git"]).unwrap())),
];

fn requests(random: &mut Rng, mishap: Mishap) -> Fault {
    Fault::Requests(mishap, (0..random.usize(1..=3)).map(|_| random.usize(..4)).collect())
}

/// `count` faults, of every kind if there is room. The last third has no kill of Tiphys, which would hide a leak.
pub fn deal(random: &mut Rng, count: usize) -> Vec<Fault> {
    let urn = Vec::from_iter(KINDS.iter().flat_map(|(weight, make)| std::iter::repeat_n(make, *weight)));
    let mut faults = Vec::from_iter(KINDS.iter().map(|(_, make)| make(random)));
    while faults.len() < count {
        faults.push(urn[random.usize(..urn.len())](random));
    }
    random.shuffle(&mut faults);
    faults.truncate(count);
    faults.sort_by_key(|fault| !fault.kills_tiphys());
    random.shuffle(&mut faults[..count * 2 / 3]);
    faults
}

impl Fault {
    pub fn kills_tiphys(&self) -> bool {
        matches!(self, Self::KillTiphys(_))
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::KillTiphys(_) => "kills of Tiphys",
            Self::KillApiServer => "kills of the API server",
            Self::KillGitServer => "kills of the Git server",
            Self::Requests(Mishap::Throttled, _) => "429s",
            Self::Requests(Mishap::InternalError | Mishap::StorageError, _) => "500s",
            Self::Requests(Mishap::TimedOut { took_effect: true } | Mishap::Dropped { took_effect: true }, _) => {
                "time-outs after the effect"
            }
            Self::Requests(..) => "time-outs before the effect",
            Self::EndWatches(Ending::Cut) => "cut watches",
            Self::EndWatches(Ending::Expired) => "expired watches",
            Self::StallWatches(_) => "stalled watches",
            Self::FillDisk => "full disks",
            Self::Wipe(_) => "wipes",
        }
    }

    /// What lasts is ended by [`Rig::mend`].
    pub fn strike(self, rig: &mut Rig) {
        match self {
            Self::KillTiphys(writes) => {
                let (began, until) = (Instant::now(), rig.proxy.writes() + writes);
                while rig.proxy.writes() < until && began.elapsed() < Duration::from_millis(700) {
                    std::thread::sleep(Duration::from_millis(1));
                }
                rig.start_tiphys();
            }
            Self::KillApiServer => rig.kill_api_server(),
            Self::KillGitServer => rig.git.set_dead(true),
            Self::Requests(mishap, gaps) => {
                rig.proxy.inject(gaps.into_iter().flat_map(|gap| std::iter::repeat_n(None, gap).chain([Some(mishap)])));
            }
            Self::EndWatches(how) => rig.proxy.end_watches(how),
            Self::StallWatches(plural) => rig.proxy.stall_watches(Some(plural)),
            Self::FillDisk => rig.set_full(true),
            Self::Wipe(folder) => rig.disk.wipe(folder),
        }
    }
}
