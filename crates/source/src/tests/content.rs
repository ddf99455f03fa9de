//! Submodules, LFS, local snapshots, and the bound on the disk.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;
use std::time::{Duration, SystemTime};

use serde_json::json;
use tiphys_sandbox::{Forge, Kit, Repo, SshServer, Tools, output_of};
use tiphys_spec::ProjectSpec;

use super::support::{FORGE, FORGE_LOGIN, assert_says, secret};
use super::{World, read};
use crate::{Access, Options, ReadError, Snapshot, SourceError, cache};

fn add_submodule(repo: &Repo, path: &str, url: &str, commit: &str) {
    for (key, value) in [("path", path), ("url", url)] {
        repo.git(&["config", "--file", ".gitmodules", &format!("submodule.{path}.{key}"), value]).unwrap();
    }
    fs::create_dir_all(repo.dir().join(path)).unwrap();
    repo.git(&["update-index", "--add", "--cacheinfo", &format!("160000,{commit},{path}")]).unwrap();
    repo.commit_all().unwrap();
}

#[tokio::test]
async fn submodules_are_read_at_their_pins_at_any_depth() {
    let mut world = World::new();
    let [middle, inner] = ["middle", "inner"].map(|name| world.server.repo(name).unwrap());
    let pinned = inner.commit(&[("file", "pinned")]).unwrap();
    inner.commit(&[("file", "later")]).unwrap();
    add_submodule(&middle, "inner", inner.url(), &pinned);
    symlink("vendor/middle/inner/file", world.repo.dir().join("link")).unwrap();
    add_submodule(&world.repo, "vendor/middle", "../middle.git", &middle.head().unwrap());
    add_submodule(&world.repo, "local", &format!("file://{}", inner.dir().display()), &pinned);

    let snapshot = world.access().fresh(world.repo.url(), "", "main").await.unwrap();
    assert_eq!(read(&snapshot, "link"), Ok(Some("pinned".into())));
    assert_eq!(snapshot.list(&snapshot.find("vendor/middle").unwrap().unwrap()).unwrap().len(), 2);
    assert_says(&read(&snapshot, "local/file").unwrap_err().to_string(), "file:// repositories are not allowed");
    let requests = world.server.requests();
    world.access().resolve(world.repo.url(), "", "main", None).await.unwrap();
    assert_eq!(world.server.requests(), requests);

    world.repo.commit(&[(".gitmodules", "[submodule")]).unwrap();
    let snapshot = world.access().fresh(world.repo.url(), "", "main").await.unwrap();
    assert_says(&read(&snapshot, "link").unwrap_err().to_string(), "cannot read .gitmodules");
    world.restart_with(Options { submodules: false, ..Options::default() });
    assert_eq!(read(&world.access().fresh(world.repo.url(), "", "main").await.unwrap(), "link"), Ok(None));
}

#[tokio::test]
async fn a_submodule_gets_only_its_own_login_and_only_where_the_project_permits_it() {
    let world = World::new();
    let inner = world.server.repo("inner").unwrap();
    add_submodule(&world.repo, "inner", "../inner.git", &inner.commit(&[("file", "private")]).unwrap());
    [&world.repo, &inner].iter().for_each(|repo| repo.require_login("reader", "word"));
    let secrets =
        [&world.repo, &inner].map(|it| secret("repository", it.url(), &[("username", "reader"), ("password", "word")]));
    let file = async |access: &Access| read(&access.fresh(world.repo.url(), "", "main").await.unwrap(), "inner/file");

    let both = world.access().with_secrets(&secrets);
    assert_eq!(file(&both).await, Ok(Some("private".into())));
    assert!(matches!(file(&world.access().with_secrets(&secrets[..1])).await, Err(ReadError::Submodule { .. })));
    let project = ProjectSpec { source_repos: vec![world.repo.url().into()], ..ProjectSpec::default() };
    let narrow = Access { project: project.into(), ..both };
    assert_says(&file(&narrow).await.unwrap_err().to_string(), "is not permitted in project default");
    assert!(matches!(narrow.fresh(inner.url(), "", "main").await, Err(SourceError::NotPermitted { .. })));
}

