//! A folder on disk, read like a commit.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use parking_lot::Mutex;
use tiphys_object::Name;

use crate::{Entry, Kind, ObjectId, ReadError, Tree, digest_of};

/// Its ids stand for paths at one moment, so no two snapshots share one.
pub(crate) struct Disk {
    series: [u8; 32],
    /// By the numbers in their ids.
    nodes: Mutex<Vec<Node>>,
}

struct Node {
    path: PathBuf,
    kind: Kind,
    /// A folder's entries, once it has been listed.
    entries: Option<Tree>,
}

impl Disk {
    /// Gives the root's id too.
    pub fn open(root: &Path) -> (Self, ObjectId) {
        let series = digest_of(&(root, SystemTime::now()));
        let root = Node { path: root.to_owned(), kind: Kind::Folder, entries: None };
        (Self { series, nodes: vec![root].into() }, ObjectId::numbered(&series, 0))
    }

    pub fn size(&self, id: ObjectId) -> Result<u64, ReadError> {
        let (path, _) = self.place(id);
        fs::symlink_metadata(&path).map(|file| file.len()).map_err(unreadable(&path))
    }

    pub fn read(&self, id: ObjectId) -> Result<Vec<u8>, ReadError> {
        let (path, kind) = self.place(id);
        match kind {
            Kind::Link => fs::read_link(&path).map(|target| target.into_os_string().into_encoded_bytes()),
            _ => fs::read(&path),
        }
        .map_err(unreadable(&path))
    }

    pub fn tree(&self, id: ObjectId) -> Result<Tree, ReadError> {
        let (path, _) = self.place(id);
        // Held throughout, so that a path gets one id.
        let mut nodes = self.nodes.lock();
        if let Some(entries) = nodes.get(id.number()).and_then(|node| node.entries.clone()) {
            return Ok(entries);
        }
        let entries = self.list(&path, &mut nodes).map_err(unreadable(&path))?;
        Ok(nodes[id.number()].entries.insert(entries).clone())
    }

    /// An id from elsewhere has the empty path, at which nothing can be read.
    fn place(&self, id: ObjectId) -> (PathBuf, Kind) {
        let (nodes, is_own) = (self.nodes.lock(), id == ObjectId::numbered(&self.series, id.number() as u32));
        let node = nodes.get(id.number()).filter(|_| is_own);
        node.map_or((PathBuf::new(), Kind::File), |node| (node.path.clone(), node.kind))
    }

    fn list(&self, folder: &Path, nodes: &mut Vec<Node>) -> io::Result<Tree> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let name = Name::from(entry.file_name().to_string_lossy());
            let kind = match entry.file_type()? {
                _ if name == ".git" => continue,
                kind if kind.is_symlink() => Kind::Link,
                kind if kind.is_dir() => Kind::Folder,
                kind if kind.is_file() => Kind::File,
                _ => continue,
            };
            let is_executable = kind == Kind::File && entry.metadata()?.mode() & 0o100 != 0;
            entries.push(Entry { name, kind, is_executable, id: ObjectId::numbered(&self.series, nodes.len() as u32) });
            nodes.push(Node { path: entry.path(), kind, entries: None });
        }
        entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Ok(entries.into())
    }
}

fn unreadable(path: &Path) -> impl Fn(io::Error) -> ReadError {
    move |error| ReadError::Disk { path: path.display().to_string(), cause: error.to_string() }
}
