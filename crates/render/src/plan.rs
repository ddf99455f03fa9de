//! From a request to one job for each source: overrides from Git, and the choice of tool.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use tiphys_source::{Access, Found, Snapshot, git_login_variables};
use tiphys_spec::{Source, SourceType, ToolSettings};

use crate::error::{RenderError, Result};
use crate::helm::MentionCache;
use crate::job::Job;
use crate::jsonnet::ImportCache;
use crate::outside::Outside;
use crate::plugin::{Inquiry, Subject};
use crate::tool::Toolbox;
use crate::variables::Variables;
use crate::{AppIdentity, Capabilities, Inputs, Request, directory, helm, kustomize, opaque, repo};

/// How the names of the files that override a source begin.
pub const OVERRIDES: &str = ".argocd-source";

/// What planning keeps from one request to the next.
pub struct Planner {
    pub toolbox: Toolbox,
    pub evaluator: (PathBuf, Vec<String>),
    pub mentions: MentionCache,
    pub imports: ImportCache,
}

/// A request, copied so that it can be planned on another thread.
pub struct Order {
    sources: Vec<(Source, Snapshot)>,
    app: [String; 4],
    cluster: Capabilities,
    tools: ToolSettings,
    generate_paths: String,
    /// Whether a source that chooses no tool may be a plugin's.
    asks_plugins: bool,
    /// Only for the logins that plugins may ask for.
    access: Access,
}

/// One source, and all that its plan may look at.
pub struct Context<'a> {
    pub planner: &'a Planner,
    pub snapshot: &'a Snapshot,
    pub folder: Found,
    pub variables: Variables<'a>,
    /// The sources that have a `ref`, by that name.
    pub references: &'a HashMap<&'a str, &'a Snapshot>,
    pub cluster: &'a Capabilities,
    pub tools: &'a ToolSettings,
    pub outside: &'a Outside,
    order: &'a Order,
    position: usize,
}

impl Order {
    pub fn new(request: &Request<'_>, asks_plugins: bool) -> Self {
        let AppIdentity { name, instance, project, destination_namespace } = request.app;
        Self {
            sources: request.sources.iter().map(|(source, at)| ((*source).clone(), at.clone())).collect(),
            app: [name, instance, project, destination_namespace].map(str::to_owned),
            cluster: request.cluster.clone(),
            tools: request.tools.clone(),
            generate_paths: request.generate_paths.to_owned(),
            asks_plugins,
            access: request.access.clone(),
        }
    }

    /// The sources that have a `ref`, by that name. It fails if there is no source at all.
    fn references(&self) -> Result<HashMap<&str, &Snapshot>> {
        if self.sources.is_empty() {
            return Err(RenderError::invalid("spec", "there is no source"));
        }
        let mut references = HashMap::new();
        for (source, snapshot) in self.sources.iter().filter(|(source, _)| !source.reference.is_empty()) {
            if references.insert(source.reference.as_str(), snapshot).is_some() {
                return Err(RenderError::invalid("ref", format_args!("two sources are called {:?}", source.reference)));
            }
        }
        Ok(references)
    }
}

impl Planner {
    /// One job for each source. They mean nothing if `outside` then lacks anything.
    pub fn plan(&self, order: &Order, outside: &Outside) -> Result<Vec<Job>> {
        let sources = &order.sources;
        let job = |(position, (source, _)): (usize, &(Source, Snapshot))| {
            if source.path.is_empty() && source.chart.is_empty() && !source.reference.is_empty() && sources.len() > 1 {
                return Ok(Job::nothing());
            }
            self.inspect(order, outside, position, |context| context.job())
        };
        order.references()?;
        sources.iter().enumerate().map(job).collect()
    }

    /// What `look` makes of one source.
    pub fn inspect<T>(
        &self,
        order: &Order,
        outside: &Outside,
        position: usize,
        look: impl FnOnce(&Context<'_>) -> Result<T>,
    ) -> Result<T> {
        let Order { sources, app: [name, instance, project, destination_namespace], cluster, tools, .. } = order;
        let app = AppIdentity { name, instance, project, destination_namespace };
        let references = &order.references()?;
        let (source, snapshot) = &sources[position];
        let path = if source.chart.is_empty() { &source.path } else { "" };
        let folder = repo::folder(snapshot, &repo::join("", path)?, "the path")?;
        let variables = Variables { app, source, revision: snapshot.revision() };
        look(&Context {
            planner: self,
            snapshot,
            folder,
            variables,
            references,
            cluster,
            tools,
            outside,
            order,
            position,
        })
    }
}

impl Context<'_> {
    fn job(&self) -> Result<Job> {
        let (source, plugin_job) = self.with_plugin()?;
        if let Some(job) = plugin_job {
            return Ok(job);
        }
        match self.tool(&source)? {
            SourceType::Helm => helm::plan(self, &source.helm.unwrap_or_default()),
            SourceType::Kustomize => kustomize::plan(self, &source.kustomize.unwrap_or_default()),
            SourceType::Directory | SourceType::Plugin => directory::plan(self, &source.directory.unwrap_or_default()),
        }
    }

