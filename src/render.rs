//! `tiphys render`: what the controller would apply, with no cluster.

pub mod application;
mod built_in;
pub mod sets;
pub mod sources;
#[cfg(test)]
mod tests;
pub mod workshop;

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use serde_json::Value;
use tiphys_spec::SyncOptions;

use self::application::{Application, check_size, collect};
use self::sources::Sources;
use self::workshop::{Installation, Workshop};
use crate::output::{self, harmless};
use crate::signals::until_stopped;

/// The arguments of `tiphys render`.
#[derive(clap::Args)]
pub struct Args {
    /// A YAML or JSON file with Applications or ApplicationSets, or - for standard input.
    file: PathBuf,
    /// Read the Git repository from this folder, with its uncommitted changes, rather than fetch it.
    #[arg(long, value_name = "DIR")]
    repo: Option<PathBuf>,
    /// Render this branch, tag or commit rather than targetRevision or the files on disk.
    #[arg(long, value_name = "REV")]
    revision: Option<String>,
    /// Go on into the Applications and ApplicationSets that come out, to any depth.
    #[arg(long, short)]
    recursive: bool,
    #[command(flatten)]
    installation: Installation,
}

/// Prints the objects of every Application in the file, or nothing.
pub fn run(args: Args) -> Result<()> {
    let (file, bytes) = crate::input::read(&args.file)?;
    output::write(&as_yaml(&args, &applications(&file, &bytes)?)?)
}

fn as_yaml(args: &Args, applications: &[Application]) -> Result<String> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let objects = runtime.block_on(until_stopped(render_all(args, applications)))?;
    objects.iter().map(|object| Ok(format!("---\n{}", serde_saphyr::to_string(object)?))).collect()
}

/// Those in a file that is named on the command line, which must have some.
pub fn applications(file: &str, bytes: &[u8]) -> Result<Vec<Application>> {
    let found = application::read(file, bytes)?;
    ensure!(!found.is_empty(), "{file} holds no Application or ApplicationSet");
    Ok(found)
}

async fn render_all(args: &Args, applications: &[Application]) -> Result<Vec<Value>> {
    let data_dir = tempfile::tempdir().context("cannot make a temporary folder")?;
    let all = Vec::from_iter(applications.iter().flat_map(Application::named_sources));
    let all = Vec::from_iter(&all);
    let sources = Sources::open(data_dir.path(), args.repo.as_deref(), args.revision.as_deref(), &all).await?;
    let workshop = Workshop::new(data_dir.path(), &args.installation)?;
    let (mut objects, mut seen) = (Vec::new(), HashSet::new());
    let mut pending: Vec<_> = applications.iter().rev().map(|application| (application.clone(), 1)).collect();
    while let Some((application, level)) = pending.pop() {
        // An Application may manage itself, or one above it.
        if !seen.insert(application.digest) {
            continue;
        }
        let place = format!("{}: {}", application.place, application.name());
        check_size(level, seen.len()).context(place.clone())?;
        let (rendered, warnings) = objects_of(&application, &sources, &workshop).await.context(place.clone())?;
        warnings
            .iter()
            .for_each(|warning| eprintln!("warning: {}: {}", harmless(application.name()), harmless(warning)));
        let mut children = Vec::new();
        for object in rendered.iter().filter(|_| args.recursive) {
            collect(object, &place, &mut children).context(place.clone())?;
        }
        pending.extend(children.into_iter().rev().map(|child| (child, level + 1)));
        objects.extend(rendered);
    }
    Ok(objects)
}

/// With the warnings about them.
async fn objects_of(it: &Application, sources: &Sources, workshop: &Workshop) -> Result<(Vec<Value>, Vec<String>)> {
    if it.is_set() {
        let (set, rendered) = (it.manifest(), workshop.expand(it, sources).await?);
        return Ok((sets::manifests(&set, &rendered), sets::warnings(&rendered).collect()));
    }
    let (desired, _) = workshop.render(it, sources, false).await?;
    let options = SyncOptions::parse(it.spec.sync_options().iter().map(String::as_str));
    let namespace = desired.namespace.iter().filter(|_| options.create_namespace == Some(true));
    let targets = namespace.chain(&desired.targets).filter(|target| !target.directives.skip);
    let objects = targets.map(|target| target.body.unpack()).collect();
    Ok((objects, desired.notices.into_iter().map(|notice| notice.message).collect()))
}
