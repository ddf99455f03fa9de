//! Connections: with or without TLS, and HTTP/1 or HTTP/2, told apart by their first bytes.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use axum::Router;
use axum::extract::ConnectInfo;
use axum::http::Request;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto::Builder;
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tower::ServiceExt;

/// How long a new connection may stay silent, or take for its handshake.
const GREETING: Duration = Duration::from_secs(20);
/// It also ends idle connections, so it is longer than the minute for which load balancers keep theirs.
const HEADERS: Duration = Duration::from_secs(65);
const MOST_HEADER_BYTES: u32 = 256 << 10;
const TLS_HANDSHAKE: u8 = 0x16;
const HTTP_2_PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";

/// The certificate, once there is one, and what answers behind it.
pub(super) type Secured = (watch::Receiver<Option<TlsAcceptor>>, Router);

/// It never returns.
pub(super) async fn accept(mut listener: TcpListener, plain: Router, secured: Option<Secured>) {
    loop {
        let (socket, peer) = axum::serve::Listener::accept(&mut listener).await;
        let connection = open(socket, peer, plain.clone(), secured.clone());
        tokio::spawn(async move {
            if let Err(error) = connection.await {
                tracing::debug!(%peer, %error, "a connection failed");
            }
        });
    }
}

async fn open(socket: TcpStream, peer: SocketAddr, plain: Router, secured: Option<Secured>) -> io::Result<()> {
    socket.set_nodelay(true)?;
    let mut first = [0];
    timeout(GREETING, socket.peek(&mut first)).await??;
    let Some((mut acceptor, routes)) = secured.filter(|_| first == [TLS_HANDSHAKE]) else {
        return converse(socket, peer, plain).await;
    };
    let handshake = async {
        let acceptor = acceptor.wait_for(Option::is_some).await.map_err(io::Error::other)?.clone();
        acceptor.ok_or(io::ErrorKind::NotConnected)?.accept(socket).await
    };
    converse(timeout(GREETING, handshake).await??, peer, routes).await
}

async fn converse(
    socket: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    peer: SocketAddr,
    routes: Router,
) -> io::Result<()> {
    // The builder could tell the versions apart too, but would wait for ever.
    let mut socket = BufReader::with_capacity(HTTP_2_PREFACE.len(), socket);
    let is_http_2 = timeout(GREETING, socket.fill_buf()).await?? == HTTP_2_PREFACE;
    let mut builder = Builder::new(TokioExecutor::new());
    builder.http1().timer(TokioTimer::new()).header_read_timeout(HEADERS).max_buf_size(MOST_HEADER_BYTES as usize);
    builder.http2().timer(TokioTimer::new()).keep_alive_interval(HEADERS).max_header_list_size(MOST_HEADER_BYTES);
    let builder = if is_http_2 { builder.http2_only() } else { builder.http1_only() };
    let service = tower::service_fn(move |mut request: Request<_>| {
        request.extensions_mut().insert(ConnectInfo(peer));
        routes.clone().oneshot(request)
    });
    builder.serve_connection(TokioIo::new(socket), TowerToHyperService::new(service)).await.map_err(io::Error::other)
}
