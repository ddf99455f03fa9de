//! What sources offer to be set.

use serde_json::{Value, json};
use tiphys_source::Snapshot;

use super::{World, source};
use crate::Details;

async fn details(world: &World, at: &Snapshot, fields: Value) -> Details {
    let values = source(json!({"path": "", "ref": "values"}));
    world.renderer.details(&world.request(&[(&source(fields), at.clone()), (&values, at.clone())])).await.unwrap()
}

#[tokio::test]
async fn each_kind_of_source_is_found_and_says_what_it_offers() {
    let world = World::new();
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p"},
        "spec": {"containers": [{"name": "a", "image": "web:1"}], "initContainers": [{"name": "b", "image": "init"}]}});
    let defaults = "image: {tag: 1, name: web}\nports: [{open: yes}]\nnone: {}\n";
    let files = [
        ("chart/Chart.yaml", "name: web"),
        ("chart/values.yaml", defaults),
        ("chart/env/values-prod.yml", "image: {tag: two}"),
        ("shared.yaml", "replicas: 3"),
        ("both/Chart.yaml", "name: both"),
        ("both/Kustomization", "resources: [pod.json]"),
        ("both/pod.json", &pod.to_string()),
        ("plain/a.txt", "a"),
        ("root.cue", "b"),
    ];
    let at = world.commit(&files).await;

    let chosen = json!({"valueFiles": ["env/values-prod.yml", "$values/shared.yaml", "absent.yaml"]});
    let Details::Helm(chart) = details(&world, &at, json!({"path": "chart", "helm": chosen})).await else { panic!() };
    assert_eq!((&*chart.name, &*chart.defaults), ("web", defaults));
    assert_eq!(chart.files, ["env/values-prod.yml", "values.yaml"]);
    let parameters = json!({"image.name": "web", "image.tag": "two", "ports[0].open": "true", "replicas": "3"});
    assert_eq!(json!(chart.parameters), parameters);
    let built = details(&world, &at, json!({"path": "both", "kustomize": {"images": ["web:2"]}})).await;
    assert_eq!(built, Details::Kustomize(["init".into(), "web:2".into()].into()));

    let dynamic = json!({"command": ["sh", "-c", r#"echo "[{\"name\": \"$(cat root.cue)\", \"array\": [\"x\"]}]""#]});
    let parameters = json!({"static": [{"name": "a", "required": true, "string": true}], "dynamic": dynamic});
    let spec = json!({"discover": {"fileName": "*.cue"}, "generate": {"command": ["true"]}, "parameters": parameters});
    let _sidecar = world.sidecar("cue", spec).await;
    assert_eq!(details(&world, &at, json!({"path": "plain"})).await, Details::Directory);
    let Details::Plugin(announced) = details(&world, &at, json!({"path": "."})).await else { panic!() };
    let announced: Vec<_> = announced.iter().map(|it| (&*it.name, it.required, &*it.string, it.array.len())).collect();
    assert_eq!(announced, [("b", false, "", 1), ("a", true, "true", 0)]);

    let found = world.renderer.discover(&world.request(&[(&source(json!({"path": ""})), at)])).await.unwrap();
    assert_eq!(json!(found), json!({".": "Plugin", "both": "Kustomize", "chart": "Helm"}));
}
