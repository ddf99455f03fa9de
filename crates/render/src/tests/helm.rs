//! Helm charts.

use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tiphys_sandbox::{FileServer, Kit, Tools};
use tiphys_source::Snapshot;
use tiphys_spec::SourceType;

use super::{World, assert_has, chart, config_map, shows, source, values};

impl World {
    async fn commit_chart(&self, expression: &str, files: &[(&str, &str)]) -> Snapshot {
        let (chart, template) = (chart("demo", ""), shows("demo", expression));
        self.commit(&[&[("app/Chart.yaml", &*chart), ("app/templates/shown.yaml", &*template)], files].concat()).await
    }

    async fn shown(&self, at: &Snapshot, helm: Value) -> Value {
        serde_json::from_str(self.values(at, json!({"helm": helm})).await.strip_prefix("demo=").unwrap()).unwrap()
    }
}

#[tokio::test]
async fn values_rise_from_chart_to_files_to_inline_to_parameters() {
    let world = World::new();
    let files = [
        ("app/values.yaml", "{a: chart, b: chart, c: chart, d: chart, e: chart}"),
        ("app/z, 1.yaml", "{b: first, c: first, d: first, e: first}"),
        ("env/second.yaml", "{c: second, d: second, e: second}"),
    ];
    let at = world.commit_chart(".Values", &files).await;
    let helm = json!({"valueFiles": ["z, 1.yaml", "/env/second.yaml"], "values": "{d: inline, e: inline}",
        "parameters": [{"name": "e", "value": "set"}]});
    let expected = json!({"a": "chart", "b": "first", "c": "second", "d": "inline", "e": "set"});
    assert_eq!(world.shown(&at, helm).await, expected);

    let shown = world.shown(&at, json!({"values": "a: dropped", "valuesObject": {"b": "object"}})).await;
    assert_eq!([&shown["a"], &shown["b"]], ["chart", "object"]);
    let shown = world
        .shown(
            &at,
            json!({"valueFiles": ["../env/second.yaml", "/**/{second,z*}.yaml", "no/*"], "ignoreMissingValueFiles": true}),
        )
        .await;
    assert_eq!(shown["c"], "first");
    assert_has(
        world.error(&at, json!({"helm": {"valueFiles": ["absent.yaml"]}})).await,
        "app/absent.yaml does not exist",
    );
}

#[tokio::test]
async fn parameters_are_typed_expanded_and_stay_text() {
    let world = World::new();
    let at = world.commit_chart(".Values", &[("app/motd.txt", "one, two\n"), ("app/web.yaml", "file: found")]).await;
    let set = |name, value| json!({"name": name, "value": value});
    let helm = json!({"valueFiles": ["$ARGOCD_APP_NAME.yaml"], "values": "inline: $ARGOCD_APP_NAME",
        "fileParameters": [{"name": "motd", "path": "motd.txt"}],
        "parameters": [set("number", "3"), set("commas", "a,b\\,c"), set("items", "{a,b}"), set("--debug", "--help"),
            set("commit", "at-$ARGOCD_APP_REVISION"), {"name": "forced", "value": "3", "forceString": true}]});
    let expected = json!({"file": "found", "inline": "$ARGOCD_APP_NAME", "motd": "one, two\n", "number": 3, "forced": "3",
        "commas": "a,b,c", "items": ["a", "b"], "--debug": "--help", "commit": format!("at-{}", at.commit())});
    assert_eq!(world.shown(&at, helm).await, expected);

    for (helm, expected) in [
        (json!({"releaseName": "--help"}), "invalid release name"),
        (json!({"valueFiles": ["../../x.yaml"]}), "outside the repository"),
        (json!({"valueFiles": ["$absent/x.yaml"], "ignoreMissingValueFiles": true}), "no source has `ref: absent`"),
        (json!({"valueFiles": ["secrets://x.yaml"]}), "not supported yet"),
        (json!({"fileParameters": [{"name": "a=x,b", "path": "motd.txt"}]}), "a name cannot hold"),
        (json!({"values": "a: ["}), "failed to parse helm.values"),
    ] {
        assert_has(world.error(&at, json!({"helm": helm})).await, expected);
    }
}

#[tokio::test]
async fn the_release_and_cluster_are_the_applications_unless_overridden() {
    let world = World::new();
    let asked = r#"list .Release.Name .Release.Namespace .Capabilities.KubeVersion.Version
        (.Capabilities.APIVersions.Has "example.com/v1") (.Files.Get "extra/note")"#;
    let at = world.commit_chart(asked, &[("app/extra/note", "hello")]).await;
    assert_eq!(world.shown(&at, json!({})).await, json!(["web", "ns", "v1.31.2", true, "hello"]));
    let helm = json!({"releaseName": "r", "namespace": "n", "kubeVersion": "1.29.0", "apiVersions": ["other/v1"]});
    assert_eq!(world.shown(&at, helm).await, json!(["r", "n", "v1.29.0", false, "hello"]));
}

