//! Creating, previewing, approving and deleting sets.

use jiff::Timestamp;
use serde_json::{Value, json};
use tiphys_appset::Set;
use tiphys_object::Fields;
use tiphys_spec::{ApplicationSetSpec, names};

use super::{allows, allows_in, can_exist, collection, or_home, place, project, reference, stored};
use crate::call::{Answer, Call};
use crate::services::events;
use crate::status::{Code, Conflicts, Status};

/// What a client may declare of the set that it sent, if it may create that in every project that it names.
fn admit(call: &Call, field: &str) -> Result<Value, Status> {
    let sent = &call.request[field];
    let place @ [namespace, name] = [or_home(call, place(sent)[0]), place(sent)[1]];
    let mut object = json!({"apiVersion": names::API_VERSION, "kind": "ApplicationSet",
        "metadata": {"namespace": namespace, "name": name}, "spec": sent["spec"]});
    for field in ["labels", "annotations", "finalizers", "ownerReferences"] {
        sent["metadata"].get(field).into_iter().for_each(|value| object["metadata"][field] = value.clone());
    }
    if !allows(call, "create", &object) {
        return Err(Status::denied());
    }
    if !can_exist(call, place) {
        let hint = "it needs a valid name, and a namespace in which sets are enabled";
        return Err(Status::invalid(format!("the ApplicationSet {namespace}/{name} cannot exist: {hint}")));
    }
    let set = Set::read(&object);
    set.check().map_err(Status::invalid)?;
    let templated =
        "the API does not take a set with a templated `project`, whose rights cannot be checked: use kubectl";
    for project in set.projects().ok_or_else(|| Status::invalid(templated))? {
        if !allows_in(call, "create", project, place) {
            return Err(Status::denied());
        }
        call.engine().config().project(project).map_err(Status::invalid)?;
    }
    Ok(object)
}

async fn preview(call: &Call, set: &Value) -> Result<Vec<Value>, Status> {
    let confined = !allows_in(call, "create", "*", place(set));
    let previewed = call.engine().preview_set(set, confined).await;
    previewed.map_err(|why| Status::invalid(format!("unable to generate the Applications: {why}")))
}

pub(super) async fn generate(call: Call) -> Answer {
    Ok(json!({"applications": preview(&call, &admit(&call, "applicationSet")?).await?}).into())
}

pub(super) async fn create(call: Call) -> Answer {
    let mut wanted = admit(&call, "applicationset")?;
    if call.flag("dryRun") {
        let entry = |it: &Value| reference("Application", place(it));
        wanted["status"] = json!({"resources": preview(&call, &wanted).await?.iter().map(entry).collect::<Value>()});
        return Ok(wanted.into());
    }
    let [namespace, name] = place(&wanted);
    let (client, sets) = (call.engine().client(), collection(namespace));
    let mut conflicts = Conflicts::over("the ApplicationSet");
    loop {
        let (written, reason, message) = match client.get(&sets, name).await? {
            None => (client.create_by_hand(&sets, &wanted, false).await, "ResourceCreated", "created ApplicationSet"),
            Some(existing) => {
                let fields = merged(&existing, &wanted);
                let may_update = allows(&call, "update", &existing) && allows(&call, "update", &wanted);
                match (call.flag("upsert"), may_update) {
                    (true, true) => {}
                    _ if is_same(&existing, &fields) => return Ok(existing.into()),
                    (true, false) => return Err(Status::denied()),
                    (false, _) => {
                        let why = "existing ApplicationSet spec is different, use upsert flag to force update";
                        return Err(Status::invalid(why));
                    }
                }
                let version = existing.text(&["metadata", "resourceVersion"]);
                (client.edit(&sets, name, version, &fields).await, "ResourceUpdated", "updated ApplicationSet spec")
            }
        };
        if !conflicts.met(&written)? {
            let written = written?;
            events::record(&call, &written, reason, message);
            return Ok(written.into());
        }
    }
}

