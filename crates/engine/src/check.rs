//! What taking over from Argo CD would change. The fence stays closed, so nothing can be written.

mod compare;
mod notes;

use std::sync::Arc;

use futures::future::{join_all, try_join_all};
use futures::stream::{FuturesUnordered, StreamExt};
use serde_json::Value;
use tiphys_cluster::{Collection, Refusal};
use tiphys_notify::{CONFIG_MAP, Catalog, SECRET};
use tiphys_object::{Fields, Name, Packed};
use tiphys_spec::{Repositories, Settings, matches_namespace, names};

pub(crate) use self::compare::{Remark, Verdicts, deeds};
use crate::app::{Document, instance_of};
use crate::config::{Objects, is_configuration, text_map};
use crate::worker::Inspection;
use crate::{Engine, StartError};

const KINDS: [(&str, &str); 5] = [
    ("v1", "ConfigMap"),
    ("v1", "Secret"),
    (names::API_VERSION, "AppProject"),
    (names::API_VERSION, "Application"),
    (names::API_VERSION, "ApplicationSet"),
];

/// How much a finding matters, from most to least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weight {
    /// It works under Argo CD and would not under Tiphys.
    Breaks,
    /// Tiphys would create, update or delete something without being asked.
    Changes,
    /// The status would be another.
    Differs,
    /// The status would be another, on purpose.
    Deliberate,
    /// It is worth knowing.
    Note,
}

/// One thing that the check found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// How much it matters.
    pub weight: Weight,
    /// The kind of the object that it is about.
    pub kind: &'static str,
    /// That object's name, after its namespace if that is not the controller's.
    pub name: String,
    /// What was found.
    pub message: String,
}

/// The result of a check.
#[derive(Clone, Debug)]
pub struct Checked {
    /// How many Applications there are.
    pub applications: usize,
    /// How many ApplicationSets there are.
    pub sets: usize,
    /// By weight, and then by object.
    pub findings: Vec<Finding>,
}

impl Checked {
    /// Whether switching would change or break anything.
    pub fn would_change(&self) -> bool {
        self.findings.iter().any(|finding| finding.weight <= Weight::Changes)
    }
}

