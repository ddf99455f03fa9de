//! Which kinds a cluster serves.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use http::Method;
use serde_json::Value;
use tiphys_object::{Fields, GroupKind, Name};

use crate::client::Call;
use crate::{ApiError, Client, Collection};

const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
                          application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json";

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Served {
    plural: Name,
    pub namespaced: bool,
    pub watchable: bool,
    /// The preferred version first.
    pub versions: Vec<Name>,
}

/// The kinds and versions of one cluster at one time.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Discovery {
    /// The server's version as `1.34.3`.
    pub version: String,
    /// Every `group/version` and `group/version/Kind`, sorted.
    pub api_versions: Arc<[String]>,
    pub(crate) kinds: BTreeMap<GroupKind, Served>,
    /// Groups whose server does not answer, so that their kinds are unknown and not absent.
    pub(crate) stale: BTreeSet<Name>,
}

impl Client {
    /// The server's version as it gives it, such as `v1.34.3`.
    pub async fn version(&self) -> Result<String, ApiError> {
        let about = self.json(Call::new(Method::GET, &Collection::at("/version"), "")).await?;
        Ok(about.text(&["gitVersion"]).to_owned())
    }
}

impl Discovery {
    pub(crate) async fn fetch(client: &Client) -> Result<Self, ApiError> {
        let get = async |root: &str| {
            let collection = Collection::at(root);
            client.json(Call { accept: AGGREGATED, ..Call::new(Method::GET, &collection, "") }).await
        };
        let (about, core, groups) = tokio::try_join!(get("/version"), get("/api"), get("/apis"))?;
        let version = about.text(&["gitVersion"]).trim_start_matches('v').split(['-', '+']).next().unwrap_or_default();
        if groups["kind"] != "APIGroupDiscoveryList" {
            return Err(ApiError::unavailable(format!("Kubernetes {version} is too old: Tiphys needs 1.27 or later")));
        }
        let mut discovery = Self { version: version.to_owned(), ..Self::default() };
        let mut api_versions = BTreeSet::new();
        for group in core.items(&["items"]).iter().chain(groups.items(&["items"])) {
            for version in group.items(&["versions"]) {
                discovery.add(group.text(&["metadata", "name"]), version, &mut api_versions);
            }
        }
        discovery.api_versions = api_versions.into_iter().collect();
        Ok(discovery)
    }

    fn add(&mut self, group: &str, listed: &Value, api_versions: &mut BTreeSet<String>) {
        let version = listed.text(&["version"]);
        if listed["freshness"] == "Stale" {
            self.stale.insert(group.into());
        }
        let prefix = GroupKind::new(group, "").api_version(version);
        for resource in listed.items(&["resources"]) {
            let kind = resource.text(&["responseKind", "kind"]);
            if kind.is_empty() {
                continue;
            }
            let can = |verb: &str| resource.items(&["verbs"]).iter().any(|known| known == verb);
            let served = self.kinds.entry(GroupKind::new(group, kind)).or_insert_with(|| Served {
                plural: resource.text(&["resource"]).into(),
                namespaced: resource["scope"] == "Namespaced",
                watchable: can("list") && can("watch"),
                versions: Vec::new(),
            });
            served.versions.push(version.into());
            api_versions.insert(format!("{prefix}/{kind}"));
        }
        api_versions.insert(prefix);
    }

    /// Whether objects of `kind` live in namespaces, if the cluster serves it.
    pub fn is_namespaced(&self, kind: &GroupKind) -> Option<bool> {
        self.kinds.get(kind).map(|served| served.namespaced)
    }

    /// Whether the cluster serves `kind` in `version`.
    pub fn serves(&self, kind: &GroupKind, version: &str) -> bool {
        self.kinds.get(kind).is_some_and(|served| served.versions.iter().any(|known| known == version))
    }

    /// The kinds that can be watched in namespaces.
    pub fn namespaced_kinds(&self) -> impl Iterator<Item = &GroupKind> {
        self.kinds.iter().filter(|(_, served)| served.namespaced && served.watchable).map(|(kind, _)| kind)
    }

    /// Whether it shows what the CRD (`plural.group`) or the APIService (`version.group`) of this name defines.
    pub(crate) fn shows(&self, definition: &str) -> bool {
        let (first, group) = definition.split_once('.').unwrap_or_default();
        let of_group = self.kinds.range(GroupKind::new(group, "")..).take_while(|(kind, _)| kind.group == group);
        let mut names = of_group.flat_map(|(_, served)| served.versions.iter().chain([&served.plural]));
        !self.stale.contains(group) && names.any(|name| name == first)
    }

    pub(crate) fn is_defined_by(&self, kind: &GroupKind, crd: &str) -> bool {
        self.kinds.get(kind).is_some_and(|served| crd.split_once('.') == Some((&served.plural, &kind.group)))
    }

    pub(crate) fn collection(&self, kind: &GroupKind, version: &str, namespace: &str) -> Option<Collection> {
        let served = self.kinds.get(kind).filter(|_| self.serves(kind, version))?;
        let namespace = if served.namespaced { namespace } else { "" };
        Some(Collection::new(&kind.api_version(version), &served.plural, namespace))
    }
}
