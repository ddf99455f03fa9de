//! What must not be deleted.

use tiphys_spec::{OperationPhase, Settings, names};

use super::*;

fn of_kind(kind: &str, mut object: Value) -> Value {
    object["kind"] = kind.into();
    object
}

impl World {
    /// Makes these the live objects, as if they had been synced.
    fn deploy(&mut self, manifests: &[Value]) {
        self.declare(manifests);
        self.desired.targets.clone().iter().for_each(|target| self.apply(target));
    }

    fn action_on(&mut self, kind: &str) -> Action {
        self.preview().entries.into_iter().find(|entry| entry.key.kind.kind == kind).unwrap().action
    }
}

fn namespace() -> Value {
    of_kind("Namespace", config_map("ns", "", &[]))
}

fn claim_as_hook(phase: &str) -> Value {
    of_kind("PersistentVolumeClaim", config_map("data", "", &[("hook", phase)]))
}

#[test]
fn a_terminated_sync_deletes_a_running_hook_unless_it_holds_data() {
    for (kind, expected) in [("Pod", &["delete data"][..]), ("PersistentVolumeClaim", &[])] {
        let mut world = World::new(json!({}));
        let mut hook = of_kind(kind, claim_as_hook("PreSync"));
        hook["status"] = json!({"phase": "Pending"});
        world.declare(&[hook]);
        let mut run = Run::start(world.whole_sync(), NOW);
        run.aim(&world.spec, vec!["c1".into()]);
        for _ in 0..9 {
            match world.step(&mut run, NOW) {
                Next::Wait(_) => run.end("terminated"),
                Next::Done => break,
                Next::Do { batches, .. } => batches.concat().iter().for_each(|effect| {
                    world.perform(effect);
                    run.record(effect, Outcome::Done, NOW);
                }),
            }
        }
        assert_eq!(run.outline().phase, OperationPhase::Failed, "{kind}");
        assert_eq!(world.writes[1..], *expected, "{kind}");
    }
}

#[test]
fn a_failed_delete_hook_that_holds_data_stays() {
    let mut world = World::new(json!({}));
    let mut hook = claim_as_hook("PreDelete");
    hook["status"] = json!({"phase": "Lost"});
    world.deploy(&[hook]);
    let plan = world.plan(&Request::deletion(&world.policy));
    let next = teardown(&plan, &[names::PRE_DELETE_FINALIZER.into()], NOW, None);
    assert!(matches!(&next, Teardown::Stuck(_, effects) if effects.is_empty()), "{next:?}");
}

#[test]
fn cleaning_up_after_delete_hooks_obeys_the_project() {
    for (project, expected) in [(ProjectSpec::allow_all(), "Do"), (ProjectSpec::default(), "Remove")] {
        let mut world = World::new(json!({}));
        world.deploy(&[config_map("a", "", &[("hook", "PostDelete"), ("hook-delete-policy", "HookSucceeded")])]);
        world.policy.project = Arc::new(project);
        let plan = world.plan(&Request::deletion(&world.policy));
        let next = format!("{:?}", teardown(&plan, &[names::POST_DELETE_CLEANUP_FINALIZER.into()], NOW, None));
        assert!(next.starts_with(expected), "{next}");
    }
}

#[test]
fn a_namespace_stays_for_a_hook_that_is_still_declared() {
    let mut world = World::new(json!({}));
    world.deploy(&[namespace(), claim_as_hook("PreSync")]);
    world.declare(&[claim_as_hook("PreSync")]);
    assert_eq!(world.action_on("Namespace"), Action::Hold(Hold::InUse));
    world.declare(&[]);
    assert_eq!(world.action_on("Namespace"), Action::Prune { confirm: false });
}

#[test]
fn a_namespace_needs_the_approval_that_its_content_needs() {
    let mut world = World::new(json!({}));
    world.deploy(&[namespace(), config_map("a", "", &[("sync-options", "Prune=confirm,PruneLast=true")])]);
    world.declare(&[]);
    assert_eq!(world.action_on("Namespace"), Action::Prune { confirm: true });
}

#[test]
fn a_definition_that_its_chart_gave_the_tracking_label_is_not_pruned() {
    let mut world = World::new(json!({}));
    let by_label = [("application.resourceTrackingMethod".to_owned(), "label".to_owned())];
    world.policy.settings = Arc::new(Settings::parse(&by_label.into()));
    world.deploy(&[json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": "lamps.example.com", "labels": {names::INSTANCE_LABEL: "app"}}})]);
    world.declare(&[]);
    assert_eq!(world.action_on("CustomResourceDefinition"), Action::Hold(Hold::Definition));
}

#[test]
fn never_to_be_recreated_beats_force() {
    let cases = [("Force=true", Immutable::Recreate), ("Force=true,Recreate=Never", Immutable::Fail)];
    for (options, expected) in cases {
        let mut world = World::new(json!({}));
        world.declare(&[config_map("a", "", &[("sync-options", options)])]);
        assert!(matches!(world.action_on("ConfigMap"), Action::Apply(way) if way.immutable == expected), "{options}");
    }
}
