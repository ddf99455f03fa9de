//! What a source offers to be set, for those who fill in an Application.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value;
use tiphys_object::{Fields, yaml};
use tiphys_plugin::{Announcement, Sidecar};
use tiphys_source::Snapshot;
use tiphys_spec::{Helm, SourceType};

use crate::error::{RenderError, Result};
use crate::job::Job;
use crate::outside::Outside;
use crate::plan::{Context, Order};
use crate::plugin::Subject;
use crate::repo::{self, Selection};
use crate::{AppIdentity, Renderer, Request, helm, kustomize};

/// What one source offers.
#[derive(Debug, PartialEq)]
pub enum Details {
    /// A chart's values.
    Helm(ChartValues),
    /// The images in what a kustomization builds, sorted.
    Kustomize(BTreeSet<String>),
    /// Plain files have nothing to set.
    Directory,
    /// The parameters that its plugin announces.
    Plugin(Vec<Announcement>),
}

/// A chart's values, before an Application's own.
#[derive(Debug, Default, PartialEq)]
pub struct ChartValues {
    /// The chart's name.
    pub name: String,
    /// The files in its folder that look like values.
    pub files: Vec<String>,
    /// The text of `values.yaml`.
    pub defaults: String,
    /// Every value of that file and of the source's value files, under its name for `--set`.
    pub parameters: BTreeMap<String, String>,
}

/// What is known without running a tool.
enum Finding {
    Done(Details),
    Kustomize,
    Plugin(Sidecar, Arc<Subject>),
}

impl Renderer {
    /// What the first source offers. The others serve only as its references.
    pub async fn details(&self, request: &Request<'_>) -> Result<Details, RenderError> {
        Ok(match self.recognise(request).await? {
            Finding::Done(details) => details,
            Finding::Plugin(sidecar, subject) => {
                Details::Plugin(self.runner.sidecars.announce(&sidecar, &subject).await?)
            }
            Finding::Kustomize => {
                let rendered = self.render(&Request { sources: &request.sources[..1], ..*request }).await?;
                let mut images = BTreeSet::new();
                rendered.objects.iter().for_each(|object| add_images(&object.body.unpack(), &mut images));
                Details::Kustomize(images)
            }
        })
    }

    /// The folders of the first source's repository that hold a chart or a kustomization, and its own if a plugin
    /// claims that.
    pub async fn discover(&self, request: &Request<'_>) -> Result<BTreeMap<String, SourceType>, RenderError> {
        let Some((source, snapshot)) = request.sources.first() else { return Ok(BTreeMap::new()) };
        let snapshot = snapshot.clone();
        let mut found = self.runner.blocking(move || folders_of_tools(&snapshot)).await?;
        let is_enabled = |kind: SourceType| match kind {
            SourceType::Helm => request.tools.helm_enabled,
            _ => request.tools.kustomize_enabled,
        };
        found.retain(|_, kind| is_enabled(*kind));
        if !self.runner.sidecars.list()?.is_empty() && matches!(self.recognise(request).await, Ok(Finding::Plugin(..)))
        {
            found.insert(repo::shown(&source.path).to_owned(), SourceType::Plugin);
        }
        Ok(found)
    }

    /// The `Chart.yaml` of a chart from a repository or registry.
    pub async fn chart_metadata(&self, chart: Snapshot) -> Result<Value, RenderError> {
        let missing = RenderError::NotFound { what: "the file", path: "Chart.yaml".into() };
        self.runner.blocking(move || repo::file(&chart, "Chart.yaml")?.ok_or(missing)?.parse()).await
    }

    async fn recognise(&self, request: &Request<'_>) -> Result<Finding> {
        let sidecars = self.runner.sidecars.list()?;
        let order = Arc::new(Order::new(request, !sidecars.is_empty()));
        // Under no application's name, so that a claim here is not remembered as one of its own.
        let nobody = Request { app: AppIdentity { instance: "", ..request.app }, ..*request };
        let mut outside = Outside::default();
        loop {
            let (planner, order) = (self.planner.clone(), order.clone());
            let attempt = move || Ok((planner.inspect(&order, &outside, 0, examine)?, outside));
            let finding;
            (finding, outside) = self.runner.blocking(attempt).await?;
            let Some(inquiry) = outside.lacking.take().claims.pop() else { return Ok(finding) };
            let claimant = self.runner.sidecars.claim(&sidecars, &inquiry, &nobody).await?;
            outside.claims.insert(inquiry.position, claimant);
        }
    }
}

