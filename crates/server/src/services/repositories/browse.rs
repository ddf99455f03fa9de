//! What is in a repository.

use serde_json::{Value, json};
use tiphys_engine::{Draft, Repository};
use tiphys_render::{AppIdentity, Details};
use tiphys_source::Access;
use tiphys_spec::{ApplicationSpec, ApplicationStatus, RepositoryEntry, Source};

use super::{RESOURCE, entries_for, rbac_name, reach};
use crate::call::{Answer, Call};
use crate::services::applications::access::RESOURCE as APPLICATIONS;
use crate::services::applications::parts::{spec_of, status_of};
use crate::services::revisions::unreadable;
use crate::services::storage::scoped;
use crate::status::Status;

/// The repository at `url` as the request's project knows it, if the caller may see that. It need not have a Secret.
fn visible(call: &Call, url: &str) -> Result<Repository, Status> {
    let (config, project) = (call.engine().config(), call.text("appProject"));
    let mut found = entries_for(&config, RepositoryEntry::REPOSITORY, url);
    let may_see = |entry: &RepositoryEntry| call.allows(RESOURCE, "get", &rbac_name(entry));
    found.retain(|entry| [project, ""].contains(&&*entry.project()) || (project.is_empty() && may_see(entry)));
    if let Some(entry) = found.iter().min_by_key(|entry| entry.project() != project) {
        return may_see(entry).then(|| reach(&config, entry)).ok_or_else(Status::denied);
    }
    call.require(RESOURCE, "get", url)?;
    let project = if call.allows(RESOURCE, "get", &scoped(project, url)) { project } else { "" };
    Ok(Repository { url: url.into(), is_git: true, credentials: config.repositories.credentials_for(url, project) })
}

pub(super) async fn refs(call: Call) -> Answer {
    let Repository { url, credentials, .. } = visible(&call, call.text("repo"))?;
    let names = call.engine().mirrors().ref_names(&url, &credentials).await.map_err(unreadable)?;
    Ok(json!({"branches": names.branches, "tags": names.tags}).into())
}

pub(super) async fn oci_tags(call: Call) -> Answer {
    let Repository { url, credentials, .. } = visible(&call, call.text("repo"))?;
    Ok(json!({"tags": call.engine().mirrors().oci_tags(&url, &credentials).await.map_err(unreadable)?}).into())
}

pub(super) async fn charts(call: Call) -> Answer {
    let Repository { url, credentials, .. } = visible(&call, call.text("repo"))?;
    let charts = call.engine().mirrors().charts(&url, &credentials).await.map_err(unreadable)?;
    let items = charts.into_iter().map(|(name, versions)| json!({"name": name, "versions": versions}));
    Ok(json!({"items": Value::from_iter(items)}).into())
}

/// The application that a request is made for, which may be yet to be created.
struct Asker<'a> {
    namespace: &'a str,
    name: &'a str,
    project: &'a str,
    instance: String,
    rbac_name: String,
}

impl<'a> Asker<'a> {
    fn of(call: &'a Call) -> Self {
        let (home, written) = (call.engine().namespace(), call.text("appName"));
        let (namespace, name) = written.split_once('/').unwrap_or((home, written));
        let project = Some(call.text("appProject")).filter(|it| !it.is_empty()).unwrap_or("default");
        let metadata = json!({"namespace": namespace, "name": name});
        let supposed = call.engine().draft(json!({"metadata": metadata, "spec": {"project": project}}));
        let rbac_name = call.rbac_object(project, namespace, name);
        Self { namespace, name, project, instance: supposed.instance().into(), rbac_name }
    }

    /// A project that does not exist permits nothing.
    fn access(&self, call: &Call, url: &str) -> Result<Access, Status> {
        call.engine().access(self.project).ok().filter(|access| access.permits(url)).ok_or_else(Status::denied)
    }

    fn identity<'b>(&'b self, destination_namespace: &'b str) -> AppIdentity<'b> {
        AppIdentity { name: self.name, instance: &self.instance, project: self.project, destination_namespace }
    }
}

/// Plugins may run on the repository, so it takes the right to have them run.
pub(super) async fn apps(call: Call) -> Answer {
    let (Repository { url, .. }, asker) = (visible(&call, call.text("repo"))?, Asker::of(&call));
    call.require(APPLICATIONS, "create", &asker.rbac_name)
        .or_else(|_| call.require(APPLICATIONS, "update", &asker.rbac_name))?;
    let access = asker.access(&call, &url)?;
    let source = Source { repo_url: url, target_revision: call.text("revision").into(), ..Source::default() };
    let draft = Draft { access, app: asker.identity(""), sources: vec![source] };
    let found = call.engine().discover_sources(&draft).await.map_err(unreadable)?;
    let items = found.into_iter().map(|(path, tool)| json!({"path": path, "type": tool}));
    Ok(json!({"items": Value::from_iter(items)}).into())
}

/// An application that exists is asked only about the sources that it has or had.
pub(super) async fn details(call: Call) -> Answer {
    let asker = Asker::of(&call);
    visible(&call, call.request["source"]["repoURL"].as_str().unwrap_or_default())?;
    call.require(APPLICATIONS, "get", &asker.rbac_name)?;
    let source: Source = call.parse("source")?;
    let access = asker.access(&call, &source.repo_url)?;
    let (references, namespace) = match call.engine().application(asker.namespace, asker.name) {
        None => call.require(APPLICATIONS, "create", &asker.rbac_name).map(|()| Default::default())?,
        Some(stored) if stored.project() == asker.project => {
            let (spec, status) = (spec_of(&stored)?, status_of(&stored));
            (references_of(&source, &spec, &status).ok_or_else(Status::denied)?, spec.destination.namespace)
        }
        Some(_) => return Err(Status::denied()),
    };
    let files = source.helm.as_ref().map(|helm| json!(helm.file_parameters));
    let draft = Draft { access, app: asker.identity(&namespace), sources: [vec![source], references].concat() };
    Ok(match call.engine().source_details(&draft).await.map_err(unreadable)? {
        Details::Helm(chart) => {
            let parameters = chart.parameters.iter().map(|(name, value)| json!({"name": name, "value": value}));
            json!({"type": "Helm", "helm": {"name": chart.name, "valueFiles": chart.files, "values": chart.defaults,
                "parameters": Value::from_iter(parameters), "fileParameters": files.unwrap_or(json!([]))}})
        }
        Details::Kustomize(images) => json!({"type": "Kustomize", "kustomize": {"images": images}}),
        Details::Directory => json!({"type": "Directory", "directory": {}}),
        Details::Plugin(parameters) => json!({"type": "Plugin", "plugin": {"parametersAnnouncement": parameters}}),
    }
    .into())
}

/// The sources that `source` may refer to, if it is among the application's own or those of a past sync.
fn references_of(source: &Source, spec: &ApplicationSpec, status: &ApplicationStatus) -> Option<Vec<Source>> {
    let at = |known: &Source, revision: &String| Source { target_revision: revision.clone(), ..known.clone() };
    let resolved = |sources: &[Source], revisions: &[String]| -> Vec<Source> {
        sources.iter().zip(revisions).map(|(known, revision)| at(known, revision)).collect()
    };
    let past =
        status.history.iter().rev().flat_map(|it| [it.sources().to_vec(), resolved(it.sources(), it.revisions())]);
    let mut sets = [spec.sources().to_vec(), resolved(spec.sources(), status.sync.revisions())].into_iter().chain(past);
    let set = sets.find(|set| set.contains(source))?;
    Some(set.into_iter().filter(|other| !other.reference.is_empty() && other != source).collect())
}
