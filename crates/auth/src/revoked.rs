//! The sessions that were logged out before their time.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Bearer;
use crate::bearer::fingerprint;

const MOST_OF_ONE_USER: usize = 256;
const MOST: usize = 4096;
const EVERYBODY: &str = "*";

/// When a session was issued, and when it expires.
type Span = (i64, i64);

/// A bounded list that forgets nothing before it has expired.
///
/// When there are too many entries, the oldest becomes a floor: every session that was issued no later is void, for
/// that user or, if the whole list is full, for everybody.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Revoked {
    /// By `user.token`, both as fingerprints.
    sessions: BTreeMap<String, Span>,
    /// By user.
    floors: BTreeMap<String, Span>,
}

impl Revoked {
    /// Whether the session is void.
    pub fn contains(&self, bearer: &Bearer) -> bool {
        if self.sessions.is_empty() && self.floors.is_empty() {
            return false;
        }
        let user = user(bearer);
        let is_below = |key: &str| self.floors.get(key).is_some_and(|(floor, _)| bearer.issued <= *floor);
        is_below(&user) || is_below(EVERYBODY) || self.sessions.contains_key(&format!("{user}.{}", bearer.fingerprint))
    }

    /// Voids a session.
    pub fn add(&mut self, bearer: &Bearer, now: i64) {
        for entries in [&mut self.sessions, &mut self.floors] {
            entries.retain(|_, (_, expires)| *expires > now);
        }
        let user = user(bearer);
        self.sessions.insert(format!("{user}.{}", bearer.fingerprint), (bearer.issued, bearer.expires));
        if let Some(span) = take_oldest(&mut self.sessions, &user, MOST_OF_ONE_USER) {
            self.raise(&user, span);
        }
        let oldest = [&mut self.sessions, &mut self.floors].map(|entries| take_oldest(entries, "", MOST));
        oldest.into_iter().flatten().for_each(|span| self.raise(EVERYBODY, span));
    }

    fn raise(&mut self, key: &str, (issued, expires): Span) {
        let floor = self.floors.entry(key.into()).or_insert((issued, expires));
        *floor = (floor.0.max(issued), floor.1.max(expires));
    }
}

fn user(bearer: &Bearer) -> String {
    fingerprint(&format!("{} {}", bearer.issuer(), bearer.subject))
}

/// Removes the oldest of the entries under `prefix`, if there are more than `most`.
fn take_oldest(entries: &mut BTreeMap<String, Span>, prefix: &str, most: usize) -> Option<Span> {
    let under = entries.iter().filter(|(key, _)| key.starts_with(prefix) && *key != EVERYBODY);
    under.clone().nth(most)?;
    let oldest = under.min_by_key(|(_, span)| **span)?.0.clone();
    entries.remove(&oldest)
}
