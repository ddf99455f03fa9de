use tiphys_spec::GitPath;

use super::*;

fn answer(query: &Query) -> Answer {
    let cluster = |name: &str, metadata| Cluster {
        name: name.into(),
        server: format!("{name}:443"),
        metadata,
        ..Cluster::default()
    };
    match query {
        Query::Clusters => {
            Answer::Clusters(vec![cluster("East", json!({"labels": {"stage": "prod"}})), cluster("local", Value::Null)])
        }
        Query::Git { paths, .. } => {
            let content = if paths[0].path.contains("bad") { "- 1" } else { "\u{feff}db: {size: 2}\r\nzones: [a]\r\n" };
            Answer::Paths([(paths[0].path.replace('*', "x"), content.into())].into())
        }
        Query::PullRequests(_) => {
            Answer::Items(vec![read("{number: 7, branch: Fix/It, head_sha: '0123456789', labels: [a]}")])
        }
        Query::Repositories(_) => Answer::Items(vec![read("{branch: Fix/It, sha: '0123456789', labels: [a, b]}")]),
        Query::Plugin { .. } => Answer::Items(vec![json!({"db": {"size": 1}})]),
        Query::Decisions(_) => Answer::Decisions {
            config: [("matchKey".into(), "cluster".into())].into(),
            objects: vec![read(
                "{metadata: {name: p}, status: {clusters: [{cluster: East, why: near}, {cluster: lost}]}}",
            )],
        },
    }
}

fn run(generator: &str, go: bool) -> Result<Vec<Value>, String> {
    let set = Set::read(&set(&format!("goTemplate: {go}, generators: [{generator}]")));
    generate(&set, answer)
        .map(|found| found.0[0].1.iter().map(row::Row::to_value).collect())
        .map_err(|error| error.to_string())
}

#[test]
fn each_generator_gives_its_parameters_in_both_modes() {
    let git = "{git: {files: [{path: a/B_1/*.yaml}], pathParamPrefix: p, values: {v: '{{db.size}}'}}}";
    let cases = [
        (
            git,
            false,
            "{db.size: '2', zones.0: a, p.path: a/B_1, 'p.path[1]': B_1, p.path.basenameNormalized: b-1, values.v: '2'}",
        ),
        ("{git: {files: [{path: x.yaml}]}}", true, "{db: {size: 2}, path: {path: ., filename: x.yaml, segments: [.]}}"),
        (
            "{clusters: {selector: {matchLabels: {stage: prod}}}}",
            false,
            "{nameNormalized: east, metadata.labels.stage: prod}",
        ),
        ("{pullRequest: {}}", true, "{number: '7', branch_slug: fix-it, head_short_sha_7: '0123456', labels: [a]}"),
        ("{scmProvider: {}}", true, "{branchNormalized: fix-it, short_sha: '01234567', labels: 'a,b'}"),
        ("{plugin: {input: {parameters: {k: v}}}}", false, "{db.size: '1', generator.input.parameters.k: v}"),
        ("{clusterDecisionResource: {name: p}}", true, "{name: East, server: 'East:443', why: near}"),
        ("{list: {elements: [{values: {k: v}}]}}", false, "{values.k: v}"),
    ];
    for (generator, go, expected) in cases {
        let [found] = &run(generator, go).unwrap()[..] else { panic!("{generator} gives several or none") };
        let mut joined = found.clone();
        merge::overlay(&mut joined, &read(expected));
        assert_eq!(*found, joined, "{generator}");
    }
}

#[test]
fn a_flat_list_has_every_cluster_and_no_copy_of_a_secret() {
    let found = run("{clusters: {flatList: true}}", true).unwrap();
    assert_eq!((found.len(), found[0].items(&["clusters"]).len()), (1, 2));
    assert!(!found[0].to_string().contains("token"));
}

#[test]
fn a_matrix_passes_parameters_on_through_any_nesting_and_the_first_wins() {
    let inner = "{merge: {mergeKeys: [k], generators: [{git: {files: [{path: '{{.team}}/{{.env}}/*'}]}}, {list: {}}]}}";
    let outer = "{list: {elements: [{team: red, db: {size: 9}}]}}, {list: {elements: [{env: '{{.team}}1'}]}}";
    let found = run(&format!("{{matrix: {{generators: [{outer}, {inner}]}}}}"), true).unwrap();
    assert_eq!((&found[0]["path"]["path"], &found[0]["db"]["size"]), (&json!("red/red1"), &json!(9)));
}

#[test]
fn a_value_is_never_read_as_a_template() {
    let second = "{clusters: {values: {v: '{{.x}} {{.server}}'}}}";
    let found = run(
        &format!("{{matrix: {{generators: [{{list: {{elements: [{{x: '{{{{ fail 1 }}}}'}}]}}}}, {second}]}}}}"),
        true,
    );
    assert_eq!(found.unwrap()[0]["values"]["v"], "{{ fail 1 }} East:443");
}

