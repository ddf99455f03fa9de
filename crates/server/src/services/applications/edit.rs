//! Creating, changing and deleting applications.

use serde_json::{Value, json};
use tiphys_cluster::{PatchKind, Refusal};
use tiphys_engine::Stored;
use tiphys_object::Fields;
use tiphys_plan::propagation_of;
use tiphys_spec::{ApplicationSpec, names};

use super::access::{RESOURCE, collection, rbac_name};
use super::patch::patched;
use crate::call::{Answer, Call};
use crate::services::events;
use crate::status::{Conflicts, Status};

/// What a client decides of an Application. The rest is the controller's and the API server's.
const DECLARED: [&[&str]; 4] =
    [&["spec"], &["metadata", "labels"], &["metadata", "annotations"], &["metadata", "finalizers"]];

/// Applies the JSON patch that `steps` makes of the Application as it is now, again if that changes meanwhile.
pub(super) async fn rewrite<Steps: Future<Output = Result<Vec<Value>, Status>>>(
    call: &Call,
    action: &str,
    steps: impl FnMut(Stored) -> Steps,
) -> Result<Stored, Status> {
    rewrite_then(call, action, steps, |_| {}).await
}

/// The same, and `done` is shown the result if anything was written.
async fn rewrite_then<Steps: Future<Output = Result<Vec<Value>, Status>>>(
    call: &Call,
    action: &str,
    mut steps: impl FnMut(Stored) -> Steps,
    done: impl FnOnce(&Value),
) -> Result<Stored, Status> {
    let mut conflicts = Conflicts::over("the application");
    loop {
        let stored = call.fresh_application(action).await?;
        let mut patch = steps(stored.clone()).await?;
        if patch.is_empty() {
            return Ok(stored);
        }
        patch.push(put("/metadata/resourceVersion", stored.object().at(&["metadata", "resourceVersion"]).clone()));
        let (client, applications) = (call.engine().client(), collection(stored.namespace()));
        let written = client.patch_by_hand(&applications, stored.name(), PatchKind::Json, &patch.into()).await;
        if !conflicts.met(&written)? {
            return Ok(call.engine().learn(written.inspect(done)?).await);
        }
    }
}

fn record_update(call: &Call) -> impl FnOnce(&Value) {
    move |written| events::record(call, written, "ResourceUpdated", "updated application spec")
}

pub(super) fn put(path: &str, value: Value) -> Value {
    json!({"op": "add", "path": path, "value": value})
}

pub(super) fn remove(path: &str) -> Value {
    json!({"op": "remove", "path": path})
}

pub(super) async fn create(mut call: Call) -> Answer {
    let (namespace, sent) = (call.named().namespace.to_owned(), &call.request["application"]);
    let mut object =
        json!({"apiVersion": names::API_VERSION, "kind": "Application", "metadata": {"namespace": namespace}});
    let identity: [&[&str]; 2] = [&["metadata", "name"], &["metadata", "ownerReferences"]];
    for path in DECLARED.into_iter().chain(identity).filter(|path| !sent.at(path).is_null()) {
        object.put(path, sent.at(path).clone());
    }
    let draft = call.engine().draft(object.clone());
    object.put(&["spec", "project"], draft.project().into());
    call.require(RESOURCE, "create", &rbac_name(&call, &draft))?;
    if draft.name().is_empty() {
        return Err(Status::invalid("metadata.name is needed: rights go by the name, so none is generated"));
    }
    if !call.engine().serves_namespace(&namespace) {
        return Err(Status::invalid(format!("namespace {namespace} is not in the parameter application.namespaces")));
    }
    validate(&call, &draft).await?;
    match call.engine().client().create_by_hand(&collection(&namespace), &object, false).await {
        Err(error) if error.refusal == Refusal::Conflict => {}
        created => {
            let created = call.engine().learn(created?).await.object();
            events::record(&call, &created, "ResourceCreated", "created application");
            return Ok(created.into());
        }
    }
    call.request["validate"] = false.into();
    let (call, object) = (&call, &object);
    let upsert = |existing: Stored| async move {
        let mut next = existing.object();
        next["spec"] = object["spec"].clone();
        for map in ["labels", "annotations"] {
            let entries = object["metadata"][map].as_object().into_iter().flatten();
            entries.for_each(|(key, value)| next.put(&["metadata", map, key], value.clone()));
        }
        next.put(&["metadata", "finalizers"], object.at(&["metadata", "finalizers"]).clone());
        let steps = differences(&existing.object(), next.clone());
        if steps.is_empty() {
            return Ok(steps);
        }
        if !call.flag("upsert") {
            return Err(Status::invalid("existing application spec is different, use upsert flag to force update"));
        }
        call.require(RESOURCE, "update", &rbac_name(call, &existing))?;
        changing(call, &existing, next).await
    };
    Ok(rewrite_then(call, "create", upsert, record_update(call)).await?.object().into())
}

