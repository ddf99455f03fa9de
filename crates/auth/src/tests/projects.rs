use jiff::Timestamp;
use serde_json::json;
use tiphys_object::yaml;

use super::user;
use crate::Project;

fn project(spec: &str, status: &str) -> Project {
    let [spec, status] = [spec, status].map(|text| yaml::parse_one(&format!("{{{text}}}")).unwrap());
    Project {
        name: "team".into(),
        spec: tiphys_spec::parse(&spec).unwrap(),
        status: tiphys_spec::parse(&status).unwrap(),
    }
}

#[test]
fn a_project_is_refused_with_the_place_and_the_cause() {
    let policy = |rule: &str| format!("roles: [{{name: ci, policies: [\"p, proj:{rule}\"]}}]");
    let window = "{kind: deny, schedule: '* * * * *', duration: 1h";
    let cases = [
        (policy("team:ci,applications,action/apps/*,team/ns/a-*,deny"), ""),
        (policy("team:x, applications, get, team/*, allow"), "the subject must be 'proj:team:ci'"),
        (policy("team:ci, projects, get, team/*, allow"), "the resource must be"),
        (policy("team:ci, applications, invoke, team/*, allow"), "'invoke' is not an action"),
        (policy("team:ci, applications, get, */*, allow"), "the object must be"),
        (policy("team:ci, applications, get, team/*, maybe"), "the effect must be"),
        (policy("team:ci, applications, action/\\ng, team/*, allow"), "write it like"),
        ("roles: [{name: a_b, groups: ['\"a,b\"', a b]}]".into(), ""),
        ("roles: [{name: 'a:b'}]".into(), "spec.roles[a:b]: a name has"),
        ("roles: [{name: a}, {name: a}]".into(), "role 'a' already exists"),
        ("roles: [{name: a, groups: ['a,b']}]".into(), "must be in double quotes"),
        ("sourceRepos: ['!*']".into(), "spec.sourceRepos: '!*'"),
        ("destinations: [{name: a, namespace: b}, {name: a, namespace: b}]".into(), "'a/b' is already added"),
        ("destinationServiceAccounts: [{server: '[', defaultServiceAccount: a}]".into(), "not a glob"),
        (format!("syncWindows: [{window}, clusters: [a]}}, {window}, clusters: [b]}}]"), ""),
        (format!("syncWindows: [{window}, clusters: [a]}}, {window}, clusters: [a]}}]"), "already exists"),
        (format!("syncWindows: [{window}}}]"), "needs applications"),
        (format!("syncWindows: [{window}, timeZone: Mars}}]"), "spec.syncWindows[0]: timeZone"),
    ];
    for (spec, cause) in cases {
        let told =
            project(&spec, "").validate(Timestamp::UNIX_EPOCH).err().map(|it| it.to_string()).unwrap_or_default();
        assert!(told.contains(cause) && told.is_empty() == cause.is_empty(), "{spec}: {told}");
    }
}

#[test]
fn a_token_counts_if_either_list_has_it_and_its_role_exists() {
    let status = "jwtTokensByRole: {ci: {items: [{iat: 7, id: b}, {iat: 5, id: a}]}, gone: {items: [{iat: 5, id: a}]}}";
    let mut project = project("roles: [{name: ci, jwtTokens: [{iat: 3}, {iat: 5, id: a}]}]", status);
    let lists = |project: &Project, role, claims| {
        Project::lists(&project.spec, Some(&project.status), role, &user("x", claims))
    };
    for _ in 0..2 {
        for claims in [json!({"iat": 7, "jti": "b"}), json!({"iat": 3}), json!({"iat": 3, "jti": "unrecorded"})] {
            assert!(lists(&project, "ci", claims));
        }
        assert!(!lists(&project, "ci", json!({"iat": 7, "jti": "deleted"})));
        assert!(!lists(&project, "gone", json!({"iat": 5, "jti": "a"})));
        project.edit_tokens(|_, _| {});
    }
    let tokens = json!([{"iat": 7, "id": "b"}, {"iat": 5, "id": "a"}, {"iat": 3, "id": "3"}]);
    assert_eq!(json!(project.spec.roles[0].jwt_tokens), tokens);
    assert_eq!(json!(project.status), json!({"jwtTokensByRole": {"ci": {"items": tokens}}}));
}
