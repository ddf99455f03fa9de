//! Starting, stopping and the commands around `serve`.

use std::process::{Command, Output};
use std::time::Duration;

use serde_json::json;
use tiphys_sandbox::{ControlPlane, Folder, Process, Recorder, User, free_address, http_get, until};

use crate::harness::*;

const PATIENCE: Duration = Duration::from_secs(20);

fn failure(command: &mut Command) -> String {
    let Output { status, stderr, .. } = command.output().unwrap();
    assert_eq!(status.code(), Some(1));
    let message = String::from_utf8(stderr).unwrap();
    assert_eq!(message.lines().count(), 1, "{message}");
    message
}

#[test]
fn what_is_missing_at_start_gives_one_message_with_the_fix() {
    let folder = Folder::new("test").unwrap();
    let serve = |kubeconfig: &std::path::Path| {
        let mut command = Command::new(TIPHYS);
        command.arg("serve").arg("--data-dir").arg(folder.path()).env("KUBECONFIG", kubeconfig);
        failure(&mut command)
    };
    assert_says(serve(&folder.path().join("absent")), &["absent", "Set KUBECONFIG"]);

    let bare = ControlPlane::start(PLANE.tools()).unwrap();
    let kubeconfig = bare.kubeconfig(User::Admin);
    assert_says(serve(&kubeconfig), &["no CRD for Application", "tiphys crds | kubectl apply -f -"]);

    let crds = folder.path().join("crds.yaml");
    std::fs::write(&crds, Command::new(TIPHYS).arg("crds").output().unwrap().stdout).unwrap();
    bare.kubectl(&["apply", "--filename", crds.to_str().unwrap()]).unwrap();
    bare.kubectl(&["wait", "--for=condition=Established", "crd", "--all"]).unwrap();
    until("discovery", PATIENCE, || {
        Some(serve(&kubeconfig)).filter(|message| message.contains("kubectl create namespace argocd"))
    })
    .unwrap();
}

#[test]
fn kubectl_shows_sync_and_health_and_the_controller_stops_cleanly() {
    let t = Case::new();
    t.deploy(&[config_map("a", "1")], AUTO);
    let table = PLANE.kubectl(&["get", "applications", "--namespace", &t.home]).unwrap();
    assert_eq!(
        Vec::from_iter(table.split_whitespace()),
        ["NAME", "SYNC", "STATUS", "HEALTH", "STATUS", &t.name, "Synced", "Healthy"]
    );
    assert!(t.controller.as_ref().unwrap().terminate().unwrap().success());
    for line in t.log().lines() {
        assert!(yaml(line)["level"].is_string(), "{line}");
    }
}

#[test]
fn a_webhook_needs_its_signature_once_a_secret_is_set() {
    let t = Case::new();
    t.push(&[]);
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "argocd-secret", "namespace": t.home},
        "stringData": {"webhook.github.secret": "shared"}});
    t.api.apply(&secret, "test").unwrap();
    let announce = || t.repo.announce(&format!("http://{}/api/webhook", t.addresses[0]));
    t.until("the refusal", || announce().is_err_and(|error| error.code() == Some(400)));
}

#[test]
fn no_webhook_is_taken_before_its_secret_could_be_read() {
    let (home, folder) = (new_namespace(), Folder::new("test").unwrap());
    PLANE.kubectl(&["create", "role", "cm", "--verb=get", "--resource=configmaps", "-n", &home]).unwrap();
    PLANE.kubectl(&["create", "rolebinding", "cm", "--role=cm", "--user", &home, "-n", &home]).unwrap();
    let mut without_secrets = yaml(&std::fs::read_to_string(PLANE.kubeconfig(User::Admin)).unwrap());
    without_secrets["users"][0]["user"]["as"] = home.as_str().into();
    let [address, metrics] = [(); 2].map(|()| free_address().unwrap().to_string());
    let mut serve = Command::new(TIPHYS);
    serve.args(["serve", "--insecure", "--namespace", &home, "--listen", &address, "--metrics-listen", &metrics]);
    serve.arg("--data-dir").arg(folder.path());
    serve.env("KUBECONFIG", folder.write("kubeconfig", without_secrets.to_string()).unwrap());
    let _server = Process::spawn(&mut serve, folder.path().join("log")).unwrap();
    until("the server", PATIENCE, || http_get(&format!("http://{address}/healthz")).ok()).unwrap();

    let ping = crate::client::http().build().unwrap().post(format!("http://{address}/api/webhook"));
    assert!(ping.header("X-GitHub-Event", "ping").timeout(Duration::from_secs(1)).send().unwrap_err().is_timeout());
}

#[test]
fn render_escapes_what_it_quotes_and_leaves_no_folder_when_it_is_stopped() {
    let (folder, temporary) = (Folder::new("test").unwrap(), Folder::new("test").unwrap());
    let render = |name: &str, spec: serde_json::Value| {
        let application = json!({"kind": "Application", "metadata": {"name": name}, "spec": spec});
        let mut command = Command::new(TIPHYS);
        command.arg("render").arg(folder.write("app.json", application.to_string()).unwrap());
        command.env("TMPDIR", temporary.path()).env("no_proxy", "127.0.0.1");
        command
    };
    assert_says(failure(&mut render("a\u{1b}[2J", json!({}))), &[r"a\u{1b}[2J", "spec.source is missing"]);

    let silent = Recorder::start(|_, _| (0, Vec::new(), String::new())).unwrap();
    let mut command = render("a", json!({"source": {"repoURL": format!("{}/a.git", silent.url()), "path": "."}}));
    let waiting = Process::spawn(&mut command, folder.path().join("log")).unwrap();
    until("the fetch", PATIENCE, || silent.received("").pop()).unwrap();
    assert_eq!(waiting.terminate().unwrap().code(), Some(1));
    assert_eq!(std::fs::read_dir(temporary.path()).unwrap().count(), 0);
}

#[test]
fn a_users_text_cannot_break_the_metrics() {
    let t = Case::new();
    t.create(r#"project: "a\"} 1\nb""#);
    t.condition("InvalidSpecError");
    assert_says(t.metrics(), &[r#"project="a\"} 1\nb""#]);
}

#[cfg(feature = "demo")]
#[test]
fn the_demo_makes_its_tour() {
    let folder = Folder::new("test").unwrap();
    let output = Command::new(TIPHYS).args(["demo", "--exit"]).current_dir(folder.path()).output().unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{said}");
    assert_says(said, &["container", "Synced", "heal"]);
}
