//! What Helm cannot vouch for: options, errors, names, and where ApplicationSets differ from charts.

mod formats;
mod helm;
mod limits;

use serde_json::json;

use crate::{Cause, MissingKey, Options, Template, TemplateError, branch_slug, functions, normalize};

fn render_with(text: &str, options: Options) -> Result<String, TemplateError> {
    let cluster = json!({"metadata": {"labels": {"env": "prod"}}});
    let data =
        json!({"null": null, "m": {"a": 1}, "metadata": cluster["metadata"], "values": {}, "clusters": [cluster]});
    Template::parse(text)?.render(&data, &options)
}

fn render(text: &str) -> Result<String, TemplateError> {
    render_with(text, Options::default())
}

#[track_caller]
fn cause(text: &str) -> Cause {
    render(text).map(|output| output.len()).expect_err(text).cause
}

#[test]
fn absent_keys_follow_the_option() {
    let with =
        |missing_key, text| render_with(text, Options { missing_key, ..Options::default() }).map_err(|e| e.cause);
    assert_eq!(with(MissingKey::Invalid, "{{ .a.b.c }} {{ .values.a }}").unwrap(), "<no value> <no value>");
    assert_eq!(with(MissingKey::Zero, "{{ .a }} [{{ .values.a }}]").unwrap(), "<no value> []");
    assert_eq!(with(MissingKey::Error, r#"{{ .m.b | default 1 }}"#), Err(Cause::MissingKey("b".into())));
    assert_eq!(with(MissingKey::Error, r#"{{ .null }} {{ index .m "b" | default 1 }}"#).unwrap(), "<no value> 1");
    assert!(with(MissingKey::Invalid, "{{ .null.a }}").is_err());
}

#[test]
fn an_absent_label_is_the_empty_string() {
    let text =
        r#"{{ index .metadata.labels "a" | upper }}|{{ range .clusters }}{{ index .metadata.labels "a" }}{{ end }}"#;
    assert_eq!(render(text).unwrap(), "|");
}

#[test]
fn options_are_read_as_go_reads_them() {
    let parse = |options: &[&str]| {
        let options: Vec<_> = options.iter().map(|option| option.to_string()).collect();
        Options::parse(&options, Default::default(), 0).map(|options| options.missing_key)
    };
    assert_eq!(parse(&[]), Ok(MissingKey::Invalid));
    assert_eq!(parse(&["missingkey=zero", "missingkey=error"]), Ok(MissingKey::Error));
    assert_eq!(parse(&["missingKey=error"]), Err(crate::UnknownOption("missingKey=error".into())));
}

#[test]
fn errors_name_the_place_and_the_cause() {
    for (text, message) in [
        (
            "a\né {{ name }}",
            r#"line 2, column 6: there is no function "name"; to read a parameter of that name, write .name"#,
        ),
        ("\n{{ if 1 }}\n", "line 2, column 4: this block has no {{end}}"),
        ("{{ .a | upper }}", "line 1, column 9: upper: argument 1 must be a string, found no value"),
        ("{{ .m.a }", "line 1, column 9: expected a value, found '}'"),
        (r#"{{ fail "stop" }}"#, "line 1, column 4: fail: stop"),
    ] {
        assert_eq!(render(text).unwrap_err().to_string(), message);
    }
}

#[test]
fn a_message_is_short_whatever_it_quotes() {
    let options = Options { missing_key: MissingKey::Error, ..Options::default() };
    for action in ["fail `NAME`", "NAME", ".NAME", "$NAME", ".null.NAME", "now.NAME", "template `NAME`"] {
        let text = format!("{{{{ {} }}}}", action.replace("NAME", &"é".repeat(9999)));
        let length = render_with(&text, options).unwrap_err().to_string().len();
        assert!((500..1100).contains(&length), "{action}: {length}");
    }
}

#[test]
fn text_that_cannot_be_decoded_is_an_error() {
    for call in [r#"fromYaml "a: [""#, r#"fromYaml "- a""#, r#"fromYamlArray "a: 1""#, r#"b64dec "*""#, r#"b32dec "*""#]
    {
        assert!(matches!(cause(&format!("{{{{ {call} }}}}")), Cause::Function { .. }), "{call}");
    }
    assert_eq!(render(r#"{{ fromJson "{" }} {{ fromJson "[1]" }}"#).unwrap(), "<no value> [1]");
}

#[test]
fn what_to_yaml_writes_reads_back_the_same() {
    let template = Template::parse("{{ toYaml . }}\n").unwrap();
    for text in ["<<", &"k".repeat(2000)] {
        let value = json!({text: {"a": [text]}});
        let written = template.render(&value, &Options::default()).unwrap();
        assert_eq!(tiphys_object::yaml::parse_one(&written), Ok(value), "{written}");
    }
}

#[test]
fn the_doc_names_every_function_and_those_left_out_say_so() {
    let doc = include_str!("../../../docs/templates.md");
    let left_out = functions::UNSUPPORTED.iter().flat_map(|(names, _)| names.split(' '));
    for name in left_out.clone() {
        assert!(matches!(cause(&format!("{{{{ {name} }}}}")), Cause::Unsupported { .. }), "{name}");
    }
    for name in functions::all().map(|function| function.name).filter(|name| !name.starts_with("must")).chain(left_out)
    {
        assert!(doc.contains(&format!("`{name}`")), "{name}");
    }
}

#[test]
fn time_and_chance_come_from_the_options() {
    let now = "2024-03-05T01:02:03Z".parse().unwrap();
    let with = |seed, text| render_with(text, Options { now, seed, ..Options::default() }).unwrap();
    assert_eq!(with(0, "{{ now }} {{ ago 1709600400 }}"), "2024-03-05 01:02:03 +0000 UTC 2m3s");
    assert_eq!(with(1, "{{ uuidv4 }}"), with(1, "{{ uuidv4 }}"));
    assert_ne!(with(1, "{{ uuidv4 }}"), with(2, "{{ uuidv4 }}"));
    assert_eq!(with(1, "{{ eq uuidv4 uuidv4 }}"), "false");
}

#[test]
fn renders_on_many_threads_share_nothing() {
    let template = Template::parse(r#"{{ $_ := set .m "a" (add1 .m.a) }}{{ .m.a }}"#).unwrap();
    let data = json!({"m": {"a": 1}});
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| assert_eq!(template.render(&data, &Options::default()).unwrap(), "2"));
        }
    });
}

#[test]
fn names_are_made_fit_for_kubernetes() {
    assert_eq!(normalize("-Feature/ÉA_b.c."), "feature--a-b.c");
    assert_eq!(normalize(&"a".repeat(300)).len(), 253);
    let slugify = |text: &str| render(&format!("{{{{ slugify `{text}` }}}}")).unwrap();
    assert_eq!(slugify("Feat/a__b.c é&"), "feat-a-b-c");
    assert_eq!(slugify(&"abcdefgh/".repeat(9)), ["abcdefgh"; 5].join("-"));
    assert_eq!(branch_slug("Fix/Größe_&_it's@2"), "fix-grosse-and-itsat2");
    assert_eq!(branch_slug("İx€"), "ixeu");
    let text = r#"{{ normalize "A_b" }} {{ slugify "A.b" }} {{ slugify 6 "one two" }} {{ slugify 6 false "one two" }} {{ slugify 2 "one" }}"#;
    assert_eq!(render(text).unwrap(), "a-b a-b one one-tw on");
}
