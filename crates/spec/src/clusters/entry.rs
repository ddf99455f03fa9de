//! The Secret of a cluster, as the API shows and edits it.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};
use tiphys_object::{Fields, is_copy_annotation};

use crate::secret::{MANAGED_BY, texts};
use crate::{ClusterSpec, Diverted, SecretRecord, names, without_login};

const TLS: &str = "tlsClientConfig";
const AWS: &str = "awsAuthConfig";
const EXEC: &str = "execProviderConfig";
const PROXY: &str = "proxyUrl";
const AUTHORITY: &str = "tlsClientConfig.caData";
const INSECURE: &str = "tlsClientConfig.insecure";
/// Each of these is a whole login, and is never shown.
const SECRETS: [&str; 4] = ["password", "bearerToken", EXEC, "tlsClientConfig.keyData"];
const LOGIN_PARTS: [&str; 3] = ["username", "tlsClientConfig.certData", AWS];
const SETTINGS: [&str; 4] = [PROXY, "disableCompression", INSECURE, "tlsClientConfig.serverName"];

/// Labels and annotations that are no part of the cluster. Some are a tool's copy of the whole Secret.
fn is_unshown(key: &str) -> bool {
    [names::SECRET_TYPE, MANAGED_BY].contains(&key) || is_copy_annotation(key)
}

/// Those that programs write, and that stay unless a request names them.
const BOOKKEEPING: [&str; 4] = [names::REFRESH, names::KUBERNETES_VERSION, names::TRACKING_ID, names::INSTALLATION_ID];

/// The fields of `config` that are set, with those of its TLS section under `tlsClientConfig.field`.
type Config = BTreeMap<String, Value>;

fn known_fields() -> impl Iterator<Item = &'static str> {
    SECRETS.into_iter().chain(LOGIN_PARTS).chain(SETTINGS).chain([AUTHORITY])
}

fn flatten(config: &Value) -> Config {
    let mut flat = Config::new();
    let mut add = |name: String, mut value: Value| {
        value.as_object_mut().into_iter().for_each(|section| section.retain(|_, inner| is_set(inner)));
        let known = known_fields().find(|known| known.eq_ignore_ascii_case(&name));
        flat.extend(is_set(&value).then(|| (known.map_or(name, String::from), value)));
    };
    for (name, value) in config.as_object().into_iter().flatten() {
        match value.as_object().filter(|_| name.eq_ignore_ascii_case(TLS)) {
            Some(tls) => tls.iter().for_each(|(name, value)| add(format!("{TLS}.{name}"), value.clone())),
            None => add(name.clone(), value.clone()),
        }
    }
    flat
}

fn nest(flat: Config) -> Value {
    let mut config = json!({TLS: {"insecure": false}});
    for (name, value) in flat {
        match name.strip_prefix("tlsClientConfig.") {
            Some(inner) => config.put(&[TLS, inner], value),
            None => config.put(&[&name], value),
        }
    }
    config
}

fn shown_proxy(config: &Config) -> Option<Value> {
    config.get(PROXY).map(|proxy| without_login(proxy.text(&[])).into())
}

/// A Secret of the type `cluster`.
#[derive(Clone, PartialEq, Eq)]
pub struct ClusterEntry(pub SecretRecord);

impl ClusterEntry {
    /// The type of its Secret.
    pub const CLUSTER: &str = "cluster";
    /// What an update can change.
    pub const FIELDS: [&str; 8] =
        ["name", "namespaces", "config", "shard", "clusterResources", "labels", "annotations", "project"];

    /// A cluster with nothing but its address.
    pub fn new(server: &str) -> Self {
        let place = without_login(server).to_lowercase();
        let host = crate::repo_url::host(&place).replace(|it: char| !it.is_ascii_alphanumeric() && it != '.', "-");
        let host = host.trim_matches(['-', '.']);
        let mut record = SecretRecord::new(Self::CLUSTER, &format!("cluster-{host}"), server);
        record.set("server", server.trim_end_matches('/'));
        record.set("config", &nest(Config::new()).to_string());
        Self(record)
    }

    /// The controller's own cluster, where no Secret describes it.
    pub fn local() -> Self {
        let mut local = Self::new(names::IN_CLUSTER_SERVER);
        local.0.set("name", names::IN_CLUSTER_NAME);
        local
    }

    /// What the controller makes of it.
    pub fn spec(&self) -> Arc<ClusterSpec> {
        ClusterSpec::read(&self.0.object()).into()
    }

    fn config(&self) -> Config {
        flatten(&serde_json::from_str(&self.0.word("config")).unwrap_or_default())
    }

    fn set_config(&mut self, config: Config) {
        if config != self.config() {
            self.0.set("config", &nest(config).to_string());
        }
    }

    /// Its token, or nothing.
    pub fn bearer_token(&self) -> String {
        self.config().get("bearerToken").map_or("", |token| token.text(&[])).trim().into()
    }

