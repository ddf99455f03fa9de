//! Prometheus metrics, under Argo CD's names.

mod samples;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use prometheus_client::encoding::text;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;
use tiphys_cluster::Sent;
use tiphys_object::{GroupKind, Name};
use tiphys_source::RemoteRequest;
use tiphys_spec::{OperationPhase, names};

use self::samples::Samples;
use crate::Engine;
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
        registry.register_collector(Box::new(Samples(engine.clone())));
        let mut output = String::new();
        let _ = text::encode(&mut output, &registry);
        output
    }
}

fn labels<const N: usize>(pairs: [(&'static str, &dyn fmt::Display); N]) -> Labels {
    pairs.into_iter().map(|(key, value)| (key, value.to_string())).collect()
}
