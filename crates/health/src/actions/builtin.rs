//! The built-in actions, by kind.

use jiff::Timestamp;
use serde_json::{Value, json};
use tiphys_object::{Fields, GroupKind};

use self::Step::{Code, Create, Flag, Remove, Stamp, Text};
use super::{ActionError, Offer, Outcome, Parameters};
use crate::conditions::conditions;

type Path = &'static [&'static str];
type Test = fn(&Value) -> bool;
type Done = Result<(), ActionError>;

pub(super) struct Action {
    pub name: &'static str,
    title: &'static str,
    icon: &'static str,
    parameter: Option<&'static str>,
    is_listed: Test,
    is_enabled: Test,
    steps: &'static [Step],
}

enum Step {
    Flag(Path, bool),
    Text(Path, &'static str),
    /// Sets the field to the present time.
    Stamp(Path),
    Remove(Path),
    /// Changes the object, given the action's parameter.
    Code(fn(&mut Value, &str, Timestamp) -> Done),
    Create(fn(&Value, Timestamp) -> Value),
}

impl Action {
    const fn new(name: &'static str, icon: &'static str, steps: &'static [Step]) -> Self {
        Self { name, icon, steps, title: "", parameter: None, is_listed: |_| true, is_enabled: |_| true }
    }

    const fn titled(self, title: &'static str) -> Self {
        Self { title, ..self }
    }

    const fn taking(self, parameter: &'static str) -> Self {
        Self { parameter: Some(parameter), ..self }
    }

    const fn listed_if(self, is_listed: Test) -> Self {
        Self { is_listed, ..self }
    }

    const fn enabled_if(self, is_enabled: Test) -> Self {
        Self { is_enabled, ..self }
    }

    pub fn offer(&self, object: &Value) -> Option<Offer> {
        (self.is_listed)(object).then(|| Offer {
            name: self.name.into(),
            display_name: self.title.into(),
            icon_class: format!("fa fa-fw fa-{}", self.icon),
            disabled: !(self.is_enabled)(object),
            parameters: self.parameter.map(str::to_owned).into_iter().collect(),
        })
    }

    pub fn run(&self, object: &Value, parameters: &Parameters, now: Timestamp) -> Result<Outcome, ActionError> {
        let parameter = self.parameter.and_then(|name| parameters.get(name)).map_or("", |text| text.trim());
        let (mut object, mut created) = (object.clone(), Vec::new());
        for step in self.steps {
            match *step {
                Flag(path, flag) => object.put(path, flag.into()),
                Text(path, text) => object.put(path, text.into()),
                Stamp(path) => object.put(path, time(now)),
                Remove(path) => drop(object.pull(path)),
                Code(change) => change(&mut object, parameter, now)?,
                Create(make) => created.push(make(&object, now)),
            }
        }
        Ok(Outcome { object, created })
    }
}

pub(super) fn of(object: &Value) -> &'static [Action] {
    match GroupKind::of(object).pair() {
        ("apps", "Deployment") => DEPLOYMENT,
        ("apps", "StatefulSet") => &[RESTART, SCALE],
        ("apps", "DaemonSet") => &[RESTART],
        ("batch", "CronJob") => CRON_JOB,
        ("batch", "Job") => JOB,
        ("argoproj.io", "Rollout") => ROLLOUT,
        ("argoproj.io", "AnalysisRun") => ANALYSIS_RUN,
        ("argoproj.io", "CronWorkflow" | "WorkflowTemplate") => WORKFLOW_SOURCE,
        ("external-secrets.io", "ExternalSecret") => &[REFRESH],
        ("external-secrets.io", "PushSecret") => PUSH_SECRET,
        ("keda.sh", "ScaledJob") => &KEDA[1..],
        ("keda.sh", "ScaledObject") => KEDA,
        ("postgresql.cnpg.io", "Cluster") => POSTGRES,
        ("notification.toolkit.fluxcd.io", "Alert" | "Provider") => &FLUX[1..],
        ("notification.toolkit.fluxcd.io", "Receiver")
        | ("helm.toolkit.fluxcd.io", "HelmRelease")
        | ("kustomize.toolkit.fluxcd.io", "Kustomization")
        | ("image.toolkit.fluxcd.io", "ImageRepository" | "ImageUpdateAutomation")
        | ("source.toolkit.fluxcd.io", "Bucket" | "GitRepository" | "HelmChart" | "HelmRepository" | "OCIRepository") => {
            FLUX
        }
        _ => &[],
    }
}

