//! One set of parameters, which shares its values with the others that a matrix made from the same one.
//!
//! A file that lists 10,000 elements is itself a parameter of each of them, so a copy for each would be quadratic.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use serde_json::Value;
use tiphys_object::Digest;

use crate::merge::{flatten, overlay};
use crate::text::Imprint;

#[derive(Clone, Debug, Default)]
pub(crate) struct Row(BTreeMap<String, Arc<(Value, Imprint)>>);

fn shared(value: Value) -> Arc<(Value, Imprint)> {
    let imprint = Imprint::of(&value);
    Arc::new((value, imprint))
}

impl Row {
    pub fn new(parameters: Value) -> Self {
        let Value::Object(map) = parameters else { return Self::default() };
        Self(map.into_iter().map(|(key, value)| (key, shared(value))).collect())
    }

    pub fn entries(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.0.iter().map(|(key, entry)| (key.as_str(), &entry.0))
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.0.get(key).map(|entry| &entry.0)
    }

    pub fn to_value(&self) -> Value {
        self.entries().map(|(key, value)| (key, value.clone())).collect()
    }

    /// Turns `shown`, which is the value of `before`, into this row's, and leaves in place what the two share.
    pub fn replace(&self, before: &Self, shown: &mut Value) {
        let is_shared = |key: &String| self.0.get(key).zip(before.0.get(key)).is_some_and(|(a, b)| Arc::ptr_eq(a, b));
        let Value::Object(map) = shown else { return *shown = self.to_value() };
        map.retain(|key, _| is_shared(key));
        map.extend(self.0.iter().filter(|(key, _)| !is_shared(key)).map(|(key, entry)| (key.clone(), entry.0.clone())));
    }

    /// The [flattened](flatten) parameters, as far as they can hold one of `keys`.
    pub fn flat(&self, keys: &[&str]) -> Value {
        let is_asked = |(name, _): &(&str, &Value)| keys.iter().any(|key| key.starts_with(name));
        flatten(&self.entries().filter(is_asked).map(|(name, value)| (name, value.clone())).collect())
    }

    /// Puts `over` on it, map by map.
    pub fn overlay(&mut self, over: &Self) {
        for (key, entry) in &over.0 {
            let merged = self.get(key).filter(|base| base.is_object() && entry.0.is_object()).map(|base| {
                let mut merged = base.clone();
                overlay(&mut merged, &entry.0);
                shared(merged)
            });
            self.0.insert(key.clone(), merged.unwrap_or_else(|| entry.clone()));
        }
    }

    pub fn imprint(&self) -> Imprint {
        let has_marks = self.0.iter().any(|(key, entry)| entry.1.has_marks || key.contains(crate::shield::MARKS));
        Imprint { digest: Digest::of(self), has_marks }
    }
}

impl Hash for Row {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Vec::from_iter(self.0.iter().map(|(key, entry)| (key, entry.1.digest))).hash(state);
    }
}
