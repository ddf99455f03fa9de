//! Commit statuses on GitHub, as an installation of an app.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use quick_cache::sync::Cache;
use reqwest::{Method, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use tiphys_object::Fields;
use tiphys_source::{digest_of, installation_token};
use tiphys_spec::GitHubApp;
use tiphys_template::repository_name;
use tokio::sync::Mutex;

use super::{Service, compact, first_source};
use crate::failure::{Failure, Result};
use crate::http::{Reply, Request, Web};
use crate::wording::Message;

const LONGEST_DESCRIPTION: usize = 140;
const MARGIN: SignedDuration = SignedDuration::from_mins(2);

/// Each installation's token, and when it expires.
pub type Tokens = Cache<[u8; 32], Arc<Mutex<Option<(SecretString, Timestamp)>>>>;

pub struct Status {
    /// As `owner/name`.
    repository: String,
    commit: String,
    body: Value,
}

pub fn compose(message: &Message<'_>) -> Result<Status> {
    let state = message.word("github.status.state")?;
    if !["error", "failure", "pending", "success"].contains(&&*state) {
        return Err("a template must set github.status.state to error, failure, pending or success".into());
    }
    let app = &message.scope.data["app"];
    let result = app.at(&["status", "operationState", "syncResult"]);
    let revision = result.items(&["revisions"]).first().unwrap_or(&result["revision"]);
    let given = |field, usual: &Value| {
        message.word(field).map(|given| if given.is_empty() { usual.text(&[]).to_owned() } else { given })
    };
    let repository = repository_name(&given("github.repoURLPath", &first_source(&app["spec"])["repoURL"])?);
    let commit = given("github.revisionPath", revision)?;
    let is_plain = |part: &str| {
        !part.trim_matches('.').is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
    };
    if !repository.split_once('/').is_some_and(|(owner, name)| is_plain(owner) && is_plain(name)) {
        return Err("the repository's address has no owner and name; set github.repoURLPath".into());
    }
    if !is_plain(&commit) {
        return Err("there is no commit to mark; set github.revisionPath".into());
    }
    // GitHub refuses a description with a character outside the basic plane, such as an emoji.
    let description = message.word("message")?;
    let description = String::from_iter(description.chars().filter(|c| c.len_utf16() == 1).take(LONGEST_DESCRIPTION));
    let body = json!({"state": state, "description": description,
        "context": message.word("github.status.label")?, "target_url": message.word("github.status.targetURL")?});
    Ok(Status { repository, commit, body: compact(body) })
}

pub async fn send(service: &Service, web: &Web, tokens: &Tokens, status: Status) -> Result<()> {
    let Status { repository, commit, body } = status;
    let [id, installation, key, api_url] =
        ["appID", "installationID", "privateKey", "enterpriseBaseURL"].map(|key| service.text(key));
    let app = GitHubApp { id, installation, key: key.into(), api_url };
    let owner = repository.split('/').next().filter(|_| app.installation.is_empty());
    let slot = tokens.get_or_insert_with(&digest_of(&(&app, owner)), || Ok::<_, Failure>(Arc::default()))?;

    let mut grant = slot.lock().await;
    let known = grant.clone().filter(|(_, end)| Timestamp::now().duration_until(*end) > MARGIN);
    let was_known = known.is_some();
    let (token, _) = grant.insert(match known {
        Some(known) => known,
        None => {
            let ask = |method, path: String, proof: SecretString| async move {
                Ok(call(service, web, method, &path, proof.expose_secret(), &json!({})).await?.success()?.json())
            };
            let refuse = |problem| Failure::from(format!("the GitHub App gets no token: {problem}"));
            installation_token(&app, &format!("repos/{repository}/installation"), ask, refuse).await?
        }
    });
    let login = format!("Bearer {}", token.expose_secret());
    drop(grant);

    let path = format!("repos/{repository}/statuses/{commit}");
    let reply = call(service, web, Method::POST, &path, &login, &body).await?;
    if reply.status == StatusCode::UNAUTHORIZED && was_known {
        slot.lock().await.take();
        return Err(Failure::new("the token was revoked".into(), true));
    }
    reply.success().map(drop)
}

async fn call(service: &Service, web: &Web, method: Method, path: &str, login: &str, body: &Value) -> Result<Reply> {
    // An Enterprise server may be named without the path of its API.
    let is_bare = service
        .text("enterpriseBaseURL")
        .parse()
        .is_ok_and(|url: url::Url| url.path() == "/" && !url.host_str().is_some_and(|host| host.starts_with("api.")));
    let path = if is_bare { format!("api/v3/{path}") } else { path.into() };
    let mut request = Request::post(service.below("enterpriseBaseURL", "https://api.github.com", &path)?, body);
    if method == Method::GET {
        request.body.clear();
    }
    request.method = method;
    web.send(&request.with("accept", "application/vnd.github+json")?.with("authorization", login)?).await
}
