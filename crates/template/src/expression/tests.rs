use serde_json::{Value, json};

use crate::{Cause, Expression, Limit, Options, Question, Scope};

fn data() -> Value {
    let state = json!({"phase": "Succeeded", "startedAt": "2024-03-05T10:00:00Z", "finishedAt": "2024-03-05T10:01:30Z",
        "retryCount": 2, "operation": {"info": [{"name": "Reason", "value": "release"}]},
        "syncResult": {"revisions": ["a", "b"], "resources": [{"kind": "Job", "hookPhase": "Failed"}, {"kind": "Pod"}]}});
    json!({"app": {
        "metadata": {"name": "shop-prod", "labels": {"example.com/tier": "1"}},
        "spec": {"source": {"repoURL": "git@git.example:team/shop.git"}},
        "status": {"health": {"status": "Healthy", "lastTransitionTime": "2024-03-05T10:01:00Z"}, "operationState": state},
    }})
}

fn scope(data: &Value) -> Scope<'_> {
    Scope { options: Options { now: "2024-03-05T10:10:00Z".parse().unwrap(), ..Options::default() }, ..data.into() }
}

fn cause(text: &str) -> Cause {
    Expression::parse(text).and_then(|it| it.holds(&data())).expect_err(text).cause
}

#[test]
fn the_conditions_that_people_write_hold() {
    let state = "app.status.operationState";
    for text in [
        "STATE != nil and STATE.phase in ['Succeeded'] and app.status.health.status == 'Healthy'",
        "STATE.phase not in ['Error', 'Failed',] && !(STATE.retryCount > 2) || false",
        "time.Now().Sub(time.Parse(STATE.startedAt)).Minutes() >= 10",
        "!time.Parse(app.status.health.lastTransitionTime).Add(1 * time.Minute).Before(time.Parse(STATE.finishedAt))",
        "!time.Parse(STATE.finishedAt).Add(-1 * time.Minute).After(time.Parse(STATE.finishedAt))",
        "now() - date(STATE.finishedAt) > duration('8m') and now() - duration('9m') < date(STATE.finishedAt)",
        "time.Now().Format(time.RFC3339) == \"2024-03-05T10:10:00Z\"",
        "app.status.absent?.deep.er == nil and (app.spec?.['project'] ?? 'default') == 'default'",
        "any(STATE.syncResult.resources, {.kind == 'Job' && #.hookPhase == 'Failed'})",
        "all(STATE.syncResult.resources, .kind != '') and none(STATE.syncResult.resources, .kind == 'X')",
        "one(STATE.syncResult.resources, {'hookPhase' in #}) and count(1..4, # % 2 == 0) == 2",
        "(STATE.syncResult.resources | filter(.kind != 'Job') | map(.kind) | join(',')) == 'Pod'",
        "app.metadata.name matches '^shop-(prod|stage)$' and app.metadata.name not startsWith 'x'",
        "app.metadata.name contains 'p-p' and app.metadata.name endsWith 'prod' and app.metadata.name[:4] == 'shop'",
        "int(app.metadata.labels[\"example.com/tier\"]) == 1.0 and len(STATE.syncResult.revisions) == 2",
        "strings.ToUpper(strings.ReplaceAll(app.metadata.name, '-', '_')) == 'SHOP_PROD'",
        "repo.FullNameByRepoURL(app.spec.source.repoURL) == 'team/shop'",
        "repo.RepoURLToHTTPS('ssh://git@git.example/team/shop') == 'https://git.example/team/shop'",
        "sync.GetInfoItem(app, 'Reason') == 'release' // why\n /* and */ and 'x' not in app.absent",
        "let state = STATE; state.retryCount > 1 ? state.syncResult.revisions[-1] == 'b' : false",
        "if 1 + 2 * 3 == 7 { 2 ** 3 ** 2 == 512 } else { false }",
        "7 / 2 == 3.5 and -2 ** 2 == -4 and 10 - 2 - 3 == 5 and {a: 1, 'b': [2]}.b[0] == max(1, 2)",
        "split(trim(' a-b '), '-') == ['a', 'b'] and sort([10, 9]) == [9, 10] and hasPrefix('abc', 'ab')",
    ] {
        let expression = Expression::parse(&text.replace("STATE", state)).unwrap_or_else(|e| panic!("{text}: {e}"));
        assert_eq!(expression.holds(scope(&data())), Ok(true), "{text}");
        assert_eq!(expression.reads_clock(), text.to_lowercase().contains("now()"), "{text}");
    }
}

#[test]
fn values_are_written_as_go_writes_them() {
    let data = data();
    for (text, shown) in [
        ("app.status.operationState.syncResult.revision", "<nil>"),
        ("[app.status.operationState.syncResult.revisions, app.metadata.labels]", "[[a b] map[example.com/tier:1]]"),
        ("12345678 + app.status.operationState.retryCount", "12345680"),
        ("{n: 1 + 1, s: 'a' + 'b'}", "map[n:2 s:ab]"),
        ("(-9223372036854775807 - 1) % -1", "0"),
        ("[90 * time.Second, duration('1.5s'), time.Millisecond, duration('0')]", "[1m30s 1.5s 1ms 0s]"),
    ] {
        assert_eq!(Expression::parse(text).unwrap().show(&data).unwrap(), shown);
    }
}

