//! `tiphys manifests` and the chart, each test on a control plane of its own, since CRDs and cluster roles are global.

use std::collections::BTreeMap;
use std::process::Command;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tiphys_object::Fields;
use tiphys_sandbox::{Api, ControlPlane, Folder, GitServer, Process, Tools, User, output_of};

use crate::client::{http, outcome};
use crate::harness::{AUTO, TIPHYS, assert_says, config_map, deployment, hook, with, yaml};

const CHART: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/chart");
const PATIENCE: Duration = Duration::from_secs(60);
const ACCOUNT: &str = "--as=system:serviceaccount:argocd:tiphys";

fn manifests(flags: &str) -> tiphys_sandbox::Result<String> {
    output_of(Command::new(TIPHYS).arg("manifests").args(flags.split_whitespace()))
}

fn helm(folder: &Folder, verb: &str) -> Command {
    let mut helm = Command::new(Tools::fetch().unwrap().path("helm"));
    helm.env_clear().env("HOME", folder.path()).args([verb, "tiphys"]);
    helm
}

fn objects(text: &str) -> BTreeMap<String, Value> {
    let objects = tiphys_object::yaml::documents(text).map(|document| document.unwrap().value);
    objects.map(|object| (tiphys_object::ObjectKey::of(&object).to_string(), object)).collect()
}

struct Site {
    plane: ControlPlane,
    api: Api,
    folder: Folder,
}

impl Site {
    fn new(namespaces: &[&str]) -> Self {
        let plane = ControlPlane::start(&Tools::fetch().unwrap()).unwrap();
        for name in namespaces {
            plane.kubectl(&["create", "namespace", name]).unwrap();
        }
        Self { api: plane.api(), plane, folder: Folder::new("test").unwrap() }
    }

    fn kubectl(&self, verb: &str, text: &str) {
        let file = self.folder.write("objects.yaml", text).unwrap();
        self.plane.kubectl(&[verb, "--filename", file.to_str().unwrap()]).unwrap();
    }

    fn helm(&self, verb: &str, arguments: &[&str]) {
        let mut helm = helm(&self.folder, verb);
        helm.env("KUBECONFIG", self.plane.kubeconfig(User::Admin)).args(["--namespace=argocd", "--wait"]);
        output_of(helm.args(arguments)).unwrap();
    }

    fn enforce_restricted(&self) {
        self.plane.kubectl(&["label", "namespace", "argocd", "pod-security.kubernetes.io/enforce=restricted"]).unwrap();
    }

    fn may(&self, what: &str) -> bool {
        let question = ["auth", "can-i", ACCOUNT].into_iter().chain(what.split(' '));
        self.plane.kubectl(&Vec::from_iter(question)).is_ok()
    }

    /// How many requests RBAC has refused, whoever sent them.
    fn refusals(&self) -> u64 {
        let metrics = self.api.call("GET", "/metrics", "", None).unwrap();
        let counts = metrics.as_str().unwrap().lines().filter_map(|it| it.strip_prefix("authorization_attempts_total"));
        counts
            .filter(|it| !it.contains("allowed"))
            .map(|it| it.split(' ').nth(1).unwrap().parse::<u64>().unwrap())
            .sum()
    }

    /// Runs the Deployment's command as its service account, with local addresses and folders.
    fn serve(&self, address: &str) -> Process {
        let pod = self.api.get("Deployment", "argocd", "tiphys").unwrap().unwrap()["spec"]["template"]["spec"].take();
        let token =
            self.plane.kubectl(&["create", "token", "-n", "argocd", pod.text(&["serviceAccountName"])]).unwrap();
        let mut kubeconfig = yaml(&std::fs::read_to_string(self.plane.kubeconfig(User::Admin)).unwrap());
        kubeconfig["users"][0]["user"] = json!({"token": token});

        let mut command = Command::new(TIPHYS);
        for argument in pod["containers"][0].items(&["args"]).iter().map(|it| it.as_str().unwrap()) {
            command.arg(match argument.split_once('=') {
                Some((flag @ "--listen", _)) => format!("{flag}={address}"),
                Some((flag @ "--metrics-listen", _)) => format!("{flag}=127.0.0.1:0"),
                Some((flag @ "--data-dir", _)) => format!("{flag}={}/data", self.folder.path().display()),
                _ => argument.to_owned(),
            });
        }
        command.env("KUBECONFIG", self.folder.write("kubeconfig", kubeconfig.to_string()).unwrap());
        Process::spawn(command.env("PATH", self.plane.tools().search_path()), self.folder.path().join("log")).unwrap()
    }

