//! One notification on its way to one receiver.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;
use tiphys_cluster::Backoff;
use tiphys_template::{Options, Scope};
use tokio::time::{Instant, sleep, timeout};

use crate::failure::{Failure, Result};
use crate::ledger::Ticket;
use crate::subscriptions::Receiver;
use crate::wording::Message;
use crate::{Catalog, Hold, Notifier, Subject};

const ATTEMPT_TIME: Duration = Duration::from_secs(30);
const RETRY: Backoff = Backoff { first: Duration::from_secs(1), longest: Duration::from_secs(300) };
/// Counted from when the condition held.
const PATIENCE: Duration = Duration::from_secs(3600);
const MOST_FOR_A_RECEIVER: usize = 4;
const MOST_FOR_A_SERVICE: usize = 64;
const MOST_QUESTIONS: usize = 16;

#[derive(Clone)]
pub(crate) struct Delivery {
    /// The version in which the condition held, whatever has happened since.
    pub subject: Arc<dyn Subject>,
    pub trigger: String,
    pub templates: Vec<String>,
    pub receiver: Receiver,
    pub key: String,
    pub ticket: Ticket,
    pub since: Instant,
}

impl Delivery {
    /// Tries until it is delivered or there is no point. Success comes with a hold, to be kept until it is recorded.
    pub async fn run(self, notifier: Arc<Notifier>) -> Option<Hold> {
        let own = notifier.turns(format!("{}:{}", self.receiver.service, self.receiver.recipient), MOST_FOR_A_RECEIVER);
        let shared = notifier.turns(self.receiver.service.clone(), MOST_FOR_A_SERVICE);
        let mut pause = RETRY.first;
        loop {
            let turns = (own.acquire().await, shared.acquire().await);
            let may_deliver = || self.subject.may_deliver().then_some(());
            may_deliver()?;
            let hold = self.subject.hold().await;
            may_deliver()?;
            // Each attempt reads the configuration anew, so that a mended address or token takes effect.
            let catalog = notifier.catalog();
            let late = |_| Err(Failure::Passing(format!("it took more than {} s", ATTEMPT_TIME.as_secs()), None));
            let outcome = timeout(ATTEMPT_TIME, Box::pin(self.attempt(&notifier, &catalog))).await.unwrap_or_else(late);
            drop(turns);
            let labels = [
                ("trigger", self.trigger.clone()),
                ("service", self.receiver.service.clone()),
                ("succeeded", outcome.is_ok().to_string()),
            ];
            notifier.deliveries.get_or_create(&labels).inc();
            let Err(failure) = outcome else {
                let (application, receiver) = (self.subject.name(), catalog.redact(&self.receiver.to_string()));
                tracing::info!(application, trigger = self.trigger, receiver, "sent a notification");
                return Some(hold);
            };
            drop(hold);
            let wait = match &failure {
                Failure::Passing(_, asked) if self.since.elapsed() < PATIENCE => {
                    Some(pause.mul_f32(1.0 + fastrand::f32() / 4.0).max(asked.unwrap_or_default().min(PATIENCE)))
                }
                _ => None,
            };
            self.report(&notifier, &catalog, &format!("{failure}{}", wait.map_or("", |_| "; it is tried again")));
            notifier.stop.run_until_cancelled(sleep(wait?)).await?;
            pause = RETRY.after(Some(pause));
        }
    }

    pub fn report(&self, notifier: &Notifier, catalog: &Catalog, problem: &str) {
        notifier.report(catalog, &*self.subject, &format!("{} to {}: {problem}", self.trigger, self.receiver));
    }

    async fn attempt(&self, notifier: &Notifier, catalog: &Catalog) -> Result<()> {
        let (subject, service) = (&*self.subject, catalog.service(&self.receiver.service)?);
        let mut variables = notifier.variables(catalog, subject);
        // Argo CD gives the service's name under both.
        variables["serviceType"] = self.receiver.service.as_str().into();
        variables["context"]["notificationType"] = self.receiver.service.as_str().into();
        variables["recipient"] = self.receiver.recipient.as_str().into();
        let compose = |scope: &Scope<'_>| {
            service.compose(&self.receiver, &Message::new(catalog, &self.templates, scope.clone())?)
        };
        let outgoing = answered(subject, &variables, compose).await?;
        drop(variables);
        notifier.couriers.send(service, outgoing, subject.trust()).await
    }
}

/// Runs `work` again with each answer that it asks for.
pub(crate) async fn answered<T>(
    subject: &dyn Subject,
    variables: &Value,
    work: impl Fn(&Scope<'_>) -> Result<T>,
) -> Result<T> {
    let options = Options { now: Timestamp::now(), seed: fastrand::u64(..), ..Options::default() };
    let mut scope = Scope { options, ..variables.into() };
    loop {
        let question = match work(&scope) {
            Err(Failure::Asks(question)) if scope.answers.len() < MOST_QUESTIONS => question,
            outcome => return outcome,
        };
        let answer = timeout(ATTEMPT_TIME, subject.answer(&question)).await.unwrap_or(Err("it is too slow".into()));
        // Mostly there is no such commit, and trying again would hold up the messages behind this one.
        let answer = answer.map_err(|why| format!("the repository cannot be read: {why}"))?;
        Arc::make_mut(&mut scope.answers).insert(question, answer);
    }
}
