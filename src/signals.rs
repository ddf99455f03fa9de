//! Ending a command in order at SIGINT or SIGTERM, which removes its temporary folders and their private repositories.

use anyhow::{Result, bail};
use tokio::signal::unix::{SignalKind, signal};

/// Completes at the first of the two from this call on, with a word for it.
pub fn stopped() -> Result<impl Future<Output = &'static str>> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => "interrupted",
            _ = terminate.recv() => "terminated",
        }
    })
}

/// Drops `work` at a signal, and fails.
pub async fn until_stopped<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::select! {
        done = work => done,
        how = stopped()? => bail!(how),
    }
}
