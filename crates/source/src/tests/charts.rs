//! Helm repositories, and the archives in them.

use std::fs;
use std::sync::Arc;

use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect};
use parking_lot::Mutex;
use serde_json::json;
use tiphys_sandbox::{Authority, Front, Tls};
use tiphys_spec::Source;

use super::support::{FORGE, FORGE_LOGIN, Mock, archive, assert_says, basic, chart};
use super::{World, read};
use crate::index::Index;
use crate::{ReadError, SourceError};

/// Serves `index`, and any `/…/VERSION.tgz` as that version of `web`.
async fn repository(index: Arc<Mutex<String>>) -> Mock {
    Mock::start(move |request, _| {
        let name = request.uri.path().rsplit('/').next().unwrap();
        let (index, known) = (index.lock().clone(), request.headers.get("if-none-match"));
        let etag = format!("\"{}\"", index.len());
        match name.strip_suffix(".tgz") {
            Some(version) => chart("web", version).into_response(),
            None if known.is_some_and(|known| *known == etag) => StatusCode::NOT_MODIFIED.into_response(),
            None => ([("etag", etag)], index).into_response(),
        }
    })
    .await
}

fn index(versions: &[&str]) -> String {
    let releases = versions.iter().map(|version| format!("  - version: {version}\n    urls: [files/{version}.tgz]\n"));
    format!("apiVersion: v1\nentries:\n  empty:\n  web:\n{}", releases.collect::<String>())
}

#[tokio::test]
async fn a_real_repository_is_read_over_tls_with_its_login() {
    for version in ["1.2.0", "1.10.0", "1.11.0-rc.1", "2.0.0"] {
        FORGE.post("/api/packages/team/helm/api/charts", chart("web", version)).unwrap();
    }
    let (world, url) = (World::new(), format!("https://{}/api/packages/team/helm", FORGE.address()));
    let logged_in = world.access().with_secret(&url, &FORGE_LOGIN);
    let access = logged_in.trusting_authority(FORGE.authority());
    for (wanted, version) in [("1.x", "1.10.0"), ("1.2.0", "1.2.0"), ("", "2.0.0"), ("~1.11.0-0", "1.11.0-rc.1")] {
        let snapshot = access.fresh(&url, "web", wanted).await.unwrap();
        assert_eq!(snapshot.revision(), version);
        assert_eq!(read(&snapshot, "values.yaml"), Ok(Some(format!("v: {version}"))));
    }
    for (name, wanted) in [("web", "3.x"), ("web", "HEAD"), ("absent", "*")] {
        assert!(matches!(access.fresh(&url, name, wanted).await, Err(SourceError::UnknownVersion { .. })));
    }
    assert_says(&logged_in.refusal(&url, "web", "1.2.0").await, "certificate");
    assert_says(&world.access().trusting_authority(FORGE.authority()).refusal(&url, "web", "1.2.0").await, "401");
}

#[tokio::test]
async fn a_range_is_polled_and_an_exact_version_is_not() {
    let (world, text) = (World::new(), Arc::new(Mutex::new(index(&["v1.0.0", "1.1"]))));
    let (server, access) = (repository(text.clone()).await, world.access());
    let url = format!("{}/stable", server.url);
    let known = async |wanted| access.resolve(&url, "web", wanted, None).await.unwrap().revision().to_owned();

    assert_eq!(known("1.0.0").await, "1.0.0");
    assert_eq!(server.take(), ["GET /stable/index.yaml", "GET /stable/files/v1.0.0.tgz"]);
    assert!(!access.poll(&url).await && server.take().is_empty());

    assert_eq!(tokio::join!(known("1.x"), known("1.x")), ("1.1".into(), "1.1".into()));
    assert!(!access.poll(&url).await && world.changes.lock().is_empty());
    assert_eq!(server.take(), ["GET /stable/files/1.1.tgz", "GET /stable/index.yaml"]);

    *text.lock() = index(&["v1.0.0", "1.1", "1.2.0"]);
    assert!(access.poll(&url).await);
    assert_eq!((known("1.x").await, world.changes.lock().clone()), ("1.2.0".into(), vec![url.clone()]));

    *text.lock() = "<html>Closed for the night</html>".into();
    assert_says(&access.refusal(&url, "web", "1.x").await, "not a Helm repository's index");
    access.fresh(&url, "web", "1.0.0").await.unwrap();
}

