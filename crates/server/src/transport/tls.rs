//! The server's certificate: from Argo CD's Secrets, or else self-signed.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tiphys_auth::SecretData;
use tiphys_spec::names::{SERVER_TLS_SECRET, SETTINGS_SECRET};
use tokio::sync::watch;
use tokio_rustls::TlsAcceptor;

use crate::api::Api;
use crate::login::Login;
use crate::status::Status;

const KEYS: [&str; 2] = ["tls.crt", "tls.key"];
const RETRY: Duration = Duration::from_secs(10);

/// A chain and its key, in PEM.
#[derive(Clone, PartialEq)]
struct Identity([Vec<u8>; 2]);

/// Keeps `acceptors` current. It never returns.
pub(super) async fn follow(Api { engine, login, .. }: &Api, acceptors: watch::Sender<Option<TlsAcceptor>>) {
    engine.informed().await;
    let (mut configs, mut seen, mut own) = (engine.follow_config(), None, None);
    loop {
        configs.mark_unchanged();
        let stored =
            [SERVER_TLS_SECRET, SETTINGS_SECRET].map(|name| Some((name, Identity::of(&login.state().secret(name))?)));
        if seen.as_ref() != Some(&stored) {
            // A renewal that went wrong does not take away the certificate that works.
            let serving = acceptors.borrow().is_some();
            let mut candidates = stored.iter().flatten().take(if serving { 1 } else { stored.len() });
            if let Some(acceptor) = candidates.find_map(|(name, identity)| identity.load(name)) {
                acceptors.send_replace(Some(acceptor));
            }
        }
        let has_none = stored.iter().all(Option::is_none);
        seen = Some(stored);

        if has_none || acceptors.borrow().is_none() {
            own = own.or_else(Identity::self_signed);
            if let Some(own) = &own {
                if has_none && let Err(error) = own.store(login).await {
                    tracing::warn!(%error, "the self-signed certificate is not stored yet");
                }
                if acceptors.borrow().is_none() {
                    acceptors.send_replace(own.load("a self-signed one"));
                }
            }
        }
        tokio::select! {
            Ok(()) = configs.changed() => {}
            () = tokio::time::sleep(RETRY), if has_none => {}
            else => std::future::pending().await,
        }
    }
}

impl Identity {
    fn of(secret: &SecretData) -> Option<Self> {
        let parts = KEYS.map(|key| secret.get(key).cloned().unwrap_or_default());
        parts.iter().any(|part| !part.is_empty()).then_some(Self(parts))
    }

    fn self_signed() -> Option<Self> {
        let made =
            rcgen::generate_simple_self_signed(["localhost", "127.0.0.1", "argocd-server", "tiphys"].map(String::from));
        let made = made.inspect_err(|error| tracing::error!(%error, "cannot make a certificate")).ok()?;
        Some(Self([made.cert.pem(), made.signing_key.serialize_pem()].map(String::into_bytes)))
    }

    /// Of replicas that try at once, one succeeds, and the others see its certificate next.
    async fn store(&self, login: &Login) -> Result<(), Status> {
        let entries = |secret: &SecretData| {
            let own = KEYS.map(String::from).into_iter().zip(self.0.clone());
            Ok(own.filter(|_| Self::of(secret).is_none()).collect())
        };
        login.edit_secret(SETTINGS_SECRET, entries).await.map(drop)
    }

    fn load(&self, source: &str) -> Option<TlsAcceptor> {
        let loaded = self.acceptor();
        match &loaded {
            Ok(_) => tracing::info!(source, "serving a certificate"),
            Err(error) => tracing::warn!(source, %error, "a certificate is not used"),
        }
        loaded.ok()
    }

    fn acceptor(&self) -> Result<TlsAcceptor, Box<dyn Error>> {
        let [chain, key] = &self.0;
        // PEM errors quote their input.
        let chain: Vec<_> = CertificateDer::pem_slice_iter(chain).collect::<Result<_, _>>().unwrap_or_default();
        if chain.is_empty() {
            return Err("tls.crt holds no certificate in PEM".into());
        }
        let key = PrivateKeyDer::from_pem_slice(key).map_err(|_| "tls.key holds no unencrypted private key in PEM")?;
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but it is the project's one TLS provider")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let builder = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
        let mut config = builder.with_no_client_auth().with_single_cert(chain, key)?;
        config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        Ok(Arc::new(config).into())
    }
}
