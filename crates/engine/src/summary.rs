//! An Application in one short line of JSON, from which a list of thousands is drawn.

use serde::Serialize;
use serde_json::Value;
use tiphys_object::Fields;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

macro_rules! summary {
    ($($(#[$more:meta])* $field:ident: $kind:ty,)*) => {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Summary<'a> {
            $($(#[$more])* #[serde(skip_serializing_if = "is_default")] $field: $kind,)*
        }
    };
}

summary! {
    name: &'a str,
    namespace: &'a str,
    project: &'a str,
    labels: Option<&'a Value>,
    sync: &'a str,
    health: &'a str,
    #[serde(rename = "repoURL")]
    repo_url: String,
    path: &'a str,
    chart: &'a str,
    target_revision: &'a str,
    revision: &'a str,
    sources: usize,
    server: &'a str,
    cluster: &'a str,
    dest_namespace: &'a str,
    automated: bool,
    phase: &'a str,
    synced_at: &'a str,
    created_at: &'a str,
    kept: usize,
    errors: usize,
    warnings: usize,
    depends_on: Vec<String>,
    set: &'a str,
    deleting: bool,
}

pub(crate) fn of(application: &Value) -> String {
    let [metadata, spec, status] = ["metadata", "spec", "status"].map(|part| &application[part]);
    let namespace = metadata.text(&["namespace"]);
    let source = spec.items(&["sources"]).first().unwrap_or(&spec["source"]);
    let revision = status.items(&["sync", "revisions"]).first().unwrap_or(status.at(&["sync", "revision"]));
    let automated = spec.at(&["syncPolicy", "automated"]);
    let conditions = |end| status.items(&["conditions"]).iter().filter(|it| it.text(&["type"]).ends_with(end)).count();
    let owner = metadata.items(&["ownerReferences"]).iter().find(|owner| owner["kind"] == "ApplicationSet");
    let qualified = |name: &str| if name.contains('/') { name.to_owned() } else { format!("{namespace}/{name}") };
    let or = |text, fallback| Some(text).filter(|text: &&str| !text.is_empty()).unwrap_or(fallback);
    let phase = status.text(&["operationState", "phase"]);
    let summary = Summary {
        name: metadata.text(&["name"]),
        namespace,
        project: or(spec.text(&["project"]), "default"),
        labels: metadata.get("labels"),
        sync: or(status.text(&["sync", "status"]), "Unknown"),
        health: or(status.text(&["health", "status"]), "Unknown"),
        repo_url: tiphys_spec::without_login(source.text(&["repoURL"])),
        path: source.text(&["path"]),
        chart: source.text(&["chart"]),
        target_revision: source.text(&["targetRevision"]),
        revision: revision.as_str().unwrap_or_default(),
        sources: spec.items(&["sources"]).len().max(usize::from(source.is_object())),
        server: spec.text(&["destination", "server"]),
        cluster: spec.text(&["destination", "name"]),
        dest_namespace: spec.text(&["destination", "namespace"]),
        automated: automated.is_object() && automated["enabled"] != false,
        phase: if application["operation"].is_object() && phase != "Terminating" { "Running" } else { phase },
        synced_at: status.text(&["operationState", "finishedAt"]),
        created_at: metadata.text(&["creationTimestamp"]),
        kept: status.items(&["resources"]).iter().filter(|resource| resource["pruningDisabled"] == true).count(),
        errors: conditions("Error"),
        warnings: conditions("Warning"),
        depends_on: tiphys_plan::dependencies(&metadata["annotations"]).iter().map(|it| qualified(it)).collect(),
        set: owner.map_or("", |owner| owner.text(&["name"])),
        deleting: metadata["deletionTimestamp"].is_string(),
    };
    serde_json::to_string(&summary).unwrap_or_default()
}
