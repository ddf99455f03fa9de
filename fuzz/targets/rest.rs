//! A request: `VERB path?query` on the first line, and then its body.
#![no_main]

use serde_json::Value;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let text = tiphys_fuzz::stretched(text);
    let (head, body) = text.split_once('\n').unwrap_or((&text, ""));
    let Some((verb, target)) = head.split_once(' ') else { return };
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let Ok(found) = tiphys_wire::route(verb, path) else { return };
    assert!(found.method.routes.iter().any(|route| route.verb == verb));
    let Ok(request) = found.request(query, body.as_bytes()) else { return };
    if found.method.client_streams {
        return assert!(request.as_array().unwrap().iter().all(Value::is_object));
    }
    assert!(includes(&request, &found.request("", b"").unwrap()), "the path outranks the query and the body");
    let mut bytes = Vec::new();
    found.method.request.encode(&request, &mut bytes);
    found.method.request.decode(&bytes).expect("gRPC can carry what REST accepts");
});

fn includes(whole: &Value, part: &Value) -> bool {
    match part {
        Value::Object(fields) => whole.is_object() && fields.iter().all(|(key, field)| includes(&whole[key], field)),
        _ => whole == part,
    }
}
