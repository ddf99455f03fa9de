use serde_json::{Value, json};
use tiphys_object::{Fields, yaml};
use tiphys_spec::{ActionDefinition, ActionScripts};

use super::*;

const NOW: &str = "2030-04-05T06:07:08Z";

fn object(api_version: &str, kind: &str, rest: &str) -> Value {
    let mut object = yaml::parse_one(&format!("{{apiVersion: {api_version}, kind: {kind}, {rest}}}")).unwrap();
    [("name", "web"), ("namespace", "shop"), ("uid", "u1")]
        .into_iter()
        .for_each(|(field, value)| object.put(&["metadata", field], value.into()));
    object
}

/// The names, each after `!` if it is disabled.
fn menu(object: &Value, scripts: Option<&ActionScripts>) -> String {
    let show = |it: &Offer| format!("{}{}", if it.disabled { "!" } else { "" }, it.name);
    offers(object, scripts).unwrap().iter().map(show).collect::<Vec<_>>().join(" ")
}

fn with(object: &Value, name: &str, parameter: (&str, &str)) -> Result<Outcome, ActionError> {
    run(object, None, name, &[(parameter.0.into(), parameter.1.into())].into(), NOW.parse().unwrap())
}

fn after(object: &Value, name: &str) -> Value {
    with(object, name, ("", "")).unwrap().object
}

fn scripted(object: &Value, lua: &str) -> Result<Outcome, ActionError> {
    let definitions = vec![ActionDefinition { name: "own".into(), lua: lua.into() }];
    let scripts = ActionScripts { definitions, ..Default::default() };
    run(object, Some(&scripts), "own", &[("size".into(), "4".into())].into(), NOW.parse().unwrap())
}

#[test]
fn a_deployment_is_restarted_paused_and_scaled() {
    let web = object("apps/v1", "Deployment", "spec: {replicas: 1, template: {spec: {}}}");
    assert_eq!(menu(&web, None), "pause restart !resume scale");
    let marks = json!({"annotations": {"kubectl.kubernetes.io/restartedAt": NOW}});
    assert_eq!(after(&web, "restart")["spec"], json!({"replicas": 1, "template": {"metadata": marks, "spec": {}}}));
    assert_eq!(menu(&after(&web, "pause"), None), "!pause restart resume scale");
    assert_eq!(with(&web, "scale", ("replicas", " 3")).unwrap().object["spec"]["replicas"], 3);
    for bad in [("replicas", "-1"), ("replicas", "1.5"), ("count", "1")] {
        assert!(matches!(with(&web, "scale", bad), Err(ActionError::Parameter("replicas", _))));
    }
    assert!(matches!(with(&web, "abort", ("", "")), Err(ActionError::Unknown(..))));
}

#[test]
fn what_is_stopped_can_be_resumed() {
    for (api_version, kind, stop, running, stopped) in [
        ("batch/v1", "CronJob", "suspend", "create-job suspend", "create-job resume"),
        ("batch/v1", "Job", "suspend", "suspend terminate", "resume terminate"),
        (
            "helm.toolkit.fluxcd.io/v2",
            "HelmRelease",
            "suspend",
            "reconcile !resume suspend",
            "!reconcile resume !suspend",
        ),
        ("notification.toolkit.fluxcd.io/v1", "Alert", "suspend", "!resume suspend", "resume !suspend"),
        ("keda.sh/v1alpha1", "ScaledJob", "pause", "pause !resume", "!pause resume"),
        (
            "postgresql.cnpg.io/v1",
            "Cluster",
            "suspend",
            "!promote reload restart suspend",
            "!promote reload restart resume",
        ),
    ] {
        let live = object(api_version, kind, "spec: {}");
        let held = after(&live, stop);
        let menus = [&live, &held, &after(&held, "resume")].map(|it| menu(it, None));
        assert_eq!(menus, [running, stopped, running], "{kind}");
    }
}

#[test]
fn a_job_is_terminated_once() {
    let ended = after(&object("batch/v1", "Job", "spec: {}"), "terminate");
    assert_eq!(ended["status"]["conditions"][0]["type"], "FailureTarget");
    assert_eq!((menu(&ended, None), after(&ended, "terminate")), (String::new(), ended));
}

#[test]
fn jobs_and_workflows_are_made_from_their_templates() {
    let made = |object: &Value, name| with(object, name, ("", "")).unwrap().created.remove(0);
    let mut cron =
        object("batch/v1", "CronJob", "spec: {jobTemplate: {metadata: {labels: {a: b}}, spec: {emptyDir: {}}}}");
    let job = made(&cron, "create-job");
    assert_eq!(ObjectKey::of(&job), ObjectKey::new("batch", "Job", "shop", "web-3004050607"));
    assert_eq!((job.label("a"), &job["spec"]), (Some("b"), &json!({"emptyDir": {}})));
    assert_eq!(job["metadata"]["ownerReferences"][0]["uid"], "u1");
    cron.put(&["metadata", "name"], "n".repeat(60).into());
    assert_eq!(made(&cron, "create-job").text(&["metadata", "name"]).len(), 63);

    let timed = object("argoproj.io/v1alpha1", "CronWorkflow", "spec: {workflowSpec: {entrypoint: go}}");
    let workflow = made(&timed, "create-workflow");
    assert_eq!(workflow["spec"], json!({"entrypoint": "go"}));
    assert_eq!(workflow.label("workflows.argoproj.io/cron-workflow"), Some("web"));
    let template = object("argoproj.io/v1alpha1", "WorkflowTemplate", "spec: {}");
    assert_eq!(made(&template, "create-workflow")["spec"], json!({"workflowTemplateRef": {"name": "web"}}));
}

