//! `tiphys check`, on what an earlier controller left behind.

use std::process::{Command, Output};

use serde_json::{Value, json};
use tiphys_object::Fields;
use tiphys_sandbox::User;

use crate::harness::*;

fn run(namespace: &str, arguments: &[&str]) -> Output {
    let mut command = Command::new(TIPHYS);
    command.args(["check", "--namespace", namespace]).args(arguments);
    command.env("KUBECONFIG", PLANE.kubeconfig(User::Controller)).env("PATH", PLANE.tools().search_path());
    command.output().unwrap()
}

/// The findings, one a line. The check must end with `code` and must not have written.
#[track_caller]
fn check(case: &Case, code: i32) -> String {
    let mark = case.mark();
    let output = run(&case.home, &["--output", "json"]);
    let report: Value = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    assert_eq!((output.status.code(), &report["wouldChange"]), (Some(code), &json!(code == 1)), "{report:#}");
    let requests = PLANE.requests_since(mark).unwrap();
    let ours = requests.iter().filter(|it| [&case.name, &case.home].contains(&&it.namespace));
    assert_eq!(ours.filter(|it| it.is_write()).count(), 0);
    let line = |it: &Value| format!("{} {}: {}\n", it.text(&["type"]), it.text(&["name"]), it.text(&["message"]));
    report.items(&["findings"]).iter().map(line).collect()
}

/// A synced application whose controller is gone.
fn left_behind(objects: &[Value], spec: &str) -> Case {
    let mut case = Case::new();
    case.deploy(objects, spec);
    case.controller.take().unwrap().terminate().unwrap();
    case
}

#[test]
fn nothing_changes_where_all_is_in_sync() {
    let case = left_behind(&[config_map("a", "1"), deployment("web", ""), hook("job", "PreSync", "ok")], AUTO);
    // Argo CD lists a hook that has run like this.
    let mut resources = case.app().items(&["status", "resources"]).to_vec();
    resources.iter_mut().filter(|it| it["name"] == "job").for_each(|it| it["requiresPruning"] = true.into());
    case.edit_app(&json!({"status": {"resources": resources}}).to_string());
    assert_eq!(check(&case, 0), "");
    assert_eq!(
        String::from_utf8(run(&case.home, &[]).stdout).unwrap(),
        "Applications: 1. ApplicationSets: 0. Differences in status: 0.\nSwitching would change nothing.\n"
    );
}

#[test]
fn the_first_sync_is_listed_and_no_secret_with_it() {
    let secret =
        |value| json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}, "stringData": {"k": value}});
    let case = left_behind(&[secret("before"), config_map("old", "1")], AUTO);
    let (before, after) = (case.repo.head().unwrap(), case.push(&[secret("hunter2"), config_map("new", "1")]));
    let findings = check(&case, 1);
    assert_says(&findings, &["would create ConfigMap", "would prune ConfigMap", "would update Secret", "data.k"]);
    assert_says(&findings, &[&format!("is for revision {before}, and the newest is {after}"), "OutOfSync in Tiphys"]);
    assert!(!findings.contains("hunter2") && !findings.contains("aHVudGVyMg"), "{findings}");
    assert_says(String::from_utf8(run(&case.home, &[]).stdout).unwrap(), &["TYPE  ", "\nchanges  Application "]);

    case.edit_app("spec: {syncPolicy: {automated: null}}");
    assert_says(check(&case, 0), &[&format!("note {}: a sync by hand would create ConfigMap", case.name)]);
}

#[test]
fn a_sync_that_waits_for_a_window_is_a_change() {
    let case = left_behind(&[config_map("a", "1")], AUTO);
    let window = "spec: {syncWindows: [{kind: deny, schedule: '* * * * *', duration: 1h, applications: ['*']}]}";
    case.api.patch("AppProject", &case.home, "default", &yaml(window), "test").unwrap();
    case.edit("ConfigMap", "a", "data: {value: drifted}", "somebody");
    assert_says(check(&case, 1), &["a sync that has to wait would update ConfigMap"]);
}

#[test]
fn a_tracked_object_of_a_kind_that_no_status_lists_is_found() {
    let case = left_behind(&[config_map("a", "1")], AUTO);
    let account = json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "stray"}});
    case.put(marked(account, "tracking-id", &format!("{0}:/ServiceAccount:{0}/stray", case.name)));
    assert_says(check(&case, 1), &["would prune ServiceAccount", "not listed in Argo CD"]);
}

#[test]
fn a_deliberate_difference_is_named_and_changes_nothing() {
    let mut case = Case::new();
    case.deploy(&[config_map("a", "1"), marked(config_map("kept", "1"), "sync-options", "Prune=false")], AUTO);
    case.push(&[config_map("a", "1")]);
    case.condition("RetainedResourceWarning");
    case.kill();
    case.edit_app("status: {sync: {status: OutOfSync}, conditions: null}");
    let findings = check(&case, 0);
    assert!(findings.starts_with("deliberate ") && findings.lines().count() == 1, "{findings}");
}

