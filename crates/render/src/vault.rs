//! Keeps what Helm and Kustomize printed across restarts. It may hold Secrets, so it is stored encrypted or not at all.

use std::fs;
use std::path::PathBuf;
use std::sync::RwLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use ring::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::hmac;
use ring::rand::{SecureRandom, SystemRandom};

use crate::Inputs;

const MOST_BYTES: u64 = 256 << 20;
/// What a file takes on disk besides its content.
const BLOCK: u64 = 4096;

pub struct Vault {
    folder: PathBuf,
    key: RwLock<Option<hmac::Key>>,
    limit: u64,
    /// What has been written since the last trim. It starts high, so that the first write trims.
    written: AtomicU64,
}

impl Vault {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, key: RwLock::default(), limit: MOST_BYTES, written: MOST_BYTES.into() }
    }

    pub fn unlock(&self, secret: Option<&[u8]>) {
        if let Ok(mut key) = self.key.write() {
            *key = secret.map(|secret| hmac::Key::new(hmac::HMAC_SHA256, secret));
        }
    }

    /// Each output has a key of its own, and a name that says nothing about its inputs.
    fn place(&self, slot: &Inputs) -> Option<(PathBuf, LessSafeKey)> {
        let key = self.key.read().ok()?.clone()?;
        let derive = |purpose: &str| hmac::sign(&key, format!("tiphys render {purpose} {slot:?}").as_bytes());
        let cipher = UnboundKey::new(&AES_256_GCM, derive("key").as_ref()).ok()?;
        Some((self.folder.join(hex::encode(derive("name"))), LessSafeKey::new(cipher)))
    }

    /// A file that is torn, or was written under another secret, reads as absent.
    pub fn get(&self, slot: &Inputs) -> Option<Vec<u8>> {
        let (path, cipher) = self.place(slot)?;
        let mut sealed = fs::read(&path).ok()?;
        let (nonce, text) = sealed.split_first_chunk_mut()?;
        let output = cipher.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::empty(), text).ok()?;
        let _ = fs::File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
        Some(output.to_vec())
    }

    /// A failure, such as a full disk, only costs a render after the next restart.
    pub fn put(&self, slot: &Inputs, mut output: Vec<u8>) -> Option<()> {
        let (path, cipher) = self.place(slot)?;
        let mut nonce = [0; NONCE_LEN];
        SystemRandom::new().fill(&mut nonce).ok()?;
        cipher.seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::empty(), &mut output).ok()?;
        if self.written.fetch_add(output.len() as u64 + BLOCK, Ordering::Relaxed) > self.limit / 8 {
            self.written.store(0, Ordering::Relaxed);
            self.trim();
        }
        fs::create_dir_all(&self.folder).and_then(|()| fs::write(path, [&nonce[..], &output].concat())).ok()
    }

    /// Removes the least recently used beyond the limit.
    fn trim(&self) {
        let describe = |entry: fs::DirEntry| {
            let file = entry.metadata().ok()?;
            Some((file.modified().ok()?, file.len() + BLOCK, entry.path()))
        };
        let mut files: Vec<_> =
            fs::read_dir(&self.folder).into_iter().flatten().flatten().filter_map(describe).collect();
        files.sort();
        let mut total = 0;
        for (_, size, path) in files.into_iter().rev() {
            total += size;
            if total > self.limit {
                let _ = fs::remove_file(path);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_output_opens_only_whole_and_under_its_secret_and_the_folder_stays_bounded() {
        let folder = tempfile::tempdir().unwrap();
        let vault = Vault { limit: 20 * BLOCK, ..Vault::new(folder.path().into()) };
        let files = || Vec::from_iter(fs::read_dir(folder.path()).unwrap().map(|entry| entry.unwrap().path()));
        let (slot, output) = (Inputs::of("chart"), b"password: hunter2".to_vec());
        assert_eq!((vault.put(&slot, output.clone()), files().len()), (None, 0));

        vault.unlock(Some(b"one"));
        vault.put(&slot, output.clone());
        let sealed = fs::read(&files()[0]).unwrap();
        assert!(!String::from_utf8_lossy(&sealed).contains("hunter2"));
        assert_eq!((vault.get(&slot), vault.get(&Inputs::of("other"))), (Some(output.clone()), None));
        vault.unlock(Some(b"two"));
        assert_eq!(vault.get(&slot), None);
        vault.unlock(Some(b"one"));
        fs::write(&files()[0], &sealed[..sealed.len() - 1]).unwrap();
        assert_eq!(vault.get(&slot), None);

        (0..200).for_each(|number| vault.put(&Inputs::of(&number), output.clone()).unwrap());
        assert!((15..25).contains(&files().len()), "{}", files().len());
    }
}
