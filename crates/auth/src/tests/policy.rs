use std::sync::Arc;

use serde_json::json;
use tiphys_spec::ProjectRole;

use super::{data, user};
use crate::{Bearer, Kind, Policy, ProjectPolicies, Rights};

fn rights_of(keys: &[(&str, &str)], roles: &[ProjectRole], bearer: Option<Bearer>) -> Rights {
    let policy = Policy::parse(&data(keys));
    let projects = ProjectPolicies::parse(&policy, [("team", roles), ("other", &[][..])].into_iter());
    Rights::new(Arc::new(policy), Arc::new(projects), bearer.map(Arc::new))
}

fn rights(csv: &str, name: &str, groups: &[&str]) -> Rights {
    rights_of(&[("policy.csv", csv)], &[], Some(user(name, json!({"groups": groups}))))
}

/// Checks questions like `applications get team/web`, which must be refused if they begin with `!`.
#[track_caller]
fn check(rights: &Rights, questions: &str) {
    for question in questions.split(", ") {
        let words: Vec<&str> = question.trim_start_matches('!').split(' ').collect();
        assert_eq!(rights.allows(words[0], words[1], words[2]), !question.starts_with('!'), "{question}");
    }
}

fn problems(keys: &[(&str, &str)]) -> Vec<String> {
    Policy::parse(&data(keys)).problems.iter().map(ToString::to_string).collect()
}

#[test]
fn the_built_in_roles_are_all_that_there_is_by_default() {
    check(&rights("", "ann", &["dev"]), "!applications get a/b, !projects get a");
    check(&rights("", "admin", &[]), "applications delete/apps/Deployment/n/x a/b, exec create a/b, logs get a/b");
    check(&rights("", "admin", &[]), "accounts update x, !extensions invoke x, !accounts delete x");
    let reader = rights("g, ann, role:readonly", "ann", &[]);
    check(&reader, "applications get a/ns/b, clusters get https://x/y, !applications sync a/b, !exec create a/b");
}

#[test]
fn a_deny_wins_only_within_one_subject() {
    let csv = "p, role:dev, applications, *, team/*, allow\np, role:dev, applications, delete, */prod-*, deny
        g, dev, role:dev\ng, ops, role:admin\np, ann, applications, sync, */*, deny\np, bare, projects, get, *, allow";
    check(
        &rights(csv, "bob", &["dev"]),
        "applications delete team/a, !applications delete team/prod-a, !applications get x/a",
    );
    check(&rights(csv, "bob", &["dev", "ops"]), "applications delete team/prod-a");
    check(&rights(csv, "ann", &["dev"]), "applications sync team/a");
    check(&rights(csv, "bob", &["bare"]), "!projects get team");
    check(
        &rights("p, bob, applications, update, */*, allow", "bob", &[]),
        "!applications update/apps/Deployment/n/x a/b",
    );

    let keys = [("policy.default", "role:readonly"), ("policy.csv", "p, ann, *, *, *, deny")];
    check(&rights_of(&keys, &[], Some(user("ann", json!({})))), "projects get a, !projects update a");
    check(&rights_of(&keys, &[], None), "projects get a, !projects update a");
}

#[test]
fn scopes_further_files_and_regular_expressions_count() {
    let keys = [
        ("scopes", "[roles, email]"),
        ("policy.matchMode", "regex"),
        ("policy.csv", "g, a@example.com, role:a\ng, leads, role:readonly\ng, dev, role:admin"),
        (
            "policy.team.csv",
            "p, role:a, applications, ^(sync|delete)$, ^team/web-[0-9]+$, allow\np, role:a, logs, *, ops/, allow",
        ),
    ];
    let rights = |claims| rights_of(&keys, &[], Some(user("id", claims)));
    check(&rights(json!({"email": "a@example.com"})), "applications sync team/web-12, !applications sync team/web-x");
    check(&rights(json!({"email": "a@example.com"})), "logs get devops/a");
    check(&rights(json!({"roles": ["leads", 1], "groups": ["dev"]})), "applications get a/b, !applications sync a/b");
    assert_eq!(problems(&keys), Vec::<String>::new());
}

#[test]
fn a_projects_roles_reach_only_its_own_objects() {
    let role = |policies: &[&str]| ProjectRole {
        name: "ci".into(),
        policies: policies.iter().map(|it| (*it).into()).collect(),
        groups: vec!["\"a,b\"".into()],
        ..ProjectRole::default()
    };
    let roles = [role(&["p, proj:team:ci, *, *, *, allow", "g, proj:team:ci, role:admin"])];
    let member = || Some(user("ann", json!({"groups": ["a,b"]})));
    check(&rights_of(&[], &roles, member()), "applications sync team/a, projects get team, clusters get team/x");
    check(
        &rights_of(&[], &roles, member()),
        "!applications get other/a, !applications get absent/a, !accounts update team/a",
    );

    let token = || {
        let mut bearer = user("proj:team:ci", json!({}));
        bearer.kind = Kind::Project { project: "team".into(), role: "ci".into() };
        Some(bearer)
    };
    let global = [("policy.csv", "g, proj:team:ci, role:readonly\np, proj:team:ci, applications, delete, */*, deny")];
    check(&rights_of(&global, &roles, token()), "applications sync team/a, !applications delete team/a");
    check(&rights_of(&global, &roles, token()), "!applications get other/a, gpgkeys get x");

    let broken = [role(&["p, proj:team:ci, applications, *, team/*, allow", "applications delete team/* deny"])];
    check(&rights_of(&[], &broken, token()), "!applications delete team/a");
}

