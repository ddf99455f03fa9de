//! An application's objects with everything that they own.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::{Value, json};
use tiphys_object::{Digest, Fields, Name, ObjectKey};
use tiphys_spec::HealthCode;

use crate::{Live, Reference};

/// What an application's users may see of a cluster.
#[derive(Clone, Debug, Default)]
pub struct Tree {
    /// Its own objects, and then what they own.
    pub nodes: Vec<Arc<Live>>,
    /// The objects in its namespace that belong to no application, and what they own.
    pub orphans: Vec<Arc<Live>>,
    /// What is declared and does not exist.
    pub missing: Vec<Reference>,
}

impl Tree {
    /// The object `key`, if it is in the tree or among its orphans.
    pub fn find(&self, key: &ObjectKey) -> Option<&Arc<Live>> {
        self.nodes.iter().chain(&self.orphans).find(|live| live.key == *key)
    }

    /// The tree as the API gives it.
    pub fn to_json(&self) -> Value {
        let missing = self.missing.iter().map(|object| {
            let mut node = without_blanks(object);
            node["health"] = json!({"status": HealthCode::Missing});
            node
        });
        let mut tree = json!({"nodes": nodes(&self.nodes).chain(missing).collect::<Value>()});
        if !self.orphans.is_empty() {
            tree["orphanedNodes"] = nodes(&self.orphans).collect();
        }
        tree
    }
}

fn nodes(objects: &[Arc<Live>]) -> impl Iterator<Item = Value> {
    let by_uid: HashMap<Digest, &Arc<Live>> = objects.iter().map(|live| (live.identity(), live)).collect();
    objects.iter().map(move |live| {
        let parents = live.owners.iter().filter_map(|owner| by_uid.get(owner)).map(|parent| reference(parent));
        let facts = live.glance.iter().flat_map(|glance| &glance.facts);
        let urls = live.detail.iter().flat_map(|detail| &detail.urls);
        let lists: [(&[&str], Vec<Value>); 4] = [
            (&["parentRefs"], parents.collect()),
            (&["info"], facts.map(|(name, value)| json!({"name": name, "value": value})).collect()),
            (&["images"], live.images.iter().map(Name::as_str).map(Value::from).collect()),
            (&["networkingInfo", "externalURLs"], urls.map(String::as_str).map(Value::from).collect()),
        ];
        let mut node = reference(live);
        for (path, items) in lists.into_iter().filter(|(_, items)| !items.is_empty()) {
            node.put(path, items.into());
        }
        node["resourceVersion"] = live.resource_version.as_str().into();
        live.created().into_iter().for_each(|at| node["createdAt"] = at.to_string().into());
        live.health_status().into_iter().for_each(|health| node["health"] = json!(health));
        node
    })
}

fn reference(live: &Live) -> Value {
    let mut reference = without_blanks(&Reference::new(&live.key, &live.version));
    reference["uid"] = live.uid.as_str().into();
    reference
}

fn without_blanks(Reference { group, version, kind, namespace, name }: &Reference) -> Value {
    let fields = [("group", group), ("version", version), ("kind", kind), ("namespace", namespace), ("name", name)];
    fields.into_iter().filter(|(_, value)| !value.is_empty()).map(|(field, value)| (field, value.as_str())).collect()
}
