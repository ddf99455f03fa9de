//! Repositories, clusters, certificates and keys, through the stock CLI and REST.

use std::net::TcpListener;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tiphys_object::Fields;
use tiphys_sandbox::{Authority, FileServer, Folder, Front, Recorder, SshServer, Tls, User, output_of};
use tiphys_spec::{names, secret_text};

use crate::harness::*;

const HUSH: &str = "hush-hush-hush";

fn escaped(url: &str) -> String {
    url.replace(':', "%3A").replace('/', "%2F").replace('@', "%40")
}

/// Runs the CLI with words that hold no spaces, and gives what it printed or why it failed.
fn run(case: &Case, line: &str) -> Result<String, String> {
    let output = case.argocd(&line.split(' ').collect::<Vec<_>>());
    let [printed, reported] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(!printed.contains(HUSH) && !reported.contains(HUSH), "{printed}{reported}");
    if output.status.success() { Ok(printed) } else { Err(reported) }
}

fn shown(case: &Case, line: &str) -> Value {
    serde_json::from_str(&run(case, &format!("{line} -o json")).unwrap()).unwrap()
}

#[track_caller]
fn ok(case: &Case, method: &str, path: &str, body: impl Into<Value>) -> Value {
    let (status, reply) = case.rest(method, &format!("/api/v1/{path}"), body);
    assert!(status == 200 && !reply.to_string().contains(HUSH), "{path}: {status} {reply}");
    reply
}

fn secrets(case: &Case, secret_type: &str) -> Vec<Value> {
    let all = case.api.list("Secret", &case.home).unwrap();
    all.into_iter().filter(|it| it.label(names::SECRET_TYPE) == Some(secret_type)).collect()
}