    /// Makes `token` its login. A client certificate would be used instead, so that goes.
    pub fn set_bearer_token(&mut self, token: &str) {
        let mut config = self.config();
        config.retain(|field, _| !matches!(&**field, "tlsClientConfig.certData" | "tlsClientConfig.keyData"));
        config.insert("bearerToken".into(), token.into());
        self.set_config(config);
    }

    /// Asks for a new connection, with `time` in RFC 3339.
    pub fn request_refresh(&mut self, time: String) {
        self.0.annotations.insert(names::REFRESH.into(), time);
    }

    /// Whether it logs in through a program, and that, or where its result goes, is not as in `before`.
    pub fn runs_another_program(&self, before: Option<&Self>) -> bool {
        let (now, before) = (self.config(), before.map(Self::config).unwrap_or_default());
        [AWS, EXEC].iter().any(|field| now.contains_key(*field))
            && [AWS, EXEC, PROXY].iter().any(|field| now.get(*field) != before.get(*field))
    }

    /// The fields that hold no credential. Empty ones are left out.
    pub fn shown(&self) -> Value {
        let (spec, mut config) = (self.spec(), self.config());
        config.extend(shown_proxy(&config).map(|proxy| (PROXY.into(), proxy)));
        config.retain(|field, _| field == AWS || SETTINGS.contains(&&**field));
        let visible = |all: &BTreeMap<String, String>| {
            Value::from_iter(
                all.iter().filter(|(key, _)| !is_unshown(key)).map(|(key, text)| (key.clone(), text.clone())),
            )
        };
        let refreshed = self.0.annotations.get(names::REFRESH).and_then(|time| time.parse::<jiff::Timestamp>().ok());
        let optional = json!({
            "namespaces": spec.namespaces, "clusterResources": spec.cluster_resources, "project": spec.project,
            "shard": self.0.word("shard").parse::<i64>().ok(), "refreshRequestedAt": refreshed,
            "labels": visible(&self.0.labels), "annotations": visible(&self.0.annotations),
        });
        let mut shown = json!({"server": without_login(&spec.server), "name": spec.name, "config": nest(config)});
        for (field, value) in optional.as_object().into_iter().flatten().filter(|(_, value)| is_set(value)) {
            shown[field] = value.clone();
        }
        shown
    }

    /// Takes `fields`, which are among [`Self::FIELDS`], from `request`.
    ///
    /// With `keeps`, the parts of `config` that [`Self::shown`] leaves out stay unless the request replaces them.
    pub fn edit(&mut self, request: &Value, fields: &[&str], keeps: bool) -> Result<(), Diverted> {
        for &field in fields {
            let given = &request[field];
            match field {
                "config" => self.edit_config(flatten(given), keeps)?,
                "labels" => replace_shown(&mut self.0.labels, given),
                "annotations" => replace_shown(&mut self.0.annotations, given),
                "namespaces" => {
                    let (mut edited, listed) = (self.clone(), given.items(&[]).iter().filter_map(Value::as_str));
                    edited.0.set(field, &listed.collect::<Vec<_>>().join(","));
                    if edited.spec().namespaces != self.spec().namespaces {
                        *self = edited;
                    }
                }
                "clusterResources" if self.spec().cluster_resources == (*given == true) => {}
                _ if *given == true || given.is_number() => self.0.set(field, &given.to_string()),
                _ => self.0.set(field, given.text(&[]).trim()),
            }
        }
        Ok(())
    }

    fn edit_config(&mut self, mut given: Config, keeps: bool) -> Result<(), Diverted> {
        let stored = self.config();
        let is_new = |field: &str| given.contains_key(field) && given.get(field) != stored.get(field);
        let keeps_login = keeps && !is_new(AWS) && !SECRETS.iter().any(|field| given.contains_key(*field));
        let keeps_proxy = keeps && given.get(PROXY) == shown_proxy(&stored).as_ref();
        if keeps_login && !keeps_proxy && is_new(PROXY) && SECRETS.iter().any(|field| stored.contains_key(*field)) {
            return Err(Diverted(PROXY));
        }
        // Argo CD refuses an authority together with `insecure`.
        let keeps_authority = keeps && !is_new(INSECURE);
        given.retain(|field, _| known_fields().any(|known| known == field) && !(keeps_proxy && field == PROXY));
        let mut config = stored;
        config.retain(|field, _| match &**field {
            PROXY => keeps_proxy,
            AUTHORITY => keeps_authority,
            field if SECRETS.contains(&field) || LOGIN_PARTS.contains(&field) => keeps_login,
            field => !SETTINGS.contains(&field),
        });
        config.extend(given);
        self.set_config(config);
        Ok(())
    }
}

fn is_set(value: &Value) -> bool {
    ![json!(null), json!(""), json!(false), json!({}), json!([])].contains(value)
}

fn replace_shown(stored: &mut BTreeMap<String, String>, given: &Value) {
    stored.retain(|key, _| is_unshown(key) || BOOKKEEPING.contains(&&**key));
    stored.extend(texts(given).into_iter().filter(|(key, _)| !is_unshown(key)));
}
