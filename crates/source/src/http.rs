//! What every client of another's HTTP server needs.

use std::error::Error;
use std::time::Duration;

use jiff::Timestamp;
use reqwest::header::{HeaderMap, RETRY_AFTER};
use reqwest::{Client, ClientBuilder, redirect};
use tiphys_spec::Credentials;
use url::Url;

use crate::tls;

/// The pause for a server that wants one and does not say how long.
pub const USUAL_PAUSE: Duration = Duration::from_secs(60);

/// The start of a client with the TLS settings in `credentials`. It follows no redirect: see [`is_same_server`].
pub fn client_builder(credentials: &Credentials) -> Result<ClientBuilder, String> {
    let builder = Client::builder().tls_backend_preconfigured(tls::config(credentials)?);
    Ok(builder.redirect(redirect::Policy::none()).user_agent("tiphys"))
}

/// Whether a login for `from` may go to `to`: the same origin, or the same host moving up to HTTPS.
pub fn is_same_server(from: &Url, to: &Url) -> bool {
    from.origin() == to.origin()
        || (from.host() == to.host() && to.scheme() == "https" && from.port().or(to.port()).is_none())
}

/// The pause that a reply asks for, by `Retry-After` or by a rate limit that is used up.
pub fn asked_pause(headers: &HeaderMap) -> Option<Duration> {
    let number = |name: &str| headers.get(name)?.to_str().ok()?.trim().parse::<u64>().ok();
    let is_used_up = number("x-ratelimit-remaining").or(number("ratelimit-remaining")) == Some(0);
    let reset = number("x-ratelimit-reset").or(number("ratelimit-reset")).filter(|_| is_used_up);
    let until_reset = reset.and_then(|at| at.checked_sub(Timestamp::now().as_second().unsigned_abs()));
    let pause = number(RETRY_AFTER.as_str()).or(until_reset).map_or(USUAL_PAUSE, Duration::from_secs);
    (is_used_up || headers.contains_key(RETRY_AFTER)).then_some(pause)
}

/// Why a request failed, outermost first. They leave out its address, which may be a secret.
pub fn causes(error: reqwest::Error) -> Vec<String> {
    let error = error.without_url();
    std::iter::successors(Some(&error as &dyn Error), |&cause| cause.source()).map(ToString::to_string).collect()
}
