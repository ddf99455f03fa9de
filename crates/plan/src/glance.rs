//! What a tree shows of an object whose content is not kept.

use serde_json::Value;
use tiphys_health::Health;
use tiphys_object::{Fields, Name};
use tiphys_spec::HealthScript;

/// How an object is doing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Glance {
    /// Its health, if its kind has one.
    pub health: Option<Health>,
    /// Short facts, under the names that Argo CD's clients look for.
    pub facts: Box<[(&'static str, Name)]>,
}

impl Glance {
    pub(crate) fn of(object: &Value, script: Option<&HealthScript>) -> Self {
        let revision =
            object.annotation("deployment.kubernetes.io/revision").map(|it| ("Revision", format!("Rev:{it}")));
        let facts = if object["kind"] == "Pod" { pod_facts(object) } else { Vec::from_iter(revision) };
        let facts = facts.into_iter().filter(|(_, value)| !value.is_empty());
        Self {
            health: tiphys_health::assess(object, script),
            facts: facts.map(|(name, value)| (name, value.into())).collect(),
        }
    }

    pub(crate) fn fact(&self, name: &str) -> Option<&str> {
        self.facts.iter().find(|(known, _)| *known == name).map(|(_, value)| value.as_str())
    }
}

pub(crate) const STATUS_REASON: &str = "Status Reason";

fn pod_facts(pod: &Value) -> Vec<(&'static str, String)> {
    let containers = pod.items(&["status", "containerStatuses"]);
    let ready = containers.iter().filter(|container| container["ready"] == true).count();
    let restarts: u64 = containers.iter().filter_map(|container| container["restartCount"].as_u64()).sum();
    vec![
        (STATUS_REASON, status_reason(pod)),
        ("Node", pod.text(&["spec", "nodeName"]).to_owned()),
        ("Containers", format!("{ready}/{}", pod.items(&["spec", "containers"]).len())),
        ("Restart Count", if restarts > 0 { restarts.to_string() } else { String::new() }),
    ]
}

/// The word that `kubectl get pods` has under STATUS.
fn status_reason(pod: &Value) -> String {
    let halted = |list: &str| {
        let states = pod.items(&["status", list]).iter().map(|container| &container["state"]);
        let reasons = states.flat_map(|state| ["waiting", "terminated"].map(|how| state.text(&[how, "reason"])));
        reasons.into_iter().find(|reason| !matches!(*reason, "" | "Completed" | "PodInitializing"))
    };
    match (halted("initContainerStatuses"), halted("containerStatuses"), pod.text(&["status", "reason"])) {
        _ if pod["metadata"]["deletionTimestamp"].is_string() => "Terminating".into(),
        (Some(reason), ..) => format!("Init:{reason}"),
        (_, Some(reason), _) => reason.into(),
        (.., "") => pod.text(&["status", "phase"]).replace("Succeeded", "Completed"),
        (.., reason) => reason.into(),
    }
}
