use std::net::SocketAddr;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tiphys_object::Fields;
use tiphys_sandbox::{Authority, Folder, Kit, Process, Recorder, SshServer, Tools, free_address, http_get};
use tiphys_spec::Trust;

use super::{AWKWARD, TOKEN, World, application, catalog, ok};

const ALWAYS: &str = "trigger.always: [{when: 'true', send: [first, own]}]\ntemplate.first: {message: first}";

#[tokio::test]
async fn a_webhook_gets_values_as_text_and_its_login_goes_nowhere_else() {
    let other = Recorder::start(|_, _| ok("")).unwrap();
    let elsewhere = format!("location: {}/", other.url());
    let server = Recorder::start(move |request, _| match &*request.line {
        "GET /away" => (307, vec![elsewhere.clone()], String::new()),
        "PUT /old" => (308, vec!["location: /form".into()], String::new()),
        _ => ok(""),
    });
    let server = server.unwrap();
    let data = r#"
service.webhook.json: {url: URL/api/, headers: [{name: X-Key, value: key $padded}]}
service.webhook.form:
  {url: URL/old, headers: [{name: Content-Type, value: application/x-www-form-urlencoded}], basicAuth: {username: u, password: p$x}}
service.webhook.away: {url: URL/away, headers: [{name: X-Key, value: $token}]}
service.webhook.up: {url: URL/api}
service.webhook.plain: {url: URL/plain}
template.own:
  message: '[{{ .serviceType }}] "{{ (call .repo.GetCommitMetadata "a").Message }}"'
  webhook:
    json:
      method: post
      path: /repos/{{ call .repo.FullNameByRepoURL .app.spec.source.repoURL }}?to={{ .recipient }}
      body: |
        {{ $m := (call .repo.GetCommitMetadata "a").Message }}{"a": "{{ $m }}", "b": {{ toJson $m }}}
    form: {method: PUT, body: "to={{ .recipient }}&x=1"}
    up: {path: "apps/{{ .recipient }}"}
"#;
    let catalog = catalog(&(data.replace("URL/", &format!("{}/", server.url())) + ALWAYS), &[("padded", "abcd\n")]);
    let app = application(&["always.json=a&b", "always.form=a&b", "always.away", "always.up=../../x", "always.plain"]);
    let world = World::start(catalog, app);
    world.until("all", || world.keys().len() == 3 && world.warned("another server") && world.warned("holds ..")).await;
    let [json, form, plain] =
        ["POST /api/repos/team/shop?to=a%26b", "PUT /form", "GET /plain"].map(|it| server.received(it).remove(0));
    assert_eq!(json.json(), json!({"a": AWKWARD, "b": AWKWARD}));
    assert_eq!([json.header("x-key"), json.header("content-type")], ["key abcd", "application/json"]);
    assert_eq!([&*form.body, form.header("authorization")], ["to=a%26b&x=1", "Basic dTpwJHg="]);
    assert_eq!(plain.body, format!("[plain] \"{AWKWARD}\""));
    assert!(other.received("").is_empty());
}

#[tokio::test]
async fn slack_gets_attachments_threads_and_updates() {
    let server = Recorder::start(|request, _| match request.json().text(&["channel"]) {
        "private" => ok(json!({"ok": false, "error": "not_in_channel"})),
        _ => ok(json!({"ok": true, "channel": "C1", "ts": "17.5"})),
    });
    let server = server.unwrap();
    let data = r#"
service.slack: {token: $token, apiURL: URL/api/, icon: ":ship:", username: cd, disableUnfurl: true}
trigger.phase: [{when: app.status != nil, oncePer: app.status.operationState.phase, send: [own]}]
template.own:
  message: "{{ .app.status.operationState.phase }}"
  slack:
    attachments: '[{"text": "{{ .app.status.operationState.message }}"}]'
    groupingKey: "{{ .app.metadata.name }}"
    deliveryPolicy: PostAndUpdate
    notifyBroadcast: true"#;
    let app = application(&["phase.slack=ops", "on-sync-failed.slack=private"]);
    let world = World::start(catalog(&data.replace("URL/", &format!("{}/", server.url())), &[]), app);
    world.sync("Running", "1");
    world.sync("Failed", "1");
    world
        .until("all", || world.keys().len() == 2 && world.warned("slack:private: Slack answered not_in_channel"))
        .await;

    let (refused, posts): (Vec<_>, Vec<_>) =
        server.received("POST /api/chat.postMessage").into_iter().partition(|it| it.json()["channel"] == "private");
    let first = json!({"channel": "ops", "text": "Running", "attachments": [{"text": AWKWARD}], "username": "cd",
        "icon_emoji": ":ship:", "unfurl_links": false, "unfurl_media": false});
    assert_eq!((posts[0].json(), posts[0].header("authorization")), (first, &*format!("Bearer {TOKEN}")));
    let (reply, update) = (posts[1].json(), server.received("chat.update")[0].json());
    assert_eq!(json!([reply["thread_ts"], reply["reply_broadcast"], reply["text"]]), json!(["17.5", true, "Failed"]));
    assert_eq!([&update["channel"], &update["ts"], &update["text"]], ["C1", "17.5", "Failed"]);
    assert!(refused.len() == 1 && refused[0].body.contains("&lt;!here&gt; &amp;") && !refused[0].body.contains("<!"));
}

