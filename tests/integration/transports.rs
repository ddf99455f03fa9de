//! The API's port: gRPC, gRPC-web, REST and TLS, and what no route may give away.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::{Value, json};
use tiphys_object::Fields;
use tiphys_wire::Method;

use crate::client::{PASSWORD, http, outcome};
use crate::harness::{AUTO, Case, PLANE, assert_says, config_map, with, yaml};

const LIST: &str = "application.ApplicationService/List";
const PUBLIC: [&str; 3] = ["session.", "version.", "cluster.SettingsService/Get "];
const ABOUT_THE_CALLER: [&str; 2] = ["/CanI", "/ListAccounts"];
const QUIET: Duration = Duration::from_millis(400);

/// A gRPC status code, and the messages or else the error's text.
type Outcome = (u64, Vec<Value>);

fn frame(flag: u8, content: &[u8]) -> Vec<u8> {
    [&[flag][..], &(content.len() as u32).to_be_bytes(), content].concat()
}

fn gzip(content: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(content).unwrap();
    encoder.finish().unwrap()
}

/// One call over HTTP/2. A stream counts as a success once it falls quiet.
fn grpc(t: &Case, token: &str, name: &str, frames: Vec<u8>) -> Outcome {
    let method = tiphys_wire::method(name);
    let patience = if method.is_some_and(|it| it.server_streams) { QUIET } else { Duration::from_secs(30) };
    let call = async {
        let socket = tokio::net::TcpStream::connect(&t.addresses[0]).await.unwrap();
        socket.set_nodelay(true).unwrap();
        let (mut client, connection) = h2::client::handshake(socket).await.unwrap();
        tokio::spawn(connection);
        let request = http::Request::post(format!("http://{}/{name}", t.addresses[0])).header("token", token);
        let request = request.header("content-type", "application/grpc").header("grpc-encoding", "gzip");
        let (reply, mut sender) = client.send_request(request.body(()).unwrap(), false).unwrap();
        // A refusal may come before the request has left.
        let _ = sender.send_data(bytes::Bytes::from(frames), true);
        let (head, mut body) = reply.await.unwrap().into_parts();
        if let Some(code) = head.headers.get("grpc-status") {
            assert!(body.is_end_stream(), "{name}: a status in the headers must end the reply");
            return (
                code.to_str().unwrap().parse().unwrap(),
                vec![head.headers["grpc-message"].to_str().unwrap().into()],
            );
        }
        let mut data = Vec::new();
        let code = loop {
            match tokio::time::timeout(patience, body.data()).await {
                Ok(Some(chunk)) => data.extend(chunk.unwrap()),
                Ok(None) => {
                    break body.trailers().await.unwrap().unwrap()["grpc-status"].to_str().unwrap().parse().unwrap();
                }
                Err(_) => break 0,
            }
        };
        let (mut rest, mut messages) = (&data[..], Vec::new());
        while let Some(head) = rest.split_off(..5) {
            let length = u32::from_be_bytes(head[1..].try_into().unwrap()) as usize;
            messages.push(method.unwrap().reply.decode(rest.split_off(..length).unwrap()).unwrap());
        }
        (code, messages)
    };
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(call)
}

/// The same request by each of the method's routes, and by gRPC. Fields that the method lacks fall away.
fn every_way(t: &Case, token: &str, method: &Method, request: &Value) -> Vec<Outcome> {
    let mut bytes = Vec::new();
    method.request.encode(request, &mut bytes);
    let request = method.request.decode(&bytes).unwrap();
    let by_route = |route: &tiphys_wire::Route| {
        let fill = |part: &str| match part.strip_prefix('{') {
            Some(name) => match request.text(&Vec::from_iter(name.trim_end_matches(['}', '.']).split('.'))) {
                "" => "1".to_owned(),
                text => text.replace('/', "%2F"),
            },
            None => part.to_owned(),
        };
        let mut call = t.request(token, route.verb, &route.path.split('/').map(fill).collect::<Vec<_>>().join("/"));
        if let Some(field) = route.body {
            call = call.json(if field == "*" { &request } else { &request[field] });
        }
        let mut text = Vec::new();
        let mut reply = call.timeout(Duration::from_secs(if method.server_streams { 2 } else { 30 })).send().unwrap();
        // A stream ends with the time-out.
        let _ = reply.read_to_end(&mut text);
        let messages = serde_json::Deserializer::from_slice(&text).into_iter::<Value>().map(Result::unwrap);
        let messages: Vec<_> = messages.map(|it| it.get("result").cloned().unwrap_or(it)).collect();
        let code = |error: &Value| error["code"].as_u64().or(error["error"]["grpc_code"].as_u64());
        (if reply.status() == 200 { 0 } else { code(&messages[0]).unwrap() }, messages)
    };
    method.routes.iter().map(by_route).chain([grpc(t, token, &method.name, frame(0, &bytes))]).collect()
}

