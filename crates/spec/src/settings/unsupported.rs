//! The keys of the two ConfigMaps that nothing reads, and why.

use super::reader::Reader;
use crate::glob;

/// A setting that is in use and is not acted on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unsupported {
    /// The key.
    pub key: String,
    /// Why not.
    pub reason: &'static str,
}

/// Each reason with its keys, as globs. The first match counts.
type Reasons = [(&'static str, &'static str)];

const NO_API: &str = "not supported: the API and the UI have no such setting";
const NO_METRICS: &str = "not supported yet: the metrics are fixed";
const UNKNOWN: &str = "not a known key; check its spelling";

pub(super) const SETTINGS: &Reasons = &[
    (
        NO_API,
        "ui.* ga.* help.* statusbadge.* exec.* extension.* server.* resource.customLabels \
         application.allowedNodeLabels",
    ),
    ("not supported yet: events carry no labels", "resource.*cludeEventLabelKeys"),
    ("not supported yet: there is no source hydrator", "sourceHydrator.* commit.*"),
    ("not supported: the URL of a value file may use http and https", "helm.valuesFileSchemes"),
    ("not supported: the limits on webhooks are fixed", "webhook.*"),
    ("not supported: nothing is rendered again on a timer", "timeout.hard.reconciliation"),
    (
        "has no meaning here: a kind that cannot be listed affects only the applications that use it",
        "resource.respectRBAC",
    ),
    ("not read, nor by Argo CD 3: use Secrets", "repositories repository.credentials helm.repositories"),
    ("not read, nor by Argo CD 3: use a sidecar", "configManagementPlugins"),
    ("not used: no kustomize.path key names this version", "kustomize.buildOptions.*"),
];

pub(super) const PARAMETERS: &Reasons = &[
    ("has no meaning here: there is no Redis", "redis.* *.redis.* *.cache.expiration"),
    ("has no meaning here: logs are set by the flags of `tiphys serve`", "*.log.format *.log.level log.*"),
    ("not supported yet: there are no traces or profiles", "otlp.* *.profile.enabled"),
    (
        "not supported: only the controller's namespace configures notifications",
        "notificationscontroller.selfservice.*",
    ),
    ("has no meaning here: there is no separate notifications controller", "notificationscontroller.*"),
    ("not supported yet: there is no source hydrator", "hydrator.* commit.server commitserver.*"),
    ("not read by Tiphys: it is for Argo CD's Dex, which can keep running", "dexserver.*"),
    (NO_METRICS, "*.metrics.* *.enable.github.api.metrics"),
    (
        "has no meaning here: there is no separate repo-server",
        "repo.server *.repo.server.* reposerver.listen.* reposerver.disable.tls reposerver.tls.* *.grpc.*",
    ),
    (
        "has no meaning here: Tiphys divides its work and sets its pace by itself",
        "*.processors *.parallelism.limit controller.sharding.* controller.cluster.cache.* *.k8s.client.* \
         *.k8sclient.* *.k8s.tcp.* *.k8s.tls.* *.concurrent.reconciliations.max *.enable.leader.election \
         *.enable.dynamic.cluster.distribution",
    ),
    (NO_API, "server.*"),
    ("not supported: sources are fetched and rendered within fixed limits", "reposerver.*"),
    ("not supported: the backoff keys set the wait", "controller.self.heal.*"),
    ("not supported: the built-in behaviour holds", "controller.* applicationsetcontroller.*"),
];

/// The keys with a value that `reader` was never asked for.
pub(super) fn unread(reader: &Reader, reasons: &Reasons) -> Vec<Unsupported> {
    let is_read = |key: &str| reader.was_asked_for(key) || key.starts_with("resource.customizations.");
    let keys = reader.data.iter().filter(|(key, value)| !value.trim().is_empty() && !is_read(key));
    keys.map(|(key, _)| explain(key.clone(), reasons)).collect()
}

fn explain(key: String, reasons: &Reasons) -> Unsupported {
    let known = reasons.iter().find(|(_, keys)| keys.split_whitespace().any(|pattern| glob::matches(pattern, &key)));
    Unsupported { reason: known.map_or(UNKNOWN, |(reason, _)| reason), key }
}