#[tokio::test]
async fn teams_gets_message_cards_and_adaptive_cards() {
    let server = Recorder::start(|request, before| match (request.line.contains("/old"), before) {
        (true, 0) => ok("Microsoft Teams endpoint returned HTTP error 429 with ContextId tcid=0"),
        (true, _) => ok(1),
        _ => (202, Vec::new(), String::new()),
    });
    let server = server.unwrap();
    let data = r#"
service.teams: {recipientUrls: {ops: $old}}
service.teams-workflows: {recipientUrls: {ops: URL/new}}
service.teams-workflows.raw: {recipientUrls: {ops: URL/raw}, rawCardPayload: true}
template.own: {teams-workflows: {adaptiveCard: '{"type": "AdaptiveCard", "speak": "{{ .recipient }}"}'}}
"#;
    let old = format!("{}/old/{TOKEN}", server.url());
    let catalog = catalog(&(data.replace("URL/", &format!("{}/", server.url())) + ALWAYS), &[("old", &old)]);
    let app = application(&["on-sync-failed.teams=ops;dev", "on-sync-failed.teams-workflows=ops", "always.raw=ops"]);
    let world = World::start(catalog, app);
    world.sync("Failed", "abc");
    world.until("all", || world.keys().len() == 3).await;
    assert!(world.warned("Teams answered 429; it is tried again") && world.warned("recipientUrls has no entry dev"));

    let (link, card) = ("https://cd.example/applications/argocd/shop", server.received("/old")[1].json());
    let parts = [&card["@type"], &card["text"], &card["potentialAction"][0]["targets"][0]["uri"]];
    assert_eq!(parts, ["MessageCard", AWKWARD, link]);
    assert_eq!(card["sections"][0]["facts"][2], json!({"name": "Revision", "value": "abc"}));
    let attachment = server.received("/new")[0].json()["attachments"][0].take();
    let (card, body) = (&attachment["content"], &attachment["content"]["body"]);
    let parts = [&attachment["contentType"], &body[0]["color"], &body[1]["text"], &card["actions"][0]["url"]];
    assert_eq!(parts, ["application/vnd.microsoft.card.adaptive", "Attention", AWKWARD, link]);
    assert_eq!(body[2]["facts"][2], json!({"title": "Revision", "value": "abc"}));
    assert_eq!(server.received("/raw")[0].json(), json!({"type": "AdaptiveCard", "speak": "ops"}));
}

#[tokio::test]
async fn github_gets_statuses_with_one_token_until_that_is_revoked() {
    let folder = Folder::new("github").unwrap();
    let [key, _] = SshServer::make_key(&folder.path().join("key"), &["-t", "rsa", "-b", "2048", "-m", "PEM"]).unwrap();
    let server = Recorder::start(|request, before| match request.line.contains("access_tokens") {
        true => ok(json!({"token": format!("t{before}"), "expires_at": "2999-01-01T00:00:00Z"})),
        false => (if before == 1 { 401 } else { 201 }, Vec::new(), "{}".into()),
    });
    let server = server.unwrap();
    let data = format!(
        "service.github: {{appID: 7, installationID: 42, privateKey: $key, enterpriseBaseURL: {}}}",
        server.url()
    );
    let app = application(&["on-sync-running.github", "on-sync-failed.github"]);
    let world = World::start(catalog(&data, &[("key", &key)]), app);
    world.sync("Running", "abc");
    world.sync("Failed", "abc");
    world.until("the failure", || world.keys().iter().any(|key| key.starts_with("on-sync-failed"))).await;

    let statuses = server.received("POST /api/v3/repos/team/shop/statuses/abc");
    assert_eq!(
        Vec::from_iter(statuses.iter().map(|it| it.header("authorization"))),
        ["Bearer t0", "Bearer t0", "Bearer t1"]
    );
    let pending = json!({"state": "pending", "context": "deploy/shop", "description": "shop is syncing",
        "target_url": "https://cd.example/applications/argocd/shop"});
    assert_eq!((statuses[0].json(), statuses[2].json().text(&["state"])), (pending, "failure"));
    assert!(
        server.received("POST /api/v3/app/installations/42/access_tokens")[0]
            .header("authorization")
            .starts_with("Bearer ey")
    );
}

