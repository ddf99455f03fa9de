//! Manifests and diffs, as the engine's plan has them.

use std::collections::{BTreeSet, HashMap};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tiphys_engine::{Manifests, Reading, Subject, View};
use tiphys_object::{Fields, ObjectKey, Packed, is_secret, mask};
use tiphys_plan::{Action, Entry, Live, Reference, State};
use tiphys_spec::names;

use super::access::unplannable;
use super::operate::asked_sync;
use super::parts::spec_of;
use crate::call::{Answer, Call};
use crate::status::Status;

pub(super) async fn at_revision(call: Call) -> Answer {
    let stored = call.application("get")?;
    let sync = asked_sync(&call, &spec_of(&stored)?)?;
    let subject = if call.flag("noCache") { Subject::Afresh(&sync) } else { Subject::Sync(&sync) };
    listed(call.view(&stored).await?, subject).await
}

pub(super) async fn of_files(mut call: Call) -> Answer {
    let parts = call.request.as_array_mut().map(std::mem::take).unwrap_or_default();
    call.request = parts.first().map(|first| first["query"].clone()).unwrap_or_default();
    let stored = call.application("get")?;
    let mut archive = Vec::new();
    for part in parts {
        let decoded = BASE64_STANDARD.decode_vec(part.text(&["chunk", "chunk"]), &mut archive);
        decoded.map_err(|error| Status::invalid(format!("chunk: {error}")))?;
    }
    if hex::encode(Sha256::digest(&archive)) != call.text("checksum") {
        return Err(Status::invalid("the files do not have the checksum that was announced"));
    }
    listed(call.view(&stored).await?, Subject::Archive(archive)).await
}

async fn listed(mut view: View, subject: Subject<'_>) -> Answer {
    let Manifests { desired, revisions, source_types } = view.manifests(subject).await.map_err(unplannable)?;
    let sensitive = &view.policy().settings.sensitive_annotations;
    let texts = desired.targets.iter().map(|target| {
        let mut manifest = target.body.unpack();
        mask(&mut [&mut manifest], sensitive);
        manifest.to_string()
    });
    let mut reply = Value::from_iter([("manifests", texts.collect::<Value>())]);
    if let ([revision], [tool]) = (&revisions[..], &source_types[..]) {
        (reply["revision"], reply["sourceType"]) = (json!(revision), json!(tool));
    }
    Ok(reply.into())
}

pub(super) async fn managed(call: Call) -> Answer {
    let mut view = call.view(&call.application("get")?).await?;
    let (policy, manifests) = (view.policy().clone(), view.manifests(Subject::Current).await.map_err(unplannable)?);
    let is_kept_in_list = |entry: &Entry| matches!(entry.action, Action::Hold(_)) && call.text("name").is_empty();
    let is_wanted = |entry: &Entry| {
        let ObjectKey { kind, namespace, name } = &entry.key;
        let asked = [("group", &kind.group), ("kind", &kind.kind), ("namespace", namespace), ("name", name)];
        let is_shown = !is_kept_in_list(entry) || entry.visible(&policy).is_some();
        is_resource(entry) && is_shown && asked.iter().all(|(field, value)| ["", value].contains(&call.text(field)))
    };
    let item = |reading| {
        let Reading { entry, comparison: mut it } = known(reading)?;
        // The stock CLI's diff shows whatever has no target as a deletion, unless it takes it for a hook.
        for state in [&mut it.before, &mut it.after].into_iter().filter(|_| is_kept_in_list(&entry)) {
            state.put(&["metadata", "annotations", names::HOOK], "Kept".into());
        }
        let states = [
            ("targetState", it.target),
            ("liveState", it.live),
            ("normalizedLiveState", it.before),
            ("predictedLiveState", it.after),
        ];
        Ok(match policy.permit(&entry.key) {
            Ok(()) => item(&entry.key, entry.live.as_deref(), it.modified, states),
            Err(_) => item(&entry.key, None, false, states),
        })
    };
    let items: Result<Value, Status> = view.compare(&manifests, is_wanted).await.map(item).collect();
    Ok(Value::from_iter([("items", items?)]).into())
}

