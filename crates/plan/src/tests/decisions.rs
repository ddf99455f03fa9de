use tiphys_spec::{ApplicationStatus, HealthCode, OperationPhase, SyncCode};

use super::*;

fn decision(world: &mut World, last: Option<OperationState>, revision: &str, same_inputs: bool) -> Decision {
    let status = &ApplicationStatus { operation_state: last, ..ApplicationStatus::default() };
    let self_heal_delay = &|streak: i64| Duration::from_secs(streak.unsigned_abs() * 10);
    let plan = world.preview();
    decide(
        &plan,
        &Situation {
            spec: &world.spec,
            status,
            revisions: &[revision.to_owned()],
            same_inputs,
            floated: false,
            self_heal_delay,
        },
        NOW,
    )
}

/// Deployed at `c1`, with `a` changed by somebody since.
fn drifted(automated: Value) -> (World, OperationState) {
    let mut world = World::new(json!({"automated": automated}));
    world.declare(&[config_map("a", "1", &[]), config_map("b", "1", &[])]);
    let state = world.run(world.whole_sync(), || false);
    world.meddle(&ObjectKey::new("", "ConfigMap", "ns", "a"), &["data", "value"], "2");
    (world, state)
}

#[test]
fn a_floating_input_that_changed_counts_as_a_new_revision() {
    let (mut world, state) = drifted(json!({}));
    let status = &ApplicationStatus { operation_state: Some(state), ..ApplicationStatus::default() };
    let (plan, revisions, self_heal_delay) = (world.preview(), &["c1".to_owned()], &|_| Duration::ZERO);
    let situation =
        Situation { spec: &world.spec, status, revisions, same_inputs: true, floated: true, self_heal_delay };
    let Decision::Sync(operation) = decide(&plan, &situation, NOW) else { panic!("no sync") };
    assert!(operation.sync.unwrap().runs_hooks());
}

#[test]
fn drift_is_healed_only_with_self_heal_and_ever_more_slowly() {
    let (mut world, state) = drifted(json!({}));
    assert_eq!(decision(&mut world, Some(state.clone()), "c1", false), Decision::Idle);
    assert_eq!(decision(&mut world, Some(state.clone()), "c2", true), Decision::Idle);
    assert!(
        matches!(decision(&mut world, Some(state), "c2", false), Decision::Sync(operation) if operation.sync.as_ref().unwrap().runs_hooks())
    );

    let (mut world, state) = drifted(json!({"selfHeal": true}));
    let Decision::Sync(heal) = decision(&mut world, Some(state.clone()), "c1", false) else { panic!("no self-heal") };
    assert_eq!(
        json!(heal.sync.as_ref().unwrap().resources),
        json!([{"kind": "ConfigMap", "namespace": "ns", "name": "a"}])
    );
    let healed = OperationState { operation: *heal, ..state };
    assert_eq!(decision(&mut world, Some(healed), "c1", false), Decision::Wait(NOW + Duration::from_secs(10)));
}

#[test]
fn a_self_heal_names_no_more_than_can_be_stored_and_the_earliest_first() {
    let (mut world, state) = drifted(json!({"selfHeal": true}));
    let mut manifests = Vec::from_iter((0..1000).map(|n| config_map(&format!("{n:0200}"), "1", &[])));
    manifests.push(config_map("z", "1", &[("sync-wave", "-1")]));
    world.declare(&manifests);
    let Decision::Sync(heal) = decision(&mut world, Some(state), "c1", false) else { panic!("no self-heal") };
    let resources = heal.sync.unwrap().resources;
    assert_eq!((resources[0].name.as_str(), resources.len()), ("z", 413));
}

#[test]
fn a_failed_revision_is_not_tried_again_and_a_dry_run_is_no_attempt() {
    let (mut world, mut state) = drifted(json!({"selfHeal": true}));
    (state.phase, state.message) = (OperationPhase::Failed, "refused".into());
    assert_eq!(
        decision(&mut world, Some(state.clone()), "c1", false),
        Decision::Refuse("the sync to c1 failed: refused".into())
    );
    assert!(matches!(decision(&mut world, Some(state.clone()), "c2", true), Decision::Sync(_)));
    state.operation.sync.as_mut().unwrap().dry_run = true;
    assert!(matches!(decision(&mut world, Some(state), "c1", false), Decision::Sync(_)));
}

#[test]
fn an_emptied_source_is_pruned_only_if_allowed() {
    for (automated, expected) in
        [(json!({}), "Idle"), (json!({"prune": true}), "Refuse"), (json!({"prune": true, "allowEmpty": true}), "Sync")]
    {
        let (mut world, state) = drifted(automated);
        world.declare(&[config_map("hook", "", &[("hook", "PreSync")])]);
        let decision = format!("{:?}", decision(&mut world, Some(state), "c2", false));
        assert!(decision.starts_with(expected), "{decision}");
    }
}

#[test]
fn a_kind_that_cannot_be_listed_stays_in_the_inventory_and_stops_everything() {
    let (mut world, _) = drifted(json!({"prune": true}));
    world.declare(&[]);
    let service = ObjectKey::new("", "Service", "ns", "s");
    let (inventory, unreadable) =
        ([(service.clone(), "v1".into())].into(), [(service.kind, "forbidden".to_owned())].into());
    let observed = Observed { inventory, unreadable, ..world.observed() };
    let request = Request::preview(&world.policy);
    let plan = plan(&world.desired, &observed, &world.policy, &request, &mut world.memo);
    let report = plan.report(&observed, &world.policy, false);
    assert_eq!(
        (report.sync, report.health, report.resources[2].key().name),
        (SyncCode::Unknown, HealthCode::Unknown, service.name)
    );
    assert_eq!(
        report.notices,
        [Notice::new(Trouble::ComparisonError, "cannot read the objects of kind Service: forbidden")]
    );

    let mut run = Run::start(world.whole_sync(), NOW);
    let around = Surroundings {
        policy: &world.policy,
        request: &request,
        approved: None,
        awaiting_consumer: &Default::default(),
        settle_time: Duration::ZERO,
    };
    assert!(matches!(run.step(&plan, &around, NOW), Next::Done));
    assert_eq!(run.outline().phase, OperationPhase::Error);
    let finalizers = [tiphys_spec::names::RESOURCES_FINALIZER.to_owned()];
    assert!(matches!(teardown(&plan, &finalizers, NOW, None), Teardown::Stuck(_, effects) if effects.is_empty()));
}

#[test]
fn the_shortest_cycle_is_found_and_one_further_off_is_not_ours() {
    let edges = |name: &str| {
        let next = [("a", "b,c"), ("b", "d"), ("c", "a"), ("d", "c"), ("e", "a"), ("f", "f")]
            .into_iter()
            .find(|(from, _)| *from == name);
        dependencies(&json!({"tiphys.dev/depends-on": next.map_or("", |(_, to)| to)}))
    };
    let cycle = |start| dependency_cycle(start, edges).map(|names| names.join(" "));
    assert_eq!(
        [cycle("a"), cycle("b"), cycle("e"), cycle("f")],
        [Some("a c a".into()), Some("b d c a b".into()), None, Some("f f".into())]
    );
}
