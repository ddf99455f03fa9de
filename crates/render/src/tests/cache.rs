//! What is rendered again, and what is not.

use std::io::Write as _;
use std::process::{Command, Stdio};
use std::sync::Arc;

use serde_json::json;
use tiphys_sandbox::Tools;

use super::jsonnet::MAP;
use super::{World, chart, config_map, renderer, shows, source, values};
use crate::Request;

#[tokio::test]
async fn cached_and_fresh_renders_agree_and_only_real_inputs_count() {
    type Write = fn(&str) -> String;
    let setting: Write = |value| format!("setting: {value}");
    // Each file that changes, whether it may be absent, the source that reads it, and its content.
    let files: [(&str, bool, Option<usize>, Write); 17] = [
        ("plain/a.yaml", true, Some(0), |value| config_map("a", value)),
        ("shared/linked.yaml", false, Some(0), |value| config_map("linked", value)),
        ("base/a.yaml", false, Some(1), |value| config_map("a", value)),
        ("overlay/.argocd-source.yaml", true, Some(1), |value| format!("kustomize: {{namePrefix: {value}}}")),
        ("chart/values.yaml", true, Some(2), setting),
        ("env/prod.yaml", true, Some(2), setting),
        ("lib/templates/a.yaml", true, Some(2), |value| config_map("lib", value)),
        ("program/near.libsonnet", true, Some(3), |value| format!("'near {value}' + importstr '../shared/text'")),
        ("shared/text", false, Some(3), str::to_owned),
        ("vendor/far.libsonnet", false, Some(3), |value| format!("'{value}' + importstr '../shared/text'")),
        ("vendor/unused.libsonnet", true, None, setting),
        ("README.md", true, None, setting),
        ("plain/README.md", true, None, setting),
        ("plain/sub/a.yaml", true, None, setting),
        ("base/unused.yaml", true, None, setting),
        ("chart/values-other.yaml", true, None, setting),
        ("env/other.yaml", true, None, setting),
    ];
    let sources = [
        json!({"path": "plain"}),
        json!({"path": "overlay"}),
        json!({"path": "chart", "helm": {"valueFiles": ["../env/prod.yaml"], "ignoreMissingValueFiles": true}}),
        json!({"path": "program", "directory": {"jsonnet": {"libs": ["vendor"]}}}),
    ];
    let sources = sources.map(source);
    for seed in 1..=2 {
        let (world, mut random) = (World::new(), fastrand::Rng::with_seed(seed));
        world.link("plain/link.yaml", "../shared/linked.yaml");
        world.repo.commit(&files.map(|(path, _, _, write)| (path, write("a")))).unwrap();
        let needs = chart("demo", "dependencies: [{name: lib, version: 1.0.0, repository: 'file://../lib'}]");
        world
            .commit(&[
                ("overlay/kustomization.yaml", "resources: [../base]"),
                ("base/kustomization.yaml", "resources: [a.yaml]"),
                ("chart/Chart.yaml", &needs),
                ("chart/templates/a.yaml", &shows("a", ".Values")),
                ("lib/Chart.yaml", &chart("lib", "")),
                ("vendor/near.libsonnet", "'fallback'"),
                (
                    "program/main.jsonnet",
                    &format!("{MAP} map('a', (import 'near.libsonnet') + import 'far.libsonnet')"),
                ),
            ])
            .await;
        let mut state = [Some("a"); 17];
        let mut seen = std::collections::HashMap::new();
        for step in 0..22 {
            let index = random.usize(..files.len());
            let (path, is_optional, _, write) = files[index];
            let may_go = is_optional && state[index].is_some();
            state[index] = [Some("a"), Some("b"), None][random.usize(..2 + usize::from(may_go))];
            state[index]
                .map_or_else(|| world.repo.remove(&[path]), |it| world.repo.commit(&[(path, write(it))]))
                .unwrap();
            let at = world.head().await;

            for (number, source) in sources.iter().enumerate() {
                let pair = [(source, at.clone())];
                let (request, before) = (world.request(&pair), world.renderer.renders());
                let inputs = world.renderer.inputs(&request).await.unwrap();
                let cached = world.renderer.render(&request).await.unwrap();
                let place = format!("seed {seed}, step {step}, {path}, source {number}");
                assert_eq!(cached, renderer(&world.data).render(&request).await.unwrap(), "{place}");

                let read: Vec<_> =
                    files.iter().zip(state).filter(|(it, _)| it.2 == Some(number)).map(|it| it.1).collect();
                let earlier = seen.insert((number, read), inputs);
                assert_eq!((cached.inputs, earlier.unwrap_or(inputs)), (inputs, inputs), "{place}");
                assert_eq!(world.renderer.renders() - before, u64::from(earlier.is_none()), "{place}");
            }
        }
    }
}

