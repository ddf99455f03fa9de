//! One control plane for all tests; for each test its own namespaces, repository and controller.

use std::process::Command;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tiphys_object::Fields;
use tiphys_sandbox::{Api, AuditMark, ControlPlane, Folder, GitServer, Process, Repo, Request, Tools, User};

pub const TIPHYS: &str = env!("CARGO_BIN_EXE_tiphys");
pub const AUTO: &str = "syncPolicy: {automated: {prune: true, selfHeal: true}, retry: {limit: 0}}";
const PATIENCE: Duration = Duration::from_secs(60);

pub static PLANE: LazyLock<ControlPlane> = LazyLock::new(|| {
    let plane = ControlPlane::start(&Tools::fetch().unwrap()).unwrap();
    tiphys_spec::crds().iter().for_each(|crd| plane.api().install_crd(crd).unwrap());
    plane
});

pub fn yaml(text: &str) -> Value {
    tiphys_object::yaml::parse_one(text).unwrap()
}

/// `base` with a merge patch written in YAML.
pub fn with(mut base: Value, patch: &str) -> Value {
    json_patch::merge(&mut base, &yaml(patch));
    base
}

/// `object` with the annotation `argocd.argoproj.io/<key>`.
pub fn marked(mut object: Value, key: &str, value: &str) -> Value {
    object.put(&["metadata", "annotations", &format!("argocd.argoproj.io/{key}")], value.into());
    object
}

pub fn config_map(name: &str, value: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"value": value}})
}

/// A Deployment whose one container has the fields in `container`.
pub fn deployment(name: &str, container: &str) -> Value {
    let pod = json!({"containers": [with(json!({"name": "main", "image": "web:1"}), &format!("{{{container}}}"))]});
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": {
        "selector": {"matchLabels": {"app": name}}, "template": {"metadata": {"labels": {"app": name}}, "spec": pod}}})
}

pub fn hook(name: &str, phase: &str, image: &str) -> Value {
    let pod = json!({"restartPolicy": "Never", "containers": [{"name": "main", "image": image}]});
    let job = json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name},
        "spec": {"backoffLimit": 0, "template": {"spec": pod}}});
    marked(job, "hook", phase)
}

pub fn crd(group: &str, kind: &str, spec: &str) -> Value {
    let plural = format!("{}s", kind.to_lowercase());
    let status = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let schema = json!({"type": "object", "properties": {"spec": yaml(spec), "status": status}});
    json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}")},
        "spec": {"group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}]}})
}

pub fn container(deployment: &Value) -> &Value {
    &deployment["spec"]["template"]["spec"]["containers"][0]
}

pub fn new_namespace() -> String {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    let name = format!("t{}", COUNT.fetch_add(1, Ordering::Relaxed));
    create_namespace(&name);
    name
}

fn create_namespace(name: &str) {
    PLANE.api().apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}), "test").unwrap();
}

/// The application and its destination namespace are both called `name`.
pub struct Case {
    pub name: String,
    /// The controller's namespace.
    pub home: String,
    pub api: Api,
    pub repo: Repo,
    pub git: GitServer,
    pub controller: Option<Process>,
    pub addresses: [String; 2],
    pub folder: Folder,
}

impl Case {
    pub fn new() -> Self {
        let name = new_namespace();
        let home = format!("{name}-home");
        create_namespace(&home);
        let git = GitServer::start().unwrap();
        let (repo, folder) = (git.repo("repo").unwrap(), Folder::new("test").unwrap());
        let mut case =
            Self { name, home, api: PLANE.api(), repo, git, controller: None, addresses: Default::default(), folder };
        case.set_password("admin.password");
        // So that no test sees the write that makes one.
        case.add_to("Secret", "argocd-secret", "server.secretkey", "dGhlIGtleSBvZiB0aGUgdGVzdHM=");
        case.start();
        case.until("the default project", || case.api.get("AppProject", &case.home, "default").unwrap().is_some());
        case
    }

    pub fn start(&mut self) {
        self.start_with(&[]);
    }

