//! One evaluation of an application, from its stored state to its published status.

use std::sync::Arc;
use std::time::Instant;

use tiphys_object::Fields;
use tiphys_plan::{Notice, Plan, Policy, Trouble, is_whole};
use tiphys_spec::names;

use super::load::Loaded;
use super::publish::Draft;
use super::{Interrupted, Worker};
use crate::app::App;

/// What a turn knows once the spec is admitted and its sources are rendered.
pub(super) struct Footing {
    pub policy: Arc<Policy>,
    pub head: Result<Loaded, String>,
}

impl Worker {
    pub(super) async fn turn(&mut self, mut app: App) -> Result<(), Interrupted> {
        if self.is_paused(&app) {
            *self.handle.interests.lock() = Default::default();
            (self.head, *self.handle.head.lock(), self.lapsed) = (None, None, true);
            return Ok(());
        }
        let engine = self.engine.clone();
        let busy = engine.pace.busy();
        self.handle.memo.lock().retry_dry_runs();
        self.take_up_operation(&app);
        let mut draft = Draft::of(&app);
        if let Some(since) = app.deleted_at().filter(|_| self.running.is_none()) {
            return self.delete(app, draft, since).await;
        }
        let footing = self.find_footing(&mut app).await;
        *self.handle.head.lock() = footing.as_ref().ok().map(|footing| footing.head.clone());

        loop {
            let ended = self.operate(&mut app, &mut draft, footing.as_ref()).await?;
            let plan = self.describe(&app, &mut draft, footing.as_ref()).await;
            self.handle.reading.take();
            let mut next = None;
            if self.running.is_none() || ended {
                next = app.operation.clone().filter(|_| !draft.ends_operation);
                if let (Ok(Footing { policy, head: Ok(head) }), Some(plan), None) = (&footing, &plan, &next) {
                    self.execute(&plan.releases(&policy.instance), policy, &policy.options, false).await;
                    next = self.automate(&app, &mut draft, plan, policy, head).await;
                    if self.is_early_to_prune(next.as_ref(), plan, policy, head) {
                        next = None;
                    }
                }
            }
            let deleting = app.deleted_at().is_some();
            let has_sequel = ended && (deleting || next.is_some());
            let Some(operation) = next.filter(|_| !ended && !deleting) else {
                drop(busy);
                self.publish(&mut app, &mut draft).await?;
                self.running.take_if(|_| ended);
                // The end of one operation is stored by itself, so that it can be seen.
                return if has_sequel { Err(Interrupted::Outdated) } else { Ok(()) };
            };
            let moors = is_whole(&operation);
            let running = self.prepare(operation, &app, footing.as_ref().ok()).await;
            draft.begin(&running.run);
            self.publish(&mut app, &mut draft).await?;
            self.running = Some(running);
            if let (Ok(Footing { head: Ok(head), .. }), true) = (&footing, moors) {
                self.mooring = Some(head.mooring());
            }
        }
    }

    pub(super) fn is_paused(&self, app: &App) -> bool {
        let cluster = self.engine.config().cluster(&app.spec.destination);
        app.raw.annotation(names::SKIP_RECONCILE) == Some("true") || cluster.is_ok_and(|it| it.skip_reconcile)
    }

    /// Admits the application, reaches its cluster and renders its sources, or says what stands in the way.
    pub(super) async fn find_footing(&mut self, app: &mut App) -> Result<Footing, Notice> {
        // Nobody polls its repositories while it does not get as far as them.
        if std::mem::replace(&mut self.lapsed, true) {
            app.received = Instant::now();
        }
        // Nor did this replica, while the application was another's.
        app.received = app.received.max(self.term.unwrap_or(app.received));
        let policy = self.admit(app).map_err(|flaw| Notice::new(Trouble::InvalidSpecError, flaw))?;
        self.reach(&policy).await.map_err(|error| Notice::new(Trouble::ComparisonError, error))?;
        self.lapsed = false;
        let head = match self.load_head(app, &policy).await {
            Ok(head) => self.steady(app, &policy, head).await.inspect_err(|_| self.troubled = true),
            failed => failed,
        };
        Ok(Footing { policy, head })
    }

    /// Puts what is true now into the draft, and returns the plan that it was read from.
    pub(super) async fn describe(
        &mut self,
        app: &App,
        draft: &mut Draft,
        footing: Result<&Footing, &Notice>,
    ) -> Option<Plan> {
        draft.notices.clear();
        draft.compare_to(app);
        let notice = match footing {
            Ok(Footing { policy, head: Ok(head) }) => match self.assess(app, draft, policy, head).await {
                Ok(plan) => return Some(plan),
                Err(error) => Notice::new(Trouble::ComparisonError, error),
            },
            Ok(Footing { head: Err(error), .. }) => Notice::new(Trouble::ComparisonError, error),
            Err(notice) => notice.clone(),
        };
        draft.notices.push(notice);
        draft.mark_unknown();
        if let Ok(Footing { policy, head: Err(_) }) = footing {
            self.assess_without_sources(app, draft, policy).await;
        }
        None
    }
}
