use tiphys_spec::{SetPolicy, names};

use super::*;

const POLICIES: [&str; 4] = ["sync", "create-only", "create-update", "create-delete"];

impl World {
    fn approve(&mut self, value: &str) -> &mut Self {
        self.set.put(&["metadata", "annotations", names::DELETION_APPROVED], value.into());
        self
    }

    fn owners(&self, name: &str) -> Vec<&str> {
        self.applications[name].items(&["metadata", "ownerReferences"]).iter().map(|it| it.text(&["kind"])).collect()
    }
}

#[test]
fn any_history_comes_to_rest_within_its_policy_and_leaves_strangers_alone() {
    let rules =
        ["", "{jsonPointers: [/spec/source, /spec/syncPolicy/automated]}", "{jqPathExpressions: ['.spec.info[]?']}"];
    let edits = [
        "spec: {source: {path: other, helm: {}}}",
        "spec: {syncPolicy: {automated: {}}, info: [{name: k, value: v}]}",
        "metadata: {labels: {kept: x, other: x}, finalizers: [post-delete-finalizer.argocd.argoproj.io]}",
        "metadata: {ownerReferences: null}",
        "metadata: {ownerReferences: [{kind: ApplicationSet, name: other, uid: other, controller: true}]}",
    ];
    for seed in 0..150 {
        let mut random = fastrand::Rng::with_seed(seed);
        let rule = random.choice(rules).unwrap();
        let mut world =
            World::new(&format!("preservedFields: {{labels: [kept]}}, ignoreApplicationDifferences: [{rule}]"));
        for _ in 0..5 {
            let [asked, allowed] = [(); 2].map(|()| random.choice(POLICIES).unwrap());
            world.set["spec"]["syncPolicy"] =
                json!({"applicationsSync": asked, "preserveResourcesOnDeletion": random.bool()});
            (world.controller.policy, world.controller.policy_override) = (allowed.parse().unwrap(), random.bool());
            let asked: SetPolicy = asked.parse().unwrap();
            let may = if world.controller.policy_override { asked } else { asked.and(world.controller.policy) };
            // A capital gives no valid name.
            let names: String = "abcdE".chars().filter(|_| random.bool()).collect();
            world.list(&names);
            if let Some(name) = random.choice(world.applications.keys()).cloned() {
                world.edit(&name, random.choice(edits).unwrap());
            }
            let before = world.applications.clone();
            world.settle();
            for (name, old) in &before {
                let is_foreign = old["metadata"]["ownerReferences"][0]["uid"] == "other";
                match world.applications.get(name) {
                    Some(new) if is_foreign => assert_eq!(new, old, "seed {seed}"),
                    Some(new) => assert!(may.update || new["spec"] == old["spec"], "seed {seed}"),
                    None => assert!(
                        may.delete && !is_foreign && !names.contains(['E', name.as_bytes()[0].into()]),
                        "seed {seed}"
                    ),
                }
            }
            assert!(names.chars().all(|name| name == 'E' || world.names().contains(name)), "seed {seed}");
            assert_eq!(world.status.effective_policy, may.to_string());
            assert_eq!(world.condition("PolicyRestricted").is_empty(), may == asked);
            let status = world.status.clone();
            assert_eq!((world.round(), world.status.clone()), (None, status), "seed {seed}");
        }
    }
}

#[test]
fn an_approval_covers_only_the_change_that_was_withheld_when_it_came() {
    let mut world = World::new("");
    world.list("abcdefgh").approve("early").settle();
    assert!(world.list("ab").settle().is_empty());
    assert_eq!(world.withheld().len(), 6);
    assert_says(world.condition("DeletionWithheld"), "6 of 8");
    assert!(world.approve("for six").list("a").settle().is_empty());
    assert!(world.approve("2020-01-01T00:00:00Z").settle().is_empty());
    assert_eq!(world.approve("for seven").settle().len(), 7);
    world.list("abcdefgh").settle();
    assert!(world.list("a").settle().is_empty());
    world.set.pull(&["metadata", "annotations", names::DELETION_APPROVED]);
    assert!(world.settle().is_empty());
    assert_eq!(world.approve("for seven").settle().len(), 7);
    assert_eq!(world.set["metadata"]["annotations"], json!({names::DELETION_APPROVED: "for seven"}));
}

