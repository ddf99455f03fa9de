//! A method on the first line, and then its request or reply, as protobuf or as JSON.
#![no_main]

use serde_json::Value;
use tiphys_wire::{Message, method, methods};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((name, body)) = bytes.iter().position(|byte| *byte == b'\n').map(|end| (&bytes[..end], &bytes[end + 1..]))
    else {
        return;
    };
    // Any other name picks a method by its first byte.
    let method = str::from_utf8(name).ok().and_then(method);
    let method = method.unwrap_or(&methods()[usize::from(bytes[0]) % methods().len()]);
    for message in [method.request, method.reply] {
        if let Ok(json) = serde_json::from_slice(body) {
            check_stable(message, round_trip(message, &json));
        }
        if let Ok(decoded) = message.decode(body) {
            check_stable(message, decoded);
        }
    }
});

fn round_trip(message: Message, value: &Value) -> Value {
    let mut bytes = Vec::new();
    message.encode(value, &mut bytes);
    message.decode(&bytes).expect("what is encoded can be decoded")
}

fn check_stable(message: Message, decoded: Value) {
    let again = round_trip(message, &decoded);
    assert_eq!(round_trip(message, &again), again);
    assert_eq!(without_zeros(again), without_zeros(decoded));
}

/// Protobuf has ways to send nothing, such as a packed list without items, that the encoder never uses.
fn without_zeros(value: Value) -> Value {
    let is_zero = |value: &Value| ["null", "false", "0", "\"\"", "[]", "{}"].contains(&&*value.to_string());
    match value {
        Value::Array(items) => items.into_iter().map(without_zeros).collect(),
        Value::Object(map) => {
            map.into_iter().map(|(key, item)| (key, without_zeros(item))).filter(|(_, item)| !is_zero(item)).collect()
        }
        other => other,
    }
}
