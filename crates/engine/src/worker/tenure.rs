//! An application's coming to this replica, and its going to another.

use std::time::Duration;

use tiphys_cluster::{Collection, Pass};
use tiphys_plan::Memo;
use tiphys_spec::names;

use super::Worker;
use crate::app::{App, Document};
use crate::registry::presume_stakes;

const BETWEEN_READS: Duration = Duration::from_secs(1);

impl Worker {
    /// Waits until this process may write the application, or returns false if there will be no more turns.
    pub(super) async fn await_fence(&mut self) -> bool {
        let fence = self.engine.fence_of(&self.handle.name);
        while !self.is_stopping() {
            if fence.is_foreign() && self.seen.is_some() {
                self.let_go();
            }
            tokio::select! {
                biased;
                () = fence.opened() => return true,
                () = self.handle.bell.notified() => {}
                () = self.engine.stop.cancelled() => {}
            }
        }
        false
    }

    /// The pass for one turn, unless the share has gone meanwhile.
    pub(super) async fn enter(&mut self) -> Option<Pass> {
        let pass = self.engine.fence_of(&self.handle.name).try_pass().await?;
        let term = Some(pass.term.into_std());
        if term != self.term && !self.take_over().await {
            drop(pass);
            tokio::time::sleep(BETWEEN_READS).await;
            return None;
        }
        (self.term, self.fence) = (term, pass.fence.clone());
        Some(pass)
    }

    /// Another controller may have been at work meanwhile. An operation that it has ended must not be carried on
    /// from a watch that lags, and the revisions that it has seen must not be gone back from.
    async fn take_over(&mut self) -> bool {
        self.running = None;
        if self.engine.replica.is_none() {
            return true;
        }
        self.head = None;
        let document = self.handle.document();
        if App::read(&document).operation.is_none() {
            return true;
        }
        let applications = Collection::new(names::API_VERSION, "applications", &document.namespace);
        let Ok(fresh) = self.engine.cluster.client().get(&applications, &document.bare_name).await else {
            return false;
        };
        let fresh = fresh.map(|mut object| Document::new(&mut object, &self.engine.namespace));
        fresh.filter(|it| it.uid == document.uid).map(|it| self.engine.registry.update(&self.handle, it)).is_some()
    }

    /// Forgets everything, so that the application costs no more here than one that never was this replica's.
    fn let_go(&mut self) {
        let (engine, handle) = (self.engine.clone(), self.handle.clone());
        if let Some(policy) = handle.policy() {
            engine.registry.stakes(&policy.cluster.server).report_orphans(&handle, None);
        }
        *handle.interests.lock() = Default::default();
        (*handle.memo.lock(), *handle.head.lock()) = (Memo::default(), None);
        handle.planned.take();
        handle.unread.raise();
        presume_stakes(&engine.registry, &handle, &handle.document().body.unpack(), &engine.config());
        *self = Self::new(engine, handle);
    }
}
