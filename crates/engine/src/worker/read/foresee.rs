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
    /// What `sync` would do with `manifests`, which are of the revisions that the application tracks.
    pub async fn outline(&mut self, manifests: &Manifests, sync: &SyncOperation) -> Outline {
        self.outline_veiled(manifests, sync, |_| None).await
    }

    /// The same for revisions that the caller chose, and so may have written. Those are no way to read another's
    /// object, nor, without `may_sync`, to try out guesses at a Secret.
    pub async fn outline_chosen(&mut self, manifests: &Manifests, sync: &SyncOperation, may_sync: bool) -> Outline {
        let (head, policy) = (self.head().await.map(|head| head.desired).unwrap_or_default(), self.policy.clone());
        let veil = |entry: &Entry| {
            let live = entry.live.as_ref().filter(|_| entry.target.is_some() && entry.state != State::Hook)?;
            if matches!(entry.action, Action::Refuse(_)) {
                None
            } else if entry.key.kind.is_secret() && !may_sync {
                Some((Verb::Unknown, "comparing a Secret with another revision takes the right to sync"))
            } else {
                let is_foreign = live.instance() != Some(&policy.instance) && head.get(&entry.key).is_none();
                (is_foreign && !entry.auxiliary && matches!(entry.action, Action::Apply(_)))
                    .then_some((Verb::Change, "it exists and is not this application's, so its fields are not shown"))
            }
        };
        self.outline_veiled(manifests, sync, veil).await
    }

    /// Of an entry for which `veil` gives an action and a reason, nothing else is told or tried.
    async fn outline_veiled(
        &mut self,
        manifests: &Manifests,
        sync: &SyncOperation,
        veil: impl Fn(&Entry) -> Option<(Verb, &'static str)>,
    ) -> Outline {
        let request = Request::sync(sync, &self.policy);
        let plan = self.plan(&manifests.desired, &request).await;
        let veiled = BTreeMap::from_iter(plan.entries.iter().filter_map(|entry| Some((&entry.key, veil(entry)?))));
        let open = Vec::from_iter(plan.entries.iter().filter(|entry| !veiled.contains_key(&entry.key)).cloned());
        let verdicts = self.rehearse(&open, &request).await;
        let mut outline = Outline::of(&plan, &self.policy, &request, &self.worker.handle.memo.lock());
        for step in &mut outline.steps {
            let key = step.object.key();
            if let Some(&(action, reason)) = veiled.get(&key) {
                (step.action, step.reason, step.changes) = (action, reason.into(), Vec::new());
            } else if let Some((action, reason)) = verdicts.get(&key).filter(|_| step.action == Verb::Change) {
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
