//! An unreliable way to an API server: it refuses requests, loses replies, and delays or ends watches.

use std::{collections::VecDeque, io, sync::Arc, time::Duration};

use axum::{
    body::{Body, Bytes},
    extract::State,
    http::{StatusCode, header, request::Parts},
    response::{IntoResponse, Response},
};
use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::{
    ControlPlane, Result, User,
    error::During,
    net::{Lines, Task, serve_tls},
};

/// How long a request that times out goes unanswered. A real wait would only be slower.
const SILENCE: Duration = Duration::from_millis(100);

/// What happens to one request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mishap {
    /// 429, with a `Retry-After` of one second.
    Throttled,
    /// 500, as for a fault in the server.
    InternalError,
    /// 500 without a reason, as the server passes on an error of etcd's.
    StorageError,
    /// Silence, and then 504.
    TimedOut {
        /// Whether the server has carried the request out.
        took_effect: bool,
    },
    /// Silence, and then the connection closes.
    Dropped {
        /// Whether the server has carried the request out.
        took_effect: bool,
    },
}

/// How watches end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ending {
    /// The connection closes.
    #[default]
    Cut,
    /// With 410, so that the client has to list again.
    Expired,
}

#[derive(Default)]
struct Watches {
    /// How often all were ended, and how the last time.
    ended: (usize, Ending),
    /// The plural whose events are held back.
    stalled: Option<String>,
}

#[derive(Default)]
struct Ledger {
    behind: String,
    script: VecDeque<Option<Mishap>>,
    mishaps: usize,
    writes: usize,
}

struct Shared {
    client: reqwest::Client,
    ledger: Mutex<Ledger>,
    watches: watch::Sender<Watches>,
}

/// Passes requests on with the caller's own credentials, until it is told otherwise.
pub struct FaultProxy {
    _server: Task,
    shared: Arc<Shared>,
    kubeconfig: Value,
}

impl FaultProxy {
    /// Starts one on loopback, in front of the plane's API server.
    pub fn start(plane: &ControlPlane) -> Result<Self> {
        let ledger = Ledger { behind: plane.url().to_owned(), ..Ledger::default() }.into();
        let shared = Arc::new(Shared { client: plane.api().client(), ledger, watches: watch::Sender::default() });
        let (server, address, certificate) =
            serve_tls(axum::Router::new().fallback(answer).with_state(shared.clone()))?;
        let direct = std::fs::read(plane.kubeconfig(User::Controller)).during("read the kubeconfig")?;
        let mut kubeconfig: Value = serde_json::from_slice(&direct).during("read the kubeconfig")?;
        kubeconfig["clusters"][0]["cluster"] = json!({"server": format!("https://{address}"),
            "certificate-authority-data": BASE64_STANDARD.encode(certificate)});
        Ok(Self { _server: server, shared, kubeconfig })
    }

    /// A kubeconfig that leads [`User::Controller`] through the proxy.
    pub fn kubeconfig(&self) -> &Value {
        &self.kubeconfig
    }

    /// Sends requests to another API server of the same plane. While that is down, connections close unanswered.
    pub fn lead_to(&self, url: &str) {
        self.shared.ledger.lock().behind = url.to_owned();
    }

    /// Says what happens to the next requests, one each, after those that are already spoken for. `None` lets one pass.
    pub fn inject(&self, script: impl IntoIterator<Item = Option<Mishap>>) {
        self.shared.ledger.lock().script.extend(script);
    }

    /// Ends every open watch. Events that were held back are lost with it.
    pub fn end_watches(&self, how: Ending) {
        self.shared.watches.send_modify(|watches| watches.ended = (watches.ended.0 + 1, how));
    }

    /// Holds back the events of one plural, such as `pods`, or of none.
    pub fn stall_watches(&self, plural: Option<&str>) {
        self.shared.watches.send_modify(|watches| watches.stalled = plural.map(str::to_owned));
    }

    /// How many requests have met a mishap.
    pub fn mishaps(&self) -> usize {
        self.shared.ledger.lock().mishaps
    }

    /// How many requests other than `GET` the server has answered.
    pub fn writes(&self) -> usize {
        self.shared.ledger.lock().writes
    }
}

