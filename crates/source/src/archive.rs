//! Turns a tar archive into Git objects. No name in it ever becomes a path on disk.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;
use tar::EntryType;

use crate::store::Writer;
use crate::{Entry, Kind, ObjectId};

pub(crate) const MAX_PACKED_BYTES: u64 = 256 << 20;
const MAX_UNPACKED_BYTES: u64 = 512 << 20;
const MAX_NAMES: usize = 50_000;
const MAX_DEPTH: usize = 64;
/// The headers of one entry, which hold its name and are read into memory.
const MAX_HEADER_BYTES: u64 = 64 << 10;

#[derive(Clone)]
enum Node {
    Leaf { kind: Kind, is_executable: bool, id: ObjectId },
    Folder(Folder),
}

type Folder = BTreeMap<String, Node>;

/// A reader that fails rather than go past an allowance.
struct Metered<'a>(Box<dyn Read + 'a>, &'a Cell<u64>);

impl Read for Metered<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        let left = self.1.get().checked_sub(count as u64);
        self.1.set(left.ok_or_else(|| refuse(format!("an entry's header is over {} KiB", MAX_HEADER_BYTES >> 10)))?);
        Ok(count)
    }
}

/// Writes the files of a tar or tar+gzip archive into `store`, and gives their root. A chart's outer folder is left out.
pub(crate) fn unpack(mut archive: impl Read + Seek, is_chart: bool, store: &Path) -> io::Result<ObjectId> {
    // Writing costs far more than reading, so a first pass finds whatever is to be refused.
    read(&mut archive, is_chart, None)?;
    archive.rewind()?;
    let writer = Writer::create(store)?;
    write(&writer, &read(archive, is_chart, Some(&writer))?)
}

/// Without a `writer`, the ids of its files mean nothing.
fn read(archive: impl Read, is_chart: bool, writer: Option<&Writer>) -> io::Result<Folder> {
    let mut archive = BufReader::new(archive);
    // `oras push` calls any file a plain tar.
    let is_gzip = archive.fill_buf()?.starts_with(&[0x1f, 0x8b]);
    let plain: Box<dyn Read> = if is_gzip { Box::new(MultiGzDecoder::new(archive)) } else { Box::new(archive) };
    let allowance = Cell::new(MAX_HEADER_BYTES);
    let mut files = Files { writer, root: Folder::new(), is_chart, names: 0 };
    let mut total = 0u64;
    for entry in tar::Archive::new(Metered(plain, &allowance)).entries()? {
        let mut entry = entry?;
        total = total.saturating_add(entry.size()).saturating_add(MAX_HEADER_BYTES - allowance.get());
        if total > MAX_UNPACKED_BYTES {
            return Err(refuse(format!("unpacked, it is larger than the limit of {} MiB", MAX_UNPACKED_BYTES >> 20)));
        }
        allowance.set(entry.size());
        files.add(&mut entry)?;
        io::copy(&mut entry, &mut io::sink())?;
        allowance.set(MAX_HEADER_BYTES);
    }
    if files.root.is_empty() {
        return Err(refuse("it holds no files".to_owned()));
    }
    Ok(files.root)
}

struct Files<'a> {
    writer: Option<&'a Writer>,
    root: Folder,
    is_chart: bool,
    names: usize,
}

impl Files<'_> {
    fn store(&self, size: u64, content: &mut dyn Read) -> io::Result<ObjectId> {
        self.writer.map_or(Ok(ObjectId::empty_tree()), |writer| writer.file(size, content))
    }

    fn add(&mut self, entry: &mut tar::Entry<'_, impl Read>) -> io::Result<()> {
        let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let target = entry.link_name_bytes().unwrap_or_default().into_owned();
        let node = match entry.header().entry_type() {
            EntryType::Directory => Node::Folder(Folder::new()),
            EntryType::Regular | EntryType::Continuous => {
                let is_executable = entry.header().mode().is_ok_and(|mode| mode & 0o100 != 0);
                Node::Leaf { kind: Kind::File, is_executable, id: self.store(entry.size(), entry)? }
            }
            // A snapshot follows a link only within itself.
            EntryType::Symlink => {
                let id = self.store(target.len() as u64, &mut &*target)?;
                Node::Leaf { kind: Kind::Link, is_executable: false, id }
            }
            EntryType::Link => {
                let earlier = self.find(&String::from_utf8_lossy(&target));
                earlier.ok_or_else(|| refuse(format!("{path:?} is a hard link to no earlier file of the archive")))?
            }
            EntryType::XGlobalHeader => return Ok(()),
            _ => return Err(refuse(format!("{path:?} is not a plain file, a folder or a link"))),
        };
        self.insert(&path, node)
    }

    fn split<'a>(&self, path: &'a str) -> io::Result<Vec<&'a str>> {
        // Helm on Windows once wrote its own separator.
        let separators: &[char] = if self.is_chart { &['/', '\\'] } else { &['/'] };
        let names: Vec<_> = path.split(separators).filter(|name| !matches!(*name, "" | ".")).collect();
        if path.starts_with(separators) || names.contains(&"..") {
            return Err(refuse(format!("the entry {path:?} leads outside it")));
        }
        if names.len() > MAX_DEPTH || names.iter().any(|name| name.len() > 255) {
            return Err(refuse(format!("a path is deeper than {MAX_DEPTH} folders, or has a name over 255 bytes")));
        }
        Ok(names.into_iter().skip(self.is_chart.into()).collect())
    }

    fn find(&self, path: &str) -> Option<Node> {
        let mut folder = &self.root;
        let mut names = self.split(path).ok()?.into_iter();
        loop {
            match folder.get(names.next()?)? {
                Node::Folder(inner) => folder = inner,
                leaf => return names.next().is_none().then(|| leaf.clone()),
            }
        }
    }

    /// Of two files under one name, the later counts.
    fn insert(&mut self, path: &str, node: Node) -> io::Result<()> {
        let mut names = self.split(path)?;
        let leaf = if matches!(node, Node::Leaf { .. }) { names.pop() } else { None };
        let clash = || refuse(format!("{path:?} has a name that is both a folder and a file or link"));
        self.names += 1;
        let mut folder = &mut self.root;
        for name in names {
            self.names += usize::from(!folder.contains_key(name));
            match folder.entry(name.to_owned()).or_insert(Node::Folder(Folder::new())) {
                Node::Folder(inner) => folder = inner,
                Node::Leaf { .. } => return Err(clash()),
            }
        }
        if self.names > MAX_NAMES {
            return Err(refuse(format!("it has more than the limit of {MAX_NAMES} files and folders")));
        }
        match leaf.and_then(|name| folder.insert(name.to_owned(), node)) {
            Some(Node::Folder(_)) => Err(clash()),
            _ => Ok(()),
        }
    }
}

fn write(writer: &Writer, folder: &Folder) -> io::Result<ObjectId> {
    let entries = folder.iter().map(|(name, node)| {
        let (kind, is_executable, id) = match node {
            Node::Leaf { kind, is_executable, id } => (*kind, *is_executable, *id),
            Node::Folder(inner) => (Kind::Folder, false, write(writer, inner)?),
        };
        Ok(Entry { name: name.into(), kind, is_executable, id })
    });
    writer.folder(&entries.collect::<io::Result<Vec<_>>>()?)
}

fn refuse(cause: String) -> io::Error {
    io::Error::other(cause)
}