    /// Takes an application in the namespace `web`, and then those of a set, through their whole lives.
    fn assert_works_without_a_refusal(&self) {
        self.plane.kubectl(&["wait", "--for=condition=Established", "crd", "--all"]).unwrap();
        let (git, address) = (GitServer::start().unwrap(), tiphys_sandbox::free_address().unwrap().to_string());
        let (repo, refusals, controller) = (git.repo("repo").unwrap(), self.refusals(), self.serve(&address));
        let until = |what: &str, check: &dyn Fn() -> bool| {
            let outcome = tiphys_sandbox::until(what, PATIENCE, || check().then_some(()));
            assert!(outcome.is_ok(), "{outcome:?}\n{:?}\n{}", self.api.list("Application", ""), controller.log());
        };
        let client = http().tls_danger_accept_invalid_certs(true).build().unwrap();
        let https = |verb: &str, path: &str| client.request(verb.parse().unwrap(), format!("https://{address}{path}"));
        let push = |objects: &[Value]| {
            let list = json!({"apiVersion": "v1", "kind": "List", "items": objects});
            repo.commit(&[("app/all.json", list.to_string())]).unwrap();
            let event = json!({"repository": {"html_url": repo.url()}});
            assert_eq!(outcome(https("POST", "/api/webhook").header("X-GitHub-Event", "push").json(&event)).0, 200);
        };
        let get = |kind, namespace, name| self.api.get(kind, namespace, name).unwrap().unwrap_or_default();

        until("readiness", &|| tiphys_sandbox::http_get(&format!("http://{address}/readyz")).is_ok());
        push(&[config_map("a", "1"), deployment("web", ""), hook("migrate", "PreSync", "job")]);
        let spec = json!({"project": "default", "source": {"repoURL": repo.url(), "path": "app"},
            "destination": {"server": "https://kubernetes.default.svc", "namespace": "web"}});
        let application = json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application",
            "metadata": {"name": "web", "namespace": "argocd", "finalizers": ["resources-finalizer.argocd.argoproj.io"]},
            "spec": with(spec.clone(), AUTO)});
        self.api.apply(&application, "test").unwrap();
        until("the sync", &|| {
            let status = get("Application", "argocd", "web")["status"].take();
            status["operationState"]["phase"] == "Succeeded" && status["health"]["status"] == "Healthy"
        });

        self.api.patch("ConfigMap", "web", "a", &json!({"data": {"value": "drift"}}), "test").unwrap();
        until("the heal", &|| get("ConfigMap", "web", "a")["data"]["value"] == "1");
        push(&[deployment("web", "")]);
        until("the prune", &|| get("ConfigMap", "web", "a").is_null());
        self.api.delete("Application", "argocd", "web").unwrap();
        until("the deletion", &|| get("Application", "argocd", "web").is_null());
        assert!(get("Deployment", "web", "web").is_null());
        assert_eq!(self.refusals(), refusals, "{}", controller.log());

        for name in ["first", "second"] {
            let set = json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet",
                "metadata": {"name": "all", "namespace": "argocd"},
                "spec": {"generators": [{"list": {"elements": [{"name": name}]}}],
                    "template": {"metadata": {"name": "{{name}}"}, "spec": spec}}});
            self.api.apply(&set, "test").unwrap();
            until("the set", &|| {
                let applications = self.api.list("Application", "argocd").unwrap();
                applications.iter().map(|it| it.text(&["metadata", "name"])).eq([name])
                    && get("ApplicationSet", "argocd", "all")["status"]["resources"][0]["name"] == name
            });
        }
        assert!(get("Lease", "argocd", "tiphys-share-0")["spec"]["holderIdentity"].is_string());

        let stored = get("Secret", "argocd", "argocd-initial-admin-secret");
        let password = String::from_utf8(BASE64_STANDARD.decode(stored.text(&["data", "password"])).unwrap()).unwrap();
        let (_, session) =
            outcome(https("POST", "/api/v1/session").json(&json!({"username": "admin", "password": password})));
        let template = json!({"url": "https://git.test", "username": "a", "password": "b"});
        for (verb, path, body) in [
            (
                "POST",
                "projects",
                json!({"project": {"metadata": {"name": "team"}, "spec": {"roles": [{"name": "ci"}]}}}),
            ),
            ("POST", "projects/team/roles/ci/token", json!({})),
            ("GET", "projects/team/events", Value::Null),
            ("DELETE", "projects/team", Value::Null),
            ("POST", "repocreds", template.clone()),
            ("PUT", "repocreds/https%3A%2F%2Fgit.test", with(template, "password: c")),
            ("DELETE", "repocreds/https%3A%2F%2Fgit.test", Value::Null),
            ("GET", "applications/second/events", Value::Null),
            ("DELETE", "applicationsets/all", Value::Null),
            ("PUT", "account/password", json!({"currentPassword": password, "newPassword": "another-password"})),
        ] {
            let request = https(verb, &format!("/api/v1/{path}")).bearer_auth(session.text(&["token"]));
            let (status, reply) = outcome(if body.is_null() { request } else { request.json(&body) });
            assert_eq!(status, 200, "{verb} {path}: {reply}");
        }

        assert!(controller.terminate().unwrap().success());
        assert!(self.api.list("Event", "argocd").unwrap().iter().any(|event| event["reason"] == "OperationCompleted"));
        assert_eq!(self.refusals(), refusals, "{}", controller.log());
    }
}

