//! The way that every call takes, whichever transport brought it.

use std::net::{Ipv4Addr, SocketAddr};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::ConnectInfo;
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use serde_json::{Value, json};
use tiphys_wire::Method;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::{BODY_PATIENCE, host, text};
use crate::api::Api;
use crate::call::{Answer, Call, Handler, Message, Reply};
use crate::login::{Caller, token_in_header};
use crate::services::applications::access::Named;
use crate::status::{Code, Status};
use crate::{paging, services};

const MOST_ANONYMOUS_BYTES: usize = 64 << 10;
const MOST_BYTES: usize = 8 << 20;
const MOST_UPLOAD_BYTES: usize = 64 << 20;
const STARTING: Duration = Duration::from_secs(30);
const RECHECK: Duration = Duration::from_secs(5);
/// How long the headers of a stream wait to see whether it fails at once.
const FIRST_MESSAGE: Duration = Duration::from_millis(100);

/// An upload is held in memory before it can be judged, so only a few are taken at once.
static UPLOADS: Semaphore = Semaphore::const_new(4);

pub(super) type Messages = BoxStream<'static, Result<Message, Status>>;

/// A status, and the HTTP status for it where the usual one would mislead.
pub(super) struct Failure(pub Status, pub Option<StatusCode>);

impl From<Status> for Failure {
    fn from(status: Status) -> Self {
        Self(status, None)
    }
}

impl Failure {
    pub fn too_large(limit: usize) -> Self {
        let limit = if limit < 1 << 20 { format!("{} KiB", limit >> 10) } else { format!("{} MiB", limit >> 20) };
        let status = Code::ResourceExhausted.because(format!("the request is larger than the limit of {limit}"));
        Self(status, Some(StatusCode::PAYLOAD_TOO_LARGE))
    }
}

/// `decode` is given the body and the limit on its size. Neither is looked at before the caller is known.
pub(super) async fn dispatch(
    api: &Arc<Api>,
    method: &'static Method,
    parts: &Parts,
    body: Body,
    decode: impl FnOnce(&[u8], usize) -> Result<Value, Failure>,
) -> Result<Reply, Failure> {
    let starting = |_| Code::Unavailable.because("Tiphys is starting; try again");
    timeout(STARTING, api.engine.informed()).await.map_err(starting)?;
    check_browser(parts)?;
    let (caller, limit) = match api.login.authenticate(&parts.headers).await {
        Ok(caller) => (caller, if method.client_streams { MOST_UPLOAD_BYTES } else { MOST_BYTES }),
        Err(_) if services::is_public(&method.name) => (Caller::default(), MOST_ANONYMOUS_BYTES),
        Err(status) => return Err(status.into()),
    };
    let missing = || Code::Unimplemented.because(format!("Tiphys does not implement {}", method.name));
    let handler = services::handler(&method.name).ok_or_else(missing)?;
    let busy = |_| Code::ResourceExhausted.because("too many uploads are under way; try again");
    let _turn = match method.client_streams {
        true => timeout(BODY_PATIENCE, UPLOADS.acquire()).await.map_err(busy)?.ok(),
        false => None,
    };
    let request = decode(&read(parts, body, limit).await?, limit)?;

    let peer = parts.extensions.get::<ConnectInfo<SocketAddr>>().map_or(Ipv4Addr::UNSPECIFIED.into(), |it| it.ip());
    let page = method.pages().then(|| json!({"limit": request["limit"], "continue": request["continue"]}));
    let call = Call { api: api.clone(), caller: caller.clone(), request, peer: peer.to_canonical() };
    let answer = match method.writes() {
        // In a task of its own, so that a client that leaves does not cut it off halfway.
        true => tokio::spawn(logged(method, handler, call)).await.unwrap_or_else(|_| Err(fault())),
        false => contained(handler, call).await,
    };
    match (answer?, page) {
        (Reply::One(Message::Value(list)), Some(page)) => Ok(paging::page_reply(&page, list)?.into()),
        (Reply::Stream(messages), _) => Ok(Reply::Stream(begun(rechecked(api.clone(), caller, messages)).await?)),
        (reply, _) => Ok(reply),
    }
}

