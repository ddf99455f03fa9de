//! Objects that are matched by their names.

use super::*;

#[test]
fn each_object_with_a_random_name_keeps_the_live_name_that_starts_like_it() {
    let render = |random: &str| {
        let mut world = World::new(json!({}));
        world.declare(&["api", "app", "db"].map(|stem| config_map(&format!("{stem}-{random}"), stem, &[])));
        world.desired
    };
    let mut world = World::new(json!({}));
    for target in &render("mmm").targets {
        world.apply(target);
    }
    let inventory = world.objects.keys().map(|key| (key.clone(), "v1".into())).collect();
    let kept = render("zzz").keeping_random_values(&render("aaa"), &Observed { inventory, ..world.observed() }, "app");
    let outline = |target: &Arc<Target>| format!("{} {}", target.key.name, target.body.unpack()["data"]["value"]);
    assert_eq!(
        Vec::from_iter(kept.targets.iter().map(outline)),
        [r#"api-mmm "api""#, r#"app-mmm "app""#, r#"db-mmm "db""#]
    );
}

#[test]
fn a_claim_is_an_orphan_once_its_stateful_set_is_gone() {
    let mut world = World::new(json!({}));
    let claims = ["my-data-my-db-0", "data-db-0", "data-enemy-db-0"].map(|name| ("PersistentVolumeClaim", name));
    for (kind, name) in claims.into_iter().chain([("StatefulSet", "my-db")]) {
        world.store(json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "namespace": "ns"}}));
    }
    let found = orphans(&Vec::from_iter(world.objects.values()), &world.desired, &world.policy, |_| true);
    assert_eq!(Vec::from_iter(found.iter().map(|live| &live.key.name)), ["data-db-0", "data-enemy-db-0", "my-db"]);
}
