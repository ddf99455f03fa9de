//! Prometheus metrics, under Argo CD's names.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, NoLabelSet, text};
use prometheus_client::metrics::MetricType;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;
use tiphys_cluster::{Cluster, Sent};
use tiphys_object::{GroupKind, Name};
use tiphys_source::RemoteRequest;
use tiphys_spec::{ClusterSpec, OperationPhase, names, normalize_repo_url};

use crate::Engine;
use crate::app::App;
use crate::config::Config;
use crate::handle::Handle;

/// A verb, resource, namespace and response code, and whether it was a dry run.
type RequestKind = (&'static str, Name, Name, u16, bool);
type Labels = Vec<(&'static str, String)>;
type Histograms = Family<Labels, Histogram, fn() -> Histogram>;

tokio::task_local! {
    /// The application that the task works for.
    pub(crate) static CURRENT: Arc<Handle>;
}

/// One application's counts, which go when it does.
#[derive(Default)]
pub(crate) struct AppCounts {
    requests: Vec<(RequestKind, u32)>,
    syncs: BTreeMap<(OperationPhase, bool), u32>,
    sync_seconds: f64,
    pub orphans: Option<usize>,
}

impl AppCounts {
    pub fn count_sync(&mut self, phase: OperationPhase, dry_run: bool, seconds: f64) {
        *self.syncs.entry((phase, dry_run)).or_default() += 1;
        self.sync_seconds += seconds;
    }
}

pub(crate) fn count_request(sent: Sent) {
    let key = (sent.verb, sent.resource.into(), sent.namespace.into(), sent.code, sent.dry_run);
    let _ = CURRENT.try_with(|handle| {
        let requests = &mut handle.counts.lock().requests;
        match requests.iter_mut().find(|(known, _)| *known == key) {
            Some((_, count)) => *count += 1,
            None => requests.push((key, 1)),
        }
    });
}

pub(crate) struct Metrics {
    reconciles: Histograms,
    events: Family<Labels, Counter>,
    git_requests: Family<Labels, Counter>,
    git_seconds: Histograms,
    oci_requests: Family<Labels, Counter>,
    oci_seconds: Histograms,
}

impl Default for Metrics {
    fn default() -> Self {
        let seconds =
            || Histograms::new_with_constructor(|| Histogram::new([0.1, 0.25, 0.5, 1.0, 2.0, 4.0, 10.0, 20.0]));
        Self {
            reconciles: Histograms::new_with_constructor(|| Histogram::new([0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0])),
            events: Family::default(),
            git_requests: Family::default(),
            git_seconds: seconds(),
            oci_requests: Family::default(),
            oci_seconds: seconds(),
        }
    }
}

impl Metrics {
    pub fn count_reconcile(&self, namespace: &str, server: &str, time: Duration) {
        self.reconciles
            .get_or_create(&labels([("namespace", &namespace), ("dest_server", &server)]))
            .observe(time.as_secs_f64());
    }

    pub fn count_event(&self, server: &str, kind: &GroupKind) {
        self.events.get_or_create(&labels([("server", &server), ("group", &kind.group), ("kind", &kind.kind)])).inc();
    }

    pub fn count_request(&self, request: &RemoteRequest) {
        let labels = labels([("repo", &request.repo), ("request_type", &request.request_type.as_str())]);
        let (count, seconds) = match request.request_type.is_git() {
            true => (&self.git_requests, &self.git_seconds),
            false => (&self.oci_requests, &self.oci_seconds),
        };
        count.get_or_create(&labels).inc();
        seconds.get_or_create(&labels).observe(request.duration.as_secs_f64());
    }

    pub fn render(&self, engine: &Arc<Engine>) -> String {
        let mut registry = Registry::with_prefix("argocd");
        // Present from the start, so that a rate over it begins at zero.
        drop(
            self.reconciles
                .get_or_create(&labels([("namespace", &engine.namespace), ("dest_server", &names::IN_CLUSTER_SERVER)])),
        );
        registry.register("app_reconcile", "Evaluations of applications, in seconds", self.reconciles.clone());
        registry.register("cluster_events", "Watch events received", self.events.clone());
        registry.register("git_request", "Requests to Git servers", self.git_requests.clone());
        registry.register("git_request_duration_seconds", "How long they took", self.git_seconds.clone());
        registry.register("oci_request", "Requests to OCI registries", self.oci_requests.clone());
        registry.register("oci_request_duration_seconds", "How long they took", self.oci_seconds.clone());
        engine.registry.sets.register_metrics(&mut registry);
        engine.notifications.notifier.register_metrics(&mut registry);
        registry.register_collector(Box::new(Samples::of(engine)));
        let mut output = String::new();
        let _ = text::encode(&mut output, &registry);
        output
    }
}

/// The name of a series, without `argocd_` and a counter's `_total`; what it means; whether it is a counter.
type Series = (&'static str, &'static str, bool);

const APP_INFO: Series = ("app_info", "An application and its state", false);
const SYNCS: Series = ("app_sync", "Operations that ended", true);
const SYNC_SECONDS: Series = ("app_sync_duration_seconds", "How long they took in all", true);
const REQUESTS: Series = ("app_k8s_request", "Requests to the API server", true);
const ORPHANS: Series = ("app_orphaned_resources_count", "Orphans in the destination namespace", false);
const ACTIVE: Series = ("controller_active", "Whether this process holds a share, with no Argo CD running", false);
const CLUSTER_INFO: Series = ("cluster_info", "A cluster and its version", false);
const CONNECTED: Series = ("cluster_connection_status", "Whether the cluster answers", false);
const KINDS: Series = ("cluster_api_resources", "Kinds that are watched", false);
const OBJECTS: Series = ("cluster_api_resource_objects", "Objects in the store", false);
const AGE: Series = ("cluster_cache_age_seconds", "The age of the store", false);

/// Figures that are read off the engine when they are asked for.
#[derive(Debug, Default)]
struct Samples(BTreeMap<Series, Vec<(Labels, f64)>>);

impl Samples {
    fn of(engine: &Engine) -> Self {
        let (mut samples, config) = (Self::default(), engine.config());
        // Each application is counted by one replica.
        let own = engine.registry.all().into_iter().filter(|handle| !engine.fence_of(&handle.name).is_foreign());
        own.for_each(|handle| samples.add_app(&config, &handle));
        engine.sites.all().iter().for_each(|(spec, cluster)| samples.add_cluster(spec, cluster.as_deref()));
        samples.add(ACTIVE, &Vec::new(), [], u8::from(engine.cluster.client().fence().open_shares() > 0).into());
        samples
    }

    fn add_cluster(&mut self, spec: &ClusterSpec, cluster: Option<&Cluster>) {
        let server = labels([("server", &spec.server)]);
        let statistics = cluster.map(Cluster::statistics).unwrap_or_default();
        let discovery = cluster.map(Cluster::discovery).unwrap_or_default();
        let version = discovery.version.rsplit_once('.').map_or("", |(minor, _)| minor);
        self.add(CLUSTER_INFO, &server, [("name", &spec.name), ("k8s_version", &version)], 1.0);
        self.add(CONNECTED, &server, [("k8s_version", &version)], u8::from(statistics.connected).into());
        self.add(KINDS, &server, [], statistics.kinds as f64);
        self.add(OBJECTS, &server, [], statistics.objects as f64);
        self.add(AGE, &server, [], statistics.age.as_secs() as f64);
    }

    fn add_app(&mut self, config: &Config, handle: &Handle) {
        let document = handle.document();
        let App { spec, status, operation, .. } = App::read(&document);
        let app =
            labels([("namespace", &document.namespace), ("name", &document.bare_name), ("project", &document.project)]);
        let server =
            config.cluster(&spec.destination).map_or_else(|_| spec.destination.server.clone(), |it| it.server.clone());
        let repo =
            spec.sources().first().map(|source| normalize_repo_url(&tiphys_spec::without_login(&source.repo_url)));
        let doing = if document.deleting { "delete" } else { operation.map_or("", |_| "sync") };
        let state: [(_, &dyn fmt::Display); _] = [
            ("autosync_enabled", &spec.automated().is_some()),
            ("repo", &repo.unwrap_or_default()),
            ("dest_server", &server),
            ("dest_namespace", &spec.destination.namespace),
            ("sync_status", &status.sync.status),
            ("health_status", &status.health.status),
            ("operation", &doing),
        ];
        self.add(APP_INFO, &app, state, 1.0);
        let counts = handle.counts.lock();
        for ((phase, dry_run), count) in &counts.syncs {
            self.add(SYNCS, &app, [("dest_server", &server), ("phase", phase), ("dry_run", dry_run)], (*count).into());
        }
        if !counts.syncs.is_empty() {
            self.add(SYNC_SECONDS, &app, [("dest_server", &server)], counts.sync_seconds);
        }
        for ((verb, kind, namespace, code, dry_run), count) in &counts.requests {
            let request: [(_, &dyn fmt::Display); _] = [
                ("server", &server),
                ("response_code", code),
                ("verb", verb),
                ("resource_kind", kind),
                ("resource_namespace", namespace),
                ("dry_run", dry_run),
            ];
            self.add(REQUESTS, &app, request, (*count).into());
        }
        self.add(ORPHANS, &app, [], counts.orphans.unwrap_or_default() as f64);
    }

    fn add<const N: usize>(
        &mut self,
        series: Series,
        common: &Labels,
        own: [(&'static str, &dyn fmt::Display); N],
        value: f64,
    ) {
        self.0.entry(series).or_default().push(([common.clone(), labels(own)].concat(), value));
    }
}

impl Collector for Samples {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        for ((name, help, is_counter), samples) in &self.0 {
            let mut series = encoder.encode_descriptor(
                name,
                help,
                None,
                if *is_counter { MetricType::Counter } else { MetricType::Gauge },
            )?;
            for (labels, value) in samples {
                let mut sample = series.encode_family(labels)?;
                if *is_counter {
                    sample.encode_counter::<NoLabelSet, _, f64>(value, None)
                } else {
                    sample.encode_gauge(value)
                }?;
            }
        }
        Ok(())
    }
}

fn labels<const N: usize>(pairs: [(&'static str, &dyn fmt::Display); N]) -> Labels {
    pairs.into_iter().map(|(key, value)| (key, value.to_string())).collect()
}
