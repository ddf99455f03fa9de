//! Any text, as the template of an ApplicationSet or of a notification.
#![no_main]

use std::sync::LazyLock;

use serde_json::Value;
use tiphys_fuzz::{MAX_TEXT, check_error, stretched};
use tiphys_template::{Format, MissingKey, Options, Scope, Template};

static DATA: LazyLock<Value> = LazyLock::new(tiphys_fuzz::data);

libfuzzer_sys::fuzz_target!(|text: &str| {
    let text = stretched(text);
    let missing_key = [MissingKey::Invalid, MissingKey::Zero, MissingKey::Error][text.len() % 3];
    let options = Options { missing_key, ..Options::default() };
    let formats = [Format::Text, Format::Json, Format::Path, Format::Form, Format::Html];
    let output = Template::parse(&text).and_then(|template| match formats.get(text.len() % 7) {
        Some(format) => template.render_as(*format, &Scope { options, ..Scope::from(&*DATA) }),
        None => template.render(&DATA, &options),
    });
    match output {
        Ok(output) if text.contains("{{") => assert!(output.len() <= MAX_TEXT),
        Ok(output) => assert_eq!(output, text),
        Err(error) => check_error(&error, &text),
    }
});
