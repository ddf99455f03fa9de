//! A web server for plain files.

use std::path::{Path, PathBuf};

use axum::http::{StatusCode, header, request::Parts};

use crate::{
    Result,
    net::{Task, listen},
};

/// Serves the files of a folder on loopback, as a Helm repository does.
pub struct FileServer {
    _server: Task,
    url: String,
}

impl FileServer {
    /// Starts one. With `needs_login` it refuses requests that have no `Authorization`.
    pub fn start(folder: PathBuf, needs_login: bool) -> Result<Self> {
        let answer = move |request: Parts| async move {
            if needs_login && !request.headers.contains_key(header::AUTHORIZATION) {
                return Err(StatusCode::UNAUTHORIZED);
            }
            let name = Path::new(request.uri.path()).file_name().unwrap_or_default();
            std::fs::read(folder.join(name)).map_err(|_| StatusCode::NOT_FOUND)
        };
        let (listener, address) = listen()?;
        let server = axum::serve(listener, axum::Router::new().fallback(answer));
        Ok(Self { _server: Task::spawn(server.into_future()), url: format!("http://{address}") })
    }

    /// Its address, without a final slash.
    pub fn url(&self) -> &str {
        &self.url
    }
}