#[test]
fn an_application_that_would_stop_working_fails_the_check() {
    let case = left_behind(&[config_map("a", "1")], AUTO);
    case.git.set_down(true);
    assert_says(check(&case, 1), &[&format!("breaks {}: ComparisonError", case.name)]);

    case.edit_app("status: {sync: {status: Unknown}, conditions: [{type: ComparisonError, message: down}]}");
    assert_eq!(check(&case, 0), "");
}

#[test]
fn work_under_way_is_a_change_unless_the_application_is_paused() {
    let case = left_behind(&[config_map("a", "1")], AUTO);
    case.edit_app("{operation: {sync: {}}, metadata: {finalizers: [resources-finalizer.argocd.argoproj.io]}}");
    assert_says(check(&case, 1), &["an operation is under way"]);
    case.edit_app("operation: null");
    case.api.delete("Application", &case.home, &case.name).unwrap();
    assert_says(check(&case, 1), &["it is being deleted"]);
    case.edit_app("metadata: {annotations: {argocd.argoproj.io/skip-reconcile: 'true'}}");
    assert_says(check(&case, 0), &["it is paused"]);
}

#[test]
fn settings_that_are_not_acted_on_are_logged_once_and_noted() {
    let mut case = Case::new();
    case.settings("argocd-cmd-params-cm", json!({"redis.server": "redis:6379"}));
    case.settings("argocd-cm", json!({"dex.config": "secret: hunter2"}));
    case.settings("argocd-rbac-cm", json!({"policy.csv": "g, a role:admin"}));
    case.restart();
    case.deploy(&[config_map("a", "1")], AUTO);
    let mentions = |key: &str| case.log().matches(key).count();
    let before = mentions("dex.config");
    case.settings("argocd-cm", json!({"dex.config": "secret: hunter2", "timeout.reconcilation": "1m"}));
    case.until("the new key in the log", || mentions("timeout.reconcilation") == 1);
    assert_eq!((mentions("redis.server"), mentions("dex.config"), before > 0), (1, before, true));

    case.edit_app("metadata: {annotations: {notifications.argoproj.io/subscribe.on-deployed.slack: ops}}");
    case.controller.take().unwrap().terminate().unwrap();
    let findings = check(&case, 0);
    assert_says(
        &findings,
        &["note argocd-cm: dex.config", "not a known key", "no Redis", "policy.csv", "no service slack"],
    );
    assert!(!findings.contains("hunter2"), "{findings}");
}

#[test]
fn a_check_that_cannot_be_made_ends_with_2() {
    for (namespace, why) in [("absent", "does not exist"), (&new_namespace(), "--namespace")] {
        let output = run(namespace, &[]);
        assert_eq!((output.status.code(), output.stdout.len()), (Some(2), 0));
        assert_says(String::from_utf8(output.stderr).unwrap(), &[why]);
    }
}

#[test]
fn a_set_is_planned_too() {
    let mut case = Case::new();
    case.push_to("a", &[config_map("a", "1")]);
    case.push_to("b", &[config_map("b", "1")]);
    let spec = case.application("", "{{path}}", "")["spec"].take();
    let git = json!({"repoURL": case.repo.url(), "revision": "main", "directories": [{"path": "*"}]});
    let set = json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet",
        "metadata": {"name": "set", "namespace": case.home},
        "spec": {"generators": [{"git": git}], "template": {"metadata": {"name": "{{path}}"}, "spec": spec}}});
    case.api.apply(&set, "test").unwrap();
    case.until("both applications", || {
        ["a", "b"].iter().all(|it| case.named(it)["status"]["sync"]["status"] == "OutOfSync")
    });
    case.controller.take().unwrap().terminate().unwrap();
    assert!(!check(&case, 0).contains(" set: "));

    case.repo.remove(&["b/all.yaml"]).unwrap();
    case.push_to("c", &[config_map("c", "1")]);
    case.api.patch("Application", &case.home, "a", &yaml("spec: {source: {path: c}}"), "test").unwrap();
    let expected =
        ["update the Application a in spec.source.path\n", "delete the Application b", "create the Application c"];
    assert_says(check(&case, 1), &expected);

    case.git.set_down(true);
    let findings = check(&case, 1);
    assert!(findings.contains("breaks set: ") && !findings.contains("would delete"), "{findings}");
}

#[test]
fn a_namespace_whose_metadata_argo_cd_manages_is_no_change() {
    let policy = "automated: {selfHeal: true}, syncOptions: [CreateNamespace=true]";
    let spec = format!("syncPolicy: {{{policy}, managedNamespaceMetadata: {{labels: {{team: x}}}}}}");
    let case = left_behind(&[config_map("a", "1")], &spec);
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "spec": {}, "status": {},
        "metadata": {"name": case.name, "labels": {"team": "x"}}});
    case.api.apply(&marked(namespace, "sync-options", "ServerSideApply=true"), "argocd-controller").unwrap();
    assert_eq!(check(&case, 0), "");
}
