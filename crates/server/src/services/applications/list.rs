//! Reading applications. A list is put together from the stored text, which is parsed only for `fields`.

use std::time::Duration;

use serde_json::{Value, json};
use tiphys_engine::{Stored, UpdateKind};
use tiphys_object::Fields;
use tiphys_spec::names;

use super::access::collection;
use super::filter::Filter;
use crate::call::{Answer, Call, Message, Reply};
use crate::paging::page;
use crate::status::{Code, Status};

const REFRESH_TIME: Duration = Duration::from_secs(180);

pub(super) async fn list(call: Call) -> Answer {
    let found = Filter::of(&call)?.visible(&call);
    let version = found.iter().map(Stored::version).max().unwrap_or(1);
    let (found, cursor) = page(&call.request, found, |stored| format!("{} {}", stored.name(), stored.namespace()))?;
    let mut metadata = json!({"resourceVersion": version.to_string()});
    cursor.into_iter().for_each(|cursor| metadata["continue"] = cursor.into());
    let fields = Some(call.text("fields").to_owned()).filter(|fields| !fields.is_empty());
    let mut rest = json!({"metadata": metadata, "items": []});
    if let Some(fields) = &fields {
        rest = select(rest, fields);
    }
    if rest.pull(&["items"]).is_none() {
        return Ok(rest.into());
    }
    let text = move |stored: Stored| match &fields {
        Some(fields) => select(Value::from_iter([("items", stored.object())]), fields)["items"].to_string().into(),
        None => stored.json(),
    };
    Ok(Reply::One(Message::List { rest, items: Box::new(found.into_iter().map(text)) }))
}

/// `value` with only the dotted paths in `fields` or, if that starts with a minus, without them.
fn select(mut value: Value, fields: &str) -> Value {
    fn prune(value: &mut Value, paths: &[&str], keeps: bool) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| prune(item, paths, keeps)),
            Value::Object(map) => map.retain(|key, inner| {
                let below = || paths.iter().filter_map(|path| path.strip_prefix(key.as_str())?.strip_prefix('.'));
                let is_named = paths.contains(&key.as_str());
                if is_named || below().next().is_none() {
                    return is_named == keeps;
                }
                prune(inner, &Vec::from_iter(below()), keeps);
                true
            }),
            _ => {}
        }
    }
    let paths = Vec::from_iter(fields.trim_start_matches('-').split(',').map(str::trim));
    prune(&mut value, &paths, !fields.starts_with('-'));
    value
}

pub(super) async fn get(call: Call) -> Answer {
    let mut stored = call.fresh_application("get").await?;
    if !call.text("refresh").is_empty() {
        let late = |_| Code::DeadlineExceeded.because(format!("no controller refreshed it within {REFRESH_TIME:?}"));
        stored = tokio::time::timeout(REFRESH_TIME, refresh(&call, stored)).await.map_err(late)??;
    }
    Ok(call.engine().with_health(&stored).await.into())
}

/// Asks for a refresh, and returns the version in which it has been served.
async fn refresh(call: &Call, stored: Stored) -> Result<Stored, Status> {
    let (engine, object) = (call.engine(), stored.object());
    if engine.is_paused(&stored) || object["metadata"]["deletionTimestamp"].is_string() {
        return Ok(stored);
    }
    let is_hard = [Some(call.text("refresh")), object.annotation(names::REFRESH)].contains(&Some("hard"));
    let patch = json!({"metadata": {"annotations": {names::REFRESH: if is_hard { "hard" } else { "normal" }}}});
    let mut news = engine.subscribe();
    let asked =
        engine.learn(engine.client().patch(&collection(stored.namespace()), stored.name(), &patch).await?).await;
    while let Some(update) = news.next().await {
        let now = update.application;
        if now.uid() == asked.uid() && update.kind == UpdateKind::Deleted {
            return Err(Code::NotFound.because("the application was deleted while it was refreshed"));
        }
        if now.uid() == asked.uid()
            && now.version() > asked.version()
            && now.object().annotation(names::REFRESH).is_none()
        {
            return Ok(now);
        }
    }
    Err(super::watch::fell_behind())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_are_picked_or_dropped_through_lists() {
        let list = json!({"metadata": {"a": 1}, "items": [{"name": "x", "names": 1, "spec": {"a": 1, "b": 2}}]});
        assert_eq!(
            select(list.clone(), "items.name,items.spec.b"),
            json!({"items": [{"name": "x", "spec": {"b": 2}}]})
        );
        assert_eq!(select(list, "-items.spec,items.names"), json!({"metadata": {"a": 1}, "items": [{"name": "x"}]}));
    }
}
