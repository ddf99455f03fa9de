//! Who calls, and what they may do.

mod browser;
mod dex;
mod headers;
mod passwords;
mod provider;
mod secrets;
mod state;

use std::sync::Arc;
use std::time::Duration;

use axum::http::HeaderMap;
use jiff::Timestamp;
use parking_lot::Mutex;
use tiphys_auth::{Bearer, Kind, Policy, Refused};
use tiphys_cluster::Collection;
use tiphys_engine::{Engine, Objects, text_map};
use tokio::sync::{Notify, Semaphore, watch};

use self::headers::token_in;
pub(crate) use self::headers::token_in_header;
pub(crate) use self::secrets::new_record;
pub(crate) use self::state::State;
use crate::status::{Code, Status};
pub(crate) use tiphys_auth::Rights;

/// How long a call waits for the configuration to be read at the start.
const START: Duration = Duration::from_secs(30);
/// How long a call waits for its own write to come back through the watch.
const ECHO: Duration = Duration::from_secs(3);

pub(crate) struct Login {
    engine: Arc<Engine>,
    /// The path that browsers reach the server under, with a slash at each end.
    base: String,
    serves_tls: bool,
    state: Mutex<Arc<State>>,
    informed: watch::Sender<bool>,
    changes: watch::Sender<()>,
    passwords: passwords::Passwords,
    /// Asks for the key or the first password to be made.
    wanted: Notify,
    writing: tokio::sync::Mutex<()>,
}

#[derive(Clone, Default)]
pub(crate) enum Caller {
    #[default]
    Nobody,
    /// Without a token, where that is allowed.
    Anonymous,
    /// Under `server.disable.auth`.
    Unchecked,
    Known(Arc<Bearer>),
}

impl Login {
    pub fn new(engine: Arc<Engine>, base: String, serves_tls: bool) -> Self {
        Self {
            base,
            serves_tls,
            state: Mutex::new(Arc::new(State::new())),
            informed: watch::Sender::new(false),
            changes: watch::Sender::new(()),
            passwords: passwords::Passwords::new(),
            wanted: Notify::new(),
            writing: tokio::sync::Mutex::default(),
            engine,
        }
    }

    /// Follows the policy and the accounts. It never returns.
    pub async fn run(&self) {
        if self.engine.parameters().login.disabled {
            tracing::warn!("server.disable.auth is set: anybody who can reach the API can do anything");
        }
        let read = Semaphore::new(0);
        let collection = Collection::new("v1", "configmaps", self.engine.namespace()).named(Policy::CONFIG_MAP);
        let adopt = |stored: &Objects| {
            let data = stored.values().next().map(|it| text_map(&it.unpack()["data"])).unwrap_or_default();
            let mut state = self.state.lock();
            *state = Arc::new(state.with_policy(Policy::parse(&data)));
            self.changes.send_replace(());
        };
        let follow_config = async {
            let mut config = self.engine.follow_config();
            let _read = tokio::join!(read.acquire(), self.engine.informed());
            self.informed.send_replace(true);
            let follow = async {
                config.mark_changed();
                while config.changed().await.is_ok() {
                    self.state();
                }
            };
            tokio::join!(follow, self.provide_secrets());
        };
        tokio::join!(self.engine.follow_objects(collection, &read, |_| true, adopt), follow_config);
    }

    /// Everything that callers are judged by, no older than the engine's configuration.
    pub fn state(&self) -> Arc<State> {
        let mut state = self.state.lock();
        let config = self.engine.config();
        if !Arc::ptr_eq(&state.config, &config) {
            let next = state.with_config(config, &self.engine.parameters().login);
            if next.judges_otherwise(&state) {
                self.changes.send_replace(());
            }
            *state = Arc::new(next);
        }
        state.clone()
    }

