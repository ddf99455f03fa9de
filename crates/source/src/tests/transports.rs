//! Git over TLS, proxies and SSH, as a GitHub App, and shallow.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;

use axum::http::StatusCode;
use axum::response::IntoResponse;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use rustls::SignatureScheme;
use serde_json::{Value, json};
use tiphys_sandbox::{Authority, Front, Kit, SshServer, Tls, Tools};
use tiphys_spec::Repositories;

use super::support::{Mock, assert_says, secret};
use super::{World, read};
use crate::{Options, SourceError, tls};

/// As it comes out of an editor on Windows and an indented block of YAML.
fn pasted(key: &str) -> String {
    format!("\u{feff}{}", key.trim_end().replace('\n', "\r\n  "))
}

#[tokio::test]
async fn tls_takes_a_custom_authority_and_a_client_certificate() {
    let (world, authority) = (World::new(), Authority::new().unwrap());
    let commit = world.commit("1");
    let tls = Tls { identity: authority.issue().unwrap(), clients: Some(&authority) };
    let front = Front::start(world.server.address(), Some(tls)).unwrap();
    let url = format!("https://{}/repo.git", front.address());
    let ([certificate, key], root) = (authority.issue().unwrap().map(|pem| pasted(&pem)), pasted(&authority.own()[0]));
    let pair = [("tlsClientCertData", &*certificate), ("tlsClientCertKey", &key)];
    let with = |keys: &[_]| world.access().with_secret(&url, keys);

    assert_eq!(with(&pair).trusting_authority(&root).fresh(&url, "", "main").await.unwrap().revision(), commit);
    // Once the authority is gone, the refs that were fetched under it no longer answer.
    assert_says(&with(&pair).resolve(&url, "", "main", None).await.unwrap_err().to_string(), "certificate");
    assert_eq!(fs::read_dir(world.data.path().join("git")).unwrap().count(), 1);
    with(&pair).trusting(Repositories::AUTHORITIES, "other.example.com", &root).refusal(&url, "", "main").await;
    with(&[]).trusting_authority(&root).refusal(&url, "", "main").await;
    with(&[pair[0], pair[1], ("insecure", "true")]).fresh(&url, "", "main").await.unwrap();
    assert_eq!(fs::read_dir(world.data.path().join("fetching")).unwrap().count(), 0);
}

#[tokio::test]
async fn a_proxy_is_used_for_all_but_the_hosts_in_no_proxy() {
    let world = World::new();
    world.commit("1");
    for (no_proxy, is_used) in [("", true), ("example.com,127.0.0.1", false)] {
        let proxy = Front::start(world.server.address(), None).unwrap();
        let keys = [("proxy", &*format!("http://{}", proxy.address())), ("noProxy", no_proxy)];
        world.access().with_secret(world.repo.url(), &keys).fresh(world.repo.url(), "", "main").await.unwrap();
        assert_eq!(proxy.connections() > 0, is_used);
    }
}

#[tokio::test]
async fn ssh_needs_the_right_key_and_a_known_host() {
    let mut world = World::new();
    let commit = world.commit("1");
    let (server, folder) = (SshServer::start(&world.repo).unwrap(), tempfile::tempdir().unwrap());
    // `user@host:path` cannot name a port.
    let ssh = Tools::fetch_kit(Kit::Ssh).unwrap().path("ssh");
    let script = format!("#!/bin/sh\nexec '{}' -p {} \"$@\"\n", ssh.display(), server.address().port());
    fs::write(folder.path().join("ssh"), script).unwrap();
    fs::set_permissions(folder.path().join("ssh"), fs::Permissions::from_mode(0o755)).unwrap();
    let search_path = format!("{}:{}", folder.path().display(), std::env::var("PATH").unwrap());
    world.restart_with(Options { search_path: Some(search_path.into()), ..Options::default() });

    let (key, known) = (server.user_key().unwrap(), server.known_host().unwrap());
    let [other_key, other_public] = SshServer::make_key(&folder.path().join("other"), &["-t", "ed25519"]).unwrap();
    let other_host = format!("{} {other_public}", known.split(' ').next().unwrap());
    let url = format!("ssh://git@{}/~/repo.git", server.address());
    let with = |url: &str, keys: &[(&str, &str)], hosts: &str| {
        world.access().with_secret(url, keys).trusting(Repositories::KNOWN_HOSTS, "ssh_known_hosts", hosts)
    };

    for url in [&url, "git@127.0.0.1:repo.git"] {
        let access = with(url, &[("sshPrivateKey", &pasted(&key))], &pasted(&format!("# ours\n{known}")));
        assert_eq!(access.fresh(url, "", "main").await.unwrap().revision(), commit);
    }
    let login = [("sshPrivateKey", &*key)];
    with(&url, &[login[0], ("insecure", "true")], &other_host).fresh(&url, "", "main").await.unwrap();
    for (access, cause) in [
        (with(&url, &login, ""), "Host key verification failed"),
        (with(&url, &login, &other_host), "Host key verification failed"),
        (with(&url, &[("sshPrivateKey", &other_key)], &known), "Permission denied"),
        (with(&url, &[], &known), "sshPrivateKey"),
    ] {
        assert_says(&access.refusal(&url, "", "main").await, cause);
    }
    assert_eq!(fs::read_dir(world.data.path().join("fetching")).unwrap().count(), 0);
}

