//! `tiphys check`: what switching from Argo CD would change, found out without a write.

use std::path::PathBuf;
use std::process::ExitCode;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde_json::{Value, json};
use tiphys_engine::{Checked, Engine, Finding, Options, Weight};
use tokio_util::sync::CancellationToken;

use crate::output::{self, Verdict};
use crate::signals::until_stopped;

/// The flags of `tiphys check`.
#[derive(clap::Args)]
#[command(
    after_help = "Exit code: 0 if switching would change nothing, 1 if it would, 2 if the check could not be made."
)]
pub struct Args {
    /// The namespace that Argo CD runs in.
    #[arg(long, short, default_value = "argocd")]
    namespace: String,
    /// How to print the result.
    #[arg(long, short, value_enum, default_value_t = Output::Table)]
    output: Output,
    /// Where to keep Git mirrors for the next check [default: a temporary folder].
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Output {
    Table,
    Json,
}

/// Checks, prints, and gives the exit code.
pub fn run(args: Args) -> ExitCode {
    output::finish(check_and_print(args).map(|it| if it.would_change() { Verdict::Changes } else { Verdict::Fine }))
}

fn check_and_print(args: Args) -> anyhow::Result<Checked> {
    let temporary = tempfile::Builder::new().prefix("tiphys-check-").tempdir()?;
    let data_dir = args.data_dir.unwrap_or_else(|| temporary.path().into());
    let options = Options { namespace: args.namespace, data_dir, candidate: None };
    let checked = tokio::runtime::Runtime::new()?.block_on(check(options))?;
    let text = match args.output {
        Output::Table => as_table(&checked),
        Output::Json => format!("{:#}\n", as_json(&checked)),
    };
    output::write(&text)?;
    Ok(checked)
}

async fn check(options: Options) -> anyhow::Result<Checked> {
    let style = ProgressStyle::with_template("Planning {bar:40} {pos}/{len} {elapsed}")?;
    let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
    let progress = |done: usize, all: usize| {
        bar.set_length(all as u64);
        bar.set_position(done as u64);
    };
    until_stopped(async { Ok(Engine::start(options, CancellationToken::new()).await?.check(&progress).await?) }).await
}

fn label(weight: Weight) -> String {
    format!("{weight:?}").to_lowercase()
}

fn as_json(checked: &Checked) -> Value {
    let finding =
        |it: &Finding| json!({"type": label(it.weight), "kind": it.kind, "name": it.name, "message": it.message});
    json!({
        "applications": checked.applications,
        "applicationSets": checked.sets,
        "wouldChange": checked.would_change(),
        "findings": Vec::from_iter(checked.findings.iter().map(finding)),
    })
}

fn as_table(checked: &Checked) -> String {
    let Checked { applications, sets, findings } = checked;
    let row = |it: &Finding| {
        let one_line = it.message.split(char::is_control).collect::<Vec<_>>().join(" ");
        [label(it.weight), format!("{} {}", it.kind, it.name), one_line]
    };
    let heading = (!findings.is_empty()).then(|| ["TYPE", "OBJECT", "FINDING"].map(String::from));
    let rows: Vec<[String; 3]> = heading.into_iter().chain(findings.iter().map(row)).collect();
    let [left, middle] = [0, 1].map(|column| rows.iter().map(|row| row[column].len()).max().unwrap_or_default());
    let table: String = rows.iter().map(|[a, b, c]| format!("{a:left$}  {b:middle$}  {c}\n")).collect();
    let gap = if table.is_empty() { "" } else { "\n" };
    let differences = findings.iter().filter(|it| matches!(it.weight, Weight::Differs | Weight::Deliberate)).count();
    let verdict = if checked.would_change() { "what is marked breaks or changes" } else { "nothing" };
    format!(
        "{table}{gap}Applications: {applications}. ApplicationSets: {sets}. Differences in status: {differences}.\n\
         Switching would change {verdict}.\n"
    )
}
