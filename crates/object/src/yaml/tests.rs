//! The expected scalars, keys and merges are what `kubectl annotate --local -o json` prints.

use serde_json::json;

use super::*;

fn all(text: &str) -> Vec<(usize, Value)> {
    documents(text).map(|document| document.map(|found| (found.line, found.value)).unwrap()).collect()
}

fn error(text: &str) -> YamlError {
    documents(text).find_map(Result::err).expect("an error")
}

#[test]
fn plain_scalars_follow_yaml_1_1() {
    let read = |text| parse_one(text).unwrap();
    assert_eq!(read("[0644, 0o17, 08, -0x1f, 0b11, 1_000, +1, -0]"), json!([420, 15, 8, -31, 3, 1000, 1, 0]));
    assert_eq!(read("[1e3, 1.0, 1., .5, -.5e1, 1e21, 1_0.5, -0.0]"), json!([1000, 1, 1, 0.5, -5, 1e21, 10.5, 0]));
    assert_eq!(read("[yes, Off, y, N, ~, NULL, 'yes']"), json!([true, false, true, false, null, null, "yes"]));
    for text in ["12:30", "2024-01-02", "1.2.3", "_1", "._5", "0x", "0x+1", "1e999", "yEs", "=", "+inf", "-nan", "5m"] {
        assert_eq!(read(text), json!(text));
    }
}

#[test]
fn json_has_the_same_numbers_as_yaml() {
    let numbers = "[1.0, 1e3, 0.5, 18446744073709551615]";
    assert_eq!(parse_one(numbers), parse_one(&format!("# YAML\n{numbers}")));
}

#[test]
fn keys_become_strings() {
    let map =
        parse_one("{1: a, yes: a, 0x10: a, 1.10: a, 1e3: a, 1e6: a, 0.00001: a, 3.14159265: a, .inf: a}").unwrap();
    let keys: Vec<_> = map.as_object().unwrap().keys().collect();
    assert_eq!(keys, [".inf", "1", "1.1", "1000", "16", "1e+06", "1e-05", "3.1415927", "true"]);
}

#[test]
fn tags_decide_the_type() {
    let text = "[!!str 1, !!int '1', !!float 1, !!bool 'yes', !!null '', !!binary aGk=, !x 1, ! 1, !x {a: 1}]";
    assert_eq!(parse_one(text).unwrap(), json!(["1", 1, 1, true, null, "hi", "1", "1", {"a": 1}]));
}

#[test]
fn the_later_key_or_merge_wins() {
    let text = "base: &base {&key a: 1}\nfirst: {<<: *base, a: 2}\nlast: {a: 2, <<: *base}\n\
                many: {<<: [*base, {a: 3, b: 3}], '<<': 4}\ntwice: {a: 1, *key : 2}\nempty:\n";
    let expected = json!({"base": {"a": 1}, "first": {"a": 2}, "last": {"a": 1}, "many": {"a": 1, "b": 3, "<<": 4},
        "twice": {"a": 2}, "empty": null});
    assert_eq!(parse_one(text).unwrap(), expected);
}

#[test]
fn documents_are_told_apart_and_keep_their_lines() {
    for (text, first, second) in [
        ("---\na: 1\n---\n---\n\n# nothing\n---\nb: 2\n---", 2, 8),
        ("# header\n--- # first\na: 1\n---#second\nb: 2", 3, 5),
        ("a: 1\r\n---  \r\nb: 2\r\n", 1, 3),
        ("--- # first\ra: 1\r---\rb: 2\r", 2, 4),
        ("a: 1\n...\n---\nb: 2\n...\n", 1, 4),
        ("# header\n%YAML 1.1\n---\na: 1\n%YAML 1.2\n---\nb: 2", 4, 7),
        ("\u{feff}a: 1\n---\n\u{feff}b: 2", 1, 3),
        ("a: 1\n\u{feff}# header\n---\nb: 2", 1, 4),
        ("a: 1\n\u{feff}---\nb: 2", 1, 3),
        ("\n{\n\t\"a\": 1\n}\n\n{\"b\":2}", 2, 6),
        ("{\"a\":1}{\"b\":2}", 1, 1),
        ("{\"a\":1} # comment\n--- {b: 2}", 1, 2),
    ] {
        assert_eq!(all(text), [(first, json!({"a": 1})), (second, json!({"b": 2}))], "{text:?}");
    }
    assert_eq!(all("a: |\r\n  x\r\n  ---\r\nb: |\r\n  y"), [(1, json!({"a": "x\n---\n", "b": "y\n"}))]);
    for empty in ["", "\n", "---", "# comment", "\u{feff}", "null"] {
        assert_eq!(parse_one(empty), Ok(Value::Null));
    }
    assert_eq!(parse_one("a: 1\n---\nb: 2").unwrap_err().cause, Cause::SecondDocument);
}

