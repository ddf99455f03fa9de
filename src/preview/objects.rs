//! What becomes of one application's objects, planned against a cluster that holds just what the base declares.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tiphys_diff::{FieldChange, MANAGER, Receipt, Rules};
use tiphys_object::{Fields, ObjectKey};
use tiphys_plan::{
    Action, Decision, Desired, Hold, Lens, Live, Memo, Observed, Outline, Plan, Policy, Reference, Request, Situation,
    Step, Target, Verb,
};
use tiphys_spec::{ProjectSpec, SyncOperation};

use crate::output::steps::is_work;
use crate::render::application::Application;
use crate::render::workshop::Workshop;

/// `manifest` as a server would hold it after an apply, if it had no defaults and took every list whole.
fn as_applied(mut manifest: Value) -> Value {
    fn fields(value: &Value) -> Value {
        let named = value.as_object().into_iter().flatten().map(|(name, inner)| (format!("f:{name}"), fields(inner)));
        Value::Object(named.collect())
    }
    let owner = json!([{"manager": MANAGER, "operation": "Apply", "fieldsV1": fields(&manifest)}]);
    manifest.put(&["metadata", "managedFields"], owner);
    manifest
}

/// The fields in which two manifests differ. A Secret's are not told.
pub fn differences(mut before: Value, mut after: Value) -> Vec<FieldChange> {
    if before == after || after["kind"] == "Secret" {
        return Vec::new();
    }
    [&mut before, &mut after].into_iter().for_each(tiphys_diff::normalize);
    let (live, rules) = (as_applied(before), Rules::default());
    let receipt = Receipt::of_dry_run(&after, &live, None, &rules);
    tiphys_diff::explain(&after, &live, &rules, &receipt).map(|told| told.changes).unwrap_or_default()
}

/// A cluster to which `desired` has been synced.
pub fn holding(desired: &Desired, lens: &Lens) -> Observed {
    let live = |target: &Arc<Target>| {
        let json = as_applied(target.body.unpack()).to_string();
        let mut live = Live::skim(&target.key.kind, &target.version, &json, lens)?;
        live.read_whole(&json, lens, None);
        Some((target.key.clone(), Arc::new(live)))
    };
    let resources = || desired.targets.iter().filter(|target| target.is_resource());
    Observed {
        objects: resources().chain(&desired.namespace).filter_map(live).collect(),
        inventory: resources().map(|target| (target.key.clone(), target.version.clone())).collect(),
        ..Observed::default()
    }
}

fn policy(it: &Application, workshop: &Workshop) -> Policy {
    let (annotations, project) = (it.manifest()["metadata"]["annotations"].take(), ProjectSpec::allow_all().into());
    Policy::new(it.name(), &it.spec, &annotations, workshop.lens.clone(), project, false)
}

/// With no server to ask, every difference between two manifests is a real one.
fn memo(desired: &Desired, observed: &Observed, policy: &Policy) -> Memo {
    let mut memo = Memo::default();
    for target in desired.targets.iter().chain(&desired.namespace) {
        if let (Some(live), Ok(rules)) = (observed.objects.get(&target.key), policy.rules(target, &policy.options)) {
            memo.tried(target, live, None, &rules);
        }
    }
    memo
}

/// The sync that follows the merge, and remarks on it. It prunes only if an automated one would.
pub fn sync(it: &Application, desired: &Desired, observed: &Observed, workshop: &Workshop) -> (Outline, Vec<String>) {
    let (policy, spec) = (policy(it, workshop), &it.spec);
    let mut memo = memo(desired, observed, &policy);
    let status = tiphys_plan::plan(desired, observed, &policy, &Request::preview(&policy), &mut memo);
    let situation = Situation {
        spec,
        status: &Default::default(),
        revisions: &["the head".to_owned()],
        same_inputs: false,
        floated: false,
        self_heal_delay: &|_| Duration::ZERO,
    };
    let by_hand = SyncOperation { sync_options: spec.sync_options().to_vec(), ..SyncOperation::default() };
    let decision = tiphys_plan::decide(&status, &situation, workshop.now);
    let automated = if let Decision::Sync(operation) = &decision { operation.sync.as_ref() } else { None };
    let request = Request::sync(automated.unwrap_or(&by_hand), &policy);
    let plan = tiphys_plan::plan(desired, observed, &policy, &request, &mut memo);
    let mut outline = Outline::of(&plan, &policy, &request, &memo);
    for step in outline.steps.iter_mut().filter(|step| is_held(&plan, step, Hold::NotAsked)) {
        step.reason = "no automated sync prunes it; a sync with pruning would".into();
    }
    let mut remarks = Vec::new();
    match decision {
        Decision::Refuse(why) => outline.obstacles.push(why),
        _ if spec.automated().is_none() => remarks.push("it is not automated, so this waits for a sync by hand".into()),
        Decision::Sync(_) => {}
        _ => remarks.push("this alone starts no automated sync".into()),
    }
    (outline, remarks)
}

