//! Any HTTP request.

use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::Method;
use reqwest::header::{CONTENT_TYPE, HeaderMap};
use serde_json::Value;
use tiphys_object::Fields;
use tiphys_template::Format;

use super::{Service, address};
use crate::catalog::{maps, text};
use crate::failure::Result;
use crate::http::Request;
use crate::wording::Message;

const METHODS: [Method; 6] = [Method::GET, Method::HEAD, Method::POST, Method::PUT, Method::PATCH, Method::DELETE];

pub fn compose(service: &Service, name: &str, message: &Message<'_>) -> Result<Request> {
    let section = [name, "*"].map(|name| format!("webhook.{name}.")).into_iter().find(|section| message.has(section));
    let body = section.as_ref().map_or("message".into(), |section| format!("{section}body"));
    let field = |field: &str, format| message.render(&format!("{}{field}", section.as_deref().unwrap_or("-")), format);
    let method = match &*field("method", Format::Text)?.trim().to_uppercase() {
        "" => Method::GET,
        name => METHODS.into_iter().find(|known| known == name).ok_or_else(|| format!("{name} is no HTTP method"))?,
    };
    let url = match field("path", Format::Path)?.trim().trim_start_matches('/') {
        "" => address("url", &service.text("url"))?,
        path if climbs(path) => return Err("the path holds .., and so would leave the service's address".into()),
        path => service.below("url", "", path)?,
    };

    let mut request = Request { method, url, headers: HeaderMap::new(), body: String::new() };
    for header in maps(&service.settings["headers"]).map_err(|problem| format!("headers {problem}"))? {
        request = request.with(header.text(&["name"]), &text(&header["value"]))?;
    }
    if let login @ Value::Object(_) = &service.settings["basicAuth"] {
        let pair = BASE64_STANDARD.encode(format!("{}:{}", text(&login["username"]), text(&login["password"])));
        request = request.with("authorization", &format!("Basic {pair}"))?;
    }

    let declared = request.headers.get(CONTENT_TYPE).and_then(|it| it.to_str().ok()).map(str::to_lowercase);
    let declares = |word| declared.as_ref().is_some_and(|declared| declared.contains(word));
    request.body = message.render(&body, Format::Json)?;
    if serde_json::from_str::<Value>(&request.body).is_ok() {
        return if declared.is_none() { request.with("content-type", "application/json") } else { Ok(request) };
    }
    // What only resembles JSON, such as several lines of it, is the receiver's to judge.
    if !declares("json") && !request.body.trim_start().starts_with('{') {
        request.body = message.render(&body, if declares("urlencoded") { Format::Form } else { Format::Text })?;
    }
    Ok(request)
}

fn climbs(path: &str) -> bool {
    let path = path.split('?').next().unwrap_or_default().to_lowercase().replace("%2e", ".");
    path.split('/').any(|part| part == "..")
}
