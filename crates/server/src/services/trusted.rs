//! Writing the ConfigMaps with authorities, host keys and signing keys.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;
use tiphys_cluster::Collection;
use tiphys_engine::{Engine, text_map};
use tiphys_object::Fields;
use tiphys_spec::names;

use super::storage::catch_up;
use crate::status::{Conflicts, Status};

pub(super) type Texts = BTreeMap<String, String>;

/// Changes one, and makes it if it is absent.
///
/// `edit` gives the new `data` and an outcome. It is asked again if somebody else writes meanwhile.
pub(super) async fn edit_trusted<T, F: Future<Output = Result<(Texts, T), Status>>>(
    engine: &Engine,
    name: &str,
    edit: impl Fn(Texts) -> F,
) -> Result<T, Status> {
    let (client, config_maps) = (engine.client(), Collection::new("v1", "configmaps", engine.namespace()));
    let mut conflicts = Conflicts::over(name);
    loop {
        let stored = client.get(&config_maps, name).await?;
        let before = stored.as_ref().map(|it| text_map(&it["data"])).unwrap_or_default();
        let (data, outcome) = edit(before.clone()).await?;
        let written = match stored {
            _ if data == before => return Ok(outcome),
            Some(it) => {
                let version = it.text(&["metadata", "resourceVersion"]);
                client.edit(&config_maps, name, version, &[("/data", json!(data))]).await.map(drop)
            }
            None => {
                let metadata =
                    json!({"name": name, "labels": {"app.kubernetes.io/name": name, names::PART_OF: "argocd"}});
                let object = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data});
                client.create(&config_maps, &object).await
            }
        };
        match written {
            _ if conflicts.met(&written)? => continue,
            written => written?,
        }
        // Another's later write may be the first that the engine sees.
        catch_up(engine, |config| has_changes(&config.trusted(name), &before, &data)).await;
        return Ok(outcome);
    }
}

/// Whether every line that `after` adds to `before` is in `now`, and none that it removes.
fn has_changes(now: &Texts, before: &Texts, after: &Texts) -> bool {
    fn lines(data: &Texts) -> BTreeSet<(&str, &str)> {
        data.iter().flat_map(|(key, text)| text.lines().map(move |line| (&**key, line))).collect()
    }
    let (now, before, after) = (lines(now), lines(before), lines(after));
    after.symmetric_difference(&before).all(|line| now.contains(line) == after.contains(line))
}
