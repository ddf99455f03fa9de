//! From the text of an Application to the text that is printed.

use serde_json::{Value, json};
use tiphys_object::{Fields, yaml};
use tiphys_sandbox::{GitServer, Repo};

use super::{Args, Installation, applications, as_yaml, built_in};

fn application(name: &str, url: &str) -> String {
    format!(
        "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {{name: {name}}}\nspec:\n  \
         source: {{repoURL: '{url}', path: app}}\n  destination: {{namespace: ns}}\n"
    )
}

fn config_map(data: Value) -> String {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": data}).to_string()
}

fn render(file: &str, repo: Option<&Repo>, revision: Option<&str>) -> Result<Vec<Value>, String> {
    let (repo, revision) = (repo.map(|repo| repo.dir().to_owned()), revision.map(str::to_owned));
    let args = Args {
        file: "-".into(),
        repo,
        revision,
        recursive: false,
        installation: Installation { kube_version: built_in::VERSION.into(), api_versions: vec![], settings: vec![] },
    };
    let printed = applications("app.yaml", file.as_bytes()).and_then(|found| as_yaml(&args, &found));
    Ok(yaml::documents(&printed.map_err(|error| format!("{error:#}"))?).map(|it| it.unwrap().value).collect())
}

#[test]
fn objects_are_placed_marked_and_printed_so_that_kubectl_reads_the_same() {
    let server = GitServer::start().unwrap();
    let repo = server.repo("repo").unwrap();
    let texts = [
        "yes",
        "N",
        "off",
        "~",
        "null",
        "",
        " a",
        "a ",
        "0644",
        "0o7",
        "0x1F",
        "0b1",
        "1_000",
        "1e3",
        ".5",
        "+1",
        ".inf",
        "12:30",
        "<<",
        "a: b",
        "a #b",
        "- a",
        "---",
        "a\n",
        "a\n\n",
        " a\n b",
        "\n",
        "a \nb",
        "a\r\nb",
        "\u{85}\u{2028}",
        "\u{feff}",
        "größe 🚀",
        "*a",
        "{{ a }}",
        &"word  ".repeat(40),
        &format!("{}\nb", "word ".repeat(40)),
    ];
    let data: Value =
        texts.iter().map(|text| (text.to_string(), json!(text))).collect::<serde_json::Map<_, _>>().into();
    let role = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: r, namespace: x}}";
    repo.commit(&[("app/a.json", &*config_map(data.clone())), ("app/b.yaml", role)]).unwrap();

    let file = application("web", repo.url()) + "  syncPolicy: {syncOptions: [CreateNamespace=true]}\n";
    let objects = render(&file, None, None).unwrap();
    let places: Vec<_> = objects.iter().map(|it| (it.text(&["kind"]), it.text(&["metadata", "namespace"]))).collect();
    assert_eq!(places, [("Namespace", ""), ("ConfigMap", "ns"), ("ClusterRole", "")]);
    assert_eq!(objects[1].annotation("argocd.argoproj.io/tracking-id"), Some("web:/ConfigMap:ns/a"));
    assert_eq!(objects[1]["data"], data);
}

#[test]
fn the_flags_choose_between_the_remote_a_commit_and_the_files_on_disk() {
    let server = GitServer::start().unwrap();
    let [repo, other] = ["repo", "other"].map(|name| server.repo(name).unwrap());
    let says = |value: &str| config_map(json!({"value": value}));
    let first = repo.commit(&[("app/a.json", says("first"))]).unwrap();
    repo.commit(&[("app/a.json", says("second"))]).unwrap();
    other.commit(&[("app/a.json", says("other"))]).unwrap();
    std::fs::write(repo.dir().join("app/a.json"), says("edited")).unwrap();
    let values = |file: &str, repo, revision| {
        let objects = render(file, repo, revision)?;
        Ok::<_, String>(objects.iter().map(|it| it.text(&["data", "value"])).collect::<Vec<_>>().join(" "))
    };
    let one = application("one", repo.url());
    assert_eq!(values(&one, None, None).unwrap(), "second");
    assert_eq!(values(&one, None, Some(&first)).unwrap(), "first");
    assert_eq!(values(&one, Some(&repo), None).unwrap(), "edited");
    assert_eq!(values(&one, Some(&repo), Some("HEAD~")).unwrap(), "first");

    let two = format!("{one}---\nkind: AppProject\n---\n{}", application("two", other.url()));
    assert!(values(&two, Some(&repo), None).unwrap_err().contains("several repositories"));
    repo.git(&["remote", "add", "origin", repo.url().trim_end_matches(".git")]).unwrap();
    assert_eq!(values(&two, Some(&repo), None).unwrap(), "edited other");
}

#[test]
fn an_error_names_the_file_and_the_line() {
    let server = GitServer::start().unwrap();
    let repo = server.repo("repo").unwrap();
    repo.commit(&[("app/a.yaml", "\nkind: [")]).unwrap();
    let whole = application("web", repo.url());
    for (file, expected) in [
        ("kind: AppProject".to_owned(), "app.yaml holds no Application"),
        (format!("{whole}a: b: c"), "app.yaml:7:"),
        (format!("{whole}---\nspec: {{}}"), "app.yaml:8: the document's kind is missing"),
        (whole.replace("Application", "application"), "app.yaml:1: the kind is \"application\""),
        (whole.replace("path: app", "path: [app]"), "app.yaml:1: spec: source.path: "),
        (whole.replace("path: app", "path: absent"), "app.yaml:1: web: the path absent does not exist"),
        (whole.clone(), "app.yaml:1: web: app/a.yaml:2:"),
    ] {
        let message = render(&file, Some(&repo), None).unwrap_err();
        assert!(message.starts_with(expected), "{message}");
    }
}

#[test]
fn a_set_is_expanded_and_a_tree_that_manages_itself_is_walked_once() {
    let server = GitServer::start().unwrap();
    let repo = server.repo("repo").unwrap();
    let root = application("root", repo.url());
    let git = json!({"git": {"repoURL": repo.url(), "revision": "main", "directories": [{"path": "envs/*"}]}});
    let spec = json!({"source": {"repoURL": repo.url(), "path": "{{path}}"}, "destination": {"namespace": "ns"}});
    let template = json!({"metadata": {"name": "{{path.basename}}"}, "spec": spec});
    let mut set = json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet", "metadata": {"name": "set"},
        "spec": {"generators": [git], "template": template}});
    let files =
        [("app/a.yaml", root.clone()), ("app/b.json", set.to_string()), ("envs/x/a.json", config_map(json!({})))];
    repo.commit(&files).unwrap();
    let names =
        |objects: Vec<Value>| Vec::from_iter(objects.iter().map(|it| it.text(&["metadata", "name"]).to_owned()));
    assert_eq!(names(render(&set.to_string(), Some(&repo), None).unwrap()), ["x"]);

    let kube_version = built_in::VERSION.into();
    let args = Args {
        file: "-".into(),
        repo: None,
        revision: None,
        recursive: true,
        installation: Installation { kube_version, api_versions: vec![], settings: vec![] },
    };
    let printed = as_yaml(&args, &applications("app.yaml", root.as_bytes()).unwrap()).unwrap();
    let mut found = names(yaml::documents(&printed).map(|document| document.unwrap().value).collect());
    found.sort();
    assert_eq!(found, ["a", "root", "set", "x"]);

    set["spec"]["generators"] = json!([{"clusters": {}}]);
    assert!(render(&set.to_string(), None, None).unwrap_err().contains("generator needs a cluster"));
}
