//! `repository.RepositoryService`: the Secrets of repositories, and whether those answer.

mod browse;

use std::time::Duration;

use futures::future::join_all;
use serde_json::{Value, json};
use tiphys_engine::{Config, Repository};
use tiphys_object::Fields;
use tiphys_source::is_oci;
use tiphys_spec::RepositoryEntry;

use super::shapes::list_of;
use super::storage::{self, check_place, connection_state, require_same, scoped, was_read};
use crate::call::{Answer, Call, Handlers, handlers};
use crate::status::{Code, Status};

pub(super) const HANDLERS: Handlers = handlers!("repository.RepositoryService":
    List => list,
    ListRepositories => list,
    Get => get,
    Create => create,
    CreateRepository => create,
    Update => update,
    UpdateRepository => update,
    Delete => delete,
    DeleteRepository => delete,
    ValidateAccess => validate,
    ListRefs => browse::refs,
    ListOCITags => browse::oci_tags,
    GetHelmCharts => browse::charts,
    ListApps => browse::apps,
    GetAppDetails => browse::details,
);

pub(super) const RESOURCE: &str = "repositories";
const LIST_PATIENCE: Duration = Duration::from_secs(2);
const GET_PATIENCE: Duration = Duration::from_secs(10);

fn rbac_name(entry: &RepositoryEntry) -> String {
    scoped(&entry.project(), &entry.url())
}

/// The Secrets of one type for `url`, which may be the address as it is shown. The exact ones come first.
pub(super) fn entries_for(config: &Config, secret_type: &str, url: &str) -> Vec<RepositoryEntry> {
    let all = storage::secrets_of(config, secret_type).map(RepositoryEntry);
    let mut found: Vec<_> = all.filter(|entry| entry.is_for(url) || entry.is_shown_as(url)).collect();
    found.sort_by_key(|entry| !entry.is_for(url));
    found
}

/// The one of these that creating `request` would replace.
fn replaced_by(found: Vec<RepositoryEntry>, url: &str, request: &Value) -> Option<RepositoryEntry> {
    let project = request.text(&["project"]).trim();
    found.into_iter().find(|entry| entry.project() == project && (entry.is_for(url) || was_read(request)))
}

/// The repository of `project`, or without one the only other that the caller may do `action` with.
fn find(call: &Call, url: &str, project: &str, action: &str) -> Result<RepositoryEntry, Status> {
    let mut found = entries_for(&call.engine().config(), RepositoryEntry::REPOSITORY, url);
    found.retain(|entry| call.allows(RESOURCE, action, &rbac_name(entry)));
    match found.iter().position(|entry| entry.project() == project) {
        Some(position) => Ok(found.swap_remove(position)),
        None if !project.is_empty() => Err(Status::denied()),
        None if found.len() > 1 => Err(Status::invalid("several projects have this repository; name the project")),
        None => found.pop().ok_or_else(Status::denied),
    }
}

/// How the controller would reach it.
fn reach(config: &Config, entry: &RepositoryEntry) -> Repository {
    let url = entry.url();
    let credentials = config.repositories.complete(entry.credentials(), &url);
    let is_git = match &*entry.0.word("type") {
        "helm" | "oci" => false,
        "" => !is_oci(&url) && !credentials.enable_oci,
        _ => !is_oci(&url),
    };
    Repository { url, is_git, credentials }
}

fn shown(config: &Config, entry: &RepositoryEntry, state: Value) -> Value {
    let mut shown = entry.shown();
    shown["connectionState"] = state;
    if shown["type"].is_null() {
        shown["type"] = "git".into();
    }
    if config.repositories.lends_to(&entry.credentials(), &entry.url()) {
        shown["inheritedCreds"] = true.into();
    }
    shown
}

async fn with_state(call: &Call, entry: &RepositoryEntry, patience: Duration) -> Value {
    let config = call.engine().config();
    let attempt = call.engine().repository_state(reach(&config, entry), call.flag("forceRefresh"), patience).await;
    shown(&config, entry, connection_state(attempt.as_ref(), "it has not answered yet"))
}

async fn list(call: Call) -> Answer {
    let (config, rights) = (call.engine().config(), call.api.login.rights(&call.caller));
    let mut entries: Vec<_> = storage::secrets_of(&config, RepositoryEntry::REPOSITORY).map(RepositoryEntry).collect();
    entries.retain(|entry| rights.allows(RESOURCE, "get", &rbac_name(entry)));
    entries.sort_by_cached_key(|entry| (entry.project(), entry.url()));
    Ok(list_of(join_all(entries.iter().map(|entry| with_state(&call, entry, LIST_PATIENCE))).await).into())
}

/// The repositories that belong to a project.
pub(super) fn of_project(config: &Config, project: &str) -> Vec<Value> {
    let entries = storage::secrets_of(config, RepositoryEntry::REPOSITORY).map(RepositoryEntry);
    entries.filter(|entry| entry.project() == project).map(|entry| shown(config, &entry, json!({}))).collect()
}

