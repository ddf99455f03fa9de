//! What the triggers say of one version of an Application.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;
use sha1::{Digest, Sha1};
use tiphys_object::Fields;
use tiphys_template::{Cause, Expression, Question, Scope, TemplateError};

use crate::catalog::{maps, names, note_unknown, text};
use crate::subscriptions::Receiver;

/// A sync that ended longer ago than this is no news, even if nobody was told.
const NEWS: SignedDuration = SignedDuration::from_hours(1);

/// One entry of a trigger.
pub(crate) struct Condition {
    /// Its place and the digest of its text, as Argo CD writes them.
    id: String,
    when: Expression,
    once_per: Option<Expression>,
    pub send: Vec<String>,
}

pub(crate) fn conditions(list: &Value, notes: &mut Vec<String>) -> Result<Vec<Condition>, String> {
    let read = |(place, entry): (usize, &Value)| {
        note_unknown(entry, "when oncePer send description", notes);
        notes.extend(entry["when"].is_null().then(|| "when is missing, so it never holds".into()));
        let [when, once_per] = ["when", "oncePer"].map(|field| text(&entry[field]));
        let parse = |field: &str, text: &str| Expression::parse(text).map_err(|error| format!("{field}: {error}"));
        Ok(Condition {
            id: format!("[{place}].{}", BASE64_URL_SAFE_NO_PAD.encode(Sha1::digest(&when))),
            when: parse("when", if when.is_empty() { "false" } else { &when })?,
            once_per: (!once_per.is_empty()).then(|| parse("oncePer", &once_per)).transpose()?,
            send: names(&entry["send"]).map_err(|problem| format!("send: {problem}"))?,
        })
    };
    maps(list)?.iter().enumerate().map(read).collect()
}

/// What a condition came to.
#[derive(Default)]
pub(crate) struct Verdict {
    pub holds: bool,
    /// Empty unless it holds.
    pub once_per: String,
    pub problem: Option<String>,
}

impl Condition {
    /// An expression that fails is false or empty. One that only met absent data has no problem.
    pub fn judge(&self, scope: &Scope<'_>) -> Result<Verdict, Question> {
        let mut verdict = Verdict::default();
        verdict.holds = or_empty("when", self.when.holds(scope.clone()), &mut verdict.problem)?;
        if let Some(once_per) = self.once_per.as_ref().filter(|_| verdict.holds) {
            verdict.once_per = or_empty("oncePer", once_per.show(scope.clone()), &mut verdict.problem)?;
        }
        Ok(verdict)
    }

    pub fn reads_clock(&self) -> bool {
        self.when.reads_clock() || self.once_per.as_ref().is_some_and(Expression::reads_clock)
    }

    /// Its key in the annotation.
    pub fn key(&self, trigger: &str, once_per: &str, Receiver { service, recipient }: &Receiver) -> String {
        let separator = if once_per.is_empty() { "" } else { ":" };
        format!("{once_per}{separator}{trigger}:{}:{service}:{recipient}", self.id)
    }
}

fn or_empty<T: Default>(
    field: &str,
    outcome: Result<T, TemplateError>,
    problem: &mut Option<String>,
) -> Result<T, Question> {
    outcome.or_else(|error| {
        match error.cause {
            Cause::Asks(question) => return Err(question),
            Cause::Absent(_) => {}
            _ => *problem = Some(format!("{field}: {error}")),
        }
        Ok(T::default())
    })
}

/// When the application's latest sync began, in seconds, if it has ended and is still news.
pub(crate) fn recent_sync(app: &Value, now: Timestamp) -> Option<i64> {
    let time = |field| app.text(&["status", "operationState", field]).parse::<Timestamp>().ok();
    time("finishedAt").filter(|end| now.duration_since(*end) < NEWS).and(time("startedAt")).map(Timestamp::as_second)
}

/// The variables as they were while the latest sync ran, as far as that can be told.
pub(crate) fn while_syncing(variables: &Value) -> Value {
    let mut variables = variables.clone();
    variables.put(&["app", "status", "operationState", "phase"], "Running".into());
    variables.pull(&["app", "status", "operationState", "finishedAt"]);
    variables
}
