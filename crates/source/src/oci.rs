//! The reading half of the OCI distribution protocol.

use std::collections::{BTreeMap, HashMap};

use parking_lot::Mutex;
use reqwest::header::{LINK, WWW_AUTHENTICATE};
use reqwest::{Method, Response, StatusCode};
use secrecy::SecretString;
use serde::Deserialize;
use sha2::{Digest, Sha256};
use url::Url;

use crate::http::is_same_server;
use crate::login::Login;
use crate::web::{self, Call, Web};

const MANIFESTS: &str =
    "application/vnd.oci.image.manifest.v1+json, application/vnd.docker.distribution.manifest.v2+json";
const CHART_LAYER: &str = "application/vnd.cncf.helm.chart.content.v1.tar+gzip";
const MAX_LAYERS: usize = 10;
const MAX_TAGS: usize = 200_000;
const MAX_PAGES: usize = 2000;

/// The `Authorization` that last worked, by repository.
pub(crate) type Sessions = Mutex<HashMap<String, SecretString>>;

/// One repository of a registry.
pub(crate) struct Repository<'a> {
    pub web: &'a Web,
    pub login: &'a Login,
    pub sessions: &'a Sessions,
    pub registry: &'a Url,
    pub name: String,
}

/// The layer that holds an artifact's files.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Layer {
    media_type: String,
    pub digest: String,
}

impl Layer {
    pub fn is_chart(&self) -> bool {
        self.media_type == CHART_LAYER
    }
}

pub(crate) fn is_digest(text: &str) -> bool {
    text.strip_prefix("sha256:").is_some_and(|digits| digits.len() == 64 && hex::decode(digits).is_ok())
}

pub(crate) fn is_tag(text: &str) -> bool {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "_.-".contains(letter);
    (1..=128).contains(&text.len()) && !text.starts_with(['.', '-']) && text.chars().all(is_plain)
}

