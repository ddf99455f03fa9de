//! An uploaded repository on the sidecar's disk, and the commands that run in it.

use std::fs::{self, Permissions};
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Component, Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use flate2::read::GzDecoder;
use globset::GlobBuilder;
use sha2::{Digest, Sha256};
use tempfile::TempDir;
use tiphys_source::process::{Failure, Process};
use tokio::process::Command;

use crate::config::Program;
use crate::grpc::Receiver;
use crate::messages::{Header, Upload};

/// It is removed when dropped.
pub struct Workspace {
    root: TempDir,
    header: Header,
    /// Everything in it, from the root.
    paths: Vec<PathBuf>,
}

impl Workspace {
    pub async fn receive(upload: &mut Receiver, parent: &Path, preserve_modes: bool) -> io::Result<Self> {
        let header = upload.next::<Upload>().await?.and_then(|first| first.header);
        let header = header.ok_or_else(|| io::Error::other("the upload has no header"))?;
        let (mut file, mut checksum) = (tempfile::tempfile_in(parent)?, Sha256::new());
        while let Some(Upload { piece, .. }) = upload.next().await? {
            let bytes = piece.unwrap_or_default().bytes;
            checksum.update(&bytes);
            file.write_all(&bytes)?;
            check_size(file.stream_position()?)?;
        }
        if hex::encode(checksum.finalize()) != header.checksum {
            return Err(io::Error::other("the upload does not match its checksum"));
        }
        inside(Path::new(&header.path))?;
        file.rewind()?;
        let root = tempfile::Builder::new().prefix("plugin-").tempdir_in(parent)?;
        let unpacked = move || Ok(Self { paths: unpack(file, root.path(), preserve_modes)?, root, header });
        tokio::task::spawn_blocking(unpacked).await?
    }

    /// Whether anything matches `pattern`, which starts at the source's folder.
    pub fn has_match(&self, pattern: &str) -> io::Result<bool> {
        let pattern = inside(&Path::new(&globset::escape(&self.header.path)).join(pattern.trim_start_matches('/')))?;
        let glob = GlobBuilder::new(&pattern.to_string_lossy()).literal_separator(true).build();
        let glob = glob.map_err(io::Error::other)?.compile_matcher();
        Ok(self.paths.iter().any(|path| glob.is_match(path)))
    }

    /// What `program` prints in the source's folder. It inherits the sidecar's environment.
    pub async fn run(&self, program: &Program, time_limit: Duration) -> Result<Vec<u8>, Failure> {
        let Some((name, arguments)) = program.command.split_first() else { return Ok(Vec::new()) };
        let mut command = Command::new(name);
        command.args(arguments).args(&program.args).current_dir(self.root.path().join(&self.header.path));
        command.envs(self.header.variables.iter().map(|variable| (&variable.name, &variable.value)));
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
        let process = Process::start(&mut command);
        let process = process.map_err(|error| io::Error::other(format!("cannot start {name}: {error}")))?;
        process.output(time_limit, crate::OUTPUT_BYTES).await
    }
}

fn check_size(bytes: u64) -> io::Result<()> {
    if bytes <= crate::REPOSITORY_BYTES {
        return Ok(());
    }
    Err(io::Error::other(format!("the repository is larger than the limit of {} MiB", crate::REPOSITORY_BYTES >> 20)))
}

/// `path` without its dots, unless it leads out of the repository.
fn inside(path: &Path) -> io::Result<PathBuf> {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::Normal(name) => plain.push(name),
            Component::CurDir => {}
            Component::ParentDir if plain.pop() => {}
            _ => return Err(outside(path)),
        }
    }
    Ok(plain)
}

fn outside(path: &Path) -> io::Error {
    io::Error::other(format!("{} leads outside the repository", path.display()))
}

fn unpack(archive: impl Read, root: &Path, preserve_modes: bool) -> io::Result<Vec<PathBuf>> {
    let (mut paths, mut links, mut bytes) = (Vec::new(), Vec::new(), 0u64);
    for entry in tar::Archive::new(GzDecoder::new(archive)).entries()? {
        let mut entry = entry?;
        let path = inside(&entry.path()?)?;
        let (place, kind) = (root.join(&path), entry.header().entry_type());
        bytes = bytes.saturating_add(entry.size()).saturating_add(512);
        check_size(bytes)?;
        fs::create_dir_all(place.parent().filter(|_| !kind.is_dir()).unwrap_or(&place))?;
        if kind.is_symlink() {
            links.extend(entry.link_name()?.map(|target| (path.clone(), target.into_owned())));
        } else if kind.is_file() {
            let mut file = fs::File::create_new(&place)?;
            io::copy(&mut entry, &mut file)?;
            let mode = if preserve_modes { entry.header().mode()? & 0o777 } else { 0o644 };
            file.set_permissions(Permissions::from_mode(mode))?;
        }
        paths.push(path);
    }
    // Links come last, so that nothing is written through one.
    for (path, target) in &links {
        inside(&path.with_file_name("_").join("..").join(target)).map_err(|_| outside(path))?;
        symlink(target, root.join(path))?;
    }
    // One link can make the `..` of another mean more than it seems to.
    let real_root = root.canonicalize()?;
    let leads_out = |path: &&PathBuf| root.join(path).canonicalize().is_ok_and(|real| !real.starts_with(&real_root));
    links.iter().map(|(path, _)| path).find(leads_out).map_or(Ok(paths), |path| Err(outside(path)))
}

#[cfg(test)]
mod tests {
    use crate::Packer;

    #[test]
    fn a_link_may_not_lead_out_of_the_folder() {
        for (target, is_allowed) in
            [("../b", true), ("absent", true), ("../..", false), ("/b", false), ("up/..", false)]
        {
            let mut packer = Packer::new(flate2::Compression::fast());
            packer.link("a/up", "..").and_then(|()| packer.link("a/link", target)).unwrap();
            let folder = tempfile::tempdir().unwrap();
            let outcome = super::unpack(&packer.finish().unwrap().bytes[..], folder.path(), false);
            assert_eq!(outcome.is_ok(), is_allowed, "{target}");
        }
    }
}