#[tokio::test]
async fn the_cluster_the_name_and_the_commit_count_only_where_they_are_used() {
    let mut world = World::new();
    let at = world
        .commit(&[
            ("plain/a.yaml", &config_map("a", "v")),
            ("blind/Chart.yaml", &chart("demo", "")),
            ("bounded/Chart.yaml", &chart("demo", "kubeVersion: '>1.20'")),
            ("curious/Chart.yaml", &chart("demo", "")),
            ("curious/templates/a.yaml", &shows("a", ".Capabilities")),
        ])
        .await;
    let stamped = json!({"path": "blind", "helm": {"parameters": [{"name": "a", "value": "$ARGOCD_APP_REVISION"}]}});
    let paths = ["plain", "blind", "bounded", "curious"].map(|path| json!({"path": path}));
    let sources: Vec<_> = paths.into_iter().chain([stamped]).map(source).collect();
    let mut last = vec![None; sources.len()];
    let mut changed = async |world: &World, at: &tiphys_source::Snapshot| {
        let mut marks = String::new();
        for (source, last) in sources.iter().zip(&mut last) {
            let inputs = world.renderer.inputs(&world.request(&[(source, at.clone())])).await.unwrap();
            marks.push(if last.replace(inputs) == Some(inputs) { '-' } else { 'x' });
        }
        marks
    };
    changed(&world, &at).await;
    world.cluster.api_versions = ["new/v1".into()].into();
    assert_eq!(changed(&world, &at).await, "---x-");
    world.cluster.kube_version = "1.32.0".into();
    assert_eq!(changed(&world, &at).await, "--xx-");
    world.name = "other";
    assert_eq!(changed(&world, &at).await, "-xxxx");
    assert_eq!(changed(&world, &world.commit(&[]).await).await, "----x");
    assert_eq!(world.renderer.renders(), 0);
}

#[tokio::test]
async fn a_random_value_is_shared_by_concurrent_callers_but_not_by_applications() {
    let mut world = World::new();
    let at = world
        .commit(&[("app/Chart.yaml", &chart("demo", "")), ("app/templates/a.yaml", &shows("a", "randAlpha 24"))])
        .await;
    let fields = json!({"helm": {"releaseName": "same"}});
    let (one, two) = tokio::join!(world.render(&at, fields.clone()), world.render(&at, fields.clone()));
    let one = one.unwrap();
    assert!(Arc::ptr_eq(&one, &two.unwrap()) && world.renderer.renders() == 1);

    let pair = [(&source(fields.clone()), at.clone())];
    let fresh = world.renderer.render(&Request { bypass_cache: true, ..world.request(&pair) }).await.unwrap();
    assert!(fresh.inputs == one.inputs && fresh.objects != one.objects);
    assert_eq!(world.values(&at, fields.clone()).await, values(&fresh));

    world.name = "other";
    assert_ne!(world.values(&at, fields).await, values(&fresh));
}

#[tokio::test]
async fn a_replaced_tool_renders_again() {
    let mut world = World::new();
    let (tools, link) = (Tools::fetch().unwrap(), world.data.path().join("kustomize"));
    std::os::unix::fs::symlink(tools.path("kustomize"), &link).unwrap();
    let folder = world.data.path().into();
    world.adjust(|options| options.search_path = folder);
    let at =
        world.commit(&[("app/kustomization.yaml", "resources: [a.yaml]"), ("app/a.yaml", &config_map("a", "v"))]).await;
    let before = world.render(&at, json!({})).await.unwrap();

    std::fs::remove_file(&link).and_then(|()| std::os::unix::fs::symlink(tools.path("helm"), &link)).unwrap();
    let pair = [(&source(json!({})), at)];
    assert_ne!(world.renderer.inputs(&world.request(&pair)).await.unwrap(), before.inputs);
}

#[tokio::test]
async fn a_render_can_be_spawned_and_no_source_is_an_error() {
    let world = World::new();
    let outcome = tokio::spawn(async move { world.renderer.render(&world.request(&[])).await }).await.unwrap();
    assert_eq!(outcome.unwrap_err().to_string(), "spec: there is no source");
}

#[tokio::test]
async fn a_one_file_commit_among_2000_applications_and_50000_files_runs_one_render() {
    const APPLICATIONS: usize = 2000;
    let world = World::new();
    let import = |parent: &str, files: &mut dyn Iterator<Item = (String, String)>| {
        let mut stream = format!("commit refs/heads/main\ncommitter T <t@example.com> 0 +0000\ndata 0\n{parent}");
        stream.extend(files.map(|(path, text)| format!("M 644 inline {path}\ndata {}\n{text}\n", text.len())));
        let mut git = Command::new("git");
        let git = git.args(["fast-import", "--quiet"]).current_dir(world.repo.dir()).stdin(Stdio::piped());
        let mut git = git.spawn().unwrap();
        git.stdin.take().unwrap().write_all(stream.as_bytes()).unwrap();
        assert!(git.wait().unwrap().success());
    };
    let folder = |number: usize| format!("team-{}/app-{number}", number / 50);
    let file = |index: usize| match (folder(index / 25), index % 25) {
        (folder, 0) => (format!("{folder}/a.yaml"), config_map(&format!("a{index}"), "old")),
        (folder, other) => (format!("{folder}/{other}.md"), other.to_string()),
    };
    let render_all = async || {
        let (at, before, mut changed) = (world.head().await, world.renderer.renders(), 0);
        for number in 0..APPLICATIONS {
            changed += world.values(&at, json!({"path": folder(number)})).await.matches("=new").count();
        }
        (world.renderer.renders() - before, changed)
    };
    import("", &mut (0..APPLICATIONS * 25).map(file));
    assert_eq!(render_all().await, (APPLICATIONS as u64, 0));
    import("from refs/heads/main^0\n", &mut [(file(25 * 1234).0, config_map("a", "new"))].into_iter());
    assert_eq!(render_all().await, (1, 1));
}

#[tokio::test]
async fn the_result_of_several_sources_holds_each_of_theirs() {
    let world = World::new();
    let at = world.commit(&[("a/a.yaml", &config_map("a", "v")), ("b/b.yaml", &config_map("b", "v"))]).await;
    let [a, b] = ["a", "b"].map(|path| source(json!({"path": path})));
    let both = world.renderer.render(&world.request(&[(&a, at.clone()), (&b, at.clone())])).await.unwrap();
    assert!(Arc::ptr_eq(&both.parts[1], &world.render(&at, json!({"path": "b"})).await.unwrap()));
}
