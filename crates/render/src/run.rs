//! Runs jobs, no more at once than there are cores.

use std::collections::BTreeMap;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tiphys_object::yaml::{self, Cause, YamlError};
use tiphys_source::process::{self, Failure, Process};
use tokio::sync::Semaphore;

use crate::confine::Allowance;
use crate::error::{RenderError, Result};
use crate::job::{Content, Job, Kind, Run};
use crate::mask::Secrets;
use crate::plugin::Sidecars;
use crate::scratch::Scratch;
use crate::vault::Vault;
use crate::{Inputs, Manifest, Options, confine, directory, jsonnet, limits, manifests};

const ENVIRONMENT: [(&str, &str); 5] = [
    // The tools live for milliseconds, in which Go's threads and collections are a quarter of Helm's CPU time.
    ("GOMAXPROCS", "1"),
    ("GOGC", "400"),
    ("GOMEMLIMIT", "1GiB"),
    // What the allocator reserves counts against the evaluator's limit, used or not.
    ("_RJEM_MALLOC_CONF", "retain:false,background_thread:false"),
    // Remote bases are fetched beforehand, so Kustomize has no business cloning anything.
    ("GIT_ALLOW_PROTOCOL", "none"),
];

/// At each start Helm parses the translations of kubectl's help, which it never prints. The English ones are a third
/// of a small chart's CPU time, and the French ones are nearly empty.
const HELM_LANGUAGE: (&str, &str) = ("LC_MESSAGES", "fr_FR.UTF-8");

pub struct Runner {
    pub sidecars: Sidecars,
    pub vault: Arc<Vault>,
    scratch_dir: PathBuf,
    time_limit: Duration,
    tools: Semaphore,
    /// Apart from `tools`, so that a slow chart holds up no plain directory.
    threads: Semaphore,
    /// Apart from `tools`, so that endless programs hold up no chart.
    evaluators: Semaphore,
}

impl Runner {
    pub fn new(scratch_dir: PathBuf, options: &Options) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self {
            sidecars: Sidecars::new(options.socket_folder.clone(), options.time_limit),
            vault: Vault::new(scratch_dir.join("outputs")).into(),
            scratch_dir,
            time_limit: options.time_limit,
            tools: Semaphore::new(cores),
            threads: Semaphore::new(2 * cores),
            evaluators: Semaphore::new(cores),
        }
    }

    /// Does `work` off the async threads.
    pub async fn blocking<T: Send + 'static>(&self, work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
        let _slot = self.threads.acquire().await;
        tokio::task::spawn_blocking(work).await.map_err(|_| RenderError::Interrupted)?
    }

    /// What a tool prints is kept under `slot`, and taken from there unless the job is to run `afresh`.
    pub async fn run(&self, job: Job, slot: Inputs, afresh: bool) -> Result<Vec<Manifest>> {
        match job {
            Job::Directory { folder, files, jsonnet } => {
                let evaluated = match jsonnet {
                    Some(run) => self.run_tool(run.into(), jsonnet::from_output).await?,
                    None => BTreeMap::new(),
                };
                self.blocking(move || directory::read(&folder, &files, evaluated)).await
            }
            Job::Run(run) => {
                let (vault, origin) = (self.vault.clone(), run.origin.clone());
                let kept =
                    move || Ok(vault.get(&slot).and_then(|output| manifests::from_output(&origin, &output).ok()));
                if !afresh && let Some(objects) = self.blocking(kept).await? {
                    return Ok(objects);
                }
                let vault = self.vault.clone();
                let read = move |origin: &str, output: &[u8]| {
                    manifests::from_output(origin, output).inspect(|_| _ = vault.put(&slot, output.to_vec()))
                };
                self.run_tool(run.into(), read).await
            }
            Job::Plugin(sidecar, subject) => self.sidecars.generate(&sidecar, &subject).await,
        }
    }

    /// `read` is given the run's origin and output.
    async fn run_tool<T: Send + 'static>(
        &self,
        run: Arc<Run>,
        read: impl FnOnce(&str, &[u8]) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let slot = if run.kind == Kind::Jsonnet { &self.evaluators } else { &self.tools }.acquire().await;
        let (parent, inputs, time_limit) = (self.scratch_dir.clone(), run.clone(), self.time_limit);
        let launch = move || {
            let scratch = Scratch::write(&parent, &inputs)?;
            check_aliases(&inputs)?;
            Ok((start(&inputs, &scratch, time_limit), scratch))
        };
        let (process, scratch) = self.blocking(launch).await?;
        let output = async { process?.output(time_limit, limits::TOOL_OUTPUT_BYTES).await }.await;
        drop(slot);
        self.blocking(move || {
            let output = output.map_err(|failure| explain(&run, &scratch, &failure));
            let objects = output.and_then(|output| read(&run.origin, &output));
            objects.map_err(|error| check_manifests(&run).err().unwrap_or(error))
        })
        .await
    }
}

