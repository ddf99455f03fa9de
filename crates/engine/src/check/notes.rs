//! The settings and fields that are in use and that Tiphys does not act on.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use tiphys_auth::{Oidc, Policy, ProjectPolicies};
use tiphys_notify::{CONFIG_MAP, Catalog};
use tiphys_object::Fields;
use tiphys_spec::{
    ApplicationSetSpec, ApplicationSpec, Credentials, LoginSettings, Parameters, Problem, ProjectSpec, Settings, names,
    parse,
};

use super::{Remark, Weight};
use crate::config::text_map;

/// The notifications of one stored object that would not be sent.
pub(super) fn on_notifications(kind: &str, object: &Value, catalog: &Catalog) -> Vec<Remark> {
    let notes = match kind {
        "ConfigMap" if object.text(&["metadata", "name"]) == CONFIG_MAP => catalog.problems().to_vec(),
        "Application" | "AppProject" => catalog.subscription_problems(object),
        _ => Vec::new(),
    };
    notes.into_iter().map(|message| (Weight::Note, message)).collect()
}

/// The notes on one stored object of this kind.
pub(super) fn notes(kind: &str, object: &Value) -> Vec<Remark> {
    let spec = &object["spec"];
    let (mut notes, understood) = match kind {
        "ConfigMap" => (config_map(object), None),
        "Secret" => (secret(object), None),
        "AppProject" => (roles(object), parse::<ProjectSpec>(spec).ok().map(|spec| json!(spec))),
        "ApplicationSet" => (Vec::new(), parse::<ApplicationSetSpec>(spec).ok().map(|spec| json!(spec))),
        _ => (Vec::new(), parse::<ApplicationSpec>(spec).ok().map(|spec| json!(spec))),
    };
    if let Some(understood) = understood {
        unknown_fields("spec", spec, &understood, &mut notes);
    }
    notes.into_iter().map(|message| (Weight::Note, message)).collect()
}

fn config_map(object: &Value) -> Vec<String> {
    let data = text_map(&object["data"]);
    let (problems, unsupported) = match object.text(&["metadata", "name"]) {
        names::SETTINGS_CONFIG_MAP => {
            ([Settings::parse(&data).problems, login(&data)].concat(), Settings::unsupported(&data))
        }
        names::PARAMETERS_CONFIG_MAP => (Parameters::parse(&data).problems, Parameters::unsupported(&data)),
        Policy::CONFIG_MAP => (Policy::parse(&data).problems, Vec::new()),
        _ => return Vec::new(),
    };
    let unsupported = unsupported.into_iter().map(|it| format!("{}: {}", it.key, it.reason));
    problems.iter().map(ToString::to_string).chain(unsupported).collect()
}

fn secret(secret: &Value) -> Vec<String> {
    match secret.label(names::SECRET_TYPE) {
        Some("repository" | "repo-creds") => {
            let keys = Credentials::read(secret).unsupported;
            keys.iter().map(|key| format!("{key}: this way to log in is not supported yet")).collect()
        }
        Some("repository-write" | "repo-write-creds") => vec!["not supported yet: there is no source hydrator".into()],
        Some("cluster") if !secret.text(&["data", "shard"]).is_empty() => {
            vec!["shard: has no meaning here: one process serves every cluster".into()]
        }
        _ => Vec::new(),
    }
}

fn roles(project: &Value) -> Vec<String> {
    let roles = parse::<ProjectSpec>(&project["spec"]).unwrap_or_default().roles;
    let own = [(project.text(&["metadata", "name"]), roles.as_slice())];
    let problems = ProjectPolicies::parse(&Policy::parse(&BTreeMap::new()), own.into_iter()).problems;
    problems.iter().map(ToString::to_string).collect()
}

fn login(data: &BTreeMap<String, String>) -> Vec<Problem> {
    let LoginSettings { oidc, dex, mut problems, .. } = LoginSettings::parse(data);
    let mut note = |key: &str, message: String| problems.push(Problem { key: key.into(), message, blocking: false });
    if !oidc.is_null() {
        // What a reference stands for is not judged here. An address suits every field.
        let refusal = Oidc::parse(&oidc, &|_| Some("https://example.com".into())).err();
        refusal.into_iter().chain(Oidc::unused_fields(&oidc)).for_each(|message| note("oidc.config", message));
    } else if !dex.is_null() {
        note("dex.config", "Tiphys has no Dex of its own: keep argocd-dex-server running".into());
    }
    problems
}

/// Reports what is in `stored` and was lost in reading it.
fn unknown_fields(path: &str, stored: &Value, understood: &Value, notes: &mut Vec<String>) {
    match (stored, understood) {
        (_, Value::Null) if says_something(stored) => notes.push(format!("{path}: not a field that Tiphys knows")),
        (Value::Object(fields), Value::Object(_)) => {
            for (key, value) in fields {
                unknown_fields(&format!("{path}.{key}"), value, &understood[key], notes);
            }
        }
        (Value::Array(items), Value::Array(_)) => {
            for (position, item) in items.iter().enumerate() {
                unknown_fields(&format!("{path}[{position}]"), item, &understood[position], notes);
            }
        }
        _ => {}
    }
}

fn says_something(value: &Value) -> bool {
    match value {
        Value::Object(fields) => fields.values().any(says_something),
        Value::Array(items) => items.iter().any(says_something),
        _ => !(value.is_null() || *value == false || *value == 0 || *value == ""),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn messages(kind: &str, object: Value) -> Vec<String> {
        notes(kind, &object).into_iter().map(|(_, message)| message).collect()
    }

    #[test]
    fn a_field_is_noted_if_it_says_something_and_is_not_read() {
        let source =
            json!({"repoURL": "r", "directory": {"recurse": false}, "future": {"on": true}, "idle": {"on": false}});
        let spec = json!({"sources": [source], "syncPolicy": {"automated": {"prune": true}}});
        assert_eq!(
            messages("Application", json!({"spec": spec})),
            ["spec.sources[0].future: not a field that Tiphys knows"]
        );
    }

    #[test]
    fn a_secret_is_noted_by_its_keys_alone() {
        let labels = json!({names::SECRET_TYPE: "repository"});
        let secret = json!({"metadata": {"labels": labels}, "data": {"gcpServiceAccountKey": "a2V5"}});
        assert_eq!(messages("Secret", secret), ["gcpServiceAccountKey: this way to log in is not supported yet"]);
    }
}
