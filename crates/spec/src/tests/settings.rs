use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::json;
use tiphys_object::GroupKind;

use crate::*;

fn data(pairs: &[(&str, &str)]) -> BTreeMap<String, String> {
    pairs.iter().map(|&(key, value)| (key.into(), value.into())).collect()
}

fn clean(pairs: &[(&str, &str)]) -> Settings {
    let settings = Settings::parse(&data(pairs));
    assert_eq!(settings.problems, []);
    settings
}

#[test]
fn blank_and_comment_only_values_leave_the_defaults() {
    let settings = clean(&[("timeout.reconciliation", " "), ("resource.exclusions", "# none\n"), ("helm.enable", "")]);
    assert_eq!(settings, Settings::default());
    assert_eq!((settings.reconciliation.as_secs(), settings.jitter.as_secs()), (120, 60));
    assert!(settings.tools.helm_enabled && settings.in_cluster_enabled && !settings.impersonation_enabled);
    assert!(settings.compare_options.ignore_differences_on_resource_updates);
}

#[test]
fn plain_keys() {
    let settings = clean(&[
        ("application.resourceTrackingMethod", "annotation+label\n"),
        ("timeout.reconciliation", "0"),
        ("resource.compareoptions", "ignoreResourceStatusField: off\r\nignoreAggregatedRoles: true\r\n"),
        ("jsonnet.enable", "False"),
        ("kustomize.buildOptions", "--enable-helm  --load-restrictor LoadRestrictionsNone"),
        ("kustomize.path.v4.5", "/bin/k4"),
        ("kustomize.buildOptions.v4.5", "--enable-helm"),
        (
            "globalProjects",
            "- {projectName: g, labelSelector: {matchExpressions: [{key: a, operator: In, values: [b]}]}}",
        ),
    ]);
    assert_eq!(settings.tracking.method, TrackingMethod::AnnotationAndLabel);
    assert_eq!(settings.reconciliation, Duration::ZERO);
    assert_eq!(settings.compare_options.ignore_status, IgnoreStatus::None);
    assert!(settings.compare_options.ignore_aggregated_roles && !settings.tools.jsonnet_enabled);
    assert_eq!(settings.tools.kustomize_build_options.len(), 3);
    let version = KustomizeVersion { path: "/bin/k4".into(), build_options: vec!["--enable-helm".into()] };
    assert_eq!(settings.tools.kustomize_versions["v4.5"], version);
    let selector = &settings.global_projects[0].label_selector;
    assert!(selector.matches(&json!({"a": "b"})) && !selector.matches(&json!(null)));
}

#[test]
fn a_bad_key_is_named_and_blocks_only_where_the_default_is_dangerous() {
    for (key, value, blocking) in [
        ("application.resourceTrackingMethod", "labels", true),
        ("resource.exclusions", "kinds: [Secret]", true),
        ("resource.inclusions", "- kinds: [", true),
        ("resource.compareoptions", "ignoreResourceStatusField: some", true),
        ("resource.customizations", "[a]", true),
        ("resource.customizations.ignoreDifferences.all", "jsonPointers: /a", true),
        ("resource.customizations.ignoreDifferences.apps.Deployment", "jsonPointers: [/a]", true),
        ("application.sync.impersonation.enabled", "yes", true),
        ("globalProjects", "[{labelSelector: {matchExpressions: [{key: a, operator: in, values: [b]}]}}]", true),
        ("resource.customizations.ignoreDifferences.all", "jsonPointer: [/a]", false),
        ("resource.customizations.ignoreResourceUpdates.all", "{", false),
        ("resource.customizations.helth.Pod", "x", false),
        ("timeout.reconciliation", "often", false),
    ] {
        let settings = Settings::parse(&data(&[(key, value), ("installationID", "blue")]));
        let found: Vec<_> = settings.problems.iter().map(|problem| (problem.key.as_str(), problem.blocking)).collect();
        assert_eq!(found, [(key, blocking)], "{value}");
        assert_eq!(settings.tracking.installation_id, "blue");
    }
}

const SINGLE_KEY: &str = "
'*.example.io/*': {health.lua: wide}
'*.db.example.io/*': {health.lua: narrow, health.lua.useOpenLibs: true}
apps/Deployment:
  ignoreDifferences: 'jsonPointers: [/replaced]'
  ignoreResourceUpdates: {jsonPointers: [/status]}
'app*/*':
  ignoreDifferences: 'jsonPointers: [/wildcard]'
";