/// It blocks until the program has been loaded.
fn start(run: &Run, scratch: &Scratch, time_limit: Duration) -> io::Result<Process> {
    let home = scratch.path();
    let readable: Vec<_> = [&run.tool].into_iter().chain(&run.helm).map(|tool| tool.path.clone()).collect();
    let allowance = Allowance { memory_bytes: memory_bytes(run), cpu_seconds: 2 * time_limit.as_secs() + 1 };
    let mut command = process::command(&run.tool.path);
    command.args(&run.arguments).current_dir(home).envs(ENVIRONMENT).env("HOME", home).env("TMPDIR", home);
    command.envs((run.kind == Kind::Helm).then_some(HELM_LANGUAGE));
    confine::start(&mut command, home, &readable, allowance)
}

fn memory_bytes(run: &Run) -> u64 {
    if run.kind == Kind::Jsonnet { limits::JSONNET_MEMORY_BYTES } else { limits::TOOL_MEMORY_BYTES }
}

fn explain(run: &Run, scratch: &Scratch, failure: &Failure) -> RenderError {
    let message = match failure {
        // Go ends with 2 when it runs out of memory, after a list of calls so long that the cause is lost.
        Failure::Failed { status, .. }
            if status.signal().is_some() || (status.code() == Some(2) && !failure.to_string().contains("panic: ")) =>
        {
            let limit = memory_bytes(run) >> 20;
            format!("it was stopped by {status}; it may nest too deeply, or need more than the limit of {limit} MiB")
        }
        Failure::Failed { .. } => {
            let said = failure.to_string();
            // After a panic, Go lists its calls.
            let cause = said.split("\n\ngoroutine ").next().unwrap_or(&said);
            scratch.translate(&Secrets::of_run(run).mask(limits::end_of(cause)), run)
        }
        _ => failure.to_string(),
    };
    let tool = match run.kind {
        Kind::Helm => "helm",
        Kind::Kustomize => "kustomize",
        Kind::Jsonnet => "jsonnet",
    };
    RenderError::Tool { tool, message: message.strip_prefix("Error: ").unwrap_or(&message).to_owned() }
}

/// Kustomize, unlike Helm, expands aliases until its memory is used up.
fn check_aliases(run: &Run) -> Result<()> {
    for content in run.files.values().filter(|_| run.kind == Kind::Kustomize) {
        let Content::Text(file) = content else { continue };
        let bytes = file.read()?;
        if bytes.contains(&b'*')
            && bytes.contains(&b'&')
            && let Err(error @ RenderError::Syntax { error: YamlError { cause: Cause::AliasLimit, .. }, .. }) =
                file.documents()
        {
            return Err(error);
        }
    }
    Ok(())
}

/// Kustomize's words for a broken manifest name no line, and may quote the whole object, even a Secret.
fn check_manifests(run: &Run) -> Result<()> {
    run.manifests.iter().try_for_each(|file| {
        let bytes = file.read()?;
        let text = yaml::decode(&bytes).map_err(RenderError::syntax(&file.path))?;
        manifests::push_file(&file.path, &manifests::documents(&file.path, &text)?, &mut Vec::new())
    })
}
