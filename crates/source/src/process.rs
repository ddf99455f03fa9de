//! Runs another program within limits, and leaves nothing of it behind.

use std::ffi::OsStr;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::{Child, Command};

const MAX_STDERR: u64 = 4096;

/// The variables that say how to reach the network, which are all that a program inherits.
const INHERITED: [&str; 13] = [
    "PATH",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "all_proxy",
    "no_proxy",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "GIT_SSL_CAINFO",
    "GIT_SSL_CAPATH",
];

/// A command with a clean environment and no input, in a process group of its own.
///
/// Any `git` that it runs never prompts, and reads neither the system's configuration nor the user's.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.env_clear().envs(INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
    command.envs([("GIT_TERMINAL_PROMPT", "0"), ("GIT_CONFIG_NOSYSTEM", "1"), ("GIT_CONFIG_GLOBAL", "/dev/null")]);
    command.env("GIT_ALLOW_PROTOCOL", "http:https");
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
    command
}

/// The file of `program`, which is a name or an absolute path. `search_path` is written like `PATH`.
pub fn locate(program: impl AsRef<Path>, search_path: &OsStr) -> Option<PathBuf> {
    let can_run = |path: &PathBuf| path.metadata().is_ok_and(|file| file.is_file() && file.mode() & 0o111 != 0);
    std::path::absolute(std::env::split_paths(search_path).map(|folder| folder.join(&program)).find(can_run)?).ok()
}

/// Why a program gave no result.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// It could not be started or read.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// It ran out of time.
    #[error("not finished after {} s", .0.as_secs())]
    Timeout(Duration),
    /// It printed too much.
    #[error("its output is larger than the limit of {} MiB", .0 >> 20)]
    TooMuchOutput(u64),
    /// It ended with an error.
    #[error("{}", if stderr.is_empty() { status.to_string() } else { stderr.clone() })]
    Failed {
        /// How it ended.
        status: ExitStatus,
        /// The end of what it reported.
        stderr: String,
    },
}

/// A running [`command`]. Dropping it kills the program and whatever that started.
#[derive(Debug)]
pub struct Process(Child);

impl Process {
    /// Starts `command`.
    pub fn start(command: &mut Command) -> io::Result<Self> {
        command.spawn().map(Self)
    }

    /// The process id, until the program has been waited for.
    pub fn id(&self) -> Option<Pid> {
        Pid::from_raw(self.0.id()?.try_into().ok()?)
    }

    /// Waits for success, and gives the standard output.
    pub async fn output(mut self, time_limit: Duration, output_limit: u64) -> Result<Vec<u8>, Failure> {
        let (Some(stdout), Some(stderr)) = (self.0.stdout.take(), self.0.stderr.take()) else {
            return Err(io::Error::from(io::ErrorKind::BrokenPipe).into());
        };
        let finish = async {
            let (stdout, stderr) = tokio::try_join!(read_all(stdout, output_limit), read_end(stderr))?;
            let status = self.0.wait().await?;
            if status.success() { Ok(stdout) } else { Err(Failure::Failed { status, stderr }) }
        };
        tokio::time::timeout(time_limit, finish).await.map_err(|_| Failure::Timeout(time_limit))?
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if let Some(group) = self.id() {
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}

async fn read_all(pipe: impl AsyncRead + Unpin, limit: u64) -> Result<Vec<u8>, Failure> {
    let mut all = Vec::new();
    let size = pipe.take(limit + 1).read_to_end(&mut all).await?;
    if size as u64 > limit { Err(Failure::TooMuchOutput(limit)) } else { Ok(all) }
}

/// Warnings come first and the error last, so the end is what is kept.
async fn read_end(mut pipe: impl AsyncRead + Unpin) -> Result<String, Failure> {
    let mut end = Vec::new();
    while (&mut pipe).take(MAX_STDERR).read_to_end(&mut end).await? > 0 {
        end.drain(..end.len().saturating_sub(MAX_STDERR as usize));
    }
    Ok(String::from_utf8_lossy(&end).trim().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn shell(script: &str, time_limit: Duration) -> Result<Vec<u8>, Failure> {
        Process::start(command("sh").args(["-c", script]))?.output(time_limit, 1 << 20).await
    }

    const LONG: Duration = Duration::from_secs(60);

    #[tokio::test]
    async fn the_environment_is_clean() {
        assert_eq!(shell("echo \"[$CARGO_MANIFEST_DIR$HOME]\"", LONG).await.unwrap(), b"[]\n");
    }

    #[tokio::test]
    async fn output_is_limited_and_the_end_of_an_error_is_kept() {
        assert!(matches!(shell("yes", LONG).await, Err(Failure::TooMuchOutput(_))));
        let message = shell("seq 9999 >&2; echo cause >&2; exit 1", LONG).await.unwrap_err().to_string();
        assert!(message.ends_with("9999\ncause") && message.len() <= 4096);
    }

    #[tokio::test]
    async fn a_slow_program_is_killed_with_its_children() {
        let folder = tempfile::tempdir().unwrap();
        let mark = folder.path().join("survived");
        let script = format!("(sleep 1; touch '{}') & wait", mark.display());
        assert!(matches!(shell(&script, Duration::from_millis(50)).await, Err(Failure::Timeout(_))));
        tokio::time::sleep(Duration::from_millis(1300)).await;
        assert!(!mark.exists());
    }
}