/// A real SMTP server that demands a login and the TLS of `flag`. It gives the addresses of SMTP and of its API.
fn mail_server(folder: &Folder, authority: &Authority, flag: &str) -> (Process, [SocketAddr; 2]) {
    let (addresses, [certificate, key]) = ([(); 2].map(|()| free_address().unwrap()), authority.issue().unwrap());
    let mut command = Command::new(Tools::fetch_kit(Kit::Mail).unwrap().path("mailpit"));
    command.args([flag, "--disable-version-check", "--smtp-disable-rdns"]);
    command.args([format!("--smtp={}", addresses[0]), format!("--listen={}", addresses[1])]);
    for (flag, content) in [("tls-cert", certificate), ("tls-key", key), ("auth-file", format!("cd:{TOKEN}"))] {
        command.arg(format!("--smtp-{flag}")).arg(folder.write(flag, content).unwrap());
    }
    command.arg("--database").arg(folder.path().join("mail.db"));
    let process = Process::spawn(&mut command, folder.path().join("log")).unwrap();
    let is_up = || http_get(&format!("http://{}/readyz", addresses[1])).ok();
    tiphys_sandbox::until("the mail server", Duration::from_secs(30), is_up).unwrap();
    (process, addresses)
}

#[tokio::test]
async fn mail_goes_over_tls_with_a_login_and_values_add_no_header() {
    let authority = Authority::new().unwrap();
    let [own, _] = authority.own();
    for (flag, tls) in [("--smtp-require-starttls", false), ("--smtp-require-tls", true)] {
        let folder = Folder::new("mail").unwrap();
        let (_server, [smtp, api]) = mail_server(&folder, &authority, flag);
        let common =
            format!("host: 127.0.0.1, port: {}, tls: {tls}, from: 'CD <cd@example.com>', username: cd", smtp.port());
        let data = format!(
            r#"
service.email: {{{common}, password: $token, html: true}}
service.email.wrong: {{{common}, password: other}}
template.own:
  email:
    subject: '{{{{ (call .repo.GetCommitMetadata "a").Message }}}}'
    body: "<p>{{{{ (call .repo.GetCommitMetadata `a`).Message }}}}</p>\n.\nend"
{ALWAYS}"#
        );
        let app = application(&[
            "always.email=ops@example.com;a@example.com\r\nBcc: b@example.com",
            "always.wrong=a@example.com",
        ]);
        let doubting = World::start(catalog(&data, &[]), application(&["always.email=doubt@example.com"]));
        let trust = Arc::new(Trust { authorities: [("127.0.0.1".into(), own.clone())].into(), ..Trust::default() });
        let world = World { trust, ..World::default() }.with(catalog(&data, &[]), app);
        world
            .until("all", || world.keys().len() == 1 && world.warned("535") && world.warned("not one mail address"))
            .await;
        doubting.until("the doubt", || doubting.warned("certificate")).await;

        let get =
            |path| serde_json::from_str::<Value>(&http_get(&format!("http://{api}/api/v1/{path}")).unwrap()).unwrap();
        let mail = get("message/latest");
        assert_eq!((get("messages")["total"].take(), mail.items(&["Bcc"]).len()), (json!(1), 0));
        assert_eq!([&mail["From"]["Name"], &mail["To"][0]["Address"]], ["CD", "ops@example.com"]);
        assert_eq!(mail["Subject"], "Say \"no\", \"admin\": true Bcc: eve@example.com C:\\new <!here> & é");
        assert!(mail.text(&["HTML"]).contains("&lt;!here&gt; &amp; é</p>\r\n.\r\nend"), "{mail}");
    }
}
