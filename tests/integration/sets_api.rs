//! ApplicationSets through the API.

use std::io::{BufRead, BufReader};
use std::time::Duration;

use serde_json::{Value, json};
use tiphys_object::Fields;

use crate::harness::*;
use crate::resources::cli;

const SETS: &str = "/api/v1/applicationsets";

fn list(names: &str) -> Value {
    json!({"list": {"elements": Vec::from_iter(names.chars().map(|name| json!({"name": name})))}})
}

fn set(t: &Case, project: &str, generator: Value) -> Value {
    let spec = t.application("", "app", &format!("project: '{project}'"))["spec"].take();
    json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet", "metadata": {"name": "shop"},
        "spec": {"generators": [generator], "template": {"metadata": {"name": "{{name}}"}, "spec": spec}}})
}

fn names(objects: &[Value]) -> String {
    objects.iter().map(|it| it.text(&["metadata", "name"])).collect()
}

#[test]
fn a_set_is_previewed_created_watched_approved_and_deleted() {
    let t = Case::new();
    t.push(&[config_map("a", "1")]);
    let file = t.folder.path().join("set.yaml");
    let with_file = |letters: &str, command: &str| {
        std::fs::write(&file, set(&t, "default", list(letters)).to_string()).unwrap();
        cli(&t, &format!("appset {command} {}", file.display()))
    };
    let made = || names(&t.api.list("Application", &t.home).unwrap());
    let watch = t.request(&t.admin_token(), "GET", "/api/v1/stream/applicationsets?projects=default");
    assert_eq!(names(yaml(&with_file("ba", "generate -o json")).items(&[])), "ba");
    assert_says(with_file("q", "create --dry-run -o json"), &[r#""kind": "Application""#]);
    let copied = yaml(&format!(
        "{{apiVersion: v1, kind: Secret, stringData: {{name: far, server: 'https://127.0.0.1:1'}},
          metadata: {{name: far, namespace: {}, labels: {{argocd.argoproj.io/secret-type: cluster}},
            annotations: {{kapp.k14s.io/original: token, note: plain}}}}}}",
        t.home
    ));
    t.api.apply(&copied, "test").unwrap();
    let by_cluster = set(
        &t,
        "default",
        json!({"clusters": {"selector": {"matchLabels": {"argocd.argoproj.io/secret-type": "cluster"}}}}),
    );
    let by_cluster = with(
        by_cluster,
        "spec: {goTemplate: true, template: {metadata: {name: far, annotations: {all: '{{toJson .metadata.annotations}}'}}}}",
    );
    let preview = || t.rest("POST", &format!("{SETS}/generate"), json!({"applicationSet": by_cluster})).1;
    t.until("the cluster", || preview()["applications"][0].is_object());
    assert_eq!(preview()["applications"][0].annotation("all"), Some(r#"{"note":"plain"}"#));
    assert!(made().is_empty() && t.api.list("ApplicationSet", &t.home).unwrap().is_empty());

    assert_says(with_file("abcdefgh", "create"), &["shop"]);
    let events = BufReader::new(watch.send().unwrap()).lines().map(|line| yaml(&line.unwrap())["result"].take());
    let mut events = events.map(|it| it.text(&["type"]).to_owned());
    assert_eq!(events.next().unwrap(), "ADDED");
    let tree = || t.rest("GET", &format!("{SETS}/shop/resource-tree"), ()).1["nodes"].take();
    t.until("the Applications", || tree()[7]["parentRefs"][0]["name"] == "shop");
    let create = |letters| t.rest("POST", SETS, set(&t, "default", list(letters))).0;
    assert_eq!([create("abcdefgh"), create("a")], [200, 400]);
    assert_says(cli(&t, "appset list") + &cli(&t, "appset get shop"), &["shop", "default"]);
    assert_eq!(t.rest("GET", &format!("{SETS}?selector=team%3Dred"), ()).1.items(&["items"]).len(), 0);

    with_file("a", "create --upsert");
    assert_eq!(events.next().unwrap(), "MODIFIED");
    let shown = || {
        let set = t.rest("GET", &format!("{SETS}/shop"), ()).1;
        let withheld = set.items(&["status", "conditions"]).iter().find(|it| it["type"] == "DeletionWithheld");
        withheld.map_or("", |it| it.text(&["message"])).to_owned()
    };
    t.until("the withheld deletion", || shown().contains("7 of 8"));
    let outdated = shown();
    with_file("ab", "create --upsert");
    t.until("the other deletion", || shown().contains("6 of 8"));
    let approve = |approval: String| t.rest("POST", &format!("{SETS}/shop/approve"), json!({"approval": approval})).0;
    assert_eq!((approve(outdated), made()), (400, "abcdefgh".into()));
    assert_eq!(approve(shown()), 200);
    t.until("the deletion", || made() == "ab");
    assert_says(t.rest("GET", &format!("{SETS}/shop/events"), ()).1, &["admin created", "admin updated"]);

    cli(&t, "appset delete shop --yes --wait");
    assert!(events.any(|it| it == "DELETED"));
    assert_eq!(t.rest("GET", &format!("{SETS}/shop"), ()).0, 404);
}

#[test]
fn every_replica_tells_a_late_watch_that_a_set_is_gone() {
    let mut t = Case::new();
    t.kill();
    let replicas = [(); 2].map(|()| {
        t.start_with(&["--leader-elect"]);
        let folder = std::mem::replace(&mut t.folder, tiphys_sandbox::Folder::new("test").unwrap());
        (t.addresses.clone(), t.controller.take(), folder)
    });
    let nobody = t.account("nobody", "");
    let first_event = |t: &Case, token: &str, seconds| {
        let watch = t.request(token, "GET", "/api/v1/stream/applicationsets?name=shop");
        let watch = watch.timeout(Duration::from_secs(seconds)).send().ok()?;
        Some(yaml(&BufReader::new(watch).lines().next()?.ok()?).text(&["result", "type"]).to_owned())
    };
    // One of the two works on the set.
    for [deleting, watching] in [[0, 1], [1, 0]] {
        t.addresses = replicas[watching].0.clone();
        assert_eq!(t.rest("POST", SETS, set(&t, "default", list(""))).0, 200);
        t.until("the set", || first_event(&t, &t.admin_token(), 30).unwrap() == "ADDED");
        t.addresses = replicas[deleting].0.clone();
        cli(&t, "appset delete shop --yes --wait");
        t.addresses = replicas[watching].0.clone();
        t.until("the deletion", || first_event(&t, &t.admin_token(), 30).unwrap() == "DELETED");
    }
    assert_eq!(first_event(&t, &nobody, 1), None);
}

#[test]
fn a_team_reaches_only_its_own_project() {
    let mut t = Case::new();
    t.push_files(&[("envs/a.json", r#"{"name": "a"}"#)]);
    let other = t.git.repo("other").unwrap();
    other.commit(&[("envs/b.json", r#"{"name": "b"}"#)]).unwrap();
    let put = |api_version: &str, kind: &str, rest: &str| {
        let head = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "team", "namespace": t.home}});
        t.api.apply(&with(head, rest), "test").unwrap();
    };
    put("argoproj.io/v1alpha1", "AppProject", &format!("spec: {{sourceRepos: ['{}']}}", t.repo.url()));
    put("v1", "Secret", "stringData: {token: hunter2}");
    let (admin, team) = (t.admin_token(), t.account("team", "p, team, applicationsets, *, team/*, allow"));
    let generate = |token: &str, project: &str, generator: Value| {
        let body = json!({"applicationSet": set(&t, project, generator)});
        let (status, reply) = t.rest_as(token, "POST", &format!("{SETS}/generate"), body);
        format!("{status} {}{}", names(reply.items(&["applications"])), reply.text(&["message"]))
    };
    let git = |url: &str| json!({"git": {"repoURL": url, "revision": "main", "files": [{"path": "envs/*.json"}]}});
    assert_eq!(generate(&team, "team", git(t.repo.url())), "200 a");
    assert_eq!(generate(&admin, "team", git(other.url())), "200 b");
    assert_says(generate(&team, "team", git(other.url())), &["400", "sourceRepos"]);
    assert_eq!([&admin, &team].map(|it| generate(it, "team", json!({"clusters": {}}))), ["200 in-cluster", "200 "]);
    let host = format!("http://{}", t.addresses[1]);
    let gitea = format!(
        "pullRequest: {{gitea: {{owner: a, repo: b, api: '{host}', tokenRef: {{secretName: team, key: token}}}}}}"
    );
    assert_says(generate(&team, "team", yaml(&gitea)), &["400", "allowed.scm.providers"]);
    t.settings("argocd-cmd-params-cm", json!({"applicationsetcontroller.allowed.scm.providers": host}));

    assert_says(generate(&team, "default", list("a")), &["403"]);
    assert_says(generate(&team, "team", with(list("a"), "list: {template: {spec: {project: default}}}")), &["403"]);
    for templated in ["project: '{{name}}'", "'{{name}}': default"] {
        let generator = with(list("a"), &format!("list: {{template: {{spec: {{{templated}}}}}}}"));
        assert_says(generate(&admin, "team", generator), &["400", "templated"]);
    }
    assert_says(generate(&admin, "absent", list("a")), &["400", "does not exist"]);
    assert_says(generate(&admin, "team", json!({})), &["400", "generators[0]"]);

    let get = || t.rest_as(&team, "GET", &format!("{SETS}/shop"), ());
    let missing = get();
    assert_eq!(t.rest("POST", SETS, set(&t, "default", list(""))).0, 200);
    assert_eq!((missing.0, get()), (404, missing.clone()));
    assert_eq!(t.rest_as(&team, "GET", SETS, ()).1.items(&["items"]).len(), 0);
    assert_eq!(t.rest_as(&team, "POST", &format!("{SETS}?upsert=true"), set(&t, "team", list(""))).0, 403);
    assert_eq!(t.rest_as(&team, "DELETE", &format!("{SETS}/shop"), ()).0, 404);
    assert_eq!(names(&t.api.list("ApplicationSet", &t.home).unwrap()), "shop");

    let body = json!({"applicationSet": set(&t, "team", yaml(&gitea))});
    t.restart();
    let refusal = t.rest_as(&team, "POST", &format!("{SETS}/generate"), body).1;
    assert_says(refusal, &["beyond the Secrets of the project"]);
}
