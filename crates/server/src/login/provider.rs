//! Requests to the identity provider. None is made before somebody logs in or shows one of its tokens.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use reqwest::{Client, Method, RequestBuilder, StatusCode};
use serde_json::Value;
use tiphys_auth::{Bearer, Key, Oidc, ProviderKeys, Refused};
use tiphys_cluster::Collection;
use tiphys_engine::Engine;
use tiphys_object::Fields;
use tiphys_spec::{Credentials, Trust};
use tokio::time::Instant;
use url::{Url, form_urlencoded};

use super::state::data_of;
use crate::status::{Code, Status};

const TIME_LIMIT: Duration = Duration::from_secs(15);
const LARGEST_REPLY: usize = 1 << 20;
/// Anybody can present a token with an unknown key, so that causes a request only this often.
const BETWEEN_FETCHES: Duration = Duration::from_secs(5);
/// After this, a key that the provider has withdrawn no longer counts.
const KEYS_LAST: Duration = Duration::from_secs(15 * 60);
const DEX_TLS_SECRET: &str = "argocd-dex-server-tls";

/// How the provider is reached.
#[derive(PartialEq)]
pub(super) enum Reach {
    Direct {
        insecure: bool,
    },
    /// At its address in the cluster, in place of the issuer's, which is ours.
    Dex {
        server: String,
        strict: bool,
    },
}

type Outcome = Result<Arc<Known>, Status>;

pub(super) struct Provider {
    pub oidc: Oidc,
    pub reach: Reach,
    known: Mutex<Option<Arc<Known>>>,
    /// When it was last asked, and how that ended.
    asked: tokio::sync::Mutex<Option<(Instant, Outcome)>>,
}

/// What the provider publishes.
pub(super) struct Known {
    pub endpoints: Value,
    route: Route,
    keys: ProviderKeys,
    at: Instant,
}

/// The way to the provider.
pub(super) struct Route {
    client: Client,
    /// The issuer's origin, and Dex's.
    detour: Option<(String, String)>,
}

fn failed(why: impl std::fmt::Display) -> Status {
    Code::Unavailable.because(format!("the identity provider cannot be used: {why}"))
}

impl Provider {
    pub fn new(oidc: Oidc, reach: Reach) -> Self {
        Self { oidc, reach, known: Mutex::default(), asked: tokio::sync::Mutex::default() }
    }

    pub async fn verify(&self, engine: &Engine, token: &str, own: Option<&Key>) -> Result<Bearer, Status> {
        self.oidc.check_issuer(token)?;
        let known = self.known(engine).await?;
        match self.oidc.verify(token, &known.keys, own) {
            Err(Refused::UnknownKey) => Ok(self.oidc.verify(token, &self.ask(engine).await?.keys, own)?),
            verified => Ok(verified?),
        }
    }

    /// While the provider is down, or another call is asking it, what it last published holds.
    pub async fn known(&self, engine: &Engine) -> Result<Arc<Known>, Status> {
        let Some(known) = self.known.lock().clone() else { return self.ask(engine).await };
        if known.at.elapsed() < KEYS_LAST || self.asked.try_lock().is_err() {
            return Ok(known);
        }
        Ok(self.ask(engine).await.unwrap_or(known))
    }

    async fn ask(&self, engine: &Engine) -> Result<Arc<Known>, Status> {
        let mut asked = self.asked.lock().await;
        if let Some((_, outcome)) = asked.as_ref().filter(|(at, _)| at.elapsed() < BETWEEN_FETCHES) {
            return outcome.clone();
        }
        // This stands if the caller hangs up.
        *asked = Some((Instant::now(), Err(failed("it has not answered yet"))));
        let outcome = self.fetch(engine).await.map(Arc::new);
        match &outcome {
            Ok(known) => *self.known.lock() = Some(known.clone()),
            Err(error) => tracing::warn!(issuer = self.oidc.issuer, %error, "cannot read the provider's keys"),
        }
        asked.insert((Instant::now(), outcome)).1.clone()
    }

    async fn fetch(&self, engine: &Engine) -> Result<Known, Status> {
        let issuer = &self.oidc.issuer;
        let address = format!("{}/.well-known/openid-configuration", issuer.trim_end_matches('/'));
        let route = self.route(engine, &Value::Null).await?;
        let endpoints = route.get(route.request(Method::GET, &address)).await?;
        if endpoints["issuer"] != *issuer {
            return Err(failed(format!(
                "it calls itself {}, but the issuer is set to {issuer:?}",
                endpoints["issuer"]
            )));
        }
        let route = self.route(engine, &endpoints).await?;
        let keys = ProviderKeys::parse(&route.get(route.request(Method::GET, endpoints.text(&["jwks_uri"]))).await?);
        Ok(Known { endpoints, route, keys, at: Instant::now() })
    }

