//! What has been sent about one application, and what is on its way.

use std::collections::{BTreeMap, BTreeSet};

/// Argo CD keeps as many.
const MOST_KEYS: usize = 100;

/// Tells apart two deliveries with one key: a condition may hold again while the first is still under way.
pub(crate) type Ticket = u64;

#[derive(Default)]
pub(crate) struct Ledger {
    /// The content of the annotation: when each key was sent, in seconds.
    sent: BTreeMap<String, i64>,
    /// What the annotation is known to hold.
    stored: BTreeMap<String, i64>,
    /// The keys that are on their way, each with its time.
    owed: BTreeMap<String, (Ticket, i64)>,
    failed: BTreeSet<String>,
    /// The keys whose condition held at the last look.
    current: BTreeSet<String>,
    tickets: Ticket,
}

impl Ledger {
    /// Begins a look at a version. Its `annotation` is believed unless it lacks a change that was made here.
    pub fn begin(&mut self, annotation: Option<&str>) {
        if let Some(annotation) = annotation.filter(|_| !self.is_unsaved()) {
            self.sent = serde_json::from_str(annotation).unwrap_or_default();
            self.stored = self.sent.clone();
        }
        self.current.clear();
    }

    /// The key's condition holds. There is a ticket if that is to be sent.
    pub fn raise(&mut self, key: &str, now: i64) -> Option<Ticket> {
        self.current.insert(key.into());
        if self.sent.contains_key(key) || self.owed.contains_key(key) || self.failed.contains(key) {
            return None;
        }
        self.tickets += 1;
        self.owed.insert(key.into(), (self.tickets, now));
        Some(self.tickets)
    }

    /// The key's condition does not hold, so the next time is news again.
    pub fn lower(&mut self, key: &str) {
        self.sent.remove(key);
        self.owed.remove(key);
        self.failed.remove(key);
    }

    pub fn was_sent_before(&self, key: &str, time: i64) -> bool {
        self.sent.get(key).is_some_and(|sent| *sent < time)
    }

    /// Takes the outcome of a delivery.
    pub fn settle(&mut self, key: &str, ticket: Ticket, delivered: bool) {
        let Some(&(_, time)) = self.owed.get(key).filter(|(owed, _)| *owed == ticket) else { return };
        self.owed.remove(key);
        if !delivered {
            self.failed.insert(key.into());
            return;
        }
        self.sent.insert(key.into(), time);
        // A key whose condition still holds would be sent again at once if it were forgotten.
        let past = self.sent.iter().filter(|(key, _)| !self.current.contains(*key));
        let mut past = Vec::from_iter(past.map(|(key, time)| (*time, key.clone())));
        past.sort();
        past.truncate(self.sent.len().saturating_sub(MOST_KEYS));
        self.sent.retain(|key, _| past.iter().all(|(_, old)| old != key));
    }

    pub fn has_failures(&self) -> bool {
        !self.failed.is_empty()
    }

    /// Lets what failed be sent again, if its condition still holds.
    pub fn forgive(&mut self) {
        self.failed.clear();
    }

    pub fn is_unsaved(&self) -> bool {
        self.sent != self.stored
    }

    /// Whether a restart now would send something again.
    pub fn would_repeat(&self) -> bool {
        self.sent.iter().any(|(key, time)| self.stored.get(key) != Some(time))
    }

    /// The annotation's text, or nothing if it is to be removed.
    pub fn annotation(&self) -> Option<String> {
        serde_json::to_string(&self.sent).ok().filter(|_| !self.sent.is_empty())
    }

    pub fn mark_saved(&mut self) {
        self.stored = self.sent.clone();
    }
}
