//! Questions to a running server, over REST.

mod login;

use std::error::Error;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use reqwest::{Client, Method, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tiphys_object::Fields;

pub use self::login::Connection;
use self::login::Login;

const CONNECT_LIMIT: Duration = Duration::from_secs(10);
/// A plan of another revision may have to fetch and render first.
const REPLY_LIMIT: Duration = Duration::from_secs(300);

/// An application on a server.
#[derive(Clone, Debug, PartialEq)]
pub struct Named {
    pub namespace: String,
    pub name: String,
}

impl std::str::FromStr for Named {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (namespace, name) = text.trim().split_once('/').unwrap_or(("", text.trim()));
        let is_name = !name.contains('/') && !name.trim_matches('.').is_empty();
        is_name.then(|| Self { namespace: namespace.into(), name: name.into() }).ok_or("write NAME or NAMESPACE/NAME")
    }
}

/// Calls the method `what` of an application: a POST if there is a `body`, else a GET.
pub fn ask<T: DeserializeOwned>(connection: Connection, app: &Named, what: &str, body: Option<Value>) -> Result<T> {
    let login = Login::find(connection, &|name| std::env::var(name).ok().filter(|value| !value.trim().is_empty()))?;
    let builder = tiphys_source::client_builder(&login.tls).map_err(|why| anyhow!(why))?;
    let client = builder.connect_timeout(CONNECT_LIMIT).timeout(REPLY_LIMIT).build()?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(Server { client, login }.ask(app, what, body))
}

struct Server {
    client: Client,
    login: Login,
}

impl Server {
    async fn ask<T: DeserializeOwned>(&self, app: &Named, what: &str, body: Option<Value>) -> Result<T> {
        let mut url = self.login.url_of(&["api", "v1", "applications", &app.name, what]);
        let request = match body {
            Some(mut body) => {
                body["appNamespace"] = app.namespace.as_str().into();
                self.client.request(Method::POST, url).json(&body)
            }
            None => {
                url.query_pairs_mut().append_pair("appNamespace", &app.namespace);
                self.client.get(url)
            }
        };
        let (status, reply) = self.send(request).await?;
        let (server, message) = (self.login.name(), reply.text(&["message"]));
        match status {
            StatusCode::OK if reply["name"].is_string() => serde_json::from_value(reply)
                .with_context(|| format!("cannot read the reply of {server}; use the same version of tiphys as it")),
            StatusCode::UNAUTHORIZED => bail!("{}", self.login.refusal(message)),
            StatusCode::FORBIDDEN if !message.is_empty() => bail!(
                "{message}: {server} has no application {}, or you lack the right; argocd app list shows yours",
                app.name
            ),
            _ if !message.is_empty() && reply["code"].is_number() => bail!("{message}"),
            _ => Err(self.stranger(status).await),
        }
    }

    async fn send(&self, request: reqwest::RequestBuilder) -> Result<(StatusCode, Value)> {
        let reply = request.headers(self.login.headers.clone()).send().await.map_err(|error| self.explain(&error))?;
        let status = reply.status();
        let bytes = reply.bytes().await.map_err(|error| self.explain(&error))?;
        Ok((status, serde_json::from_slice(&bytes).unwrap_or_default()))
    }

    /// What has answered, given that it was not Tiphys's API.
    async fn stranger(&self, status: StatusCode) -> anyhow::Error {
        let server = self.login.name();
        let check = async {
            let is_plain = self.login.url.scheme() == "http";
            ensure!(!(is_plain && status.is_redirection()), "{server} redirects plain HTTP; leave out --plaintext");
            ensure!(!status.is_server_error(), "{server} answered {status}; check that the server is running");
            let (_, version) = self.send(self.client.get(self.login.url_of(&["api", "version"]))).await?;
            ensure!(
                status != StatusCode::NOT_FOUND || !version["Version"].is_string(),
                "{server} is Argo CD and not Tiphys; use argocd app diff there, or tiphys plan --base in a clone"
            );
            Ok(anyhow!(
                "{server} answered {status}, and not as Tiphys does; check --server, --plaintext and --grpc-web-root-path"
            ))
        };
        check.await.unwrap_or_else(|error| error)
    }

    fn explain(&self, error: &reqwest::Error) -> anyhow::Error {
        // An I/O error hides what it wraps from `source`.
        let causes = std::iter::successors(Some(error as &(dyn Error + 'static)), |&cause| {
            match cause.downcast_ref::<std::io::Error>() {
                Some(io) => io.get_ref().map(|inner| inner as _),
                None => cause.source(),
            }
        });
        let (server, cause) = (self.login.name(), causes.last().unwrap_or(error));
        match cause.downcast_ref() {
            Some(rustls::Error::InvalidCertificate(_)) => anyhow!(
                "the certificate of {server} is not trusted, as a self-signed one is not; pass it as --server-crt FILE, \
                 or skip the check with --insecure ({cause})"
            ),
            Some(rustls::Error::InvalidMessage(_)) => anyhow!("{server} does not speak TLS; pass --plaintext"),
            _ => anyhow!("cannot reach {server}: {cause}; check --server and --plaintext"),
        }
    }
}
