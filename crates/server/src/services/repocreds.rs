//! `repocreds.RepoCredsService`: the logins that serve every repository below an address.

use serde_json::json;
use tiphys_object::Fields;
use tiphys_spec::RepositoryEntry;

use super::repositories::{RESOURCE, entries_for};
use super::shapes::list_of;
use super::storage::{self, check_place, require_same};
use crate::call::{Answer, Call, Handlers, handlers};
use crate::status::{Code, Status};

pub(super) const HANDLERS: Handlers = handlers!("repocreds.RepoCredsService":
    ListRepositoryCredentials => list,
    CreateRepositoryCredentials => create,
    UpdateRepositoryCredentials => update,
    DeleteRepositoryCredentials => delete,
);

/// The template for `url`, if the caller may do `action` with that in both the request's spelling and the stored one.
fn find(call: &Call, url: &str, action: &str) -> Result<Option<RepositoryEntry>, Status> {
    call.require(RESOURCE, action, url)?;
    let found = entries_for(&call.engine().config(), RepositoryEntry::TEMPLATE, url).into_iter().next();
    found.iter().try_for_each(|entry| call.require(RESOURCE, action, &entry.url()))?;
    Ok(found)
}

async fn list(call: Call) -> Answer {
    let (config, rights) = (call.engine().config(), call.api.login.rights(&call.caller));
    let mut entries: Vec<_> = storage::secrets_of(&config, RepositoryEntry::TEMPLATE).map(RepositoryEntry).collect();
    entries.retain(|entry| rights.allows(RESOURCE, "get", &entry.url()));
    entries.sort_by_cached_key(RepositoryEntry::url);
    Ok(list_of(entries.iter().map(RepositoryEntry::shown)).into())
}

async fn create(call: Call) -> Answer {
    write(&call, "create", call.flag("upsert")).await
}

async fn update(call: Call) -> Answer {
    write(&call, "update", true).await
}

async fn write(call: &Call, action: &str, replaces: bool) -> Answer {
    let request = &call.request["creds"];
    let url = request.text(&["url"]).trim();
    let before = find(call, url, action)?;
    check_place("url", url, "")?;
    let mut after = before.clone().unwrap_or_else(|| RepositoryEntry::template(url));
    // Nothing marks a template that was read, but one that comes without any login can be nothing else.
    after.edit(request, action == "update" || !RepositoryEntry::gives_login(request))?;
    match before.as_ref().map(|before| (before, after.differences(before))) {
        Some((before, differences)) if differences.is_empty() => return Ok(before.shown().into()),
        Some((before, differences)) => {
            require_same("credential template", &differences, replaces)?;
            call.require(RESOURCE, "update", &before.url())?;
        }
        None => call.require(RESOURCE, "create", url)?,
    }
    storage::save(call.engine(), before.as_ref().map(|entry| &entry.0), &after.0).await?;
    Ok(after.shown().into())
}

async fn delete(call: Call) -> Answer {
    let missing = || Code::NotFound.because("no credential template has this URL");
    storage::remove(call.engine(), &find(&call, call.text("url"), "delete")?.ok_or_else(missing)?.0).await?;
    Ok(json!({}).into())
}
