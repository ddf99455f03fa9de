//! The cases, rendered here and by the real Helm, which has the same language and the same Sprig.

use std::collections::HashSet;
use std::fs;
use std::process::{Command, Output};

use base64::Engine;
use serde_json::{Value, json};
use tiphys_sandbox::Tools;

use crate::{MissingKey, Options, Template, TemplateError, functions};

const LANGUAGE: &str = include_str!("language.cases");
const FUNCTIONS: &str = include_str!("functions.cases");

fn data() -> Value {
    json!({
        "s": "text", "n": 3, "f": 1.5, "big": 12345678, "huge": 1e21, "tiny": 0.00001, "t": true, "null": null,
        "größe": "L", "l": ["a", "b", "c"], "m": {"a": 1, "inner": {"x": "deep"}}, "mixed": [1, null, "", [2], {"k": false}],
    })
}

fn cases(file: &str) -> impl Iterator<Item = String> {
    file.lines().filter(|line| !line.starts_with('#')).map(|line| line.replace('⏎', "\n"))
}

fn ours(case: &str) -> Result<String, TemplateError> {
    let options = Options { missing_key: MissingKey::Zero, now: "2030-01-01T00:00:00Z".parse().unwrap(), seed: 1 };
    Template::parse(case)?.render(&data(), &options)
}

/// Each case is a file of one chart. Base64 hides its output from Helm, which would remove `<no value>`.
fn helm(cases: &[String]) -> Output {
    let chart = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| fs::write(chart.path().join(name), text).unwrap();
    fs::create_dir(chart.path().join("templates")).unwrap();
    write("Chart.yaml", "{apiVersion: v2, name: cases, version: 1.0.0}");
    write("data.json", &data().to_string());
    let mut results = String::from("results:\n");
    for (number, case) in cases.iter().enumerate() {
        write(&format!("templates/_{number}"), case);
        let include = format!(r#"include "cases/templates/_{number}" (.Files.Get "data.json" | fromJson)"#);
        results += &format!("- {{{{ {include} | b64enc | quote }}}}\n");
    }
    write("templates/results.yaml", &results);
    let mut helm = Command::new(Tools::fetch().unwrap().path("helm"));
    helm.env_clear().env("HOME", chart.path()).env("TZ", "UTC").arg("template").arg(chart.path()).output().unwrap()
}

fn assert_same_output(file: &str) {
    let cases: Vec<_> = cases(file).filter(|case| !case.starts_with('!')).collect();
    let output = helm(&cases);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let results = tiphys_object::yaml::parse_one(str::from_utf8(&output.stdout).unwrap()).unwrap();
    let mut differences = String::new();
    for (number, case) in cases.iter().enumerate() {
        let theirs = base64::engine::general_purpose::STANDARD.decode(results["results"][number].as_str().unwrap());
        let (ours, theirs) = (ours(case), Ok(String::from_utf8(theirs.unwrap()).unwrap()));
        if ours != theirs {
            differences += &format!("{case}\n  ours: {ours:?}\n  helm: {theirs:?}\n");
        }
    }
    assert!(differences.is_empty(), "{differences}");
}

#[test]
fn the_language_gives_what_helm_gives() {
    assert_same_output(LANGUAGE);
}

#[test]
fn functions_give_what_helm_gives() {
    assert_same_output(FUNCTIONS);
}

/// Helm stops at its first error, so each of these takes a process.
#[test]
fn what_fails_in_helm_fails_here() {
    for case in cases(LANGUAGE).chain(cases(FUNCTIONS)) {
        let Some(case) = case.strip_prefix('!') else { continue };
        assert!(ours(case).is_err(), "{case}");
        let complaint = String::from_utf8(helm(&[case.into()]).stderr).unwrap();
        assert!(complaint.contains("cases/templates/"), "{case}: {complaint}");
    }
}

#[test]
fn every_function_has_a_case() {
    let compared = cases(FUNCTIONS).filter(|case| !case.starts_with('!')).collect::<Vec<_>>().join(" ");
    let words: HashSet<_> = compared.split([' ', '(', ')']).collect();
    let without: Vec<_> = functions::all().map(|function| function.name).filter(|name| !words.contains(name)).collect();
    // A chart holds no function to call, `fail` has only a failing case, and Helm does not have the other two.
    assert_eq!(without, ["call", "fail", "normalize", "slugify"]);
    assert_eq!(functions::all().map(|function| function.name).collect::<HashSet<_>>().len(), functions::all().count());
}

#[test]
fn damaged_cases_never_panic() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut rendered = 0;
    for case in cases(LANGUAGE).chain(cases(FUNCTIONS)) {
        for _ in 0..30 {
            let mut letters: Vec<_> = case.chars().collect();
            let place = random.usize(..letters.len());
            letters[place] = random.choice("é\\\"'`{}[]()$.%-|*09 ".chars().collect::<Vec<_>>()).unwrap();
            letters.truncate(if random.bool() { letters.len() } else { place + 1 });
            rendered += usize::from(ours(&String::from_iter(letters)).is_ok());
        }
    }
    assert!(rendered > 100);
}
