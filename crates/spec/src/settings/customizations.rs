//! `resource.customizations`: rules and scripts for single kinds.

use std::collections::BTreeMap;

use serde_json::Value;
use tiphys_object::{GroupKind, yaml};

use super::reader::{IfBad, Reader};
use crate::record::records;
use crate::{IgnoreRule, glob};

const KEY: &str = "resource.customizations";
const RULE_FIELDS: &[&str] = &["jsonPointers", "jqPathExpressions", "managedFieldsManagers"];
const ACTION_FIELDS: &[&str] = &["discovery.lua", "definitions", "mergeBuiltinActions"];
const ENTRY_FIELDS: &[&str] = &[
    "health.lua",
    "health.lua.useOpenLibs",
    "ignoreDifferences",
    "ignoreResourceUpdates",
    "actions",
    "knownTypeFields",
];

/// A user's health check.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct HealthScript {
    /// The script.
    pub lua: String,
    /// Whether it may use all of Lua's libraries.
    pub use_open_libs: bool,
}

/// All the users' health checks.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct HealthScripts(BTreeMap<GroupKind, HealthScript>);

impl HealthScripts {
    /// The script for exactly `kind`, or else that of the longest wildcard that matches.
    pub fn get(&self, kind: &GroupKind) -> Option<&HealthScript> {
        self.0.get(kind).or_else(|| {
            let longest = matching(&self.0, kind).max_by_key(|(pattern, _)| pattern.group.len() + pattern.kind.len());
            longest.map(|(_, script)| script)
        })
    }

    /// Every script, with the kind or wildcard that it is for.
    pub fn iter(&self) -> impl Iterator<Item = (&GroupKind, &HealthScript)> {
        self.0.iter()
    }
}

/// Fields to ignore, by kind.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct IgnoreRules(BTreeMap<GroupKind, IgnoreRule>);

impl IgnoreRules {
    /// Every rule that covers `kind`, wildcards included.
    pub fn get<'a>(&'a self, kind: &GroupKind) -> impl Iterator<Item = &'a IgnoreRule> + use<'a> {
        let kind = kind.clone();
        self.0.iter().filter(move |(pattern, _)| covers(pattern, &kind)).map(|(_, rule)| rule)
    }

    /// Every rule, with the kind or wildcard that it is for.
    pub fn iter(&self) -> impl Iterator<Item = (&GroupKind, &IgnoreRule)> {
        self.0.iter()
    }

    fn read(&mut self, reader: &mut Reader, key: &str, if_bad: IfBad, kind: &GroupKind, value: &Value) {
        let value = &unwrapped(reader, key, if_bad, value);
        if !value.is_null() {
            self.0.insert(kind.clone(), reader.typed(key, if_bad, value, RULE_FIELDS));
        }
    }
}

fn covers(pattern: &GroupKind, kind: &GroupKind) -> bool {
    glob::matches_kind(&pattern.group, &pattern.kind, kind)
}

fn matching<'a, T>(map: &'a BTreeMap<GroupKind, T>, kind: &GroupKind) -> impl Iterator<Item = (&'a GroupKind, &'a T)> {
    map.iter().filter(|(pattern, _)| covers(pattern, kind))
}

/// Fields of custom resources that hold one of Kubernetes's own types, by kind.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct KnownTypes(BTreeMap<GroupKind, Vec<KnownType>>);

impl KnownTypes {
    /// The users' lists, each with the kind or wildcard that it is for.
    pub fn written(&self) -> impl Iterator<Item = (&GroupKind, Value)> {
        self.0.iter().map(|(kind, fields)| (kind, serde_json::json!(fields)))
    }

    /// The fields of `kind`, each as its dotted path and the name of its type.
    pub fn get(&self, kind: &GroupKind) -> impl Iterator<Item = (&str, &str)> {
        let preset = (kind.pair() == ("argoproj.io", "Rollout")).then_some(("spec.template.spec", "core/v1/PodSpec"));
        let configured = matching(&self.0, kind).flat_map(|(_, fields)| fields);
        configured.map(|known| (known.field.as_str(), known.type_name.as_str())).chain(preset)
    }

    fn read(&mut self, reader: &mut Reader, key: &str, kind: &GroupKind, value: &Value) {
        let value = unwrapped(reader, key, IfBad::UseDefault, value);
        let fields = reader.check(key, IfBad::UseDefault, crate::parse::<Vec<KnownType>>(&value));
        self.0.extend(fields.filter(|fields| !fields.is_empty()).map(|fields| (kind.clone(), fields)));
    }
}

/// A value as it stands or, if it is text, the YAML within it.
fn unwrapped(reader: &mut Reader, key: &str, if_bad: IfBad, value: &Value) -> Value {
    value
        .as_str()
        .map_or_else(|| value.clone(), |text| reader.check(key, if_bad, yaml::parse_one(text)).unwrap_or_default())
}

