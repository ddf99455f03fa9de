//! TLS, or just a count of connections, in front of another local server.

use std::{
    error::Error,
    net::SocketAddr,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::{
    RootCertStore, ServerConfig,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::WebPkiClientVerifier,
};
use tokio::{io::copy_bidirectional, net::TcpStream, sync::watch};
use tokio_rustls::TlsAcceptor;

use crate::{
    Result,
    error::During,
    net::{Task, listen, tls_provider},
};

/// A certificate authority, whose own certificate is also valid for loopback.
pub struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    /// Makes a new one.
    pub fn new() -> Result<Self> {
        let make = || {
            let mut params = loopback("Sandbox authority")?;
            params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
            CertifiedIssuer::self_signed(params, KeyPair::generate()?)
        };
        make().map(Self).during("make an authority")
    }

    /// Its own certificate and key, in PEM.
    pub fn own(&self) -> [String; 2] {
        [self.0.pem(), self.0.key().serialize_pem()]
    }

    /// A new certificate for a server on loopback or a client, and its key, in PEM.
    pub fn issue(&self) -> Result<[String; 2]> {
        let make = || {
            let key = KeyPair::generate()?;
            Ok::<_, rcgen::Error>([loopback("127.0.0.1")?.signed_by(&key, &self.0)?.pem(), key.serialize_pem()])
        };
        make().during("make a certificate")
    }
}

fn loopback(name: &str) -> Result<CertificateParams, rcgen::Error> {
    let mut params = CertificateParams::new(["127.0.0.1".to_owned()])?;
    params.distinguished_name.push(DnType::CommonName, name);
    Ok(params)
}

/// What a [`Front`] shows and demands.
pub struct Tls<'a> {
    /// Its certificate and key, in PEM.
    pub identity: [String; 2],
    /// Who must have issued the clients' certificates, if they need any.
    pub clients: Option<&'a Authority>,
}

impl Tls<'_> {
    pub(crate) fn acceptor(&self) -> Result<TlsAcceptor, Box<dyn Error + Send + Sync>> {
        let provider = Arc::new(tls_provider());
        let mut verifier = WebPkiClientVerifier::no_client_auth();
        if let Some(authority) = self.clients {
            let mut roots = RootCertStore::empty();
            roots.add(authority.0.der().clone())?;
            verifier = WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone()).build()?;
        }
        let [certificate, key] = self.identity.each_ref().map(String::as_bytes);
        let config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .with_client_cert_verifier(verifier)
            .with_single_cert(
                vec![CertificateDer::from_pem_slice(certificate)?],
                PrivateKeyDer::from_pem_slice(key)?,
            )?;
        Ok(Arc::new(config).into())
    }
}

/// Passes connections on. Without TLS it serves as an HTTP proxy for that one server.
pub struct Front {
    _server: Task,
    address: SocketAddr,
    connections: Arc<AtomicUsize>,
    dead: watch::Sender<bool>,
}

impl Front {
    /// Starts one on loopback for the server at `behind`.
    pub fn start(behind: SocketAddr, tls: Option<Tls<'_>>) -> Result<Self> {
        let tls = tls.map(|tls| tls.acceptor()).transpose().during("set up TLS")?;
        let (listener, address) = listen()?;
        let connections = Arc::<AtomicUsize>::default();
        let count = connections.clone();
        let (dead, is_dead) = watch::channel(false);
        let server = Task::spawn(async move {
            while let Ok((mut outer, _)) = listener.accept().await {
                count.fetch_add(1, SeqCst);
                let (tls, mut is_dead) = (tls.clone(), is_dead.clone());
                let pass = async move {
                    let mut inner = TcpStream::connect(behind).await?;
                    outer.set_nodelay(true).and(inner.set_nodelay(true))?;
                    match tls {
                        Some(tls) => copy_bidirectional(&mut tls.accept(outer).await?, &mut inner).await,
                        None => copy_bidirectional(&mut outer, &mut inner).await,
                    }
                };
                tokio::spawn(async move {
                    tokio::select! {
                        biased;
                        Ok(_) = is_dead.wait_for(|dead| *dead) => {}
                        _ = pass => {}
                    }
                });
            }
        });
        Ok(Self { _server: server, address, connections, dead })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// While dead, it closes every connection, open or new, as the death of the server would.
    pub fn set_dead(&self, dead: bool) {
        self.dead.send_replace(dead);
    }

    /// How many connections have arrived.
    pub fn connections(&self) -> usize {
        self.connections.load(SeqCst)
    }
}
