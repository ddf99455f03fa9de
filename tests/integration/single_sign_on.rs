//! Logging in through an identity provider: a real one, and a stand-in for Argo CD's Dex.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use parking_lot::Mutex;
use rcgen::{KeyPair, PKCS_ED25519, SigningKey};
use reqwest::Url;
use serde_json::{Value, json};
use tiphys_sandbox::{IdentityProvider, Process, free_address};

use crate::client::{http, outcome};
use crate::harness::{Case, assert_says};

/// A browser's cookies for the server.
#[derive(Clone, Default)]
struct Browser(BTreeMap<String, String>);

impl Browser {
    /// The status, and where the reply leads or else its text.
    fn open(&mut self, address: &str) -> (u16, String) {
        let cookies = Vec::from_iter(self.0.iter().map(|(name, value)| format!("{name}={value}")));
        let reply = http().build().unwrap().get(address).header("cookie", cookies.join("; ")).send().unwrap();
        for cookie in reply.headers().get_all("set-cookie") {
            assert!(cookie.len() < 4096 && cookie.to_str().unwrap().contains("HttpOnly"));
            let (name, value) = cookie.to_str().unwrap().split(';').next().unwrap().split_once('=').unwrap();
            self.0.insert(name.into(), value.into());
        }
        self.0.retain(|_, value| !value.is_empty());
        let target = reply.headers().get("location").map(|it| it.to_str().unwrap().to_owned());
        (reply.status().as_u16(), target.unwrap_or_else(|| reply.text().unwrap()))
    }

    #[track_caller]
    fn follow(&mut self, address: &str) -> String {
        let (status, target) = self.open(address);
        assert_eq!(status / 100, 3, "{target}");
        target
    }

    fn json(&mut self, address: &str) -> Value {
        serde_json::from_str(&self.open(address).1).unwrap()
    }
}

#[test]
fn a_browser_and_the_cli_log_in_through_a_real_provider() {
    let case = Case::new();
    let (home, cli_port) = (format!("http://{}", case.addresses[0]), free_address().unwrap().port());
    let callbacks = [&home, &format!("http://localhost:{cli_port}")].map(|it| format!("{it}/auth/callback"));
    let provider = IdentityProvider::start(&callbacks).unwrap();
    let mut config = provider.config();
    let metadata = json!({"name": "sso", "namespace": case.home, "labels": {"app.kubernetes.io/part-of": "argocd"}});
    let secret = std::mem::replace(&mut config["clientSecret"], "$sso:secret".into());
    case.api
        .apply(
            &json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"secret": secret}}),
            "test",
        )
        .unwrap();
    config["logoutURL"] = "https://id.example.com/out?hint={{token}}&back={{logoutRedirectURL}}".into();
    config["enableUserInfoGroups"] = true.into();
    case.settings("argocd-rbac-cm", json!({"policy.csv": format!("g, {}, role:readonly", IdentityProvider::GROUP)}));
    let urls = json!([home]).to_string();
    case.settings(
        "argocd-cm",
        json!({"url": "https://cd.example.com", "additionalUrls": urls, "oidc.config": config.to_string()}),
    );
    let told = || case.rest_as("", "GET", "/api/v1/settings", ()).1;
    case.until("the provider", || told()["oidcConfig"]["name"] == "Gitea");
    assert!(!told().to_string().contains(secret.as_str().unwrap()));

    let (mut browser, at) = (Browser::default(), |path: &str| format!("{home}{path}"));
    assert_eq!(browser.open(&at("/auth/login?return_url=https://evil.example/")).0, 400);
    let login = browser.follow(&at("/auth/login?return_url=/applications%3Fa%3Db"));
    assert_says(&login, &["code_challenge_method=S256", "nonce=", "state="]);
    let callback = provider.approve(&login).unwrap();
    let mut victim = Browser::default();
    victim.follow(&at("/auth/login"));
    assert_eq!(victim.open(&callback).0, 400);
    assert_eq!(browser.follow(&callback), at("/applications?a=b"));
    let user = browser.json(&at("/api/v1/session/userinfo"));
    assert_eq!(
        (&user["username"], &user["groups"][0]),
        (&json!(IdentityProvider::EMAIL), &json!(IdentityProvider::GROUP))
    );
    let answers = ["get", "delete"]
        .map(|it| browser.json(&at(&format!("/api/v1/account/can-i/projects/{it}/a")))["value"].take());
    assert_eq!(answers, ["yes", "no"]);

    let mut copy = browser.clone();
    assert_says(browser.follow(&at("/auth/logout")), &["https://id.example.com/out?hint=ey", &format!("&back={home}")]);
    assert_eq!((browser.0.len(), copy.open(&at("/api/v1/projects")).0), (0, 401));

    let mut command = case.bare_argocd();
    command.env("SSL_CERT_FILE", provider.forge().authority_file());
    command.args([
        "login",
        &case.addresses[0],
        "--plaintext",
        "--sso",
        "--sso-launch-browser=false",
        "--sso-port",
        &cli_port.to_string(),
    ]);
    let cli = Process::spawn(&mut command, case.folder.path().join("cli.log")).unwrap();
    let address = || cli.log().split(['\'', ' ', '\n']).find(|word| word.starts_with("https://")).map(String::from);
    case.until("the CLI's address", || cli.ensure_running().map(|()| address()).unwrap().is_some());
    let callback = provider.approve(&address().unwrap()).unwrap();
    case.until("the CLI to listen", || http().build().unwrap().get(&callback).send().is_ok());
    case.until("the CLI to end", || cli.status().unwrap().is_some());
    assert_says(cli.log(), &[IdentityProvider::EMAIL, "logged in successfully"]);
    let run = |args: &[&str]| String::from_utf8(case.bare_argocd().args(args).output().unwrap().stdout).unwrap();
    assert_eq!(run(&["proj", "list", "-o", "name"]), "default\n");
}