/// Compares the client's manifests with the objects as they are now, whatever it says of those.
pub(super) async fn diff(call: Call) -> Answer {
    let mut view = call.view(&call.application("get")?).await?;
    let current = view.manifests(Subject::Current).await.unwrap_or_default().desired;
    let mut sent = Vec::new();
    for (position, text) in call.texts("targetManifests").enumerate().filter(|(_, text)| !matches!(*text, "" | "null"))
    {
        let manifest: Value = serde_json::from_str(text).map_err(|error| {
            Status::invalid(format!("targetManifests[{position}] is not JSON at column {}", error.column()))
        })?;
        // A client has only masks of a Secret's values, and must not be able to try out guesses.
        sent.extend(match is_secret(&manifest) {
            true => current.get(&ObjectKey::of(&manifest)).map(|target| target.body.clone()),
            false => Some(Packed::new(&manifest)),
        });
    }
    let named = Vec::from_iter(call.parse::<Vec<Reference>>("liveResources")?.iter().map(Reference::key));
    let (policy, sent) = (view.policy().clone(), view.prepared(&sent).desired);
    let keys = sent.targets.iter().map(|target| &target.key).chain(&named);
    // These are neither watched nor tried, and keep their place with an item that says nothing.
    let forbidden = BTreeSet::from_iter(keys.filter(|key| policy.permit(key).is_err()));
    let permitted = sent.targets.iter().filter(|target| !forbidden.contains(&target.key));
    let manifests = view.prepared(&Vec::from_iter(permitted.map(|target| target.body.clone())));
    let places: HashMap<&ObjectKey, usize> = named.iter().zip(0..).collect();
    let is_wanted = |entry: &Entry| {
        let is_asked_for = entry.target.is_some() || places.contains_key(&entry.key);
        is_resource(entry) && is_asked_for && !forbidden.contains(&entry.key)
    };
    let readings = view.compare(&manifests, is_wanted).await;
    let placed = |key: &ObjectKey, live: Option<&Live>, modified, before, after| {
        let place = places.get(key).copied().unwrap_or(usize::MAX);
        (place, item(key, live, modified, [("liveState", before), ("targetState", after)]))
    };
    let compared = readings.map(|reading| {
        let Reading { entry, comparison: it } = known(reading)?;
        let is_foreign = entry.live.as_ref().is_some_and(|live| live.instance() != Some(&policy.instance));
        // Naming an object is no way to read it.
        Ok(match is_foreign && current.get(&entry.key).is_none() {
            true => placed(&entry.key, None, true, Value::Null, it.target),
            false => placed(&entry.key, entry.live.as_deref(), it.modified, it.before, it.after),
        })
    });
    let silent = forbidden.iter().map(|key| placed(key, None, false, Value::Null, Value::Null));
    let mut items = compared.chain(silent.map(Ok)).collect::<Result<Vec<_>, Status>>()?;
    // The CLI pairs the items with its own by position.
    items.sort_by_key(|(place, _)| *place);
    let modified = items.iter().any(|(_, item)| item["modified"] == true);
    let items: Value = items.into_iter().map(|(_, item)| item).collect();
    Ok(Value::from_iter([("modified", modified.into()), ("items", items)]).into())
}

fn is_resource(entry: &Entry) -> bool {
    entry.state != State::Hook && !entry.auxiliary
}

/// An object that cannot be read would look like one that is to be created.
fn known(reading: Reading) -> Result<Reading, Status> {
    match &reading.entry.state {
        State::Unknown(why) if reading.entry.live.is_none() => Err(unplannable(why.to_string())),
        _ => Ok(reading),
    }
}

fn item(
    key: &ObjectKey,
    live: Option<&Live>,
    modified: bool,
    states: impl IntoIterator<Item = (&'static str, Value)>,
) -> Value {
    let ObjectKey { kind, namespace, name } = key;
    let version = live.map_or("", |live| live.resource_version.as_str());
    let names = [
        ("group", &*kind.group),
        ("kind", &kind.kind),
        ("namespace", namespace),
        ("name", name),
        ("resourceVersion", version),
    ];
    let names = names.into_iter().filter(|(_, value)| !value.is_empty()).map(|(field, value)| (field, value.into()));
    let states = states.into_iter().map(|(field, state)| (field, state.to_string().into()));
    names.chain(states).chain(modified.then_some(("modified", Value::Bool(true)))).collect()
}
