//! Whether a revision is signed with one of a project's keys, as `gpg` judges it.

use jiff::Timestamp;
use tiphys_spec::{Repositories, SignatureKey};

use crate::identity::digest_of;
use crate::mirrors::Shared;
use crate::store::Store;
use crate::{GpgError, Keyring, ObjectId, Snapshot};

const KEY_ID_DIGITS: usize = 16;

/// The fingerprints of the key that signed and of its primary key, or what is wrong with the object.
pub(crate) type Verdict = Result<[String; 2], String>;

pub(crate) struct Check<'a> {
    pub shared: &'a Shared,
    /// Every known public key.
    pub keys: &'a str,
    pub allowed: &'a [SignatureKey],
}

impl Check<'_> {
    /// An annotated tag must itself be signed; otherwise the commit must. A sync or rollback names a commit by its
    /// id, so there a signed tag of that commit serves too.
    pub async fn verify(&self, snapshot: &Snapshot, revision: &str) -> Result<(), String> {
        let store = snapshot.store().ok_or("is not in Git")?;
        let outcome = self.verify_object(store, snapshot.tag.unwrap_or(snapshot.commit())).await;
        if outcome.is_err() && ObjectId::parse(revision.trim()) == Some(snapshot.commit()) {
            for tag in store.tags_of(snapshot.commit()) {
                if self.verify_object(store, tag).await.is_ok() {
                    return Ok(());
                }
            }
        }
        outcome
    }

    async fn verify_object(&self, store: &Store, id: ObjectId) -> Result<(), String> {
        let signed = store.signature(id).map_err(|error| format!("cannot be read: {error}"))?;
        let [signature, data] = signed.ok_or("is not signed")?;
        // Keys expire, so a verdict lasts for an hour at most.
        let key = digest_of(&(self.keys, &signature, &data, Timestamp::now().as_second() / 3600));
        let verdict = self.shared.verdicts.get_or_insert_async(&key, self.ask_gpg(&signature, &data)).await;
        let fingerprints = verdict.map_err(|failure| format!("cannot be checked: {failure}"))??;
        let is_allowed = |key: &SignatureKey| {
            let id = key.key_id.trim().trim_start_matches("0x").replace(' ', "").to_ascii_uppercase();
            id.len() >= KEY_ID_DIGITS && fingerprints.iter().any(|fingerprint| fingerprint.ends_with(&id))
        };
        let refusal = || format!("is signed with the key {}, which is not in signatureKeys", fingerprints[1]);
        self.allowed.iter().any(is_allowed).then_some(()).ok_or_else(refusal)
    }

    async fn ask_gpg(&self, signature: &[u8], data: &[u8]) -> Result<Verdict, GpgError> {
        let keyring = Keyring::of(self.shared, self.keys).await?;
        let home = keyring.home.path();
        for (name, content) in [("signature", signature), ("data", data)] {
            std::fs::write(home.join(name), content)?;
        }
        let succeeded = keyring.succeeds(&["--status-file", "status", "--verify", "signature", "data"]).await?;
        let status = std::fs::read(home.join("status"))?;
        Ok(judge(&String::from_utf8_lossy(&status), succeeded))
    }
}

/// Reads the keywords of GnuPG's status interface.
fn judge(status: &str, succeeded: bool) -> Verdict {
    let lines: Vec<Vec<_>> = status.lines().map(|line| line.split(' ').skip(1).collect()).collect();
    let all = |keyword| lines.iter().filter(move |words| words.first() == Some(&keyword));
    let key_in = |keyword| all(keyword).find_map(|words| words.get(1));
    if let Some(key) = key_in("NO_PUBKEY") {
        return Err(format!("is signed with the key {key}, which is not in {}", Repositories::SIGNING_KEYS));
    }
    if let Some(key) = key_in("EXPKEYSIG").or(key_in("REVKEYSIG")) {
        return Err(format!("is signed with the key {key}, which has expired or been revoked"));
    }
    let is_good = succeeded && all("GOODSIG").count() == 1 && all("VALIDSIG").count() == 1;
    let valid = all("VALIDSIG").find_map(|words| Some([words.get(1)?, words.last()?].map(ToString::to_string)));
    valid.filter(|_| is_good).ok_or_else(|| "has a signature that is not a valid GnuPG one".to_owned())
}
