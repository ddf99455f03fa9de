//! Looks into repositories for those who ask, with no application at work.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use serde_json::Value;
use tiphys_cluster::Discovery;
use tiphys_render::{AppIdentity, Capabilities, Details, RenderError, Request};
use tiphys_source::{Access, Mirrors, Snapshot};
use tiphys_spec::{Settings, Source, SourceType};

use crate::Engine;

/// Sources as an application would use them, whether or not it exists.
pub struct Draft<'a> {
    /// The way in for its project.
    pub access: Access,
    /// The application.
    pub app: AppIdentity<'a>,
    /// The source that is asked about, and then those that it may refer to.
    pub sources: Vec<Source>,
}

impl Engine {
    /// Where everything is fetched.
    pub fn mirrors(&self) -> &Mirrors {
        &self.repositories.mirrors
    }

    /// A project's way into repositories. It is from the configuration as it is now, so that nothing is fetched under
    /// rules that no longer hold.
    pub fn access(&self, project: &str) -> Result<Access, String> {
        let config = self.config();
        Ok(Access {
            mirrors: self.repositories.mirrors.clone(),
            repositories: config.repositories.clone(),
            project_name: project.into(),
            project: config.project(project)?,
        })
    }

    /// What the draft's first source offers to be set.
    pub async fn source_details(&self, draft: &Draft<'_>) -> Result<Details, RenderError> {
        self.renderer.details(&self.examine(draft).await?.request()).await
    }

    /// The folders of the draft's repository that a tool or plugin recognises.
    pub async fn discover_sources(&self, draft: &Draft<'_>) -> Result<BTreeMap<String, SourceType>, RenderError> {
        self.renderer.discover(&self.examine(draft).await?.request()).await
    }

    /// The `Chart.yaml` of a source's chart in one version.
    pub async fn chart_metadata(&self, access: &Access, source: &Source, version: &str) -> Result<Value, RenderError> {
        self.renderer.chart_metadata(access.source(source, version, None).await?).await
    }

    async fn examine<'a>(&self, draft: &'a Draft<'a>) -> Result<Examination<'a>, RenderError> {
        let (now, mut resolved) = (Instant::now(), Vec::new());
        for source in &draft.sources {
            resolved.push((source, draft.access.source(source, &source.target_revision, Some(now)).await?));
        }
        // A draft may have no destination yet, so the controller's own cluster stands in.
        let cluster = capabilities(&self.cluster.discovery());
        Ok(Examination { draft, resolved, cluster, settings: self.config().settings.clone() })
    }
}

/// What a request about a draft borrows.
struct Examination<'a> {
    draft: &'a Draft<'a>,
    resolved: Vec<(&'a Source, Snapshot)>,
    cluster: Capabilities,
    settings: Arc<Settings>,
}

impl Examination<'_> {
    fn request(&self) -> Request<'_> {
        Request {
            sources: &self.resolved,
            app: self.draft.app,
            cluster: &self.cluster,
            tools: &self.settings.tools,
            access: &self.draft.access,
            follower: None,
            generate_paths: "",
            last_types: &[],
            bypass_cache: false,
        }
    }
}

pub(crate) fn capabilities(discovery: &Discovery) -> Capabilities {
    Capabilities { kube_version: discovery.version.clone(), api_versions: discovery.api_versions.clone() }
}