/// Another site can make a browser send cookies, but not a token's header, and JSON only with its origin named.
fn check_browser(parts: &Parts) -> Result<(), Failure> {
    let headers = &parts.headers;
    if parts.method.is_safe() || token_in_header(headers).is_some() {
        return Ok(());
    }
    let is_ours = match (text(headers, "sec-fetch-site"), text(headers, header::ORIGIN)) {
        ("", "") | ("same-origin" | "none", _) => true,
        ("", origin) => origin
            .split_once("://")
            .is_some_and(|(_, origin)| [host(parts), text(headers, "x-forwarded-host")].contains(&origin)),
        _ => false,
    };
    if !is_ours {
        return Err(Code::PermissionDenied.because("a request from another origin needs a bearer token").into());
    }
    let media = text(headers, header::CONTENT_TYPE).to_ascii_lowercase();
    if headers.contains_key(header::COOKIE)
        && !["application/json", "application/grpc"].iter().any(|it| media.starts_with(it))
    {
        let status = Status::invalid("a request with a cookie needs the header Content-Type: application/json");
        return Err(Failure(status, Some(StatusCode::UNSUPPORTED_MEDIA_TYPE)));
    }
    Ok(())
}

async fn read(parts: &Parts, body: Body, limit: usize) -> Result<Bytes, Failure> {
    if text(&parts.headers, header::CONTENT_LENGTH).parse().is_ok_and(|length: usize| length > limit) {
        return Err(Failure::too_large(limit));
    }
    match timeout(BODY_PATIENCE, Limited::new(body, limit).collect()).await {
        Ok(Ok(whole)) => Ok(whole.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(Failure::too_large(limit)),
        Ok(Err(_)) => Err(Status::invalid("the request is cut short").into()),
        Err(_) => {
            let status = Code::DeadlineExceeded.because("the request took too long to arrive");
            Err(Failure(status, Some(StatusCode::REQUEST_TIMEOUT)))
        }
    }
}

async fn logged(method: &'static Method, handler: Handler, call: Call) -> Answer {
    let (caller, peer) = (call.caller.name().to_owned(), call.peer);
    let Named { namespace, name, .. } = call.named();
    let application = method.name.starts_with("application.").then(|| format!("{namespace:.63}/{name:.253}"));
    let answer = contained(handler, call).await;
    let outcome = answer.as_ref().map_or_else(|status| format!("{:?}", status.code), |_| "OK".to_owned());
    tracing::info!(caller, %peer, method = method.name, application, outcome, "a call to the API");
    answer
}

async fn contained(handler: Handler, call: Call) -> Answer {
    AssertUnwindSafe(handler(call)).catch_unwind().await.unwrap_or_else(|_| Err(fault()))
}

fn fault() -> Status {
    Code::Internal.because("a fault in Tiphys; its log has the details")
}

/// Ends the stream after its first error, which may be that the caller's token no longer holds.
fn rechecked(api: Arc<Api>, caller: Caller, messages: Messages) -> Messages {
    let messages = AssertUnwindSafe(messages).catch_unwind().map(|item| item.unwrap_or_else(|_| Err(fault()))).boxed();
    let next = async |state: Option<(Arc<Api>, Caller, Messages)>| {
        let (api, caller, mut messages) = state?;
        loop {
            let item = tokio::select! {
                item = messages.next() => Some(item?),
                _ = timeout(RECHECK, api.login.changed()) => None,
            };
            match api.login.recheck(&caller).and(item.transpose()) {
                Ok(None) => {}
                Ok(Some(message)) => return Some((Ok(message), Some((api, caller, messages)))),
                Err(status) => return Some((Err(status), None)),
            }
        }
    };
    stream::unfold(Some((api, caller, messages)), next).fuse().boxed()
}

/// Over gRPC-web the stock CLI sees only the errors that are in the headers.
async fn begun(mut messages: Messages) -> Result<Messages, Status> {
    let first = timeout(FIRST_MESSAGE, messages.next()).await.unwrap_or_default().transpose()?;
    Ok(stream::iter(first.map(Ok)).chain(messages).boxed())
}
