//! Who is to hear of what.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde_json::Value;
use tiphys_object::{Fields, yaml};
use tiphys_spec::LabelSelector;

use crate::catalog::{Catalog, entries, maps, names, note_unknown, text};

const COMMON: &str = "notifications.argoproj.io/subscri";
const SINGLE: &str = "notifications.argoproj.io/subscribe.";
const LIST: &str = "notifications.argoproj.io/subscriptions";
/// Whoever may annotate an Application must not be able to flood a service with one change.
const MOST_SUBSCRIPTIONS: usize = 200;

/// Whether an Application or a project has a subscription among its annotations.
pub fn subscribes(object: &Value) -> bool {
    entries(object.at(&["metadata", "annotations"])).any(|(key, _)| key.starts_with(COMMON))
}

/// A service, and whom it is to reach.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Receiver {
    pub service: String,
    pub recipient: String,
}

impl fmt::Display for Receiver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.service, if self.recipient.is_empty() { "" } else { ":" }, self.recipient)
    }
}

/// An entry of the ConfigMap's `subscriptions`.
pub(crate) struct Global {
    pub selector: LabelSelector,
    triggers: Vec<String>,
    receivers: Vec<Receiver>,
}

impl Global {
    /// An entry that cannot be read is noted and left out.
    pub fn parse(list: &Value, notes: &mut Vec<String>) -> Result<Vec<Self>, String> {
        let receiver = |text: String| {
            let (service, recipient) = text.split_once(':').unwrap_or((&text, ""));
            Receiver { service: service.into(), recipient: recipient.into() }
        };
        let read = |entry: &Value| {
            let selector = LabelSelector::parse(&text(&entry["selector"])).map_err(|why| format!("selector: {why}"))?;
            let receivers = names(&entry["recipients"])?.into_iter().map(receiver).collect();
            Ok(Self { selector, triggers: names(&entry["triggers"])?, receivers })
        };
        let mut all = Vec::new();
        for entry in maps(list)? {
            note_unknown(entry, "recipients triggers selector", notes);
            all.extend(read(entry).map_err(|problem: String| notes.push(problem)));
        }
        Ok(all)
    }
}

/// One application's subscriptions, from all their sources.
#[derive(Default)]
pub(crate) struct Subscriptions {
    /// Only those whose trigger and service can be used.
    pub by_trigger: BTreeMap<String, BTreeSet<Receiver>>,
    pub problems: BTreeSet<String>,
    count: usize,
}

impl Subscriptions {
    pub fn of(catalog: &Catalog, app: &Value, project: &Value) -> Self {
        let mut all = Self::default();
        for global in catalog.global.iter().filter(|it| it.selector.matches(app.at(&["metadata", "labels"]))) {
            let triggers = if global.triggers.is_empty() { catalog.default_triggers("") } else { &global.triggers };
            global.receivers.iter().for_each(|receiver| all.add(catalog, triggers, receiver.clone()));
        }
        [project, app].into_iter().for_each(|object| all.add_annotations(catalog, object));
        all
    }

    pub fn add_annotations(&mut self, catalog: &Catalog, object: &Value) {
        for (key, value) in entries(object.at(&["metadata", "annotations"])) {
            if let Some(rest) = key.strip_prefix(SINGLE) {
                let (triggers, service) = match rest.split_once('.') {
                    Some((trigger, rest)) => (vec![trigger.to_owned()], rest.split('.').next().unwrap_or_default()),
                    None => (Vec::new(), rest),
                };
                let recipients = text(value).split(';').map(|it| it.trim().to_owned()).collect();
                self.add_each(catalog, &triggers, service, recipients);
            } else if key == LIST {
                let problem = self.add_list(catalog, &text(value)).err();
                self.problems.extend(problem.map(|problem| format!("the annotation {LIST}: {problem}")));
            } else if key.starts_with(COMMON) {
                self.problems.insert(format!("the annotation {key} is no subscription; write {SINGLE}TRIGGER.SERVICE"));
            }
        }
    }

    fn add_list(&mut self, catalog: &Catalog, list: &str) -> Result<(), String> {
        for entry in maps(&yaml::parse_one(list).map_err(|error| error.to_string())?)? {
            let triggers = names(&entry["trigger"])?;
            for destination in maps(&entry["destinations"]).map_err(|problem| format!("destinations {problem}"))? {
                self.add_each(catalog, &triggers, destination.text(&["service"]), names(&destination["recipients"])?);
            }
        }
        Ok(())
    }

    fn add_each(&mut self, catalog: &Catalog, triggers: &[String], service: &str, mut recipients: Vec<String>) {
        let triggers = if triggers.is_empty() { catalog.default_triggers(service) } else { triggers };
        // A webhook and GitHub have no recipient.
        recipients.retain(|recipient| !recipient.is_empty());
        recipients.resize(recipients.len().max(1), String::new());
        for recipient in recipients {
            self.add(catalog, triggers, Receiver { service: service.into(), recipient });
        }
    }

    fn add(&mut self, catalog: &Catalog, triggers: &[String], receiver: Receiver) {
        if triggers.is_empty() {
            let service = &receiver.service;
            self.problems.insert(format!("a subscription to {service} names no trigger, and defaultTriggers is empty"));
        }
        for trigger in triggers {
            self.count += 1;
            if self.count > MOST_SUBSCRIPTIONS {
                self.problems.insert(format!("only the first {MOST_SUBSCRIPTIONS} subscriptions are served"));
                return;
            }
            match catalog.service(&receiver.service).and(catalog.trigger(trigger)) {
                Ok(_) => self.by_trigger.entry(trigger.clone()).or_default().insert(receiver.clone()),
                Err(problem) => self.problems.insert(problem),
            };
        }
    }
}

impl Catalog {
    /// Why subscriptions among the annotations of an Application or a project cannot be served.
    pub fn subscription_problems(&self, object: &Value) -> Vec<String> {
        let mut subscriptions = Subscriptions::default();
        subscriptions.add_annotations(self, object);
        subscriptions.problems.iter().map(|problem| self.redact(problem)).collect()
    }
}
