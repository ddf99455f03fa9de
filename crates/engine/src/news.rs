//! Tells subscribers of every change to an Application. A slow one skips versions, and holds nobody up.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tiphys_object::Name;
use tokio::sync::Notify;

use crate::Stored;
use crate::app::Document;
use crate::handle::Handle;

/// A subscriber that is no further behind than this sees every version.
const MOST_VERSIONS: usize = 256;
/// One that is further behind on applications that no longer exist is given up on.
const MOST_DELETED: usize = 20_000;

/// What happened to an Application.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UpdateKind {
    /// It is new.
    Added,
    /// It changed.
    Modified,
    /// It is gone.
    Deleted,
}

/// One change.
#[derive(Clone)]
pub struct Update {
    /// What happened.
    pub kind: UpdateKind,
    /// The Application afterwards or, if it is gone, as it last was.
    pub application: Stored,
    /// The version that the subscriber last had.
    pub before: Option<Stored>,
}

#[derive(Default)]
struct Backlog {
    updates: VecDeque<Update>,
    /// How many were left when versions were last skipped.
    floor: usize,
    lost: bool,
}

#[derive(Default)]
struct Inbox {
    backlog: Mutex<Backlog>,
    bell: Notify,
}

#[derive(Default)]
pub(crate) struct News(Mutex<Vec<Weak<Inbox>>>);

/// The changes since it was made.
pub struct Subscription(Arc<Inbox>);

impl News {
    pub fn subscribe(&self) -> Subscription {
        let inbox = Arc::new(Inbox::default());
        let mut inboxes = self.0.lock();
        inboxes.retain(|inbox| inbox.strong_count() > 0);
        inboxes.push(Arc::downgrade(&inbox));
        Subscription(inbox)
    }

    pub fn tell(&self, kind: UpdateKind, handle: &Handle, before: Option<Arc<Document>>) {
        // The version is read under the lock, so that no subscriber gets an older one after a newer.
        let inboxes = self.0.lock();
        if kind == UpdateKind::Modified && handle.gone.is_up() {
            return;
        }
        for inbox in inboxes.iter().filter_map(Weak::upgrade) {
            let (application, before) = (Stored(handle.document()), before.clone().map(Stored));
            inbox.backlog.lock().push(Update { kind, application, before });
            inbox.bell.notify_one();
        }
    }
}

impl Backlog {
    fn push(&mut self, update: Update) {
        self.floor = self.floor.min(self.updates.len());
        self.updates.extend((!self.lost).then_some(update));
        if self.updates.len() <= MOST_VERSIONS + self.floor + self.floor / 2 {
            return;
        }
        // Each application keeps the place of its last update.
        let mut places: HashMap<Name, usize> = HashMap::new();
        let mut merged: Vec<Option<Update>> = Vec::new();
        for mut update in std::mem::take(&mut self.updates) {
            let place = places.insert(update.application.0.uid.clone(), merged.len());
            if let Some(earlier) = place.and_then(|place| merged[place].take()) {
                update.before = earlier.before;
                update.kind = if update.kind == UpdateKind::Modified { earlier.kind } else { update.kind };
            }
            merged.push(Some(update));
        }
        self.updates = merged.into_iter().flatten().collect();
        self.floor = self.updates.len();
        if self.updates.iter().filter(|update| update.kind == UpdateKind::Deleted).count() > MOST_DELETED {
            *self = Self { lost: true, ..Self::default() };
        }
    }
}

impl Subscription {
    /// The next change, or nothing if the subscriber fell too far behind and has to start again.
    pub async fn next(&mut self) -> Option<Update> {
        loop {
            {
                let mut backlog = self.0.backlog.lock();
                if backlog.lost || !backlog.updates.is_empty() {
                    return backlog.updates.pop_front();
                }
            }
            self.0.bell.notified().await;
        }
    }

    /// Every change that is waiting.
    pub fn drain(&mut self) -> impl Iterator<Item = Update> + use<> {
        std::mem::take(&mut self.0.backlog.lock().updates).into_iter()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn handle(uid: usize, version: usize) -> Handle {
        let metadata = json!({"name": "a", "uid": uid.to_string(), "resourceVersion": version.to_string()});
        Handle::new(Document::new(&mut json!({"metadata": metadata}), ""))
    }

    #[test]
    fn a_reader_that_never_reads_keeps_little_but_the_newest_version_of_each() {
        let news = News::default();
        let mut subscription = news.subscribe();
        news.tell(UpdateKind::Added, &handle(0, 1), None);
        news.tell(UpdateKind::Modified, &handle(0, 2), None);
        (0..5000).for_each(|version| news.tell(UpdateKind::Modified, &handle(1 + version % 3, version), None));
        let kept: Vec<_> = subscription.drain().map(|update| (update.kind, update.application.version())).collect();
        assert!(kept.len() < MOST_VERSIONS + 10, "{}", kept.len());
        assert_eq!((kept[0], kept[kept.len() - 1]), ((UpdateKind::Added, 2), (UpdateKind::Modified, 4999)));
    }

    #[tokio::test]
    async fn a_reader_that_misses_too_many_deletions_is_told() {
        let news = News::default();
        let mut subscription = news.subscribe();
        (0..2 * MOST_DELETED).for_each(|uid| news.tell(UpdateKind::Deleted, &handle(uid, 1), None));
        assert!(subscription.next().await.is_none());
    }
}