#[test]
fn lines_are_read_as_people_type_them() {
    let clean = "p, role:a, applications, *, \"{x,y}/*\", allow\np, role:a, applications, delete, */*, deny\ng, \"cn=a, o=\"\"b\"\"\", role:a\n";
    let typed = [
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        format!("\u{feff}{clean}"),
        clean.replace('\n', " # why\n\n  # note, with a comma\n,,,\n\t"),
        clean.replace('\n', ",,\n"),
        clean.replace(", role", "\t,\u{a0}role").replace(", app", " ,app"),
        clean.replace("deny", "Deny").replace("allow", "\"allow\" "),
    ];
    for csv in typed.iter().map(String::as_str).chain([clean]) {
        assert_eq!(problems(&[("policy.csv", csv)]), Vec::<String>::new(), "{csv}");
        check(
            &rights(csv, "ann", &["cn=a, o=\"b\""]),
            "applications sync y/a, !applications delete y/a, !applications get z/a",
        );
    }
}

#[test]
fn a_broken_line_is_named_and_takes_rights_only_from_those_that_it_names() {
    let broken = [
        ("p, role:dev applications, delete, */*, deny", "6 fields, not 5"),
        ("p, role:dev, applications, delete, */*", "6 fields, not 5"),
        ("p, role:dev, applications, delete, {a,b}/*, deny", "double quotes"),
        ("p, role:dev, applications, delete, [a/*, deny", "not a glob"),
        ("p, role:dev, applications, delete, */*, denny", "neither allow nor deny"),
        ("p, “role:dev”, applications, delete, */*, deny", "straight double quotes"),
        ("p; role:dev; applications; delete; */*; deny", "with commas"),
        ("p, x, logs, get, *, allow p, role:dev, applications, delete, */*, deny", "6 fields, not 11"),
        ("p, role:dev\0, applications, delete, */*, deny", "control character"),
        ("g, ann role:restricted", "3 fields, not 2"),
    ];
    let good = "g, ann, role:dev\ng, role:dev, role:admin\ng, bob, role:admin";
    for (line, cause) in broken {
        let csv = format!("{good}\n{line}");
        let told = problems(&[("policy.csv", &csv)]);
        assert!(told.len() == 1 && told[0].starts_with("policy.csv: line 4: ") && told[0].contains(cause), "{told:?}");
        check(&rights(&csv, "ann", &[]), "!applications delete a/b");
        check(&rights(&csv, "bob", &[]), "applications delete a/b");
    }
    let harmless = format!("{good}\np, role:dev, logs get, *, allow\np, role:dev, application, get, *, deny");
    check(&rights(&harmless, "ann", &[]), "applications delete a/b");
    assert_eq!(problems(&[("policy.csv", &harmless), ("policy.cvs", "")]).len(), 3);
}

#[test]
fn damage_to_a_deny_never_allows_what_it_denied_unless_the_line_is_still_well_formed() {
    let mut random = fastrand::Rng::with_seed(7);
    let mut broken = 0;
    for _ in 0..2000 {
        let mut rest: Vec<char> = ", applications, delete, */*, deny".chars().collect();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..rest.len());
            match random.bool() {
                true => drop(rest.remove(at)),
                false => rest.insert(at, random.choice("\",# \t\n{[\\é“".chars().collect::<Vec<_>>()).unwrap()),
            }
        }
        let csv = format!("g, ann, role:admin\np, ann{}", String::from_iter(rest));
        if problems(&[("policy.csv", &csv)]).iter().any(|it| it.contains("line 2") && !it.contains("no effect")) {
            broken += 1;
            assert!(!rights(&csv, "ann", &[]).allows("applications", "delete", "a/b"), "{csv}");
        }
    }
    assert!(broken > 500, "{broken}");
}

#[test]
fn roles_may_form_cycles_and_long_chains() {
    let links = (0..5000).map(|at| format!("g, r{at}, r{}\ng, r{at}, r{}\n", (at + 1) % 5000, at / 2));
    let csv = String::from_iter(links) + "p, r4999, logs, get, *, allow";
    check(&rights(&csv, "r0", &["r7"]), "logs get a/b, !exec create a/b");
}
