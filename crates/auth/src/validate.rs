//! What the API demands of a project.

use std::collections::HashSet;
use std::hash::Hash;
use std::sync::LazyLock;

use jiff::Timestamp;
use regex::Regex;
use tiphys_spec::{ProjectRole, ProjectSpec, SyncWindow, glob};

use crate::line::fields;
use crate::policy::{group_name, role_subject};
use crate::{PROJECT_RESOURCES, Project};

static ROLE_NAME: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"^[[:alnum:]]([[:word:]-]*[[:alnum:]])?$").ok());

/// Why a project is refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Invalid {
    /// A role, or a policy, group or window, is there twice.
    #[error("{0} already exists")]
    Repeated(String),
    /// Anything else: the field, and what is wrong.
    #[error("{0}: {1}")]
    Field(String, String),
}

fn repeated<T: Clone + Eq + Hash>(items: impl IntoIterator<Item = T>) -> Option<T> {
    let mut seen = HashSet::new();
    items.into_iter().find(|item| !seen.insert(item.clone()))
}

fn wrong<T>(field: &str, message: String) -> Result<T, Invalid> {
    Err(Invalid::Field(format!("spec.{field}"), message))
}

impl Project {
    /// Refuses what Argo CD's API refuses.
    pub fn validate(&self, now: Timestamp) -> Result<(), Invalid> {
        self.validate_lists()?;
        if let Some(name) = repeated(self.spec.roles.iter().map(|role| &role.name)) {
            return Err(Invalid::Repeated(format!("role '{name}'")));
        }
        self.spec.roles.iter().try_for_each(|role| self.validate_role(role))?;
        let windows = &self.spec.sync_windows;
        if let Some(it) = repeated(windows.iter().map(|it| SyncWindow { description: String::new(), ..it.clone() })) {
            return Err(Invalid::Repeated(format!("window '{}':'{}':'{}'", it.kind, it.schedule, it.duration)));
        }
        for (index, window) in windows.iter().enumerate() {
            let field = format!("syncWindows[{index}]");
            window.is_active(now).or_else(|fault| wrong(&field, fault.to_string()))?;
            if window.applications.is_empty() && window.namespaces.is_empty() && window.clusters.is_empty() {
                return wrong(&field, "a window needs applications, namespaces or clusters".into());
            }
        }
        Ok(())
    }

    fn validate_lists(&self) -> Result<(), Invalid> {
        let ProjectSpec { destinations, source_repos, source_namespaces, destination_service_accounts, .. } =
            &self.spec;
        let places = destinations.iter().flat_map(|it| [&it.server, &it.name, &it.namespace]);
        let mut patterns =
            places.map(|it| ("destinations", it)).chain(source_repos.iter().map(|it| ("sourceRepos", it)));
        if let Some((field, _)) = patterns.find(|(_, pattern)| *pattern == "!*") {
            return wrong(field, "'!*' would forbid everything".into());
        }
        let place = |cluster: &str, namespace: &str| format!("{cluster}/{namespace}");
        let places = destinations
            .iter()
            .map(|it| place(if it.server.is_empty() { &it.name } else { &it.server }, &it.namespace));
        let accounts = destination_service_accounts.iter().map(|it| place(&it.server, &it.namespace));
        let repeats = [
            ("destinations", repeated(places)),
            ("sourceRepos", repeated(source_repos).map(|url| tiphys_spec::without_login(url))),
            ("sourceNamespaces", repeated(source_namespaces).cloned()),
            ("destinationServiceAccounts", repeated(accounts)),
        ];
        if let Some((field, Some(entry))) = repeats.into_iter().find(|(_, entry)| entry.is_some()) {
            return wrong(field, format!("'{entry}' is already added"));
        }
        for (index, entry) in destination_service_accounts.iter().enumerate() {
            let (field, account) = (format!("destinationServiceAccounts[{index}]"), &entry.default_service_account);
            let is_bad = |pattern: &&String| pattern.contains('!') || !glob::is_well_formed(pattern);
            if let Some(pattern) = [&entry.server, &entry.namespace].into_iter().find(is_bad) {
                return wrong(&field, format!("'{pattern}' is not a glob without '!'"));
            }
            if account.trim().is_empty() || account.contains(['!', '*', '[', ']', '{', '}', '\\', '/']) {
                return wrong(&field, format!("'{account}' is not the name of a service account"));
            }
        }
        Ok(())
    }

    fn validate_role(&self, role: &ProjectRole) -> Result<(), Invalid> {
        let (name, field) = (&role.name, format!("roles[{}]", role.name));
        if !ROLE_NAME.as_ref().is_some_and(|pattern| pattern.is_match(name)) {
            return wrong(&field, "a name has letters and digits, with '-' or '_' only between them".into());
        }
        for (what, list) in [("policy", &role.policies), ("group", &role.groups)] {
            if let Some(entry) = repeated(list) {
                return Err(Invalid::Repeated(format!("{what} '{entry}' of role '{name}'")));
            }
        }
        for policy in &role.policies {
            self.validate_policy(name, policy)
                .or_else(|why| wrong(&field, format!("invalid policy rule '{policy}': {why}")))?;
        }
        for written in &role.groups {
            let group = group_name(written);
            let why = match () {
                () if group.trim().is_empty() => "is empty",
                () if written.trim() != written || group.trim() != group => "begins or ends with a space",
                () if group.contains(['"', '\n', '\r', '\t']) => "holds a quotation mark or a control character",
                () if group.contains(',') && group == written => "holds a comma, so it must be in double quotes",
                () => continue,
            };
            return wrong(&field, format!("the group {written:?} {why}"));
        }
        Ok(())
    }

    fn validate_policy(&self, role: &str, policy: &str) -> Result<(), String> {
        let (project, subject) = (&self.name, role_subject(&self.name, role));
        let fields = fields(policy).ok().filter(|_| !policy.contains(['\n', '\r', '"', '#'])).unwrap_or_default();
        let ["p", who, resource, action, object, effect] = fields.iter().map(String::as_str).collect::<Vec<_>>()[..]
        else {
            return Err(format!("write it like 'p, {subject}, applications, get, {project}/*, allow'"));
        };
        let is_action = ["get", "create", "update", "delete", "sync", "override", "*"].contains(&action)
            || (["action/", "update/", "delete/"].iter().any(|it| action.starts_with(it))
                && glob::is_well_formed(action));
        let is_name =
            |part: &str| !part.is_empty() && part.bytes().all(|it| it.is_ascii_alphanumeric() || b"*_-.".contains(&it));
        let is_object =
            object.split_once('/').is_some_and(|(first, rest)| first == project && rest.splitn(2, '/').all(is_name));
        match () {
            () if who != subject => Err(format!("the subject must be '{subject}'")),
            () if !PROJECT_RESOURCES.contains(&resource) => {
                Err(format!("the resource must be one of {}", PROJECT_RESOURCES.join(", ")))
            }
            () if !is_action => Err(format!("'{action}' is not an action")),
            () if !is_object => {
                Err(format!("the object must be '{project}/NAME' or '{project}/NAMESPACE/NAME', which may hold '*'"))
            }
            () if !["allow", "deny"].contains(&effect) => Err("the effect must be 'allow' or 'deny'".into()),
            () => Ok(()),
        }
    }
}
