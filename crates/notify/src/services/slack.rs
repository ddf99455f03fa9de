//! Slack's `chat.postMessage` and `chat.update`.

use std::sync::Arc;

use quick_cache::sync::Cache;
use serde_json::{Value, json};
use tiphys_object::Fields;
use tiphys_source::digest_of;
use tiphys_template::Format;
use tokio::sync::Mutex;

use super::{Service, compact};
use crate::failure::{Failure, Result};
use crate::http::{Request, Web};
use crate::wording::Message;

const PASSING: [&str; 6] =
    ["ratelimited", "rate_limited", "internal_error", "fatal_error", "service_unavailable", "request_timeout"];

/// The `channel` and `ts` of each group's first message. The lock keeps two from both being the first.
pub type Threads = Cache<[u8; 32], Arc<Mutex<Option<[Value; 2]>>>>;

pub struct Post {
    body: Value,
    group: String,
    broadcasts: bool,
    /// What a group's later messages do: reply to the first, and replace it.
    policy: (bool, bool),
}

pub fn compose(service: &Service, channel: &str, message: &Message<'_>) -> Result<Post> {
    let own = |key: &str| {
        let given = message.word(&format!("slack.{key}"));
        given.map(|given| if given.is_empty() { service.text(key) } else { given })
    };
    let (icon, unfurls) = (own("icon")?, service.flag("disableUnfurl").then_some(false));
    let body = json!({
        "channel": channel,
        "text": message.first(&["slack.text", "message"], Format::Text)?,
        "attachments": message.json("slack.attachments")?,
        "blocks": message.json("slack.blocks")?,
        "username": own("username")?,
        if icon.starts_with(':') { "icon_emoji" } else { "icon_url" }: icon,
        "unfurl_links": unfurls,
        "unfurl_media": unfurls,
    });
    let policy = match &*message.word("slack.deliveryPolicy")? {
        "" | "Post" => (true, false),
        "PostAndUpdate" => (true, true),
        "Update" => (false, true),
        other => return Err(format!("slack.deliveryPolicy is {other}; use Post, PostAndUpdate or Update").into()),
    };
    let (group, broadcasts) = (message.word("slack.groupingKey")?, message.word("slack.notifyBroadcast")? == "true");
    Ok(Post { body: compact(body), group, broadcasts, policy })
}

pub async fn send(service: &Service, web: &Web, threads: &Threads, post: Post) -> Result<()> {
    let Post { mut body, group, broadcasts, policy: (replies, replaces) } = post;
    if group.is_empty() {
        return call(service, web, "chat.postMessage", &body).await.map(drop);
    }
    let identity = digest_of(&(service.text("token"), body.text(&["channel"]), group));
    let thread = threads.get_or_insert_with(&identity, || Ok::<_, Failure>(Arc::default()))?;
    let mut thread = thread.lock().await;
    let Some([channel, first]) = thread.clone() else {
        let mut reply = call(service, web, "chat.postMessage", &body).await?;
        *thread = Some(["channel", "ts"].map(|field| reply.pull(&[field]).unwrap_or_default()));
        return Ok(());
    };
    body["channel"] = channel;
    // The update goes first, because it is the one that can be repeated unseen.
    if replaces {
        let mut update = body.clone();
        update["ts"] = first.clone();
        let outcome = call(service, web, "chat.update", &update).await;
        // Somebody may have deleted the first message.
        thread.take_if(|_| matches!(outcome, Err(Failure::Lasting(_))));
        outcome?;
    }
    if replies {
        (body["thread_ts"], body["reply_broadcast"]) = (first, broadcasts.into());
        call(service, web, "chat.postMessage", &body).await?;
    }
    Ok(())
}

/// Slack answers 200 to what it refuses, and says so in the body.
async fn call(service: &Service, web: &Web, method: &str, body: &Value) -> Result<Value> {
    let request = Request::post(service.below("apiURL", "https://slack.com/api", method)?, body);
    let request = request.with("authorization", &format!("Bearer {}", service.text("token")))?;
    let reply = web.send(&request).await?.success()?.json();
    match (reply["ok"] == true, reply.text(&["error"])) {
        (true, _) => Ok(reply),
        (false, "") => Err("its reply is not one of Slack's Web API; check apiURL".into()),
        (false, code) => Err(Failure::new(format!("Slack answered {code:.100}"), PASSING.contains(&code))),
    }
}