fn is_empty_list(message: &Value) -> bool {
    let mut fields = message.as_object().unwrap().iter();
    fields.all(|(name, value)| ["metadata", "reset"].contains(&name.as_str()) || value.is_null() || *value == json!([]))
}

#[test]
fn every_method_refuses_a_caller_with_no_token_and_one_with_no_rights() {
    let t = Case::new();
    t.deploy(&[config_map("a", "1")], AUTO);
    let (name, url, nobody) = (&t.name, t.repo.url(), t.account("nobody", ""));
    let application = t.application(name, "app", "");
    let set = json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet",
        "metadata": {"name": name, "namespace": t.home},
        "spec": {"generators": [{"list": {"elements": []}}], "template": {"metadata": {}, "spec": application["spec"]}}});
    t.api.apply(&set, "test").unwrap();
    let repository = json!({"repo": url, "url": url, "username": "a", "password": "b"});
    assert_eq!(t.rest("POST", "/api/v1/repocreds", repository.clone()).0, 200);

    let server = "https://kubernetes.default.svc";
    let with_names = json!({"name": name, "applicationName": name, "appName": name, "project": "default", "role": "ci",
        "appProject": "default", "repo": url, "url": url, "server": server, "id": {"value": server}, "revision": "main",
        "resourceName": "a", "namespace": name, "version": "v1", "kind": "ConfigMap", "patch": "{}", "patchType": "merge",
        "application": application, "spec": application["spec"], "source": application["spec"]["source"],
        "applicationset": set, "applicationSet": set, "query": {"name": name}, "creds": repository,
        "cluster": {"server": server}, "currentPassword": PASSWORD, "newPassword": PASSWORD});
    let mut with_objects = with(with_names.clone(), "{name: default, project: {metadata: {name: default}}}");
    with_objects["repo"] = repository;
    let (of_accounts, nothing) = (with(with_names.clone(), "name: admin"), json!({}));

    let mut faults = BTreeSet::new();
    let stored = || PLANE.kubectl(&["get", "appprojects,configmaps,secrets", "-o=json", "-n", &t.home]).unwrap();
    let before = stored();
    for method in tiphys_wire::methods() {
        let is_among = |parts: &[&str]| parts.iter().any(|part| format!("{} ", method.name).contains(part));
        let mut expect = |token: &str, request: &Value, holds: &dyn Fn(&Outcome) -> bool| {
            let wrong = every_way(&t, token, method, request).into_iter().filter(|outcome| !holds(outcome));
            faults
                .extend(wrong.map(|(code, said)| format!("{}: {code} {:.200}", method.name, json!(said).to_string())));
        };
        if is_among(&PUBLIC) {
            expect("", &nothing, &|(code, _)| *code != 12);
            continue;
        }
        expect("", &with_names, &|(code, _)| *code == 16);
        if is_among(&["Write"]) {
            expect(&nobody, &with_names, &|(code, _)| *code == 12);
        } else if is_among(&ABOUT_THE_CALLER) {
            expect(&nobody, &nothing, &|(code, said)| *code != 12 && !json!(said).to_string().contains("admin"));
        } else {
            let requests = match is_among(&["account."]) {
                true => vec![&of_accounts],
                false if method.server_streams => vec![&with_names],
                false => vec![&with_names, &with_objects, &nothing],
            };
            let lists = method.pages() || method.server_streams || is_among(&["/GetPlugins"]);
            for request in requests {
                expect(&nobody, request, &|(code, said)| {
                    *code == 7 || (*code == 0 && lists && said.iter().all(is_empty_list))
                });
            }
        }
    }
    assert!(faults.is_empty(), "\n{}", Vec::from_iter(faults).join("\n"));
    assert_eq!((stored(), &t.app()["spec"]["syncPolicy"]["automated"]["prune"]), (before, &json!(true)));
    assert_says(t.log(), &[r#""caller":"nobody""#, "application.ApplicationService/Sync", "PermissionDenied"]);
    assert!(!t.log().contains(PASSWORD));
}

#[test]
fn a_malformed_oversized_or_forged_request_gets_a_clear_refusal() {
    let t = Case::new();
    let token = t.admin_token();
    let refused = |request, status: u16, words: &str| {
        let (code, reply) = outcome(request);
        assert_eq!(code, status, "{reply}");
        assert_says(&reply["message"], &[words]);
    };
    let create = |body: String| t.request(&token, "POST", "/api/v1/applications").body(body);
    refused(create("{".into()), 400, "not JSON");
    refused(create(r#"{"spec": {"sources": {}}}"#.into()), 400, "application.spec.sources must be a list");
    refused(create(" ".repeat(20 << 20)), 413, "8 MiB");
    let endless = reqwest::blocking::Body::new(std::io::repeat(b' ').take(1 << 20));
    refused(t.request("", "POST", "/api/v1/session").body(endless), 413, "64 KiB");
    refused(t.request("", "POST", "/api/v1/applications").body("{"), 401, "");
    refused(t.request(&token, "GET", "/api/v1/projects?limit=many"), 400, "limit must be a whole number");
    refused(t.request(&token, "GET", "/api/v1/projects?continue=x"), 400, "earlier page");
    refused(t.request(&token, "GET", "/api/v1/nothing"), 404, "no such route");
    refused(t.request(&token, "PUT", "/api/v1/settings"), 405, "GET");
    refused(t.request(&token, "GET", "/terminal"), 501, "no web terminal");
    assert_eq!(outcome(t.request("", "POST", "/api/webhook").body(" ".repeat(51 << 20))).0, 400);
    let push = t.request("", "POST", "/api/webhook").header("X-GitHub-Event", "push");
    assert_eq!(outcome(push.body(" ".repeat(51 << 20))).0, 413);

    for (frames, code, words) in [
        (vec![0, 0, 0, 0, 9], 3, "cut short"),
        (Vec::new(), 3, "exactly one message"),
        (frame(0, b"\x08\x01"), 3, "name must not be a number"),
        (frame(1, b"plain"), 3, "not gzip"),
        (frame(1, &gzip(&vec![0; 9 << 20])), 8, "8 MiB"),
        (frame(1, &gzip(b"")), 0, "metadata"),
    ] {
        let (status, said) = grpc(&t, &token, LIST, frames);
        assert_eq!(status, code, "{said:?}");
        assert_says(&said[0], &[words]);
    }
    assert_eq!(grpc(&t, &token, "no.Such/Method", frame(0, b"")).0, 12);

    let login = t.request("", "POST", "/api/v1/session").json(&json!({"username": "admin", "password": PASSWORD}));
    let headers = login.send().unwrap().headers().clone();
    assert_eq!([&headers["cache-control"], &headers["x-content-type-options"]], ["no-store", "nosniff"]);
    let cookie = headers["set-cookie"].to_str().unwrap().split(';').next().unwrap();
    let by_cookie = |verb, path| t.request("", verb, path).header("cookie", cookie);
    let project = json!({"project": {"metadata": {"name": "made"}}});
    let create = || by_cookie("POST", "/api/v1/projects");
    refused(create().body(project.to_string()).header("content-type", "text/plain"), 415, "application/json");
    refused(create().json(&project).header("origin", "http://other.test"), 403, "another origin");
    refused(create().json(&project).header("sec-fetch-site", "same-site"), 403, "another origin");
    let through_a_proxy = create().json(&project).bearer_auth("the-proxys-own");
    refused(through_a_proxy.header("sec-fetch-site", "same-site"), 403, "another origin");
    assert_eq!(outcome(create().json(&project).header("origin", format!("http://{}", t.addresses[0]))).0, 200);

    let (_, first) = outcome(by_cookie("GET", "/api/v1/projects?limit=1"));
    let (_, second) =
        t.rest("GET", &format!("/api/v1/projects?continue={}", first.text(&["metadata", "continue"])), ());
    let names =
        [&first, &second].map(|page| Vec::from_iter(page.items(&["items"]).iter().map(|it| &it["metadata"]["name"])));
    assert_eq!(names, [["default"], ["made"]]);
    let logout = by_cookie("DELETE", "/api/v1/session").json(&json!({})).send().unwrap();
    assert!(logout.headers()["set-cookie"].to_str().unwrap().starts_with("argocd.token=;"));
}

#[test]
fn tls_is_the_default_follows_its_secrets_and_serves_the_cli_below_a_root_path() {
    let mut t = Case::new();
    t.kill();
    t.launch(&["--root-path", "cd/"], &PLANE.tools().search_path());
    let address = &t.addresses[0];
    let get = |authority: &[u8], path: &str| {
        let client = http().tls_certs_only([reqwest::Certificate::from_pem(authority).unwrap()]).build().unwrap();
        client.get(format!("https://{address}{path}")).send()
    };
    let stored = || t.api.get("Secret", &t.home, "argocd-secret").unwrap().unwrap()["data"]["tls.crt"].take();
    t.until("a certificate", || stored().is_string());
    let own = base64::Engine::decode(&base64::prelude::BASE64_STANDARD, stored().as_str().unwrap()).unwrap();
    let document: Value = get(&own, "/cd/swagger.json").unwrap().json().unwrap();
    assert_eq!(document["servers"][0]["url"], "/cd");
    let statuses = ["/cd/api/version", "/healthz", "/api/version", "/cdx/api/version", "/", "/cd"];
    assert_eq!(statuses.map(|path| get(&own, path).unwrap().status().as_u16()), [200, 200, 404, 404, 307, 307]);
    let plain = t.request("", "GET", "/cd/a?b=c").send().unwrap();
    assert_eq!(plain.headers()["location"], format!("https://{address}/cd/a?b=c"));

    t.create("");
    for flags in [&[][..], &["--grpc-web-root-path", "cd"]] {
        let run = |args: &[&str]| {
            let done = t.bare_argocd().args(args).args(flags).output().unwrap();
            (done.status.success(), String::from_utf8_lossy(&[done.stdout, done.stderr].concat()).into_owned())
        };
        let (done, said) = run(&["login", address, "--insecure", "--username", "admin", "--password", PASSWORD]);
        assert!(done && !said.contains("--grpc-web"), "{said}");
        assert_eq!(run(&["app", "list", "-o", "name"]), (true, format!("{}/{}\n", t.home, t.name)));
        assert_says(run(&["app", "get", "absent"]).1, &["PermissionDenied"]);
    }

    let given = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let give = |key: String| {
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "argocd-server-tls", "namespace": t.home},
            "stringData": {"tls.crt": given.cert.pem(), "tls.key": key}});
        t.api.apply(&secret, "test").unwrap();
    };
    let serves_given = || get(given.cert.pem().as_bytes(), "/healthz").is_ok();
    give(given.signing_key.serialize_pem());
    t.until("the given certificate", serves_given);
    give("no key".into());
    t.until("the warning", || t.log().contains("tls.key holds no"));
    assert!(serves_given());
    t.api.delete("Secret", &t.home, "argocd-server-tls").unwrap();
    t.until("the earlier certificate", || get(&own, "/healthz").is_ok());
}