    /// `rootCA` is trusted for the issuer and for the `endpoints` that it announces.
    async fn route(&self, engine: &Engine, endpoints: &Value) -> Result<Route, Status> {
        let (insecure, authority, server) = match &self.reach {
            Reach::Direct { insecure } => (*insecure, self.oidc.root_ca.clone(), None),
            Reach::Dex { server, strict: false } => (true, String::new(), Some(server)),
            Reach::Dex { server, strict: true } => {
                let secrets = Collection::new("v1", "secrets", engine.namespace());
                let data = data_of(&engine.client().get(&secrets, DEX_TLS_SECRET).await?.unwrap_or_default());
                let certificates = ["tls.crt", "ca.crt"].iter().flat_map(|key| str::from_utf8(data.get(*key)?).ok());
                (false, Vec::from_iter(certificates).join("\n"), Some(server))
            }
        };
        let announced = endpoints.as_object().into_iter().flatten().filter_map(|(_, value)| value.as_str());
        let own = [&self.oidc.issuer, &self.oidc.user_info_base_url].into_iter().chain(server).map(String::as_str);
        let hosts = own.chain(announced).filter_map(|address| Some(Url::parse(address).ok()?.host_str()?.to_owned()));
        let authorities =
            hosts.filter(|_| !authority.trim().is_empty()).map(|host| (host, authority.clone())).collect();
        let trust = Arc::new(Trust { authorities, ..Trust::default() });
        let builder = tiphys_source::client_builder(&Credentials { insecure, trust, ..Credentials::default() });
        let builder = builder.map_err(failed)?.timeout(TIME_LIMIT);
        let client = if server.is_some() { builder.no_proxy() } else { builder }.build().map_err(failed)?;
        let origin = Url::parse(&self.oidc.issuer).map_err(|_| failed("url is not an address"))?.origin();
        Ok(Route { client, detour: server.map(|server| (origin.ascii_serialization(), server.clone())) })
    }

    /// Trades an authorization code for tokens.
    pub async fn redeem(&self, known: &Known, fields: &[(&str, &str)]) -> Result<Value, Status> {
        let id = self.oidc.client_id.as_str();
        let post = |more: &[(&str, &str)]| {
            let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).extend_pairs(more).finish();
            let request = known.route.request(Method::POST, known.endpoints.text(&["token_endpoint"]));
            request.header(CONTENT_TYPE, "application/x-www-form-urlencoded").body(form)
        };
        let Some(secret) = self.oidc.secret() else { return known.route.get(post(&[("client_id", id)])).await };
        // The standard way is the header, but a client can be registered for the body alone.
        let encoded = |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
        match exchange(post(&[]).basic_auth(encoded(id), Some(encoded(secret)))).await? {
            (status, reply) if status.is_client_error() && reply["error"] != "invalid_grant" => {
                known.route.get(post(&[("client_id", id), ("client_secret", secret)])).await
            }
            answer => successful(answer),
        }
    }

    pub async fn userinfo(&self, known: &Known, access_token: &str) -> Result<Value, Status> {
        let Oidc { user_info_path: path, user_info_base_url: base, issuer, .. } = &self.oidc;
        let base = if base.is_empty() { issuer } else { base }.trim_end_matches('/');
        let address = match path.trim_start_matches('/') {
            "" => known.endpoints.text(&["userinfo_endpoint"]).to_owned(),
            path => format!("{base}/{path}"),
        };
        known.route.get(known.route.request(Method::GET, &address).bearer_auth(access_token)).await
    }
}

impl Known {
    pub fn request(&self, method: Method, address: &str) -> RequestBuilder {
        self.route.request(method, address)
    }
}

impl Route {
    fn request(&self, method: Method, address: &str) -> RequestBuilder {
        let detoured = self.detour.as_ref().and_then(|(public, server)| {
            let url = Url::parse(address).ok().filter(|url| url.origin().ascii_serialization() == *public)?;
            Some(format!("{server}{}", &url[url::Position::BeforePath..]))
        });
        self.client.request(method, detoured.as_deref().unwrap_or(address))
    }

    async fn get(&self, request: RequestBuilder) -> Result<Value, Status> {
        successful(exchange(request).await?)
    }
}

pub(super) fn unreachable(error: reqwest::Error) -> Status {
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    let host = error.url().and_then(Url::host_str).unwrap_or_default();
    failed(format!("{host}: {}", causes.last().map(ToString::to_string).unwrap_or_default()))
}

async fn exchange(request: RequestBuilder) -> Result<(StatusCode, Value), Status> {
    let mut reply = request.header(ACCEPT, "application/json").send().await.map_err(unreachable)?;
    let mut body = Vec::new();
    while let Some(chunk) = reply.chunk().await.map_err(unreachable)? {
        body.extend(chunk);
        if body.len() > LARGEST_REPLY {
            return Err(failed("its reply is larger than 1 MiB"));
        }
    }
    Ok((reply.status(), serde_json::from_slice(&body).unwrap_or_default()))
}

/// A description of an error could quote what was sent, so only its code is told.
fn successful((status, reply): (StatusCode, Value)) -> Result<Value, Status> {
    match status.is_success() {
        true if reply.is_object() => Ok(reply),
        true => Err(failed("its reply is not JSON")),
        false => Err(failed(format!("it answers {status} {:.64}", reply.text(&["error"])).trim_end())),
    }
}