#[test]
fn renaming_everything_needs_approval_although_the_new_names_double_the_set() {
    let mut world = World::new("");
    world.list("abcdef").settle();
    world.list("uvwxyz").settle();
    world.list("tuvwxyz").settle();
    assert_eq!(world.names(), "abcdeftuvwxyz");
    world.approve("yes").settle();
    assert_eq!(world.names(), "tuvwxyz");
}

#[test]
fn a_refused_create_holds_back_deletions_and_an_invalid_application_only_itself() {
    let mut world = World::new("template: {spec: {project: '{{ if eq .name \"x\" }}absent{{ end }}'}}");
    world.list("ab").settle();
    world.refused.insert("c".into(), "quota".into());
    assert!(world.list("ac").settle().is_empty());
    assert_eq!(world.withheld(), ["delete b", "create c"]);
    world.refused.clear();
    assert_eq!(world.list("accx").settle(), ["Create c", "Delete b"]);
    assert_says(world.condition("ErrorOccurred"), "c: duplicate name; only the first counts; x: no such project");
}

#[test]
fn the_anchor_follows_the_policy_even_while_a_generator_fails() {
    let mut world = World::new("");
    world.list("a").settle();
    world.set["spec"]["generators"] = json!([{}]);
    world.controller.policy = SetPolicy::CREATE_ONLY;
    assert_eq!(world.settle(), ["Secure a"]);
    assert_eq!(world.owners("a"), ["ApplicationSet", "Namespace"]);
    assert_eq!(without_anchor(&world.applications["a"]["metadata"]), None);
    world.controller.policy = SetPolicy::SYNC;
    world.settle();
    assert_eq!(world.owners("a"), ["ApplicationSet"]);
}

#[test]
fn without_an_anchor_a_finalizer_lets_the_applications_go_free() {
    let mut world = World { namespace_uid: None, ..World::new("syncPolicy: {applicationsSync: create-update}") };
    world.list("a").settle();
    assert_eq!(world.set["metadata"]["finalizers"], json!([names::RESOURCES_FINALIZER]));
    world.set["metadata"]["deletionTimestamp"] = "now".into();
    assert_eq!(world.settle(), ["Secure a"]);
    assert_eq!((world.owners("a").len(), &world.set["metadata"]["finalizers"]), (0, &json!([])));
}

#[test]
fn resources_are_preserved_when_that_is_asked_for_in_the_change_that_deletes() {
    for finalizer in [names::RESOURCES_FINALIZER, names::BACKGROUND_FINALIZER] {
        let mut world = World::new("");
        world.list("a").settle();
        world.edit("a", &format!("metadata: {{finalizers: [{finalizer}]}}"));
        world.set["spec"]["syncPolicy"] = json!({"preserveResourcesOnDeletion": true});
        assert_eq!(world.list("").settle(), ["Secure a", "Delete a"], "{finalizer}");
    }
}

#[test]
fn an_ignored_list_item_stays_until_something_else_in_its_list_changes() {
    let rule = "{jqPathExpressions: ['.spec.info[] | select(.name == \"hand\")']}";
    let spec = format!("ignoreApplicationDifferences: [{rule}], template: {{spec: {{info: [{{name: k, value: a}}]}}}}");
    let mut world = World::new(&spec);
    world.list("a").settle();
    world.edit("a", "spec: {source: {path: other}, info: [{name: hand, value: x}, {name: k, value: a}]}");
    world.edit("a", "metadata: {annotations: {argocd.argoproj.io/refresh: hard, other: x}}");
    assert_eq!(world.settle(), ["Update a"]);
    assert_eq!(world.applications["a"].items(&["spec", "info"]).len(), 2);
    assert_eq!(world.applications["a"]["metadata"]["annotations"], json!({names::REFRESH: "hard"}));
    world.set["spec"]["template"]["spec"]["info"][0]["value"] = "b".into();
    world.settle();
    assert_eq!(world.applications["a"]["spec"]["info"], read("[{name: k, value: b}]"));
}

#[test]
fn a_dry_run_only_says_what_it_would_do() {
    let mut world = World::new("");
    world.list("a").settle();
    world.controller.dry_run = true;
    assert!(world.list("b").settle().is_empty());
    assert_eq!(world.withheld(), ["delete a", "create b"]);
}
