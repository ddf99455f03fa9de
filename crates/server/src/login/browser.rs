//! `/auth`: a browser's way to the identity provider and back, and logging out.
//!
//! A login that is under way lives in a signed cookie, so any replica can finish it and none keeps anything.

use std::collections::HashMap;
use std::sync::Arc;

use axum::Router;
use axum::extract::State as With;
use axum::http::header::{CACHE_CONTROL, HOST, LOCATION, SET_COOKIE, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderMap, HeaderValue, StatusCode, Uri};
use axum::response::{AppendHeaders, IntoResponse, Response};
use axum::routing::{any, get};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine as _};
use serde_json::json;
use sha2::{Digest, Sha256};
use tiphys_auth::{Key, Kind, Oidc, Refused, cookies};
use tiphys_object::Fields;
use tiphys_spec::LoginSettings;
use url::{Url, form_urlencoded};

use super::headers::{cookies_in, token_in};
use super::provider::Provider;
use super::secrets::random_text;
use super::{Login, State, dex, now};
use crate::api::Api;
use crate::status::{Code, Status};

pub(super) const PENDING: &str = "tiphys.login";
const PENDING_SECONDS: i64 = 600;
/// With more, the cookie would be too large for a browser.
const LONGEST_RETURN: usize = 2000;

/// A failure as a page of plain text.
pub(super) struct Failure(Status);

impl<T: Into<Status>> From<T> for Failure {
    fn from(status: T) -> Self {
        Self(status.into())
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.0.code.http(), [(X_CONTENT_TYPE_OPTIONS, "nosniff")], self.0.message + "\n").into_response()
    }
}

impl Login {
    /// `/auth/*` and `/api/dex/*`.
    pub fn routes() -> Router<Arc<Api>> {
        Router::new()
            .route("/auth/login", get(begin))
            .route("/auth/callback", get(finish))
            .route("/auth/logout", get(log_out).post(log_out))
            .route(&format!("{}/{{*rest}}", dex::PATH), any(dex::forward))
    }
}

fn redirect(to: &str, cookies: impl IntoIterator<Item = HeaderValue>) -> Response {
    let cookies = AppendHeaders(cookies.into_iter().map(|cookie| (SET_COOKIE, cookie)));
    (StatusCode::SEE_OTHER, [(LOCATION, to), (CACHE_CONTROL, "no-store")], cookies).into_response()
}

fn query(uri: &Uri) -> HashMap<String, String> {
    form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).into_owned().collect()
}

/// Our addresses, each with a final slash.
fn homes(settings: &LoginSettings) -> impl Iterator<Item = Url> {
    [&settings.url].into_iter().chain(&settings.additional_urls).flat_map(|url| Url::parse(&format!("{url}/")))
}

/// The one of our addresses that the request came to, or else the first.
fn home(settings: &LoginSettings, uri: &Uri, headers: &HeaderMap) -> Option<Url> {
    let host = uri.authority().map(|it| it.as_str()).or_else(|| headers.get(HOST)?.to_str().ok()).unwrap_or_default();
    homes(settings).find(|url| url.authority().eq_ignore_ascii_case(host)).or_else(|| homes(settings).next())
}

/// Where a browser may be sent after a login: only to ourselves.
fn return_url(settings: &LoginSettings, home: &Url, wanted: &str) -> Option<Url> {
    let is_ours = |url: &Url| {
        homes(settings).any(|home| format!("{}/", &url[..url::Position::AfterPath]).starts_with(home.as_str()))
    };
    home.join(wanted).ok().filter(|url| is_ours(url) && url.as_str().len() <= LONGEST_RETURN)
}

fn provider(state: &State) -> Result<&Provider, Status> {
    state.provider.as_deref().ok_or_else(|| match &state.provider_problem {
        Some(problem) => Code::FailedPrecondition.because(problem),
        None => Code::NotFound.because("single sign-on is not set up: argocd-cm has no oidc.config"),
    })
}

fn pending_key(key: &Key) -> Result<Key, Refused> {
    key.derive("a login under way").ok_or(Refused::Signature)
}

async fn begin(With(api): With<Arc<Api>>, uri: Uri, headers: HeaderMap) -> Result<Response, Failure> {
    let (state, key) = api.login.signing().await?;
    let (provider, settings) = (provider(&state)?, &state.settings);
    let home = home(settings, &uri, &headers).ok_or_else(|| {
        Code::FailedPrecondition.because("single sign-on needs the server's address as url in argocd-cm")
    })?;
    let back = return_url(settings, &home, query(&uri).get("return_url").map_or("", String::as_str))
        .ok_or_else(|| Status::invalid("return_url is too long, or is not under the server's url or additionalUrls"))?;
    let known = provider.known(&api.engine).await?;
    let mut target = Url::parse(known.endpoints.text(&["authorization_endpoint"]))
        .map_err(|_| Code::Unavailable.because("the identity provider announces no authorization_endpoint"))?;

    let (check, nonce, verifier) = (random_text::<16>()?, random_text::<16>()?, random_text::<32>()?);
    let (oidc, callback) = (&provider.oidc, format!("{home}auth/callback"));
    let claims = (!oidc.requested_claims.is_empty()).then(|| json!({"id_token": oidc.requested_claims}).to_string());
    target
        .query_pairs_mut()
        .extend_pairs([("response_type", "code"), ("client_id", &oidc.client_id), ("redirect_uri", &callback)])
        .extend_pairs([("scope", &oidc.scope()), ("state", &check), ("nonce", &nonce)])
        .append_pair("code_challenge", &BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&verifier)))
        .append_pair("code_challenge_method", "S256")
        .extend_pairs(claims.map(|claims| ("claims", claims)))
        .extend_pairs(Some(("domain_hint", &oidc.domain_hint)).filter(|(_, hint)| !hint.is_empty()));
    let pending = json!({
        "state": check, "nonce": nonce, "verifier": verifier,
        "callback": callback, "back": back.as_str(), "until": now() + PENDING_SECONDS,
    });
    let cookie =
        api.login.cookie(PENDING, &pending_key(&key)?.sign(&pending), Some(PENDING_SECONDS), home.scheme() == "https");
    Ok(redirect(target.as_str(), cookie))
}

