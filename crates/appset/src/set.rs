//! An ApplicationSet, parsed.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use tiphys_object::{Fields, Name};
use tiphys_spec::{ApplicationSetSpec, RollingStep, SetParameters, SetPolicy, SyncCode, parse};

use crate::Member;
use crate::generate::kind_of;

/// One version of an ApplicationSet.
#[derive(Clone, Debug)]
pub struct Set {
    /// Its name.
    pub name: Name,
    /// Its UID.
    pub uid: Name,
    /// Its whole `metadata`.
    pub metadata: Value,
    /// Only its `syncPolicy` if it cannot be read.
    pub spec: ApplicationSetSpec,
    /// Why the spec cannot be read.
    pub(crate) flaw: Option<String>,
    /// The policy that it names.
    pub(crate) asked: Option<SetPolicy>,
}

impl Set {
    /// Reads the object. A policy that cannot be read allows the least.
    pub fn read(object: &Value) -> Self {
        let (spec, mut flaw) = match parse::<ApplicationSetSpec>(&object["spec"]) {
            Ok(spec) => (spec, None),
            Err(error) => {
                let sync_policy = parse(&object["spec"]["syncPolicy"]).unwrap_or_default();
                (ApplicationSetSpec { sync_policy, ..Default::default() }, Some(format!("spec.{error}")))
            }
        };
        let asked = Some(object.text(&["spec", "syncPolicy", "applicationsSync"])).filter(|name| !name.is_empty());
        let asked = asked.map(|name| {
            name.parse().unwrap_or_else(|error| {
                flaw = Some(format!("spec.syncPolicy.applicationsSync: {error}"));
                SetPolicy::CREATE_ONLY
            })
        });
        let metadata = object["metadata"].clone();
        Self { name: metadata.text(&["name"]).into(), uid: metadata.text(&["uid"]).into(), metadata, spec, flaw, asked }
    }

    /// The project that the template names, unless that depends on a parameter.
    pub fn project(&self) -> Option<&str> {
        let named = self.spec.template.text(&["spec", "project"]);
        (!named.contains("{{")).then_some(if named.is_empty() { "default" } else { named })
    }

    /// Every project that its templates name, or nothing if one of them depends on a parameter.
    pub fn projects(&self) -> Option<BTreeSet<&str>> {
        let own = self.spec.generators.iter().filter_map(|generator| Some(kind_of(generator).ok()?.1));
        let templates = Vec::from_iter(own.chain([&self.spec.template]));
        // A key is filled in too, and could become `project`.
        let maps = templates.iter().flat_map(|it| [*it, &it["spec"]]).filter_map(Value::as_object);
        let mut keys = maps.flat_map(|map| map.keys());
        let named = templates.iter().map(|it| it.text(&["spec", "project"])).filter(|name| !name.is_empty());
        let all = BTreeSet::from_iter(named.chain(self.project()));
        (!keys.any(|key| key.contains("{{")) && !all.iter().any(|name| name.contains("{{"))).then_some(all)
    }

    /// Refuses a spec that cannot be read, and a generator that is of no kind or of several.
    pub fn check(&self) -> Result<(), String> {
        self.flaw.clone().map_or(Ok(()), Err)?;
        self.spec.generators.iter().enumerate().try_for_each(|(position, generator)| {
            kind_of(generator).map(drop).map_err(|error| format!("spec.generators[{position}]: {error}"))
        })
    }

    /// Whether it is being deleted.
    pub fn is_deleting(&self) -> bool {
        self.metadata["deletionTimestamp"].is_string()
    }

    /// Its annotation `key`.
    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.metadata["annotations"][key].as_str()
    }

    /// Whether it runs a rolling sync that may have a sync to start, so that a plan needs the newest revisions.
    pub fn is_rolling(&self, controller: &SetParameters, members: &BTreeMap<Name, Member>) -> bool {
        !self.steps(controller).is_empty() && members.values().any(|member| member.sync == SyncCode::OutOfSync)
    }

    /// What its own policy and the controller's together allow.
    pub fn effective_policy(&self, controller: &SetParameters) -> SetPolicy {
        match self.asked {
            Some(asked) if controller.policy_override => asked,
            Some(asked) => asked.and(controller.policy),
            None => controller.policy,
        }
    }

    pub(crate) fn preserves_resources(&self) -> bool {
        self.spec.sync_policy.as_ref().is_some_and(|policy| policy.preserve_resources_on_deletion)
    }

    /// The steps that it asks for. Without any, it is no rolling sync.
    pub(crate) fn asked_steps(&self) -> &[RollingStep] {
        let strategy = self.spec.strategy.as_ref().filter(|strategy| strategy.kind == "RollingSync");
        strategy.map_or(&[], |strategy| &strategy.rolling_sync.steps)
    }

    pub(crate) fn steps(&self, controller: &SetParameters) -> &[RollingStep] {
        if controller.progressive_syncs { self.asked_steps() } else { &[] }
    }

    pub(crate) fn deletes_in_reverse(&self, controller: &SetParameters) -> bool {
        let is_reverse =
            self.spec.strategy.as_ref().is_some_and(|it| it.deletion_order.eq_ignore_ascii_case("Reverse"));
        is_reverse && !self.steps(controller).is_empty()
    }
}
