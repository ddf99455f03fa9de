//! Applying and deleting managed objects. No error's text holds a value of a Secret.

use std::sync::Arc;
use std::time::Duration;

use http::Method;
use serde_json::{Value, json};
use tiphys_diff::{MANAGER, Receipt, Rules};
use tiphys_object::{Fields, ObjectKey, redact};
use tiphys_plan::{Immutable, Live, Target, Way};
use tiphys_spec::{Propagation, names};
use tokio::time::{Instant, sleep, timeout};

use crate::client::{Call, JSON};
use crate::cluster::Source;
use crate::{ApiError, Client, Cluster, Collection, Refusal};

const MOST_CONFLICTS: usize = 10;
/// How long after a definition changed the server may still judge objects by the old one.
const SCHEMA_LAG: Duration = Duration::from_secs(3);
const ESTABLISH_TIME: Duration = Duration::from_secs(20);
const WATCH_LAG: Duration = Duration::from_secs(5);
const VANISH_TIME: Duration = Duration::from_secs(120);
const POLL: Duration = Duration::from_millis(100);

/// One write of a manifest.
#[derive(Clone, Copy)]
pub struct Apply<'a> {
    /// The manifest.
    pub target: &'a Target,
    /// The object that was planned on.
    pub live: Option<&'a Live>,
    /// How it is compared.
    pub rules: &'a Rules,
    /// How it is written.
    pub way: Way,
    /// Ask the server, and store nothing.
    pub dry_run: bool,
}

/// What the server made of a manifest.
pub struct Applied {
    /// The object as it is now, or would be. A dry run of a recreation has none.
    pub object: Option<Value>,
    /// What the reply shows about the server's own changes.
    pub receipt: Receipt,
    /// The old object was deleted first.
    pub recreated: bool,
}

/// What came of a deletion.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Removal {
    /// The object is gone or going.
    Done,
    /// The object changed after it was planned on, and was left alone.
    Changed,
}

/// An apply in progress.
struct Writer<'a> {
    cluster: &'a Cluster,
    client: &'a Client,
    apply: Apply<'a>,
    collection: Collection,
    desired: &'a Value,
}

impl Cluster {
    /// Makes the live object follow the manifest. `client` is this cluster's, as whoever is to write.
    pub async fn apply(self: &Arc<Self>, client: &Client, apply: Apply<'_>) -> Result<Applied, ApiError> {
        let Target { key, version, .. } = apply.target;
        if !apply.dry_run {
            self.await_definition(key, version).await?;
        }
        let desired = apply.target.body.unpack();
        let writer =
            Writer { cluster: self, client, apply, collection: self.collection(key, version)?, desired: &desired };
        let live = apply.live.map(Live::body).filter(Value::is_object);
        let (object, recreated) = writer.run(live.clone()).await.map_err(|error| {
            let message =
                [Some(&desired), live.as_ref()].into_iter().flatten().fold(error.message, |text, of| redact(&text, of));
            ApiError { message, ..error }
        })?;
        if key.kind.kind == "CustomResourceDefinition" && !apply.dry_run {
            *self.schema_changed.lock() = Some(Instant::now());
        }
        let receipt = object.as_ref().map(|reply| Receipt::of_apply(&desired, reply, apply.rules)).unwrap_or_default();
        Ok(Applied { object, receipt, recreated })
    }

    /// Deletes exactly the state that `live` shows, and returns once the store knows.
    pub async fn delete(&self, client: &Client, live: &Live, propagation: Propagation) -> Result<Removal, ApiError> {
        let preconditions = json!({"uid": live.uid, "resourceVersion": live.resource_version});
        self.remove(client, live, propagation, preconditions).await
    }

    /// Releases a hook and deletes it, in whatever state it is.
    pub async fn discard(&self, client: &Client, hook: &Live, propagation: Propagation) -> Result<(), ApiError> {
        if hook.is_held() {
            self.release(client, hook).await?;
        }
        self.remove(client, hook, propagation, json!({"uid": hook.uid})).await.map(drop)
    }

