//! Kubernetes events: those about an application or one of its resources, and the record of what callers did.

use jiff::Timestamp;
use serde_json::Value;
use tiphys_cluster::{Client, Collection, Report};
use tiphys_object::Fields;

use super::resources::not_part_of;
use super::shapes::list_of;
use crate::call::{Answer, Call, Handlers, handlers};

pub(super) const HANDLERS: Handlers = handlers!("application.ApplicationService": ListResourceEvents => of_application);

/// The events of one object. An empty namespace means all.
pub(super) async fn about(client: &Client, namespace: &str, uid: &str) -> Answer {
    let events = Collection::new("v1", "events", namespace).matching(&format!("involvedObject.uid={uid}"));
    Ok(list_of(client.list(&events).await?).into())
}

async fn of_application(call: Call) -> Answer {
    let stored = call.application("get")?;
    let [namespace, name, uid] = ["resourceNamespace", "resourceName", "resourceUID"].map(|field| call.text(field));
    if (name.is_empty() && uid.is_empty()) || uid == stored.uid() {
        return about(call.engine().client(), stored.namespace(), stored.uid()).await;
    }
    let mut view = call.view(&stored).await?;
    let tree = view.tree().await;
    let mut nodes = tree.nodes.iter().chain(&tree.orphans);
    let live = nodes.find(|it| it.uid == uid && it.key.name == name && it.key.namespace == namespace);
    about(view.cluster().users_client(), namespace, &live.ok_or_else(|| not_part_of(name, &stored))?.uid).await
}

/// Logs what the caller did to `object`, which is in the controller's cluster, and leaves an event on it.
pub(crate) fn record(call: &Call, object: &Value, reason: &str, message: &str) {
    let (metadata, kind) = (&object["metadata"], object.text(&["kind"]));
    let (name, namespace, user) = (metadata.text(&["name"]), metadata.text(&["namespace"]), call.caller.name());
    tracing::info!(kind, namespace, name, user, reason, "{message}");
    tokio::spawn(call.engine().client().report(Report {
        about: [object.text(&["apiVersion"]), kind, namespace, name, metadata.text(&["uid"])],
        component: "argocd-server",
        reason,
        message: &format!("{} {message}", if user.is_empty() { "Unknown user" } else { user }),
        warning: false,
        at: Timestamp::now(),
    }));
}
