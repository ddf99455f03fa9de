//! `certificate.CertificateService`: the SSH host keys and TLS certificates that repositories are recognised by.

mod ssh;
mod tls;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tiphys_object::Fields;
use tiphys_spec::{Repositories, glob};

use self::ssh::HostKey;
use super::shapes::list_of;
use super::storage::require_same;
use super::trusted::{Texts, edit_trusted};
use crate::call::{Answer, Call, Handlers, handlers};
use crate::status::Status;

pub(super) const HANDLERS: Handlers = handlers!("certificate.CertificateService":
    ListCertificates => list,
    CreateCertificate => create,
    DeleteCertificate => delete,
);

const RESOURCE: &str = "certificates";
const SSH: &str = "ssh";
const TLS: &str = "https";
/// The one key of the ConfigMap with host keys.
const HOSTS_FILE: &str = "ssh_known_hosts";

fn item(host: &str, kind: &str, subtype: &str, info: &str, data: Option<&str>) -> Value {
    let data = data.map(|data| BASE64_STANDARD.encode(data));
    json!({"serverName": host, "certType": kind, "certSubType": subtype, "certInfo": info, "certData": data})
}

fn selects(call: &Call, kind: &str, host: &str, subtype: Option<&str>) -> bool {
    let fits = |field, value| ["", "*", value].contains(&call.text(field));
    // Brackets are part of `[host]:port`.
    let pattern = call.text("hostNamePattern").replace('[', "\\[");
    fits("certType", kind)
        && subtype.is_none_or(|subtype| fits("certSubType", subtype))
        && (pattern.is_empty() || glob::matches(&pattern, host))
}

fn selected_key<'a>(call: &Call, line: &'a str) -> Option<HostKey<'a>> {
    HostKey::read(line).filter(|key| selects(call, SSH, key.hosts, Some(key.algorithm)))
}

fn shown_key(key: &HostKey<'_>) -> Value {
    item(key.hosts, SSH, key.algorithm, &format!("SHA256:{}", key.fingerprint()), None)
}

fn shown_certificates(host: &str, text: &str) -> Vec<Value> {
    let unreadable = || vec![item(host, TLS, "invalid", "it is not a certificate in PEM", None)];
    let shown = |it: &tls::Certificate| item(host, TLS, it.algorithm, &it.subject, None);
    tls::read(text).map_or_else(unreadable, |all| all.iter().map(shown).collect())
}

fn lines(data: &Texts) -> impl Iterator<Item = &str> {
    data.get(HOSTS_FILE).into_iter().flat_map(|text| text.lines())
}

fn with_lines(mut data: Texts, lines: Vec<String>) -> Texts {
    if !self::lines(&data).eq(&lines) {
        data.insert(HOSTS_FILE.into(), lines.iter().flat_map(|line| [line, "\n"]).collect());
    }
    data
}

async fn list(call: Call) -> Answer {
    call.require(RESOURCE, "get", "")?;
    let config = call.engine().config();
    let (hosts, authorities) = (config.trusted(Repositories::KNOWN_HOSTS), config.trusted(Repositories::AUTHORITIES));
    let keys = lines(&hosts).filter_map(|line| selected_key(&call, line)).map(|key| shown_key(&key));
    let authorities = authorities.iter().filter(|(host, _)| selects(&call, TLS, host, None));
    Ok(list_of(keys.chain(authorities.flat_map(|(host, text)| shown_certificates(host, text)))).into())
}

