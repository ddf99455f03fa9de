//! Deleting an Application.

use serde_json::Value;

use crate::harness::*;

fn deploy_with_finalizer(t: &Case, objects: &[Value], finalizers: usize) {
    t.push(objects);
    let app =
        with(t.application(&t.name, "app", AUTO), "metadata: {finalizers: [resources-finalizer.argocd.argoproj.io]}");
    t.api.apply(&app, "test").unwrap();
    t.settled("Synced");
    assert_eq!(t.app()["metadata"]["finalizers"].as_array().unwrap().len(), finalizers);
}

fn delete(t: &Case) {
    t.api.delete("Application", &t.home, &t.name).unwrap();
}

#[test]
fn a_cascade_goes_wave_by_wave_between_its_hooks() {
    let t = Case::new();
    let slow = with(marked(config_map("slow", "1"), "sync-wave", "1"), "metadata: {finalizers: [example.com/slow]}");
    let after = marked(hook("after", "PostDelete", "task:1"), "hook-delete-policy", "HookSucceeded");
    let kept = marked(config_map("kept", "1"), "sync-options", "Delete=false");
    deploy_with_finalizer(&t, &[config_map("a", "1"), slow, kept, hook("before", "PreDelete", "task:1"), after], 5);
    let mark = t.mark();
    delete(&t);
    t.until("the first wave", || t.get("ConfigMap", "slow")["metadata"]["deletionTimestamp"].is_string());
    t.stays("the second wave waits", || t.value("a") == "1");
    t.edit("ConfigMap", "slow", "metadata: {finalizers: null}", "operator");
    t.until("the deletion", || t.app().is_null());
    let writes: Vec<String> = t.writes(mark).into_iter().filter(|write| !write.starts_with("patch")).collect();
    assert_eq!(writes, ["create before", "delete slow", "delete a", "create after", "delete after"]);
    assert!(t.value("kept") == "1" && t.get("Job", "before")["metadata"]["finalizers"].is_null());
}

#[test]
fn a_failed_hook_holds_the_cascade_until_git_mends_it() {
    let t = Case::new();
    deploy_with_finalizer(&t, &[config_map("a", "1"), hook("before", "PreDelete", "fail:1")], 3);
    delete(&t);
    assert_says(t.condition("DeletionError"), &["PreDelete", "before"]);
    assert_eq!(t.value("a"), "1");
    t.push(&[config_map("a", "1"), hook("before", "PreDelete", "task:1")]);
    t.until("the deletion", || t.app().is_null() && t.value("a").is_null());
}

#[test]
fn a_cascade_waits_for_approval_and_needs_no_git() {
    let mut t = Case::new();
    deploy_with_finalizer(
        &t,
        &[config_map("a", "1"), marked(config_map("b", "1"), "sync-options", "Delete=confirm")],
        1,
    );
    t.git.set_down(true);
    t.edit_app("metadata: {annotations: {argocd.argoproj.io/deletion-approved: '2020-01-01T00:00:00Z'}}");
    t.kill();
    delete(&t);
    t.start();
    assert_says(t.condition("DeletionError"), &["Delete=confirm"]);
    assert!(t.value("a") == "1" && t.value("b") == "1");
    t.edit_app(&format!(
        "metadata: {{annotations: {{argocd.argoproj.io/deletion-approved: '{:.0}'}}}}",
        jiff::Timestamp::now()
    ));
    t.until("the deletion", || t.app().is_null() && t.value("a").is_null() && t.value("b").is_null());
}

#[test]
fn a_cascade_after_a_restart_spares_what_another_application_declares() {
    let mut t = Case::new();
    deploy_with_finalizer(&t, &[config_map("a", "1"), config_map("shared", "1")], 1);
    t.push_to("other", &[config_map("shared", "1")]);
    t.api.apply(&t.application("zz", "other", ""), "test").unwrap();
    t.until("the other's status", || t.named("zz")["status"]["resources"].is_array());
    t.kill();
    delete(&t);
    t.start();
    t.until("the deletion", || t.app().is_null());
    assert!(t.value("a").is_null() && t.value("shared") == "1");
}

#[test]
fn an_application_that_vanishes_lets_go_of_its_running_hook() {
    let t = Case::new();
    t.push(&[hook("pre", "PreSync", "stuck:1"), config_map("a", "1")]);
    t.create(AUTO);
    t.until("the hook", || t.get("Job", "pre")["metadata"]["finalizers"].is_array());
    delete(&t);
    t.until("the release", || t.get("Job", "pre")["metadata"]["finalizers"].is_null());
}

#[test]
fn a_cascade_deletes_the_namespace_that_its_hooks_run_in() {
    let t = Case::new();
    let namespace = yaml(&format!("{{apiVersion: v1, kind: Namespace, metadata: {{name: {}}}}}", t.name));
    let (before, after) = (hook("before", "PreDelete", "task:1"), hook("after", "PostDelete", "task:1"));
    deploy_with_finalizer(&t, &[namespace, config_map("a", "1"), before, after], 5);
    let mark = t.mark();
    delete(&t);
    t.until("the deletion", || t.app().is_null());
    let writes: Vec<String> = t.writes(mark).into_iter().filter(|write| !write.starts_with("patch")).collect();
    assert_eq!(writes[..3], ["create before", "delete a", "create after"]);
    assert!(t.api.get("Namespace", "", &t.name).unwrap().is_none());
}

#[test]
fn an_object_that_moves_to_an_application_with_a_slow_render_is_not_pruned_on_the_way() {
    let t = Case::new();
    let slow = "{{ range until 1000 }}{{ range until 1000 }}{{ end }}{{ end }}";
    t.push_files(&[
        ("chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}"),
        ("chart/templates/slow.yaml", slow),
    ]);
    t.api.apply(&t.application("heir", "chart", AUTO), "test").unwrap();
    t.deploy(&[config_map("moves", "1"), config_map("stays", "1"), config_map("goes", "1")], AUTO);
    t.until("the heir", || t.named("heir")["status"]["sync"]["status"] == "Synced");
    let uid = t.uid("ConfigMap", "moves");
    let [stays, moves] = [config_map("stays", "1"), config_map("moves", "2")].map(|object| object.to_string());
    t.push_files(&[("app/all.yaml", &stays), ("chart/templates/moves.yaml", &moves)]);
    t.until("the move and the prune", || t.value("moves") == "2" && t.value("goes").is_null());
    assert_eq!(t.uid("ConfigMap", "moves"), uid);
}
