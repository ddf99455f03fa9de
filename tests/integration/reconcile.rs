//! Git to cluster: syncs, drift, pruning, status, and bad input.

use serde_json::{Value, json};
use tiphys_object::Fields;

use crate::harness::*;

#[test]
fn a_commit_arrives_with_history_events_and_metrics() {
    let t = Case::new();
    let status = t.deploy(&[config_map("a", "1"), config_map("b", "1"), deployment("web", "")], AUTO);
    assert_eq!(status["health"]["status"], "Healthy");
    t.wait("the images", |app| app["status"]["summary"]["images"] == json!(["web:1"]));
    let mark = t.mark();
    let commit = t.push(&[config_map("a", "2"), deployment("web", "")]);
    let status = t.settled("Synced");
    assert_eq!(t.writes(mark), ["delete b", "patch a"]);
    assert_eq!((&status["history"][1]["id"], &status["history"][1]["revision"]), (&json!(1), &json!(commit)));
    t.until("the event", || {
        let events = t.api.list("Event", &t.home).unwrap();
        events.iter().any(|event| event["reason"] == "OperationCompleted" && event.text(&["message"]).contains(&commit))
    });
    let app = format!(r#"namespace="{}",name="{}",project="default""#, t.home, t.name);
    let server = r#"dest_server="https://kubernetes.default.svc""#;
    assert_says(
        t.metrics(),
        &[
            &format!(r#"argocd_app_sync_total{{{app},{server},phase="Succeeded",dry_run="false"}} 2"#),
            &format!(r#"argocd_app_info{{{app},autosync_enabled="true""#),
            r#"verb="Delete",resource_kind="configmaps""#,
            "argocd_git_request_total{",
            "argocd_cluster_connection_status{",
        ],
    );
}

#[test]
fn a_sync_ends_though_its_results_would_not_fit_in_etcd() {
    let t = Case::new();
    let objects = Vec::from_iter((0..2200).map(|number| config_map(&format!("c{number:0250}"), "1")));
    let status = t.deploy(&objects, AUTO);
    assert_eq!((status.items(&["resources"]).len(), status.items(&["history"]).len()), (2200, 1));
    assert_says(status.text(&["operationState", "message"]), &["successfully synced", "some results are left out"]);

    // With the old objects beside the new, the status cannot list them all.
    t.push(&Vec::from_iter((0..1600).map(|number| config_map(&format!("d{number:0250}"), "1"))));
    t.refresh("normal");
    assert_says(t.condition("ComparisonError"), &["listing its 3800 objects", "sync it by hand"]);
    assert_eq!(t.app().items(&["status", "resources"]).len(), 2200);
}

#[test]
fn one_poll_serves_every_application_of_a_repository() {
    let t = Case::new();
    let names = ["a", "b", "c", "d"];
    for name in names {
        t.push_to(name, &[config_map(name, "1")]);
        t.api.apply(&t.application(&format!("{}-{name}", t.name), name, AUTO), "test").unwrap();
    }
    t.until("the first syncs", || names.iter().all(|name| t.value(name) == "1"));
    let fetches = || {
        t.metrics().lines().filter(|line| line.starts_with("argocd_git_request_total")).map(last_number).sum::<f64>()
    };
    let (before, began) = (fetches(), std::time::Instant::now());
    t.repo.commit(&[("b/all.yaml", config_map("b", "2").to_string())]).unwrap();
    t.settings("argocd-cm", json!({"timeout.reconciliation": "1s", "timeout.reconciliation.jitter": "0s"}));
    t.until("the poll", || t.value("b") == "2");
    assert!(fetches() - before <= 2.0 * began.elapsed().as_secs_f64().floor(), "{}", t.metrics());
}

pub fn last_number(line: &str) -> f64 {
    line.rsplit(' ').next().unwrap().parse().unwrap()
}

#[test]
fn self_heal_backs_off() {
    let t = Case::new();
    t.deploy(&[config_map("a", "1")], AUTO);
    let mut times = Vec::new();
    for streak in 1..=2 {
        t.edit("ConfigMap", "a", "data: {value: tampered}", "kubectl-edit");
        let state = t.wait("the heal", |app| {
            app["operation"].is_null()
                && app["status"]["operationState"]["operation"]["sync"]["autoHealAttemptsCount"] == streak
        });
        times.push(
            ["startedAt", "finishedAt"]
                .map(|time| state["operationState"].text(&[time]).parse::<jiff::Timestamp>().unwrap()),
        );
    }
    assert!(times[1][0].as_second() - times[0][1].as_second() >= 2, "{times:?}");
    assert_eq!((t.value("a"), t.app().items(&["status", "history"]).len()), (json!("1"), 1));
}

#[test]
fn an_unrelated_commit_is_no_reason_to_sync() {
    let t = Case::new();
    t.deploy(&[config_map("a", "1")], "syncPolicy: {automated: {}}");
    t.edit("ConfigMap", "a", "data: {value: by-hand}", "kubectl-edit");
    t.push_files(&[("README.md", "unrelated")]);
    t.settled("OutOfSync");
    t.stays("the drift", || t.value("a") == "by-hand");
    t.push(&[config_map("a", "2")]);
    t.settled("Synced");
    assert_eq!(t.value("a"), "2");
}

#[test]
fn a_kept_object_is_kept_by_every_kind_of_sync() {
    let t = Case::new();
    t.deploy(
        &[config_map("a", "1"), config_map("kept", "1")],
        "syncPolicy: {automated: {prune: true, selfHeal: true}, syncOptions: [Prune=false]}",
    );
    t.push(&[config_map("a", "1")]);
    assert_says(t.condition("RetainedResourceWarning"), &["kept", "Prune=false"]);
    assert_eq!(t.settled("Synced").items(&["history"]).len(), 1);
    let entry = t.resource("kept");
    assert_eq!(
        [&entry["extraneous"], &entry["pruningDisabled"], &entry["requiresPruning"]],
        [&json!(true), &json!(true), &Value::Null]
    );
    let state = t.sync("prune: true");
    assert_says(&state["syncResult"], &["PruneSkipped", "ignored (no prune)"]);
    assert_eq!(t.value("kept"), "1");
}

#[test]
fn a_namespace_is_not_pruned_from_under_what_stays() {
    let t = Case::new();
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": t.name}});
    t.deploy(&[namespace, config_map("a", "1")], AUTO);
    t.push(&[config_map("a", "2")]);
    t.settled("Synced");
    assert_says(t.condition("RetainedResourceWarning"), &["Namespace", "objects that are to stay"]);
    assert!(t.api.get("Namespace", "", &t.name).unwrap().unwrap()["metadata"]["deletionTimestamp"].is_null());
}

#[test]
fn a_tracked_object_of_a_forgotten_kind_is_found_at_start() {
    let mut t = Case::new();
    t.deploy(&[config_map("a", "1")], "syncPolicy: {automated: {}}");
    t.kill();
    let stray = yaml("{apiVersion: v1, kind: LimitRange, metadata: {name: stray}}");
    t.put(marked(stray, "tracking-id", &format!("{0}:/LimitRange:{0}/stray", t.name)));
    t.start();
    t.until("the stray object", || t.resource("stray")["requiresPruning"] == true);
}

#[test]
fn label_tracking_spares_the_claims_that_inherit_the_label() {
    let t = Case::new();
    t.settings("argocd-cm", json!({"application.resourceTrackingMethod": "label"}));
    let claim = yaml(
        "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data-db-0}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}",
    );
    let labelled = |object| with(object, &format!("metadata: {{labels: {{app.kubernetes.io/instance: {}}}}}", t.name));
    t.put(labelled(claim.clone()));
    t.put(labelled(with(claim.clone(), "metadata: {name: stray}")));
    t.push(&[with(claim, "metadata: {name: own}")]);
    t.create(AUTO);
    t.until("the prune", || t.get("PersistentVolumeClaim", "stray").is_null());
    t.stays("the claim", || t.get("PersistentVolumeClaim", "data-db-0").is_object());
}

#[test]
fn large_and_odd_content_arrives_unchanged() {
    let t = Case::new();
    let (large, odd) = ("x".repeat(600_000), "a\u{85}b\u{2028}c\u{7f}\u{feff}🚀/\t");
    let escaped: String = odd.encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect();
    let odd_map = config_map("odd", "HERE").to_string().replace("HERE", &escaped);
    t.push_files(&[("app/odd.json", &odd_map)]);
    t.deploy(&[config_map("large", &large)], AUTO);
    assert!(t.value("large") == large);
    assert_eq!(t.value("odd"), odd);
}

#[test]
fn bad_input_is_named_prunes_nothing_and_disturbs_nobody() {
    let t = Case::new();
    t.deploy(&[config_map("a", "1"), config_map("b", "1")], AUTO);
    let broken = t.application(
        "broken",
        "app",
        "ignoreDifferences: [{kind: ConfigMap, jqPathExpressions: ['.a |']}], project: absent",
    );
    t.api.apply(&broken, "test").unwrap();
    t.push_files(&[(
        "app/all.yaml",
        &format!("{}\n---\napiVersion: v1\nmetadata: {{name: b}}\n", config_map("a", "1")),
    )]);
    assert_says(t.condition("ComparisonError"), &["app/all.yaml:3", "kind"]);
    assert_eq!(t.sync("prune: true")["phase"], "Error");
    assert_eq!((t.value("b"), t.resource("b")["requiresPruning"].clone()), (json!("1"), Value::Null));

    t.git.set_down(true);
    t.refresh("normal");
    assert_says(t.condition("ComparisonError"), &["cannot fetch", "503"]);
    t.repo.commit(&[("app/all.yaml", config_map("a", "2").to_string())]).unwrap();
    t.git.set_down(false);
    assert!(t.settled("Synced")["conditions"].is_null());
    assert_eq!([t.value("a"), t.value("b")], [json!("2"), Value::Null]);
    assert_says(&t.named("broken")["status"]["conditions"], &["InvalidSpecError", "absent"]);
}

#[test]
fn a_setting_that_cannot_be_read_stops_all_action() {
    let t = Case::new();
    t.deploy(&[config_map("a", "1"), config_map("b", "1")], AUTO);
    t.settings("argocd-cm", json!({"application.resourceTrackingMethod": "lable"}));
    assert_says(t.condition("InvalidSpecError"), &["application.resourceTrackingMethod", "lable"]);
    t.push(&[config_map("a", "1")]);
    t.stays("nothing pruned", || t.value("b") == "1");
    t.settings("argocd-cm", json!({"application.resourceTrackingMethod": "annotation+label"}));
    t.until("the prune", || t.value("b").is_null());
    t.until("the label", || t.get("ConfigMap", "a").label("app.kubernetes.io/instance") == Some(&t.name));
}

#[test]
fn a_secrets_values_stay_out_of_status_and_log() {
    let t = Case::new();
    t.push(&[yaml(
        "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {pin: 73519246, word: hunter2-hunter2}}",
    )]);
    t.create("");
    assert_eq!(t.sync("syncOptions: [ServerSideApply=true]")["phase"], "Failed");
    let shown = t.app().to_string() + &t.log();
    assert!(!shown.contains("73519246") && !shown.contains("hunter2"), "{shown}");
}

#[test]
fn a_charts_random_values_survive_a_restart_and_real_drift_is_still_healed() {
    let mut t = Case::new();
    let template = "{apiVersion: v1, kind: ConfigMap, metadata: {name: NAME}, data: {value: 'r{{ randAlphaNum 20 }}', size: '{{ .Values.size }}'}}";
    t.push_files(&[
        ("app/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}"),
        ("app/values.yaml", "size: s"),
        ("app/templates/a.yaml", &template.replace("NAME", "a")),
        ("app/templates/b.yaml", &template.replace("NAME", "'b-{{ randAlpha 8 | lower }}'")),
    ]);
    t.create(AUTO);
    t.settled("Synced");
    let contents = |t: &Case| {
        Vec::from_iter(
            t.api.list("ConfigMap", &t.name).unwrap().iter().map(|it| json!([it["metadata"]["name"], it["data"]])),
        )
    };
    let before = contents(&t);
    t.kill();
    std::fs::remove_dir_all(t.folder.path().join("data")).unwrap();
    t.edit("ConfigMap", "a", "data: {size: tampered}", "kubectl-edit");
    t.push_files(&[("README.md", "unrelated")]);
    t.start();
    t.settled("Synced");
    t.stays("the same values", || contents(&t) == before);
    t.push_files(&[("app/values.yaml", "size: m")]);
    t.settled("Synced");
    assert_eq!(t.get("ConfigMap", "a")["data"]["size"], "m");
}

#[test]
fn subjects_that_argo_cd_reconciled_go_when_git_drops_them() {
    let t = Case::new();
    let bare = yaml(
        "{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: b}, roleRef: {kind: Role, name: r}}",
    );
    let full = with(bare.clone(), "subjects: [{kind: User, name: u}]");
    let last = serde_json::json!({"metadata": {"annotations": {tiphys_spec::names::LAST_APPLIED: full.to_string()}}});
    t.put(bare.clone());
    t.edit("RoleBinding", "b", "subjects: [{kind: User, name: u}]", "argocd-application-controller");
    t.edit("RoleBinding", "b", &last.to_string(), "argocd-controller");
    t.deploy(&[bare], AUTO);
    assert!(t.get("RoleBinding", "b")["subjects"].is_null());
}

#[test]
fn a_key_that_argo_cd_applied_as_string_data_goes_when_git_drops_it() {
    let t = Case::new();
    let secret = |keys: &str| {
        let head = format!("apiVersion: v1, kind: Secret, metadata: {{name: s, namespace: {}}}", t.name);
        yaml(&format!("{{{head}, stringData: {{{keys}}}}}"))
    };
    t.api.apply(&secret("a: x, b: x"), "argocd-controller").unwrap();
    t.deploy(&[secret("a: x")], AUTO);
    assert_eq!(t.get("Secret", "s")["data"], yaml("a: eA=="));
}
