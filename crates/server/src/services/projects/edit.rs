//! Creating, changing and deleting projects.

use jiff::Timestamp;
use serde_json::{Value, json};
use tiphys_auth::{Invalid, Project};
use tiphys_cluster::Refusal;
use tiphys_engine::Stored;
use tiphys_object::Fields;
use tiphys_spec::{Destination, ProjectSpec, names, without_login};

use super::{RESOURCE, collection, complete, globals, is_name, read, shown, typed};
use crate::call::{Answer, Call};
use crate::login::State;
use crate::services::applications::parts::spec_of;
use crate::services::events;
use crate::status::{Code, Conflicts, Status};

/// The project in the request, if the caller may do `action` with it and it is valid.
fn sent(call: &Call, action: &str) -> Result<Project, Status> {
    let object = &call.request["project"];
    call.require(RESOURCE, action, object.text(&["metadata", "name"]))?;
    let mut project = typed(object)?;
    if !is_name(&project.name) {
        return Err(Status::invalid(
            "project.metadata.name: a name has letters and digits, with '-' or '.' between them",
        ));
    }
    project.tidy_policies();
    project.edit_tokens(|_, _| {});
    project.validate(Timestamp::now()).map_err(|invalid| match invalid {
        Invalid::Repeated(_) => Code::AlreadyExists.because(invalid),
        Invalid::Field(..) => Status::invalid(invalid),
    })?;
    Ok(project)
}

/// Waits until rights and applications are judged by what was written, and records who wrote it.
async fn announce(call: &Call, written: Value, reason: &'static str, message: &str) -> Value {
    let (name, version) = (written.text(&["metadata", "name"]), written["metadata"]["generation"].as_i64());
    let shows = |state: &State| state.config.project_generations.get(name).copied() >= version;
    call.api.login.settle(shows).await;
    events::record(call, &written, reason, message);
    shown(written)
}

