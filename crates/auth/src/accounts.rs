//! Local accounts: what `argocd-cm` declares, with the passwords and tokens of `argocd-secret`.

use std::collections::BTreeMap;

use bcrypt::{HashParts, Version};
use jiff::Timestamp;
use tiphys_spec::{AccountSettings, JwtToken, LoginSettings, Problem};

use crate::{Bearer, Kind, Refused, problem};

/// The account that always exists.
pub const ADMIN: &str = "admin";
const COST: u32 = 10;

/// The decoded `data` of a Secret.
pub type SecretData = BTreeMap<String, Vec<u8>>;

/// A local account.
#[derive(Clone)]
pub struct Account {
    /// What it may be used for.
    pub settings: AccountSettings,
    /// Its API tokens.
    pub tokens: Vec<JwtToken>,
    hash: String,
    password_set: i64,
}

impl Account {
    /// The key of `argocd-secret` with an account's `password`, `passwordMtime` or `tokens`.
    pub fn key(name: &str, field: &str) -> String {
        if name == ADMIN { format!("{ADMIN}.{field}") } else { format!("accounts.{name}.{field}") }
    }

    /// The entries of `argocd-secret` that give an account a password, and void its tokens from before `since`.
    pub fn password_entries(name: &str, hash: &str, since: Timestamp) -> SecretData {
        let entries = [("password", hash.to_owned()), ("passwordMtime", format!("{since:.0}"))];
        entries.into_iter().map(|(field, value)| (Self::key(name, field), value.into_bytes())).collect()
    }

    /// The API tokens that `argocd-secret` lists for an account.
    pub fn stored_tokens(name: &str, secret: &SecretData) -> Result<Vec<JwtToken>, Problem> {
        let key = Self::key(name, "tokens");
        let list = Some(text(secret, &key)).filter(|list| !list.is_empty()).unwrap_or("null");
        let tokens = serde_json::from_str::<Option<_>>(list).map(Option::unwrap_or_default);
        tokens.map_err(|_| problem(key, "it is not a JSON list of tokens, so none of them counts"))
    }

    /// Whether a password has been set.
    pub fn has_password(&self) -> bool {
        !self.hash.is_empty()
    }

    fn cost(&self) -> Option<u32> {
        self.hash.parse().ok().as_ref().map(HashParts::get_cost)
    }

    fn verify(&self, password: &str) -> bool {
        bcrypt::verify(password, &self.hash).unwrap_or(false)
    }
}

/// Every local account.
#[derive(Default)]
pub struct Accounts {
    /// By name.
    pub all: BTreeMap<String, Account>,
    /// The keys of `argocd-secret` that cannot be read.
    pub problems: Vec<Problem>,
}

impl Accounts {
    /// Joins the declared accounts with the content of `argocd-secret`.
    pub fn parse(settings: &LoginSettings, secret: &SecretData) -> Self {
        let mut accounts = Self::default();
        for (name, settings) in &settings.accounts {
            let problems = &mut accounts.problems;
            let [password, mtime] = ["password", "passwordMtime"].map(|field| Account::key(name, field));
            let tokens = Account::stored_tokens(name, secret).map_err(|it| problems.push(it)).unwrap_or_default();
            let password_set = match text(secret, &mtime) {
                "" => 0,
                time => time.parse().map(Timestamp::as_second).unwrap_or_else(|_| {
                    problems.push(problem(
                        mtime.clone(),
                        "it is not a time like 2025-01-31T12:00:00Z, so it voids no token",
                    ));
                    0
                }),
            };
            let hash = text(secret, &password).to_owned();
            let account = Account { settings: settings.clone(), tokens, hash, password_set };
            if !account.hash.is_empty() && account.cost().is_none() {
                problems.push(problem(password, "it is not a bcrypt hash; make one with `argocd account bcrypt`"));
            }
            accounts.all.insert(name.clone(), account);
        }
        accounts
    }

    /// Whether `password` is that of the account. A failure takes about as long whatever its reason, even without a
    /// name. It takes tens of milliseconds by design.
    pub fn verify(&self, name: Option<&str>, password: &str) -> bool {
        let account = name.and_then(|name| self.all.get(name));
        if account.is_some_and(|account| account.verify(password)) && !password.is_empty() {
            return true;
        }
        let slowest = self.all.values().max_by_key(|account| account.cost());
        if let Some(slowest) = slowest.filter(|slowest| slowest.cost() > account.and_then(Account::cost)) {
            std::hint::black_box(slowest.verify(password));
        }
        false
    }

    /// Whether the account of a session or an API token still stands behind it.
    pub fn check(&self, bearer: &Bearer) -> Result<(), Refused> {
        let account = bearer.account().and_then(|name| self.all.get(name)).ok_or(Refused::Revoked)?;
        let AccountSettings { enabled, login, api_key } = account.settings;
        let is_listed = || account.tokens.iter().any(|record| bearer.is_recorded_as(record));
        if !enabled || !(if bearer.kind == Kind::Session { login } else { api_key && is_listed() }) {
            return Err(Refused::Revoked);
        }
        (bearer.issued >= account.password_set).then_some(()).ok_or(Refused::PasswordChanged)
    }
}

/// The hash to store, or nothing if the password is longer than the 72 bytes that bcrypt reads.
pub fn hash_password(password: &str, salt: [u8; 16]) -> Option<String> {
    let hash = bcrypt::hash_with_salt(password, COST, salt).ok().filter(|_| password.len() <= 72)?;
    Some(hash.format_for_version(Version::TwoA))
}

fn text<'a>(secret: &'a SecretData, key: &str) -> &'a str {
    secret.get(key).map_or("", |bytes| str::from_utf8(bytes).unwrap_or("?")).trim()
}
