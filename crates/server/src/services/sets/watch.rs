//! A stream of sets. It queues one version of each at most, so a slow client skips the others.

use std::collections::{BTreeMap, VecDeque};

use futures::{StreamExt, stream};
use serde_json::Value;
use tiphys_object::{Name, Packed};
use tiphys_spec::LabelSelector;

use super::{admits, allows, or_home};
use crate::call::{Answer, Call, Message, Reply};

type Event = (&'static str, Value);

struct Watch {
    call: Call,
    selector: LabelSelector,
    /// By UID, the version of each set that was last looked at, and the set if the client has it.
    seen: BTreeMap<Name, (u64, Option<Packed>)>,
    /// The sets that are no longer as they were seen, each with its new version unless it is gone.
    due: VecDeque<(Name, Option<(u64, Packed)>)>,
}

pub(super) async fn watch(mut call: Call) -> Answer {
    let selector = call.checked_selector()?;
    let by_name = !call.text("name").is_empty();
    if by_name {
        call.request["appSetNamespace"] = or_home(&call, call.text("appSetNamespace")).into();
    }
    let since: u64 = if by_name { 0 } else { call.text("resourceVersion").parse().unwrap_or_default() };
    let news = call.engine().set_news();
    let listed = call.engine().sets().into_iter().filter(|(_, (version, _))| *version <= since);
    let held = |set: Packed| admits(&call, &selector, &set.unpack()).then_some(set);
    let seen = listed.map(|(uid, (version, set))| (uid, (version, held(set)))).collect();
    let mut watch = Watch { call, selector, seen, due: VecDeque::new() };
    watch.look();
    // In this order, so that a set that goes meanwhile is found by one of the two.
    let first = watch.next_due().or_else(|| watch.lately_deleted());
    let later = stream::unfold((watch, news), async |(mut watch, mut news)| {
        loop {
            if let Some(event) = watch.next_due() {
                return Some((event, (watch, news)));
            }
            news.changed().await.ok()?;
            watch.look();
        }
    });
    let message =
        |(kind, set): Event| Ok(Message::Value(Value::from_iter([("type", kind.into()), ("applicationSet", set)])));
    Ok(Reply::stream(stream::iter(first).chain(later).map(message)))
}

impl Watch {
    /// Deletions come first, since a name can be used again.
    fn look(&mut self) {
        let sets = self.call.engine().sets();
        self.due.extend(self.seen.keys().filter(|uid| !sets.contains_key(*uid)).map(|uid| (uid.clone(), None)));
        let is_news = |uid: &Name, version| self.seen.get(uid).is_none_or(|(known, _)| *known != version);
        let mut changed = Vec::from_iter(sets.into_iter().filter(|(uid, (version, _))| is_news(uid, *version)));
        changed.sort_by_key(|(_, (version, _))| *version);
        self.due.extend(changed.into_iter().map(|(uid, now)| (uid, Some(now))));
    }

    fn next_due(&mut self) -> Option<Event> {
        while let Some((uid, now)) = self.due.pop_front() {
            let had = self.seen.remove(&uid).and_then(|(_, had)| had);
            if let Some((version, packed)) = now {
                let set = Some(packed.unpack()).filter(|set| admits(&self.call, &self.selector, set));
                self.seen.insert(uid, (version, set.is_some().then_some(packed)));
                if let Some(set) = set {
                    return Some((if had.is_some() { "MODIFIED" } else { "ADDED" }, set));
                }
            }
            if let Some(set) = had.map(|had| had.unpack()).filter(|set| allows(&self.call, "get", set)) {
                return Some(("DELETED", set));
            }
        }
        None
    }

    fn lately_deleted(&self) -> Option<Event> {
        let Self { call, selector, .. } = self;
        let gone = call.api.deleted_sets.at(call.engine(), [call.text("appSetNamespace"), call.text("name")]);
        Some(("DELETED", gone.filter(|set| admits(call, selector, set))?))
    }
}
