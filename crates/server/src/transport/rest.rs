//! REST, with errors and streams in the form of Argo CD's gateway.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::State;
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::{AppendHeaders, IntoResponse, Response};
use futures::stream::{self, StreamExt};
use serde_json::{Value, json};
use tiphys_wire::{Method, NoRoute};

use super::dispatch::{Failure, Messages, dispatch};
use super::text;
use crate::api::Api;
use crate::call::{Message, Reply, Texts};
use crate::status::{Code, Status};

const JSON: &str = "application/json";
const EVENTS: &str = "text/event-stream";
const KEEP_ALIVE: Duration = Duration::from_secs(15);
const PIECES_IN_A_CHUNK: usize = 64;

pub(super) async fn openapi(State(api): State<Arc<Api>>) -> Response {
    whole(Message::Value(tiphys_wire::openapi(env!("CARGO_PKG_VERSION"), &api.root_path)))
}

pub(super) async fn answer(State(api): State<Arc<Api>>, parts: Parts, body: Body) -> Response {
    let found = match tiphys_wire::route(parts.method.as_str(), parts.uri.path()) {
        Ok(found) => found,
        Err(NoRoute::Path) => {
            return failure(&Code::NotFound.because("no such route; /api/openapi.json lists them").into());
        }
        Err(NoRoute::Verb(verbs)) => {
            let verbs = verbs.join(", ");
            let status = Code::Unimplemented.because(format!("this route takes {verbs}"));
            return ([(header::ALLOW, verbs)], failure(&Failure(status, Some(StatusCode::METHOD_NOT_ALLOWED))))
                .into_response();
        }
    };
    let decode =
        |body: &[u8], _| Ok(found.request(parts.uri.query().unwrap_or_default(), body).map_err(Status::invalid)?);
    let as_events = text(&parts.headers, header::ACCEPT).contains(EVENTS);
    match dispatch(&api, found.method, &parts, body, decode).await {
        Ok(Reply::One(message)) => {
            let cookies = session_change(found.method, &message).map(|token| api.login.cookies(token));
            let cookies = cookies.into_iter().flatten().map(|cookie| (header::SET_COOKIE, cookie));
            (AppendHeaders(cookies), whole(message)).into_response()
        }
        Ok(Reply::Stream(messages)) => streamed(messages, as_events),
        Err(refused) if found.method.server_streams => {
            (refused.http(), streamed(stream::iter([Err(refused.0)]).boxed(), as_events)).into_response()
        }
        Err(refused) => failure(&refused),
    }
}

/// The token that the browser is to keep from now on, if the call changes that.
fn session_change<'a>(method: &Method, reply: &'a Message) -> Option<Option<&'a str>> {
    match (method.name.as_str(), reply) {
        ("session.SessionService/Create", Message::Value(reply)) => Some(reply["token"].as_str()),
        ("session.SessionService/Delete", _) => Some(None),
        _ => None,
    }
}

pub(super) fn failure(failure: &Failure) -> Response {
    let Status { code, message } = &failure.0;
    let body = json!({"error": message, "code": *code as u8, "message": message});
    (failure.http(), whole(Message::Value(body))).into_response()
}

fn whole(message: Message) -> Response {
    let body = match message {
        Message::Value(_) => bytes(message).into(),
        Message::List { rest, items } => {
            let chunks = stream::iter(pieces(&rest, items)).ready_chunks(PIECES_IN_A_CHUNK);
            Body::from_stream(chunks.map(|pieces| Ok::<_, Infallible>(pieces.concat())))
        }
    };
    ([(header::CONTENT_TYPE, JSON)], body).into_response()
}

fn bytes(message: Message) -> Vec<u8> {
    match message {
        Message::Value(Value::Null) => b"{}".to_vec(),
        Message::Value(value) => serde_json::to_vec(&value).unwrap_or_default(),
        Message::List { rest, items } => Vec::from_iter(pieces(&rest, items)).concat(),
    }
}

/// The text of a [`Message::List`].
fn pieces(rest: &Value, items: Texts) -> impl Iterator<Item = Vec<u8>> + use<> {
    let fields = rest.as_object().into_iter().flatten().map(|(name, value)| format!("{}:{value},", json!(name)));
    let opening = format!(r#"{{{}"items":["#, fields.collect::<String>());
    let items = items.enumerate().flat_map(|(position, item)| [Vec::from_iter((position > 0).then_some(b',')), item]);
    [opening.into_bytes()].into_iter().chain(items).chain([b"]}".to_vec()])
}

fn streamed(messages: Messages, as_events: bool) -> Response {
    let (media, start, end) = if as_events { (EVENTS, "data: ", "\n\n") } else { (JSON, "", "\n") };
    let chunks = stream::unfold(messages, move |mut messages| async move {
        let item = tokio::select! {
            item = messages.next() => item?,
            () = tokio::time::sleep(KEEP_ALIVE), if as_events => return Some((b":\n\n".to_vec(), messages)),
        };
        let (key, message) = item.map_or_else(|status| ("error", stream_error(status)), |message| ("result", message));
        Some(([format!("{start}{{\"{key}\":").as_bytes(), &bytes(message), b"}", end.as_bytes()].concat(), messages))
    });
    // Without the second header nginx holds messages back.
    let headers = [("content-type", media), ("x-accel-buffering", "no")];
    (headers, Body::from_stream(chunks.fuse().map(Ok::<_, Infallible>))).into_response()
}

fn stream_error(status: Status) -> Message {
    let (Status { code, message }, http) = (&status, status.code.http());
    let (number, words) = (http.as_u16(), http.canonical_reason());
    Message::Value(json!({"grpc_code": *code as u8, "http_code": number, "message": message, "http_status": words}))
}

impl Failure {
    fn http(&self) -> StatusCode {
        self.1.unwrap_or(self.0.code.http())
    }
}
