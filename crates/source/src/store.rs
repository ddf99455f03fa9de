//! Reads and writes Git's own formats. The only user of `gix`.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::{fmt, io};

use gix::objs::{self, Find, FindHeader, Write};
use quick_cache::sync::Cache;
use quick_cache::{OptionsBuilder, Weighter};
use tiphys_object::Name;

use crate::{CommitInfo, ReadError};

const TREE_CACHE_BYTES: u64 = 16 << 20;
const MAX_OBJECT_BYTES: u64 = 256 << 20;
const MAX_TAG_CHAIN: usize = 16;

/// The id of a commit, tree or blob. It prints as 40 hexadecimal digits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct ObjectId(gix::ObjectId);

impl ObjectId {
    /// Reads a full id.
    pub fn parse(hex: &str) -> Option<Self> {
        (hex.len() == 40).then(|| gix::ObjectId::from_hex(hex.as_bytes()).ok().map(Self))?
    }

    /// An id for something that is not in Git: one of the `series` that has this digest.
    pub(crate) fn numbered(series: &[u8; 32], number: u32) -> Self {
        let mut bytes = *series;
        bytes[16..20].copy_from_slice(&number.to_be_bytes());
        Self(gix::ObjectId::from_bytes_or_panic(&bytes[..20]))
    }

    /// The number that [`Self::numbered`] was given.
    pub(crate) fn number(self) -> usize {
        self.0.as_bytes().last_chunk().map_or(0, |bytes| u32::from_be_bytes(*bytes) as usize)
    }

    pub(crate) fn empty_tree() -> Self {
        Self(gix::ObjectId::empty_tree(gix::hash::Kind::Sha1))
    }
}

impl std::hash::Hash for ObjectId {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        state.write(self.0.as_bytes());
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

impl fmt::Debug for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// What a name in a folder stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A regular file.
    File,
    /// A folder.
    Folder,
    /// A symbolic link.
    Link,
    /// A commit of another repository.
    Submodule,
}

/// One name in a folder.
#[derive(Clone, Debug)]
pub struct Entry {
    /// Never empty, `.` or `..`, and without `/`.
    pub name: Name,
    /// What it is.
    pub kind: Kind,
    /// Whether it is a file whose mode lets it be run.
    pub is_executable: bool,
    /// Its content.
    pub id: ObjectId,
}

/// A folder's entries, sorted by name.
pub type Tree = Arc<[Entry]>;

/// Decoded trees of all mirrors, each under the serial number of its [`Store`].
pub(crate) type TreeCache = Cache<(u64, ObjectId), Tree, TreeBytes>;

#[derive(Clone)]
pub(crate) struct TreeBytes;

impl Weighter<(u64, ObjectId), Tree> for TreeBytes {
    fn weight(&self, _: &(u64, ObjectId), tree: &Tree) -> u64 {
        (size_of_val(&**tree) + 128) as u64
    }
}

pub(crate) fn tree_cache() -> Arc<TreeCache> {
    // One shard, since a folder must fit in one.
    let options =
        OptionsBuilder::new().shards(1).estimated_items_capacity(64).weight_capacity(TREE_CACHE_BYTES).build();
    Arc::new(Cache::with_options(
        options.expect("both capacities are set"),
        TreeBytes,
        Default::default(),
        Default::default(),
    ))
}

#[derive(Clone, Copy)]
pub(crate) struct Commit {
    pub id: ObjectId,
    pub tree: ObjectId,
}

/// More than one object starts with the same digits.
pub(crate) struct Ambiguous;

/// The objects of one mirror, from its creation until it is rebuilt.
pub(crate) struct Store {
    serial: u64,
    folder: PathBuf,
    objects: Arc<gix::odb::Store>,
    commits: Cache<ObjectId, Commit>,
    trees: Arc<TreeCache>,
    damaged: AtomicBool,
}

impl Store {
    pub fn open(mirror: &Path, trees: Arc<TreeCache>) -> std::io::Result<Self> {
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        let mut options = gix::odb::store::init::Options::default();
        options.decode_limits.max_entry_bytes = Some(MAX_OBJECT_BYTES);
        // A delta needs room for its base, its instructions and its result.
        options.decode_limits.max_decode_workspace_bytes = Some(3 * MAX_OBJECT_BYTES);
        let objects =
            gix::odb::Store::at_opts(mirror.join("objects"), gix::hash::Kind::Sha1, &mut std::iter::empty(), options)?;
        let serial = SERIAL.fetch_add(1, Ordering::Relaxed);
        Ok(Self {
            serial,
            folder: mirror.to_owned(),
            objects: objects.into(),
            commits: Cache::new(256),
            trees,
            damaged: false.into(),
        })
    }

