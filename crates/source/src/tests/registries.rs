//! Charts and artifacts in OCI registries.

use std::fs;
use std::process::Command;

use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect};
use serde_json::json;
use sha2::{Digest, Sha256};
use tiphys_sandbox::{Forge, Tools, output_of};

use super::support::{FORGE, FORGE_LOGIN, Mock, archive, assert_says, basic, chart, secret};
use super::{World, read};
use crate::{RequestType, SourceError};

/// Runs `helm` or `oras` against the forge, in a folder with these files.
fn push(tools: &Tools, command: &str, files: &[(&str, &[u8])]) -> String {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in files {
        fs::create_dir_all(folder.path().join(name).parent().unwrap()).unwrap();
        fs::write(folder.path().join(name), content).unwrap();
    }
    let mut words = command.split(' ');
    let mut command = Command::new(tools.path(words.next().unwrap()));
    command.args(words).args(["--username", Forge::USER, "--password", Forge::PASSWORD, "--ca-file"]);
    output_of(command.arg(FORGE.authority_file()).current_dir(&folder).env_clear().env("HOME", folder.path())).unwrap()
}

#[tokio::test]
async fn a_chart_that_helm_pushed_is_found_by_version_and_range() {
    let (world, url) = (World::new(), format!("{}/team/charts", FORGE.address()));
    let publish = |version| {
        push(&Tools::fetch().unwrap(), &format!("helm push c.tgz oci://{url}"), &[("c.tgz", &chart("web", version))])
    };
    publish("1.0.0");
    let with = |keys: &[_]| world.access().with_secret(&url, keys).trusting_authority(FORGE.authority());
    let access = with(&[FORGE_LOGIN[0], FORGE_LOGIN[1], ("enableOCI", "true"), ("type", "helm")]);

    let exact = access.fresh(&url, "web", "1.0.0").await.unwrap();
    assert_eq!((exact.revision(), read(&exact, "values.yaml")), ("1.0.0", Ok(Some("v: 1.0.0".into()))));
    assert!(!access.poll(&url).await);
    assert_eq!(*world.requests.lock(), [RequestType::OciResolve, RequestType::OciExtract]);

    assert_eq!(access.fresh(&url, "web", "1.x").await.unwrap().revision(), "1.0.0");
    publish("1.1.0+build.5");
    assert!(access.poll(&url).await);
    for spelling in [url.clone(), format!("oci://{url}")] {
        assert_eq!(access.resolve(&spelling, "web", "1.x", None).await.unwrap().revision(), "1.1.0+build.5");
    }
    let (mirrors, credentials) = (&access.mirrors, access.credentials(&url));
    assert_eq!(mirrors.oci_tags(&format!("{url}/web"), &credentials).await.unwrap(), ["1.0.0", "1.1.0+build.5"]);
    assert_eq!(mirrors.check_catalog(&url, &credentials).await, Ok(()));
    let check = async |keys| mirrors.check_catalog(&url, &with(keys).credentials(&url)).await;
    assert_eq!(check(&[]).await, Ok(()));
    assert_says(&check(&[FORGE_LOGIN[0], ("password", "not-right")]).await.unwrap_err().to_string(), "401");
    let source = tiphys_spec::parse(&json!({"repoURL": url, "chart": "web"})).unwrap();
    assert_eq!(access.annotations(&source, "1.0.0").await.unwrap()["org.opencontainers.image.version"], "1.0.0");
    let artifact = access.fresh(&format!("oci://{url}/web"), "web", "1.0.0").await.unwrap();
    assert!(artifact.revision().starts_with("sha256:") && artifact.commit() == exact.commit());

    let index = json!({"entries": {"web": [{"version": "1.0.0", "urls": [format!("oci://{url}/web:1.0.0")]}]}});
    let listing = Mock::start(move |_, _| index.to_string().into_response()).await;
    let listed = world.access().with_secret(&listing.url, &FORGE_LOGIN).trusting_authority(FORGE.authority());
    assert_says(&listed.refusal(&listing.url, "web", "1.0.0").await, "401");
    let passing = json!({"repoURL": listing.url, "chart": "web", "helm": {"passCredentials": true}});
    assert_eq!(
        listed.source(&tiphys_spec::parse(&passing).unwrap(), "1.x", None).await.unwrap().commit(),
        exact.commit()
    );

    assert!(matches!(access.fresh(&url, "web", "9.0.0").await, Err(SourceError::UnknownVersion { .. })));
    assert!(matches!(access.fresh(&url, "../web", "1.0.0").await, Err(SourceError::InvalidUrl { .. })));
    for keys in [&[][..], &[FORGE_LOGIN[0], ("password", "not-right")]] {
        let refusal = with(keys).refusal(&url, "web", "1.0.0").await;
        assert!(refusal.contains("401") && !refusal.contains("not-right"), "{refusal}");
    }
}