/// Answers as Dex does under `issuer`, with one key and one user.
struct Dex {
    issuer: String,
    key: (u32, KeyPair),
    nonce: String,
    requests: Vec<String>,
}

impl Dex {
    fn token(&self) -> String {
        let (now, groups) =
            (jiff::Timestamp::now().as_second(), Vec::from_iter((0..500).map(|it| format!("group-{it}"))));
        let claims = json!({"iss": self.issuer, "aud": "argo-cd", "sub": "opaque", "iat": now, "exp": now + 600,
            "nonce": self.nonce, "groups": groups, "federated_claims": {"user_id": "ann"}});
        let parts = [json!({"alg": "EdDSA", "kid": self.key.0.to_string()}), claims];
        let signed = parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(self.key.1.sign(signed.as_bytes()).unwrap()))
    }

    fn answer(&mut self, head: String) -> Value {
        let target = Url::parse(&self.issuer).unwrap().join(head.split(' ').nth(1).unwrap()).unwrap();
        let (at, query) =
            (|path| format!("{}/{path}", self.issuer), BTreeMap::from_iter(target.query_pairs().into_owned()));
        self.requests.push(head);
        match target.path().strip_prefix("/api/dex/").unwrap() {
            "auth" => {
                self.nonce.clone_from(&query["nonce"]);
                format!("{}?code=a&state={}", query["redirect_uri"], query["state"]).into()
            }
            "token" => json!({"id_token": self.token()}),
            "keys" => {
                let public = BASE64_URL_SAFE_NO_PAD.encode(self.key.1.public_key_raw());
                json!({"keys": [{"kty": "OKP", "crv": "Ed25519", "kid": self.key.0.to_string(), "x": public}]})
            }
            _ => {
                json!({"issuer": self.issuer, "authorization_endpoint": at("auth"), "token_endpoint": at("token"), "jwks_uri": at("keys")})
            }
        }
    }

    fn serve(dex: &Mutex<Self>, listener: &TcpListener) {
        for mut stream in listener.incoming().flatten().map(BufReader::new) {
            let lines =
                Vec::from_iter(stream.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()));
            let length = lines.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
            stream.read_exact(&mut vec![0; length.unwrap_or(0)]).unwrap();
            let reply = dex.lock().answer(lines.join("\n"));
            write!(stream.get_mut(), "HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n{reply}").unwrap();
        }
    }
}

#[test]
fn dex_is_reached_through_the_server_and_may_change_its_key() {
    let (mut case, listener) = (Case::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let server = listener.local_addr().unwrap().to_string();
    case.settings("argocd-cmd-params-cm", json!({"server.dex.server": server, "server.dex.server.plaintext": "true"}));
    case.restart();
    let (home, key) =
        (format!("http://{}", case.addresses[0]), |id| (id, KeyPair::generate_for(&PKCS_ED25519).unwrap()));
    let dex = Arc::new(Mutex::new(Dex {
        issuer: format!("{home}/api/dex"),
        key: key(1),
        nonce: String::new(),
        requests: Vec::new(),
    }));
    let served = dex.clone();
    std::thread::spawn(move || Dex::serve(&served, &listener));
    case.settings(
        "argocd-cm",
        json!({"url": home, "dex.config": "connectors: [{type: ldap, name: Staff, config: {bindPW: hunter2}}]"}),
    );
    let told = || case.rest_as("", "GET", "/api/v1/settings", ()).1["dexConfig"].take();
    case.until("Dex", || told() == json!({"connectors": [{"name": "Staff", "type": "ldap"}]}));
    assert_eq!(dex.lock().requests.len(), 0);

    let mut browser = Browser::default();
    let begin = |browser: &mut Browser| {
        let login = browser.follow(&format!("{home}/auth/login"));
        browser.json(&login).as_str().unwrap().to_owned()
    };
    let callback = begin(&mut browser);
    dex.lock().nonce.push('x');
    assert_says(browser.open(&callback).1, &["another login"]);
    let callback = begin(&mut browser);
    browser.follow(&callback);
    assert_eq!(Vec::from_iter(browser.0.keys()), ["argocd.token", "argocd.token-1", "argocd.token-2"]);
    let user = browser.json(&format!("{home}/api/v1/session/userinfo"));
    assert_eq!((&user["username"], &user["groups"][499]), (&json!("ann"), &json!("group-499")));
    begin(&mut browser);
    let requests = dex.lock().requests.join("\n");
    assert!(
        !requests.contains("cookie")
            && requests.contains(&format!("Basic {}", &BASE64_STANDARD.encode("argo-cd:")[..10]))
    );
    assert_eq!(outcome(case.request("", "GET", "/api/dex/keys")).1["keys"][0]["kid"], "1");

    let old = dex.lock().token();
    dex.lock().key = key(2);
    let new = dex.lock().token();
    let asked = dex.lock().requests.len();
    case.until("the new key", || case.accepts(&new));
    assert!((0..20).all(|_| !case.accepts(&old)));
    assert!(dex.lock().requests.len() <= asked + 4, "an unknown key causes a request every time");
}
