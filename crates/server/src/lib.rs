//! The HTTP endpoints: liveness, metrics and webhooks.
//!
//! Nothing here changes an Application. A webhook can only cause a fetch of a repository that is already in use.

mod api;
mod call;
mod login;
mod services;
mod status;
mod webhook;

use std::sync::Arc;

use axum::Router;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::routing::{get, post};
use tiphys_engine::Engine;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Serves `/healthz` and `/api/webhook` on `public`, and `/metrics` on `metrics`, until `stop` is cancelled.
pub async fn serve(
    engine: Arc<Engine>,
    public: TcpListener,
    metrics: TcpListener,
    stop: CancellationToken,
) -> std::io::Result<()> {
    let alive = Router::new().route("/healthz", get(async || "ok\n")).route("/readyz", get(readiness));
    let hooks =
        alive.clone().route("/api/webhook", post(webhook::receive).layer(DefaultBodyLimit::max(webhook::MOST_BYTES)));
    let figures = alive.route(
        "/metrics",
        get(async |State(engine): State<Arc<Engine>>| ([(CONTENT_TYPE, OPEN_METRICS)], engine.metrics())),
    );
    let run =
        |listener, routes: Router<Arc<Engine>>| axum::serve(listener, routes.with_state(engine.clone())).into_future();
    let both = async { tokio::try_join!(run(public, hooks), run(metrics, figures)).map(drop) };
    stop.run_until_cancelled(both).await.unwrap_or(Ok(()))
}

/// Only the leader is ready, so that a Service sends webhooks to it.
async fn readiness(State(engine): State<Arc<Engine>>) -> (StatusCode, &'static str) {
    if engine.leads() { (StatusCode::OK, "ok\n") } else { (StatusCode::SERVICE_UNAVAILABLE, "standing by\n") }
}
