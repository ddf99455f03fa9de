//! Short messages from one replica to the others, carried in an annotation of its Lease.

use std::collections::{HashMap, VecDeque};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tiphys_object::{Fields, Name};

pub(super) const ANNOTATION: &str = "tiphys.dev/announced";
const MOST_MESSAGES: usize = 32;
const LONGEST_MESSAGE: usize = 1024;

/// What another replica has said.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Heard {
    /// This.
    Message(String),
    /// More than its Lease could carry.
    Missed,
}

/// The latest messages, and how many there have been in all.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Outbox {
    count: usize,
    latest: VecDeque<Option<String>>,
}

impl Outbox {
    pub fn push(&mut self, message: String) {
        self.count += 1;
        self.latest.push_back(Some(message).filter(|message| message.len() <= LONGEST_MESSAGE));
        self.latest.drain(..self.latest.len().saturating_sub(MOST_MESSAGES));
    }
}

/// By Lease, how many of its messages have been read.
#[derive(Default)]
pub(super) struct Inbox(HashMap<Name, usize>);

impl Inbox {
    pub fn read(&mut self, lease: &Value, exists: bool) -> Vec<Heard> {
        let name = lease.text(&["metadata", "name"]);
        let read = self.0.remove(name).unwrap_or_default();
        let Outbox { count, latest } =
            lease.annotation(ANNOTATION).and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
        self.0.extend((exists && count > 0).then(|| (name.into(), count)));
        let new = count.saturating_sub(read);
        let lost = (new > latest.len()).then_some(Heard::Missed);
        let kept = latest.into_iter().rev().take(new).rev();
        lost.into_iter().chain(kept.map(|message| message.map_or(Heard::Missed, Heard::Message))).collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_message_is_heard_once_or_known_to_be_missed() {
        let (mut outbox, mut inbox) = (Outbox::default(), Inbox::default());
        let mut send = |messages: &[&str]| {
            messages.iter().for_each(|message| outbox.push((*message).to_owned()));
            let lease = json!({"metadata": {"name": "a", "annotations": {ANNOTATION: json!(outbox).to_string()}}});
            inbox.read(&lease, true)
        };
        assert_eq!(send(&["1", "2"]), ["1", "2"].map(|text| Heard::Message(text.into())));
        assert_eq!(send(&[]), []);
        assert_eq!(send(&[&"x".repeat(2000), "3"]), [Heard::Missed, Heard::Message("3".into())]);
        assert_eq!(send(&["4"; 40])[..2], [Heard::Missed, Heard::Message("4".into())]);
    }
}
