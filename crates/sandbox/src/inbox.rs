//! A receiver of notifications.

use std::{sync::mpsc, time::Duration};

use crate::{
    Result,
    net::{Task, listen},
};

/// Accepts every request on loopback, and keeps its body.
#[derive(Debug)]
pub struct Inbox {
    _server: Task,
    url: String,
    bodies: mpsc::Receiver<String>,
}

impl Inbox {
    /// Starts one on a free port.
    pub fn start() -> Result<Self> {
        let (sender, bodies) = mpsc::channel();
        let router = axum::Router::new().fallback(move |body: String| async move { drop(sender.send(body)) });
        let (listener, address) = listen()?;
        let server = Task::spawn(axum::serve(listener, router).into_future());
        Ok(Self { _server: server, url: format!("http://{address}/"), bodies })
    }

    /// Where to send.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The oldest body not yet taken, if there is one within `patience`.
    pub fn take(&self, patience: Duration) -> Option<String> {
        self.bodies.recv_timeout(patience).ok()
    }
}