#[test]
fn ignore_rules_gather_from_both_forms() {
    let mut settings = clean(&[
        ("resource.customizations", SINGLE_KEY),
        ("resource.customizations.ignoreDifferences.all", "jsonPointers: [/all]"),
        ("resource.customizations.ignoreDifferences.apps_Deployment", "jsonPointers: [/split]"),
        ("resource.customizations.ignoreDifferences._Secret", "jsonPointers: [/secret]"),
        ("resource.customizations.ignoreDifferences.Service", "jsonPointers: [/service]"),
    ]);
    let pointers = |group, kind| -> Vec<_> {
        settings.ignore_differences(&GroupKind::new(group, kind)).flat_map(|rule| &rule.json_pointers).collect()
    };
    assert_eq!(pointers("apps", "Deployment"), ["/all", "/wildcard", "/split"]);
    assert_eq!(pointers("", "Secret"), ["/secret", "/all"]);
    assert_eq!(pointers("", "Service"), ["/service", "/all"]);
    assert_eq!(pointers("serving.knative.dev", "Service"), ["/all"]);
    let deployment = GroupKind::new("apps", "Deployment");
    assert_eq!(settings.ignore_resource_updates(&deployment).count(), 1);
    settings.ignore_resource_updates_enabled = false;
    assert_eq!(settings.ignore_resource_updates(&deployment).count(), 0);
}

#[test]
fn the_most_specific_health_script_wins() {
    let settings = clean(&[
        ("resource.customizations", SINGLE_KEY),
        ("resource.customizations.health.a.db.example.io_Exact", "exact"),
        ("resource.customizations.useOpenLibs.a.db.example.io_Exact", "true"),
    ]);
    let script =
        |group, kind| settings.health_script(&GroupKind::new(group, kind)).map(|it| (&*it.lua, it.use_open_libs));
    assert_eq!(script("a.db.example.io", "Exact"), Some(("exact", true)));
    assert_eq!(script("a.db.example.io", "Other"), Some(("narrow", true)));
    assert_eq!(script("web.example.io", "Other"), Some(("wide", false)));
    assert_eq!(script("apps", "Deployment"), None);
}

#[test]
fn exclusions_beat_inclusions_which_narrow_only_their_clusters() {
    let settings = clean(&[
        ("resource.exclusions", "- {apiGroups: [''], kinds: [Secret]}"),
        ("resource.inclusions", "- {apiGroups: [''], kinds: ['*'], clusters: ['https://*.prod']}"),
    ]);
    for (group, kind, server, excluded) in [
        ("", "Secret", "https://a.prod", true),
        ("", "Event", "https://a.prod", true),
        ("", "Service", "https://a.prod", false),
        ("apps", "Deployment", "https://a.prod", true),
        ("apps", "Deployment", "https://a.dev", false),
        ("coordination.k8s.io", "Lease", "https://a.dev", true),
    ] {
        assert_eq!(settings.is_excluded(&GroupKind::new(group, kind), server), excluded, "{kind} {server}");
    }
}

#[test]
fn parameters() {
    let delays =
        [0, 1, 2, 3, 4, 5, 6, i64::MAX].map(|attempts| Parameters::default().self_heal.delay(attempts).as_secs());
    assert_eq!(delays, [0, 2, 6, 18, 54, 162, 300, 300]);
    let parameters = Parameters::parse(&data(&[
        ("controller.sync.timeout.seconds", "30"),
        ("controller.sync.wave.delay.seconds", "-1"),
        ("controller.diff.server.side", "true"),
        ("application.namespaces", "team-*, ops"),
    ]));
    assert_eq!((parameters.sync_timeout, parameters.wave_delay.as_secs()), (Some(Duration::from_secs(30)), 2));
    assert!(parameters.server_side_diff);
    assert_eq!(parameters.application_namespaces, ["team-*", "ops"]);
    assert_eq!(parameters.problems[0].key, "controller.sync.wave.delay.seconds");
}

#[test]
fn every_key_that_nothing_reads_is_listed_with_its_reason() {
    let listed = |all: Vec<Unsupported>| Vec::from_iter(all.iter().map(|it| format!("{}: {}", it.key, it.reason)));
    let settings = data(&[
        ("dex.config", "connectors: []"),
        ("helm.enable", "false"),
        ("kustomize.buildOptions.v9", "--enable-helm"),
        ("resource.customizations", "apps/Deployment: {actions: 'x: y', health.lua: 'return {}'}"),
        ("resource.customizations.actions.apps_Deployment", "x: y"),
        ("resource.customizations.health.apps_Deployment", "return {}"),
        ("resource.exclusions", "[]"),
        ("timeout.reconcilation", "5m"),
        ("ui.bannercontent", " "),
    ]);
    assert_eq!(
        listed(Settings::unsupported(&settings)),
        [
            "kustomize.buildOptions.v9: not used: no kustomize.path key names this version",
            "timeout.reconcilation: not a known key; check its spelling",
        ]
    );
    let parameters =
        data(&[("controller.diff.server.side", "true"), ("redis.server", "r:6379"), ("server.enable.gzip", "no")]);
    assert_eq!(
        listed(Parameters::unsupported(&parameters)),
        [
            "redis.server: has no meaning here: there is no Redis",
            "server.enable.gzip: not supported: the API and the UI have no such setting"
        ]
    );
}
