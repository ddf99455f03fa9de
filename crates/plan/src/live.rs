//! A live object, reduced to what plans, health and trees read.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;
use tiphys_health::Health;
use tiphys_object::{Digest, Fields, GroupKind, Name, ObjectKey, Packed};
use tiphys_spec::{Claim, Directives, HealthStatus, names};

use crate::{Glance, Lens};

/// One object in a cluster.
#[derive(Clone, Debug)]
pub struct Live {
    /// Which object.
    pub key: ObjectKey,
    /// The API version, without the group, that it was read in.
    pub version: Name,
    /// Its UID.
    pub uid: Name,
    /// Its resource version.
    pub resource_version: Name,
    /// The resource version as a number that grows with time, or 0 if it is none.
    pub order: u64,
    /// Whose tracking mark it carries.
    pub claim: Option<Claim>,
    /// The [identities](Self::identity) of its owners.
    pub owners: Box<[Digest]>,
    /// Kubernetes or an operator made it from another object, whose marks it may have inherited.
    pub derived: bool,
    /// It is being deleted.
    pub deleting: bool,
    /// When it was created, in seconds since 1970.
    created: u32,
    /// How it is doing, once somebody has asked for a tree with its kind in it.
    pub glance: Option<Box<Glance>>,
    /// A pod's images.
    pub images: Box<[Name]>,
    /// The rest, kept only for objects that an application tracks or declares.
    pub detail: Option<Box<Detail>>,
}

/// The content of a managed object, and what follows from it.
#[derive(Clone, Debug)]
pub struct Detail {
    /// The whole object.
    pub body: Packed,
    /// What its annotations ask for.
    pub directives: Directives,
    /// Its health, if its kind has one.
    pub health: Option<Health>,
    /// It carries the hook finalizer.
    pub held: bool,
    /// Its controller has not confirmed the latest change, so the health may describe the state before.
    pub unconfirmed: bool,
    /// Where it can be reached from outside.
    pub urls: Box<[String]>,
    /// A digest of `spec` and `status`, where the health depends on nothing else but the generation.
    substance: Option<Digest>,
}

