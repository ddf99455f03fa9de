//! `tiphys plan --base`, on real clones with the real Helm and Kustomize, and no cluster.

use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Value, json};
use tiphys_sandbox::{GitServer, Repo, Tools};

use crate::harness::*;

const URL: &str = "https://git.invalid/team/deploy.git";
const PRUNING: &str = "syncPolicy: {automated: {prune: true}}";
const FINALIZER: &str = "{metadata: {finalizers: [resources-finalizer.argocd.argoproj.io]}}";

static TOOLS: LazyLock<Tools> = LazyLock::new(|| Tools::fetch().unwrap());

struct Checkout {
    repo: Repo,
    server: GitServer,
}

fn application(name: &str, path: &str, spec: &str) -> Value {
    let base = json!({"project": "default", "source": {"repoURL": URL, "path": path, "targetRevision": "main"},
        "destination": {"server": "https://kubernetes.default.svc", "namespace": "ns"}});
    json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": {"name": name, "namespace": "argocd"},
        "spec": with(base, &format!("{{{spec}}}"))})
}

fn set(name: &str, generator: Value, spec: &str) -> Value {
    let template =
        json!({"metadata": {"name": "{{path.basename}}"}, "spec": application("", "{{path}}", PRUNING)["spec"]});
    json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet", "metadata": {"name": name},
        "spec": with(json!({"generators": [generator], "template": template}), &format!("{{{spec}}}"))})
}

fn folders(pattern: &str) -> Value {
    json!({"git": {"repoURL": URL, "revision": "HEAD", "directories": [{"path": pattern}]}})
}

fn all(objects: &[Value]) -> String {
    objects.iter().map(|object| format!("---\n{object}\n")).collect()
}

fn one(name: &str, value: &str) -> String {
    all(&[config_map(name, value)])
}

impl Checkout {
    /// With `files` on main, and the branch `work` checked out.
    fn new(files: &[(&str, String)]) -> Self {
        let server = GitServer::start().unwrap();
        let repo = server.repo("repo").unwrap();
        repo.git(&["remote", "add", "upstream", "git@git.invalid:team/deploy"]).unwrap();
        repo.commit(files).unwrap();
        repo.git(&["switch", "--create", "work"]).unwrap();
        Self { repo, server }
    }

