//! An Application as it is stored: packed between turns, and parsed for one.

use std::sync::Arc;
use std::time::Instant;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Map, Value};
use tiphys_object::{Digest, Fields, Name, Packed};
use tiphys_spec::{ApplicationSpec, ApplicationStatus, Operation, names, normalize_repo_url, parse};

/// One version of an Application.
pub(crate) struct Document {
    /// The instance name: `name` in the controller's namespace, and `namespace_name` elsewhere.
    pub name: Name,
    pub namespace: Name,
    pub bare_name: Name,
    pub uid: Name,
    pub order: u64,
    pub project: Name,
    pub dependencies: Vec<Name>,
    pub deleting: bool,
    /// Its annotations subscribe to notifications.
    pub subscribes: bool,
    /// A digest of its repositories and its cluster, which are what a turn may have to wait for.
    pub route: Digest,
    pub tracks: Box<[Track]>,
    /// It has an operation, a refresh or a deletion to see to.
    pub is_asked: bool,
    /// A digest of everything that a turn reads. Other annotations, and labels, may change as they like.
    pub fingerprint: Digest,
    pub received: Instant,
    /// Without `managedFields`, which nobody reads.
    pub body: Packed,
    /// Its line in a list, as JSON.
    pub summary: Box<str>,
}

/// One source, in digests.
pub(crate) struct Track {
    pub repository: Digest,
    /// Its `targetRevision`.
    pub asked: Digest,
    /// The revision in the status, unless the application is not being compared.
    pub reached: Option<Digest>,
}

impl Document {
    pub fn new(object: &mut Value, home: &str) -> Arc<Self> {
        object.pull(&["metadata", "managedFields"]);
        let metadata = &object["metadata"];
        let annotations = metadata["annotations"].as_object().into_iter().flatten();
        let ours: Vec<_> = annotations
            .filter(|(key, _)| key.starts_with("argocd.argoproj.io/") || key.starts_with("tiphys.dev/"))
            .collect();
        let namespace = metadata.text(&["namespace"]);
        let qualified = |listed: &Name| {
            let (namespace, name) = listed.split_once('/').unwrap_or((namespace, listed));
            instance(namespace, name, home)
        };
        let parts = ["spec", "status", "operation"].map(|part| &object[part]);
        Arc::new(Self {
            name: instance_of(object, home),
            namespace: namespace.into(),
            bare_name: metadata.text(&["name"]).into(),
            uid: metadata.text(&["uid"]).into(),
            order: metadata.text(&["resourceVersion"]).parse().unwrap_or_default(),
            project: Some(object.text(&["spec", "project"]))
                .filter(|name| !name.is_empty())
                .unwrap_or("default")
                .into(),
            dependencies: tiphys_plan::dependencies(&metadata["annotations"]).iter().map(qualified).collect(),
            route: route(&object["spec"]),
            tracks: tracks(object),
            is_asked: object["operation"].is_object()
                || metadata["deletionTimestamp"].is_string()
                || object.annotation(names::REFRESH).is_some(),
            deleting: metadata["deletionTimestamp"].is_string(),
            subscribes: tiphys_notify::subscribes(object),
            fingerprint: Digest::of(&(parts, ours, &metadata["finalizers"], &metadata["deletionTimestamp"])),
            received: Instant::now(),
            body: Packed::new(object),
            summary: crate::summary::of(object).into(),
        })
    }

    /// The rest of the text is only skipped over.
    pub fn spec(&self) -> Result<ApplicationSpec, String> {
        #[derive(Default, Deserialize)]
        struct Head {
            spec: Value,
        }
        spec_of(&serde_json::from_slice::<Head>(&self.body.json()).unwrap_or_default().spec)
    }
}

fn spec_of(spec: &Value) -> Result<ApplicationSpec, String> {
    parse(spec).map_err(|error| format!("spec.{error}"))
}

fn sources(spec: &Value) -> &[Value] {
    Some(spec.items(&["sources"]))
        .filter(|sources| !sources.is_empty())
        .unwrap_or(std::slice::from_ref(&spec["source"]))
}

fn route(spec: &Value) -> Digest {
    let urls = Vec::from_iter(sources(spec).iter().map(|source| &source["repoURL"]));
    Digest::of(&(urls, &spec["destination"]["server"], &spec["destination"]["name"]))
}

fn tracks(object: &Value) -> Box<[Track]> {
    let sync = &object["status"]["sync"];
    let is_compared = sync["status"] != "Unknown" && object.annotation(names::SKIP_RECONCILE) != Some("true");
    let track = |(position, source): (usize, &Value)| {
        let reached = sync["revisions"].get(position).unwrap_or(&sync["revision"]).as_str().unwrap_or_default();
        Track {
            repository: Digest::of(&normalize_repo_url(source.text(&["repoURL"]))),
            asked: Digest::of(Some(source.text(&["targetRevision"])).filter(|it| !it.is_empty()).unwrap_or("HEAD")),
            reached: is_compared.then(|| Digest::of(reached)),
        }
    };
    sources(&object["spec"]).iter().enumerate().map(track).collect()
}

pub(crate) fn instance_of(object: &Value, home: &str) -> Name {
    instance(object.text(&["metadata", "namespace"]), object.text(&["metadata", "name"]), home)
}

pub(crate) fn instance(namespace: &str, name: &str, home: &str) -> Name {
    if namespace == home { name.into() } else { format!("{namespace}_{name}").into() }
}

/// An Application, parsed.
pub(crate) struct App {
    pub raw: Value,
    /// Empty if it cannot be read, and then `flaw` says why.
    pub spec: ApplicationSpec,
    pub flaw: Option<String>,
    pub status: ApplicationStatus,
    pub operation: Option<Operation>,
    pub received: Instant,
}

impl App {
    pub fn read(document: &Document) -> Self {
        Self::of(document.body.unpack(), document.received)
    }

    pub fn of(raw: Value, received: Instant) -> Self {
        let (spec, flaw) = match spec_of(&raw["spec"]) {
            Ok(spec) => (spec, None),
            Err(error) => (ApplicationSpec::default(), Some(error)),
        };
        let operation = raw["operation"].is_object().then(|| parse(&raw["operation"]).unwrap_or_default());
        Self { spec, flaw, status: status_of(&raw), operation, received, raw }
    }

    pub fn annotations(&self) -> &Value {
        self.raw.at(&["metadata", "annotations"])
    }

    pub fn finalizers(&self) -> Vec<String> {
        self.raw.items(&["metadata", "finalizers"]).iter().filter_map(Value::as_str).map(str::to_owned).collect()
    }

    pub fn refresh(&self) -> Option<&str> {
        self.raw.annotation(names::REFRESH)
    }

    pub fn deleted_at(&self) -> Option<Timestamp> {
        self.raw.text(&["metadata", "deletionTimestamp"]).parse().ok()
    }

    pub fn approved_at(&self) -> Option<Timestamp> {
        self.raw.annotation(names::DELETION_APPROVED)?.trim().parse().ok()
    }
}

/// A part of the status that cannot be read must not take the history or the inventory with it.
pub(crate) fn status_of(object: &Value) -> ApplicationStatus {
    parse(&object["status"]).unwrap_or_else(|_| {
        let parts = object["status"].as_object().into_iter().flatten().map(|(key, value)| (key.clone(), value.clone()));
        let readable = parts.filter(|part| parse::<ApplicationStatus>(&Value::from_iter([part.clone()])).is_ok());
        parse(&Value::Object(readable.collect::<Map<_, _>>())).unwrap_or_default()
    })
}
