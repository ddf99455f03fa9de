//! Against the real `git`, `helm` and `kustomize`.

mod cache;
mod details;
mod directory;
mod helm;
mod jsonnet;
mod kustomize;
mod limits;
mod plugins;
mod secrets;

use std::sync::Arc;
use std::time::Instant;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value, json};
use tempfile::TempDir;
use tiphys_object::Fields;
use tiphys_sandbox::{GitServer, Repo, Tools};
use tiphys_source::{Access, Mirrors, Snapshot};
use tiphys_spec::{Repositories, Source, SourceType, ToolSettings, names};

use crate::{AppIdentity, Capabilities, Options, RenderError, Rendered, Renderer, Request};

struct World {
    server: GitServer,
    repo: Repo,
    data: TempDir,
    access: Access,
    renderer: Renderer,
    name: &'static str,
    cluster: Capabilities,
    tools: ToolSettings,
    generate_paths: &'static str,
    last_types: Vec<SourceType>,
}

impl World {
    fn new() -> Self {
        let (server, data) = (GitServer::start().unwrap(), tempfile::tempdir().unwrap());
        Self {
            repo: server.repo("repo").unwrap(),
            server,
            access: Access::anonymous(Mirrors::new(data.path(), Default::default()).into()),
            renderer: renderer(&data),
            data,
            name: "web",
            cluster: Capabilities {
                kube_version: "v1.31.2-eks-1".into(),
                api_versions: ["example.com/v1".into()].into(),
            },
            tools: ToolSettings::default(),
            generate_paths: "",
            last_types: Vec::new(),
        }
    }

    async fn commit(&self, files: &[(&str, &str)]) -> Snapshot {
        self.repo.commit(files).unwrap();
        self.head().await
    }

    async fn head(&self) -> Snapshot {
        self.access.resolve(self.repo.url(), "", "main", Some(Instant::now())).await.unwrap()
    }

    fn link(&self, path: &str, target: &str) {
        let path = self.repo.dir().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(target, path).unwrap();
    }

    fn request<'a>(&'a self, sources: &'a [(&'a Source, Snapshot)]) -> Request<'a> {
        let app = AppIdentity { name: self.name, instance: self.name, project: "default", destination_namespace: "ns" };
        let Self { cluster, tools, access, generate_paths, last_types, .. } = self;
        Request {
            sources,
            app,
            cluster,
            tools,
            access,
            follower: None,
            generate_paths,
            last_types,
            bypass_cache: false,
        }
    }

    fn add_repository(&mut self, fields: &[(&str, &str)]) {
        let data: Map<_, _> =
            fields.iter().map(|(key, text)| ((*key).into(), BASE64_STANDARD.encode(text).into())).collect();
        let secret = json!({"metadata": {"name": "s", "labels": {names::SECRET_TYPE: "repository"}}, "data": data});
        self.access.repositories = Repositories::parse([&secret].into_iter()).into();
    }

    fn adjust(&mut self, change: impl FnOnce(&mut Options)) {
        let mut options = options(&self.data);
        change(&mut options);
        self.renderer = Renderer::with_options(self.data.path().join("scratch"), options);
    }

    async fn hard_refresh(&self, at: &Snapshot, fields: Value) -> Result<Arc<Rendered>, RenderError> {
        self.renderer.render(&Request { bypass_cache: true, ..self.request(&[(&source(fields), at.clone())]) }).await
    }

    async fn render(&self, at: &Snapshot, fields: Value) -> Result<Arc<Rendered>, RenderError> {
        self.renderer.render(&self.request(&[(&source(fields), at.clone())])).await
    }

    /// The name and value of each ConfigMap, as `a=1 b=2`.
    async fn values(&self, at: &Snapshot, fields: Value) -> String {
        values(&self.render(at, fields).await.unwrap())
    }

    async fn error(&self, at: &Snapshot, fields: Value) -> String {
        self.render(at, fields).await.unwrap_err().to_string()
    }
}

fn renderer(data: &TempDir) -> Renderer {
    Renderer::with_options(data.path().join("scratch"), options(data))
}

fn options(data: &TempDir) -> Options {
    let mut search_path = data.path().as_os_str().to_owned();
    search_path.push(":");
    search_path.push(Tools::fetch().unwrap().search_path());
    let arguments = ["--exact", "tests::evaluator", "--ignored", "--nocapture"].map(String::from).into();
    let evaluator = (std::env::current_exe().unwrap(), arguments);
    Options { search_path, evaluator, socket_folder: data.path().to_owned(), ..Options::default() }
}

#[test]
#[ignore = "the other tests start it as their Jsonnet evaluator"]
fn evaluator() {
    if std::path::Path::new("task.json").exists() {
        println!();
        std::process::exit(i32::from(crate::evaluate_jsonnet() != std::process::ExitCode::SUCCESS));
    }
}

