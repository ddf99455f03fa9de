use jiff::SignedDuration;
use tiphys_spec::OperationPhase;

use super::*;

/// Syncs a hook and an object. `fate` says of each write whether it takes effect, and whether it is answered.
fn sync(mut fate: impl FnMut() -> (bool, bool)) -> (OperationState, Vec<String>) {
    let mut world = World::new(json!({}));
    let hook = config_map("hook", "", &[("hook", "PreSync")]);
    world.declare(&[hook, config_map("a", "1", &[])]);
    let (mut run, mut now) = (Run::start(world.whole_sync(), NOW), NOW);
    run.aim(&world.spec, vec!["c1".into()]);
    loop {
        assert!(now.duration_since(NOW) < SignedDuration::from_secs(10), "the sync does not end");
        match world.step(&mut run, now) {
            Next::Done => return (run.state(), world.writes),
            Next::Wait(until) => now = until.filter(|until| *until > now).unwrap(),
            Next::Do { batches, .. } => {
                for effect in batches.concat() {
                    let (takes_effect, is_answered) = fate();
                    if takes_effect {
                        world.perform(&effect);
                    }
                    run.record(
                        &effect,
                        if is_answered { Outcome::Done } else { Outcome::Unanswered("down".into()) },
                        now,
                    );
                }
            }
        }
    }
}

#[test]
fn an_unanswered_write_neither_fails_the_sync_nor_repeats_a_hook() {
    for seed in 0..50 {
        let (mut random, mut left) = (fastrand::Rng::with_seed(seed), 0..5);
        let (state, writes) =
            sync(|| if random.bool() && left.next().is_some() { (random.bool(), false) } else { (true, true) });
        assert_eq!(state.phase, OperationPhase::Succeeded, "{seed}");
        assert_eq!(writes, ["create hook", "create a"], "{seed}");
    }
}

#[test]
fn a_write_that_is_never_answered_fails_the_sync() {
    let (state, writes) = sync(|| (false, false));
    assert_eq!((state.phase, writes.len()), (OperationPhase::Failed, 0));
    assert!(state.message.ends_with("down"), "{}", state.message);
}
