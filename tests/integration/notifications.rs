//! Notifications, from the real controller to a receiver on loopback.

use serde_json::{Value, json};
use tiphys_object::Fields;
use tiphys_sandbox::Recorder;

use crate::harness::*;

const NOTIFIED: &str = "notified.notifications.argoproj.io";
const TOKEN: &str = "s3cr3t-t0ken";

fn subscribed(mut object: Value, subscriptions: &[&str]) -> Value {
    for key in subscriptions {
        object.put(&["metadata", "annotations", &format!("notifications.argoproj.io/subscribe.{key}")], "".into());
    }
    object
}

/// Configures the webhooks `hook` and `stuck`, of which the second never answers.
fn receiver(t: &Case, mut data: Value) -> Recorder {
    let status = |line: &str| if line.contains("stuck") { 0 } else { 200 };
    let server = Recorder::start(move |request, _| (status(&request.line), Vec::new(), String::new())).unwrap();
    for name in ["hook", "stuck"] {
        let service = format!("url: {}/{name}\nheaders: [{{name: Authorization, value: Bearer $token}}]", server.url());
        data[format!("service.webhook.{name}")] = service.into();
    }
    let metadata = json!({"name": "argocd-notifications-secret", "namespace": t.home});
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"token": TOKEN}});
    t.api.apply(&secret, "test").unwrap();
    t.settings("argocd-notifications-cm", data);
    t.until("the services", || t.rest("GET", "/api/v1/notifications/services", ()).1.items(&["items"]).len() >= 2);
    server
}

fn count(server: &Recorder, application: &str, event: &str) -> usize {
    let bodies = server.received("/hook").into_iter().map(|it| it.json());
    bodies.filter(|body| body["event"] == format!("app-{event}") && body["application"] == application).count()
}

fn reconciles(t: &Case) -> Vec<String> {
    t.metrics().lines().filter(|line| line.starts_with("argocd_app_reconcile_count")).map(String::from).collect()
}