/// Why a check cannot be made.
#[derive(Debug, thiserror::Error)]
pub enum CheckError {
    /// The configuration cannot be read.
    #[error(transparent)]
    Unreadable(#[from] StartError),
    /// A clean result would only mislead.
    #[error("there is no Application or ApplicationSet in the namespace {0}. Name Argo CD's with --namespace")]
    Empty(String),
    /// An evaluation panicked.
    #[error("a fault in Tiphys ended the check; please report it: {0}")]
    Fault(#[from] tokio::task::JoinError),
}

impl Engine {
    /// Plans every application and set once, in place of [`Self::run`]. `progress` is told how many of how many are
    /// done.
    pub async fn check(self: &Arc<Self>, progress: &dyn Fn(usize, usize)) -> Result<Checked, CheckError> {
        let lists = try_join_all(KINDS.map(|(api_version, kind)| self.list(api_version, kind))).await?;
        let [config_maps, secrets, projects, applications, sets] = [0, 1, 2, 3, 4].map(|position| &lists[position]);
        if applications.is_empty() && sets.is_empty() {
            return Err(CheckError::Empty(self.namespace.clone()));
        }
        self.adopt_all(config_maps, secrets, projects);
        let config = self.config();
        let receive = |packed: &Packed| {
            let mut object = packed.unpack();
            self.registry.sets.notice(&object, true, &self.namespace);
            self.registry.receive(Document::new(&mut object, &self.namespace), &object, &config)
        };
        let handles: Vec<_> = applications.values().filter_map(receive).collect();

        // What one application would delete depends on what all the others declare, so all are planned first.
        let begin = |handle| tokio::spawn(Inspection::begin(self.clone(), handle));
        let mut beginning: FuturesUnordered<_> = handles.into_iter().map(begin).collect();
        let inspect =
            |(name, set): (&Name, &Packed)| tokio::spawn(self.clone().inspect_set(name.clone(), set.unpack()));
        let mut inspecting_sets: FuturesUnordered<_> = sets.iter().map(inspect).collect();
        let (mut inspections, mut findings) = (Vec::new(), Vec::new());
        let all = applications.len() + sets.len();
        loop {
            progress(all - beginning.len() - inspecting_sets.len(), all);
            tokio::select! {
                Some(inspection) = beginning.next() => inspections.push(inspection?),
                Some(inspected) = inspecting_sets.next() => {
                    let (name, remarks) = inspected?;
                    findings.extend(findings_on("ApplicationSet", &name, remarks));
                }
                else => break,
            }
        }
        for concluded in join_all(inspections.into_iter().map(|it| tokio::spawn(it.conclude()))).await {
            let (name, remarks) = concluded?;
            findings.extend(findings_on("Application", &name, remarks));
        }
        let stored = |list: &Objects, name: &str| list.get(name).map(Packed::unpack).unwrap_or_default();
        let data = text_map(&stored(config_maps, CONFIG_MAP)["data"]);
        let catalog = Catalog::parse(&data, crate::notifications::secret_values(&stored(secrets, SECRET)));
        for ((_, kind), list) in KINDS.into_iter().zip(&lists) {
            for (name, packed) in list {
                let object = packed.unpack();
                findings.extend(findings_on(kind, name, notes::notes(kind, &object)));
                findings.extend(findings_on(kind, name, notes::on_notifications(kind, &object, &catalog)));
            }
        }
        findings.sort_by(|a, b| (a.weight, a.kind, &a.name).cmp(&(b.weight, b.kind, &b.name)));
        Ok(Checked { applications: applications.len(), sets: sets.len(), findings })
    }

    async fn list(&self, api_version: &str, kind: &str) -> Result<Objects, StartError> {
        let elsewhere: &[String] = match kind {
            "Application" => &self.parameters.application_namespaces,
            "ApplicationSet" => &self.parameters.sets.namespaces,
            _ => &[],
        };
        let (client, plural) = (self.cluster.client(), kind.to_lowercase() + "s");
        let collection = Collection::new(api_version, &plural, if elsewhere.is_empty() { &self.namespace } else { "" });
        let mut objects = Objects::new();
        let mut keep = |json: &str| {
            let object: Value = serde_json::from_str(json).unwrap_or_default();
            let namespace = object.text(&["metadata", "namespace"]);
            let is_ours = match kind {
                "ApplicationSet" => self.has_sets_in(namespace),
                "Secret" => is_configuration(&object) || object.text(&["metadata", "name"]) == SECRET,
                _ => namespace == self.namespace || matches_namespace(elsewhere, namespace),
            };
            if is_ours {
                objects.insert(instance_of(&object, &self.namespace), Packed::from_json(json));
            }
        };
        match client.pages(&collection, &mut keep).await {
            // Only the CRD for sets can be absent by now.
            Err(error) if error.refusal != Refusal::NotFound => {
                Err(StartError::Cluster { what: format!("list the {plural}"), url: client.url().into(), error })
            }
            _ => Ok(objects),
        }
    }

    fn adopt_all(&self, config_maps: &Objects, secrets: &Objects, projects: &Objects) {
        let stored = config_maps.get(names::SETTINGS_CONFIG_MAP).map(Packed::unpack).unwrap_or_default();
        self.config.send_modify(|config| {
            let config = Arc::make_mut(config);
            config.settings = Arc::new(Settings::parse(&text_map(&stored["data"])));
            config.set_projects(projects);
            config.set_secrets(secrets);
            for name in [Repositories::AUTHORITIES, Repositories::KNOWN_HOSTS, Repositories::SIGNING_KEYS] {
                config.set_trusted(
                    name,
                    &config_maps.get(name).map(|it| (name.into(), it.clone())).into_iter().collect(),
                );
            }
        });
    }
}

fn findings_on(kind: &'static str, instance: &str, remarks: Vec<Remark>) -> impl Iterator<Item = Finding> + use<> {
    let name = instance.replace('_', "/");
    remarks.into_iter().map(move |(weight, message)| Finding { weight, kind, name: name.clone(), message })
}
