//! Start, shared state, and shutdown.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures::future::OptionFuture;
use tiphys_cluster::{ApiError, Client, Cluster, Collection, ConnectError, Replica};
use tiphys_object::GroupKind;
use tiphys_plan::Lens;
use tiphys_render::Renderer;
use tiphys_spec::{Parameters, names};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::config::{Config, text_map};
use crate::events::Events;
use crate::metrics::Metrics;
use crate::notifications::Notifications;
use crate::pace::Pace;
use crate::registry::Registry;
use crate::repositories::Repositories;
use crate::sites::Sites;
use crate::stakes::Relay;

/// How long writes that are under way may take to finish at shutdown.
const GRACE: Duration = Duration::from_secs(10);

/// What the engine is started with.
pub struct Options {
    /// The namespace of the Applications and the settings.
    pub namespace: String,
    /// Where Git mirrors and render inputs go. It is only a cache.
    pub data_dir: PathBuf,
    /// Its name among the replicas that share the applications, if there may be others.
    pub candidate: Option<String>,
}

/// Why the engine cannot start.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    /// There is no cluster to talk to.
    #[error(transparent)]
    Connect(#[from] ConnectError),
    /// The cluster does not answer, or refuses.
    #[error("cannot {what} at {url}: {error}. Check that the kubeconfig names a running cluster and has the rights")]
    Cluster {
        /// What was tried.
        what: String,
        /// The API server.
        url: String,
        /// Its answer.
        error: ApiError,
    },
    /// A CRD is not installed.
    #[error("the cluster has no CRD for {0}. Install it with: tiphys crds | kubectl apply -f -")]
    NoCrd(&'static str),
    /// The namespace does not exist.
    #[error("the namespace {0} does not exist. Create it with: kubectl create namespace {0}")]
    NoNamespace(String),
    /// The data directory cannot be made.
    #[error("cannot use the data directory {0}: {1}. Choose another with --data-dir")]
    DataDir(PathBuf, std::io::Error),
}

/// The controller.
pub struct Engine {
    pub(crate) namespace: String,
    pub(crate) parameters: Parameters,
    pub(crate) config: watch::Sender<Arc<Config>>,
    pub(crate) informed: watch::Sender<bool>,
    pub(crate) replica: Option<Arc<Replica>>,
    /// The cluster that holds the Applications. As a destination it is one of `sites`, like any other.
    pub(crate) cluster: Arc<Cluster>,
    pub(crate) sites: Sites,
    pub(crate) connections: crate::connections::Connections,
    pub(crate) registry: Arc<Registry>,
    pub(crate) repositories: Repositories,
    pub(crate) renderer: Renderer,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) events: Events,
    pub(crate) notifications: Notifications,
    pub(crate) pace: Pace,
    pub(crate) workers: TaskTracker,
    pub(crate) stop: CancellationToken,
}

