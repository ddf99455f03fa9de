//! The files of one commit, chart or artifact.

use std::fmt;
use std::sync::Arc;

use crate::disk::Disk;
use crate::lfs::{Lfs, MAX_POINTER_BYTES, Pointer};
use crate::store::{Commit, Store};
use crate::{Entry, Kind, ObjectId, ReadError, Tree};

const MAX_LINKS: usize = 40;
const MAX_LINK_BYTES: u64 = 4096;

/// The files of one commit, chart or artifact. It is cheap to clone.
///
/// Its reads block, and with Git LFS they wait for the runtime, so they belong in `spawn_blocking`.
#[derive(Clone)]
pub struct Snapshot {
    files: Files,
    commit: Commit,
    revision: Arc<str>,
    /// The annotated tag through which the commit was named.
    pub(crate) tag: Option<ObjectId>,
    pub(crate) lfs: Option<Lfs>,
    /// The submodules at every depth, once they have been looked for.
    pub(crate) modules: Option<Arc<[Module]>>,
}

#[derive(Clone)]
pub(crate) enum Files {
    Stored(Arc<Store>),
    Disk(Arc<Disk>),
}

impl Files {
    fn size(&self, id: ObjectId) -> Result<u64, ReadError> {
        match self {
            Self::Stored(store) => store.size(id),
            Self::Disk(disk) => disk.size(id),
        }
    }

    fn read(&self, id: ObjectId) -> Result<Vec<u8>, ReadError> {
        match self {
            Self::Stored(store) => store.read(id),
            Self::Disk(disk) => disk.read(id),
        }
    }
}

/// A submodule's files, or why they cannot be had.
#[derive(Clone)]
pub(crate) struct Module {
    /// From the outermost root. With a final `/`, it stands for all the submodules of the repository there.
    pub path: String,
    pub content: Result<Snapshot, String>,
}

/// A file or folder, with every link on the way followed.
#[derive(Clone, Debug)]
pub struct Found {
    /// Where it really is, from the repository's root, which is the empty path.
    pub path: String,
    /// Whether it is a folder rather than a file.
    pub is_folder: bool,
    /// Its content.
    pub id: ObjectId,
    /// The links that were followed.
    pub links: Vec<Link>,
}

/// A symbolic link. Both paths are from the repository's root, and pass through no other link.
#[derive(Clone, Debug)]
pub struct Link {
    /// Where the link is.
    pub path: String,
    /// Where it ends.
    pub target: String,
}

impl Snapshot {
    pub(crate) fn new(files: Files, commit: Commit, revision: String) -> Self {
        Self { files, commit, revision: revision.into(), tag: None, lfs: None, modules: None }
    }

    pub(crate) fn store(&self) -> Option<&Store> {
        match &self.files {
            Files::Stored(store) => Some(store),
            Files::Disk(_) => None,
        }
    }

    /// What an application's status shows: a commit's id, a chart's version or an artifact's digest.
    pub fn revision(&self) -> &str {
        &self.revision
    }

    /// The commit, or where there is none, an id that likewise changes with any file.
    pub fn commit(&self) -> ObjectId {
        self.commit.id
    }

    /// Equal for two snapshots only if the same can be read from both. At one commit, a project may lack access to a
    /// submodule or to LFS.
    pub fn reach(&self) -> [u8; 32] {
        let modules = self.modules.iter().flat_map(|modules| modules.iter());
        let modules: Vec<_> = modules.map(|it| (&it.path, it.content.as_ref().ok().map(Self::reach))).collect();
        let lfs = self.lfs.as_ref().map(|lfs| lfs.mirror.git.remote.identity);
        crate::digest_of(&(self.commit.id, modules, lfs))
    }

    /// Looks up a path from the repository's root. `None` if nothing is there, or a link on the way points at nothing.
    pub fn find(&self, path: &str) -> Result<Option<Found>, ReadError> {
        let mut walk = Walk { snapshot: self, asked: path, steps: Vec::new(), links: Vec::new(), followed: 0 };
        if !walk.follow(path)? {
            return Ok(None);
        }
        let (id, is_folder) = walk.here();
        Ok(Some(Found { path: walk.path(), is_folder, id, links: walk.links }))
    }

    /// The entries of a folder.
    pub fn list(&self, folder: &Found) -> Result<Tree, ReadError> {
        if folder.is_folder { self.tree(folder.id, &folder.path) } else { Ok(Tree::default()) }
    }

    /// The size of the file `id` in bytes, found without reading it.
    pub fn size(&self, id: ObjectId) -> Result<u64, ReadError> {
        let owner = self.owner(id)?;
        let size = owner.files.size(id)?;
        if owner.lfs.is_none() || size > MAX_POINTER_BYTES {
            return Ok(size);
        }
        Ok(Pointer::parse(&owner.files.read(id)?).map_or(size, |pointer| pointer.size))
    }

