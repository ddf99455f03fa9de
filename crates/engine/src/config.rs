//! The settings, projects and Secrets that applications are judged by.

use std::collections::BTreeMap;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use secrecy::SecretSlice;
use serde_json::Value;
use tiphys_object::{Fields, Name, Packed, is_copy_annotation};
use tiphys_spec::{ClusterSpec, Clusters, Destination, DestinationError, ProjectSpec, Repositories, Settings, names};

/// The objects of one collection, by name.
pub type Objects = BTreeMap<Name, Packed>;

/// One consistent reading of the configuration. A part that did not change keeps its pointer.
#[derive(Clone, Default)]
pub struct Config {
    /// The keys of `argocd-cm` as they are written.
    pub written: Arc<BTreeMap<String, String>>,
    /// What the controller makes of them.
    pub settings: Arc<Settings>,
    /// Each project with the global ones added, or why it cannot be read.
    pub projects: Arc<BTreeMap<Name, Result<Arc<ProjectSpec>, String>>>,
    /// The tokens that each project's status lists.
    pub project_tokens: Arc<BTreeMap<Name, tiphys_spec::ProjectStatus>>,
    /// The generation of each project that has been read.
    pub project_generations: Arc<BTreeMap<Name, i64>>,
    /// The repositories and credentials that Secrets describe.
    pub repositories: Arc<Repositories>,
    /// The clusters that Secrets describe.
    pub clusters: Arc<Clusters>,
    /// The projects that are being deleted and wait for their applications.
    pub(crate) departing: Vec<Name>,
    /// The Secrets that are configuration, each with its `metadata` and `data`.
    pub secrets: Arc<Objects>,
    /// The ConfigMaps with authorities, host keys and signing keys.
    trusted: Arc<Objects>,
}

impl Config {
    pub(crate) fn set_projects(&mut self, stored: &Objects) {
        let objects: BTreeMap<&Name, Value> = stored.iter().map(|(name, packed)| (name, packed.unpack())).collect();
        let spec = |name: &str| {
            let object = objects.get(&Name::from(name))?;
            Some(
                tiphys_spec::parse::<ProjectSpec>(&object["spec"])
                    .map_err(|error| format!("project {name}: spec.{error}")),
            )
        };
        let complete = |name: &Name, object: &Value| {
            let mut project = spec(name).unwrap_or(Ok(ProjectSpec::default()))?;
            let globals = self.settings.global_projects.iter().filter(|global| global.project_name != *name);
            for global in globals.filter(|global| global.label_selector.matches(object.at(&["metadata", "labels"]))) {
                spec(&global.project_name).transpose()?.iter().for_each(|inherited| project.inherit(inherited));
            }
            let known =
                self.projects.get(name).and_then(|known| known.as_ref().ok()).filter(|known| ***known == project);
            Ok(known.cloned().unwrap_or_else(|| Arc::new(project)))
        };
        let departs = |object: &Value| {
            let metadata = &object["metadata"];
            metadata["deletionTimestamp"].is_string()
                && metadata.items(&["finalizers"]).iter().any(|it| it == names::RESOURCES_FINALIZER)
        };
        let tokens =
            |(name, object): (&&Name, &Value)| Some(((*name).clone(), tiphys_spec::parse(&object["status"]).ok()?));
        let generation =
            |(name, object): (&&Name, &Value)| Some(((*name).clone(), object["metadata"]["generation"].as_i64()?));
        self.project_tokens = Arc::new(objects.iter().filter_map(tokens).collect());
        self.project_generations = Arc::new(objects.iter().filter_map(generation).collect());
        self.departing =
            objects.iter().filter(|(_, object)| departs(object)).map(|(name, _)| (*name).clone()).collect();
        self.projects =
            Arc::new(objects.iter().map(|(name, object)| ((*name).clone(), complete(name, object))).collect());
    }

    /// A project with the global ones added, or why it cannot be had.
    pub fn project(&self, name: &str) -> Result<Arc<ProjectSpec>, String> {
        self.projects.get(name).ok_or_else(|| format!("the project {name} does not exist"))?.clone()
    }

    pub(crate) fn set_secrets(&mut self, stored: &Objects) {
        self.secrets = Arc::new(stored.clone());
        self.read_repositories();
    }

    pub(crate) fn set_trusted(&mut self, name: &str, stored: &Objects) {
        let trusted = Arc::make_mut(&mut self.trusted);
        trusted.remove(name);
        trusted.extend(stored.clone());
        self.read_repositories();
    }

