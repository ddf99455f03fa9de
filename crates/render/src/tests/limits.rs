//! Input past a stated limit is refused, and quickly.

use std::time::{Duration, Instant};

use serde_json::json;

use super::{World, assert_has, chart, config_map, shows};

impl World {
    async fn refuses(&self, path: &str, expected: &str) {
        let (at, started) = (self.head().await, Instant::now());
        let directory = path.starts_with("plain").then(|| json!({"recurse": true}));
        assert_has(self.error(&at, json!({"path": path, "directory": directory})).await, expected);
        assert!(started.elapsed() < Duration::from_secs(20), "{path} took {:?}", started.elapsed());
    }
}

#[tokio::test]
async fn files_that_are_too_large_alone_or_together_are_refused() {
    let world = World::new();
    for folder in ["plain", "helm/templates"] {
        (0..5).for_each(|number| {
            world.link(&format!("{folder}/{number}.yaml"), &("../".repeat(folder.split('/').count()) + "large"))
        });
    }
    world.link("jsonnet/main.jsonnet", "../plain-one/a.yaml");
    world
        .commit(&[
            ("large", &"#".repeat(27 << 20)),
            ("plain-one/a.yaml", &"#".repeat(33 << 20)),
            ("helm/Chart.yaml", &chart("demo", "")),
            ("kustomize/Kustomization", "resources: [../plain-one/a.yaml]"),
        ])
        .await;
    for path in ["plain-one", "kustomize", "jsonnet"] {
        world.refuses(path, "plain-one/a.yaml is larger than the limit of 32 MiB").await;
    }
    for path in ["plain", "helm"] {
        world.refuses(path, "more than the limit of 128 MiB").await;
    }
}

#[tokio::test]
async fn too_many_files_names_and_levels_are_refused() {
    let world = World::new();
    // Each level has ten links to the next, so a few files stand for a million.
    for (name, level) in ["files", "names"].into_iter().flat_map(|name| (0..4).map(move |level| (name, level))) {
        (0..10).for_each(|link| world.link(&format!("{name}/{level}/{link}"), &format!("../{}", level + 1)));
    }
    world.link("many/templates", "../files/0");
    let mut files = vec![(format!("plain/{}a.yaml", "d/".repeat(65)), config_map("a", "v"))];
    files.extend((0..100).flat_map(|n| ["files", "names"].map(|name| (format!("{name}/4/{n}"), String::new()))));
    files.extend((0..66).map(|n| (format!("base-{n}/Kustomization"), format!("resources: [../base-{}]", n + 1))));
    files.push(("many/Chart.yaml".to_owned(), chart("demo", "")));
    world.commit(&files.iter().map(|(path, text)| (&**path, &**text)).collect::<Vec<_>>()).await;
    world.refuses("plain", "the limit of 64 levels of folders").await;
    world.refuses("base-0", "the limit of 64 levels of bases").await;
    world.refuses("many", "the limit of 20000 files").await;
    let searching = json!({"path": "many", "helm": {"valueFiles": ["/names/0/**/none"]}});
    assert_has(world.error(&world.head().await, searching).await, "the limit of 200000 names");
}

#[tokio::test]
async fn aliases_and_nesting_are_limited_in_every_kind_of_file() {
    let world = World::new();
    let level = |n: usize| format!("l{n}: &l{n} [{}]\n", vec![format!("*l{}", n - 1); 9].join(", "));
    let bomb = format!("l0: &l0 x\n{}", (1..12).map(level).collect::<String>());
    let deep = format!("deep: {}{}\n", "[".repeat(101), "]".repeat(101));
    for (text, expected) in [(bomb, "aliases expand to too much data"), (deep, "nested more than 100 levels")] {
        world
            .commit(&[
                ("plain/a.yaml", &(config_map("a", "v") + &text)),
                ("kustomize/Kustomization", &text),
                ("resource/Kustomization", "resources: [../base]"),
                ("base/Kustomization", "resources: [a.yaml]"),
                ("base/a.yaml", &(config_map("a", "v") + &text)),
                ("helm/Chart.yaml", &chart("demo", &text)),
                ("output/Chart.yaml", &chart("demo", "")),
                ("output/crds/a.yaml", &(config_map("a", "v") + &text)),
            ])
            .await;
        for path in ["plain", "kustomize", "resource", "helm", "output"] {
            world.refuses(path, expected).await;
        }
    }
}

#[tokio::test]
async fn a_tool_that_runs_too_long_is_ended() {
    let mut world = World::new();
    world.adjust(|options| options.time_limit = Duration::from_secs(1));
    let endless = "{{ range until 99999 }}{{ range until 99999 }}{{ end }}{{ end }}".to_owned() + &shows("a", "1");
    world.commit(&[("helm/Chart.yaml", &chart("demo", "")), ("helm/templates/a.yaml", &endless)]).await;
    world.refuses("helm", "helm failed: not finished after 1 s").await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_tool_that_runs_out_of_memory_says_so() {
    let world = World::new();
    let greedy = r#"# {{ repeat 5000000000 "x" | len }}"#;
    world.commit(&[("helm/Chart.yaml", &chart("demo", "")), ("helm/templates/a.yaml", greedy)]).await;
    world.refuses("helm", "more than the limit of 4096 MiB").await;
}

#[tokio::test]
async fn remote_bases_are_taken_up_to_their_limit() {
    let world = World::new();
    let base = world.server.repo("base").unwrap();
    let commit = base.commit(&[("Kustomization", "resources: []\nnamePrefix: a")]).unwrap();
    (1..=257).for_each(|tag| std::fs::write(base.dir().join(format!(".git/refs/tags/t{tag}")), &commit).unwrap());
    let listing = |count| {
        let bases = (1..=count).map(|tag| format!("{}?ref=t{tag}", base.url()));
        json!({"resources": Vec::from_iter(bases.chain(["../a".into()]))}).to_string()
    };
    let at = world
        .commit(&[
            ("app/Kustomization", &listing(256)),
            ("more/Kustomization", &listing(257)),
            ("a/Kustomization", "resources: [a.yaml]"),
            ("a/a.yaml", &config_map("a", "v")),
        ])
        .await;
    assert_eq!(world.values(&at, json!({})).await, "a=v");
    world.refuses("more", "the limit of 256 dependencies and remote bases").await;
}
