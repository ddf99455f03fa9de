//! What this process may write: its shares of the applications, and nothing while Argo CD's controllers run.

use serde_json::Value;
use tiphys_cluster::{Collection, Fence, Heard, Share};
use tiphys_object::Fields;
use tokio::sync::{Semaphore, broadcast};
use tokio_util::task::AbortOnDropHandle;

use crate::Engine;
use crate::handle::Handle;

const CONTROLLERS: [&str; 2] = ["application-controller", "applicationset-controller"];
/// It stops only the notifications.
const NOTIFIER: &str = "notifications-controller";

impl Engine {
    /// What stands before every write to the application with this instance name, and to its objects.
    pub fn fence_of(&self, instance: &str) -> Fence {
        self.cluster.client().fence().of(Share::of(instance))
    }

    /// Sends a message to the other replicas, if there can be any.
    pub fn tell_replicas(&self, message: String) {
        self.replica.iter().for_each(|replica| replica.announce(message.clone()));
    }

    /// What other replicas tell from now on.
    pub fn hear_replicas(&self) -> Option<broadcast::Receiver<Heard>> {
        self.replica.as_ref().map(|replica| replica.listen())
    }

    /// Takes part in the sharing, and has the applications that go to another replica let go. It never returns.
    pub(crate) async fn share_applications(&self) {
        let fence = self.cluster.client().fence();
        let Some(replica) = self.replica.clone() else {
            fence.set_sole();
            return std::future::pending().await;
        };
        // On a task of its own, so that a long list of applications does not delay a renewal.
        let _task = AbortOnDropHandle::new(tokio::spawn(async move { replica.run().await }));
        loop {
            let moved = fence.moved();
            let has_gone = |handle: &Handle| handle.policy().is_some() && self.fence_of(&handle.name).is_foreign();
            self.registry.wake_where("it moved to another replica", has_gone);
            moved.await;
        }
    }

    /// Keeps the fence closed while a pod of Argo CD's controllers exists, or may. It never returns.
    pub(crate) async fn yield_to_argo_cd(&self) {
        let (mut had_rivals, mut had_notifier) = (false, None);
        let pods = Collection::new("v1", "pods", &self.namespace);
        let adopt = |all: &crate::config::Objects| {
            let mut rivals = all.clone();
            rivals.retain(|_, pod| has_role(&pod.unpack(), &CONTROLLERS));
            let has_notifier = all.values().any(|pod| has_role(&pod.unpack(), &[NOTIFIER]));
            if had_notifier.replace(has_notifier) != Some(has_notifier) {
                self.notifications.set_rival(has_notifier);
            }
            let pods = Vec::from_iter(rivals.keys().map(|name| name.as_str())).join(", ");
            if !rivals.is_empty() {
                tracing::warn!(
                    pods,
                    "Argo CD's controller is running, so Tiphys only observes; scale it to zero to switch"
                );
            } else if had_rivals {
                tracing::info!("Argo CD's controller is gone, so Tiphys takes over");
            }
            had_rivals = !rivals.is_empty();
            self.cluster.client().fence().set_alone(rivals.is_empty());
        };
        self.follow_objects(pods, &Semaphore::new(0), is_rival, adopt).await;
    }
}

fn is_rival(pod: &Value) -> bool {
    (has_role(pod, &CONTROLLERS) || has_role(pod, &[NOTIFIER]))
        && !matches!(pod.text(&["status", "phase"]), "Succeeded" | "Failed")
}

/// The install manifests, the Helm chart and the operator each label these pods in their own way.
fn has_role(pod: &Value, roles: &[&str]) -> bool {
    let mut labels =
        ["app.kubernetes.io/name", "app.kubernetes.io/component"].into_iter().filter_map(|key| pod.label(key));
    labels.any(|label| roles.iter().any(|role| label.ends_with(role)))
}
