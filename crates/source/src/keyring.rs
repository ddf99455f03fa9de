//! GnuPG public keys, as `gpg` reads them.

use std::io::{self, ErrorKind};
use std::time::Duration;

use percent_encoding::percent_decode_str;
use tempfile::TempDir;

use crate::Mirrors;
use crate::mirrors::Shared;
use crate::process::{Failure, Process};

const TIME_LIMIT: Duration = Duration::from_secs(30);
const OUTPUT_BYTES: u64 = 8 << 20;

/// One primary key.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PublicKey {
    /// The last 16 digits of its fingerprint.
    pub id: String,
    /// In capitals.
    pub fingerprint: String,
    /// Its first user id.
    pub owner: String,
    /// Such as `rsa4096` or `ed25519`.
    pub algorithm: String,
}

/// Why `gpg` gave no answer.
#[derive(Debug, thiserror::Error)]
pub enum GpgError {
    /// It is not installed.
    #[error("gpg is not on the PATH")]
    Missing,
    /// It failed, or its folder cannot be written.
    #[error(transparent)]
    Failed(Failure),
}

impl From<io::Error> for GpgError {
    fn from(error: io::Error) -> Self {
        Self::Failed(error.into())
    }
}

/// Keys in a home folder of their own, which goes when this is dropped.
pub struct Keyring<'a> {
    shared: &'a Shared,
    pub(crate) home: TempDir,
}

impl Mirrors {
    /// The public keys in `text`.
    pub async fn keyring(&self, text: &str) -> Result<Keyring<'_>, GpgError> {
        Keyring::of(&self.shared, text).await
    }
}

impl<'a> Keyring<'a> {
    pub(crate) async fn of(shared: &'a Shared, text: &str) -> Result<Self, GpgError> {
        let keyring = Self { shared, home: shared.private_folder()? };
        std::fs::write(keyring.home.path().join("keys"), text)?;
        // One key that cannot be imported does not keep the others out.
        keyring.succeeds(&["--import", "keys"]).await?;
        Ok(keyring)
    }

    /// Every key, in the order of the text.
    pub async fn keys(&self) -> Result<Vec<PublicKey>, GpgError> {
        Ok(read_listing(&self.run(&["--with-colons", "--list-keys"]).await?))
    }

    /// One key with its subkeys, in ASCII armour.
    pub async fn export(&self, key: &PublicKey) -> Result<String, GpgError> {
        self.run(&["--armor", "--export", "--", &key.fingerprint]).await
    }

    pub(crate) async fn succeeds(&self, arguments: &[&str]) -> Result<bool, GpgError> {
        match self.run(arguments).await {
            Err(GpgError::Failed(Failure::Failed { status, .. })) if status.code().is_some() => Ok(false),
            outcome => outcome.map(|_| true),
        }
    }

    async fn run(&self, arguments: &[&str]) -> Result<String, GpgError> {
        let mut gpg = self.shared.command("gpg");
        gpg.current_dir(self.home.path()).arg("--homedir").arg(self.home.path());
        gpg.args(["--batch", "--no-autostart", "--trust-model", "always"]).args(arguments);
        let process = Process::start(&mut gpg).map_err(|error| match error.kind() {
            ErrorKind::NotFound => GpgError::Missing,
            _ => error.into(),
        })?;
        let output = process.output(TIME_LIMIT, OUTPUT_BYTES).await.map_err(GpgError::Failed)?;
        Ok(String::from_utf8_lossy(&output).into_owned())
    }
}

/// Reads the records of `--with-colons`. A key's own fingerprint and first user id come before the others.
fn read_listing(listing: &str) -> Vec<PublicKey> {
    let mut keys: Vec<PublicKey> = Vec::new();
    for line in listing.lines() {
        let fields: Vec<_> = line.split(':').collect();
        let field = |number: usize| fields.get(number - 1).copied().unwrap_or_default();
        match (field(1), keys.last_mut()) {
            ("pub", _) => {
                let algorithm = match (field(17), field(4)) {
                    ("", "17") => format!("dsa{}", field(3)),
                    ("", _) => format!("rsa{}", field(3)),
                    (curve, _) => curve.to_owned(),
                };
                keys.push(PublicKey { id: field(5).into(), algorithm, ..PublicKey::default() });
            }
            ("fpr", Some(key)) if key.fingerprint.is_empty() => key.fingerprint = field(10).into(),
            ("uid", Some(key)) if key.owner.is_empty() => {
                let escaped = field(10).replace('%', "%25").replace("\\x", "%");
                key.owner = percent_decode_str(&escaped).decode_utf8_lossy().into_owned();
            }
            _ => {}
        }
    }
    keys
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_listing_gives_each_primary_key_and_its_first_owner() {
        let listing = "tru::1\npub:-:4096:1:AB:1:::-:::scESC::::::23::0:\nfpr:::::::::00AB:\n\
            uid:-::::1::H::Ops\\x3a 100%41 <a@b>::\nuid:-::::1::H::Other::\nsub:-:4096:1:CD:\nfpr:::::::::00CD:\n\
            pub:-:255:22:EF:1:::-:::scSC:::::ed25519:::0:\nfpr:::::::::00EF:\n";
        let keys = super::read_listing(listing);
        let keys: Vec<_> = keys.iter().map(|it| [&*it.id, &it.fingerprint, &it.owner, &it.algorithm]).collect();
        assert_eq!(keys, [["AB", "00AB", "Ops: 100%41 <a@b>", "rsa4096"], ["EF", "00EF", "", "ed25519"]]);
    }
}