async fn finish(With(api): With<Arc<Api>>, uri: Uri, headers: HeaderMap) -> Result<Response, Failure> {
    let (login, query) = (&api.login, query(&uri));
    let given = |name: &str| query.get(name).map_or("", String::as_str);
    let (state, key) = login.signing().await?;
    let (provider, sealer) = (provider(&state)?, pending_key(&key)?);
    let mut pending =
        cookies_in(&headers).into_iter().filter(|(name, _)| *name == PENDING).flat_map(|(_, it)| sealer.open(it));
    let pending =
        pending.find(|it| it["state"] == given("state") && it["until"].as_i64() > Some(now())).ok_or_else(|| {
            Status::invalid(
                "this login took too long, or did not begin in this browser at the server's url; log in again",
            )
        })?;
    if given("code").is_empty() {
        let why = format!("the identity provider refused the login: {} {}", given("error"), given("error_description"));
        return Err(Code::Unauthenticated.because(why).into());
    }

    let (known, callback) = (provider.known(&api.engine).await?, pending.text(&["callback"]));
    let fields = [
        ("grant_type", "authorization_code"),
        ("code", given("code")),
        ("redirect_uri", callback),
        ("code_verifier", pending.text(&["verifier"])),
    ];
    let tokens = provider.redeem(&known, &fields).await?;
    let mut token = tokens.text(&["id_token"]).to_owned();
    let bearer = provider.verify(&api.engine, &token, None).await?;
    state.check(&bearer, now())?;
    if pending["nonce"] != bearer.nonce() {
        return Err(Code::Unauthenticated.because("the identity provider's token is for another login").into());
    }
    if provider.oidc.enable_user_info_groups {
        let userinfo = provider.userinfo(&known, tokens.text(&["access_token"])).await?;
        token = Oidc::with_groups(&token, &bearer, &userinfo, &key)
            .ok_or_else(|| Code::Unauthenticated.because("the identity provider's userinfo is about another user"))?;
    }
    let over_tls = callback.starts_with("https:");
    let cookies = login.token_cookies(&token, over_tls);
    let cookies = cookies
        .ok_or_else(|| Status::invalid("the token is too large for cookies; have the provider send fewer groups"))?;
    tracing::info!(user = bearer.name(), "logged in through the identity provider");
    Ok(redirect(pending.text(&["back"]), cookies.into_iter().chain(login.cookie(PENDING, "", Some(0), over_tls))))
}

async fn log_out(With(api): With<Arc<Api>>, uri: Uri, headers: HeaderMap) -> Result<Response, Failure> {
    if headers.get("sec-fetch-site").is_some_and(|site| site == "cross-site" || site == "same-site") {
        return Err(Code::PermissionDenied.because("another site cannot log you out").into());
    }
    let login = &api.login;
    let state = login.informed_state().await?;
    let caller = login.authenticate(&headers).await.unwrap_or_default();
    login.log_out(&caller).await?;
    let is_providers = caller.bearer().is_some_and(|bearer| bearer.kind == Kind::SingleSignOn);
    let target = match state.oidc().filter(|oidc| is_providers && !oidc.logout_url.is_empty()) {
        Some(oidc) => {
            let home = home(&state.settings, &uri, &headers).map(String::from).unwrap_or_default();
            let address = oidc.logout_url.replace("{{logoutRedirectURL}}", home.trim_end_matches('/'));
            address.replace("{{token}}", Oidc::id_token(&token_in(&headers).unwrap_or_default()))
        }
        None => login.base.clone(),
    };
    let held = cookies_in(&headers).into_iter().filter(|(name, _)| name.starts_with(cookies::NAME));
    Ok(redirect(&target, held.filter_map(|(name, _)| login.cookie(name, "", Some(0), false))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_returns_only_to_ourselves() {
        let data = [("url", "https://cd.example.com/argo/"), ("additionalUrls", "[\"http://cd.example.org:8080\"]")];
        let settings = LoginSettings::parse(&data.map(|(key, value)| (key.into(), value.into())).into());
        let at =
            |host| home(&settings, &Uri::default(), &HeaderMap::from_iter([(HOST, HeaderValue::from_static(host))]));
        assert_eq!(at("cd.example.org:8080").unwrap().as_str(), "http://cd.example.org:8080/");
        let home = at("evil.example").unwrap();
        let back = |wanted| return_url(&settings, &home, wanted).map(String::from);
        assert_eq!(back("").unwrap(), "https://cd.example.com/argo/");
        assert_eq!(back("/argo").unwrap(), "https://cd.example.com/argo");
        assert_eq!(back("applications?a=b").unwrap(), "https://cd.example.com/argo/applications?a=b");
        assert_eq!(back("http://cd.example.org:8080/x").unwrap(), "http://cd.example.org:8080/x");
        let foreign = [
            "//evil.example/argo/",
            "/\\evil.example/argo/",
            "https://cd.example.com.evil.example/argo/",
            "https://cd.example.com@evil.example/argo/",
            "http://cd.example.com/argo/",
            "/argonaut",
            "/argo/../other",
            "javascript:alert(1)",
        ];
        foreign.into_iter().for_each(|wanted| assert_eq!(back(wanted), None, "{wanted}"));
    }
}