#[derive(Deserialize)]
struct Head {
    metadata: Metadata,
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    name: Name,
    namespace: Name,
    uid: Name,
    resource_version: Name,
    creation_timestamp: Option<Name>,
    deletion_timestamp: Option<Name>,
    owner_references: Option<Vec<Reference>>,
    annotations: Value,
    labels: Value,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Reference {
    uid: Name,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Pod {
    spec: PodSpec,
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
struct PodSpec {
    containers: Vec<Container>,
    init_containers: Vec<Container>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Container {
    image: Name,
}

impl Live {
    /// Reads an object's identity and relations, and skips the rest of its text.
    pub fn skim(kind: &GroupKind, version: &str, json: &str, lens: &Lens) -> Option<Self> {
        let Metadata {
            name,
            namespace,
            uid,
            resource_version,
            creation_timestamp,
            deletion_timestamp,
            owner_references,
            annotations,
            labels,
        } = serde_json::from_str::<Head>(json).ok()?.metadata;
        let key = ObjectKey { kind: kind.clone(), namespace, name };
        let owners: Box<[Digest]> =
            owner_references.iter().flatten().map(|owner| Digest::of(owner.uid.as_str())).collect();
        let derived = !owners.is_empty() || is_derived_without_owner(&key, &annotations);
        let marks = Value::from_iter([("annotations", annotations), ("labels", labels)]);
        let pod = if kind.pair() == ("", "Pod") {
            serde_json::from_str::<Pod>(json).unwrap_or_default()
        } else {
            Pod::default()
        };
        let containers = pod.spec.containers.into_iter().chain(pod.spec.init_containers);
        Some(Self {
            claim: lens.settings.tracking.claim(&key, &marks),
            key,
            version: version.into(),
            uid,
            order: resource_version.parse().unwrap_or_default(),
            resource_version,
            owners,
            derived,
            deleting: deletion_timestamp.is_some(),
            created: creation_timestamp
                .and_then(|text| text.parse::<Timestamp>().ok()?.as_second().try_into().ok())
                .unwrap_or_default(),
            glance: None,
            images: containers.map(|container| container.image).filter(|image| !image.is_empty()).collect(),
            detail: None,
        })
    }

    /// Adds the [`Detail`], from the text that was skimmed. `before` is the state that this one follows.
    pub fn read_whole(&mut self, json: &str, lens: &Lens, before: Option<&Self>) {
        let mut object: Value = serde_json::from_str(json).unwrap_or_default();
        let body = if self.name_kind(&mut object) { Packed::new(&object) } else { Packed::from_json(json) };
        let script = lens.settings.health_script(&self.key.kind);
        // Annotating a Deployment raises its generation, which is no rollout.
        let substance = (self.key.kind.pair() == ("apps", "Deployment") && script.is_none() && !self.deleting)
            .then(|| Digest::of(&(&self.uid, &object["spec"], &object["status"])));
        let unchanged = before
            .and_then(|live| live.detail.as_ref())
            .filter(|old| substance.is_some() && old.substance == substance);
        let generation = object.at(&["metadata", "generation"]);
        self.detail = Some(Box::new(Detail {
            body,
            directives: Directives::read(object.at(&["metadata", "annotations"])),
            health: unchanged.map_or_else(|| tiphys_health::assess(&object, script), |old| old.health.clone()),
            held: object.items(&["metadata", "finalizers"]).iter().any(|name| name == names::HOOK_FINALIZER),
            unconfirmed: !self.key.kind.is_built_in() && object.at(&["status", "observedGeneration"]) != generation,
            urls: crate::urls::external(&object).into(),
            substance,
        }));
    }

    /// Adds the [`Glance`], from the text that was skimmed, if a tree can hold the object for its owner's sake.
    pub fn read_glance(&mut self, json: &str, lens: &Lens) {
        if self.owners.is_empty() && self.detail.is_none() {
            return;
        }
        let mut object: Value = serde_json::from_str(json).unwrap_or_default();
        self.name_kind(&mut object);
        self.glance = Some(Box::new(Glance::of(&object, lens.settings.health_script(&self.key.kind))));
    }

    /// The items of a list do not say what they are. It tells whether this was one.
    fn name_kind(&self, object: &mut Value) -> bool {
        let is_nameless = object.get("kind").is_none();
        if is_nameless {
            object.put(&["apiVersion"], self.key.kind.api_version(&self.version).into());
            object.put(&["kind"], self.key.kind.kind.as_str().into());
        }
        is_nameless
    }

    /// When it was created.
    pub fn created(&self) -> Option<Timestamp> {
        Timestamp::from_second(self.created.into()).ok().filter(|_| self.created > 0)
    }

    /// The UID, in the form that indexes use.
    pub fn identity(&self) -> Digest {
        Digest::of(self.uid.as_str())
    }

    /// The application that it belongs to. A mark copied from another object does not count.
    pub fn instance(&self) -> Option<&str> {
        self.claim.as_ref().filter(|claim| claim.names_this_object).map(|claim| claim.instance.as_str())
    }

    /// Whether it belongs to an application in its own right.
    pub fn is_tracked_root(&self) -> bool {
        self.instance().is_some() && !self.derived
    }

    /// The whole object, or null if it was not kept.
    pub fn body(&self) -> Value {
        self.detail.as_ref().map(|detail| detail.body.unpack()).unwrap_or_default()
    }

    /// Its health, if it has one.
    pub fn health(&self) -> Option<&Health> {
        let glanced = || self.glance.as_ref()?.health.as_ref();
        self.detail.as_ref().map_or_else(glanced, |detail| detail.health.as_ref())
    }

    /// Its health as a status shows it.
    pub fn health_status(&self) -> Option<HealthStatus> {
        let Health { status, message, .. } = self.health()?;
        Some(HealthStatus { status: *status, message: message.clone(), last_transition_time: None })
    }

    /// What its annotations ask for.
    pub fn directives(&self) -> Option<&Directives> {
        self.detail.as_ref().map(|detail| &detail.directives)
    }

    /// Whether it carries the hook finalizer.
    pub fn is_held(&self) -> bool {
        self.detail.as_ref().is_some_and(|detail| detail.held)
    }
}

/// These inherit labels from the object that they were made for, and name no owner.
fn is_derived_without_owner(key: &ObjectKey, annotations: &Value) -> bool {
    match key.kind.pair() {
        ("", "Endpoints") => true,
        ("", "Secret") => annotations.get("kubernetes.io/service-account.uid").is_some(),
        ("", "PersistentVolumeClaim") => without_ordinal(&key.name).is_some(),
        ("operators.coreos.com", "ClusterServiceVersion") => annotations.get("olm.operatorGroup").is_some(),
        _ => false,
    }
}

/// A StatefulSet names its claims `<template>-<set>-<ordinal>`.
pub(crate) fn without_ordinal(name: &str) -> Option<&str> {
    name.rsplit_once('-')
        .filter(|(stem, ordinal)| stem.contains('-') && ordinal.parse::<u32>().is_ok())
        .map(|(stem, _)| stem)
}
