//! A real local control plane, and servers for Git, charts and admission, for `tiphys demo` and the integration tests.
//!
//! Invariants:
//! - Everything listens on loopback or on a socket in a private folder.
//! - No process or folder outlives the process that made it, however that ends.
//! - No downloaded byte is unpacked before its pinned hash has matched.
//! - The user's kubeconfig and Git configuration are neither read nor written.
//! - Every call blocks, and may be made from any thread, inside a Tokio runtime or not.

mod api;
mod audit;
mod disk;
mod error;
mod files;
mod forge;
mod front;
mod git;
mod identity;
mod kits;
mod kubelet;
mod net;
mod packages;
mod plane;
mod process;
mod proxy;
mod recorder;
mod ssh;
mod tools;
mod wait;
mod watchdog;
mod webhook;

pub use api::{Api, Watch};
pub use audit::{AuditMark, Request};
pub use disk::Disk;
pub use error::{Error, Result};
pub use files::FileServer;
pub use forge::Forge;
pub use front::{Authority, Front, Tls};
pub use git::{GitServer, Repo, send_webhook};
pub use identity::IdentityProvider;
pub use kits::Kit;
pub use net::{free_address, http_get};
pub use plane::{ControlPlane, User};
pub use process::{Process, output_of};
pub use proxy::{Ending, FaultProxy, Mishap};
pub use recorder::{Received, Recorder, Scripted};
pub use ssh::SshServer;
pub use tools::Tools;
pub use wait::{try_until, until};
pub use watchdog::{Folder, exit_on_interrupt};
pub use webhook::Webhook;
