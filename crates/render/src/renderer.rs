//! The cache in front of every render.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use quick_cache::sync::Cache;
use tiphys_object::Digest;
use tiphys_plugin::Sidecar;
use tiphys_spec::SourceType;

use crate::error::{RenderError, Result};
use crate::job::Job;
use crate::outside::{Address, Outside};
use crate::plan::{Order, Planner};
use crate::results::Results;
use crate::run::Runner;
use crate::tool::{Tool, Toolbox};
use crate::{Inputs, Options, Rendered, Request, Survey, limits, scratch};

const REMEMBERED_APPLICATIONS: usize = 30_000;
const REMEMBERED_FILES: usize = 100_000;

/// Renders sources, and remembers the results in memory.
pub struct Renderer {
    pub(crate) planner: Arc<Planner>,
    pub(crate) runner: Runner,
    /// What planning found for each application's last request, so that asking again reads nothing from Git.
    plans: Cache<String, Arc<Plan>>,
    /// One source's objects, by [`Part::slot`].
    results: Results,
    renders: AtomicU64,
}

/// What is remembered of a request's jobs.
struct Plan {
    /// The request, at its commits.
    key: Inputs,
    parts: Vec<Part>,
    /// What they took from other repositories, and what was there.
    fetched: Vec<(Address, Option<[u8; 32]>)>,
    floats: Inputs,
}

/// What is remembered of one source's job.
struct Part {
    inputs: Inputs,
    /// Where its result is kept. A chart's belongs to one application, since it may hold a generated password.
    slot: Inputs,
    tools: Vec<Tool>,
}

impl Renderer {
    /// A renderer that runs `helm` and `kustomize` from the `PATH`, in folders that it makes under `scratch_dir`.
    pub fn new(scratch_dir: impl Into<PathBuf>) -> Self {
        Self::with_options(scratch_dir, Options::default())
    }

    /// A renderer that finds its helpers where `options` say.
    pub fn with_options(scratch_dir: impl Into<PathBuf>, options: Options) -> Self {
        let scratch_dir = scratch_dir.into();
        scratch::remove_abandoned(&scratch_dir, options.time_limit);
        let runner = Runner::new(scratch_dir, &options);
        let planner = Arc::new(Planner {
            toolbox: Toolbox(options.search_path),
            evaluator: options.evaluator,
            mentions: Cache::new(REMEMBERED_FILES),
            imports: Cache::new(REMEMBERED_FILES),
        });
        let plans = Cache::new(REMEMBERED_APPLICATIONS);
        Self { runner, planner, plans, results: Results::new(), renders: AtomicU64::new(0) }
    }

    /// The objects of all the sources, or an error: never some of them. Dropping the future kills its tool.
    pub async fn render(&self, request: &Request<'_>) -> Result<Arc<Rendered>, RenderError> {
        let sidecars = self.runner.sidecars.list()?;
        let key = request_key(request, &sidecars);
        let known = if request.bypass_cache { None } else { self.known_plan(&key, request).await };
        if let Some(results) = known.and_then(|plan| plan.parts.iter().map(|it| self.results.get(&it.slot)).collect()) {
            return Ok(concatenate(results));
        }
        // Boxed, so that the future of a cache hit stays small.
        let (plan, jobs) = Box::pin(self.plan(key, request, &sidecars)).await?;
        let mut results = Vec::new();
        for (part, job) in plan.parts.iter().zip(jobs) {
            results.push(if request.bypass_cache {
                self.results.replace(part.slot, self.run(part, plan.floats, job, true).await?)
            } else {
                self.results.get_or(part.slot, self.run(part, plan.floats, job, false)).await?
            });
        }
        Ok(concatenate(results))
    }

    /// The key that [`Self::render`] would give, found without running any tool.
    pub async fn inputs(&self, request: &Request<'_>) -> Result<Inputs, RenderError> {
        let sidecars = self.runner.sidecars.list()?;
        let key = request_key(request, &sidecars);
        let plan = match self.known_plan(&key, request).await {
            Some(plan) => plan,
            None => Box::pin(self.plan(key, request, &sidecars)).await?.0,
        };
        Ok(combine(plan.parts.iter().map(|part| part.inputs).collect()))
    }

    /// What can be told about a render without running any tool.
    pub async fn foresee(&self, request: &Request<'_>) -> Result<Survey, RenderError> {
        let sidecars = self.runner.sidecars.list()?;
        let (plan, jobs) = Box::pin(self.plan(request_key(request, &sidecars), request, &sidecars)).await?;
        let (planner, inputs) = (self.planner.clone(), combine(plan.parts.iter().map(|part| part.inputs).collect()));
        self.runner.blocking(move || Survey::of(inputs, &jobs, &planner.mentions)).await
    }

    /// Keeps the tools' outputs on disk from now on, encrypted under `secret`. Without one they stay in memory.
    pub fn keep_outputs(&self, secret: Option<&[u8]>) {
        self.runner.vault.unlock(secret);
    }

    /// A key that changes when a plugin's sidecar comes, goes or restarts.
    pub fn sidecars(&self) -> Inputs {
        Inputs::of(&self.runner.sidecars.list().ok())
    }

