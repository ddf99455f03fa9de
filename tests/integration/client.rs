//! The API as its clients reach it: REST, and the stock CLI.

use std::collections::BTreeMap;
use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;

use parking_lot::Mutex;
use reqwest::blocking::{Client, ClientBuilder, RequestBuilder};
use serde_json::{Value, json};
use tiphys_object::Fields;
use tiphys_sandbox::{Kit, Tools};

use crate::harness::Case;

/// That of `admin`, and of every account that [`Case::account`] makes.
pub const PASSWORD: &str = "test-password";

static CLI: LazyLock<Tools> = LazyLock::new(|| Tools::fetch_kit(Kit::ArgoCd).unwrap());
static ADMIN_TOKENS: Mutex<BTreeMap<String, String>> = Mutex::new(BTreeMap::new());

/// A client that uses no proxy, follows no redirect and trusts no authority.
pub fn http() -> ClientBuilder {
    #[allow(deprecated, reason = "ring is the project's one TLS provider")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    Client::builder().no_proxy().tls_certs_only([]).redirect(reqwest::redirect::Policy::none())
}

/// The status, and the body as JSON or else as a string.
pub fn outcome(request: RequestBuilder) -> (u16, Value) {
    let reply = request.send().unwrap();
    let (status, text) = (reply.status().as_u16(), reply.text().unwrap());
    (status, serde_json::from_str(&text).unwrap_or(text.into()))
}

impl Case {
    /// Stores [`PASSWORD`] under this key of `argocd-secret`, with a hash that is quick to check.
    pub fn set_password(&self, key: &str) {
        use base64::prelude::{BASE64_STANDARD, Engine};
        let hash = BASE64_STANDARD.encode(bcrypt::hash(PASSWORD, 4).unwrap());
        self.add_to("Secret", "argocd-secret", key, &hash);
    }

    /// Under a field manager of its own, so that it survives what else a test applies.
    pub fn add_to(&self, kind: &str, name: &str, key: &str, value: &str) {
        let metadata = json!({"name": name, "namespace": self.home});
        self.api
            .apply(&json!({"apiVersion": "v1", "kind": kind, "metadata": metadata, "data": {key: value}}), key)
            .unwrap();
    }

    /// A request for a path such as `/api/v1/applications`. An empty token is not sent.
    pub fn request(&self, token: &str, method: &str, path: &str) -> RequestBuilder {
        static CLIENT: LazyLock<Client> = LazyLock::new(|| http().pool_max_idle_per_host(0).build().unwrap());
        let request = CLIENT.request(method.parse().unwrap(), format!("http://{}{path}", self.addresses[0]));
        if token.is_empty() { request } else { request.bearer_auth(token) }
    }

    /// A body of null is not sent.
    pub fn rest_as(&self, token: &str, method: &str, path: &str, body: impl Into<Value>) -> (u16, Value) {
        let (request, body) = (self.request(token, method, path), body.into());
        outcome(if body.is_null() { request } else { request.json(&body) })
    }

    pub fn rest(&self, method: &str, path: &str, body: impl Into<Value>) -> (u16, Value) {
        self.rest_as(&self.admin_token(), method, path, body)
    }

    pub fn admin_token(&self) -> String {
        let known = ADMIN_TOKENS.lock().get(&self.home).cloned();
        known.unwrap_or_else(|| {
            let token = self.token_from("", "/api/v1/session", json!({"username": "admin", "password": PASSWORD}));
            ADMIN_TOKENS.lock().insert(self.home.clone(), token.clone());
            token
        })
    }

    /// Makes a local account, adds these lines to the policy, and returns an API token once both are in force.
    pub fn account(&self, name: &str, policy: &str) -> String {
        let marker = format!("p, {name}, extensions, invoke, marker-{}, allow", fastrand::u32(..));
        self.add_to("ConfigMap", "argocd-rbac-cm", &format!("policy.{name}.csv"), &format!("{policy}\n{marker}"));
        self.add_to("ConfigMap", "argocd-cm", &format!("accounts.{name}"), "apiKey, login");
        self.set_password(&format!("accounts.{name}.password"));
        let token = self.token_from(&self.admin_token(), &format!("/api/v1/account/{name}/token"), json!({}));
        let question = format!("/api/v1/account/can-i/extensions/invoke/{}", marker.split(", ").nth(4).unwrap());
        self.until("the policy", || self.rest_as(&token, "GET", &question, ()).1["value"] == "yes");
        token
    }

    fn token_from(&self, token: &str, path: &str, body: Value) -> String {
        let mut reply = (0, Value::Null);
        self.until(path, || {
            reply = self.rest_as(token, "POST", path, body.clone());
            ![404, 409, 503].contains(&reply.0)
        });
        assert_eq!(reply.0, 200, "{path}: {}", reply.1);
        reply.1.text(&["token"]).to_owned()
    }

    /// The stock CLI with a configuration of its own, and nothing about the server.
    pub fn bare_argocd(&self) -> Command {
        let mut command = Command::new(CLI.path("argocd"));
        command.env_clear().env("HOME", self.folder.path()).env("PATH", crate::harness::PLANE.tools().search_path());
        command.stdin(Stdio::null());
        command
    }

    pub fn argocd_as(&self, token: &str, args: &[&str]) -> Output {
        let mut command = self.bare_argocd();
        command
            .env("ARGOCD_SERVER", &self.addresses[0])
            .env("ARGOCD_OPTS", "--plaintext")
            .env("ARGOCD_AUTH_TOKEN", token);
        command.args(args).output().unwrap()
    }

    pub fn argocd(&self, args: &[&str]) -> Output {
        self.argocd_as(&self.admin_token(), args)
    }
}
