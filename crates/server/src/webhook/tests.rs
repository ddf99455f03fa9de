//! Payloads hold the fields that each host documents for the event.

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::json;
use sha2::Sha256;
use tiphys_spec::{PullRequestGenerator, parse};

use super::*;

struct Case {
    /// Headers, in which EVENT, SECRET, HMAC and BASIC are replaced, as EVENT is in the body.
    headers: &'static [(&'static str, &'static str)],
    keys: &'static [&'static str],
    pushes: &'static [&'static str],
    pull: &'static str,
    body: Value,
    urls: &'static [&'static str],
    generators: Vec<Value>,
}

fn cases() -> [Case; 6] {
    let like_github = json!({"repository": {"full_name": "Acme/shop", "html_url": "https://example.com/Acme/shop",
        "clone_url": "https://example.com/Acme/shop.git", "ssh_url": "git@shell.example.com:Acme/shop.git"}});
    let urls = &[
        "http://me:pw@example.com:8443/acme/shop.git/",
        "git@ssh.example.com:acme/shop",
        "ssh://shell.example.com/acme/shop",
    ];
    let on_server = json!({"slug": "shop", "project": {"key": "ACME"}, "links": {"clone": [
        {"name": "http", "href": "https://example.com/scm/acme/shop.git"},
        {"name": "ssh", "href": "ssh://git@example.com:7999/acme/shop.git"}]}});
    [
        Case {
            headers: &[("x-github-event", "EVENT"), ("x-hub-signature-256", "sha256=HMAC")],
            keys: &["webhook.github.secret"],
            pushes: &["push"],
            pull: "pull_request",
            body: like_github.clone(),
            urls,
            generators: vec![json!({"github": {"owner": "acme", "repo": "shop"}})],
        },
        Case {
            headers: &[("x-github-event", "EVENT"), ("x-gogs-event", "EVENT"), ("x-gogs-signature", "HMAC")],
            keys: &["webhook.gogs.secret"],
            pushes: &["push", "create", "delete"],
            pull: "pull_request",
            body: like_github,
            urls,
            generators: vec![json!({"gitea": {"owner": "acme", "repo": "shop"}})],
        },
        Case {
            headers: &[("x-gitlab-event", "System Hook"), ("x-gitlab-token", "SECRET")],
            keys: &["webhook.gitlab.secret"],
            pushes: &["push", "tag_push"],
            pull: "merge_request",
            body: json!({"object_kind": "EVENT", "project": {"id": 15, "path_with_namespace": "acme/shop",
                "web_url": "https://example.com/acme/shop", "git_ssh_url": "git@shell.example.com:acme/shop.git"}}),
            urls,
            generators: vec![json!({"gitlab": {"project": "15"}}), json!({"gitlab": {"project": "acme/shop"}})],
        },
        Case {
            headers: &[("x-event-key", "EVENT"), ("x-hook-uuid", "{SECRET}")],
            keys: &["webhook.bitbucket.uuid"],
            pushes: &["repo:push"],
            pull: "pullrequest:fulfilled",
            body: json!({"repository": {"full_name": "acme/shop", "links": {"html": {"href": "https://example.com/acme/shop"}}}}),
            urls: &urls[..2],
            generators: vec![json!({"bitbucket": {"owner": "acme", "repo": "shop"}})],
        },
        Case {
            headers: &[("x-event-key", "EVENT"), ("x-hub-signature", "sha256=HMAC")],
            keys: &["webhook.bitbucketserver.secret"],
            pushes: &["repo:refs_changed"],
            pull: "pr:from_ref_updated",
            body: json!({"repository": on_server, "pullRequest": {"toRef": {"repository": on_server}}}),
            urls: &["https://example.com/scm/ACME/shop.git", "ssh://git@example.com:7999/acme/shop.git"],
            generators: vec![json!({"bitbucketServer": {"project": "ACME", "repo": "shop"}})],
        },
        Case {
            headers: &[("x-vss-activityid", "1"), ("authorization", "Basic BASIC")],
            keys: &["webhook.azuredevops.username", "webhook.azuredevops.password"],
            pushes: &["git.push"],
            pull: "git.pullrequest.updated",
            body: json!({"eventType": "EVENT", "resource": {"repository": {"name": "shop", "project": {"name": "Web Team"},
                "remoteUrl": "https://dev.azure.com/acme/Web%20Team/_git/shop"}}}),
            urls: &[
                "https://acme@dev.azure.com/acme/Web Team/_git/shop",
                "git@ssh.dev.azure.com:v3/acme/Web%20Team/shop",
                "https://acme.visualstudio.com/DefaultCollection/Web%20Team/_git/shop",
            ],
            generators: vec![json!({"azuredevops": {"organization": "acme", "project": "Web Team", "repo": "shop"}})],
        },
    ]
}

fn deliver(
    headers: &[(&'static str, impl AsRef<str>)],
    body: &str,
    keys: &[&str],
    secret: &str,
) -> Result<Event, String> {
    let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.as_ref().parse().unwrap()));
    read(&headers.collect(), body.as_bytes(), &|key| {
        Ok(keys.contains(&key).then(|| format!("{secret}\n").into_bytes().into()))
    })
}

