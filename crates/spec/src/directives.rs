//! What one object's annotations ask of a sync.

use std::borrow::Cow;

use serde_json::Value;

use crate::options::comma_list;
use crate::{CompareOptions, HookType, SyncOptions, names};

/// Everything that one object's annotations ask for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Directives {
    /// Its own sync options.
    pub sync_options: SyncOptions,
    /// Its own compare options.
    pub compare_options: CompareOptions,
    /// Its sync wave, or else its Helm hook weight, or else 0.
    pub wave: i32,
    /// Set if it is a hook that can run.
    pub hook: Option<Hook>,
    /// It is never applied: a `Skip` hook, one of Helm's test or rollback hooks, or a hook without a valid type.
    pub skip: bool,
    /// `helm.sh/resource-policy: keep`: it outlives its application.
    pub helm_keep: bool,
    /// It does not count towards its application's health.
    pub ignore_health: bool,
    /// One message for each thing that was not understood.
    pub problems: Vec<String>,
}

/// When a hook runs and when it is deleted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Hook {
    /// Sorted, without repeats, never empty and never `Skip`.
    pub types: Vec<HookType>,
    /// When it is deleted.
    pub delete: DeletePolicy,
}

/// When a hook is deleted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DeletePolicy {
    /// Before it is created again. This alone is the default.
    pub before_creation: bool,
    /// After the operation has succeeded.
    pub on_success: bool,
    /// After the operation has failed.
    pub on_failure: bool,
}

impl Default for DeletePolicy {
    fn default() -> Self {
        Self { before_creation: true, on_success: false, on_failure: false }
    }
}

impl Directives {
    /// Whether it is a hook that runs when its application is deleted.
    pub fn is_delete_hook(&self) -> bool {
        self.hook.as_ref().is_some_and(|hook| hook.types.iter().any(|kind| kind.phase().is_none()))
    }

    /// Reads the map `metadata.annotations`, which may be null.
    pub fn read(annotations: &Value) -> Self {
        let mut reader = Annotations { map: annotations, problems: Vec::new() };
        let sync_options = SyncOptions::parse(comma_list(&reader.text(names::SYNC_OPTIONS)));
        let compare_options = CompareOptions::parse(&reader.text(names::COMPARE_OPTIONS));
        sync_options.unknown.iter().for_each(|item| reader.report(names::SYNC_OPTIONS, item, "a sync option"));
        compare_options.unknown.iter().for_each(|item| reader.report(names::COMPARE_OPTIONS, item, "a compare option"));
        let types = reader.hook_types();
        Self {
            sync_options,
            compare_options,
            wave: reader.wave(names::SYNC_WAVE).or_else(|| reader.wave(names::HELM_HOOK_WEIGHT)).unwrap_or(0),
            skip: types.as_ref().is_some_and(Vec::is_empty),
            hook: types.filter(|types| !types.is_empty()).map(|types| Hook { types, delete: reader.delete_policy() }),
            helm_keep: reader.text(names::HELM_RESOURCE_POLICY).eq_ignore_ascii_case("keep"),
            ignore_health: reader.text(names::IGNORE_HEALTHCHECK) == "true",
            problems: reader.problems,
        }
    }
}

struct Annotations<'a> {
    map: &'a Value,
    problems: Vec<String>,
}

impl<'a> Annotations<'a> {
    /// A manifest may have a number or a boolean where its author forgot the quotes.
    fn text(&self, key: &str) -> Cow<'a, str> {
        match &self.map[key] {
            Value::Null => "".into(),
            Value::String(text) => text.trim().into(),
            other => other.to_string().into(),
        }
    }

    fn report(&mut self, key: &str, found: &str, expected: &str) {
        self.problems.push(format!("annotation {key}: {found:?} is not {expected}"));
    }

    fn wave(&mut self, key: &str) -> Option<i32> {
        let text = Some(self.text(key)).filter(|text| !text.is_empty())?;
        text.parse().map_err(|_| self.report(key, &text, "a whole number of at most 32 bits")).ok()
    }

    /// `None` for a plain object, and an empty list for a hook that never runs.
    fn hook_types(&mut self) -> Option<Vec<HookType>> {
        const EXPECTED: &str = "a hook type (PreSync, Sync, PostSync, SyncFail, PreDelete, PostDelete, Skip)";
        let mut types = Vec::new();
        let mut is_hook = !self.map[names::HOOK].is_null();
        let written = self.text(names::HOOK);
        if is_hook && comma_list(&written).next().is_none() {
            self.report(names::HOOK, &written, EXPECTED);
        }
        for item in comma_list(&written) {
            types.extend(item.parse::<HookType>().map_err(|_| self.report(names::HOOK, item, EXPECTED)));
        }
        if types.is_empty() {
            for item in comma_list(&self.text(names::HELM_HOOK)).filter(|item| *item != "crd-install") {
                is_hook = true;
                match item {
                    "pre-install" | "pre-upgrade" => types.push(HookType::PreSync),
                    "post-install" | "post-upgrade" => types.push(HookType::PostSync),
                    "pre-delete" => types.push(HookType::PreDelete),
                    "post-delete" => types.push(HookType::PostDelete),
                    "test" | "test-success" | "test-failure" | "pre-rollback" | "post-rollback" => {}
                    _ => self.report(names::HELM_HOOK, item, "one of Helm's hook types"),
                }
            }
        }
        types.retain(|kind| *kind != HookType::Skip);
        types.sort();
        types.dedup();
        is_hook.then_some(types)
    }

    fn delete_policy(&mut self) -> DeletePolicy {
        let mut asked = [false; 3];
        for (key, words) in [
            (names::HOOK_DELETE_POLICY, ["BeforeHookCreation", "HookSucceeded", "HookFailed"]),
            (names::HELM_HOOK_DELETE_POLICY, ["before-hook-creation", "hook-succeeded", "hook-failed"]),
        ] {
            for item in comma_list(&self.text(key)) {
                match words.iter().position(|word| *word == item) {
                    Some(position) => asked[position] = true,
                    None => self.report(key, item, &format!("a delete policy ({})", words.join(", "))),
                }
            }
        }
        match asked {
            [false, false, false] => DeletePolicy::default(),
            [before_creation, on_success, on_failure] => DeletePolicy { before_creation, on_success, on_failure },
        }
    }
}
