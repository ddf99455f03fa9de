//! The server's certificate: from Argo CD's Secrets, or else self-signed.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde_json::{Value, json};
use tiphys_cluster::{ApiError, Collection};
use tiphys_engine::Engine;
use tiphys_object::{Fields, Packed};
use tiphys_spec::names::{SERVER_TLS_SECRET, SETTINGS_SECRET};
use tokio::sync::watch;
use tokio_rustls::TlsAcceptor;

const KEYS: [&str; 2] = ["tls.crt", "tls.key"];
const RETRY: Duration = Duration::from_secs(10);

/// A chain and its key, as a Secret holds them: PEM in base64.
#[derive(Clone, PartialEq)]
struct Identity([String; 2]);

/// Keeps `acceptors` current. It never returns.
pub(super) async fn follow(engine: &Engine, acceptors: watch::Sender<Option<TlsAcceptor>>) {
    engine.informed().await;
    let (mut configs, mut seen, mut own) = (engine.follow_config(), None, None);
    loop {
        let config = configs.borrow_and_update().clone();
        let stored = [SERVER_TLS_SECRET, SETTINGS_SECRET]
            .map(|name| Some((name, Identity::of(&config.secrets.get(name).map(Packed::unpack)?)?)));
        drop(config);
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
                if has_none && let Err(error) = own.store(engine).await {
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
    fn of(secret: &Value) -> Option<Self> {
        let parts = KEYS.map(|key| secret.text(&["data", key]).to_owned());
        parts.iter().any(|part| !part.is_empty()).then_some(Self(parts))
    }

    fn self_signed() -> Option<Self> {
        let made =
            rcgen::generate_simple_self_signed(["localhost", "127.0.0.1", "argocd-server", "tiphys"].map(String::from));
        let made = made.inspect_err(|error| tracing::error!(%error, "cannot make a certificate")).ok()?;
        Some(Self([made.cert.pem(), made.signing_key.serialize_pem()].map(|pem| BASE64_STANDARD.encode(pem))))
    }

    /// Of replicas that try at once, one succeeds, and the others see its certificate next.
    async fn store(&self, engine: &Engine) -> Result<(), ApiError> {
        let (client, secrets) = (engine.client(), Collection::new("v1", "secrets", engine.namespace()));
        let data = Value::from_iter(KEYS.into_iter().zip(self.0.clone()));
        match client.get(&secrets, SETTINGS_SECRET).await? {
            None => {
                let metadata = json!({"name": SETTINGS_SECRET, "labels": {tiphys_spec::names::PART_OF: "argocd"}});
                client
                    .create(
                        &secrets,
                        &json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data}),
                    )
                    .await
            }
            Some(secret) if Self::of(&secret).is_none() => {
                let metadata = json!({"resourceVersion": secret["metadata"]["resourceVersion"]});
                client.patch(&secrets, SETTINGS_SECRET, &json!({"metadata": metadata, "data": data})).await.map(drop)
            }
            Some(_) => Ok(()),
        }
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
        let [chain, key] = self.0.each_ref().map(|part| BASE64_STANDARD.decode(part).unwrap_or_default());
        // PEM errors quote their input.
        let chain: Vec<_> = CertificateDer::pem_slice_iter(&chain).collect::<Result<_, _>>().unwrap_or_default();
        if chain.is_empty() {
            return Err("tls.crt holds no certificate in PEM".into());
        }
        let key = PrivateKeyDer::from_pem_slice(&key).map_err(|_| "tls.key holds no unencrypted private key in PEM")?;
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but it is the project's one TLS provider")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let builder = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
        let mut config = builder.with_no_client_auth().with_single_cert(chain, key)?;
        config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        Ok(Arc::new(config).into())
    }
}
