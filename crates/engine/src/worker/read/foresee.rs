//! What a sync or a deletion would do, with the server's word wherever only it can tell.

use std::collections::BTreeMap;

use futures::StreamExt;
use tiphys_cluster::{Apply, Refusal};
use tiphys_object::ObjectKey;
use tiphys_plan::{Action, Entry, Outline, Request, State, Unknown, Verb};
use tiphys_spec::SyncOperation;

use super::{Manifests, View};
use crate::worker::execute::MOST_AT_ONCE;

impl View {
    /// What `sync` would do with `manifests`.
    pub async fn outline(&mut self, manifests: &Manifests, sync: &SyncOperation) -> Outline {
        let request = Request::sync(sync, &self.policy);
        let plan = self.plan(&manifests.desired, &request).await;
        let verdicts = self.rehearse(&plan.entries, &request).await;
        let mut outline = Outline::of(&plan, &self.policy, &request, &self.worker.handle.memo.lock());
        for step in outline.steps.iter_mut().filter(|step| step.action == Verb::Change) {
            if let Some((action, reason)) = verdicts.get(&step.object.key()) {
                (step.action, step.reason) = (*action, reason.clone());
            }
        }
        outline.obstacles.extend(self.worker.closed_window(&self.app, &self.policy, true));
        outline.obstacles.extend(self.policy.user.clone().and_then(Result::err));
        outline.obstacles.extend(self.app.operation.as_ref().map(|_| "another operation is in progress".to_owned()));
        self.named(Outline { revisions: manifests.revisions.clone(), ..outline })
    }

    /// What deleting the application with its objects would do.
    pub async fn outline_deletion(&mut self) -> Outline {
        let desired = self.head().await.map(|head| head.desired).unwrap_or_default();
        let request = Request::deletion(&self.policy);
        let plan = self.plan(&desired, &request).await;
        self.named(Outline::of(&plan, &self.policy, &request, &self.worker.handle.memo.lock()))
    }

    fn named(&self, outline: Outline) -> Outline {
        let document = self.worker.handle.document();
        Outline { name: document.bare_name.to_string(), namespace: document.namespace.to_string(), ..outline }
    }

    /// An object that differs for certain needed no dry run, though without one not all of its changes are known.
    pub(super) async fn complete(&mut self, entries: &[Entry]) {
        let is_incomplete = |entry: &&Entry| {
            let memo = self.worker.handle.memo.lock();
            matches!(entry.state, State::Differs(_))
                && memo.explain(entry, &self.policy, &self.policy.options).is_some_and(|told| told.incomplete)
        };
        let needs: Vec<_> = entries.iter().filter(is_incomplete).map(|entry| (entry, &Unknown::NeedsDryRun)).collect();
        self.worker.ask(&needs, &self.policy).await;
    }

    /// Tries each change as a dry run, and returns those that turn out to be something else.
    async fn rehearse(&self, entries: &[Entry], request: &Request) -> BTreeMap<ObjectKey, (Verb, String)> {
        let Ok(user) = self.policy.user.clone().transpose() else { return BTreeMap::new() };
        let (cluster, client) = (self.cluster(), &self.cluster().users_client().acting_as(user.as_deref()));
        let tries = Vec::from_iter(entries.iter().map(|entry| {
            Box::pin(async move {
                let (Action::Apply(way), State::Differs(_)) = (&entry.action, &entry.state) else { return None };
                let (target, live) = (entry.target.as_deref()?, entry.live.as_deref()?);
                let rules = &self.policy.rules(target, &request.options).ok()?;
                let tried =
                    cluster.apply(client, Apply { target, live: Some(live), rules, way: *way, dry_run: true }).await;
                let verdict = match &tried {
                    Ok(applied) if applied.recreated => Some((Verb::Recreate, "an immutable field changes".into())),
                    Ok(_) => None,
                    Err(error) if matches!(error.refusal, Refusal::Unavailable | Refusal::Conflict) => return None,
                    Err(error) => Some((Verb::Refuse, error.message.clone())),
                };
                let reply = tried.ok().and_then(|applied| applied.object);
                if reply.is_some() {
                    self.worker.handle.memo.lock().tried(target, live, reply.as_ref(), rules);
                }
                Some((entry.key.clone(), verdict?))
            })
        }));
        futures::stream::iter(tries).buffer_unordered(MOST_AT_ONCE).filter_map(std::future::ready).collect().await
    }
}
