//! The two commits that a preview compares. Nothing is written to the clone.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use tiphys_source::Snapshot;

use super::report::End;

const IDENTITY: [&str; 4] = ["-c", "user.name=tiphys", "-c", "user.email=tiphys@localhost"];

pub struct Checkout {
    /// The root of the working tree.
    pub top: PathBuf,
}

fn git(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command.arg("-C").arg(folder);
    command
}

fn output(command: &mut Command) -> Result<String> {
    let output = command.output().context("cannot run git")?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8_lossy(&output.stdout).trim_end_matches('\n').to_owned())
}

impl Checkout {
    pub fn open(folder: &Path) -> Result<Self> {
        let top = output(git(folder).args(["rev-parse", "--show-toplevel"]));
        Ok(Self { top: top.context("run this in a clone, or pass one as --repo")?.into() })
    }

    fn ask(&self, arguments: &[&str]) -> Result<String> {
        output(git(&self.top).args(arguments))
    }

    /// CI often has a branch only under its remote's name.
    fn resolve(&self, name: &str) -> Result<End> {
        let find = |name: String| {
            let commit = self.ask(&["rev-parse", "--verify", "--end-of-options", &format!("{name}^{{commit}}")]);
            Some(End { commit: commit.ok()?, name })
        };
        let found = find(name.to_owned()).or_else(|| find(format!("origin/{name}")));
        found.with_context(|| format!("the clone has no branch, tag or commit {name:?}; fetch it first"))
    }

    /// The base, with the branches that it is taken to stand for.
    pub fn base(&self, name: &str) -> Result<(End, Vec<String>)> {
        let base = self.resolve(name)?;
        let full = self.ask(&["rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", &base.name])?;
        let remote = full.strip_prefix("refs/remotes/").and_then(|rest| Some(rest.split_once('/')?.1));
        let branch = full.strip_prefix("refs/heads/").or(remote).filter(|_| name != "HEAD");
        let branches = branch.map_or(vec!["main", "master"], |branch| vec![branch]);
        Ok((base, branches.into_iter().map(String::from).collect()))
    }

    /// The merge base and the head, by name and with their files.
    pub async fn ends(&self, base: &End, head: Option<&str>, scratch: &Path) -> Result<([End; 2], [Snapshot; 2])> {
        let mut tip = self.resolve(head.unwrap_or("HEAD"))?;
        let fork = self.ask(&["merge-base", &base.commit, &tip.commit]).ok().with_context(|| {
            format!("{} and {} share no commit; in a shallow clone, run git fetch --unshallow", base.name, tip.name)
        })?;
        let name = if fork == base.commit { base.name.clone() } else { format!("its merge base with {}", base.name) };
        let (mut holder, annex) = (&*self.top, scratch.join("working-tree"));
        if head.is_none() && !self.ask(&["--no-optional-locks", "status", "--porcelain", "-unormal"])?.is_empty() {
            let commit = self.commit_working_tree(&annex).context("cannot read the working tree; pass --head")?;
            (tip, holder) = (End { name: "the working tree".into(), commit }, &annex);
        }
        let files = [Snapshot::of_checkout(&self.top, &fork).await?, Snapshot::of_checkout(holder, &tip.commit).await?];
        Ok(([End { name, commit: fork }, tip], files))
    }

    /// Commits what `git add --all` would take into a new repository that borrows the clone's objects. So ignored files
    /// stay out, and a file that did not change keeps its id.
    fn commit_working_tree(&self, annex: &Path) -> Result<String> {
        let path_of = |name| self.ask(&["rev-parse", "--path-format=absolute", "--git-path", name]);
        let (objects, index) = (annex.join("objects"), annex.join("index"));
        ["objects/info", "refs"].iter().try_for_each(|folder| std::fs::create_dir_all(annex.join(folder)))?;
        std::fs::write(annex.join("HEAD"), "ref: refs/heads/main\n")?;
        std::fs::write(objects.join("info/alternates"), path_of("objects")?)?;
        // Submodules are looked for in the working tree.
        let set = || {
            let mut command = git(&self.top);
            command.arg("config").arg("--file").arg(annex.join("config"));
            command
        };
        output(set().args(["core.repositoryformatversion", "0"]))?;
        output(set().arg("core.worktree").arg(&self.top))?;
        // Git trusts what the index says of a file only if the file is older than the index.
        let original = path_of("index")?;
        std::fs::copy(&original, &index)?;
        std::fs::File::open(&index)?.set_modified(std::fs::metadata(&original)?.modified()?)?;
        let run = |arguments: &[&str]| {
            let mut command = git(&self.top);
            command.env("GIT_INDEX_FILE", &index).env("GIT_OBJECT_DIRECTORY", &objects);
            output(command.args(IDENTITY).args(["-c", "core.splitIndex=false"]).args(arguments))
        };
        run(&["add", "--all"])?;
        run(&["commit-tree", "--no-gpg-sign", "-m", "Working tree", &run(&["write-tree"])?])
    }
}
