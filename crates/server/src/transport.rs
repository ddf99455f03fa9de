//! The API's port: which part of the server a request goes to, and what holds for every reply.

mod dispatch;
mod grpc;
mod listen;
mod rest;
mod tls;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, BodyDataStream};
use axum::extract::{Request, State};
use axum::http::header::{self, AsHeaderName, HeaderValue};
use axum::http::request::Parts;
use axum::http::uri::PathAndQuery;
use axum::http::{HeaderMap, StatusCode, Version};
use axum::middleware::{Next, from_fn, map_response};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{any, get, post};
use futures::StreamExt;
use http_body::Body as _;
use tiphys_engine::Engine;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::time::timeout;
use tower::ServiceExt;
use tower_http::compression::predicate::{NotForContentType, Predicate, SizeAbove};
use tower_http::compression::{CompressionLayer, CompressionLevel};

use crate::api::Api;
use crate::login::Login;
use crate::status::Code;
use crate::webhook;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
const PROBES: [&str; 2] = ["/healthz", "/readyz"];
/// Smaller replies fit a packet as they are.
const COMPRESS_ABOVE: u16 = 1024;
/// How long a request's body may take to arrive.
const BODY_PATIENCE: Duration = Duration::from_secs(120);

/// Answers on both ports. It never returns.
pub(crate) async fn serve(api: Arc<Api>, public: TcpListener, metrics: TcpListener) {
    let engine = &api.engine;
    let figures = async |State(engine): State<Arc<Engine>>| {
        let text = tokio::task::spawn_blocking(move || engine.metrics()).await;
        ([(header::CONTENT_TYPE, OPEN_METRICS)], text.map_err(|_| StatusCode::INTERNAL_SERVER_ERROR))
    };
    let figures = probes().route("/metrics", get(figures)).with_state(engine.clone());
    let metrics = listen::accept(metrics, figures, None);
    if api.secure {
        let (acceptors, acceptor) = watch::channel(None);
        let plain = probes().fallback(to_https).with_state(engine.clone());
        let public = listen::accept(public, plain, Some((acceptor, site(&api))));
        tokio::join!(metrics, public, tls::follow(&api, acceptors));
    } else {
        tokio::join!(metrics, listen::accept(public, site(&api), None));
    }
}

fn probes() -> Router<Arc<Engine>> {
    Router::new().route(PROBES[0], get(async || "ok\n")).route(PROBES[1], get(readiness))
}

/// A replica is ready once it can answer the API.
async fn readiness(State(engine): State<Arc<Engine>>) -> (StatusCode, &'static str) {
    if engine.is_informed() { (StatusCode::OK, "ok\n") } else { (StatusCode::SERVICE_UNAVAILABLE, "starting\n") }
}

fn site(api: &Arc<Api>) -> Router {
    let in_time = async |request: Request, next: Next| {
        timeout(BODY_PATIENCE, next.run(request)).await.map_err(|_| StatusCode::REQUEST_TIMEOUT)
    };
    let webhook = post(webhook::receive).layer(from_fn(in_time));
    let terminal = async || rest::failure(&Code::Unimplemented.because("Tiphys has no web terminal").into());
    let below_root = probes()
        .route("/api/webhook", webhook)
        .with_state(api.engine.clone())
        .route("/api/openapi.json", get(rest::openapi))
        .route("/swagger.json", get(rest::openapi))
        .route("/api/{*path}", any(rest::answer))
        .route("/terminal", any(terminal))
        .merge(Login::routes())
        .fallback(crate::ui::serve)
        .with_state(api.clone());
    // The encoder flushes whenever a stream pauses, so that no message is held back.
    let worth_it = SizeAbove::new(COMPRESS_ABOVE.into()).and(NotForContentType::GRPC).and(NotForContentType::IMAGES);
    Router::new()
        .fallback(enter)
        .layer(map_response(guard))
        .layer(CompressionLayer::new().quality(CompressionLevel::Fastest).compress_when(worth_it))
        .with_state((api.clone(), below_root))
}

/// Takes the root path off. gRPC and probes need none, since their clients often cannot send one.
async fn enter(State((api, below_root)): State<(Arc<Api>, Router)>, request: Request) -> Response {
    let (mut parts, body) = request.into_parts();
    let body = drained_if_unread(&parts, body);
    let is_grpc = text(&parts.headers, header::CONTENT_TYPE).starts_with("application/grpc");
    let target = parts.uri.path_and_query().map_or("/", PathAndQuery::as_str);
    let inner = target.strip_prefix(&api.root_path).filter(|inner| inner.starts_with('/'));
    match inner.and_then(|inner| inner.parse::<PathAndQuery>().ok()) {
        Some(inner) => {
            let mut uri = parts.uri.into_parts();
            uri.path_and_query = Some(inner);
            parts.uri = uri.try_into().unwrap_or_default();
        }
        None if is_grpc || PROBES.contains(&parts.uri.path()) => {}
        None if ["/", &api.root_path].contains(&parts.uri.path()) => {
            return Redirect::temporary(&format!("{}/", api.root_path)).into_response();
        }
        None => return (StatusCode::NOT_FOUND, format!("Tiphys answers below {}/\n", api.root_path)).into_response(),
    }
    match is_grpc {
        true => grpc::answer(&api, &parts, body).await,
        false => below_root.oneshot(Request::from_parts(parts, body)).await.into_response(),
    }
}

async fn guard(mut response: Response) -> Response {
    for (name, value) in [
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::X_FRAME_OPTIONS, "sameorigin"),
        (header::CONTENT_SECURITY_POLICY, "default-src 'none'; frame-ancestors 'self'"),
        (header::CACHE_CONTROL, "no-store"),
    ] {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

async fn to_https(parts: Parts) -> Result<Redirect, (StatusCode, &'static str)> {
    let target = parts.uri.path_and_query().map_or("/", PathAndQuery::as_str);
    match host(&parts) {
        "" => Err((StatusCode::BAD_REQUEST, "this port needs HTTPS\n")),
        host => Ok(Redirect::temporary(&format!("https://{host}{target}"))),
    }
}

/// HTTP/1 closes a connection whose request was not read. A client that is still sending then never sees the refusal.
fn drained_if_unread(parts: &Parts, body: Body) -> Body {
    struct Unread(Option<BodyDataStream>);
    impl Drop for Unread {
        fn drop(&mut self) {
            if let (Some(mut rest), Ok(runtime)) = (self.0.take(), tokio::runtime::Handle::try_current()) {
                let drain = async move { while let Some(Ok(_)) = rest.next().await {} };
                runtime.spawn(async { timeout(Duration::from_secs(10), drain).await });
            }
        }
    }
    if parts.version == Version::HTTP_2 || body.is_end_stream() || parts.headers.contains_key(header::EXPECT) {
        return body;
    }
    let chunks = futures::stream::unfold(Unread(Some(body.into_data_stream())), async |mut unread| {
        let chunk = unread.0.as_mut()?.next().await;
        unread.0.take_if(|_| chunk.is_none());
        Some((chunk?, unread))
    });
    Body::from_stream(chunks.fuse())
}

/// A header's value, or an empty one.
fn text(headers: &HeaderMap, name: impl AsHeaderName) -> &str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

fn host(parts: &Parts) -> &str {
    parts.uri.authority().map_or_else(|| text(&parts.headers, header::HOST), |authority| authority.as_str())
}
