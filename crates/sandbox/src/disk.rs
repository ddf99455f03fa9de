//! A folder that a test can fill up or wipe under a running program.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use crate::{Folder, Process, Result, error::During, output_of, try_until};

const MOUNT: &str = r#"mount -t tmpfs -o size=32m tmpfs "$0" && echo mounted && exec sleep infinity"#;

/// A small file system, mounted in a namespace of its own so that it cannot be left behind. Where the system allows
/// none, it is a plain folder, and a limit on the size of the program's files stands in for the lack of space.
pub struct Disk {
    /// Keeps the namespace.
    holder: Option<Process>,
    path: PathBuf,
    _folder: Folder,
}

impl Disk {
    /// Makes an empty one.
    pub fn new() -> Result<Self> {
        let folder = Folder::new("disk")?;
        let path = folder.path().join("mount");
        fs::create_dir(&path).during("make a folder")?;
        let mut unshare = Command::new("unshare");
        unshare.args(["--map-root-user", "--mount", "sh", "-c", MOUNT]).arg(&path);
        let holder = Process::spawn(&mut unshare, folder.path().join("log")).ok().filter(|holder| {
            let mounted = || holder.ensure_running().map(|()| (holder.log() == "mounted\n").then_some(()));
            try_until("the mount", Duration::from_secs(60), mounted).is_ok()
        });
        Ok(Self { holder, path, _folder: folder })
    }

    /// Whether it is a file system that really runs out of space.
    pub fn is_mounted(&self) -> bool {
        self.holder.is_some()
    }

    /// Where a program from [`Self::command`] finds it.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A command that becomes `program`, with the disk in sight.
    pub fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(if self.is_mounted() { "nsenter" } else { "sh" });
        match &self.holder {
            Some(holder) => {
                command.args(["--user", "--mount", "--preserve-credentials", &format!("-t{}", holder.id())])
            }
            None => command.args(["-c", r#"trap '' XFSZ; exec "$0" "$@""#]),
        };
        command.arg(program);
        command
    }

    /// Takes all the space that is left from `user`, or gives it back.
    pub fn set_full(&self, full: bool, user: Option<&Process>) -> Result<()> {
        let ballast = self.outside().join("ballast");
        if !self.is_mounted() {
            let limit = if full { "--fsize=0:" } else { "--fsize=unlimited:" };
            let set = |user: &Process| output_of(Command::new("prlimit").args([limit, &format!("-p{}", user.id())]));
            // It may have ended meanwhile.
            return user
                .map_or(Ok(()), |user| set(user).map(drop).or_else(|error| user.status()?.map(drop).ok_or(error)));
        }
        let mut file = File::create(ballast).during("make a file")?;
        match full.then(|| io::copy(&mut io::repeat(0), &mut file)) {
            Some(Err(error)) if error.kind() != io::ErrorKind::StorageFull => Err(error).during("fill the disk"),
            _ => Ok(()),
        }
    }

    /// Removes a folder on it, though a program may be writing there.
    pub fn wipe(&self, folder: &str) {
        let folder = self.outside().join(folder);
        while fs::remove_dir_all(&folder).is_err_and(|error| error.kind() == io::ErrorKind::DirectoryNotEmpty) {}
    }

    /// Where this process finds it.
    fn outside(&self) -> PathBuf {
        let through = |holder: &Process| format!("/proc/{}/root{}", holder.id(), self.path.display()).into();
        self.holder.as_ref().map_or_else(|| self.path.clone(), through)
    }
}
