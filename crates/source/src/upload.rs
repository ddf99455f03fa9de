//! Files that a user sends in place of a revision.

use std::io;

use tempfile::TempDir;

use crate::snapshot::Files;
use crate::store::{Commit, Store};
use crate::{Mirrors, Snapshot, archive};

impl Mirrors {
    /// The files of a tar or tar+gzip archive. They can be read until the folder is dropped.
    pub async fn uploaded(&self, archive: Vec<u8>) -> io::Result<(Snapshot, TempDir)> {
        let (folder, trees) = (self.shared.private_folder()?, self.shared.trees.clone());
        let unpack = move || {
            let root = archive::unpack(io::Cursor::new(archive), false, folder.path())?;
            let files = Files::Stored(Store::open(folder.path(), trees)?.into());
            Ok((Snapshot::new(files, Commit { id: root, tree: root }, root.to_string()), folder))
        };
        tokio::task::spawn_blocking(unpack).await?
    }
}