#[test]
fn absent_data_is_told_from_a_mistake() {
    for text in ["app.a.b == 1", "len(app.a) > 0", "any(app.a, true)", "time.Parse(app.a).IsZero()", "app.a > 1"] {
        assert!(matches!(cause(text), Cause::Absent(_)), "{text}");
    }
    for (text, message) in [
        ("app.a = 1", "line 1, column 7: write == to compare"),
        ("true and\n (1", "line 2, column 4: expected ), found the end of the expression"),
        ("nothing(1)", "line 1, column 1: there is no function nothing"),
        ("app.a == ‘x’", "line 1, column 10: this is a typographic quote; write ' or \""),
        ("app.metadata.name > 1", "line 1, column 19: > does not work on a string and an integer"),
        ("app.metadata.name", "line 1, column 1: expected true or false, found a string"),
    ] {
        assert_eq!(Expression::parse(text).and_then(|it| it.holds(&data())).unwrap_err().to_string(), message);
    }
}

#[test]
fn the_repository_is_asked_for_and_then_read() {
    let text = "repo.GetCommitMetadata('abc').Date.Year() == 2024";
    assert_eq!(cause(text), Cause::Asks(Question::Commit("abc".into())));
    let answers = [(Question::Commit("abc".into()), json!({"Date": "2024-01-01T00:00:00+01:00"}))].into();
    let scope = Scope { answers: std::sync::Arc::new(answers), ..(&Value::Null).into() };
    assert_eq!(Expression::parse(text).unwrap().holds(scope), Ok(true));
}

#[test]
fn work_is_limited() {
    for nested in ["(", "[", "!", "-", "{a:", "{", "1 ** ", "true ? 1 : ", "len(", "a[", "let a = 1; "] {
        assert_eq!(cause(&nested.repeat(5000)), Limit::Nesting.into(), "{nested}");
    }
    assert_eq!(cause(&format!("1{}", " | string()".repeat(5000))), Limit::Nesting.into());
    assert_eq!(cause("1 in 1..999999999999"), Limit::Items.into());
    assert!(matches!(cause("all(1..999, all(1..999, all(1..999, true)))"), Cause::Limit(Limit::Steps | Limit::Work)));
    assert_eq!(cause("let a = repeat('a', 999999); a + a == ''"), Limit::Text.into());
    let long = Expression::parse(&format!("{}true", "app.a == 1 or ".repeat(5000))).unwrap();
    assert_eq!(long.holds(&data()), Ok(true));
}

#[test]
fn pipes_count_as_nesting_across_brackets() {
    let pipes = " | abs()".repeat(60);
    let show = |text: String| Expression::parse(&text).and_then(|it| it.show(&data())).map_err(|error| error.cause);
    assert_eq!(show(format!("(-1{pipes}) + (-2{pipes})")), Ok("3".into()));
    assert_eq!(show(format!("(-1{pipes}){pipes}")), Err(Limit::Nesting.into()));
    assert_eq!(show(format!("1 | max(-1{pipes}){pipes}")), Err(Limit::Nesting.into()));
}

#[test]
fn comparing_long_strings_is_paid_for() {
    for text in [
        "let NAME = true; all(1..999, NAME)",
        "let key = 'NAME' + ''; let map = {(key): true}; all(1..999, map[key])",
        "let map = {NAME: time.Now}; all(1..999, map.NAME().IsZero() or true)",
        "let text = 'NAME' + ''; max(map(1..999, text)) == ''",
        "let item = {name: 'NAMEa'}; sync.GetInfoItem({operation: {info: map(1..999, item)}}, 'NAMEb') == ''",
    ] {
        let outcome = Expression::parse(&text.replace("NAME", &"a".repeat(99_999))).unwrap().holds(&data());
        assert_eq!(outcome.map_err(|error| error.cause), Err(Limit::Work.into()), "{text}");
    }
}

/// In quadratic time, this would take a minute.
#[test]
fn a_long_sum_without_spaces_is_read_in_one_pass() {
    assert_eq!(Expression::parse(&("1+".repeat(50_000) + "1")).unwrap().show(&data()), Ok("50001".into()));
}

#[test]
fn no_text_causes_a_panic() {
    let words = "app . ?. ?? metadata [ ] ( ) { } : , # 1 -9223372036854775807 0 1.5 'é' nil not in .. % * - + | ? \
        map any len time Now() Minute Add Round( Truncate( sort min let = ; if else true";
    let (words, mut random, data) = (Vec::from_iter(words.split(' ')), fastrand::Rng::with_seed(1), data());
    let text = |_| Vec::from_iter((0..random.usize(1..7)).map(|_| words[random.usize(..words.len())])).join(" ");
    let parsed = (0..30_000).map(text).filter_map(|text| Expression::parse(&text).ok());
    assert!(parsed.filter(|expression| expression.show(&data).is_ok()).count() > 500);
}