    /// The content of the file `id`, which errors call `path`, unless it is larger than `limit` bytes.
    pub fn read(&self, id: ObjectId, path: &str, limit: u64) -> Result<Vec<u8>, ReadError> {
        if self.size(id)? > limit {
            return Err(ReadError::TooLarge { path: path.to_owned(), limit });
        }
        let owner = self.owner(id)?;
        let content = owner.files.read(id)?;
        let pointer = Pointer::parse(&content).filter(|_| content.len() as u64 <= MAX_POINTER_BYTES);
        let Some(pointer) = pointer else { return Ok(content) };
        let lfs = owner.lfs.as_ref().ok_or_else(|| "enableLfs is not set in the repository's Secret".to_owned());
        let explain = |cause| match owner.tree(owner.commit.tree, "") {
            Ok(root) if root.iter().any(|entry| entry.name == ".lfsconfig") => {
                format!("{cause} (.lfsconfig is not read: only the repository's own server is asked)")
            }
            _ => cause,
        };
        let content = lfs.and_then(|lfs| lfs.read(&pointer).map_err(explain));
        content.map_err(|cause| ReadError::Lfs { path: path.to_owned(), cause })
    }

    fn tree(&self, id: ObjectId, path: &str) -> Result<Tree, ReadError> {
        match &self.owner(id)?.files {
            Files::Stored(store) => store.tree(id, path),
            Files::Disk(disk) => disk.tree(id),
        }
    }

    /// The repository that has the object: this one or a submodule.
    fn owner(&self, id: ObjectId) -> Result<&Self, ReadError> {
        let modules = self.modules.as_deref().unwrap_or_default();
        let inner = modules.iter().filter_map(|module| module.content.as_ref().ok());
        for snapshot in [self].into_iter().chain(inner).filter(|_| !modules.is_empty()) {
            if matches!(&snapshot.files, Files::Stored(store) if store.has(id)?) {
                return Ok(snapshot);
            }
        }
        Ok(self)
    }

    /// The root folder of the submodule at `path`. One that Git would not check out is empty.
    fn module_root(&self, path: String) -> Result<ObjectId, ReadError> {
        let failed = |cause: &str| ReadError::Submodule { path: path.clone(), cause: cause.to_owned() };
        let modules = self.modules.as_ref().ok_or_else(|| failed("it was not fetched"))?;
        let covers = |all: &str| all.ends_with('/') && path.starts_with(all.trim_start_matches('/'));
        let module = modules.iter().find(|module| module.path == path || covers(&module.path));
        match module.map(|module| &module.content) {
            Some(content) => content.as_ref().map(|inner| inner.commit.tree).map_err(|cause| failed(cause)),
            None => Ok(ObjectId::empty_tree()),
        }
    }
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Snapshot({})", self.revision)
    }
}

struct Walk<'a> {
    snapshot: &'a Snapshot,
    asked: &'a str,
    steps: Vec<Entry>,
    links: Vec<Link>,
    followed: usize,
}

impl Walk<'_> {
    fn here(&self) -> (ObjectId, bool) {
        self.steps.last().map_or((self.snapshot.commit.tree, true), |step| (step.id, step.kind == Kind::Folder))
    }

    fn path(&self) -> String {
        self.steps.iter().map(|step| &*step.name).collect::<Vec<_>>().join("/")
    }

    fn outside(&self) -> ReadError {
        ReadError::Outside { path: self.asked.to_owned() }
    }

    /// Moves along `path`; false if it ends at nothing.
    fn follow(&mut self, path: &str) -> Result<bool, ReadError> {
        if path.starts_with('/') {
            return Err(self.outside());
        }
        for name in path.split('/').filter(|name| !matches!(*name, "" | ".")) {
            if name == ".." {
                self.steps.pop().ok_or_else(|| self.outside())?;
            } else if !self.enter(name)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn enter(&mut self, name: &str) -> Result<bool, ReadError> {
        let (folder, true) = self.here() else { return Ok(false) };
        let tree = self.snapshot.tree(folder, &self.path())?;
        let Ok(index) = tree.binary_search_by(|entry| entry.name.as_str().cmp(name)) else { return Ok(false) };
        let entry = &tree[index];
        self.steps.push(entry.clone());
        match entry.kind {
            Kind::File | Kind::Folder => Ok(true),
            Kind::Submodule => {
                let id = self.snapshot.module_root(self.path())?;
                self.steps.pop();
                self.steps.push(Entry { kind: Kind::Folder, id, ..entry.clone() });
                Ok(true)
            }
            Kind::Link => {
                let path = self.path();
                self.steps.pop();
                self.followed += 1;
                if self.followed > MAX_LINKS {
                    return Err(ReadError::LinkLoop { path });
                }
                let target = self.snapshot.read(entry.id, &path, MAX_LINK_BYTES)?;
                let exists = self.follow(&String::from_utf8_lossy(&target))?;
                self.links.push(Link { path, target: self.path() });
                Ok(exists)
            }
        }
    }
}