pub(super) async fn update(call: Call) -> Answer {
    let stored = edit(&call, |_| Ok(call.request["application"].clone())).await?;
    Ok(stored.object().into())
}

pub(super) async fn update_spec(call: Call) -> Answer {
    let stored = edit(&call, |mut object| {
        object["spec"] = call.request["spec"].clone();
        Ok(object)
    });
    Ok(stored.await?.object()["spec"].take().into())
}

pub(super) async fn patch(call: Call) -> Answer {
    let stored = edit(&call, |object| patched(object, call.text("patchType"), call.text("patch")));
    Ok(stored.await?.object().into())
}

async fn edit(call: &Call, change: impl Fn(Value) -> Result<Value, Status>) -> Result<Stored, Status> {
    let change = &change;
    let steps = |stored: Stored| async move { changing(call, &stored, change(stored.object())?).await };
    rewrite_then(call, "update", steps, record_update(call)).await
}

/// The steps from `stored` to what `next` declares, if the caller may take them and the controller would accept that.
async fn changing(call: &Call, stored: &Stored, mut next: Value) -> Result<Vec<Value>, Status> {
    let object = stored.object();
    next.put(&["metadata", "name"], stored.name().into());
    next.put(&["metadata", "namespace"], stored.namespace().into());
    let draft = call.engine().draft(next.clone());
    next.put(&["spec", "project"], draft.project().into());
    if draft.project() != stored.project() {
        call.require(RESOURCE, "create", &rbac_name(call, &draft))?;
        call.require(RESOURCE, "update", &rbac_name(call, &draft))?;
    }
    let steps = differences(&object, next);
    // Labels and annotations can be set while the repository is down.
    if steps.iter().any(|step| step["path"] == "/spec") {
        validate(call, &draft).await?;
    }
    Ok(steps)
}

fn differences(stored: &Value, mut next: Value) -> Vec<Value> {
    // What the controllers keep there is not the client's to drop: a hook would not run, or a message would repeat.
    let is_hooks =
        |name: &&Value| name.as_str().is_some_and(|name| name.contains("-delete-finalizer.argocd.argoproj.io"));
    let own = next.items(&["metadata", "finalizers"]);
    let is_deleted = stored["metadata"]["deletionTimestamp"].is_string();
    let mut finalizers = Vec::from_iter(
        stored
            .items(&["metadata", "finalizers"])
            .iter()
            .filter(|name| own.contains(name) || (is_hooks(name) && !is_deleted))
            .cloned(),
    );
    finalizers.extend(Vec::from_iter(own.iter().filter(|name| !finalizers.contains(name)).cloned()));
    next.put(&["metadata", "finalizers"], finalizers.into());
    if let Some(notified) = stored.annotation(names::NOTIFIED).filter(|_| next.annotation(names::NOTIFIED).is_none()) {
        next.put(&["metadata", "annotations", names::NOTIFIED], notified.into());
    }

    let is_empty = |value: &Value| value.is_null() || *value == json!({}) || *value == json!([]);
    let spec = |object: &Value| tiphys_spec::parse::<ApplicationSpec>(&object["spec"]).ok();
    let step = |path: &[&str]| {
        let (before, after, pointer) = (stored.at(path), next.at(path), format!("/{}", path.join("/")));
        match path {
            _ if before == after || (is_empty(before) && is_empty(after)) => None,
            ["spec"] if spec(stored).is_some_and(|before| Some(before) == spec(&next)) => None,
            _ if is_empty(after) => Some(remove(&pointer)),
            _ => Some(put(&pointer, after.clone())),
        }
    };
    DECLARED.into_iter().filter_map(step).collect()
}

