//! Kubernetes events.

use jiff::Timestamp;
use serde_json::json;

use crate::{Client, Collection};

/// Leaves room for the time in an event's name.
const LONGEST_NAME: usize = 230;

/// Something that happened to an object.
pub struct Report<'a> {
    /// The object's API version, kind, namespace, name and UID.
    pub about: [&'a str; 5],
    /// Who reports it.
    pub component: &'a str,
    /// What happened, in a word.
    pub reason: &'a str,
    /// The same, in a sentence.
    pub message: &'a str,
    /// Whether something is wrong.
    pub warning: bool,
    /// When.
    pub at: Timestamp,
}

impl Client {
    /// Leaves an event on the object. Events are a courtesy, so a failure is only logged.
    pub fn report(&self, report: Report) -> impl Future<Output = ()> + use<> {
        let Report { about: [api_version, kind, namespace, name, uid], component, reason, message, warning, at } =
            report;
        let time = format!("{at:.0}");
        let event = json!({
            "metadata": {"name": format!("{}.{:x}", &name[..name.floor_char_boundary(LONGEST_NAME)], at.as_nanosecond())},
            "involvedObject": {"apiVersion": api_version, "kind": kind, "namespace": namespace, "name": name, "uid": uid},
            "source": {"component": component},
            "type": if warning { "Warning" } else { "Normal" },
            "reason": reason, "message": message, "count": 1, "firstTimestamp": time, "lastTimestamp": time,
        });
        let (client, events, name) = (self.clone(), Collection::new("v1", "events", namespace), name.to_owned());
        async move {
            if let Err(error) = client.create(&events, &event).await {
                tracing::warn!(name, %error, "cannot record an event");
            }
        }
    }
}