async fn get(call: Call) -> Answer {
    let entry = find(&call, call.text("repo"), call.text("appProject"), "get")?;
    Ok(with_state(&call, &entry, GET_PATIENCE).await.into())
}

/// `before`, or a new repository, as `request` wants it.
fn edited(
    call: &Call,
    before: Option<&RepositoryEntry>,
    url: &str,
    request: &Value,
    keeps: bool,
) -> Result<RepositoryEntry, Status> {
    let project = request.text(&["project"]).trim();
    check_place("repo", url, project)?;
    if !matches!(request.text(&["type"]), "" | "git" | "helm" | "oci") {
        return Err(Status::invalid("type must be git, helm or oci"));
    }
    let mut after = before.cloned().unwrap_or_else(|| RepositoryEntry::repository(url, project));
    after.set_project(project);
    after.edit(request, keeps)?;
    let config = call.engine().config();
    let diversion = |entry: &RepositoryEntry| {
        let own = entry.credentials();
        config.repositories.diverts(&own, &entry.url()).then_some((own.proxy, own.enable_oci))
    };
    if diversion(&after).is_some_and(|route| Some(route) != before.and_then(diversion)) {
        return Err(Status::invalid(
            "a credential template covers this repository, and its login is not sent through another proxy; \
             give the repository a login of its own, or set the proxy in the template",
        ));
    }
    Ok(after)
}

async fn check(call: &Call, entry: &RepositoryEntry) -> Result<(), Status> {
    let repository = reach(&call.engine().config(), entry);
    let outcome = call.engine().check_repository(&repository).await;
    outcome.map_err(|cause| {
        // ssh tells this only in words, and Terraform's provider waits for a new host key only on these.
        let is_unknown = cause.contains("Host key verification failed") && !cause.contains("has changed");
        let note = if is_unknown { " (ssh: handshake failed: knownhosts: key is unknown)" } else { "" };
        Code::FailedPrecondition.because(format!("cannot connect to the repository: {cause}{note}"))
    })
}

async fn create(call: Call) -> Answer {
    let (request, engine) = (&call.request["repo"], call.engine());
    let (url, project) = (request.text(&["repo"]).trim(), request.text(&["project"]).trim());
    call.require(RESOURCE, "create", &scoped(project, url))?;
    let before = replaced_by(entries_for(&engine.config(), RepositoryEntry::REPOSITORY, url), url, request);
    let mut after = edited(&call, before.as_ref(), url, request, was_read(request))?;
    if let Some(before) = &before {
        let differences = after.differences(before);
        let may_have = if differences.is_empty() || !call.flag("upsert") { "create" } else { "update" };
        call.require(RESOURCE, may_have, &rbac_name(before))?;
        require_same("repository", &differences, call.flag("upsert"))?;
        if differences.is_empty() {
            after = before.clone();
        }
    }
    // As in Argo CD, a project's repository may be declared before it can be reached.
    if project.is_empty() {
        check(&call, &after).await?;
    }
    store(&call, before.as_ref(), &after).await
}

async fn update(call: Call) -> Answer {
    let request = &call.request["repo"];
    let (url, project) = (request.text(&["repo"]).trim(), request.text(&["project"]).trim());
    let before = match entries_for(&call.engine().config(), RepositoryEntry::REPOSITORY, url) {
        // Another project's that the caller may not move is as good as none.
        found if !found.iter().any(|it| it.project() == project || call.allows(RESOURCE, "update", &rbac_name(it))) => {
            call.require(RESOURCE, "create", &scoped(project, url)).map(|()| None)?
        }
        // It moves only if the project has none of its own.
        found if found.iter().all(|entry| entry.project() != project) => Some(find(&call, url, "", "update")?),
        _ => Some(
            find(&call, url, project, "update")
                .and_then(|it| if it.project() == project { Ok(it) } else { Err(Status::denied()) })?,
        ),
    };
    call.require(RESOURCE, "update", &scoped(project, &before.as_ref().map_or(url.into(), RepositoryEntry::url)))?;
    let after = edited(&call, before.as_ref(), url, request, true)?;
    store(&call, before.as_ref(), &after).await
}

async fn store(call: &Call, before: Option<&RepositoryEntry>, after: &RepositoryEntry) -> Answer {
    storage::save(call.engine(), before.map(|entry| &entry.0), &after.0).await?;
    let config = call.engine().config();
    // What an earlier check of the same repository found is out of date.
    let attempt = call.engine().repository_state(reach(&config, after), true, Duration::ZERO).await;
    Ok(shown(&config, after, connection_state(attempt.as_ref(), "it has not answered yet")).into())
}

async fn delete(call: Call) -> Answer {
    let entry = find(&call, call.text("repo"), call.text("appProject"), "delete")?;
    storage::remove(call.engine(), &entry.0).await?;
    Ok(json!({}).into())
}

/// Only a template lends it a login, and only as it would once the repository exists.
async fn validate(call: Call) -> Answer {
    let url = call.text("repo").trim();
    call.require(RESOURCE, "create", &scoped(call.text("project").trim(), url))?;
    check(&call, &edited(&call, None, url, &call.request, false)?).await?;
    Ok(json!({}).into())
}