fn examine(context: &Context<'_>) -> Result<Finding> {
    let (source, plugin_job) = context.with_plugin()?;
    Ok(match plugin_job {
        Some(Job::Plugin(sidecar, subject)) => Finding::Plugin(sidecar, subject),
        // The plugins have yet to be asked.
        Some(_) => Finding::Done(Details::Directory),
        None => match context.tool(&source)? {
            SourceType::Helm => Finding::Done(Details::Helm(chart_values(context, source.helm.unwrap_or_default())?)),
            SourceType::Kustomize => Finding::Kustomize,
            SourceType::Directory | SourceType::Plugin => Finding::Done(Details::Directory),
        },
    })
}

fn chart_values(context: &Context<'_>, helm: Helm) -> Result<ChartValues> {
    let is_values = |path: &str| path.contains("values") && (path.ends_with(".yaml") || path.ends_with(".yml"));
    let selection = Selection { enter: &|_| true, take: &is_values, through_folder_links: false };
    let files = selection.files(context.snapshot, &context.folder)?.into_iter().map(|(name, _)| name).collect();
    let chart = context.file("Chart.yaml")?.map(|file| file.parse()).transpose()?.unwrap_or_default();
    let mut values = ChartValues { name: chart.text(&["name"]).into(), files, ..ChartValues::default() };
    let defaults = context.file("values.yaml")?;
    if let Some(file) = &defaults {
        values.defaults = yaml::decode(&file.read()?).map_err(RenderError::syntax(&file.path))?.to_string();
    }
    // A name that is still being typed is no reason to show nothing.
    let chosen = helm::value_blobs(context, &Helm { ignore_missing_value_files: true, ..helm })?;
    repo::check_total(&context.folder.path, chosen.iter())?;
    for file in defaults.iter().chain(&chosen) {
        file.documents()?.iter().filter(|it| it.is_object()).for_each(|it| flatten("", it, &mut values.parameters));
    }
    Ok(values)
}

fn flatten(name: &str, value: &Value, all: &mut BTreeMap<String, String>) {
    let dot = if name.is_empty() { "" } else { "." };
    match value {
        Value::Object(map) => map.iter().for_each(|(key, inner)| flatten(&format!("{name}{dot}{key}"), inner, all)),
        Value::Array(items) => {
            (0..).zip(items).for_each(|(at, inner): (u32, _)| flatten(&format!("{name}[{at}]"), inner, all))
        }
        Value::String(text) => drop(all.insert(name.into(), text.clone())),
        other => drop(all.insert(name.into(), other.to_string())),
    }
}

fn add_images(value: &Value, images: &mut BTreeSet<String>) {
    let containers = ["containers", "initContainers"].into_iter().flat_map(|list| value.items(&[list]));
    images.extend(containers.filter_map(|container| container["image"].as_str().map(String::from)));
    let inner = value.as_object().into_iter().flat_map(|map| map.values()).chain(value.items(&[]));
    inner.for_each(|inner| add_images(inner, images));
}

/// A kustomization comes before a chart beside it, as in a render.
fn folders_of_tools(snapshot: &Snapshot) -> Result<BTreeMap<String, SourceType>> {
    let tool_of = |path: &str| match path.rsplit('/').next()? {
        "Chart.yaml" => Some(SourceType::Helm),
        name => kustomize::FILE_NAMES.contains(&name).then_some(SourceType::Kustomize),
    };
    let selection = Selection { enter: &|_| true, take: &|path| tool_of(path).is_some(), through_folder_links: false };
    let files = selection.files(snapshot, &repo::folder(snapshot, "", "the path")?)?;
    let folder = |path: &str| path.rsplit_once('/').map_or(".", |(folder, _)| folder).to_owned();
    // The names are in order, and `Chart.yaml` is the first.
    Ok(files.iter().filter_map(|(path, _)| Some((folder(path), tool_of(path)?))).collect())
}
