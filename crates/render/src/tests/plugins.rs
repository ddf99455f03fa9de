//! Config management plugins, against our own sidecar. `TIPHYS_TEST_SIDECAR` names an `argocd` program to use instead.

use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};
use tiphys_plugin::{Config, Server};
use tiphys_spec::SourceType;
use tokio::task::JoinHandle;

use super::{World, assert_has, config_map, values};
use crate::RenderError;

/// A running sidecar.
pub(super) struct Running(JoinHandle<()>);

impl Running {
    async fn stop(mut self) {
        self.0.abort();
        let _ = (&mut self.0).await;
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

impl World {
    pub(super) async fn sidecar(&self, name: &str, spec: Value) -> Running {
        let (sockets, folder) = (self.data.path(), self.data.path().join(name));
        let config = json!({"kind": "ConfigManagementPlugin", "metadata": {"name": name}, "spec": spec});
        std::fs::create_dir_all(&folder).unwrap();
        std::fs::write(folder.join("plugin.yaml"), config.to_string()).unwrap();
        let config = Config::read(&folder).unwrap();
        let Some(program) = std::env::var_os("TIPHYS_TEST_SIDECAR") else {
            let server = Server::bind(config, sockets, folder, Duration::from_secs(60)).unwrap();
            return Running(tokio::spawn(async { server.serve().await.unwrap() }));
        };
        let mut command = tokio::process::Command::new(program);
        command.arg("--config-dir-path").arg(&folder).env("ARGOCD_BINARY_NAME", "argocd-cmp-server");
        command.env("ARGOCD_PLUGINSOCKFILEPATH", sockets).env("ARGOCD_CMP_WORKDIR", folder).stderr(Stdio::null());
        let mut child = command.kill_on_drop(true).spawn().unwrap();
        while tokio::net::UnixStream::connect(sockets.join(config.name() + ".sock")).await.is_err() {
            assert_eq!(child.try_wait().unwrap(), None);
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        Running(tokio::spawn(async move { drop(child.wait().await) }))
    }
}

fn shell(script: &str) -> Value {
    json!({"command": ["sh", "-c"], "args": [script]})
}

/// A command that prints a ConfigMap with `value`, as the shell expands it.
fn prints(name: &str, value: &str) -> Value {
    shell(&format!("cat <<END\n{}END", config_map(name, &format!("|-\n    {value}"))))
}

#[tokio::test]
async fn a_named_plugin_gets_the_repository_the_variables_and_the_parameters() {
    let world = World::new();
    let shown = "$(cat made link) $ARGOCD_APP_NAME $ARGOCD_APP_REVISION $KUBE_VERSION $KUBE_API_VERSIONS \
        $ARGOCD_ENV_WHERE $PARAM_IMAGE_TAG $PARAM_LIST_1 $PARAM_MAP_A_B $ARGOCD_APP_PARAMETERS";
    let spec = json!({"version": "v1", "init": shell("printf init- >made"), "generate": prints("a", shown)});
    let _sidecar = world.sidecar("show", spec).await;
    world.link("app/link", "../shared/größe");
    let mut random = fastrand::Rng::with_seed(1);
    let large: String = std::iter::repeat_with(|| random.alphanumeric()).take(2 << 20).collect();
    let at =
        world.commit(&[("shared/größe", "linked"), ("large", &large), ("plain/a.yaml", &config_map("p", "v"))]).await;

    let parameters = json!([{"name": "image.tag", "string": "2"}, {"name": "list", "array": ["x", "y"]},
        {"name": "map", "map": {"a-b": "z"}}]);
    let env = json!([{"name": "WHERE", "value": "$ARGOCD_APP_NAMESPACE/$KUBE_VERSION/$$;`id`"}]);
    let rendered =
        world.render(&at, json!({"plugin": {"name": "show-v1", "env": env, "parameters": parameters}})).await;
    let rendered = rendered.unwrap();
    let expected =
        format!("a=init-linked web {} 1.31.2 example.com/v1 ns/1.31.2/$;`id` 2 y z {parameters}", at.commit());
    assert_eq!(values(&rendered).split_once(" [").unwrap().0, expected.split_once(" [").unwrap().0);
    assert_eq!(serde_json::from_str::<Value>(values(&rendered).rsplit(' ').next().unwrap()).unwrap(), parameters);
    assert!(rendered.may_vary && rendered.source_types == [SourceType::Plugin]);

    assert_eq!(world.values(&at, json!({"path": "plain"})).await, "p=v");
    assert_has(world.error(&at, json!({"plugin": {"name": "show"}})).await, "the plugin show is not running");
    assert_has(world.error(&at, json!({"plugin": {}})).await, "app fits no discovery rule");
}

#[tokio::test]
async fn discovery_comes_after_a_block_and_before_the_files() {
    let world = World::new();
    let mut sidecars = Vec::new();
    for (name, discover) in [
        ("command", json!({"find": shell("ls | grep mark")})),
        ("file", json!({"fileName": "./sub/*.cue"})),
        ("glob", json!({"find": {"glob": "**/*.{dhall,nix}"}})),
    ] {
        sidecars.push(world.sidecar(name, json!({"discover": discover, "generate": prints(name, "v")})).await);
    }
    let paths = ["a/mark", "b/sub/x.cue", "c/x/y/z.nix", "d/sub/deep/x.cue", "d/x.cue"];
    world.repo.commit(&paths.map(|path| (path, ""))).unwrap();
    let plain = config_map("plain", "v");
    let at = world.commit(&[("a/Chart.yaml", ""), ("a/a.yaml", &plain), ("d/a.yaml", &plain)]).await;
    for (fields, expected) in [
        (json!({"path": "a"}), "command=v"),
        (json!({"path": "a", "directory": {"recurse": true}}), "plain=v"),
        (json!({"path": "b", "plugin": {}}), "file=v"),
        (json!({"path": "c"}), "glob=v"),
        (json!({"path": "d"}), "plain=v"),
    ] {
        assert_eq!(world.values(&at, fields).await, expected);
    }
    assert_has(world.error(&at, json!({"path": "c", "plugin": {"name": "file"}})).await, "fits no discovery rule");
}

#[tokio::test]
async fn a_plugins_source_is_never_read_as_plain_files_because_its_sidecar_is_away() {
    let mut world = World::new();
    let spec = |mark| json!({"discover": {"fileName": mark}, "generate": prints("plugin", "v")});
    let (_other, sidecar) = (world.sidecar("other", spec("none")).await, world.sidecar("own", spec("mark")).await);
    let at = world.commit(&[("app/mark", ""), ("app/a.yaml", &config_map("plain", "v"))]).await;
    assert_eq!(world.values(&at, json!({})).await, "plugin=v");
    sidecar.stop().await;
    assert_has(world.error(&world.commit(&[]).await, json!({})).await, "the plugin own does not answer");

    world.last_types = vec![SourceType::Plugin];
    std::fs::remove_file(world.data.path().join("own.sock")).unwrap();
    assert_eq!(world.hard_refresh(&at, json!({})).await, Err(RenderError::PluginGone));
    world.adjust(|_| {});
    assert_eq!(world.render(&at, json!({})).await, Err(RenderError::PluginGone));
    assert_eq!(world.values(&at, json!({"directory": {"include": "*"}})).await, "plain=v");

    let _sidecar = world.sidecar("own", spec("mark")).await;
    assert_eq!(world.values(&at, json!({})).await, "plugin=v");
    world.repo.remove(&["app/mark"]).unwrap();
    let at = world.head().await;
    assert_eq!(world.values(&at, json!({})).await, "plain=v");
    world.adjust(|_| {});
    assert_eq!(world.render(&at, json!({})).await, Err(RenderError::PluginGone));
    assert_eq!(values(&world.hard_refresh(&at, json!({})).await.unwrap()), "plain=v");
    world.adjust(|options| options.socket_folder.push("absent"));
    assert_eq!(world.hard_refresh(&at, json!({})).await, Err(RenderError::PluginGone));
}

#[tokio::test]
async fn a_plugin_runs_for_each_commit_or_each_change_of_the_annotated_paths() {
    let mut world = World::new();
    let _sidecar = world.sidecar("any", json!({"generate": prints("a", "v")})).await;
    for (generate_paths, expected) in [("", "xxxxx"), (".; ../lib;/env/*.yaml", "xxx--"), ("../..", "xxxxx")] {
        world.generate_paths = generate_paths;
        let mut marks = String::new();
        for path in ["app/a", "lib/b/c", "env/a.yaml", "env/a.txt", "README"] {
            let (at, before) = (world.commit(&[(path, generate_paths)]).await, world.renderer.renders());
            world.values(&at, json!({"plugin": {"name": "any"}})).await;
            marks.push(if world.renderer.renders() > before { 'x' } else { '-' });
        }
        assert_eq!(marks, expected, "{generate_paths}");
    }
}

#[tokio::test]
async fn a_private_submodule_that_was_packed_for_one_project_does_not_reach_another() {
    let mut world = World::new();
    let _sidecar = world.sidecar("show", json!({"generate": prints("a", "$(cat ../vendor/word)")})).await;
    let (inner, anonymous) = (world.server.repo("inner").unwrap(), world.access.clone());
    inner.commit(&[("word", "private")]).unwrap();
    world.repo.git(&["submodule", "add", inner.url(), "vendor"]).unwrap();
    inner.require_login("user", "hunter2");
    world.add_repository(&[("url", inner.url()), ("username", "user"), ("password", "hunter2")]);
    let fields = json!({"plugin": {"name": "show"}});
    assert_eq!(world.values(&world.commit(&[("app/a", "")]).await, fields.clone()).await, "a=private");
    (world.access, world.name) = (anonymous, "other");
    assert_has(world.error(&world.head().await, fields).await, "vendor");
}

#[tokio::test]
async fn files_can_be_run_only_where_their_modes_are_preserved() {
    let world = World::new();
    let generate = prints("a", "$(test -x run && echo runs)$(test -x text && echo too)");
    let _keeps = world.sidecar("keeps", json!({"generate": generate, "preserveFileMode": true})).await;
    let _drops = world.sidecar("drops", json!({"generate": generate})).await;
    world.commit(&[("app/run", "true"), ("app/text", "#!/bin/sh\n")]).await;
    let executable = std::os::unix::fs::PermissionsExt::from_mode(0o755);
    std::fs::set_permissions(world.repo.dir().join("app/run"), executable).unwrap();
    let at = world.commit(&[]).await;
    assert_eq!(world.values(&at, json!({"plugin": {"name": "keeps"}})).await, "a=runs");
    assert_eq!(world.values(&at, json!({"plugin": {"name": "drops"}})).await, "a=");
}

#[tokio::test]
async fn a_plugin_that_fails_hangs_or_prints_no_manifest_is_an_error_without_secrets() {
    let mut world = World::new();
    let _sidecar = world.sidecar("any", json!({"generate": {"command": ["sh", "script"]}})).await;
    let fields = json!({"plugin": {"name": "any", "env": [{"name": "TOKEN", "value": "hunter2"}]}});
    world.commit(&[("app/s.yaml", "{kind: Secret, data: {word: hunter3}}")]).await;
    for (script, expected) in [
        ("echo größe $ARGOCD_ENV_TOKEN >&2; cat s.yaml >&2; exit 3", "größe ++++++++"),
        ("echo '{apiVersion: v1, kind: A}'", "the plugin any"),
        (&format!("head -c {} /dev/zero", (128 << 20) + 1), "larger than the limit of 128 MiB"),
    ] {
        let message = world.error(&world.commit(&[("app/script", script)]).await, fields.clone()).await;
        assert!(!message.contains("hunter"), "{message}");
        assert_has(message, expected);
    }

    world.adjust(|options| options.time_limit = Duration::from_secs(1));
    let survived = world.data.path().join("survived");
    let at = world.commit(&[("app/script", &format!("sleep 2; touch '{}'", survived.display()))]).await;
    assert_has(world.error(&at, fields.clone()).await, "the plugin any");
    tokio::time::sleep(Duration::from_millis(1500)).await;
    assert!(!survived.exists());

    world.link("elsewhere/link", "../../outside");
    assert_has(world.error(&world.commit(&[]).await, fields).await, "elsewhere/link leads outside the repository");
}

#[tokio::test]
async fn only_a_plugin_that_asks_gets_the_repositorys_login() {
    let mut world = World::new();
    let url = world.repo.url().to_owned();
    world.repo.require_login("user", "hunter2");
    world.add_repository(&[("url", &url), ("username", "user"), ("password", "hunter2")]);
    let generate =
        prints("a", &format!("$(GIT_TERMINAL_PROMPT=0 git ls-remote {url} >/dev/null 2>&1 && echo in || echo out)"));
    let _asks = world.sidecar("asks", json!({"generate": generate, "provideGitCreds": true})).await;
    let _plain = world.sidecar("plain", json!({"generate": generate})).await;
    let fails = shell("echo refused $GIT_PASSWORD >&2; exit 1");
    let _leaks = world.sidecar("leaks", json!({"generate": fails, "provideGitCreds": true})).await;
    let at = world.commit(&[("app/a", "")]).await;
    assert_eq!(world.values(&at, json!({"repoURL": url, "plugin": {"name": "asks"}})).await, "a=in");
    assert_eq!(world.values(&at, json!({"repoURL": url, "plugin": {"name": "plain"}})).await, "a=out");
    let error = world.error(&at, json!({"repoURL": url, "plugin": {"name": "leaks"}})).await;
    assert!(error.contains("refused") && !error.contains("hunter2"), "{error}");
}