    /// The source with its overrides, and its job if it is a plugin's.
    pub fn with_plugin(&self) -> Result<(Source, Option<Job>)> {
        let source = self.overridden()?;
        let may_be = chosen_type(&source)?.map_or(self.order.asks_plugins, |chosen| chosen == SourceType::Plugin);
        let job = may_be.then(|| self.plugin_job(&source)).flatten();
        Ok((source, job))
    }

    /// The tool for a source that no plugin has claimed.
    pub fn tool(&self, source: &Source) -> Result<SourceType> {
        let tool = chosen_type(source)?.map_or_else(|| self.detected_type(), Ok)?;
        match tool {
            SourceType::Helm => self.require(self.tools.helm_enabled, "helm.enable")?,
            SourceType::Kustomize => self.require(self.tools.kustomize_enabled, "kustomize.enable")?,
            SourceType::Directory => {}
            SourceType::Plugin => {
                return Err(RenderError::Unclaimed { path: repo::shown(&self.folder.path).to_owned() });
            }
        }
        Ok(tool)
    }

    /// None if no plugin claims the source.
    fn plugin_job(&self, source: &Source) -> Option<Job> {
        let git_login = || git_login_variables(&source.repo_url, &self.order.access.credentials(&source.repo_url));
        let subject = || Arc::new(Subject::new(self, &source.plugin.clone().unwrap_or_default(), git_login()));
        let Some(claimant) = self.outside.claims.get(&self.position) else {
            let asked_for = source.plugin.as_ref().map(|plugin| plugin.name.clone());
            let inquiry = Inquiry { position: self.position, subject: subject(), asked_for };
            self.outside.lacking.borrow_mut().claims.push(inquiry);
            return Some(Job::nothing());
        };
        claimant.clone().map(|sidecar| Job::Plugin(sidecar, subject()))
    }

    /// Reading a source without the tool that it needs would prune most of its objects.
    pub fn require(&self, is_enabled: bool, key: &str) -> Result<()> {
        let off = || RenderError::invalid("argocd-cm", format_args!("this source needs {key}, which is off"));
        is_enabled.then_some(()).ok_or_else(off)
    }

    pub fn opaque_key(&self) -> Inputs {
        opaque::key(self.snapshot, &self.folder.path, &self.order.generate_paths)
    }

    pub fn file(&self, name: &str) -> Result<Option<repo::Blob>> {
        repo::file(self.snapshot, &repo::child(&self.folder.path, name))
    }

    /// The source with its override files merged in. Only its tools' blocks are used, so a file cannot move it.
    fn overridden(&self) -> Result<Source> {
        let mut source = self.variables.source.clone();
        for name in [format!("{OVERRIDES}.yaml"), format!("{OVERRIDES}-{}.yaml", self.variables.app.instance)] {
            let Some(file) = self.file(&name)? else { continue };
            let patch = file.parse()?;
            if !patch.is_null() {
                let mut merged = serde_json::json!(source);
                json_patch::merge(&mut merged, &patch);
                source = tiphys_spec::parse(&merged).map_err(|error| RenderError::invalid(&file.path, error))?;
            }
        }
        Ok(source)
    }

    fn detected_type(&self) -> Result<SourceType> {
        if !kustomize::files_in(self.snapshot, &self.folder)?.is_empty() {
            return Ok(SourceType::Kustomize);
        }
        Ok(if self.file("Chart.yaml")?.is_some() { SourceType::Helm } else { SourceType::Directory })
    }

    /// The version of Kubernetes, as `X.Y.Z`: a vendor's suffix would read as a prerelease.
    pub fn kube_version(&self, chosen: &str) -> String {
        let version = self.variables.expand(if chosen.is_empty() { &self.cluster.kube_version } else { chosen });
        version.trim().trim_start_matches('v').split(['-', '+']).next().unwrap_or_default().to_owned()
    }

    /// The flag that tells that version.
    pub fn kube_version_flag(&self, flag: &str, chosen: &str) -> Option<String> {
        Some(self.kube_version(chosen)).filter(|version| !version.is_empty()).map(|version| format!("{flag}={version}"))
    }

    /// The flags that list the cluster's APIs.
    pub fn api_version_flags(&self, flag: &str, chosen: &[String]) -> Vec<String> {
        let versions = if chosen.is_empty() { &self.cluster.api_versions[..] } else { chosen };
        let mut flags: Vec<_> = versions.iter().map(|version| format!("{flag}={version}")).collect();
        flags.sort_unstable();
        flags
    }
}

/// The tool that the source's blocks choose. A block that says nothing chooses none, unless it is `plugin`.
fn chosen_type(source: &Source) -> Result<Option<SourceType>> {
    fn is_set<T: Default + PartialEq>(block: &Option<T>) -> bool {
        block.as_ref().is_some_and(|block| *block != T::default())
    }
    let blocks = [
        (SourceType::Helm, is_set(&source.helm)),
        (SourceType::Kustomize, is_set(&source.kustomize)),
        (SourceType::Directory, is_set(&source.directory)),
        (SourceType::Plugin, source.plugin.is_some()),
    ];
    let mut chosen = blocks.into_iter().filter_map(|(source_type, is_set)| is_set.then_some(source_type));
    match (chosen.next(), chosen.next()) {
        (Some(one), Some(other)) => {
            Err(RenderError::invalid("source", format_args!("both {one:?} and {other:?} are configured; keep one")))
        }
        (only, _) => Ok(only),
    }
}