    /// Whether a read has failed.
    pub fn is_damaged(&self) -> bool {
        self.damaged.load(Ordering::Relaxed)
    }

    pub fn damage(&self, cause: impl fmt::Display) -> ReadError {
        self.damaged.store(true, Ordering::Relaxed);
        ReadError::Damaged { cause: cause.to_string() }
    }

    pub fn missing(&self, id: ObjectId) -> ReadError {
        self.damage(format_args!("object {id} is missing"))
    }

    fn header(&self, id: ObjectId) -> Result<Option<objs::Header>, ReadError> {
        self.objects.to_handle_arc().try_header(&id.0).map_err(|error| self.damage(error))
    }

    pub fn has(&self, id: ObjectId) -> Result<bool, ReadError> {
        Ok(self.commits.contains_key(&id) || self.header(id)?.is_some())
    }

    pub fn size(&self, id: ObjectId) -> Result<u64, ReadError> {
        Ok(self.header(id)?.ok_or_else(|| self.missing(id))?.size)
    }

    pub fn read(&self, id: ObjectId) -> Result<Vec<u8>, ReadError> {
        let mut buffer = Vec::new();
        let found = self.objects.to_handle_arc().try_find(&id.0, &mut buffer).map_err(|error| self.damage(error))?;
        Ok(found.ok_or_else(|| self.missing(id))?.data.to_vec())
    }

    /// The commit that `start` is or tags; `None` if it leads to something else.
    pub fn commit(&self, start: ObjectId) -> Result<Option<Commit>, ReadError> {
        if let Some(commit) = self.commits.get(&start) {
            return Ok(Some(commit));
        }
        let mut id = start;
        for _ in 0..MAX_TAG_CHAIN {
            match self.header(id)?.ok_or_else(|| self.missing(id))?.kind {
                objs::Kind::Tag => {
                    let target = objs::TagRefIter::from_bytes(&self.read(id)?, id.0.kind()).target_id();
                    id = ObjectId(target.map_err(|error| self.damage(error))?);
                }
                objs::Kind::Commit => {
                    let tree = objs::CommitRefIter::from_bytes(&self.read(id)?, id.0.kind()).tree_id();
                    let commit = Commit { id, tree: ObjectId(tree.map_err(|error| self.damage(error))?) };
                    self.commits.insert(start, commit);
                    return Ok(Some(commit));
                }
                objs::Kind::Tree | objs::Kind::Blob => break,
            }
        }
        Ok(None)
    }

    /// The signature of a commit or annotated tag, and the bytes that it is of.
    pub fn signature(&self, id: ObjectId) -> Result<Option<[Vec<u8>; 2]>, ReadError> {
        let data = self.read(id)?;
        Ok(if self.header(id)?.is_some_and(|header| header.kind == objs::Kind::Tag) {
            let signed = objs::TagRefIter::signature(&data);
            signed.map(|(signature, signed)| [signature.data.to_vec(), signed.to_bstring().into()])
        } else {
            let signed = objs::CommitRefIter::signature(&data, id.0.kind()).ok().flatten();
            signed.map(|(signature, signed)| [signature.to_vec(), signed.to_bstring().into()])
        })
    }

    /// The annotated tags of a commit.
    pub fn tags_of(&self, commit: ObjectId) -> Vec<ObjectId> {
        self.named_tags_of(commit).map(|(_, id)| id).filter(|id| *id != commit).collect()
    }

    fn named_tags_of(&self, commit: ObjectId) -> impl Iterator<Item = (String, ObjectId)> {
        let refs = read_refs(&self.folder).unwrap_or_default().into_iter();
        let tags = refs.filter_map(|(name, id)| Some((name.strip_prefix("refs/tags/")?.to_owned(), id)));
        tags.filter(move |(_, tag)| matches!(self.commit(*tag), Ok(Some(tagged)) if tagged.id == commit))
    }

    /// What a commit says, and its tags of both kinds.
    pub fn describe(&self, id: ObjectId) -> Result<CommitInfo, ReadError> {
        let data = self.read(id)?;
        let commit = || objs::CommitRefIter::from_bytes(&data, id.0.kind());
        let author = commit().author().ok();
        let mut tags: Vec<_> = self.named_tags_of(id).map(|(name, _)| name).collect();
        tags.sort();
        Ok(CommitInfo {
            author: author.map(|it| format!("{} <{}>", it.name, it.email)).unwrap_or_default(),
            date: author.and_then(|it| jiff::Timestamp::from_second(it.seconds()).ok()),
            message: commit().message().map(|it| it.to_string().trim().to_owned()).unwrap_or_default(),
            tags,
            signature: None,
        })
    }