    /// The exit code, and all that is printed.
    fn run(&self, flags: &[&str]) -> (i32, String) {
        let mut command = Command::new(TIPHYS);
        command.arg("plan").args(flags).current_dir(self.repo.dir()).env("PATH", TOOLS.search_path());
        let output = command.output().unwrap();
        (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    }

    /// Compares what follows the title.
    #[track_caller]
    fn shows(&self, code: i32, expected: &str) {
        let (ended, text) = self.run(&["--base", "main"]);
        let body = text.split_once("\n\n").map_or(&*text, |(_, body)| body);
        assert!(body.trim() == expected.trim() && ended == code, "exit code {ended}:\n{text}");
    }
}

#[test]
fn each_object_has_its_fate_and_a_secret_keeps_its_values() {
    let secret =
        |value| yaml(&format!("{{apiVersion: v1, kind: Secret, metadata: {{name: s}}, stringData: {{a: {value}}}}}"));
    let spared = marked(config_map("spared", "1"), "sync-options", "Prune=false");
    let forced = |value| marked(config_map("forced", value), "sync-options", "Force=true,Replace=true");
    let web = deployment("web", "image: 'web:1', env: [{name: A, value: a}, {name: B, value: b}], tty: true");
    let apps = [
        application("web", "web", PRUNING),
        application("timid", "timid", "syncPolicy: {automated: {}}"),
        application("idle", "idle", PRUNING),
        application("pinned", "web", "source: {targetRevision: v1}"),
    ];
    let t = Checkout::new(&[
        ("apps.yaml", all(&apps)),
        ("web/a.yaml", all(&[web, secret("hunter2"), spared, forced("1"), hook("migrate", "PreSync", "m:1")])),
        ("web/b.yaml", one("old", "1") + &one("moved", "1") + &one("text", "a\nb\n")),
        ("timid/a.yaml", one("left", "1") + &one("stays", "1")),
        ("idle/a.yaml", one("idle", "1")),
    ]);
    t.repo.git(&["tag", "v1"]).unwrap();
    t.shows(0, "No changes. Applications and sets: 4 unchanged.");

    let web = deployment("web", "image: 'web:2', env: [{name: B, value: b}]");
    let changed = [
        ("web/a.yaml", all(&[web, secret("hunter3"), forced("2"), hook("migrate", "PreSync", "m:2")])),
        ("web/b.yaml", one("new", "1") + &one("text", "a\nc\n")),
        ("timid/a.yaml", one("moved", "1") + &one("stays", "1")),
    ];
    t.repo.commit(&changed).unwrap();
    let expected = r#"
~ Application argocd/web: changed (from apps.yaml)
!   recreate ConfigMap ns/forced (Force and Replace are both set)
             .data.value: "1" -> "2"
#   keep     ConfigMap ns/moved (another application declares it)
+   create   ConfigMap ns/new
-   prune    ConfigMap ns/old (it is no longer in Git)
#   keep     ConfigMap ns/spared (Prune=false)
~   change   ConfigMap ns/text
             .data.value:
             | a
-            | b
+            | c
~   change   Secret ns/s
             .data.a: "++++++++" -> "++++++++++++"
~   change   apps/Deployment ns/web
-            .spec.template.spec.containers[main].env[A]: {"name":"A","value":"a"}
             .spec.template.spec.containers[main].image: "web:1" -> "web:2"
-            .spec.template.spec.containers[main].tty: true
~   hook     batch/Job ns/migrate (PreSync; changed)
             .spec.template.spec.containers[main].image: "m:1" -> "m:2"

~ Application argocd/timid: changed (from apps.yaml)
#   keep     ConfigMap ns/left (no automated sync prunes it; a sync with pruning would)
+   create   ConfigMap ns/moved

Applications and sets: 2 changed, 2 unchanged. Objects: 2 to create, 3 to change, 1 to recreate, 1 to prune, 3 kept, 1 to run."#;
    t.shows(1, expected);
    for format in ["json", "markdown"] {
        let (code, text) = t.run(&["--base", "main", "--head", "work", "-o", format]);
        assert!(
            code == 1 && text.contains("web:2") && !text.contains("hunter") && !text.contains("aHVudGVy"),
            "{text}"
        );
    }
}

#[test]
fn children_of_helm_kustomize_and_a_cycle_are_followed_and_random_values_are_no_change() {
    let child = |name: &str| with(application(name, name, PRUNING), FINALIZER);
    let chart = |name| format!("{{apiVersion: v2, name: {name}, version: 1.0.0}}");
    let listed = |files| format!("{{namePrefix: prod-, resources: [{files}]}}");
    let random = "{apiVersion: v1, kind: ConfigMap, metadata: {name: r}, data: {a: {{ randAlpha 9 | quote }}, b: {{ .Values.b }} }}";
    let t = Checkout::new(&[
        ("root/all.yaml", all(&[child("root"), child("helm")])),
        ("helm/Chart.yaml", chart("helm")),
        ("helm/templates/all.yaml", all(&[child("kustom"), child("root")])),
        ("kustom/kustomization.yaml", listed("leaf.yaml, doomed.yaml, bare.yaml")),
        ("kustom/leaf.yaml", all(&[child("leaf")])),
        ("kustom/doomed.yaml", all(&[child("doomed")])),
        ("kustom/bare.yaml", all(&[application("bare", "bare", PRUNING)])),
        ("leaf/Chart.yaml", chart("leaf")),
        ("leaf/values.yaml", "b: one".into()),
        ("leaf/templates/a.yaml", random.into()),
        ("doomed/a.yaml", one("doomed", "1")),
        ("bare/a.yaml", one("bare", "1")),
    ]);
    t.repo.commit(&[("leaf/values.yaml", "b: one # the same")]).unwrap();
    t.shows(0, "No changes. Applications and sets: 6 unchanged.");
    t.repo
        .commit(&[("leaf/values.yaml", "b: two".into()), ("kustom/kustomization.yaml", listed("leaf.yaml"))])
        .unwrap();
    let expected = r#"
~ Application argocd/kustom: changed (from Application helm)
-   prune    argoproj.io/Application argocd/prod-bare (it is no longer in Git)
-   prune    argoproj.io/Application argocd/prod-doomed (it is no longer in Git)

~ Application argocd/prod-leaf: changed (from Application kustom)
#   its chart makes up values, and the fields that hold them are not compared
~   change   ConfigMap ns/r
             .data.b: "one" -> "two"

- Application argocd/prod-bare: removed (from Application kustom)
#   keep     ConfigMap ns/bare (the application has no resources finalizer)

- Application argocd/prod-doomed: removed (from Application kustom)
-   prune    ConfigMap ns/doomed (it goes with the application)

Applications and sets: 2 changed, 2 removed, 2 unchanged. Objects: 1 to change, 3 to prune, 1 kept."#;
    t.shows(1, expected);
}

#[test]
fn a_set_deletes_only_what_its_policy_allows() {
    let mut files = vec![(
        "sets.yaml".to_owned(),
        all(&[
            set("plain", folders("plain/*"), ""),
            set("timid", folders("timid/*"), "syncPolicy: {applicationsSync: create-update}"),
            set("gentle", folders("gentle/*"), "syncPolicy: {preserveResourcesOnDeletion: true}"),
        ]),
    )];
    for path in ["plain/a", "plain/b", "timid/c", "gentle/d"] {
        files.push((format!("{path}/a.yaml"), one(&path.replace('/', "-"), "1")));
    }
    let t = Checkout::new(&Vec::from_iter(files.iter().map(|(path, text)| (&**path, text.clone()))));
    t.repo.remove(&["plain/a", "timid/c", "gentle/d"]).unwrap();
    t.repo.commit(&[("plain/e/a.yaml", one("e", "1"))]).unwrap();
    let expected = "
# note     c: it stays, and fails from now on: the path timid/c does not exist at this revision

- Application argocd/a: removed (from ApplicationSet plain)
-   prune    ConfigMap ns/plain-a (it goes with the application)

+ Application argocd/e: added (from ApplicationSet plain)
+   create   ConfigMap ns/e

# Application argocd/c: kept (from ApplicationSet timid)
#   the set does not delete it: the policy create-update forbids it

- Application argocd/d: removed (from ApplicationSet gentle)
#   keep     ConfigMap ns/gentle-d (the application has no resources finalizer)

Applications and sets: 1 added, 2 removed, 1 kept, 4 unchanged, 1 not previewed. Objects: 1 to create, 1 to prune, 1 kept.";
    t.shows(1, expected);

    t.repo.remove(&["sets.yaml"]).unwrap();
    let found = yaml(&t.run(&["--base", "main", "-o", "json"]).1);
    let fate = |it: &Value| format!("{} {}", it["name"], it["action"]).replace('"', "");
    let fates = Vec::from_iter(found["applications"].as_array().unwrap().iter().map(fate)).join(", ");
    assert_eq!(fates, "plain removed, timid removed, gentle removed, a removed, b removed, c kept, d removed");
}

#[test]
fn what_is_unknown_or_broken_is_never_a_deletion() {
    let t = Checkout::new(&[("README", String::new())]);
    let private = t.server.repo("private").unwrap();
    private.require_login("user", "password");
    let roots = |generator| {
        let foreign = application("foreign", "x", &format!("source: {{repoURL: '{}'}}", private.url()));
        all(&[set("fleet", generator, ""), application("parent", "parent", PRUNING), foreign])
    };
    let files = [
        ("roots.yaml", roots(folders("fleet/*"))),
        ("solo.yaml", all(&[application("solo", "fleet/a", "")])),
        ("parent/child.yaml", all(&[application("child", "fleet/a", PRUNING)])),
        ("fleet/a/a.yaml", one("a", "1")),
    ];
    t.repo.commit(&files).unwrap();
    t.repo.git(&["branch", "--force", "main"]).unwrap();
    let broken = "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: [".to_owned();
    t.repo.commit(&[("roots.yaml", roots(json!({"clusters": {}})))]).unwrap();
    let (code, text) = t.run(&["--base", "main"]);
    assert_says(&text, &["unknown  fleet: a clusters", "note     foreign: cannot fetch", "2 not previewed"]);
    assert!(code == 1 && !text.contains("removed") && !text.contains("prune "), "{text}");

    t.repo.commit(&[("solo.yaml", &broken), ("parent/child.yaml", &broken)]).unwrap();
    let (code, text) = t.run(&["--base", "main"]);
    assert_says(&text, &["error    solo.yaml:", "error    parent: parent/child.yaml:"]);
    assert!(code == 2 && !text.contains("removed") && !text.contains("prune "), "{text}");
}

#[test]
fn the_working_tree_is_compared_with_the_merge_base_and_left_as_it_is() {
    let t = Checkout::new(&[
        ("prod.yaml", all(&[application("web", "prod", PRUNING)])),
        ("test.yaml", all(&[application("web", "test", PRUNING)])),
        ("prod/a.yaml", one("a", "1")),
        ("test/a.yaml", one("a", "1")),
        (".gitignore", "ignored.yaml".into()),
    ]);
    t.repo.git(&["switch", "main"]).unwrap();
    t.repo.commit(&[("prod/later.yaml", one("later", "1"))]).unwrap();
    t.repo.git(&["switch", "work"]).unwrap();
    for name in ["a", "untracked", "ignored"] {
        std::fs::write(t.repo.dir().join(format!("test/{name}.yaml")), one(name, "2")).unwrap();
    }
    let state = || [&["status", "--porcelain"][..], &["count-objects"]].map(|asked| t.repo.git(asked).unwrap());
    let before = state();
    let expected = r#"
~ Application argocd/web: changed (from test.yaml)
~   change   ConfigMap ns/a
             .data.value: "1" -> "2"
+   create   ConfigMap ns/untracked

Applications and sets: 1 changed, 1 unchanged. Objects: 1 to create, 1 to change."#;
    t.shows(1, expected);
    assert_eq!(state(), before);
    assert_says(t.run(&["--base", "main"]).1, &["Comparing the working tree", "with its merge base with main"]);
    assert_eq!(t.run(&["--base", "main", "--head", "work"]).0, 0);
    assert_eq!(t.run(&["--base", "main", "--root", "prod.yaml"]).0, 0);
    assert_eq!(
        t.run(&["--base", "nope"]),
        (2, "error: the clone has no branch, tag or commit \"nope\"; fetch it first\n".into())
    );
    let (code, text) = t.run(&["--base", "main", "--branch", "other"]);
    assert!(code == 1 && text.contains("pass --repo-url or --branch"), "{text}");
}
