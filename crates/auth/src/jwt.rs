//! Signatures of tokens: ours, with `server.secretkey`, and an identity provider's, with its published keys.

use base64::prelude::{BASE64_URL_SAFE, Engine as _};
use jsonwebtoken::crypto::{CryptoProvider, JwtSigner, JwtVerifier, KeyUtils};
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::signature::{Error, Signer, Verifier};
use jsonwebtoken::{Algorithm, AlgorithmFamily, DecodingKey, DecodingKeyKind, EncodingKey, Header, Validation};
use ring::{digest, hmac, signature};
use serde_json::Value;
use tiphys_object::Fields;

use crate::Refused;

/// The key that the server signs with.
#[derive(Clone)]
pub struct Key {
    signing: EncodingKey,
    verifying: DecodingKey,
}

impl Key {
    /// The key of `argocd-secret` that holds it.
    pub const NAME: &str = "server.secretkey";

    /// Nothing, if `secret` is empty.
    pub fn new(secret: &[u8]) -> Option<Self> {
        install_ring();
        Some(Self {
            signing: EncodingKey::from_secret(secret).ok()?,
            verifying: DecodingKey::from_secret(secret).ok()?,
        })
    }

    /// Another key, so that what is signed for `purpose` passes for nothing else.
    pub fn derive(&self, purpose: &str) -> Option<Self> {
        Self::new(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, self.signing.as_bytes()), purpose.as_bytes()).as_ref())
    }

    /// A token with these claims.
    pub fn sign(&self, claims: &Value) -> String {
        // Neither JSON nor a MAC can fail.
        jsonwebtoken::encode(&Header::new(Algorithm::HS256), claims, &self.signing).unwrap_or_default()
    }

    /// The claims of a token that this key signed. None of them is checked.
    pub fn open(&self, token: &str) -> Result<Value, Refused> {
        open(token, &self.verifying, Algorithm::HS256)
    }

    /// The secret that Argo CD's Dex gives its client `argo-cd`.
    pub(crate) fn dex_client_secret(&self) -> String {
        BASE64_URL_SAFE.encode(digest::digest(&digest::SHA256, self.signing.as_bytes()))[..40].into()
    }
}

/// The public keys of an identity provider.
#[derive(Default)]
pub struct ProviderKeys(Vec<(Option<String>, DecodingKey)>);

impl ProviderKeys {
    /// Reads a JSON Web Key Set. Keys that are not public keys for signatures are passed over.
    pub fn parse(set: &Value) -> Self {
        install_ring();
        let read = |written: &Value| {
            let jwk: Jwk = serde_json::from_value(written.clone()).ok()?;
            let key = DecodingKey::from_jwk(&jwk).ok().filter(|key| key.family() != AlgorithmFamily::Hmac)?;
            (written["use"] != "enc").then_some((jwk.common.key_id, key))
        };
        Self(set.items(&["keys"]).iter().filter_map(read).collect())
    }

    /// The claims of a token that one of the keys signed. None of them is checked.
    pub(crate) fn open(&self, token: &str) -> Result<Value, Refused> {
        let Header { alg, kid, .. } = jsonwebtoken::decode_header(token).map_err(|_| Refused::Malformed)?;
        let mut keys = self.0.iter().filter(|(id, _)| kid.is_none() || *id == kid);
        keys.find_map(|(_, key)| open(token, key, alg).ok()).ok_or(Refused::UnknownKey)
    }
}

fn open(token: &str, key: &DecodingKey, algorithm: Algorithm) -> Result<Value, Refused> {
    let mut validation = Validation::new(algorithm);
    // The library would read the clock.
    (validation.validate_exp, validation.validate_aud) = (false, false);
    validation.required_spec_claims.clear();
    jsonwebtoken::decode(token, key, &validation).map(|opened| opened.claims).map_err(|_| Refused::Signature)
}

/// The issuer that a token claims, which says how to verify it.
pub(crate) fn claimed_issuer(token: &str) -> Result<String, Refused> {
    #[derive(serde::Deserialize)]
    struct Issued {
        iss: String,
    }
    jsonwebtoken::dangerous::insecure_decode_claims(token).map(|it: Issued| it.iss).map_err(|_| Refused::Malformed)
}

/// The library's own back ends would each bring a second set of ciphers.
fn install_ring() {
    static RING: CryptoProvider = CryptoProvider {
        signer_factory: |algorithm, key| match algorithm {
            Algorithm::HS256 => Ok(Box::new(Mac(hmac::Key::new(hmac::HMAC_SHA256, key.as_bytes())))),
            _ => Err(ErrorKind::InvalidAlgorithm.into()),
        },
        verifier_factory: |algorithm, key| match key.family() == algorithm.family() {
            true => Ok(Box::new(Check(*algorithm, key.clone()))),
            false => Err(ErrorKind::InvalidAlgorithm.into()),
        },
        key_utils: KeyUtils::new_unimplemented(),
    };
    let _already = RING.install_default();
}

struct Mac(hmac::Key);

impl Signer<Vec<u8>> for Mac {
    fn try_sign(&self, message: &[u8]) -> Result<Vec<u8>, Error> {
        Ok(hmac::sign(&self.0, message).as_ref().into())
    }
}

impl JwtSigner for Mac {
    fn algorithm(&self) -> Algorithm {
        Algorithm::HS256
    }
}

struct Check(Algorithm, DecodingKey);

impl Verifier<Vec<u8>> for Check {
    fn verify(&self, message: &[u8], proof: &Vec<u8>) -> Result<(), Error> {
        let outcome = match self.1.kind() {
            DecodingKeyKind::SecretOrDer(key) => {
                let on = |curve| signature::UnparsedPublicKey::new(curve, key).verify(message, proof);
                match self.0 {
                    Algorithm::HS256 => hmac::verify(&hmac::Key::new(hmac::HMAC_SHA256, key), message, proof),
                    Algorithm::ES256 => on(&signature::ECDSA_P256_SHA256_FIXED),
                    Algorithm::ES384 => on(&signature::ECDSA_P384_SHA384_FIXED),
                    Algorithm::EdDSA => on(&signature::ED25519),
                    _ => return Err(Error::new()),
                }
            }
            DecodingKeyKind::RsaModulusExponent { n, e } => {
                let padding = match self.0 {
                    Algorithm::RS256 => &signature::RSA_PKCS1_2048_8192_SHA256,
                    Algorithm::RS384 => &signature::RSA_PKCS1_2048_8192_SHA384,
                    Algorithm::RS512 => &signature::RSA_PKCS1_2048_8192_SHA512,
                    Algorithm::PS256 => &signature::RSA_PSS_2048_8192_SHA256,
                    Algorithm::PS384 => &signature::RSA_PSS_2048_8192_SHA384,
                    Algorithm::PS512 => &signature::RSA_PSS_2048_8192_SHA512,
                    _ => return Err(Error::new()),
                };
                // Some providers publish the modulus with a sign byte.
                let n = n.strip_prefix(&[0]).unwrap_or(n);
                signature::RsaPublicKeyComponents { n, e: e.as_slice() }.verify(padding, message, proof)
            }
        };
        outcome.map_err(|_| Error::new())
    }
}

impl JwtVerifier for Check {
    fn algorithm(&self) -> Algorithm {
        self.0
    }
}