#[test]
fn what_would_quietly_give_nothing_is_an_error_that_names_its_place() {
    let (one, two) = ("{list: {elements: [{k: a}]}}", "{list: {elements: [{k: b}, {k: b}]}}");
    let wide = json!({"list": {"elements": vec![json!({}); 100]}});
    let cases = [
        ("{lsit: {}}".to_owned(), "generators[0]: it has none of list,"),
        ("{list: {}, clusters: {}}".into(), "both list and clusters"),
        ("{list: {elements: [a]}}".into(), "must be a map"),
        ("{list: {elementsYaml: 'a: b'}}".into(), "list.elementsYaml: it must be a list"),
        ("{list: {}, selector: {matchExpressions: [{key: k, operator: in}]}}".into(), "selector: the operator \"in\""),
        ("{git: {}}".into(), "needs directories or files"),
        ("{git: {files: [{path: bad}]}}".into(), "bad must hold a map"),
        ("{clusterDecisionResource: {name: other}}".into(), "no object"),
        (format!("{{matrix: {{generators: [{one}]}}}}"), "two generators or more"),
        (format!("{{matrix: {{generators: [{one}, {two}]}}}}"), "different values for k"),
        (format!("{{matrix: {{generators: [{one}, {{git: {{}}}}]}}}}"), "generators[0].matrix.generators[1].git:"),
        (format!("{{matrix: {{generators: [{wide}, {wide}, {wide}, {wide}]}}}}"), "more than 10000"),
        (format!("{{merge: {{generators: [{one}, {one}]}}}}"), "needs mergeKeys"),
        (format!("{{merge: {{mergeKeys: [k], generators: [{one}, {two}]}}}}"), "twice"),
    ];
    cases.iter().for_each(|(generator, part)| assert_says(run(generator, false).unwrap_err(), part));
}

#[test]
fn patterns_select_as_git_and_go_do() {
    let (folders, old, new) = ((false, false), (true, false), (true, true));
    let cases = [
        (folders, "apps/*", "apps/a", true),
        (folders, "./apps/*/", "apps/a", true),
        (folders, "apps/**", "apps/a/b", false),
        (folders, "*", ".github", false),
        (folders, "apps/* !*/a", "apps/a", false),
        (old, "envs/*.yaml", "envs/a/b.yaml", true),
        (old, "envs/**/c.yaml", "envs/c.yaml", false),
        (old, "envs", "envs/.a/c.yaml", true),
        (old, "envs/* !envs/a", "envs/a/c.yaml", false),
        (new, "envs/*.yaml", "envs/a/b.yaml", false),
        (new, "envs/**/c.yaml", "envs/c.yaml", true),
        (new, "**/c.{yaml,json}", "a/b/c.json", true),
    ];
    for ((files, new_globbing), patterns, path, expected) in cases {
        let pattern =
            |text: &str| GitPath { path: text.trim_start_matches('!').into(), exclude: text.starts_with('!') };
        let filter = PathFilter::new(&Vec::from_iter(patterns.split(' ').map(pattern)), files, new_globbing).unwrap();
        let is_reached = path.match_indices('/').all(|(at, _)| filter.reaches_below(&path[..at]));
        assert_eq!(is_reached && filter.selects(path, !files), expected, "{patterns} on {path}");
    }
}

#[test]
fn a_file_that_lists_a_whole_set_is_not_copied_for_each_application() {
    let elements = Vec::from_iter((0..10_000).map(|at| json!({"name": format!("app-{at}"), "even": at % 2 == 0})));
    let file = json!({"team": "red", "elements": elements}).to_string().into_bytes();
    let matrix =
        "matrix: {generators: [{git: {files: [{path: f}]}}, {list: {elementsYaml: '{{ .elements | toJson }}'}}]}";
    let patch = "templatePatch: 'metadata: {labels: {team: {{ .team }} }}'";
    let set =
        Set::read(&set(&format!("{patch}, generators: [{{{matrix}, selector: {{matchLabels: {{even: 'true'}}}}}}]")));
    let found = generate(&set, |_| Answer::Paths([("f".into(), file.clone())].into())).unwrap();
    let [first, last] = [0, 4999].map(|at| found.0[0].1[at].get("elements").unwrap());
    assert!(std::ptr::eq(first, last));
    let rendered = render(&set, &found, &tiphys_spec::Parameters::default().sets, NOW).unwrap();
    assert_eq!(rendered.applications.len(), 5000);
    assert_eq!(rendered.applications["app-9998"].manifest()["metadata"]["labels"], json!({"team": "red"}));
}
