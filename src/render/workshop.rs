//! The controller's renderer and generators, with flags in place of a cluster.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use jiff::Timestamp;
use serde_json::Value;
use tiphys_object::Fields;
use tiphys_plan::{Context, Desired, Lens};
use tiphys_render::{AppIdentity, Capabilities, RenderError, Renderer, Request, Survey};
use tiphys_spec::{Parameters, SetParameters, Settings, names};

use super::application::{Application, each_document};
use super::sources::{Sources, Unknowable};
use super::{built_in, sets};

/// What a cluster would tell.
#[derive(clap::Args)]
pub struct Installation {
    /// The version of Kubernetes that charts see.
    #[arg(long, value_name = "VERSION", default_value = built_in::VERSION)]
    pub kube_version: String,
    /// APIs that charts see besides the built-in ones, each as group/version or group/version/Kind.
    #[arg(long, value_name = "API", value_delimiter = ',')]
    pub api_versions: Vec<String>,
    /// A file with the ConfigMap argocd-cm, argocd-cmd-params-cm or both.
    #[arg(long, value_name = "FILE")]
    pub settings: Vec<PathBuf>,
}

pub struct Workshop {
    renderer: Renderer,
    cluster: Capabilities,
    pub lens: Lens,
    pub sets: SetParameters,
    /// One time for every template, so that two renders of it agree.
    pub now: Timestamp,
}

/// The `data` of ConfigMaps, by name.
type ConfigMaps = BTreeMap<String, BTreeMap<String, String>>;

impl Workshop {
    pub fn new(data_dir: &Path, installation: &Installation) -> Result<Self> {
        let Installation { kube_version, api_versions, settings } = installation;
        let mut maps = ConfigMaps::new();
        for file in settings {
            let ((file, bytes), mut found) = (crate::input::read(file)?, ConfigMaps::new());
            each_document(&file, &bytes, |document, _| read_settings(document, &mut found))?;
            ensure!(!found.is_empty(), "{file} holds neither the ConfigMap argocd-cm nor argocd-cmd-params-cm");
            maps.append(&mut found);
        }
        let settings = Settings::parse(&maps.remove(names::SETTINGS_CONFIG_MAP).unwrap_or_default());
        if let Some(problem) = settings.blocking_problem() {
            bail!("{problem}");
        }
        let api_versions = built_in::api_versions().chain(api_versions.iter().cloned()).collect();
        Ok(Self {
            renderer: Renderer::new(data_dir.join("render")),
            cluster: Capabilities { kube_version: kube_version.clone(), api_versions },
            lens: Lens::in_cluster(Arc::new(settings)),
            sets: Parameters::parse(&maps.remove(names::PARAMETERS_CONFIG_MAP).unwrap_or_default()).sets,
            now: Timestamp::now(),
        })
    }

    pub async fn expand(&self, set: &Application, sources: &Sources) -> Result<tiphys_appset::Rendered> {
        sets::expand(&set.manifest(), sources, &self.sets, self.now).await
    }

    pub async fn survey(&self, application: &Application, sources: &Sources) -> Result<Survey> {
        self.ask(application, sources, async |request| self.renderer.foresee(&request).await).await
    }

    /// What it declares, and whether a render `afresh` may give something else.
    pub async fn render(&self, application: &Application, sources: &Sources, afresh: bool) -> Result<(Desired, bool)> {
        let render =
            async |request: Request<'_>| self.renderer.render(&Request { bypass_cache: afresh, ..request }).await;
        let (rendered, spec) = (self.ask(application, sources, render).await?, &application.spec);
        let context = Context {
            instance: application.name(),
            namespace: &spec.destination.namespace,
            namespace_metadata: spec.sync_policy.as_ref().and_then(|policy| policy.managed_namespace_metadata.as_ref()),
            lens: &self.lens,
            is_namespaced: &built_in::is_namespaced,
            occasion: None,
        };
        Ok((Desired::new(rendered.objects.iter().map(|manifest| &manifest.body), &context), rendered.may_vary))
    }

    async fn ask<T>(
        &self,
        application: &Application,
        sources: &Sources,
        question: impl AsyncFnOnce(Request<'_>) -> Result<T, RenderError>,
    ) -> Result<T> {
        let (name, spec) = (application.name(), &application.spec);
        ensure!(!spec.sources().is_empty(), "spec.source is missing");
        let mut resolved = Vec::new();
        for source in spec.sources() {
            resolved.push((source, sources.resolve(source).await?));
        }
        let destination_namespace = &spec.destination.namespace;
        let request = Request {
            sources: &resolved,
            app: AppIdentity { name, instance: name, project: spec.project_name(), destination_namespace },
            cluster: &self.cluster,
            tools: &self.lens.settings.tools,
            access: &sources.access,
            follower: None,
            generate_paths: &application.generate_paths,
            last_types: &[],
            bypass_cache: false,
        };
        question(request).await.map_err(|error| match error {
            _ if is_unknowable(&error) => Unknowable(error.to_string()).into(),
            RenderError::ToolMissing { .. } => error.into(),
            // Its message holds those of its causes.
            _ => anyhow!("{error}"),
        })
    }
}

fn is_unknowable(error: &RenderError) -> bool {
    match error {
        RenderError::Fetch(error) => Unknowable::explains(error),
        RenderError::Remote { error, .. } => is_unknowable(error),
        _ => matches!(error, RenderError::PluginMissing { .. } | RenderError::Unclaimed { .. }),
    }
}

fn read_settings(object: &Value, found: &mut ConfigMaps) -> Result<()> {
    let name = object.text(&["metadata", "name"]);
    if object["kind"] == "ConfigMap" && [names::SETTINGS_CONFIG_MAP, names::PARAMETERS_CONFIG_MAP].contains(&name) {
        let data: Option<_> = tiphys_spec::parse(&object["data"]).context("data")?;
        found.insert(name.to_owned(), data.unwrap_or_default());
    }
    object.items(&["items"]).iter().try_for_each(|item| read_settings(item, found))
}
