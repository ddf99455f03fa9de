//! The logs of an application's pods. Nothing is read from a pod before the client has taken the line before.

mod merge;

use std::collections::HashSet;
use std::future::ready;
use std::time::Duration;

use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use jiff::Timestamp;
use serde_json::json;
use tiphys_cluster::Client;
use tiphys_object::{Name, ObjectKey};
use tiphys_plan::Tree;
use tokio::time::Instant;

use self::merge::{Line, merge};
use super::applications::access::rbac_name;
use crate::call::{Answer, Call, Handlers, Message, Reply, handlers};
use crate::status::Status;

pub(super) const HANDLERS: Handlers = handlers!("application.ApplicationService": PodLogs => logs);

/// How long a line may still be sent under rights that have been taken away.
const RIGHTS_LAST: Duration = Duration::from_secs(1);

fn permitted(call: &Call) -> Result<tiphys_engine::Stored, Status> {
    let stored = call.application("get")?;
    call.require("logs", "get", &rbac_name(call, &stored)).map(|()| stored)
}

async fn logs(call: Call) -> Answer {
    let stored = permitted(&call)?;
    let until = Some(call.text("untilTime")).filter(|text| !text.is_empty()).map(str::parse::<Timestamp>).transpose();
    let until = until.map_err(|_| Status::invalid("untilTime must be a time such as 2030-01-31T12:00:00Z"))?;
    let mut view = call.view(&stored).await?;
    let mut pods = pods(&view.tree().await, &wanted(&call));
    pods.retain(|pod| super::resources::permit(&view, pod).is_ok());
    let most = call.engine().config().settings.inspection.most_pod_logs;
    if pods.len() > most as usize {
        let count = pods.len();
        return Err(Status::invalid(format!(
            "max pods to view logs are reached: {count} match, and server.maxPodLogsToRender is {most}. Name a resource"
        )));
    }

    let time_left = until.map_or(Some(Duration::MAX), |until| until.duration_since(Timestamp::now()).try_into().ok());
    let following = time_left.filter(|_| call.flag("follow"));
    let (client, query) = (view.cluster().users_client(), query(&call, following.is_some()));
    let opened = futures::future::join_all(pods.iter().map(|pod| read(client, pod, query.clone()))).await;
    let in_time = move |line: &Line| ready(until.is_none_or(|until| line.time <= until));
    let sources = opened.into_iter().map(|lines| lines.take_while(in_time).boxed());
    let filter = filter(call.text("filter"), call.flag("matchCase"));
    let mut checked = Instant::now();
    let entries = merge(sources, following.is_some())
        .take_until(tokio::time::sleep(following.unwrap_or(Duration::MAX)))
        .filter(move |line| ready(line.is_failure || filter(&line.text)))
        .map(move |line| {
            if checked.elapsed() > RIGHTS_LAST {
                permitted(&call)?;
                checked = Instant::now();
            }
            Ok(entry(&line, false))
        });
    let last = stream::once(async { Ok(entry(&Line { time: Timestamp::now(), ..Line::default() }, true)) });
    Ok(Reply::stream(entries.chain(last)))
}

fn entry(Line { time, pod, text, .. }: &Line, last: bool) -> Message {
    let whole = format!("{time:.0}");
    Message::Value(json!({"content": text, "timeStamp": whole, "timeStampStr": time, "podName": pod, "last": last}))
}

/// What the pods must be, or be below. An empty part matches anything.
fn wanted(call: &Call) -> ObjectKey {
    match call.text("podName") {
        "" => ObjectKey::new(call.text("group"), call.text("kind"), call.text("namespace"), call.text("resourceName")),
        pod => ObjectKey::new("", "Pod", call.text("namespace"), pod),
    }
}

fn pods(tree: &Tree, wanted: &ObjectKey) -> Vec<ObjectKey> {
    let parts = |key: &ObjectKey| [&key.kind.group, &key.kind.kind, &key.namespace, &key.name].map(Name::clone);
    let matches = |key| parts(wanted).iter().zip(parts(key)).all(|(wanted, it)| wanted.is_empty() || *wanted == it);
    let mut reached: HashSet<_> = tree.nodes.iter().filter(|it| matches(&it.key)).map(|it| it.identity()).collect();
    let mut known = 0;
    while std::mem::replace(&mut known, reached.len()) < reached.len() {
        let below = tree.nodes.iter().filter(|it| it.owners.iter().any(|owner| reached.contains(owner)));
        reached.extend(Vec::from_iter(below.map(|it| it.identity())));
    }
    let pods = tree.nodes.iter().filter(|it| it.key.kind.pair() == ("", "Pod") && reached.contains(&it.identity()));
    pods.map(|pod| pod.key.clone()).collect()
}

fn query(call: &Call, follow: bool) -> Vec<(&'static str, String)> {
    let text = |field| Some((field, call.text(field).to_owned())).filter(|(_, text)| !text.is_empty());
    let count = |field| call.request[field].as_u64().filter(|count| *count > 0).map(|count| (field, count.to_string()));
    let flag = |field, is_set: bool| is_set.then(|| (field, "true".to_owned()));
    let flags = [flag("timestamps", true), flag("follow", follow), flag("previous", call.flag("previous"))];
    let others = [text("container"), count("tailLines"), count("sinceSeconds").or(text("sinceTime"))];
    flags.into_iter().chain(others).flatten().collect()
}

/// A pod's lines. Why they cannot be read is a line too, so that the other pods are still shown.
async fn read(client: &Client, pod: &ObjectKey, query: Vec<(&'static str, String)>) -> BoxStream<'static, Line> {
    let (pod, lines) = (pod.name.clone(), client.logs(&pod.namespace, &pod.name, query).await);
    let mut time = Timestamp::default();
    let line = move |read: Result<String, tiphys_cluster::ApiError>| {
        let is_failure = read.is_err();
        let mut text = read.unwrap_or_else(|error| error.message);
        // The later pieces of a long line have no time of their own.
        let (stamp, rest) = text.split_once(' ').unwrap_or((&text, ""));
        if let Ok(stamp) = stamp.parse() {
            (time, text) = (stamp, rest.to_owned());
        }
        Line { time, pod: pod.clone(), text, is_failure }
    };
    stream::once(ready(lines)).try_flatten().map(line).boxed()
}

/// Keeps the lines that hold `text` or, after a `!`, those that do not.
fn filter(text: &str, match_case: bool) -> impl Fn(&str) -> bool + use<> {
    let fold = move |text: &str| if match_case { text.to_owned() } else { text.to_lowercase() };
    let (is_inverse, wanted) = (text.starts_with('!'), fold(text.strip_prefix('!').unwrap_or(text)));
    move |line| wanted.is_empty() || fold(line).contains(&wanted) != is_inverse
}