#[test]
fn what_only_kubectl_accepts_is_accepted() {
    let text = r##"é: &k "it\'s \\\' \"so\""#comment
*k: [-, -f, -]#comment
block: |#comment
  \'#text
"##;
    let key = r#"it's \' "so""#;
    assert_eq!(parse_one(text), Ok(json!({"é": key, key: ["-", "-f", "-"], "block": "\\'#text\n"})));
    for broken in [r#"a: "\' \q""#, "*nowhere: 1", &"- [-]\n".repeat(100)] {
        assert!(matches!(error(broken).cause, Cause::Syntax(_)), "{broken}");
    }
}

#[test]
fn errors_name_the_place_and_never_the_value() {
    for (text, cause) in [
        ("b: {{ hunter2 }}", Some(Cause::Key)),
        ("~: hunter2", Some(Cause::Key)),
        ("<<: hunter2", Some(Cause::Merge)),
        ("b: !!int hunter2", Some(Cause::Tag)),
        ("b: !!binary hunter2", Some(Cause::Tag)),
        ("b: .inf", Some(Cause::NotFinite)),
        ("b: &hunter2 [*hunter2]", Some(Cause::AliasCycle)),
        ("b: *hunter2", None),
        ("b: @hunter2", None),
        ("b: hunter2: c", None),
        ("b: hunter2\0", None),
        ("{}{\"b\": hunter2}", None),
    ] {
        let text = format!("a: 1\n---\n{text}\n---\nc: 3");
        let error = documents(&text).last().unwrap().unwrap_err();
        assert_eq!(error.line, 3, "{text:?}");
        assert!(cause.is_none_or(|cause| cause == error.cause), "{text:?}: {error}");
        assert!(!error.cause.to_string().contains(['@', '2']), "{error}");
    }
}

#[test]
fn a_no_break_space_is_named_only_where_it_is_the_cause() {
    for (text, line) in [("a:_1\nb: 2", 1), ("a: 1\nb:_2\nc: 3", 2), ("a: 1\nb:_2", 2), ("# c\na:_1\nb:_2", 2)] {
        assert_eq!(error(&text.replace('_', "\u{a0}")), YamlError { line, column: 3, cause: Cause::NoBreakSpace });
    }
    assert_eq!(parse_one("a: b:\u{a0}c"), Ok(json!({"a": "b:\u{a0}c"})));
    for quoted in [r#""a:\u00a0b""#, "'a:\u{a0}b'", "|-\n a:\u{a0}b"] {
        assert_eq!(parse_one(quoted), Ok(json!("a:\u{a0}b")), "{quoted}");
    }
    assert!(matches!(error("a: b:\u{a0}c\nd: e: f").cause, Cause::Syntax(_)));
}

#[test]
fn depth_is_limited_in_every_notation() {
    let nested = |depth: usize, inner: &str| format!("{}{inner}{}", "[".repeat(depth), "]".repeat(depth));
    for inner in ["1", "a"] {
        assert!(parse_one(&nested(MAX_DEPTH, inner)).is_ok());
        assert_eq!(error(&nested(MAX_DEPTH + 1, inner)).cause, Cause::Depth);
        assert_eq!(error(&nested(100_000, inner)).cause, Cause::Depth);
    }
    assert_eq!(error(&"- ".repeat(100_000)).cause, Cause::Depth);
    assert_eq!(error(&format!("a: &a {}\nb: {}", nested(60, "1"), nested(60, "*a"))).cause, Cause::Depth);
}

#[test]
fn aliases_are_limited_over_the_whole_file() {
    let bomb = |levels: usize| {
        let level = |n: usize| format!("l{n}: &l{n} [{}]\n", format!("*l{}, ", n - 1).repeat(9));
        format!("---\nl0: &l0 x\n{}", (1..=levels).map(level).collect::<String>())
    };
    assert!(parse_one(&bomb(4)).is_ok());
    assert_eq!(error(&bomb(9)).cause, Cause::AliasLimit);
    assert_eq!(error(&bomb(4).repeat(1000)).cause, Cause::AliasLimit);
}

#[test]
fn bytes_are_decoded_by_their_mark() {
    let units = || "\u{feff}a: één".encode_utf16();
    let little: Vec<u8> = units().flat_map(u16::to_le_bytes).collect();
    let big: Vec<u8> = units().flat_map(u16::to_be_bytes).collect();
    for bytes in [&little[..], &big[..], "\u{feff}a: één".as_bytes(), "a: één".as_bytes()] {
        assert_eq!(decode(bytes).unwrap(), "a: één");
    }
    assert_eq!(decode(b"a: 1\nb: caf\xe9"), Err(YamlError { line: 2, column: 7, cause: Cause::Encoding("UTF-8") }));
}
