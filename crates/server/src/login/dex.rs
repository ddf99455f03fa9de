//! `/api/dex`: the way from browsers and the CLI to the Dex that Argo CD installed.

use std::sync::Arc;

use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::http::HeaderValue;
use axum::http::header::{
    ACCEPT, AUTHORIZATION, CONNECTION, CONTENT_SECURITY_POLICY, CONTENT_TYPE, COOKIE, TRANSFER_ENCODING, USER_AGENT,
};
use axum::response::Response;
use url::Url;

use super::browser::Failure;
use super::headers::cookies_in;
use super::provider::{Reach, unreachable};
use crate::api::Api;
use crate::status::{Code, Status};

pub(super) const PATH: &str = "/api/dex";
const LARGEST_BODY: usize = 1 << 20;

pub(super) async fn forward(State(api): State<Arc<Api>>, request: Request) -> Result<Response, Failure> {
    let state = api.login.informed_state().await?;
    let absent = || Code::NotFound.because("there is no dex.config, or no such page of Dex's");
    let provider = state.provider.as_ref().filter(|it| matches!(it.reach, Reach::Dex { .. })).ok_or_else(absent)?;
    let (head, body) = request.into_parts();
    let rest = head.uri.path_and_query().and_then(|target| target.as_str().strip_prefix(PATH)).ok_or_else(absent)?;
    let [root, target] = ["/", rest].map(|path| Url::parse(&format!("{}{path}", provider.oidc.issuer)).ok());
    // Dot segments are resolved by now, and must not have led out of Dex.
    let target = target.filter(|target| root.is_some_and(|root| target.as_str().starts_with(root.as_str())));
    let target = target.ok_or_else(absent)?;
    let body = to_bytes(body, LARGEST_BODY).await.map_err(|_| Status::invalid("the body is larger than 1 MiB"))?;

    let mut request = provider.known(&api.engine).await?.request(head.method, target.as_str()).body(body);
    for (name, value) in
        head.headers.iter().filter(|(name, _)| [ACCEPT, AUTHORIZATION, CONTENT_TYPE, USER_AGENT].contains(name))
    {
        request = request.header(name, value);
    }
    let is_ours = |name: &str| name.starts_with(tiphys_auth::cookies::NAME) || name == super::browser::PENDING;
    let cookies = cookies_in(&head.headers).into_iter().filter(|(name, _)| !is_ours(name));
    let cookies = Vec::from_iter(cookies.map(|(name, value)| format!("{name}={value}")));
    if !cookies.is_empty() {
        request = request.header(COOKIE, cookies.join("; "));
    }
    let mut reply = axum::http::Response::from(request.send().await.map_err(unreachable)?).map(Body::new);
    for name in [CONNECTION, TRANSFER_ENCODING] {
        reply.headers_mut().remove(name);
    }
    // Its pages bring their own styles and scripts, which the API's policy would block.
    reply.headers_mut().entry(CONTENT_SECURITY_POLICY).or_insert(HeaderValue::from_static("frame-ancestors 'self'"));
    Ok(reply)
}
