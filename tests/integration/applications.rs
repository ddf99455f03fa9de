//! Applications through the API: the stock CLI and our own methods tell what the plan says, and nothing secret.

use std::io::{BufRead, BufReader};

use serde_json::{Value, json};
use tiphys_object::Fields;

use crate::harness::*;

const APPS: &str = "/api/v1/applications";

fn get(t: &Case, path: &str) -> Value {
    let (code, reply) = t.rest("GET", &format!("{APPS}/{}{path}", t.name), ());
    assert_eq!(code, 200, "{path}: {reply}");
    reply
}

/// The exit code, and everything that was printed.
fn cli(t: &Case, args: &[&str]) -> (i32, String) {
    let done = t.argocd(args);
    (done.status.code().unwrap(), String::from_utf8([done.stdout, done.stderr].concat()).unwrap())
}

fn changed_lines(diff: &str) -> Vec<String> {
    let lines = diff.lines().filter(|line| line.starts_with(['<', '>']));
    lines.map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

fn actions(plan: &Value) -> Vec<String> {
    plan.items(&["steps"])
        .iter()
        .map(|it| format!("{} {}", it.text(&["action"]), it.text(&["object", "name"])))
        .collect()
}

fn reasons(t: &Case) -> String {
    get(t, "/why")
        .items(&["reasons"])
        .iter()
        .map(|it| format!("{}: {}\n", it.text(&["topic"]), it.text(&["message"])))
        .collect()
}

#[test]
fn the_clis_diff_is_the_plans() {
    let t = Case::new();
    let web = |more: &str| {
        let web = deployment("web", &format!("resources: {{limits: {{cpu: 0.5}}}}, {more}"));
        with(web, "spec: {minReadySeconds: 1, revisionHistoryLimit: 3}")
    };
    let kept = marked(config_map("kept", "1"), "sync-options", "Prune=false");
    t.push(&[web("env: [{name: A, value: a}, {name: B, value: b}], workingDir: /old"), kept]);
    let rules = "{group: apps, kind: Deployment, jsonPointers: [/spec/minReadySeconds]}, {group: apps, kind: '*', managedFieldsManagers: [tuner]}";
    t.create(&format!("ignoreDifferences: [{rules}]"));
    t.settled("OutOfSync");
    assert_eq!(cli(&t, &["app", "sync", &t.name]).0, 0);
    t.edit("Deployment", "web", "spec: {minReadySeconds: 2}", "kubectl-edit");
    t.edit("Deployment", "web", "spec: {revisionHistoryLimit: 7}", "tuner");
    assert_eq!(cli(&t, &["app", "diff", &t.name]), (0, String::new()));

    t.push(&[web("env: [{name: B, value: c}]")]);
    t.settled("OutOfSync");
    let expected = ["< - name: A", "< value: a", "< value: b", "> value: c", "< workingDir: /old"];
    for flags in [&[][..], &["--server-side-diff"], &["--revision", "main"]] {
        let (code, diff) = cli(&t, &[&["app", "diff", &t.name], flags].concat());
        assert_eq!((code, changed_lines(&diff)), (1, expected.map(String::from).to_vec()), "{flags:?}: {diff}");
    }
    let local = t.repo.dir().to_str().unwrap();
    let (_, diff) = cli(&t, &["app", "diff", &t.name, "--local", local, "--server-side-generate"]);
    assert_eq!(changed_lines(&diff), expected, "{diff}");
    assert_eq!(get(&t, "/managed-resources?name=kept")["items"][0]["modified"], Value::Null);
}

#[test]
fn the_cli_finds_a_kept_leftover_and_shows_no_deletion_of_it() {
    let t = Case::new();
    t.deploy(&[config_map("a", "1"), marked(config_map("kept", "1"), "sync-options", "Prune=false")], AUTO);
    t.push(&[config_map("a", "1")]);
    t.settled("Synced");
    let local = t.repo.dir().to_str().unwrap();
    for flags in
        [&[][..], &["--server-side-diff"], &["--revision", "main"], &["--local", local, "--server-side-generate"]]
    {
        let done = t.argocd(&[&["app", "diff", &t.name], flags].concat());
        assert_eq!(
            (done.status.code(), String::from_utf8(done.stdout).unwrap()),
            (Some(0), String::new()),
            "{flags:?}"
        );
    }
    let (_, live) = cli(&t, &["app", "manifests", &t.name, "--source", "live"]);
    assert!(live.contains("name: kept") && !live.contains("hook"), "{live}");
    assert!(!get(&t, "/managed-resources?name=kept").to_string().contains("hook"));

    let (code, said) = cli(&t, &["app", "delete-resource", &t.name, "--kind", "ConfigMap", "--resource-name", "kept"]);
    assert_eq!(code, 0, "{said}");
    t.until("the leftover to go", || t.value("kept").is_null());
}

#[test]
fn lists_summaries_and_the_counts_of_clusters_agree_with_the_specs() {
    let t = Case::new();
    let other = "http://127.0.0.1:1/other";
    let several = format!("source: null, sources: [{{repoURL: '{}'}}, {{repoURL: '{other}.git'}}]", t.repo.url());
    let by_name = format!("source: {{repoURL: '{other}'}}, destination: {{server: null, name: in-cluster}}");
    for (name, spec) in
        [("a", ""), ("b", &several), ("c", &by_name), ("d", "destination: {server: null, name: absent}")]
    {
        let marks =
            format!("metadata: {{labels: {{is: {name}}}, annotations: {{argocd.argoproj.io/skip-reconcile: 'true'}}}}");
        t.api.apply(&with(t.application(name, "app", spec), &marks), "test").unwrap();
    }
    let names = |list: &Value| -> String { list.items(&[]).iter().map(|it| it.text(&["metadata", "name"])).collect() };
    let listed = |query: &str| names(&t.rest("GET", &format!("{APPS}?{query}"), ()).1["items"]);
    t.until("the applications", || listed("") == "abcd");
    for (query, expected) in [
        (format!("repo={other}"), "bc"),
        (format!("repo={}", t.repo.url()), "abd"),
        ("selector=is in (a,c)".into(), "ac"),
        (format!("name=b&appNamespace={}", t.home), "b"),
        ("name=b&appNamespace=elsewhere".into(), ""),
    ] {
        assert_eq!(listed(&query), expected, "{query}");
    }
    assert_eq!(names(&yaml(&cli(&t, &["app", "list", "-o", "json"]).1)), "abcd");
    assert_eq!(t.rest("GET", "/api/v1/clusters", ()).1["items"][0]["info"]["applicationsCount"], 3);

    let stream = t.request(&t.admin_token(), "GET", "/api/v1/stream/summaries").send().unwrap();
    let mut messages = BufReader::new(stream).lines().map(|line| yaml(&line.unwrap())["result"].take());
    let first = messages.next().unwrap();
    assert_eq!((&first["reset"], first.items(&["items"]).len()), (&json!(true), 4));
    t.api.delete("Application", &t.home, "d").unwrap();
    assert!(messages.any(|it| it["removed"] == json!([format!("{}/d", t.home)])));
}

#[test]
fn a_plan_names_each_action_and_the_sync_does_just_that() {
    let t = Case::new();
    let fixed = |name: &str, value: &str| with(config_map(name, value), "immutable: true");
    let remade = |value: &str| marked(fixed("remade", value), "sync-options", "Recreate=OnImmutableChange");
    let kept = marked(config_map("kept", "1"), "sync-options", "Prune=false,Delete=false");
    t.push(&[
        config_map("changed", "1"),
        config_map("pruned", "1"),
        config_map("same", "1"),
        kept,
        remade("1"),
        fixed("stuck", "1"),
    ]);
    t.create("");
    t.settled("OutOfSync");
    t.sync("");
    let first = t.repo.head().unwrap();
    let rest = [
        config_map("changed", "2"),
        config_map("new", "1"),
        config_map("same", "1"),
        remade("2"),
        hook("check", "PostSync", "ok:1"),
    ];
    t.push(&[&rest[..], &[fixed("stuck", "2")]].concat());
    t.settled("OutOfSync");
    assert!(actions(&get(&t, "/plan")).contains(&"refuse stuck".to_owned()));

    let head = t.push(&[&rest[..], &[fixed("stuck", "1")]].concat());
    t.settled("OutOfSync");
    let mark = t.mark();
    let plan = get(&t, "/plan");
    let expected = [
        "change changed",
        "keep kept",
        "create new",
        "prune pruned",
        "recreate remade",
        "unchanged same",
        "unchanged stuck",
        "hook check",
    ];
    assert_eq!((actions(&plan), &plan["revisions"]), (expected.map(String::from).to_vec(), &json!([head])));
    assert_eq!(plan["steps"][0]["changes"], json!([{"path": ".data.value", "before": "1", "after": "2"}]));
    assert_eq!(plan["steps"][1]["reason"], "Prune=false");
    assert!(actions(&get(&t, "/plan?prune=false")).contains(&"keep pruned".to_owned()));
    assert!(actions(&get(&t, &format!("/plan?revision={first}"))).iter().all(|it| it.starts_with("unchanged")));
    let deletion = actions(&get(&t, "/plan?deletion=true"));
    assert_eq!((deletion.len(), &*deletion[0], &*deletion[1]), (6, "prune changed", "keep kept"));
    assert_eq!((t.value("changed"), t.value("remade"), t.value("new")), (json!("1"), json!("1"), Value::Null));
    assert_eq!(t.writes(mark), [""; 0]);

    let before = t.uid("ConfigMap", "remade");
    assert_eq!(cli(&t, &["app", "sync", &t.name, "--prune", "--revision", &head]).0, 0);
    assert_ne!(t.uid("ConfigMap", "remade"), before);
    assert_eq!(
        ["changed", "kept", "new", "pruned"].map(|name| t.value(name)),
        [json!("2"), json!("1"), json!("1"), Value::Null]
    );
    assert!(actions(&get(&t, "/plan?historyId=0")).contains(&"create pruned".to_owned()));

    let unannounced = t.repo.commit(&[("app/more.yaml", config_map("late", "1").to_string())]).unwrap();
    let plan = get(&t, "/plan");
    assert_eq!(plan["revisions"], json!([unannounced]));
    assert!(actions(&plan).contains(&"create late".to_owned()));
}

#[test]
fn why_names_the_field_its_writer_the_pod_and_what_is_waited_for() {
    let t = Case::new();
    t.deploy(&[config_map("a", "1"), deployment("web", "")], "syncPolicy: {automated: {}}");
    assert_eq!((&get(&t, "/why")["well"], reasons(&t)), (&json!(true), String::new()));

    t.edit("ConfigMap", "a", "data: {value: edited}", "kubectl-edit");
    t.settled("OutOfSync");
    assert_says(
        reasons(&t),
        &[r#".data.value is "edited" (set by kubectl-edit) and in Git "1""#, "waiting: automated.selfHeal is off"],
    );
    assert_eq!(get(&t, "/why")["woken"]["cause"], format!("ConfigMap {}/a changed", t.name));

    t.push(&[config_map("a", "1"), deployment("web", "image: 'stuck:1'")]);
    t.until("the pod to be named", || reasons(&t).contains("web is Progressing") && reasons(&t).contains("; Pod "));
    assert_eq!(get(&t, "/why")["reasons"][0]["object"]["kind"], "Pod");

    t.edit_app("metadata: {annotations: {tiphys.dev/depends-on: database}}");
    t.push(&[config_map("a", "2"), deployment("web", "")]);
    t.condition("DependencyWaiting");
    assert_says(reasons(&t), &["waiting: ", "database (which does not exist)"]);

    t.push_files(&[("app/all.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: [")]);
    t.condition("ComparisonError");
    assert_says(reasons(&t), &["error: ", "all.yaml"]);
    // Without manifests, everything would look as if it were to be pruned.
    for path in ["plan", "managed-resources"] {
        assert_eq!(t.rest("GET", &format!("{APPS}/{}/{path}", t.name), ()).0, 400);
    }
    assert!(get(&t, "/resource-tree").items(&["nodes"]).iter().any(|node| node["kind"] == "Deployment"));
}

#[test]
fn no_view_holds_a_secrets_value_or_an_object_beyond_the_project() {
    let t = Case::new();
    t.settings("argocd-cm", json!({"resource.sensitive.mask.annotations": "example.com/token"}));
    let secret = |value: &str| {
        json!({"apiVersion": "v1", "kind": "Secret", "stringData": {"key": value, format!("only-{}", value.len()): value},
            "metadata": {"name": "s", "annotations": {"example.com/token": value, "copy": json!({"key": value}).to_string()}}})
    };
    let project = yaml(&format!(
        "{{apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {{name: team, namespace: {}}},
          spec: {{sourceRepos: ['*'], destinations: [{{server: '*', namespace: {}}}]}}}}",
        t.home, t.name
    ));
    t.api.apply(&project, "test").unwrap();
    t.settings("private", json!({"value": "hidden-elsewhere"}));
    t.put(config_map("neighbour", "hidden-next-door"));
    t.push(&[secret("hidden-1")]);
    t.create("project: team");
    t.settled("OutOfSync");
    t.sync("");
    let foreign = with(config_map("private", "mine"), &format!("metadata: {{namespace: {}}}", t.home));
    t.push(&[secret("hidden-22"), foreign.clone()]);
    t.settled("OutOfSync");

    let named = config_map("neighbour", "x");
    let paths =
        ["", "/plan", "/plan?deletion=true", "/why", "/managed-resources", "/manifests", "/resource-tree", "/events"];
    let mut views = paths.map(|path| get(&t, path).to_string()).to_vec();
    views.push(get(&t, &format!("/server-side-diff?targetManifests={named}")).to_string());
    views.extend(
        [&[][..], &["--server-side-diff"]].map(|flags| cli(&t, &[&["app", "diff", &t.name], flags].concat()).1),
    );
    for path in [format!("/server-side-diff?targetManifests={foreign}"), "/managed-resources?name=private".into()] {
        let reply = get(&t, &path);
        let item = reply.items(&["items"]).iter().find(|it| it["name"] == "private").unwrap();
        assert_eq!([&item["modified"], &item["resourceVersion"]], [&Value::Null; 2], "{path}");
    }

    t.repo.git(&["switch", "--create", "guess"]).unwrap();
    t.repo.commit(&[("app/all.yaml", format!("{}\n---\n{named}", secret("hidden-1")))]).unwrap();
    let (reader, guess) = (t.account("reader", "p, reader, applications, get, */*, allow"), "/plan?revision=guess");
    let read = t.rest_as(&reader, "GET", &format!("{APPS}/{}{guess}", t.name), ()).1;
    assert_says(actions(&read).join(","), &["unknown s", "change neighbour"]);
    assert_says(actions(&get(&t, guess)).join(","), &["unchanged s", "change neighbour"]);
    views.extend([read.to_string(), get(&t, guess).to_string()]);
    assert_says(&views[1], &[".data.key", "only-8", "++++++++", "refuse"]);
    assert_says(&views[9], &["key: ++++++++\n", "key: ++++++++++++\n"]);
    for view in views {
        assert!(!view.contains("hidden") && !view.contains("aGlkZGVu"), "{view}");
    }
}

