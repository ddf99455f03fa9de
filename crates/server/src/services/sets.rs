//! ApplicationSets: reading them, and the one way from a request to a set through the caller's rights.

mod deleted;
mod edit;
mod watch;

use serde_json::{Value, json};
use tiphys_cluster::{Collection, Refusal};
use tiphys_object::Fields;
use tiphys_spec::{LabelSelector, names};

pub(crate) use self::deleted::LatelyDeleted;
use super::applications::access::is_name;
use super::events;
use crate::call::{Answer, Call, Handlers, handlers};
use crate::status::{Code, Status};

pub(super) const HANDLERS: Handlers = handlers!("applicationset.ApplicationSetService":
    List => list,
    Get => get,
    Watch => watch::watch,
    Create => edit::create,
    Generate => edit::generate,
    Delete => edit::delete,
    ResourceTree => tree,
    ListResourceEvents => list_events,
);

pub(super) const OWN_HANDLERS: Handlers = handlers!("tiphys.TiphysService": ApproveSet => edit::approve);

fn collection(namespace: &str) -> Collection {
    Collection::new(names::API_VERSION, "applicationsets", namespace)
}

/// A set's namespace and name.
fn place(set: &Value) -> [&str; 2] {
    ["namespace", "name"].map(|field| set.text(&["metadata", field]))
}

/// As in Argo CD, a project that depends on a parameter counts as it is written.
fn project(set: &Value) -> &str {
    Some(set.text(&["spec", "template", "spec", "project"])).filter(|name| !name.is_empty()).unwrap_or("default")
}

fn allows_in(call: &Call, action: &str, project: &str, [namespace, name]: [&str; 2]) -> bool {
    call.allows("applicationsets", action, &call.rbac_object(project, namespace, name))
}

fn allows(call: &Call, action: &str, set: &Value) -> bool {
    allows_in(call, action, project(set), place(set))
}

fn or_home<'a>(call: &'a Call, namespace: &'a str) -> &'a str {
    if namespace.is_empty() { call.engine().namespace() } else { namespace }
}

fn can_exist(call: &Call, place: [&str; 2]) -> bool {
    place.into_iter().all(is_name) && call.engine().has_sets_in(place[0])
}

/// The request's set as the API server has it, if the caller may do `action` with it.
///
/// One that they may not see is treated as missing. That is NotFound, which `argocd appset create` and Terraform rely
/// on, only for a caller who would be allowed in some project.
async fn stored(call: &Call, action: &str) -> Result<Value, Status> {
    let place @ [namespace, name] = [or_home(call, call.text("appsetNamespace")), call.text("name")];
    let has_rights = || {
        let config = call.engine().config();
        let mut projects = config.projects.keys().map(|name| name.as_str()).chain(["*"]);
        projects.any(|project| allows_in(call, action, project, place))
    };
    let found = match can_exist(call, place) {
        true => call.engine().client().get(&collection(namespace), name).await,
        false => Ok(None),
    };
    match found {
        Ok(Some(set)) if allows(call, action, &set) => Ok(set),
        Ok(Some(set)) if allows(call, "get", &set) => Err(Status::denied()),
        _ if !has_rights() => Err(Status::denied()),
        Ok(_) => Err(Code::NotFound.because(format!("applicationsets.argoproj.io {name:?} not found"))),
        Err(error) => Err(error.into()),
    }
}

/// Whether a list or a watch has the set, going by its filters and the caller's rights.
fn admits(call: &Call, selector: &LabelSelector, set: &Value) -> bool {
    let is = |field: &str, actual: &str| ["", actual].contains(&call.text(field));
    let ([namespace, name], projects) = (place(set), Vec::from_iter(call.texts("projects")));
    // List and Watch spell it differently.
    is("appsetNamespace", namespace)
        && is("appSetNamespace", namespace)
        && is("name", name)
        && (projects.is_empty() || projects.contains(&project(set)))
        && selector.matches(&set["metadata"]["labels"])
        && call.engine().has_sets_in(namespace)
        && allows(call, "get", set)
}

/// A set or one of its Applications, as a tree and a status name it.
fn reference(kind: &str, [namespace, name]: [&str; 2]) -> Value {
    let (group, version) = tiphys_object::split_api_version(names::API_VERSION);
    json!({"group": group, "version": version, "kind": kind, "namespace": namespace, "name": name})
}

async fn list(call: Call) -> Answer {
    let (selector, engine) = (call.checked_selector()?, call.engine());
    let sets = collection(if engine.parameters().sets.namespaces.is_empty() { engine.namespace() } else { "" });
    let mut found = Vec::new();
    let mut keep =
        |json: &str| found.extend(serde_json::from_str::<Value>(json).ok().filter(|set| admits(&call, &selector, set)));
    let version = match engine.client().pages(&sets, &mut keep).await {
        // The cluster has no CRD for them.
        Err(error) if error.refusal == Refusal::NotFound => String::new(),
        listed => listed?,
    };
    found.sort_by(|one, other| place(one)[1].cmp(place(other)[1]));
    Ok(Value::from_iter([("metadata", json!({"resourceVersion": version})), ("items", found.into())]).into())
}

async fn get(call: Call) -> Answer {
    Ok(stored(&call, "get").await?.into())
}

async fn list_events(call: Call) -> Answer {
    let set = stored(&call, "get").await?;
    events::about(call.engine().client(), place(&set)[0], set.text(&["metadata", "uid"])).await
}

async fn tree(call: Call) -> Answer {
    let set = stored(&call, "get").await?;
    let [namespace, name] = place(&set);
    let mut parent = reference("ApplicationSet", [namespace, name]);
    parent["uid"] = set["metadata"]["uid"].clone();
    let node = |member: &Value| {
        let mut node = reference("Application", [namespace, member.text(&["name"])]);
        node["parentRefs"] = json!([parent]);
        member.get("health").into_iter().for_each(|health| node["health"] = health.clone());
        node
    };
    Ok(json!({"nodes": set.items(&["status", "resources"]).iter().map(node).collect::<Value>()}).into())
}
