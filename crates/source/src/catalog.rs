//! A Helm repository or OCI registry as seen with one set of credentials: what is asked of it, and when again.

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use tiphys_spec::{Credentials, normalize_repo_url};
use url::Url;

use crate::cache::KEEP_UNUSED;
use crate::identity::{Identity, digest_of};
use crate::login::Login;
use crate::mirrors::Shared;
use crate::remote::{invalid, parse_url};
use crate::semver::Version;
use crate::slot::Slot;
use crate::web::Web;
use crate::{ObjectId, Snapshot, SourceError, oci};

mod helm;
mod registry;
mod unpacked;

use unpacked::Unpacked;

type Answer = Result<Unpacked, SourceError>;

/// The answer to a question, and when it was last asked.
type Asked = (Arc<Slot<Answer>>, Instant);

/// A chart, or with an empty one an artifact, at a revision as it is written.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Question {
    chart: String,
    revision: String,
}

impl Question {
    /// Whether the answer is taken never to change.
    fn is_exact(&self) -> bool {
        let is_version = Version::parse(&self.revision).is_some() && self.revision.matches('.').count() >= 2;
        oci::is_digest(&self.revision) || (is_version && !self.chart.is_empty())
    }
}

pub(crate) struct Catalog {
    /// As written, without a login.
    url: String,
    pub normalized: String,
    pub identity: Identity,
    /// Ends in `/`.
    base: Url,
    pub is_registry: bool,
    login: Login,
    pub web: Web,
    index: Slot<Result<helm::Listing, String>>,
    sessions: oci::Sessions,
    questions: Mutex<HashMap<Question, Asked>>,
}

impl Catalog {
    pub fn new(written: &str, credentials: &Credentials, shared: Arc<Shared>) -> Result<Self, SourceError> {
        let written = written.trim().trim_end_matches('/');
        let (scheme, place) = written.split_once("://").unwrap_or(("oci", written));
        let scheme = scheme.to_ascii_lowercase();
        let is_registry = scheme == "oci" || credentials.enable_oci;
        let scheme = match &*scheme {
            "oci" if credentials.plain_http => "http",
            "oci" => "https",
            "http" | "https" => &scheme,
            _ => return Err(invalid("a chart comes from an http or https address, or from an OCI registry")),
        };
        let mut base = parse_url(&format!("{scheme}://{place}/"))?;
        let login = Login::take(&mut base, credentials)?;
        if is_registry && base.host_str() == Some("docker.io") {
            base.set_host(Some("registry-1.docker.io")).map_err(invalid)?;
        }
        let place = place.rsplit_once('@').filter(|(login, _)| !login.contains('/')).map_or(place, |(_, rest)| rest);
        Ok(Self {
            url: format!("{}://{place}", if is_registry { "oci" } else { scheme }),
            normalized: normalize_repo_url(written),
            identity: digest_of(&(written, credentials)),
            base,
            is_registry,
            login,
            web: Web { credentials: credentials.clone(), shared },
            index: Slot::default(),
            sessions: Mutex::default(),
            questions: Mutex::default(),
        })
    }

    pub async fn resolve(&self, chart: &str, revision: &str, since: Option<Instant>) -> Result<Snapshot, SourceError> {
        let question = Question { chart: chart.trim().to_owned(), revision: revision.trim().to_owned() };
        let slot = {
            let mut questions = self.questions.lock();
            let (slot, asked) = questions.entry(question.clone()).or_insert_with(|| (Arc::default(), Instant::now()));
            *asked = Instant::now();
            slot.clone()
        };
        let is_lost = slot.peek(None).is_some_and(|known| known.is_ok_and(|known| !known.is_intact()));
        let needed = if is_lost { Some(Instant::now()) } else { since };
        Ok(self.answer(&question, &slot, needed, since).await.0?.snapshot)
    }

    /// An answer from `needed` or later, and whether it is news, of which everybody is then told.
    async fn answer(
        &self,
        question: &Question,
        slot: &Slot<Answer>,
        needed: Option<Instant>,
        since: Option<Instant>,
    ) -> (Answer, bool) {
        let before = slot.peek(None);
        let answer = slot.get(needed, self.ask(question, slot, since)).await;
        let is_news = before.is_some_and(|before| summary(before) != summary(answer.clone()));
        if is_news {
            (self.web.shared.options.on_change)(&self.normalized);
        }
        (answer, is_news)
    }

    /// Asks again whatever may have another answer by now, and says whether any has.
    pub async fn refresh(&self, since: Instant) -> bool {
        // Those who still need a forgotten answer are told of a change, and so ask again.
        let mut changed = self.forget_unused();
        let all: Vec<_> = self.questions.lock().iter().map(|(it, (slot, _))| (it.clone(), slot.clone())).collect();
        for (question, slot) in all {
            if !(question.is_exact() && matches!(slot.peek(None), Some(Ok(_)))) {
                changed |= self.answer(&question, &slot, Some(since), Some(since)).await.1;
            }
        }
        changed
    }

    /// Whether it has been asked anything lately.
    pub fn is_in_use(&self) -> bool {
        self.forget_unused();
        !self.questions.lock().is_empty()
    }

    fn forget_unused(&self) -> bool {
        let forgotten = self.questions.lock().extract_if(|_, (_, asked)| asked.elapsed() > KEEP_UNUSED).count() > 0;
        if forgotten {
            (self.web.shared.options.on_change)(&self.normalized);
        }
        forgotten
    }

    async fn ask(&self, question: &Question, slot: &Slot<Answer>, since: Option<Instant>) -> Answer {
        let usable = slot.peek(None).and_then(Result::ok).filter(Unpacked::is_intact_or_remove);
        let _connection = self.web.shared.connections.acquire().await;
        let answer = match self.is_registry {
            true => Box::pin(self.ask_registry(question, usable.as_ref())).await,
            false => Box::pin(self.ask_index(question, since)).await,
        };
        answer.or_else(|error| usable.filter(|_| question.is_exact()).ok_or(error))
    }

    fn failed(&self, cause: impl Display) -> SourceError {
        SourceError::Fetch { url: self.url.clone(), cause: cause.to_string() }
    }

    fn unknown(&self, question: &Question) -> SourceError {
        let what =
            if question.chart.is_empty() { "artifact".to_owned() } else { format!("chart {:?}", question.chart) };
        SourceError::UnknownVersion { url: self.url.clone(), what, revision: question.revision.clone() }
    }
}

fn summary(answer: Answer) -> Result<(String, ObjectId), SourceError> {
    answer.map(|it| (it.snapshot.revision().to_owned(), it.snapshot.commit()))
}