/// The fields of an upsert: the new spec, and the metadata of both.
fn merged(existing: &Value, wanted: &Value) -> [(&'static str, Value); 4] {
    let both = |field: &'static str| [existing, wanted].map(|set| &set["metadata"][field]);
    let map = |field| Value::Object(both(field).into_iter().filter_map(Value::as_object).flatten().map(own).collect());
    let [had, asked] = both("finalizers").map(|list| list.items(&[]));
    let finalizers = had.iter().chain(asked.iter().filter(|it| !had.contains(it))).cloned().collect();
    [
        ("/spec", wanted["spec"].clone()),
        ("/metadata/labels", map("labels")),
        ("/metadata/annotations", map("annotations")),
        ("/metadata/finalizers", finalizers),
    ]
}

fn own((key, value): (&String, &Value)) -> (String, Value) {
    (key.clone(), value.clone())
}

fn is_same(existing: &Value, [(_, spec), metadata @ ..]: &[(&str, Value); 4]) -> bool {
    let essence =
        |spec: &Value| tiphys_spec::parse::<ApplicationSetSpec>(spec).ok().map(|it| without_blanks(&json!(it)));
    let is_kept = |(pointer, value): &(&str, Value)| {
        existing.pointer(pointer).map_or(*value == json!({}) || *value == json!([]), |stored| stored == value)
    };
    essence(spec) == essence(&existing["spec"]) && metadata.iter().all(is_kept)
}

/// A spec without the empty fields that Go's clients add to every template. A list's elements are data.
fn without_blanks(value: &Value) -> Value {
    let field = |(key, value): (&String, &Value)| {
        let value = if key == "elements" { value.clone() } else { without_blanks(value) };
        let is_padding = ["template", "metadata", "spec", "destination"].contains(&key.as_str()) && value == json!({});
        (!is_padding && !value.is_null() && value != "").then(|| (key.clone(), value))
    };
    match value {
        Value::Object(map) => Value::Object(map.iter().filter_map(field).collect()),
        Value::Array(items) => items.iter().map(without_blanks).collect(),
        scalar => scalar.clone(),
    }
}

pub(super) async fn delete(call: Call) -> Answer {
    let set = stored(&call, "delete").await?;
    let ([namespace, name], uid) = (place(&set), set.text(&["metadata", "uid"]));
    call.engine().client().delete_by_hand(&collection(namespace), name, uid, json!({})).await?;
    call.api.deleted_sets.add(&set);
    events::record(&call, &set, "ResourceDeleted", "deleted ApplicationSet");
    Ok(json!({"project": project(&set)}).into())
}

pub(super) async fn approve(call: Call) -> Answer {
    let mut conflicts = Conflicts::over("the ApplicationSet");
    loop {
        let set = stored(&call, "update").await?;
        let refuse = |why| Code::FailedPrecondition.because(why);
        let change = Set::read(&set).withheld_change().ok_or_else(|| refuse("no deletion waits for an approval"))?;
        if !call.text("approval").contains(&change) {
            return Err(refuse(
                "another deletion is waiting: read the condition DeletionWithheld, and send its message",
            ));
        }
        let approval = json!({"metadata": {"resourceVersion": set["metadata"]["resourceVersion"],
            "annotations": {names::DELETION_APPROVED: Timestamp::now()}}});
        let [namespace, name] = place(&set);
        match call.engine().client().patch(&collection(namespace), name, &approval).await {
            written if conflicts.met(&written)? => {}
            written => {
                let written = written?;
                events::record(&call, &written, "ResourceUpdated", &format!("approved the deletion {change}"));
                return Ok(written.into());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clients_padding_is_no_difference() {
        let set = |generator: Value, policy: Value| {
            let template = json!({"spec": {"project": "default", "syncPolicy": policy}});
            json!({"metadata": {}, "spec": {"generators": [{"list": generator}], "template": template}})
        };
        let mut existing = set(json!({"elements": [{"a": ""}]}), json!({}));
        existing["metadata"]["labels"] = json!({"kept": "yes"});
        let same = |wanted: Value| is_same(&existing, &merged(&existing, &wanted));
        let padding = json!({"metadata": {}, "spec": {"destination": {}, "project": ""}});
        assert!(same(set(json!({"elements": [{"a": ""}], "template": padding}), json!({}))));
        assert!(!same(set(json!({"elements": [{}]}), json!({}))));
        assert!(!same(set(json!({"elements": [{"a": ""}]}), json!({"automated": {}}))));
        let mut labelled = existing.clone();
        labelled["metadata"]["labels"] = json!({"new": "yes"});
        assert!(!same(labelled));
    }
}