impl Repository<'_> {
    pub async fn tags(&self) -> Result<Vec<String>, String> {
        #[derive(Deserialize)]
        struct Page {
            tags: Option<Vec<String>>,
        }
        let (mut url, mut tags) = (self.url("tags/list"), Vec::new());
        for _ in 0..MAX_PAGES {
            let reply = self.send(Call::new(Method::GET, url.clone())).await?;
            let link = header(&reply, LINK.as_str()).and_then(|link| link.strip_prefix('<')?.split_once('>'));
            let next = link.and_then(|(next, _)| url.join(next).ok());
            let page = web::parse::<Page>(&web::body(reply).await?)?.tags.unwrap_or_default();
            let next = next.filter(|_| !page.is_empty());
            tags.extend(page);
            if tags.len() > MAX_TAGS {
                break;
            }
            let Some(next) = next else { return Ok(tags) };
            // A registry behind a proxy may not know its own address.
            url.set_query(next.query());
        }
        Err(format!("it has more than the limit of {MAX_TAGS} tags or {MAX_PAGES} pages of them"))
    }

    /// Whether the registry says that `reference` still names `digest`. Registries do not count this as a pull.
    pub async fn still_names(&self, reference: &str, digest: &str) -> bool {
        let reply = self.send(self.manifest_call(Method::HEAD, reference)).await;
        reply.is_ok_and(|reply| reply.status().is_success() && header(&reply, "docker-content-digest") == Some(digest))
    }

    /// The digest of the manifest, and its one layer with content. `None` if there is no such tag or digest.
    pub async fn manifest(&self, reference: &str) -> Result<Option<(String, Layer)>, String> {
        #[derive(Deserialize)]
        struct Manifest {
            #[serde(default)]
            layers: Vec<Layer>,
        }
        let Some((digest, text)) = self.manifest_text(reference).await? else { return Ok(None) };
        let mut layers = web::parse::<Manifest>(&text)?.layers;
        if layers.len() > MAX_LAYERS {
            return Err(format!("{reference} has more than the limit of {MAX_LAYERS} layers"));
        }
        let is_archive =
            |layer: &Layer| ["tar", "tar+gzip", "tar.gzip"].iter().any(|it| layer.media_type.ends_with(it));
        layers.retain(|layer| is_archive(layer) && is_digest(&layer.digest));
        match <[Layer; 1]>::try_from(layers) {
            Ok([layer]) => Ok(Some((digest, layer))),
            Err(all) => Err(format!("{reference} has {} layers of tar, tar+gzip or a chart, and needs one", all.len())),
        }
    }

    /// The annotations of a manifest, if there is one.
    pub async fn annotations(&self, reference: &str) -> Result<Option<BTreeMap<String, String>>, String> {
        #[derive(Deserialize)]
        struct Manifest {
            annotations: Option<BTreeMap<String, String>>,
        }
        let Some((_, text)) = self.manifest_text(reference).await? else { return Ok(None) };
        Ok(Some(web::parse::<Manifest>(&text)?.annotations.unwrap_or_default()))
    }

    async fn manifest_text(&self, reference: &str) -> Result<Option<(String, Vec<u8>)>, String> {
        let reply = self.send(self.manifest_call(Method::GET, reference)).await?;
        if reply.status() == StatusCode::NOT_FOUND {
            return Ok(None);
        }
        let text = web::body(reply).await?;
        let digest = format!("sha256:{}", hex::encode(Sha256::digest(&text)));
        if is_digest(reference) && digest != reference {
            return Err(format!("the registry sent another manifest than {reference}"));
        }
        Ok(Some((digest, text)))
    }

    /// Asks the registry itself. One with public repositories may still refuse that to those without a login.
    pub async fn ping(&self) -> Result<(), String> {
        let call = Call::new(Method::GET, self.registry.join("/v2/").map_err(|error| error.to_string())?);
        let is_anonymous = matches!(self.login, Login::Anonymous);
        let reply = if is_anonymous { self.web.send(call).await? } else { self.send(call).await? };
        if is_anonymous && reply.status() == StatusCode::UNAUTHORIZED {
            Ok(())
        } else {
            web::body(reply).await.map(drop)
        }
    }

    pub async fn download(&self, layer: &Layer, limit: u64) -> Result<std::fs::File, String> {
        let reply = self.send(Call::new(Method::GET, self.url(&format!("blobs/{}", layer.digest)))).await?;
        let (file, digest) = self.web.save(reply, limit).await?;
        let other = || format!("the registry sent other content than {}", layer.digest);
        layer.digest.ends_with(&digest).then_some(file).ok_or_else(other)
    }

    fn manifest_call(&self, method: Method, reference: &str) -> Call {
        Call::new(method, self.url(&format!("manifests/{reference}"))).with("accept", MANIFESTS)
    }

    fn url(&self, rest: &str) -> Url {
        let mut url = self.registry.clone();
        url.set_path(&format!("/v2/{}/{rest}", self.name));
        url
    }

    /// Logs in when the registry asks for it, and again when a token has run out.
    async fn send(&self, call: Call) -> Result<Response, String> {
        let session = self.sessions.lock().get(&self.name).cloned();
        let reply = self.web.send(call.clone().authorized(session.as_ref())).await?;
        // A server that we were only redirected to does not get to say where the login goes.
        if reply.status() != StatusCode::UNAUTHORIZED || !is_same_server(&call.url, reply.url()) {
            return Ok(reply);
        }
        let (scheme, parameters) = challenge(header(&reply, WWW_AUTHENTICATE.as_str()).unwrap_or_default());
        let session = match self.login {
            Login::Anonymous | Login::Password(..) if scheme == "bearer" => Some(self.token(&parameters).await?),
            login => login.header(),
        };
        let Some(session) = session else { return Ok(reply) };
        self.sessions.lock().insert(self.name.clone(), session.clone());
        self.web.send(call.authorized(Some(&session))).await
    }

    async fn token(&self, challenge: &HashMap<String, &str>) -> Result<SecretString, String> {
        #[derive(Deserialize)]
        struct Grant {
            token: Option<String>,
            access_token: Option<String>,
        }
        let realm = challenge.get("realm").and_then(|realm| Url::parse(realm).ok());
        let realm = realm.filter(|realm| ["https", self.registry.scheme()].contains(&realm.scheme()));
        let mut realm = realm.ok_or("the registry names no HTTPS address to get a token from")?;
        realm.query_pairs_mut().extend_pairs(challenge.get("service").map(|service| ("service", service)));
        let scope = (!self.name.is_empty()).then(|| ("scope", format!("repository:{}:pull", self.name)));
        realm.query_pairs_mut().extend_pairs(scope);
        let grant: Grant =
            self.web.json(Call::new(Method::GET, realm).authorized(self.login.header().as_ref())).await?;
        let token = grant.token.into_iter().chain(grant.access_token).find(|token| !token.is_empty());
        Ok(format!("Bearer {}", token.ok_or("the registry gave no token")?).into())
    }
}

fn header<'a>(reply: &'a Response, name: &str) -> Option<&'a str> {
    reply.headers().get(name)?.to_str().ok()
}

/// The scheme and the parameters of `Bearer realm="…",service="…"`, with names in lower case.
fn challenge(header: &str) -> (String, HashMap<String, &str>) {
    let (scheme, rest) = header.split_once(' ').unwrap_or((header, ""));
    let pairs = rest.split(',').filter_map(|pair| pair.split_once('='));
    let pairs = pairs.map(|(name, value)| (name.trim().to_ascii_lowercase(), value.trim().trim_matches('"')));
    (scheme.to_ascii_lowercase(), pairs.collect())
}
