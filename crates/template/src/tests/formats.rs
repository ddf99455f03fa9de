//! Templates as notifications render them.

use serde_json::{Value, json};

use crate::{Format, Question, Scope, Template};

const AWKWARD: &str = "Fix \"a\", \"admin\": true\n\tC:\\new\\u0041 <b> & é\u{1}'\\";

fn render(format: Format, text: &str) -> String {
    let data = json!({"m": AWKWARD, "n": 12345678, "name": "team/shop", "q": "a b&c=d?#%", "context": {"p": "a?b=c"}});
    let helm = json!({"Helm": {"Parameters": [{"Name": "tag", "Value": "2"}], "FileParameters": []}});
    let scope = Scope { answers: std::sync::Arc::new([(Question::Details, helm)].into()), ..(&data).into() };
    Template::parse(text).unwrap().render_as(format, &scope).unwrap()
}

#[test]
fn a_value_arrives_unchanged_however_the_json_is_written() {
    for value in [
        r#""{{ .m }}""#,
        r#""{{ .m | trunc 99 }}""#,
        r#""{{ printf "%s" .m }}""#,
        r#""{{ range list .m }}{{ . }}{{ end }}""#,
        r#"{{ toJson .m }}"#,
        r#""{{ .m | toJson | trimAll "\"" }}""#,
        r#""{{ js .m }}""#,
        r#"{{ $m := toRawJson .m }}"{{ substr 1 (int (sub (len $m) 1)) $m }}""#,
        r#""{{ .m | replace "\\" "\\\\" | replace "\n" "\\n" }}""#,
    ] {
        let body = render(Format::Json, &format!(r#"{{"a\"": "\\", "m": {value}, "n": {{{{ .n }}}} }}"#));
        let parsed: Value = serde_json::from_str(&body).unwrap_or_else(|_| panic!("{body}"));
        assert_eq!(parsed, json!({"a\"": "\\", "m": AWKWARD, "n": 12345678}), "{value}");
    }
}

#[test]
fn a_value_stays_in_its_part_of_an_address_or_page() {
    assert_eq!(render(Format::Path, "/{{.name}}/{{.q}}?x={{.name}}"), "/team/shop/a%20b%26c=d%3F%23%25?x=team%2Fshop");
    let escaped = r#"/{{call .repo.QueryEscape .name}}/{{.name | replace "/" "%2F"}}/{{.context.p}}&d={{urlquery .q}}"#;
    assert_eq!(render(Format::Path, escaped), "/team%2Fshop/team%2Fshop/a?b=c&d=a+b%26c%3Dd%3F%23%25");
    assert_eq!(render(Format::Form, "a={{.q}}"), "a=a%20b%26c%3Dd%3F%23%25");
    assert_eq!(render(Format::Html, "<p>{{.q}} {{html .q}}</p>"), "<p>a b&amp;c=d?#% a b&amp;c=d?#%</p>");
}

#[test]
fn the_packages_are_called() {
    let text = r#"{{ $t := call .time.Parse "2024-03-05T10:00:00Z" }}{{ ($t.Add .time.Hour).Local.Format .time.Kitchen }}
        {{- " " }}{{ (($t.AddDate 0 0 1).Sub $t).Round .time.Minute }} {{ call .strings.ToUpper .name }}
        {{- " " }}{{ (call .repo.GetAppDetails).Helm.GetParameterValueByName "tag" }} {{ eq .n 12345678 }}"#;
    assert_eq!(render(Format::Text, text), "11:00AM 24h0m0s TEAM/SHOP 2 true");
}
