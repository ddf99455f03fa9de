//! Each way to spend too much ends at its limit.

use super::{cause, render};
use crate::{Cause, Limit, Template, functions};

#[track_caller]
fn assert_stopped(limit: Limit, templates: &[&str]) {
    for template in templates {
        assert_eq!(cause(template), Cause::Limit(limit), "{template:.200}");
    }
}

#[test]
fn text_is_limited() {
    assert_eq!(render(r#"{{ repeat 1048576 "a" }}"#).unwrap().len(), 1 << 20);
    assert_eq!(render(r#"{{ repeat 9223372036854775807 "" }}"#).unwrap(), "");
    assert_stopped(
        Limit::Text,
        &[
            &"a".repeat((1 << 20) + 1),
            r#"{{ repeat 1048576 "a" }}b"#,
            r#"{{ range 999999 }}0123456789{{ end }}"#,
            r#"{{ repeat 9223372036854775807 "abc" | len }}"#,
            r#"{{ indent 9999999999 "a" | len }}"#,
            r#"{{ nindent 99999 (repeat 99999 "\n") | len }}"#,
            r#"{{ seq 9223372036854775807 | len }}"#,
            r#"{{ randAlpha 9999999999 | len }}"#,
            r#"{{ printf "%99999999999999999999999d" 1 | len }}"#,
            r#"{{ printf "%*d" 9999999999 1 | len }}"#,
            r#"{{ printf "%999999v" (until 99999) | len }}"#,
            r#"{{ $s := "a" }}{{ range 99 }}{{ $s = print $s $s }}{{ end }}"#,
            r#"{{ $s := "a" }}{{ range 99 }}{{ $s = b64enc $s }}{{ end }}"#,
            r#"{{ $s := repeat 99999 "a" }}{{ replace "a" $s $s | len }}"#,
            r#"{{ $s := repeat 99999 "a" }}{{ wrapWith 1 $s $s | len }}"#,
            r#"{{ $s := repeat 99999 "a" }}{{ join $s (until 99999) | len }}"#,
            r#"{{ regexReplaceAll "a+" (repeat 99999 "a") (repeat 99999 "$0") | len }}"#,
            r#"{{ $l := list }}{{ range 60 }}{{ $l = list $l $l }}{{ end }}{{ toPrettyJson $l | len }}"#,
            r#"{{ $l := list }}{{ range 60 }}{{ $l = list $l $l }}{{ end }}{{ $l }}"#,
        ],
    );
}

#[test]
fn lists_are_limited() {
    assert_eq!(render("{{ until 100000 | len }}").unwrap(), "100000");
    assert_stopped(
        Limit::Items,
        &[
            "{{ until 100001 }}",
            "{{ untilStep 0 -9223372036854775807 -1 }}",
            r#"{{ repeat 999999 "a" | splitList "" }}"#,
            "{{ $l := list 1 }}{{ range 99 }}{{ $l = concat $l $l }}{{ end }}",
        ],
    );
}

#[test]
fn nesting_is_limited() {
    let nested = |open: &str, close: &str, depth| open.repeat(depth) + "1" + &close.repeat(depth);
    assert_eq!(render(&nested("{{ range 1 }}", "{{ end }}", 100)).unwrap(), "1");
    assert_eq!(render(&format!("{{{{ {} }}}}", nested("(print ", ")", 100))).unwrap(), "1");
    assert_eq!(
        render(&format!("{{{{ if 0 }}}}{}{{{{ else }}}}1{{{{ end }}}}", "{{ else if 0 }}".repeat(9999))).unwrap(),
        "1"
    );
    let cycle = r#"{{ $d := dict }}{{ $_ := set $d "self" $d }}"#;
    for action in ["$d", "toJson $d", "toYaml $d", "deepCopy $d", "merge $d $d", "deepEqual $d $d"] {
        assert_stopped(Limit::Nesting, &[&format!("{cycle}{{{{ {action} }}}}")]);
    }
    assert_stopped(
        Limit::Nesting,
        &[
            &nested("{{ if 1 }}", "{{ end }}", 101),
            &nested("{{ block `a` 1 }}", "{{ end }}", 9999),
            &format!("{{{{ {} }}}}", nested("(", ")", 99999)),
            r#"{{ define "a" }}{{ template "a" }}{{ end }}{{ template "a" }}"#,
            "{{ $l := list }}{{ range 999 }}{{ $l = list $l }}{{ end }}",
        ],
    );
}

#[test]
fn a_long_chain_of_dicts_is_freed_without_recursion() {
    assert_eq!(render(r#"{{ $d := dict }}{{ range 50000 }}{{ $d = dict "a" (list $d) }}{{ end }}ok"#).unwrap(), "ok");
}

/// In quadratic time, this would take a minute.
#[test]
fn a_template_is_not_read_again_for_each_blank_definition_of_it() {
    let define = |body: &str| format!("{{{{ define `a` }}}}{body}{{{{ end }}}}");
    let text = define(&(" ".repeat(500_000) + "x")) + &define("").repeat(9999) + "{{ template `a` }}";
    assert_eq!(render(&text).unwrap().trim(), "x");
}

#[test]
fn steps_are_limited() {
    assert_stopped(
        Limit::Steps,
        &[
            "{{ range 9223372036854775807 }}{{ end }}",
            "{{ $l := until 999 }}{{ range $l }}{{ range $l }}{{ range $l }}{{ end }}{{ end }}{{ end }}",
        ],
    );
}

#[test]
fn work_is_limited() {
    assert_stopped(
        Limit::Work,
        &[
            r#"{{ $l := list }}{{ range 999 }}{{ $l = append $l (repeat 999999 "a") }}{{ end }}"#,
            r#"{{ $s := repeat 999999 "a" }}{{ range 99999 }}{{ $_ := hasPrefix "b" $s }}{{ end }}"#,
            "{{ until 99999 | uniq | len }}",
            r#"{{ range 999 }}{{ $_ := fromYamlArray "[&a 1, *a]" }}{{ end }}"#,
            r#"{{ range 9999 }}{{ $_ := printf "%.999g" 1.5 }}{{ end }}"#,
            "{{ $l := list }}{{ range 60 }}{{ $l = list $l $l }}{{ end }}{{ deepCopy $l | len }}",
            r#"{{ regexFindAll ".*[^A]|A" (repeat 99999 "A") -1 | len }}"#,
            r#"{{ range 99999 }}{{ $_ := regexMatch (print .) "" }}{{ end }}"#,
        ],
    );
    assert_stopped(Limit::Pattern, &[r#"{{ regexMatch "(a{999}){999}" "a" }}"#]);
}

#[test]
fn no_function_panics_on_any_kind_of_argument() {
    let kinds = r#"nil true 0 -1 7 9223372036854775807 -9223372036854775808 1e308 "" "é%[" .l .m now .v"#;
    let kinds: Vec<_> = kinds.split(' ').collect();
    let data = serde_json::json!({"l": [1, null], "m": {"a": {}}, "v": "1.2.3"});
    let (mut random, mut rendered) = (fastrand::Rng::with_seed(1), 0);
    for function in functions::all() {
        for count in (0..4).flat_map(|count| std::iter::repeat_n(count, 1 + 30 * count)) {
            let arguments: Vec<_> = (0..count).map(|_| *random.choice(&kinds).unwrap()).collect();
            let template = Template::parse(&format!("{{{{ {} {} }}}}", function.name, arguments.join(" "))).unwrap();
            rendered += usize::from(template.render(&data, &Default::default()).is_ok());
        }
    }
    assert!(rendered > 1000);
}
