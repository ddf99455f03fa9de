//! The connections to destination clusters: made when first needed, mended by themselves, and dropped with their Secret.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::json;
use tiphys_cluster::{Backoff, Cluster, Collection};
use tiphys_plan::Lens;
use tiphys_spec::{ClusterSpec, names};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use crate::Engine;
use crate::stakes::Relay;

const BACKOFF: Backoff = Backoff { first: Duration::from_secs(1), longest: Duration::from_secs(20) };
/// A cluster's applications have no status until the first attempt to connect ends.
const CONNECT_TIME: Duration = Duration::from_secs(15);
const RELABEL: Duration = Duration::from_secs(60);

/// The outcome of the latest attempt to connect, once there is one.
type Connection = Option<Result<Arc<Cluster>, String>>;

struct Site {
    spec: Arc<ClusterSpec>,
    connection: watch::Receiver<Connection>,
    _task: AbortOnDropHandle<()>,
}

/// By the cluster's address.
#[derive(Default)]
pub(crate) struct Sites(Mutex<HashMap<String, Site>>);

impl Sites {
    /// Each cluster in use, with its connection if it has one.
    pub fn all(&self) -> Vec<(Arc<ClusterSpec>, Option<Arc<Cluster>>)> {
        let sites = self.0.lock();
        sites.values().map(|site| (site.spec.clone(), site.connection.borrow().clone().and_then(Result::ok))).collect()
    }

    /// How the latest attempt to connect ended, if the cluster is in use.
    pub fn outcome(&self, spec: &ClusterSpec) -> Connection {
        self.0.lock().get(&spec.server).filter(|site| site.spec.has_login_of(spec))?.connection.borrow().clone()
    }

    pub fn retain(&self, keep: impl Fn(&ClusterSpec) -> bool) {
        self.0.lock().retain(|_, site| keep(&site.spec));
    }
}

/// Watches hold on to their cluster, so it has to be closed.
struct Closing(Arc<Cluster>);

impl Drop for Closing {
    fn drop(&mut self) {
        self.0.close();
    }
}

impl Engine {
    /// The cluster, or why the latest attempt to reach it failed.
    pub(crate) async fn connect(self: &Arc<Self>, spec: &Arc<ClusterSpec>) -> Result<Arc<Cluster>, String> {
        let changed = || format!("the Secret of cluster {} has just changed", spec.name);
        let mut connection = {
            let mut sites = self.sites.0.lock();
            if !sites.get(&spec.server).is_some_and(|site| Arc::ptr_eq(&site.spec, spec) || site.spec == *spec) {
                if !self.config().still_has(spec) {
                    return Err(changed());
                }
                let (sender, connection) = watch::channel(None);
                let task = AbortOnDropHandle::new(tokio::spawn(self.clone().tend(spec.clone(), sender)));
                sites.insert(spec.server.clone(), Site { spec: spec.clone(), connection, _task: task });
            }
            sites[&spec.server].connection.clone()
        };
        let outcome = connection.wait_for(Option::is_some).await.ok().and_then(|outcome| outcome.clone());
        outcome.unwrap_or_else(|| Err(changed()))
    }

    /// Keeps the version label of the cluster Secrets that ask for one current. It never returns.
    pub(crate) async fn label_clusters(self: &Arc<Self>) {
        let (client, secrets) = (self.cluster.client(), Collection::new("v1", "secrets", &self.namespace));
        let mut config = self.config.subscribe();
        loop {
            client.fence().opened().await;
            let labels = config.borrow_and_update().version_labels();
            for (name, spec, label) in &labels {
                let version = self.connect(spec).await.map(|cluster| format!("v{}", cluster.discovery().version));
                let Some(version) = version.ok().filter(|version| version != label) else { continue };
                let patch = json!({"metadata": {"labels": {names::KUBERNETES_VERSION: version}}});
                if let Err(error) = client.patch(&secrets, name, &patch).await {
                    tracing::warn!(secret = %name, %error, "cannot label the cluster with its version");
                }
            }
            tokio::select! {
                _ = config.changed() => {}
                () = tokio::time::sleep(RELABEL), if !labels.is_empty() => {}
            }
        }
    }

    async fn tend(self: Arc<Self>, spec: Arc<ClusterSpec>, connection: watch::Sender<Connection>) {
        let mut pause = None;
        let Closing(cluster) = &loop {
            match self.open(&spec).await {
                Ok(cluster) => break Closing(cluster),
                Err(error) => {
                    connection.send_replace(Some(Err(format!("cluster {} ({}): {error}", spec.name, spec.server))))
                }
            };
            BACKOFF.wait(&mut pause).await;
        };
        if connection.send_replace(Some(Ok(cluster.clone()))).is_some() {
            self.registry.wake_where("its cluster answered", |handle| {
                handle.policy().is_some_and(|policy| policy.cluster.server == spec.server)
            });
        }
        // The settings may have changed while it was being opened.
        cluster.set_settings(self.config().settings.clone());
        tokio::join!(cluster.follow_discovery(), cluster.find_tracked_kinds());
    }

    async fn open(&self, spec: &Arc<ClusterSpec>) -> Result<Arc<Cluster>, String> {
        let client = self.cluster.client().connect_to(spec).await?;
        let lens = Lens { settings: self.config().settings.clone(), cluster: spec.clone() };
        let opening = Cluster::open(client, lens, Relay::new(&spec.server, &self.registry, &self.metrics));
        tokio::time::timeout(CONNECT_TIME, opening)
            .await
            .map_err(|_| format!("the API server did not answer within {CONNECT_TIME:?}"))?
            .map_err(|error| error.message)
    }
}
