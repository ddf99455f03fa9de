//! One writer at a time: replicas that share the applications, and standing back for Argo CD.

use std::collections::BTreeSet;
use std::process::Command;
use std::time::{Duration, Instant};

use tiphys_object::Fields;
use tiphys_sandbox::{Folder, Process, http_get};

use crate::harness::*;
use crate::reconcile::last_number;

const APPS: usize = 18;

struct Replica {
    process: Process,
    addresses: [String; 2],
    _folder: Folder,
}

impl Replica {
    fn join(t: &mut Case) -> Self {
        t.start_with(&["--leader-elect"]);
        let folder = std::mem::replace(&mut t.folder, Folder::new("test").unwrap());
        Self { process: t.controller.take().unwrap(), addresses: t.addresses.clone(), _folder: folder }
    }

    fn applications(&self) -> BTreeSet<String> {
        let metrics = http_get(&format!("http://{}/metrics", self.addresses[1])).unwrap();
        let lines = metrics.lines().filter(|line| line.starts_with("argocd_app_info{"));
        lines.map(|line| line.split(",name=\"").nth(1).unwrap().split('"').next().unwrap().to_owned()).collect()
    }

    fn signal(&self, name: &str) {
        let command = format!("kill -{name} {}", self.process.id());
        assert!(Command::new("sh").args(["-c", &command]).status().unwrap().success());
    }
}

fn names() -> impl Iterator<Item = String> {
    (0..APPS).map(|number| format!("app-{number}"))
}

fn await_sharing(t: &Case, replicas: &[&Replica]) {
    t.until("each application to have one replica, and each replica some", || {
        let parts = Vec::from_iter(replicas.iter().map(|replica| replica.applications()));
        let all: Vec<&String> = parts.iter().flatten().collect();
        parts.iter().all(|part| !part.is_empty()) && all.len() == APPS && BTreeSet::from_iter(all).len() == APPS
    });
}

fn commit(t: &Case, value: &str) {
    let file = |name: String| (format!("{name}/all.yaml"), config_map(&name, value).to_string());
    let files = Vec::from_iter(names().map(file));
    t.repo.commit(&Vec::from_iter(files.iter().map(|(path, text)| (path.as_str(), text)))).unwrap();
}

/// Commits, tells one replica, lets `meanwhile` happen, and checks that each object is written exactly once.
fn deliver<T>(t: &mut Case, told: &Replica, value: &str, meanwhile: impl FnOnce(&mut Case) -> T) -> T {
    let mark = t.mark();
    commit(t, value);
    t.repo.announce(&format!("http://{}/api/webhook", told.addresses[0])).unwrap();
    let outcome = meanwhile(t);
    let head = t.repo.head().unwrap();
    let is_done = |app: serde_json::Value| {
        app["status"]["operationState"]["syncResult"]["revision"] == head && app["operation"].is_null()
    };
    t.until(value, || names().all(|name| t.value(&name) == value && is_done(t.named(&name))));
    let mut writes = t.writes(mark);
    writes.sort();
    assert_eq!(writes, Vec::from_iter(BTreeSet::from_iter(names().map(|name| format!("patch {name}")))), "{value}");
    outcome
}

#[test]
fn three_replicas_share_the_applications_and_none_ever_has_two_writers() {
    let mut t = Case::new();
    t.kill();
    t.settings("argocd-cm", serde_json::json!({"timeout.reconciliation": "0"}));
    commit(&t, "first");
    names().for_each(|name| drop(t.api.apply(&t.application(&name, &name, AUTO), "test").unwrap()));
    let [first, second] = [(); 2].map(|()| Replica::join(&mut t));
    t.until("the first sync", || names().all(|name| t.value(&name) == "first"));
    let third = deliver(&mut t, &first, "while one joins", Replica::join);
    await_sharing(&t, &[&first, &second, &third]);
    deliver(&mut t, &third, "heard by one", |_| ());
    let elsewhere = first.applications().pop_first().unwrap();
    let (code, plan) = t.rest("GET", &format!("/api/v1/applications/{elsewhere}/plan"), ());
    assert_eq!((code, plan.items(&["steps"])[0].text(&["action"])), (200, "unchanged"), "{plan}");

    second.signal("STOP");
    let began = Instant::now();
    deliver(&mut t, &first, "while one is frozen", |_| ());
    // Its Lease has to run out first, or it could still be writing.
    assert!(began.elapsed() > Duration::from_secs(8), "{:?}", began.elapsed());
    deliver(&mut t, &first, "while it thaws", |_| second.signal("CONT"));
    await_sharing(&t, &[&first, &second, &third]);

    first.signal("KILL");
    deliver(&mut t, &second, "after a kill", |_| ());
    deliver(&mut t, &second, "while one stops", |_| third.signal("TERM"));
    await_sharing(&t, &[&second]);
    t.until("the Leases of the others to go", || t.api.list("Lease", &t.home).unwrap().len() == 25);
}

#[test]
fn nothing_is_written_while_argo_cds_controller_runs() {
    let t = Case::new();
    t.deploy(&[config_map("a", "1")], AUTO);
    let mut pod = yaml(
        "{apiVersion: v1, kind: Pod, metadata: {name: rival, labels: {app.kubernetes.io/name: argocd-application-controller}},
          spec: {containers: [{name: main, image: argocd}]}}",
    );
    pod.put(&["metadata", "namespace"], t.home.as_str().into());
    t.api.apply(&pod, "test").unwrap();
    let active = || t.metrics().lines().find(|line| line.starts_with("argocd_controller_active")).map(last_number);
    t.until("the notice", || t.log().contains("only observes") && active() == Some(0.0));
    let mark = t.mark();
    t.push(&[config_map("a", "2")]);
    t.edit_app("metadata: {annotations: {argocd.argoproj.io/refresh: normal}}");
    t.stays("no write", || t.requests(mark).iter().all(|request| !request.is_write()));
    t.api.delete("Pod", &t.home, "rival").unwrap();
    t.settled("Synced");
    assert_eq!(t.value("a"), "2");
}
