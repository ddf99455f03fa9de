//! Replaces a cluster's service account token. The old one is revoked only once the new one works and is stored.

use std::time::Duration;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine as _};
use serde_json::{Value, json};
use tiphys_cluster::{ApiError, Client, Collection};
use tiphys_engine::Engine;
use tiphys_object::Fields;
use tiphys_spec::secret_text;

use super::{Known, check, find};
use crate::call::{Answer, Call};
use crate::services::storage;
use crate::status::{Code, Status};

const TOKEN_TIME: Duration = Duration::from_secs(30);
const BETWEEN_LOOKS: Duration = Duration::from_millis(100);

/// Where a token says that it comes from.
struct Origin {
    namespace: String,
    account: String,
    secret: String,
}

impl Origin {
    fn of(token: &str) -> Option<Self> {
        let claims = BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?;
        let claims: Value = serde_json::from_slice(&claims).ok()?;
        let claim = |name| {
            let text = claims[format!("kubernetes.io/serviceaccount/{name}")].as_str();
            text.filter(|text| !text.is_empty()).map(String::from)
        };
        let (namespace, account) = (claim("namespace")?, claim("service-account.name")?);
        Some(Self { namespace, account, secret: claim("secret.name")? })
    }

    fn collection(&self, plural: &str) -> Collection {
        Collection::new("v1", plural, &self.namespace)
    }
}

pub(super) async fn rotate(call: Call) -> Answer {
    let known = find(&call, &call.request, "update")?;
    let other = "only a bearer token from a service account's Secret can be rotated, and the cluster logs in otherwise";
    let origin = Origin::of(&known.entry.bearer_token()).ok_or_else(|| Status::invalid(other))?;
    let engine = call.engine().clone();
    // A caller who hangs up must not leave two tokens valid.
    let rotation = tokio::spawn(async move { replace(&engine, &known, &origin).await });
    rotation.await.map_err(|error| Code::Internal.because(error))??;
    Ok(json!({}).into())
}

async fn replace(engine: &Engine, known: &Known, origin: &Origin) -> Result<(), Status> {
    let ((old_client, _), secrets) = (check(engine, &known.spec).await?, origin.collection("secrets"));
    let request = json!({"apiVersion": "v1", "kind": "Secret", "type": "kubernetes.io/service-account-token", "metadata": {
        "generateName": format!("{}-token-", origin.account),
        "annotations": {"kubernetes.io/service-account.name": origin.account}}});
    let created = old_client.create_and_read(&secrets, &request).await?;
    let name = created.text(&["metadata", "name"]);
    let adopt = async {
        let mut entry = known.entry.clone();
        entry.set_bearer_token(&token_in(&old_client, &secrets, name).await?);
        let (client, version) = check(engine, &entry.spec()).await?;
        Ok((entry, client, version))
    };
    let (entry, client, version) = match adopt.await {
        Ok(adopted) => adopted,
        Err(error) => {
            let _ = delete(&old_client, &secrets, name).await;
            return Err(error);
        }
    };
    // A write that fails may still have arrived, so from here on the new token stays valid.
    storage::save(engine, known.record(), &entry.0).await?;
    engine.note_cluster(entry.spec(), version);
    let revoke = async {
        relink(&client, origin, name).await?;
        delete(&client, &secrets, &origin.secret).await
    };
    let Origin { namespace, secret, .. } = origin;
    revoke.await.map_err(|error| {
        let task = format!("delete the Secret {namespace}/{secret} in that cluster");
        Code::FailedPrecondition
            .because(format!("the new token is in use, but the old one is still valid: {error}; {task}"))
    })
}

async fn token_in(client: &Client, secrets: &Collection, name: &str) -> Result<String, Status> {
    let wait = async {
        loop {
            match secret_text(&client.get(secrets, name).await?.unwrap_or_default(), "token") {
                token if token.is_empty() => tokio::time::sleep(BETWEEN_LOOKS).await,
                token => return Ok(token),
            }
        }
    };
    let late = |_| Code::DeadlineExceeded.because(format!("the cluster issued no token within {TOKEN_TIME:?}"));
    tokio::time::timeout(TOKEN_TIME, wait).await.map_err(late)?
}

/// Puts the new Secret in the old one's place among the account's own, where `argocd cluster add` looks.
async fn relink(client: &Client, origin: &Origin, name: &str) -> Result<(), ApiError> {
    let accounts = origin.collection("serviceaccounts");
    let account = client.get(&accounts, &origin.account).await?.unwrap_or_default();
    let mut linked = account.items(&["secrets"]).to_vec();
    let Some(old) = linked.iter_mut().find(|it| it["name"] == origin.secret) else { return Ok(()) };
    *old = json!({"name": name});
    let version = account.text(&["metadata", "resourceVersion"]);
    client.edit(&accounts, &origin.account, version, &[("/secrets", linked.into())]).await.map(drop)
}

async fn delete(client: &Client, secrets: &Collection, name: &str) -> Result<(), ApiError> {
    let Some(secret) = client.get(secrets, name).await? else { return Ok(()) };
    let metadata = &secret["metadata"];
    client.delete_exactly(secrets, name, metadata.text(&["uid"]), metadata.text(&["resourceVersion"])).await
}
