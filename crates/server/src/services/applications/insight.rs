//! The tree, the plan, and why an application is as it is.

use serde_json::json;
use tiphys_engine::Subject;

use super::access::{RESOURCE, rbac_name, unplannable};
use super::operate::{NO_ROLLBACK, asked_rollback, asked_sync, pin};
use super::parts::spec_of;
use crate::call::{Answer, Call};

pub(super) async fn tree(call: Call) -> Answer {
    Ok(call.view(&call.application("get")?).await?.tree().await.to_json().into())
}

pub(super) async fn why(call: Call) -> Answer {
    Ok(json!(call.engine().why(&call.application("get")?).await).into())
}

pub(super) async fn plan(call: Call) -> Answer {
    let stored = call.application("get")?;
    let (spec, mut view) = (spec_of(&stored)?, call.view(&stored).await?);
    if call.flag("deletion") {
        return Ok(json!(view.outline_deletion().await).into());
    }
    let history: Option<i64> = call.parse("historyId")?;
    let mut sync = history.map_or_else(|| asked_sync(&call, &spec), |id| asked_rollback(&call, &stored, id))?;
    sync.prune = call.request["prune"] != false;
    // Manifests of the caller's own could name any object in order to read it.
    sync.manifests.clear();
    let is_chosen = sync.revisions().iter().any(|revision| !revision.is_empty());
    let mut current = None;
    if history.is_none() {
        // A sync fetches, so it may find more than the status knows.
        let (_, revisions) = view.resolve(&sync).await.map_err(unplannable)?;
        current = view.manifests(Subject::Current).await.ok().filter(|current| current.revisions == revisions);
        pin(&mut sync, &spec, revisions);
    }
    let mut outline = match current {
        Some(current) => view.outline(&current, &sync).await,
        None => {
            let manifests = view.manifests(Subject::Sync(&sync)).await.map_err(unplannable)?;
            let may_sync = call.allows(RESOURCE, "sync", &rbac_name(&call, &stored));
            match is_chosen {
                true => view.outline_chosen(&manifests, &sync, may_sync).await,
                false => view.outline(&manifests, &sync).await,
            }
        }
    };
    outline.obstacles.extend((history.is_some() && spec.automated().is_some()).then(|| NO_ROLLBACK.to_owned()));
    Ok(json!(outline).into())
}