    pub fn start_with(&mut self, flags: &[&str]) {
        self.launch(&[flags, &["--insecure"]].concat(), &PLANE.tools().search_path());
    }

    pub fn start_with_path(&mut self, search_path: &std::ffi::OsStr) {
        self.launch(&["--insecure"], search_path);
    }

    pub fn launch(&mut self, flags: &[&str], search_path: &std::ffi::OsStr) {
        self.addresses = [(); 2].map(|()| tiphys_sandbox::free_address().unwrap().to_string());
        let mut command = Command::new(TIPHYS);
        command.args([
            "serve",
            "--namespace",
            &self.home,
            "--listen",
            &self.addresses[0],
            "--metrics-listen",
            &self.addresses[1],
        ]);
        command.args(flags).arg("--data-dir").arg(self.folder.path().join("data"));
        command.env("KUBECONFIG", PLANE.kubeconfig(User::Controller)).env("PATH", search_path);
        command.env("ARGOCD_PLUGINSOCKFILEPATH", self.folder.path());
        self.controller = Some(Process::spawn(&mut command, self.folder.path().join("tiphys.log")).unwrap());
        self.until("the controller", || {
            tiphys_sandbox::http_get(&format!("http://{}/healthz", self.addresses[0])).is_ok()
        });
    }

    pub fn kill(&mut self) {
        self.controller.take().unwrap().kill();
    }

