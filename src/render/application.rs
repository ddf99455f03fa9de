//! Applications and ApplicationSets, as they are read from files and from what other Applications render.

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::Value;
use tiphys_object::{Digest, Fields, ObjectKey, Packed, yaml};
use tiphys_spec::{ApplicationSpec, Source, names};

/// A tree that goes past these is taken to have no end.
const MOST_LEVELS: usize = 32;
const MOST_NODES: usize = 20_000;

/// An Application or an ApplicationSet.
#[derive(Clone)]
pub struct Application {
    /// Its file and line.
    pub place: String,
    /// One that names no namespace is in `argocd`.
    pub key: ObjectKey,
    /// Empty for a set.
    pub spec: ApplicationSpec,
    pub generate_paths: String,
    /// Of all that decides what it renders.
    pub digest: Digest,
    manifest: Packed,
}

impl Application {
    pub fn new(object: &Value, place: &str) -> Result<Self> {
        let (kind, name) = (object.text(&["kind"]), object.text(&["metadata", "name"]));
        ensure!(!name.is_empty(), "the {kind}'s metadata.name is missing or is not text");
        let namespace = Some(object.text(&["metadata", "namespace"])).filter(|namespace| !namespace.is_empty());
        let key = ObjectKey::new(names::GROUP, kind, namespace.unwrap_or("argocd"), name);
        let of_set = (kind == "ApplicationSet").then(|| &object["spec"]);
        let spec: ApplicationSpec =
            if of_set.is_some() { Default::default() } else { tiphys_spec::parse(&object["spec"]).context("spec")? };
        let generate_paths = object.annotation(names::MANIFEST_GENERATE_PATHS).unwrap_or_default().to_owned();
        let digest = Digest::of(&(name, &spec, of_set.map(|spec| (spec, &key.namespace))));
        Ok(Self { place: place.to_owned(), key, spec, generate_paths, digest, manifest: Packed::new(object) })
    }

    pub fn name(&self) -> &str {
        &self.key.name
    }

    pub fn is_set(&self) -> bool {
        self.key.kind.kind == "ApplicationSet"
    }

    pub fn manifest(&self) -> Value {
        self.manifest.unpack()
    }

    /// Its sources or, for a set, the repositories that it names without a placeholder.
    pub fn named_sources(&self) -> Vec<Source> {
        if self.is_set() { super::sets::named_sources(&self.manifest()["spec"]) } else { self.spec.sources().to_vec() }
    }
}

/// Calls `take` with each document of a file, and its place.
pub fn each_document(file: &str, bytes: &[u8], mut take: impl FnMut(&Value, &str) -> Result<()>) -> Result<()> {
    let syntax = |error: yaml::YamlError| anyhow!("{file}:{}:{}: {}", error.line, error.column, error.cause);
    for document in yaml::documents(&yaml::decode(bytes).map_err(syntax)?) {
        let document = document.map_err(syntax)?;
        let place = format!("{file}:{}", document.line);
        take(&document.value, &place).context(place)?;
    }
    Ok(())
}

pub fn read(file: &str, bytes: &[u8]) -> Result<Vec<Application>> {
    let mut found = Vec::new();
    each_document(file, bytes, |document, place| collect(document, place, &mut found))?;
    Ok(found)
}

/// Objects of other kinds, such as the Application's project, are passed over.
pub fn collect(object: &Value, place: &str, found: &mut Vec<Application>) -> Result<()> {
    let kind = object.text(&["kind"]);
    ensure!(!kind.is_empty(), "the document's kind is missing");
    if kind.ends_with("List") {
        return object.items(&["items"]).iter().try_for_each(|item| collect(item, place, found));
    }
    let is_meant =
        object.at(&["spec", "destination"]).is_object() && object.text(&["apiVersion"]) == names::API_VERSION;
    ensure!(kind == "Application" || !is_meant, "the kind is {kind:?}; write Application");
    // Other projects have kinds of these names too.
    let is_foreign = object["apiVersion"].as_str().is_some_and(|version| !version.starts_with(names::GROUP));
    if matches!(kind, "Application" | "ApplicationSet") && !is_foreign {
        found.push(Application::new(object, place)?);
    }
    Ok(())
}

/// Refuses a tree that has grown to this depth and size.
pub fn check_size(level: usize, nodes: usize) -> Result<()> {
    ensure!(level <= MOST_LEVELS, "the tree is more than {MOST_LEVELS} levels deep");
    ensure!(nodes <= MOST_NODES, "the tree has more than {MOST_NODES} Applications");
    Ok(())
}