#[test]
fn a_rollout_is_steered_through_its_status() {
    let rest = "spec: {strategy: {canary: {steps: [{pause: {}}]}}}, \
                status: {currentPodHash: b, stableRS: a, currentStepIndex: 0, pauseConditions: [{reason: Step}]}";
    let rollout = object("argoproj.io/v1alpha1", "Rollout", rest);
    assert_eq!(menu(&rollout, None), "abort pause promote-full restart resume !retry skip-current-step");
    let aborted = after(&rollout, "abort");
    assert_eq!(menu(&aborted, None), "!abort !pause promote-full restart resume retry skip-current-step");
    assert_eq!(after(&aborted, "retry"), rollout);
    let skipped = after(&rollout, "skip-current-step");
    assert_eq!(skipped["status"], json!({"currentPodHash": "b", "stableRS": "a", "currentStepIndex": 1}));
    assert_eq!(after(&skipped, "skip-current-step"), skipped);
    assert_eq!(after(&rollout, "promote-full")["status"]["promoteFull"], true);
    assert!(menu(&after(&after(&rollout, "pause"), "resume"), None).contains("!resume"));
}

#[test]
fn a_secret_that_is_fetched_once_is_not_refreshed() {
    let shown = |spec: &str| menu(&object("external-secrets.io/v1", "ExternalSecret", &format!("spec: {spec}")), None);
    let specs =
        ["{}", "{refreshInterval: 10m}", "{refreshInterval: 0s}", "{refreshInterval: 0, refreshPolicy: OnChange}"];
    assert_eq!(specs.map(shown), ["refresh", "refresh", "!refresh", "refresh"]);
}

#[test]
fn only_a_healthy_replica_is_promoted() {
    let status = "status: {currentPrimary: web-2, instancesStatus: {healthy: [web-1, web-2, web-3]}}";
    let cluster = object("postgresql.cnpg.io/v1", "Cluster", status);
    let target = |it| Some(with(&cluster, "promote", ("instance", it)).ok()?.object["status"]["targetPrimary"].take());
    let expected = [Some("web-3"), Some("web-1"), Some("web-1"), None, None].map(|it| it.map(Value::from));
    assert_eq!(["any", "1", "web-1", "2", "9"].map(target), expected);
}

#[test]
fn a_users_list_replaces_the_built_in_one_unless_they_are_merged() {
    let web = object("apps/v1", "StatefulSet", "spec: {replicas: 2}");
    let discovery = "return {plain = {}, scale = {disabled = obj.spec.replicas > 1, params = {{name = 'size'}}}}";
    let mut scripts = ActionScripts { discovery: discovery.into(), ..Default::default() };
    assert_eq!(menu(&web, Some(&scripts)), "plain !scale");
    assert_eq!(offers(&web, Some(&scripts)).unwrap()[1].parameters, ["size"]);
    scripts.merge_builtin_actions = true;
    assert_eq!(menu(&web, Some(&scripts)), "plain restart !scale");
    scripts.discovery = "return {}".into();
    assert_eq!(menu(&web, Some(&scripts)), "restart scale");
}

#[test]
fn a_script_changes_only_what_it_touches() {
    let rest = "spec: {map: {}, list: [], none: null, big: 9007199254740993, half: 0.5, one: {a: 1}, \
                items: [{emptyDir: {}}, {args: [], at: null}]}";
    let mut live = object("example.com/v1", "Thing", rest);
    assert_eq!(scripted(&live, "return obj").unwrap().object, live);
    let lua = "table.remove(obj.spec.items, 1); obj.spec.one.a = nil; obj.spec.size = tonumber(actionParams.size); \
               obj.spec.map = {}; return obj";
    let changed = scripted(&live, lua).unwrap().object;
    live.put(&["spec", "items"], json!([{"args": [], "at": null}]));
    live.put(&["spec", "one"], json!({}));
    live.put(&["spec", "size"], 4.into());
    assert_eq!(changed, live);
}

#[test]
fn a_script_may_create_and_patch() {
    let live = object("example.com/v1", "Thing", "spec: {volume: {emptyDir: {}}}");
    let lua = "obj.spec.runs = 1; return {{operation = 'create', resource = {kind = 'Run', spec = obj.spec.volume}}, \
               {operation = 'patch', resource = obj}}";
    let Outcome { object, created } = scripted(&live, lua).unwrap();
    assert_eq!((&object["spec"]["runs"], created), (&json!(1), vec![json!({"kind": "Run", "spec": {"emptyDir": {}}})]));
    assert_eq!(scripted(&live, "return {}").unwrap().object, live);
}

#[test]
fn a_bad_script_is_refused_with_its_cause() {
    let live = object("example.com/v1", "Thing", "spec: {}");
    for (lua, cause) in [
        ("error('no way', 0)", "no way"),
        ("while true do end", "limit"),
        ("return io.open('x')", "io"),
        ("obj.spec.x = 1", "neither the object"),
        ("obj.spec.x = obj; return obj", "holds itself"),
        ("local t = {}; for i = 1, 60 do t = {t, t} end; return t", "too large"),
        ("obj.spec.x = 0/0; return obj", "not finite"),
        ("obj.spec.x = {1, a = 2}; return obj", "both a list and a map"),
        ("obj.metadata.name = 'other'; return obj", "another object"),
        ("return {{operation = 'delete', resource = obj}}", "neither create nor patch"),
        ("return {1}", "without a resource"),
    ] {
        let error = scripted(&live, lua).unwrap_err().to_string();
        assert!(error.contains(cause), "{lua}: {error}");
    }
}
