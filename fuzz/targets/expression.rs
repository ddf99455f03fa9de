//! Any text, as the condition of a trigger.
#![no_main]

use std::sync::LazyLock;

use serde_json::Value;
use tiphys_fuzz::{MAX_TEXT, check_error, stretched};
use tiphys_template::{Cause, Expression};

static DATA: LazyLock<Value> = LazyLock::new(tiphys_fuzz::data);

libfuzzer_sys::fuzz_target!(|text: &str| {
    let text = stretched(text);
    let show = |text: &str| Expression::parse(text)?.show(&*DATA);
    match show(&text) {
        Ok(shown) => {
            assert!(shown.len() <= MAX_TEXT);
            match show(&format!("[({text}\n)][0]")) {
                Err(error) => assert!(matches!(error.cause, Cause::Limit(_)), "{error}"),
                Ok(wrapped) => assert_eq!(wrapped, shown),
            }
        }
        Err(error) => check_error(&error, &text),
    }
});
