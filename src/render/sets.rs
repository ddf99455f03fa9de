//! Expands an ApplicationSet with the controller's own generators.

use anyhow::{Result, anyhow, ensure};
use jiff::Timestamp;
use serde_json::Value;
use tiphys_appset::{Answer, Answers, PathFilter, Progress, Query, Rendered, Set};
use tiphys_object::Fields;
use tiphys_spec::{SetParameters, Source};

use super::sources::{Sources, Unknowable};

/// The repositories that `value` names without a placeholder.
pub fn named_sources(value: &Value) -> Vec<Source> {
    let own = value["repoURL"].as_str().filter(|url| !url.contains("{{"));
    // A revision with a placeholder may be any, so it is taken for HEAD.
    let revision = value["targetRevision"].as_str().or(value["revision"].as_str()).filter(|it| !it.contains("{{"));
    let (chart, target_revision) = (value.text(&["chart"]).into(), revision.unwrap_or_default().into());
    let own = own.map(|url| Source { repo_url: url.into(), chart, target_revision, ..Source::default() });
    let inner = value.as_object().into_iter().flat_map(|map| map.values()).chain(value.items(&[]));
    own.into_iter().chain(inner.flat_map(named_sources)).collect()
}

/// The set's Applications, or every reason why some cannot be made.
pub async fn expand(object: &Value, sources: &Sources, controller: &SetParameters, now: Timestamp) -> Result<Rendered> {
    let set = Set::read(object);
    let mut answers = Answers::new();
    let parameters = loop {
        let needs = match tiphys_appset::parameters(&set, &answers, now)? {
            Progress::Needs(needs) => needs,
            Progress::Done(parameters) => break parameters,
        };
        for need in needs {
            let answer = ask(&need.query, sources, controller.new_file_globbing).await?;
            answers.insert(need, answer.into());
        }
    };
    let rendered = tiphys_appset::render(&set, &parameters, controller, now)?;
    let faults = Vec::from_iter(rendered.complaints());
    ensure!(faults.is_empty(), "{}", faults.join("\n"));
    Ok(rendered)
}

/// What is wrong with a set, short of failing.
pub fn warnings(rendered: &Rendered) -> impl Iterator<Item = String> {
    rendered.unknown_fields.iter().map(|field| format!("an Application has no field {field}, so it is left out"))
}

/// The Applications that the set `object` has rendered, in its namespace.
pub fn manifests(object: &Value, rendered: &Rendered) -> Vec<Value> {
    let place = |mut manifest: Value| {
        let namespace = object["metadata"].get("namespace");
        namespace.into_iter().for_each(|namespace| manifest.put(&["metadata", "namespace"], namespace.clone()));
        manifest
    };
    rendered.applications.values().map(|desired| place(desired.manifest())).collect()
}

async fn ask(query: &Query, sources: &Sources, new_globbing: bool) -> Result<Answer> {
    let generator = match query {
        Query::Git { url, revision, paths, files } => {
            let filter = PathFilter::new(paths, *files, new_globbing)?;
            let source = Source { repo_url: url.clone(), target_revision: revision.clone(), ..Source::default() };
            return tiphys_engine::read_paths(sources.resolve(&source).await?, filter)
                .await
                .map_err(|why| anyhow!(why));
        }
        Query::Clusters | Query::Decisions(_) => "clusters or clusterDecisionResource",
        Query::Repositories(_) => "scmProvider",
        Query::PullRequests(_) => "pullRequest",
        Query::Plugin { .. } => "plugin",
    };
    let fix = "to try the template, put a list generator in its place";
    Err(Unknowable(format!("a {generator} generator needs a cluster; {fix}")).into())
}
