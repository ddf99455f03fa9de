//! Single sign-on: the provider's settings, and what its tokens must say.

use secrecy::ExposeSecret;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tiphys_object::Fields;
use tiphys_spec::Hidden;
use url::Url;

use crate::{Bearer, Key, Kind, ProviderKeys, Refused};

const DEFAULT_SCOPES: [&str; 4] = ["openid", "profile", "email", "groups"];
const FIELDS: &str = "name issuer clientID clientSecret cliClientID requestedScopes requestedIDTokenClaims rootCA \
    logoutURL enableUserInfoGroups userInfoPath userInfoBaseURL enablePKCEAuthentication domainHint allowedAudiences \
    skipAudienceCheckWhenTokenHasNoAudience azure";
const GROUPS_PURPOSE: &str = "groups from userinfo";
/// Between an ID token and the groups that came with it. No token holds this letter.
const SEPARATOR: char = '~';

/// `oidc.config`, or its equivalent for Argo CD's Dex.
#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "a map")]
pub struct Oidc {
    /// What the login button says.
    pub name: String,
    /// The provider, exactly as its tokens name it.
    pub issuer: String,
    /// The client that browsers log in to.
    #[serde(rename = "clientID")]
    pub client_id: String,
    /// Its secret, unless it is a public client.
    #[serde(skip)]
    pub client_secret: Option<Hidden>,
    /// The client that the CLI logs in to, if it is another.
    #[serde(rename = "cliClientID")]
    pub cli_client_id: String,
    /// The scopes to ask for.
    pub requested_scopes: Vec<String>,
    /// The claims to ask for.
    #[serde(rename = "requestedIDTokenClaims")]
    pub requested_claims: Map<String, Value>,
    /// The authorities of the provider's certificate, in PEM.
    #[serde(rename = "rootCA")]
    pub root_ca: String,
    /// Where a browser goes after it has logged out.
    #[serde(rename = "logoutURL")]
    pub logout_url: String,
    /// Whether groups are read from the userinfo endpoint.
    pub enable_user_info_groups: bool,
    /// That endpoint's path, if it is not the one that the provider announces.
    pub user_info_path: String,
    /// What that path follows, if it is not the issuer.
    #[serde(rename = "userInfoBaseURL")]
    pub user_info_base_url: String,
    /// Told to clients. The server always uses PKCE.
    #[serde(rename = "enablePKCEAuthentication")]
    pub enable_pkce: bool,
    /// Tells Microsoft's provider whose login page to show.
    pub domain_hint: String,
    allowed_audiences: Vec<String>,
    skip_audience_check_when_token_has_no_audience: bool,
}

impl Oidc {
    /// Reads `oidc.config`. `secret` gives what a value `$reference` stands for. An error never quotes a value.
    pub fn parse(written: &Value, secret: &dyn Fn(&str) -> Option<String>) -> Result<Self, String> {
        let mut fields = written.as_object().ok_or("it is not a map")?.clone();
        fields.retain(|_, value| !value.is_null());
        for (field, value) in &mut fields {
            resolve(value, secret).ok_or_else(|| {
                format!(
                    "{field} refers to a key that is absent. A Secret other than argocd-secret needs the label \
                     app.kubernetes.io/part-of: argocd"
                )
            })?;
        }
        let fields = Value::Object(fields);
        let mut oidc: Self =
            tiphys_spec::parse(&fields).map_err(|error| format!("{} has the wrong type", error.path))?;
        oidc.client_secret = Some(fields.text(&["clientSecret"])).filter(|it| !it.is_empty()).map(Hidden::from);
        if !Url::parse(&oidc.issuer).is_ok_and(|url| matches!(url.scheme(), "http" | "https")) {
            return Err("issuer is not an address such as https://login.example.com".into());
        }
        if oidc.client_id.is_empty() {
            return Err("clientID is missing".into());
        }
        if fields.at(&["azure", "useWorkloadIdentity"]) == true {
            return Err("azure.useWorkloadIdentity is not supported; use a clientSecret".into());
        }
        Ok(oidc)
    }

    /// A message for each field of `oidc.config` that nothing acts on.
    pub fn unused_fields(written: &Value) -> impl Iterator<Item = String> {
        let fields = written.as_object().into_iter().flatten().map(|(field, _)| field.as_str());
        fields.filter(|field| !FIELDS.split_whitespace().any(|known| known == *field)).map(|field| match field {
            "refreshTokenThreshold" => {
                format!("{field} is not supported: a browser logs in again when its token expires")
            }
            "userInfoCacheExpiration" => format!("{field} is not supported: groups are read once, at each login"),
            _ => format!("{field} is not a known field; check its spelling"),
        })
    }

