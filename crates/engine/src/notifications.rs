//! Brings the notifier its configuration and every version of the Applications that it cares for.

mod subject;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures::future::OptionFuture;
use serde_json::Value;
use tiphys_cluster::Collection;
use tiphys_notify::{CONFIG_MAP, Catalog, Notifier, SECRET, subscribes};
use tiphys_object::{Fields, Packed};
use tokio::sync::{Notify, Semaphore, watch};

use crate::config::{Objects, decoded, text_map};
use crate::{Engine, Stored};
use subject::Followed;

/// Changes come in bursts, and a watch may not yet have brought what a share's last holder recorded.
const BEFORE_REVIEW: Duration = Duration::from_millis(200);

pub(crate) struct Notifications {
    pub notifier: Arc<Notifier>,
    /// The configuration has been read.
    configured: AtomicBool,
    /// Argo CD's notifications controller has no pod.
    alone: AtomicBool,
    /// Applications that did not change may now have something to send.
    changed: Notify,
}

impl Notifications {
    pub fn new(notifier: Arc<Notifier>) -> Self {
        Self { notifier, configured: false.into(), alone: false.into(), changed: Notify::new() }
    }

    pub fn set_projects(&self, projects: &Objects) {
        if self.notifier.set_projects(projects) {
            self.changed.notify_one();
        }
    }

    pub fn set_rival(&self, present: bool) {
        self.alone.store(!present, Ordering::SeqCst);
        if present {
            tracing::warn!("Argo CD's notifications controller is running, so Tiphys sends none; scale it to zero");
        }
        self.changed.notify_one();
    }
}

impl Engine {
    /// The notification triggers, templates and services as they are now.
    pub fn notification_catalog(&self) -> Arc<Catalog> {
        self.notifications.notifier.catalog()
    }

    /// Whether this process is the one that sends the application's notifications.
    fn may_deliver(&self, stored: &Stored) -> bool {
        let Notifications { configured, alone, .. } = &self.notifications;
        configured.load(Ordering::SeqCst) && alone.load(Ordering::SeqCst) && self.fence_of(stored.instance()).is_open()
    }

    /// Takes each version straight from the watch, which skips none, and not from a [`crate::Subscription`].
    pub(crate) fn notice_for_notifications(self: &Arc<Self>, object: &Value, exists: bool) {
        let (metadata, project) = (&object["metadata"], object.text(&["spec", "project"]));
        let project = if project.is_empty() { "default" } else { project };
        let may_want =
            || self.notifications.notifier.may_want(metadata.text(&["uid"]), project, Some(&metadata["labels"]));
        if !self.serves_namespace(metadata.text(&["namespace"])) || !(subscribes(object) || may_want()) {
            return;
        }
        let mut object = object.clone();
        // Without a finalizer, an Application goes with no version that says so.
        if !exists && metadata["deletionTimestamp"].is_null() {
            object.put(&["metadata", "deletionTimestamp"], crate::engine::stamp().to_string().into());
        }
        self.offer_for_notifications(self.draft(object));
    }

    fn offer_for_notifications(self: &Arc<Self>, stored: Stored) {
        if self.may_deliver(&stored) {
            self.notifications.notifier.offer(Arc::new(Followed { engine: self.clone(), stored }));
        }
    }

    /// Follows the configuration, and has applications looked at when it or the right to deliver changes. It never
    /// returns.
    pub(crate) async fn follow_notifications(self: &Arc<Self>) {
        let Notifications { notifier, configured, changed, .. } = &self.notifications;
        let (data, secrets) = (watch::Sender::new(None), watch::Sender::new(None));
        let configure = || {
            let (Some(data), secrets) = (&*data.borrow(), secrets.borrow().clone()) else { return };
            let Some(secrets) = secrets.or(BTreeMap::is_empty(data).then(BTreeMap::new)) else { return };
            notifier.configure(Catalog::parse(data, secrets));
            configured.store(true, Ordering::SeqCst);
            changed.notify_one();
        };
        let (named, unread) =
            (|plural, name| Collection::new("v1", plural, &self.namespace).named(name), Semaphore::new(0));
        let only = |stored: &Objects| stored.values().next().map(Packed::unpack).unwrap_or_default();
        let follow_data = self.follow_objects(
            named("configmaps", CONFIG_MAP),
            &unread,
            |_| true,
            |stored| {
                data.send_replace(Some(text_map(&only(stored)["data"])));
                configure();
            },
        );
        let follow_secrets = async {
            let is_used =
                data.subscribe().wait_for(|data| data.as_ref().is_some_and(|it| !it.is_empty())).await.is_ok();
            let adopt = |stored: &Objects| {
                secrets.send_replace(Some(secret_values(&only(stored))));
                configure();
            };
            let follow = || self.follow_objects(named("secrets", SECRET), &unread, |_| true, adopt);
            OptionFuture::from(is_used.then(follow)).await;
        };
        tokio::join!(follow_data, follow_secrets, self.review_notifications());
    }

    async fn review_notifications(self: &Arc<Self>) {
        let Notifications { notifier, changed, .. } = &self.notifications;
        self.informed().await;
        loop {
            let moved = self.cluster.client().fence().moved();
            for stored in self.applications() {
                if stored.0.subscribes || notifier.may_want(stored.uid(), stored.project(), None) {
                    // An earlier one may have taken long enough for this one to have changed.
                    let current = self.application(stored.namespace(), stored.name());
                    current.into_iter().for_each(|stored| self.offer_for_notifications(stored));
                    tokio::task::yield_now().await;
                }
            }
            tokio::select! {
                () = moved => {}
                () = changed.notified() => {}
            }
            tokio::time::sleep(BEFORE_REVIEW).await;
        }
    }
}

/// The values of a Secret, as text.
pub(crate) fn secret_values(secret: &Value) -> BTreeMap<String, String> {
    let value = |key: String| Some((key.clone(), String::from_utf8_lossy(&decoded(secret, &key)?).into_owned()));
    text_map(&secret["data"]).into_keys().filter_map(value).collect()
}
