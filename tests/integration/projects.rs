//! Projects, their roles and their tokens through the API.

use serde_json::{Value, json};
use tiphys_object::Fields;

use crate::harness::{Case, assert_says, config_map, yaml};

const PROJECTS: &str = "/api/v1/projects";
const SERVER: &str = "https://kubernetes.default.svc";

fn stored(case: &Case) -> Value {
    case.api.get("AppProject", &case.home, "team").unwrap().unwrap_or_default()
}

#[test]
fn the_cli_builds_a_project_whose_tokens_reach_only_its_applications() {
    let case = Case::new();
    let (admin, name) = (case.admin_token(), &case.name);
    let run = |command: &str| case.printed(&admin, &format!("proj {command}"));
    let refusal = |command: &str| String::from_utf8(case.argocd(&Vec::from_iter(command.split(' '))).stderr).unwrap();
    run(&format!("create team --src * --dest {SERVER},{name}"));
    run("role create team ci");
    run("role add-policy team ci --action get --object * --permission allow");
    let window =
        ["proj", "windows", "add", "team", "--kind=allow", "--schedule=0 * * * *", "--duration=2h", "--applications=*"];
    assert!(case.argocd(&window).status.success());
    let [kept, deleted] =
        ["kept", "deleted"].map(|id| run(&format!("role create-token team ci --token-only --id {id}")));
    let mut project = json!({"metadata": {"name": "team"}, "spec": stored(&case)["spec"]});
    project["spec"]["description"] = "upserted".into();
    run(&format!(
        "create --upsert --file {}",
        case.folder.write("project.json", project.to_string()).unwrap().display()
    ));
    assert_says(run("get team"), &[SERVER, "upserted"]);
    assert_says(run("role get team ci"), &["p, proj:team:ci, applications, get, team/*, allow"]);
    assert_says(run("role list-tokens team ci"), &["kept", "deleted"]);
    assert_eq!(case.rest("GET", &format!("{PROJECTS}/team/syncwindows"), ()).1["windows"][0]["schedule"], "0 * * * *");

    case.push(&[config_map("a", "1")]);
    case.create("project: team");
    case.settled("OutOfSync");
    let app = format!("/api/v1/applications/{name}");
    let statuses = [("GET", app.clone()), ("DELETE", app.clone()), ("GET", format!("{PROJECTS}/default"))];
    assert_eq!(statuses.map(|(method, path)| case.rest_as(&kept, method, &path, ()).0), [200, 403, 403]);
    assert_eq!(case.printed(&kept, "proj list -o name"), "team");
    assert_eq!(case.rest_as(&kept, "POST", &format!("{PROJECTS}/team/roles/ci/token"), json!({})).0, 403);

    // Git does not know the tokens, and applying the project from there leaves them in the status alone.
    let mut roles = stored(&case)["spec"]["roles"].take();
    roles[0].pull(&["jwtTokens"]).unwrap();
    case.api.patch("AppProject", &case.home, "team", &json!({"spec": {"roles": roles}}), "git").unwrap();
    assert_eq!(case.rest("DELETE", &format!("{PROJECTS}/team/roles/ci/token/-1?id=deleted"), ()).0, 200);
    assert!(case.accepts(&kept) && !case.accepts(&deleted));

    assert_says(refusal("proj remove-source team *"), &["1 applications source became invalid"]);
    assert_says(refusal(&format!("proj remove-destination team {SERVER} {name}")), &["1 applications destination"]);
    assert_says(refusal("proj delete team"), &["referenced by 1 applications"]);
    assert_says(refusal("proj delete default"), &["reserved"]);
    assert_says(refusal("proj create team --src other"), &["upsert"]);
    assert_says(refusal("proj role create team a:b"), &["InvalidArgument", "roles[a:b]"]);
    case.until("the events", || {
        case.rest("GET", &format!("{PROJECTS}/team/events"), ()).1.to_string().contains("admin deleted token")
    });

    run("role delete team ci");
    assert!(!case.accepts(&kept));
    assert_eq!(case.rest("DELETE", &app, ()).0, 200);
    case.until("the project to go", || case.rest("DELETE", &format!("{PROJECTS}/team"), ()).0 == 200);
    assert_eq!((stored(&case), case.rest("GET", &format!("{PROJECTS}/team"), ()).0), (Value::Null, 404));
}

#[test]
fn widening_a_project_takes_rights_on_what_it_opens() {
    let case = Case::new();
    let global = "[{projectName: base, labelSelector: {matchLabels: {tier: a}}}]";
    let links = "[{title: Wiki, url: 'https://wiki.example.com/{{.project.metadata.name}}'}]";
    case.settings("argocd-cm", json!({"globalProjects": global, "project.links": links}));
    let token =
        case.account("lead", "p, lead, projects, *, team, allow\np, lead, repositories, update, https://ours/*, allow");
    for project in
        ["{metadata: {name: base}, spec: {sourceRepos: [shared]}}", "{metadata: {name: team, labels: {tier: a}}}"]
    {
        assert_eq!(case.rest("POST", PROJECTS, json!({"project": yaml(project)})).0, 200);
    }
    let get = |path: &str| case.rest_as(&token, "GET", &format!("{PROJECTS}/{path}"), ());
    let update = |mut project: Value, spec: &str| {
        project["spec"] = yaml(spec);
        case.rest_as(&token, "PUT", &format!("{PROJECTS}/team"), json!({"project": project}))
    };
    let read = get("team").1;
    assert_says(
        update(read.clone(), "sourceRepos: ['https://theirs/a']").1,
        &["repositories, update, https://theirs/a"],
    );
    assert_says(update(read.clone(), "destinations: [{server: '*', namespace: a}]").1, &["clusters, update, *"]);
    assert_eq!(update(read.clone(), "sourceRepos: ['https://ours/a']").0, 200);
    assert_eq!(update(read, "description: from a stale copy").0, 409);

    assert_eq!(get("team/detailed").1["project"]["spec"]["sourceRepos"], json!(["https://ours/a", "shared"]));
    assert_eq!(get("team/globalprojects").1["items"][0]["metadata"]["name"], "base");
    assert_eq!(get("team/links").1["items"][0]["url"], "https://wiki.example.com/team");
    assert_eq!((get("base"), get("base").0), (get("absent"), 403));
}