    /// The clients that Argo CD's Dex has, when it is served under `url`.
    pub fn dex(url: &str, key: &Key) -> Self {
        Self {
            issuer: format!("{url}/api/dex"),
            client_id: "argo-cd".into(),
            client_secret: Some(key.dex_client_secret().into()),
            cli_client_id: "argo-cd-cli".into(),
            requested_scopes: DEFAULT_SCOPES.into_iter().chain(["federated:id"]).map(String::from).collect(),
            ..Self::default()
        }
    }

    /// The `scope` of a login.
    pub fn scope(&self) -> String {
        if self.requested_scopes.is_empty() {
            return DEFAULT_SCOPES.join(" ");
        }
        let others = self.requested_scopes.iter().map(String::as_str).filter(|scope| *scope != "openid");
        ["openid"].into_iter().chain(others).collect::<Vec<_>>().join(" ")
    }

    /// The client's secret, for the provider's eyes.
    pub fn secret(&self) -> Option<&str> {
        self.client_secret.as_ref().map(ExposeSecret::expose_secret)
    }

    /// The ID token in what a caller presents.
    pub fn id_token(token: &str) -> &str {
        token.split(SEPARATOR).next().unwrap_or(token)
    }

    /// Whether a token claims to be this provider's. If not, there is no need to ask for its keys.
    pub fn check_issuer(&self, token: &str) -> Result<(), Refused> {
        (crate::jwt::claimed_issuer(Self::id_token(token))? == self.issuer).then_some(()).ok_or(Refused::Issuer)
    }

    /// Verifies the signature of an ID token, and of the groups that go with it.
    pub fn verify(&self, token: &str, keys: &ProviderKeys, own: Option<&Key>) -> Result<Bearer, Refused> {
        let id_token = Self::id_token(token);
        let claims = keys.open(id_token)?;
        // Dex's own `sub` is an encoding of the connector and this.
        let user = claims.at(&["federated_claims", "user_id"]).as_str().filter(|user| !user.is_empty());
        let subject = user.unwrap_or(claims.text(&["sub"])).to_owned();
        let mut bearer = Bearer::new(Kind::SingleSignOn, subject, id_token, claims)?;
        self.check(&bearer)?;
        if let Some((_, sealed)) = token.split_once(SEPARATOR) {
            let mut sealed = own.and_then(|key| key.derive(GROUPS_PURPOSE)).ok_or(Refused::Signature)?.open(sealed)?;
            if sealed["token"] != bearer.fingerprint {
                return Err(Refused::Signature);
            }
            bearer.claims.put(&["groups"], sealed["groups"].take());
        }
        Ok(bearer)
    }

    /// Whether the token is from this provider, and for us.
    pub fn check(&self, bearer: &Bearer) -> Result<(), Refused> {
        if bearer.issuer() != self.issuer {
            return Err(Refused::Issuer);
        }
        let is_ours = |audience: &str| match self.allowed_audiences.is_empty() {
            true => !audience.is_empty() && (audience == self.client_id || audience == self.cli_client_id),
            false => self.allowed_audiences.iter().any(|allowed| allowed == audience),
        };
        let is_for_us = match &bearer.claims["aud"] {
            Value::Null => self.skip_audience_check_when_token_has_no_audience,
            Value::Array(audiences) => audiences.iter().filter_map(Value::as_str).any(is_ours),
            audience => audience.as_str().is_some_and(is_ours),
        };
        is_for_us.then_some(()).ok_or(Refused::Audience)
    }

    /// An ID token together with the groups in the provider's `userinfo`, or nothing if that is about somebody else.
    pub fn with_groups(id_token: &str, bearer: &Bearer, userinfo: &Value, own: &Key) -> Option<String> {
        let key = own.derive(GROUPS_PURPOSE).filter(|_| userinfo["sub"] == bearer.claims["sub"])?;
        let sealed = key.sign(&json!({"token": bearer.fingerprint, "groups": userinfo["groups"]}));
        Some(format!("{id_token}{SEPARATOR}{sealed}"))
    }
}

fn resolve(value: &mut Value, secret: &dyn Fn(&str) -> Option<String>) -> Option<()> {
    match value {
        Value::String(text) if text.starts_with('$') => *text = secret(text[1..].trim())?.trim().into(),
        // No field is a number, but some providers' identifiers look like one.
        Value::Number(number) => *value = number.to_string().into(),
        Value::Array(items) => items.iter_mut().try_for_each(|item| resolve(item, secret))?,
        _ => {}
    }
    Some(())
}
