//! gRPC and gRPC-web. They differ only in how the final status travels.

use std::borrow::Cow;
use std::convert::Infallible;
use std::io::{Read, Write};
use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, header};
use axum::response::{IntoResponse, Response};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use futures::stream::{self, StreamExt};
use http_body::Frame;
use http_body_util::StreamBody;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde_json::Value;
use tiphys_wire::Method;

use super::dispatch::{Failure, Messages, dispatch};
use super::{COMPRESS_ABOVE, text};
use crate::api::Api;
use crate::call::{Message, Reply};
use crate::status::{Code, Status};

const PLAIN: u8 = 0;
const COMPRESSED: u8 = 1;
const TRAILERS: u8 = 0x80;
const MOST_FRAMES: usize = 100_000;
/// Proxies refuse long headers, and the client would then see no message at all.
const MOST_MESSAGE_BYTES: usize = 7000;
const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');

pub(super) async fn answer(api: &Arc<Api>, parts: &Parts, body: Body) -> Response {
    let is_web = text(&parts.headers, header::CONTENT_TYPE).starts_with("application/grpc-web");
    let media = [(header::CONTENT_TYPE, if is_web { "application/grpc-web+proto" } else { "application/grpc" })];
    let (method, messages) = match call(api, parts, body).await {
        Ok(begun) => begun,
        Err(Failure(status, _)) => return (media, trailers(Some(&status))).into_response(),
    };
    // The stock CLI sends this header over gRPC-web too, but cannot read compressed frames there.
    let gzip = !is_web && text(&parts.headers, "grpc-accept-encoding").split(',').any(|it| it.trim() == "gzip");
    let frames = stream::unfold(Some(messages), move |messages| async move {
        let mut messages = messages?;
        match messages.next().await.map(|message| encode(method, message?, gzip)).transpose() {
            Ok(Some(data)) => Some((Frame::data(data), Some(messages))),
            end => Some((last_frame(trailers(end.err().as_ref()), is_web), None)),
        }
    });
    let body = Body::new(StreamBody::new(frames.fuse().map(Ok::<_, Infallible>)));
    (media, gzip.then_some([("grpc-encoding", "gzip")]), body).into_response()
}

async fn call(api: &Arc<Api>, parts: &Parts, body: Body) -> Result<(&'static Method, Messages), Failure> {
    let name = parts.uri.path().trim_start_matches('/');
    let method = tiphys_wire::method(name).filter(|_| parts.method == "POST");
    let method = method.ok_or_else(|| Code::Unimplemented.because(format!("unknown method {name}")))?;
    let encoding = text(&parts.headers, "grpc-encoding");
    let messages = match dispatch(api, method, parts, body, |body, limit| decode(method, body, encoding, limit)).await?
    {
        Reply::One(message) => stream::iter([Ok(message)]).boxed(),
        Reply::Stream(messages) => messages,
    };
    Ok((method, messages))
}

fn decode(method: &Method, mut body: &[u8], encoding: &str, limit: usize) -> Result<Value, Failure> {
    let (mut messages, mut room) = (Vec::new(), limit);
    while !body.is_empty() {
        let cut_short = || Status::invalid("a gRPC frame is cut short");
        let (&[flag, ref length @ ..], rest) = body.split_first_chunk::<5>().ok_or_else(cut_short)?;
        let (content, rest) = rest.split_at_checked(u32::from_be_bytes(*length) as usize).ok_or_else(cut_short)?;
        let message = match (flag, encoding) {
            (PLAIN, _) => Cow::Borrowed(content),
            (COMPRESSED, "gzip") => {
                let mut inflated = Vec::new();
                let read = GzDecoder::new(content).take(room as u64 + 1).read_to_end(&mut inflated);
                read.map_err(|_| Status::invalid("a gRPC frame is not gzip"))?;
                Cow::Owned(inflated)
            }
            _ => return Err(Status::invalid("a gRPC frame must be plain, or gzip with grpc-encoding: gzip").into()),
        };
        room = room.checked_sub(message.len()).ok_or_else(|| Failure::too_large(limit))?;
        if messages.len() == MOST_FRAMES {
            return Err(Code::ResourceExhausted.because(format!("the limit is {MOST_FRAMES} messages")).into());
        }
        messages.push(message);
        body = rest;
    }
    let request = match &messages[..] {
        all if method.client_streams => method.request.decode_all(all),
        [one] => method.request.decode(one),
        _ => return Err(Status::invalid(format!("{} takes exactly one message", method.name)).into()),
    };
    Ok(request.map_err(Status::invalid)?)
}

fn encode(method: &Method, message: Message, gzip: bool) -> Result<Bytes, Status> {
    let mut content = Vec::new();
    match message {
        Message::Value(value) => method.reply.encode(&value, &mut content),
        // Protobuf reads messages in a row as one, so no more than one item is ever parsed.
        Message::List { rest, items } => {
            for text in items {
                let item: Value = serde_json::from_slice(&text).map_err(|error| Code::Internal.because(error))?;
                method.reply.encode(&Value::from_iter([("items", vec![item])]), &mut content);
            }
            method.reply.encode(&rest, &mut content);
        }
    }
    if !gzip || content.len() < COMPRESS_ABOVE.into() {
        return Ok(frame(PLAIN, &content));
    }
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    let packed = encoder.write_all(&content).and_then(|()| encoder.finish());
    Ok(frame(COMPRESSED, &packed.map_err(|error| Code::Internal.because(error))?))
}

fn frame(flag: u8, content: &[u8]) -> Bytes {
    [&[flag][..], &(content.len() as u32).to_be_bytes(), content].concat().into()
}

fn trailers(failure: Option<&Status>) -> HeaderMap {
    let mut trailers = HeaderMap::new();
    trailers.insert("grpc-status", failure.map_or(0, |status| status.code as u16).into());
    if let Some(Status { message, .. }) = failure {
        let message = message[..message.floor_char_boundary(MOST_MESSAGE_BYTES)].trim();
        if let Ok(message) = HeaderValue::try_from(utf8_percent_encode(message, ESCAPED).to_string()) {
            trailers.insert("grpc-message", message);
        }
    }
    trailers
}

fn last_frame(trailers: HeaderMap, is_web: bool) -> Frame<Bytes> {
    if !is_web {
        return Frame::trailers(trailers);
    }
    let lines = trailers.keys().map(|name| format!("{name}: {}\r\n", text(&trailers, name)));
    Frame::data(frame(TRAILERS, lines.collect::<String>().as_bytes()))
}
