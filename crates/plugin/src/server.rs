//! The sidecar's end.

use std::future::poll_fn;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use bytes::Bytes;
use h2::RecvStream;
use h2::server::SendResponse;
use tiphys_object::yaml;
use tiphys_source::process::Failure;
use tokio::net::{UnixListener, UnixStream};
use tokio::task::JoinSet;

use crate::config::{Rule, tidy};
use crate::grpc::{self, Receiver, Status};
use crate::messages::{self, Announced, Checked, Generated, Matched};
use crate::workspace::Workspace;
use crate::{Announcement, Config, PluginError};

/// Serves one plugin.
pub struct Server {
    listener: UnixListener,
    plugin: Arc<Plugin>,
}

struct Plugin {
    config: Config,
    work_folder: PathBuf,
    time_limit: Duration,
}

impl Server {
    /// Makes the plugin's socket in `socket_folder`. Repositories will be unpacked in `work_folder`.
    ///
    /// The socket outlives the server, so that a controller sees a plugin that is down rather than none.
    pub fn bind(
        config: Config,
        socket_folder: &Path,
        work_folder: PathBuf,
        time_limit: Duration,
    ) -> Result<Self, PluginError> {
        let socket = socket_folder.join(format!("{}.sock", config.name()));
        let _ = fs::remove_file(&socket);
        let listener = UnixListener::bind(&socket)
            .map_err(|error| PluginError::Listen { socket: socket.display().to_string(), cause: error.to_string() })?;
        Ok(Self { listener, plugin: Arc::new(Plugin { config, work_folder, time_limit }) })
    }

    /// Answers calls. Dropping the future ends every command that they run.
    pub async fn serve(self) -> io::Result<()> {
        let mut connections = JoinSet::new();
        loop {
            let (socket, _) = self.listener.accept().await?;
            while connections.try_join_next().is_some() {}
            connections.spawn(self.plugin.clone().converse(socket));
        }
    }
}

impl Plugin {
    async fn converse(self: Arc<Self>, socket: UnixStream) -> Result<(), h2::Error> {
        let mut connection =
            h2::server::Builder::new().initial_window_size(grpc::WINDOW_BYTES).handshake(socket).await?;
        let mut calls = JoinSet::new();
        while let Some((request, responder)) = connection.accept().await.transpose()? {
            while calls.try_join_next().is_some() {}
            calls.spawn(self.clone().respond(request, responder));
        }
        Ok(())
    }

    async fn respond(
        self: Arc<Self>,
        request: http::Request<RecvStream>,
        mut responder: SendResponse<Bytes>,
    ) -> Result<(), h2::Error> {
        let (head, body) = request.into_parts();
        let method = head.uri.path().strip_prefix(messages::SERVICE).unwrap_or_default();
        let mut body = Receiver::new(body);
        let outcome = tokio::select! {
            outcome = self.answer(method, &mut body) => outcome,
            _ = poll_fn(|context| responder.poll_reset(context)) => return Ok(()),
        };
        let mut response = http::Response::new(());
        response.headers_mut().insert("content-type", http::HeaderValue::from_static(grpc::CONTENT_TYPE));
        let mut stream = responder.send_response(response, false)?;
        let status = match outcome {
            Ok(reply) => {
                stream.send_data(reply, false).map(|()| Status { code: Status::OK, message: String::new() })?
            }
            Err(status) => {
                // What a command printed may hold secrets. The controller masks it, and shows it on the Application.
                tracing::warn!(method, "a call failed");
                status
            }
        };
        stream.send_trailers(status.trailers())
    }

    async fn answer(&self, method: &str, body: &mut Receiver) -> Result<Bytes, Status> {
        let has_discovery = self.config.rule().is_some();
        match method {
            messages::CHECK => {
                while body.next::<()>().await?.is_some() {}
                Ok(grpc::frame(&Checked { has_discovery, wants_git_login: self.config.wants_git_login() }))
            }
            messages::MATCH => {
                let is_claimed = self.claims(&self.receive(body).await?).await?;
                Ok(grpc::frame(&Matched { is_claimed, has_discovery }))
            }
            messages::GENERATE => Ok(grpc::frame(&self.generate(&self.receive(body).await?).await?)),
            messages::ANNOUNCE => Ok(grpc::frame(&self.announce(&self.receive(body).await?).await?)),
            _ => Err(Status { code: Status::UNIMPLEMENTED, message: format!("there is no method {method:?}") }),
        }
    }

    async fn receive(&self, body: &mut Receiver) -> io::Result<Workspace> {
        Workspace::receive(body, &self.work_folder, self.config.spec.preserve_file_mode).await
    }

    async fn claims(&self, workspace: &Workspace) -> Result<bool, Status> {
        match self.config.rule() {
            None => Ok(false),
            Some(Rule::Glob(pattern)) => Ok(workspace.has_match(&pattern)?),
            Some(Rule::Program(program)) => match workspace.run(program, self.time_limit).await {
                Ok(output) => Ok(!output.trim_ascii().is_empty()),
                // `grep` and `test` say no in this way. From 126 up, a shell reports a missing or killed program.
                Err(Failure::Failed { status, .. }) if status.code().is_some_and(|code| code < 126) => Ok(false),
                Err(failure) => Err(Status::internal(format_args!("discover: {failure}"))),
            },
        }
    }

    async fn announce(&self, workspace: &Workspace) -> Result<Announced, Status> {
        let failed = |cause: String| Status::internal(format_args!("parameters.dynamic: {cause}"));
        let (declared, mut parameters) = (&self.config.spec.parameters, Vec::<Announcement>::new());
        if !declared.dynamic.command.is_empty() {
            let output =
                workspace.run(&declared.dynamic, self.time_limit).await.map_err(|it| failed(it.to_string()))?;
            let mut printed = serde_json::from_slice(&output).map_err(|_| failed("its output is not JSON".into()))?;
            tidy(&mut printed);
            parameters = tiphys_spec::parse(&printed).map_err(|error| failed(error.to_string()))?;
        }
        parameters.extend(declared.fixed.iter().cloned());
        Ok(Announced { parameters })
    }

    async fn generate(&self, workspace: &Workspace) -> Result<Generated, Status> {
        let run = async |step, program| {
            let outcome = workspace.run(program, self.time_limit).await;
            outcome.map_err(|failure| Status::internal(format_args!("{step}: {failure}")))
        };
        run("init", &self.config.spec.init).await?;
        let output = run("generate", &self.config.spec.generate).await?;
        let manifests = yaml::decode(&output).and_then(|text| {
            yaml::documents(&text).map(|document| document.map(|document| document.value.to_string())).collect()
        });
        let manifests = manifests.map_err(|error| Status::internal(format_args!("the output of generate, {error}")))?;
        Ok(Generated { manifests })
    }
}