async fn validate(call: &Call, draft: &Stored) -> Result<(), Status> {
    let checked = call.engine().validate(draft, call.request["validate"] != false).await;
    checked.map_err(|why| Status::invalid(format!("application spec for {} is invalid: {why}", draft.name())))
}

/// The steps that give the application the finalizer for the deletion that is asked for, and no rival of it.
fn finalizing(call: &Call, stored: &Stored) -> Result<Vec<Value>, Status> {
    let wanted = match (call.request["cascade"] != false, call.text("propagationPolicy").to_lowercase().as_str()) {
        (true, "") => Some(names::RESOURCES_FINALIZER),
        (true, "foreground") => Some(names::FOREGROUND_FINALIZER),
        (true, "background") => Some(names::BACKGROUND_FINALIZER),
        (true, other) => return Err(Status::invalid(format!("invalid propagation policy: {other}"))),
        (false, "") => None,
        (false, _) => return Err(Status::invalid("cannot set propagation policy when cascading is disabled")),
    };
    let object = stored.object();
    let present = object.items(&["metadata", "finalizers"]).iter().filter_map(Value::as_str);
    let (cascading, others): (Vec<&str>, Vec<&str>) = present.partition(|name| propagation_of(name).is_some());
    let stands = match wanted {
        // No finalizer can be added to what is being deleted.
        Some(_) if object["metadata"]["deletionTimestamp"].is_string() => true,
        Some(names::RESOURCES_FINALIZER) => !cascading.is_empty(),
        _ => cascading == wanted.as_slice(),
    };
    let finalizers = || put("/metadata/finalizers", others.iter().copied().chain(wanted).collect());
    Ok(Vec::from_iter((!stands).then(finalizers)))
}

pub(super) async fn delete(call: Call) -> Answer {
    let mut conflicts = Conflicts::over("the application");
    loop {
        let stored = rewrite(&call, "delete", |stored| std::future::ready(finalizing(&call, &stored))).await?;
        // Its owner may put the finalizer back at any time, so only a version with the right ones is deleted.
        if !finalizing(&call, &stored)?.is_empty() {
            conflicts.add()?;
            continue;
        }
        let (object, applications) = (stored.object(), collection(stored.namespace()));
        let version = object.text(&["metadata", "resourceVersion"]);
        let deleted = call.engine().client().delete_exactly(&applications, stored.name(), stored.uid(), version).await;
        if !conflicts.met(&deleted)? {
            deleted?;
            events::record(&call, &object, "ResourceDeleted", "deleted application");
            return Ok(json!({}).into());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_the_controller_added_is_neither_a_difference_nor_dropped() {
        let spec = json!({"project": "default", "destination": {"namespace": "a"}});
        let stored = json!({"spec": spec, "metadata": {"annotations": {names::NOTIFIED: "{}"},
            "finalizers": [names::POST_DELETE_FINALIZER, names::RESOURCES_FINALIZER]}});
        let mut sent = json!({"spec": spec, "metadata": {"labels": {}, "finalizers": [names::RESOURCES_FINALIZER]}});
        sent["spec"]["info"] = json!([]);
        assert_eq!(differences(&stored, sent.clone()), Vec::<Value>::new());

        sent["metadata"]["finalizers"].take();
        assert_eq!(differences(&stored, sent), [put("/metadata/finalizers", json!([names::POST_DELETE_FINALIZER]))]);
    }
}
