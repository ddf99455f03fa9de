//! Follows the settings, projects, Secrets and Applications in the controller's namespace.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use tiphys_cluster::{Collection, Event};
use tiphys_object::{Fields, Name, Packed};
use tiphys_spec::{Repositories, Settings, names};
use tokio::sync::{Notify, Semaphore};

use crate::app::instance_of;
use crate::config::{Config, Objects, is_configuration, text_map};
use crate::{Engine, worker};

impl Engine {
    /// Applications are not looked at before everything that they are judged by has been read. It never returns.
    pub(crate) async fn follow_inputs(self: &Arc<Self>) {
        let projects = Mutex::new(Objects::new());
        let read = Semaphore::new(0);
        let mut unsupported = Vec::new();
        let settings = Collection::new("v1", "configmaps", &self.namespace).named(names::SETTINGS_CONFIG_MAP);
        let settings = self.follow_objects(
            settings,
            &read,
            |_| true,
            |stored| {
                // The defaults could mean another tracking method, so a ConfigMap that vanishes changes nothing.
                let Some(stored) = stored.values().next() else {
                    return tracing::info!("there is no {}; the settings in force stay", names::SETTINGS_CONFIG_MAP);
                };
                let data = text_map(&stored.unpack()["data"]);
                let told = std::mem::replace(&mut unsupported, Settings::unsupported(&data));
                for setting in unsupported.iter().filter(|setting| !told.contains(setting)) {
                    tracing::warn!(key = setting.key, problem = setting.reason, "a setting is not used");
                }
                self.adopt_settings(Settings::parse(&data), &projects.lock());
                self.reconfigure(|config| config.written = Arc::new(data));
            },
        );
        let secrets = Collection::new("v1", "secrets", &self.namespace);
        let secrets = self.follow_objects(secrets, &read, is_configuration, |stored| {
            self.change_repositories(|config| config.set_secrets(stored));
            let key = self.config().secret("server.secretkey").ok().flatten();
            self.renderer.keep_outputs(key.as_ref().map(ExposeSecret::expose_secret));
        });
        let trusted = [Repositories::AUTHORITIES, Repositories::KNOWN_HOSTS, Repositories::SIGNING_KEYS].map(|name| {
            let collection = Collection::new("v1", "configmaps", &self.namespace).named(name);
            let adopt = move |stored: &Objects| self.change_repositories(|config| config.set_trusted(name, stored));
            self.follow_objects(collection, &read, |_| true, adopt)
        });
        let collections = 3 + trusted.len() as u32;
        let follow_projects = self.follow_objects(
            self.collection("appprojects"),
            &read,
            |_| true,
            |stored| {
                projects.lock().clone_from(stored);
                self.notifications.set_projects(stored);
                let before = self.config();
                self.reconfigure(|config| config.set_projects(stored));
                let after = self.config();
                self.registry.wake_where("its project changed", |handle| {
                    let project = &handle.document().project;
                    before.projects.get(project) != after.projects.get(project)
                });
            },
        );
        let applications = async {
            let _all = read.acquire_many(collections).await;
            let listed = Notify::new();
            let projects = async {
                listed.notified().await;
                self.informed.send_replace(true);
                self.release_projects().await;
            };
            tokio::join!(self.follow_applications(&listed), projects);
        };
        tokio::join!(settings, secrets, futures::future::join_all(trusted), follow_projects, applications);
    }

    fn change_repositories(&self, change: impl FnOnce(&mut Config)) {
        let before = self.config();
        self.reconfigure(change);
        let after = self.config();
        let has_other_keys = before.repositories.signing_keys() != after.repositories.signing_keys();
        if !before.has_same_clusters(&after) {
            self.sites.retain(|cluster| after.still_has(cluster));
            self.registry.wake_where("a cluster's Secret changed", |_| true);
        }
        self.registry.wake_where("a repository's Secret changed", |handle| {
            let demands_signatures = || handle.policy().is_some_and(|it| !it.project.signature_keys.is_empty());
            handle.has_other_credentials(&after) || (has_other_keys && demands_signatures())
        });
    }

