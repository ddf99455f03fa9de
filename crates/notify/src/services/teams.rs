//! Microsoft Teams: a connector's message card, and a workflow's adaptive card.

use serde_json::{Value, json};
use tiphys_object::Fields;
use url::Url;

use super::{Service, address, compact};
use crate::catalog::text;
use crate::failure::{Failure, Result};
use crate::http::{Request, Web};
use crate::wording::Message;

const COLOURS: [&str; 7] = ["Default", "Dark", "Light", "Accent", "Good", "Warning", "Attention"];

pub fn connector(service: &Service, recipient: &str, message: &Message<'_>) -> Result<Request> {
    let card = match message.json("teams.template")? {
        Value::Null => message_card(message, "teams")?,
        own => own,
    };
    Ok(Request::post(url(service, recipient)?, &card))
}

pub fn workflow(service: &Service, recipient: &str, message: &Message<'_>) -> Result<Request> {
    let section = if message.has("teams-workflows.") { "teams-workflows" } else { "teams" };
    let own = |field| message.json(&format!("teams-workflows.{field}"));
    let mut card = match (own("adaptiveCard")?, own("template")?) {
        (Value::Null, Value::Null) => adaptive_card(&message_card(message, section)?),
        (Value::Null, card) | (card, _) => card,
    };
    if card["type"] == "AdaptiveCard" && !service.flag("rawCardPayload") {
        let attachment = json!({"contentType": "application/vnd.microsoft.card.adaptive", "content": card});
        card = json!({"type": "message", "attachments": [attachment]});
    }
    Ok(Request::post(url(service, recipient)?, &card))
}

fn url(service: &Service, recipient: &str) -> Result<Url> {
    let url = service.settings["recipientUrls"].get(recipient);
    let url = url.ok_or_else(|| format!("recipientUrls has no entry {recipient}"))?;
    address(&format!("recipientUrls.{recipient}"), text(url).trim())
}

fn message_card(message: &Message<'_>, section: &str) -> Result<Value> {
    let word = |field| message.word(&format!("{section}.{field}"));
    let list = |field| message.json(&format!("{section}.{field}"));
    let mut sections = list("sections")?.items(&[]).to_vec();
    sections.extend(Some(list("facts")?).filter(Value::is_array).map(|facts| json!({"facts": facts})));
    let text = Some(word("text")?).filter(|text| !text.is_empty()).map_or_else(|| message.word("message"), Ok)?;
    // A card needs a text or a summary.
    let summary = Some(word("summary")?).filter(|it| !it.is_empty() || !text.is_empty()).map_or(word("title"), Ok)?;
    Ok(compact(json!({
        "@type": "MessageCard", "@context": "https://schema.org/extensions",
        "title": word("title")?, "summary": summary, "text": text, "themeColor": word("themeColor")?,
        "sections": sections, "potentialAction": list("potentialAction")?,
    })))
}

fn adaptive_card(card: &Value) -> Value {
    let colour = COLOURS.into_iter().find(|known| known.eq_ignore_ascii_case(card.text(&["themeColor"])));
    let title = json!({"type": "TextBlock", "text": card["title"], "size": "Large", "weight": "Bolder", "wrap": true,
        "color": colour});
    let mut body = vec![compact(title), json!({"type": "TextBlock", "text": card["text"], "wrap": true})];
    body.retain(|block| block["text"].is_string());
    for facts in card.items(&["sections"]).iter().map(|it| it.items(&["facts"])).filter(|facts| !facts.is_empty()) {
        let facts = facts.iter().map(|fact| json!({"title": text(&fact["name"]), "value": text(&fact["value"])}));
        body.push(json!({"type": "FactSet", "facts": Value::from_iter(facts)}));
    }
    let links = card.items(&["potentialAction"]).iter().filter(|action| action["@type"] == "OpenUri");
    let links = links.map(|it| json!({"type": "Action.OpenUrl", "title": it["name"], "url": it["targets"][0]["uri"]}));
    compact(json!({"type": "AdaptiveCard", "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
        "version": "1.4", "body": body, "actions": Value::from_iter(links)}))
}

/// A connector answers 200 even when Teams refused, and then gives the real status in a sentence in place of `1`.
pub async fn send(web: &Web, request: &Request) -> Result<()> {
    let reply = web.send(request).await?.success()?;
    let said = String::from_utf8_lossy(&reply.body);
    if matches!(said.trim(), "" | "1") {
        return Ok(());
    }
    let status = said.split_once("HTTP error ").and_then(|(_, rest)| rest.get(..3)?.parse::<u16>().ok());
    let problem = status.map_or("Teams did not take the card".into(), |status| format!("Teams answered {status}"));
    Err(Failure::new(problem, matches!(status, Some(429 | 500..))))
}
