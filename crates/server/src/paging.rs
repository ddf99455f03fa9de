//! `limit` and `continue`.
//!
//! A cursor names the last item that was given, so items that come or go between pages do not shift the others.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};
use tiphys_object::Fields;

use crate::status::Status;

/// The fields that tell the items of any list apart.
const IDENTITY: &str = "/metadata/name /metadata/namespace /server /repo /url /project /keyID /serverName /certType /certSubType \
     /group /kind /namespace /name /path /title";

/// The page that the request asks for, in the order of `key`, and the cursor of the next if there is one. Without `limit`
/// and `continue` the items stay as they are.
pub(crate) fn page<T>(
    request: &Value,
    mut items: Vec<T>,
    key: impl Fn(&T) -> String,
) -> Result<(Vec<T>, Option<String>), Status> {
    let limit = usize::try_from(request["limit"].as_i64().unwrap_or_default());
    let (limit, cursor) =
        (limit.map_err(|_| Status::invalid("limit must not be negative"))?, request.text(&["continue"]));
    if limit == 0 && cursor.is_empty() {
        return Ok((items, None));
    }
    items.sort_by_cached_key(&key);
    let first_with = |wanted: &str| items.partition_point(|item| *key(item) < *wanted);
    let mut start = 0;
    if !cursor.is_empty() {
        // The count is of the items with that very key, since keys may repeat.
        let read = BASE64_URL_SAFE_NO_PAD.decode(cursor).ok().and_then(|json| serde_json::from_slice(&json).ok());
        let (last, count): (String, usize) =
            read.ok_or_else(|| Status::invalid("continue must be the metadata.continue of an earlier page"))?;
        start = first_with(&last).saturating_add(count).min(items.partition_point(|item| key(item) <= last));
    }
    let end = if limit == 0 { items.len() } else { start.saturating_add(limit).min(items.len()) };
    let last = (end < items.len()).then(|| key(&items[end - 1]));
    let next = last.map(|last| BASE64_URL_SAFE_NO_PAD.encode(json!([last, end - first_with(&last)]).to_string()));
    items.truncate(end);
    items.drain(..start);
    Ok((items, next))
}

/// The same for any reply with `items`.
pub(crate) fn page_reply(request: &Value, mut reply: Value) -> Result<Value, Status> {
    let key = |item: &Value| {
        let parts: Vec<_> = IDENTITY.split_whitespace().filter_map(|field| item.pointer(field)?.as_str()).collect();
        parts.join("\0")
    };
    let Some(Value::Array(items)) = reply.get_mut("items") else { return Ok(reply) };
    let next;
    (*items, next) = page(request, std::mem::take(items), key)?;
    next.into_iter().for_each(|next| reply.put(&["metadata", "continue"], next.into()));
    Ok(reply)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn next(names: &str, limit: i64, earlier: &Value) -> Result<(String, Value), Status> {
        let items: Value = names.chars().map(|name| json!({"name": name})).collect();
        let reply = page_reply(&json!({"limit": limit, "continue": earlier["continue"]}), json!({"items": items}))?;
        Ok((reply.items(&["items"]).iter().map(|item| item.text(&["name"])).collect(), reply["metadata"].clone()))
    }

    #[test]
    fn pages_lose_nothing_when_items_repeat_come_or_go() {
        assert_eq!(next("ba", 0, &Value::Null).unwrap(), ("ba".into(), Value::Null));
        let (first, cursor) = next("dbabc", 2, &Value::Null).unwrap();
        assert_eq!(first, "ab");
        assert_eq!(next("dbabc", 2, &cursor).unwrap().0, "bc");
        assert_eq!(next("aaacd", 2, &cursor).unwrap(), ("cd".into(), Value::Null));
        assert_eq!(next("dbabc", 0, &cursor).unwrap().0, "bcd");
        assert_eq!(next("", 1, &cursor).unwrap().0, "");
        assert!(next("a", -1, &Value::Null).is_err() && next("a", 1, &json!({"continue": "x"})).is_err());
    }
}
