//! A whole snapshot as an archive for plugins.

use std::io;

use flate2::Compression;
use tiphys_plugin::{Archive, Packer, REPOSITORY_BYTES};
use tiphys_source::{Entry, Found, Kind, ReadError, Snapshot};

use crate::error::{RenderError, Result};
use crate::{limits, repo};

const FILE_BYTES: u64 = 128 << 20;
const LINK_BYTES: u64 = 4096;

/// No file is read until all are known to be within the limits.
pub fn pack(snapshot: &Snapshot) -> Result<Archive> {
    let mut packer = Packer::new(Compression::fast());
    for (path, entry) in entries(snapshot)? {
        match entry.kind {
            Kind::Folder | Kind::Submodule => packer.folder(&path),
            Kind::Link => packer.link(&path, &link_target(snapshot, &path, &entry)?),
            Kind::File => packer.file(&path, entry.is_executable, &snapshot.read(entry.id, &path, FILE_BYTES)?),
        }
        .map_err(failed)?;
    }
    packer.finish().map_err(failed)
}

fn entries(snapshot: &Snapshot) -> Result<Vec<(String, Entry)>> {
    let mut walk = Walk { snapshot, entries: Vec::new(), names: 0, bytes: 0 };
    walk.visit(&repo::folder(snapshot, "", "the root")?, 0).map(|()| walk.entries)
}

/// Neither the target as it is written nor the links on its way may lead outside.
fn link_target(snapshot: &Snapshot, path: &str, link: &Entry) -> Result<String> {
    snapshot.find(path)?;
    let target = String::from_utf8_lossy(&snapshot.read(link.id, path, LINK_BYTES)?).into_owned();
    repo::join(&format!("{path}/.."), &target).map_err(|_| ReadError::Outside { path: path.to_owned() })?;
    Ok(target)
}

fn failed(error: io::Error) -> RenderError {
    RenderError::invalid("the repository cannot be packed for a plugin", error)
}

struct Walk<'a> {
    snapshot: &'a Snapshot,
    /// Each under its path, and a folder before what is in it.
    entries: Vec<(String, Entry)>,
    names: usize,
    bytes: u64,
}

impl Walk<'_> {
    fn visit(&mut self, folder: &Found, depth: usize) -> Result<()> {
        let entries = self.snapshot.list(folder)?;
        self.names += entries.len();
        limits::check("the repository", self.names, limits::NAMES, "names")?;
        limits::check("the repository", depth, limits::DEPTH, "levels of folders")?;
        for entry in entries.iter() {
            let path = repo::child(&folder.path, &entry.name);
            self.entries.push((path.clone(), entry.clone()));
            match entry.kind {
                Kind::Folder | Kind::Submodule => {
                    self.visit(&repo::folder(self.snapshot, &path, "the folder")?, depth + 1)?;
                }
                Kind::Link => {}
                Kind::File => {
                    let size = self.snapshot.size(entry.id)?;
                    if size > FILE_BYTES {
                        return Err(ReadError::TooLarge { path, limit: FILE_BYTES }.into());
                    }
                    self.bytes += size;
                    limits::check_bytes("the repository", self.bytes, REPOSITORY_BYTES)?;
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[tokio::test]
    async fn a_repository_is_taken_up_to_its_limits() {
        let count = async |depth: usize, sizes: &[u64]| {
            let root = tempfile::tempdir().unwrap();
            let folder = root.path().join("d/".repeat(depth));
            fs::create_dir_all(&folder).unwrap();
            for (name, size) in sizes.iter().enumerate() {
                fs::File::create(folder.join(name.to_string())).unwrap().set_len(*size).unwrap();
            }
            let found = entries(&Snapshot::of_folder(root.path()).await.unwrap());
            found.map(|all| all.len()).map_err(|error| error.to_string())
        };
        let full = [FILE_BYTES; 8];
        assert_eq!(count(64, &full).await, Ok(72));
        assert_eq!(count(0, &[FILE_BYTES + 1]).await.unwrap_err(), "0 is larger than the limit of 128 MiB");
        assert!(count(0, &[&full[..], &[1]].concat()).await.unwrap_err().ends_with("the limit of 1024 MiB"));
        assert!(count(65, &[]).await.unwrap_err().ends_with("the limit of 64 levels of folders"));
    }
}
