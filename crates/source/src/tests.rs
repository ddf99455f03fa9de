//! Against the real `git` and a real server.

mod charts;
mod content;
mod credentials;
mod reading;
mod registries;
mod signatures;
mod support;
mod transports;

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use tempfile::TempDir;
use tiphys_sandbox::{GitServer, Repo};
use tiphys_spec::{Credentials, normalize_repo_url};

use crate::{Access, Mirrors, Options, ReadError, RequestType, Snapshot, SourceError};

struct World {
    server: GitServer,
    repo: Repo,
    data: TempDir,
    mirrors: Arc<Mirrors>,
    changes: Arc<Mutex<Vec<String>>>,
    requests: Arc<Mutex<Vec<RequestType>>>,
}

impl World {
    fn new() -> Self {
        let server = GitServer::start().unwrap();
        let (repo, data) = (server.repo("repo").unwrap(), tempfile::tempdir().unwrap());
        let (changes, requests) = (Arc::<Mutex<Vec<_>>>::default(), Arc::<Mutex<Vec<_>>>::default());
        let (on_change, on_request) = (changes.clone(), requests.clone());
        let options = Options {
            on_change: Box::new(move |url| on_change.lock().push(url.to_owned())),
            on_request: Box::new(move |request| on_request.lock().push(request.request_type)),
            ..Options::default()
        };
        Self { mirrors: Mirrors::new(data.path(), options).into(), server, repo, data, changes, requests }
    }

    fn restart(&mut self) {
        self.restart_with(Options::default());
    }

    fn restart_with(&mut self, options: Options) {
        self.mirrors = Mirrors::new(self.data.path(), options).into();
    }

    fn access(&self) -> Access {
        Access::anonymous(self.mirrors.clone())
    }

    fn commit(&self, content: &str) -> String {
        self.repo.commit(&[("file", content)]).unwrap()
    }

    fn git(&self, arguments: &str) -> String {
        self.repo.git(&arguments.split(' ').collect::<Vec<_>>()).unwrap()
    }

    async fn snapshot(&self, revision: &str, since: Option<Instant>) -> Result<Snapshot, SourceError> {
        self.mirrors.resolve(self.repo.url(), &Credentials::default(), revision, since).await
    }

    async fn known(&self, revision: &str) -> Result<String, SourceError> {
        Ok(self.snapshot(revision, None).await?.commit().to_string())
    }

    async fn refresh(&self) -> bool {
        self.mirrors.refresh(self.repo.url(), &Credentials::default(), Instant::now()).await
    }

    fn mirror(&self) -> PathBuf {
        fs::read_dir(self.data.path().join("git")).unwrap().next().unwrap().unwrap().path()
    }

    fn packs(&self) -> Vec<PathBuf> {
        let files = fs::read_dir(self.mirror().join("objects/pack")).unwrap().map(|entry| entry.unwrap().path());
        files.filter(|path| path.extension().is_some_and(|end| end == "pack")).collect()
    }
}

fn read(snapshot: &Snapshot, path: &str) -> Result<Option<String>, ReadError> {
    let Some(file) = snapshot.find(path)? else { return Ok(None) };
    Ok(Some(String::from_utf8(snapshot.read(file.id, path, 1 << 20)?).unwrap()))
}

