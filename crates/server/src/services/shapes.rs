//! The forms that the replies of several services share.

use serde_json::{Value, json};

pub(super) fn list_of(items: impl IntoIterator<Item = Value>) -> Value {
    Value::from_iter([("metadata", json!({})), ("items", Value::from_iter(items))])
}

/// Leaves out of a message the fields that Argo CD's REST leaves out.
pub(super) fn without_zeros(mut message: Value) -> Value {
    let zeros = [json!(null), json!(false), json!(0), json!(""), json!([]), json!({})];
    message.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !zeros.contains(value)));
    message
}
