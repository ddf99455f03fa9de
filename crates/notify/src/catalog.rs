//! `argocd-notifications-cm` and its Secret, parsed. A broken key breaks only what uses it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use serde_json::{Value, json};
use tiphys_object::yaml;

use crate::services::Service;
use crate::subscriptions::Global;
use crate::triggers::{Condition, conditions};
use crate::wording::Wording;

/// A shorter value would match by chance, and hide half a message.
const SHORTEST_SECRET: usize = 4;

/// By name, each with why it cannot be used.
type Named<T> = BTreeMap<String, Result<T, String>>;

static BUILT_IN: LazyLock<Catalog> = LazyLock::new(|| {
    let data = yaml::parse_one(include_str!("defaults.yaml")).unwrap_or_default();
    let mut catalog = Catalog::default();
    for (key, trigger) in entries(&data).filter(|(key, _)| key.starts_with("trigger.")) {
        catalog.add(key, Ok(trigger.clone()));
    }
    for (name, values) in entries(&data["variants"]) {
        let write = |field: &str| {
            let whole = format!("{}{field}", text(&data["prelude"])).replace("EVENT", name);
            entries(values).fold(whole, |whole, (mark, value)| whole.replace(mark, &text(value)))
        };
        catalog.add(&format!("template.{name}"), Ok(each_field(&data["template"], &write)));
    }
    catalog
});

fn each_field(section: &Value, write: &dyn Fn(&str) -> String) -> Value {
    match section {
        Value::String(field) => write(field).into(),
        _ => entries(section).map(|(key, inner)| (key.clone(), each_field(inner, write))).collect(),
    }
}

/// The triggers, templates, services and global subscriptions. It holds secrets, and so cannot be printed.
#[derive(Default)]
pub struct Catalog {
    triggers: Named<Vec<Condition>>,
    templates: Named<Wording>,
    services: Named<Service>,
    pub(crate) global: Vec<Global>,
    /// By service. Those for any other service have the empty name.
    default_triggers: BTreeMap<String, Vec<String>>,
    context: BTreeMap<String, String>,
    secrets: BTreeMap<String, String>,
    problems: Vec<String>,
}

impl Catalog {
    /// Reads the ConfigMap's `data` and the Secret's decoded values.
    pub fn parse(data: &BTreeMap<String, String>, secrets: BTreeMap<String, String>) -> Self {
        let mut catalog = Self { secrets, ..Self::default() };
        for (key, text) in data {
            catalog.add(key, yaml::parse_one(text).map_err(|error| error.to_string()));
        }
        let sent = catalog.triggers.iter().flat_map(|(name, conditions)| {
            conditions.iter().flatten().flat_map(|it| &it.send).map(move |template| (name, template))
        });
        let undefined = sent.filter(|(_, template)| !catalog.template_names().contains(template.as_str()));
        let undefined =
            Vec::from_iter(undefined.map(|(name, it)| format!("trigger.{name}: there is no template {it}")));
        catalog.problems.extend(undefined);
        catalog.problems = catalog.problems.iter().map(|problem| catalog.redact(problem)).collect();
        catalog
    }

    fn add(&mut self, key: &str, value: Result<Value, String>) {
        let (kind, name) = key.split_once('.').unwrap_or((key, ""));
        let mut notes = Vec::new();
        let problem = match kind {
            "trigger" => keep(&mut self.triggers, name, value.and_then(|it| conditions(&it, &mut notes))),
            "template" => keep(&mut self.templates, name, value.and_then(|it| Wording::parse(&it, &mut notes))),
            "service" => {
                let (kind, name) = name.split_once('.').unwrap_or((name, name));
                let service = value.and_then(|it| Service::parse(kind, it, &self.secrets, &mut notes));
                keep(&mut self.services, name, service)
            }
            "subscriptions" => value.and_then(|it| Global::parse(&it, &mut notes)).map(|all| self.global = all).err(),
            "defaultTriggers" => {
                value.and_then(|it| names(&it)).map(|all| self.default_triggers.insert(name.into(), all)).err()
            }
            "context" => {
                let texts = |map: &Value| entries(map).map(|(key, value)| (key.clone(), text(value))).collect();
                value.and_then(|it| map(&it).map(texts)).map(|context| self.context = context).err()
            }
            _ => Some("is not a key of this ConfigMap".into()),
        };
        self.problems.extend(problem.into_iter().chain(notes).map(|problem| format!("{key}: {problem}")));
    }

    /// What is wrong or not supported, each beginning with its key.
    pub fn problems(&self) -> &[String] {
        &self.problems
    }

