//! Who a token stands for.

use ring::digest::{SHA256, digest};
use serde_json::{Value, json};
use tiphys_object::Fields;
use tiphys_spec::JwtToken;

use crate::policy::role_subject;
use crate::{Key, jwt};

const ISSUER: &str = "argocd";
/// How far the clock of whoever issued a token may be ahead, in seconds.
const SKEW: i64 = 60;

/// Why a token does not count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refused {
    /// It is no token.
    #[error("the token is malformed")]
    Malformed,
    /// It was changed, or signed with another key.
    #[error("the token's signature is invalid")]
    Signature,
    /// The same, for a provider's token. The provider may have a new key.
    #[error("the token is not signed by a key of the identity provider")]
    UnknownKey,
    /// Somebody else issued it.
    #[error("the token's issuer is neither this server nor its identity provider")]
    Issuer,
    /// It was issued for another program.
    #[error("the token is for another audience; see allowedAudiences")]
    Audience,
    /// Its time is over.
    #[error("the token has expired; log in again")]
    Expired,
    /// Its time has not begun.
    #[error("the token is not valid yet; compare the clocks")]
    Early,
    /// It was deleted or logged out, or its account or role no longer allows it.
    #[error("the token has been revoked; log in again")]
    Revoked,
    /// It is older than its account's password.
    #[error("the account's password has changed since the token was issued")]
    PasswordChanged,
}

/// How a token was obtained.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    /// With the password of a local account.
    Session,
    /// As an API token of a local account.
    ApiKey,
    /// For a role of a project.
    Project {
        /// The project.
        project: String,
        /// The role.
        role: String,
    },
    /// From the identity provider.
    SingleSignOn,
}

/// What the server can issue a token for.
#[derive(Clone, Copy)]
pub enum Grant<'a> {
    /// A session of this account.
    Session(&'a str),
    /// An API token of this account.
    ApiKey(&'a str),
    /// This project and role.
    Project(&'a str, &'a str),
}

impl Grant<'_> {
    /// The token that `record` describes.
    pub fn issue(self, key: &Key, record: &JwtToken) -> String {
        let subject = match self {
            Self::Session(account) => format!("{account}:login"),
            Self::ApiKey(account) => format!("{account}:apiKey"),
            Self::Project(project, role) => role_subject(project, role),
        };
        let mut claims = json!({"iss": ISSUER, "sub": subject, "iat": record.iat, "nbf": record.iat, "jti": record.id});
        if record.exp != 0 {
            claims["exp"] = record.exp.into();
        }
        key.sign(&claims)
    }
}

/// The holder of a token whose signature is right.
pub struct Bearer {
    /// How the token was obtained.
    pub kind: Kind,
    /// The name that the policy knows them by.
    pub subject: String,
    /// When the token was issued, in seconds since 1970.
    pub issued: i64,
    pub(crate) expires: i64,
    begins: i64,
    pub(crate) claims: Value,
    /// Of the part that is signed, since one message can have several signatures.
    pub(crate) fingerprint: String,
}

impl Bearer {
    /// Whether a token claims to be this server's, and not an identity provider's.
    pub fn is_local_token(token: &str) -> Result<bool, Refused> {
        Ok(jwt::claimed_issuer(token)? == ISSUER)
    }

    /// Verifies the signature of a token of this server's or of Argo CD's.
    pub fn local(token: &str, key: &Key) -> Result<Self, Refused> {
        let claims = key.open(token)?;
        if claims["iss"] != ISSUER {
            return Err(Refused::Issuer);
        }
        let subject = claims.text(&["sub"]);
        let (kind, subject) = match subject.split(':').collect::<Vec<_>>()[..] {
            ["proj", project, role] => (Kind::Project { project: project.into(), role: role.into() }, subject),
            [account, "login"] => (Kind::Session, account),
            [account] | [account, "apiKey"] => (Kind::ApiKey, account),
            _ => return Err(Refused::Malformed),
        };
        Self::new(kind, subject.into(), token, claims)
    }

    pub(crate) fn new(kind: Kind, subject: String, token: &str, claims: Value) -> Result<Self, Refused> {
        // Some issuers write fractions of a second.
        let time = |claim: &str, absent: Option<i64>| match &claims[claim] {
            Value::Null => absent.ok_or(Refused::Malformed),
            time => time.as_f64().map(|seconds| seconds as i64).ok_or(Refused::Malformed),
        };
        let forever = (kind != Kind::SingleSignOn).then_some(i64::MAX);
        let (issued, begins, expires) = (time("iat", None)?, time("nbf", Some(0))?, time("exp", forever)?);
        let (signed, _) = token.rsplit_once('.').filter(|_| !subject.is_empty()).ok_or(Refused::Malformed)?;
        Ok(Self { kind, subject, issued, expires, begins, claims, fingerprint: fingerprint(signed) })
    }

    /// Whether the token's time has begun and is not over.
    pub fn check_time(&self, now: i64) -> Result<(), Refused> {
        if now >= self.expires {
            return Err(Refused::Expired);
        }
        (self.begins <= now.saturating_add(SKEW)).then_some(()).ok_or(Refused::Early)
    }

    /// Whether `record` stands for this token. An identifier that is used again does not bring its old token back.
    pub(crate) fn is_recorded_as(&self, record: &JwtToken) -> bool {
        let id = self.claims.text(&["jti"]);
        let predates_ids = id.is_empty() || record.id.is_empty() || record.id == record.iat.to_string();
        (!id.is_empty() && id == record.id && self.issued >= record.iat) || (predates_ids && self.issued == record.iat)
    }

    /// The name that people know them by.
    pub fn name(&self) -> &str {
        self.claims["email"].as_str().filter(|email| !email.is_empty()).unwrap_or(&self.subject)
    }

    /// The local account that they are.
    pub fn account(&self) -> Option<&str> {
        matches!(self.kind, Kind::Session | Kind::ApiKey).then_some(&self.subject)
    }

    /// Who issued the token.
    pub fn issuer(&self) -> &str {
        self.claims.text(&["iss"])
    }

    /// The nonce of the login that the token was issued for.
    pub fn nonce(&self) -> &str {
        self.claims.text(&["nonce"])
    }

    /// The values of the claims that `scopes` names.
    pub fn groups<'a>(&'a self, scopes: &'a [String]) -> impl Iterator<Item = &'a str> {
        let claims = scopes.iter().map(|scope| &self.claims[scope]);
        claims
            .flat_map(|claim| claim.as_array().map_or(std::slice::from_ref(claim), Vec::as_slice))
            .filter_map(Value::as_str)
    }
}

pub(crate) fn fingerprint(text: &str) -> String {
    hex::encode(&digest(&SHA256, text.as_bytes()).as_ref()[..12])
}
