//! A repository as plugins are sent it.

use std::io;

use bytes::Bytes;
use flate2::Compression;
use flate2::write::GzEncoder;
use sha2::{Digest, Sha256};
use tar::{Builder, EntryType, Header};

/// A gzipped tar in memory. It is cheap to clone.
#[derive(Clone)]
pub struct Archive {
    pub(crate) bytes: Bytes,
    pub(crate) checksum: String,
}

impl Archive {
    /// Its content.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }
}

/// Makes an [`Archive`]. Paths are from the repository's root, and a folder comes before what is in it.
pub struct Packer(Builder<GzEncoder<Vec<u8>>>);

impl Packer {
    /// An empty archive.
    pub fn new(compression: Compression) -> Self {
        Self(Builder::new(GzEncoder::new(Vec::new(), compression)))
    }

    /// Adds a file.
    pub fn file(&mut self, path: &str, is_executable: bool, content: &[u8]) -> io::Result<()> {
        let mode = if is_executable { 0o755 } else { 0o644 };
        self.0.append_data(&mut header(EntryType::Regular, mode, content.len()), path, content)
    }

    /// Adds a folder.
    pub fn folder(&mut self, path: &str) -> io::Result<()> {
        self.0.append_data(&mut header(EntryType::Directory, 0o755, 0), path, io::empty())
    }

    /// Adds a symbolic link.
    pub fn link(&mut self, path: &str, target: &str) -> io::Result<()> {
        self.0.append_link(&mut header(EntryType::Symlink, 0o777, 0), path, target)
    }

    /// Ends the archive.
    pub fn finish(self) -> io::Result<Archive> {
        let bytes = self.0.into_inner()?.finish()?;
        Ok(Archive { checksum: hex::encode(Sha256::digest(&bytes)), bytes: bytes.into() })
    }
}

fn header(kind: EntryType, mode: u32, size: usize) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(kind);
    header.set_mode(mode);
    header.set_size(size as u64);
    header
}
