//! The status that follows from a plan: sync, health, resources, summary and orphans.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use tiphys_cluster::{Depth, Scope, Store};
use tiphys_object::{GroupKind, Name};
use tiphys_plan::{Desired, Live, Notice, Plan, Policy, Request, Trouble, hook_finalizers, orphans};
use tiphys_spec::Summary;

use super::Worker;
use super::load::Loaded;
use super::publish::Draft;
use crate::app::App;

/// A list that only adds to a status must not hold it up for long.
pub(super) const PATIENCE: Duration = Duration::from_secs(5);

const POD: (&str, &str) = ("", "Pod");
const REPLICA_SET: (&str, &str) = ("apps", "ReplicaSet");
const JOB: (&str, &str) = ("batch", "Job");

/// The kinds on the way from an object of `kind` to its pods.
pub(super) fn kinds_below(kind: &GroupKind) -> &'static [(&'static str, &'static str)] {
    match kind.pair() {
        ("apps", "Deployment") => &[REPLICA_SET, POD],
        ("apps", _) | JOB | ("", "ReplicationController") => &[POD],
        ("batch", "CronJob") => &[JOB, POD],
        ("argoproj.io", "Application" | "ApplicationSet" | "AppProject") => &[],
        _ if kind.is_built_in() => &[],
        _ => &[("apps", "Deployment"), ("apps", "StatefulSet"), ("apps", "DaemonSet"), REPLICA_SET, JOB, POD],
    }
}

impl Worker {
    pub(super) async fn assess(
        &mut self,
        app: &App,
        draft: &mut Draft,
        policy: &Policy,
        head: &Loaded,
    ) -> Result<Plan, String> {
        let kinds = self.watch_surroundings(app, policy, &head.desired);
        let declared = head.desired.targets.iter().map(|target| target.key.namespace.clone());
        let extras = Scope { kinds, namespaces: declared.chain(self.orphans_in.clone()).collect() };
        let _ = tokio::time::timeout(PATIENCE, self.cluster.listed(&extras)).await;
        let (plan, observed) =
            self.plan(&head.desired, &draft.status.resources, policy, &Request::preview(policy)).await;
        let with_health = self.engine.parameters.persist_resource_health;
        let report = plan.report(&observed, policy, with_health);
        draft.set_revisions(app, &head.revisions, &head.rendered.source_types);
        tiphys_plan::check_room(&report.resources)?;
        draft.set_health(report.health);
        let last_operation = draft.status.operation_state.as_ref().map(|state| &state.operation);
        draft.notices.extend([report.notices, head.desired.notices.clone(), policy.notices(last_operation)].concat());
        draft.notices.extend(self.orphans(policy, &head.desired));
        let status = &mut draft.status;
        (status.sync.status, status.resources, status.summary) = (report.sync, report.resources, self.summary(&plan));
        status.resource_health_source = if with_health { String::new() } else { "appTree".to_owned() };
        if app.deleted_at().is_none() {
            draft.finalizers = hook_finalizers(&draft.finalizers, &head.desired);
        }
        Ok(plan)
    }

    /// While Git gives nothing, the objects that were deployed still have a health.
    pub(super) async fn assess_without_sources(&mut self, app: &App, draft: &mut Draft, policy: &Policy) {
        let revisions = self.failed_revisions().to_vec();
        draft.set_revisions(app, &revisions, &[]);
        let nothing = Arc::new(Desired::default());
        let (plan, _) = self.plan(&nothing, &draft.status.resources, policy, &Request::preview(policy)).await;
        if !plan.entries.is_empty() {
            draft.set_health(plan.health());
        }
    }

    /// Starts the watches for the application's pods and orphans, and returns their kinds.
    pub(super) fn watch_surroundings(&mut self, app: &App, policy: &Policy, desired: &Desired) -> BTreeSet<GroupKind> {
        let cluster = &self.cluster;
        let below = desired.kinds().into_iter().flat_map(|(kind, _)| kinds_below(kind));
        let mut kinds: BTreeSet<GroupKind> = below.map(|(group, kind)| GroupKind::new(group, kind)).collect();
        kinds.iter().filter(|kind| kind.pair() == POD).for_each(|pods| cluster.watch(pods, None, Depth::Whole));

        let namespace = policy
            .project
            .orphans()
            .map(|_| Name::from(&app.spec.destination.namespace))
            .filter(|name| !name.is_empty());
        if namespace != self.orphans_in && !self.handle.gone.is_up() {
            self.engine.registry.stakes(&policy.cluster.server).report_orphans(&self.handle, namespace.as_deref());
        }
        self.orphans_in = namespace;
        kinds.extend(cluster.discovery().namespaced_kinds().filter(|_| self.orphans_in.is_some()).cloned());
        kinds.iter().for_each(|kind| cluster.watch(kind, None, Depth::Metadata));
        kinds
    }

    fn summary(&self, plan: &Plan) -> Summary {
        let store = self.cluster.store();
        let roots = || plan.entries.iter().filter(|entry| !entry.auxiliary).filter_map(|entry| entry.live.as_deref());
        let images: BTreeSet<&Name> = roots()
            .chain(store.descendants(roots()).into_iter().map(Arc::as_ref))
            .flat_map(|live| &live.images)
            .collect();
        let urls: BTreeSet<&String> =
            roots().filter_map(|live| live.detail.as_ref()).flat_map(|detail| &detail.urls).collect();
        Summary {
            images: images.into_iter().map(Name::to_string).collect(),
            external_urls: urls.into_iter().cloned().collect(),
        }
    }

    pub(super) fn orphans_among<'s>(
        &self,
        store: &'s Store,
        namespace: &str,
        desired: &Desired,
        policy: &Policy,
    ) -> Vec<&'s Arc<Live>> {
        let objects: Vec<_> = store.within(namespace).collect();
        orphans(&objects, desired, policy, |name| self.engine.registry.get(name).is_some())
    }

    fn orphans(&self, policy: &Policy, desired: &Desired) -> Option<Notice> {
        let count = self.orphans_in.as_ref().map(|namespace| {
            let store = self.cluster.store();
            self.orphans_among(&store, namespace, desired, policy).len()
        });
        self.handle.counts.lock().orphans = count;
        let count = count.filter(|count| *count > 0 && policy.project.orphans().is_some_and(|orphans| orphans.warn))?;
        Some(Notice::new(Trouble::OrphanedResourceWarning, format!("Application has {count} orphaned resources")))
    }
}