impl Engine {
    /// Connects and checks that the cluster is ready for it. Once `stop` is cancelled, it begins no more writes.
    pub async fn start(options: Options, stop: CancellationToken) -> Result<Arc<Self>, StartError> {
        let Options { namespace, data_dir, candidate } = options;
        let metrics = Arc::new(Metrics::default());
        let client = Client::connect(Arc::new(crate::metrics::count_request)).await?;
        let failed = |what: &str| {
            let (what, url) = (what.to_owned(), client.url().to_owned());
            move |error| StartError::Cluster { what, url, error }
        };
        let config = Config::default();
        let registry = Arc::new(Registry::default());
        let relay = Relay::new("", &registry, &metrics);
        let cluster = Cluster::open(client.clone(), Lens::in_cluster(config.settings.clone()), relay)
            .await
            .map_err(failed("read the cluster"))?;
        for kind in ["Application", "AppProject"] {
            cluster.discovery().is_namespaced(&GroupKind::new(names::GROUP, kind)).ok_or(StartError::NoCrd(kind))?;
        }
        let config_maps = Collection::new("v1", "configmaps", &namespace);
        let stored =
            client.get(&config_maps, names::PARAMETERS_CONFIG_MAP).await.map_err(failed("read the parameters"))?;
        let data = text_map(&stored.unwrap_or_default()["data"]);
        let parameters = Parameters::parse(&data);
        for parameter in Parameters::unsupported(&data) {
            tracing::warn!(key = parameter.key, problem = parameter.reason, "a parameter is not used");
        }
        for problem in &parameters.problems {
            tracing::warn!(key = problem.key, problem = problem.message, "a parameter is not used");
        }
        // Without the right to read namespaces, ours has to be taken on trust.
        if matches!(client.get(&Collection::new("v1", "namespaces", ""), &namespace).await, Ok(None)) {
            return Err(StartError::NoNamespace(namespace));
        }
        std::fs::create_dir_all(&data_dir).map_err(|error| StartError::DataDir(data_dir.clone(), error))?;
        let workers = TaskTracker::new();
        Ok(Arc::new(Self {
            repositories: Repositories::new(&data_dir, &parameters, registry.clone(), metrics.clone()),
            renderer: Renderer::new(data_dir.join("render")),
            config: watch::Sender::new(Arc::new(config)),
            informed: watch::Sender::new(false),
            events: Events::default(),
            pace: Pace::default(),
            notifications: Notifications::new(tiphys_notify::Notifier::new(workers.clone(), stop.clone())),
            workers,
            replica: candidate.map(|host| Replica::new(&client, &namespace, &host).into()),
            namespace,
            parameters,
            cluster,
            sites: Sites::default(),
            connections: Default::default(),
            registry,
            metrics,
            stop,
        }))
    }

    /// Works until it is stopped and the writes under way have ended.
    pub async fn run(self: &Arc<Self>) {
        let finished = async {
            self.stop.cancelled().await;
            self.workers.close();
            let drained = async {
                self.workers.wait().await;
                self.events.flush(self).await;
            };
            tokio::time::timeout(GRACE, drained).await.is_ok()
        };
        let mut is_drained = false;
        tokio::select! {
            drained = finished => is_drained = drained,
            () = self.share_applications() => {}
            () = self.follow_notifications() => {}
            _ = async { tokio::join!(self.follow_sets(), self.yield_to_argo_cd(), self.provide_default_project(), self.label_clusters()) } => {}
            _ = async { tokio::join!(self.follow_inputs(), self.poll(), self.follow_sidecars(), self.events.send(self)) } => {}
        }
        if is_drained {
            OptionFuture::from(self.replica.as_deref().map(Replica::resign)).await;
        } else {
            // A request that is cut off may still arrive, so the Lease has to run out.
            tracing::warn!("stopping with writes under way; their syncs go on at the next start");
        }
    }

    /// The metrics, in Prometheus's text format.
    pub fn metrics(self: &Arc<Self>) -> String {
        self.metrics.render(self)
    }

    /// The configuration as it is now.
    pub fn config(&self) -> Arc<Config> {
        self.config.borrow().clone()
    }

    /// The configuration, and every change to it.
    pub fn follow_config(&self) -> watch::Receiver<Arc<Config>> {
        self.config.subscribe()
    }

    /// Waits until the configuration and the Applications have been read once.
    pub async fn informed(&self) {
        let _ = self.informed.subscribe().wait_for(|informed| *informed).await.map(drop);
    }

    /// Whether they have.
    pub fn is_informed(&self) -> bool {
        *self.informed.borrow()
    }

    /// The names of the config management plugins that are running.
    pub fn plugins(&self) -> Vec<String> {
        self.renderer.plugins()
    }

    /// The namespace of the settings.
    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    /// The parameters that were read at the start.
    pub fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    /// The connection for what users ask, which passes no fence and does not queue behind syncs.
    pub fn client(&self) -> &Client {
        self.cluster.users_client()
    }

    pub(crate) fn collection(&self, plural: &str) -> Collection {
        Collection::new(names::API_VERSION, plural, &self.namespace)
    }
}

/// The time as a status stores it.
pub(crate) fn stamp() -> jiff::Timestamp {
    tiphys_plan::whole(jiff::Timestamp::now())
}