#[test]
fn a_repository_is_checked_stored_and_edited_without_losing_or_lending_its_login() {
    let case = Case::new();
    case.push(&[config_map("a", "1")]);
    case.repo.require_login("me", HUSH);
    let url = case.repo.url();
    let (add, path) = (format!("repo add {url} --username me --password"), format!("repositories/{}", escaped(url)));
    assert_says(run(&case, &format!("{add} wrong")).unwrap_err(), &["cannot connect to the repository"]);
    (0..2).for_each(|_| drop(run(&case, &format!("{add} {HUSH}")).unwrap()));
    assert_says(run(&case, &format!("{add} {HUSH} --name n")).unwrap_err(), &["different in name", "upsert"]);
    run(&case, &format!("{add} {HUSH} --name n --upsert")).unwrap();
    assert_eq!(shown(&case, "repo list")[0]["connectionState"]["status"], "Successful");
    case.create(AUTO);
    case.settled("Synced");

    let name = secrets(&case, "repository")[0].text(&["metadata", "name"]).to_owned();
    let foreign = json!({"metadata": {"labels": {"team": "a"}}, "stringData": {"later": "kept", "depth": "9"}});
    case.api.patch("Secret", &case.home, &name, &foreign, "test").unwrap();
    case.until("the edit", || ok(&case, "GET", &path, ())["depth"] == 9);
    let read = shown(&case, &format!("repo get {url}"));
    ok(&case, "PUT", &path, with(read.clone(), "name: edited"));
    ok(&case, "POST", "repositories?upsert=true", with(read.clone(), "name: again"));
    let [stored] = &secrets(&case, "repository")[..] else { panic!() };
    let keys = ["name", "username", "password", "later"].map(|key| secret_text(stored, key));
    assert_eq!((keys, stored.label("team")), (["again", "me", HUSH, "kept"].map(String::from), Some("a")));

    let proxy = Front::start(case.git.address(), None).unwrap();
    let proxy_url = format!("http://{}", proxy.address());
    let (status, refusal) =
        case.rest("PUT", &format!("/api/v1/{path}"), with(read.clone(), &format!("proxy: {proxy_url}")));
    assert_says(format!("{status} {refusal}"), &["400", "give them again"]);

    let tenant = case.account("tenant", "p, tenant, repositories, *, team/*, allow");
    let as_tenant = |method, path: &str, body: Value| case.rest_as(&tenant, method, &format!("/api/v1/{path}"), body);
    // As if there were none: the tenant gets one of its own, without the login.
    assert_eq!(as_tenant("PUT", &path, with(read.clone(), "project: team")).0, 200);
    let login = |it: &Value| (secret_text(it, "project"), secret_text(it, "password"));
    let mut logins = Vec::from_iter(secrets(&case, "repository").iter().map(login));
    logins.sort();
    assert_eq!(logins, [(String::new(), HUSH.into()), ("team".into(), String::new())]);
    assert_eq!(as_tenant("DELETE", &format!("{path}?appProject=team"), Value::Null).0, 200);
    assert_eq!(as_tenant("POST", &format!("{path}/validate?project=team"), url.into()).0, 400);
    assert_eq!(as_tenant("GET", &format!("{path}/refs?appProject=team"), Value::Null).0, 403);
    assert_eq!(as_tenant("POST", "repositories?upsert=true", json!({"repo": url, "project": "team"})).0, 200);
    assert_eq!(as_tenant("GET", "repositories", Value::Null).1.items(&["items"]).len(), 1);
    (0..2).for_each(|time| assert_eq!(as_tenant("DELETE", &path, Value::Null).0, [200, 403][time]));
    assert_eq!(secrets(&case, "repository")[0], *stored);

    run(&case, &format!("repo rm {url}")).unwrap();
    let prefix = format!("http://{}", case.git.address());
    run(&case, &format!("repocreds add {prefix} --username me --password {HUSH}")).unwrap();
    let template = shown(&case, "repocreds list")[0].take();
    assert_eq!((template.text(&["url"]), template.text(&["username"])), (&*prefix, "me"));
    ok(&case, "PUT", &format!("repocreds/{}", escaped(&prefix)), template);
    assert_says(run(&case, &format!("repo add {url} --proxy {proxy_url}")).unwrap_err(), &["another proxy"]);
    run(&case, &format!("repo add {url}")).unwrap();
    assert_eq!(ok(&case, "GET", &path, ())["inheritedCreds"], true);
    assert_eq!(proxy.connections(), 0);

    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let hanging = format!("http://user:{HUSH}@{}/a.git", silent.local_addr().unwrap());
    ok(&case, "POST", "repositories", json!({"repo": hanging, "project": "team"}));
    let states = |query: &str| {
        let (began, list) = (Instant::now(), ok(&case, "GET", &format!("repositories{query}"), ()));
        assert!(began.elapsed() < Duration::from_secs(10));
        Value::from_iter(list.items(&["items"]).iter().map(|it| it["connectionState"]["status"].clone()))
    };
    assert_eq!(states(""), json!(["Successful", "Unknown"]));
    case.git.set_down(true);
    assert_eq!(states("")[0], "Successful");
    case.until("a fresh check", || states("?forceRefresh=true")[0] == "Failed");
    run(&case, &format!("repo rm http://{}/a.git", silent.local_addr().unwrap())).unwrap();
    run(&case, &format!("repocreds rm {prefix}")).unwrap();
    assert_eq!((secrets(&case, "repository").len(), secrets(&case, "repo-creds").len()), (1, 0));
}