#[tokio::test]
async fn a_login_leaves_its_server_only_with_pass_credentials() {
    let (world, other) = (World::new(), repository(Arc::default()).await);
    let elsewhere = format!("{}/1.0.0.tgz", other.url);
    let releases = json!([{"version": "1.0.0", "urls": [elsewhere]}, {"version": "2.0.0", "urls": ["moved"]}]);
    let own = Mock::start(move |request, login| match request.uri.path() {
        _ if login != basic("reader", "word") => StatusCode::UNAUTHORIZED.into_response(),
        "/moved" => Redirect::temporary(&elsewhere).into_response(),
        _ => json!({"entries": {"web": releases}}).to_string().into_response(),
    })
    .await;
    let access = world.access().with_secret(&own.url, &[("username", "reader"), ("password", "word")]);
    for version in ["1.0.0", "2.0.0"] {
        access.fresh(&own.url, "web", version).await.unwrap();
    }
    assert!(!other.saw_a_login() && other.take().len() == 2);

    let passing = json!({"repoURL": own.url, "chart": "web", "helm": {"passCredentials": true}});
    access.source(&tiphys_spec::parse::<Source>(&passing).unwrap(), "1.0.0", None).await.unwrap();
    assert!(other.saw_a_login());
}

#[tokio::test]
async fn client_certificates_self_signed_servers_and_proxies_work() {
    let (world, authority) = (World::new(), Authority::new().unwrap());
    let server = repository(Mutex::new(index(&["1.0.0"])).into()).await;
    let front =
        Front::start(server.address, Some(Tls { identity: authority.own(), clients: Some(&authority) })).unwrap();
    let (url, [certificate, key]) = (format!("https://{}", front.address()), authority.issue().unwrap());
    let pair = [("tlsClientCertData", &*certificate), ("tlsClientCertKey", &key)];
    let with = |keys: &[_]| world.access().with_secret(&url, keys);

    with(&pair).trusting_authority(&authority.own()[0]).fresh(&url, "web", "*").await.unwrap();
    with(&[pair[0], pair[1], ("insecure", "true")]).fresh(&url, "web", "*").await.unwrap();
    with(&[]).trusting_authority(&authority.own()[0]).refusal(&url, "web", "*").await;
    let stranger = Authority::new().unwrap();
    assert_says(&with(&pair).trusting_authority(&stranger.own()[0]).refusal(&url, "web", "*").await, "certificate");

    for (no_proxy, is_used) in [("", true), ("example.com,127.0.0.1", false)] {
        let proxy = Front::start(server.address, None).unwrap();
        let keys = [("proxy", &*format!("http://{}", proxy.address())), ("noProxy", no_proxy)];
        world.access().with_secret(&server.url, &keys).fresh(&server.url, "web", "*").await.unwrap();
        assert_eq!(proxy.connections() > 0, is_used);
    }
}

#[tokio::test]
async fn a_chart_outlives_a_restart_and_is_fetched_again_when_damaged() {
    let (mut world, server) = (World::new(), repository(Mutex::new(index(&["1.0.0"])).into()).await);
    let get = async |world: &World| world.access().resolve(&server.url, "web", "1.0.0", None).await.unwrap();
    get(&world).await;
    world.restart();
    server.take();
    let snapshot = get(&world).await;
    assert_eq!(server.take(), ["GET /index.yaml"]);

    let archives = world.data.path().join("archives");
    for file in walkdir::WalkDir::new(&archives).min_depth(4) {
        fs::remove_file(file.as_ref().unwrap().path()).and_then(|()| fs::write(file.unwrap().path(), "x")).unwrap();
    }
    assert!(matches!(read(&snapshot, "values.yaml"), Err(ReadError::Damaged { .. })));
    assert!(read(&get(&world).await, "values.yaml").unwrap().is_some());
    fs::remove_dir_all(archives).unwrap();
    assert!(read(&get(&world).await, "values.yaml").unwrap().is_some());
}