async fn answer(State(shared): State<Arc<Shared>>, request: Parts, body: Bytes) -> Response {
    let mishap = {
        let mut ledger = shared.ledger.lock();
        ledger.script.pop_front().flatten().inspect(|_| ledger.mishaps += 1)
    };
    let (took_effect, reply) = match mishap {
        None => return forward(shared, request, body).await.unwrap_or_else(|_| hang_up()),
        Some(Mishap::Throttled) => {
            return ([(header::RETRY_AFTER, "1")], refuse(429, Some("TooManyRequests"))).into_response();
        }
        Some(Mishap::InternalError) => return refuse(500, Some("InternalError")),
        Some(Mishap::StorageError) => return refuse(500, None),
        Some(Mishap::TimedOut { took_effect }) => (took_effect, refuse(504, Some("Timeout"))),
        Some(Mishap::Dropped { took_effect }) => (took_effect, hang_up()),
    };
    if took_effect {
        drop(forward(shared, request, body).await);
    }
    tokio::time::sleep(SILENCE).await;
    reply
}

async fn forward(shared: Arc<Shared>, mut request: Parts, body: Bytes) -> reqwest::Result<Response> {
    let url = format!("{}{}", shared.ledger.lock().behind, request.uri.path_and_query().map_or("", |it| it.as_str()));
    let ended = shared.watches.borrow().ended.0;
    request.headers.remove(header::HOST);
    let reply = shared.client.request(request.method.clone(), url).headers(request.headers).body(body).send().await?;
    shared.ledger.lock().writes += usize::from(!request.method.is_safe());
    let (status, mut headers) = (reply.status(), reply.headers().clone());
    headers.remove(header::TRANSFER_ENCODING);
    let body = if status.is_success() && request.uri.query().is_some_and(|query| query.contains("watch=true")) {
        let plural = request.uri.path().rsplit('/').next().unwrap_or_default().to_owned();
        let relay = Relay { lines: Lines::new(reply), watches: shared.watches.subscribe(), ended, plural };
        Body::from_stream(futures::stream::unfold(Some(relay), async |relay| relay?.next().await))
    } else {
        reply.bytes().await?.into()
    };
    Ok((status, headers, body).into_response())
}

/// One open watch.
struct Relay {
    lines: Lines,
    watches: watch::Receiver<Watches>,
    /// How often watches had been ended when it began.
    ended: usize,
    plural: String,
}

impl Relay {
    /// The next piece of the reply, and the watch if it goes on.
    async fn next(mut self) -> Option<(io::Result<Vec<u8>>, Option<Self>)> {
        let line = tokio::select! {
            line = self.lines.next() => line,
            _ = self.watches.wait_for(|watches| watches.ended.0 != self.ended) => Ok(None),
        };
        let is_due =
            |watches: &Watches| watches.ended.0 != self.ended || watches.stalled.as_ref() != Some(&self.plural);
        let (ended, how) = self.watches.wait_for(is_due).await.ok()?.ended;
        match (line, (ended != self.ended).then_some(how)) {
            (_, Some(Ending::Expired)) => {
                let event = json!({"type": "ERROR", "object": status(410, Some("Expired"))});
                Some((Ok(format!("{event}\n").into()), None))
            }
            (Ok(line), None) => Some((Ok(line?), Some(self))),
            _ => Some((Err(io::ErrorKind::ConnectionReset.into()), None)),
        }
    }
}

fn status(code: u16, reason: Option<&str>) -> Value {
    json!({"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": code, "reason": reason,
        "message": format!("an injected {code}")})
}

fn refuse(code: u16, reason: Option<&str>) -> Response {
    (StatusCode::from_u16(code).unwrap_or_default(), status(code, reason).to_string()).into_response()
}

/// A body that fails at once makes the HTTP server close the connection before it has sent anything.
fn hang_up() -> Response {
    let reset = futures::stream::iter([io::Result::<Bytes>::Err(io::ErrorKind::ConnectionReset.into())]);
    (StatusCode::BAD_GATEWAY, Body::from_stream(reset)).into_response()
}
