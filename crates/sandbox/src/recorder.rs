//! An HTTP server that keeps what it is sent.

use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::http::{HeaderMap, Method, Response, Uri};
use serde_json::Value;

use crate::Result;
use crate::net::{Task, listen};

/// One request.
#[derive(Clone, Debug)]
pub struct Received {
    /// The method, a space, and the path with its query.
    pub line: String,
    /// The body.
    pub body: String,
    headers: HeaderMap,
}

impl Received {
    /// A header's value, or nothing.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    /// The body as JSON, or null.
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }
}

/// A status, headers as `name: value`, and a body. Status 0 never answers.
pub type Scripted = (u16, Vec<String>, String);

/// Stands in for whoever receives notifications.
#[derive(Debug)]
pub struct Recorder {
    _server: Task,
    url: String,
    received: Arc<Mutex<Vec<Received>>>,
}

impl Recorder {
    /// Starts one on loopback. `answer` gets each request, and how many with the same line came before it.
    pub fn start(answer: impl Fn(&Received, usize) -> Scripted + Send + Sync + 'static) -> Result<Self> {
        let ((tcp, address), received) = (listen()?, Arc::<Mutex<Vec<Received>>>::default());
        let (answer, kept) = (Arc::new(answer), received.clone());
        let handle = move |method: Method, uri: Uri, headers: HeaderMap, body: Bytes| async move {
            let request =
                Received { line: format!("{method} {uri}"), body: String::from_utf8_lossy(&body).into(), headers };
            let (status, headers, body) = {
                let mut kept = kept.lock().expect("no answer panics");
                let scripted = answer(&request, kept.iter().filter(|it| it.line == request.line).count());
                kept.push(request);
                scripted
            };
            if status == 0 {
                std::future::pending::<()>().await;
            }
            let headers = headers.iter().filter_map(|header| header.split_once(": "));
            let reply =
                headers.fold(Response::builder().status(status), |reply, (name, value)| reply.header(name, value));
            reply.body(body).unwrap_or_default()
        };
        let server = Task::spawn(axum::serve(tcp, axum::Router::new().fallback(handle)).into_future());
        Ok(Self { _server: server, url: format!("http://{address}"), received })
    }

    /// Its address, without a slash at the end.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The requests so far whose line holds `part`, in order.
    pub fn received(&self, part: &str) -> Vec<Received> {
        self.received.lock().expect("no answer panics").iter().filter(|it| it.line.contains(part)).cloned().collect()
    }
}
