//! ApplicationSets: their deletion, what wakes them, and what they cost at rest.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::{Value, json};
use tiphys_object::Fields;
use tiphys_sandbox::Webhook;

use crate::harness::*;

const KIND: &str = "ApplicationSet";
const PARAMETERS: &str = "argocd-cmd-params-cm";

fn list(names: &str) -> Value {
    json!({"list": {"elements": Vec::from_iter(names.chars().map(|name| json!({"name": name})))}})
}

fn prepared() -> Case {
    let t = Case::new();
    t.push(&[config_map("a", "1")]);
    t
}

impl Case {
    /// A set with more of its spec in YAML.
    fn set_of(&self, name: &str, generator: Value, spec: &str) -> Value {
        let metadata = json!({"name": "{{ .name }}", "labels": {"tier": "{{ .name }}"}});
        let template = json!({"metadata": metadata, "spec": self.application("", "app", "")["spec"]});
        let spec =
            with(json!({"goTemplate": true, "generators": [generator], "template": template}), &format!("{{{spec}}}"));
        json!({"apiVersion": "argoproj.io/v1alpha1", "kind": KIND, "metadata": {"name": name, "namespace": self.home}, "spec": spec})
    }

    fn put_set(&self, generator: Value, spec: &str) {
        self.api.apply(&self.set_of("set", generator, spec), "test").unwrap();
    }

    fn set(&self, name: &str) -> Value {
        self.api.get(KIND, &self.home, name).unwrap().unwrap_or_default()
    }

    fn generated(&self) -> String {
        let all = self.api.list("Application", &self.home).unwrap();
        all.iter()
            .filter(|it| it["metadata"]["deletionTimestamp"].is_null())
            .map(|it| it.text(&["metadata", "name"]))
            .collect()
    }

    #[track_caller]
    fn generates(&self, names: &str) {
        self.until(names, || self.generated() == names);
    }

    #[track_caller]
    fn complains(&self, set: &str, part: &str) {
        self.until(part, || self.set(set)["status"]["conditions"].to_string().contains(part));
    }

    fn come_to_rest(&self) {
        self.until("quiet", || {
            let mark = self.mark();
            std::thread::sleep(Duration::from_millis(1200));
            self.requests(mark).is_empty()
        });
    }
}

#[test]
fn applications_outlive_a_set_that_may_not_delete_even_in_the_foreground_with_no_controller() {
    let mut t = prepared();
    for (name, policy) in [("a", "create-update"), ("b", "create-only"), ("c", "sync")] {
        t.api
            .apply(&t.set_of(name, list(name), &format!("syncPolicy: {{applicationsSync: {policy}}}")), "test")
            .unwrap();
    }
    t.generates("abc");
    t.kill();
    for (name, how) in [("a", "Foreground"), ("b", "Background"), ("c", "Background")] {
        let path = t.api.path(KIND, &t.home, name).unwrap();
        t.api.call("DELETE", &path, "application/json", Some(&json!({"propagationPolicy": how}))).unwrap();
    }
    let owners = |t: &Case| ["a", "b"].map(|name| t.named(name).items(&["metadata", "ownerReferences"]).len());
    t.until("the garbage collector", || t.set("a").is_null() && t.generated() == "ab" && owners(&t) == [1, 1]);
    t.start();
    t.until("the anchors to go", || owners(&t) == [0, 0]);
    assert_eq!(t.generated(), "ab");
}

#[test]
fn a_set_waits_for_a_name_that_another_owns_and_adopts_one_that_nobody_does() {
    let t = prepared();
    t.api.apply(&t.application("b", "other", ""), "test").unwrap();
    t.put_set(list("a"), "");
    t.generates("ab");
    t.api.apply(&t.set_of("second", list("ab"), ""), "test").unwrap();
    t.complains("second", "a: it belongs to the ApplicationSet set");
    let owner = |name| t.named(name)["metadata"]["ownerReferences"][0]["name"].clone();
    assert_eq!([owner("a"), owner("b"), t.named("b")["spec"]["source"]["path"].take()], ["set", "second", "app"]);
    t.put_set(list(""), "");
    t.until("the second set to make its own", || owner("a") == "second");
}

