//! The sets that have just gone. `argocd appset delete --wait` begins to watch only afterwards, on any replica.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::Value;
use tiphys_engine::Engine;
use tiphys_object::{Name, Packed};

use super::place;

const KEPT: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(crate) struct LatelyDeleted {
    /// What [`Engine::sets`] last gave.
    present: Mutex<BTreeMap<Name, (u64, Packed)>>,
    /// By namespace and name.
    gone: Mutex<HashMap<[Name; 2], (Instant, Packed)>>,
}

impl LatelyDeleted {
    /// Notes each set that goes, whoever deleted it.
    pub async fn follow(&self, engine: &Engine) {
        let mut news = engine.set_news();
        news.mark_changed();
        while news.changed().await.is_ok() {
            self.catch_up(engine);
        }
    }

    fn catch_up(&self, engine: &Engine) {
        let mut present = self.present.lock();
        let before = std::mem::replace(&mut *present, engine.sets());
        self.gone.lock().retain(|_, (at, _)| at.elapsed() < KEPT);
        before.iter().filter(|(uid, _)| !present.contains_key(*uid)).for_each(|(_, (_, set))| self.add(&set.unpack()));
    }

    /// For a set that may go before the engine has seen it.
    pub(super) fn add(&self, set: &Value) {
        self.gone.lock().insert(place(set).map(Name::from), (Instant::now(), Packed::new(set)));
    }

    pub(super) fn at(&self, engine: &Engine, place: [&str; 2]) -> Option<Value> {
        self.catch_up(engine);
        self.gone.lock().get(&place.map(Name::from)).map(|(_, set)| set.unpack())
    }
}
