//! Finds the programs that render.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use tiphys_source::process;

use crate::error::{RenderError, Result};

/// One version of a program, told from others by its file, since asking it would cost a process.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Tool {
    pub path: PathBuf,
    size: u64,
    modified: Option<SystemTime>,
}

impl Tool {
    fn at(path: PathBuf) -> Option<Self> {
        let file = path.metadata().ok()?;
        Some(Self { path, size: file.len(), modified: file.modified().ok() })
    }

    pub fn is_unchanged(&self) -> bool {
        Self::at(self.path.clone()).as_ref() == Some(self)
    }
}

/// A value of `PATH`.
pub struct Toolbox(pub OsString);

impl Toolbox {
    /// Looks for a program by its name, or by its absolute path.
    pub fn find(&self, program: impl AsRef<Path>) -> Result<Tool> {
        let program = program.as_ref();
        let found = process::locate(program, &self.0).and_then(Tool::at);
        found.ok_or_else(|| RenderError::ToolMissing { program: program.display().to_string() })
    }
}