#[tokio::test]
async fn an_artifact_that_oras_pushed_resolves_to_its_digest() {
    let (world, name) = (World::new(), format!("{}/team/manifests", FORGE.address()));
    let publish = |tags: &str, layers: &str, files: &[(&str, &[u8])]| {
        push(FORGE.tools(), &format!("oras push --format go-template={{{{.digest}}}} {name}:{tags} {layers}"), files)
    };
    let first = publish("v1.0.0,latest", ".", &[("app/a.yaml", b"first")]);
    let url = format!("oci://{name}");
    let template = secret("repo-creds", &format!("oci://{}/team", FORGE.address()), &FORGE_LOGIN);
    let access = world.access().with_secrets(&[template]).trusting_authority(FORGE.authority());
    let known = async |revision| {
        let snapshot = access.resolve(&url, "", revision, None).await.unwrap();
        (snapshot.revision().to_owned(), read(&snapshot, "app/a.yaml").unwrap().unwrap())
    };
    for revision in ["latest", "", "v1.0.0", "1.x", &first] {
        assert_eq!(known(revision).await, (first.clone(), "first".into()), "{revision}");
    }
    assert!(!access.poll(&url).await);

    let second = publish("v1.1.0,latest", "a.tgz", &[("a.tgz", &archive(&[("app/a.yaml", "second")]))]);
    assert!(access.poll(&url).await);
    for (revision, digest) in [("latest", &second), ("1.x", &second), ("v1.0.0", &first), (&first, &first)] {
        assert_eq!(known(revision).await.0, *digest, "{revision}");
    }
    assert_eq!(world.requests.lock().iter().filter(|request| **request == RequestType::OciExtract).count(), 2);

    publish("two", "a b", &[("a/a.yaml", b"a"), ("b/b.yaml", b"b")]);
    assert_says(&access.refusal(&url, "", "two").await, "has 2 layers");
}

#[tokio::test]
async fn basic_logins_pages_of_tags_and_blobs_elsewhere_work_and_digests_are_checked() {
    let (world, layer) = (World::new(), archive(&[("a.yaml", "a")]));
    let digest = format!("sha256:{}", hex::encode(Sha256::digest(&layer)));
    let storage = Mock::start(move |_, _| layer.clone().into_response()).await;
    let (blobs, wrong) = (storage.url.clone(), format!("sha256:{}", "0".repeat(64)));
    let other = wrong.clone();
    let registry = Mock::start(move |request, login| {
        let manifest = |digest: &str| {
            let layer = json!({"mediaType": "application/vnd.oci.image.layer.v1.tar+gzip", "digest": digest});
            json!({"layers": [layer, {"mediaType": "text/plain", "digest": ""}]}).to_string().into_response()
        };
        match request.uri.to_string().strip_prefix("/v2/app/").unwrap() {
            _ if login != basic("reader", "word") => {
                (StatusCode::UNAUTHORIZED, [("www-authenticate", "Basic realm=\"r\"")]).into_response()
            }
            "tags/list" => {
                ([("link", "</v2/app/tags/list?last=1>; rel=\"next\"")], r#"{"tags":["1.0.0"]}"#).into_response()
            }
            "tags/list?last=1" => r#"{"tags":["1.1.0"]}"#.into_response(),
            "manifests/1.1.0" => manifest(&digest),
            path if path.starts_with("manifests/") => manifest(&other),
            _ => Redirect::temporary(&blobs).into_response(),
        }
    })
    .await;
    let url = format!("oci://{}/app", registry.address);
    let keys = [("username", "reader"), ("password", "word"), ("insecureOCIForceHttp", "true")];
    let access = world.access().with_secret(&url, &keys);

    assert_eq!(read(&access.fresh(&url, "", "*").await.unwrap(), "a.yaml"), Ok(Some("a".into())));
    assert_says(&access.refusal(&url, "", "1.0.0").await, &format!("other content than {wrong}"));
    assert_says(&access.refusal(&url, "", &wrong).await, "another manifest");
    assert!(!storage.saw_a_login());
}

#[tokio::test]
async fn layers_and_tags_are_taken_up_to_their_limits() {
    let (world, layer) = (World::new(), archive(&[("a.yaml", "a")]));
    let digest = format!("sha256:{}", hex::encode(Sha256::digest(&layer)));
    // A repository's name is its count of tags, or of layers.
    let registry = Mock::start(move |request, _| {
        let (count, rest) = request.uri.path().strip_prefix("/v2/").unwrap().split_once('/').unwrap();
        let count = count.parse().unwrap();
        let mut layers = vec![json!({"mediaType": "text/plain", "digest": ""}); 10];
        layers.insert(0, json!({"mediaType": "tar", "digest": digest}));
        match rest {
            "tags/list" => json!({"tags": vec!["a"; count]}).to_string().into_response(),
            "manifests/a" => json!({"layers": layers[..count]}).to_string().into_response(),
            _ => layer.clone().into_response(),
        }
    })
    .await;
    let url = |count: usize| format!("oci://{}/{count}", registry.address);
    let access = |count| world.access().with_secret(&url(count), &[("insecureOCIForceHttp", "true")]);
    assert_eq!(read(&access(10).fresh(&url(10), "", "a").await.unwrap(), "a.yaml"), Ok(Some("a".into())));
    assert_says(&access(11).refusal(&url(11), "", "a").await, "the limit of 10 layers");
    let tags = async |count| world.mirrors.oci_tags(&url(count), &access(count).credentials(&url(count))).await;
    assert_eq!(tags(200_000).await.unwrap().len(), 200_000);
    assert_says(&tags(200_001).await.unwrap_err().to_string(), "the limit of 200000 tags");
}
