//! `tiphys health`: the health of objects in a file, with no cluster.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};
use tiphys_health::{Health, assess};
use tiphys_object::{Fields, yaml};

/// Show the health of the objects in a file, such as the output of `kubectl get -o yaml`
#[derive(clap::Args)]
pub struct Args {
    /// A YAML or JSON file, or - for standard input
    file: PathBuf,

    /// How to print the result
    #[arg(short, long, value_enum, default_value_t = Output::Text)]
    output: Output,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Output {
    /// A line for each object
    Text,
    /// An array with a status and a message for each object
    Json,
}

/// An object's kind and name, and its health if it has one.
type Verdict = (String, Option<Health>);

/// Prints every object's health. An unhealthy object is an answer, not an error.
pub fn run(args: Args) -> Result<()> {
    let (source, bytes) = crate::input::read(&args.file)?;
    let verdicts = judge(&bytes).with_context(|| format!("cannot read {source}"))?;
    crate::output::write(&match args.output {
        Output::Text => as_text(&verdicts),
        Output::Json => format!("{:#}\n", as_json(&verdicts)),
    })
}

fn judge(bytes: &[u8]) -> Result<Vec<Verdict>> {
    let mut verdicts = Vec::new();
    for document in yaml::documents(&yaml::decode(bytes)?) {
        let document = document?;
        collect(&document.value, &mut verdicts).with_context(|| format!("line {}", document.line))?;
    }
    Ok(verdicts)
}

fn collect(value: &Value, verdicts: &mut Vec<Verdict>) -> Result<()> {
    let kind = value.text(&["kind"]);
    let listed = if kind.ends_with("List") { &value["items"] } else { value };
    if let Some(items) = listed.as_array() {
        return items.iter().try_for_each(|item| collect(item, verdicts));
    }
    if kind.is_empty() || value.text(&["apiVersion"]).is_empty() {
        bail!("this is not a Kubernetes object: it needs an apiVersion and a kind");
    }
    let name = match (value.text(&["metadata", "namespace"]), value.text(&["metadata", "name"])) {
        ("", name) => format!("{kind} {name}"),
        (namespace, name) => format!("{kind} {namespace}/{name}"),
    };
    verdicts.push((name, assess(value, None)));
    Ok(())
}

fn as_json(verdicts: &[Verdict]) -> Value {
    let entry = |(_, health): &Verdict| match health {
        Some(health) => json!({"status": health.status, "message": health.message, "inferred": health.inferred}),
        None => json!({"status": null, "message": "", "inferred": false}),
    };
    verdicts.iter().map(entry).collect()
}

fn as_text(verdicts: &[Verdict]) -> String {
    let width = verdicts.iter().map(|(name, _)| name.chars().count()).max().unwrap_or_default().min(80);
    let line = |(name, health): &Verdict| {
        let (status, message, note) = match health {
            Some(health) => {
                (health.status.as_str(), &*health.message, if health.inferred { " (inferred)" } else { "" })
            }
            None => ("-", "No health check", ""),
        };
        // A message comes from a cluster: it may neither break the line nor steer the terminal.
        let line = format!("{name:width$}  {status:11}  {message}{note}").replace(char::is_control, " ");
        format!("{}\n", line.trim_end())
    };
    verdicts.iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIST: &str = "
kind: List
items:
- {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: web}}
- apiVersion: example.com/v1
  kind: Lamp
  metadata: {name: desk}
  status: {conditions: [{type: Stalled, status: 'True', message: \"no\\nbulb\"}]}
";

    #[test]
    fn a_list_gives_one_answer_for_each_item() {
        let verdicts = judge(LIST.as_bytes()).unwrap();
        assert_eq!(
            as_text(&verdicts),
            "ConfigMap web/settings  -            No health check\n\
             Lamp desk               Degraded     no bulb (inferred)\n"
        );
        let expected = json!([
            {"status": null, "message": "", "inferred": false},
            {"status": "Degraded", "message": "no\nbulb", "inferred": true},
        ]);
        assert_eq!(as_json(&verdicts), expected);
    }

    #[test]
    fn an_error_names_its_line() {
        for broken in ["name: no kind", "a: b: c"] {
            let error = judge(format!("{LIST}---\n{broken}").as_bytes()).unwrap_err();
            assert!(format!("{error:#}").starts_with("line 10"), "{error:#}");
        }
    }
}
