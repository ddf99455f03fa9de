//! Each source's objects in memory: all that somebody still holds, and a few more.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use quick_cache::sync::{Cache, DefaultLifecycle};
use quick_cache::{DefaultHashBuilder, OptionsBuilder, Weighter};

use crate::error::Result;
use crate::{Inputs, Manifest, Rendered};

/// Most results that nobody holds are of past commits, and are never asked for again.
const RECENT_BYTES: u64 = 8 << 20;

pub struct Results {
    recent: Cache<Inputs, Arc<Rendered>, Bytes>,
    held: Mutex<HashMap<Inputs, Weak<Rendered>>>,
}

#[derive(Clone)]
struct Bytes;

impl Weighter<Inputs, Arc<Rendered>> for Bytes {
    fn weight(&self, _: &Inputs, rendered: &Arc<Rendered>) -> u64 {
        let size = |object: &Manifest| object.body.size() + object.origin.len() + 64;
        (256 + rendered.objects.iter().map(size).sum::<usize>()) as u64
    }
}

impl Results {
    pub fn new() -> Self {
        // One shard, since a result must fit in one.
        let options =
            OptionsBuilder::new().shards(1).estimated_items_capacity(1024).weight_capacity(RECENT_BYTES).build();
        let options = options.expect("both capacities are set");
        let recent = Cache::with_options(options, Bytes, DefaultHashBuilder::default(), DefaultLifecycle::default());
        Self { recent, held: Mutex::default() }
    }

    /// One that is recent is held too.
    pub fn get(&self, slot: &Inputs) -> Option<Arc<Rendered>> {
        self.held().get(slot)?.upgrade()
    }

    /// Callers that ask at the same time share one `render`.
    pub async fn get_or(&self, slot: Inputs, render: impl Future<Output = Result<Rendered>>) -> Result<Arc<Rendered>> {
        let find = async {
            match self.get(&slot) {
                Some(known) => Ok(known),
                None => render.await.map(|rendered| self.note(slot, rendered)),
            }
        };
        self.recent.get_or_insert_async(&slot, find).await
    }

    pub fn replace(&self, slot: Inputs, rendered: Rendered) -> Arc<Rendered> {
        let rendered = self.note(slot, rendered);
        self.recent.remove(&slot);
        self.recent.insert(slot, rendered.clone());
        rendered
    }

    fn note(&self, slot: Inputs, rendered: Rendered) -> Arc<Rendered> {
        let (rendered, mut held) = (Arc::new(rendered), self.held());
        if held.len() == held.capacity() {
            held.retain(|_, result| result.strong_count() > 0);
            let room = held.len();
            held.reserve(room);
        }
        held.insert(slot, Arc::downgrade(&rendered));
        rendered
    }

    fn held(&self) -> MutexGuard<'_, HashMap<Inputs, Weak<Rendered>>> {
        self.held.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use tiphys_object::Packed;

    use super::*;

    #[test]
    fn what_is_held_stays_whatever_its_size_and_the_rest_is_bounded() {
        let (results, slot) = (Results::new(), |number: u64| Inputs::of(&number));
        let add = |number, bytes: u64| {
            let object = Manifest { body: Packed::new(&().into()), origin: "x".repeat(bytes as usize).into() };
            let (inputs, floats) = (slot(number), slot(number));
            let (source_types, parts) = Default::default();
            results.replace(
                inputs,
                Rendered { objects: vec![object], source_types, inputs, may_vary: false, floats, parts },
            )
        };
        let large = add(0, 2 * RECENT_BYTES);
        (1..=1000).for_each(|number| drop(add(number, RECENT_BYTES / 10)));
        assert!(Arc::ptr_eq(&results.get(&slot(0)).unwrap(), &large));
        drop(large);
        assert!(results.get(&slot(0)).is_none());
        assert_eq!((1..=1000).filter_map(|number| results.get(&slot(number))).count(), 9);
        assert!(results.held().len() < 60);
    }
}
