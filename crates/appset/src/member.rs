//! An Application that exists, as a set sees it.

use serde_json::Value;
use tiphys_object::{Digest, Fields, Name, Packed};
use tiphys_spec::{ApplicationSpec, HealthCode, Source, SyncCode, parse};

use crate::application::{self, normalize_source};
use crate::{Origin, Set};

/// What a plan reads of one Application.
#[derive(Clone, Debug)]
pub struct Member {
    /// Its UID.
    pub uid: Name,
    /// Its resource version.
    pub version: Name,
    /// A digest of what a set writes.
    pub digest: Digest,
    pub(crate) body: Packed,
    pub(crate) owners: Vec<Value>,
    pub(crate) labels: Value,
    pub(crate) deleting: bool,
    pub(crate) sync: SyncCode,
    pub(crate) health: HealthCode,
    pub(crate) operation: Activity,
    /// Each source with the revision that the status is about. Empty if that is not about the present spec.
    pub(crate) compared: Vec<(Origin, String)>,
}

/// Where an Application stands with the sync to the revisions in its status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Activity {
    Untried,
    Asked,
    Running,
    Succeeded,
    Failed,
}

impl Member {
    /// Reads `object`, of which `body` is the packed form.
    pub fn read(object: &Value, body: Packed) -> Self {
        let (metadata, status) = (&object["metadata"], &object["status"]);
        let spec = application::normal_spec(&object["spec"]).unwrap_or_default();
        let (revisions, state) = (revisions(&status["sync"]), &status["operationState"]);
        let compared_to = &status["sync"]["comparedTo"];
        let is_current = sources(compared_to) == spec.sources()
            && parse(&compared_to["destination"]).as_ref() == Ok(&spec.destination)
            && revisions.len() == spec.sources().len();
        let was_tried = self::revisions(&state["syncResult"]) == revisions
            && sources(&state["syncResult"]) == spec.sources()
            && state["operation"]["sync"]["dryRun"] != true;
        let operation = match state.text(&["phase"]) {
            "Running" | "Terminating" => Activity::Running,
            _ if object["operation"].is_object() => Activity::Asked,
            "Succeeded" if was_tried => Activity::Succeeded,
            "Failed" | "Error" if was_tried => Activity::Failed,
            _ => Activity::Untried,
        };
        Self {
            uid: metadata.text(&["uid"]).into(),
            version: metadata.text(&["resourceVersion"]).into(),
            digest: application::digest(&application::stored_content(object)),
            body,
            owners: metadata.items(&["ownerReferences"]).to_vec(),
            labels: metadata["labels"].clone(),
            deleting: metadata["deletionTimestamp"].is_string(),
            sync: status.text(&["sync", "status"]).parse().unwrap_or_default(),
            health: status.text(&["health", "status"]).parse().unwrap_or_default(),
            operation,
            compared: if is_current { origins(&spec).zip(revisions).collect() } else { Vec::new() },
        }
    }

    /// Where its sources come from.
    pub fn origins(&self) -> impl Iterator<Item = &Origin> {
        self.compared.iter().map(|(origin, _)| origin)
    }

    pub(crate) fn controller(&self) -> Option<&Value> {
        self.owners.iter().find(|owner| owner["controller"] == true)
    }

    pub(crate) fn belongs_to(&self, set: &Set) -> bool {
        self.controller().is_some_and(|owner| owner["uid"] == *set.uid)
    }
}

fn origins(spec: &ApplicationSpec) -> impl Iterator<Item = Origin> {
    spec.sources().iter().map(|source| Origin {
        project: spec.project.as_str().into(),
        url: source.repo_url.clone(),
        chart: source.chart.as_str().into(),
        revision: source.target_revision.as_str().into(),
    })
}

fn one_or_many<'a>(holder: &'a Value, one: &str, many: &str) -> &'a [Value] {
    match (holder.get(one), holder.items(&[many])) {
        (Some(single), []) => std::slice::from_ref(single),
        (_, several) => several,
    }
}

fn revisions(holder: &Value) -> Vec<String> {
    one_or_many(holder, "revision", "revisions").iter().filter_map(Value::as_str).map(str::to_owned).collect()
}

fn sources(holder: &Value) -> Vec<Source> {
    let mut sources: Vec<_> = one_or_many(holder, "source", "sources").iter().flat_map(parse).collect();
    sources.iter_mut().for_each(normalize_source);
    sources
}
