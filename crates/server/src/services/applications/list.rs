//! Reading applications. A list is put together from the stored text, which is parsed only for `fields`.

use std::time::Duration;

use serde_json::{Value, json};
use tiphys_engine::{Stored, UpdateKind};
use tiphys_object::Fields;
use tiphys_spec::{LabelSelector, names, normalize_repo_url};

use super::access::{collection, may_see};
use crate::call::{Answer, Call, Message, Reply};
use crate::paging::page;
use crate::status::{Code, Status};

const REFRESH_TIME: Duration = Duration::from_secs(180);

/// What a list or a watch is limited to.
pub(super) struct Filter {
    name: String,
    namespace: String,
    projects: Vec<String>,
    selector: Option<LabelSelector>,
    repo: String,
}

impl Filter {
    pub fn of(call: &Call) -> Result<Self, Status> {
        call.check_filters()?;
        let selector = Some(call.text("selector")).filter(|text| !text.is_empty()).map(LabelSelector::parse);
        Ok(Self {
            name: call.text("name").into(),
            namespace: call.text("appNamespace").into(),
            projects: call.named().projects.into_iter().map(String::from).collect(),
            selector: selector.transpose().map_err(|why| Status::invalid(format!("selector: {why}")))?,
            repo: call.text("repo").into(),
        })
    }

    /// A name stands for one application, which is in the controller's namespace unless another is given.
    pub fn of_watch(call: &Call) -> Result<Self, Status> {
        let mut filter = Self::of(call)?;
        if !filter.name.is_empty() {
            filter.namespace = call.named().namespace.into();
        }
        Ok(filter)
    }

    pub fn admits(&self, stored: &Stored) -> bool {
        let is = |wanted: &str, actual: &str| wanted.is_empty() || wanted == actual;
        let labels = || serde_json::from_str::<Value>(stored.summary()).unwrap_or_default()["labels"].take();
        let uses_repo = || {
            let spec = stored.object()["spec"].take();
            let mut sources = spec.items(&["sources"]).iter().chain([&spec["source"]]);
            sources.any(|source| normalize_repo_url(source.text(&["repoURL"])) == normalize_repo_url(&self.repo))
        };
        is(&self.name, stored.name())
            && is(&self.namespace, stored.namespace())
            && (self.projects.is_empty() || self.projects.iter().any(|project| project == stored.project()))
            && self.selector.as_ref().is_none_or(|selector| selector.matches(&labels()))
            && (self.repo.is_empty() || uses_repo())
    }

    /// The applications that it admits and that the caller may see, by name.
    pub fn visible(&self, call: &Call) -> Vec<Stored> {
        let rights = call.api.login.rights(&call.caller);
        let mut found = call.engine().applications();
        found.retain(|stored| may_see(call, &rights, stored) && self.admits(stored));
        found.sort_unstable_by(|a, b| (a.name(), a.namespace()).cmp(&(b.name(), b.namespace())));
        found
    }
}

pub(super) async fn list(call: Call) -> Answer {
    let found = Filter::of(&call)?.visible(&call);
    let version = found.iter().map(Stored::version).max().unwrap_or(1);
    let (found, cursor) = page(&call.request, found, |stored| format!("{} {}", stored.name(), stored.namespace()))?;
    let mut metadata = json!({"resourceVersion": version.to_string()});
    cursor.into_iter().for_each(|cursor| metadata["continue"] = cursor.into());
    let fields = Some(call.text("fields")).filter(|fields| !fields.is_empty());
    let mut frame = json!({"metadata": metadata, "items": []});
    if let Some(fields) = fields {
        frame = select(frame, fields);
    }
    if frame["items"].is_null() {
        return Ok(frame.into());
    }
    let metadata = frame.get("metadata").map(|metadata| format!(r#""metadata":{metadata},"#)).unwrap_or_default();
    let mut text = format!(r#"{{{metadata}"items":["#).into_bytes();
    for (position, stored) in found.iter().enumerate() {
        text.extend((position > 0).then_some(b','));
        text.extend(match fields {
            Some(fields) => select(Value::from_iter([("items", stored.object())]), fields)["items"].to_string().into(),
            None => stored.json(),
        });
    }
    text.extend(b"]}");
    Ok(Reply::One(Message::Text(text)))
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
