//! Triggers and delivery of notifications.
//!
//! `catalog`, `subscriptions`, `triggers`, `ledger` and `wording` decide, with no I/O. The cluster is reached only
//! through a [`Subject`]. Invariants:
//!
//! - Offering a version never waits, and a receiver that hangs holds up only its own messages.
//! - A message is recorded after it was taken, so a crash can repeat one and cannot count one as sent.
//! - One application's messages reach one receiver in order.
//! - Every problem passes [`Catalog`]'s redaction, and no request follows a redirect to another server.

mod catalog;
mod delivery;
mod failure;
mod follower;
mod http;
mod ledger;
mod notifier;
mod services;
mod subscriptions;
#[cfg(test)]
mod tests;
mod triggers;
mod wording;

pub use catalog::Catalog;
pub use notifier::{Hold, Notifier, Subject};
pub use subscriptions::subscribes;
pub use tiphys_template::Question;

/// The ConfigMap with the services, triggers and templates.
pub const CONFIG_MAP: &str = "argocd-notifications-cm";
/// The Secret that it refers to.
pub const SECRET: &str = "argocd-notifications-secret";