#[tokio::test(flavor = "multi_thread")]
async fn only_the_lfs_objects_that_are_read_are_fetched() {
    let (mut world, folder) = (World::new(), tempfile::tempdir().unwrap());
    FORGE.post("/api/v1/user/repos", json!({"name": "large", "private": true}).to_string()).unwrap();
    let (https, ssh) = (
        format!("https://{}/team/large", FORGE.address()),
        format!("ssh://git@{}/team/large.git", FORGE.ssh_address()),
    );
    let git = |arguments: &str| {
        let mut git = Command::new("git");
        git.env_clear().env("PATH", FORGE.tools().search_path()).env("GIT_SSL_CAINFO", FORGE.authority_file());
        output_of(git.current_dir(world.repo.dir()).args(arguments.split(' '))).unwrap()
    };
    let content = "large ".repeat(1000);
    for (name, content) in [("read.bin", &*content), ("unread.bin", "other")] {
        fs::write(world.repo.dir().join(name), content).unwrap();
    }
    let push = format!("push {} main", https.replace("://", &format!("://{}:{}@", Forge::USER, Forge::PASSWORD)));
    for arguments in ["lfs install --local", "lfs track *.bin", "add --all", "commit -m large", &push] {
        git(arguments);
    }
    let [key, public] = SshServer::make_key(&folder.path().join("key"), &["-t", "ed25519"]).unwrap();
    FORGE.post("/api/v1/user/keys", json!({"title": "key", "key": public}).to_string()).unwrap();
    world.restart_with(Options {
        search_path: Some(Tools::fetch_kit(Kit::Ssh).unwrap().search_path()),
        ..Options::default()
    });
    let fetch = async |url: &str, keys: &[_]| {
        world
            .access()
            .with_secret(url, keys)
            .trusting_authority(FORGE.authority())
            .fresh(url, "", "main")
            .await
            .unwrap()
    };

    let snapshot = fetch(&https, &[FORGE_LOGIN[0], FORGE_LOGIN[1], ("enableLfs", "true")]).await;
    let file = snapshot.find("read.bin").unwrap().unwrap();
    assert!(matches!(snapshot.read(file.id, "read.bin", 5999), Err(ReadError::TooLarge { .. })));
    assert_eq!(read(&snapshot, "read.bin"), Ok(Some(content.clone())));
    let [cached] = fs::read_dir(world.mirror().join("lfs")).unwrap().collect::<Vec<_>>().try_into().unwrap();
    fs::write(cached.unwrap().path(), "damaged").unwrap();
    assert_eq!(read(&snapshot, "read.bin"), Ok(Some(content.clone())));

    let snapshot = fetch(&ssh, &[("sshPrivateKey", &key), ("insecure", "true"), ("enableLfs", "true")]).await;
    assert_eq!(read(&snapshot, "read.bin"), Ok(Some(content)));
    assert_says(&read(&fetch(&https, &FORGE_LOGIN).await, "read.bin").unwrap_err().to_string(), "enableLfs");
}

