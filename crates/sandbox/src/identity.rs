//! Gitea as an OpenID Connect provider, with a client for browsers and one for the CLI.

use std::collections::BTreeMap;

use reqwest::header::{CONTENT_TYPE, COOKIE, LOCATION, SET_COOKIE};
use reqwest::{Certificate, Client, Url, redirect::Policy};
use serde_json::{Value, json};

use crate::{
    Forge, Result,
    error::During,
    net::{block_on, client_builder},
};

/// A running provider. Its one user is [`Forge::USER`], with [`Forge::PASSWORD`].
pub struct IdentityProvider {
    forge: Forge,
    web: Value,
    cli: Value,
}

impl IdentityProvider {
    /// The user's group.
    pub const GROUP: &str = "platform";
    /// The user's address.
    pub const EMAIL: &str = "a@example.com";

    /// Starts one that sends browsers back to one of `callbacks`: the server's `/auth/callback`, and the CLI's.
    pub fn start(callbacks: &[String]) -> Result<Self> {
        let forge = Forge::start_signing_with("RS256")?;
        forge.post("/api/v1/orgs", json!({"username": Self::GROUP}).to_string())?;
        let register = |name: &str, callbacks: &[String], is_confidential: bool| {
            let client = json!({"name": name, "redirect_uris": callbacks, "confidential_client": is_confidential});
            serde_json::from_str(&forge.post("/api/v1/user/applications/oauth2", client.to_string())?)
                .during("register a client")
        };
        let web = register("Tiphys", callbacks, true)?;
        let cli = register("Tiphys CLI", callbacks, false)?;
        Ok(Self { forge, web, cli })
    }

    /// What it is.
    pub fn forge(&self) -> &Forge {
        &self.forge
    }

    /// The value of `oidc.config` for it.
    pub fn config(&self) -> Value {
        json!({
            "name": "Gitea", "issuer": format!("https://{}", self.forge.address()), "rootCA": self.forge.authority(),
            "clientID": self.web["client_id"], "clientSecret": self.web["client_secret"], "cliClientID": self.cli["client_id"],
        })
    }

    /// Does what the user would do at the address of a login, and returns where the provider then sends them.
    pub fn approve(&self, address: &str) -> Result<String> {
        let authority = Certificate::from_pem(self.forge.authority().as_bytes()).during("read a certificate")?;
        let client = client_builder().no_proxy().tls_certs_only([authority]).redirect(Policy::none());
        let mut visit = Visit { client: client.build().during("set up an HTTP client")?, cookies: BTreeMap::new() };
        let address: Url = address.parse().during("read the address of a login")?;
        let at = |path| address.join(path).during("build a request");
        let (login, grant) = (at("/user/login")?, at("/login/oauth/grant")?);
        block_on(async move {
            let page = visit.open(login.clone(), None).await?.1;
            visit.open(login, Some(form(&page, &[("user_name", Forge::USER), ("password", Forge::PASSWORD)]))).await?;
            let (target, page) = match visit.open(address, None).await? {
                (None, page) => visit.open(grant, Some(form(&page, &[("granted", "true")]))).await?,
                approved_before => approved_before,
            };
            target.ok_or(page).during("approve a login")
        })
    }
}

struct Visit {
    client: Client,
    cookies: BTreeMap<String, String>,
}

impl Visit {
    /// Where the reply redirects to, and its text.
    async fn open(&mut self, address: Url, form: Option<String>) -> Result<(Option<String>, String)> {
        let request = match form {
            Some(form) => {
                self.client.post(address).header(CONTENT_TYPE, "application/x-www-form-urlencoded").body(form)
            }
            None => self.client.get(address),
        };
        let cookies = Vec::from_iter(self.cookies.iter().map(|(name, value)| format!("{name}={value}")));
        let reply = request.header(COOKIE, cookies.join("; ")).send().await.during("visit the provider")?;
        let given = reply
            .headers()
            .get_all(SET_COOKIE)
            .iter()
            .filter_map(|it| it.to_str().ok()?.split(';').next()?.split_once('='));
        self.cookies.extend(given.map(|(name, value)| (name.to_owned(), value.to_owned())));
        let target = reply.headers().get(LOCATION).and_then(|it| it.to_str().ok()).map(String::from);
        Ok((target, reply.text().await.during("visit the provider")?))
    }
}

/// The hidden fields of a page's form, and those that the user fills in.
fn form(page: &str, typed: &[(&str, &str)]) -> String {
    let hidden = page.split("<input type=\"hidden\" name=\"").skip(1).filter_map(|input| {
        let (name, rest) = input.split_once("\" value=\"")?;
        Some((name, rest.split_once('"')?.0))
    });
    url::form_urlencoded::Serializer::new(String::new()).extend_pairs(hidden).extend_pairs(typed).finish()
}
