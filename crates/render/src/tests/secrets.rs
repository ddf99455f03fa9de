//! What a failing tool may not say.

use serde_json::json;

use super::{World, assert_has, chart, shows};

const SECRET: &str = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData: {word: hunter2}\n";

#[tokio::test]
async fn a_tools_error_holds_no_secret_of_its_input() {
    let world = World::new();
    let nameless = SECRET.replace("metadata: {name: s}\n", "");
    let patched = |patch: &str| json!({"resources": ["s.yaml"], "patches": [{"patch": patch}]}).to_string();
    let at = world
        .commit(&[
            ("patch/Kustomization", &patched(&nameless)),
            ("patch/s.yaml", SECRET),
            ("literal/Kustomization", "secretGenerator: [{name: s, literals: [word=hunter2, hunter2]}]"),
            ("env/Kustomization", "secretGenerator: [{name: s, envs: [s.env]}]"),
            ("env/s.env", "word=hunter2\nword=hunter2\n"),
            ("helm/Chart.yaml", &chart("demo", "")),
            ("helm/values.yaml", "db: {host: db-host, password: hunter2}"),
            ("helm/templates/a.yaml", &shows("a", "fail (toJson .Values)")),
            ("jsonnet/main.jsonnet", "error std.extVar('apiToken') + ' at https://user:hunter3@example.com'"),
        ])
        .await;
    let helm = json!({"parameters": [{"name": "api.token", "value": "hunter3"}], "values": "secrets: {a: hunter4}"});
    let jsonnet = json!({"extVars": [{"name": "apiToken", "value": "hunter2"}]});
    for (fields, still_said) in [
        (json!({"path": "patch"}), "kustomize failed"),
        (json!({"path": "literal"}), "literal source"),
        (json!({"path": "env"}), "word"),
        (json!({"path": "helm", "helm": helm}), "db-host"),
        (json!({"path": "jsonnet", "directory": {"jsonnet": jsonnet}}), "@example.com"),
    ] {
        let message = world.error(&at, fields).await;
        assert!(!message.contains("hunter") && !message.contains("aHVudGVy"), "{message}");
        assert_has(message, still_said);
    }
}

#[tokio::test]
async fn a_render_outlives_a_restart_under_its_secret_and_is_never_on_disk_in_clear() {
    let mut world = World::new();
    let at = world
        .commit(&[("helm/Chart.yaml", &chart("demo", "")), ("helm/templates/a.yaml", &shows("a", "randAlpha 20"))])
        .await;
    let mut after_restart = async |secret: Option<&[u8]>| {
        world.adjust(|_| ());
        world.renderer.keep_outputs(secret);
        world.values(&at, json!({"path": "helm"})).await
    };
    let first = after_restart(Some(b"one")).await;
    assert_eq!(after_restart(Some(b"one")).await, first);
    assert_ne!(after_restart(Some(b"two")).await, first);
    assert_ne!(after_restart(None).await, first);
    let kept = std::fs::read_dir(world.data.path().join("scratch/outputs")).unwrap();
    let texts = kept.map(|file| String::from_utf8_lossy(&std::fs::read(file.unwrap().path()).unwrap()).into_owned());
    assert_eq!(texts.filter(|text| !text.contains(&first[2..]) && !text.contains("ConfigMap")).count(), 2);
}
