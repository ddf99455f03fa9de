//! The figures that are read off the engine when they are asked for. They are written out one by one, since
//! thousands of applications have a hundred thousand.

use std::fmt;
use std::sync::Arc;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, MetricEncoder, NoLabelSet};
use prometheus_client::metrics::MetricType::{self, Counter, Gauge};
use tiphys_cluster::{Cluster, Statistics};
use tiphys_spec::{ClusterSpec, normalize_repo_url, without_login};

use super::{Labels, labels};
use crate::Engine;
use crate::app::App;
use crate::config::Config;
use crate::handle::Handle;

/// A series: its name without `argocd_` and a counter's `_total`, its meaning, its type, and one subject's samples.
type Series<T> = (&'static str, &'static str, MetricType, fn(&T) -> Vec<(Labels, f64)>);

const OF_APPLICATIONS: [Series<Application>; 5] = [
    ("app_info", "An application and its state", Gauge, |app| vec![(app.with(app.state.clone()), 1.0)]),
    ("app_sync", "Operations that ended", Counter, Application::syncs),
    ("app_sync_duration_seconds", "How long they took in all", Counter, Application::sync_seconds),
    ("app_k8s_request", "Requests to the API server", Counter, Application::requests),
    ("app_orphaned_resources_count", "Orphans in the destination namespace", Gauge, |app| {
        vec![(app.with(Vec::new()), app.handle.counts.lock().orphans.unwrap_or_default() as f64)]
    }),
];

const OF_CLUSTERS: [Series<Site>; 5] = [
    ("cluster_info", "A cluster and its version", Gauge, |it| {
        it.sample([("name", &it.spec.name), ("k8s_version", &it.version)], 1)
    }),
    ("cluster_connection_status", "Whether the cluster answers", Gauge, |it| {
        it.sample([("k8s_version", &it.version)], it.statistics.connected.into())
    }),
    ("cluster_api_resources", "Kinds that are watched", Gauge, |it| it.sample([], it.statistics.kinds)),
    ("cluster_api_resource_objects", "Objects in the store", Gauge, |it| it.sample([], it.statistics.objects)),
    ("cluster_cache_age_seconds", "The age of the store", Gauge, |it| {
        it.sample([], it.statistics.age.as_secs() as usize)
    }),
];

const OF_THE_PROCESS: [Series<Arc<Engine>>; 1] =
    [("controller_active", "Whether this process holds a share, with no Argo CD running", Gauge, |engine| {
        vec![(Vec::new(), u8::from(engine.cluster.client().fence().open_shares() > 0).into())]
    })];

pub(super) struct Samples(pub Arc<Engine>);

impl fmt::Debug for Samples {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Samples")
    }
}

impl Collector for Samples {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let (engine, config) = (&self.0, self.0.config());
        // Each application is counted by one replica.
        let own = engine.registry.all().into_iter().filter(|handle| !engine.fence_of(&handle.name).is_foreign());
        write(&mut encoder, &OF_APPLICATIONS, &Vec::from_iter(own.map(|handle| Application::of(handle, &config))))?;
        write(&mut encoder, &OF_CLUSTERS, &Vec::from_iter(engine.sites.all().into_iter().map(Site::of)))?;
        write(&mut encoder, &OF_THE_PROCESS, std::slice::from_ref(engine))
    }
}

fn write<T>(encoder: &mut DescriptorEncoder, series: &[Series<T>], subjects: &[T]) -> fmt::Result {
    for (name, help, kind, samples) in series {
        let mut samples = subjects.iter().flat_map(samples).peekable();
        if samples.peek().is_none() {
            continue;
        }
        let mut family = encoder.encode_descriptor(name, help, None, *kind)?;
        for (labels, value) in samples {
            let mut sample: MetricEncoder = family.encode_family(&labels)?;
            match kind {
                Counter => sample.encode_counter::<NoLabelSet, _, f64>(&value, None)?,
                _ => sample.encode_gauge(&value)?,
            }
        }
    }
    Ok(())
}

struct Site {
    spec: Arc<ClusterSpec>,
    statistics: Statistics,
    /// Such as `1.34`.
    version: String,
}

impl Site {
    fn of((spec, cluster): (Arc<ClusterSpec>, Option<Arc<Cluster>>)) -> Self {
        let discovery = cluster.as_deref().map(Cluster::discovery).unwrap_or_default();
        let version = discovery.version.rsplit_once('.').map_or("", |(minor, _)| minor).to_owned();
        Self { spec, statistics: cluster.as_deref().map(Cluster::statistics).unwrap_or_default(), version }
    }

    fn sample<const N: usize>(&self, own: [(&'static str, &dyn fmt::Display); N], value: usize) -> Vec<(Labels, f64)> {
        vec![([labels([("server", &self.spec.server)]), labels(own)].concat(), value as f64)]
    }
}

struct Application {
    handle: Arc<Handle>,
    server: String,
    state: Labels,
}

impl Application {
    fn of(handle: Arc<Handle>, config: &Config) -> Self {
        let document = handle.document();
        let App { spec, status, operation, .. } = App::read(&document);
        let server =
            config.cluster(&spec.destination).map_or_else(|_| spec.destination.server.clone(), |it| it.server.clone());
        let repo = spec.sources().first().map(|source| normalize_repo_url(&without_login(&source.repo_url)));
        let doing = if document.deleting { "delete" } else { operation.map_or("", |_| "sync") };
        let state = labels([
            ("autosync_enabled", &spec.automated().is_some()),
            ("repo", &repo.unwrap_or_default()),
            ("dest_server", &server),
            ("dest_namespace", &spec.destination.namespace),
            ("sync_status", &status.sync.status),
            ("health_status", &status.health.status),
            ("operation", &doing),
        ]);
        Self { handle, server, state }
    }

    fn with(&self, own: Labels) -> Labels {
        let document = self.handle.document();
        let mut all =
            labels([("namespace", &document.namespace), ("name", &document.bare_name), ("project", &document.project)]);
        all.extend(own);
        all
    }

    fn syncs(&self) -> Vec<(Labels, f64)> {
        let syncs = self.handle.counts.lock().syncs.clone();
        Vec::from_iter(syncs.iter().map(|((phase, dry_run), count)| {
            let own = labels([("dest_server", &self.server), ("phase", phase), ("dry_run", dry_run)]);
            (self.with(own), f64::from(*count))
        }))
    }

    fn sync_seconds(&self) -> Vec<(Labels, f64)> {
        let seconds = Some(self.handle.counts.lock()).filter(|it| !it.syncs.is_empty()).map(|it| it.sync_seconds);
        Vec::from_iter(seconds.map(|seconds| (self.with(labels([("dest_server", &self.server)])), seconds)))
    }

    fn requests(&self) -> Vec<(Labels, f64)> {
        let requests = self.handle.counts.lock().requests.clone();
        Vec::from_iter(requests.iter().map(|((verb, kind, namespace, code, dry_run), count)| {
            let own = labels([
                ("server", &self.server),
                ("response_code", code),
                ("verb", verb),
                ("resource_kind", kind),
                ("resource_namespace", namespace),
                ("dry_run", dry_run),
            ]);
            (self.with(own), f64::from(*count))
        }))
    }
}
