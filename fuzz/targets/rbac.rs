//! One line, a project role's policy, and `policy.csv`, with a line `---` between them.
#![no_main]

use std::sync::{Arc, LazyLock};

use serde_json::json;
use tiphys_auth::{Bearer, Key, Policy, ProjectPolicies, Rights};
use tiphys_spec::ProjectRole;

/// The first three are about the project `team`.
const QUESTIONS: [[&str; 3]; 7] = [
    ["applications", "get", "team/web"],
    ["applications", "delete", "team/ns/prod"],
    ["projects", "get", "team"],
    ["applications", "sync", "other/web"],
    ["exec", "create", "absent/web"],
    ["clusters", "get", "https://a"],
    ["accounts", "update", "team/ann"],
];

static CALLERS: LazyLock<[Option<Arc<Bearer>>; 4]> = LazyLock::new(|| {
    let key = Key::new(&[7; 32]).unwrap();
    let bearer = |subject: &str, groups: &[&str]| {
        let token = key.sign(&json!({"iss": "argocd", "iat": 0, "sub": subject, "groups": groups}));
        Some(Arc::new(Bearer::local(&token, &key).unwrap()))
    };
    [None, bearer("admin", &[]), bearer("ann", &["dev", "ops"]), bearer("proj:team:ci", &[])]
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Some([line, role, csv]) = <[_; 3]>::try_from(Vec::from_iter(text.splitn(3, "\n---\n"))).ok() else { return };
    let mode = if text.ends_with('$') { "regex" } else { "glob" };
    let (before, problems) = answers(mode, csv, role);

    let reversed = Vec::from_iter(csv.rsplit('\n')).join("\n");
    assert_eq!(answers(mode, &reversed, role), (before.clone(), problems), "the order of lines does not count");
    for (with_role, without) in before.iter().zip(answers(mode, csv, "").0) {
        assert_eq!(with_role[3..], without[3..], "a role reaches only its own project");
    }
    if line.contains(['\n', '\r']) {
        return;
    }
    let (after, more_problems) = answers(mode, &format!("{csv}\n{line}"), role);
    if more_problems > problems || line.starts_with("p,") && line.ends_with(", deny") {
        let mut pairs = before.iter().flatten().zip(after.iter().flatten());
        assert!(pairs.all(|(before, after)| *before || !after), "a deny or a broken line grants nothing");
    }
});

/// Each caller's answer to each question, and the number of lines of `csv` that are not obeyed.
fn answers(mode: &str, csv: &str, role: &str) -> (Vec<[bool; 7]>, usize) {
    let keys = [("policy.matchMode", mode), ("policy.default", "role:all"), ("policy.csv", csv)];
    let policy = Arc::new(Policy::parse(&keys.map(|(key, text)| (key.into(), text.into())).into()));
    let roles =
        [ProjectRole { name: "ci".into(), policies: vec![role.into()], groups: vec!["ops".into()], ..<_>::default() }];
    let projects = Arc::new(ProjectPolicies::parse(&policy, [("team", &roles[..]), ("other", &[])].into_iter()));
    let ask = |caller: &Option<_>| {
        let rights = Rights::new(policy.clone(), projects.clone(), caller.clone());
        QUESTIONS.map(|[resource, action, object]| rights.allows(resource, action, object))
    };
    (CALLERS.iter().map(ask).collect(), policy.problems.len())
}
