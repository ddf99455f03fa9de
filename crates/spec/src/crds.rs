//! The CustomResourceDefinitions, generated from the types.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};
use tiphys_object::Fields;

use crate::{
    ApplicationSetSpec, ApplicationSetStatus, ApplicationSpec, ApplicationStatus, Operation, ProjectSpec,
    ProjectStatus, names,
};

/// The CRDs of Application, AppProject and ApplicationSet.
pub fn crds() -> Vec<Value> {
    let application = json!({
        "schema": root(
            "A set of Kubernetes objects that is kept in step with a source.",
            json!({
                "spec": schema::<ApplicationSpec>(),
                "operation": schema::<Operation>(),
                "status": status_schema(),
            }),
        ),
        // No status subresource: clients write `operation` and `status` in one request.
        "subresources": {},
        "additionalPrinterColumns": [
            {"name": "Sync Status", "type": "string", "jsonPath": ".status.sync.status"},
            {"name": "Health Status", "type": "string", "jsonPath": ".status.health.status"},
            {"name": "Revision", "type": "string", "jsonPath": ".status.sync.revision", "priority": 10},
            {"name": "Project", "type": "string", "jsonPath": ".spec.project", "priority": 10},
        ],
    });
    let project = json!({
        "schema": root(
            "The rules for a group of Applications.",
            json!({"spec": schema::<ProjectSpec>(), "status": schema::<ProjectStatus>()}),
        ),
    });
    let set = json!({
        "schema": root(
            "Applications that are generated from a template.",
            json!({"spec": schema::<ApplicationSetSpec>(), "status": schema::<ApplicationSetStatus>()}),
        ),
        "subresources": {"status": {}},
    });
    vec![
        crd("Application", "app", application),
        crd("AppProject", "appproj", project),
        crd("ApplicationSet", "appset", set),
    ]
}

/// The same, as YAML documents for `kubectl apply`.
pub fn crds_yaml() -> String {
    let document = |crd| serde_saphyr::to_string(crd).expect("the CRDs are fixed JSON, which YAML can always hold");
    crds().iter().map(document).collect::<Vec<_>>().join("---\n")
}

fn crd(kind: &str, short_name: &str, mut version: Value) -> Value {
    let singular = kind.to_lowercase();
    let name = format!("{singular}s.{}", names::GROUP);
    version["name"] = tiphys_object::split_api_version(names::API_VERSION).1.into();
    version["served"] = true.into();
    version["storage"] = true.into();
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": name, "labels": {"app.kubernetes.io/name": name, names::PART_OF: "argocd"}},
        "spec": {
            "group": names::GROUP,
            "scope": "Namespaced",
            "names": {
                "kind": kind,
                "listKind": format!("{kind}List"),
                "singular": singular,
                "plural": format!("{singular}s"),
                "shortNames": [short_name, format!("{short_name}s")],
            },
            "versions": [version],
        },
    })
}

fn root(description: &str, mut properties: Value) -> Value {
    for (name, kind) in [("apiVersion", "string"), ("kind", "string"), ("metadata", "object")] {
        properties[name] = json!({"type": kind});
    }
    json!({"openAPIV3Schema": {
        "type": "object",
        "description": description,
        "required": ["metadata", "spec"],
        "properties": properties,
    }})
}

/// Checking the bulky parts, which only a controller writes, would be a large share of the server's work on a write.
fn status_schema() -> Value {
    let mut status = schema::<ApplicationStatus>();
    for part in ["sync/properties/comparedTo", "operationState", "history/items", "resources/items"] {
        let part = status.pointer_mut(&format!("/properties/{part}")).expect("the status has these fields");
        for keyword in ["properties", "required"] {
            part.pull(&[keyword]);
        }
        part["x-kubernetes-preserve-unknown-fields"] = true.into();
    }
    status
}

/// The schema of what is written, in which exactly the fields that are never left out are required.
fn schema<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07().for_serialize().with(|settings| settings.inline_subschemas = true);
    let mut schema = settings.into_generator().subschema_for::<T>().to_value();
    make_structural(&mut schema);
    schema
}

/// Rewrites JSON Schema into the subset that Kubernetes takes.
fn make_structural(schema: &mut Value) {
    if *schema == true {
        *schema = json!({"x-kubernetes-preserve-unknown-fields": true});
    }
    // The server would write a default into every stored object, and it drops nulls by itself.
    schema.pull(&["default"]);
    if let Some(kind) = schema.items(&["type"]).iter().find(|kind| *kind != "null").cloned() {
        schema["type"] = kind;
    }
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = description.replace('\n', " ");
    }
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        properties.values_mut().for_each(make_structural);
    }
    for key in ["items", "additionalProperties"] {
        if let Some(inner) = schema.get_mut(key) {
            inner.pull(&["description"]);
            make_structural(inner);
        }
    }
}
