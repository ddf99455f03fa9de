//! `tiphys plan --base`: what merging a branch would do, worked out from a clone with no cluster.
//!
//! The cluster is taken to hold just what the base declares. Every decision is then the controller's own, made by
//! `tiphys_plan` and `tiphys_appset`. What cannot be rendered is reported as such, and never as a deletion.

mod checkout;
mod compare;
mod members;
mod objects;
mod report;
mod roots;
mod tree;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result, bail};

use self::checkout::Checkout;
use self::compare::Comparison;
use self::report::{Gap, Preview, Weight};
use self::roots::{Candidate, Finder};
use self::tree::{Side, Tree};
use crate::output::{self, Format, Verdict};
use crate::render::sources::{self, Branch, Sources};
use crate::render::workshop::{Installation, Workshop};

/// The arguments that mean nothing to a server.
pub const FLAGS: [&str; 9] =
    ["base", "head", "repo", "root", "repo_url", "branch", "kube_version", "api_versions", "settings"];

/// How many applications are worked on at once. The renderer bounds its tools by itself.
const AT_ONCE: usize = 32;

/// The arguments of `tiphys plan --base`.
#[derive(clap::Args)]
#[command(next_help_heading = "Previewing a pull request, with no cluster")]
#[group(skip)]
pub struct Args {
    /// The branch that is merged into.
    #[arg(long, value_name = "BRANCH")]
    base: Option<String>,
    /// What is merged [default: the files on disk, uncommitted changes included].
    #[arg(long, value_name = "REV")]
    head: Option<String>,
    /// The clone.
    #[arg(long, value_name = "DIR", default_value = ".")]
    repo: PathBuf,
    /// Start from the Applications and ApplicationSets in this file or folder [default: the whole repository].
    #[arg(long, value_name = "PATH")]
    root: Vec<PathBuf>,
    /// A repoURL that means this repository, besides the clone's remotes.
    #[arg(long, value_name = "URL")]
    repo_url: Vec<String>,
    /// The targetRevision that the merge moves, besides HEAD [default: the branch that --base names].
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    #[command(flatten)]
    installation: Installation,
}

/// Previews and prints.
pub fn run(args: &Args, format: Format) -> Result<Verdict> {
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let preview = runtime.block_on(crate::signals::until_stopped(preview(args, scratch.path())))?;
    output::print(format, &preview, || preview.page())?;
    Ok(preview.verdict())
}

async fn preview(args: &Args, scratch: &Path) -> Result<Preview> {
    let workshop = Workshop::new(scratch, &args.installation)?;
    let checkout = Checkout::open(&args.repo)?;
    let (base, branches) = checkout.base(args.base.as_deref().unwrap_or_default())?;
    let (names, [before, after]) = checkout.ends(&base, args.head.as_deref(), scratch).await?;

    let mut finder = Finder::new(&checkout.top, &args.root)?;
    let (old, new) = (finder.search(&before)?, finder.search(&after)?);
    let (old, new, faults) = roots::settle(old, new);
    if old.is_empty() && new.is_empty() {
        let hint = "pass a file of those that use this repository as --root";
        bail!("no Application or ApplicationSet was found; {}", faults.first().map_or(hint, |gap| &gap.reason));
    }

    let own = identities(args, &checkout.top, old.iter().chain(&new));
    let branch = Rc::new(Branch::new(&checkout.top, args.branch.clone().map_or(branches, |name| vec![name])));
    let access = sources::anonymous(scratch);
    let side = |at| Side::new(&workshop, Sources::at(access.clone(), own.clone(), branch.clone(), at));
    let (base, head) = (side(before), side(after));
    let old_tree = Tree::grow(&base, &old).await?;
    // A file that a parent drops does not become a root by lying around.
    let new = Vec::from_iter(new.into_iter().filter(|it| !old_tree.manages(&it.file)));
    let new_tree = Tree::grow(&head, &new).await?;

    let mut preview = Preview::new(names);
    preview.gaps.extend(faults.into_iter().filter(|gap| !old_tree.manages(&gap.of)));
    if !(old_tree.all().any(|(_, it)| base.follows(it)) || new_tree.all().any(|(_, it)| head.follows(it))) {
        let reason = "no source names this branch of this clone's remotes; if one should, pass --repo-url or --branch";
        preview.gaps.push(Gap { of: "the repository".into(), reason: reason.into(), weight: Weight::Unknown });
    }
    Comparison { base: &base, head: &head, old: &old_tree, new: &new_tree }.fill(&mut preview).await?;
    Ok(preview)
}

/// The repositories that the clone stands for. Without a remote, that is the only one that its files name.
fn identities<'a>(args: &Args, top: &Path, found: impl Iterator<Item = &'a Candidate>) -> BTreeSet<String> {
    let mut own = sources::remotes(top);
    own.retain(|remote| !remote.starts_with(['/', '.']));
    own.extend(args.repo_url.iter().map(|url| sources::identity(url)));
    if !own.is_empty() {
        return own;
    }
    let named = found.flat_map(|it| it.application.named_sources()).filter(sources::is_git);
    Some(BTreeSet::from_iter(named.map(|it| sources::identity(&it.repo_url))))
        .filter(|all| all.len() == 1)
        .unwrap_or(own)
}
