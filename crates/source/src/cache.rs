//! Keeps the data directory within its bound. A folder's age is the time since it was last used.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

pub(crate) const MIRRORS: &str = "git";
pub(crate) const ARCHIVES: &str = "archives";
/// Keys, downloads and half-unpacked archives.
pub(crate) const SCRATCH: &str = "fetching";

pub(crate) const KEEP_UNUSED: Duration = Duration::from_secs(24 * 3600);
/// Longer than anything may take, so what is older was left by a process that was killed.
const KEEP_SCRATCH: Duration = Duration::from_secs(900);

/// Marks a folder as used now. False if it is gone.
pub(crate) fn touch(folder: &Path) -> bool {
    fs::File::open(folder).and_then(|folder| folder.set_modified(SystemTime::now())).is_ok()
}

/// Removes what is left over or long unused and not in `keep`, and then the least recently used until `limit` bytes
/// are left. Gives the mirrors and archives that it removed.
pub(crate) fn trim(data: &Path, keep: &HashSet<PathBuf>, limit: u64) -> Vec<PathBuf> {
    for (_, leftover) in by_age(&data.join(SCRATCH)).filter(|(age, _)| *age > KEEP_SCRATCH) {
        let _ = fs::remove_dir_all(leftover);
    }
    let mut all: Vec<_> = by_age(&data.join(MIRRORS)).chain(by_age(&data.join(ARCHIVES))).collect();
    all.sort();
    let (mut left, mut removed) = (limit, Vec::new());
    for (age, folder) in all {
        let is_wanted = age <= KEEP_UNUSED || keep.contains(&folder);
        if let Some(rest) = left.checked_sub(size(&folder)).filter(|_| is_wanted) {
            left = rest;
            continue;
        }
        if keep.contains(&folder) {
            tracing::warn!(limit, "a mirror in use does not fit in the cache; raise tiphys.cache.gibibytes");
        }
        let _ = fs::remove_dir_all(&folder);
        removed.push(folder);
    }
    removed
}

fn by_age(parent: &Path) -> impl Iterator<Item = (Duration, PathBuf)> + use<> {
    let age = |entry: &fs::DirEntry| entry.metadata().ok()?.modified().ok()?.elapsed().ok();
    let entries = fs::read_dir(parent).into_iter().flatten().flatten();
    entries.map(move |entry| (age(&entry).unwrap_or_default(), entry.path()))
}

fn size(folder: &Path) -> u64 {
    use walkdir::os::unix::MetadataExt;
    let files = walkdir::WalkDir::new(folder).into_iter().flatten();
    files.filter_map(|file| file.metadata().ok()).map(|file| file.len().max(file.blocks() * 512)).sum()
}
