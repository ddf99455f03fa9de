//! The controller's end.

use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{fs, io};

use bytes::Bytes;
use prost::Message;
use tokio::net::UnixStream;
use tokio::task::JoinSet;

use crate::grpc::{self, Receiver, Status};
use crate::messages::{self, Announced, Checked, Generated, Header, Matched, Piece, Upload, Variable};
use crate::{Announcement, Archive, PluginError};

const PIECE_BYTES: usize = 256 << 10;
/// A sidecar answers this from memory, so one that takes longer is stuck.
const CHECK_TIME: Duration = Duration::from_secs(10);

/// One run of a plugin's sidecar. After a restart it is another, since its configuration may have changed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Sidecar {
    /// The plugin's name, followed by its version if it has one.
    pub name: String,
    socket: PathBuf,
    started: Option<SystemTime>,
}

/// What a plugin is asked about.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    /// The repository.
    pub archive: &'a Archive,
    /// The source's folder in it.
    pub path: &'a str,
    /// The variables for the plugin's commands.
    pub variables: &'a [(String, String)],
    /// How long it may take.
    pub time_limit: Duration,
}

/// What a plugin's discovery rule says of a source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The plugin renders it.
    Claims,
    /// The plugin does not.
    Declines,
    /// Argo CD's sidecar gives this error both when it fails and when a rule's command says no by its exit status.
    Unsure(PluginError),
}

impl Sidecar {
    /// The sidecars whose sockets are in `folder`, by name.
    pub fn list(folder: &Path) -> io::Result<Vec<Self>> {
        let entries = match fs::read_dir(folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries?,
        };
        let mut sidecars = Vec::new();
        for entry in entries {
            let entry = entry?;
            if entry.file_type()?.is_socket() {
                let file = entry.file_name().to_string_lossy().into_owned();
                let name = file.strip_suffix(".sock").unwrap_or(&file).to_owned();
                sidecars.push(Self { name, socket: entry.path(), started: entry.metadata()?.modified().ok() });
            }
        }
        sidecars.sort();
        Ok(sidecars)
    }

    /// Whether the plugin has a discovery rule.
    pub async fn has_discovery(&self) -> Result<bool, PluginError> {
        Ok(self.check().await?.has_discovery)
    }

    /// Whether the plugin has `provideGitCreds`.
    pub async fn wants_git_login(&self) -> Result<bool, PluginError> {
        Ok(self.check().await?.wants_git_login)
    }

    async fn check(&self) -> Result<Checked, PluginError> {
        let reply = self.call::<Checked>(messages::CHECK, [grpc::frame(&())].into_iter(), CHECK_TIME).await?;
        reply.map_err(|status| self.failed(status))
    }

    /// Applies the plugin's discovery rule.
    pub async fn judge(&self, call: Call<'_>) -> Result<Verdict, PluginError> {
        match self.call::<Matched>(messages::MATCH, upload(call), call.time_limit).await? {
            Ok(reply) => Ok(if reply.is_claimed { Verdict::Claims } else { Verdict::Declines }),
            Err(status) if status.code == Status::UNKNOWN => Ok(Verdict::Unsure(self.failed(status))),
            Err(status) => Err(self.failed(status)),
        }
    }

    /// The documents that the plugin prints, each as JSON.
    pub async fn generate(&self, call: Call<'_>) -> Result<Vec<String>, PluginError> {
        let reply = self.call::<Generated>(messages::GENERATE, upload(call), call.time_limit).await?;
        Ok(reply.map_err(|status| self.failed(status))?.manifests)
    }

    /// The parameters that the plugin takes.
    pub async fn announce(&self, call: Call<'_>) -> Result<Vec<Announcement>, PluginError> {
        let reply = self.call::<Announced>(messages::ANNOUNCE, upload(call), call.time_limit).await?;
        Ok(reply.map_err(|status| self.failed(status))?.parameters)
    }

    fn failed(&self, status: Status) -> PluginError {
        PluginError::Failed { plugin: self.name.clone(), message: status.message }
    }

    async fn call<M: Message + Default>(
        &self,
        method: &str,
        frames: impl Iterator<Item = Bytes>,
        time_limit: Duration,
    ) -> Result<Result<M, Status>, PluginError> {
        let unreachable = |cause| PluginError::Unreachable { plugin: self.name.clone(), cause };
        let reply = tokio::time::timeout(time_limit, exchange(&self.socket, method, frames, time_limit)).await;
        let reply = reply.map_err(|_| unreachable(format!("not finished after {} s", time_limit.as_secs())))?;
        reply.map_err(|error| unreachable(error.to_string()))
    }
}

fn upload(call: Call<'_>) -> impl Iterator<Item = Bytes> + use<> {
    let Archive { bytes, checksum } = call.archive.clone();
    let path = if call.path.is_empty() { "." } else { call.path };
    let header = Header {
        folder_name: path.rsplit('/').next().unwrap_or(path).to_owned(),
        path: path.to_owned(),
        checksum,
        size: bytes.len() as i64,
        variables: call.variables.iter().cloned().map(|(name, value)| Variable { name, value }).collect(),
    };
    let pieces = (0..bytes.len()).step_by(PIECE_BYTES).map(move |start| {
        let piece = Piece { bytes: bytes.slice(start..bytes.len().min(start + PIECE_BYTES)) };
        grpc::frame(&Upload { header: None, piece: Some(piece) })
    });
    [grpc::frame(&Upload { header: Some(header), piece: None })].into_iter().chain(pieces)
}

/// One call on a connection of its own. Dropping the future closes that, which ends the plugin's command.
async fn exchange<M: Message + Default>(
    socket: &Path,
    method: &str,
    frames: impl Iterator<Item = Bytes>,
    time_limit: Duration,
) -> io::Result<Result<M, Status>> {
    let socket = UnixStream::connect(socket).await?;
    let handshake = h2::client::Builder::new().initial_window_size(grpc::WINDOW_BYTES).handshake(socket);
    let (client, connection) = handshake.await.map_err(io::Error::other)?;
    let mut driver = JoinSet::new();
    driver.spawn(connection);

    let request = http::Request::post(format!("http://localhost{}{method}", messages::SERVICE))
        .header("content-type", grpc::CONTENT_TYPE)
        .header("te", "trailers")
        .header("grpc-timeout", format!("{}S", time_limit.as_secs().max(1)))
        .body(())
        .map_err(io::Error::other)?;
    let mut client = client.ready().await.map_err(io::Error::other)?;
    let (response, mut stream) = client.send_request(request, false).map_err(io::Error::other)?;
    // A server that refuses an upload stops reading it, and its reply says why.
    for frame in frames {
        if grpc::send(&mut stream, frame).await.is_err() {
            break;
        }
    }
    let _ = stream.send_data(Bytes::new(), true);

    let (head, body) = response.await.map_err(io::Error::other)?.into_parts();
    let (reply, status) = match Status::read(&head.headers) {
        Some(status) => (None, Some(status)),
        None => {
            let mut body = Receiver::new(body);
            let reply = body.next::<M>().await?;
            while body.next::<()>().await?.is_some() {}
            (reply, body.stream.trailers().await.map_err(io::Error::other)?.as_ref().and_then(Status::read))
        }
    };
    match (reply, status) {
        (_, Some(status)) if status.code != Status::OK => Ok(Err(status)),
        (Some(reply), Some(_)) => Ok(Ok(reply)),
        _ => Err(io::Error::other("its reply is incomplete")),
    }
}
