//! What several fuzz targets share.

use serde_json::{Value, json};
use tiphys_template::TemplateError;

/// The most bytes that a template may write.
pub const MAX_TEXT: usize = 1 << 20;

/// `text` with its first short `«piece»` repeated 10,000 times.
///
/// Unbounded recursion and quadratic time show only on inputs far longer than those that a fuzzer grows.
pub fn stretched(text: &str) -> String {
    let parts = text.split_once('«').and_then(|(before, rest)| Some((before, rest.split_once('»')?)));
    match parts {
        Some((before, (piece, after))) if piece.len() <= 16 => [before, &piece.repeat(10_000), after].concat(),
        _ => text.into(),
    }
}

/// The data of templates and expressions, with a value of each type.
pub fn data() -> Value {
    json!({
        "s": "text", "n": 3, "f": 1.5, "t": true, "null": null, "l": ["a", "b", "c"],
        "m": {"a": 1, "inner": {"x": "deep"}}, "mixed": [1, null, "", [2], {"k": false}],
        "values": {"at": "2024-03-05T10:00:00Z"}, "operation": {"info": [{"name": "a", "value": "é"}]},
    })
}

/// Asserts that `error` points into `source`, and is short enough for a status.
pub fn check_error(error: &TemplateError, source: &str) {
    let line = source.split('\n').nth(error.line - 1).expect("the line exists");
    assert!((1..=line.chars().count() + 1).contains(&error.column), "{error}");
    assert!(error.to_string().chars().count() < 8192, "the message is too long");
}