#[test]
fn every_sync_is_told_once_across_restarts_and_past_a_receiver_that_hangs() {
    let mut t = Case::new();
    let commit = r#"(call .repo.GetCommitMetadata .app.status.sync.revision)"#;
    let body = format!(
        r#"{{"message": "{{{{ {commit}.Message }}}}", "type": "{{{{ (call .repo.GetAppDetails).Type }}}}",
            "project": "{{{{ .appProject.metadata.name }}}}", "team": "{{{{ .context.team }}}}"}}"#
    );
    let data = json!({
        "context": "team: shop",
        "service.pagerduty": "token: $token",
        "trigger.on-commit": "[{when: app.status.sync.status == 'Synced', oncePer: app.status.sync.revision, send: [commit]}]",
        "template.commit": json!({"webhook": {"hook": {"method": "POST", "path": "commit", "body": body}}}).to_string(),
    });
    let server = receiver(&t, data);
    t.push(&[deployment("web", "")]);
    let message = "Say \"no\"\n\nC:\\new";
    t.repo.git(&["commit", "--allow-empty", "--message", message]).unwrap();
    let triggers = ["on-created", "on-deleted", "on-deployed", "on-sync-running", "on-sync-succeeded", "on-commit"];
    let app = subscribed(
        t.application(&t.name, "app", AUTO),
        &triggers.map(|it| format!("{it}.hook")).each_ref().map(String::as_str),
    );
    t.api.apply(&subscribed(app, &["on-sync-running.stuck", "on-deployed.pagerduty"]), "test").unwrap();
    let name = t.name.clone();
    let counts = || ["created", "deployed", "sync-running", "sync-succeeded"].map(|event| count(&server, &name, event));
    t.until("the first sync", || counts() == [1, 1, 1, 1] && server.received("/commit").len() == 1);
    let deployed = server.received("/hook").into_iter().find(|it| it.json()["event"] == "app-deployed").unwrap();
    assert_eq!(t.get("Deployment", "web")["status"]["availableReplicas"], 1);
    assert_eq!(deployed.header("authorization"), format!("Bearer {TOKEN}"));
    let expected = json!({"message": message, "type": "Directory", "project": "default", "team": "shop"});
    assert_eq!(server.received("/commit")[0].json(), expected);

    // These have nothing to do, and so are as short as a sync can be.
    (0..3).for_each(|_| drop(t.sync("")));
    t.until("each sync", || counts() == [1, 1, 4, 4]);
    let keys = |t: &Case| serde_json::from_str::<Value>(t.app().annotation(NOTIFIED).unwrap_or("{}")).unwrap();
    t.until("the record", || keys(&t).as_object().unwrap().len() == 4 && !keys(&t).to_string().contains("running"));
    assert!(keys(&t)[format!("{name}:on-created:[0].X_5TO4MPCKAyY0ipFgr6_IraRNs:hook:")].is_i64(), "{}", keys(&t));
    let deliveries =
        r#"argocd_notifications_deliveries_total{trigger="on-sync-succeeded",service="hook",succeeded="true"} 4"#;
    t.until("the metric", || t.metrics().contains(deliveries));
    assert_says(t.metrics(), &[r#"argocd_notifications_trigger_eval_total{name="on-deployed",triggered="false"}"#]);

    let events = |t: &Case| Value::from(t.api.list("Event", &t.home).unwrap()).to_string();
    t.until("the event", || events(&t).contains("the service pagerduty cannot be used"));
    assert_eq!(t.log().matches("the service pagerduty cannot be used").count(), 1);
    assert!(!t.log().contains(TOKEN) && !events(&t).contains(TOKEN));
    let names = |token: &str, what| t.rest_as(token, "GET", &format!("/api/v1/notifications/{what}"), ()).1.to_string();
    assert_says(
        names(&t.admin_token(), "triggers") + &names(&t.admin_token(), "templates"),
        &["on-commit", "app-created"],
    );
    assert!(!names(&t.account("nobody", ""), "services").contains("hook"));

    t.restart();
    let mark = t.mark();
    t.stays("no repeat", || counts() == [1, 1, 4, 4]);
    assert!(t.requests(mark).iter().all(|request| !request.is_write()));
    t.api.delete("Application", &t.home, &name).unwrap();
    t.until("the deletion", || count(&server, &name, "deleted") == 1);
    t.stays("no repeat", || count(&server, &name, "deleted") == 1 && counts() == [1, 1, 4, 4]);
}

#[test]
fn argo_cd_is_left_to_send_and_the_record_disturbs_no_parent_or_set() {
    let t = Case::new();
    let mut pod = yaml(
        "{apiVersion: v1, kind: Pod, spec: {containers: [{name: main, image: argocd}]},
          metadata: {name: rival, labels: {app.kubernetes.io/name: argocd-notifications-controller}}}",
    );
    pod["metadata"]["namespace"] = t.home.as_str().into();
    t.api.apply(&pod, "test").unwrap();
    t.until("the rival", || t.log().contains("notifications controller is running"));
    let global = "[{recipients: [hook], triggers: [on-sync-succeeded], selector: tier=gold}]";
    let server = receiver(&t, json!({"subscriptions": global}));
    t.push_to("child", &[config_map("child", "1")]);
    t.push_to("member", &[config_map("member", "1")]);
    let child = with(t.application("child", "child", AUTO), "metadata: {labels: {tier: gold}, annotations: {a: b}}");
    let template = json!({"metadata": {"name": "member", "annotations": {"a": "b"}}, "spec": t.application("", "member", AUTO)["spec"]});
    let set = json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet", "metadata": {"name": "set", "namespace": t.home},
        "spec": {"generators": [{"list": {"elements": [{"a": "b"}]}}], "template": template}});
    t.api.apply(&set, "test").unwrap();
    t.deploy(&[child], AUTO);
    let project = subscribed(json!({}), &["on-created.hook"]);
    t.api.patch("AppProject", &t.home, "default", &project, "test").unwrap();
    // As Argo CD would have left it.
    let sent = json!({"member:on-created:[0].X_5TO4MPCKAyY0ipFgr6_IraRNs:hook:": 1_700_000_000}).to_string();
    t.until("the syncs", || {
        ["child", "member"].iter().all(|it| t.named(it)["status"]["operationState"]["phase"] == "Succeeded")
    });
    t.api
        .patch("Application", &t.home, "member", &json!({"metadata": {"annotations": {NOTIFIED: sent}}}), "test")
        .unwrap();
    t.stays("silence", || server.received("").is_empty());

    let (before, mark) = (reconciles(&t), t.mark());
    t.api
        .call(
            "DELETE",
            &format!("{}?gracePeriodSeconds=0", t.api.path("Pod", &t.home, "rival").unwrap()),
            "application/json",
            None,
        )
        .unwrap();
    t.until("the messages", || server.received("").len() == 3);
    t.stays("no more", || server.received("").len() == 3);
    let counts = [
        count(&server, "child", "created"),
        count(&server, "child", "sync-succeeded"),
        count(&server, &t.name, "created"),
    ];
    assert_eq!((counts, reconciles(&t)), ([1, 1, 1], before));
    let writes = t.requests(mark).into_iter().filter(|request| request.is_write()).count();
    assert!((2..=3).contains(&writes), "{:?}", t.requests(mark));

    t.refresh("hard");
    assert_eq!(t.settled("Synced")["history"].as_array().unwrap().len(), 1);
    t.sync("");
    assert!(["child", "member"].iter().all(|name| t.named(name).annotation(NOTIFIED).is_some()));
}