    fn read_repositories(&mut self) {
        let secrets: Vec<Value> = self.secrets.values().map(Packed::unpack).collect();
        self.clusters = Arc::new(Clusters::parse(secrets.iter()));
        self.repositories = Arc::new(Repositories::parse(secrets.iter()).trusting(|name| self.trusted(name)));
    }

    /// The `data` of the ConfigMap with authorities, host keys or signing keys.
    pub fn trusted(&self, name: &str) -> BTreeMap<String, String> {
        self.trusted.get(name).map(|it| text_map(&it.unpack()["data"])).unwrap_or_default()
    }

    /// A value of `argocd-secret`, or the value that it refers to as `$key` or `$secret:key`.
    pub fn secret(&self, key: &str) -> Result<Option<SecretSlice<u8>>, String> {
        let read = |name: &str, key: &str| decoded(&self.secrets.get(name)?.unpack(), key);
        let Some(value) = read(names::SETTINGS_SECRET, key).filter(|value| !value.is_empty()) else { return Ok(None) };
        let referred = match value.strip_prefix(b"$").map(String::from_utf8_lossy) {
            Some(reference) => match reference.trim().split_once(':') {
                Some((name, inner)) => {
                    Some(read(name, inner).ok_or_else(|| format!("{key} refers to a Secret or key that is absent"))?)
                }
                None => read(names::SETTINGS_SECRET, reference.trim()),
            },
            None => None,
        };
        Ok(Some(referred.unwrap_or(value).into()))
    }

    /// The cluster that a destination names.
    pub fn cluster(&self, destination: &Destination) -> Result<Arc<ClusterSpec>, DestinationError> {
        self.clusters.resolve(destination, self.settings.in_cluster_enabled)
    }

    /// What the clusters generator and links may know of each cluster Secret.
    pub fn clusters(&self) -> Vec<tiphys_appset::Cluster> {
        let secrets = self.secrets.values().map(Packed::unpack);
        let describe = |secret: Value| {
            let text = |key| String::from_utf8_lossy(&decoded(&secret, key).unwrap_or_default()).trim().to_owned();
            let [name, server, project] = ["name", "server", "project"].map(text);
            let mut metadata = secret["metadata"].clone();
            if let Some(Value::Object(annotations)) = metadata.get_mut("annotations") {
                annotations.retain(|key, _| !is_copy_annotation(key));
            }
            tiphys_appset::Cluster { name, server, project, metadata }
        };
        secrets.filter(|secret| secret.label(names::SECRET_TYPE) == Some("cluster")).map(describe).collect()
    }

    /// Whether `cluster` is still described as it was.
    pub(crate) fn still_has(&self, cluster: &ClusterSpec) -> bool {
        let destination = Destination { server: cluster.server.clone(), ..Destination::default() };
        self.cluster(&destination).is_ok_and(|now| *now == *cluster)
    }

    /// The cluster Secrets that ask to be labelled with their cluster's version: the name, the cluster and the label.
    pub(crate) fn version_labels(&self) -> Vec<(Name, Arc<ClusterSpec>, String)> {
        let read = |(name, packed): (&Name, &Packed)| {
            let secret = Some(packed.unpack()).filter(|it| it.label(names::AUTO_LABEL_CLUSTER_INFO) == Some("true"))?;
            let server = String::from_utf8(decoded(&secret, "server")?).ok()?.trim().to_owned();
            let cluster = self.cluster(&Destination { server, ..Destination::default() }).ok()?;
            Some((name.clone(), cluster, secret.label(names::KUBERNETES_VERSION).unwrap_or_default().to_owned()))
        };
        self.secrets.iter().filter_map(read).collect()
    }

    pub(crate) fn has_same_clusters(&self, other: &Self) -> bool {
        self.clusters == other.clusters
    }
}

/// Other Secrets in the namespace are none of our business, and are not kept.
pub(crate) fn is_configuration(secret: &Value) -> bool {
    [names::SETTINGS_SECRET, names::SERVER_TLS_SECRET].contains(&secret.text(&["metadata", "name"]))
        || secret.label(names::SECRET_TYPE).is_some()
        || secret.label(names::PART_OF) == Some("argocd")
}

pub(crate) fn decoded(secret: &Value, key: &str) -> Option<Vec<u8>> {
    BASE64_STANDARD.decode(secret.at(&["data", key]).as_str()?).ok()
}

/// The strings of a map, such as a ConfigMap's `data`.
pub fn text_map(map: &Value) -> BTreeMap<String, String> {
    let entries = map.as_object().into_iter().flatten();
    entries.filter_map(|(key, value)| Some((key.clone(), value.as_str()?.to_owned()))).collect()
}
