//! `tiphys serve`: logging, sockets and signals around the engine.

use std::io::IsTerminal;
use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::Context;
use tiphys_engine::{Engine, Options};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tracing::Level;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

/// The flags of `tiphys serve`.
#[derive(clap::Args)]
pub struct Args {
    /// The namespace of the Applications, projects and settings.
    #[arg(long, short, default_value = "argocd")]
    namespace: String,
    /// Where the API, the UI, the webhooks and /healthz answer.
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8080")]
    listen: SocketAddr,
    /// Where /metrics answers.
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8082")]
    metrics_listen: SocketAddr,
    /// Serve plain HTTP instead of TLS, as behind a proxy that ends TLS.
    #[arg(long)]
    insecure: bool,
    /// The path below which the API and the UI answer, such as /cd.
    #[arg(long, value_name = "PATH", alias = "rootpath")]
    root_path: Option<String>,
    /// Where Git mirrors are cached [default: tiphys/data in the user's cache folder].
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// Share the applications with other processes that have this flag, through Leases.
    #[arg(long)]
    leader_elect: bool,
    /// The least severe level that is logged: error, warn, info or debug.
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    log_level: Level,
    /// The form of log lines [default: text on a terminal, json otherwise].
    #[arg(long, value_name = "FORMAT")]
    log_format: Option<LogFormat>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum LogFormat {
    Json,
    Text,
}

/// Runs the controller until SIGTERM or SIGINT.
pub fn run(args: Args) -> anyhow::Result<()> {
    start_logging(&args);
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(serve(args));
    runtime.shutdown_timeout(std::time::Duration::from_secs(1));
    outcome
}

async fn serve(args: Args) -> anyhow::Result<()> {
    let stop = CancellationToken::new();
    for kind in [SignalKind::terminate(), SignalKind::interrupt()] {
        let (mut signal, stop) = (signal(kind)?, stop.clone());
        tokio::spawn(async move {
            signal.recv().await;
            tracing::info!("stopping");
            stop.cancel();
        });
    }
    let data_dir = args.data_dir.or_else(|| Some(dirs::cache_dir()?.join("tiphys/data")));
    let candidate = args.leader_elect.then(|| std::env::var("HOSTNAME").unwrap_or_else(|_| "tiphys".to_owned()));
    let options = Options {
        candidate,
        namespace: args.namespace,
        data_dir: data_dir.context("there is no cache folder: pass --data-dir")?,
    };
    let Some(engine) = stop.run_until_cancelled(Engine::start(options, stop.clone())).await.transpose()? else {
        return Ok(());
    };
    let bind = async |address: SocketAddr, flag: &str| {
        TcpListener::bind(address)
            .await
            .with_context(|| format!("cannot listen on {address}; choose another address with {flag}"))
    };
    let (public, metrics) =
        (bind(args.listen, "--listen").await?, bind(args.metrics_listen, "--metrics-listen").await?);
    let server = tiphys_server::Options { public, metrics, insecure: args.insecure, root_path: args.root_path };
    let served = async {
        let _guard = stop.clone().drop_guard();
        tiphys_server::serve(engine.clone(), server, stop.clone()).await
    };
    let worked = async {
        let _guard = stop.clone().drop_guard();
        engine.run().await;
    };
    Ok(tokio::join!(served, worked).0?)
}

fn start_logging(args: &Args) {
    // Libraries log requests, and we report their failures ourselves.
    let ours = Targets::new().with_default(LevelFilter::OFF).with_target("tiphys", args.log_level);
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    let terminal = std::io::stderr().is_terminal();
    let lines = match args.log_format.unwrap_or(if terminal { LogFormat::Text } else { LogFormat::Json }) {
        LogFormat::Json => lines.json().flatten_event(true).with_span_list(false).boxed(),
        LogFormat::Text => lines.with_ansi(terminal).boxed(),
    };
    tracing_subscriber::registry().with(lines.with_filter(ours)).init();
    std::panic::set_hook(Box::new(|panic| tracing::error!(%panic, "a fault in Tiphys; please report it")));
}