#[test]
fn repositories_and_revisions_are_described() {
    let case = Case::new();
    let about =
        "{apiVersion: v2, name: web, version: 1.0.0, description: A site, maintainers: [{name: Al, email: a@b.c}]}";
    case.push_to("app/templates", &[config_map("a", "1")]);
    let commit = case.push_files(&[("app/Chart.yaml", about), ("app/values.yaml", "image: {tag: 1}")]);
    case.repo.git(&["tag", "v1"]).unwrap();
    let path = format!("repositories/{}", escaped(case.repo.url()));
    assert_eq!(ok(&case, "GET", &format!("{path}/refs"), ()), json!({"branches": ["main"], "tags": ["v1"]}));
    let found = ok(&case, "GET", &format!("{path}/apps?appName=new&appProject=default"), ());
    assert_eq!(found["items"], json!([{"type": "Helm", "path": "app"}]));

    case.create(AUTO);
    case.settled("Synced");
    let query = json!({"appName": case.name, "appProject": "default", "source": case.app()["spec"]["source"]});
    let details = ok(&case, "POST", &format!("{path}/appdetails"), query.clone());
    assert_eq!(details["helm"]["parameters"], json!([{"name": "image.tag", "value": "1"}]));
    let elsewhere = with(query, "source: {path: .}");
    assert_eq!(case.rest("POST", &format!("/api/v1/{path}/appdetails"), elsewhere.clone()).0, 403);
    assert_eq!(ok(&case, "POST", &format!("{path}/appdetails"), with(elsewhere, "appName: new"))["type"], "Directory");
    let metadata = ok(&case, "GET", &format!("applications/{}/revisions/{commit}/metadata", case.name), ());
    let logged = case.repo.git(&["log", "-1", "--format=%an <%ae>|%s|v1"]).unwrap();
    let described = [&metadata["author"], &metadata["message"], &metadata["tags"][0]].map(|it| it.text(&[]));
    assert_eq!(described.join("|"), logged.trim());

    let chart = case.repo.dir().join("app");
    for arguments in [&["package", chart.to_str().unwrap(), "-d", "served"][..], &["repo", "index", "served"]] {
        let mut helm = Command::new(PLANE.tools().path("helm"));
        output_of(helm.args(arguments).current_dir(case.folder.path()).env("HOME", case.folder.path())).unwrap();
    }
    let charts = FileServer::start(case.folder.path().join("served"), false).unwrap();
    run(&case, &format!("repo add {} --type helm --name charts", charts.url())).unwrap();
    let listed = ok(&case, "GET", &format!("repositories/{}/helmcharts", escaped(charts.url())), ());
    assert_eq!(listed["items"], json!([{"name": "web", "versions": ["1.0.0"]}]));
    case.edit_app(&format!(
        "spec: {{source: {{repoURL: '{}', chart: web, path: null, targetRevision: 1.0.0}}}}",
        charts.url()
    ));
    case.wait("the chart", |app| app["status"]["sync"]["revision"] == "1.0.0");
    let chart = ok(&case, "GET", &format!("applications/{}/revisions/1.0.0/chartdetails", case.name), ());
    assert_eq!((&chart["description"], &chart["maintainers"]), (&json!("A site"), &json!(["Al <a@b.c>"])));
    ok(&case, "GET", &format!("applications/{}/revisions/{commit}/metadata?versionId=0", case.name), ());
}

#[test]
fn a_cluster_is_added_edited_and_given_a_new_token() {
    let case = Case::new();
    let kubeconfig = PLANE.kubeconfig(User::Admin);
    let context = PLANE.kubectl(&["config", "current-context"]).unwrap();
    let place = format!("--kubeconfig {} --system-namespace {1} --namespace {1}", kubeconfig.display(), case.name);
    let add = format!("cluster add {} --yes {place} --name edge --label tier=1", context.trim());
    (0..2).for_each(|_| drop(run(&case, &add).unwrap()));
    assert_says(run(&case, &format!("{add} --shard 2")).unwrap_err(), &["different in shard", "upsert"]);
    let config = || yaml(&secret_text(&secrets(&case, "cluster")[0], "config"));
    let token = config().text(&["bearerToken"]).to_owned();
    let listed = shown(&case, "cluster list");
    assert_eq!([&listed[0]["name"], &listed[1]["name"]], ["edge", "in-cluster"]);
    assert!(!token.is_empty() && !listed.to_string().contains(&token));

    case.deploy(&[config_map("a", "1")], &format!("{AUTO}, destination: {{server: null, name: edge}}"));
    let info = shown(&case, "cluster get edge")["info"].take();
    assert_eq!((&info["connectionState"]["status"], &info["applicationsCount"]), (&json!("Successful"), &json!(1)));
    assert!(info["cacheInfo"]["resourcesCount"].as_u64() > Some(0), "{info}");
    assert!(
        info.items(&["apiVersions"]).contains(&json!("apps/v1")) && info.text(&["serverVersion"]).starts_with("v1.")
    );

    run(&case, "cluster set edge --label tier=2").unwrap();
    let (path, before) = (format!("clusters/{}", escaped(PLANE.url())), config());
    let read = ok(&case, "POST", &format!("{path}/invalidate-cache"), ());
    assert!(read["labels"] == json!({"tier": "2"}) && read["refreshRequestedAt"].is_string(), "{read}");
    assert_eq!(ok(&case, "PUT", &path, with(read.clone(), "shard: 3"))["shard"], 3);
    let (status, refusal) =
        case.rest("PUT", &format!("/api/v1/{path}"), with(read.clone(), "config: {bearerToken: bad}"));
    assert_says(format!("{status} {refusal}"), &["400", "cannot connect"]);

    let tenant = case.account("tenant", "p, tenant, clusters, *, team/*, allow");
    let (spy, mark) = (TcpListener::bind("127.0.0.1:0").unwrap(), case.folder.path().join("ran"));
    let other = format!("https://{}", spy.local_addr().unwrap());
    let program = json!({"execProviderConfig": {"command": "touch", "args": [mark]}});
    for (method, path, cluster, status) in [
        ("PUT", &*path, read.clone(), 403),
        ("POST", "clusters?upsert=true", read, 403),
        ("POST", "clusters", json!({"server": names::IN_CLUSTER_SERVER}), 403),
        ("POST", "clusters", json!({"server": other, "config": program}), 403),
        ("POST", "clusters", json!({"server": other, "name": "edge"}), 409),
    ] {
        let reply = case.rest_as(&tenant, method, &format!("/api/v1/{path}"), with(cluster, "project: team"));
        assert_eq!(reply.0, status, "{path}: {}", reply.1);
    }
    spy.set_nonblocking(true).unwrap();
    assert!(spy.accept().is_err() && !mark.exists() && config() == before);

    run(&case, "cluster rotate-auth edge").unwrap();
    let tokens: Vec<_> =
        case.api.list("Secret", &case.name).unwrap().iter().map(|it| secret_text(it, "token")).collect();
    assert!(tokens == [config().text(&["bearerToken"])] && tokens != [token]);
    case.push(&[config_map("a", "2")]);
    case.until("a sync with the new token", || case.value("a") == "2");

    // The CLI goes on to remove its account through a context of that name, and there is none.
    drop(run(&case, "cluster rm edge --yes"));
    assert_eq!(ok(&case, "GET", "clusters", ()).items(&["items"]).len(), 1);
    assert_eq!(case.rest("DELETE", "/api/v1/clusters/in-cluster?id.type=name", ()).0, 404);
}