records! {
    /// A user's actions for one kind.
    pub struct ActionScripts {
        /// The script that lists them.
        #[serde(rename = "discovery.lua")]
        pub discovery: String,
        /// The actions.
        pub definitions: Vec<ActionDefinition>,
        /// The built-in actions are listed too.
        pub merge_builtin_actions: bool,
    }

    /// One action of a user's.
    pub struct ActionDefinition {
        /// Its name.
        pub name: String,
        /// Its script.
        #[serde(rename = "action.lua")]
        pub lua: String,
    }

    /// One entry of `knownTypeFields`.
    pub struct KnownType {
        pub field: String,
        #[serde(rename = "type")]
        pub type_name: String,
    }

    /// The part of one entry of the single key that has a fixed type.
    pub struct HealthEntry {
        #[serde(rename = "health.lua")]
        pub lua: String,
        #[serde(rename = "health.lua.useOpenLibs")]
        pub use_open_libs: bool,
    }
}

#[derive(Default)]
pub(super) struct Customizations {
    pub health: HealthScripts,
    pub differences: IgnoreRules,
    pub updates: IgnoreRules,
    pub types: KnownTypes,
    pub actions: BTreeMap<GroupKind, ActionScripts>,
}

impl Customizations {
    /// A split key replaces what the single key says about the same thing.
    pub fn read(reader: &mut Reader) -> Self {
        let mut all = Self::default();
        all.read_single_key(reader);
        for (key, rest) in reader.under("resource.customizations.") {
            all.read_split_key(reader, key, rest);
        }
        all.health.0.retain(|_, script| !script.lua.trim().is_empty());
        all
    }

    fn read_single_key(&mut self, reader: &mut Reader) {
        let value = reader.yaml(KEY, IfBad::Block);
        let entries: Option<BTreeMap<String, Value>> = reader.check(KEY, IfBad::Block, crate::parse(&value));
        for (name, entry) in entries.unwrap_or_default() {
            let key = format!("{KEY}[{name}]");
            let (group, kind) = name.split_once('/').unwrap_or(("", &name));
            let kind = GroupKind::new(group, kind);
            // What is no map may have been meant to hold `ignoreDifferences`.
            let if_bad = if entry.is_object() { IfBad::UseDefault } else { IfBad::Block };
            let HealthEntry { lua, use_open_libs } = reader.typed(&key, if_bad, &entry, ENTRY_FIELDS);
            self.differences.read(reader, &key, IfBad::Block, &kind, &entry["ignoreDifferences"]);
            self.updates.read(reader, &key, IfBad::UseDefault, &kind, &entry["ignoreResourceUpdates"]);
            self.types.read(reader, &key, &kind, &entry["knownTypeFields"]);
            self.read_actions(reader, &key, &kind, &entry["actions"]);
            self.health.0.insert(kind, HealthScript { lua, use_open_libs });
        }
    }

    fn read_actions(&mut self, reader: &mut Reader, key: &str, kind: &GroupKind, value: &Value) {
        match unwrapped(reader, key, IfBad::UseDefault, value) {
            Value::Null => {}
            _ if kind.group.contains('*') || kind.kind.contains('*') => {
                reader.report(key, IfBad::UseDefault, "actions are for one kind, not for a wildcard")
            }
            value => {
                drop(self.actions.insert(kind.clone(), reader.typed(key, IfBad::UseDefault, &value, ACTION_FIELDS)))
            }
        }
    }

    fn read_split_key(&mut self, reader: &mut Reader, key: &str, rest: &str) {
        let (what, target) = rest.split_once('.').unwrap_or((rest, ""));
        let if_bad = if what == "ignoreDifferences" { IfBad::Block } else { IfBad::UseDefault };
        let kind = match target.split_once('_').unwrap_or(("", target)) {
            ("", "all") => GroupKind::new("*", "*"),
            (group, kind) if !kind.is_empty() && !kind.contains(['_', '.']) => GroupKind::new(group, kind),
            _ => return reader.report(key, if_bad, "the key must end in group_Kind, Kind or all"),
        };
        let text = reader.data.get(key).cloned().unwrap_or_default();
        match what {
            "health" => self.health.0.entry(kind).or_default().lua = text,
            "useOpenLibs" => {
                self.health.0.entry(kind).or_default().use_open_libs = reader.flag(key, if_bad) == Some(true)
            }
            "ignoreDifferences" => self.differences.read(reader, key, if_bad, &kind, &text.into()),
            "ignoreResourceUpdates" => self.updates.read(reader, key, if_bad, &kind, &text.into()),
            "knownTypeFields" => self.types.read(reader, key, &kind, &text.into()),
            "actions" => self.read_actions(reader, key, &kind, &text.into()),
            _ => reader.report(
                key,
                if_bad,
                format!(
                    "{what:?} is not one of health, useOpenLibs, ignoreDifferences, ignoreResourceUpdates, actions, \
                     knownTypeFields"
                ),
            ),
        }
    }
}
