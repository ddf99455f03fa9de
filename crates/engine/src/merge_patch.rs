//! The JSON merge patch between two values.

use serde_json::{Value, json};

/// The patch that turns `old` into `new`, or nothing if they are equal.
pub fn between(old: &Value, new: &Value) -> Option<Value> {
    match (old, new) {
        _ if old == new => None,
        (Value::Object(before), Value::Object(after)) => {
            let removed = before.keys().filter(|key| !after.contains_key(*key)).map(|key| (key.clone(), Value::Null));
            let changed = after.iter().filter_map(|(key, value)| Some((key.clone(), between(&old[key], value)?)));
            Some(Value::Object(removed.chain(changed).collect()))
                .filter(|patch| patch.as_object().is_some_and(|map| !map.is_empty()))
        }
        _ => Some(new.clone()),
    }
}

/// Whether a merge patch would lose part of `value`. In Helm values, a null removes a chart's default.
pub(crate) fn holds_null(value: &Value) -> bool {
    match value {
        Value::Object(map) => map.values().any(holds_null),
        Value::Array(items) => items.iter().any(holds_null),
        scalar => scalar.is_null(),
    }
}

/// A merge patch of an Application as a JSON patch that stores `status`, and any operation, whole.
pub(crate) fn keeping_nulls(patch: &Value, status: &Value) -> Value {
    let refresh = format!("/metadata/annotations/{}", tiphys_spec::names::REFRESH.replace('/', "~1"));
    let step = |path: &str| match patch.pointer(path)? {
        Value::Null => Some(json!({"op": "remove", "path": path})),
        value => Some(json!({"op": "add", "path": path, "value": value})),
    };
    let steps = ["/metadata/resourceVersion", "/metadata/finalizers", &refresh, "/operation"].map(step);
    steps.into_iter().flatten().chain([json!({"op": "add", "path": "/status", "value": status})]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_changed_is_sent() {
        let old = json!({"same": 1, "gone": 2, "inner": {"a": 1, "b": [1]}, "list": [1, 2]});
        let new = json!({"same": 1, "inner": {"a": 1, "b": [2]}, "list": [1, 2], "added": {}});
        assert_eq!(between(&old, &new), Some(json!({"gone": null, "inner": {"b": [2]}, "added": {}})));
        assert_eq!(between(&new, &new), None);
        // A merge patch cannot store a null, so one is no reason to write.
        assert_eq!(between(&json!({"values": {}}), &json!({"values": {"a": null}})), None);
    }
}