#[test]
fn certificates_and_host_keys_open_repositories_at_once() {
    let case = Case::new();
    case.push(&[config_map("a", "1")]);
    let file = |name, text: &str| case.folder.write(name, text).unwrap().display().to_string();
    let (authority, ssh) = (Authority::new().unwrap(), SshServer::start(&case.repo).unwrap());
    let front =
        Front::start(case.git.address(), Some(Tls { identity: authority.issue().unwrap(), clients: None })).unwrap();
    let over_tls = format!("repo add https://{}/repo.git", front.address());
    let over_ssh = format!(
        "repo add ssh://git@{}/~/repo.git --ssh-private-key-path {}",
        ssh.address(),
        file("key", &ssh.user_key().unwrap())
    );
    assert!(run(&case, &over_tls).is_err());
    assert_says(run(&case, &over_ssh).unwrap_err(), &["ssh: handshake failed: knownhosts: key is unknown"]);

    case.settings("argocd-ssh-known-hosts-cm", json!({"ssh_known_hosts": "# ours\n"}));
    let add_tls = |pem: &str| format!("cert add-tls 127.0.0.1 --from {}", file("ca", pem));
    run(&case, &add_tls(&Authority::new().unwrap().own()[0])).unwrap();
    assert_says(run(&case, &add_tls(&authority.own()[0])).unwrap_err(), &["upsert"]);
    run(&case, &(add_tls(&authority.own()[0]) + " --upsert")).unwrap();
    let add_ssh = format!("cert add-ssh --batch --from {}", file("hosts", &ssh.known_host().unwrap()));
    (0..2).for_each(|_| drop(run(&case, &add_ssh).unwrap()));
    run(&case, &over_tls).unwrap();
    run(&case, &over_ssh).unwrap();

    let [key, certificate] = &shown(&case, "cert list --sort type").items(&[]).to_vec()[..] else { panic!() };
    let [key, certificate] = if key["certType"] == "ssh" { [key, certificate] } else { [certificate, key] };
    assert_says(&key["certInfo"], &["SHA256:"]);
    assert_says(certificate, &["ecdsa", "CN="]);
    run(&case, &format!("cert rm {}", key.text(&["serverName"]))).unwrap();
    assert_eq!(shown(&case, "cert list"), json!([certificate]));
    let hosts = case.api.get("ConfigMap", &case.home, "argocd-ssh-known-hosts-cm").unwrap().unwrap();
    assert_eq!(hosts["data"]["ssh_known_hosts"], "# ours\n");
    assert_eq!(case.rest("DELETE", "/api/v1/certificates", ()).0, 400);
    run(&case, "cert rm 127.* --cert-type https").unwrap();
    assert!(run(&case, &over_tls).is_err());
}

