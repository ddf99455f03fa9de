//! One consistent reading of everything that callers are judged by.

use std::collections::BTreeMap;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::Value;
use tiphys_auth::{
    ADMIN, Accounts, Bearer, Key, Kind, Oidc, Policy, Project, ProjectPolicies, Refused, Revoked, SecretData,
};
use tiphys_engine::Config;
use tiphys_object::Packed;
use tiphys_spec::{LoginParameters, LoginSettings, Problem, ProjectRole, names};

use super::provider::{Provider, Reach};
use super::secrets::{REVOKED_KEY, REVOKED_SECRET};

/// A part that did not change keeps its pointer.
#[derive(Clone)]
pub(crate) struct State {
    pub config: Arc<Config>,
    pub settings: Arc<LoginSettings>,
    pub accounts: Arc<Accounts>,
    pub key: Option<Key>,
    pub policy: Arc<Policy>,
    pub(super) projects: Arc<ProjectPolicies>,
    pub(super) provider: Option<Arc<Provider>>,
    /// Why there is no provider, although one is configured.
    pub(super) provider_problem: Option<Problem>,
    /// Nothing, if the list cannot be read. No session counts then.
    revoked: Option<Arc<Revoked>>,
}

impl State {
    pub(super) fn new() -> Self {
        Self {
            config: Arc::default(),
            settings: Arc::new(LoginSettings::parse(&BTreeMap::new())),
            accounts: Arc::default(),
            key: None,
            policy: Arc::new(Policy::parse(&BTreeMap::new())),
            projects: Arc::default(),
            provider: None,
            provider_problem: None,
            revoked: Some(Arc::default()),
        }
    }

    pub(super) fn with_policy(&self, policy: Policy) -> Self {
        report(Policy::CONFIG_MAP, &policy.problems, &self.policy.problems);
        let mut next = Self { policy: Arc::new(policy), ..self.clone() };
        next.read_projects();
        next
    }

    pub(super) fn with_config(&self, config: Arc<Config>, parameters: &LoginParameters) -> Self {
        let (mut next, before) = (Self { config, ..self.clone() }, &self.config);
        let config = next.config.clone();
        if !Arc::ptr_eq(&config.projects, &before.projects) && !roles(&config).eq(roles(before)) {
            next.read_projects();
        }
        let differs = |name: &str| config.secrets.get(name) != before.secrets.get(name);
        let has_other_settings = config.written != before.written;
        if has_other_settings {
            next.settings = Arc::new(LoginSettings::parse(&config.written));
            report(names::SETTINGS_CONFIG_MAP, &next.settings.problems, &self.settings.problems);
            for problem in Oidc::unused_fields(&next.settings.oidc).filter(|_| next.settings.oidc != self.settings.oidc)
            {
                tracing::warn!(key = "oidc.config", problem, "a setting is not used");
            }
        }
        if has_other_settings || differs(names::SETTINGS_SECRET) || self.accounts.all.is_empty() {
            let secret = next.secret(names::SETTINGS_SECRET);
            next.accounts = Arc::new(Accounts::parse(&next.settings, &secret));
            next.key = secret.get(Key::NAME).and_then(|key| Key::new(key));
            report(names::SETTINGS_SECRET, &next.accounts.problems, &self.accounts.problems);
        }
        if differs(REVOKED_SECRET) {
            next.revoked = read_revoked(&next.secret(REVOKED_SECRET)).map(Arc::new);
            if next.revoked.is_none() {
                tracing::warn!("the Secret {REVOKED_SECRET} cannot be read, so no session counts; delete it");
            }
        }
        if has_other_settings || !Arc::ptr_eq(&config.secrets, &before.secrets) {
            next.read_provider(parameters);
        }
        next
    }

    fn read_projects(&mut self) {
        let projects = ProjectPolicies::parse(&self.policy, roles(&self.config));
        report("AppProject", &projects.problems, &self.projects.problems);
        self.projects = Arc::new(projects);
    }

    /// A provider that is set up as before keeps the keys that it has fetched.
    fn read_provider(&mut self, parameters: &LoginParameters) {
        let wanted = self.wanted_provider(parameters);
        let problem = wanted.as_ref().err().cloned();
        report(names::SETTINGS_CONFIG_MAP, problem.as_slice(), self.provider_problem.as_slice());
        self.provider_problem = problem;
        self.provider = wanted.ok().flatten().map(|(oidc, reach)| {
            let known = self.provider.take().filter(|known| known.oidc == oidc && known.reach == reach);
            known.unwrap_or_else(|| Arc::new(Provider::new(oidc, reach)))
        });
    }

