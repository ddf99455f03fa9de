//! AppProjects. They are read from the API server, so that a client always edits the latest version.

mod edit;
mod tokens;

use jiff::Timestamp;
use serde_json::{Value, json};
use tiphys_auth::Project;
use tiphys_cluster::Collection;
use tiphys_object::Fields;
use tiphys_spec::{ProjectSpec, names};

use super::applications::access::is_name;
use super::shapes::{list_of, without_zeros};
use super::{clusters, events, links, repositories};
use crate::call::{Answer, Call, Handlers, handlers};
use crate::status::{Code, Status};

pub(super) const HANDLERS: Handlers = handlers!("project.ProjectService":
    List => list,
    Get => get,
    GetDetailedProject => detailed,
    GetGlobalProjects => global,
    GetSyncWindowsState => windows,
    ListEvents => list_events,
    ListLinks => list_links,
    Create => edit::create,
    Update => edit::update,
    Delete => edit::delete,
    CreateToken => tokens::create,
    DeleteToken => tokens::delete,
);

const RESOURCE: &str = "projects";

pub(super) fn collection(call: &Call) -> Collection {
    Collection::new(names::API_VERSION, "appprojects", call.engine().namespace())
}

/// The stored project. Rights on a project go by its name alone, so the caller's must have been checked.
async fn read(call: &Call, name: &str) -> Result<Value, Status> {
    let found = if is_name(name) { call.engine().client().get(&collection(call), name).await? } else { None };
    found.ok_or_else(|| Code::NotFound.because(format!("appprojects.argoproj.io {name:?} not found")))
}

/// The project that the request names, if the caller may see it.
async fn readable(call: &Call) -> Result<Value, Status> {
    call.require(RESOURCE, "get", call.text("name"))?;
    read(call, call.text("name")).await
}

fn typed(object: &Value) -> Result<Project, Status> {
    let invalid = |part| move |error| Status::invalid(format!("{part}.{error}"));
    Ok(Project {
        name: object.text(&["metadata", "name"]).into(),
        spec: tiphys_spec::parse(&object["spec"]).map_err(invalid("spec"))?,
        status: tiphys_spec::parse(&object["status"]).map_err(invalid("status"))?,
    })
}

/// The project as a reply, with every token in both of its lists.
fn shown(mut object: Value) -> Value {
    let mut project = typed(&object).unwrap_or_default();
    if !project.spec.roles.is_empty() {
        project.edit_tokens(|_, _| {});
        object["spec"]["roles"] = json!(project.spec.roles);
    }
    json!({"metadata": object["metadata"].take(), "spec": object["spec"].take(), "status": project.status})
}

async fn list(call: Call) -> Answer {
    let (all, rights) = (call.engine().client().list(&collection(&call)).await?, call.api.login.rights(&call.caller));
    let items = all.into_iter().filter(|it| rights.allows(RESOURCE, "get", it.text(&["metadata", "name"])));
    Ok(list_of(items.map(shown)).into())
}

async fn get(call: Call) -> Answer {
    Ok(shown(readable(&call).await?).into())
}

/// The global projects whose rules `project` inherits.
async fn globals(call: &Call, project: &Value) -> Result<Vec<Value>, Status> {
    let (config, metadata, mut found) = (call.engine().config(), &project["metadata"], Vec::new());
    for global in &config.settings.global_projects {
        if metadata["name"] != global.project_name && global.label_selector.matches(&metadata["labels"]) {
            match read(call, &global.project_name).await {
                Err(absent) if absent.code == Code::NotFound => {}
                other => found.push(shown(other?)),
            }
        }
    }
    Ok(found)
}

/// The spec with all that it inherits.
fn complete(project: &Value, globals: &[Value]) -> Result<ProjectSpec, Status> {
    let mut spec = typed(project)?.spec;
    for global in globals {
        spec.inherit(&typed(global)?.spec);
    }
    Ok(spec)
}

async fn global(call: Call) -> Answer {
    Ok(without_zeros(json!({"items": globals(&call, &readable(&call).await?).await?})).into())
}

async fn detailed(call: Call) -> Answer {
    let mut project = shown(readable(&call).await?);
    let globals = globals(&call, &project).await?;
    if !globals.is_empty() {
        project["spec"] = json!(complete(&project, &globals)?);
    }
    let repositories = repositories::of_project(&call.engine().config(), call.text("name"));
    let clusters = clusters::of_project(call.engine(), call.text("name"));
    let reply =
        json!({"project": project, "globalProjects": globals, "repositories": repositories, "clusters": clusters});
    Ok(without_zeros(reply).into())
}

/// The windows that are active now, inherited ones included.
async fn windows(call: Call) -> Answer {
    let (project, now, mut active) = (readable(&call).await?, Timestamp::now(), Vec::new());
    for (index, window) in complete(&project, &globals(&call, &project).await?)?.sync_windows.into_iter().enumerate() {
        let broken = |cause| Code::FailedPrecondition.because(tiphys_spec::WindowError { index, cause });
        active.extend(window.is_active(now).map_err(broken)?.then_some(window));
    }
    Ok(without_zeros(json!({"windows": active})).into())
}

async fn list_events(call: Call) -> Answer {
    let project = readable(&call).await?;
    events::about(call.engine().client(), call.engine().namespace(), project.text(&["metadata", "uid"])).await
}

async fn list_links(call: Call) -> Answer {
    let mut project = readable(&call).await?;
    project.pull(&["status"]);
    Ok(links::of(&call.engine().config(), "project.links", &json!({"project": project})).into())
}