#[test]
fn writes_are_judged_on_the_stored_application_and_on_what_it_becomes() {
    let t = Case::new();
    t.push(&[config_map("a", "1")]);
    let project = json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "AppProject",
        "metadata": {"name": "team", "namespace": t.home}, "spec": tiphys_spec::ProjectSpec::allow_all()});
    t.api.apply(&project, "test").unwrap();
    t.create("");
    t.settled("OutOfSync");
    let token = t.account(
        "dev",
        "p, dev, applications, *, team/*, allow\np, dev, applications, override, team/*, deny\n\
            p, dev, applications, create, default/own, allow",
    );
    let call = |method: &str, path: &str, body: Value| t.rest_as(&token, method, &format!("{APPS}{path}"), body).0;

    let theirs = t.application(&t.name, "app", "project: team");
    assert_eq!(call("POST", "?upsert=true", theirs.clone()), 403);
    assert_eq!(call("PUT", &format!("/{}", t.name), theirs), 403);
    let mut own = t.application("own", "app", "project: team");
    own["operation"] = json!({"sync": {}});
    assert_eq!(call("POST", "", with(own.clone(), "metadata: {name: null, generateName: own-}")), 400);
    assert_eq!(call("POST", "", own), 200);
    assert_eq!(t.named("own")["operation"], Value::Null);
    assert_eq!(
        call("PATCH", "/own", json!({"patch": r#"{"spec": {"project": "default"}}"#, "patchType": "merge"})),
        403
    );
    assert_eq!(call("PATCH", "/own", json!({"patch": r#"{"operation": {"sync": {}}}"#, "patchType": "merge"})), 200);
    assert_eq!(call("POST", "/own/sync", json!({"manifests": [config_map("a", "local").to_string()]})), 403);
    assert_eq!((&t.named("own")["spec"]["project"], t.value("a")), (&json!("team"), Value::Null));
    assert_eq!(
        (call("DELETE", "/absent?project=team", json!({})), call("DELETE", "/absent?project=default", json!({}))),
        (404, 403)
    );

    let list = |query: &str| t.rest_as(&token, "GET", &format!("{APPS}?{query}"), ());
    assert_eq!(list("fields=items.metadata.name").1, json!({"items": [{"metadata": {"name": "own"}}]}));
    assert_says(list(&"projects=a&".repeat(257)).1, &["projects has more than 256 entries"]);
    assert_eq!(
        call("PATCH", "/own", json!({"patch": r#"{"metadata": {"labels": {"a": "!"}}}"#, "patchType": "merge"})),
        400
    );
    assert!(!t.log().contains("updated application spec"));

    assert_eq!(cli(&t, &["app", "delete", "own", "--yes", "--wait"]).0, 0);
    let watch = t.request(&token, "GET", "/api/v1/stream/applications?name=own").send().unwrap();
    assert_eq!(yaml(&BufReader::new(watch).lines().next().unwrap().unwrap())["result"]["type"], "DELETED");
    assert_says(t.log(), &[&format!("{}/own", t.home)]);

    let first = t.repo.head().unwrap();
    let head = t.push(&[config_map("a", "2")]);
    t.edit_app("spec: {syncPolicy: {automated: {}}}");
    t.settled("Synced");
    let sync = |revision: &str| t.rest("POST", &format!("{APPS}/{}/sync", t.name), json!({"revision": revision}));
    assert_says(&sync(&first).1, &["auto-sync currently set to main"]);
    let (code, started) = sync(&head);
    assert_eq!((code, &started["status"]["operationState"]), (200, &Value::Null));
}

#[test]
fn a_replica_that_does_not_lead_gives_the_same_answers() {
    let mut t = Case::new();
    t.deploy(&[config_map("a", "1"), deployment("web", "")], "syncPolicy: {automated: {}}");
    t.edit("ConfigMap", "a", "data: {value: edited}", "kubectl-edit");
    t.settled("OutOfSync");
    let answers = |t: &Case| ["/plan", "/managed-resources", "/resource-tree"].map(|path| get(t, path));
    let led = answers(&t);
    assert_eq!(led[2].items(&["nodes"]).len(), 4);

    let rival = yaml(
        "{apiVersion: v1, kind: Pod, spec: {containers: [{name: main, image: 'argocd:1'}]},
        metadata: {name: rival, labels: {app.kubernetes.io/name: argocd-application-controller}}}",
    );
    t.api.apply(&with(rival, &format!("metadata: {{namespace: {}}}", t.home)), "test").unwrap();
    t.restart();
    assert_eq!(answers(&t), led);
    assert_says(t.log(), &["only observes"]);
    let health = |app: Value| app.items(&["status", "resources"])[1]["health"]["status"].clone();
    assert_eq!(health(get(&t, "")), "Healthy");
}
