//! `tiphys plan`: what a sync would do, asked of a server or worked out from a clone.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tiphys_plan::{Outline, Verb};

use crate::output::{self, Format, Page, Section, Verdict, steps};
use crate::remote::{self, Connection, Named};

/// The arguments of `tiphys plan`.
#[derive(clap::Args)]
#[command(
    override_usage = "tiphys plan APP [OPTIONS]\n       tiphys plan --base BRANCH [--head REV] [OPTIONS]",
    after_help = "Exit code: 0 if there is nothing to do, 1 if there are changes, 2 if the plan could not be made."
)]
pub struct Args {
    /// An application on the server, as NAME or NAMESPACE/NAME.
    #[arg(required_unless_present = "base", conflicts_with_all = crate::preview::FLAGS)]
    app: Option<Named>,
    /// How to print the result.
    #[arg(long, short, value_enum, default_value_t)]
    output: Format,
    #[command(flatten)]
    sync: Sync,
    #[command(flatten)]
    preview: crate::preview::Args,
    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Planning an application on a server")]
#[group(conflicts_with = "base")]
struct Sync {
    /// Plan this branch, tag, commit or chart version rather than targetRevision.
    #[arg(long, value_name = "REV", conflicts_with = "revisions")]
    revision: Option<String>,
    /// With several sources: the revision for each of --source-positions [default: in the order of the sources].
    #[arg(long, value_name = "REV")]
    revisions: Vec<String>,
    /// Which sources --revisions are for, counted from 1.
    #[arg(long, value_name = "N", value_delimiter = ',', value_parser = clap::value_parser!(u32).range(1..))]
    source_positions: Vec<u32>,
    /// Plan a sync that does not prune.
    #[arg(long)]
    no_prune: bool,
    /// Plan the deletion of the application.
    #[arg(long, conflicts_with_all = ["revision", "revisions", "no_prune"])]
    deletion: bool,
}

/// Plans, prints, and gives the exit code.
pub fn run(args: Args) -> ExitCode {
    let Args { app, output, sync, preview, connection } = args;
    output::finish(match app {
        Some(app) => ask(connection, &app, sync, output),
        None => crate::preview::run(&preview, output),
    })
}

fn ask(connection: Connection, app: &Named, sync: Sync, format: Format) -> Result<Verdict> {
    let outline: Outline = remote::ask(connection, app, "plan", Some(sync.request()?))?;
    output::print(format, &outline, || page(&outline, sync.deletion))?;
    let has = |verb| outline.steps.iter().any(|step| step.action == verb);
    Ok(if has(Verb::Unknown) || (outline.steps.is_empty() && !outline.obstacles.is_empty()) {
        Verdict::Failed
    } else if outline.steps.iter().any(steps::is_work) {
        Verdict::Changes
    } else {
        Verdict::Fine
    })
}

impl Sync {
    fn request(&self) -> Result<Value> {
        let Self { revision, revisions, source_positions, no_prune, deletion } = self;
        let in_order = Vec::from_iter((1..).take(revisions.len()));
        let positions = if source_positions.is_empty() { &in_order } else { source_positions };
        ensure!(positions.len() == revisions.len(), "give --revisions once for each of --source-positions");
        Ok(json!({
            "revision": revision.as_deref().unwrap_or_default(),
            "revisions": revisions,
            "sourcePositions": positions,
            "prune": !no_prune,
            "deletion": deletion,
        }))
    }
}

fn page(outline: &Outline, deletion: bool) -> Page {
    let Outline { name, namespace, revisions, steps, obstacles } = outline;
    let revisions = Vec::from_iter(revisions.iter().map(|revision| output::short(revision))).join(", ");
    let title = match deletion {
        true => format!("Deleting {namespace}/{name}"),
        false => format!("Syncing {namespace}/{name} to {revisions}"),
    };
    let mut section = Section::default();
    obstacles.iter().for_each(|obstacle| section.push('!', 0, obstacle));
    steps::describe(steps, 0, &mut section);
    let is_idle =
        !steps.iter().any(|step| steps::is_work(step) || step.action == Verb::Unknown) && obstacles.is_empty();
    let summary = [if is_idle { "Nothing to do." } else { "" }, &steps::tally(steps)].join(" ").trim().to_owned();
    Page { title, sections: vec![section], summary }
}
