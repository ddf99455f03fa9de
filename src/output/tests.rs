//! From steps to the text that is printed.

use serde_json::{Value, json};
use tiphys_plan::Step;

use super::{Page, Section, steps};

fn changing(changes: Value) -> Step {
    let object = json!({"kind": "ConfigMap", "namespace": "ns", "name": "a"});
    serde_json::from_value(json!({"object": object, "action": "change", "changes": changes})).unwrap()
}

fn page(heading: &str, steps: &[Step], copies: usize) -> Page {
    let section = |_| {
        let mut section = Section::headed('~', heading.to_owned());
        steps::describe(steps, 2, &mut section);
        section
    };
    Page { title: "Title".into(), sections: (0..copies).map(section).collect(), summary: steps::tally(steps) }
}

#[test]
fn short_values_share_a_line_and_texts_are_compared_by_lines() {
    let step = changing(json!([
        {"path": ".a", "before": 1, "after": "1", "manager": "kubectl-edit"},
        {"path": ".b", "after": {"c": true}},
        {"path": ".d", "before": "x"},
        {"path": ".e", "before": "1\n2\n3\n4\n5\n6\n7\n8\n9\n", "after": "one\n2\n3\n4\n5\n6\n7\n8\n9"},
    ]));
    let expected = r#"Title

~ web
~   change   ConfigMap ns/a
             .a: 1 -> "1" (last written by kubectl-edit)
+            .b: {"c":true}
-            .d: "x"
             .e:
-            | 1
+            | one
             | 2
             | 3
             :
             | 7
             | 8
-            | 9
+            | 9 (no line break at the end)

Objects: 1 to change.
"#;
    let page = page("web", &[step], 1);
    assert_eq!(page.as_text(false), expected);
    assert!(page.as_text(true).contains("\x1b[32m+            | one\x1b[0m\n"));
}

#[test]
fn text_from_a_manifest_stays_text() {
    let step = changing(json!([{"path": ".a", "after": "\x1b[2J\u{9b}\u{202e}\r\n````\n</details>\n"}]));
    let page = page("a\n</summary> @all | [x](y) `", &[step], 1);
    let expected = r#"### <code>Title</code>

<code>Objects: 1 to change.</code>

<details open><summary><code>&#126; a&#92;n&#60;/summary&#62; &#64;all &#124; &#91;x&#93;(y) &#96;</code></summary>

`````diff
~   change   ConfigMap ns/a
             .a:
+            | \u{1b}[2J\u{9b}\u{202e}\r
+            | ````
+            | </details>
`````

</details>

"#;
    assert_eq!(page.as_markdown(), expected);
    assert!(page.as_text(false).chars().all(|letter| letter == '\n' || !super::is_tricky(letter)));
}

#[test]
fn a_comment_fits_and_says_what_is_left_out() {
    let step = changing(json!([{"path": ".a", "after": format!("{}\n", "é`".repeat(500)).repeat(300)}]));
    for (copies, last) in [(1, "more lines are left out"), (5, "more lines are left out"), (200, "see everything")] {
        let text = page("web", std::slice::from_ref(&step), copies).as_markdown();
        assert!(text.len() <= 60_000 && text.contains(last), "{copies}: {}", text.len());
        assert_eq!(text.matches("<details>").count(), text.matches("</details>").count());
        assert!(text.matches("<details>").count() >= copies.min(20));
    }
}