    /// The same, once it has been read. Until then the defaults would hold, which may allow more.
    pub async fn informed_state(&self) -> Result<Arc<State>, Status> {
        if !*self.informed.borrow() {
            let mut informed = self.informed.subscribe();
            let waited = tokio::time::timeout(START, informed.wait_for(|informed| *informed)).await.map(drop);
            waited
                .map_err(|_| Code::Unavailable.because("the settings have not been read yet; see the server's log"))?;
        }
        Ok(self.state())
    }

    /// Waits briefly until a write shows, so that the caller's next request finds it.
    pub async fn settle(&self, shows: impl Fn(&State) -> bool) {
        let mut config = self.engine.follow_config();
        let shown = async { while !shows(&self.state()) && config.changed().await.is_ok() {} };
        let _late = tokio::time::timeout(ECHO, shown).await;
    }

    /// The caller that a request's token names.
    pub async fn authenticate(&self, headers: &HeaderMap) -> Result<Caller, Status> {
        let state = self.informed_state().await?;
        if self.engine.parameters().login.disabled {
            return Ok(Caller::Unchecked);
        }
        let bearer = match token_in(headers) {
            Some(token) => self.verify(&state, &token).await,
            None => Err(no_session()),
        };
        match bearer {
            Ok(bearer) => Ok(Caller::Known(Arc::new(bearer))),
            Err(_) if state.settings.anonymous => Ok(Caller::Anonymous),
            Err(status) => Err(status),
        }
    }

    async fn verify(&self, state: &State, token: &str) -> Result<Bearer, Status> {
        let bearer = match Bearer::is_local_token(tiphys_auth::Oidc::id_token(token))? {
            true => Bearer::local(token, state.key.as_ref().ok_or(Refused::Signature)?)?,
            false => {
                state.provider.as_ref().ok_or(Refused::Issuer)?.verify(&self.engine, token, state.key.as_ref()).await?
            }
        };
        state.check(&bearer, now())?;
        Ok(bearer)
    }

    /// Fails once the caller's token has expired or been revoked.
    pub fn recheck(&self, caller: &Caller) -> Result<(), Status> {
        match caller {
            Caller::Known(bearer) => Ok(self.state().check(bearer, now())?),
            Caller::Anonymous if !self.state().settings.anonymous => Err(no_session()),
            _ => Ok(()),
        }
    }

    /// Resolves when what a caller may do can have changed since this was called.
    pub fn changed(&self) -> impl Future<Output = ()> + Send + use<> {
        let mut changes = self.changes.subscribe();
        async move {
            if changes.changed().await.is_err() {
                std::future::pending().await
            }
        }
    }

    pub fn rights(&self, caller: &Caller) -> Rights {
        let bearer = match caller {
            Caller::Nobody => return Rights::NONE,
            Caller::Unchecked => return Rights::ALL,
            Caller::Anonymous => None,
            Caller::Known(bearer) => Some(bearer.clone()),
        };
        let state = self.state();
        Rights::new(state.policy.clone(), state.projects.clone(), bearer)
    }

    /// Voids the caller's session on every replica. An API token stays until it is deleted.
    pub async fn log_out(&self, caller: &Caller) -> Result<(), Status> {
        match caller.bearer().filter(|bearer| matches!(bearer.kind, Kind::Session | Kind::SingleSignOn)) {
            Some(bearer) => self.revoke(bearer).await,
            None => Ok(()),
        }
    }
}

impl Caller {
    /// The name that operations and events are attributed to.
    pub fn name(&self) -> &str {
        self.bearer().map_or("", Bearer::name)
    }

    pub fn bearer(&self) -> Option<&Bearer> {
        if let Self::Known(bearer) = self { Some(bearer) } else { None }
    }

    /// Whether they may be told how the server is set up.
    pub fn is_insider(&self) -> bool {
        matches!(self, Self::Known(_) | Self::Unchecked)
    }
}

impl From<Refused> for Status {
    fn from(refused: Refused) -> Self {
        Code::Unauthenticated.because(format!("invalid session: {refused}"))
    }
}

fn no_session() -> Status {
    Code::Unauthenticated.because("no session information")
}

pub(crate) fn now() -> i64 {
    Timestamp::now().as_second()
}
