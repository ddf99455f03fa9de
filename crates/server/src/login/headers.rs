//! How a token travels: in a header that a client sets, or in cookies.

use axum::http::header::{AUTHORIZATION, COOKIE};
use axum::http::{HeaderMap, HeaderValue};
use tiphys_auth::cookies;

use super::Login;

impl Login {
    /// The `Set-Cookie` values that give a browser `token`, or take its token away.
    pub fn cookies(&self, token: Option<&str>) -> Vec<HeaderValue> {
        match token {
            Some(token) => self.token_cookies(token, false).unwrap_or_default(),
            None => Vec::from_iter(self.cookie(cookies::NAME, "", Some(0), false)),
        }
    }

    pub(super) fn token_cookies(&self, token: &str, over_tls: bool) -> Option<Vec<HeaderValue>> {
        cookies::split(token)?.iter().map(|(name, value)| self.cookie(name, value, None, over_tls)).collect()
    }

    /// `over_tls` says that a proxy in front of us speaks TLS to the browser.
    pub(super) fn cookie(&self, name: &str, value: &str, seconds: Option<i64>, over_tls: bool) -> Option<HeaderValue> {
        // Argo CD's cookie has no final slash, and ours must replace it.
        let path = self.base.strip_suffix('/').filter(|path| !path.is_empty()).unwrap_or("/");
        let age = seconds.map(|seconds| format!("; Max-Age={seconds}")).unwrap_or_default();
        let secure = if self.serves_tls || over_tls { "; Secure" } else { "" };
        let mut cookie =
            HeaderValue::try_from(format!("{name}={value}; Path={path}; SameSite=Lax; HttpOnly{age}{secure}")).ok()?;
        cookie.set_sensitive(true);
        Some(cookie)
    }
}

pub(super) fn cookies_in(headers: &HeaderMap) -> Vec<(&str, &str)> {
    // Another site's cookie on the same domain need not be ASCII.
    headers
        .get_all(COOKIE)
        .iter()
        .flat_map(|header| str::from_utf8(header.as_bytes()))
        .flat_map(cookies::parse)
        .collect()
}

/// The token that outranks any in cookies.
pub(crate) fn token_in_header(headers: &HeaderMap) -> Option<&str> {
    let texts = |name| headers.get_all(name).into_iter().flat_map(HeaderValue::to_str);
    // A proxy may put a token of its own there.
    let bearers = texts(AUTHORIZATION.as_str()).filter_map(|value| {
        let (scheme, token) = value.split_once(' ')?;
        (scheme.eq_ignore_ascii_case("bearer") && token.contains('.')).then_some(token)
    });
    texts("token").chain(bearers).map(str::trim).find(|token| !token.is_empty())
}

pub(super) fn token_in(headers: &HeaderMap) -> Option<String> {
    token_in_header(headers).map(String::from).or_else(|| cookies::join(&cookies_in(headers)))
}
