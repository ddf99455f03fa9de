//! One Kubernetes cluster: discovery, watches, the live store and writes. No other crate talks to an API server.
//!
//! Invariants:
//! - A kind is either fully listed or reported as unreadable; a snapshot never shows a partial list as complete.
//! - The store never goes back: the reply to a write is kept over any older watch event.
//! - No write of the controller's but a dry run passes a closed [`Fence`].
//! - A deletion names the exact object and version that was planned on.

mod backoff;
mod client;
mod cluster;
mod credentials;
mod definitions;
mod discovery;
mod error;
mod fence;
mod follow;
mod records;
mod replica;
mod report;
mod requests;
mod store;
mod watches;
mod write;

pub use backoff::Backoff;
pub use client::{Client, Meter, Sent};
pub use cluster::{Change, Cluster, Observer, Statistics};
pub use discovery::Discovery;
pub use error::{ApiError, ConnectError, Refusal};
pub use fence::{Fence, Pass, Share};
pub use follow::{Collection, Event};
pub use replica::{Heard, Replica};
pub use report::Report;
pub use requests::PatchKind;
pub use store::Store;
pub use watches::{Depth, Scope};
pub use write::{Applied, Apply, Removal};