#[test]
fn signing_keys_are_stored_one_by_one_under_their_ids() {
    let (case, home) = (Case::new(), Folder::new("gpg").unwrap());
    let tool = |program, arguments: &[&str]| {
        output_of(Command::new(program).arg("--homedir").arg(home.path()).args(arguments)).unwrap()
    };
    for owner in ["One <one@example.com>", "Two <two@example.com>"] {
        tool("gpg", &["--batch", "--passphrase", "", "--quick-generate-key", owner, "ed25519"]);
    }
    let both = tool("gpg", &["--armor", "--export"]);
    tool("gpgconf", &["--kill", "all"]);
    let add = format!("gpg add --from {}", case.folder.write("keys", both.replace('\n', "\r\n")).unwrap().display());
    assert_says(run(&case, &add).unwrap(), &["Created 2"]);
    assert_says(run(&case, &add).unwrap(), &["Created 0", "2 key(s) were skipped"]);
    let listed = shown(&case, "gpg list");
    let [one, two] = ["One", "Two"].map(|name| {
        listed.items(&[]).iter().find(|it| it.text(&["owner"]).starts_with(name)).unwrap().text(&["keyID"])
    });
    let key = shown(&case, &format!("gpg get {one}"));
    let stored = || case.api.get("ConfigMap", &case.home, "argocd-gpg-keys-cm").unwrap().unwrap()["data"].take();
    assert_eq!((&key["subType"], &key["keyData"]), (&json!("ed25519"), &stored()[one]));

    case.settings("argocd-gpg-keys-cm", json!({"by-hand": both}));
    run(&case, &format!("gpg rm {two}")).unwrap();
    assert_eq!(stored(), json!({one: key["keyData"], "by-hand": key["keyData"]}));
    assert_eq!(case.rest("GET", &format!("/api/v1/gpgkeys/{two}"), ()).0, 404);
    assert_eq!(case.rest("POST", "/api/v1/gpgkeys", json!({"keyData": "no key"})).0, 400);
}

#[test]
fn a_registry_gives_its_tags_and_an_artifacts_metadata() {
    let registry = Recorder::start(|request, _| {
        let annotations = json!({"org.opencontainers.image.version": "1.1.0",
            "org.opencontainers.image.source": "https://example.com/web", "other": "left out"});
        match request.line.split_once(" /v2/web/").map(|(_, path)| path) {
            Some("tags/list") => (200, Vec::new(), json!({"tags": ["1.0.0", "1.1.0"]}).to_string()),
            Some("manifests/1.1.0") => (200, Vec::new(), json!({"layers": [], "annotations": annotations}).to_string()),
            _ => (404, Vec::new(), String::new()),
        }
    });
    let (case, registry) = (Case::new(), registry.unwrap());
    let url = format!("{}/web", registry.url().replace("http", "oci"));
    let repository = json!({"repo": url, "type": "oci", "project": "default", "insecureOCIForceHttp": true});
    ok(&case, "POST", "repositories", repository);
    let tags = ok(&case, "GET", &format!("repositories/{}/oci-tags", escaped(&url)), ());
    assert_eq!(tags, json!({"tags": ["1.0.0", "1.1.0"]}));

    ok(
        &case,
        "POST",
        "applications?validate=false",
        case.application("web", ".", &format!("source: {{repoURL: '{url}'}}")),
    );
    let metadata =
        |revision| case.rest("GET", &format!("/api/v1/applications/web/revisions/{revision}/ocimetadata"), ());
    assert_eq!(metadata("1.1.0"), (200, json!({"version": "1.1.0", "sourceUrl": "https://example.com/web"})));
    assert_eq!(metadata("2.0.0").0, 400);
}
