//! A stream of sets. It queues nothing: a slow client is sent the newest state of each.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use futures::stream;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tiphys_object::{Fields, Name, Packed};

use super::{allows, filter, or_home, place};
use crate::call::{Answer, Call, Message, Reply};

/// By UID, the version of each set that was last looked at, and the set if the client has it.
type Seen = BTreeMap<Name, (u64, Option<Packed>)>;

/// The sets that were just deleted through this replica. `argocd appset delete --wait` begins to watch only afterwards.
#[derive(Default)]
pub(crate) struct LatelyDeleted(Mutex<Vec<(Instant, Value)>>);

impl LatelyDeleted {
    const KEPT: Duration = Duration::from_secs(30);

    pub(super) fn add(&self, set: &Value) {
        let mut sets = self.0.lock();
        sets.retain(|(at, other)| at.elapsed() < Self::KEPT && place(other) != place(set));
        sets.push((Instant::now(), set.clone()));
    }

    fn at(&self, wanted: [&str; 2]) -> Option<Value> {
        let sets = self.0.lock();
        sets.iter().find(|(at, set)| at.elapsed() < Self::KEPT && place(set) == wanted).map(|(_, set)| set.clone())
    }
}

pub(super) async fn watch(mut call: Call) -> Answer {
    let admits = filter(&call)?;
    let by_name = !call.text("name").is_empty();
    if by_name {
        call.request["appSetNamespace"] = or_home(&call, call.text("appSetNamespace")).into();
    }
    let since: u64 = if by_name { 0 } else { call.text("resourceVersion").parse().unwrap_or_default() };
    let news = call.engine().set_news();
    let listed = call.engine().sets().into_iter().filter(|(_, (version, _))| *version <= since);
    let mut seen: Seen =
        listed.map(|(uid, (version, set))| (uid, (version, admits(&call, &set.unpack()).then_some(set)))).collect();
    let wanted = [call.text("appSetNamespace"), call.text("name")];
    if let Some(gone) = call.api.deleted_sets.at(wanted).filter(|set| admits(&call, set))
        && !has_successor(&call, &gone)
    {
        seen.insert(gone.text(&["metadata", "uid"]).into(), (0, Some(Packed::new(&gone))));
    }
    Ok(Reply::stream(stream::unfold((call, admits, news, seen), |(call, admits, mut news, mut seen)| async move {
        let (kind, set) = loop {
            match next(&call, &admits, &mut seen) {
                Some(event) => break event,
                None => news.changed().await.ok()?,
            }
        };
        Some((Ok(Message::Value(json!({"type": kind, "applicationSet": set}))), (call, admits, news, seen)))
    })))
}

fn has_successor(call: &Call, gone: &Value) -> bool {
    let uid = gone.text(&["metadata", "uid"]);
    call.engine().sets().iter().any(|(other, (_, set))| other != uid && place(&set.unpack()) == place(gone))
}

/// The next difference between what the client has and what it should have. Deletions come first, since a name can
/// be used again, and then the oldest change, so that a busy set starves no other.
fn next(call: &Call, admits: &impl Fn(&Call, &Value) -> bool, seen: &mut Seen) -> Option<(&'static str, Value)> {
    let sets = call.engine().sets();
    let farewell = |had: Option<Packed>| Some(("DELETED", had?.unpack())).filter(|(_, set)| allows(call, "get", set));
    if let Some(event) = seen.extract_if(.., |uid, _| !sets.contains_key(uid)).find_map(|(_, (_, had))| farewell(had)) {
        return Some(event);
    }
    let is_news = |uid: &Name, version| seen.get(uid).is_none_or(|(known, _)| *known != version);
    let mut changed = Vec::from_iter(sets.into_iter().filter(|(uid, (version, _))| is_news(uid, *version)));
    changed.sort_by_key(|(_, (version, _))| *version);
    changed.into_iter().find_map(|(uid, (version, packed))| {
        let set = Some(packed.unpack()).filter(|set| admits(call, set));
        let had = seen.insert(uid, (version, set.is_some().then_some(packed))).and_then(|(_, had)| had);
        match set {
            Some(set) => Some((if had.is_some() { "MODIFIED" } else { "ADDED" }, set)),
            None => farewell(had),
        }
    })
}