#[tokio::test]
async fn every_kind_of_revision_resolves() {
    let world = World::new();
    let [first, second, third] = ["1", "2", "3"].map(|content| world.commit(content));
    world.git(&format!("tag -a -m release v1.2.0 {first}"));
    world.git(&format!("tag 1.10.0 {second}"));
    world.git("tag v1.11.0-rc.1");
    world.git(&format!("branch team/topic {first}"));
    world.git(&format!("branch 3.x {second}"));
    let [proposed, loose] = ["pull", "loose"].map(|name| world.git(&format!("commit-tree -m {name} HEAD^{{tree}}")));
    world.git(&format!("update-ref refs/pull/1/head {proposed}"));

    for (revision, commit) in [
        ("", &third),
        ("HEAD", &third),
        ("main", &third),
        ("refs/heads/main", &third),
        ("team/topic", &first),
        ("v1.2.0", &first),
        ("refs/tags/v1.2.0", &first),
        ("1.x", &second),
        (">=1.0 <1.5", &first),
        (">=1.0.0-0", &third),
        ("3.x", &second),
        (&second, &second),
        (&second[..7], &second),
        ("pull/1/head", &proposed),
        ("refs/pull/1/head", &proposed),
        (&loose, &loose),
    ] {
        assert_eq!(world.known(revision).await.as_ref(), Ok(commit), "{revision}");
    }
    for revision in ["absent", "1.2", "2.x", "refs/pull/2/head", "--upload-pack=x", "a/b:c", "a/*", &"0".repeat(40)] {
        assert!(matches!(world.known(revision).await, Err(SourceError::UnknownRevision { .. })), "{revision}");
    }
    assert_eq!(world.known("main").await, Ok(third), "an unknown revision disturbs no other");
}

#[tokio::test]
async fn known_refs_answer_without_the_network_and_a_new_branch_is_fetched() {
    let world = World::new();
    let first = world.commit("1");
    assert_eq!(world.known("main").await.unwrap(), first);
    let (second, requests) = (world.commit("2"), world.server.requests());
    assert_eq!(world.known("main").await.unwrap(), first);
    assert_eq!((world.server.requests(), world.changes.lock().len()), (requests, 0));

    world.git("branch new");
    assert_eq!(world.known("new").await.unwrap(), second);
    assert_eq!(*world.changes.lock(), [normalize_repo_url(world.repo.url())]);
    assert!(!world.refresh().await);
}

#[tokio::test(flavor = "multi_thread")]
async fn callers_woken_together_share_one_fetch() {
    let world = Arc::new(World::new());
    world.commit("1");
    world.known("main").await.unwrap();
    let (pushed, woken) = (world.commit("2"), Instant::now());
    let call = |world: Arc<World>| tokio::spawn(async move { world.snapshot("main", Some(woken)).await });
    for caller in [(); 200].map(|()| call(world.clone())) {
        assert_eq!(caller.await.unwrap().unwrap().commit().to_string(), pushed);
    }
    assert_eq!(*world.requests.lock(), [RequestType::Fetch; 2]);
}

#[tokio::test]
async fn rewritten_refs_arrive() {
    let world = World::new();
    let [first, _] = ["1", "2"].map(|content| world.commit(content));
    for command in ["tag stable", "branch gone", "update-ref refs/pull/1/head HEAD"] {
        world.git(command);
    }
    world.known("refs/pull/1/head").await.unwrap();

    world.git(&format!("reset --hard {first}"));
    let forced = world.commit("3");
    for command in ["tag -f stable", "branch -D gone", "branch gone/again", "update-ref refs/pull/1/head HEAD"] {
        world.git(command);
    }
    world.git(&format!("checkout -b trunk {first}"));
    assert!(world.refresh().await);

    for revision in ["main", "stable", "gone/again", "refs/pull/1/head"] {
        assert_eq!(world.known(revision).await.unwrap(), forced, "{revision}");
    }
    assert_eq!(world.known("HEAD").await.unwrap(), first);
    assert!(matches!(world.known("gone").await, Err(SourceError::UnknownRevision { .. })));

    world.git("symbolic-ref HEAD refs/heads/unborn");
    assert!(world.refresh().await);
    assert!(world.known("HEAD").await.is_err() && world.known("main").await.is_ok());
}