async fn create(call: Call) -> Answer {
    call.require(RESOURCE, "create", "")?;
    let (mut new_lines, mut bundles) = (Vec::new(), Vec::new());
    for (index, given) in call.request.items(&["certificates", "items"]).iter().enumerate() {
        let invalid = |cause: &str| Status::invalid(format!("certificates.items[{index}]: {cause}"));
        let data = BASE64_STANDARD.decode(given.text(&["certData"])).map_err(|_| invalid("certData is not base64"))?;
        let (host, data) = (given.text(&["serverName"]).trim(), String::from_utf8_lossy(&data));
        match given.text(&["certType"]) {
            SSH => new_lines.push(ssh::line(host, given.text(&["certSubType"]), &data).map_err(invalid)?),
            TLS if host.is_empty() || !host.chars().all(|it| it.is_ascii_alphanumeric() || "-._".contains(it)) => {
                return Err(invalid("serverName must be a host's name, without a scheme or port"));
            }
            TLS => {
                bundles.push((host, tls::read(&data).ok_or_else(|| invalid("certData is not certificates in PEM"))?))
            }
            _ => return Err(invalid("certType must be ssh or https")),
        }
    }
    let (engine, upsert, new_lines, bundles) = (call.engine(), call.flag("upsert"), &new_lines, &bundles);
    // A request is refused as a whole, so the second part is tried before the first is written.
    add_certificates(engine.config().trusted(Repositories::AUTHORITIES), bundles, upsert)?;
    let add = |data| async move { add_keys(data, new_lines, upsert) };
    let keys = edit_trusted(engine, Repositories::KNOWN_HOSTS, add).await?;
    let add = |data| async move { add_certificates(data, bundles, upsert) };
    Ok(list_of(keys.into_iter().chain(edit_trusted(engine, Repositories::AUTHORITIES, add).await?)).into())
}

fn add_keys(data: Texts, new_lines: &[String], upsert: bool) -> Result<(Texts, Vec<Value>), Status> {
    let (mut all, mut added): (Vec<_>, _) = (lines(&data).map(String::from).collect(), Vec::new());
    for (line, key) in new_lines.iter().filter_map(|line| Some((line, HostKey::read(line)?))) {
        let rivals = || all.iter().filter_map(|line| HostKey::read(line)).filter(|other| other.rivals(&key));
        if rivals().any(|other| other.key == key.key) {
            continue;
        }
        let differences = Vec::from_iter(rivals().next().map(|_| "certData".into()));
        require_same(&format!("{} key of {}", key.algorithm, key.hosts), &differences, upsert)?;
        all.retain(|line| HostKey::read(line).is_none_or(|other| !other.rivals(&key)));
        all.push(line.clone());
        added.push(item(key.hosts, SSH, key.algorithm, &key.fingerprint(), Some(key.encoded)));
    }
    Ok((with_lines(data, all), added))
}

fn add_certificates(
    mut data: Texts,
    bundles: &[(&str, Vec<tls::Certificate>)],
    upsert: bool,
) -> Result<(Texts, Vec<Value>), Status> {
    let mut added = Vec::new();
    for (host, bundle) in bundles {
        let stored = data.get(*host).map(|text| tls::read(text));
        if stored.as_ref().is_some_and(|stored| stored.as_ref() == Some(bundle)) {
            continue;
        }
        require_same(&format!("certificate of {host}"), &Vec::from_iter(stored.map(|_| "certData".into())), upsert)?;
        data.insert((*host).into(), bundle.iter().map(|it| &*it.pem).collect());
        added.extend(bundle.iter().map(|it| item(host, TLS, it.algorithm, &it.subject, Some(&it.pem))));
    }
    Ok((data, added))
}

async fn delete(call: Call) -> Answer {
    call.require(RESOURCE, "delete", "")?;
    if call.text("hostNamePattern").is_empty() {
        return Err(Status::invalid("hostNamePattern is missing; give * to remove those of every host"));
    }
    let call = &call;
    let remove_keys = |data: Texts| async move {
        let removed: Vec<_> =
            lines(&data).filter_map(|line| selected_key(call, line)).map(|it| shown_key(&it)).collect();
        let kept = lines(&data).filter(|line| selected_key(call, line).is_none()).map(String::from).collect();
        Ok((with_lines(data, kept), removed))
    };
    let remove_certificates = |data: Texts| async move {
        let (removed, kept): (Texts, Texts) = data.into_iter().partition(|(host, _)| selects(call, TLS, host, None));
        Ok((kept, removed.iter().flat_map(|(host, text)| shown_certificates(host, text)).collect::<Vec<_>>()))
    };
    let keys = edit_trusted(call.engine(), Repositories::KNOWN_HOSTS, remove_keys).await?;
    let certificates = edit_trusted(call.engine(), Repositories::AUTHORITIES, remove_certificates).await?;
    Ok(list_of(keys.into_iter().chain(certificates)).into())
}
