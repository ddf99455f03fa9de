//! The sandbox's own runtime, and the HTTP and TLS plumbing that runs on it.

use std::{
    io,
    net::{Ipv4Addr, SocketAddr},
    sync::{LazyLock, mpsc},
    time::Duration,
};

use axum::serve::Listener;
use reqwest::{Client, ClientBuilder, RequestBuilder};
use tokio::{
    net::{TcpListener, TcpStream},
    runtime::Runtime,
    task::JoinHandle,
};
use tokio_rustls::{TlsAcceptor, server::TlsStream};

use crate::{Error, Result, Tls, error::During};

/// Apart from the caller's, so that servers keep running while a test blocks and after its runtime is gone.
static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
    runtime.expect("the system can start two threads")
});

/// Waits for a future. Unlike Tokio's `block_on`, this is allowed inside another runtime.
pub(crate) fn block_on<T: Send + 'static>(future: impl Future<Output = T> + Send + 'static) -> T {
    let (sender, receiver) = mpsc::channel();
    RUNTIME.spawn(async move { sender.send(future.await).ok() });
    receiver.recv().expect("the task did not panic")
}

/// Background work that ends when this is dropped.
#[derive(Debug)]
pub(crate) struct Task(JoinHandle<()>);

impl Task {
    pub(crate) fn spawn(future: impl Future + Send + 'static) -> Self {
        Self(RUNTIME.spawn(async move { drop(future.await) }))
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// Listens on a free loopback port.
pub(crate) fn listen() -> Result<(TcpListener, SocketAddr)> {
    let bound = block_on(async {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        listener.local_addr().map(|address| (listener, address))
    });
    bound.during("listen on loopback")
}

/// A loopback address that was free a moment ago.
pub fn free_address() -> Result<SocketAddr> {
    Ok(listen()?.1)
}

#[allow(deprecated, reason = "ring has no post-quantum key exchange, but it is the project's one TLS provider")]
pub(crate) fn tls_provider() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// A self-signed certificate for loopback, which clients take as its own authority.
pub(crate) fn loopback_certificate() -> Result<rcgen::CertifiedKey<rcgen::KeyPair>> {
    rcgen::generate_simple_self_signed(["127.0.0.1".to_owned(), "localhost".to_owned()]).during("make a certificate")
}

/// Serves `router` over TLS on loopback. The text is its certificate, in PEM.
pub(crate) fn serve_tls(router: axum::Router) -> Result<(Task, SocketAddr, String)> {
    let identity = loopback_certificate()?;
    let tls = Tls { identity: [identity.cert.pem(), identity.signing_key.serialize_pem()], clients: None };
    let tls = tls.acceptor().during("set up TLS")?;
    let (tcp, address) = listen()?;
    Ok((Task::spawn(axum::serve(TlsListener { tcp, tls }, router).into_future()), address, identity.cert.pem()))
}

struct TlsListener {
    tcp: TcpListener,
    tls: TlsAcceptor,
}

impl Listener for TlsListener {
    type Io = TlsStream<TcpStream>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, Self::Addr) {
        loop {
            let (stream, peer) = Listener::accept(&mut self.tcp).await;
            // Without it, replies are only slower.
            let _ = stream.set_nodelay(true);
            if let Ok(stream) = self.tls.accept(stream).await {
                return (stream, peer);
            }
        }
    }

    fn local_addr(&self) -> io::Result<Self::Addr> {
        self.tcp.local_addr()
    }
}

pub(crate) fn client_builder() -> ClientBuilder {
    // An error only says that it is installed already.
    let _ = tls_provider().install_default();
    Client::builder().read_timeout(Duration::from_secs(60))
}

/// A client for loopback: no proxy, and no authority but the given ones.
pub(crate) fn local_client(trusted: Option<reqwest::Certificate>) -> Result<Client> {
    client_builder().no_proxy().tls_certs_only(trusted).build().during("set up an HTTP client")
}

/// The body of a successful reply. A refusal carries the message of a Kubernetes Status, or else the body.
pub(crate) async fn send(request: RequestBuilder) -> Result<String> {
    let (client, request) = request.build_split();
    let request = request.during("build a request")?;
    let line = format!("{} {}", request.method(), request.url().path());
    let reply = client.execute(request).await.during(&line)?;
    let status = reply.status();
    let body = reply.text().await.during(&line)?;
    if status.is_success() {
        return Ok(body);
    }
    let parsed: serde_json::Value = serde_json::from_str(&body).unwrap_or_default();
    let message = parsed["message"].as_str().map_or(body, str::to_owned);
    Err(Error::Refused { request: line, code: status.as_u16(), message })
}

/// A streamed reply, line by line.
pub(crate) struct Lines {
    reply: reqwest::Response,
    buffer: Vec<u8>,
}

impl Lines {
    pub(crate) fn new(reply: reqwest::Response) -> Self {
        Self { reply, buffer: Vec::new() }
    }

    /// The next whole line, with its line break. Giving up the wait loses nothing.
    pub(crate) async fn next(&mut self) -> reqwest::Result<Option<Vec<u8>>> {
        loop {
            if let Some(end) = self.buffer.iter().position(|byte| *byte == b'\n') {
                let rest = self.buffer.split_off(end + 1);
                return Ok(Some(std::mem::replace(&mut self.buffer, rest)));
            }
            let Some(chunk) = self.reply.chunk().await? else { return Ok(None) };
            self.buffer.extend_from_slice(&chunk);
        }
    }
}

/// Gets a local page, such as `/healthz` or `/metrics`. Any status but success is [`Error::Refused`].
pub fn http_get(url: &str) -> Result<String> {
    block_on(send(local_client(None)?.get(url)))
}
