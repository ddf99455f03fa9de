//! A client-side apply, for manifests that server-side apply refuses and the API otherwise accepts.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use crate::Rules;
use crate::field_set::{FieldSet, child, field};
use crate::ownership::Ownership;

/// The object to store so that `live` follows `body`: ours replaced or removed, everything else kept.
pub fn merge(body: &Value, live: &Value, rules: &Rules) -> Value {
    let owners = Ownership::of(body, live, rules);
    let mut merged = live.clone();
    overlay(&mut merged, body, Owners([Some(&owners.ours), Some(&owners.theirs), Some(&owners.shape)]));
    merged
}

/// The nodes of our fields, of theirs, and of anybody's.
#[derive(Clone, Copy)]
struct Owners<'a>([Option<&'a FieldSet>; 3]);

impl Owners<'_> {
    fn enter(self, name: &str) -> Self {
        Self(self.0.map(|node| child(node, name)))
    }

    fn only_ours(self) -> bool {
        self.0[0].is_some() && self.0[1].is_none()
    }
}

fn overlay(live: &mut Value, desired: &Value, at: Owners) {
    let shape = at.0[2];
    match (&mut *live, desired) {
        (Value::Object(held), Value::Object(_) | Value::Null) if !shape.is_some_and(FieldSet::is_leaf) => {
            held.retain(|name, _| !desired[name].is_null() || !at.enter(&field(name)).only_ours());
            for (name, wanted) in desired.as_object().into_iter().flatten().filter(|(_, wanted)| !wanted.is_null()) {
                held.entry(name).or_insert_with(|| wanted.clone());
            }
            for (name, value) in held {
                overlay(value, &desired[name], at.enter(&field(name)));
            }
        }
        (Value::Array(held), Value::Array(_) | Value::Null) if let Some(keys) = shape.and_then(FieldSet::list_keys) => {
            let mut rest: Vec<(String, Value)> = held.drain(..).map(|item| (keys.name(&item), item)).collect();
            let mut unmatched: HashMap<String, Vec<usize>> = HashMap::new();
            for (position, (name, _)) in rest.iter().enumerate().rev() {
                unmatched.entry(name.clone()).or_default().push(position);
            }
            let mut declared = HashSet::new();
            for item in desired.as_array().into_iter().flatten() {
                let name = keys.name(item);
                let found = unmatched.get_mut(&name).and_then(Vec::pop);
                let mut merged = found.map_or(Value::Null, |position| rest[position].1.take());
                overlay(&mut merged, item, at.enter(&name));
                held.push(merged);
                declared.insert(name);
            }
            let stays = |name: &String| !declared.contains(name) && !at.enter(name).only_ours();
            held.extend(rest.into_iter().filter(|(name, _)| stays(name)).map(|(_, item)| item));
        }
        (_, Value::Null) => {}
        _ => *live = desired.clone(),
    }
}