const RESTARTED_AT: &str = "kubectl.kubernetes.io/restartedAt";
const PAUSED: Path = &["spec", "paused"];
const SUSPENDED: Path = &["spec", "suspend"];

const RESTART: Action =
    Action::new("restart", "redo", &[Stamp(&["spec", "template", "metadata", "annotations", RESTARTED_AT])]);
const SCALE: Action = Action::new("scale", "plus-circle", &[Code(scale)]).taking("replicas");
const PAUSE: Action = Action::new("pause", "pause-circle", &[Flag(PAUSED, true)]);
const SUSPEND: Action = Action::new("suspend", "pause", &[Flag(SUSPENDED, true)]);
const RESUME: Action = Action::new("resume", "play", &[Flag(SUSPENDED, false)]);

const DEPLOYMENT: &[Action] = &[
    RESTART,
    SCALE,
    PAUSE.enabled_if(|it| !is_set(it, PAUSED)),
    Action::new("resume", "play-circle", &[Remove(PAUSED)]).enabled_if(|it| is_set(it, PAUSED)),
];

fn is_set(object: &Value, path: Path) -> bool {
    *object.at(path) == true
}

fn time(now: Timestamp) -> Value {
    format!("{now:.0}").into()
}

fn replicas(parameter: &str) -> Result<u32, ActionError> {
    parameter.parse().map_err(|_| ActionError::Parameter("replicas", "a whole number from 0 up"))
}

fn scale(object: &mut Value, parameter: &str, _: Timestamp) -> Done {
    replicas(parameter).map(|count| object.put(&["spec", "replicas"], count.into()))
}

const CRON_JOB: &[Action] = &[
    Action::new("create-job", "plus", &[Create(job)]).titled("Create Job"),
    SUSPEND.listed_if(|it| !is_set(it, SUSPENDED)),
    RESUME.listed_if(|it| is_set(it, SUSPENDED)),
];

const JOB: &[Action] = &[
    SUSPEND.listed_if(|it| is_running(it) && !is_set(it, SUSPENDED)),
    RESUME.listed_if(|it| is_running(it) && is_set(it, SUSPENDED)),
    Action::new("terminate", "stop", &[Code(terminate)]).listed_if(is_running),
];

fn is_running(job: &Value) -> bool {
    let ends = ["Complete", "Failed", "FailureTarget", "SuccessCriteriaMet"];
    !conditions(job).any(|it| it.status() == "True" && ends.contains(&it.name()))
}

/// The Job controller stops the pods of a Job with this condition, and then marks it as failed.
fn terminate(job: &mut Value, _: &str, now: Timestamp) -> Done {
    if is_running(job) {
        let doom = json!({"type": "FailureTarget", "status": "True", "reason": "ManuallyTerminated",
            "message": "Stopped by the terminate action", "lastTransitionTime": time(now)});
        job.put(&["status", "conditions"], [job.items(&["status", "conditions"]), &[doom]].concat().into());
    }
    Ok(())
}

/// An object that belongs to `parent`, with the labels, annotations and finalizers of `metadata`.
fn offspring(parent: &Value, kind: &str, metadata: &Value, suffix: &str, spec: Value) -> Value {
    // The name also becomes the value of a label.
    let name = parent.text(&["metadata", "name"]);
    let stem = name[..name.floor_char_boundary(62 - suffix.len())].trim_end_matches(['.', '-']);
    let owner = json!({"apiVersion": parent["apiVersion"], "kind": parent["kind"], "name": name,
        "uid": parent["metadata"]["uid"], "controller": true, "blockOwnerDeletion": true});
    let mut own = json!({"name": format!("{stem}-{suffix}"), "namespace": parent["metadata"]["namespace"],
        "ownerReferences": [owner]});
    for field in ["labels", "annotations", "finalizers"].into_iter().filter(|field| !metadata[field].is_null()) {
        own[field] = metadata[field].clone();
    }
    json!({"apiVersion": parent["apiVersion"], "kind": kind, "metadata": own, "spec": spec})
}

