//! Keeps a Secret's values out of replies, and out of messages that other programs wrote about it.

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use crate::{Fields, GroupKind};

/// What stands for a hidden value.
pub const MASK: &str = "++++++++";

const SECTIONS: [&str; 2] = ["data", "stringData"];

/// Whether a tool keeps a copy of the whole object in this annotation, which may be compressed.
pub fn is_copy_annotation(key: &str) -> bool {
    matches!(
        key,
        "kubectl.kubernetes.io/last-applied-configuration"
            | "kapp.k14s.io/original"
            | "objectset.rio.cattle.io/applied"
            | "banzaicloud.com/last-applied"
    )
}

/// Hides the values in several states of one object, if that is a Secret, and those of the `sensitive` annotations.
///
/// Masks of one key have the same length exactly where the values are equal, so that a difference still shows.
pub fn mask(states: &mut [&mut Value], sensitive: &[String]) {
    let mut seen: HashMap<String, Vec<Value>> = HashMap::new();
    let mut hide = |key: &str, value: &mut Value| {
        let known = seen.entry(key.to_owned()).or_default();
        let rank = known.iter().position(|other| other == value).unwrap_or(known.len());
        known.extend((rank == known.len()).then(|| value.take()));
        *value = format!("{MASK}{}", "++++".repeat(rank)).into();
    };
    for secret in states.iter_mut().filter(|state| is_secret(state)) {
        for section in SECTIONS {
            match secret.get_mut(section) {
                Some(Value::Object(values)) => values.iter_mut().for_each(|(key, value)| hide(key, value)),
                Some(misshapen) if !misshapen.is_null() => hide("", misshapen),
                _ => {}
            }
        }
        let annotations = secret.pointer_mut("/metadata/annotations").and_then(Value::as_object_mut);
        // Tools that we do not know keep copies too.
        let is_json = |value: &Value| value.as_str().is_some_and(|text| text.trim_start().starts_with('{'));
        for (key, value) in annotations.into_iter().flatten() {
            if sensitive.contains(key) || is_copy_annotation(key) || is_json(value) {
                hide(&format!("@{key}"), value);
            }
        }
    }
}

/// Whether `object` is a Secret.
pub fn is_secret(object: &Value) -> bool {
    GroupKind::of(object).is_secret()
}

/// Masks in `message` every value of `object` if that is a Secret: as written, decoded, encoded and quoted.
pub fn redact(message: &str, object: &Value) -> String {
    if !is_secret(object) {
        return message.to_owned();
    }
    let sections = SECTIONS.into_iter().filter_map(|section| object.at(&[section]).as_object());
    let mut forms: Vec<String> = sections.flat_map(|section| section.values()).flat_map(spellings).collect();
    forms.retain(|form| !form.is_empty());
    forms.sort_by_key(|form| std::cmp::Reverse(form.len()));
    forms.iter().fold(message.to_owned(), |message, form| mask_words(&message, form))
}

fn spellings(value: &Value) -> Vec<String> {
    let written = match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => return items.iter().flat_map(spellings).collect(),
        Value::Object(map) => return map.values().flat_map(spellings).collect(),
        Value::Null => return Vec::new(),
        other => other.to_string(),
    };
    let decoded = BASE64_STANDARD.decode(&written).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    let mut forms = vec![BASE64_STANDARD.encode(&written)];
    for text in decoded.into_iter().chain([written]) {
        forms.push(text.escape_debug().to_string());
        forms.push(text);
    }
    forms
}

/// A short value such as `1` is masked only where it stands alone, or the message would be unreadable.
fn mask_words(message: &str, form: &str) -> String {
    if form.len() >= 4 {
        return message.replace(form, MASK);
    }
    let mut masked = String::new();
    let mut copied = 0;
    for (start, _) in message.match_indices(form) {
        let end = start + form.len();
        if !message[..start].ends_with(char::is_alphanumeric) && !message[end..].starts_with(char::is_alphanumeric) {
            masked.extend([&message[copied..start], MASK]);
            copied = end;
        }
    }
    masked + &message[copied..]
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{mask, redact};

    #[test]
    fn masks_differ_exactly_where_the_values_do() {
        let secret = |changing: &str| {
            json!({"apiVersion": "v1", "kind": "Secret", "data": {"same": "YQ==", "changing": changing},
                "stringData": "misplaced", "metadata": {"annotations": {"copy": "{\"a\": 1}", "token": "t", "note": "n",
                    "objectset.rio.cattle.io/applied": "H4sIAAAA"}}})
        };
        let (mut live, mut target, mut absent) = (secret("Yg=="), secret("Yw=="), json!(null));
        mask(&mut [&mut live, &mut absent, &mut target], &["token".to_owned()]);
        assert_eq!(live["data"], json!({"same": "++++++++", "changing": "++++++++"}));
        assert_eq!(target["data"], json!({"same": "++++++++", "changing": "++++++++++++"}));
        assert_eq!(target["stringData"], "++++++++");
        assert_eq!(
            live["metadata"]["annotations"],
            json!({"copy": "++++++++", "token": "++++++++", "note": "n",
            "objectset.rio.cattle.io/applied": "++++++++"})
        );
    }

    #[test]
    fn every_spelling_of_a_secret_value_is_masked() {
        let secret = json!({"apiVersion": "v1", "kind": "Secret",
            "data": {"a": "aHVudGVyMg==", "pin": 42}, "stringData": {"b": "two\nlines"}});
        let message = r#"got aHVudGVyMg== (hunter2), "two\nlines", dHdvCmxpbmVz and Value:42 with code 422"#;
        assert_eq!(
            redact(message, &secret),
            r#"got ++++++++ (++++++++), "++++++++", ++++++++ and Value:++++++++ with code 422"#
        );
    }

    #[test]
    fn other_kinds_are_left_readable() {
        let config = json!({"apiVersion": "v1", "kind": "ConfigMap", "data": {"a": "hunter2"}});
        assert_eq!(redact("got hunter2", &config), "got hunter2");
    }
}
