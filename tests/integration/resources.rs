//! An application's single resources through the API: changes, actions, logs, events and links.

use std::io::{BufRead, BufReader};

use serde_json::{Value, json};
use tiphys_object::Fields;

use crate::harness::*;

const MERGE: &str = "patchType=application/merge-patch%2Bjson";
const STEPS: &str = "patchType=application/json-patch%2Bjson";

/// What the stock CLI prints for a line of words that must succeed.
#[track_caller]
pub fn cli(t: &Case, line: &str) -> String {
    let output = t.argocd(&Vec::from_iter(line.split(' ')));
    assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// The address of a resource, written as `group/Kind/name`, with `route` after `/resource`.
fn at(t: &Case, route: &str, resource: &str) -> String {
    let [group, kind, name] = Vec::from_iter(resource.split('/'))[..] else { panic!("{resource}") };
    let query = format!("namespace={}&group={group}&version=v1&kind={kind}&resourceName={name}", t.name);
    format!("/api/v1/applications/{}/resource{route}?{query}", t.name)
}

fn edit_project(t: &Case, patch: &str) {
    t.api.patch("AppProject", &t.home, "default", &yaml(patch), "test").unwrap();
}

#[test]
fn a_resource_is_changed_only_within_the_tree_the_project_and_the_policy() {
    let t = Case::new();
    let secret = yaml("{apiVersion: v1, kind: Secret, metadata: {name: s}, data: {key: aHVudGVyMg==}}");
    t.deploy(
        &[config_map("a", "1"), config_map("b", "1"), secret, deployment("web", "")],
        "syncPolicy: {automated: {}}",
    );
    t.put(config_map("stray", "1"));
    let patch = |token: &str, resource, kind: &str, patch: &str| {
        t.rest_as(token, "POST", &format!("{}&{kind}", at(&t, "", resource)), patch)
    };
    let (admin, change) = (t.admin_token(), r#"{"data":{"value":"2"}}"#);
    assert_says(
        cli(&t, &format!("app get-resource {} --kind ConfigMap --resource-name a -o yaml", t.name)),
        &["value:"],
    );
    cli(&t, &format!("app patch-resource {} --kind ConfigMap --resource-name a --patch {change}", t.name));
    assert_eq!(t.value("a"), "2");
    assert_eq!(patch(&admin, "/ConfigMap/stray", MERGE, change).0, 400);
    assert_eq!(patch(&admin, "/ConfigMap/a", "patchType=merge", change).0, 400);

    let copy = r#"[{"op": "copy", "from": "/data/key", "path": "/metadata/annotations/key"}]"#;
    let replies = [
        (200, t.rest("GET", &at(&t, "", "/Secret/s"), ())),
        (200, patch(&admin, "/Secret/s", MERGE, r#"{"stringData": {"more": "x"}}"#)),
        (400, patch(&admin, "/Secret/s", MERGE, r#"{"data": {"key": "++++++++"}}"#)),
        (400, patch(&admin, "/Secret/s", STEPS, copy)),
        (400, patch(&admin, "/Secret/s", STEPS, r#"[{"op": "add", "path": "/type", "value": 1}]"#)),
    ];
    for (expected, (status, reply)) in replies {
        assert!(status == expected && !reply.to_string().contains("aHVudGVyMg"), "{status}: {reply}");
    }
    assert_eq!(t.get("Secret", "s")["data"], json!({"key": "aHVudGVyMg==", "more": "eA=="}));

    let rules =
        ["update", "delete", "update//ConfigMap/*/b"].map(|it| format!("p, dev, applications, {it}, */*, allow"));
    let dev = t.account("dev", &rules.join("\n"));
    assert_eq!(["/ConfigMap/a", "/ConfigMap/b"].map(|it| patch(&dev, it, MERGE, change).0), [403, 200]);
    assert_eq!(t.rest_as(&dev, "DELETE", &at(&t, "", "/ConfigMap/b"), ()).0, 403);

    cli(&t, &format!("app delete-resource {} --kind Deployment --resource-name web --orphan", t.name));
    t.until("the Deployment to go", || t.get("Deployment", "web").is_null());
    assert_eq!(t.api.list("ReplicaSet", &t.name).unwrap().len(), 1);
    let events = || t.rest("GET", &format!("/api/v1/applications/{}/events", t.name), ()).1.to_string();
    t.until("the record", || ["admin deleted resource", "dev patched resource"].iter().all(|it| events().contains(it)));

    edit_project(&t, "spec: {orphanedResources: {}}");
    t.until("the orphan", || patch(&admin, "/ConfigMap/stray", MERGE, change).0 == 200);
    let accounts = "[{server: '*', namespace: '*', defaultServiceAccount: nobody}]";
    edit_project(&t, &format!("spec: {{destinationServiceAccounts: {accounts}}}"));
    t.settings("argocd-cm", json!({"application.sync.impersonation.enabled": "true"}));
    t.until("impersonation", || patch(&admin, "/ConfigMap/a", MERGE, change).1.to_string().contains(":nobody"));
    edit_project(&t, "spec: {namespaceResourceBlacklist: [{group: '', kind: ConfigMap}]}");
    t.until("the project", || t.rest("GET", &at(&t, "", "/ConfigMap/a"), ()).0 != 200);
}

const OWN_ACTIONS: &str = r#"
discovery.lua: "return {copy = {params = {{name = 'to'}}}}"
definitions:
  - name: copy
    action.lua: |
      local copy = {apiVersion = "v1", kind = actionParams.kind or "ConfigMap", metadata = {name = actionParams.to}}
      copy.data = copy.kind == "ConfigMap" and obj.data or nil
      obj.metadata.annotations.copied = actionParams.to
      return {{operation = "create", resource = copy}, {operation = "patch", resource = obj}}
"#;

#[test]
fn actions_change_and_create_what_the_project_permits_and_links_see_no_secret() {
    let t = Case::new();
    let links = "[{title: it, url: 'https://example.com/{{ .project.metadata.name }}/{{ .resource.data.key }}', \
                 if: 'resource.kind == \"Secret\"'}]";
    t.settings(
        "argocd-cm",
        json!({"resource.customizations.actions.ConfigMap": OWN_ACTIONS, "resource.links": links,
            "resource.customizations": json!({"Secret": {"actions": OWN_ACTIONS}}).to_string(),
            "application.links": "[{title: it, url: 'https://example.com/{{ .cluster.name }}/{{ .app.metadata.name }}'}]"}),
    );
    let secret = yaml("{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {key: hunter2}}");
    let cron = json!({"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "nightly"},
        "spec": {"schedule": "0 0 * * *", "jobTemplate": {"spec": hook("", "", "stuck")["spec"]}}});
    t.deploy(&[config_map("a", "1"), secret, cron, deployment("web", "")], "syncPolicy: {automated: {}}");
    let run = |token: &str, [group, kind, name]: [&str; 3], action: &str, given: &[(&str, &str)]| {
        let given: Value = given.iter().map(|(name, value)| json!({"name": name, "value": value})).collect();
        let body = json!({"name": t.name, "namespace": t.name, "group": group, "version": "v1", "kind": kind,
            "resourceName": name, "action": action, "resourceActionParameters": given});
        t.rest_as(token, "POST", &format!("/api/v1/applications/{}/resource/actions/v2", t.name), body).0
    };
    let (admin, web, a) = (t.admin_token(), ["apps", "Deployment", "web"], ["", "ConfigMap", "a"]);

    assert_says(cli(&t, &format!("app actions list {} --kind Deployment", t.name)), &["restart", "scale"]);
    cli(&t, &format!("app actions run {} restart --kind Deployment --resource-name web", t.name));
    assert_says(&t.get("Deployment", "web")["spec"]["template"]["metadata"], &["restartedAt"]);
    let dev = t.account("dev", "p, dev, applications, action/apps/Deployment/scale, default/*, allow");
    let scale = |count| run(&dev, web, "scale", &[("replicas", count)]);
    assert_eq!([scale("2"), scale("many"), run(&dev, web, "restart", &[])], [200, 400, 403]);
    assert_eq!(t.get("Deployment", "web")["spec"]["replicas"], 2);

    assert_eq!(t.rest("POST", &at(&t, "/actions", "batch/CronJob/nightly"), "create-job").0, 200);
    let job = t.api.list("Job", &t.name).unwrap()[0].text(&["metadata", "name"]).to_owned();
    t.until("the Job in the tree", || run(&admin, ["batch", "Job", &job], "terminate", &[]) == 200);
    assert_says(&t.get("Job", &job)["status"], &["ManuallyTerminated"]);

    let listed = t.rest("GET", &at(&t, "/actions", "/ConfigMap/a"), ()).1;
    assert_eq!(listed, json!({"actions": [{"name": "copy", "params": [{"name": "to"}]}]}));
    assert_eq!(run(&admin, a, "copy", &[("to", "b")]), 200);
    assert_eq!(run(&admin, a, "copy", &[("to", "Bad Name")]), 400);
    assert_eq!(run(&admin, ["", "Secret", "s"], "copy", &[("to", "c")]), 400);
    edit_project(&t, "spec: {clusterResourceWhitelist: []}");
    t.until("the project", || run(&admin, a, "copy", &[("to", &t.name), ("kind", "Namespace")]) == 403);
    assert_eq!([t.value("b"), t.value("c")], [json!("1"), Value::Null]);
    assert_eq!(t.get("ConfigMap", "a").annotation("copied"), Some("b"));

    let link = |path: &str| t.rest("GET", path, ()).1["items"][0]["url"].clone();
    assert_eq!(link(&at(&t, "/links", "/Secret/s")), "https://example.com/default/++++++++");
    assert_eq!(link(&at(&t, "/links", "/ConfigMap/a")), Value::Null);
    assert_eq!(
        link(&format!("/api/v1/applications/{}/links", t.name)),
        format!("https://example.com/in-cluster/{}", t.name)
    );
}

#[test]
fn logs_are_merged_filtered_and_followed_and_events_are_those_of_the_tree() {
    let t = Case::new();
    t.deploy(&[with(deployment("web", ""), "spec: {replicas: 2}"), deployment("db", "image: 'db:1'")], AUTO);
    let app = format!("/api/v1/applications/{}", t.name);
    let logs = |flags: &str| cli(&t, format!("app logs {} {flags}", t.name).trim());
    assert_eq!(logs("").lines().count(), 9);
    assert_eq!(logs("--kind Deployment --name web --tail 1"), "listening on :8080\n".repeat(2));
    assert_eq!(logs("--name db --container main --filter START"), "starting main from db:1\n");
    assert_eq!(logs("--filter START --match-case") + &logs("--filter !ING"), "");
    assert_eq!(logs("--follow --until-time 2020-01-01T00:00:00Z"), "");
    assert_says(logs("--name db --previous"), &["no previous run"]);

    let pod = t.api.list("Pod", &t.name).unwrap().remove(0)["metadata"].take();
    let name = pod.text(&["name"]);
    let entries = |token: &str, path: &str| {
        let lines = BufReader::new(t.request(token, "GET", &format!("{app}{path}")).send().unwrap()).lines();
        lines.map_while(Result::ok).map(|line| serde_json::from_str::<Value>(&line).unwrap()["result"].take())
    };
    let one = Vec::from_iter(entries(&t.admin_token(), &format!("/pods/{name}/logs?tailLines=1")));
    assert_eq!((one.len(), &one[0]["podName"], &one[1]["last"]), (2, &json!(name), &json!(true)));

    let may_get = "p, dev, applications, get, */*, allow";
    let dev = t.account("dev", &format!("{may_get}\np, dev, logs, get, */*, allow"));
    let mut followed = entries(&dev, "/logs?follow=true");
    assert!(followed.any(|entry| entry["content"] == "served request 2"));
    t.account("dev", may_get);
    assert!(followed.take(100).count() < 100, "the stream outlives the right to it");
    assert_eq!(t.rest_as(&dev, "GET", &format!("{app}/logs"), ()).0, 403);
    t.settings("argocd-cm", json!({"server.maxPodLogsToRender": "2"}));
    t.until("the limit", || t.rest("GET", &format!("{app}/logs"), ()).1.to_string().contains("3 match"));

    let events = |uid: &str| {
        t.rest("GET", &format!("{app}/events?resourceNamespace={}&resourceName=web&resourceUID={uid}", t.name), ())
    };
    t.until("the event", || events(&t.uid("Deployment", "web")).1["items"][0]["reason"] == "ScalingReplicaSet");
    assert_eq!(events(&t.uid("Deployment", "db")).0, 400);
}
