//! `tiphys plan APP`, `tiphys why` and `tiphys completions`.

use std::io::{BufRead, BufReader, Write};
use std::process::Command;

use tiphys_sandbox::Folder;

use crate::client::PASSWORD;
use crate::harness::*;

/// The exit code and all that is printed, for somebody whose home is `home`.
fn tiphys(home: &Folder, arguments: &[&str]) -> (i32, String) {
    let output = Command::new(TIPHYS).args(arguments).env_clear().env("HOME", home.path()).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[track_caller]
fn expect((code, text): (i32, String), expected: i32, parts: &[&str]) {
    assert_eq!(code, expected, "{text}");
    assert!(!text.contains("hunter") && !text.contains("aHVudGVy"), "{text}");
    assert_says(text, parts);
}

#[test]
fn after_argocd_login_plan_and_why_need_no_flags() {
    let t = Case::new();
    let secret =
        |value| yaml(&format!("{{apiVersion: v1, kind: Secret, metadata: {{name: s}}, stringData: {{a: {value}}}}}"));
    t.deploy(&[config_map("a", "1"), config_map("old", "1"), secret("hunter2")], "syncPolicy: {automated: {}}");
    let (name, server) = (&*t.name, &*t.addresses[0]);
    let run = |arguments: &[&str]| tiphys(&t.folder, arguments);
    expect(run(&["why", name]), 2, &["not logged in", "argocd login"]);
    expect(run(&["why", name, "--server", server, "--plaintext"]), 2, &["not logged in to"]);
    expect(run(&["why", name, "--server", server, "--plaintext", "--auth-token", "x"]), 2, &["refuses the token"]);

    t.admin_token();
    let login = ["login", server, "--plaintext", "--skip-test-tls", "--username", "admin", "--password", PASSWORD];
    assert!(t.bare_argocd().args(login).output().unwrap().status.success());
    expect(run(&["plan", name]), 0, &["Nothing to do. Objects: 3 unchanged."]);
    expect(run(&["why", &format!("{}/{name}", t.home)]), 0, &["is Synced and Healthy"]);
    expect(run(&["why", "absent"]), 2, &["has no application absent"]);
    expect(run(&["plan", name, "--deletion"]), 1, &["Deleting", "3 to prune"]);

    t.repo.git(&["switch", "--create", "next"]).unwrap();
    let next = [config_map("a", "2"), config_map("new", "1"), secret("hunter3")];
    t.repo.commit(&[("app/all.yaml", String::from_iter(next.iter().map(|it| format!("---\n{it}\n"))))]).unwrap();
    let planned = [".data.value: \"1\" -> \"2\"", "Objects: 1 to create, 2 to change, 1 to prune."];
    expect(run(&["plan", name, "--revision", "next"]), 1, &planned);
    expect(run(&["plan", name, "--revision", "next", "--no-prune", "-o", "markdown"]), 1, &["```diff", "1 kept"]);
    expect(run(&["plan", name, "--revision", "nope"]), 2, &["nope"]);

    t.repo.git(&["switch", "main"]).unwrap();
    t.edit("ConfigMap", "a", "{data: {value: edited}}", "kubectl-edit");
    t.settled("OutOfSync");
    expect(run(&["why", name]), 1, &["drift", ".data.value", "kubectl-edit"]);
    assert_eq!(yaml(&run(&["why", name, "-o", "json"]).1)["well"], false);
}

#[test]
fn a_self_signed_certificate_is_named_with_the_fix() {
    let mut t = Case::new();
    t.deploy(&[config_map("a", "1")], AUTO);
    let token = t.admin_token();
    t.kill();
    t.launch(&[], &PLANE.tools().search_path());
    let ask = ["why", &t.name, "--server", &t.addresses[0], "--auth-token", &token];
    expect(tiphys(&t.folder, &ask), 2, &["not trusted", "--server-crt", "--insecure"]);
    t.until("an answer", || tiphys(&t.folder, &[&ask[..], &["--insecure"]].concat()).0 == 0);
}

#[test]
fn a_server_without_these_methods_is_told_apart() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let (server, home) = (listener.local_addr().unwrap().to_string(), Folder::new("test").unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head =
                Vec::from_iter(BufReader::new(&stream).lines().map_while(Result::ok).take_while(|it| !it.is_empty()));
            let is_version = head[0].starts_with("GET /api/version ");
            let (status, body) = if is_version { (200, r#"{"Version":"v3.4.3"}"#) } else { (404, "Not Found") };
            write!(stream, "HTTP/1.1 {status} X\r\nConnection: close\r\n\r\n{body}").unwrap();
        }
    });
    let ask = ["why", "web", "--server", &server, "--plaintext"];
    expect(tiphys(&home, &ask), 2, &["is Argo CD and not Tiphys"]);
    expect(tiphys(&home, &[&ask[..], &["--root-path", "cd"]].concat()), 2, &["404", "--grpc-web-root-path"]);
}

#[test]
fn every_shell_gets_completions() {
    let home = Folder::new("test").unwrap();
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        expect(tiphys(&home, &["completions", shell]), 0, &["plan", "no-prune"]);
    }
}