#[tokio::test]
async fn a_github_app_keeps_its_token_until_it_nears_its_end() {
    let (world, folder) = (World::new(), tempfile::tempdir().unwrap());
    world.commit("1");
    world.repo.require_login("x-access-token", "ghs_token");
    // GitHub hands out keys in this form.
    let [key, _] = SshServer::make_key(&folder.path().join("key"), &["-t", "rsa", "-b", "2048", "-m", "PEM"]).unwrap();
    let signing = tls::PROVIDER.key_provider.load_private_key(tls::private_key(&key, "").unwrap()).unwrap();
    let minutes = Arc::new(Mutex::new(4));
    let lifetime = minutes.clone();
    let api = Mock::start(move |request, login| {
        let (text, signature) = login.strip_prefix("Bearer ").unwrap().rsplit_once('.').unwrap();
        let expected = signing.choose_scheme(&[SignatureScheme::RSA_PKCS1_SHA256]).unwrap().sign(text.as_bytes());
        assert_eq!(BASE64_URL_SAFE_NO_PAD.decode(signature).unwrap(), expected.unwrap());
        let parts = text.split('.').map(|part| serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(part).unwrap()));
        let [header, claims]: [Value; 2] = parts.map(Result::unwrap).collect::<Vec<_>>().try_into().unwrap();
        let (now, seconds) =
            (Timestamp::now(), |name: &str| claims[name].as_i64().unwrap() - Timestamp::now().as_second());
        assert!(header["alg"] == "RS256" && seconds("iat") < 0 && (1..600).contains(&seconds("exp")));
        match request.uri.path() {
            _ if claims["iss"] != "12" => StatusCode::UNAUTHORIZED.into_response(),
            "/api/v3/repos/repo/installation" => json!({"id": 34}).to_string().into_response(),
            _ => {
                let end = now + SignedDuration::from_mins(*lifetime.lock());
                (StatusCode::CREATED, json!({"token": "ghs_token", "expires_at": end}).to_string()).into_response()
            }
        }
    })
    .await;
    let (url, base) = (world.repo.url(), format!("{}/api/v3/", api.url));
    let app = |id, installation, key| {
        let ids = [("githubAppID", id), ("githubAppInstallationID", installation)];
        let keys = [ids[0], ids[1], ("githubAppPrivateKey", key), ("githubAppEnterpriseBaseUrl", &*base)];
        world.access().with_secrets(&[secret("repo-creds", &format!("http://{}", world.server.address()), &keys)])
    };
    let (grant, key) = ("POST /api/v3/app/installations/34/access_tokens", pasted(&key));

    for (lifetime, requests) in [(4, vec![grant]), (60, vec![grant]), (60, vec![])] {
        *minutes.lock() = lifetime;
        app("12", "34\n", &key).fresh(url, "", "main").await.unwrap();
        assert_eq!(api.take(), requests);
    }
    app("12", "", &key).fresh(url, "", "main").await.unwrap();
    assert_eq!(api.take(), ["GET /api/v3/repos/repo/installation", grant]);
    assert_says(&app("13", "34", &key).refusal(url, "", "main").await, "GitHub App 13 got no token");
    assert_says(&app("12", "34", "no key").refusal(url, "", "main").await, "githubAppPrivateKey is not");
}

#[tokio::test]
async fn a_shallow_mirror_fetches_history_only_when_asked() {
    let world = World::new();
    let [first, _] = ["1", "2"].map(|content| world.commit(content));
    let (url, access) = (world.repo.url(), world.access().with_secret(world.repo.url(), &[("depth", "1")]));
    access.fresh(url, "", "main").await.unwrap();
    assert!(matches!(access.fresh(url, "", &first[..8]).await, Err(SourceError::UnknownRevision { .. })));
    world.commit("3");
    for (revision, content) in [("main", "3"), (&first, "1"), ("HEAD", "3")] {
        assert_eq!(read(&access.fresh(url, "", revision).await.unwrap(), "file"), Ok(Some(content.into())));
    }
}

#[tokio::test]
async fn a_command_without_a_mirror_has_the_limit_on_silence_too() {
    let (mut world, folder) = (World::new(), tempfile::tempdir().unwrap());
    let git = folder.path().join("git");
    let script = "#!/bin/sh\nprintf '0\\trefs/heads/%s\\n' \"$GIT_HTTP_LOW_SPEED_LIMIT-$GIT_HTTP_LOW_SPEED_TIME\"";
    // Another test's fork could inherit a file that this process has open for writing, and keep it from running.
    let mut write = std::process::Command::new("sh");
    tiphys_sandbox::output_of(write.args(["-c", r#"printf %s "$1" >"$0" && chmod +x "$0""#]).arg(git).arg(script))
        .unwrap();
    world.restart_with(Options { search_path: Some(folder.path().into()), ..Options::default() });
    let names = world.mirrors.ref_names(world.repo.url(), &Default::default()).await.unwrap();
    assert_eq!(names.branches, ["1-60"]);
}
