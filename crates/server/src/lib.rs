//! The API over gRPC, gRPC-web and REST, with login, webhooks, the UI's files and the metrics.
//!
//! Invariants:
//! - Every call passes one dispatcher, which knows the caller before it reads the request.
//! - A handler is written once, on JSON, and does not know which transport brought its call.
//! - A webhook can only cause a fetch of a repository that is already in use.

mod api;
mod call;
mod login;
mod paging;
mod services;
mod status;
mod transport;
mod ui;
mod webhook;

use std::sync::Arc;

use tiphys_engine::Engine;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::api::Api;
use crate::login::Login;

/// What the server is started with. It outranks `argocd-cmd-params-cm`.
pub struct Options {
    /// Where the API, the UI and the webhooks answer.
    pub public: TcpListener,
    /// Where `/metrics` answers.
    pub metrics: TcpListener,
    /// Whether to do without TLS.
    pub insecure: bool,
    /// The path below which everything answers.
    pub root_path: Option<String>,
}

/// A root path or a base that cannot be part of a URL.
#[derive(Debug, thiserror::Error)]
#[error("{0:?} cannot be a root path or a base: write a path such as /cd, of letters, digits and - . _ ~")]
pub struct BadPath(String);

/// Serves until `stop` is cancelled.
pub async fn serve(engine: Arc<Engine>, options: Options, stop: CancellationToken) -> Result<(), BadPath> {
    let parameters = engine.parameters();
    let root_path = prefix(options.root_path.as_ref().unwrap_or(&parameters.root_path))?;
    let base = Some(prefix(&parameters.base_href)?).filter(|base| !base.is_empty());
    let base_href = format!("{}/", base.as_ref().unwrap_or(&root_path));
    let secure = !options.insecure && !parameters.insecure;
    let api = Arc::new(Api {
        login: Login::new(engine.clone(), base_href.clone(), secure),
        deleted_sets: Default::default(),
        base_href,
        root_path,
        secure,
        engine,
    });
    let (listen, metrics) = (options.public.local_addr().ok(), options.metrics.local_addr().ok());
    let [listen, metrics] = [listen, metrics].map(|address| address.map(tracing::field::display));
    tracing::info!(version = env!("CARGO_PKG_VERSION"), listen, metrics, tls = api.secure, "serving");
    let work = async {
        tokio::join!(
            api.login.run(),
            api.deleted_sets.follow(&api.engine),
            webhook::follow_replicas(&api.engine),
            transport::serve(api.clone(), options.public, options.metrics)
        )
    };
    stop.run_until_cancelled(work).await;
    Ok(())
}

/// A path with a slash before each segment, and none at the end.
fn prefix(written: &str) -> Result<String, BadPath> {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-._~".contains(letter);
    let segment = |part: &str| (part.chars().all(is_plain) && !matches!(part, "." | "..")).then(|| format!("/{part}"));
    let segments = written.trim().split('/').filter(|part| !part.is_empty());
    segments.map(segment).collect::<Option<_>>().ok_or_else(|| BadPath(written.to_owned()))
}
