//! Files in Git LFS, each fetched when it is first read.

use std::collections::HashMap;
use std::io::Read;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use reqwest::Method;
use serde::Deserialize;
use serde_json::json;
use sha2::{Digest, Sha256};
use url::Url;

use crate::http::is_same_server;
use crate::mirror::Mirror;
use crate::remote::Place;
use crate::web::{self, Call};

/// No pointer is larger.
pub(crate) const MAX_POINTER_BYTES: u64 = 1024;
const MEDIA_TYPE: &str = "application/vnd.git-lfs+json";
const TIME_LIMIT: Duration = Duration::from_secs(300);

/// What Git holds in the place of a file.
#[derive(Clone)]
pub(crate) struct Pointer {
    oid: String,
    pub size: u64,
}

impl Pointer {
    pub fn parse(content: &[u8]) -> Option<Self> {
        let text = str::from_utf8(content.strip_prefix(b"version https://git-lfs.github.com/spec/")?).ok()?;
        let value = |key| text.lines().find_map(|line| line.strip_prefix(key));
        let oid = value("oid sha256:").filter(|oid| oid.len() == 64 && hex::decode(oid).is_ok())?;
        Some(Self { oid: oid.to_ascii_lowercase(), size: value("size ")?.parse().ok()? })
    }

    fn is_of(&self, content: &[u8]) -> bool {
        hex::encode(Sha256::digest(content)) == self.oid
    }
}

/// An address and what to send there, as both SSH and the batch API give them.
#[derive(Deserialize)]
struct Action {
    href: String,
    #[serde(default)]
    header: Option<HashMap<String, String>>,
}

impl Action {
    fn call(&self, method: Method, suffix: &str) -> Result<Call, String> {
        let url = Url::parse(&format!("{}{suffix}", self.href)).map_err(|_| "the server named an invalid address")?;
        Ok(self.header.iter().flatten().fold(Call::new(method, url), |call, (name, value)| call.with(name, value)))
    }
}

/// The LFS objects of one mirror.
#[derive(Clone)]
pub(crate) struct Lfs {
    pub mirror: Arc<Mirror>,
    pub runtime: tokio::runtime::Handle,
}

impl Lfs {
    /// Blocks while the runtime's own threads download.
    pub fn read(&self, pointer: &Pointer) -> Result<Vec<u8>, String> {
        let path = self.mirror.folder.join("lfs").join(&pointer.oid);
        if let Some(content) = std::fs::read(&path).ok().filter(|content| pointer.is_of(content)) {
            return Ok(content);
        }
        let (sender, receiver) = mpsc::channel();
        let (lfs, wanted) = (self.clone(), pointer.clone());
        self.runtime.spawn(async move { sender.send(lfs.download(&wanted).await).ok() });
        let mut file = receiver.recv_timeout(TIME_LIMIT).map_err(|error| error.to_string())??;
        let mut content = Vec::new();
        file.read_to_end(&mut content).map_err(|error| error.to_string())?;
        if !pointer.is_of(&content) {
            return Err("the server sent other content than the commit names".to_owned());
        }
        // A copy that is missing or cut short is only fetched again.
        let _ = std::fs::create_dir(self.mirror.folder.join("lfs"));
        let _ = std::fs::write(path, &content);
        Ok(content)
    }

    async fn download(&self, pointer: &Pointer) -> Result<std::fs::File, String> {
        #[derive(Deserialize)]
        struct Batch {
            objects: Vec<Object>,
        }
        #[derive(Deserialize)]
        struct Object {
            actions: Option<HashMap<String, Action>>,
        }
        let (git, web) = (&self.mirror.git, self.mirror.git.web());
        let login = git.login().await.map_err(|error| error.to_string())?.header();
        let mut batch = match &git.remote.place {
            Place::Ssh { .. } => {
                let reply = git.authenticate_lfs().await.map_err(|error| error.to_string())?;
                web::parse::<Action>(&reply)?.call(Method::POST, "/objects/batch")?
            }
            Place::Http(_) => {
                let href = format!("{}.git/info/lfs", git.remote.url.trim_end_matches(".git"));
                Action { href, header: None }.call(Method::POST, "/objects/batch")?.authorized(login.as_ref())
            }
        };
        let objects = json!([{"oid": pointer.oid, "size": pointer.size}]);
        batch.body = Some(json!({"operation": "download", "transfers": ["basic"], "objects": objects}).to_string());
        let server = batch.url.clone();
        let reply: Batch = web.json(batch.with("accept", MEDIA_TYPE).with("content-type", MEDIA_TYPE)).await?;
        let action = reply.objects.into_iter().find_map(|object| object.actions?.remove("download"));
        let call = action.ok_or("the server does not have it")?.call(Method::GET, "")?;
        let needs_login = is_same_server(&server, &call.url) && !call.headers.contains_key("authorization");
        let reply = web.send(call.authorized(login.as_ref().filter(|_| needs_login))).await?;
        Ok(web.save(reply, pointer.size).await?.0)
    }
}
