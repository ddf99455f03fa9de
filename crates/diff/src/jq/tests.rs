use serde_json::json;

use super::*;

fn paths_in(object: &Value, expression: &str) -> Result<Vec<String>, RuleError> {
    let found = Program::paths(&[Program::compile(expression)?], object)?;
    Ok(found.iter().map(|path| path.join(" ")).collect())
}

fn paths(expression: &str) -> Result<Vec<String>, RuleError> {
    let object = json!({"env": [{"name": "a"}, {"name": "b", "value": "1"}, {"name": "ab"}], "m": {"a.b/c": 1}});
    paths_in(&object, expression)
}

#[test]
fn expressions_name_places() {
    assert_eq!(paths(r#".env[] | select(.name | test("^a"))"#).unwrap(), ["env 0", "env 2"]);
    assert_eq!(paths(r#".m."a.b/c", .env[-2].value"#).unwrap(), ["m a.b/c", "env 1 value"]);
    assert_eq!(paths(".absent[].name, .env[3], .env[-4]").unwrap(), [""; 0]);
    assert_eq!(paths(".. | .value? | strings").unwrap(), ["env 1 value"]);
    assert_eq!(paths(r#"recurse | objects | select(has("value"))"#).unwrap(), ["env 1"]);
}

#[test]
fn a_position_after_a_slice_counts_within_it() {
    assert_eq!(paths(".env[1:]").unwrap(), ["env 1", "env 2"]);
    assert_eq!(paths(".env[1:][].name").unwrap(), ["env 1 name", "env 2 name"]);
    assert_eq!(paths(".env[:-1][-1], .env[1:][:1], .env[2:1], .env[:1][1]").unwrap(), ["env 1", "env 1"]);
}

#[test]
fn a_condition_may_build_and_change_values() {
    let conditions = [
        r#"[.name] | inside(["b", "c"])"#,
        r#".name + "x" == "b\("x")""#,
        r#".name | sub("^(?<first>b)"; "\(.first)x") == "bx""#,
        r#".name | gsub("b"; "cc") == "cc""#,
        r#"[.name, .value] | join("=") == "b=1""#,
        r#"walk(if type == "string" then ascii_upcase else . end) | .name == "B""#,
        r#".name |= . * 2 | .extra = 1 | del(.value) | . == {name: "bb", extra: 1}"#,
        r#"reduce (to_entries[] | .key | length) as $length (0; . + $length) == 9"#,
        r#"(.value // "0" | tonumber) == 1 and (tojson | fromjson | contains({name: "b"}))"#,
        r#".name | index("b") == 0 and ([1, 2, 1] | indices(1) == [0, 2] and has(2) and (has(3) | not))"#,
        r#".name == "b" and (-2 | length) == 2 and ([1, 3] | [bsearch(3, 2)]) == [1, -2]"#,
        r#"try (.value |= error("up")) catch . == "up" and .name == "b""#,
        r#".name | test("^([0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{12}|(\\d{1,3}\\.){3}\\d{1,3}|b)$")"#,
    ];
    for condition in conditions {
        assert_eq!(paths(&format!(".env[] | select({condition})")).unwrap(), ["env 1"], "{condition}");
    }
}

#[test]
fn a_long_list_can_be_searched() {
    let object = json!({"env": Vec::from_iter((0..5000).map(|at| json!({"name": format!("n{at}"), "value": "v"})))});
    let found = paths_in(&object, r#".. | objects | select(.name // "" | test("^n4999$"))"#);
    assert_eq!(found.unwrap(), ["env 4999"]);
}

#[test]
fn what_reaches_outside_or_cannot_be_read_is_refused() {
    assert!(matches!(paths("def f: 1 + f; f"), Err(RuleError::Forbidden { word, .. }) if word == "def"));
    assert!(matches!(paths(r#".["\(env.HOME)"]"#), Err(RuleError::Forbidden { word, .. }) if word == "env"));
    assert!(matches!(paths(".a |"), Err(RuleError::Syntax(_))));
    assert!(matches!(paths(&".a".repeat(1025)), Err(RuleError::TooLong(_))));
    assert!(matches!(paths(&format!("{}.m", ". | ".repeat(500))), Err(RuleError::TooLong(_))));
    assert_eq!(paths(&format!("{}.m", ". | ".repeat(100))).unwrap(), ["m"]);
}

#[test]
fn whatever_would_take_long_or_fill_the_memory_or_the_stack_is_stopped() {
    let object = json!({"a": Vec::from_iter(0..20_000), "text": "a".repeat(500_000)});
    let doublings = [". + .", "tojson | tojson", "[., .]", "{a: ., b: .}", r#""\(.)\(.)""#, "@base64"];
    let doublings = doublings.map(|doubling| format!("select(reduce range(25) as $turn (.a; {doubling}))"));
    let others = [
        "select([.a[] as $x | .a[]])",
        "select(.a[] as $x | .a == .a | not)",
        "select(.a | contains(reverse))",
        "select(.a | indices(.[:10000]))",
        ".a[] as $x | .a[0:]",
        r#"select(.text | test("(a{100}){100}b"))"#,
        r#"select(.text | gsub(".*b|a"; ""))"#,
        r#"select(.text * 999999999999999999999)"#,
        r#"select(range(9) as $x | .text / "" | not)"#,
        "select(last(range(1e18)))",
        "select(last(recurse([.])))",
        "recurse(.absent) | select(false)",
        "select(recurse(.) |= 1)",
        "select(.a | [., .] | combinations | not)",
    ];
    for expression in doublings.iter().map(String::as_str).chain(others) {
        assert!(matches!(paths_in(&object, expression), Err(RuleError::Costly(_))), "{expression}");
    }
}

#[test]
fn deep_json_in_a_string_is_an_error_that_names_nothing() {
    let object = json!({"text": "[".repeat(500_000)});
    assert_eq!(paths_in(&object, ".text | select(fromjson)").unwrap(), [""; 0]);
}