fn job(cron_job: &Value, now: Timestamp) -> Value {
    let (template, suffix) = (&cron_job["spec"]["jobTemplate"], now.strftime("%y%m%d%H%M").to_string());
    let mut job = offspring(cron_job, "Job", &template["metadata"], &suffix, template["spec"].clone());
    job.put(&["metadata", "annotations", "cronjob.kubernetes.io/instantiate"], "manual".into());
    job
}

const WORKFLOW_SOURCE: &[Action] =
    &[Action::new("create-workflow", "plus", &[Create(workflow)]).titled("Create Workflow")];

fn workflow(source: &Value, now: Timestamp) -> Value {
    const INSTANCE: Path = &["metadata", "labels", "workflows.argoproj.io/controller-instanceid"];
    let (name, suffix) = (&source["metadata"]["name"], now.strftime("%Y%m%d%H%M").to_string());
    let make = |metadata, spec| offspring(source, "Workflow", metadata, &suffix, spec);
    let (mut workflow, label) = if source["kind"] == "CronWorkflow" {
        let mut workflow = make(&source["spec"]["workflowMetadata"], source["spec"]["workflowSpec"].clone());
        workflow.put(&["metadata", "annotations", "workflows.argoproj.io/scheduled-time"], time(now));
        (workflow, "workflows.argoproj.io/cron-workflow")
    } else {
        (make(&Value::Null, json!({"workflowTemplateRef": {"name": name}})), "workflows.argoproj.io/workflow-template")
    };
    workflow.put(&["metadata", "labels", label], name.clone());
    if source.at(INSTANCE).is_string() {
        workflow.put(INSTANCE, source.at(INSTANCE).clone());
    }
    workflow
}

const ABORTED: Path = &["status", "abort"];
const PAUSES: Path = &["status", "pauseConditions"];
const STEP: Path = &["status", "currentStepIndex"];

const ROLLOUT: &[Action] = &[
    Action::new("restart", "redo", &[Stamp(&["spec", "restartAt"])]).titled("Restart Pods"),
    PAUSE.enabled_if(|it| is_advancing(it) && !is_set(it, PAUSED)),
    Action::new("resume", "play-circle", &[Remove(PAUSES), Code(unpause)])
        .enabled_if(|it| is_set(it, PAUSED) || !it.items(PAUSES).is_empty()),
    Action::new("abort", "stop", &[Flag(ABORTED, true)]).enabled_if(is_advancing),
    Action::new("retry", "redo", &[Remove(ABORTED)]).enabled_if(|it| is_rolling(it) && is_set(it, ABORTED)),
    Action::new("promote-full", "forward", &[Flag(&["status", "promoteFull"], true)]).enabled_if(is_rolling),
    Action::new("skip-current-step", "step-forward", &[Code(skip_step)]).enabled_if(|it| next_step(it).is_some()),
];

fn is_rolling(rollout: &Value) -> bool {
    rollout["status"]["currentPodHash"] != rollout["status"]["stableRS"]
}

fn is_advancing(rollout: &Value) -> bool {
    is_rolling(rollout) && !is_set(rollout, ABORTED)
}

fn unpause(rollout: &mut Value, _: &str, _: Timestamp) -> Done {
    if is_set(rollout, PAUSED) {
        rollout.put(PAUSED, false.into());
    }
    Ok(())
}

fn next_step(rollout: &Value) -> Option<u64> {
    let steps = rollout.items(&["spec", "strategy", "canary", "steps"]).len() as u64;
    rollout.at(STEP).as_u64().filter(|step| *step < steps).map(|step| step + 1)
}

fn skip_step(rollout: &mut Value, _: &str, _: Timestamp) -> Done {
    if let Some(next) = next_step(rollout) {
        rollout.put(STEP, next.into());
        rollout.pull(PAUSES);
    }
    Ok(())
}

const TERMINATED: Path = &["spec", "terminate"];