#[tokio::test]
async fn a_poll_reaches_every_spelling_of_the_url() {
    let world = World::new();
    world.commit("1");
    let (short, anonymous) = (world.repo.url().trim_end_matches(".git"), Credentials::default());
    world.mirrors.resolve(short, &anonymous, "main", None).await.unwrap();
    let pushed = world.commit("2");
    world.refresh().await;
    assert_eq!(world.mirrors.resolve(short, &anonymous, "main", None).await.unwrap().commit().to_string(), pushed);
}

#[tokio::test]
async fn an_outage_is_remembered_until_a_fetch_succeeds() {
    let mut world = World::new();
    let commit = world.commit("1");
    world.known("main").await.unwrap();
    world.server.set_down(true);
    assert!(world.refresh().await);
    assert!(!world.refresh().await);
    assert_eq!(world.known(&commit).await.unwrap(), commit);

    world.server.set_down(false);
    assert!(world.known("main").await.unwrap_err().to_string().contains("503"));
    assert!(world.refresh().await);
    assert_eq!((world.known("main").await.unwrap(), world.changes.lock().len()), (commit.clone(), 2));

    world.server.set_down(true);
    world.restart();
    assert_eq!(world.known(&commit).await.unwrap(), commit);
    assert!(world.known("main").await.is_err());
}

#[tokio::test]
async fn a_damaged_mirror_is_rebuilt() {
    fn overwrite(path: PathBuf, edit: impl Fn(&mut Vec<u8>)) {
        let mut bytes = fs::read(&path).unwrap();
        edit(&mut bytes);
        fs::remove_file(&path).and_then(|()| fs::write(&path, bytes)).unwrap();
    }
    let damages: [fn(&World); 5] = [
        |world| overwrite(world.packs().remove(0), |pack| pack[12..].fill(0xff)),
        |world| overwrite(world.packs().remove(0).with_extension("idx"), |index| index.truncate(99)),
        |world| overwrite(world.mirror().join("refs/heads/main"), |name| name.fill(0)),
        |world| fs::write(world.mirror().join("refs/heads/main.lock"), "").unwrap(),
        |world| fs::remove_dir_all(world.data.path().join("git")).unwrap(),
    ];
    for (index, damage) in damages.into_iter().enumerate() {
        for restarts in [false, true] {
            let mut world = World::new();
            world.repo.commit(&[("old", "kept")]).unwrap();
            world.known("main").await.unwrap();
            damage(&world);
            if restarts {
                world.restart();
            }
            world.commit("new");
            let mut snapshot = world.snapshot("main", Some(Instant::now())).await.unwrap();
            if read(&snapshot, "old").is_err() {
                snapshot = world.snapshot("main", None).await.unwrap();
            }
            let both = ["old", "file"].map(|path| read(&snapshot, path).unwrap().unwrap());
            assert_eq!(both, ["kept", "new"], "damage {index}");
        }
    }
}

#[tokio::test]
async fn a_mirror_is_rebuilt_as_often_as_it_is_wiped() {
    let world = World::new();
    for content in ["first", "second", "third"] {
        world.commit(content);
        let snapshot = world.snapshot("main", Some(Instant::now())).await.unwrap();
        assert_eq!(read(&snapshot, "file"), Ok(Some(content.into())));
        fs::remove_dir_all(world.data.path().join("git")).unwrap();
    }
}

#[tokio::test]
async fn packs_are_merged_and_old_snapshots_stay_readable() {
    let world = World::new();
    let mut snapshots = Vec::new();
    for number in 0..40 {
        world.commit(&number.to_string());
        snapshots.push(world.snapshot("main", Some(Instant::now())).await.unwrap());
    }
    let deadline = Instant::now() + std::time::Duration::from_secs(60);
    while world.packs().len() > 20 {
        assert!(Instant::now() < deadline, "the packs were not merged");
        tokio::time::sleep(std::time::Duration::from_millis(20)).await;
    }
    for (number, snapshot) in snapshots.iter().enumerate() {
        assert_eq!(read(snapshot, "file"), Ok(Some(number.to_string())));
    }
}