#[test]
fn a_push_regenerates_and_nothing_else_costs_a_request() {
    let mut t = prepared();
    t.push_files(&[("envs/a.yaml", "name: a")]);
    t.put_set(json!({"git": {"repoURL": t.repo.url(), "revision": "main", "files": [{"path": "envs/*.yaml"}]}}), "");
    t.generates("a");
    t.push_files(&[("envs/b.yaml", "name: b")]);
    t.generates("ab");
    t.come_to_rest();

    let (mark, fetches) = (t.mark(), t.git.requests());
    t.api.patch("Application", &t.home, "a", &yaml("status: {observedAt: '2020-01-01T00:00:00Z'}"), "test").unwrap();
    t.stays("no request", || t.requests(mark).is_empty() && t.git.requests() == fetches);
    assert_says(
        t.metrics(),
        &["argocd_appset_reconcile_count", "resource_update_status=\"ApplicationSetUpToDate\"} 1"],
    );
    assert_says(
        t.metrics(),
        &[&format!("argocd_appset_owned_applications{{namespace=\"{}\",name=\"set\"}} 2", t.home)],
    );

    t.restart();
    t.come_to_rest();
    assert!(!t.requests(mark).iter().any(|it| it.is_write() && it.resource == "applicationsets"));
}

#[test]
fn a_generator_polls_as_it_asks_and_recovers_by_itself() {
    let t = prepared();
    t.repo.commit(&[("envs/a.yaml", "name: a")]).unwrap();
    let files = json!([{"path": "envs/*"}]);
    t.put_set(
        json!({"git": {"repoURL": t.repo.url(), "revision": "main", "files": files, "requeueAfterSeconds": 1}}),
        "",
    );
    t.generates("a");
    t.git.set_down(true);
    t.complains("set", "ApplicationGenerationFromParamsError");
    t.repo.commit(&[("envs/b.yaml", "name: b")]).unwrap();
    t.git.set_down(false);
    t.generates("ab");
}

#[test]
fn an_approval_covers_one_change_across_restarts() {
    let mut t = prepared();
    let approve = |t: &Case, value: &str| {
        t.api.patch(KIND, &t.home, "set", &marked(json!({}), "deletion-approved", value), "test").unwrap();
    };
    t.put_set(list("abcdefgh"), "");
    t.generates("abcdefgh");
    t.put_set(list("ab"), "");
    t.complains("set", "6 of 8");
    t.kill();
    approve(&t, "six");
    t.put_set(list("a"), "");
    t.start();
    t.complains("set", "7 of 8");
    assert_eq!(t.generated(), "abcdefgh");
    t.kill();
    approve(&t, "seven");
    t.start();
    t.generates("a");
}

#[test]
fn a_refused_application_is_named_and_holds_back_deletions() {
    let t = prepared();
    t.put_set(list("a"), "");
    t.generates("a");
    t.put_set(list("b"), "template: {metadata: {labels: {tier: 'not a label'}}}");
    t.complains("set", "UpdateApplicationError");
    assert_says(&t.set("set")["status"]["withheld"], &["not a label", "another Application cannot be created"]);
    assert_eq!(t.generated(), "a");
}

#[test]
fn a_set_is_deleted_step_by_step_in_reverse() {
    let mut t = prepared();
    t.settings(PARAMETERS, json!({"applicationsetcontroller.enable.progressive.syncs": "true"}));
    t.restart();
    let steps =
        ["a", "b"].map(|name| json!({"matchExpressions": [{"key": "tier", "operator": "In", "values": [name]}]}));
    let strategy = json!({"type": "RollingSync", "deletionOrder": "Reverse", "rollingSync": {"steps": steps}});
    t.put_set(list("ab"), &format!("strategy: {strategy}, template: {{metadata: {{finalizers: [test/hold]}}}}"));
    t.generates("ab");
    t.api.delete(KIND, &t.home, "set").unwrap();
    for (going, left) in [("b", "a"), ("a", "")] {
        t.generates(left);
        t.stays("the order", || t.generated() == left && !t.set("set").is_null());
        t.api.patch("Application", &t.home, going, &yaml("metadata: {finalizers: null}"), "test").unwrap();
    }
    t.until("the set to go", || t.set("set").is_null());
}

