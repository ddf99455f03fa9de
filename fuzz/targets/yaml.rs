//! Any bytes, as a file of manifests.
#![no_main]

use serde_json::Value;
use tiphys_object::yaml::{self, MAX_DEPTH};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(text) = yaml::decode(bytes) else { return };
    let text = tiphys_fuzz::stretched(&text);
    // An error at the very end may be on the line after the last.
    let lines = 1..=text.split(['\n', '\r']).count() + 1;
    for document in yaml::documents(&text) {
        match document {
            Ok(document) => {
                assert!(lines.contains(&document.line) && !document.value.is_null());
                assert!(depth(&document.value) <= MAX_DEPTH);
                let list = Value::from([document.value]);
                if depth(&list) <= MAX_DEPTH {
                    assert_eq!(yaml::parse_one(&list.to_string()), Ok(list));
                }
            }
            Err(error) => assert!(lines.contains(&error.line) && error.column > 0, "{error}"),
        }
    }
    if let Ok(json @ (Value::Array(_) | Value::Object(_))) = serde_json::from_str(&text)
        && depth(&json) <= MAX_DEPTH
    {
        assert_eq!(yaml::parse_one(&text).map(with_floats), Ok(with_floats(json)));
    }
});

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(map) => 1 + map.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// The loader reads `1.0` as `1`.
fn with_floats(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(with_floats).collect(),
        Value::Object(map) => map.into_iter().map(|(key, item)| (key, with_floats(item))).collect(),
        Value::Number(number) => number.as_f64().into(),
        other => other,
    }
}
