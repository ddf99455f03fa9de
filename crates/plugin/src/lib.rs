//! Both ends of the protocol of config management plugins.
//!
//! A plugin is a sidecar that serves gRPC on a Unix socket, and is sent a repository as a gzipped tar. [`Sidecar`] is
//! the controller's end and also works with Argo CD's sidecar; [`Server`] is ours. Invariants:
//!
//! - A sidecar that does not answer is an error, never a "no".
//! - No entry of an archive is written, or points, outside the folder that is made for it.

mod archive;
mod client;
mod config;
mod error;
mod grpc;
mod messages;
mod server;
mod workspace;

use std::path::PathBuf;
use std::time::Duration;

pub use archive::{Archive, Packer};
pub use client::{Call, Sidecar, Verdict};
pub use config::Config;
pub use error::PluginError;
pub use messages::Announcement;
pub use server::Server;

/// The most that a repository may hold, before compression.
pub const REPOSITORY_BYTES: u64 = 1 << 30;
/// The most that a plugin may print.
pub const OUTPUT_BYTES: u64 = 128 << 20;

/// The folder of the sidecars' sockets.
pub fn socket_folder() -> PathBuf {
    let chosen = std::env::var_os("ARGOCD_PLUGINSOCKFILEPATH").filter(|folder| !folder.is_empty());
    chosen.map_or_else(|| "/home/argocd/cmp-server/plugins".into(), PathBuf::from)
}

/// How long a tool or a plugin may run.
pub fn time_limit() -> Duration {
    let chosen = std::env::var("ARGOCD_EXEC_TIMEOUT").ok().and_then(|text| tiphys_spec::parse_duration(&text).ok());
    chosen.filter(|limit| !limit.is_zero()).unwrap_or(Duration::from_secs(90))
}
