//! Any value, written by a template as YAML, as JSON, and into an address or a page.
#![no_main]

use serde_json::{Value, json};
use tiphys_object::yaml;
use tiphys_template::{Cause, Format, Template};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let values = [json!([text]), json!({"a": [{text: text}], text: [[text], {}]})];
    for value in values.into_iter().chain(yaml::parse_one(text).map(|read| json!({"a": read}))) {
        if let Some(written) = render(Format::Text, "{{ toYaml .v }}\n", &value) {
            assert_eq!(yaml::parse_one(&written), Ok(value), "{written}");
        }
    }
    let value = json!(text);
    for template in [r#""{{ .v }}""#, "{{ toJson .v }}"] {
        let written = render(Format::Json, template, &value).unwrap();
        assert_eq!(serde_json::from_str::<Value>(&written).unwrap(), value);
    }
    for (format, marks) in [(Format::Path, "?# \n"), (Format::Form, "&=#+ \n"), (Format::Html, "<>\"'")] {
        assert!(!render(format, "{{ .v }}", &value).unwrap().contains(|letter| marks.contains(letter)));
    }
});

/// Nothing, if the value is past a limit.
fn render(format: Format, template: &str, value: &Value) -> Option<String> {
    let written = Template::parse(template).unwrap().render_as(format, &(&json!({"v": value})).into());
    written.inspect_err(|error| assert!(matches!(error.cause, Cause::Limit(_)), "{error}")).ok()
}
