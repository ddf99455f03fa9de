//! Hashing and checking passwords, a few at a time and off the threads that serve requests.

use std::sync::Arc;

use parking_lot::Mutex;
use tiphys_auth::{Attempts, hash_password};
use tokio::sync::Semaphore;

use super::secrets::random;
use super::{Login, now};
use crate::status::{Code, Status};

const AT_ONCE: usize = 2;
const MOST_WAITING: usize = 128;

pub(super) struct Passwords {
    attempts: Arc<Mutex<Attempts>>,
    places: Semaphore,
    turns: Arc<Semaphore>,
}

impl Passwords {
    pub fn new() -> Self {
        let number =
            |name, default| std::env::var(name).ok().and_then(|text| text.trim().parse().ok()).unwrap_or(default);
        let attempts = Attempts::new(
            number("ARGOCD_SESSION_FAILURE_MAX_FAIL_COUNT", 5),
            number("ARGOCD_SESSION_FAILURE_WINDOW_SECONDS", 300),
        );
        Self {
            attempts: Arc::new(Mutex::new(attempts)),
            places: Semaphore::new(MOST_WAITING),
            turns: Arc::new(Semaphore::new(AT_ONCE)),
        }
    }

    /// Once begun, `work` ends and holds its turn even if the caller hangs up.
    async fn in_turn<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Result<T, Status> {
        let busy = |_| Code::ResourceExhausted.because("too many logins at once: try again");
        let _place = self.places.try_acquire().map_err(busy)?;
        let turn = self.turns.clone().acquire_owned().await;
        let done = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            work()
        });
        done.await.map_err(|_| Code::Internal.because("a fault in Tiphys ended the check of the password"))
    }

    pub async fn hash(&self, password: &str) -> Result<String, Status> {
        let (password, salt) = (password.to_owned(), random()?);
        let hash = self.in_turn(move || hash_password(&password, salt)).await?;
        hash.ok_or_else(|| Status::invalid("the new password is longer than 72 bytes"))
    }
}

impl Login {
    /// Whether this is the account's password. A locked or absent account looks like a wrong password, in time too.
    pub async fn is_password(&self, name: &str, password: &str) -> Result<bool, Status> {
        let (accounts, attempts) = (self.state().accounts.clone(), self.passwords.attempts.clone());
        let (name, password) = (accounts.all.contains_key(name).then(|| name.to_owned()), password.to_owned());
        let check = move || {
            let open = name.as_deref().filter(|name| !attempts.lock().is_locked(name, now()));
            let is_right = accounts.verify(open, &password);
            if let Some(account) = open {
                let mut attempts = attempts.lock();
                attempts.record(&accounts, account, is_right, now());
                if !is_right {
                    tracing::warn!(account, locked = attempts.is_locked(account, now()), "a wrong password was given");
                }
            }
            is_right
        };
        self.passwords.in_turn(check).await
    }
}
