//! The names of annotations, labels, finalizers and well-known objects.

/// The API group of Applications, AppProjects and ApplicationSets.
pub const GROUP: &str = "argoproj.io";
/// Their API version, with the group.
pub const API_VERSION: &str = "argoproj.io/v1alpha1";
/// The address that stands for the controller's own cluster.
pub const IN_CLUSTER_SERVER: &str = "https://kubernetes.default.svc";
/// The name that stands for it.
pub const IN_CLUSTER_NAME: &str = "in-cluster";
/// The ConfigMap that [`Settings`](crate::Settings) are read from.
pub const SETTINGS_CONFIG_MAP: &str = "argocd-cm";
/// The ConfigMap that [`Parameters`](crate::Parameters) are read from.
pub const PARAMETERS_CONFIG_MAP: &str = "argocd-cmd-params-cm";
/// The Secret that holds the server's keys and the webhooks' secrets.
pub const SETTINGS_SECRET: &str = "argocd-secret";
/// The Secret that holds the API's certificate.
pub const SERVER_TLS_SECRET: &str = "argocd-server-tls";

/// Annotation on an object: the application that it belongs to.
pub const TRACKING_ID: &str = "argocd.argoproj.io/tracking-id";
/// Annotation on an object: the installation that it belongs to.
pub const INSTALLATION_ID: &str = "argocd.argoproj.io/installation-id";
/// Annotation on an object: its hook types.
pub const HOOK: &str = "argocd.argoproj.io/hook";
/// Annotation on a hook: when it is deleted.
pub const HOOK_DELETE_POLICY: &str = "argocd.argoproj.io/hook-delete-policy";
/// Annotation on an object: its wave.
pub const SYNC_WAVE: &str = "argocd.argoproj.io/sync-wave";
/// Annotation on an object: its sync options.
pub const SYNC_OPTIONS: &str = "argocd.argoproj.io/sync-options";
/// Annotation on an object or an application: its compare options.
pub const COMPARE_OPTIONS: &str = "argocd.argoproj.io/compare-options";
/// Annotation on a live object: `true` leaves it out of the application's health.
pub const IGNORE_HEALTHCHECK: &str = "argocd.argoproj.io/ignore-healthcheck";
/// Annotation on an object: `true` derives no addresses from it.
pub const IGNORE_DEFAULT_LINKS: &str = "argocd.argoproj.io/ignore-default-links";
/// The start of an annotation that holds an external address.
pub const LINK_PREFIX: &str = "link.argocd.argoproj.io/";
/// Annotation on an object: Helm's hook types.
pub const HELM_HOOK: &str = "helm.sh/hook";
/// Annotation on a Helm hook: its wave.
pub const HELM_HOOK_WEIGHT: &str = "helm.sh/hook-weight";
/// Annotation on a Helm hook: when it is deleted.
pub const HELM_HOOK_DELETE_POLICY: &str = "helm.sh/hook-delete-policy";
/// Annotation on an object: `keep` spares it when its application is deleted.
pub const HELM_RESOURCE_POLICY: &str = "helm.sh/resource-policy";
/// Annotation on an object: the manifest of the last client-side apply.
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// Annotation on an application: asks for a refresh, which renders again if the value is `hard`.
pub const REFRESH: &str = "argocd.argoproj.io/refresh";
/// Annotation on an application: asks for hydration.
pub const HYDRATE: &str = "argocd.argoproj.io/hydrate";
/// Annotation on an application: `true` makes the controller leave it alone.
pub const SKIP_RECONCILE: &str = "argocd.argoproj.io/skip-reconcile";
/// Annotation on an application: when deletions were approved.
pub const DELETION_APPROVED: &str = "argocd.argoproj.io/deletion-approved";
/// Annotation on an application: the paths that its manifests depend on.
pub const MANIFEST_GENERATE_PATHS: &str = "argocd.argoproj.io/manifest-generate-paths";
/// Annotation on an application: the field manager whose fields a server-side apply takes over.
pub const MIGRATION_MANAGER: &str = "argocd.argoproj.io/client-side-apply-migration-manager";
/// Annotation on an application: the applications that its automated syncs wait for.
pub const DEPENDS_ON: &str = "tiphys.dev/depends-on";
/// Annotation on an application: the notifications already sent.
pub const NOTIFIED: &str = "notified.notifications.argoproj.io";
/// Annotation on an ApplicationSet: asks for a refresh.
pub const APPLICATION_SET_REFRESH: &str = "argocd.argoproj.io/application-set-refresh";

/// Label on a Secret: what it describes.
pub const SECRET_TYPE: &str = "argocd.argoproj.io/secret-type";
/// On a cluster Secret, `true` asks for [`KUBERNETES_VERSION`] to be kept current.
pub const AUTO_LABEL_CLUSTER_INFO: &str = "argocd.argoproj.io/auto-label-cluster-info";
/// On a cluster Secret: the cluster's version.
pub const KUBERNETES_VERSION: &str = "argocd.argoproj.io/kubernetes-version";
/// The default tracking label.
pub const INSTANCE_LABEL: &str = "app.kubernetes.io/instance";
/// Label that has the value `argocd` on settings.
pub const PART_OF: &str = "app.kubernetes.io/part-of";

/// Finalizer on an application: deletes its objects.
pub const RESOURCES_FINALIZER: &str = "resources-finalizer.argocd.argoproj.io";
/// The same, with foreground propagation spelled out.
pub const FOREGROUND_FINALIZER: &str = "resources-finalizer.argocd.argoproj.io/foreground";
/// The same, with background propagation.
pub const BACKGROUND_FINALIZER: &str = "resources-finalizer.argocd.argoproj.io/background";
/// Finalizer on an application: its PreDelete hooks have yet to run.
pub const PRE_DELETE_FINALIZER: &str = "pre-delete-finalizer.argocd.argoproj.io";
/// Finalizer on an application: its PreDelete hooks have yet to be removed.
pub const PRE_DELETE_CLEANUP_FINALIZER: &str = "pre-delete-finalizer.argocd.argoproj.io/cleanup";
/// Finalizer on an application: its PostDelete hooks have yet to run.
pub const POST_DELETE_FINALIZER: &str = "post-delete-finalizer.argocd.argoproj.io";
/// Finalizer on an application: its PostDelete hooks have yet to be removed.
pub const POST_DELETE_CLEANUP_FINALIZER: &str = "post-delete-finalizer.argocd.argoproj.io/cleanup";
/// Finalizer on a hook: keeps it until its outcome has been seen.
pub const HOOK_FINALIZER: &str = "argocd.argoproj.io/hook-finalizer";