#[tokio::test]
async fn nothing_in_an_archive_leads_out_of_it() {
    let (world, served) = (World::new(), Arc::new(Mutex::new(Vec::new())));
    let content = served.clone();
    let server = Mock::start(move |request, _| match request.uri.path().ends_with("index.yaml") {
        true => index(&["1.0.0"]).into_response(),
        false => content.lock().clone().into_response(),
    })
    .await;
    let mut count = 0;
    let mut fetch = async |archive| {
        (*served.lock(), count) = (archive, count + 1);
        world.access().fresh(&format!("{}/{count}", server.url), "web", "1.0.0").await
    };

    let entries = [("web/a", "old"), ("./web/a", "new"), ("web\\b\\c", "-> ../a"), ("web/up", "-> ../a")];
    let snapshot = fetch(archive(&entries)).await.unwrap();
    assert_eq!(read(&snapshot, "b/c"), Ok(Some("new".into())));
    assert!(matches!(read(&snapshot, "up"), Err(ReadError::Outside { .. })));

    let claiming = |kind, size| {
        let mut header = tar::Header::new_gnu();
        header.set_path("web/large").unwrap();
        header.set_entry_type(kind);
        header.set_size(size);
        header.set_cksum();
        [header.as_bytes(), &[b'a'; 1 << 17][..]].concat()
    };
    let whole = chart("web", "1.0.0");
    for (archive, cause) in [
        (archive(&[("web/../../a", "")]), "leads outside"),
        (archive(&[("/web/a", "")]), "leads outside"),
        (archive(&[("web/link", "-> .."), ("web/link/a", "")]), "both a folder and a file or link"),
        (claiming(tar::EntryType::Regular, 1 << 30), "limit of 512 MiB"),
        (claiming(tar::EntryType::GNULongName, 1 << 30), "header is over"),
        (claiming(tar::EntryType::Fifo, 0), "not a plain file"),
        (archive(&[]), "no files"),
        (whole[..whole.len() / 2].to_vec(), "cannot unpack"),
    ] {
        assert_says(&fetch(archive).await.unwrap_err().to_string(), cause);
    }
    assert_eq!(fs::read_dir(world.data.path().join("fetching")).unwrap().count(), 0);
}

#[test]
fn an_index_may_have_more_nodes_than_any_manifest() {
    let keywords = format!("    keywords: [{}]\n", "a, ".repeat(100));
    let releases = (0..2600).map(|patch| format!("  - version: 1.0.{patch}\r\n    urls: [a]\n{keywords}"));
    let text = format!("\u{feff}entries:\n  web:\n{}", releases.collect::<String>());
    assert_eq!(Index::read(text.as_bytes()).unwrap().releases("web").count(), 2600);
}

#[test]
fn an_archive_with_too_many_names_is_refused_before_any_is_written() {
    let store = tempfile::tempdir().unwrap();
    let names = Vec::from_iter((0..1300).map(|number| format!("{number}/{}a", "d/".repeat(40))));
    let packed = archive(&Vec::from_iter(names.iter().map(|name| (&**name, "text"))));
    let refusal = crate::archive::unpack(std::io::Cursor::new(packed), false, store.path()).unwrap_err();
    assert_says(&refusal.to_string(), "the limit of 50000 files and folders");
    assert_eq!(fs::read_dir(store.path()).unwrap().count(), 0);
}