#[tokio::test]
async fn crds_tests_and_the_schema_can_be_skipped() {
    let world = World::new();
    let test = config_map("test", "v").replace("metadata:", "metadata:\n  annotations: {helm.sh/hook: test}");
    let files = [("app/crds/a.yaml", &*config_map("crd", "v")), ("app/templates/test.yaml", &test)];
    let at = world.commit_chart("1", &files).await;
    let rendered = world.render(&at, json!({})).await.unwrap();
    assert_eq!(
        (&*values(&rendered), &*rendered.objects[1].origin),
        ("crd=v demo=1 test=v", "app/templates/shown.yaml")
    );

    let at = world.commit(&[("app/values.schema.json", r#"{"required": ["size"]}"#)]).await;
    assert_has(world.error(&at, json!({})).await, "size");
    let helm = json!({"skipCrds": true, "skipTests": true, "skipSchemaValidation": true});
    assert_eq!(world.shown(&at, helm).await, 1);
    assert_eq!(std::fs::read_dir(world.data.path().join("scratch")).unwrap().count(), 0);
}

#[tokio::test]
async fn sources_add_up_and_values_come_from_a_ref() {
    let world = World::new();
    let old = world.commit_chart(".Values.size", &[("env/prod.yaml", "size: 1")]).await;
    let new = world.commit(&[("env/prod.yaml", "size: 2"), ("plain/a.yaml", &config_map("a", "v"))]).await;
    let chart = source(json!({"helm": {"valueFiles": ["$values/env/prod.yaml"]}}));
    let (reference, plain) = (source(json!({"path": "", "ref": "values"})), source(json!({"path": "plain"})));
    let sources = [(&chart, old), (&reference, new.clone()), (&plain, new)];
    let rendered = world.renderer.render(&world.request(&sources)).await.unwrap();
    assert_eq!(values(&rendered), "demo=2 a=v");
    assert_eq!(rendered.source_types, [SourceType::Helm, SourceType::Directory, SourceType::Directory]);
    assert_eq!(world.renderer.inputs(&world.request(&sources)).await, Ok(rendered.inputs));
}

#[tokio::test]
async fn a_dependency_in_the_repository_is_a_tracked_input() {
    let world = World::new();
    let needs = |version| {
        chart("demo", &format!("dependencies: [{{name: lib, version: {version}, repository: 'file://../lib'}}]"))
    };
    let lib = |value| config_map("lib", value);
    let files = [
        ("app/Chart.yaml", &*needs("1.x")),
        ("lib/Chart.yaml", &chart("lib", "")),
        ("lib/templates/a.yaml", &lib("a")),
    ];
    assert_eq!(world.values(&world.commit(&files).await, json!({})).await, "lib=a");
    let files =
        [("lib/templates/a.yaml", &*lib("b")), ("lib/templates/no.yaml", &lib("no")), ("lib/.helmignore", "no.yaml")];
    assert_eq!(world.values(&world.commit(&files).await, json!({})).await, "lib=b");
    assert_has(
        world.error(&world.commit(&[("app/Chart.yaml", &needs("2.x"))]).await, json!({})).await,
        "2.x is wanted",
    );
}

#[tokio::test]
async fn a_dependency_may_be_larger_than_helm_lets_one_file_be() {
    let (world, filler) = (World::new(), "0123456789\n".repeat(300_000));
    let needs = chart("demo", "dependencies: [{name: lib, version: 1.x, repository: 'file://../lib'}]");
    let files = [
        ("app/Chart.yaml", &*needs),
        ("lib/Chart.yaml", &chart("lib", "")),
        ("lib/templates/a.yaml", &config_map("lib", "a")),
        ("lib/files/one.txt", &filler),
        ("lib/files/two.txt", &filler),
    ];
    assert_eq!(world.values(&world.commit(&files).await, json!({})).await, "lib=a");
}

impl World {
    fn helm(&self, arguments: &str) {
        let mut helm = Command::new(Tools::fetch().unwrap().path("helm"));
        helm.args(arguments.split(' ')).current_dir(self.repo.dir()).env_clear().env("HOME", self.data.path());
        assert!(helm.output().unwrap().status.success(), "helm {arguments}");
    }

    fn serve(&self, needs_login: bool) -> FileServer {
        FileServer::start(self.repo.dir().join("served"), needs_login).unwrap()
    }

    /// Commits the chart `my-lib`, and gives a Helm repository that has `version` of it.
    fn serve_library(&self, version: &str) -> FileServer {
        let template = shows("lib", "list .Chart.Version .Values.size");
        self.repo.commit(&[("lib/Chart.yaml", &*chart("my-lib", "")), ("lib/templates/a.yaml", &template)]).unwrap();
        self.repo.commit(&[("lib/values.yaml", "size: 1")]).unwrap();
        self.publish(version);
        self.serve(false)
    }

    fn publish(&self, version: &str) {
        self.helm(&format!("package lib --destination served --version {version}"));
        self.helm("repo index served");
    }
}

#[tokio::test]
async fn a_remote_dependency_follows_its_range_unless_locked_or_vendored() {
    let world = World::new();
    let server = world.serve_library("1.0.0");
    let url = server.url();
    let needs = |range| {
        let local = "{name: near, version: 1.0.0, repository: 'file://../near'}";
        chart("demo", &format!("dependencies: [{{name: my-lib, version: {range}, repository: '{url}'}}, {local}]"))
    };
    let files = [("app/values.yaml", "my-lib: {size: 2}"), ("near/Chart.yaml", &chart("near", ""))];
    let at = world.commit(&[&files[..], &[("app/Chart.yaml", &needs("1.x"))]].concat()).await;
    let first = world.render(&at, json!({})).await.unwrap();
    assert_eq!(values(&first), r#"lib=["1.0.0",2]"#);
    assert_eq!(world.render(&world.commit(&[]).await, json!({})).await.unwrap(), first);

    world.helm("dependency update app");
    let vendored = world.commit(&[]).await;
    world.repo.remove(&["app/charts"]).unwrap();
    let locked = world.head().await;
    world.publish("1.1.0");
    assert_eq!(values(&world.hard_refresh(&at, json!({})).await.unwrap()), r#"lib=["1.1.0",2]"#);
    for at in [locked, vendored] {
        assert_eq!(values(&world.hard_refresh(&at, json!({})).await.unwrap()), values(&first));
    }
    let stale = world.commit(&[("app/Chart.yaml", &needs("1.1.0"))]).await;
    assert_has(world.error(&stale, json!({})).await, "app/Chart.lock: it has no version of my-lib");
}

#[tokio::test]
async fn a_chart_of_a_helm_repository_is_a_source_and_can_be_inflated_by_kustomize() {
    let mut world = World::new();
    let server = world.serve_library("1.2.0");
    let url = server.url();
    let inflating = format!("helmCharts: [{{name: my-lib, repo: '{url}', version: 1.2.0, valuesInline: {{size: 4}}}}]");
    let at = world.commit(&[("prod-1.2.0.yaml", "size: 3"), ("app/Kustomization", &inflating)]).await;
    let helm = json!({"valueFiles": ["$values/prod-$ARGOCD_APP_REVISION_SHORT.yaml"]});
    let (chart, reference) = (
        source(json!({"repoURL": url, "chart": "my-lib", "helm": helm})),
        source(json!({"path": "", "ref": "values"})),
    );
    let sources = [(&chart, world.access.resolve(url, "my-lib", "1.x", None).await.unwrap()), (&reference, at.clone())];
    assert_eq!(values(&world.renderer.render(&world.request(&sources)).await.unwrap()), r#"lib=["1.2.0",3]"#);

    world.tools.kustomize_build_options = vec!["--enable-helm".into()];
    assert_eq!(world.values(&at, json!({})).await, r#"lib=["1.2.0",4]"#);
}

#[tokio::test]
async fn a_release_name_may_be_a_template_and_inline_values_keep_every_character() {
    let (world, text) = (World::new(), "a \u{85} b\u{7f} \u{2028} 😀");
    let at = world.commit_chart("list .Release.Name (b64enc .Values.text)", &[]).await;
    let helm = json!({"releaseName": "{{ repeat 2 \"ab\" }}", "valuesObject": {"text": text}});
    assert_eq!(world.shown(&at, helm).await, json!(["abab", BASE64_STANDARD.encode(text)]));
}

#[tokio::test]
async fn helm_4_takes_the_same_flags_and_dependencies() {
    let mut world = World::new();
    world.adjust(|options| options.search_path = Tools::fetch_kit(Kit::Helm4).unwrap().search_path());
    let server = world.serve_library("1.0.0");
    let url = server.url();
    let needs = chart("demo", &format!("dependencies: [{{name: my-lib, version: 1.x, repository: '{url}'}}]"));
    let shown = "list (trunc 2 .Capabilities.HelmVersion.Version) .Capabilities.KubeVersion.Minor \
        (.Capabilities.APIVersions.Has \"example.com/v1\") .Release.Name .Release.Namespace .Values.a .Values.b .Values.c";
    let files = [("app/Chart.yaml", &*needs), ("app/a.yaml", "a: 1"), ("app/crds/c.yaml", &config_map("crd", "v"))];
    let helm = json!({"valueFiles": ["a.yaml"], "parameters": [{"name": "b", "value": "x,y"}], "skipTests": true,
        "fileParameters": [{"name": "c", "path": "a.yaml"}], "skipSchemaValidation": true,
        "valuesObject": {"my-lib": {"size": 2}}});
    assert_eq!(
        world.values(&world.commit_chart(shown, &files).await, json!({"helm": helm})).await,
        r#"crd=v lib=["1.0.0",2] demo=["v4","31",true,"web","ns",1,"x,y","a: 1"]"#
    );
}

#[tokio::test]
async fn a_dependency_on_another_host_gets_the_login_only_if_it_is_passed() {
    let mut world = World::new();
    let server = world.serve_library("1.0.0");
    let url = server.url();
    let elsewhere = world.serve(true);
    world.helm(&format!("repo index served --url {}", elsewhere.url()));
    world.add_repository(&[("type", "helm"), ("url", url), ("username", "user"), ("password", "hunter2")]);
    let needs = chart("demo", &format!("dependencies: [{{name: my-lib, version: 1.0.0, repository: '{url}'}}]"));
    let at = world.commit(&[("app/Chart.yaml", &needs)]).await;
    assert_has(world.error(&at, json!({})).await, "helm.passCredentials");
    assert_eq!(world.values(&at, json!({"helm": {"passCredentials": true}})).await, r#"lib=["1.0.0",1]"#);
}

#[tokio::test]
async fn a_dependency_may_name_its_repository_as_a_secret_does() {
    let mut world = World::new();
    let server = world.serve_library("1.0.0");
    let url = server.url();
    let needs = chart("demo", "dependencies: [{name: my-lib, version: 1.0.0, repository: '@shared'}]");
    let at = world.commit(&[("app/Chart.yaml", &needs)]).await;
    assert_has(world.error(&at, json!({})).await, "@shared: no repository's Secret has this name");
    world.add_repository(&[("name", "shared"), ("type", "helm"), ("url", url)]);
    assert_eq!(world.values(&at, json!({})).await, r#"lib=["1.0.0",1]"#);
}

#[tokio::test]
async fn a_render_may_vary_only_if_the_chart_makes_something_up() {
    let world = World::new();
    let may_vary = async |at: &Snapshot, helm| world.render(at, json!({"helm": helm})).await.unwrap().may_vary;
    let at = world.commit_chart("tpl (.Values.text | default \"now\") .", &[]).await;
    assert!(!may_vary(&at, json!({})).await);
    assert!(may_vary(&at, json!({"valuesObject": {"text": "{{ uuidv4 }}"}})).await);
    for (expression, expected) in [("1", false), ("randAlphaNum 8", true)] {
        world.commit(&[("lib/Chart.yaml", &chart("lib", "")), ("lib/templates/a.yaml", &shows("a", expression))]).await;
        world.helm("package lib --destination app/charts");
        assert_eq!(may_vary(&world.commit(&[]).await, json!({})).await, expected);
    }
}

#[tokio::test]
async fn what_a_tool_fetches_itself_follows_the_commit_or_the_annotated_paths() {
    let mut world = World::new();
    let server = world.serve(false);
    let url = server.url();
    let resources = format!("resources: ['{url}/a.yaml']");
    world.commit_chart(".Values.size", &[("kustomize/Kustomization", &resources)]).await;
    let sources = [json!({"helm": {"valueFiles": [format!("{url}/values.yaml")]}}), json!({"path": "kustomize"})];
    for (generate_paths, served, expected) in [("", "1", "1"), ("", "2", "2"), (".", "3", "3"), (".", "4", "3")] {
        world.generate_paths = generate_paths;
        let (values, manifest) = (format!("size: {served}"), config_map("demo", &format!("'{served}'")));
        let at = world.commit(&[("served/values.yaml", &values), ("served/a.yaml", &manifest)]).await;
        for fields in &sources {
            assert_eq!(world.values(&at, fields.clone()).await, format!("demo={expected}"));
        }
    }
}
