//! Streams. Each message is made when the client is ready for it, under the rights that the caller has then.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use futures::stream::try_unfold;
use serde_json::{Value, json};
use tiphys_engine::{Stored, Subscription, Update, UpdateKind};
use tiphys_object::Digest;

use super::access::{Named, may_see};
use super::filter::Filter;
use crate::call::{Answer, Call, Message, Reply};
use crate::status::{Code, Status};

/// Changes come in bursts, and a client that draws them is better served by one message.
const GATHERING: Duration = Duration::from_millis(100);
/// Orphans, and a cluster that comes back, are looked for this often.
const TREE_REVIEW: Duration = Duration::from_secs(10);

pub(super) fn fell_behind() -> Status {
    Code::ResourceExhausted.because("the client fell too far behind: start the stream again")
}

pub(super) async fn applications(call: Call) -> Answer {
    let filter = Filter::of_watch(&call)?;
    let by_name = !call.text("name").is_empty();
    // The client may have written through another replica, which this one has yet to hear of.
    if by_name {
        let _ = call.fresh_application("get").await;
    }
    let news = call.engine().subscribe();
    let since: u64 = if by_name { 0 } else { call.text("resourceVersion").parse().unwrap_or_default() };
    let kind = if since == 0 { UpdateKind::Added } else { UpdateKind::Modified };
    let present = filter.visible(&call).into_iter().filter(|stored| stored.version() > since);
    let mut opening = VecDeque::from_iter(present.map(|application| Update { kind, application, before: None }));
    // `argocd app delete --wait` begins to watch after its deletion, which may be over by then.
    let Named { namespace, name, .. } = call.named();
    if by_name && call.engine().application(namespace, name).is_none() {
        let gone = call.engine().lately_deleted(namespace, name);
        opening.extend(gone.map(|application| Update { kind: UpdateKind::Deleted, application, before: None }));
    }
    Ok(Reply::stream(try_unfold((call, filter, opening, news), |(call, filter, mut opening, mut news)| async move {
        let Update { kind, application, .. } = loop {
            let update = match opening.pop_front() {
                Some(update) => update,
                None => news.next().await.ok_or_else(fell_behind)?,
            };
            let stored = &update.application;
            if filter.admits(stored) && may_see(&call, &call.api.login.rights(&call.caller), stored) {
                break update;
            }
        };
        let (kind, object) = match kind {
            UpdateKind::Added => ("ADDED", call.engine().with_health(&application).await),
            UpdateKind::Modified => ("MODIFIED", call.engine().with_health(&application).await),
            UpdateKind::Deleted => ("DELETED", application.object()),
        };
        Ok(Some((
            Message::Value(Value::from_iter([("type", kind.into()), ("application", object)])),
            (call, filter, opening, news),
        )))
    })))
}

pub(super) async fn tree(call: Call) -> Answer {
    call.application("get")?;
    type State = (Call, Option<(Digest, BoxFuture<'static, ()>)>);
    Ok(Reply::stream(try_unfold((call, None), |(call, mut last): State| async move {
        loop {
            let mut sent = None;
            if let Some((digest, touched)) = last.take() {
                let _ = tokio::time::timeout(TREE_REVIEW, touched).await;
                tokio::time::sleep(GATHERING).await;
                sent = Some(digest);
            }
            let stored = call.application("get")?;
            let touched = call.engine().touched(&stored).ok_or_else(Status::denied)?.boxed();
            let tree = match call.view(&stored).await {
                Ok(mut view) => view.tree().await.to_json(),
                Err(_) => json!({"nodes": []}),
            };
            let digest = Digest::of(&tree);
            last = Some((digest, touched));
            if sent != Some(digest) {
                return Ok(Some((Message::Value(tree), (call, last))));
            }
        }
    })))
}

/// Where a stream of summaries stands: the changes since its last message, and what tells of a new policy.
type Following = (Subscription, BoxFuture<'static, ()>);

pub(super) async fn summaries(call: Call) -> Answer {
    Filter::of(&call)?;
    Ok(Reply::stream(try_unfold((call, None), |(call, mut following): (Call, Option<Following>)| async move {
        let filter = Filter::of(&call)?;
        while let Some((news, new_policy)) = &mut following {
            let first = tokio::select! {
                update = news.next() => update,
                () = new_policy => None,
            };
            let Some(first) = first else { break };
            tokio::time::sleep(GATHERING).await;
            if let Some(message) = changes(&call, &filter, std::iter::once(first).chain(news.drain())) {
                return Ok(Some((message, (call, following))));
            }
        }
        let following = Some((call.engine().subscribe(), call.api.login.changed().boxed()));
        Ok(Some((summary_message(json!({"reset": true}), filter.visible(&call)), (call, following))))
    })))
}

fn changes(call: &Call, filter: &Filter, updates: impl Iterator<Item = Update>) -> Option<Message> {
    let rights = call.api.login.rights(&call.caller);
    let is_shown = |stored: &Stored| filter.admits(stored) && may_see(call, &rights, stored);
    let mut latest: BTreeMap<String, Option<Stored>> = BTreeMap::new();
    for Update { kind, application: stored, before } in updates {
        let now = Some(&stored).filter(|stored| kind != UpdateKind::Deleted && is_shown(stored));
        if now.is_some() || is_shown(&stored) || before.as_ref().is_some_and(is_shown) {
            latest.insert(format!("{}/{}", stored.namespace(), stored.name()), now.cloned());
        }
    }
    let removed = Vec::from_iter(latest.iter().filter(|(_, stored)| stored.is_none()).map(|(name, _)| name));
    let items = Vec::from_iter(latest.values().flatten().cloned());
    (!latest.is_empty()).then(|| summary_message(json!({"removed": removed}), items))
}

fn summary_message(rest: Value, items: Vec<Stored>) -> Message {
    Message::List { rest, items: Box::new(items.into_iter().map(|stored| stored.summary().into())) }
}