#[test]
fn decisions_are_read_from_another_resource() {
    let t = prepared();
    t.api.install_crd(&crd("sets.example", "Placement", "{type: object}")).unwrap();
    let keys = json!({"apiVersion": "sets.example/v1", "kind": "placements", "statusListKey": "chosen", "matchKey": "cluster"});
    t.settings("duck", keys);
    t.put_set(json!({"clusterDecisionResource": {"configMapRef": "duck", "name": "p"}}), "");
    t.complains("set", "no object of the kind in duck");
    let placement = json!({"apiVersion": "sets.example/v1", "kind": "Placement", "metadata": {"name": "p", "namespace": t.home},
        "status": {"chosen": [{"cluster": "in-cluster"}, {"cluster": "unknown"}]}});
    t.api.apply(&placement, "test").unwrap();
    t.api.patch(KIND, &t.home, "set", &marked(json!({}), "application-set-refresh", "true"), "test").unwrap();
    t.generates("in-cluster");
}

#[test]
fn a_set_in_another_namespace_works_there_and_names_only_allowed_hosts() {
    let mut t = prepared();
    t.settings(PARAMETERS, json!({"application.namespaces": t.name, "applicationsetcontroller.namespaces": t.name}));
    t.restart();
    t.put(t.set_of("set", list("a"), ""));
    t.until("the Application", || t.get(KIND, "set")["status"]["resourcesCount"] == 1);
    assert!(t.get("Application", "a").is_object() && t.generated().is_empty());
    let api = format!("http://{}", tiphys_sandbox::free_address().unwrap());
    t.put(t.set_of("set", json!({"pullRequest": {"github": {"api": api, "owner": "o", "repo": "r"}}}), ""));
    t.until("the refusal", || t.get(KIND, "set")["status"].to_string().contains("allowed.scm.providers"));
}

#[test]
fn an_application_that_a_newer_commit_has_brought_back_is_not_deleted() {
    let t = prepared();
    let members = |names| t.push_files(&[("members.json", &list(names)["list"]["elements"].to_string())]);
    members("ab");
    t.put_set(json!({"git": {"repoURL": t.repo.url(), "revision": "main", "files": [{"path": "members.json"}]}}), "");
    t.generates("ab");
    let uid = t.named("b")["metadata"]["uid"].clone();

    // The set creates before it deletes, so holding up the creation of `c` leaves time for another commit.
    let (gate, calls) = (Arc::new(parking_lot::Mutex::new(())), Arc::new(AtomicUsize::new(0)));
    let (held, counted) = (gate.clone(), calls.clone());
    let webhook = Webhook::start(move |_| {
        counted.fetch_add(1, Ordering::SeqCst);
        drop(held.lock());
        Vec::new()
    })
    .unwrap();
    let mut configuration = webhook.configuration(&t.home, "applications");
    configuration["webhooks"][0]["objectSelector"] = json!({"matchLabels": {"tier": "c"}});
    t.api.apply(&configuration, "test").unwrap();
    let probe = with(t.application("probe", "app", ""), "metadata: {labels: {tier: c}}");
    t.until("the webhook", || t.api.dry_run_apply(&probe, "test").is_ok() && calls.swap(0, Ordering::SeqCst) > 0);

    let closed = gate.lock();
    members("ac");
    t.until("the creation", || calls.load(Ordering::SeqCst) > 0);
    let newest = members("abc");
    t.until("the fetch", || t.named("a")["status"]["sync"]["revision"] == newest);
    drop(closed);
    t.generates("abc");
    t.come_to_rest();
    assert_eq!(t.named("b")["metadata"]["uid"], uid);
}