    fn wanted_provider(&self, parameters: &LoginParameters) -> Result<Option<(Oidc, Reach)>, Problem> {
        let LoginSettings { oidc, dex, url, oidc_insecure, .. } = &*self.settings;
        let problem = |key: &str, message| Problem { key: key.into(), message, blocking: false };
        if !oidc.is_null() {
            let referred = |reference: &str| {
                let (name, key) = reference.split_once(':').unwrap_or((names::SETTINGS_SECRET, reference));
                String::from_utf8(self.secret(name).remove(key)?).ok()
            };
            let oidc = Oidc::parse(oidc, &referred).map_err(|message| problem("oidc.config", message))?;
            return Ok(Some((oidc, Reach::Direct { insecure: *oidc_insecure })));
        }
        if !dex.is_null() && url.is_empty() {
            return Err(problem("dex.config", "it needs the key url".into()));
        }
        let reach = || Reach::Dex { server: parameters.dex_server.clone(), strict: parameters.dex_strict_tls };
        Ok(self.key.as_ref().filter(|_| !dex.is_null()).map(|key| (Oidc::dex(url, key), reach())))
    }

    /// Whether a caller's rights, or their token's standing, can differ from those under `other`.
    pub(super) fn judges_otherwise(&self, other: &Self) -> bool {
        !Arc::ptr_eq(&self.projects, &other.projects)
            || !Arc::ptr_eq(&self.accounts, &other.accounts)
            || self.revoked.as_ref().map(Arc::as_ptr) != other.revoked.as_ref().map(Arc::as_ptr)
            || self.config.project_tokens != other.config.project_tokens
    }

    /// Whether a token whose signature is right still counts.
    pub(super) fn check(&self, bearer: &Bearer, now: i64) -> Result<(), Refused> {
        bearer.check_time(now)?;
        match &bearer.kind {
            Kind::Project { project, role } => {
                let status = self.config.project_tokens.get(project.as_str());
                let is_listed =
                    self.config.project(project).is_ok_and(|spec| Project::lists(&spec, status, role, bearer));
                return is_listed.then_some(()).ok_or(Refused::Revoked);
            }
            Kind::ApiKey => return self.accounts.check(bearer),
            Kind::Session => self.accounts.check(bearer)?,
            Kind::SingleSignOn => self.provider.as_ref().ok_or(Refused::Issuer)?.oidc.check(bearer)?,
        }
        self.revoked.as_ref().filter(|revoked| !revoked.contains(bearer)).map(drop).ok_or(Refused::Revoked)
    }

    /// `oidc.config`, unless it is Dex that stands in for it.
    pub fn oidc(&self) -> Option<&Oidc> {
        self.provider.as_ref().filter(|it| matches!(it.reach, Reach::Direct { .. })).map(|it| &it.oidc)
    }

    /// Whether the key or the first password is still to be made.
    pub(super) fn lacks_secrets(&self) -> bool {
        self.key.is_none() || self.lacks_password()
    }

    pub(super) fn lacks_password(&self) -> bool {
        self.accounts.all.get(ADMIN).is_some_and(|admin| admin.settings.enabled && !admin.has_password())
    }

    pub fn secret(&self, name: &str) -> SecretData {
        data_of(&self.config.secrets.get(name).map(Packed::unpack).unwrap_or_default())
    }
}

pub(super) fn data_of(secret: &Value) -> SecretData {
    let entries = secret["data"].as_object().into_iter().flatten();
    entries.filter_map(|(key, value)| Some((key.clone(), BASE64_STANDARD.decode(value.as_str()?).ok()?))).collect()
}

pub(super) fn read_revoked(secret: &SecretData) -> Option<Revoked> {
    secret.get(REVOKED_KEY).map_or(Some(Revoked::default()), |json| serde_json::from_slice(json).ok())
}

fn roles(config: &Config) -> impl Iterator<Item = (&str, &[ProjectRole])> {
    config.projects.iter().filter_map(|(name, spec)| Some((name.as_str(), spec.as_ref().ok()?.roles.as_slice())))
}

fn report(object: &str, problems: &[Problem], told: &[Problem]) {
    for Problem { key, message, .. } in problems.iter().filter(|problem| !told.contains(problem)) {
        tracing::warn!(object, key, problem = message, "a setting for logins or rights is not used");
    }
}
