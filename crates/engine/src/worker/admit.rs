//! Whether an Application may be acted on at all.

use std::sync::Arc;

use tiphys_plan::{Lens, Policy, dependency_cycle};
use tiphys_spec::{Source, names};

use super::Worker;
use crate::app::App;
use crate::config::Config;

impl Worker {
    /// The application's policy, or the flaw that keeps it from having one.
    pub(super) fn admit(&mut self, app: &App) -> Result<Arc<Policy>, String> {
        let config = self.engine.config();
        let admitted =
            self.policy(app, &config).and_then(|policy| self.check_spec(app, &config, &policy).map(|()| policy));
        if admitted.is_err() {
            self.head = None;
            *self.handle.interests.lock() = Default::default();
        }
        admitted
    }

    /// The part of admission that a deletion needs too.
    pub(super) fn policy(&mut self, app: &App, config: &Config) -> Result<Arc<Policy>, String> {
        app.flaw.clone().map_or(Ok(()), Err)?;
        if let Some(problem) = config.settings.blocking_problem() {
            return Err(format!("{}, key {}: {}", names::SETTINGS_CONFIG_MAP, problem.key, problem.message));
        }
        let cluster = config.cluster(&app.spec.destination).map_err(|error| error.to_string())?;
        let name = app.spec.project_name();
        let project = config.project(name)?.on(name, &cluster);
        let document = self.handle.document();
        let user = config
            .settings
            .impersonation_enabled
            .then(|| project.service_account(&app.spec, &document.namespace, &cluster));
        let (lens, server_side_diff) =
            (Lens { settings: config.settings.clone(), cluster }, self.engine.parameters.server_side_diff);
        let mut policy = Policy::new(&self.handle.name, &app.spec, app.annotations(), lens, project, server_side_diff);
        policy.user = user;
        let known = &mut self.handle.interests.lock().policy;
        if known.as_deref() != Some(&policy) {
            self.handle.memo.lock().reconsider();
            *known = None;
        }
        Ok(known.get_or_insert_with(|| Arc::new(policy)).clone())
    }

    /// Makes the policy's cluster the one that this turn works on.
    pub(super) async fn reach(&mut self, policy: &Policy) -> Result<(), String> {
        let cluster = self.engine.connect(&policy.cluster).await?;
        if !Arc::ptr_eq(&cluster, &self.cluster) {
            (self.cluster, self.staked, self.orphans_in) = (cluster, Default::default(), None);
        }
        Ok(())
    }

    pub(super) fn check_place(&self, app: &App, policy: &Policy) -> Result<(), String> {
        let document = self.handle.document();
        let elsewhere = Some(document.namespace.as_str()).filter(|namespace| *namespace != self.engine.namespace);
        policy.project.admits(&app.spec, elsewhere, &policy.cluster).map_err(|refusal| refusal.to_string())
    }

    fn check_spec(&self, app: &App, config: &Config, policy: &Policy) -> Result<(), String> {
        let (spec, project) = (&app.spec, app.spec.project_name());
        if spec.source_hydrator.is_some() {
            return Err("spec.sourceHydrator is not supported yet".into());
        }
        check_sources(spec.sources(), project, config, policy)?;
        self.check_place(app, policy)?;
        let dependencies_of =
            |name: &str| self.engine.registry.get(name).map(|other| other.document().dependencies.clone());
        match dependency_cycle(&self.handle.name, |name| dependencies_of(name).unwrap_or_default()) {
            Some(cycle) => Err(format!("{} forms a cycle: {}", names::DEPENDS_ON, cycle.join(" -> "))),
            None => Ok(()),
        }
    }
}

pub(super) fn check_sources(sources: &[Source], project: &str, config: &Config, policy: &Policy) -> Result<(), String> {
    if sources.is_empty() {
        return Err("there is no source: set spec.source or spec.sources".into());
    }
    for Source { repo_url, path, chart, .. } in sources {
        // An empty path would quietly mean the root of the repository.
        if repo_url.is_empty() || (sources.len() == 1 && path.is_empty() && chart.is_empty()) {
            return Err("a source needs a repoURL, and a path (\".\" for the root) or a chart".into());
        }
    }
    policy.project.admits_sources(project, sources, &config.repositories).map_err(|refusal| refusal.to_string())
}

/// Manifests that come with an operation have no signature.
pub(super) fn check_local_manifests(policy: &Policy) -> Result<(), String> {
    match policy.project.signature_keys.is_empty() {
        true => Ok(()),
        false => Err("the project demands signed revisions, so local manifests cannot be synced".into()),
    }
}
