//! The Secrets behind repositories and clusters.
//!
//! They are read from the engine's configuration. A write replaces only the version that the caller was judged on, and
//! returns once the engine has seen it.

use std::time::Duration;

use serde_json::{Value, json};
use tiphys_cluster::Collection;
use tiphys_engine::{Attempt, Config, Engine};
use tiphys_object::{Fields, redact};
use tiphys_spec::{Diverted, SecretRecord, names};

use crate::status::{Code, Status};

const CATCH_UP: Duration = Duration::from_secs(5);

impl From<Diverted> for Status {
    fn from(error: Diverted) -> Self {
        Self::invalid(error)
    }
}

/// What a policy calls a repository or cluster.
pub(super) fn scoped(project: &str, address: &str) -> String {
    if project.is_empty() { address.into() } else { format!("{project}/{address}") }
}

/// With a slash, a project could pass for another in [`scoped`].
pub(super) fn check_place(field: &str, address: &str, project: &str) -> Result<(), Status> {
    if address.is_empty() || address.contains(|it: char| it.is_control()) {
        return Err(Status::invalid(format!("{field} must be an address on one line")));
    }
    if project.contains('/') { Err(Status::invalid("project is not a project's name")) } else { Ok(()) }
}

pub(super) fn connection_state(attempt: Option<&Attempt>, otherwise: &str) -> Value {
    let (status, message) = match attempt.map(|it| &it.outcome) {
        Some(Ok(())) => ("Successful", ""),
        Some(Err(cause)) => ("Failed", &**cause),
        None => ("Unknown", otherwise),
    };
    json!({"status": status, "message": message, "attemptedAt": attempt.map(|it| it.at)})
}

/// Whether an object has been read from the API, and so lacks its credentials.
pub(super) fn was_read(object: &Value) -> bool {
    [object, &object["info"]].iter().any(|it| !it.text(&["connectionState", "status"]).is_empty())
}

/// Refuses to create what exists in another form.
pub(super) fn require_same(what: &str, differences: &[String], upsert: bool) -> Result<(), Status> {
    if upsert || differences.is_empty() {
        return Ok(());
    }
    let keys = differences.join(", ");
    Err(Status::invalid(format!("the existing {what} is different in {keys}; use the upsert flag to replace it")))
}

/// The Secrets of one type, by name.
pub(super) fn secrets_of<'a>(config: &'a Config, secret_type: &'a str) -> impl Iterator<Item = SecretRecord> + 'a {
    let secrets = config.secrets.values().map(|packed| packed.unpack());
    secrets.filter(move |it| it.label(names::SECRET_TYPE) == Some(secret_type)).map(|it| SecretRecord::read(&it))
}

fn record_in(config: &Config, name: &str) -> Option<SecretRecord> {
    config.secrets.get(name).map(|packed| SecretRecord::read(&packed.unpack()))
}

fn secrets(engine: &Engine) -> Collection {
    Collection::new("v1", "secrets", engine.namespace())
}

pub(super) async fn catch_up(engine: &Engine, has_arrived: impl Fn(&Config) -> bool) {
    let mut config = engine.follow_config();
    let _ = tokio::time::timeout(CATCH_UP, async { config.wait_for(|it| has_arrived(it)).await.is_ok() }).await;
}

/// The `metadata` of the Secret, unless that is no longer `record`.
async fn unchanged(engine: &Engine, record: &SecretRecord) -> Result<Value, Status> {
    let live = engine.client().get(&secrets(engine), &record.name).await?;
    let live = live.filter(|live| SecretRecord::read(live) == *record);
    let changed = || Code::Aborted.because("its Secret has just changed; try again");
    Ok(live.ok_or_else(changed)?["metadata"].take())
}

/// Stores `after` in the place of `before`, or as a new Secret.
pub(super) async fn save(engine: &Engine, before: Option<&SecretRecord>, after: &SecretRecord) -> Result<(), Status> {
    let mut after = after.clone();
    let outcome = match before {
        Some(before) if *before == after => return Ok(()),
        Some(before) => {
            let mut patch = after.patch_from(before);
            patch["metadata"]["resourceVersion"] = unchanged(engine, before).await?["resourceVersion"].take();
            engine.client().patch(&secrets(engine), &after.name, &patch).await
        }
        None => {
            // A Secret that has moved to another project keeps its name.
            let (config, usual) = (engine.config(), after.name.clone());
            for number in 2.. {
                match record_in(&config, &after.name) {
                    Some(other) if !other.describes_the_same(&after) => after.name = format!("{usual}-{number}"),
                    _ => break,
                }
            }
            engine.client().create_and_read(&secrets(engine), &after.object()).await
        }
    };
    let hidden = |status: Status| status.code.because(redact(&status.message, &after.object()));
    outcome.map_err(|error| hidden(error.into()))?;
    catch_up(engine, |config| record_in(config, &after.name).as_ref() != before).await;
    Ok(())
}

pub(super) async fn remove(engine: &Engine, record: &SecretRecord) -> Result<(), Status> {
    let metadata = unchanged(engine, record).await?;
    let (uid, version) = (metadata.text(&["uid"]), metadata.text(&["resourceVersion"]));
    engine.client().delete_exactly(&secrets(engine), &record.name, uid, version).await?;
    catch_up(engine, |config| !config.secrets.contains_key(&*record.name)).await;
    Ok(())
}