#[test]
fn parameters_turn_tls_off_and_set_the_root_path_and_the_base() {
    let mut t = Case::new();
    // The parameters, the flags, where the server answers, and where a browser sees it.
    for (parameters, flags, root, base) in [
        ("server.rootpath: /cd", &[][..], "/cd", "/cd"),
        ("server.basehref: /outer/", &[], "", "/outer"),
        ("server.rootpath: /cd, server.basehref: /outer/own", &["--root-path", "own"], "/own", "/outer/own"),
    ] {
        t.kill();
        t.settings("argocd-cmd-params-cm", yaml(&format!("{{server.insecure: 'true', {parameters}}}")));
        t.launch(flags, &PLANE.tools().search_path());
        let (status, page) = t.rest_as("", "GET", &format!("{root}/applications"), ());
        assert_eq!(status, 200, "{parameters}");
        assert_says(page.as_str().unwrap(), &[&format!(r#"<base href="{base}/""#)]);
        assert_eq!(t.rest_as("", "GET", "/api/version", ()).0, if root.is_empty() { 200 } else { 404 });
        let login = t.request("", "POST", &format!("{root}/api/v1/session"));
        let login = login.json(&json!({"username": "admin", "password": PASSWORD})).send().unwrap();
        let cookie = login.headers()["set-cookie"].to_str().unwrap();
        assert!(cookie.contains(&format!("; Path={base};")) && !cookie.contains("; Secure"), "{cookie}");
    }
}

#[test]
fn zstd_serves_a_whole_reply_and_a_stream_that_is_still_open() {
    let t = Case::new();
    t.create("");
    let fetch = |path| {
        let reply = t.request(&t.admin_token(), "GET", path).header("accept-encoding", "zstd").send().unwrap();
        assert_eq!(reply.headers()["content-encoding"], "zstd");
        BufReader::new(zstd::Decoder::new(reply).unwrap())
    };
    let first = fetch("/api/v1/stream/applications").lines().next().unwrap().unwrap();
    assert_eq!(yaml(&first)["result"]["application"]["metadata"]["name"], t.name);
    let list: Value = serde_json::from_reader(fetch("/api/v1/applications")).unwrap();
    assert_eq!(list["items"][0]["metadata"]["name"], t.name);
}

#[test]
fn what_the_cli_sends_is_stored_as_its_yaml_says() {
    let t = Case::new();
    let source = |more: &str| with(json!({"repoURL": t.repo.url(), "path": "app"}), more);
    let mut application = t.application(
        &t.name,
        "app",
        "source: null, revisionHistoryLimit: 0, info: [{name: a, value: ''}],
        syncPolicy: {automated: {enabled: false, prune: false}, retry: {limit: -1, backoff: {factor: 2}}}",
    );
    application["spec"]["sources"] = json!([
        source("helm: {valuesObject: {a: 0, b: [false, '']}, parameters: [{name: a, value: b, forceString: true}]}"),
        source("kustomize: {replicas: [{name: a, count: 0}], patches: [{patch: a, target: {kind: K, name: b}}]}"),
        source("plugin: {parameters: [{name: a, string: ''}, {name: b, array: [c]}, {name: d, map: {e: f}}]}"),
        source("directory: {recurse: true}"),
    ]);
    let set = json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet", "metadata": {"name": "set"},
        "spec": with(
            json!({"template": {"metadata": {"name": "{{a}}"}, "spec": t.application("", "app", "")["spec"]}}),
            "{generators: [{matrix: {generators: [{list: {elements: [{a: b}]}}, {clusters: {}}]}}],
            strategy: {type: RollingSync, rollingSync: {steps: [{maxUpdate: 0}, {maxUpdate: 10%}]}}}")});
    for (object, command) in
        [(application, &["app", "create", "--validate=false", "--file"][..]), (set, &["appset", "create"])]
    {
        let file = t.folder.write("object.json", object.to_string()).unwrap();
        let done = t.argocd(&[command, &[file.to_str().unwrap()]].concat());
        assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
        let stored = t.api.get(object.text(&["kind"]), &t.home, object.text(&["metadata", "name"])).unwrap().unwrap();
        assert_eq!(stored["spec"], object["spec"]);
    }

    // The files travel as a stream of many messages.
    t.push(&[config_map("a", "1")]);
    t.api.apply(&t.application("plain", "app", ""), "test").unwrap();
    let noise: String = std::iter::repeat_with(fastrand::alphanumeric).take(20_000).collect();
    let local = t.folder.path().join("local");
    std::fs::create_dir_all(local.join("app")).unwrap();
    std::fs::write(local.join("app/a.json"), config_map("a", &noise).to_string()).unwrap();
    let diff = ["app", "diff", "plain", "--refresh", "--server-side-generate", "--local", local.to_str().unwrap()];
    let done = t.argocd(&diff);
    assert_says(String::from_utf8_lossy(&[done.stdout, done.stderr].concat()), &[&noise]);

    // A list is encoded item by item, and its metadata apart.
    let list = || grpc(&t, &t.admin_token(), LIST, frame(0, b"")).1.remove(0);
    t.until("both applications, and that of the set", || list().items(&["items"]).len() == 3);
    assert!(list()["metadata"]["resourceVersion"].is_string());
}

#[test]
fn of_pushes_that_come_back_to_back_none_is_lost() {
    let t = Case::new();
    t.settings("argocd-cm", json!({"timeout.reconciliation": "0"}));
    t.deploy(&[config_map("a", "0")], AUTO);
    for value in 1..=8 {
        t.push(&[config_map("a", &value.to_string())]);
    }
    t.until("the last commit", || t.value("a") == "8");
}

#[test]
fn streams_are_compressed_message_by_message_and_a_reader_that_stalls_holds_nothing_up() {
    let t = Case::new();
    t.deploy(&[config_map("a", "1")], "syncPolicy: {automated: {}}");
    let token = t.account("reader", "g, reader, role:readonly");
    let fetch = |path| t.request(&token, "GET", path).header("accept-encoding", "gzip");
    assert!(!fetch("/api/version").send().unwrap().headers().contains_key("content-encoding"));
    let list = flate2::read::GzDecoder::new(fetch("/api/v1/applications").send().unwrap());
    assert_eq!(serde_json::from_reader::<_, Value>(list).unwrap()["items"][0]["metadata"]["name"], t.name);

    let mut stalled = TcpStream::connect(&t.addresses[0]).unwrap();
    write!(stalled, "GET /api/v1/stream/applications HTTP/1.0\r\nAuthorization: Bearer {token}\r\n\r\n").unwrap();
    stalled.set_read_timeout(Some(Duration::from_secs(60))).unwrap();

    // The decoder that reads would wait for more input before it gave up what it has.
    let mut stream = fetch("/api/v1/stream/applications").header("accept", "text/event-stream").send().unwrap();
    let mut inflated = flate2::write::GzDecoder::new(Vec::new());
    let mut next_event = || {
        while !inflated.get_ref().ends_with(b"}\n\n") {
            let mut chunk = [0; 8192];
            let length = stream.read(&mut chunk).unwrap();
            assert!(length > 0, "the stream ended");
            inflated.write_all(&chunk[..length]).and_then(|()| inflated.flush()).unwrap();
        }
        let text = String::from_utf8(std::mem::take(inflated.get_mut())).unwrap();
        serde_json::from_str::<Value>(text.rsplit_once("data: ").unwrap().1).unwrap()
    };
    assert!(next_event()["result"]["application"].is_object());

    // The large versions fill the sockets' buffers, and the rest overflow the backlog of 256.
    let (rounds, large) = (330, "x".repeat(200_000));
    let round_of = |event: &Value| event["result"]["application"].label("round").map(|it| it.parse::<usize>().unwrap());
    for round in 1..=rounds {
        let ballast = if round <= 40 { &large } else { "" };
        let patch = json!({"metadata": {"labels": {"round": round.to_string()}, "annotations": {"ballast": ballast}}});
        t.api.patch("Application", &t.home, &t.name, &patch, "test").unwrap();
        while round_of(&next_event()) != Some(round) {}
    }
    let lines = BufReader::new(stalled).lines().map(Result::unwrap).filter(|line| line.starts_with('{'));
    let mut rounds_seen = lines.map(|line| round_of(&serde_json::from_str(&line).unwrap()));
    let backlog = rounds_seen.position(|round| round == Some(rounds)).unwrap();
    assert!(backlog < 256, "{backlog} versions were kept for the reader that stalled");

    let id = t.rest("GET", "/api/v1/account/reader", ()).1["tokens"][0].text(&["id"]).to_owned();
    assert_eq!(t.rest("DELETE", &format!("/api/v1/account/reader/token/{id}"), ()).0, 200);
    let error = std::iter::repeat_with(next_event).find_map(|event| event.get("error").cloned());
    assert_eq!(error.unwrap()["http_code"], 401);
}