    /// The triggers, with the built-in ones.
    pub fn trigger_names(&self) -> BTreeSet<&str> {
        self.triggers.keys().chain(BUILT_IN.triggers.keys()).map(String::as_str).collect()
    }

    /// The templates, with the built-in ones.
    pub fn template_names(&self) -> BTreeSet<&str> {
        self.templates.keys().chain(BUILT_IN.templates.keys()).map(String::as_str).collect()
    }

    /// The services that are configured.
    pub fn service_names(&self) -> BTreeSet<&str> {
        self.services.keys().map(String::as_str).collect()
    }

    pub(crate) fn trigger(&self, name: &str) -> Result<&Vec<Condition>, String> {
        usable("trigger", name, self.triggers.get(name).or_else(|| BUILT_IN.triggers.get(name)))
    }

    pub(crate) fn template(&self, name: &str) -> Result<&Wording, String> {
        usable("template", name, self.templates.get(name).or_else(|| BUILT_IN.templates.get(name)))
    }

    pub(crate) fn service(&self, name: &str) -> Result<&Service, String> {
        usable("service", name, self.services.get(name))
    }

    pub(crate) fn default_triggers(&self, service: &str) -> &[String] {
        self.default_triggers.get(service).or(self.default_triggers.get("")).map_or(&[], Vec::as_slice)
    }

    /// What triggers and templates read. `url` is the UI's address, for a context that names none.
    pub(crate) fn variables(&self, app: Value, project: Value, url: &str) -> Value {
        let mut variables = json!({"context": self.context, "secrets": self.secrets});
        if !url.is_empty() && !self.context.contains_key("argocdUrl") {
            variables["context"]["argocdUrl"] = url.trim_end_matches('/').into();
        }
        (variables["app"], variables["appProject"]) = (app, project);
        variables
    }

    /// `message` without any value of the Secret, even one that is quoted.
    pub(crate) fn redact(&self, message: &str) -> String {
        let mut secrets = Vec::from_iter(self.secrets.values().map(|secret| secret.trim()));
        secrets.retain(|secret| secret.len() >= SHORTEST_SECRET);
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        let forms = secrets.into_iter().flat_map(|secret| [secret.to_owned(), secret.escape_debug().to_string()]);
        forms.fold(message.to_owned(), |message, secret| message.replace(&secret, "***"))
    }
}

/// Stores an entry, and returns its problem.
fn keep<T>(named: &mut Named<T>, name: &str, entry: Result<T, String>) -> Option<String> {
    let problem = entry.as_ref().err().cloned();
    named.insert(name.into(), entry);
    problem
}

fn usable<'a, T>(kind: &str, name: &str, entry: Option<&'a Result<T, String>>) -> Result<&'a T, String> {
    let entry = entry.ok_or_else(|| format!("there is no {kind} {name}; define it in {}", crate::CONFIG_MAP))?;
    entry.as_ref().map_err(|problem| format!("the {kind} {name} cannot be used: {problem}"))
}

pub(crate) fn entries(map: &Value) -> impl Iterator<Item = (&String, &Value)> {
    map.as_object().into_iter().flatten()
}

/// A scalar as text, since YAML reads `port: 587` and `when: true` as other types.
pub(crate) fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

pub(crate) fn map(value: &Value) -> Result<&Value, String> {
    (value.is_object() || value.is_null()).then_some(value).ok_or_else(|| "must be a map of key: value".into())
}

/// The items of a list of maps.
pub(crate) fn maps(value: &Value) -> Result<&[Value], String> {
    match value {
        Value::Null => Ok(&[]),
        Value::Array(items) if items.iter().all(Value::is_object) => Ok(items),
        _ => Err("must be a list of maps; begin each with a dash".into()),
    }
}

/// A list of names, or one alone.
pub(crate) fn names(value: &Value) -> Result<Vec<String>, String> {
    let name = |item: &Value| match item {
        Value::Array(_) | Value::Object(_) => Err("a name must be text; write no space after a colon in it".to_owned()),
        _ => Ok(text(item).trim().to_owned()),
    };
    match value {
        Value::Null => Ok(Vec::new()),
        Value::Array(items) => items.iter().map(name).collect(),
        one => name(one).map(|name| vec![name]),
    }
}

/// Notes each key of `map` that is not among the `known`, which are separated by spaces.
pub(crate) fn note_unknown(map: &Value, known: &str, notes: &mut Vec<String>) {
    let unknown = entries(map).filter(|(key, _)| !known.split(' ').any(|name| name == *key));
    notes.extend(unknown.map(|(key, _)| format!("{key} is not used")));
}