    /// Lets go of a hook that was held until its outcome had been recorded.
    pub async fn release(&self, client: &Client, live: &Live) -> Result<(), ApiError> {
        let collection = self.collection(&live.key, &live.version)?;
        let mut object = live.body();
        for _ in 0..MOST_CONFLICTS {
            let finalizers =
                object.items(&["metadata", "finalizers"]).iter().filter(|name| *name != names::HOOK_FINALIZER);
            let version = object.text(&["metadata", "resourceVersion"]);
            let patch = json!({"metadata": {"resourceVersion": version, "finalizers": finalizers.collect::<Vec<_>>()}});
            match client.patch(&collection, &live.key.name, &patch).await {
                Ok(reply) => {
                    let metadata = &reply["metadata"];
                    if metadata["deletionTimestamp"].is_string() && metadata.items(&["finalizers"]).is_empty() {
                        self.evict(live);
                    } else {
                        self.admit(&live.key.kind, &live.version, &reply.to_string(), Source::Reply);
                    }
                    break;
                }
                Err(error) if !matches!(error.refusal, Refusal::Conflict | Refusal::NotFound) => return Err(error),
                Err(_) => match self.reload(&live.key, &live.version).await?.filter(|fresh| fresh.uid == live.uid) {
                    Some(fresh) => object = fresh.body(),
                    None => break,
                },
            }
        }
        Ok(())
    }

    async fn remove(
        &self,
        client: &Client,
        live: &Live,
        propagation: Propagation,
        preconditions: Value,
    ) -> Result<Removal, ApiError> {
        let collection = self.collection(&live.key, &live.version)?;
        let options = json!({"propagationPolicy": format!("{propagation:?}"), "preconditions": preconditions});
        let removal =
            match client.send(Call::new(Method::DELETE, &collection, &live.key.name).sending(JSON, &options)).await {
                Err(error) if error.refusal == Refusal::Conflict => Removal::Changed,
                Err(error) if error.refusal != Refusal::NotFound => return Err(error),
                _ => Removal::Done,
            };
        let going =
            || self.store().get_in(&live.key, &live.version).is_none_or(|held| held.uid != live.uid || held.deleting);
        if removal == Removal::Changed || timeout(WATCH_LAG, self.until(going)).await.is_err() {
            self.reload(&live.key, &live.version).await?;
        }
        Ok(removal)
    }

    /// A kind whose definition was just applied is served a moment later.
    async fn await_definition(self: &Arc<Self>, key: &ObjectKey, version: &str) -> Result<(), ApiError> {
        while !self.discovery().serves(&key.kind, version) {
            self.rediscover().await?;
            if self.discovery().serves(&key.kind, version) || !self.schema_changed_within(ESTABLISH_TIME) {
                break;
            }
            sleep(POLL).await;
        }
        Ok(())
    }

    fn schema_changed_within(&self, time: Duration) -> bool {
        self.schema_changed.lock().is_some_and(|changed| changed.elapsed() < time)
    }
}