const ANALYSIS_RUN: &[Action] = &[Action::new("terminate", "stop", &[Flag(TERMINATED, true)]).enabled_if(|it| {
    let has_ended = matches!(it.text(&["status", "phase"]), "Successful" | "Failed" | "Error" | "Inconclusive");
    !has_ended && !is_set(it, TERMINATED)
})];

const REFRESH: Action = Action::new("refresh", "sync", &[Stamp(&["metadata", "annotations", "force-sync"])])
    .enabled_if(|it| {
        let interval = &it["spec"]["refreshInterval"];
        let is_zero = |text: &str| text.contains('0') && !text.contains(|it| matches!(it, '1'..='9'));
        it["spec"]["refreshPolicy"] == "OnChange" || !is_zero(&interval.to_string())
    });
const PUSH_SECRET: &[Action] = &[Action { name: "push", ..REFRESH }];

const FLUX: &[Action] = &[
    Action::new("reconcile", "sync", &[Stamp(&["metadata", "annotations", "reconcile.fluxcd.io/requestedAt"])])
        .enabled_if(|it| !is_set(it, SUSPENDED)),
    SUSPEND.enabled_if(|it| !is_set(it, SUSPENDED)),
    RESUME.enabled_if(|it| is_set(it, SUSPENDED)),
];

const HELD: Path = &["metadata", "annotations", "autoscaling.keda.sh/paused"];
const HELD_AT: Path = &["metadata", "annotations", "autoscaling.keda.sh/paused-replicas"];

const KEDA: &[Action] = &[
    Action::new("paused-replicas", "pause-circle", &[Code(hold_at)])
        .taking("replicas")
        .enabled_if(|it| it.text(HELD) != "true"),
    Action::new("pause", "pause-circle", &[Text(HELD, "true")]).enabled_if(|it| !is_held(it)),
    Action::new("resume", "play-circle", &[Remove(HELD), Remove(HELD_AT)]).enabled_if(is_held),
];

fn is_held(scaled: &Value) -> bool {
    scaled.text(HELD) == "true" || scaled.at(HELD_AT).is_string()
}

fn hold_at(scaled: &mut Value, parameter: &str, _: Timestamp) -> Done {
    replicas(parameter).map(|count| scaled.put(HELD_AT, count.to_string().into()))
}

const LOOP: Path = &["metadata", "annotations", "cnpg.io/reconciliationLoop"];
const HEALTHY: Path = &["status", "instancesStatus", "healthy"];

const POSTGRES: &[Action] = &[
    Action::new("restart", "recycle", &[Stamp(&["metadata", "annotations", RESTARTED_AT])]),
    Action::new("reload", "sync", &[Stamp(&["metadata", "annotations", "cnpg.io/reloadedAt"])]),
    Action::new("promote", "angles-up", &[Code(promote)])
        .taking("instance")
        .enabled_if(|it| it.items(HEALTHY).len() > 1),
    Action::new("suspend", "pause", &[Text(LOOP, "disabled")]).listed_if(|it| it.text(LOOP) != "disabled"),
    Action::new("resume", "play", &[Remove(LOOP)]).listed_if(|it| it.text(LOOP) == "disabled"),
];

fn promote(cluster: &mut Value, instance: &str, now: Timestamp) -> Done {
    let (healthy, primary) = (cluster.items(HEALTHY), &cluster["status"]["currentPrimary"]);
    let numbered = format!("{}-{instance}", cluster.text(&["metadata", "name"]));
    let in_turn = healthy.iter().skip_while(|it| *it != primary).chain(healthy);
    let fits = |name: &&str| primary != name && (["any", name].contains(&instance) || *name == numbered);
    let chosen = in_turn.filter_map(Value::as_str).find(fits).map(str::to_owned);
    let chosen = chosen.ok_or(ActionError::Parameter("instance", "`any`, or a healthy replica's name or number"))?;
    cluster.put(&["status", "phase"], "Switchover in progress".into());
    cluster.put(&["status", "phaseReason"], format!("Switching over to {chosen}").into());
    cluster.put(&["status", "targetPrimary"], chosen.into());
    cluster.put(&["status", "targetPrimaryTimestamp"], time(now));
    Ok(())
}
