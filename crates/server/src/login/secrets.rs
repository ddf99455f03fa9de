//! The writes to Secrets: the key, the certificate, the first password, accounts' passwords and tokens, and logouts.

use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine as _};
use jiff::Timestamp;
use ring::rand::{SecureRandom, SystemRandom};
use serde_json::{Value, json};
use tiphys_auth::{ADMIN, Account, Bearer, Key, SecretData};
use tiphys_cluster::Collection;
use tiphys_object::Fields;
use tiphys_spec::{JwtToken, names};

use super::state::{data_of, read_revoked};
use super::{Login, State, now};
use crate::status::{Code, Conflicts, Status};

pub(super) const REVOKED_SECRET: &str = "tiphys-revoked-sessions";
pub(super) const REVOKED_KEY: &str = "revoked";
const FIRST_PASSWORD_SECRET: &str = "argocd-initial-admin-secret";
const PAUSE: Duration = Duration::from_secs(5);
const LONGEST_ID: usize = 256;

pub(super) fn random<const BYTES: usize>() -> Result<[u8; BYTES], Status> {
    let mut bytes = [0; BYTES];
    SystemRandom::new().fill(&mut bytes).map_err(|_| Code::Internal.because("the system gives no random numbers"))?;
    Ok(bytes)
}

pub(super) fn random_text<const BYTES: usize>() -> Result<String, Status> {
    Ok(BASE64_URL_SAFE_NO_PAD.encode(random::<BYTES>()?))
}

/// The record of a token that is issued now. Without an `id` it gets a UUID, and without `seconds` it never expires.
pub(crate) fn new_record(id: &str, seconds: i64) -> Result<JwtToken, Status> {
    if id.len() > LONGEST_ID {
        return Err(Status::invalid(format!("id: it is longer than {LONGEST_ID} bytes")));
    }
    let iat = now();
    let exp = iat.checked_add(seconds).filter(|exp| seconds >= 0 && Timestamp::from_second(*exp).is_ok());
    let exp = exp.ok_or_else(|| Status::invalid("expiresIn: it is negative or too large; 0 means never"))?;
    let id = if id.is_empty() { uuid(random()?) } else { id.into() };
    Ok(JwtToken { iat, exp: if seconds == 0 { 0 } else { exp }, id })
}

fn uuid(mut bytes: [u8; 16]) -> String {
    (bytes[6], bytes[8]) = (bytes[6] & 0x0f | 0x40, bytes[8] & 0x3f | 0x80);
    [0..4, 4..6, 6..8, 8..10, 10..16].map(|part| hex::encode(&bytes[part])).join("-")
}

