//! A tool's working directory: a copy of its inputs and nothing else.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::path::Path;
use std::time::Duration;

use flate2::Compression;
use tempfile::TempDir;
use tiphys_object::yaml;
use tiphys_plugin::Packer;

use crate::error::{RenderError, Result};
use crate::job::{Content, REPO, Run};
use crate::repo;

const PREFIX: &str = "render-";

/// It is removed when dropped.
pub struct Scratch(TempDir);

impl Scratch {
    pub fn write(parent: &Path, run: &Run) -> Result<Self> {
        repo::check_total(&run.origin, run.blobs())?;
        let scratch = Self::create(parent).map_err(failed)?;
        // Links come last, so that nothing is written through one.
        let (links, others): (Vec<_>, Vec<_>) = run.files.iter().partition(|(_, it)| matches!(it, Content::Link(_)));
        let mut made = scratch.path().to_owned();
        for (name, content) in others.into_iter().chain(links) {
            let path = scratch.path().join(name);
            if let Some(folder) = path.parent().filter(|folder| *folder != made) {
                fs::create_dir_all(folder).map_err(failed)?;
                made = folder.to_owned();
            }
            match content {
                Content::Link(target) => symlink(target, &path),
                Content::Folder => fs::create_dir_all(&path),
                file => {
                    let bytes = bytes_of(file)?;
                    File::create_new(&path).and_then(|mut file| file.write_all(&bytes))
                }
            }
            .map_err(failed)?;
        }
        Ok(scratch)
    }

    fn create(parent: &Path) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(parent)?;
        let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        tempfile::Builder::new().prefix(PREFIX).permissions(private).tempdir_in(parent.canonicalize()?).map(Self)
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// A tool's `message`, with paths as the user knows them.
    pub fn translate(&self, message: &str, run: &Run) -> String {
        let root = self.path().display();
        let message = message.replace(&format!("{root}/"), "").replace(&root.to_string(), ".");
        let message = run.aliases.iter().fold(message, |message, (name, alias)| message.replace(name, alias));
        message.replace(&format!("./{REPO}/"), "").replace(&format!("{REPO}/"), "").replace(REPO, ".")
    }
}

fn failed(error: io::Error) -> RenderError {
    RenderError::Scratch { cause: error.to_string() }
}

fn bytes_of(file: &Content) -> Result<Vec<u8>> {
    Ok(match file {
        Content::Data(blob) => blob.read()?,
        Content::Text(blob) => {
            let bytes = blob.read()?;
            yaml::decode(&bytes).map(|text| text.as_bytes().to_vec()).unwrap_or(bytes)
        }
        Content::Written(text) => text.clone().into(),
        Content::Archive(files) => {
            // Helm refuses any file over 5 MiB, an archive too.
            let mut packer = Packer::new(Compression::fast());
            for (name, file) in files {
                packer.file(name, false, &bytes_of(file)?).map_err(failed)?;
            }
            packer.finish().map_err(failed)?.bytes().to_vec()
        }
        Content::Link(_) | Content::Folder => Vec::new(),
    })
}

/// Removes the working directories that a killed process left in `parent`.
pub fn remove_abandoned(parent: &Path, time_limit: Duration) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let is_old = || Some(entry.metadata().ok()?.modified().ok()?.elapsed().ok()? > 2 * time_limit);
        if entry.file_name().to_string_lossy().starts_with(PREFIX) && is_old() == Some(true) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}
