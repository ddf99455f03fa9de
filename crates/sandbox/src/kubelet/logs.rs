//! Makes up the log of a container that never ran, from the state of its pod.

use std::{collections::HashMap, convert::Infallible, time::Duration};

use axum::{
    Router,
    body::Body,
    extract::{Path, RawQuery, State},
    http::StatusCode,
    routing::get,
};
use futures::{StreamExt, stream};
use jiff::{SignedDuration, Timestamp};
use reqwest::{Method, Url};
use serde_json::Value;

use crate::{
    Api,
    api::{items, text},
    net::send,
};

const PULSE: Duration = Duration::from_millis(500);

/// The part of a kubelet's API to which the API server passes requests for logs.
pub(crate) fn routes(api: Api) -> Router {
    Router::new().route("/containerLogs/{namespace}/{pod}/{container}", get(answer)).with_state(api)
}

async fn answer(
    State(api): State<Api>,
    Path((namespace, pod, container)): Path<(String, String, String)>,
    RawQuery(query): RawQuery,
) -> Result<Body, (StatusCode, String)> {
    let refuse = |why: String| (StatusCode::BAD_REQUEST, why);
    let url = Url::parse(&format!("x:?{}", query.unwrap_or_default())).map_err(|error| refuse(error.to_string()))?;
    let query: HashMap<_, _> = url.query_pairs().collect();
    let path = format!("/api/v1/namespaces/{namespace}/pods/{pod}");
    let pod = send(api.request(Method::GET, &path)).await.map_err(|error| refuse(error.to_string()))?;
    let pod: Value = serde_json::from_str(&pod).unwrap_or_default();
    let status = items(&pod["status"]["containerStatuses"]).find(|it| it["name"] == container);
    let status = status.ok_or_else(|| refuse(format!("container {container:?} has not started")))?;
    if query.contains_key("previous") && status["state"]["waiting"].is_null() {
        return Err(refuse(format!("container {container:?} has no previous run")));
    }

    let started: Timestamp = text(&pod["metadata"]["creationTimestamp"]).parse().unwrap_or_default();
    let recent = query.get("sinceSeconds").and_then(|it| it.parse().ok()).map(SignedDuration::from_secs);
    let since = recent.and_then(|span| Timestamp::now().checked_sub(span).ok());
    let since = since.or_else(|| query.get("sinceTime")?.parse().ok()).unwrap_or_default();
    let is_stamped = query.contains_key("timestamps");
    let print =
        move |at: Timestamp, line: &str| if is_stamped { format!("{at:.9} {line}\n") } else { format!("{line}\n") };
    let timed = (1..).map(|step| started + Duration::from_millis(step)).zip(story(status));
    let mut lines: Vec<_> = timed.filter(|(at, _)| *at >= since).map(|(at, line)| print(at, &line)).collect();
    let tail = query.get("tailLines").and_then(|it| it.parse().ok()).unwrap_or(usize::MAX);
    lines.drain(..lines.len().saturating_sub(tail));

    let more = if query.contains_key("follow") && status["ready"] == true { u64::MAX } else { 0 };
    let later = stream::iter(1..=more).then(move |count| async move {
        tokio::time::sleep(PULSE).await;
        print(Timestamp::now(), &format!("served request {count}"))
    });
    Ok(Body::from_stream(stream::iter(lines).chain(later).map(Ok::<_, Infallible>)))
}

fn story(status: &Value) -> [String; 3] {
    let end = match status["state"]["terminated"]["exitCode"].as_i64() {
        _ if status["ready"] == true => "listening on :8080",
        Some(0) => "done",
        _ => "ERROR cannot start: exit status 1",
    };
    let start = format!("starting {} from {}", text(&status["name"]), text(&status["image"]));
    [start, "reading the configuration".into(), end.into()]
}