impl Login {
    /// Sets the entries that `edit` makes of the Secret as it is now, which need not exist, and returns them.
    pub async fn edit_secret(
        &self,
        name: &str,
        mut edit: impl FnMut(&SecretData) -> Result<SecretData, Status>,
    ) -> Result<SecretData, Status> {
        let _turn = self.writing.lock().await;
        let (client, secrets) = (self.engine.client(), Collection::new("v1", "secrets", self.engine.namespace()));
        let is_followed = name != FIRST_PASSWORD_SECRET;
        let mut conflicts = Conflicts::over(format!("the Secret {name}"));
        loop {
            let stored = client.get(&secrets, name).await?;
            let entries = edit(&stored.as_ref().map(data_of).unwrap_or_default())?;
            let data: Value = entries.iter().map(|(key, value)| (key, BASE64_STANDARD.encode(value))).collect();
            let mut object = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "data": data});
            if is_followed {
                object.put(&["metadata", "labels", names::PART_OF], "argocd".into());
            }
            let written = match stored {
                _ if entries.is_empty() => return Ok(entries),
                None => client.create(&secrets, &object).await,
                Some(stored) => {
                    object["metadata"]["resourceVersion"] = stored["metadata"]["resourceVersion"].clone();
                    client.patch(&secrets, name, &object).await.map(drop)
                }
            };
            match written {
                _ if conflicts.met(&written)? => continue,
                // An admission rule may quote what it was sent.
                Err(error) => {
                    let sent = json!({"apiVersion": "v1", "kind": "Secret", "data": object["data"]});
                    let message = tiphys_object::redact(&error.message, &sent);
                    return Err(tiphys_cluster::ApiError { message, ..error }.into());
                }
                Ok(()) => {}
            }
            let shows = |state: &State| {
                let data = state.secret(name);
                entries.iter().all(|(key, value)| data.get(key) == Some(value))
            };
            self.settle(|state| !is_followed || shows(state)).await;
            return Ok(entries);
        }
    }

    /// Makes the key and the first password where they are missing: at the start, and when a login finds them gone.
    pub(super) async fn provide_secrets(&self) {
        loop {
            while self.state().lacks_secrets()
                && let Err(error) = self.provide().await
            {
                tracing::warn!(%error, "cannot store a key and a first password in {}", names::SETTINGS_SECRET);
                tokio::time::sleep(PAUSE).await;
            }
            self.wanted.notified().await;
        }
    }

    /// Of several replicas, only the one whose hash was stored publishes its password.
    async fn provide(&self) -> Result<(), Status> {
        // Hexadecimal, since a password that begins with a dash would read as a flag.
        let (key, password) = (BASE64_STANDARD.encode(random::<32>()?), hex::encode(random::<12>()?));
        let hash = match self.state().lacks_password() {
            true => Some(self.passwords.hash(&password).await?),
            false => None,
        };
        let hash_key = Account::key(ADMIN, "password");
        let mut is_ours = false;
        let missing = |secret: &SecretData| {
            let lacks = |key: &str| secret.get(key).is_none_or(|value| value.trim_ascii().is_empty());
            let hash = hash.as_ref().filter(|_| lacks(&hash_key));
            let mut entries =
                hash.map(|hash| Account::password_entries(ADMIN, hash, Timestamp::now())).unwrap_or_default();
            entries.extend(lacks(Key::NAME).then(|| (Key::NAME.into(), key.clone().into())));
            is_ours = hash.is_some();
            Ok(entries)
        };
        self.edit_secret(names::SETTINGS_SECRET, missing).await?;
        if is_ours {
            let entry = |_: &SecretData| Ok([("password".into(), password.clone().into())].into());
            while let Err(error) = self.edit_secret(FIRST_PASSWORD_SECRET, entry).await {
                tracing::warn!(%error, "cannot store the first password in {FIRST_PASSWORD_SECRET}");
                tokio::time::sleep(PAUSE).await;
            }
            tracing::info!("the password of admin is in the Secret {FIRST_PASSWORD_SECRET}");
        }
        Ok(())
    }

    /// The state and its key, for something that must be signed.
    pub async fn signing(&self) -> Result<(Arc<State>, Key), Status> {
        if self.informed_state().await?.lacks_secrets() {
            self.wanted.notify_one();
            self.settle(|state| !state.lacks_secrets()).await;
        }
        let state = self.state();
        let lacking = || Code::Unavailable.because(format!("{} has no {} yet", names::SETTINGS_SECRET, Key::NAME));
        state.key.clone().map(|key| (state, key)).ok_or_else(lacking)
    }

    /// Gives an account a password, which voids all its tokens.
    pub async fn set_password(&self, name: &str, password: &str) -> Result<(), Status> {
        let hash = self.passwords.hash(password).await?;
        // Tokens are dated in whole seconds, and one from earlier in this second must be void too.
        let rest = 1_000_000_000 - Timestamp::now().subsec_nanosecond().unsigned_abs();
        tokio::time::sleep(Duration::from_nanos(rest.into())).await;
        let entries = |_: &SecretData| Ok(Account::password_entries(name, &hash, Timestamp::now()));
        self.edit_secret(names::SETTINGS_SECRET, entries).await.map(drop)
    }

    /// Changes the list of an account's API tokens.
    pub async fn edit_tokens(
        &self,
        name: &str,
        edit: impl Fn(&mut Vec<JwtToken>) -> Result<(), Status>,
    ) -> Result<(), Status> {
        let entry = |secret: &SecretData| {
            let mut tokens =
                Account::stored_tokens(name, secret).map_err(|problem| Code::FailedPrecondition.because(problem))?;
            edit(&mut tokens)?;
            Ok([(Account::key(name, "tokens"), json!(tokens).to_string().into())].into())
        };
        self.edit_secret(names::SETTINGS_SECRET, entry).await.map(drop)
    }

    pub(super) async fn revoke(&self, bearer: &Bearer) -> Result<(), Status> {
        let entry = |secret: &SecretData| {
            let mut revoked = read_revoked(secret).unwrap_or_default();
            revoked.add(bearer, now());
            Ok([(REVOKED_KEY.into(), json!(revoked).to_string().into())].into())
        };
        self.edit_secret(REVOKED_SECRET, entry).await.map(drop)
    }
}
