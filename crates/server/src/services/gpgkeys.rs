//! `gpgkey.GPGKeyService`: the public keys that signatures are checked with.

use serde_json::{Value, json};
use tiphys_object::Fields;
use tiphys_source::{GpgError, PublicKey};
use tiphys_spec::Repositories;

use super::shapes::list_of;
use super::trusted::{Texts, edit_trusted};
use crate::call::{Answer, Call, Handlers, handlers};
use crate::status::{Code, Status};

pub(super) const HANDLERS: Handlers = handlers!("gpgkey.GPGKeyService":
    List => list,
    Get => get,
    Create => create,
    Delete => delete,
);

const RESOURCE: &str = "gpgkeys";
/// All of them have to fit in one ConfigMap.
const MOST_BYTES: usize = 1 << 20;

impl From<GpgError> for Status {
    fn from(error: GpgError) -> Self {
        Code::FailedPrecondition.because(error)
    }
}

fn shown(key: &PublicKey, data: Option<&str>) -> Value {
    let mut shown = json!({"keyID": key.id, "fingerprint": key.fingerprint, "owner": key.owner, "trust": "unknown",
        "subType": key.algorithm});
    data.into_iter().for_each(|data| shown["keyData"] = data.into());
    shown
}

fn is_asked_for(call: &Call, key: &PublicKey) -> bool {
    let asked = call.text("keyID").trim().trim_start_matches("0x");
    [&key.id, &key.fingerprint].iter().any(|it| it.eq_ignore_ascii_case(asked))
}

fn missing() -> Status {
    Code::NotFound.because("no key has this id; give its 16 digits, or its whole fingerprint")
}

async fn list(call: Call) -> Answer {
    call.require(RESOURCE, "get", "")?;
    let config = call.engine().config();
    let keys = match config.repositories.signing_keys() {
        "" => Vec::new(),
        all => call.engine().mirrors().keyring(all).await?.keys().await?,
    };
    Ok(list_of(keys.iter().map(|key| shown(key, None))).into())
}

async fn get(call: Call) -> Answer {
    call.require(RESOURCE, "get", "")?;
    let keyring = call.engine().mirrors().keyring(call.engine().config().repositories.signing_keys()).await?;
    let key = keyring.keys().await?.into_iter().find(|key| is_asked_for(&call, key)).ok_or_else(missing)?;
    Ok(shown(&key, Some(&keyring.export(&key).await?)).into())
}

/// The keys in `text`, each in armour of its own.
async fn split(call: &Call, text: &str) -> Result<Vec<(PublicKey, String)>, Status> {
    let (keyring, mut all) = (call.engine().mirrors().keyring(&tiphys_spec::clean_lines(text)).await?, Vec::new());
    for key in keyring.keys().await? {
        let armour = keyring.export(&key).await?;
        all.push((key, armour));
    }
    Ok(all)
}

async fn create(call: Call) -> Answer {
    call.require(RESOURCE, "create", "")?;
    let text = call.request.text(&["publickey", "keyData"]);
    if text.len() > MOST_BYTES || text.contains("PRIVATE KEY") {
        return Err(Status::invalid("keyData must be public keys only, of 1 MiB at most"));
    }
    let (keys, upsert) = (&split(&call, text).await?, call.flag("upsert"));
    if keys.is_empty() {
        return Err(Status::invalid("keyData holds no public key; give the output of gpg --armor --export"));
    }
    let add = |mut data: Texts| async move {
        let is_new = |(key, _): &&(PublicKey, String)| upsert || !data.contains_key(&key.id);
        let (created, skipped): (Vec<_>, Vec<_>) = keys.iter().partition(is_new);
        data.extend(created.iter().map(|(key, armour)| (key.id.clone(), armour.clone())));
        let created = list_of(created.iter().map(|(key, armour)| shown(key, Some(armour))));
        Ok((data, json!({"created": created, "skipped": Value::from_iter(skipped.iter().map(|(key, _)| &*key.id))})))
    };
    Ok(edit_trusted(call.engine(), Repositories::SIGNING_KEYS, add).await?.into())
}

/// An entry that was written by hand may have any name, and several keys.
async fn delete(call: Call) -> Answer {
    call.require(RESOURCE, "delete", "")?;
    let call = &call;
    let remove = |before: Texts| async move {
        let mut after = Texts::new();
        for (name, text) in &before {
            let (gone, kept): (Vec<_>, Vec<_>) =
                split(call, text).await?.into_iter().partition(|(key, _)| is_asked_for(call, key));
            if gone.is_empty() {
                after.insert(name.clone(), text.clone());
            } else if !kept.is_empty() {
                after.insert(name.clone(), kept.into_iter().map(|(_, armour)| armour).collect());
            }
        }
        if after == before { Err(missing()) } else { Ok((after, json!({}))) }
    };
    Ok(edit_trusted(call.engine(), Repositories::SIGNING_KEYS, remove).await?.into())
}