    pub fn restart(&mut self) {
        self.kill();
        self.start();
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.folder.path().join("tiphys.log")).unwrap_or_default()
    }

    /// Commits `objects` as the whole of a folder, and announces the commit.
    pub fn push_to(&self, folder: &str, objects: &[Value]) -> String {
        let text: String = objects.iter().map(|object| format!("---\n{object}\n")).collect();
        self.push_files(&[(&format!("{folder}/all.yaml"), &text)])
    }

    pub fn push(&self, objects: &[Value]) -> String {
        self.push_to("app", objects)
    }

    pub fn push_files(&self, files: &[(&str, &str)]) -> String {
        let commit = self.repo.commit(files).unwrap();
        if self.controller.is_some() {
            self.repo.announce(&format!("http://{}/api/webhook", self.addresses[0])).unwrap();
        }
        commit
    }

    /// An Application for a folder of the repository, with more of its spec in YAML.
    pub fn application(&self, name: &str, folder: &str, spec: &str) -> Value {
        let base = json!({"project": "default", "source": {"repoURL": self.repo.url(), "path": folder, "targetRevision": "main"},
            "destination": {"server": "https://kubernetes.default.svc", "namespace": self.name}});
        json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": {"name": name, "namespace": self.home},
            "spec": with(base, &format!("{{{spec}}}"))})
    }

    pub fn create(&self, spec: &str) {
        self.api.apply(&self.application(&self.name, "app", spec), "test").unwrap();
    }

    pub fn deploy(&self, objects: &[Value], spec: &str) -> Value {
        self.push(objects);
        self.create(spec);
        self.settled("Synced")
    }

    pub fn settings(&self, name: &str, data: Value) {
        let settings = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": self.home}, "data": data});
        self.api.apply(&settings, "test").unwrap();
    }

    pub fn named(&self, name: &str) -> Value {
        self.api.get("Application", &self.home, name).unwrap().unwrap_or_default()
    }

    pub fn app(&self) -> Value {
        self.named(&self.name)
    }

    pub fn edit_app(&self, patch: &str) {
        self.api.patch("Application", &self.home, &self.name, &yaml(patch), "test").unwrap();
    }

    pub fn get(&self, kind: &str, name: &str) -> Value {
        self.api.get(kind, &self.name, name).unwrap().unwrap_or_default()
    }

    pub fn uid(&self, kind: &str, name: &str) -> String {
        self.get(kind, name)["metadata"]["uid"].as_str().unwrap().to_owned()
    }

    pub fn value(&self, config_map: &str) -> Value {
        self.get("ConfigMap", config_map)["data"]["value"].clone()
    }

    pub fn put(&self, mut object: Value) -> Value {
        object.put(&["metadata", "namespace"], self.name.as_str().into());
        self.api.apply(&object, "test").unwrap()
    }

    pub fn edit(&self, kind: &str, name: &str, patch: &str, manager: &str) {
        self.api.patch(kind, &self.name, name, &yaml(patch), manager).unwrap();
    }

    #[track_caller]
    pub fn until(&self, what: &str, mut check: impl FnMut() -> bool) {
        let began = Instant::now();
        while !check() {
            assert!(
                began.elapsed() < PATIENCE,
                "still waiting for {what}\nstatus: {:#}\n{}",
                self.app()["status"],
                self.log()
            );
            std::thread::sleep(Duration::from_millis(25));
        }
    }

    #[track_caller]
    pub fn stays(&self, what: &str, mut check: impl FnMut() -> bool) {
        for _ in 0..20 {
            assert!(check(), "did not hold: {what}\nstatus: {:#}\n{}", self.app()["status"], self.log());
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    /// Waits until `check` holds of the application, and returns its status.
    #[track_caller]
    pub fn wait(&self, what: &str, check: impl Fn(&Value) -> bool) -> Value {
        let mut app = Value::Null;
        self.until(what, || {
            app = self.app();
            check(&app)
        });
        app["status"].take()
    }

    /// Waits for this sync status at the repository's head, with nothing pending or progressing.
    #[track_caller]
    pub fn settled(&self, sync: &str) -> Value {
        let head = self.repo.head().unwrap();
        self.wait(sync, |app| {
            let status = &app["status"];
            (status["sync"]["status"] == sync
                && status["sync"]["revision"] == head
                && status["health"]["status"] != "Progressing")
                && (app["operation"].is_null() && app.annotation("argocd.argoproj.io/refresh").is_none())
        })
    }

    pub fn refresh(&self, kind: &str) {
        self.edit_app(&format!("metadata: {{annotations: {{argocd.argoproj.io/refresh: {kind}}}}}"));
        self.wait("the refresh", |app| app.annotation("argocd.argoproj.io/refresh").is_none());
    }

    /// Runs an operation with these fields of `sync`, and returns its final state.
    #[track_caller]
    pub fn sync(&self, sync: &str) -> Value {
        self.edit_app(&format!("operation: {{sync: {{{sync}}}}}"));
        self.wait("the operation to end", |app| app["operation"].is_null())["operationState"].take()
    }

    /// Waits for a condition, and returns its message.
    #[track_caller]
    pub fn condition(&self, kind: &str) -> String {
        let find = |status: &Value| {
            status
                .items(&["conditions"])
                .iter()
                .find(|it| it["type"] == kind)
                .map(|it| it.text(&["message"]).to_owned())
        };
        find(&self.wait(kind, |app| find(&app["status"]).is_some())).unwrap()
    }

    pub fn resource(&self, name: &str) -> Value {
        self.app().items(&["status", "resources"]).iter().find(|it| it["name"] == name).cloned().unwrap_or_default()
    }

    pub fn mark(&self) -> AuditMark {
        PLANE.audit_mark().unwrap()
    }

    /// The controller's requests in this test's namespaces, watches and events aside.
    pub fn requests(&self, mark: AuditMark) -> Vec<Request> {
        let ours = |it: &Request| {
            [&self.name, &self.home].contains(&&it.namespace) && it.verb != "watch" && it.resource != "events"
        };
        PLANE.requests_since(mark).unwrap().into_iter().filter(ours).collect()
    }

    /// The successful writes to the destination namespace, as `verb name`.
    pub fn writes(&self, mark: AuditMark) -> Vec<String> {
        let writes =
            self.requests(mark).into_iter().filter(|it| it.is_write() && it.code < 300 && it.namespace == self.name);
        writes.map(|it| format!("{} {}", if it.code == 201 { "create" } else { &it.verb }, it.name)).collect()
    }

    pub fn metrics(&self) -> String {
        tiphys_sandbox::http_get(&format!("http://{}/metrics", self.addresses[1])).unwrap()
    }
}

#[track_caller]
pub fn assert_says(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    parts.iter().for_each(|part| assert!(text.contains(part), "{part:?} is not in: {text}"));
}