    fn adopt_settings(self: &Arc<Self>, settings: Settings, projects: &Objects) {
        if *self.config().settings == settings {
            return;
        }
        for problem in &settings.problems {
            tracing::warn!(
                key = problem.key,
                problem = problem.message,
                blocking = problem.blocking,
                "a setting is not used"
            );
        }
        let settings = Arc::new(settings);
        // The store must read objects the new way before any application plans that way.
        let tell_clusters = |settings: &Arc<Settings>| {
            self.sites
                .all()
                .into_iter()
                .filter_map(|(_, cluster)| cluster)
                .for_each(|cluster| cluster.set_settings(settings.clone()));
        };
        tell_clusters(&settings);
        self.reconfigure(|config| {
            config.settings = settings;
            config.set_projects(projects);
        });
        // One may have connected in between.
        tell_clusters(&self.config().settings);
        self.registry.wake_where("the settings changed", |_| true);
    }

    fn reconfigure(&self, change: impl FnOnce(&mut Config)) {
        self.config.send_modify(|config| change(Arc::make_mut(config)));
    }

    /// Calls `changed` with the whole of a small collection, at first and whenever its content changes.
    pub async fn follow_objects(
        &self,
        collection: Collection,
        read: &Semaphore,
        keep: fn(&Value) -> bool,
        mut changed: impl FnMut(&Objects) + Send,
    ) {
        let (mut stored, mut listing, mut told) = (Objects::new(), false, None);
        let mut sink = |event: Event| {
            match event {
                Event::Listing => (stored, listing) = (Objects::new(), true),
                Event::Present(json) | Event::Gone(json) => {
                    let object: Value = serde_json::from_str(json).unwrap_or_default();
                    let name = object.text(&["metadata", "name"]);
                    stored.remove(name);
                    if matches!(event, Event::Present(_)) && keep(&object) {
                        let kept = ["name", "labels", "annotations", "finalizers", "deletionTimestamp", "generation"];
                        let metadata = Value::from_iter(kept.map(|field| (field, object["metadata"][field].clone())));
                        let content = json!({"metadata": metadata, "data": object["data"], "spec": object["spec"], "status": object["status"]});
                        stored.insert(name.into(), Packed::new(&content));
                    }
                }
                Event::Listed(_) => listing = false,
                Event::Failed(error) => return tracing::warn!(?collection, %error, "cannot follow the configuration"),
                Event::Resumed => {}
            }
            if !listing && told.as_ref() != Some(&stored) {
                changed(&stored);
                read.add_permits(usize::from(told.replace(stored.clone()).is_none()));
            }
        };
        self.cluster.client().follow(&collection, &mut sink).await;
    }

    async fn follow_applications(self: &Arc<Self>, complete: &Notify) {
        let elsewhere = &self.parameters.application_namespaces;
        let mut listed: Option<BTreeSet<Name>> = None;
        let mut arrivals = Vec::new();
        let mut sink = |event: Event| {
            match event {
                Event::Listing => listed = Some(BTreeSet::new()),
                Event::Present(json) => {
                    let mut object: Value = serde_json::from_str(json).unwrap_or_default();
                    if !self.serves_namespace(object.text(&["metadata", "namespace"])) {
                        return;
                    }
                    let document = self.registry.read(&mut object, &self.namespace);
                    listed.iter_mut().for_each(|listed| listed.extend([document.name.clone()]));
                    arrivals.extend(self.registry.receive(document, &object, &self.config()));
                    self.registry.sets.notice(&object, true, &self.namespace);
                    self.notice_for_notifications(&object, true);
                }
                Event::Gone(json) => {
                    let object: Value = serde_json::from_str(json).unwrap_or_default();
                    self.registry.remove(&instance_of(&object, &self.namespace));
                    self.registry.sets.notice(&object, false, &self.namespace);
                    self.notice_for_notifications(&object, false);
                }
                Event::Listed(_) => {
                    let listed = listed.take().unwrap_or_default();
                    tracing::info!(applications = listed.len(), namespace = self.namespace, "following applications");
                    complete.notify_one();
                    let known = self.registry.all();
                    known
                        .iter()
                        .filter(|handle| !listed.contains(&handle.name))
                        .for_each(|gone| self.registry.remove(&gone.name));
                }
                Event::Failed(error) => tracing::warn!(%error, "cannot follow the applications"),
                Event::Resumed => {}
            }
            self.registry.sets.notice_watch(&event);
            // What one application may delete depends on what all the others declare.
            if listed.is_none() {
                for handle in arrivals.drain(..) {
                    self.workers.spawn(worker::work(self.clone(), handle));
                }
            }
        };
        let namespace = if elsewhere.is_empty() { self.namespace.as_str() } else { "" };
        self.cluster.client().follow(&Collection::new(names::API_VERSION, "applications", namespace), &mut sink).await;
    }
}
