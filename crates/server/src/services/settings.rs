//! What clients need to know of the settings. A caller without a token learns little more than how to log in.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use tiphys_auth::Oidc;
use tiphys_object::{Fields, GroupKind};
use tiphys_spec::{IgnoreRule, IgnoreStatus, Settings, TrackingMethod};

use super::applications::access::uses_applications;
use super::shapes::without_zeros;
use crate::call::{Answer, Call, Handlers, handlers};
use crate::login::{Caller, State};

pub(super) const HANDLERS: Handlers = handlers!("cluster.SettingsService": Get => get, GetPlugins => plugins);

async fn get(call: Call) -> Answer {
    let state = call.api.login.informed_state().await?;
    let (settings, login) = (&state.config.settings, &state.settings);
    let has_logins = state.accounts.all.values().any(|account| account.settings.enabled && account.settings.login);
    let mut fields = vec![
        ("url", json!(login.url)),
        ("additionalUrls", json!(login.additional_urls)),
        ("userLoginsDisabled", json!(!has_logins)),
        ("oidcConfig", state.oidc().map(oidc).unwrap_or_default()),
        ("dexConfig", dex(&state)),
        ("appLabelKey", json!(settings.tracking.label_key)),
        ("trackingMethod", json!(tracking_method(settings))),
        ("syncWithReplaceAllowed", json!(call.engine().parameters().replace_allowed)),
    ];
    if !matches!(call.caller, Caller::Nobody) {
        fields.extend([
            ("controllerNamespace", json!(call.engine().namespace())),
            ("appsInAnyNamespaceEnabled", json!(!call.engine().parameters().application_namespaces.is_empty())),
            ("impersonationEnabled", json!(settings.impersonation_enabled)),
            ("installationID", json!(settings.tracking.installation_id)),
        ]);
    }
    if call.caller.is_insider() {
        fields.extend([
            ("passwordPattern", json!(login.password_pattern)),
            ("resourceOverrides", overrides(settings)),
            (
                "kustomizeOptions",
                json!({"BuildOptions": settings.tools.kustomize_build_options.join(" "), "BinaryPath": ""}),
            ),
            ("kustomizeVersions", settings.tools.kustomize_versions.keys().map(ToString::to_string).collect()),
        ]);
    }
    Ok(without_zeros(Value::from_iter(fields)).into())
}

fn tracking_method(settings: &Settings) -> &'static str {
    match settings.tracking.method {
        TrackingMethod::Annotation => "annotation",
        TrackingMethod::Label => "label",
        TrackingMethod::AnnotationAndLabel => "annotation+label",
    }
}

fn oidc(oidc: &Oidc) -> Value {
    let claim =
        |it: &Value| without_zeros(json!({"essential": it["essential"], "value": it["value"], "values": it["values"]}));
    let claims: Value = oidc.requested_claims.iter().map(|(name, wanted)| (name, claim(wanted))).collect();
    without_zeros(json!({
        "name": oidc.name, "issuer": oidc.issuer, "clientID": oidc.client_id, "cliClientID": oidc.cli_client_id,
        "scopes": oidc.requested_scopes, "idTokenClaims": claims, "enablePKCEAuthentication": oidc.enable_pkce,
    }))
}

/// The CLI prefers Dex wherever it is told of a connector, and the server prefers `oidc.config`.
fn dex(state: &State) -> Value {
    let is_used = state.settings.oidc.is_null() && !state.settings.url.is_empty();
    let connectors = state.settings.dex.items(&["connectors"]).iter().filter(|_| is_used);
    let connectors = connectors.map(|it| json!({"name": it.text(&["name"]), "type": it.text(&["type"])}));
    without_zeros(json!({"connectors": Vec::from_iter(connectors)}))
}

/// What the CLI compares local manifests by.
fn overrides(settings: &Settings) -> Value {
    let mut differences: BTreeMap<GroupKind, IgnoreRule> =
        settings.ignored_differences.iter().map(|(kind, rule)| (kind.clone(), rule.clone())).collect();
    let without_status = match settings.compare_options.ignore_status {
        IgnoreStatus::All => Some(GroupKind::new("*", "*")),
        IgnoreStatus::Crd => Some(GroupKind::new("apiextensions.k8s.io", "CustomResourceDefinition")),
        IgnoreStatus::None => None,
    };
    if let Some(kind) = without_status {
        differences.entry(kind).or_default().json_pointers.push("/status".into());
    }
    let mut all = json!({});
    let mut put = |kind: &GroupKind, field, value| all.put(&[&kind.to_string(), field], value);
    // These fields hold YAML, and JSON is YAML.
    let as_text = |value: Value| Value::from(value.to_string());
    differences.iter().for_each(|(kind, rule)| put(kind, "ignoreDifferences", as_text(json!(rule))));
    settings.ignored_updates.iter().for_each(|(kind, rule)| put(kind, "ignoreResourceUpdates", as_text(json!(rule))));
    settings.action_scripts.iter().for_each(|(kind, actions)| put(kind, "actions", as_text(json!(actions))));
    settings.known_types.written().for_each(|(kind, fields)| put(kind, "knownTypeFields", fields));
    for (kind, script) in settings.health_scripts.iter() {
        put(kind, "health.lua", json!(script.lua));
        put(kind, "health.lua.useOpenLibs", json!(script.use_open_libs));
    }
    all
}

async fn plugins(call: Call) -> Answer {
    let names = if uses_applications(&call) { call.engine().plugins() } else { Vec::new() };
    Ok(without_zeros(json!({"plugins": Vec::from_iter(names.iter().map(|name| json!({"name": name})))})).into())
}