impl Writer<'_> {
    /// Returns the server's reply, and whether the object was recreated.
    async fn run(&self, mut live: Option<Value>) -> Result<(Option<Value>, bool), ApiError> {
        let Apply { target, way, .. } = self.apply;
        if let Some(old) = self.apply.live.filter(|_| way.always_recreate) {
            self.check_creatable().await?;
            return self.recreate(old).await;
        }
        let began = Instant::now();
        let mut conflicts = 0;
        let error = loop {
            let old_schema = !target.key.kind.is_built_in()
                && began.elapsed() < SCHEMA_LAG
                && self.cluster.schema_changed_within(SCHEMA_LAG);
            let Err(error) = self.write(live.as_ref(), old_schema).await.map(|reply| live = Some(reply)) else {
                return Ok((live, false));
            };
            match error.refusal {
                Refusal::Conflict if conflicts < MOST_CONFLICTS => conflicts += 1,
                Refusal::Malformed | Refusal::Invalid | Refusal::NotFound if old_schema && !self.apply.dry_run => {
                    sleep(POLL).await
                }
                _ => break error,
            }
            live = self.cluster.reload(&target.key, &target.version).await?.map(|fresh| fresh.body());
        };
        let Some(old) = self.apply.live.filter(|_| error.refusal == Refusal::Invalid) else { return Err(error) };
        if self.check_creatable().await.is_err() {
            return Err(error);
        }
        let hint = match way.immutable {
            Immutable::Recreate => return self.recreate(old).await,
            Immutable::Fail => {
                "to delete and recreate it in such a case, set the sync option Recreate=OnImmutableChange"
            }
            Immutable::Protect => "it is never recreated, since data would go with it",
        };
        Err(ApiError { message: format!("{} (this change cannot be made in place; {hint})", error.message), ..error })
    }

    async fn write(&self, live: Option<&Value>, old_schema: bool) -> Result<Value, ApiError> {
        let Apply { target, rules, way, dry_run, .. } = self.apply;
        let bad_rule =
            |error: tiphys_diff::RuleError| ApiError { refusal: Refusal::Denied, message: error.to_string() };
        let mut write = tiphys_diff::prepare(self.desired, live.unwrap_or_default(), rules).map_err(bad_rule)?;
        let mut version = live.unwrap_or_default().at(&["metadata", "resourceVersion"]).clone();
        if way.replace {
            return self.store_whole(write.body, &version, |body| body).await;
        }
        let mut owned = None;
        if let Some(first) = write.first.filter(|_| !dry_run) {
            let call = Call::new(Method::PUT, &self.collection, &target.key.name).sending(JSON, &first);
            let reply = self.client.json(call.with("fieldManager", MANAGER)).await?;
            version = reply.at(&["metadata", "resourceVersion"]).clone();
            owned = Some(reply);
        }
        if write.guarded && !version.is_null() {
            write.body.put(&["metadata", "resourceVersion"], version.clone());
        }
        let mut outcome = self.server_side(&write.body).await;
        // Only server-side apply refuses a null in a custom resource's field that may not be null.
        if outcome.as_ref().is_err_and(|error| error.refusal == Refusal::Invalid)
            && tiphys_diff::strip_nulls(&mut write.body)
        {
            outcome = self.server_side(&write.body).await;
        }
        match outcome {
            // Repeated list keys and unknown fields stop an apply, though the API itself takes them.
            Err(error) if error.refusal == Refusal::Malformed && (dry_run || !old_schema) => {
                write.body.pull(&["metadata", "resourceVersion"]);
                let merge = |body| match owned.as_ref().or(live) {
                    Some(live) => tiphys_diff::merge(&body, live, rules),
                    None => body,
                };
                self.store_whole(write.body, &version, merge).await
            }
            outcome => outcome,
        }
    }

    async fn server_side(&self, body: &Value) -> Result<Value, ApiError> {
        let call = Call::new(Method::PATCH, &self.collection, &self.apply.target.key.name);
        self.send(call.sending("application/apply-patch+yaml", body).with("force", true)).await
    }

    /// Creates or updates the object as client-side apply would leave it, so that a later removal is noticed.
    async fn store_whole(
        &self,
        mut body: Value,
        version: &Value,
        finish: impl FnOnce(Value) -> Value,
    ) -> Result<Value, ApiError> {
        tiphys_diff::record_last_applied(&mut body);
        let mut body = finish(body);
        let call = if version.is_null() {
            Call::new(Method::POST, &self.collection, "")
        } else {
            body.put(&["metadata", "resourceVersion"], version.clone());
            Call::new(Method::PUT, &self.collection, &self.apply.target.key.name)
        };
        self.send(call.sending(JSON, &body).with("fieldValidation", self.validation())).await
    }

    fn validation(&self) -> &'static str {
        if self.apply.way.validate { "Strict" } else { "Ignore" }
    }

    async fn send(&self, call: Call<'_>) -> Result<Value, ApiError> {
        let Apply { target, dry_run, .. } = self.apply;
        let reply = self.client.send(call.with("fieldManager", MANAGER).dry_run(dry_run)).await?;
        if !dry_run {
            self.cluster.admit(&target.key.kind, &target.version, &String::from_utf8_lossy(&reply), Source::Reply);
        }
        serde_json::from_slice(&reply).map_err(|error| crate::client::unreadable(&error))
    }

    /// The server validates a new object before it notices that the name is taken.
    async fn check_creatable(&self) -> Result<(), ApiError> {
        let call = Call::new(Method::POST, &self.collection, "").sending(JSON, self.desired).dry_run(true);
        match self.client.send(call.with("fieldValidation", self.validation())).await {
            Err(error) if error.refusal != Refusal::Conflict => Err(error),
            _ => Ok(()),
        }
    }

    async fn recreate(&self, old: &Live) -> Result<(Option<Value>, bool), ApiError> {
        if self.apply.dry_run {
            return Ok((None, true));
        }
        self.cluster.remove(self.client, old, self.apply.way.propagation, json!({"uid": old.uid})).await?;
        let gone = || self.cluster.store().get_in(&old.key, &old.version).is_none_or(|held| held.uid != old.uid);
        if timeout(VANISH_TIME, self.cluster.until(gone)).await.is_err() {
            let message =
                format!("it was deleted to be recreated, but a finalizer still holds it after {VANISH_TIME:?}");
            return Err(ApiError { refusal: Refusal::Denied, message });
        }
        Ok((Some(self.write(None, false).await?), true))
    }
}