#[test]
fn the_chart_has_the_current_crds_and_version() {
    let read = |name| std::fs::read_to_string(format!("{CHART}/{name}")).unwrap();
    assert!(read("crds/crds.yaml") == tiphys_spec::crds_yaml(), "run: cargo run -- crds > chart/crds/crds.yaml");
    assert_eq!(yaml(&read("Chart.yaml"))["version"], env!("CARGO_PKG_VERSION"));
}

#[test]
fn helm_renders_what_the_command_prints() {
    let folder = Folder::new("test").unwrap();
    let template = |flags: &str| output_of(helm(&folder, "template").arg(CHART).args(flags.split_whitespace()));
    for (ours, helms) in [
        ("", "-n argocd"),
        ("-n 123 --image mirror.test/tiphys:1 --namespaced", "-n 123 --set image=mirror.test/tiphys:1,namespaced=true"),
        (
            "--standalone --namespaced --managed-namespace a,no --managed-namespace a",
            "-n argocd --include-crds --set namespaced=true,clusterSecret=true,managedNamespaces={a,no}",
        ),
    ] {
        let mut printed = objects(&manifests(ours).unwrap());
        printed.retain(|_, object| object["kind"] != "Namespace");
        assert_eq!(printed, objects(&template(helms).unwrap()), "{ours}");
    }
    assert_says(template("--set managedNamespaces={a}").unwrap_err(), &["unless namespaced is true"]);
    assert_says(manifests("--managed-namespace a").unwrap_err(), &["--namespaced"]);
    assert_says(manifests("--namespace Web").unwrap_err(), &["a-z, 0-9"]);
}

