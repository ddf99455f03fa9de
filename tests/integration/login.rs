//! Local accounts, tokens and the policy.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tiphys_object::Fields;

use crate::client::{PASSWORD, outcome};
use crate::harness::{Case, assert_says};

const ACCOUNTS: &str = "/api/v1/account";

impl Case {
    fn log_in(&self, name: &str, password: &str) -> (u16, Value) {
        self.rest_as("", "POST", "/api/v1/session", json!({"username": name, "password": password}))
    }

    fn session(&self, name: &str, password: &str) -> String {
        let (status, reply) = self.log_in(name, password);
        assert_eq!(status, 200, "{reply}");
        reply.text(&["token"]).into()
    }

    pub fn accepts(&self, token: &str) -> bool {
        self.rest_as(token, "GET", ACCOUNTS, ()).0 == 200
    }

    fn secret_entry(&self, name: &str, key: &str) -> String {
        let secret = self.api.get("Secret", &self.home, name).unwrap().unwrap_or_default();
        String::from_utf8(BASE64_STANDARD.decode(secret.text(&["data", key])).unwrap()).unwrap()
    }

    /// What the stock CLI prints, which must succeed.
    #[track_caller]
    pub fn printed(&self, token: &str, command: &str) -> String {
        let output = self.argocd_as(token, &Vec::from_iter(command.split(' ')));
        assert!(output.status.success(), "{command}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().into()
    }
}

#[test]
fn replicas_agree_on_a_first_password_and_on_logouts() {
    let mut case = Case::new();
    case.kill();
    case.api.delete("Secret", &case.home, "argocd-secret").unwrap();
    case.start_with(&["--leader-elect"]);
    let (_first, first_address) = (case.controller.take(), case.addresses[0].clone());
    case.start_with(&["--leader-elect"]);
    let first_password = || case.secret_entry("argocd-initial-admin-secret", "password");
    case.until("a first password", || !first_password().is_empty());
    let password = first_password();
    let [kept, deleted, left] = [(); 3].map(|()| case.session("admin", &password));
    assert!(!case.log().contains(&password));

    assert_eq!(case.rest_as(&deleted, "DELETE", "/api/v1/session", ()).0, 200);
    let reply =
        case.request("", "POST", "/auth/logout").header("cookie", format!("argocd.token={left}")).send().unwrap();
    assert_says(reply.headers()["set-cookie"].to_str().unwrap(), &["argocd.token=;", "Max-Age=0"]);
    let standing = |case: &Case| [&kept, &deleted, &left].map(|token| case.accepts(token));
    assert_eq!(standing(&case), [true, false, false]);
    case.addresses[0] = first_address;
    case.until("the other replica", || standing(&case) == [true, false, false]);

    let before = case.api.list("Secret", &case.home).unwrap();
    case.kill();
    case.start_with(&["--leader-elect"]);
    assert_eq!(standing(&case), [true, false, false]);
    assert_eq!(case.api.list("Secret", &case.home).unwrap(), before);
}

#[test]
fn the_cli_manages_passwords_and_tokens_and_guessing_locks_an_account() {
    let case = Case::new();
    let (first, admin) = (case.account("ann", ""), case.admin_token());
    let token = case.printed(&first, "account generate-token --id ci --expires-in 1h");
    let stored: Value = serde_json::from_str(&case.secret_entry("argocd-secret", "accounts.ann.tokens")).unwrap();
    assert_eq!(
        stored[1],
        json!({"id": "ci", "iat": stored[1]["iat"], "exp": stored[1]["iat"].as_i64().unwrap() + 3600})
    );
    assert_says(case.printed(&token, "account get"), &["ann", "login, apiKey", "ci"]);
    assert_eq!(case.rest_as(&token, "GET", ACCOUNTS, ()).1.items(&["items"]).len(), 1);
    for (method, path) in [("GET", "admin"), ("GET", "absent"), ("POST", "admin/token"), ("DELETE", "admin/token/x")] {
        assert_eq!(case.rest_as(&token, method, &format!("{ACCOUNTS}/{path}"), json!({})).0, 403, "{path}");
    }
    assert_eq!(case.rest_as(&token, "POST", &format!("{ACCOUNTS}/ann/token"), json!({"id": "ci"})).0, 409);
    case.printed(&admin, "account delete-token --account ann ci");
    assert!(!case.accepts(&token) && case.accepts(&first));

    let session = case.session("ann", PASSWORD);
    let change = |name: &str, current: &str, new: &str| {
        let body = json!({"name": name, "currentPassword": current, "newPassword": new});
        case.rest_as(&session, "PUT", &format!("{ACCOUNTS}/password"), body)
    };
    assert_eq!(change("admin", PASSWORD, "long enough").0, 403);
    assert_says(change("", "wrong", "long enough").1, &["current password"]);
    assert_says(change("", PASSWORD, "short").1, &["{8,32}"]);
    case.printed(
        &admin,
        &format!("account update-password --account ann --current-password {PASSWORD} --new-password pässwörd-2"),
    );
    assert!(!case.accepts(&session) && !case.accepts(&first) && case.accepts(&case.session("ann", "pässwörd-2")));

    let cli = |args: &[&str]| {
        let output = case.bare_argocd().args(args).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    };
    cli(&["login", &case.addresses[0], "--plaintext", "--username", "admin", "--password", PASSWORD]);
    let context = std::fs::read_to_string(case.folder.path().join(".config/argocd/config")).unwrap();
    let session = crate::harness::yaml(&context)["users"][0].text(&["auth-token"]).to_owned();
    assert!(case.accepts(&session));
    cli(&["logout", &case.addresses[0], "--plaintext"]);
    assert!(!case.accepts(&session));

    let refusal = case.log_in("nobody", "guess");
    (0..5).for_each(|_| assert_eq!(case.log_in("ann", PASSWORD), refusal));
    assert_eq!((refusal.0, case.log_in("ann", "pässwörd-2")), (401, refusal.clone()));
    assert_eq!(case.log_in("admin", PASSWORD).0, 200);
}

#[test]
fn rights_follow_the_policy_and_the_settings() {
    let mut case = Case::new();
    let token = case.account("ann", "p, role:dev, applications, *, team/*, allow\r\ng, ann, role:dev");
    let may = |case: &Case, token: &str| {
        let questions =
            [("get", format!("team/{}/web", case.home)), ("delete", "team/web".into()), ("get", "x/web".into())];
        let questions =
            questions.map(|(action, it)| json!({"resource": "applications", "action": action, "subresource": it}));
        case.rest_as(token, "POST", "/api/v1/account/can-i", json!({"questions": questions})).1["answers"].take()
    };
    let policy = |data| case.settings("argocd-rbac-cm", data);
    assert_eq!(may(&case, &token), json!([true, true, false]));
    policy(json!({"policy.csv": "p, role:dev, applications, delete, */*, deny"}));
    case.until("the deny", || may(&case, &token) == json!([true, false, false]));
    policy(json!({"policy.csv": "\np, role:dev, applications, delete */*, deny"}));
    case.until("the broken deny", || may(&case, &token) == json!([false, false, false]));
    assert_says(case.log(), &["policy.csv", "line 2"]);

    let customized = "resource.customizations.ignoreDifferences.apps_Deployment";
    let mut settings = json!({customized: "jsonPointers: [/spec/replicas]", "kustomize.buildOptions": "--enable-helm"});
    case.settings("argocd-cm", settings.clone());
    let told = |token: &str| case.rest_as(token, "GET", "/api/v1/settings", ()).1.to_string();
    case.until("the settings", || told(&token).contains("/spec/replicas"));
    assert_says(told(&token), &["--enable-helm", &case.home, "/status"]);
    assert!(!["/spec/replicas", "--enable-helm", &case.home].iter().any(|it| told("").contains(it)));
    assert_says(case.printed(&token, "version"), &["argocd-server: v3.4.3+tiphys."]);

    assert!(!case.accepts(""));
    policy(json!({"policy.default": "role:readonly"}));
    settings["users.anonymous.enabled"] = "true".into();
    settings["accounts.ann.enabled"] = "false".into();
    case.settings("argocd-cm", settings);
    case.until("anonymous access", || {
        [&token, ""].map(|it| may(&case, it)) == [json!([true, false, true]), json!([true, false, true])]
    });
    assert_eq!(outcome(case.request(&token, "GET", "/api/v1/session/userinfo")), (200, json!({})));
    assert_says(case.log_in("ann", PASSWORD).1, &["disabled"]);

    case.settings("argocd-cmd-params-cm", json!({"server.disable.auth": "true"}));
    case.restart();
    assert_eq!(may(&case, ""), json!([true, true, true]));
}
