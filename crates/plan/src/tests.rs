//! Plans and syncs over ConfigMaps held in memory.

mod decisions;
mod deletions;
mod names;
mod properties;
mod setbacks;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};
use tiphys_object::{Fields, GroupKind, ObjectKey, Packed};
use tiphys_spec::{ApplicationSpec, Operation, OperationState, ProjectSpec, SyncOperation};

use crate::*;

const NOW: Timestamp = Timestamp::constant(1_800_000_000, 0);

fn config_map(name: &str, value: &str, annotations: &[(&str, &str)]) -> Value {
    let mut object =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"value": value}});
    for (key, text) in annotations {
        object.put(&["metadata", "annotations", &format!("argocd.argoproj.io/{key}")], (*text).into());
    }
    object
}

fn fields_of(value: &Value) -> Value {
    Value::Object(
        value.as_object().into_iter().flatten().map(|(key, child)| (format!("f:{key}"), fields_of(child))).collect(),
    )
}

struct World {
    spec: ApplicationSpec,
    policy: Policy,
    desired: Desired,
    objects: BTreeMap<ObjectKey, Arc<Live>>,
    memo: Memo,
    version: u64,
    /// Every write so far, as `verb name`.
    writes: Vec<String>,
}

impl World {
    fn new(sync_policy: Value) -> Self {
        let spec =
            tiphys_spec::parse(&json!({"source": {"repoURL": "r", "path": "."}, "syncPolicy": sync_policy})).unwrap();
        let policy = Policy::new(
            "app",
            &spec,
            &Value::Null,
            Lens::in_cluster(Arc::default()),
            Arc::new(ProjectSpec::allow_all()),
            false,
        );
        Self {
            spec,
            policy,
            desired: Desired::default(),
            objects: BTreeMap::new(),
            memo: Memo::default(),
            version: 0,
            writes: Vec::new(),
        }
    }

    fn declare(&mut self, manifests: &[Value]) {
        let (lens, is_namespaced) = (&self.policy.lens(), &|kind: &GroupKind| {
            Some(kind.kind != "Namespace" && kind.kind != "CustomResourceDefinition")
        });
        let context =
            Context { instance: "app", namespace: "ns", namespace_metadata: None, lens, is_namespaced, occasion: None };
        self.desired = Desired::new(Vec::from_iter(manifests.iter().map(Packed::new)).iter(), &context);
    }

    fn store(&mut self, mut object: Value) {
        self.version += 1;
        object.put(&["metadata", "resourceVersion"], self.version.to_string().into());
        let (json, lens) = (object.to_string(), self.policy.lens());
        let mut live = Live::skim(&GroupKind::of(&object), "v1", &json, &lens).unwrap();
        live.read_whole(&json, &lens, None);
        self.objects.insert(live.key.clone(), Arc::new(live));
    }

    fn apply(&mut self, target: &Target) {
        let mut object = target.body.unpack();
        let owned = json!({"metadata": {"annotations": object["metadata"]["annotations"]}, "data": object["data"]});
        let uid =
            self.objects.get(&target.key).map_or_else(|| format!("u{}", self.version), |live| live.uid.to_string());
        object.put(&["metadata", "uid"], uid.into());
        object.put(
            &["metadata", "managedFields"],
            json!([{"manager": tiphys_diff::MANAGER, "operation": "Apply", "fieldsV1": fields_of(&owned)}]),
        );
        self.store(object);
    }

    /// Somebody else writes one field, and so takes it over.
    fn meddle(&mut self, key: &ObjectKey, path: &[&str], value: &str) {
        let mut object = self.objects[key].body();
        let mut theirs = json!({});
        for side in [&mut object, &mut theirs] {
            side.put(path, value.into());
        }
        let managers = object["metadata"]["managedFields"].as_array_mut().unwrap();
        let owned: Vec<String> = path.iter().map(|step| format!("f:{step}")).collect();
        managers[0]["fieldsV1"].pull(&Vec::from_iter(owned.iter().map(String::as_str)));
        managers.push(json!({"manager": "other", "operation": "Update", "fieldsV1": fields_of(&theirs)}));
        self.store(object);
    }

    fn observed(&self) -> Observed {
        Observed { objects: self.objects.clone(), ..Observed::default() }
    }

    /// Plans, and answers each question with "an apply would store the manifest as it is".
    fn plan_with(&self, request: &Request, memo: &mut Memo) -> Plan {
        for (entry, _) in plan(&self.desired, &self.observed(), &self.policy, request, memo).unknowns() {
            let (target, live) = (entry.target.as_ref().unwrap(), entry.live.as_ref().unwrap());
            memo.tried(
                target,
                live,
                Some(&target.body.unpack()),
                &self.policy.rules(target, &request.options).unwrap(),
            );
        }
        plan(&self.desired, &self.observed(), &self.policy, request, memo)
    }

    fn plan(&mut self, request: &Request) -> Plan {
        let mut memo = std::mem::take(&mut self.memo);
        let plan = self.plan_with(request, &mut memo);
        self.memo = memo;
        plan
    }

    fn preview(&mut self) -> Plan {
        self.plan(&Request::preview(&self.policy))
    }

    fn whole_sync(&self) -> Operation {
        let sync =
            SyncOperation { prune: true, sync_options: self.spec.sync_options().to_vec(), ..SyncOperation::default() };
        Operation { sync: Some(sync), ..Operation::default() }
    }

    fn step(&mut self, run: &mut Run, now: Timestamp) -> Next {
        let request = Request::sync(run.sync(), &self.policy);
        let plan = self.plan(&request);
        let (policy, awaiting_consumer) = (&self.policy, &Default::default());
        let around = Surroundings {
            policy,
            request: &request,
            approved: Some(NOW),
            awaiting_consumer,
            settle_time: Duration::ZERO,
        };
        run.step(&plan, &around, now)
    }

    fn perform(&mut self, effect: &Effect) {
        let existed = self.objects.contains_key(&effect.key);
        let verb = if let Deed::Apply(target, ..) = &effect.deed {
            self.apply(target);
            if existed { "update" } else { "create" }
        } else {
            self.objects.remove(&effect.key);
            "delete"
        };
        self.writes.push(format!("{verb} {}", effect.key.name));
    }

    /// Runs an operation to its end. Before each effect, `crashes` may throw away all that was not stored.
    fn run(&mut self, operation: Operation, mut crashes: impl FnMut() -> bool) -> OperationState {
        let mut run = Run::start(operation, NOW);
        run.aim(&self.spec, vec!["c1".into()]);
        let mut stored = run.state();
        'steps: for _ in 0..10_000 {
            let Next::Do { persist, batches } = self.step(&mut run, NOW) else { return run.state() };
            if persist {
                stored = run.state();
            }
            for effect in batches.concat() {
                self.perform(&effect);
                if crashes() {
                    (run, self.memo) = (Run::resume(stored.clone()), Memo::default());
                    continue 'steps;
                }
                run.record(&effect, Outcome::Done, NOW);
            }
        }
        panic!("the sync does not end: {:?}", self.writes);
    }
}
