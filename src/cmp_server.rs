//! `tiphys cmp-server`: the sidecar of a config management plugin.

use std::path::{Path, PathBuf};

use tiphys_plugin::{Config, Server};

/// The name under which existing sidecars run this.
const PROGRAM: &str = "argocd-cmp-server";

/// The flags of `tiphys cmp-server`.
#[derive(clap::Parser)]
pub struct Args {
    /// The folder that holds plugin.yaml.
    #[arg(long, value_name = "DIR", default_value = "/home/argocd/cmp-server/config")]
    config_dir_path: PathBuf,
    /// Where repositories are unpacked [default: the temporary folder].
    #[arg(long, value_name = "DIR", env = "ARGOCD_CMP_WORKDIR")]
    work_dir: Option<PathBuf>,
    /// Argo CD's flags for logs and traces, which existing sidecars may pass.
    #[arg(long, hide = true, aliases = ["logformat", "otlp-address", "otlp-headers", "otlp-attrs"])]
    loglevel: Vec<String>,
    #[arg(long, hide = true, num_args = 0..=1, require_equals = true)]
    otlp_insecure: Vec<String>,
}

/// Whether this process was started under the sidecar's name.
pub fn is_invoked() -> bool {
    std::env::args_os().next().is_some_and(|program| Path::new(&program).ends_with(PROGRAM))
}

/// Serves the plugin until SIGTERM or SIGINT.
pub fn run(args: Args) -> anyhow::Result<()> {
    let config = Config::read(&args.config_dir_path)?;
    let (name, folder) = (config.name(), tiphys_plugin::socket_folder());
    let work_dir = args.work_dir.unwrap_or_else(std::env::temp_dir);
    tracing_subscriber::fmt().json().flatten_event(true).with_writer(std::io::stderr).init();
    tokio::runtime::Builder::new_multi_thread().enable_all().build()?.block_on(async {
        let stopped = crate::signals::stopped()?;
        let server = Server::bind(config, &folder, work_dir, tiphys_plugin::time_limit())?;
        tracing::info!(plugin = name, folder = %folder.display(), "serving");
        tokio::select! {
            outcome = server.serve() => Ok(outcome?),
            _ = stopped => Ok(()),
        }
    })
}