    /// The object whose id starts with `digits`.
    pub fn complete(&self, digits: &str) -> Result<Option<Result<ObjectId, Ambiguous>>, ReadError> {
        let Ok(prefix) = gix::hash::Prefix::from_hex(digits) else { return Ok(None) };
        let found = self.objects.to_handle_arc().lookup_prefix(prefix, None).map_err(|error| self.damage(error))?;
        Ok(found.map(|outcome| outcome.map(ObjectId).map_err(|()| Ambiguous)))
    }

    /// The folder `id`, which errors call `path`.
    pub fn tree(&self, id: ObjectId, path: &str) -> Result<Tree, ReadError> {
        self.trees.get_or_insert_with(&(self.serial, id), || {
            let data = if id.0.is_empty_tree() { Vec::new() } else { self.read(id)? };
            let decoded = objs::TreeRefIter::from_bytes(&data, id.0.kind()).entries();
            let mut entries: Vec<_> = decoded.map_err(|error| self.damage(error))?.iter().map(entry).collect();
            entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
            let invalid = |entry: &Entry| matches!(&*entry.name, "" | "." | "..") || entry.name.contains('/');
            if entries.iter().any(invalid) || !entries.is_sorted_by(|a, b| a.name < b.name) {
                return Err(ReadError::InvalidFolder { path: path.to_owned() });
            }
            Ok(entries.into())
        })
    }
}

fn entry(entry: &objs::tree::EntryRef<'_>) -> Entry {
    let kind = match entry.mode.kind() {
        objs::tree::EntryKind::Tree => Kind::Folder,
        objs::tree::EntryKind::Blob | objs::tree::EntryKind::BlobExecutable => Kind::File,
        objs::tree::EntryKind::Link => Kind::Link,
        objs::tree::EntryKind::Commit => Kind::Submodule,
    };
    let (name, id) = (Name::from_utf8_lossy(entry.filename), ObjectId(entry.oid.to_owned()));
    Entry { name, kind, is_executable: entry.mode.is_executable(), id }
}

/// Fills a new store.
pub(crate) struct Writer(gix::odb::loose::Store);

impl Writer {
    pub fn create(folder: &Path) -> io::Result<Self> {
        std::fs::create_dir_all(folder.join("objects"))?;
        Ok(Self(gix::odb::loose::Store::at(folder.join("objects"), gix::hash::Kind::Sha1)))
    }

    pub fn file(&self, size: u64, content: &mut dyn io::Read) -> io::Result<ObjectId> {
        self.0.write_stream(objs::Kind::Blob, size, content).map(ObjectId).map_err(io::Error::other)
    }

    pub fn folder(&self, entries: &[Entry]) -> io::Result<ObjectId> {
        let entry = |Entry { name, kind, is_executable, id }: &Entry| {
            let kind = match kind {
                Kind::File if *is_executable => objs::tree::EntryKind::BlobExecutable,
                Kind::File => objs::tree::EntryKind::Blob,
                Kind::Folder => objs::tree::EntryKind::Tree,
                Kind::Link => objs::tree::EntryKind::Link,
                Kind::Submodule => objs::tree::EntryKind::Commit,
            };
            objs::tree::Entry { mode: kind.into(), filename: name.as_str().into(), oid: id.0 }
        };
        let mut tree = objs::Tree { entries: entries.iter().map(entry).collect() };
        tree.entries.sort();
        self.0.write(&tree).map(ObjectId).map_err(io::Error::other)
    }
}

/// The `path`, `url` and `update` of each submodule in a `.gitmodules` file.
pub(crate) fn read_gitmodules(text: &[u8]) -> Result<Vec<[Option<String>; 3]>, Box<dyn std::error::Error>> {
    let file = gix::config::File::from_bytes_no_includes(text, gix::config::file::Metadata::api(), Default::default())?;
    let sections = file.sections_by_name("submodule").into_iter().flatten();
    Ok(sections.map(|it| ["path", "url", "update"].map(|key| it.value(key).map(|value| value.to_string()))).collect())
}

/// Every ref of the mirror that names an object directly.
pub(crate) fn read_refs(mirror: &Path) -> Result<Vec<(String, ObjectId)>, Box<dyn std::error::Error + Send + Sync>> {
    let repository = gix::open_opts(mirror, gix::open::Options::isolated().open_path_as_is(true))?;
    let mut refs = Vec::new();
    for reference in repository.references()?.all()? {
        let reference = reference?;
        refs.extend(reference.try_id().map(|id| (reference.name().as_bstr().to_string(), ObjectId(id.detach()))));
    }
    Ok(refs)
}

/// Whether Git allows `name` as the full name of a ref.
pub(crate) fn is_ref_name(name: &str) -> bool {
    gix::validate::reference::name(name.into()).is_ok()
}