#[tokio::test]
async fn a_checkout_is_read_at_a_revision_or_as_it_is_on_disk() {
    let world = World::new();
    let (first, inner) = (world.commit("1"), world.server.repo("inner").unwrap());
    inner.commit(&[("file", "inner")]).unwrap();
    world.git(&format!("submodule add {} inner", inner.url()));
    let (head, dir) = (world.commit("2"), world.repo.dir());
    fs::write(dir.join("file"), "edited").unwrap();
    symlink(inner.dir().join("file"), dir.join("absolute")).unwrap();
    symlink("../inner.git", dir.join("up")).unwrap();

    let old = Snapshot::of_checkout(dir, "HEAD~1").await.unwrap();
    assert_eq!((old.revision(), read(&old, "file")), (&*first, Ok(Some("1".into()))));
    assert_eq!(read(&Snapshot::of_checkout(dir, "").await.unwrap(), "inner/file"), Ok(Some("inner".into())));
    assert!(matches!(Snapshot::of_checkout(dir, "--all").await, Err(SourceError::UnknownRevision { .. })));

    let disk = Snapshot::of_folder(dir).await.unwrap();
    assert_eq!((disk.revision(), read(&disk, "file")), (&*head, Ok(Some("edited".into()))));
    assert_eq!(read(&disk, ".git/config"), Ok(None));
    for path in ["absolute", "up/file"] {
        assert!(matches!(read(&disk, path), Err(ReadError::Outside { .. })));
    }
}

#[test]
fn the_disk_keeps_what_was_used_last_within_its_bound() {
    let data = tempfile::tempdir().unwrap();
    let hours = [("git/old", 30), ("git/open", 30), ("archives/early", 2), ("archives/late", 1), ("fetching/left", 1)];
    let folders = hours.map(|(name, hours)| {
        let folder = data.path().join(name);
        fs::create_dir_all(&folder).and_then(|()| fs::write(folder.join("file"), vec![0; 100_000])).unwrap();
        fs::File::open(&folder).unwrap().set_modified(SystemTime::now() - Duration::from_hours(hours)).unwrap();
        folder
    });
    for (limit, left) in [(u64::MAX, [false, true, true, true, false]), (150_000, [false, false, false, true, false])] {
        cache::trim(data.path(), &[folders[1].clone()].into(), limit);
        assert_eq!(folders.each_ref().map(|folder| folder.exists()), left);
    }
}

#[tokio::test]
async fn a_mirror_that_was_pushed_out_comes_back() {
    let mut world = World::new();
    world.commit("1");
    world.restart_with(Options { cache_bytes: 1, ..Options::default() });
    // The first sweep, which would otherwise run beside the first read.
    world.refresh().await;
    for _ in 0..2 {
        assert_eq!(read(&world.snapshot("main", None).await.unwrap(), "file"), Ok(Some("1".into())));
        let mirror = world.mirror();
        world.mirrors.sweep().await.unwrap();
        assert!(!mirror.exists());
    }
}

#[tokio::test]
async fn submodules_are_taken_up_to_their_limit() {
    let world = World::new();
    let inner = world.server.repo("inner").unwrap();
    let pinned = inner.commit(&[("file", "pinned")]).unwrap();
    let read_last = async |count: usize| {
        let section = |number| format!("[submodule \"{number}\"]\npath = {number}\nurl = ../inner.git\n");
        world.repo.commit(&[(".gitmodules", String::from_iter((1..=count).map(section)))]).unwrap();
        let pins = String::from_iter((1..=count).map(|number| format!(" --cacheinfo 160000,{pinned},{number}")));
        world.git(&format!("update-index --add{pins}"));
        world.git("commit -m pins");
        read(&world.access().fresh(world.repo.url(), "", "main").await.unwrap(), &format!("{count}/file"))
    };
    assert_eq!(read_last(256).await, Ok(Some("pinned".into())));
    assert_says(&read_last(257).await.unwrap_err().to_string(), "the limit of 256 submodules");
}

#[tokio::test]
async fn a_folder_on_disk_is_listed_once_however_many_paths_pass_through_it() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a"), "text").unwrap();
    let open = async || Snapshot::of_folder(folder.path()).await.unwrap();
    let (one, other) = (open().await, open().await);
    let list = |snapshot: &Snapshot| snapshot.list(&snapshot.find("").unwrap().unwrap()).unwrap();
    assert!(std::sync::Arc::ptr_eq(&list(&one), &list(&one)));
    assert_ne!(list(&one)[0].id, list(&other)[0].id);
    assert!(other.read(list(&one)[0].id, "a", 99).is_err());
}