fn is_held(plan: &Plan, step: &Step, hold: Hold) -> bool {
    step.action == Verb::Keep && plan.get(&step.object.key()).is_some_and(|entry| entry.action == Action::Hold(hold))
}

/// What deleting the application does.
pub fn deletion(it: &Application, desired: &Desired, observed: &Observed, workshop: &Workshop) -> Outline {
    let (policy, mut memo) = (policy(it, workshop), Memo::default());
    let request = Request::deletion(&policy);
    let plan = tiphys_plan::plan(desired, observed, &policy, &request, &mut memo);
    let mut outline = Outline::of(&plan, &policy, &request, &memo);
    let manifest = it.manifest();
    let mut finalizers = manifest.items(&["metadata", "finalizers"]).iter().filter_map(Value::as_str);
    if !finalizers.any(|finalizer| tiphys_plan::propagation_of(finalizer).is_some()) {
        for step in outline.steps.iter_mut().filter(|step| step.action == Verb::Prune) {
            (step.action, step.needs_approval) = (Verb::Keep, false);
            step.reason = "the application has no resources finalizer".into();
        }
    }
    outline
}

/// Leaves the steps that the merge brings about, and adds what it does to hooks, which a plan does not compare.
/// `twin` is a second render of `after`, if that may differ.
pub fn narrow(steps: &mut Vec<Step>, before: &Desired, after: &Desired, twin: Option<&Desired>) {
    let hooks = |desired: &'_ Desired| {
        Vec::from_iter(desired.targets.iter().filter(|it| it.directives.hook.is_some()).cloned())
    };
    let named = |hook: &Target| {
        let prefix = hook.body.unpack().text(&["metadata", "generateName"]).into();
        ObjectKey { name: if hook.key.name.is_empty() { prefix } else { hook.key.name.clone() }, ..hook.key.clone() }
    };
    let (old, new, again) = (hooks(before), hooks(after), twin.map(hooks));
    let is_same = |step: &Step| {
        let digests = [before, after].map(|side| side.get(&step.object.key()).map(|target| target.digest));
        digests[0].is_some() && digests[0] == digests[1]
    };
    let syncs = steps.iter().any(|step| is_work(step) && !is_same(step));
    steps.retain(|step| match step.action {
        Verb::Unchanged | Verb::Skip | Verb::Hook => false,
        _ => syncs || !is_same(step),
    });
    let step = |hook: &Target, action, reason: &str| Step {
        object: Reference::new(&named(hook), &hook.version),
        action,
        reason: reason.into(),
        wave: hook.directives.wave,
        phases: hook.directives.hook.iter().flat_map(|hook| &hook.types).map(ToString::to_string).collect(),
        ..Step::default()
    };
    let mut is_random = false;
    for hook in &new {
        let varies = again.as_ref().is_some_and(|again| !again.iter().any(|it| it.digest == hook.digest));
        is_random |= varies;
        let runs = syncs && hook.directives.hook.iter().flat_map(|hook| &hook.types).any(|kind| kind.phase().is_some());
        steps.extend(match old.iter().find(|it| named(it) == named(hook)) {
            _ if varies || old.iter().any(|it| it.digest == hook.digest) => runs.then(|| step(hook, Verb::Hook, "")),
            Some(was) => Some(Step {
                changes: differences(was.body.unpack(), hook.body.unpack()),
                ..step(hook, Verb::Hook, "changed")
            }),
            None => Some(step(hook, Verb::Hook, "new")),
        });
    }
    let names = BTreeSet::from_iter(new.iter().map(|hook| named(hook)));
    let dropped = old.iter().filter(|hook| !is_random && !names.contains(&named(hook)));
    steps.extend(dropped.map(|hook| step(hook, Verb::Keep, "the hook is no longer in Git, and runs no more")));
    steps.sort_by_key(|step| step.wave);
}
