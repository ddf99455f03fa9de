//! Commits, drift and deletions at random, through faults at random. `docs/reliability.md` says how to run it for long.

mod faults;
mod judge;
mod model;
mod rig;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use fastrand::Rng;
use serde_json::json;

use self::faults::Fault;
use self::judge::Judge;
use self::model::Model;
use self::rig::{HOME, Rig, TARGET};

/// Shorter than the polling interval, so that a lost wake-up is not covered up.
const PATIENCE: Duration = Duration::from_secs(90);
const MOST_FAULTS_AT_ONCE: usize = 10;
/// What the last process may gain once it has warmed up.
const MOST_GROWTH_KIB: u64 = 8 << 10;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

#[test]
fn everything_converges_and_nothing_is_lost_or_repeated() {
    let (seed, count) = (setting("SOAK_SEED", 1), setting("SOAK_FAULTS", 30) as usize);
    println!("SOAK_SEED={seed} SOAK_FAULTS={count}");
    let mut soak = Soak::new(seed);
    let mut faults = faults::deal(&mut soak.random, count);
    let (began, mut waits, mut sizes) = (Instant::now(), Vec::new(), Vec::new());
    soak.settle();
    while !faults.is_empty() {
        let some = soak.random.usize(1..=MOST_FAULTS_AT_ONCE).min(faults.len());
        soak.disturb(faults.drain(..some).collect());
        waits.push(soak.settle());
        println!("step {}: {:.1?} after {}", soak.step, waits[waits.len() - 1], soak.story.join("; "));
        if !faults.iter().any(Fault::kills_tiphys) {
            sizes.push(soak.rig.memory_kib());
            soak.check_memory(&sizes, count.div_ceil(40));
        }
    }
    waits.sort();
    let wait = |percent: usize| waits[(waits.len() - 1) * percent / 100];
    println!("{count} faults in {} steps and {:.0?}: {:?}", soak.step, began.elapsed(), soak.tally);
    println!("converged in {:.1?} (median), {:.1?} (95%), {:.1?} (worst)", wait(50), wait(95), wait(100));
    println!("{} requests met a mishap; {}", soak.rig.proxy.mishaps(), soak.judge.summary());
    println!("the disk was {}", if soak.rig.disk.is_mounted() { "a tmpfs" } else { "a limit on the size of files" });
    println!("KiB of the last process: {:?}", Vec::from_iter(sizes.iter().step_by(sizes.len().div_ceil(12))));
}

struct Soak {
    random: Rng,
    seed: u64,
    step: usize,
    /// What was done in this step.
    story: Vec<String>,
    tally: BTreeMap<&'static str, usize>,
    model: Model,
    judge: Judge,
    rig: Rig,
}

impl Soak {
    fn new(seed: u64) -> Self {
        let (random, mut rig) = (Rng::with_seed(seed), Rig::new());
        let (judge, mut model) = (Judge::new(&rig.api), Model::new(rig.repo_url()));
        model.commit(&rig.repo);
        model.roots().iter().for_each(|root| drop(rig.api.apply(root, "soak").unwrap()));
        rig.start_tiphys();
        Self { random, seed, step: 0, story: Vec::new(), tally: BTreeMap::new(), model, judge, rig }
    }

    /// Mixes `faults` with a few changes, and then ends those that last.
    fn disturb(&mut self, faults: Vec<Fault>) {
        self.step += 1;
        self.story.clear();
        let mut acts = Vec::from_iter(faults.into_iter().map(Some).chain((0..self.random.usize(..3)).map(|_| None)));
        // Without one, most faults would meet a controller at rest.
        self.commit();
        self.random.shuffle(&mut acts);
        for act in acts {
            match act {
                Some(fault) => {
                    self.note(fault.name(), format!("{fault:?}"));
                    fault.strike(&mut self.rig);
                }
                None if self.random.bool() => self.commit(),
                None => self.tamper(),
            }
            std::thread::sleep(Duration::from_millis(self.random.u64(..60)));
        }
        // And one that meets the faults which last.
        if self.random.bool() {
            self.commit()
        } else {
            self.tamper()
        }
        std::thread::sleep(Duration::from_millis(self.random.u64(..300)));
        self.rig.mend();
    }

    fn commit(&mut self) {
        let changes = Vec::from_iter((0..self.random.usize(1..=3)).map(|_| self.model.change(&mut self.random)));
        let serial = self.model.commit(&self.rig.repo);
        self.rig.announce();
        self.note("commits", format!("commit {serial} ({})", changes.join(", ")));
    }

    /// Edits or deletes a declared object behind Git's back.
    fn tamper(&mut self) {
        let head = self.model.head().iter();
        let candidates = Vec::from_iter(head.filter(|(_, it)| it.serial.is_some()).map(|(key, _)| key.clone()));
        let (kind, name) = self.random.choice(candidates).unwrap();
        // Deleting an Application would rightly delete what it declares.
        let deletes = self.random.bool() && kind != "Application";
        let namespace = if kind == "Application" { HOME } else { TARGET };
        let api = &self.rig.api;
        let Some(live) = api.get(kind, namespace, &name).unwrap() else { return };
        let uid = &live["metadata"]["uid"];
        let outcome = if deletes {
            self.judge.excuse(uid);
            let options = json!({"preconditions": {"uid": uid}, "propagationPolicy": "Background"});
            api.call("DELETE", &api.path(kind, namespace, &name).unwrap(), "application/json", Some(&options))
        } else {
            let patch = json!({"metadata": {"labels": {"serial": "drifted"}}});
            api.patch(kind, namespace, &name, &patch, "kubectl-edit").inspect(|edited| self.judge.expect(kind, edited))
        };
        // Tiphys may have pruned it meanwhile.
        assert!(outcome.as_ref().err().is_none_or(|error| matches!(error.code(), Some(404 | 409))), "{outcome:?}");
        let (what, verb) = if deletes { ("deletions", "delete") } else { ("drifts", "drift") };
        self.note(what, format!("{verb} {kind} {name}"));
    }

    /// Waits until the cluster is as Git says, judging all that happens on the way.
    fn settle(&mut self) -> Duration {
        let began = Instant::now();
        loop {
            if let Err(broken) = self.rig.supervise().and_then(|()| self.judge.review(&self.model)) {
                self.fail(&broken);
            }
            match self.judge.unfinished(&self.model) {
                None if self.rig.is_whole() => break,
                left if began.elapsed() > PATIENCE => {
                    self.fail(&format!("no convergence: {}", left.as_deref().unwrap_or("a server does not answer")))
                }
                _ => std::thread::sleep(Duration::from_millis(20)),
            }
        }
        self.model.note_convergence();
        began.elapsed()
    }

    /// `sizes` has one for each step since the last kill.
    fn check_memory(&self, sizes: &[u64], warm_up: usize) {
        let warm = sizes.iter().take(warm_up).max().unwrap();
        // The allocator gives a peak back after a while, and a leak never.
        let now = sizes.iter().rev().take(2).min().unwrap();
        if *now > warm + MOST_GROWTH_KIB {
            self.fail(&format!("memory grew from {warm} KiB to {now} KiB: {sizes:?}"));
        }
    }

    fn note(&mut self, what: &'static str, told: String) {
        *self.tally.entry(what).or_default() += 1;
        self.story.push(told);
    }

    fn fail(&self, broken: &str) -> ! {
        println!("The last events:\n{}\nThe end of Tiphys's log:\n{}", self.judge.last_events(), self.rig.log_end());
        panic!("SOAK_SEED={}, step {}: {broken}\nThe step was: {}", self.seed, self.step, self.story.join("; "));
    }
}