impl Case {
    /// Sends with `secret` to a server whose secret is "right".
    fn send(&self, event: &str, secret: &str) -> Result<Event, String> {
        let body = self.body.to_string().replace("EVENT", event);
        let mac = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).unwrap().chain_update(&body).finalize();
        let (mac, basic) = (hex::encode(mac.into_bytes()), BASE64_STANDARD.encode(format!("right:{secret}")));
        let fill = |text: &str| {
            text.replace("EVENT", event).replace("SECRET", secret).replace("HMAC", &mac).replace("BASIC", &basic)
        };
        deliver(
            &self.headers.iter().map(|(name, value)| (*name, fill(value))).collect::<Vec<_>>(),
            &body,
            self.keys,
            "right",
        )
    }
}

#[test]
fn a_push_means_every_address_of_its_repository_and_no_other() {
    for case in cases() {
        for event in case.pushes {
            let Ok(Event::Push(pushed)) = case.send(event, "right") else { panic!("{:?} {event}", case.keys) };
            for url in case.urls {
                assert!(pushed.is(url), "{url} in {pushed:?}");
                assert!(
                    !pushed.is(&url.replace("shop", "shop-two")) && !pushed.is(&url.replace(".com", ".org")),
                    "{url}"
                );
            }
        }
    }
}

#[test]
fn a_pull_request_concerns_the_generators_of_its_repository_and_host() {
    let generator = |value: &Value| parse::<PullRequestGenerator>(value).unwrap();
    for case in cases() {
        let Ok(Event::PullRequest(event)) = case.send(case.pull, "right") else { panic!("{:?}", case.keys) };
        for other in cases().iter().flat_map(|other| &other.generators) {
            assert_eq!(event.concerns(&generator(other)), case.generators.contains(other), "{event:?} {other}");
            let renamed = other.to_string().replace("shop", "till").replace("15", "16");
            assert!(!event.concerns(&generator(&renamed.parse().unwrap())), "{event:?} {renamed}");
        }
    }
}

#[test]
fn with_a_secret_a_wrong_or_absent_proof_is_refused_and_other_events_are_ignored() {
    for case in cases() {
        assert!(matches!(case.send("ping", "right"), Ok(Event::Other)));
        for secret in ["wrong", "", "righ", "rightt"] {
            let why = case.send(case.pushes[0], secret).unwrap_err();
            assert!(why.ends_with(case.keys.last().unwrap()) && !why.contains("right"), "{why}");
        }
        if case.keys != ["webhook.bitbucket.uuid"] {
            let unsigned = Case { headers: case.headers.split_last().unwrap().1, ..case };
            assert!(unsigned.send("ping", "right").is_err());
            assert!(matches!(Case { keys: &[], ..unsigned }.send(case.pushes[0], ""), Ok(Event::Push(_))));
        }
    }
}

#[test]
fn the_signature_in_githubs_documentation_is_accepted() {
    let signature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
    let headers = [("x-github-event", "ping"), ("x-hub-signature-256", signature)];
    let send = |body| deliver(&headers, body, &["webhook.github.secret"], "It's a Secret to Everybody");
    assert!(send("Hello, World!").is_ok() && send("Hello, World?").is_err());
}

#[test]
fn a_form_and_a_push_without_addresses_are_understood() {
    let form = [("x-github-event", "push"), ("content-type", "application/x-www-form-urlencoded")];
    let body = "payload=%7B%22repository%22%3A%7B%22html_url%22%3A%22https%3A%2F%2Fexample.com%2Fa%2Fb%22%7D%7D";
    assert!(matches!(deliver(&form, body, &[], ""), Ok(Event::Push(it)) if it.is("git@example.com:a/b.git")));

    let body = json!({"repository": {"slug": "shop", "project": {"key": "ACME"}}}).to_string();
    let Ok(Event::Push(pushed)) = deliver(&[("x-event-key", "repo:refs_changed")], &body, &[], "") else { panic!() };
    assert!(
        pushed.is("https://example.com/scm/acme/shop.git") && !pushed.is("https://example.com/scm/not-acme/shop.git")
    );
}

#[test]
fn what_is_no_event_is_refused_with_the_cause() {
    let huge = json!({"repository": {"html_url": "x".repeat(MOST_FIELD_BYTES)}}).to_string();
    for (body, cause) in
        [("{\"repos", "not an event"), ("[]", "not an event"), ("{}", "no repository"), (&huge, "limit")]
    {
        assert!(deliver(&[("x-github-event", "push")], body, &[], "").unwrap_err().contains(cause), "{cause}");
    }
    assert!(deliver(&[("accept", "*/*")], "{}", &[], "").unwrap_err().contains("X-Gitlab-Event"));
}

#[tokio::test]
async fn large_bodies_share_their_room_and_small_ones_need_none() {
    let (room, body) = (Semaphore::new(3), |bytes| Body::from(vec![0; bytes]));
    let held = gather(body(3 * SHARE_BYTES), &room).await.unwrap();
    assert_eq!(gather(body(SHARE_BYTES), &room).await.unwrap_err().0, StatusCode::TOO_MANY_REQUESTS);
    assert_eq!(gather(body(1000), &room).await.unwrap().0.len(), 1000);
    drop(held);
    assert_eq!(room.available_permits(), 3);
}