#[test]
fn installing_and_removing_leave_an_existing_installation_alone() {
    let site = Site::new(&[]);
    let labels = json!({"app.kubernetes.io/part-of": "argocd"});
    let theirs = |kind, name| json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "namespace": "argocd", "labels": labels}});
    let mut existing =
        vec![theirs("Namespace", "argocd"), theirs("ConfigMap", "argocd-cm"), theirs("Secret", "argocd-secret")];
    existing.extend(tiphys_spec::crds().into_iter().map(|crd| with(crd, "spec: {names: {categories: [theirs]}}")));
    site.kubectl("apply", &json!({"apiVersion": "v1", "kind": "List", "items": existing}).to_string());
    site.plane.kubectl(&["wait", "--for=condition=Established", "crd", "--all"]).unwrap();
    let state = || {
        site.plane.kubectl(&["get", "namespace/argocd", "-o=json"]).unwrap()
            + &site.plane.kubectl(&["get", "crd,configmaps,secrets", "-n=argocd", "-l=owner!=helm", "-o=json"]).unwrap()
    };
    let before = state();

    for flags in ["", "--namespaced --managed-namespace argocd"] {
        for verb in ["apply", "delete"] {
            site.kubectl(verb, &manifests(flags).unwrap());
            assert!(state() == before, "{verb} {flags}");
        }
    }
    for (verb, arguments) in [("install", &[CHART][..]), ("uninstall", &[])] {
        site.helm(verb, arguments);
        assert!(state() == before, "helm {verb}");
    }
}

#[test]
fn the_chart_takes_a_plugin_under_restricted_pod_security_and_leaves_its_crds() {
    let site = Site::new(&["argocd"]);
    site.enforce_restricted();
    let guide = include_str!("../../docs/installation.md");
    let example =
        guide.split("```yaml").find(|block| block.contains("sidecars:")).unwrap().split("```").next().unwrap();
    let more =
        "{replicas: 2, podLabels: {team: a}, podAnnotations: {b: c}, nodeSelector: {d: e}, priorityClassName: '',
        env: [{name: F, value: '1'}], extraArgs: [--log-level=debug], serviceAccountAnnotations: {role: g}}";
    let values = site.folder.write("values.json", with(yaml(example), more).to_string()).unwrap();
    site.helm("install", &[CHART, "--values", values.to_str().unwrap()]);

    let pods = site.api.list("Pod", "argocd").unwrap();
    let (pod, containers) = (&pods[0], pods[0].items(&["spec", "containers"]));
    assert_eq!((pods.len(), pod.label("team"), pod.annotation("b")), (2, Some("a"), Some("c")));
    assert_eq!(pod["spec"]["nodeSelector"], json!({"d": "e"}));
    assert_says(&containers[0], &["--log-level=debug", r#""name":"F""#, "serviceaccount"]);
    assert_eq!(containers[0]["readinessProbe"]["httpGet"]["path"], "/readyz");
    assert!(!containers[1].to_string().contains("serviceaccount"));
    assert_says(&pod["spec"]["initContainers"], &[containers[1]["command"][0].as_str().unwrap()]);
    assert_eq!(site.api.get("ServiceAccount", "argocd", "tiphys").unwrap().unwrap().annotation("role"), Some("g"));

    site.helm("uninstall", &[]);
    assert_eq!(site.api.list("CustomResourceDefinition", "").unwrap().len(), 3);
}

#[test]
fn the_cluster_wide_rights_are_enough() {
    let site = Site::new(&["argocd", "web"]);
    site.enforce_restricted();
    site.kubectl("apply", &manifests("--standalone").unwrap());
    site.plane.kubectl(&["rollout", "status", "deployment/tiphys", "-n=argocd", "--timeout=60s"]).unwrap();
    site.assert_works_without_a_refusal();
}

#[test]
fn the_namespaced_rights_are_enough_and_reach_no_further() {
    let site = Site::new(&["web"]);
    site.kubectl("apply", &manifests("--standalone --namespaced --managed-namespace web").unwrap());
    site.assert_works_without_a_refusal();

    assert!(site.may("create deployments -n=web"));
    for what in ["list namespaces", "get secrets -n=default", "create pods -n=argocd", "create roles -n=argocd"] {
        assert!(!site.may(what), "{what}");
    }
    // This shows that refusals are counted at all.
    let before = site.refusals();
    assert_says(site.plane.kubectl(&["get", "namespaces", ACCOUNT]).unwrap_err(), &["Forbidden"]);
    assert!(site.refusals() > before);
}
