//! `argocd-rbac-cm`, the built-in roles and the roles of projects, as tables.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde_json::Value;
use tiphys_object::yaml;
use tiphys_spec::{Problem, ProjectRole};

use crate::line::{Line, Mode, Rule};
use crate::{ADMIN, problem};

/// The resources that rules are about.
pub const RESOURCES: [&str; 12] = [
    "accounts",
    "applications",
    "applicationsets",
    "certificates",
    "clusters",
    "exec",
    "extensions",
    "gpgkeys",
    "logs",
    "projects",
    "repositories",
    "write-repositories",
];

/// Those whose objects may begin with the name of a project, whose roles then count.
pub const PROJECT_RESOURCES: [&str; 6] =
    ["applications", "applicationsets", "clusters", "exec", "logs", "repositories"];

/// The actions. Some are followed by `/` and what they are done to.
pub const ACTIONS: [&str; 8] = ["action", "create", "delete", "get", "invoke", "override", "sync", "update"];

/// Each role with its resources, their actions and their objects.
const BUILT_IN: [[&str; 4]; 8] = [
    ["role:readonly", "applications applicationsets logs", "get", "*/*"],
    ["role:readonly", "accounts certificates clusters gpgkeys projects repositories write-repositories", "get", "*"],
    ["role:admin", "applications", "create update update/* delete delete/* sync override action/*", "*/*"],
    ["role:admin", "applicationsets", "create update delete", "*/*"],
    ["role:admin", "certificates clusters projects repositories write-repositories", "create update delete", "*"],
    ["role:admin", "accounts", "update", "*"],
    ["role:admin", "gpgkeys", "create delete", "*"],
    ["role:admin", "exec", "create", "*/*"],
];

/// The lines of one policy.
#[derive(Default)]
pub(crate) struct Table {
    pub rules: HashMap<String, Vec<Arc<Rule>>>,
    pub roles: HashMap<String, Vec<String>>,
    /// The text of the lines that cannot be read, and may have been meant to deny something.
    pub doubts: String,
}

impl Table {
    fn add_rule(&mut self, subject: &str, rule: Rule) {
        self.rules.entry(subject.into()).or_default().push(Arc::new(rule));
    }

    fn link(&mut self, member: &str, role: &str) {
        self.roles.entry(member.into()).or_default().push(role.into());
    }

    /// Returns what is wrong with the line, if anything is. `owner` is who it is about, whatever it says.
    fn add_line(&mut self, text: &str, mode: Mode, owner: &str) -> Option<String> {
        match Line::parse(text, mode) {
            Ok(Line::Blank) => {}
            Ok(Line::Link { member, role }) => self.link(&member, &role),
            Ok(Line::Rule { subject, rule }) if RESOURCES.iter().any(|it| rule.resource.matches(it)) => {
                self.add_rule(&subject, rule);
            }
            Ok(Line::Rule { .. }) => {
                return Some(format!("it has no effect, since its resource is none of {}", RESOURCES.join(", ")));
            }
            Err(fault) if Line::only_allows(text) => return Some(format!("{fault}. The line allows nothing")),
            Err(fault) => {
                self.doubts.extend([text, "\n", owner, "\n"]);
                return Some(format!("{fault}. Until it is mended, the users and roles that it names allow nothing"));
            }
        }
        None
    }
}

/// The content of `argocd-rbac-cm`, with the built-in roles.
pub struct Policy {
    pub(crate) table: Table,
    pub(crate) default_role: Option<String>,
    mode: Mode,
    /// The claims of a single sign-on whose values count as groups.
    pub scopes: Vec<String>,
    /// The keys and lines that are not obeyed.
    pub problems: Vec<Problem>,
}

impl Policy {
    /// The ConfigMap's name.
    pub const CONFIG_MAP: &str = "argocd-rbac-cm";

    /// Reads the ConfigMap's `data`.
    pub fn parse(data: &BTreeMap<String, String>) -> Self {
        let mut problems = Vec::new();
        let mut report = |key: &str, message: String| problems.push(problem(key.into(), message));
        let text = |key: &str| data.get(key).map(|text| text.trim()).filter(|text| !text.is_empty());
        let mode = match text("policy.matchMode").map(str::to_ascii_lowercase).as_deref() {
            Some("regex") => Mode::Regex,
            None | Some("glob") => Mode::Glob,
            Some(other) => {
                report("policy.matchMode", format!("{other:?} is neither glob nor regex, so glob is in force"));
                Mode::Glob
            }
        };
        let scopes = read_scopes(text("scopes").unwrap_or("groups")).unwrap_or_else(|| {
            report("scopes", "it is not a list such as [groups, email], so nobody is in any group".into());
            Vec::new()
        });
        let mut table = built_in();
        for (key, csv) in data {
            if key.starts_with("policy.") && key.ends_with(".csv") {
                for (index, line) in csv.replace("\r\n", "\n").split(['\n', '\r']).enumerate() {
                    if let Some(fault) = table.add_line(line, mode, "") {
                        report(key, format!("line {}: {fault}", index + 1));
                    }
                }
            } else if !["policy.default", "policy.matchMode", "scopes"].contains(&key.as_str()) {
                report(key, "not a known key; rules go in policy.csv or policy.NAME.csv".into());
            }
        }
        Self { table, default_role: text("policy.default").map(String::from), mode, scopes, problems }
    }
}

fn read_scopes(text: &str) -> Option<Vec<String>> {
    match yaml::parse_one(text).ok()? {
        Value::String(list) => Some(list.split(',').map(|scope| scope.trim().into()).collect()),
        list => serde_json::from_value(list).ok(),
    }
}

fn built_in() -> Table {
    let mut table = Table::default();
    for [role, resources, actions, object] in BUILT_IN {
        let pairs = resources.split(' ').flat_map(|resource| actions.split(' ').map(move |action| (resource, action)));
        for rule in pairs.flat_map(|(resource, action)| Rule::new([resource, action, object], true, Mode::Glob)) {
            table.add_rule(role, rule);
        }
    }
    table.link("role:admin", "role:readonly");
    table.link(ADMIN, "role:admin");
    table
}

/// The roles of every project. Those of one project count only for that project's objects.
#[derive(Default)]
pub struct ProjectPolicies {
    pub(crate) tables: HashMap<String, Table>,
    /// The lines that are not obeyed.
    pub problems: Vec<Problem>,
}

impl ProjectPolicies {
    /// Reads each project's roles, in the match mode of `policy`.
    pub fn parse<'a>(policy: &Policy, projects: impl Iterator<Item = (&'a str, &'a [ProjectRole])>) -> Self {
        let mut all = Self::default();
        for (project, roles) in projects {
            let table = all.tables.entry(project.into()).or_default();
            for role in roles {
                let subject = role_subject(project, &role.name);
                if let Ok(rule) = Rule::new(["projects", "get", project], true, Mode::Glob) {
                    table.add_rule(&subject, rule);
                }
                role.groups.iter().for_each(|group| table.link(group_name(group), &subject));
                for (index, lines) in role.policies.iter().enumerate() {
                    for fault in lines.lines().filter_map(|line| table.add_line(line, policy.mode, &subject)) {
                        let place = format!("project {project}, role {}, policies[{index}]", role.name);
                        all.problems.push(problem(place, fault));
                    }
                }
            }
        }
        all
    }
}

pub(crate) fn role_subject(project: &str, role: &str) -> String {
    format!("proj:{project}:{role}")
}

/// A role's group is in quotes if it holds a comma.
pub(crate) fn group_name(written: &str) -> &str {
    let written = written.trim();
    written.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(written)
}