/// A source with these fields, whose path is `app` unless they say otherwise.
fn source(fields: Value) -> Source {
    let mut source = json!({"path": "app"});
    json_patch::merge(&mut source, &fields);
    tiphys_spec::parse(&source).unwrap()
}

fn values(rendered: &Rendered) -> String {
    let pair = |object: Value| format!("{}={}", object.text(&["metadata", "name"]), object.text(&["data", "value"]));
    rendered.objects.iter().map(|object| pair(object.body.unpack())).collect::<Vec<_>>().join(" ")
}

/// A ConfigMap as typed by hand, with `value` as raw YAML.
fn config_map(name: &str, value: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\ndata:\n  value: {value}\n")
}

fn chart(name: &str, rest: &str) -> String {
    format!("apiVersion: v2\nname: {name}\nversion: 1.0.0\n{rest}")
}

/// A template whose ConfigMap holds `expression` as JSON.
fn shows(name: &str, expression: &str) -> String {
    config_map(name, &format!("{{{{ {expression} | toJson | quote }}}}"))
}

#[track_caller]
fn assert_has(message: String, part: &str) {
    assert!(message.contains(part), "{part:?} is not in {message:?}");
}

#[tokio::test]
async fn files_saved_on_windows_render_like_clean_ones() {
    let saves: [fn(String) -> Vec<u8>; 3] = [
        String::into_bytes,
        |text| format!("\u{feff}{text}").into_bytes(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    let world = World::new();
    for save in saves {
        let two = config_map("a", "|\n    één\n    two") + "---\n" + &config_map("b", "x");
        let files = [
            ("plain/two.yaml", two.clone()),
            ("kustomize/two.yaml", two),
            ("kustomize/kustomization.yaml", "resources:\n- two.yaml\n".to_owned()),
            ("jsonnet/main.jsonnet", "local a = |||\n  één\n  two\n|||;\n(import 'b.libsonnet')(a)\n".to_owned()),
            ("jsonnet/b.libsonnet", format!("{}\nfunction(a) [map('a', a), map('b', 'x')]\n", jsonnet::MAP)),
            ("helm/Chart.yaml", chart("demo", "")),
            ("helm/values.yaml", "b: x\n".to_owned()),
            ("helm/prod.yaml", "a: |\n  één\n  two\n".to_owned()),
            ("helm/.argocd-source.yaml", "helm:\n  valueFiles: [prod.yaml]\n".to_owned()),
            ("helm/templates/a.yaml", config_map("a", "{{ quote .Values.a }}")),
            ("helm/templates/b.yaml", config_map("b", "{{ .Values.b }}")),
        ];
        world.repo.commit(&files.map(|(path, text)| (path, save(text.replace('\n', "\r\n"))))).unwrap();
        let at = world.head().await;
        for path in ["plain", "kustomize", "helm", "jsonnet"] {
            assert_eq!(world.values(&at, json!({"path": path})).await, "a=één\ntwo\n b=x", "{path}");
        }
    }
}

#[tokio::test]
async fn a_manifest_without_its_kind_is_an_error_from_every_renderer() {
    let world = World::new();
    let broken = config_map("a", "x") + "---\n" + &config_map("b", "hunter2").replace("kind", "knid");
    let at = world
        .commit(&[
            ("plain/a.yaml", &broken),
            ("kustomize/kustomization.yaml", "resources: [../base]"),
            ("base/kustomization.yaml", "resources: [a.yaml]"),
            ("base/a.yaml", &broken),
            ("helm/Chart.yaml", &chart("demo", "")),
            ("helm/templates/a.yaml", &broken),
        ])
        .await;
    for (path, place) in
        [("plain", "plain/a.yaml:8"), ("kustomize", "base/a.yaml:8"), ("helm", "helm/templates/a.yaml:1")]
    {
        let message = world.error(&at, json!({"path": path})).await;
        assert!(!message.contains("hunter2"));
        assert_has(message, &format!("{place}: the manifest's kind is missing"));
    }
}

#[tokio::test]
async fn a_missing_or_disabled_tool_is_named_with_the_fix() {
    let mut world = World::new();
    let empty = world.data.path().into();
    world.adjust(|options| options.search_path = empty);
    let at = world.commit(&[("helm/Chart.yaml", &chart("demo", "")), ("kustomize/Kustomization", "{}")]).await;
    for tool in ["helm", "kustomize"] {
        assert_has(world.error(&at, json!({"path": tool})).await, &format!("{tool} was not found; install it"));
    }
    world.tools.helm_enabled = false;
    assert_has(world.error(&at, json!({"path": "helm"})).await, "helm.enable");
}