/// Lets `change` edit the project as it is now, again if that changes meanwhile.
pub(super) async fn rewrite(
    call: &Call,
    name: &str,
    (reason, message): (&'static str, &str),
    change: impl Fn(&mut Project) -> Result<(), Status>,
) -> Result<Value, Status> {
    let mut conflicts = Conflicts::over("the project");
    loop {
        let stored = read(call, name).await?;
        let mut before = typed(&stored)?;
        before.edit_tokens(|_, _| {});
        let mut after = before.clone();
        change(&mut after)?;
        if after == before {
            return Ok(shown(stored));
        }
        // A change to the roles alone keeps the fields that we do not know.
        let only_roles = after.spec == ProjectSpec { roles: after.spec.roles.clone(), ..before.spec };
        let spec = if only_roles { ("/spec/roles", json!(after.spec.roles)) } else { ("/spec", json!(after.spec)) };
        let (version, fields) =
            (stored.text(&["metadata", "resourceVersion"]), [spec, ("/status", json!(after.status))]);
        match call.engine().client().edit(&collection(call), name, version, &fields).await {
            written if conflicts.met(&written)? => {}
            written => return Ok(announce(call, written?, reason, message).await),
        }
    }
}

pub(super) async fn create(call: Call) -> Answer {
    let (project, metadata) = (sent(&call, "create")?, &call.request["project"]["metadata"]);
    let kept = ["name", "labels", "annotations", "finalizers", "ownerReferences"];
    let metadata: Value = kept.into_iter().filter_map(|field| Some((field, metadata.get(field)?.clone()))).collect();
    let object = json!({
        "apiVersion": names::API_VERSION, "kind": "AppProject",
        "metadata": metadata, "spec": project.spec, "status": project.status,
    });
    match call.engine().client().create_and_read(&collection(&call), &object).await {
        Err(error) if error.refusal == Refusal::Conflict => {}
        created => return Ok(announce(&call, created?, "ResourceCreated", "created project").await.into()),
    }
    let upsert = |existing: &mut Project| {
        // The tokens of the roles that remain stay valid.
        let mut next = Project { status: existing.status.clone(), ..project.clone() };
        next.edit_tokens(|_, _| {});
        if next != *existing {
            if !call.flag("upsert") {
                return Err(Status::invalid("existing project spec is different, use upsert flag to force update"));
            }
            call.require(RESOURCE, "update", &project.name)?;
        }
        *existing = next;
        Ok(())
    };
    Ok(rewrite(&call, &project.name, ("ResourceUpdated", "updated project"), upsert).await?.into())
}

pub(super) async fn update(call: Call) -> Answer {
    let (project, object) = (sent(&call, "update")?, &call.request["project"]);
    let stored = read(&call, &project.name).await?;
    let version = object.text(&["metadata", "resourceVersion"]);
    if version.is_empty() {
        return Err(Status::invalid(
            "project.metadata.resourceVersion: an update needs that of the project as it was read",
        ));
    }
    require_reach(&call, &typed(&stored)?.spec, &project.spec)?;
    let before = complete(&stored, &globals(&call, &stored).await?)?;
    let after = complete(object, &globals(&call, object).await?)?;
    spare_applications(&call, &project.name, &before, &after)?;
    let metadata =
        |field: &str, empty| Some(&object["metadata"][field]).filter(|it| !it.is_null()).cloned().unwrap_or(empty);
    let fields = [
        ("/metadata/labels", metadata("labels", json!({}))),
        ("/metadata/annotations", metadata("annotations", json!({}))),
        ("/metadata/finalizers", metadata("finalizers", json!([]))),
        ("/spec", json!(project.spec)),
        ("/status", json!(project.status)),
    ];
    let written = call.engine().client().edit(&collection(&call), &project.name, version, &fields).await?;
    Ok(announce(&call, written, "ResourceUpdated", "updated project").await.into())
}

/// Opening a cluster or a repository to a project takes the right to update it.
fn require_reach(call: &Call, before: &ProjectSpec, after: &ProjectSpec) -> Result<(), Status> {
    fn cluster(destination: &Destination) -> &str {
        if destination.server.is_empty() { &destination.name } else { &destination.server }
    }
    let has_same_kinds = before.cluster_resource_whitelist == after.cluster_resource_whitelist
        && before.cluster_resource_blacklist == after.cluster_resource_blacklist
        && before.namespace_resource_whitelist == after.namespace_resource_whitelist
        && before.namespace_resource_blacklist == after.namespace_resource_blacklist;
    let is_known = |name: &str| has_same_kinds && before.destinations.iter().any(|it| cluster(it) == name);
    let clusters = after.destinations.iter().map(cluster).filter(|name| !is_known(name)).map(|it| ("clusters", it));
    let repositories = after.source_repos.iter().filter(|url| !before.source_repos.contains(url));
    let rights = call.api.login.rights(&call.caller);
    let mut opened = clusters.chain(repositories.map(|url| ("repositories", url.as_str())));
    match opened.find(|(resource, object)| !rights.allows(resource, "update", object)) {
        None => Ok(()),
        Some((resource, object)) => {
            Err(Code::PermissionDenied
                .because(format!("permission denied: {resource}, update, {}", without_login(object))))
        }
    }
}

fn applications(call: &Call, project: &str) -> impl Iterator<Item = Stored> {
    call.engine().applications().into_iter().filter(move |application| application.project() == project)
}

/// Refuses a change that would forbid the source or the destination of an application that is allowed now.
fn spare_applications(call: &Call, name: &str, before: &ProjectSpec, after: &ProjectSpec) -> Result<(), Status> {
    let (config, mut sources, mut destinations) = (call.engine().config(), 0, 0);
    let loses = |admits: &dyn Fn(&ProjectSpec) -> bool| usize::from(admits(before) && !admits(after));
    for spec in applications(call, name).flat_map(|it| spec_of(&it)) {
        sources += loses(&|project| project.admits_sources(name, spec.sources(), &config.repositories).is_ok());
        if let Ok(cluster) = config.cluster(&spec.destination) {
            destinations += loses(&|project| project.admits(&spec, None, &cluster).is_ok());
        }
    }
    let losses = [(sources, "source"), (destinations, "destination")].into_iter().filter(|(count, _)| *count > 0);
    let losses = Vec::from_iter(losses.map(|(count, what)| format!("{count} applications {what} became invalid")));
    if losses.is_empty() {
        Ok(())
    } else {
        Err(Status::invalid(format!("as a result of project update {}", losses.join(" and "))))
    }
}

pub(super) async fn delete(call: Call) -> Answer {
    let name = call.text("name");
    call.require(RESOURCE, "delete", name)?;
    if name == "default" {
        return Err(Status::invalid("name 'default' is reserved and cannot be deleted"));
    }
    let stored = read(&call, name).await?;
    if let count @ 1.. = applications(&call, name).count() {
        return Err(Status::invalid(format!("project is referenced by {count} applications")));
    }
    let [uid, version] = ["uid", "resourceVersion"].map(|field| stored.text(&["metadata", field]));
    call.engine().client().delete_exactly(&collection(&call), name, uid, version).await?;
    call.api.login.settle(|state| !state.config.projects.contains_key(name)).await;
    events::record(&call, &stored, "ResourceDeleted", "deleted project");
    Ok(json!({}).into())
}
