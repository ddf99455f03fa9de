//! What the API asks about sets. None of it writes, so it needs no lead.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use serde_json::Value;
use tiphys_appset::Set;
use tiphys_object::{Fields, Name, Packed};
use tokio::sync::watch;

use super::fetch::{Fetched, Fetcher};
use super::{Document, Handle};
use crate::Engine;
use crate::app::instance_of;
use crate::engine::stamp;

impl Engine {
    /// The Applications that a set would make, in the order of its parameters.
    ///
    /// With `confined`, its generators see only the repositories, clusters and Secrets of its project.
    pub async fn preview_set(&self, object: &Value, confined: bool) -> Result<Vec<Value>, String> {
        let handle = Handle::new(instance_of(object, &self.namespace), object, Document::new(object).into());
        let (set, config, since) = (Set::read(object), self.config(), Some(Instant::now()));
        let fetcher = Fetcher { engine: self, handle: &handle, set: &set, config: &config, since, confined };
        let parameters = fetcher.parameters(&mut Fetched::default()).await?;
        let controller = self.parameters.sets.clone();
        let render =
            move || tiphys_appset::render(&set, &parameters, &controller, stamp()).map_err(|it| it.to_string());
        let rendered = tokio::task::spawn_blocking(render).await.map_err(|error| error.to_string())??;
        if let Some(fault) = rendered.faults.first() {
            return Err(fault.clone());
        }
        let mut wanted = Vec::from_iter(rendered.applications.values());
        wanted.sort_by_key(|desired| desired.position);
        let place = |mut application: Value| {
            application.put(&["metadata", "namespace"], handle.namespace.as_str().into());
            application
        };
        Ok(wanted.into_iter().map(|desired| place(desired.manifest())).collect())
    }

    /// Every set by its UID, with its resource version.
    pub fn sets(&self) -> BTreeMap<Name, (u64, Packed)> {
        let entry = |handle: Arc<Handle>| {
            let document = handle.document();
            (handle.uid.clone(), (document.order, document.body.clone()))
        };
        self.registry.sets.all().into_iter().map(entry).collect()
    }

    /// Changes whenever [`Self::sets`] may have.
    pub fn set_news(&self) -> watch::Receiver<()> {
        self.registry.sets.news.subscribe()
    }
}