    /// The names of the plugins whose sidecars are there now.
    pub fn plugins(&self) -> Vec<String> {
        self.runner.sidecars.list().unwrap_or_default().into_iter().map(|sidecar| sidecar.name).collect()
    }

    /// How many times a source has really been rendered, rather than found in memory.
    pub fn renders(&self) -> u64 {
        self.renders.load(Ordering::Relaxed)
    }

    /// Other repositories are asked for again, since they may have moved or the project may have lost its access.
    async fn known_plan(&self, key: &Inputs, request: &Request<'_>) -> Option<Arc<Plan>> {
        let plan = self.plans.get(request.app.instance).filter(|plan| plan.key == *key)?;
        for (address, reach) in &plan.fetched {
            if Box::pin(address.fetch(request, None)).await.ok().map(|snapshot| snapshot.reach()) != *reach {
                return None;
            }
        }
        plan.parts.iter().flat_map(|part| &part.tools).all(Tool::is_unchanged).then_some(plan)
    }

    async fn plan(&self, key: Inputs, request: &Request<'_>, sidecars: &[Sidecar]) -> Result<(Arc<Plan>, Vec<Job>)> {
        let asks_plugins = !sidecars.is_empty() || request.last_types.contains(&SourceType::Plugin);
        let order = Arc::new(Order::new(request, asks_plugins));
        let hard_since = request.bypass_cache.then(Instant::now);
        let mut outside = Outside::default();
        let planned = loop {
            let (planner, order, instance) = (self.planner.clone(), order.clone(), request.app.instance.to_owned());
            let attempt = move || {
                let jobs = planner.plan(&order, &outside);
                let planned = jobs.map(|jobs| (jobs.iter().map(|job| Part::of(job, &instance)).collect(), jobs));
                Ok((planned, outside))
            };
            let planned;
            (planned, outside) = self.runner.blocking(attempt).await?;
            let lacking = outside.lacking.take();
            if lacking.is_empty() {
                break planned;
            }
            let remotes = outside.snapshots.len() + lacking.snapshots.len();
            limits::check("the application", remotes, limits::REMOTES, "dependencies and remote bases")?;
            let fetches = lacking.snapshots.iter().map(|address| address.fetch(request, hard_since));
            let fetched = futures::future::join_all(fetches).await;
            outside.snapshots.extend(lacking.snapshots.into_iter().zip(fetched));
            for inquiry in lacking.claims {
                let claimant = self.runner.sidecars.claim(sidecars, &inquiry, request).await?;
                outside.claims.insert(inquiry.position, claimant);
            }
        };
        let (parts, jobs) = planned?;
        let fetched = outside.snapshots.into_iter().map(|(address, at)| (address, at.ok().map(|at| at.reach())));
        let fetched: Vec<_> = fetched.collect();
        let floating: Vec<_> = fetched.iter().filter(|(address, _)| address.floats()).map(|(_, reach)| reach).collect();
        let claimants: Vec<_> = outside.claims.values().flatten().map(|sidecar| &sidecar.name).collect();
        let plan = Arc::new(Plan { key, parts, floats: Inputs::of(&(floating, claimants)), fetched });
        self.plans.insert(request.app.instance.to_owned(), plan.clone());
        Ok((plan, jobs))
    }

    async fn run(&self, part: &Part, floats: Inputs, job: Job, afresh: bool) -> Result<Rendered> {
        self.renders.fetch_add(1, Ordering::Relaxed);
        let (source_types, may_vary) = (vec![job.source_type()], job.may_vary());
        let objects = Box::pin(self.runner.run(job, part.slot, afresh)).await?;
        Ok(Rendered { objects, source_types, inputs: part.inputs, may_vary, floats, parts: Vec::new() })
    }
}

impl Part {
    fn of(job: &Job, instance: &str) -> Self {
        let inputs = Inputs::of(job);
        let slot = if job.is_private() { Inputs::of(&(inputs, instance)) } else { inputs };
        Self { inputs, slot, tools: job.tools() }
    }
}

fn request_key(request: &Request<'_>, sidecars: &[Sidecar]) -> Inputs {
    let sources: Vec<_> = request.sources.iter().map(|(source, at)| (source, at.reach(), at.revision())).collect();
    let of_plugins: Vec<_> = (0..)
        .zip(request.last_types)
        .filter(|(_, it)| **it == SourceType::Plugin)
        .map(|(at, _): (usize, _)| at)
        .collect();
    let plugins = (sidecars, of_plugins, request.generate_paths);
    Inputs::of(&(sources, request.app, Digest::of(request.cluster), request.tools, plugins))
}

fn combine(inputs: Vec<Inputs>) -> Inputs {
    if let [only] = inputs[..] { only } else { Inputs::of(&inputs) }
}

fn concatenate(results: Vec<Arc<Rendered>>) -> Arc<Rendered> {
    if let [only] = &results[..] {
        return only.clone();
    }
    Arc::new(Rendered {
        objects: results.iter().flat_map(|result| result.objects.iter().cloned()).collect(),
        source_types: results.iter().flat_map(|result| result.source_types.iter().copied()).collect(),
        inputs: combine(results.iter().map(|result| result.inputs).collect()),
        may_vary: results.iter().any(|result| result.may_vary),
        floats: combine(results.iter().map(|result| result.floats).collect()),
        parts: results,
    })
}
